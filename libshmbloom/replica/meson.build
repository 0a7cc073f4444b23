library_sources += files('dating.c', 'replica.c', 'revive.c')
