library_sources += files('follower.c', 'status.c')
