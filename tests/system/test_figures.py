"""The .svg of `write`, read back as a user would: by the numbers on its axes."""

import base64
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from support import mimo
from support.program import ROOT, wait_until
from support.signals import noise

STEPPED = {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6, "wave_speed": 128e6}


class Figure:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()

    def all(self, tag, within=None):
        return (self.root if within is None else within).findall(f".//{{*}}{tag}")

    def texts(self, axis):
        group = self.root.find(f".//*[@id='{axis}']")
        return [] if group is None else self.all("text", group)

    def names(self):
        return [texts[-1].text for texts in map(self.texts, ("x", "y", "bar")) if texts]

    def read(self, axis, pixels):
        ticks = np.array([(tick.get("x" if axis == "x" else "y"), tick.text) for tick in self.texts(axis)[:-1]], float)
        assert len(ticks) >= 2
        return np.polyval(np.polyfit(*ticks.T, 1), pixels)

    def places(self, pixels):
        x, y = np.array(pixels, float).T
        return np.c_[self.read("x", x), self.read("y", y)]

    def picture(self):
        """Its levels, and the places of its columns and rows."""
        image, = self.all("image")
        png = base64.b64decode(image.get("{http://www.w3.org/1999/xlink}href").split(",")[1], validate=True)
        levels = np.array(Image.open(io.BytesIO(png)))
        return levels, *(self.read(axis, (np.arange(count) + 0.5) * float(image.get(side)) / count)
                         for axis, side, count in zip("xy", ("width", "height"), levels.shape[::-1]))

    def bar(self):
        return self.read("bar", [float(self.all("rect")[-1].get("height")), 0])

    def lines(self):
        return [self.places([pair.split(",") for pair in line.get("points").split()]) for line in self.all("polyline")]

    def dots(self):
        return self.places([(dot.get("cx"), dot.get("cy")) for dot in self.all("circle")])


def draw(wj, frames, before=(), read=(), **keys):
    np.save(wj.folder / "frames.npy", frames)
    done = wj.run("render", wj.preset({"r": {"plugin": "read", "file": "frames.npy", **dict(read)}, **dict(before),
                                       "w": {"plugin": "write", "file": "out.svg", **keys}}))
    figure = Figure(wj.folder / "out.svg")
    figure.log = done.stderr
    return figure


def echoes(ranges, level=1):
    """For STEPPED, whose bins are 1 m apart."""
    return np.complex64(level * np.exp(-2j * np.pi * np.outer(ranges, np.arange(64)) / 64))


def test_a_map_has_its_axes_and_its_levels(wj):
    pulses = echoes(np.full(16, 21), 0.1) * np.complex64(np.exp(-2j * np.pi * 3 / 16 * np.arange(16)))[:, None]
    nodes = {"p": STEPPED, "d": {"plugin": "doppler", "pulses": 16, "interval_ms": 1, "carrier_hz": 4e9},
             "png": {"plugin": "write", "file": "out.png", "range_db": 30}}
    figure = draw(wj, pulses, nodes, range_db=30, **{"from": "d"})
    levels, x, y = figure.picture()
    assert figure.names() == ["range (m)", "speed (m/s)", "magnitude (dB)"]
    assert np.array_equal(levels, Image.open(wj.folder / "out.png"))
    assert (x[levels.max(0).argmax()], y[levels.max(1).argmax()]) == pytest.approx((21, 3), abs=0.01)
    assert figure.bar() == pytest.approx([-50, -20], abs=0.01)
    palette = np.reshape(Image.open(wj.folder / "out.png").getpalette(), (-1, 3))
    for stop in figure.all("stop"):
        assert list(bytes.fromhex(stop.get("stop-color")[1:])) == list(palette[round(255 * float(stop.get("offset")))])


@pytest.mark.parametrize("read, keys, name, expected", [
    ({"interval_ms": 250}, {}, "time (s)", np.arange(20) / 4), ({}, {}, "frame", np.arange(20)),
    ({"interval_ms": 250}, {"history": 6}, "time (s)", np.arange(14, 20) / 4)])
def test_a_waterfall_runs_up_in_time(cpu, read, keys, name, expected):
    figure = draw(cpu, echoes(np.arange(20)), {"p": STEPPED}, read, keep="all", **keys)
    levels, x, y = figure.picture()
    assert figure.names()[1] == name and y[::-1] == pytest.approx(expected, abs=0.01)
    assert x[levels.argmax(1)][::-1] == pytest.approx(np.arange(20)[-len(y):], abs=0.01)


def test_a_large_picture_is_shrunk_and_keeps_a_point(cpu):
    frames = np.zeros((1, 9, 9001), np.float32)
    frames[0, 2, 7777], frames[0, 0, 0] = 3, -1
    figure = draw(cpu, frames, scale="linear")
    levels, x, _ = figure.picture()
    assert levels.shape == (9, 2048) and levels.max() == 255
    assert x[levels[6].argmax()] == pytest.approx(7777, abs=3) and figure.bar() == pytest.approx([-1, 3], abs=0.01)


def test_a_frame_of_one_axis_is_a_curve(cpu):
    figure = draw(cpu, echoes([-7], 0.1), {"p": STEPPED}, range_db=40)
    line, = figure.lines()
    assert figure.names() == ["range (m)", "magnitude (dB)"]
    assert line[24:28] == pytest.approx(np.array([[-8, -26.02], [-7, -20], [-6, -26.02], [-5, -60]]), abs=0.01)

    samples = noise(1, 300000)
    samples[0, 123456] = -4
    figure = draw(cpu, samples, read={"sample_hz": 1e3})
    line, = figure.lines()
    assert figure.names() == ["time (s)", "value"] and len(line) < 6000
    assert line[line[:, 1].argmin()] == pytest.approx([123.456, -4], abs=0.01)


@pytest.mark.parametrize("value", [0, np.nan, 1e38, 1e-44])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (1, 3, 1)])
def test_flat_frames_give_a_figure(cpu, shape, value):
    figure = draw(cpu, np.full(shape, value, np.float32))
    assert all(np.isfinite(figure.read(axis, 0)) for axis in "xy")
    assert not {"nan", "inf"} & set((cpu.folder / "out.svg").read_text().replace('"', " ").replace("-", " ").split())


@pytest.mark.parametrize("ends, labels", [((-1e6, 1e6), {"-1.0e6", "0", "1.0e6"}), ((0, 4e-5), {"0", "10e-6", "40e-6"}),
                                          ((0, 2), {"0.0", "1.0", "2.0"})])
def test_the_ticks_of_an_axis_are_written_alike(cpu, ends, labels):
    assert labels < {text.text for text in draw(cpu, np.float32([ends])).texts("y")}


def test_a_title_stays_text(cpu):
    title = '</text><script>alert(1)</script> &amp; "5 µs" ]]>'
    np.save(cpu.folder / "frames.npy", noise(1, 4, 4))
    path = cpu.preset({"r": {"plugin": "read", "file": "frames.npy"},
                       "w": {"plugin": "write", "file": "out.svg", "title": title + "\x07\uffff"}})
    cpu.run("render", path)
    figure = Figure(cpu.folder / "out.svg")
    assert figure.root.find(".//*[@id='title']").text == title + "\ufffd\ufffd" and not figure.all("script")


@pytest.mark.parametrize("keys, first", [({}, 0), ({"history": 4}, 6)])
def test_detections_are_dots_against_time(wj, keys, first):
    frames = echoes(3 + 2 * np.arange(10)) + noise(10, 64) / 10
    figure = draw(wj, frames, {"p": STEPPED, "c": {"plugin": "cfar"}}, {"interval_ms": 500}, **keys)
    assert figure.names() == ["time (s)", "range (m)", "signal to noise (dB)"]
    assert figure.dots() == pytest.approx(np.c_[np.arange(10) / 2, 3 + 2 * np.arange(10)][first:], abs=0.01)


def test_a_table_without_rows_gives_an_empty_figure(cpu):
    figure = draw(cpu, noise(3, 64), {"c": {"plugin": "cfar", "false_alarm": 1e-12}})
    assert figure.names() and not figure.all("circle")


@pytest.mark.parametrize("axes, names", [(2, ["x (m)", "y (m)"]), (1, ["time (s)", "x (m)"])])
def test_tracks_are_lines_with_their_ids(cpu, axes, names):
    found = np.float32([[10, 5], [40, -8]] + np.arange(30)[:, None, None] * np.array([[0.5, 0.1], [-0.3, 0.2]]))
    nodes = {"t": {"plugin": "tracker"}, "log": {"plugin": "write", "file": "out.csv"}}
    figure = draw(cpu, found[..., :axes], nodes, {"interval_ms": 100}, **{"from": "t"})
    rows = mimo.table(cpu.folder / "out.csv")
    assert figure.names() == names and [text.text for text in figure.all("text")[-2:]] == ["1", "2"]
    for number, line in enumerate(figure.lines(), 1):
        track = rows[rows["id"] == number]
        assert line == pytest.approx(np.c_[track["x"], track["y"]] if axes == 2 else np.c_[track["time_s"], track["x"]],
                                     abs=0.01)
    if axes == 2:
        assert np.diff(figure.read("x", [0, 100])) == pytest.approx(np.diff(figure.read("y", [100, 0])), rel=1e-3)


def test_a_table_past_the_limit_is_thinned_evenly_and_says_so(cpu):
    figure = draw(cpu, np.ones((1, 4, 200, 200), np.float32), {"p": {"plugin": "points", "threshold": 0.5}})
    dots = figure.dots()
    assert "shows one in 4" in figure.log and len(dots) == pytest.approx(40000, rel=0.02)
    assert figure.names() == ["x", "y", "value"] and dots.mean(0) == pytest.approx([99.5, 99.5], abs=1)


def test_live_figures_are_saved_as_they_grow(cpu, cpu_rig):
    host = cpu_rig.play(ROOT / "presets/mmwave.yaml", period=1024)
    path = cpu.folder / "mmwave-tracks.svg"
    wait_until(lambda: path.exists() and len(Figure(path).all("polyline")) >= 3, "the tracks")
    assert Figure(cpu.folder / "mmwave.svg").names() == ["range (m)", "azimuth (deg)", "power (dB)"]
    host.quit()
