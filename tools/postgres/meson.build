if not libpq.found()
  subdir_done()
endif

command_sources += files(
  'address.c', 'backend.c', 'column.c', 'connection.c', 'copy.c', 'definition.c', 'keys.c',
  'lacks.c', 'log.c', 'pgoutput.c', 'query.c', 'scan.c', 'stream.c', 'tip.c',
)
