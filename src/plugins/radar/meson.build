host_sources += files(
  'angles/antennas.c', 'angles/range_angle.c',
  'backproject/backproject.c', 'cfar/cfar.c', 'clutter/clutter.c', 'doppler/doppler.c', 'frame/cut.c', 'frame/frame.c',
  'frame/drift.c', 'frame/gauge.c', 'frame/marks.c', 'frame/search.c', 'frame/stop.c', 'frame/sync.c',
  'range/cpu.c', 'range/fmcw.c', 'range/pairs.c', 'range/peaks.c', 'range/pulse.c', 'range/range.c',
  'range/targets.c', 'sar/cpu.c', 'sar/sar.c', 'sar/tile.c', 'spectrum.c', 'targets/targets.c',
  'tracker/assign.c', 'tracker/filter.c', 'tracker/tracker.c', 'tracker/tracks.c',
)
