"""`binaural` with free-field sets."""

import numpy as np
import pytest
from scipy.signal import correlate, fftconvolve
from scipy.spatial.transform import Rotation

from support.datasets import needs_reader
from support.moving import play
from support.program import ROOT
from support.signals import RATE, accuracy_db, assert_no_click, noise
from support.sofa import KEMAR, cartesian, kemar, needs_kemar, polar, responses, save_sofa

pytestmark = needs_reader
GRID = np.array([(azimuth, elevation) for azimuth in range(0, 360, 30) for elevation in range(-90, 91, 30)]).T


def from_kemar(wj, azimuths, elevations, *options, **keys):
    return responses(wj, len(azimuths), 700, 44100, *options, sofa=KEMAR, azimuth_deg=azimuths,
                     elevation_deg=elevations, **keys)


def pulses(delays, taps=128):
    """Flat to 0.8 of half the rate."""
    t = np.arange(taps) - np.asarray(delays)[..., None]
    return 0.9 * np.sinc(0.9 * t) * np.where(np.abs(t) < 40, np.cos(np.pi * t / 80) ** 2, 0)


def spectra(h, hz, rate=RATE):
    return h @ np.exp(-2j * np.pi * np.outer(np.arange(h.shape[-1]), hz) / rate)


@needs_kemar
@pytest.mark.parametrize("period", [100, 1500])
def test_measured_directions_give_the_files_responses(wj, period):
    places, h = (each[[*range(period % 7, 710, 17), 709]] for each in kemar())
    out = from_kemar(wj, places[:, 0], places[:, 1], "--period", period)
    assert min(accuracy_db(*pair) for pair in zip(out, np.pad(h, ((0, 0), (0, 0), (0, 188))))) > 110


@needs_kemar
def test_left_is_left_by_level_and_by_delay(wj):
    for (left, right), side in zip(from_kemar(wj, [90, 47, -90, 313], 4 * [3]), [1, 1, -1, -1]):
        assert side * 10 * np.log10(np.sum(left ** 2) / np.sum(right ** 2)) > 6
        assert 0.3e-3 < side * (np.argmax(correlate(right, left)) - 699) / 44100 < 0.9e-3


@needs_kemar
@pytest.mark.parametrize("ypr", [(37, 0, 0), (0, 24, 0), (0, 0, 53),
                                 pytest.param((-110, -31, 18), marks=pytest.mark.full)])
def test_turning_the_head_equals_moving_the_sources_the_other_way(wj, ypr):
    azimuths, elevations = [0, 90, 200, -33], [0, 0, 41, -20]
    head = Rotation.from_euler("ZYX", np.multiply(ypr, [1, -1, 1]), degrees=True)  # y is left, so up is negative
    turned = from_kemar(wj, azimuths, elevations, **dict(zip(["yaw_deg", "pitch_deg", "roll_deg"], ypr)))
    assert accuracy_db(turned, from_kemar(wj, *polar(head.inv().apply(cartesian(azimuths, elevations))))) > 100


@needs_kemar
def test_another_rate_keeps_the_gain_and_timing(cpu):
    """Behind a delay, since a render cuts the ringing before time 0."""
    places, h = kemar()
    out = cpu.render({"e": {"plugin": "binaural", "sofa": KEMAR, "azimuth_deg": places[270, 0]}}, np.eye(1, 2000, 200),
                     "--rate", 96000)
    hz = np.linspace(100, 19000, 200)
    expected = spectra(h[270], hz, 44100) * np.exp(-2j * np.pi * hz * 200 / 96000)
    assert places[270, 1] == 0 and accuracy_db(spectra(out, hz, 96000), expected) > 80


@needs_kemar
def test_a_direction_that_is_left_out_is_nearly_restored(cpu):
    """Every other azimuth of the horizon. A plain mean of the neighbours is the measure to beat."""
    places, h = (each[kemar()[0][:, 1] == 0] for each in kemar())
    name = save_sofa(cpu.folder / "half.sofa", h[::2], ("spherical", places[::2]), rate=44100)
    out = responses(cpu, 36, 700, 44100, sofa=name, azimuth_deg=places[1::2, 0])
    hz = np.linspace(200, 16000, 100)
    blended, plain = (np.abs(20 * np.log10(np.abs(spectra(each, hz, 44100) / spectra(h[1::2], hz, 44100)))).mean()
                      for each in (out, (h[::2] + np.roll(h[::2], -1, axis=0)) / 2))
    assert blended < 1.5 and plain > 3 * blended


@pytest.mark.parametrize("where", ["taps", "Data.Delay"])
def test_between_directions_nothing_combs_and_the_delay_lies_between(wj, where):
    delays = 17 + np.outer(cartesian(*GRID)[:, 1], [-17, 17])
    h, stated = (pulses(delays + 45), [[0, 0]]) if where == "taps" else (np.ones((len(delays), 2, 1)), delays)
    name = save_sofa(wj.folder / "a.sofa", h, cartesian(*GRID), Data_Delay=stated)
    x = np.kron(np.eye(3), np.eye(1, 400, 100))
    out = wj.render({"e": {"plugin": "binaural", "sofa": name, "azimuth_deg": [15, 75, -45]}}, x)
    sines = np.sin(np.radians([[0, 30], [60, 90], [-30, -60]])).mean(axis=1)
    expected = 117 + (45 if where == "taps" else 0) + np.outer([-17, 17], sines)
    hz = np.linspace(100, 18000, 60)
    ratio = spectra(out.reshape(2, 3, 400), hz) * np.exp(2j * np.pi * hz * expected[..., None] / RATE)
    assert np.abs(20 * np.log10(np.abs(ratio))).max() < 0.05 and np.abs(np.angle(ratio)).max() < 0.05


def test_a_smooth_field_is_followed_everywhere_on_an_irregular_grid(cpu):
    directions = Rotation.random(3000, random_state=1).apply([1, 0, 0])
    name = save_sofa(cpu.folder / "a.sofa", 2 + directions[:, 1:, None], directions)
    asked = Rotation.random(100, random_state=2).apply([1, 0, 0])
    out = responses(cpu, 100, 2, sofa=name, **dict(zip(["azimuth_deg", "elevation_deg"], polar(asked))))
    assert np.abs(out[:, :, 0] - 2 - asked[:, 1:]).max() < 0.01


def test_a_ring_serves_every_elevation_and_one_direction_serves_all(cpu):
    azimuths = np.arange(0, 360, 10)
    name = save_sofa(cpu.folder / "a.sofa", np.tile(1.0 + azimuths[:, None, None], (1, 2, 1)), cartesian(azimuths))
    out = responses(cpu, 4, 2, sofa=name, azimuth_deg=[40, 40, 125, 0], elevation_deg=[70, -89, 30, 90])[:, 0, 0]
    assert out[:3] == pytest.approx([41, 41, 126], abs=0.001) and 1 <= round(out[3]) <= 351
    name = save_sofa(cpu.folder / "a.sofa", [[[1.0], [2]]], [[1, 1, 1]])
    assert np.allclose(responses(cpu, 3, 2, sofa=name, azimuth_deg=[0, 170, -90])[:, :, 0], [1, 2])


@pytest.mark.parametrize("storage", [{"compression": "gzip", "chunks": (1, 2, 40), "dtype": "f4"}, {"dtype": ">f8"}])
def test_other_makers_files_with_delays_and_their_own_axes(cpu, storage):
    """The listener stands off the origin, and looks along y."""
    h, delays = noise(84, 2, 40).astype(float), np.random.default_rng(1).integers(0, 50, (84, 2))
    name = save_sofa(cpu.folder / "a.sofa", h, cartesian(GRID[0] + 90, GRID[1], 2) + [5, 4, 1], storage=storage,
                     Data_Delay=delays, ListenerPosition=[[5, 4, 1]], ListenerView=("spherical", [[90, 0, 1]]))
    chosen = np.flatnonzero(np.abs(GRID[1]) < 90)
    out = responses(cpu, 60, 128, sofa=name, azimuth_deg=GRID[0, chosen], elevation_deg=GRID[1, chosen])
    expected = [[np.pad(h[i, ear], (delays[i, ear], 88 - delays[i, ear])) for ear in (0, 1)] for i in chosen]
    assert accuracy_db(out, np.array(expected)) > 110


def test_a_delay_may_be_a_fraction_or_negative(cpu):
    h, delays, hz = noise(1, 2, 30), np.array([-3.25, 7.6]), np.linspace(0, 21000, 50)
    name = save_sofa(cpu.folder / "a.sofa", h, [[1, 0, 0]], Data_Delay=[delays])
    out = cpu.render({"e": {"plugin": "binaural", "sofa": name}}, np.eye(1, 300, 100))
    expected = spectra(h[0], hz) * np.exp(-2j * np.pi * np.outer(100 + delays, hz) / RATE)
    assert accuracy_db(spectra(out, hz), expected) > 90


def test_farther_sources_fall_and_nearer_ones_take_the_nearest_radius(cpu):
    places = np.vstack([cartesian(*GRID, 0.5), cartesian(*GRID, 2)])
    name = save_sofa(cpu.folder / "a.sofa", np.repeat([5.0, 1], 2 * 84).reshape(-1, 2, 1), places)
    out = responses(cpu, 6, 2, sofa=name, distance_m=[0, 0.5, 1, 1.5, 8, 2], gain_db=[0, 0, 0, 0, 0, -20])
    assert out[:, 0, 0] == pytest.approx([5, 5, 2.5, 1, 0.25, 0.1], rel=1e-5)
    assert responses(cpu, 1, 2, sofa=name)[0, 0, 0] == pytest.approx(1)


@pytest.mark.parametrize("period", [16, 64])
def test_each_pose_is_heard_in_its_own_period_even_during_a_fade(wj, period):
    """The silence before the responses spares the node any latency, which a render would take out."""
    h, x = np.pad(noise(84, 2, 268), ((0, 0), (0, 0), (32, 0))), noise(1, 2000, seed=2)
    name = save_sofa(wj.folder / "a.sofa", h, cartesian(*GRID))
    events = [(640, "/e/ypr", 30, 0, 0), (640 + period, "/e/quaternion", 0.5 ** 0.5, 0, 0, -0.5 ** 0.5)]
    out = play(wj, {"e": {"plugin": "binaural", "sofa": name}}, x, events, "--period", period)
    ahead, right, left = (fftconvolve(x, h[7 * step + 3].astype(float), axes=1)[:, :2000] for step in (0, 11, 3))
    first, second = (np.clip((np.arange(2000) - frame + 1) / 240, 0, 1) for frame, *_ in events)
    assert accuracy_db(out, ahead + first * (right - ahead) + second * (left - right)) > 110


@needs_kemar
def test_a_source_that_circles_and_jumps_does_not_click(wj):
    events = [(4800 + 64 * n, "/e/azimuth_deg", 3 * n) for n in range(120)] + [(14000, "/e/azimuth_deg", 100)]
    x = np.sin(2 * np.pi * 100 * np.arange(20000) / 44100)[None]
    assert_no_click(play(wj, {"e": {"plugin": "binaural", "sofa": KEMAR}}, x, events, rate=44100)[:, 1000:])


@needs_kemar
def test_the_virtual_loudspeakers_are_the_systems_set_at_30_degrees(cpu):
    places, h = kemar()
    x = noise(2, 4000) / 20
    pair = [h[(places[:, :2].round(3) == [azimuth, 0]).all(axis=1)][0] for azimuth in (30, 330)]
    expected = fftconvolve(x[:, None].astype(float), np.array(pair), axes=-1).sum(axis=0)[:, :4000]
    out = cpu.render(ROOT / "presets/virtual-speakers.yaml", x, "--rate", 44100)
    assert accuracy_db(out, expected / 10 ** 0.3) > 80


@needs_kemar
def test_a_second_node_on_the_systems_set_gives_the_same_bits(cpu):
    node = {"plugin": "binaural", "azimuth_deg": 32, "elevation_deg": 5, "from": "in"}
    out = cpu.render(cpu.preset({"a": node, "b": node}, inputs=1, output=["a", "b"]), noise(1, 1000))
    assert out.any() and (out[:2] == out[2:]).all()
