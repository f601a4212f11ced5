host_sources += files(
  'changes.c', 'commands.c', 'fader.c', 'files.c', 'json_text.c', 'nodes.c', 'params.c', 'peers.c', 'preset.c',
  'rates.c', 'reader.c', 'setting.c', 'surface.c', 'target.c', 'value.c', 'vetting.c', 'wiring.c',
)
