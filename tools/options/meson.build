command_sources += files('database.c', 'filter.c', 'listen.c', 'options.c', 'reading.c')
