host_sources += files(
  'angles.c', 'array.c', 'dataset.c', 'input.c', 'names.c', 'npy.c', 'output.c',
  'picture.c', 'raw.c', 'sound_read.c', 'sound_write.c', 'take.c', 'text.c', 'tiff_read.c',
  'file_order.c', 'spelling.c', 'tiff_subifds.c',
  'container.c', 'encoder.c', 'figure.c', 'held_keys.c', 'midi_file.c', 'mp3.c', 'pcm.c', 'sigmf.c',
  'axes_file.c', 'sync_file.c',
)
host_sources += files(
  'eq/commands.c', 'eq/eq_file.c', 'eq/equaliser.c', 'eq/filter.c', 'eq/graphic.c', 'eq/include.c', 'eq/line.c', 'eq/prose.c',
  'eq/rew_table.c',
)
host_sources += files(
  'acoular.c', 'fir/arrange.c', 'fir/coefficients.c', 'fir/export_header.c', 'table/cells.c', 'table/column_units.c',
  'table/columns.c', 'table/events.c', 'table/header.c', 'table/separator.c', 'table/sheet.c', 'table/table.c',
  'table/units.c',
)
host_sources += files('sofa.c')
