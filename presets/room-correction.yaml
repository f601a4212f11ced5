# Room correction from a REW export, behind a limiter. Save your own filters over room-correction.txt
# (in REW: File, Export, Filter settings as text), or name them:
#   warpjack run room-correction --set room/file=my-room.txt
# Then connect a player to warpjack:in_1 and in_2. docs/eq.md shows how to give each side its own filters.
# For an FIR correction, put {plugin: convolve, ir: my-room.wav} in the place of `room`.
version: 1
inputs: 2
nodes:
  volume: {plugin: gain, gain_db: -6, limits: {gain_db: [-80, 0]}}
  room:   {plugin: eq, file: room-correction.txt}
  safety: {plugin: limiter, ceiling_db: -1, true_peak: true}
  levels: {plugin: meter}
connect: {out: system:playback_1-2}
