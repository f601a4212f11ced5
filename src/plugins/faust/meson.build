host_sources += files('cpu.c', 'faust.c')
