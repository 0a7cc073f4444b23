command_sources += files('bytes.c', 'guava.c', 'import.c', 'known.c', 'original.c', 'rdb.c',
  'rdb_value.c', 'redisbloom.c', 'scandump.c')
