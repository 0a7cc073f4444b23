command_sources += files('log.c', 'state_dir.c')
