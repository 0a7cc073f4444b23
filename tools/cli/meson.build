command_sources += files('add.c', 'arguments.c', 'check.c', 'doctor.c', 'gather.c', 'info.c',
  'logind.c', 'manage.c', 'metrics.c', 'output.c', 'plan.c', 'rebuild.c', 'remove.c', 'snapshot.c')
