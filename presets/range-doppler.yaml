# A map of speed against range from an FMCW radar with a fast sawtooth. Detections go to a CSV and to OSC subscribers.
#   warpjack render range-doppler --duration 2
# For a sound card with the beat on one input and the sync on the other, delete `scene` and add these two lines. Then
# give `profiles` your radar's sweep, and `ramps` a length just short of its ramp. See docs/radar.md.
#   inputs: 2
#   connect: {in: system:capture_1-2}
# Speeds wrap around at a quarter of a wavelength for each period of the sync, which here is 15 m/s.
version: 1
nodes:
  scene:
    plugin: targets
    waveform: fmcw
    shape: sawtooth
    ramp_ms: 2
    start_hz: 2400e6
    stop_hz: 2500e6
    noise_db: -30
    points:
      - {y: 14, vy: 4.1, level_db: -34}
      - {y: 52, vy: -8.6, level_db: -38}
      - {y: 37, vy: 1.7, level_db: -42}
      - {y: 25, level_db: -20} # a wall, which `moving` takes out
  ramps: {plugin: frame, sync: auto, subsample: true, steady: true, length_ms: 1.9}
  moving: {plugin: clutter, method: mean, frames: 256}
  profiles: {plugin: range, waveform: fmcw, shape: sawtooth, start_hz: 2400e6, stop_hz: 2500e6, fft: 512, max_range_m: 65}
  map: {plugin: doppler, pulses: 128, fft: 256}
  picture: {plugin: write, file: range-doppler.png, range_db: 25}
  movers: {plugin: cfar, from: map, false_alarm: 1e-8}
  log: {plugin: write, file: range-doppler.csv}
