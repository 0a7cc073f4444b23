library_sources += files('collation.c', 'compile.c', 'hash.c', 'integer.c', 'rule.c', 'uuid.c')
