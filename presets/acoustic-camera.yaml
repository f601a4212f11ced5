# An acoustic camera: a picture of where sound comes from, and a beam that listens in one direction.
#   warpjack render acoustic-camera --duration 1 -o beam.wav
# For a sound card, delete `scene`, put `in` in its place in `from`, and add these two lines. Then write where your
# microphones are in acoustic-camera.csv: x ahead, y to the right and z up, as seen from behind. See docs/radar.md.
#   inputs: 16
#   connect: {in: system:capture_1-16}
version: 1
nodes:
  scene:
    plugin: targets
    waveform: noise
    mics: acoustic-camera.csv
    points:
      - {x: 8, y: 3.7, z: 1.6}                  # 25 degrees to the right, 10 up
      - {x: 8, y: -2.3, z: -2.2, level_db: -23} # 16 degrees to the left, 15 down
  blocks: {plugin: frame, length: 1024, hop: 9600}
  map:
    plugin: camera
    mics: acoustic-camera.csv
    band_hz: [2000, 6000]
    azimuth_deg: {start: -60, step: 0.5, count: 241}
    elevation_deg: {start: -40, step: 0.5, count: 161}
  picture: {plugin: write, file: acoustic-camera.png, scale: linear}
  beam: {plugin: steer, from: scene, mics: acoustic-camera.csv, azimuth_deg: 25, elevation_deg: 10}
