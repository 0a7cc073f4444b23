support_sources += files('clock.c', 'human.c', 'ini.c', 'job.c', 'message.c', 'parse.c', 'stop.c')
