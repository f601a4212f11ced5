# Stereo on headphones, as from two loudspeakers that stay in place when a head tracker sends /ears/ypr.
# For your own ears or a measured room, add `--set ears/sofa=mine.sofa`.
#   warpjack run virtual-speakers
#   oscsend localhost 9000 /ears/yaw_deg f 45
version: 1
inputs: 2
nodes:
  ears:   {plugin: binaural, azimuth_deg: [30, -30], gain_db: -6}
  safety: {plugin: limiter, ceiling_db: -1}
connect: {out: system:playback_1-2}
