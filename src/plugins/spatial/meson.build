host_sources += files('keys.c')
host_sources += files('bank/bank.c', 'bank/cpu.c', 'bank/kernels.c', 'bank/layout.c')
host_sources += files('pan/contour.c', 'pan/cpu.c', 'pan/hull.c', 'pan/pan.c', 'pan/speakers.c', 'pan/vbap.c', 'pan/wfs.c', 'pan/wfs_sum.c')
host_sources += files(
  'binaural/arrivals.c', 'binaural/binaural.c', 'binaural/cpu.c', 'binaural/decoder.c', 'binaural/free_field.c',
  'binaural/harmonics.c', 'binaural/load.c', 'binaural/mesh.c', 'binaural/room.c', 'binaural/system_set.c',
)
