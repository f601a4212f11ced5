# An mmWave board with two transmitters and four receivers: detections with their places, tracks, and a range-angle
# picture. Live, OSC subscribers get /tracks/track, and the page draws the tracks from above.
#   warpjack render mmwave --duration 5
# For a TI board with a DCA1000 at its factory addresses, delete `scene` and put this in place of `loops`. Then give the
# nodes the numbers of your board's configuration, and its antennas in mmwave.csv. See docs/tracking.md.
#   loops: {plugin: receive, url: "udp://192.168.33.30:4098", board: 192.168.33.180, header: dca1000,
#           layout: dca1000, format: ci16_le, shape: [8, 64]}
# Speeds wrap around at a quarter of a wavelength for each loop, which here is 5.2 m/s.
version: 1
nodes:
  scene:
    plugin: targets
    waveform: fmcw
    shape: sawtooth
    iq: true
    start_hz: 77e9
    stop_hz: 77.768e9
    ramp_ms: 0.0256
    antennas: mmwave.csv
    transmitters: 2
    board: {sample_hz: 2.5e6, loop_ms: 0.184, loops: 64, burst_ms: 100}
    noise_db: -30
    turn_s: 6
    points: # two walkers whose paths cross, and a post
      - {x: 2.5, y: -3, vx: 0.9, vy: 1, level_db: -40}
      - {x: 8, y: -3.2, vx: -0.9, vy: 1.1, level_db: -43}
      - {x: 9.5, y: 1, level_db: -38}
  loops: {plugin: frame, iq: true, sync: 17, length: 64}
  profiles: {plugin: range, waveform: fmcw, shape: sawtooth, beats: positive, sample_hz: 2.5e6, start_hz: 77e9,
             stop_hz: 77.768e9, ramp_ms: 0.0256, fft: 128}
  map: {plugin: doppler, pulses: 64, interval_ms: 0.184}
  view: {plugin: range_angle, antennas: mmwave.csv, transmitters: 2, azimuth_deg: {start: -75, step: 1.5, count: 101}}
  picture: {plugin: write, file: mmwave.svg, range_db: 15}
  found: {plugin: cfar, from: map, antennas: mmwave.csv, transmitters: 2}
  tracks: {plugin: tracker, interval_ms: 100, gate_m: 1.5}
  paths: {plugin: write, file: mmwave-tracks.svg, history: 600}
  log: {plugin: write, from: tracks, file: mmwave-tracks.csv}
