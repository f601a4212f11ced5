import shutil

import numpy as np
import pytest

from support.program import PROGRAM, TOOLS, Program
from support.signals import accuracy_db, noise
from support.tomography import WINDOWS, ramp, spoil


def filtered(wj, cases):
    """Runs each (views, window) in one render."""
    nodes = {}
    for i, (views, window) in enumerate(cases):
        np.save(wj.folder / f"in{i}.npy", views)
        nodes |= {f"in{i}": {"plugin": "read", "file": f"in{i}.npy"},
                  f"ramp{i}": {"plugin": "ramp_filter", "window": window},
                  f"out{i}": {"plugin": "write", "file": f"out{i}.npy", "keep": "all"}}
    wj.run("render", wj.preset(nodes))
    return [wj.load(f"out{i}.npy") for i in range(len(cases))]


def test_sizes_and_windows_reach_110_db(wj):
    cases = [(noise(*shape), "none") for shape in [(16, 484, 512), (67, 13, 509), (3, 2, 3, 257), (5, 1), (3, 4099)]]
    cases += [(noise(71, 131), window) for window in WINDOWS]
    for (views, window), out in zip(cases, filtered(wj, cases)):
        assert accuracy_db(out, ramp(views, window)) > 110, (views.shape, window)


def test_nan_and_infinity_are_filled_and_counted(wj):
    bad, filled = spoil(noise(7, 3, 1301))
    np.save(wj.folder / "in.npy", bad)
    log = wj.run("render", wj.preset({"views": {"plugin": "read", "file": "in.npy"}, "ramp": {"plugin": "ramp_filter"},
                                      "out": {"plugin": "write", "file": "out.npy", "keep": "all"}})).stderr
    assert f"neighbours: {np.count_nonzero(~np.isfinite(bad))} " in log
    assert accuracy_db(wj.load("out.npy"), ramp(filled)) > 110


@pytest.mark.gpu
def test_blocks_of_another_shape_give_the_same_bits(tmp_path):
    (tmp_path / "narrow/gpu").mkdir(parents=True)
    (tmp_path / "lib").symlink_to(PROGRAM.parent / "../lib")  # a bundle's libraries
    shutil.copy(TOOLS / "narrow.so", tmp_path / "narrow/gpu/warpjack-cuda.so")
    programs = [Program(tmp_path, "cuda", path) for path in (PROGRAM, shutil.copy(PROGRAM, tmp_path / "narrow"))]
    cases = [(noise(16, 484, 512), "none"), (noise(67, 13, 509), "hann")]
    for usual, narrow in zip(*(filtered(wj, cases) for wj in programs)):
        assert usual.any() and np.array_equal(usual, narrow)


def test_an_impulse_gives_the_kernel(cpu):
    out, = filtered(cpu, [(np.eye(1, 5, 1), "none")])
    assert np.allclose(out, [-1 / np.pi ** 2, 1 / 4, -1 / np.pi ** 2, 0, -1 / (3 * np.pi) ** 2], atol=1e-7)


@pytest.mark.parametrize("views", [np.ones((2, 8), np.complex64), np.ones((1, 65537), np.float32)])
def test_other_frames_are_refused(cpu, views):
    np.save(cpu.folder / "in.npy", views)
    preset = cpu.preset({"views": {"plugin": "read", "file": "in.npy"}, "ramp": {"plugin": "ramp_filter"},
                         "out": {"plugin": "write", "file": "out.npy"}})
    cpu.refuses("render", preset, saying="real frames with rows of up to 65536")
