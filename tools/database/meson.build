command_sources += files('backends.c', 'database.c', 'lacks.c', 'patrol.c')
