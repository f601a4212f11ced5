host_sources += files(
  'attenuation.c', 'gantry.c', 'phantom.c', 'points.c', 'ramp_filter.c', 'tomo/cpu.c', 'tomo/orbit.c', 'tomo/tile.c',
  'tomo/tomo.c', 'destripe/destripe.c',
)
