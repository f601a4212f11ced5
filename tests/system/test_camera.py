import json

import numpy as np
import pytest
from PIL import Image

from support.arrays import far_paths, near_paths, power_map, scatter_mics, travel
from support.program import example, measured
from support.radar import axis
from support.signals import RATE, accuracy_db, noise

SKY = {"azimuth_deg": {"start": -170, "step": 10, "count": 35}, "elevation_deg": {"start": 60, "step": -10, "count": 9}}
PLANE = {"x": {"start": -1, "step": 0.15, "count": 19}, "y": {"start": -0.8, "step": 0.1, "count": 15}, "z": 0.9}


def nodes(length, **keys):
    return {"blocks": {"plugin": "frame", "length": length}, "map": {"plugin": "camera", "mics": "mics.csv", **keys},
            "save": {"plugin": "write", "file": "maps.npy", "keep": "all"}}


def film(wj, signal, length, period=256, **keys):
    np.save(wj.folder / "input.npy", signal.astype(np.float32))
    wj.run("render", wj.preset(nodes(length, **keys), inputs=len(signal)), "-i", "input.npy", "--period", period)
    return wj.load("maps.npy")


def peak(image):
    return np.unravel_index(image.argmax(), image.shape)


@pytest.mark.parametrize("length, period, keys", [
    (480, 17, {"band_hz": [500, 4000]}),
    (1201, 1088, {"window": "none", "wave_speed": 350}),
    (512, 256, {"band_hz": [1000, 9000], "phat": True, "window": "hamming"})])
def test_a_far_source_is_found_and_the_map_matches_float64(wj, length, period, keys):
    mics = scatter_mics(wj.folder, 7)
    x = travel(noise(3 * length), far_paths(mics, 112, -11), keys.get("wave_speed", 343)).astype(np.float32)
    maps = film(wj, x, length, period, **SKY, **keys)
    paths = far_paths(mics, axis(SKY["azimuth_deg"]), axis(SKY["elevation_deg"])[:, None])
    expected = [power_map(frame, paths, **{"band_hz": [0, RATE], **keys}) for frame in np.split(x, 3, -1)]
    assert accuracy_db(maps, np.array(expected)) > 100
    assert [peak(image) for image in maps] == [(7, 28)] * 3
    axes = json.loads((wj.folder / "maps.json").read_text())["axes"][1:]
    assert [(each["name"], each["start"], each["step"]) for each in axes] == [("elevation", 60, -10),
                                                                              ("azimuth", -170, 10)]


def test_a_near_source_is_found_on_a_plane(wj):
    mics = scatter_mics(wj.folder, 13, radius=0.4)
    x = travel(noise(1024), near_paths(mics, 0.82, -0.39, 0.9)).astype(np.float32)
    image, = film(wj, x, 1024, band_hz=[800, 5000], **PLANE)
    paths = near_paths(mics, axis(PLANE["x"]), axis(PLANE["y"])[:, None], 0.9)
    assert accuracy_db(image, power_map(x, paths, [800, 5000])) > 100
    assert peak(image) == (4, 12)


def test_the_map_is_a_mean_square_or_with_phat_a_share(cpu):
    mics = scatter_mics(cpu.folder, 5)
    grid, paths = {"azimuth_deg": {"start": 40, "step": 1, "count": 1}}, far_paths(mics, 40, 0)
    sine = travel(0.5 * np.sin(2 * np.pi * 1000 * np.arange(480) / RATE), paths)
    assert film(cpu, sine, 480, window="none", **grid) == pytest.approx(0.125, rel=1e-5)
    hiss_then_silence = np.pad(travel(noise(480), paths), ((0, 0), (0, 480)))
    assert film(cpu, hiss_then_silence, 480, phat=True, window="none", **grid).ravel() == pytest.approx([1, 0], 1e-5)


def test_what_follows_knows_that_the_map_is_power(wj):
    """The source starts with the second frame, so `clutter` passes that map on as it is."""
    x = travel(noise(480), far_paths(scatter_mics(wj.folder, 16, radius=0.5), 20, 0))
    np.save(wj.folder / "input.npy", np.pad(x, ((0, 0), (480, 0))).astype(np.float32))
    preset = wj.preset({**nodes(480, **SKY), "new": {"plugin": "clutter", "from": "map"},
                        "picture": {"plugin": "write", "file": "map.png", "range_db": 10},
                        "peaks": {"plugin": "cfar", "from": "new", "guard": 1, "train": 2, "false_alarm": 0.1},
                        "list": {"plugin": "write", "file": "peaks.npy"},
                        "waves": {"plugin": "spectrum", "from": "map"},
                        "other": {"plugin": "write", "file": "waves.npy"}}, inputs=16)
    for _ in range(2):
        assert "holds something else" not in wj.run("render", preset, "-i", "input.npy").stderr
    assert [json.loads((wj.folder / f"{name}.json").read_text()).get("power") for name in ["maps", "waves", "peaks"]] \
        == [True, None, None]
    power = wj.load("maps.npy")[1]
    with Image.open(wj.folder / "map.png") as image:
        assert np.array(image) == pytest.approx(255 * np.maximum(0, 1 + np.log10(power / power.max())), abs=0.51)
    # The floor is close to a sixteenth of the peak, which is 12 dB and not 24.
    assert wj.load("peaks.npy")[:, 3].max() == pytest.approx(10 * np.log10(power.max() / np.median(power)), abs=1)


def test_four_measured_loudspeakers(wj):
    wj.run("render", example("speakers"), "-i", measured("array/four-speakers.wav"))
    assert wj.load("speakers.npy")[:, 0].argmax(-1) == pytest.approx([45, 17, 347, 317], abs=2)


@pytest.mark.parametrize("inputs, keys, saying", [
    (4, SKY, "mics.csv has 3 microphones, but the input has 4 channels"),
    (1, SKY, "real frames of several channels"),
    (3, {}, "give either 'azimuth_deg'"),
    (3, {**SKY, **PLANE}, "give either 'azimuth_deg'"),
    (3, {"x": PLANE["x"]}, "give either 'azimuth_deg'"),
    (3, {"azimuth_deg": {"start": 0, "step": 0, "count": 2}}, "a step other than 0"),
    (3, {**SKY, "band_hz": [510, 590]}, "no bin lies from 510 up to 590 Hz: these frames have one every 100 Hz"),
    (3, {**SKY, "band_hz": [5000, 500]}, "no bin lies from 5000 up to 500 Hz")])
def test_mistakes_are_refused(cpu, inputs, keys, saying):
    scatter_mics(cpu.folder, 3)
    cpu.refuses("check", cpu.preset(nodes(480, **keys), inputs=inputs), saying=saying)


def test_frames_from_a_file_have_the_rate_that_it_is_given(cpu):
    x = noise(4, 480)
    np.savetxt(cpu.folder / "mics.csv", np.random.default_rng(1).uniform(-0.2, 0.2, (4, 3)), delimiter=",")
    np.save(cpu.folder / "frames.npy", x[None])
    expected = film(cpu, x, 480, **SKY)
    preset = cpu.preset({**nodes(480, **SKY), "blocks": {"plugin": "read", "file": "frames.npy"}})
    assert "taken at 96000 Hz" in cpu.run("render", preset, "--rate", 96000).stderr
    assert not cpu.run("render", preset, "--rate", 96000, "--set", f"blocks/sample_hz={RATE}").stderr
    assert accuracy_db(cpu.load("maps.npy"), expected) > 100
