add_languages('cpp', native: false)
json_values = static_library('json-values', 'json_values.cpp',
  cpp_args: '-fno-exceptions',
  override_options: ['cpp_std=c++17'],
  include_directories: tool_include,
  dependencies: dependency('simdjson'),
)

support_sources += files(
  'batch.c', 'child.c', 'decoder.c', 'fields.c', 'hosts.c', 'input.c', 'jsonl.c', 'layout.c',
  'lines.c', 'list.c', 'progress.c', 'reader.c', 'rows.c', 'sample.c', 'scan.c', 'shape.c',
  'spelling.c', 'table.c', 'unpack.c',
)
support_deps += [
  cc.find_library('csv', has_headers: 'csv.h'),
  cc.find_library('unistring', has_headers: 'unistr.h'),
  declare_dependency(link_with: json_values),
  dependency('libarchive'),
  dependency('zlib'),
]
