"""pan, with VBAP."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from support.signals import accuracy_db, assert_no_click, noise, tone
from support.speakers import direction, pan, play, ring

DOME = np.r_[direction(np.arange(8) * 45), direction(np.arange(4) * 90 + 45, 40), [[0, 0, 1]]]
LAYOUTS = {
    "mono": direction([0]), "stereo": direction([30, -30]), "sides": direction([90, -90]),
    "arc": direction([60, 30, 0, -30, -60], 15), "5.0": direction([30, -30, 0, 110, -110]), "dome": DOME,
    "uneven ring": direction([0, 60, 120, 180, -120, -60], [2, -3, 1, 0, 1, -3]),
    "upright ring": direction([0, 0, 0, 180, 180, 180], [-60, 0, 60] * 2),
    "tilted ring": Rotation.from_euler("xz", [0.7, 0.4]).apply(ring(12)),
    "wall": [[3, y, z] for y in (-1, 0, 1) for z in (-1, 0, 1)],
}


def gains(wj, speakers, azimuths, elevations=0, **keys):
    """[source][speaker]"""
    node = pan(wj, speakers, azimuth_deg=azimuths, elevation_deg=elevations, **keys)
    return wj.render({"p": node}, np.eye(len(azimuths))).T


def test_a_sphere_has_the_gains_of_its_hulls_triangles(wj):
    random = np.random.default_rng(1)
    speakers = random.normal(size=(60, 3))
    speakers /= np.linalg.norm(speakers, axis=1, keepdims=True)
    azimuths, elevations = random.uniform(-360, 360, 300), random.uniform(-90, 90, 300)
    matrix = np.zeros((60, 300))
    for corners in ConvexHull(speakers).simplices:
        weights = np.linalg.solve(speakers[corners].T, direction(azimuths, elevations).T)
        inside = np.flatnonzero((weights >= 0).all(axis=0))
        matrix[np.ix_(corners, inside)] = (weights / np.linalg.norm(weights, axis=0))[:, inside]
    x = noise(300, 400)
    out = wj.render({"p": pan(wj, 3 * speakers, azimuth_deg=azimuths, elevation_deg=elevations)}, x, "--period", 97)
    assert accuracy_db(out, matrix @ x) > 120


@pytest.mark.parametrize("count", [5, 512])
def test_a_ring_pans_between_two_neighbours_at_any_usual_height(wj, count):
    step = 360 / count
    azimuths = np.r_[np.linspace(0, 359, 40), step]
    before, beyond = np.divmod(azimuths, step)
    pairs = np.sin(np.radians([step - beyond, beyond]))
    expected = np.zeros((41, count))
    for k, pair in enumerate(pairs / np.linalg.norm(pairs, axis=0)):
        expected[np.arange(41), (before.astype(int) + k) % count] = pair
    assert np.abs(gains(wj, ring(count), azimuths, np.linspace(-60, 60, 41)) - expected).max() < 1e-6


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_keeps_the_power_everywhere_and_never_jumps(cpu, name):
    turns = np.linspace(0, 1, 1500)
    elevations = np.r_[180 * turns - 90, 0 * turns]
    found = gains(cpu, LAYOUTS[name], np.r_[720 * turns - 360, 360 * turns], elevations)
    assert np.abs((found ** 2).sum(axis=1) - 1).max() < 1e-6 and found.min() >= 0
    assert np.abs(np.diff(found.reshape(2, 1500, -1), axis=1)).max() < 0.15


def test_outside_the_loudspeakers_a_source_stays_at_their_nearest_edge(wj):
    half = 0.5 ** 0.5
    found = gains(wj, LAYOUTS["stereo"], [0, 30, 90, 150, 180, -100, 0], [0, 0, 0, 0, 0, 20, 90])
    assert np.allclose(found, [[half, half], [1, 0], [1, 0], [1, 0], [half, half], [0, 1], [half, half]], atol=1e-6)
    below = gains(wj, DOME, [45, 22.5, 0], [-50, -30, -90])
    assert np.allclose(below[:, :8], [np.eye(8)[1], [half] * 2 + [0] * 6, [8 ** -0.5] * 8], atol=1e-6)


def test_a_dome_treats_left_and_right_alike(cpu):
    dome = np.r_[direction(np.arange(8) * 45), direction(np.arange(8) * 45, 40), [[0, 0, 1]]]
    mirrored = [np.linalg.norm(dome - place * [1, -1, 1], axis=1).argmin() for place in dome]
    azimuths = np.arange(5, 180, 7.0)
    left, right = np.split(gains(cpu, dome, np.r_[azimuths, -azimuths], 22), 2)
    assert np.abs(left - right[:, mirrored]).max() < 1e-6


def test_the_level_follows_the_distance_beyond_the_loudspeakers_and_the_gain_and_the_mute(cpu):
    found = gains(cpu, ring(4, 2.5), [0] * 5, distance_m=[0, 2.5, 10, 1, 1], gain_db=[0, 0, 0, -20, 0],
                  mute=[0, 0, 0, 0, 1])
    assert np.allclose(found[:, 0], [1, 1, 0.25, 0.1, 0])


def test_a_move_is_a_straight_fade_of_20_ms(wj):
    x = np.tile(tone(), 20)
    out = play(wj, {"p": pan(wj, ring(4))}, x, [(0.1, "/p/azimuth_deg", 90)], "--period", 100)
    share = np.clip((np.arange(9600) - 4799) / 961, 0, 1)
    assert accuracy_db(out, np.r_[x * (1 - share), x * share, 0 * x, 0 * x]) > 120
    assert_no_click(out[1])


@pytest.mark.parametrize("table, saying", [
    ("x,y\n1,0\n0,1\n2,0", "loudspeakers 1 and 3 lie in one direction"),
    ("x,y\n1,0\n0,0", "loudspeaker 2 is at the origin"),
    ("x,y\n1500,0\n0,1500", "are they in metres?"),
    ("1.5,0.5,0,1\n0.5,1.5,0,1", "any of these 4 columns"),
])
def test_a_wrong_layout_is_refused(cpu, table, saying):
    (cpu.folder / "room.csv").write_text(table)
    cpu.refuses("check", cpu.preset({"p": {"plugin": "pan", "speakers": "room.csv"}}, inputs=1), saying=saying)


def test_a_key_needs_a_value_for_each_input(cpu):
    preset = cpu.preset({"p": pan(cpu, ring(3), azimuth_deg=[1, 2, 3])}, inputs=2)
    cpu.refuses("check", preset, saying="azimuth_deg has 3 values, but p has 2 inputs")


def from_text(cpu, text):
    (cpu.folder / "s.csv").write_text(text)
    return {"p": {"plugin": "pan", "speakers": "s.csv", "azimuth_deg": [10, -70], "elevation_deg": 20, "distance_m": 4}}


@pytest.mark.parametrize("text, elevations, distance_m", [
    ("azimuth,elevation,distance\n30,0,2\n-30,0,2\n180,45,2\n", [0, 0, 45], 2),
    ("name,r (cm),el,azimuth_deg\nL,200,0,30\nR,200,0,330\nB,200,45,180\n", [0, 0, 45], 2),
    ("# az el\n30 0\n-30 0\n180 45\n", [0, 0, 45], 1), ("azimuth\n30\n-30\n180\n", 0, 1),
    ("# units: mm\nazimuth,distance\n30,3000\n-30,3000\n180,3000\n", 0, 3),
])
def test_loudspeakers_may_be_given_as_angles(cpu, text, elevations, distance_m):
    nodes, x = from_text(cpu, text), noise(2, 100)
    places = pan(cpu, distance_m * direction([30, -30, 180], elevations))
    assert accuracy_db(cpu.render(nodes, x), cpu.render({"p": {**nodes["p"], **places}}, x)) > 100


def test_angles_without_a_header_and_wrong_ones_are_refused(cpu):
    def preset(text):
        return cpu.preset(from_text(cpu, text), inputs=2)

    cpu.refuses("check", preset("30,0,2\n-30,0,2\n"), saying="may hold angles or metres")
    for text in "x,y,z\n30,0,2\n-30,0,2\n", "3,2,0\n3,-2,0\n":
        cpu.run("check", preset(text))
    cpu.refuses("check", preset("az,el\n0,30\n0,110\n"), saying="loudspeaker 2 needs an elevation")
    cpu.refuses("check", preset("phi,theta\n30,0\n-30,0\n"), saying="no column x or azimuth")
