# A tour that needs no file, sound card or GPU. scripts/demo runs it.
#
# Sound: two sawtooth voices go through a stereo reverb of decaying noise, a fader and a limiter.
# Radar: two more ramps, a quarter turn apart, stand in for the echo of one target. They are cut into pulses and
# focused into demo.png, twice a second. Their pitch moves the target.
version: 1
scenes: any
nodes:
  voices: {plugin: accumulator, lanes: 2, increment: [0.00458333, 0.006875], limit: 1, wrap: 2}
  room: {plugin: convolve, noise: {seconds: 1.5, seed: 1}}
  level: {plugin: gain, gain_db: -24, limits: {gain_db: [-80, 12]}}
  safety: {plugin: limiter, ceiling_db: -12, locked: true}

  echo: {plugin: accumulator, lanes: 2, start: [0, 0.5], increment: 0.3125, limit: 1, wrap: 2}
  pulses: {plugin: frame, iq: true, length: 64, hop: 384}
  profiles: {plugin: range, waveform: stepped, start_hz: 2.4e9, step_hz: 1e6, fft: 1024}
  image:
    plugin: sar
    rail: {start: [-0.945, 0, 0], step: [0.03, 0, 0], count: 64}
    repeat: true
    x: {start: -20, step: 0.2, count: 200}
    y: {start: 5, step: 0.2, count: 200}
  picture: {plugin: write, file: demo.png, range_db: 30}
