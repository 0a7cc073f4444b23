week_tests = executable('week-tests', 'clock.c', 'host.c', 'judge.c', 'main.c', 'table.c',
  link_with: commands,
  dependencies: [check, static_shmbloom_dep, command_deps, for_tsan],
)
test('week', week_tests, suite: 'week', timeout: 1200)
