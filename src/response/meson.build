host_sources += files('analysis.c', 'grid.c', 'nodes.c', 'peaks.c', 'probe.c')
