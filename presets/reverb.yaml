# A true-stereo reverb: four responses, from each input to each output. These are decaying noise; for a real hall,
# add `--set hall/ir=hall.wav`, with a file that is mono, stereo or true stereo (LL, LR, RL, RR).
#   warpjack run reverb
#   oscsend localhost 9000 /wet/gain_db f -6
version: 1
inputs: 2
nodes:
  early:  {plugin: delay, delay_ms: 20, max_ms: 250}
  hall:   {plugin: convolve, outputs: 2, noise: {seconds: 2.2}}
  colour: {plugin: eq, bands: [{type: highpass, hz: 120}, {type: highshelf, hz: 4000, gain_db: -9}]}
  wet:    {plugin: gain, gain_db: -12}
  both:   {plugin: mix, from: [in, wet], matrix: [[1, 0, 1, 0], [0, 1, 0, 1]]}
  safety: {plugin: limiter, ceiling_db: -1}
connect: {out: system:playback_1-2}
