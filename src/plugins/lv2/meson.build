host_sources += files('cpu.c', 'features.c', 'lv2.c', 'model.c', 'ports.c', 'presets.c', 'unit.c', 'world.c')
