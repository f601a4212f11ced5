import math

import numpy as np
import pytest

from support.imaging import Watched
from support.signals import accuracy_db, noise

SAMPLES, BIN = 53, 0.1
BAD = [-1e-300, -0.05, -7, np.nan, np.inf, -np.inf, SAMPLES * BIN + 1e-9, 2 ** 32 * BIN, 1e308]


def double_loop(frames, table, interpolation="linear"):
    image = np.zeros(table[0].size, np.complex128)
    for frame, distances in zip(frames.tolist(), table.reshape(len(table), -1).tolist()):
        for point, distance in enumerate(distances):
            position = distance / BIN
            if interpolation == "floor" and 0 <= position < len(frame):
                image[point] += frame[math.floor(position)]
            if interpolation == "linear" and 0 <= position <= len(frame) - 1:
                below, above = frame[math.floor(position)], frame[math.ceil(position)]
                image[point] += below + position % 1 * (above - below)
    return image.reshape(table.shape[1:])


def awkward_table(*shape):
    """A third of it lies on the borders of bins or a hair beside them, and a tenth is bad."""
    random = np.random.default_rng(3)
    borders = random.integers(0, SAMPLES + 1, shape) * BIN + random.choice([-1e-12, 0, 1e-12], shape)
    table = np.where(random.random(shape) < 1 / 3, borders, random.uniform(0, SAMPLES * BIN, shape))
    return np.where(random.random(shape) < 0.1, random.choice(BAD, shape), table)


def nodes_for(wj, frames, table, **keys):
    np.save(wj.folder / "frames.npy", frames)
    np.save(wj.folder / "table.npy", table)
    return {"r": {"plugin": "read", "file": "frames.npy"},
            "b": {"plugin": "backproject", "distances": "table.npy", "bin": BIN, **keys},
            "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}


def images(wj, frames, table, **keys):
    log = wj.run("render", wj.preset(nodes_for(wj, frames, table, **keys))).stderr
    return wj.load("out.npy"), log


@pytest.mark.parametrize("interpolation", ["floor", "linear"])
@pytest.mark.parametrize("is_complex, points", [(False, (3, 7, 13)), (True, (17, 19))])
def test_it_equals_a_double_loop(wj, interpolation, is_complex, points):
    frames, table = noise(71, SAMPLES), awkward_table(71, *points)
    frames = frames + 1j * noise(71, SAMPLES, seed=2) if is_complex else frames
    out, log = images(wj, frames, table, interpolation=interpolation)
    assert not log and out.dtype == frames.dtype
    assert accuracy_db(out, double_loop(frames, table, interpolation)[None]) > 130


@pytest.mark.parametrize("interpolation", ["floor", "linear"])
def test_bad_distances_read_nothing(wj, interpolation):
    out, log = images(wj, np.full((3, SAMPLES), np.nan), np.tile(BAD, (3, 1)), interpolation=interpolation)
    assert np.array_equal(out, np.zeros((1, len(BAD)))) and "is 'bin' right?" in log


def test_many_angles_lose_no_accuracy(cpu):
    frames = np.full((30000, 2), 0.1, np.float32)
    out, _ = images(cpu, frames, np.zeros((30000, 1), np.int16))
    assert accuracy_db(out, frames[:, :1].sum(0, np.float64)[None]) > 120


def test_dropped_frames_shift_nothing(cpu):
    frames, table = noise(42, SAMPLES), awkward_table(42, 11)
    nodes = nodes_for(cpu, frames, table)
    cpu.run("render", cpu.preset({"r": nodes["r"], "l": {"plugin": "lossy", "every": 7}, **nodes}))
    frames[6::7] = 0
    assert accuracy_db(cpu.load("out.npy"), double_loop(frames, table)[None]) > 120


def test_emit_every_and_repeat(wj):
    frames, table = noise(100, SAMPLES), awkward_table(45, 5)
    out, _ = images(wj, frames, table, emit_every=40, repeat=True)
    spans = [(0, 40), (0, 45), (45, 85), (45, 90), (90, 100)]
    assert accuracy_db(out, np.array([double_loop(frames[first:end], table) for first, end in spans])) > 120


def test_a_pass_that_is_cut_short_does_not_follow_a_whole_one(wj):
    frames, table = noise(100, SAMPLES), awkward_table(45, 5)
    out, log = images(wj, frames, table, repeat=True)
    assert "ended after 10 frames" in log
    assert accuracy_db(out, np.array([double_loop(frames[first:first + 45], table) for first in (0, 45)])) > 120


@pytest.mark.parametrize("count, saying", [(8, "only 8 of the table's 10 angles"), (12, "ended after 10 angles")])
def test_a_table_of_another_length_is_a_warning(cpu, count, saying):
    frames, table = noise(count, SAMPLES), awkward_table(10, 5)
    out, log = images(cpu, frames, table)
    assert saying in log and accuracy_db(out, double_loop(frames, table)[None]) > 120


@pytest.mark.parametrize("frames, table, saying", [
    (np.ones((2, 3, 4)), np.ones((2, 3)), "frames of one axis"), (np.ones((2, 3)), np.ones(2), "two axes or more"),
    (np.ones((2, 3)), np.ones((2, 3), complex), "needs real numbers"),
])
def test_what_does_not_fit_is_refused(cpu, frames, table, saying):
    cpu.refuses("render", cpu.preset(nodes_for(cpu, frames, table)), saying=saying)


@pytest.mark.threads
def test_reset_and_save_behind_a_clutter_that_holds(cpu, cpu_rig):
    frames, table = noise(20, SAMPLES), awkward_table(10, 33)
    nodes = nodes_for(cpu, frames, table)
    nodes["r"] = {"plugin": "frame", "sync": 2, "length": SAMPLES}
    nodes["w"] = {"plugin": "write", "file": "b.npy"}
    nodes["held"] = {"plugin": "clutter", "from": "r", "method": "mean", "frames": "all"}
    nodes["c"] = {**nodes["b"], "repeat": True}
    nodes["v"] = {"plugin": "write", "file": "c.npy"}
    host = cpu_rig.play(cpu.preset(nodes, inputs=2), period=64)
    direct, behind = Watched(host, "b"), Watched(host, "c")

    def play(first, end, angles):
        part = frames[first:end]
        cpu_rig.loop([part.ravel(), np.tile(np.arange(SAMPLES) < 30, len(part))], 0, part.size)
        direct.reaches("angles", angles)

    def reset(name):
        host.osc.command(f"/{name}/reset")
        host.osc.command("/b/reset")
        direct.reaches("angles", 0)

    play(0, 4, angles=4)
    assert accuracy_db(direct.image_after("save"), double_loop(frames[:4], table)) > 120
    reset("held")
    play(4, 10, angles=6)
    assert accuracy_db(direct.next_image(), double_loop(frames[4:10], table[4:])) > 120
    host.osc.command("/held/save")
    assert accuracy_db(behind.next_image(), double_loop(frames[4:10] - frames[4:10].mean(0, float), table[4:])) > 120
    reset("held")
    play(10, 20, angles=10)
    assert accuracy_db(direct.next_image(), double_loop(frames[10:20], table)) > 120
