command_sources += files('database.c', 'filter.c', 'options.c', 'reading.c')
