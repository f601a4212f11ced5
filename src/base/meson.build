host_sources += files('cpu.c', 'worker.c')
