library_sources += files('describe.c', 'fields.c', 'text.c')
