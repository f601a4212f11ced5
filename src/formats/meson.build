host_sources += files(
  'angles.c', 'array.c', 'coefficients.c', 'eq/eq_file.c', 'eq/filter.c', 'eq/line.c', 'input.c', 'names.c', 'npy.c', 'output.c',
  'picture.c', 'raw.c', 'sound_read.c', 'sound_write.c', 'table.c', 'take.c', 'text.c', 'tiff_read.c',
  'file_order.c',
  'container.c', 'encoder.c', 'mp3.c', 'pcm.c',
)
