command_sources += files('citext.c', 'coarsening.c', 'icu.c', 'icu_order.c', 'learn.c', 'lesson.c',
  'mysql.c', 'oracle.c', 'probe.c', 'sequences.c')
