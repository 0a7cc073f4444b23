library_sources += files('admin.c', 'archive.c', 'journal.c', 'layer.c', 'sample.c', 'segment.c',
  'state.c', 'stored_error.c', 'stored_rule.c', 'witness.c')
