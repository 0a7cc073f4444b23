command_sources += files('import.c')
command_sources += files('add.c', 'arguments.c', 'check.c', 'doctor.c', 'follow.c', 'read_keys.c',
  'info.c', 'logind.c', 'manage.c', 'output.c', 'plan.c', 'rebuild.c', 'remove.c',
  'collation.c', 'following.c', 'listen.c', 'serve.c', 'snapshot.c')
