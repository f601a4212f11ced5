import json

import numpy as np
import pytest

from support import radar
from support.program import example, measured, wait_until
from support.signals import accuracy_db, noise, read_wav

X, Y = {"start": -9, "step": 0.21, "count": 77}, {"start": 12, "step": -0.17, "count": 45}
START_HZ, STEP_HZ, FFT = 9.6e9, 4e6, 1021


def far_track(count):
    angle = np.linspace(0.3, 0.35, count)
    return np.c_[7000 * np.cos(angle), 7000 * np.sin(angle), [7100] * count, 9970 + angle]


def nodes_for(wj, pulses, **keys):
    np.save(wj.folder / "pulses.npy", pulses)
    return {"r": {"plugin": "read", "file": "pulses.npy"},
            "p": {"plugin": "range", "waveform": "stepped", "start_hz": START_HZ, "step_hz": STEP_HZ, "fft": FFT},
            "s": {"plugin": "sar", "x": X, "y": Y, **keys},
            "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}


def images(wj, pulses, **keys):
    log = wj.run("render", wj.preset(nodes_for(wj, pulses, **keys))).stderr
    return wj.load("out.npy"), log


def expected(pulses, track, **keys):
    return radar.focus(*radar.profiles(pulses, FFT, STEP_HZ), track, START_HZ, X, Y, **keys)


def random_pulses(count):
    return noise(count, 60) + 1j * noise(count, 60, seed=2)


@pytest.mark.threads
def test_a_far_track_matches_float64(wj):
    pulses, track = random_pulses(101), far_track(101)
    np.savetxt(wj.folder / "track.csv", track, delimiter=",")
    out, log = images(wj, pulses, track="track.csv", z=1.5)
    assert len(out) == 1 and not log
    assert accuracy_db(out[0], expected(pulses, track, z=1.5)) > 75
    assert json.loads((wj.folder / "out.json").read_text())["axes"][1:] == [
        {"name": "y", "unit": "m", "start": 12, "step": -0.17}, {"name": "x", "unit": "m", "start": -9, "step": 0.21}]


@pytest.mark.parametrize("range_power", [0, 1.5])
def test_a_rail_through_the_scene_and_pixels_out_of_range(wj, range_power):
    """The profiles end at 18.7 m, and the antenna passes over a pixel."""
    pulses, start, step = random_pulses(70), [-9, 12, 0], [-0.21, 0.01, 0]
    out, _ = images(wj, pulses, rail={"start": start, "step": step}, range_power=range_power)
    track = np.c_[start + np.outer(np.arange(70), step), np.zeros(70)]
    assert accuracy_db(out[0], expected(pulses, track, range_power=range_power)) > 70


def test_emit_every_and_repeat(wj):
    pulses, track = random_pulses(100), far_track(45)
    np.savetxt(wj.folder / "track.csv", track)
    out, _ = images(wj, pulses, track="track.csv", emit_every=40, repeat=True)
    spans = [(0, 40), (0, 45), (45, 85), (45, 90), (90, 100)]
    assert accuracy_db(out, np.array([expected(pulses[first:end], track) for first, end in spans])) > 75


@pytest.mark.parametrize("count, saying", [(8, "only 8 of the track's 10 pulses"), (12, "ended after 10 pulses")])
def test_a_track_of_another_length_is_a_warning(cpu, count, saying):
    pulses, track = random_pulses(count), far_track(10)
    np.savetxt(cpu.folder / "track.csv", track)
    out, log = images(cpu, pulses, track="track.csv")
    assert saying in log
    assert accuracy_db(out, expected(pulses[:10], track)[None]) > 75


ROWS = [[1.5, -2.25, 3, 0.5], [1.75, -2, 3, 0.25]]


@pytest.mark.parametrize("text, encoding", [
    ("x,y,z,reference_range\r\nm,m,m,(m)\r\n1.5,-2.25,3,.5\r\n1.75,-2,3,0.25\r\n\r\n", "utf-8-sig"),
    ("Vol d'été, 2024\n\nX (m);Y (m);Z (m);Reference range;;\n1,5;-2,25;3;0,5;;\n;;;\n1,75;-2;3;0,25\n", "cp1252"),
    ("z\tnote\treference_range\ty\tx\n3\tfirst\t0.5\t-2.25\t1.5\n3\t\t0.25\t-2\t1.75", "utf-16"),
    ('"","x","y","z","reference_range"\n"0","1,5","-2,25","3","0,5"\n"1","1,75","-2","3","0,25"\n', "utf-8"),
    ("# x y z reference_range\n  1.5  -2.25  3  5e-1\n# turning\n  1.75 -2     3  0.25\n", "utf-8"),
])
def test_a_track_as_people_save_it(cpu, text, encoding):
    (cpu.folder / "track.csv").write_bytes(text.encode(encoding))
    out, log = images(cpu, random_pulses(2), track="track.csv")
    assert not log
    assert accuracy_db(out[0], expected(random_pulses(2), ROWS)) > 70


@pytest.mark.parametrize("text, saying", [
    ("x,y,z\n", "has no rows"), ("x,y,z\n1,2,3\n1,2\n", "track.csv:3: this row has no value for 'z'"),
    ("x,y,z\n1,2,3\n1,nan,3\n", "track.csv:3: expected a plain number"), ("1,2\n1,2,3\n", "track.csv:1: too few"),
    ("x,y,z\n1,5,2,5,3,5\n", "more fields"), ("x;y;z\n7.089,26;0;0\n", "thousands marks"),
    ("x;y;z\n1.5;2,5;0\n", "both decimal points and commas"), ('x,y,z\n"7,089",0,0\n', "decimals or thousands"),
    ("x,y,z\n#DIV/0!,2,3\n1,2,3\n", "#DIV/0!"),
    ("1,2,3,4,5\n", "need a header"), ("x,y,z,x\n1,2,3,4\n", "a second column named 'x'"),
    ("x,y,z\n1e300,0,0\n", "past the limit"), ("x (km),y (km),z (km)\n1,2,3\n", "track.csv:1: this is neither"),
    ("nan 2.5 3.5\n1 2 3\n", "track.csv:1: this is neither"), ("# y_mm,x_mm,z_mm\n1,2,3\n", "this is neither"),
])
def test_a_track_that_is_wrong_or_unclear_is_refused(cpu, text, saying):
    (cpu.folder / "track.csv").write_text(text)
    cpu.refuses("render", cpu.preset(nodes_for(cpu, random_pulses(2), track="track.csv")), saying=saying)


def test_an_image_too_large_for_memory_is_refused(wj):
    side = {"start": 0, "step": 0.01, "count": 1000000}
    nodes = nodes_for(wj, random_pulses(2), rail={"start": [0, 0, 0], "step": [1, 0, 0]}, x=side, y=side)
    wj.refuses("render", wj.preset(nodes), saying="not enough memory")


def test_the_gotcha_example_rendered_and_live(wj, rig):
    recording, truth = measured("gotcha/iq-sync.wav"), np.load(measured("gotcha/expected.npy"))
    wj.run("render", example("gotcha"), "-i", recording, "--period", 100)
    rendered = wj.load("gotcha.npy")
    assert accuracy_db(rendered, truth) > 70
    (wj.folder / "gotcha.npy").unlink()

    host, x = rig.play(example("gotcha"), period=100), read_wav(recording)[1]
    rig.loop(x, 0, x.shape[1])
    wait_until(lambda: host.osc.get("/image/images") == [1], "the image")
    assert np.array_equal(wj.load("gotcha.npy"), rendered)
    assert host.osc.status()["frames_dropped"] == 0


@pytest.mark.threads
def test_stopping_a_live_run_saves_the_image_so_far(wj, rig):
    pulses, rail = random_pulses(50), {"start": [0, 0, 5], "step": [0.01, 0, 0]}
    nodes = nodes_for(wj, pulses, rail=rail)
    nodes["r"] = {"plugin": "frame", "iq": True, "sync": 3, "length": 60}
    host = rig.play(wj.preset(nodes, inputs=3), period=64)
    rig.loop([pulses.real.ravel(), pulses.imag.ravel(), np.tile(np.arange(60) < 30, 50)], 0, 3000)
    host.quit()
    track = np.c_[np.arange(50) * 0.01, np.zeros(50), np.full(50, 5), np.zeros(50)]
    assert accuracy_db(wj.load("out.npy")[0], expected(pulses, track)) > 70
