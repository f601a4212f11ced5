host_sources += files('average/average.c', 'histogram.c', 'meter.c')
