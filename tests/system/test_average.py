import json

import numpy as np
import pytest

from support.program import wait_until
from support.signals import accuracy_db, noise

REAL = noise(75, 3 * 101).reshape(75, 3, 101)
COMPLEX = (REAL + 1j * REAL[::-1]).astype(np.complex64)


def means(wj, x, before={}, **keys):
    np.save(wj.folder / "in.npy", x)
    wj.run("render", wj.preset({"r": {"plugin": "read", "file": "in.npy", "interval_ms": 10}, **before,
                                "a": {"plugin": "average", **keys},
                                "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}))
    return wj.load("out.npy")


def running(x, count):
    return np.array([x[max(0, n + 1 - count):n + 1].mean(0, complex if np.iscomplexobj(x) else float)
                     for n in range(len(x))])


@pytest.mark.parametrize("x, power, frames", [(REAL, False, 7), (COMPLEX, False, 40), (REAL, True, 1),
                                              (COMPLEX, True, 7)], ids=["real", "complex", "squares", "power"])
def test_a_running_mean_matches_float64(wj, x, power, frames):
    assert accuracy_db(means(wj, x, frames=frames, power=power), running(np.abs(x) ** 2 if power else x, frames)) > 130
    assert json.loads((wj.folder / "out.json").read_text()).get("power", False) == power


@pytest.mark.parametrize("keys, ends", [({"frames": "all"}, [75]), ({"frames": "all", "emit_every": 25}, [25, 50, 75]),
                                        ({"frames": 9, "emit_every": 35}, [35, 70, 75]),
                                        ({"frames": "all", "emit_every": 1}, range(1, 76))])
def test_when_a_mean_is_emitted(wj, keys, ends):
    expected = running(COMPLEX, 75 if keys["frames"] == "all" else keys["frames"])
    assert accuracy_db(means(wj, COMPLEX, **keys), expected[np.array(ends) - 1]) > 130


def test_a_power_is_not_squared_again(cpu):
    first = {"first": {"plugin": "average", "frames": 1, "power": True}}
    assert accuracy_db(means(cpu, REAL, first, frames=5, power=True), running(REAL ** 2, 5)) > 130


def test_a_huge_frame_and_a_nan_leave_no_trace(wj):
    x = REAL.copy()
    x[3, 0], x[4, 1] = 1e15, np.nan
    out = means(wj, x, frames=6, power=True)
    assert accuracy_db(out[16:], running(REAL ** 2, 6)[16:]) > 130 and not (out < 0).any()


def test_dropped_frames_do_not_count(cpu):
    out = means(cpu, REAL, {"l": {"plugin": "lossy", "every": 7}}, frames=5)
    came = np.arange(75) % 7 != 6
    assert accuracy_db(out[came], running(REAL[came], 5)) > 130


def test_rising_and_falling_ramps_are_kept_apart(cpu):
    x = noise(20, 50)
    signal = np.pad([x.ravel(), np.tile(np.repeat([1, -1], 50), 10)], ((0, 0), (50, 0)), constant_values=-1)
    np.save(cpu.folder / "in.npy", signal.astype(np.float32))
    nodes = {"f": {"plugin": "frame", "sync": 2, "edge": "both", "length": 40},
             "a": {"plugin": "average", "frames": 3}, "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}
    cpu.run("render", cpu.preset(nodes, inputs=2), "-i", "in.npy")
    for kind in (0, 1):
        assert accuracy_db(cpu.load("out.npy")[kind::2], running(x[kind::2, :40], 3)) > 130


def test_live_save_and_reset(wj, rig):
    x = noise(2, 5, 64)
    nodes = {"f": {"plugin": "frame", "sync": 2, "length": 64},
             "a": {"plugin": "average", "frames": "all", "emit_every": 5}, "w": {"plugin": "write", "file": "out.npy"}}
    host, out = rig.play(wj.preset(nodes, inputs=2), period=64), wj.folder / "out.npy"
    for frames in x:
        rig.loop([frames.ravel(), np.tile(np.arange(64) < 32, 5)], 0, frames.size)
        for trigger in ("save", "reset"):
            wait_until(out.exists, "the mean")
            assert accuracy_db(np.load(out), frames.mean(0, float)) > 130
            out.unlink()
            host.osc.send(f"/a/{trigger}")
        host.osc.status()
