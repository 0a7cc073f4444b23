command_sources += files(
  'address.c', 'backend.c', 'column.c', 'connection.c', 'copy.c', 'keys.c', 'query.c', 'scan.c',
)
