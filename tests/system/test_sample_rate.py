"""Where `camera` and `range` get the rate of frames from a file."""

import json

import numpy as np
import pytest

from support.arrays import scatter_mics
from support.datasets import needs_reader, save_hdf5
from support.signals import accuracy_db, noise

SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}
USERS = {
    "camera": {"plugin": "camera", "mics": "mics.csv", "azimuth_deg": {"start": -90, "step": 10, "count": 19},
               "elevation_deg": {"start": 0, "step": 10, "count": 2}},
    "range": {"plugin": "range", "waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.5e9, "ramp_ms": 10},
}


@pytest.fixture(params=USERS)
def user(request, cpu):
    scatter_mics(cpu.folder, 4)
    return USERS[request.param]


@pytest.mark.parametrize("is_name_taken", [False, True])
def test_a_saved_array_is_replayed_at_its_own_rate(cpu, user, is_name_taken):
    if is_name_taken:
        (cpu.folder / "frames.json").write_text(json.dumps({"site": "roof"}))
    np.save(cpu.folder / "x.npy", noise(4, 1200))
    nodes = {"f": {"plugin": "frame", "length": 400}, "keep": {**SAVE, "file": "frames.npy"},
             "u": {**user, "from": "f"}, "save": SAVE}
    cpu.run("render", cpu.preset(nodes, inputs=4), "-i", "x.npy", "--rate", 44100)
    first = cpu.load("out.npy")
    replay = cpu.preset({"r": {"plugin": "read", "file": "frames.npy"}, "u": user, "save": SAVE})
    axes = cpu.folder / ("frames.npy.json" if is_name_taken else "frames.json")
    axes.write_text(json.dumps({**json.loads(axes.read_text()), "note": "by the door"}), encoding="utf-8-sig")
    assert "warning" not in cpu.run("render", replay).stderr
    assert accuracy_db(cpu.load("out.npy"), first) > 100

    axes.unlink()
    assert "taken at 44100 Hz" in cpu.run("render", replay, "--rate", 44100).stderr
    assert accuracy_db(cpu.load("out.npy"), first) > 100


def test_the_rate_is_that_of_the_last_recording_and_survives_a_copy(cpu, user):
    np.save(cpu.folder / "x.npy", noise(4, 1200))
    nodes = {"f": {"plugin": "frame", "length": 400}, "keep": {**SAVE, "file": "frames.npy"}}
    (cpu.folder / "frames.json").write_text("{}")
    cpu.run("render", cpu.preset(nodes, inputs=4), "-i", "x.npy", "--rate", 44100)
    (cpu.folder / "frames.json").unlink()
    cpu.run("render", "preset.yaml", "-i", "x.npy", "--rate", 96000)
    cpu.run("render", cpu.preset({"r": {"plugin": "read", "file": "frames.npy"}, "w": {**SAVE, "file": "copy.npy"}}))
    replay = cpu.preset({"r": {"plugin": "read", "file": "copy.npy"}, "u": user, "save": SAVE})
    assert "sampled at 96000 Hz" in cpu.run("render", replay).stderr


@pytest.mark.parametrize("source", [
    {"plugin": "read", "file": "x.bin", "format": "rf32_le", "shape": [4, 400]},
    pytest.param({"plugin": "read", "file": "x.h5:/x"}, marks=needs_reader),
    {"plugin": "receive", "url": "udp://:0", "format": "rf32_le", "shape": [4, 400]}], ids=["bare", "hdf5", "radio"])
def test_a_source_with_its_own_clock_must_give_its_rate(cpu, user, source):
    noise(4, 400).tofile(cpu.folder / "x.bin")
    if "h5" in source.get("file", ""):
        save_hdf5(cpu.folder / "x.h5", {"x": noise(4, 400)[None]})
    cpu.refuses("check", cpu.preset({"r": source, "u": user, "save": SAVE}), saying="give their source a 'sample_hz'")
    cpu.run("check", cpu.preset({"r": {**source, "sample_hz": 44100}, "u": user, "save": SAVE}))
