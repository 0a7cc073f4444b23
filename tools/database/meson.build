command_sources += files('database.c')
