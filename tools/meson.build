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

# hiredis has TLS from 1.0, as a library of its own.
hiredis_ssl = dependency('hiredis_ssl', required: false)
openssl = hiredis_ssl.found() ? dependency('openssl') : []
command_deps = [
  tool_support_dep, jansson, libm, hiredis_ssl, openssl, xxhash,
  dependency('hiredis', include_type: 'system'), dependency('inih'), dependency('libsystemd'),
  dependency('popt'), dependency('threads'),
]
command_args = hiredis_ssl.found() ? ['-DHAVE_HIREDIS_SSL'] : []
fleet_sources = files(
  'fleet/duties.c', 'fleet/ledger.c', 'fleet/link.c', 'fleet/marks.c', 'fleet/members.c',
  'fleet/receiver.c', 'fleet/replicator.c', 'fleet/roster.c', 'fleet/sender.c', 'fleet/status.c',
  'fleet/store.c', 'fleet/transfer.c', 'fleet/wire.c',
)
commands = static_library('commands',
  'add.c', 'arguments.c', 'check.c', 'doctor.c', 'explain.c', 'fetch.c', 'gather.c', 'info.c',
  'logind.c',
  'manage.c', 'metrics.c', 'options.c', 'output.c', 'plan.c', 'rebuild.c', 'remove.c', 'snapshot.c',
  'serve/change.c', 'serve/config.c', 'serve/job.c', 'serve/keeper.c', 'serve/log.c',
  'serve/record.c', 'serve/recover.c', 'serve/schedule.c', 'serve/serve.c', 'serve/state_dir.c',
  fleet_sources,
  c_args: command_args,
  include_directories: library_include,
  dependencies: command_deps,
)
shmbloom_tool = executable('shmbloom', 'main.c',
  link_with: commands,
  dependencies: [static_shmbloom_dep, command_deps],
  install: true,
)

# For tests/fleet: its own objects take the place of the archive's.
if not get_option('tests').disabled()
  executable('shmbloom-faults', 'main.c', '../tests/fleet/fault_point.c', fleet_sources,
    c_args: command_args + ['-DSHMBLOOM_FAULT_POINTS'],
    link_with: commands,
    dependencies: [static_shmbloom_dep, command_deps],
  )
endif

subdir('demo')
