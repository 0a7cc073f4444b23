library_sources += files('bits.c', 'counters.c', 'sizing.c')
probe_sources += files('bulk.c', 'stream.c')
