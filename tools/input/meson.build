support_sources += files('batch.c', 'child.c', 'input.c', 'layout.c', 'progress.c', 'reader.c',
  'rows.c', 'scan.c', 'table.c')
support_deps += [
  cc.find_library('csv', has_headers: 'csv.h'),
  cc.find_library('unistring', has_headers: 'unistr.h'),
]
