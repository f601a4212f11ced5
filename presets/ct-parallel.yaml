# A synchrotron scan, from raw counts to a TIFF stack: a grain 2 mm wide, with a pore and a dense inclusion.
#   warpjack render ct-parallel
# For a real scan, make `counts` {plugin: read, file: scan/tomo_*.tif}, or name a folder, one TIFF or a .npy.
# Name the files of the dark and flat images in `paths`, and give `volume` your views (or angles), center and pixel.
# `center: auto` finds the axis. Against rings, put `clean: {plugin: destripe}` between `paths` and `volume`.
version: 1
nodes:
  counts:
    plugin: phantom
    views: 360
    columns: 256
    rows: 16
    center: 131.5
    pixel: 0.01
    dark: 100
    flat: 40000
    noise: true
    ellipsoids:
      - {at: [0, 0, 0], radii: [1, 0.8, 0.8], angle_deg: 20, density: 0.5}
      - {at: [0.45, 0.2, 0.01], radius: 0.15, density: 1}
      - {at: [-0.4, -0.1, -0.02], radius: 0.2, density: -0.5}
  paths: {plugin: attenuation, dark: 100, flat: 40000}
  volume: {plugin: tomo, beam: parallel, views: 360, arc_deg: 180, center: 131.5, pixel: 0.01, voxel: 0.01, unit: mm,
           size: [224, 192, 16], window: shepp-logan}
  save: {plugin: write, file: ct-parallel.tif}
