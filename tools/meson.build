jansson = dependency('jansson')
tool_include = include_directories('.')

# Reading keys and printing figures, which the benchmark and the demo use too.
tool_support = static_library('tool-support',
  'human.c', 'message.c', 'parse.c', 'keys/batch.c', 'keys/child.c', 'keys/input.c',
  'keys/layout.c', 'keys/progress.c', 'keys/reader.c', 'keys/rows.c', 'keys/scan.c', 'keys/table.c',
  include_directories: library_include,
  dependencies: [
    libm,
    cc.find_library('csv', has_headers: 'csv.h'),
    cc.find_library('unistring', has_headers: 'unistr.h'),
  ],
)
tool_support_dep = declare_dependency(link_with: tool_support, include_directories: tool_include)

shmbloom_tool = executable('shmbloom',
  'add.c', 'arguments.c', 'check.c', 'doctor.c', 'explain.c', 'fetch.c', 'gather.c', 'info.c',
  'main.c', 'manage.c', 'metrics.c', 'options.c', 'output.c', 'plan.c', 'rebuild.c', 'remove.c',
  'snapshot.c', 'serve/config.c', 'serve/job.c', 'serve/keeper.c', 'serve/schedule.c', 'serve/serve.c',
  dependencies: [
    static_shmbloom_dep, tool_support_dep, jansson, libm,
    dependency('popt'), dependency('inih'), dependency('libsystemd'),
  ],
  install: true,
)

subdir('demo')
