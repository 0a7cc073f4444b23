library_sources += files('text.c')
