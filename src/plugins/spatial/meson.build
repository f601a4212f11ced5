host_sources += files('keys.c')
