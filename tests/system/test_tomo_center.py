"""`center: auto`, on exact projections of spheres."""

import re

import numpy as np
import pytest

from support.imaging import Watched
from support.program import measured
from support.signals import accuracy_db, noise
from support.tomography import project_spheres, reconstruct

PARALLEL, FAN = {"beam": "parallel"}, {"beam": "fan", "source_distance": 300, "source_detector_distance": 420}
SPHERES = [(3, -2, 0, 44, 1), (20, 11, 1, 9, 2), (-25, 14, 0, 5, 3), (-4, -27, -1, 12, -0.7), (30, -12, 0, 3, 4)]


def scan(keys, degrees, center, columns=161, rows=1):
    """With 1% of noise, and a bad column."""
    views = project_spheres(SPHERES, degrees, {**keys, "center": center}, rows, columns)
    views = views / views.max() + 0.017 * noise(*views.shape)
    views[..., 9] += 0.5
    return views.astype(np.float32)


def nodes_for(wj, views, **keys):
    np.save(wj.folder / "views.npy", views)
    return {"r": {"plugin": "read", "file": "views.npy"},
            "t": {"plugin": "tomo", "center": "auto", "size": [31, 29, 1], "voxel": 2, **keys},
            "w": {"plugin": "write", "file": "t.npy"}}


def found_in(wj, nodes):
    return float(re.search(r"the axis falls on column (\S+)", wj.run("render", wj.preset(nodes)).stderr)[1])


@pytest.mark.parametrize("keys, views, arc, center, columns, rows", [
    (PARALLEL, 90, 180, 91.3, 161, 1), (PARALLEL, 240, -180, 60.8, 161, 5), (PARALLEL, 120, 180, 27.6, 64, 1),
    (PARALLEL, 100, 200, 70.1, 161, 1), (PARALLEL, 91, 360, 88.75, 161, 1), (PARALLEL, 120, 360, 5.4, 70, 1),
    (FAN, 90, -360, 73.4, 161, 2), (FAN, 105, 210, 84.2, 161, 1), ({**FAN, "beam": "cone"}, 60, 360, 89.6, 161, 11)],
    ids=["half", "clockwise", "too wide", "over half", "whole", "offset", "fan", "short fan", "cone"])
def test_the_centre_is_found(wj, keys, views, arc, center, columns, rows):
    data = scan(keys, np.arange(views) * arc / views, center, columns, rows)
    assert found_in(wj, nodes_for(wj, data, **keys, arc_deg=arc)) == pytest.approx(center, abs=0.25)


@pytest.mark.parametrize("keys", [{}, {"emit_every": 30}])
def test_the_volume_is_drawn_at_the_centre_that_was_found(wj, keys):
    """The angles are in no order."""
    degrees = np.random.default_rng(1).permutation(90) * 2.0
    np.save(wj.folder / "angles.npy", degrees)
    views = scan(PARALLEL, degrees, 70.3)
    center = found_in(wj, nodes_for(wj, views, angles="angles.npy", **keys))
    assert center == pytest.approx(70.3, abs=0.25)
    expected = reconstruct(views, degrees, {**PARALLEL, "center": center, "size": [31, 29, 1], "voxel": 2})
    assert accuracy_db(wj.load("t.npy"), expected) > 40  # the log has two decimals


@pytest.mark.parametrize("views, keys, saying", [
    (noise(90, 161), {}, "match at no column"), (np.zeros((90, 161)), {"arc_deg": 360}, "match at no column"),
    (noise(90, 161), {"history_mb": 0.01}, "from all the views")])
def test_a_centre_is_never_guessed(cpu, views, keys, saying):
    cpu.refuses("render", cpu.preset(nodes_for(cpu, views, **keys)), saying=saying)


def test_less_than_half_a_turn_shows_no_centre(cpu):
    nodes = nodes_for(cpu, scan(PARALLEL, np.arange(120), 80), arc_deg=120)
    assert "do not cover half a turn; give 'center'" in cpu.run("render", cpu.preset(nodes), code=2).stderr


def test_live_a_number_ends_the_search_and_auto_takes_it_up(wj, rig):
    degrees = np.arange(90) * 2
    views = scan(PARALLEL, degrees, 70.3)

    def expected(center):
        return reconstruct(views, degrees, {**PARALLEL, "center": center, "size": [31, 29, 1], "voxel": 2})

    host = rig.play(wj.preset(nodes_for(wj, views, center=75)))
    watched = Watched(host, "t")
    for word in (None, "auto", 60.0):
        watched.count += 1
        if word:
            host.osc.send("/t/center", word)
        watched.reaches("volumes", watched.count)
        found, = host.osc.get("/t/found_center")
        assert found == pytest.approx(70.3 if word else 0, abs=0.25)
        assert accuracy_db(wj.load("t.npy"), expected(found if word == "auto" else word or 75)) > 75


@pytest.mark.parametrize("between", [{}, {"d": {"plugin": "destripe"}}], ids=["as it is", "destriped"])
def test_the_tooth_needs_no_key(wj, between):
    nodes = {"r": {"plugin": "read", "file": measured("tooth/tooth.h5")}, "a": {"plugin": "attenuation"}, **between,
             "t": {"plugin": "tomo", "center": "auto"}, "w": {"plugin": "write", "file": "t.npy"}}
    assert found_in(wj, nodes) == pytest.approx(295.5, abs=1)
    middle = wj.load("t.npy")[:, 120:520, 120:520]
    assert np.corrcoef(middle.ravel(), np.load(measured("tooth/expected.npy")).ravel())[0, 1] > 0.98
