host_sources += files('cpu.c', 'memory_lock.c', 'pool.c', 'worker.c')
