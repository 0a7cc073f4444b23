command_sources += files('create.c', 'explain.c', 'fetch.c', 'rebuild.c', 'save.c', 'schedule.c',
  'unreadable.c')
