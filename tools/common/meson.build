support_sources += files('human.c', 'job.c', 'message.c', 'parse.c')
