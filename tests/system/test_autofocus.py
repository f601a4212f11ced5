"""`sar` with autofocus, against images that NumPy focuses with the true track."""

import json

import numpy as np
import pytest

from support import radar
from support.imaging import Watched
from support.program import example, measured
from support.signals import accuracy_db, noise

START_HZ, STEP_HZ, STEPS, FFT, PULSES, WAVE_M = 5.8e9, 3e6, 64, 512, 192, 0.051
X, Y = {"start": -12, "step": 0.2, "count": 121}, {"start": 16, "step": 0.4, "count": 61}
TRACK = np.c_[np.linspace(-1.4, 1.4, PULSES), np.zeros(PULSES), np.full(PULSES, 15), np.full(PULSES, 32)]
POINTS = np.array([[-9, 18, 0], [7, 20.4, 0], [0.4, 24, 0], [-6, 28.4, 0], [9.6, 30, 0], [-10, 34, 0], [3, 38, 0]])


def sway(seed, count, rms_m):
    """[pulse][xyz and reference]: up to three cycles, with no constant or linear part."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, count)[:, None]
    error = sum(random.normal(size=3) * np.sin(2 * np.pi * (cycles * t + random.random(3))) for cycles in (1, 2, 3))
    line = np.c_[np.ones(count), t]
    error -= line @ np.linalg.lstsq(line, error, rcond=None)[0]
    return np.c_[error / error.std(0) * rms_m, np.zeros(count)]


def echoes(track):
    """The points lie in so many directions that no one phase for each pulse focuses them all."""
    distance = np.linalg.norm(track[:, None, :3] - POINTS, axis=-1) - track[:, 3:]
    hz = START_HZ + STEP_HZ * np.arange(STEPS)
    clean = np.exp(-4j * np.pi * hz * distance[..., None] / radar.LIGHT_SPEED).sum(1)
    return clean + noise(len(track), STEPS) + 1j * noise(len(track), STEPS, seed=2)


def nodes_for(wj, pulses, track=TRACK, **keys):
    np.save(wj.folder / "pulses.npy", pulses)
    np.savetxt(wj.folder / "track.csv", track)
    return {"r": {"plugin": "read", "file": "pulses.npy"},
            "p": {"plugin": "range", "waveform": "stepped", "start_hz": START_HZ, "step_hz": STEP_HZ, "fft": FFT},
            "s": {"plugin": "sar", "x": X, "y": Y, "track": "track.csv", "autofocus": True, **keys},
            "w": {"plugin": "write", "file": "s.npy"}}


def image(wj, *arguments, saying="s: autofocus raised the peak", **keys):
    log = wj.run("render", wj.preset(nodes_for(wj, *arguments, **keys))).stderr
    assert log.startswith(f"warpjack: {saying}") and log.count("\n") == 1 if saying else not log, log
    return wj.load("s.npy")


def truth(pulses, track, y=Y):
    return radar.focus(*radar.profiles(pulses, FFT, STEP_HZ), track, START_HZ, X, y)


def worst_loss_db(found, true, y=Y):
    """At the very pixels of the points."""
    at = tuple(np.rint((POINTS[:, i] - axis["start"]) / axis["step"]).astype(int) for i, axis in [(1, y), (0, X)])
    return 20 * np.log10(np.abs(true[at] / found[at])).max()


@pytest.mark.parametrize("sway_m, jitter_m", [(WAVE_M, 0), (WAVE_M / 4, WAVE_M / 20)], ids=["sway", "and jitter"])
def test_every_point_comes_back_in_its_place(wj, sway_m, jitter_m):
    flown = TRACK + sway(1, PULSES, sway_m) + np.random.default_rng(1).normal(size=TRACK.shape) * [*[jitter_m] * 3, 0]
    pulses = echoes(flown)
    true = truth(pulses, flown)
    assert worst_loss_db(truth(pulses, TRACK), true) > 8
    assert worst_loss_db(image(wj, pulses), true) < 0.3


@pytest.mark.parametrize("kind, saying", [
    ("focused", "s: autofocus changed nothing"), ("noise", "warning: s: autofocus changed nothing"),
    ("silence", "warning: s: autofocus changed nothing"), ("ten pulses", "warning: s: autofocus needs 16 pulses")])
def test_what_cannot_be_sharpened_is_left_alone(wj, kind, saying):
    pulses = {"focused": echoes(TRACK), "noise": noise(PULSES, STEPS) + 1j * noise(PULSES, STEPS, seed=2),
              "silence": np.zeros((PULSES, STEPS), complex), "ten pulses": echoes(TRACK[:10])}[kind]
    track = TRACK[:len(pulses)]
    assert np.array_equal(image(wj, pulses, track, saying=saying), image(wj, pulses, track, saying="", autofocus=False))


def test_an_error_past_its_reach_gets_a_warning(cpu):
    flown = TRACK + sway(1, PULSES, 10 * WAVE_M)
    pulses = echoes(flown)
    assert worst_loss_db(image(cpu, pulses, saying="warning: s: autofocus"), truth(pulses, flown)) > 3


def test_earlier_images_leave_no_trace(cpu):
    pulses = echoes(TRACK + sway(2, PULSES, WAVE_M / 2))
    alone = image(cpu, pulses)
    assert np.array_equal(image(cpu, pulses, emit_every=100), alone)
    ahead = np.r_[echoes(TRACK[:50]), pulses], np.r_[TRACK[:50], TRACK]
    assert accuracy_db(image(cpu, *ahead, aperture=PULSES), alone) > 30


def test_live_a_moved_grid_is_focused_again(wj, rig):
    error = sway(3, PULSES, WAVE_M / 2)
    pulses = echoes(TRACK + error)
    nodes = {**nodes_for(wj, pulses), "r": {"plugin": "frame", "iq": True, "sync": 3, "length": STEPS}}
    host = rig.play(wj.preset(nodes, inputs=3), period=64)
    rig.loop([pulses.real.ravel(), pulses.imag.ravel(), np.tile(np.arange(STEPS) < 30, PULSES)], 0, pulses.size)
    watched, true, moved = Watched(host, "s"), truth(pulses, TRACK + error), {**Y, "start": 17.2}
    found = watched.next_image()
    assert worst_loss_db(found, true) < 0.3
    gain_db = 20 * np.log10(np.abs(found).max() / np.abs(truth(pulses, TRACK)).max())
    assert host.osc.get("/s/focus_gain_db") == [pytest.approx(gain_db, abs=0.01)]
    assert host.osc.get("/s/correction_m") == [pytest.approx(np.sqrt(3) * WAVE_M / 2, rel=0.2)]
    assert worst_loss_db(watched.image_after("y/start", 17.2), truth(pulses, TRACK + error, moved), moved) < 0.3


def test_autofocus_needs_every_pulse(cpu):
    pulses = echoes(TRACK)
    cpu.refuses("render", cpu.preset(nodes_for(cpu, pulses, history=100)), saying="give 'history: 192'")
    nodes = nodes_for(cpu, pulses, history=100, rail={"start": TRACK[0, :3], "step": [0.01, 0, 0]})
    del nodes["s"]["track"]
    assert "not autofocused, since it has 192 pulses" in cpu.run("render", cpu.preset(nodes)).stderr


def test_the_benchmark_checks_itself(wj):
    report = json.loads(wj.run("bench", "sar-autofocus", "--small", "--json").stdout)
    assert report["error_db"] > 20 and report["seconds"] > 0


@pytest.mark.full
def test_the_clutter_of_a_short_measured_rail_is_not_sharpened_into_points(wj):
    images = []
    for setting in ("false", "true"):
        wj.run("render", example("warehouse"), "-i", measured("fmcw/warehouse-rail.flac"),
               "--set", f"image/autofocus={setting}")
        images.append(wj.load("warehouse.npy"))
    assert np.array_equal(*images)


def gotcha(wj, seed, waves):
    track = np.loadtxt(measured("gotcha/track.csv"), delimiter=",", skiprows=1)
    nodes = nodes_for(wj, np.load(measured("gotcha/phase-history.npy")),
                      track if seed is None else track + sway(seed, len(track), 0.0312 * waves),
                      x={"start": -51.2, "step": 0.2, "count": 512}, y={"start": -30, "step": 0.2, "count": 400})
    nodes["p"].update(start_hz=9288080384, step_hz=1471301.6, fft=4096, window="none")
    return wj.preset(nodes)


@pytest.mark.full
@pytest.mark.parametrize("seed, waves", [(2, 3), (4, 3), (4, 2), (10, 2), (11, 2)])
def test_gotcha_is_not_sharpened_in_the_wrong_place(cpu, seed, waves):
    """These fits are sharp, but 12 to 32 m off."""
    preset = gotcha(cpu, seed, waves)
    assert "warning: s: autofocus changed nothing" in cpu.run("render", preset).stderr
    found = cpu.load("s.npy")
    cpu.run("render", preset, "--set", "s/autofocus=false")
    assert np.array_equal(found, cpu.load("s.npy"))


@pytest.mark.full
@pytest.mark.parametrize("seed", [None, *range(20)])
def test_gotcha_with_a_track_that_is_a_wavelength_off(wj, seed):
    true = np.abs(np.load(measured("gotcha/expected.npy")))
    assert "warning: s: autofocus" not in wj.run("render", gotcha(wj, seed, 1)).stderr
    found = np.abs(wj.load("s.npy"))
    assert (-0.001 if seed is None else -1) < 20 * np.log10(found.max() / true.max()) < 1
    assert 0.2 * np.linalg.norm(np.argwhere(found == found.max())[0] - np.argwhere(true == true.max())[0]) < 0.5
