library_sources += files('bits.c', 'counters.c', 'frozen.c', 'guava.c', 'redisbloom.c', 'sizing.c')
probe_sources += files('bulk.c', 'stream.c')
