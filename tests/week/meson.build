week_tests = executable('week-tests', 'clock.c', 'host.c', 'judge.c', 'main.c', 'table.c',
  link_with: commands,
  dependencies: [check, static_shmbloom_dep, command_deps, for_tsan],
)
test('week', week_tests, env: {'CK_EXCLUDE_TAGS': 'known-fault'}, suite: 'library', timeout: 1200)
foreach scenario : ['daily-file-rebooted-nightly', 'counting-sudden-flood']
  test('week-' + scenario, week_tests,
    env: {'CK_RUN_CASE': scenario},
    should_fail: true,
    suite: 'library',
    timeout: 600,
  )
endforeach
