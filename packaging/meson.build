datadir = get_option('datadir')

# The manual page is the tool's own help, so a cross build that cannot run the tool has none.
if meson.can_run_host_binaries()
  custom_target('manual-page',
    output: 'shmbloom.1',
    command: [find_program('manual_page.py'), shmbloom_tool],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
install_data('completion.sh', rename: 'shmbloom', install_dir: datadir / 'bash-completion/completions')

# The sample stays out of /etc, where installing again would overwrite the operator's file.
install_data('shmbloom.conf', 'prometheus/alerts.yml', install_dir: datadir / 'shmbloom')

if libsystemd.found()
  configure_file(
    input: 'systemd/shmbloom.service.in',
    output: 'shmbloom.service',
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: 'lib/systemd/system',
  )
endif

end_to_end_tests += ['operations', 'packages']
