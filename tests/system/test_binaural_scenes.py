"""`binaural` with an Ambisonic scene."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import factorial, lpmv

from support.datasets import needs_reader
from support.moving import play
from support.program import ROOT
from support.signals import RATE, accuracy_db, noise
from support.sofa import KEMAR, cartesian, kemar, needs_kemar, polar, save_sofa

pytestmark = needs_reader


def encode(order, azimuth_deg, elevation_deg):
    """[channel]..., in ACN and SN3D, without the Condon-Shortley phase."""
    azimuth, z = np.broadcast_arrays(np.radians(azimuth_deg), np.sin(np.radians(elevation_deg)))
    return np.array([(-1) ** abs(m) * np.sqrt((2 - (m == 0)) * factorial(n - abs(m)) / factorial(n + abs(m)))
                     * lpmv(abs(m), n, z) * (np.sin(-m * azimuth) if m < 0 else np.cos(m * azimuth))
                     for n in range(order + 1) for m in range(-n, n + 1)])


def scene(wj, **keys):
    """With a small set in which every direction differs."""
    name = save_sofa(wj.folder / "a.sofa", noise(60, 2, 16), Rotation.random(60, random_state=1).apply([1, 0, 0]))
    return {"e": {"plugin": "binaural", "input": "ambix", "sofa": name, **keys}}


@pytest.mark.parametrize("order", [1, 7])
def test_turning_the_head_equals_moving_the_scene_the_other_way(wj, order):
    x, head = noise(1, 1000), Rotation.from_euler("ZYX", [70, -25, -40], degrees=True)
    turned = wj.render(scene(wj, yaw_deg=70, pitch_deg=25, roll_deg=-40), encode(order, 20, 35)[:, None] * x)
    moved = wj.render(scene(wj), encode(order, *polar(head.inv().apply(cartesian(20, 35))))[:, None] * x)
    assert accuracy_db(turned, moved) > 100


def test_a_turn_fades_in_at_once_and_gains_belong_to_the_inputs(wj):
    x, share = noise(1, 2000), np.clip((np.arange(2000) - 699) / 240, 0, 1)
    before, after = (encode(2, azimuth, 10)[:, None] * x for azimuth in (0, -50))
    gains_db = np.arange(9.0)
    out = play(wj, scene(wj, gain_db=gains_db), before / 10 ** (gains_db[:, None] / 20), [(700, "/e/yaw_deg", 50)],
               "--period", 100)
    assert accuracy_db(out, wj.render(scene(wj), before + share * (after - before))) > 100


def test_a_spin_moves_the_scene_to_the_left(wj):
    x, speed = noise(1, 4000), 360 * RATE / 2 ** 15  # a whole number of the smallest steps
    out = wj.render(scene(wj, spin_deg_s=speed), encode(3, 10, 20)[:, None] * x, "--period", 77)
    assert accuracy_db(out, wj.render(scene(wj), encode(3, 10 + speed * np.arange(4000) / RATE, 20) * x)) > 100


@needs_kemar
@pytest.mark.parametrize("order, most_db", [(3, 2.5), *(pytest.param(*each, marks=pytest.mark.full)
                                                        for each in [(1, 3.5), (7, 1.5)])])
def test_the_bass_has_the_files_phase_and_the_treble_its_magnitude(cpu, order, most_db):
    """The measure is a plain least-squares decoder."""
    (places, h), channels = kemar(), (order + 1) ** 2
    out = cpu.render({"e": {"plugin": "binaural", "input": "ambix", "sofa": KEMAR}},
                     np.kron(np.eye(channels), np.eye(1, 1024, 200)), "--rate", 44100)
    harmonics = encode(order, places[:, 0], places[:, 1])
    decoded = np.tensordot(harmonics, np.fft.rfft(np.roll(out.reshape(2, channels, 1024), -200, axis=-1)), (0, 1))
    measured, hz = np.fft.rfft(h, 1024), np.fft.rfftfreq(1024, 1 / 44100)
    plain = np.tensordot(harmonics.T @ np.linalg.pinv(harmonics.T, 0.01), measured, 1)
    bass, treble = (100 < hz) & (hz < 300 * order), (6000 < hz) & (hz < 16000)
    ours_db, plain_db = (np.median(np.abs(20 * np.log10(np.abs(each[..., treble] / measured[..., treble]))))
                         for each in (decoded, plain))
    assert ours_db < most_db and plain_db > 3 * ours_db
    ours_db, plain_db = (accuracy_db(each[..., bass], measured[..., bass]) for each in (decoded, plain))
    assert ours_db > plain_db - 2 > 6


@needs_kemar
def test_the_shipped_source_circles_to_the_left_and_then_to_the_right(cpu):
    out = cpu.render(ROOT / "presets/circling.yaml", None, "--duration", 8, "--rate", 44100)
    left, right = np.mean(out[:, :352800].reshape(2, 80, -1) ** 2, axis=-1)
    ahead, side, behind, other_side = 10 * np.log10(left / right)[[0, 20, 40, 60]]
    assert abs(ahead) < 2 and abs(behind) < 2 and side > 6 and other_side < -6
