# One slice from a line detector, in a short scan: a plastic body with an aluminium bead, a hollow and a faint patch.
#   warpjack render ct-fan
# For a real scan, make `views` {plugin: read, file: sinogram.tif}, with a row for each view, and give `slice` your
# geometry. A detector that sends its lines through JACK needs `inputs: 2` and {plugin: frame, length: 384, sync: 2}.
# Raw counts need an `attenuation` in between, as in ct-parallel.yaml.
version: 1
nodes:
  views:
    plugin: phantom
    beam: fan
    views: 440
    arc_deg: 220
    columns: 384
    pixel: 0.5
    source_distance: 300
    source_detector_distance: 500
    ellipsoids:
      - {at: [0, 0, 0], radii: [46, 36, 36], angle_deg: 20, density: 0.02}
      - {at: [22, 14, 0], radius: 7, density: 0.03}
      - {at: [-20, -4, 0], radii: [7, 14, 7], angle_deg: 25, density: -0.02}
      - {at: [8, -18, 0], radius: 6, density: 0.005}
  slice: {plugin: tomo, beam: fan, views: 440, arc_deg: 220, pixel: 0.5, source_distance: 300,
          source_detector_distance: 500, voxel: 0.4, unit: mm, size: [256, 208, 1], window: hann}
  save: {plugin: write, file: ct-fan.npy}
  picture: {plugin: write, from: slice, file: ct-fan.png, scale: linear}
