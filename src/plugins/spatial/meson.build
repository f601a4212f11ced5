host_sources += files('keys.c')
host_sources += files('bank/bank.c', 'bank/cpu.c', 'bank/kernels.c', 'bank/layout.c')
host_sources += files('pan/contour.c', 'pan/cpu.c', 'pan/hull.c', 'pan/pan.c', 'pan/speakers.c', 'pan/vbap.c', 'pan/wfs.c', 'pan/wfs_sum.c')
