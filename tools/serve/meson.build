command_sources += files('attach.c', 'change.c', 'config.c', 'dates.c', 'following.c', 'inherit.c',
  'load.c', 'make.c', 'record.c', 'replication.c', 'revive.c', 'rule.c', 'save.c', 'serve.c',
  'served_filter.c', 'client_filters.c', 'listening.c')
