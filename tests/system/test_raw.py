"""Bare samples and SigMF, for `read` and `write`."""

import json
import signal
import time

import numpy as np
import pytest

from support.program import wait_until
from support.streams import ci16, packets, port_of, samples, send_all

SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}


def reading(wj, file, **keys):
    return wj.preset({"source": {"plugin": "read", "file": file, **keys}, "save": SAVE})


def read(wj, file, **keys):
    wj.run("render", reading(wj, file, **keys))
    return wj.load("out.npy")


def save_meta(wj, captures=(), name="x", **keys):
    keys = {f"core:{key}": value for key, value in {"version": "1.2.0", "datatype": "ci16_le", **keys}.items()}
    captures = [{f"core:{key}": value for key, value in capture.items()} for capture in captures]
    (wj.folder / f"{name}.sigmf-meta").write_text(json.dumps({"global": keys, "captures": captures, "annotations": []}))


def test_every_format_is_read_unscaled(wj):
    nodes, expected = {}, {}
    for kind in "f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8":
        for order, mark in [("", "|")] if "8" in kind else [("_le", "<"), ("_be", ">")]:
            numbers = np.arange(-60, 60).astype(f"{mark}{kind[0]}{int(kind[1:]) // 8}")
            numbers.tofile(wj.folder / f"{kind}{order}.bin")
            for name in f"r{kind}{order}", f"c{kind}{order}":
                nodes[name] = {"plugin": "read", "file": f"{kind}{order}.bin", "format": name, "shape": [3, 5]}
                nodes[f"{name}_out"] = {**SAVE, "file": f"{name}.npy"}
                expected[name] = numbers.astype("f4").view("c8" if name[0] == "c" else "f4").reshape(-1, 3, 5)
    wj.run("render", wj.preset(nodes))
    for name, frames in expected.items():
        assert np.array_equal(wj.load(f"{name}.npy"), frames), name


@pytest.mark.parametrize("name, kind", [("cu8", "u1"), ("cf32_le", "<f4")])
def test_an_offset_is_taken_off_both_parts(wj, name, kind):
    np.arange(256).astype(kind).tofile(wj.folder / "rtl.bin")
    expected = (np.arange(256) - 127.5).view(complex).reshape(8, 16)
    assert np.array_equal(read(wj, "rtl.bin", format=name, shape=16, offset=127.5), expected)


@pytest.mark.parametrize("name, kind, middle", [("cu8", "u1", 127.5), ("cu16_le", "<u2", 32767.5)])
def test_unsigned_samples_are_not_processed_with_their_offset(cpu, name, kind, middle):
    wave = 100 * np.exp(2j * np.pi * np.arange(64) / 8)
    np.round(middle + wave.view(float)).astype(kind).tofile(cpu.folder / "x.bin")
    source = {"plugin": "read", "file": "x.bin", "format": name, "shape": 64}
    for behind in {"s": {"plugin": "spectrum"}, "save": SAVE}, {"save": {"plugin": "write", "file": "y.sigmf-data"}}:
        cpu.refuses("render", cpu.preset({"source": source, **behind}), saying=f"'offset: {middle}'")
    cpu.run("render", cpu.preset({"source": source, "save": {**SAVE, "file": "copy.npy"}}))
    source = {"plugin": "read", "file": "copy.npy"}
    cpu.refuses("check", cpu.preset({"source": source, "s": {"plugin": "spectrum"}}), saying=f"'offset: {middle}'")
    cpu.run("render", cpu.preset({"source": {**source, "offset": middle}, "s": {"plugin": "spectrum"}, "save": SAVE}))
    levels = np.abs(cpu.load("out.npy")[0])
    assert levels.argmax() == 32 + 8 and levels[32] < 0.01 * levels.max()


def test_layouts_and_a_swap(wj):
    frames = samples(3, 8, 6)
    by_sample = frames.reshape(3, 2, 4, 6).swapaxes(2, 3)
    np.concatenate([by_sample.imag, by_sample.real], 3).astype("<i2").tofile(wj.folder / "four.bin")
    (wj.folder / "rows.bin").write_bytes(ci16(frames.swapaxes(1, 2).copy()) + b"ab")
    keys = {"format": "ci16_le", "shape": [8, 6]}
    assert np.array_equal(read(wj, "four.bin", layout="dca1000-4", swap_iq=True, **keys), frames)
    assert "last 2 bytes are left out" in wj.run("render", reading(wj, "rows.bin", layout="by-sample", **keys)).stderr
    assert np.array_equal(wj.load("out.npy"), frames)


def test_a_recording_of_two_channels_with_headers_and_a_gap(cpu):
    stream = samples(40, 2)
    (cpu.folder / "x.dat").write_bytes(b"head" + ci16(stream[:13]) + b"hd" + ci16(stream[17:]) + b"end")
    save_meta(cpu, [{"sample_start": 0, "header_bytes": 4, "global_index": 1003},
                    {"sample_start": 13, "header_bytes": 2, "global_index": 1020}],
              num_channels=2, dataset="x.dat", trailing_bytes=3, sample_rate=250)
    stream[13:17] = 0
    assert np.array_equal(read(cpu, "x.sigmf-meta", shape=10), stream.reshape(4, 10, 2).swapaxes(1, 2))
    assert json.loads((cpu.folder / "out.json").read_text())["axes"][-1]["step"] == 1 / 250


def test_a_recording_names_no_file_outside_its_folder(cpu):
    (cpu.folder / "rig").mkdir()
    (cpu.folder / "secret").write_bytes(bytes(400))
    (cpu.folder / "rig/link.sigmf-data").symlink_to("../secret")
    save_meta(cpu, name="rig/link")
    save_meta(cpu, name="rig/x", dataset="../secret")
    for name in "x", "link":
        preset = cpu.preset({"source": {"plugin": "read", "file": f"{name}.sigmf-meta", "shape": 10}, "save": SAVE},
                            "rig/preset.yaml")
        cpu.refuses("render", preset, saying="inside the preset's folder")


@pytest.mark.parametrize("file, keys, meta, saying", [
    ("x.bin", {"format": "cu8"}, {}, "'shape' is missing"), ("x.bin", {"shape": 4}, {}, "'format' is missing"),
    ("x.bin", {"format": "cu8", "shape": 400}, {}, "one frame takes 800"), ("-", {}, {}, "'format' is missing"),
    ("x.bin", {}, {}, "for bare samples, give"),
    ("x.npy", {"format": "cu8", "shape": 4}, {}, "has a header"), ("x.sigmf", {}, {}, "unpack it"),
    ("x.sigmf-data", {}, {}, "'shape' is missing"), ("x.sigmf-data", {"format": "cu8"}, {}, "its own format"),
    ("x.sigmf-meta", {"shape": 4}, {"datatype": "ci24_le"}, "core:datatype is 'ci24_le'"),
    ("x.sigmf-meta", {"shape": [3, 4]}, {"num_channels": 2}, "has 2 channels"),
    ("x.sigmf-meta", {"shape": 4}, {"captures": [{"sample_start": 0}, {"sample_start": 101}]}, "cut short")])
def test_bad_input(cpu, file, keys, meta, saying):
    for name in "x.bin", "x.npy", "x.sigmf", "x.sigmf-data":
        (cpu.folder / name).write_bytes(bytes(400))
    save_meta(cpu, **meta)
    cpu.refuses("render", reading(cpu, file, **keys), saying=saying)


def test_the_network_cannot_name_standard_input(cpu, cpu_rig):
    (cpu.folder / "x.bin").write_bytes(bytes(400))
    host = cpu_rig.launch(reading(cpu, "x.bin", format="cu8", shape=4))
    host.wait_for_sound()
    assert "no file '-'" in host.osc.refused("/source/file", "-")


def test_a_stop_loses_nothing_that_was_taken_from_standard_input(cpu, cpu_rig):
    """One read takes far more frames than the ring holds."""
    numbers = np.arange(200_000, dtype="<f4")
    numbers.tofile(cpu.folder / "x.bin")
    (cpu.folder / "stall").touch()
    preset = cpu.preset({"source": {"plugin": "read", "file": "-", "format": "rf32_le", "shape": 10},
                         "slow": {"plugin": "stalling"}, "save": {**SAVE, "from": "source"}})
    with open(cpu.folder / "x.bin", "rb") as file:
        host = cpu_rig.launch(preset, stdin=file)
        host.wait_for_log("stalling")
        host.process.terminate()
        time.sleep(0.3)  # so that the stop is likely to come before the frames have passed
        (cpu.folder / "stall").unlink()
        host.wait_for_exit()
    assert np.array_equal(cpu.load("out.npy").ravel(), numbers)


def test_a_capture_survives_a_kill_replaces_nothing_and_reads_back_alike(wj, rig):
    """The stream is joined in its middle, loses whole frames, and starts over."""
    def preset(name, **source):
        return wj.preset({"source": source,
                          "profiles": {"plugin": "range", "waveform": "fmcw", "start_hz": 1e9, "stop_hz": 2e9,
                                       "ramp_ms": 0.1},
                          "map": {"plugin": "doppler", "pulses": 8}, "maps": {**SAVE, "file": f"{name}.npy"},
                          "capture": {"plugin": "write", "from": "source", "file": f"{name}.sigmf-data"}})

    def captures():
        path = wj.folder / "live-3.sigmf-meta"
        return json.loads(path.read_text())["captures"] if path.exists() else []

    (wj.folder / "live.sigmf-data").write_text("old")
    (wj.folder / "live-2.sigmf-meta").write_text("older")
    frames = samples(403, 2, 16)
    sent = packets(ci16(frames), "sequence", 128)
    host = rig.launch(preset("live", plugin="receive", url="udp://:0", header="sequence", format="ci16_le",
                             shape=[2, 16], sample_hz=3e5, interval_ms=0.2))
    host.wait_for_sound()
    send_all(port_of(host), sent[301:321] + sent[327:] + sent[:16])
    wait_until(lambda: len(captures()) == 4 and (wj.folder / "live.npy").exists() and len(wj.load("live.npy")) == 14
               and (wj.folder / "live-3.sigmf-data").stat().st_size == 118 * 256, "the files")
    host.process.kill()
    host.wait_for_exit(-signal.SIGKILL)

    frames[321:327] = 0
    captured = np.fromfile(wj.folder / "live-3.sigmf-data", "<c8").reshape(-1, 2, 16)
    assert np.array_equal(captured, np.vstack([frames[301:], frames[:16]]))
    keys = json.loads((wj.folder / "live-3.sigmf-meta").read_text())["global"]
    assert (keys["core:datatype"], keys["core:sample_rate"]) == ("cf32_le", 3e5)
    assert [(wj.folder / name).read_text() for name in ("live.sigmf-data", "live-2.sigmf-meta")] == ["old", "older"]
    wj.run("render", preset("again", plugin="read", file="live-3.sigmf-meta"))
    assert np.array_equal(wj.load("again.npy"), wj.load("live.npy"))
    for live, again in ("live.json", "again.json"), ("live-3.sigmf-meta", "again.sigmf-meta"):
        assert (wj.folder / live).read_text() == (wj.folder / again).read_text()


@pytest.mark.parametrize("edge, command", [("both", "render"), ("falling", "render"), ("both", "run")])
def test_a_recording_keeps_the_edges_and_times_of_a_sync(cpu, cpu_rig, edge, command):
    sweep = {"waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.5e9}
    age = np.arange(9600) % 960 / 48000
    delay = 2 * 30 / 299792458
    sent_hz = 2.5e9 - 1e8 * np.abs(age / 0.01 - 1)
    x = np.vstack([np.cos(2 * np.pi * sent_hz * delay), np.where(age < 0.01, 0.5, -0.5)]).astype(np.float32) / 2

    def preset(name, source, **keys):
        return cpu.preset({"source": source, "capture": {"plugin": "write", "file": f"{name}.sigmf-data"},
                           "profiles": {"plugin": "range", "from": "source", **sweep},
                           "save": {**SAVE, "file": f"{name}.npy"}}, **keys)

    first = preset("first", {"plugin": "frame", "sync": 2, "edge": edge, "length": 450}, inputs=2)
    if command == "run":
        (cpu.folder / "first.sigmf-sync").write_text("old")
        host = cpu_rig.play(first)
        cpu_rig.loop(x, 0, 19200)
        wait_until((cpu.folder / "first-2.sigmf-meta").exists, "the recording")
        host.quit()
        assert (cpu.folder / "first.sigmf-sync").read_text() == "old"
    else:
        np.save(cpu.folder / "x.npy", x)
        cpu.run("render", first, "-i", "x.npy")
    name = "first-2" if command == "run" else "first"
    cpu.run("render", preset("again", {"plugin": "read", "file": f"{name}.sigmf-meta"}))
    again = cpu.load("again.npy")
    assert np.array_equal(again, cpu.load("first.npy"))
    sync = np.fromfile(cpu.folder / "again.sigmf-sync", "<f8").reshape(-1, 4)
    assert sync.tobytes() == (cpu.folder / f"{name}.sigmf-sync").read_bytes()
    assert np.diff(sync[1:5, 0]) == pytest.approx(0.01 if edge == "both" else 0.02, abs=1e-4)
    echoes = again[1:5, np.abs(again[1]).argmax()]
    assert np.abs(np.angle(echoes * np.exp(2j * np.pi * 2.45e9 * delay))).max() < 0.5
    (cpu.folder / f"{name}.sigmf-sync").unlink()
    cpu.refuses("check", "preset.yaml", saying=f"{name}.sigmf-sync")
