# A map of the ground from an FMCW radar that is moved along a rail by hand, and records a few ramps at each stop.
#   warpjack render rail-sar --duration 25.6
# For a sound card with the beat on one input and the sync on the other, delete `scene` and add these two lines. Then
# give `profiles` your radar's sweep and `image` your rail, and switch the sync off while you move. See docs/radar.md.
#   inputs: 2
#   connect: {in: system:capture_1-2}
version: 1
nodes:
  scene:
    plugin: targets
    waveform: fmcw
    start_hz: 2260e6
    stop_hz: 2590e6
    rail: {start: [-0.945, 0, 0], step: [0.03, 0, 0], count: 64, ramps: 3, pause_ms: 280}
    points:
      - {x: -4.3, y: 11.2}
      - {x: 2.1, y: 16.7, level_db: -24}
      - {x: 6.4, y: 8.9, level_db: -22}
      - {x: -3.6, y: 21.5, level_db: -30}
  stops: {plugin: frame, sync: auto, subsample: true, length_ms: 19, pause_ms: 200}
  coupling: {plugin: clutter, method: mean, frames: 64} # what leaks from one antenna to the other
  profiles: {plugin: range, waveform: fmcw, start_hz: 2260e6, stop_hz: 2590e6, fft: 8192, max_range_m: 40}
  image:
    plugin: sar
    rail: {start: [-0.945, 0, 0], step: [0.03, 0, 0], count: 64}
    range_power: 1.5
    emit_every: 8
    x: {start: -12, step: 0.08, count: 301}
    y: {start: 2, step: 0.08, count: 301}
  picture: {plugin: write, file: rail-sar.png, range_db: 25}
