# As users of format version 1 wrote presets. Never edit this file: every later release must open it whole.
version: 1
inputs: 2
nodes:
  level: {plugin: gain, gain_db: [-6, -12], invert: [false, true], limits: {gain_db: [-80, 0]}}
  late: {plugin: delay, from: in.2, delay_ms: 1}
  tone: {plugin: eq, from: in.1, bands: [{type: peak, hz: 1000, gain_db: 6, q: 2}]}
  both: {plugin: mix, from: [level, late, tone], matrix: [[1, 0, 0.5, 0], [0, 1, 0, 0.25]]}
  safety: {plugin: limiter, ceiling_db: 0, locked: true}
  rows: {plugin: frame, from: in.1, length: 100}
  save: {plugin: write, file: rows.npy, keep: all}
output: safety
connect:
  in: system:capture_1-2
  out: [system:playback_1, system:playback_2]
osc: {send: ["127.0.0.1:9001"]}
