host_sources += files(
  'array_sync.c', 'play.c', 'read.c', 'record.c', 'samples.c', 'stack.c', 'track.c',
  'write/axes.c', 'write/csv.c', 'write/npy.c', 'write/ply.c',
  'write/png.c', 'write/saving.c', 'write/stamps.c', 'write/tiff.c', 'write/write.c',
  'write/svg.c', 'write/svg_table.c', 'write/sync.c',
)
host_sources += files(
  'stream/raw_file.c', 'stream/receive.c', 'stream/reception.c', 'stream/sample_keys.c', 'stream/send.c', 'write/sigmf.c',
)
