host_sources += files('histogram.c', 'meter.c')
