# An additive synthesiser: eight harmonics of 110 Hz, like the drawbars of an organ. Each has a voice on the left and
# one on the right, a little sharp. For thousands of partials, give `hz` and `level_db` as .npy files.
#   warpjack run additive
#   oscsend localhost 9000 /partials/level_db/5 f -18
version: 1
nodes:
  partials:
    plugin: oscillator
    channels: 2
    hz:       [110, 110.2, 220, 220.4, 330, 330.6, 440, 440.8, 550, 551, 660, 661.2, 770, 771.4, 880, 881.6]
    level_db: [-18,   -18, -22,   -22, -26,   -26, -28,   -28, -36, -36, -33,   -33, -48,   -48, -36,   -36]
  volume: {plugin: gain, gain_db: -6}
  safety: {plugin: limiter, ceiling_db: -6}
connect: {out: system:playback_1-2}
