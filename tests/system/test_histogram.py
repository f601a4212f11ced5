import json

import numpy as np
import pytest

from support.signals import noise

SAVE = {"plugin": "write", "file": "h.npy", "keep": "all"}


def reference(values, bins=256, min=-1, max=1):
    place = np.floor((values.astype(np.float64).ravel() - min) * bins / (max - min))
    return np.bincount(place[(place >= 0) & (place < bins)].astype(np.int64), minlength=bins)


def preset(wj, frames, slices=None, **keys):
    np.save(wj.folder / "frames.npy", frames)
    if slices is not None:
        (wj.folder / "slices.csv").write_text("offset,length\r\n" + "".join(f"{a},{b}\r\n" for a, b in slices))
        keys["slices"] = "slices.csv"
    return wj.preset({"r": {"plugin": "read", "file": "frames.npy"}, "h": {"plugin": "histogram", **keys}, "w": SAVE})


def count(wj, frames, slices=None, **keys):
    wj.run("render", preset(wj, frames, slices, **keys))
    counts = wj.load("h.npy")
    assert counts.dtype == np.int64
    return counts


@pytest.mark.parametrize("period, channels", [(17, 1), (1088, 3)])
def test_a_signal_is_counted_to_its_last_sample(wj, period, channels):
    x = noise(channels, 300007) * 1.1  # more than the ring holds
    np.save(wj.folder / "x.npy", x)
    nodes = {"h": {"plugin": "histogram", "emit_every": 100000}, "w": SAVE}
    wj.run("render", wj.preset(nodes, inputs=channels), "-i", "x.npy", "--period", period)
    assert np.array_equal(wj.load("h.npy"), [reference(x[:, :end]) for end in (100000, 200000, 300000, None)])
    assert json.loads((wj.folder / "h.json").read_text())["axes"][1] == {
        "name": "value", "unit": "", "start": -1 + 1 / 256, "step": 1 / 128}


@pytest.mark.parametrize("keys", [{"bins": 1, "min": 0, "max": 1e-40}, {"bins": 1000, "min": 0, "max": 0.1},
                                  {"bins": 100003, "min": -0.3, "max": 7.7}])
def test_values_at_the_edges_fall_as_in_float64(wj, keys):
    edges = np.linspace(keys["min"], keys["max"], keys["bins"] + 1).astype(np.float32)
    odd = np.float32([np.nan, np.inf, -np.inf, -0.0, -1e-42, 1e-42, 3e38])
    values = np.concatenate([edges, np.nextafter(edges, np.float32(9)), np.nextafter(edges, np.float32(-9)), odd])
    assert np.array_equal(count(wj, values[None], **keys), [reference(values, **keys)])


def test_emit_every_cuts_batches_and_the_end_repeats_nothing(wj):
    frames = noise(150, 7, 11)
    assert np.array_equal(count(wj, frames, emit_every=50), [reference(frames[:end]) for end in (50, 100, 150)])


def test_thousands_of_slices_equal_bincount(wj):
    """The slices hold 10^8 values on a GPU, and 10^6 on the CPU."""
    size = 20000003 if wj.backend == "cuda" else 200003
    random = np.random.default_rng(1)
    frames = random.integers(0, 4096, (5, size), np.uint16)
    frames[:, :size // 10] = 7
    lengths = random.integers(0, size // 1400, 3000)
    slices = [*zip(random.integers(0, size - lengths), lengths), (size, 0), (5, 0), (size - 1, 1), (0, 9), (0, 9)]
    expected = sum(np.bincount(frames[:, a:a + b].ravel(), minlength=4096) for a, b in slices)
    assert expected.sum() >= frames.size
    assert np.array_equal(count(wj, frames, slices, bins=4096, min=0, max=4096), [expected])


@pytest.mark.long_under_asan
def test_a_bin_counts_past_32_bits(wj):
    """So many slices that even a few thousand values overflow 32 bits."""
    frames = np.full((3, 10007), 0.5, np.float32)
    assert np.array_equal(count(wj, frames, [(0, 10007)] * 530000, bins=2), [[0, 3 * 10007 * 530000]])


def test_a_csv_tells_values_from_counts(cpu):
    cpu.run("render", preset(cpu, np.float32([[-1, 0.1, 0.2]]), bins=2), "--set", "w/file=h.csv")
    assert (cpu.folder / "h.csv").read_text() == "frame,value,count\n0,-0.5,1\n0,0.5,2\n"


def test_empty_slices_count_nothing(wj):
    assert np.array_equal(count(wj, noise(2, 10), [(3, 0)], bins=3), [[0, 0, 0]])


@pytest.mark.parametrize("slices, keys, saying", [
    ([(0, 1), (5, 6)], {}, ["slice 2", "past the frame's 10"]), ([(-1, 2)], {}, "not negative"),
    ([(0, 1.5)], {}, "whole"), ([(1e30, 1)], {}, "past the frame"), (None, {"min": 1}, "must be above")])
def test_refusals(cpu, slices, keys, saying):
    cpu.refuses("render", preset(cpu, noise(2, 10), slices, **keys), saying=saying)


def test_complex_frames_are_refused(cpu):
    cpu.refuses("render", preset(cpu, np.ones((2, 2), np.complex64)), saying="complex")


def test_only_the_filled_rows_of_a_table_count(wj):
    """Past them lie zeros, or the rows of earlier frames."""
    slices = np.array([np.ones((4, 4)), np.eye(4)], np.float32) * 5
    np.save(wj.folder / "slices.npy", slices)
    keys = {"min": 0, "max": 8, "bins": 8}
    wj.run("render", wj.preset({"r": {"plugin": "read", "file": "slices.npy"},
                                "p": {"plugin": "points", "threshold": 1, "origin": [0, 0, 6], "step": [1, 1, 1]},
                                "h": {"plugin": "histogram", **keys}, "w": SAVE}))
    rows = [[x, y, 6 + z, 5] for z, y, x in np.argwhere(slices)]
    assert np.array_equal(wj.load("h.npy"), [reference(np.array(rows), **keys)])
