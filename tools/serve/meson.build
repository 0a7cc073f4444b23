command_sources += files('change.c', 'config.c', 'keeper.c', 'record.c', 'recover.c',
  'serve.c')
