host_sources += files(
  'cpu.c', 'events.c', 'features.c', 'files.c', 'lv2.c', 'model.c', 'ports.c', 'presets.c', 'saved.c', 'state.c', 'unit.c',
  'world.c',
)
