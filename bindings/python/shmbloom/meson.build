# Under /usr/local, Meson's own choice is a folder in which Debian's Python does not look.
python_install_dir = python_installation.get_install_dir(subdir: 'shmbloom', pure: false)
python_site = run_command(python_installation, '-c', 'import sysconfig; print(sysconfig.get_path("platlib"))',
  check: true,
).stdout().strip()
if not get_option('wheel') and get_option('prefix') == '/usr/local' and python_site.startswith('/usr/local/')
  python_install_dir = python_site / 'shmbloom'
endif

python_files = ['__init__.py', '_core.pyi', '_errors.py', '_filter.py', '_keys.py', '_waits.py', 'py.typed']
install_data(python_files, install_dir: python_install_dir)
# With these copies the package can be imported from the build directory.
foreach file : python_files
  import('fs').copyfile(file)
endforeach

# Not extension_module(), which can name a module for the stable ABI only from Meson 1.3.
shared_module('_core', python_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  dependencies: [python_library, python_headers.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: python_install_dir,
  install_rpath: get_option('wheel') or get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
)
