library_sources += files('import.c', 'merge.c', 'restore.c', 'save.c', 'snapshot.c')
