"""What `camera` has in common with a classic beamformer: means, the diagonal, calibration and skipped channels."""

import numpy as np
import pytest
from scipy.signal import get_window

from support.arrays import SOUND_SPEED, near_paths, scatter_mics, travel
from support.program import measured, wait_until
from support.radar import axis
from support.signals import RATE, accuracy_db, noise

PLANE = {"x": {"start": -1, "step": 0.2, "count": 11}, "y": {"start": -0.8, "step": 0.2, "count": 7}, "z": 0.9}
LENGTH, FRAMES, BAND_HZ = 256, 9, [900, 8000]


def classic_map(frames, mics, remove=False):
    """From the cross-spectral matrix of [frame][channel][sample]."""
    weights, hz = get_window("hann", LENGTH), np.fft.rfftfreq(LENGTH, 1 / RATE)
    inside, count = (hz >= BAND_HZ[0]) & (hz <= BAND_HZ[1]), len(mics)
    bins = np.fft.rfft(frames * weights)[..., inside] * np.sqrt(2 / LENGTH / np.sum(weights ** 2))
    cross = np.einsum("fmk,fnk->kmn", bins, bins.conj()) / len(frames) * (1 - remove * np.eye(count))
    paths = near_paths(mics, axis(PLANE["x"]), axis(PLANE["y"])[:, None], PLANE["z"]).reshape(-1, count)
    turns = np.exp(2j * np.pi * hz[inside, None, None] * paths / SOUND_SPEED)
    power = np.sum(turns @ cross * turns.conj(), -1).real / (count * (count - remove))
    return np.maximum(power, 0).sum(0).reshape(7, 11)


def scene(wj, count=11):
    """A source, and as much wind at each microphone."""
    mics = scatter_mics(wj.folder, count, radius=0.4)
    signal = travel(noise(FRAMES * LENGTH), near_paths(mics, 0.4, -0.2, 0.9)) + noise(count, FRAMES * LENGTH, seed=2)
    return mics, np.stack(np.split(signal.astype(np.float32), FRAMES, -1))


def preset(wj, frames, **keys):
    np.save(wj.folder / "frames.npy", frames)
    return wj.preset({"blocks": {"plugin": "read", "file": "frames.npy", "sample_hz": RATE},
                      "map": {"plugin": "camera", "mics": "mics.csv", "band_hz": BAND_HZ, **PLANE, **keys},
                      "save": {"plugin": "write", "file": "maps.npy", "keep": "all"}})


def maps(wj, frames, **keys):
    wj.run("render", preset(wj, frames, **keys))
    return wj.load("maps.npy")


@pytest.mark.threads
@pytest.mark.parametrize("diagonal", ["keep", "remove"])
@pytest.mark.parametrize("keys, ends", [({}, range(1, 10)), ({"average": 4}, range(1, 10)), ({"average": "all"}, [9]),
                                        ({"average": 3, "emit_every": 4}, [4, 8, 9]),
                                        ({"average": "all", "emit_every": 3}, [3, 6, 9])])
def test_the_maps_match_the_cross_spectral_matrix(wj, diagonal, keys, ends):
    mics, frames = scene(wj)
    depth = FRAMES if keys.get("average") == "all" else keys.get("average", 1)
    expected = [classic_map(frames[max(0, end - depth):end], mics, diagonal == "remove") for end in ends]
    assert accuracy_db(maps(wj, frames, diagonal=diagonal, **keys), np.array(expected)) > 100


def test_the_mean_of_all_with_many_microphones(wj):
    mics, frames = scene(wj, 139)
    assert accuracy_db(maps(wj, frames[:2], average="all"), classic_map(frames[:2], mics)[None]) > 100


FACTORS = np.array([0.5, 0, 2, -1, 0.25])


@pytest.mark.parametrize("name, text", [
    ("c.txt", "0.5\n0\n2\n-1\n0.25\n"), ("c.csv", "mic,factor\n1,0.5\n2,0\n3,2\n4,-1\n5,0.25\n"), ("c.npy", None),
    ("c.xml", "<Calib>" + "".join(f'<pos Name="a" factor="{each}"/>' for each in FACTORS) + "</Calib>")])
def test_channels_are_calibrated_and_skipped(wj, name, text):
    mics, frames = scene(wj, 5)
    frames[:, 1] = np.nan
    (wj.folder / name).write_text(text) if text else np.save(wj.folder / name, FACTORS)
    expected = classic_map((frames * FACTORS[:, None])[:, [0, 2, 3]], mics[[0, 2, 3]], True)
    found = maps(wj, frames, calibration=name, skip=[5, 2], average="all", diagonal="remove")
    assert accuracy_db(found, expected[None]) > 100


@pytest.mark.parametrize("keys, text, saying", [
    ({"skip": 4}, "", "no channel 4 to skip"), ({"skip": [1, 2, 3]}, "", "every channel is skipped"),
    ({"skip": [1, 3], "diagonal": "remove"}, "", "one microphone leaves nothing"),
    ({"calibration": "c.csv"}, "1.5\n1.5\n", "has 2 factors, but the input has 3 channels"),
    ({"calibration": "c.csv", "skip": []}, "1.5\n0\n1.5\n", "channel 2 cannot be multiplied by 0"),
    ({"calibration": "c.csv"}, "gain_db\n1.5\n-2\n1.5\n", "'gain_db' is in decibels"),
    ({"calibration": "c.xml"}, '<a><pos x="1" y="2"/></a>', "c.xml:1: this <pos> has no factor")])
def test_what_cannot_be_right_is_refused(cpu, keys, text, saying):
    (cpu.folder / keys.get("calibration", "unused")).write_text(text)
    cpu.refuses("render", preset(cpu, scene(cpu, 3)[1], **keys), saying=saying)


def test_live_save_and_reset(wj, rig):
    mics, frames = scene(wj, 3)
    nodes = {"blocks": {"plugin": "frame", "sync": 4, "length": LENGTH},
             "map": {"plugin": "camera", "mics": "mics.csv", "band_hz": BAND_HZ, **PLANE, "average": "all",
                     "emit_every": 4},
             "save": {"plugin": "write", "file": "map.npy"}}
    host, out = rig.play(wj.preset(nodes, inputs=4), period=64), wj.folder / "map.npy"
    for part in frames[:4], frames[4:8]:
        rig.loop([*np.hstack(part), np.tile(np.arange(LENGTH) < 32, 4)], 0, 4 * LENGTH)
        for trigger in ("save", "reset"):
            wait_until(out.exists, "the map")
            assert accuracy_db(np.load(out), classic_map(part, mics)) > 100
            out.unlink()
            host.osc.send(f"/map/{trigger}")
        host.osc.status()


@pytest.mark.parametrize("diagonal, name", [("keep", "kept"), ("remove", "removed")])
def test_the_airfoil_from_its_own_files_as_acoular_maps_it(wj, diagonal, name):
    camera = {"plugin": "camera", "mics": measured("airfoil/array_56.xml"), "skip": [2, 8], "average": "all",
              "calibration": measured("airfoil/example_calib.xml"), "diagonal": diagonal, "band_hz": [3564, 4490],
              "wave_speed": 346.04, "x": {"start": -0.6, "step": 0.01, "count": 61},
              "y": {"start": -0.3, "step": 0.01, "count": 61}, "z": -0.68}
    nodes = {"blocks": {"plugin": "frame", "length": 1024, "hop": 512}, "map": camera,
             "save": {"plugin": "write", "file": "map.npy"}}
    wj.run("render", wj.preset(nodes, inputs=56), "-i", measured("airfoil/airfoil.h5"))
    found, expected = wj.load("map.npy"), np.load(measured(f"airfoil/expected-{name}.npy"))
    top = expected > expected.max() / 4
    assert np.abs(10 * np.log10(found[top] / expected[top])).max() < 0.3
    assert np.unravel_index(found.argmax(), found.shape) == (21, 35)
