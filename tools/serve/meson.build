command_sources += files('change.c', 'config.c', 'keeper.c', 'log.c', 'record.c', 'recover.c',
  'serve.c', 'state_dir.c')
