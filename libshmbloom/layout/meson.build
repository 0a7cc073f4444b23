library_sources += files('sizing.c')
