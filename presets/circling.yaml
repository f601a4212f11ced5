# A source that circles the head every eight seconds, for headphones. It is a third-order Ambisonic scene that spins.
#   warpjack run circling
#   oscsend localhost 9000 /ears/spin_deg_s f -90
version: 1
nodes:
  sound: {plugin: oscillator, shape: noise, level_db: -24}
  tone:  {plugin: eq, bands: {type: lowpass, hz: 4000, order: 1}}
  # The harmonics of a source straight ahead.
  scene:
    plugin: mix
    matrix: [[1], [0], [0], [1], [0], [0], [-0.5], [0], [0.866], [0], [0], [0], [0], [-0.612], [0], [0.791]]
  ears:   {plugin: binaural, input: ambix, spin_deg_s: 45}
  safety: {plugin: limiter, ceiling_db: -6}
connect: {out: system:playback_1-2}
