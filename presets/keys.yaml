# A synthesiser in a hall, for any MIDI keyboard that JACK shows.
#   warpjack run keys
#   warpjack render keys --midi song.mid --tail 2 -o song.wav
version: 1
nodes:
  synth:  {plugin: oscillator, voices: 32, shape: saw, channels: 2, attack_ms: 8, release_ms: 250}
  tone:   {plugin: eq, bands: [{type: lowpass, hz: 2500, q: 1.2}]}
  hall:   {plugin: convolve, noise: {seconds: 1.6}}
  wet:    {plugin: gain, gain_db: -14}
  both:   {plugin: mix, from: [tone, wet], matrix: [[1, 0, 1, 0], [0, 1, 0, 1]]}
  safety: {plugin: limiter, ceiling_db: -1}
midi:
  connect: "*"
connect: {out: system:playback_1-2}
