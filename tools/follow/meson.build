faulting_sources += files('followed.c', 'follower.c', 'pause.c', 'session.c')
