# Wave field synthesis on a ring of 32 loudspeakers: three notes, one ahead, one far to the left, and one inside the
# ring on the right. Drag them about on the page. It connects no ports: give it your own array first, with
# `--set field/speakers=mine.csv`.
#   warpjack run wave-field --http 8080
#   oscsend localhost 9000 /field/azimuth_deg/1 f 45
version: 1
nodes:
  notes: {plugin: oscillator, channels: 3, hz: [220, 330, 550], level_db: -24}
  field:
    plugin: pan
    method: wfs
    speakers: wave-field.csv
    azimuth_deg: [0, 90, -90]
    distance_m: [2.2, 2.8, 1]
  safety: {plugin: limiter, ceiling_db: -6}
#   connect: {out: system:playback_1-32}
osc: {adm: field}
