host_sources += files(
  'band.c', 'curve.c', 'delay_lines.c', 'partition.c', 'resample.c', 'resample_response.c', 'window.c',
)
host_sources += files('deconvolve.c', 'farrow.c', 'space.c', 'sweep.c')
