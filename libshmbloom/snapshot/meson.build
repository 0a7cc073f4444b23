library_sources += files('merge.c', 'restore.c', 'save.c', 'snapshot.c')
