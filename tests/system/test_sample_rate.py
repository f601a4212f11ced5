"""How a rate stays with a .npy or TIFF, and what is done without one."""

import json

import numpy as np
import pytest
from scipy.io import wavfile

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


@pytest.mark.parametrize("channels", [4, 1])
def test_a_tiff_holds_its_rate(cpu, user, channels):
    tifffile = pytest.importorskip("tifffile")
    user = user if channels > 1 else {"plugin": "spectrum", "carrier_hz": 2.4e9}
    x = noise(channels, 1200)
    np.save(cpu.folder / "x.npy", x)
    nodes = {"f": {"plugin": "frame", "length": 400}, "keep": {**SAVE, "file": "frames.tif"},
             "u": {**user, "from": "f"}, "save": SAVE}
    cpu.run("render", cpu.preset(nodes, inputs=channels), "-i", "x.npy", "--rate", 44100)
    first, axes = cpu.load("out.npy"), json.loads((cpu.folder / "out.json").read_text())["axes"]
    with tifffile.TiffFile(cpu.folder / "frames.tif") as saved:
        assert saved.pages[-1].description == "warpjack sample_hz=44100"
        assert np.array_equal(np.hstack(list(saved.asarray().reshape(3, channels, 400))), x)
    cpu.run("render", cpu.preset({"r": {"plugin": "read", "file": "frames.tif"}, "w": {**SAVE, "file": "copy.tif"}}))
    replay = cpu.preset({"r": {"plugin": "read", "file": "copy.tif"}, "u": user, "save": SAVE})
    assert "warning" not in cpu.run("render", replay).stderr
    assert accuracy_db(cpu.load("out.npy"), first) > 100
    assert json.loads((cpu.folder / "out.json").read_text())["axes"][-1] == pytest.approx(axes[-1])


def render_tone(cpu, name="tone.npy"):
    """One second of 1 kHz, at 32 kHz."""
    preset = cpu.preset({"o": {"plugin": "oscillator", "hz": 1000}})
    return cpu.run("render", preset, "-o", name, "--rate", 32000, "--duration", 1).stderr


def pitch_hz(cpu, nodes, *arguments, inputs=0):
    cpu.run("render", cpu.preset(nodes, inputs=inputs), "-o", "heard.wav", *arguments)
    rate, x = wavfile.read(cpu.folder / "heard.wav")
    return round(np.abs(np.fft.rfft(x, 10 * rate)).argmax() / 10)


def test_a_rendered_array_keeps_its_pitch_until_another_rate_is_given_or_it_is_replaced(cpu):
    render_tone(cpu)
    np.save(cpu.folder / "click.npy", np.eye(1, 48000))

    def pitches(rate=None):
        keys, options = ({"file_rate_hz": rate}, ["--rate", rate]) if rate else ({}, [])
        return [pitch_hz(cpu, {"g": {"plugin": "gain"}}, "-i", "tone.npy", *options, inputs=1),
                pitch_hz(cpu, {"p": {"plugin": "play", "file": "tone.npy", **keys}}),
                pitch_hz(cpu, {"c": {"plugin": "convolve", "ir": "tone.npy", **keys}}, "-i", "click.npy", inputs=1)]

    assert pitches() == [1000] * 3 and pitches(64000) == [2000] * 3
    np.save(cpu.folder / "tone.npy", -cpu.load("tone.npy"))
    assert pitches() == [1500] * 3


def test_a_renders_rate_replaces_no_file_of_another_kind(cpu):
    (cpu.folder / "tone.npy.json").write_text("{}")
    assert "the rate of tone.npy is not saved" in render_tone(cpu)
    assert (cpu.folder / "tone.npy.json").read_text() == "{}" and cpu.load("tone.npy").shape == (1, 32000)


def test_a_pulse_that_was_rendered_at_another_rate_is_refused(cpu):
    render_tone(cpu)
    nodes = {"f": {"plugin": "frame", "length": 40000},
             "p": {"plugin": "range", "waveform": "pulse", "reference": "tone.npy"}, "save": SAVE}
    cpu.refuses("check", cpu.preset(nodes, inputs=1), saying="is at 32000 Hz, but the frames are at 48000 Hz")


def test_a_rate_survives_the_same_samples_being_saved_again(cpu):
    render_tone(cpu)
    np.save(cpu.folder / "tone.npy", cpu.load("tone.npy")[0])
    assert pitch_hz(cpu, {"p": {"plugin": "play", "file": "tone.npy"}}) == 1000


def test_a_written_frame_is_heard_at_its_rate_and_its_replacement_is_not(cpu):
    nodes = {"o": {"plugin": "oscillator", "hz": 1000}, "f": {"plugin": "frame", "length": 16000},
             "w": {"plugin": "write", "file": "tone.npy"}}
    cpu.run("render", cpu.preset(nodes), "--rate", 16000, "--duration", 1)
    player = {"p": {"plugin": "play", "file": "tone.npy"}}
    assert pitch_hz(cpu, player) == 1000
    np.save(cpu.folder / "tone.npy", np.repeat(cpu.load("tone.npy"), 3, axis=-1))
    assert pitch_hz(cpu, player) == 1000
    assert "has changed since tone.json was saved" in cpu.run("check", "preset.yaml").stderr


def test_a_damaged_file_of_the_rate_gets_a_warning(cpu):
    render_tone(cpu)
    note = cpu.folder / "tone.npy.json"
    note.write_text("// by the door\n" + note.read_text())
    log = cpu.run("check", cpu.preset({"p": {"plugin": "play", "file": "tone.npy"}})).stderr
    assert "tone.npy.json:1 is not valid JSON" in log
