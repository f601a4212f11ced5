# A laboratory scan with a flat panel, to a volume and a cloud of its dense parts: a plastic body with two metal beads.
#   warpjack render ct-cone
# For a real scan, make `counts` {plugin: read, file: scan/tomo_*.tif}, or name a folder, one TIFF or a .npy.
# `flat` is the file of the flat images, or the white level if the scanner has corrected for them. Give `volume` your
# geometry; the voxel that matches the detector is pixel x source_distance / source_detector_distance.
version: 1
nodes:
  counts:
    plugin: phantom
    beam: cone
    views: 180
    columns: 128
    rows: 96
    pixel: 0.8
    source_distance: 200
    source_detector_distance: 500
    flat: 60000
    ellipsoids:
      - {at: [0, 0, 0], radii: [15, 12, 10], angle_deg: 20, density: 0.02}
      - {at: [7, 3, 4], radius: 2.5, density: 0.1}
      - {at: [-6, -2, -3], radius: 3, density: 0.06}
  paths: {plugin: attenuation, flat: 60000}
  volume: {plugin: tomo, beam: cone, views: 180, arc_deg: 360, pixel: 0.8, source_distance: 200,
           source_detector_distance: 500, voxel: 0.32, unit: mm, size: [96, 80, 64]}
  save: {plugin: write, file: ct-cone.npy}
  dense: {plugin: points, from: volume, threshold: 0.05}
  cloud: {plugin: write, file: ct-cone.ply}
