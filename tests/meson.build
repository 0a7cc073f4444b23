check = dependency('check', required: get_option('tests'))
python = import('python').find_installation('/usr/bin/python3',
  modules: ['pytest'],
  required: get_option('tests'),
)
if not check.found() or not python.found()
  subdir_done()
endif

suites = [
  'basics', 'counting', 'damage', 'fork', 'golden', 'growing', 'lifecycle', 'model', 'races', 'rate',
  'rebuild', 'replica', 'sizing', 'snapshots', 'space', 'stress', 'window',
]
sources = ['library/clock.c', 'library/main.c', 'library/processes.c', 'library/support.c']
foreach suite : suites
  sources += 'library' / suite + '.c'
endforeach
library_tests = executable('library-tests', sources,
  c_args: library_args + ['-DSHMBLOOM_FAULT_POINTS'],
  include_directories: library_include,
  link_with: library_parts['faults'],
  dependencies: [check, library_deps],
)
foreach suite : suites
  test(suite, library_tests, env: {'CK_RUN_SUITE': suite}, suite: 'library', timeout: 600)
endforeach

subdir('soak')
foreach folder : end_to_end_tests
  test(folder, python,
    args: ['-B', '-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', meson.current_source_dir() / folder],
    env: {'SHMBLOOM_BUILD_DIR': meson.project_build_root()},
    suite: 'end-to-end',
    timeout: 1200,
  )
endforeach
