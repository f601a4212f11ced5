host_sources += files('analysis.c', 'grid.c', 'model.c', 'nodes.c', 'peaks.c', 'probe.c')
