"""`response`, and the peak gains of `check`."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from support.cookbook import band
from support.datasets import needs_reader
from support.signals import noise
from support.sofa import KEMAR, needs_kemar

LEAD = 600  # frames before the impulse, for what rings before the latency


def eq(*bands, **keys):
    return {"plugin": "eq", "bands": bands, **keys}


def respond(cpu, preset, *options):
    """The summary, and {(in, out): rows}."""
    summary = cpu.run("response", preset, "-o", "r.csv", *options).stdout
    table = np.genfromtxt(cpu.folder / "r.csv", delimiter=",", names=True)
    assert table.dtype.names == ("in", "out", "hz", "gain_db", "phase_deg", "delay_ms")
    return summary, {(int(i), int(o)): table[(table["in"] == i) & (table["out"] == o)]
                     for i, o in set(zip(table["in"], table["out"]))}


def assert_agrees_with_render(cpu, preset, inputs, *options, rate=48000, frames=16000):
    """Wherever a path is within 60 dB of its peak: below that, the render's float32 is the larger error."""
    summary, paths = respond(cpu, preset, "--rate", rate, *options)
    hz = next(iter(paths.values()))["hz"]
    assert hz[0] == 10 and hz[-1] == rate / 2 and np.diff(np.log2(hz)).max() < 1 / 24
    n = np.arange(frames) - LEAD
    transform = np.exp(-2j * np.pi / rate * np.outer(n, hz))
    for i in range(inputs):
        impulse = np.zeros((inputs, frames))
        impulse[i, LEAD] = 0.01
        for o, h in enumerate(cpu.render(preset, impulse, "--rate", rate, *options).astype(float) * 100):
            assert h.any() == ((i + 1, o + 1) in paths)
            if h.any():
                rows, expected, moment = paths[i + 1, o + 1], h @ transform, (h * n) @ transform
                counts, is_strong = (np.abs(expected) > np.abs(expected).max() / fall for fall in (1000, 30))
                ratio = (10 ** (rows["gain_db"] / 20) * np.exp(1j * np.radians(rows["phase_deg"])) / expected)[counts]
                assert np.abs(20 * np.log10(np.abs(ratio))).max() < 0.01
                assert np.abs(np.degrees(np.angle(ratio))).max() < 0.1
                delay_ms = (moment / expected).real * 1000 / rate
                assert rows["delay_ms"][is_strong] == pytest.approx(delay_ms[is_strong], rel=1e-3, abs=2e-3)
    return summary


def test_a_rig_agrees_with_its_rendered_impulses(cpu):
    np.save(cpu.folder / "h.npy", noise(2, 2, 3000) * np.exp(-np.arange(3000) / 300) / 20)
    np.save(cpu.folder / "short.npy", noise(40))
    routes = [{"in": 1, "out": 1, "delay_ms": 3}, {"in": 1, "out": 1, "invert": True}, {"in": 2, "out": 2}]
    nodes = {
        "volume": {"plugin": "gain", "gain_db": [-30, -33], "invert": [False, True]},
        "contour": {"plugin": "loudness", "follows": "volume"},
        "tone": eq(band("peak", 300, 6, q=2, channels=[2]), band("allpass", 900, order=1)),
        "room": {"plugin": "convolve", "ir": "h.npy", "latency_frames": 100, "gain_db": [0, -3]},
        "low": eq(band("lr-lowpass", 200), **{"from": "tone"}),
        "align": {"plugin": "delay", "delay_ms": [0.013, 7]},
        "steep": {"plugin": "filter", "from": "tone.1", "type": "highpass", "hz": 2000, "taps": 255},
        "sum": {"plugin": "mix", "from": ["room", "align", "steep"], "matrix": [[1, 0, -1, 0, 0], [0, 0, 0, 2, 0.5]]},
        "off": {"plugin": "convolve", "ir": "short.npy", "latency_frames": 9, "bypass": True},
        "level": {"plugin": "meter"},
        "safety": {"plugin": "limiter"},
        "sparse": {"plugin": "convolve", "from": "in", "ir": "short.npy", "routes": routes},
        "hall": {"plugin": "convolve", "from": "in.2", "noise": {"seconds": 0.1}},
        "night": {"plugin": "compressor", "from": "in.1", "key": "in.2"}}
    preset = cpu.preset(nodes, inputs=2, output=["safety", "sparse", "hall", "night", "in.2"])
    summary = assert_agrees_with_render(cpu, preset, 2, "--set", "tone/bands/1/gain_db=-9", rate=44100)
    assert "left out as not linear: safety (limiter), night (compressor)\n" in summary


def test_banks_and_loudspeaker_arrays_agree_too(cpu):
    np.save(cpu.folder / "sets.npy", noise(3, 2, 2500) * np.exp(-np.arange(2500) / 400) / 10)
    (cpu.folder / "line.csv").write_text("x,y,z\n2,-0.4,0\n2,0,0\n2,0.4,0\n")
    pan = {"plugin": "pan", "from": "in", "speakers": "line.csv", "azimuth_deg": [4, -6], "distance_m": [4, 30]}
    nodes = {"b": {"plugin": "bank", "sets": "sets.npy", "select": [3, 1]}, "v": pan, "w": {**pan, "method": "wfs"}}
    nodes["s"] = {"plugin": "steer", "from": ["in", "in.1"], "mics": "line.csv", "azimuth_deg": 20}
    assert "left out" not in assert_agrees_with_render(cpu, cpu.preset(nodes, inputs=2, output=list(nodes)), 2)


@pytest.mark.full
@needs_reader
@needs_kemar
def test_headphones_agree_too(cpu):
    node = {"plugin": "binaural", "sofa": KEMAR, "azimuth_deg": [32, -100], "distance_m": [1, 9], "yaw_deg": 10}
    assert_agrees_with_render(cpu, cpu.preset({"ears": node}, inputs=2), 2)


@pytest.mark.full
@needs_reader
@needs_kemar
def test_an_ambisonic_scene_agrees_too(cpu):
    node = {"plugin": "binaural", "sofa": KEMAR, "input": "ambix", "from": ["in"] * 4, "yaw_deg": 10}
    assert_agrees_with_render(cpu, cpu.preset({"ears": node}, inputs=1), 1, frames=3000)


@pytest.mark.full
def test_a_filter_that_is_longer_than_the_transform_agrees(cpu):
    np.save(cpu.folder / "h.npy", noise(250000) / 100)
    _, paths = respond(cpu, cpu.preset({"c": {"plugin": "convolve", "ir": "h.npy"}}, inputs=1))
    for row in paths[1, 1][::25]:
        expected = cpu.load("h.npy") @ np.exp(-2j * np.pi * row["hz"] / 48000 * np.arange(250000))
        assert row["gain_db"] == pytest.approx(20 * np.log10(abs(expected)), abs=0.001)


def test_the_figure_has_three_panels_and_equal_paths_share_a_curve(cpu):
    cpu.run("response", "crossover", "-o", "r.svg")
    figure = ElementTree.parse(cpu.folder / "r.svg")
    texts = [text.text for text in figure.iterfind(".//{*}text")]
    assert {"gain (dB)", "phase (degrees)", "group delay (ms)", "1→1, 2→2", "1→5, 2→6"} <= set(texts)
    assert len(figure.findall(".//{*}polyline")) == 9
    ticks = {text.text: float(text.get("x")) for text in figure.findall(".//{*}g[@id='x']/{*}text[@x]")}
    assert ticks["1000"] - ticks["100"] == pytest.approx(ticks["10000"] - ticks["1000"], abs=0.02)


def peak_gains(done):
    return dict(re.findall(r"^  to (out_[\d-]+): (.*)$", done.stdout.split("peak gain")[1], re.M))


def test_check_gives_peak_gains_and_warns_only_where_an_output_can_clip(cpu):
    nodes = {"boost": eq(band("peak", 46, 9, q=20), **{"from": "in.1"}),
             "safe": {"plugin": "limiter", "ceiling_db": -2},
             "after": {"plugin": "gain", "gain_db": 5},
             "m": {"plugin": "mix", "from": ["in", "in.1"],
                   "matrix": [[-7, 0, 0], [0.5, -0.5, 0], [1, 0, -0.75], [0] * 3]},
             "night": {"plugin": "compressor", "from": "in.2", "makeup_db": 4}}
    done = cpu.run("check", cpu.preset(nodes, inputs=2, output=["boost", "safe", "after", "m", "night"]))
    assert peak_gains(done) == {
        "out_1": "+9.0 dB at 46.0 Hz, can clip", "out_2": "+9.0 dB at 46.0 Hz, limited to -2.0 dB, headroom 2.0 dB",
        "out_3": "+14.0 dB at 46.0 Hz, limited to +3.0 dB, can clip", "out_4": "+16.9 dB, can clip",
        "out_5": "+0.0 dB, headroom 0.0 dB", "out_6": "-12.0 dB, headroom 12.0 dB", "out_7": "no input reaches it",
        "out_8": "+4.0 dB, can clip"}
    assert "warning: out_4 can clip, by 16.9 dB" in done.stderr and "3 other outputs" in done.stderr
    assert "clip" not in cpu.run("check", cpu.preset(nodes, inputs=2, output=["safe", "m.2-4"])).stderr


@pytest.mark.parametrize("hz, q", [(20.12, 100), (30.12, 30), (5000.1, 100)])
def test_a_sharp_peak_has_its_whole_height(cpu, hz, q):
    nodes = {"boost": eq(band("peak", hz, 12, q=q)), "down": {"plugin": "gain", "gain_db": -8}}
    assert re.fullmatch(r"\+4\.0 dB at .* can clip", peak_gains(cpu.run("check", cpu.preset(nodes, inputs=1)))["out_1"])


def test_sharp_bands_that_cancel_cannot_clip(cpu):
    flat = eq(band("peak", 20.12, 12, q=100), band("peak", 20.12, -12, q=100))
    assert peak_gains(cpu.run("check", cpu.preset({"e": flat}, inputs=1)))["out_1"].endswith("headroom 0.0 dB")


def test_sources_are_named_and_a_limiter_spoils_a_cancellation(cpu):
    nodes = {"safe": {"plugin": "limiter", "ceiling_db": -20}, "hum": {"plugin": "oscillator"},
             "m": {"plugin": "mix", "from": ["in", "safe", "hum"], "matrix": [[10, -10, 1]]}}
    done = cpu.run("check", cpu.preset(nodes, inputs=1))
    assert peak_gains(done) == {"out_1": "+19.1 dB, can clip"}
    assert "left out as sources: hum (oscillator)\n" in done.stdout


def test_the_peak_of_a_room_is_found_between_the_curves_frequencies(wj):
    h = noise(9000) * np.exp(-np.arange(9000) / 3000) / 30
    np.save(wj.folder / "h.npy", h)
    line = peak_gains(wj.run("check", wj.preset({"c": {"plugin": "convolve", "ir": "h.npy"}}, inputs=1)))["out_1"]
    assert float(line.split()[0]) == pytest.approx(20 * np.log10(np.abs(np.fft.rfft(h, 1 << 20)).max()), abs=0.1)


def test_a_large_preset_gets_a_bound(cpu):
    np.save(cpu.folder / "m.npy", np.full((128, 128), -1 / 64))
    done = cpu.run("check", cpu.preset({"m": {"plugin": "mix", "matrix": "m.npy"}}, inputs=128))
    assert "if all paths are in phase" in done.stdout and peak_gains(done) == {"out_1-128": "+6.0 dB, can clip"}


@pytest.mark.parametrize("inputs, name, saying", [(0, "r.csv", "has no inputs"), (1, "r.png", ".csv or an .svg"),
                                                  (1, "h.csv", "h.csv")])
def test_what_has_no_response_or_would_replace_an_input_is_refused(cpu, inputs, name, saying):
    (cpu.folder / "h.csv").write_text("0.5\n0.25\n0.125\n")
    node = {"plugin": "convolve", "ir": "h.csv", "file_rate_hz": 48000} if inputs else {"plugin": "oscillator"}
    cpu.refuses("response", cpu.preset({"n": node}, inputs=inputs), "-o", name, saying=saying)
