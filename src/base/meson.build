host_sources += files('cpu.c', 'pool.c', 'worker.c')
