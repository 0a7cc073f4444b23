command_sources += files('column_rule.c', 'create.c', 'explain.c', 'fetch.c', 'rebuild.c', 'save.c', 'schedule.c',
  'unreadable.c')
