"""The text files and pictures of `write`."""

import json

import numpy as np
import pytest
from PIL import Image

from support.signals import noise


def preset(cpu, frames, before=(), **keys):
    np.save(cpu.folder / "frames.npy", frames)
    return cpu.preset({"r": {"plugin": "read", "file": "frames.npy"}, **dict(before), "w": {"plugin": "write", **keys}})


def picture(cpu, frames, before=(), **keys):
    cpu.run("render", preset(cpu, frames, before, file="out.png", **keys))
    with Image.open(cpu.folder / "out.png") as image:
        return image.copy()


def test_csv_has_a_line_for_each_element(cpu):
    frames = (noise(40, 3, 50) + 1j * noise(40, 3, 50, seed=2)).astype(np.complex64)
    cpu.run("render", preset(cpu, frames, file="out.csv", keep="all"))
    lines = np.genfromtxt(cpu.folder / "out.csv", np.float32, delimiter=",", names=True)
    assert np.array_equal([lines["frame"], lines["row"], lines["column"]], np.indices(frames.shape).reshape(3, -1))
    assert np.array_equal(lines["re"] + 1j * lines["im"], frames.ravel())

    speeds = {"s": {"plugin": "spectrum", "window": "none", "sample_hz": 2, "carrier_hz": 2, "wave_speed": 1}}
    cpu.run("render", preset(cpu, [[0, 0], [0.3, 0.3]], speeds, file="out.csv"))
    assert (cpu.folder / "out.csv").read_text() == "speed_mps,re,im\n0,0.3,0\n0.25,0,0\n"


@pytest.mark.parametrize("keep, rows", [("all", [[0, 9], [0, 40], [2, 21]]), ("last", [])])
def test_a_table_keeps_only_its_filled_rows(cpu, keep, rows):
    frames = np.random.default_rng(1).rayleigh(size=(4, 200))
    frames[0, [9, 40]] = frames[2, 21] = 100
    nodes = {"c": {"plugin": "cfar"}, "text": {"plugin": "write", "file": "out.csv", "keep": keep}}
    cpu.run("render", preset(cpu, frames, nodes, file="out.npy", keep=keep, **{"from": "c"}))
    assert cpu.load("out.npy").shape == (len(rows), 5) and cpu.load("out.npy")[:, :2].tolist() == rows
    header, *lines = (cpu.folder / "out.csv").read_text().splitlines()
    assert header.split(",") == json.loads((cpu.folder / "out.json").read_text())["columns"]
    assert len(lines) == len(rows)


def test_colours_rise_evenly_in_lightness_and_their_indices_are_the_greys(cpu):
    ramp = np.arange(256.0).reshape(1, 1, 256) - 55
    colours, greys = picture(cpu, ramp, scale="linear"), picture(cpu, ramp, scale="linear", colors="grey")
    assert (colours.mode, greys.mode) == ("P", "L")
    assert np.array(colours).tolist() == np.array(greys).tolist() == [list(range(256))]
    rgb = np.array(colours.convert("RGB"))[0] / 255
    luminance = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]
    lightness = np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)  # CIE L*
    assert np.diff(lightness[::4]).min() > 0 and lightness[0] < 5 and lightness[-1] > 95
    assert np.abs(lightness - np.linspace(lightness[0], lightness[-1], 256)).max() < 5
    assert np.ptp(rgb[128]) > 0.3


@pytest.mark.parametrize("keys, rows", [({}, 150), ({"history": 37}, 37)])
def test_a_waterfall_has_the_newest_frame_on_top_and_rises_to_the_right(cpu, keys, rows):
    """The speeds of a complex spectrum fall from bin to bin."""
    cycles = np.arange(150) % 11 - 5
    away = np.exp(-2j * np.pi * cycles[:, None] * np.arange(15) / 15)
    speeds = {"s": {"plugin": "spectrum", "fft": 15, "sample_hz": 1, "carrier_hz": 1e9}}
    assert np.array_equal(np.argmax(picture(cpu, away, speeds, keep="all", **keys), 1), 7 + cycles[::-1][:rows])


def test_a_picture_of_several_channels_sums_their_power_and_says_so(cpu):
    nodes = {"d": {"plugin": "doppler", "pulses": 8, "interval_ms": 1, "carrier_hz": 1e9},
             "maps": {"plugin": "write", "file": "map.npy"}}
    pulses = noise(8, 3, 20) + 1j * noise(8, 3, 20, seed=2)
    done = cpu.run("render", preset(cpu, pulses, nodes, file="out.png", range_db=20, **{"from": "d"}))
    assert "out.png shows the summed power of 3 channels" in done.stderr
    power = (np.abs(cpu.load("map.npy")) ** 2).sum(0)
    with Image.open(cpu.folder / "out.png") as image:
        assert np.array(image)[::-1] == pytest.approx(255 * (1 + 10 * np.log10(power / power.max()) / 20), abs=0.51)


@pytest.mark.parametrize("count, merged", [(32768, 1), (32769, 2), (70001, 4)])
def test_a_waterfall_past_the_limit_merges_its_rows_and_loses_no_peak(cpu, count, merged):
    frames = np.random.default_rng(1).integers(0, 256, (count, 3)).astype(np.float32)
    done = cpu.run("render", preset(cpu, frames, file="out.png", keep="all", scale="linear"))
    with Image.open(cpu.folder / "out.png") as image:
        assert np.array_equal(np.array(image)[::-1], np.maximum.reduceat(frames, np.arange(0, count, merged)))
    assert (f"the strongest of {merged} frames" in done.stderr) == (merged > 1) == ("warning" in done.stderr)


@pytest.mark.parametrize("shape, before, keys, saying", [
    ((2, 8), {}, {"file": "out.png"}, "or of one with 'keep: all'"),
    ((2, 8, 8), {}, {"file": "out.png", "keep": "all"}, "frames of one axis"),
    ((2, 4096), {}, {"file": "out.png", "keep": "all", "history": 20000}, "at most 16384 frames"),
    ((2, 8), {"c": {"plugin": "cfar"}}, {"file": "out.png"}, "a table makes no picture"),
    ((2, 2, 2, 2), {}, {"file": "out.csv"}, "one or two axes"),
])
def test_frames_that_a_format_cannot_hold_are_refused(cpu, shape, before, keys, saying):
    cpu.refuses("render", preset(cpu, noise(*shape), before, **keys), saying=saying)
