"""`range` with `targets`, on random scenes of two to five targets of like strength."""

import numpy as np
import pytest

from support import fmcw
from support.radar import LIGHT_SPEED
from support.signals import RATE

START_HZ, STOP_HZ, RAMP, LENGTH = 2408e6, 2495e6, 960, 912
TRIANGLE_S = 2 * RAMP / RATE
CELL_M = LIGHT_SPEED / (2 * (STOP_HZ - START_HZ)) * RAMP / LENGTH
SHIFT_S = (START_HZ + STOP_HZ) / 2 / (STOP_HZ - START_HZ) * RAMP / RATE  # of a peak, for each m/s
# In these, a peak's partner merges or cancels and leaves it a false one, or a hidden echo has sidelobes.
HARD = [86, 106, 195, 234, 242, 269, 327, 783, 1119, 1379, 1402, 1455, 1551, 1593, 1685, 1727, 1817, 1855, 1979]


def is_iq(seed):
    return seed // 4 % 2 == 1


def scene(seed):
    """The targets, and the sync and beat of a few triangles, of which the last is silent."""
    rng = np.random.default_rng(seed)
    count, fastest, farthest = (rng.choice(each) for each in ([3, 8, 20, 20, 40], [5, 15, 30], [50, 95]))
    targets = []
    while len(targets) < 2 + seed % 4:
        range_m, speed = rng.uniform(3, farthest), rng.uniform(-fastest, fastest) * (rng.random() > 0.15)
        if 2 < range_m + speed * count * TRIANGLE_S < farthest + 3:
            targets.append((range_m, speed, 0.1 * 10 ** (rng.uniform(-1.5, 1.5) / 20)))
    hz, slope, rises = ramps(count + 1)
    echo = fmcw.beat(hz, slope, targets, RATE)
    x = np.array([echo.real, echo.imag][:1 + is_iq(seed)])
    x += 0.01 * rng.uniform(-1, 1, x.shape) * rng.choice([1, 1, 10])
    x[:, -2 * RAMP:] = 0
    return np.array(targets), np.array([rises - 0.5, *x], np.float32)


def ramps(triangles):
    return fmcw.sweep(RAMP * np.arange(2 * triangles + 1), 2 * RAMP * triangles, START_HZ, STOP_HZ, RATE)


def find(cpu, x):
    """Rows of range, speed and triangle."""
    np.save(cpu.folder / "x.npy", x)
    nodes = {"f": {"plugin": "frame", "sync": 1, "edge": "both", "length": LENGTH, "iq": len(x) == 3},
             "p": {"plugin": "range", "waveform": "fmcw", "start_hz": START_HZ, "stop_hz": STOP_HZ, "fft": 4096,
                   "max_range_m": 100, "targets": 6},
             "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}
    cpu.run("render", cpu.preset(nodes, inputs=len(x)), "-i", "x.npy")
    return cpu.load("out.npy")[:, [0, 1, 3]]


@pytest.mark.parametrize("iq", [False, True])
@pytest.mark.parametrize("seeds", [[*HARD, *range(40)], pytest.param(range(20000, 20800), marks=pytest.mark.full)],
                         ids=["hard", "many"])
def test_no_row_is_a_cell_from_every_target(cpu, seeds, iq):
    scenes = {seed: scene(seed) for seed in seeds if is_iq(seed) == iq}
    rows = find(cpu, np.hstack([x for _, x in scenes.values()]))
    first = echoes = 0
    for seed, (targets, x) in scenes.items():
        count = x.shape[1] // (2 * RAMP)
        range_m, speed, triangle = rows[(rows[:, 2] >= first) & (rows[:, 2] < first + count)].T[..., None]
        true_m = targets[:, 0] + targets[:, 1] * (triangle - first + 0.5) * TRIANGLE_S
        off_m = np.maximum(np.abs(range_m - true_m), SHIFT_S * np.abs(speed - targets[:, 1]))
        assert np.all(off_m.min(1) < CELL_M), seed
        first += count
        echoes += (count - 1) * len(targets)
    assert len(rows) > 0.5 * echoes


@pytest.mark.parametrize("sign, braking", [(1, 4), (-1, 0)], ids=["braking", "inverted"])
def test_a_lone_target_keeps_its_rows(cpu, sign, braking):
    """A sync that is upside down turns the sign of the speed."""
    hz, slope, rises = ramps(60)
    time_s = np.arange(len(hz)) / RATE
    path_m = 40 + 10 * time_s - braking * time_s ** 2 / 2
    echo = fmcw.beat(hz, slope, [(path_m, 0, 0.1)], RATE).real
    rows = find(cpu, np.array([sign * (rises - 0.5), echo], np.float32))
    time_s = (rows[:, 2] + (0.5 if sign > 0 else 1)) * TRIANGLE_S
    assert len(rows) >= 50 and rows[:, 1] == pytest.approx(sign * (10 - braking * time_s), abs=0.5)
