library_sources += files('hash.c')
