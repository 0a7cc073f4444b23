library_sources += files('replica.c', 'revive.c')
