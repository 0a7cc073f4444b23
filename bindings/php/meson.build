php_config = find_program('php-config', required: get_option('php'))
if not php_config.found()
  subdir_done()
endif
php_version = run_command(php_config, '--version', check: true).stdout().strip()
php_feature = get_option('php').require(php_version.version_compare('>= 8.1'),
  error_message: 'the extension needs PHP 8.1 or later, and php-config says ' + php_version,
)
if not php_feature.allowed()
  subdir_done()
endif

php_headers = declare_dependency(
  compile_args: run_command(php_config, '--includes', check: true).stdout().split(),
).as_system()
php_args = ['-DZEND_ENABLE_STATIC_TSRMLS_CACHE=1', '-fno-strict-aliasing']
if php_version.version_compare('< 8.2')
  # Its ZEND_CALL_ARG() trips this wherever it is used.
  php_args += '-Wno-sign-conversion'
endif

# A system-wide install goes where PHP looks; one under a private prefix stays within it.
php_prefix = get_option('prefix')
php_install_dir = run_command(php_config, '--extension-dir', check: true).stdout().strip()
if php_prefix != '/usr/local' and not php_install_dir.startswith(php_prefix)
  php_install_dir = get_option('libdir') / 'php'
endif

shared_module('shmbloom',
  files(
    'src/admin.c', 'src/batch.c', 'src/endings.c', 'src/error.c', 'src/filter.c', 'src/handle.c',
    'src/info.c', 'src/module.c', 'src/notice.c', 'src/options.c', 'src/preload.c',
    'src/rebuild.c', 'src/single.c', 'src/source.c',
  ),
  name_prefix: '',
  c_args: php_args,
  override_options: ['c_std=gnu11'],
  dependencies: [shmbloom_dep, php_headers, libm],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: php_install_dir,
  install_rpath: php_prefix == '/usr' ? '' : php_prefix / get_option('libdir'),
)
install_data('shmbloom.stub.php', install_dir: get_option('datadir') / 'shmbloom')

end_to_end_tests += ['php', 'frameworks']
