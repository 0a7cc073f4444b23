command_sources += files('filter.c', 'options.c', 'reading.c')
