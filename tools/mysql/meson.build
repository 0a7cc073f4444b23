command_sources += files('backend.c', 'column.c', 'scan.c', 'session.c', 'url.c')
