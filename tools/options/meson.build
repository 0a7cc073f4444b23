command_sources += files('options.c')
