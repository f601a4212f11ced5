"""Whole scans: the presets that come with warpjack, views through JACK, and a volume that needs 64-bit indices."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

from support.program import ROOT, Program, wait_until
from support.signals import accuracy_db, noise
from support.tomography import load_ply, ramp, reconstruct, voxels

PRESETS = ROOT / "presets"


def assert_holds(volume, voxel, body, inclusions):
    """Each inclusion is a sphere (x, y, z, radius, density) that adds to a body of the given density."""
    places = np.stack(voxels({"size": volume.shape[::-1], "voxel": voxel}), -1)
    assert volume[np.linalg.norm(places, axis=-1) < 6 * voxel].mean() == pytest.approx(body, rel=0.01)
    for *centre, radius, density in inclusions:
        distance = np.linalg.norm(places - centre, axis=-1)
        assert volume[distance < radius - 3 * voxel].mean() - body == pytest.approx(density, rel=0.01)
        mass = (volume - body) * (distance < radius + 2 * voxel)
        miss = np.tensordot(mass, places, 3) / mass.sum() - centre
        is_whole = len(volume) * voxel > 2 * radius  # or else z is cut off
        assert np.abs(miss[:3 if is_whole else 2]).max() < 0.1 * voxel


def test_the_parallel_preset(wj):
    wj.run("render", PRESETS / "ct-parallel.yaml")
    with Image.open(wj.folder / "ct-parallel.tif") as stack:
        volume = np.array([np.array(page) for page in ImageSequence.Iterator(stack)])
    assert_holds(volume, 0.01, 0.5, [(0.45, 0.2, 0.01, 0.15, 1), (-0.4, -0.1, -0.02, 0.2, -0.5)])


def test_the_fan_preset(wj):
    wj.run("render", PRESETS / "ct-fan.yaml")
    assert_holds(wj.load("ct-fan.npy"), 0.4, 0.02, [(22, 14, 0, 7, 0.03), (8, -18, 0, 6, 0.005)])
    with Image.open(wj.folder / "ct-fan.png") as made, Image.open(ROOT / "docs/images/ct-fan.png") as shown:
        assert np.abs(np.array(made, int) - np.array(shown)).max() <= 1


@pytest.mark.long_under_asan
def test_the_cone_preset(wj):
    beads = np.array([(7, 3, 4, 2.5, 0.1), (-6, -2, -3, 3, 0.06)])
    wj.run("render", PRESETS / "ct-cone.yaml")
    assert_holds(wj.load("ct-cone.npy"), 0.32, 0.02, beads)
    cloud = load_ply(wj.folder / "ct-cone.ply")
    outside = np.linalg.norm(cloud[:, None, :3] - beads[:, :3], axis=-1) - beads[:, 3]
    assert outside.min(1).max() < 0.32
    assert len(cloud) * 0.32 ** 3 == pytest.approx(4 / 3 * np.pi * (beads[:, 3] ** 3).sum(), rel=0.1)


def test_a_picture_of_a_volume_is_its_middle_slice(cpu):
    volume = np.random.default_rng(1).integers(0, 256, (5, 3, 7))
    volume[2, 0, :2] = 0, 255
    np.save(cpu.folder / "in.npy", [volume])
    cpu.run("render", cpu.preset({"r": {"plugin": "read", "file": "in.npy"},
                                  "w": {"plugin": "write", "file": "out.png", "scale": "linear"}}))
    with Image.open(cpu.folder / "out.png") as picture:
        assert np.array_equal(np.array(picture)[::-1], volume[2])


def test_views_arrive_as_a_signal_through_jack(wj, rig):
    """A channel for each row, and a sync. Views straddle the periods."""
    paths = noise(45, 3, 61).astype(float)
    keys = {"beam": "cone", "source_distance": 90, "source_detector_distance": 140, "views": 45, "size": [33, 35, 2]}
    nodes = {"counts": {"plugin": "frame", "length": 61, "sync": 4},
             "paths": {"plugin": "attenuation", "dark": 0.01, "flat": 0.3},
             "volume": {"plugin": "tomo", **keys, "emit_every": 20},
             "save": {"plugin": "write", "file": "out.npy"},
             "ramp": {"plugin": "ramp_filter", "from": "paths"},
             "filtered": {"plugin": "write", "file": "filtered.npy", "keep": "all"},
             "spread": {"plugin": "histogram", "from": "paths", "min": -0.5, "max": 0.25},
             "bins": {"plugin": "write", "file": "bins.npy"}}
    host = rig.play(wj.preset(nodes, inputs=4), period=100)
    host.osc.send("/ramp/window", "hann")
    assert host.osc.get("/ramp/window") == ["hann"]
    counts = 0.01 + 0.29 * np.exp(-paths)
    counts[7, 1, 0], paths[7, 1, 0] = 0, paths[7, 1, 1]
    rig.loop([*np.hstack(counts), np.tile(np.arange(61) < 30, 45)], 0, 45 * 61)
    wait_until(lambda: host.osc.get("/volume/volumes") == [3], "the whole volume")
    outside = [[(paths < -0.5).sum()], [(paths >= 0.25).sum()]]
    wait_until(lambda: [host.osc.get(f"/spread/{name}") for name in ("below", "above")] == outside, "the readouts")
    assert host.osc.get("/paths/filled") == [1] and host.osc.status()["frames_dropped"] == 0
    host.quit()
    assert "filled from their neighbours" in host.log
    assert accuracy_db(wj.load("filtered.npy"), ramp(paths, "hann")) > 100
    assert accuracy_db(wj.load("out.npy"), reconstruct(paths, np.arange(45) * 8, keys)) > 80


@pytest.mark.parametrize("beam", [{}, {"beam": "cone", "source_distance": 1e12, "source_detector_distance": 1e12}],
                         ids=["parallel", "cone"])
@pytest.mark.parametrize("backend, side, slices", [
    ("cpu", 37, 41), pytest.param("cuda", 1291, 1297, marks=[pytest.mark.full, pytest.mark.gpu])])
def test_voxels_at_both_ends_of_a_volume(tmp_path, backend, side, slices, beam):
    """On a GPU, the last slices lie past 2^31 voxels. Of two views, one picks x and the other y."""
    wj, last = Program(tmp_path, backend), side - 1
    marks = np.array([(1, 2, 0, 1), (last - 3, 5, slices - 2, 1.1), (last, last, slices - 1, 1.2)])
    views = np.zeros((2, slices, side), np.float32)
    x, y, z = marks[:, :3].T.astype(int)
    views[0, z, x] = views[1, z, y] = marks[:, 3] / np.pi
    np.save(tmp_path / "views.npy", views)
    wj.run("render", wj.preset({
        "views": {"plugin": "read", "file": "views.npy"},
        "volume": {"plugin": "tomo", **beam, "views": 2, "arc_deg": 180, "filter": False, "size": [side, side, slices]},
        "dense": {"plugin": "points", "threshold": 0.9, "origin": [0, 0, 0], "max_points": 100},
        "save": {"plugin": "write", "file": "out.npy"}}))
    assert wj.load("out.npy") == pytest.approx(marks, abs=1e-3)
