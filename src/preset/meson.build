host_sources += files(
  'alternatives.c', 'changes.c', 'commands.c', 'copies.c', 'fader.c', 'files.c', 'json_text.c', 'lists.c',
  'lasting_limits.c', 'mapping.c',
  'midi.c', 'midi_map.c', 'nodes.c', 'params.c', 'peers.c', 'ports.c', 'preset.c', 'rates.c', 'reader.c', 'setting.c',
  'surface.c', 'survey.c', 'target.c', 'value.c', 'vetting.c', 'wiring.c', 'words.c',
)
host_sources += files('apply_changes.c', 'json_numbers.c', 'needed_nodes.c', 'sample_counts.c', 'spared_levels.c')
host_sources += files('chains.c', 'faust.c', 'library.c')
host_sources += files(
  'import/brutefir.c', 'import/brutefir_read.c', 'import/brutefir_syntax.c', 'import/camilla.c',
  'import/camilla_bands.c', 'import/camilla_filters.c', 'import/camilla_values.c', 'import/draft.c',
  'import/filter_files.c', 'import/import.c', 'import/jconvolver.c', 'import/linear.c', 'import/yaml_text.c',
)
