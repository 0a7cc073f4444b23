command_sources += files('attach.c', 'change.c', 'config.c', 'dates.c', 'following.c', 'inherit.c',
  'load.c', 'make.c', 'record.c', 'replication.c', 'revive.c', 'rule.c', 'save.c', 'serve.c',
  'served_filter.c', 'client_filters.c', 'listening.c')
command_sources += files('http.c', 'http_address.c', 'metrics.c')
if libevent_http.found()
  command_sources += files('http_pages.c')
endif
