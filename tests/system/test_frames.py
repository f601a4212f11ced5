"""`frame`, `read`, `write` and `range`."""

import json

import numpy as np
import pytest
from PIL import Image

from support import radar
from support.signals import RATE, accuracy_db, noise

KEEP_ALL = {"plugin": "write", "file": "out.npy", "keep": "all"}
STEPPED = {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 2e6}


def cut(wj, x, period, before=(), **keys):
    np.save(wj.folder / "x.npy", x)
    preset = wj.preset({**dict(before), "f": {"plugin": "frame", **keys}, "w": KEEP_ALL}, inputs=len(x))
    wj.run("render", preset, "-i", "x.npy", "--period", period)
    return wj.load("out.npy")


def axes(wj):
    return json.loads((wj.folder / "out.json").read_text())["axes"]


def from_file(wj, frames, nodes):
    np.save(wj.folder / "frames.npy", frames)
    return wj.preset({"r": {"plugin": "read", "file": "frames.npy"}, **nodes})


@pytest.mark.threads
@pytest.mark.parametrize("period, length, hop", [(16, 100, 100), (100, 301, 7), (1024, 5, 900), (8192, 1, 1)])
def test_frames_by_the_clock_end_with_the_input(wj, period, length, hop):
    x = noise(3, 20001)
    expected = np.lib.stride_tricks.sliding_window_view(x, length, axis=1)[:, ::hop].swapaxes(0, 1)
    assert np.array_equal(cut(wj, x, period, {"g": {"plugin": "gain"}}, length=length, hop=hop), expected)
    assert [(axis["name"], axis["unit"]) for axis in axes(wj)] == [("frame", ""), ("channel", ""), ("time", "s")]
    assert axes(wj)[2]["step"] == pytest.approx(1 / RATE, rel=1e-12)


@pytest.mark.parametrize("period", [16, 1024])
def test_the_latency_before_it_shifts_no_frame(wj, period):
    x = noise(1, 2000) / 2
    frames = cut(wj, x, period, {"l": {"plugin": "limiter", "lookahead_ms": 5}}, length=100)
    assert np.array_equal(frames, x.reshape(20, 100))


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_an_index_that_was_scaled_as_sound_is_an_error(cpu, dtype):
    np.save(cpu.folder / "x.npy", np.array([np.arange(800) // 8, np.ones(800)], dtype))
    preset = cpu.preset({"f": {"plugin": "frame", "length": 8, "index": 1}, "w": KEEP_ALL}, inputs=2)
    cpu.refuses("render", preset, "-i", "x.npy", saying=["index on channel 1", "not a whole number", "as float"])


def test_live_such_an_index_drops_its_frames_and_fails_the_run(cpu, cpu_rig):
    nodes = {"count": {"plugin": "accumulator", "lanes": 2, "increment": 0.5, "limit": 1e9},
             "f": {"plugin": "frame", "length": 1, "index": 1}, "w": KEEP_ALL}
    cpu_rig.start_server()
    host = cpu_rig.launch(cpu.preset(nodes), "--deadline", "none", "--duration", 512 / RATE)
    host.wait_for_exit(1)
    assert "save it as float" in host.log and np.array_equal(cpu.load("out.npy")[:, 0], np.arange(256) + 1)


@pytest.mark.parametrize("edge, starts", [("rising", [10, 50, 300]), ("falling", [20, 200, 301]),
                                          ("both", [10, 20, 50, 200, 300, 301])])
def test_frames_start_past_each_edge_and_may_overlap(cpu, edge, starts):
    x = noise(3, 500)
    x[1] = -1
    for first, end in [(10, 20), (50, 200), (300, 301), (480, 490)]:
        x[1, first:end] = 0.5
    out = cut(cpu, x, 48, length_ms=1, sync=2, iq=True, edge=edge)
    assert out.dtype == np.complex64
    assert np.array_equal(out, [x[0, at:at + 48] + 1j * x[2, at:at + 48] for at in starts])


@pytest.mark.parametrize("dtype", ["f4", "c16", ">i2"])
def test_read_and_write_keep_every_frame_or_the_last(cpu, dtype):
    frames = (noise(150, 2, 3, 5) * (100j if dtype == "c16" else 100)).astype(dtype)
    nodes = {"w": KEEP_ALL, "last": {"plugin": "write", "from": "r", "file": "l.npy"}}
    cpu.run("render", from_file(cpu, frames, nodes))
    assert np.array_equal(cpu.load("out.npy"), frames)
    assert np.array_equal(cpu.load("l.npy"), frames[-1])


def test_a_picture_is_in_db_with_the_first_row_at_the_bottom(cpu):
    frame = np.array([[[1, -0.1, 0], [0.01j, 1e-6, np.nan]]])
    cpu.run("render", from_file(cpu, frame, {"w": {"plugin": "write", "file": "out.png", "range_db": 60}}))
    assert np.array(Image.open(cpu.folder / "out.png")).tolist() == [[85, 0, 0], [255, 170, 0]]


@pytest.mark.parametrize("shape, fft, window", [((70, 424), 4096, "none"), ((5, 3, 101), 211, "hann"),
                                                ((131, 64), 64, "hamming"), ((9, 1000), 100003, "blackman")])
def test_range_matches_float64(wj, shape, fft, window):
    pulses = noise(*shape) + 1j * noise(*shape, seed=2)
    wj.run("render", from_file(wj, pulses, {"p": {**STEPPED, "fft": fft, "window": window}, "w": KEEP_ALL}))
    ranges, expected = radar.profiles(pulses, fft, 2e6, window)
    assert accuracy_db(wj.load("out.npy"), expected) > 110
    assert radar.axis({**axes(wj)[-1], "count": fft}) == pytest.approx(ranges, abs=1e-9)


def test_range_of_real_pulses_cropped_for_sonar(wj):
    pulses = noise(3, 100)
    keys = {**STEPPED, "step_hz": 10, "wave_speed": 343, "max_range_m": 2}
    wj.run("render", from_file(wj, pulses, {"p": keys, "w": KEEP_ALL}))
    ranges, expected = radar.profiles(pulses, 128, 10, wave_speed=343)
    assert accuracy_db(wj.load("out.npy"), expected[:, np.abs(ranges) <= 2]) > 110
    assert axes(wj)[1]["start"] == pytest.approx(ranges[np.abs(ranges) <= 2][0])


@pytest.mark.parametrize("nodes, saying", [
    ({"f": {"plugin": "frame"}}, "either 'length' or 'length_ms'"),
    ({"f": {"plugin": "frame", "length": 8, "sync": 4}}, "sync is channel 4, but the input has only 3"),
    ({"f": {"plugin": "frame", "length": 8, "iq": True}}, "in pairs"),
    ({"f": {"plugin": "frame", "length": 8, "sync": 3}}, "no sync found on channel 3"),
    ({"f": {"plugin": "frame", "length": 9999}}, "the input gave no frame"),
    ({"f": {"plugin": "frame", "length": 8}, "p": {**STEPPED, "fft": 4}}, "fft is 4, but the frames have 8"),
    ({"f": {"plugin": "frame", "length": 8}, "g": {"plugin": "gain"}}, "g takes a signal, but f gives frames"),
    ({"f": {"plugin": "frame", "length": 8}, "v": {"plugin": "write", "file": "v.txt"}}, ".svg or .tif"),
    ({"f": {"plugin": "frame", "length": 8}, "v": KEEP_ALL}, "written twice"),
    ({"f": {"plugin": "read", "file": "out.npy"}}, "both an input and an output"),
    ({"f": {"plugin": "read", "file": "preset.yaml"}}, "not a .npy file"),
])
def test_bad_frames_are_refused_and_lose_nothing(cpu, nodes, saying):
    np.save(cpu.folder / "out.npy", noise(2, 2))
    cpu.refuses("render", cpu.preset({**nodes, "w": {**KEEP_ALL, "from": "f"}}, inputs=3), "--duration", 0.1,
                saying=saying)


def test_the_axes_file_may_not_replace_the_preset(cpu):
    preset = cpu.preset({"f": {"plugin": "frame", "length": 8}, "w": KEEP_ALL}, name="out.json", inputs=1)
    cpu.refuses("check", preset, saying="both an input and an output")


@pytest.mark.parametrize("text", ['{"voltage_kv": 80}', '{"axes": ["x", "y"]}', "not JSON", ""])
def test_the_axes_replace_only_earlier_axes(cpu, text):
    preset = from_file(cpu, noise(2, 3), {"w": KEEP_ALL})
    cpu.run("render", preset)
    assert not cpu.run("render", from_file(cpu, noise(2, 3, 4), {"w": KEEP_ALL})).stderr and len(axes(cpu)) == 3
    ours = (cpu.folder / "out.json").read_text()
    (cpu.folder / "out.json").write_text(text)
    for _ in range(2):
        assert "the axes are in out.npy.json" in cpu.run("render", preset).stderr
    assert (cpu.folder / "out.json").read_text() == text and (cpu.folder / "out.npy.json").read_text() == ours


def test_check_writes_nothing(wj):
    preset = wj.preset({"f": {"plugin": "frame", "length": 8}, "p": STEPPED, "w": KEEP_ALL}, inputs=2)
    assert "complex64 [2 channel][8 range]" in wj.run("check", preset).stdout
    assert list(wj.files()) == [preset]


@pytest.mark.parametrize("second, arguments, code", [({"sync": 2}, [], 2), ({}, ["--stats", "/dev/full"], 1)])
def test_a_failure_late_in_a_render_replaces_none_of_its_files(cpu, second, arguments, code):
    for name in ["out.npy", "out.json", "b.npy", "sound.wav"]:
        (cpu.folder / name).write_text("an earlier result")
    nodes = {"a": {"plugin": "frame", "length": 8}, "w": KEEP_ALL,
             "b": {"plugin": "frame", "from": "in", "length": 8, **second}, "v": {"plugin": "write", "file": "b.npy"}}
    cpu.refuses("render", cpu.preset(nodes, inputs=2, output="in"), "--duration", 0.1, "-o", "sound.wav", *arguments,
                saying=[], code=code)


def test_frames_dropped_live_leave_zeros_and_shift_nothing(cpu, cpu_rig):
    """A period makes more frames than the ring holds, so some are dropped unless the disk is very quick."""
    nodes = {"count": {"plugin": "accumulator", "increment": 1, "limit": 1e9},
             "f": {"plugin": "frame", "length": 4096, "hop": 1}, "w": KEEP_ALL}
    cpu_rig.start_server(8192)
    host = cpu_rig.launch(cpu.preset(nodes), "--duration", 2 * 8192 / RATE, "--stats", "stats.json")
    host.wait_for_exit()
    firsts = np.load(cpu.folder / "out.npy", mmap_mode="r")[:, 0]
    kept = np.flatnonzero(firsts)
    assert np.array_equal(firsts[kept], kept + 1)
    assert len(kept) + json.loads((cpu.folder / "stats.json").read_text())["frames_dropped"] == 2 * 8192 - 4095
