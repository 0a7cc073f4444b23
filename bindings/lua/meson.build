if get_option('lua').disabled()
  subdir_done()
endif

install_subdir('resty', install_dir: get_option('datadir') / 'lua/5.1')
end_to_end_tests += 'lua'
