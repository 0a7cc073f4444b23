if not libmariadb.found()
  subdir_done()
endif

optional_deps += [dependency('liburiparser'), dependency('libzstd')]
command_sources += files('backend.c', 'client.c', 'column.c', 'compressed.c', 'convert.c', 'events.c', 'lacks.c',
  'log.c', 'lookout.c', 'rows.c', 'scan.c', 'statement.c', 'stream.c', 'tls.c', 'url.c')
