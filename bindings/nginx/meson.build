nginx_source = get_option('nginx_source')
nginx_wanted = get_option('nginx').require(import('fs').is_file(nginx_source / 'src/core/nginx.h'),
  error_message: 'there is no nginx source in ' + nginx_source + '; install nginx-dev, or set -Dnginx_source',
)
if not nginx_wanted.allowed()
  subdir_done()
endif

nginx_headers = custom_target('nginx-headers',
  input: nginx_source / 'src/core/nginx.h',
  output: ['ngx_auto_config.h', 'ngx_auto_headers.h'],
  command: [find_program('make-headers.sh'), nginx_source, '@OUTDIR@'],
  env: {'CC': ' '.join(cc.cmd_array())},
)
nginx_args = ['-isystem' + meson.current_build_dir()]
foreach folder : [
  'core', 'event', 'event/modules', 'event/quic', 'os/unix', 'http', 'http/modules', 'http/v2',
  'http/v3',
]
  nginx_args += '-isystem' + nginx_source / 'src' / folder
endforeach

shared_module('ngx_http_shmbloom_module',
  'exports.c', 'ngx_http_shmbloom_counts.c', 'ngx_http_shmbloom_filters.c', 'ngx_http_shmbloom_guard.c',
  'ngx_http_shmbloom_key.c', 'ngx_http_shmbloom_lookup.c', 'ngx_http_shmbloom_module.c',
  'ngx_http_shmbloom_variable.c', 'ngx_http_shmbloom_waiters.c',
  nginx_headers,
  name_prefix: '',
  c_args: nginx_args,
  dependencies: shmbloom_dep,
  install: true,
  install_dir: 'lib/nginx/modules',
  # So that nginx starts whether or not the loader knows this prefix.
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
)
end_to_end_tests += 'nginx'
