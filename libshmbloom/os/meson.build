library_sources += files('access.c', 'cgroup.c', 'clock.c', 'file.c', 'futex.c', 'io.c', 'kernel.c', 'process.c',
  'replace.c', 'space.c', 'spool.c')
