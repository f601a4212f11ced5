# A reverb for 64 sources and 64 loudspeakers, with a response of its own for each of the 4,096 pairs. It needs a
# GPU with 4 GB free. For measured responses, put `ir: "hall/{in}.wav"` in the place of `noise`: a file for each
# source, with a channel for each loudspeaker.
#   warpjack run reverb-64 --backend cuda
version: 1
inputs: 64
nodes:
  hall:   {plugin: convolve, outputs: 64, noise: {seconds: 2}, gain_db: -12}
  safety: {plugin: limiter, ceiling_db: -1}
  levels: {plugin: meter}
