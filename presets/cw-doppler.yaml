# Speed against time from a continuous-wave radar: a waterfall, and a line of CSV for each target in each spectrum.
#   warpjack render cw-doppler --duration 12
# For a sound card with I and Q on its inputs, delete `scene`, add these two lines, and give `speeds` your carrier.
#   inputs: 2
#   connect: {in: system:capture_1-2}
# A radar with one mixer, such as the coffee-can radar, cannot tell the direction: put `from: in.1` in place of `iq: true`.
version: 1
nodes:
  scene:
    plugin: targets
    waveform: cw
    carrier_hz: 2.43e9
    iq: true
    turn_s: 8
    points:
      - {x: 6, y: -35, vy: 12}           # a cyclist, who passes 6 m away
      - {y: 30, vy: -1.4, level_db: -30} # a walker, coming
  blocks: {plugin: frame, iq: true, length: 8192, hop: 2048}
  speeds: {plugin: spectrum, fft: 32768, carrier_hz: 2.43e9, max_speed_mps: 15}
  picture: {plugin: write, file: cw-doppler.png, keep: all, history: 500, range_db: 40}
  movers: {plugin: cfar, from: speeds, method: ordered-statistic, false_alarm: 1e-8}
  log: {plugin: write, file: cw-doppler.csv}
