command_sources += files('explain.c', 'fetch.c', 'schedule.c')
