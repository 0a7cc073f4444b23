library_sources += files('message.c', 'table.c', 'value.c')
