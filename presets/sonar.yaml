# A sonar in air, from a loudspeaker and a microphone side by side: range against time.
#   warpjack render sonar --duration 12 -o chirps.wav
# `scene` makes three channels: simulated echoes, the chirp to send, and a sync. For a sound card, keep it, put `in.1` in
# place of `scene.1`, and add these two lines. Then set `offset_m` for the card's latency: see docs/radar.md.
#   inputs: 1
#   connect: {in: system:capture_1, out: system:playback_1}
version: 1
nodes:
  scene:
    plugin: targets
    waveform: pulse
    sync: both
    wave_speed: 343
    carrier_hz: 8000
    bandwidth_hz: 6000
    pulse_us: 2000
    period_ms: 50
    turn_s: 5
    points:
      - {y: 0.05, level_db: -10}         # the sound that comes straight from the loudspeaker
      - {y: 0.6, vy: 0.3, level_db: -24} # a hand, leaving
      - {y: 2.9, level_db: -30}          # a wall
  loudspeaker: {plugin: gain, from: scene.2, gain_db: -20, limits: {gain_db: [-80, 0]}}
  pings: {plugin: frame, from: [scene.1, scene.3], sync: 2, length_ms: 100}
  profiles:
    plugin: range
    waveform: pulse
    wave_speed: 343
    carrier_hz: 8000
    bandwidth_hz: 6000
    pulse_us: 2000
    offset_m: 0
    max_range_m: 3.5
  picture: {plugin: write, file: sonar.png, keep: all, history: 400, range_db: 40}
