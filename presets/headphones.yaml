# Headphone eq from an AutoEq file, with tone controls and a little crossfeed. Name your model's ParametricEQ.txt:
#   warpjack run headphones --set model/file=ParametricEQ.txt
#   oscsend localhost 9000 /tone/bands/1/gain_db f 3
version: 1
inputs: 2
nodes:
  model: {plugin: eq, file: headphones.txt}
  tone:
    plugin: eq
    bands: [{type: lowshelf, hz: 105}, {type: highshelf, hz: 8000}]
    limits: {bands: {gain_db: [-9, 9]}}
  # Each ear also hears the other side, duller and later, as it would from loudspeakers.
  shadow: {plugin: eq, bands: {type: lowpass, hz: 700, order: 1}}
  late:   {plugin: delay, delay_ms: 0.25}
  ears:   {plugin: mix, from: [tone, late], matrix: [[0.8, 0, 0, 0.2], [0, 0.8, 0.2, 0]]}
  safety: {plugin: limiter, ceiling_db: -1}
connect: {out: system:playback_1-2}
