# A three-way stereo crossover. The ports are woofers, mids and tweeters, left before right. Only the volume can be
# changed from outside. It connects no ports: set the frequencies and limits for your own drivers first.
#   warpjack run crossover --state crossover.state
#   oscsend localhost 9000 /volume/gain_db f -12
version: 1
inputs: 2
nodes:
  volume: {plugin: gain, gain_db: -20, limits: {gain_db: [-80, 0]}}
  low:
    plugin: eq
    locked: true
    # The all-pass turns the phase as the upper crossover does, so that the three bands add up flat.
    bands: [{type: lr-lowpass, hz: 250}, {type: allpass, hz: 2500}]
  upper: {plugin: eq, from: volume, locked: true, bands: {type: lr-highpass, hz: 250}}
  mid:   {plugin: eq, locked: true, bands: {type: lr-lowpass, hz: 2500}}
  high:  {plugin: eq, from: upper, locked: true, bands: {type: lr-highpass, hz: 2500}}
  align: {plugin: delay, from: [low, mid, high], locked: true, delay_ms: [0, 0, 0, 0, 0, 0]}
  safety:
    plugin: limiter
    locked: true
    link: false
    ceiling_db: [-3, -3, -6, -6, -12, -12]
    rms_db: [-9, -9, -12, -12, -21, -21]
    rms_ms: [2000, 2000, 1000, 1000, 300, 300]
