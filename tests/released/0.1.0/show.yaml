# A preset that uses much of the format.
---
version: 1
inputs: 2
nodes:
  volume:
    plugin: gain
    gain_db: -6 dB
    invert: [no, Yes]
    limits: &fader {gain_db: [-80, -3]}
  pad: {plugin: gain, gain_db: -40, bypass: true, limits: *fader}
  trim: {plugin: gain, gain_db: trim.npy, mute: off}
  tone:
    plugin: eq
    file: room.txt
    bands:
      - {type: highpass, hz: 80 Hz, order: 4}
      - {hz: 2.5e3, gain_db: '-4', q: 2}
    limits: {bands: {gain_db: [-9, 9]}}
  safety: {plugin: limiter, from: both, ceiling_db: [0, -1], locked: true}
  both: {plugin: mix, from: [tone, room.1-2], matrix: [[1, 0, 0.5, 0], [0, 1, 0, 0.25]]}
  room:
    plugin: convolve
    from: in
    ir: taps.txt
    routes: [{in: 1, out: 2, gain_db: -6}, {in: 2, out: 1, invert: on, delay_ms: 1}]
  hall: {plugin: convolve, from: in.1, outputs: 2, noise: {seconds: 0.01, seed: 3}}
  levels: {plugin: meter}
  counts: {plugin: histogram, from: in.2, bins: 4}
  save: {plugin: write, file: counts.npy}
output: [safety.2, safety.1]
connect:
  in: system:capture_1-2
  out: [system:playback_1, "system:playback_2"]
osc:
  norm: true
  map:
    /1/fader1: volume/gain_db
    /1/toggle1: volume/bypass
    /1/rotary1: {to: tone/bands/2/hz, range: [200, 8000], from: [0, 127], curve: log}
    /1/push1: {to: host/load, value: encore}
    /1/led1: {to: levels/peak_db/1, range: [-60, 0]}
