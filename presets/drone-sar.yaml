# A map of the ground from an FMCW radar on a drone, which sways by more than its position log shows.
#   warpjack render drone-sar --duration 4
# For a sound card with the beat on one input and the sync on the other, delete `scene` and add these two lines. Then
# give `profiles` your radar's sweep, and `image` your log and the log's time at the input's start. See docs/radar.md.
#   inputs: 2
#   connect: {in: system:capture_1-2}
version: 1
nodes:
  scene:
    plugin: targets
    waveform: fmcw
    start_hz: 5725e6
    stop_hz: 5875e6
    ramp_ms: 5
    noise_db: -30
    rail: # 1.5 m/s at a height of 20 m
      start: [-3, 0, 20]
      step: [0.015, 0, 0]
      sway: [0.03, 0.05, 0.04]
      sway_hz: [0.25, 0.5, 0.75]
    points:
      - {x: -8.2, y: 19.5}
      - {x: 6.1, y: 23.4, level_db: -23}
      - {x: -1.3, y: 28.2, level_db: -21}
      - {x: 9.4, y: 31.6, level_db: -25}
      - {x: -7.7, y: 36.3, level_db: -24}
      - {x: 2.8, y: 40.9, level_db: -22}
  ramps: {plugin: frame, sync: auto, subsample: true, length_ms: 4.8}
  profiles: {plugin: range, waveform: fmcw, start_hz: 5725e6, stop_hz: 5875e6, fft: 2048, max_range_m: 60}
  image:
    plugin: sar
    track: drone-sar.csv
    track_start_s: 36000
    autofocus: true
    x: {start: -15, step: 0.1, count: 301}
    y: {start: 15, step: 0.1, count: 301}
  picture: {plugin: write, file: drone-sar.png, range_db: 25}
