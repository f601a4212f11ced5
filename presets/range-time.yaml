# Range against time from an FMCW radar such as the MIT coffee-can radar: a waterfall of what moves.
#   warpjack render range-time --duration 12
# For a sound card with the beat on one input and the sync on the other, delete `scene` and add these two lines. Then
# give `profiles` your radar's sweep, and `ramps` a length just short of its ramp. See docs/radar.md.
#   inputs: 2
#   connect: {in: system:capture_1-2}
version: 1
nodes:
  scene:
    plugin: targets
    waveform: fmcw
    start_hz: 2400e6
    stop_hz: 2500e6
    turn_s: 8
    points:
      - {y: 12, vy: 4.1}                 # a runner, leaving
      - {y: 70, vy: -1.3, level_db: -26} # a walker, coming
      - {y: 25, level_db: -10}           # a wall, which `moving` takes out
  ramps: {plugin: frame, sync: auto, subsample: true, steady: true, length_ms: 19}
  moving: {plugin: clutter, method: two-pulse}
  profiles: {plugin: range, waveform: fmcw, start_hz: 2400e6, stop_hz: 2500e6, fft: 4096, max_range_m: 100}
  picture: {plugin: write, file: range-time.png, keep: all, history: 500, range_db: 40}
