host_sources += files('keys.c')
host_sources += files('bank/bank.c', 'bank/cpu.c', 'bank/kernels.c', 'bank/layout.c')
