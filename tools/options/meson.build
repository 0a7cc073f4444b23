command_sources += files('database.c', 'filter.c', 'import.c', 'listen.c', 'options.c', 'reading.c')
