"""The examples that come with the measured FMCW recordings, as they are. Those of `spectrum` and `camera` are with
those plugins' tests."""

import numpy as np
import pytest

from support import fmcw
from support.program import example, measured


def swapped(cpu, name):
    """The same samples, with left and right exchanged."""
    preset = cpu.preset({"swap": {"plugin": "gain", "from": ["in.2", "in.1"]}}, inputs=2)
    cpu.run("render", preset, "-i", measured(name), "-o", "swapped.wav")
    return "swapped.wav"


def test_the_runner_on_either_channel(wj, cpu):
    wj.run("render", example("runner"), "-i", measured("fmcw/runner.flac"))
    profiles, (_, ranges) = fmcw.load(wj.folder / "runner.npy")
    fmcw.assert_runner(profiles, ranges)
    wj.run("render", example("runner"), "-i", swapped(cpu, "fmcw/runner.flac"), "--period", 100)
    assert np.array_equal(wj.load("runner.npy"), profiles)


def test_the_warehouse_on_either_channel(wj, cpu):
    wj.run("render", example("warehouse"), "-i", measured("fmcw/warehouse-rail.flac"))
    image, (y, x) = fmcw.load(wj.folder / "warehouse.npy")
    fmcw.assert_warehouse(image, y, x)
    wj.run("render", example("warehouse"), "-i", swapped(cpu, "fmcw/warehouse-rail.flac"), "--set",
           f"image/rail/count={fmcw.WAREHOUSE_STOPS}")
    assert np.array_equal(wj.load("warehouse.npy"), image)


def test_the_runners_speed_from_each_triangle(wj):
    """Still echoes at 35.4 and 48.8 m show at 33.3 and 46.5 m on this radar's falling ramp. One ratio does
    not quite fit both, so these speeds are coarser than those from the slope of the track."""
    nodes = {"ramps": {"plugin": "frame", "sync": "auto", "edge": "both", "subsample": True, "length_ms": 19},
             "moving": {"plugin": "clutter"},
             "movers": {"plugin": "range", "waveform": "fmcw", "start_hz": 2408e6, "stop_hz": 2495e6, "fft": 8192,
                        "max_range_m": 100, "targets": 1, "max_speed_mps": 10, "back_slope": 0.947},
             "log": {"plugin": "write", "file": "out.csv"}}
    wj.run("render", wj.preset(nodes, inputs=2), "-i", measured("fmcw/runner.flac"))
    rows = np.genfromtxt(wj.folder / "out.csv", delimiter=",", names=True)
    for at_s, range_m, speed in fmcw.RUNNER:
        near = rows[(np.abs(rows["time_s"] - at_s) < 1) & (rows["range_m"] > 10)]
        assert len(near) > 10 and np.all(near["speed_mps"] * speed > 0)
        assert np.median(near["speed_mps"]) == pytest.approx(speed, abs=0.75)
        # The answers are those of the rising ramp alone, on which Doppler adds 0.58 m for each m/s.
        assert np.median(near["range_m"] + 0.58 * near["speed_mps"]) == pytest.approx(range_m, abs=1.5)
