command_sources += files('options.c', 'reading.c')
