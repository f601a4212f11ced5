"""Frames come through the stages of a render whole and in order, however large they are."""

import resource
import signal
import tempfile

import numpy as np
import pytest

from support.signals import noise

BEAMS = {"parallel": {"beam": "parallel"},
         "fan": {"beam": "fan", "source_distance": 90, "source_detector_distance": 140},
         "cone": {"beam": "cone", "source_distance": 190, "source_detector_distance": 240}}


def copy_of(wj, frames, writers=1, **keys):
    np.save(wj.folder / "in.npy", frames)
    outputs = {f"out{i}": {"plugin": "write", "from": "frames", "file": f"out{i}.npy", **keys} for i in range(writers)}
    return wj.preset({"frames": {"plugin": "read", "file": "in.npy"}, **outputs})


@pytest.mark.parametrize("kind", ["<f4", "<i2", ">i2", "u1", "<u4", "<f8", "<c16"])
def test_many_batches_of_any_type_arrive_in_order(wj, kind):
    frames = np.random.default_rng(1).integers(0, 250, (20_011 if wj.backend == "cuda" else 1_013, 523)).astype(kind)
    frames -= 100 * (frames.dtype.kind != "u")
    wj.run("render", copy_of(wj, frames, keep="all"))
    assert np.array_equal(wj.load("out0.npy"), frames)


def test_more_writers_than_get_a_thread_all_get_every_frame(wj):
    frames = noise(700, 33).astype(np.float32)
    wj.run("render", copy_of(wj, frames, writers=11, keep="all"))
    assert all(np.array_equal(wj.load(f"out{i}.npy"), frames) for i in range(11))


@pytest.mark.parametrize("keep, place", [("last", None), ("all", "/dev/shm")])
def test_frames_of_over_64_mb_are_written_in_pieces(wj, keep, place):
    """A file on tmpfs is filled through a mapping."""
    frames = np.random.default_rng(1).integers(0, 256, (2, 4099, 4101), np.uint8)
    with tempfile.TemporaryDirectory(dir=place) as folder:
        wj.run("render", copy_of(wj, frames, keep=keep, file=f"{folder}/out.npy"))
        assert np.array_equal(np.load(f"{folder}/out.npy"), frames if keep == "all" else frames[-1])


@pytest.mark.parametrize("count", [70, 5000])
def test_a_disk_that_fills_behind_the_lane_fails_the_render_and_keeps_the_old_file(cpu, count):
    """With 70 frames it is the last batch that fails."""
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (68 * 400, 68 * 400))

    preset = copy_of(cpu, noise(count, 100).astype(np.float32), keep="all")
    (cpu.folder / "out0.npy").write_text("old")
    done = cpu.run("render", preset, code=1, preexec_fn=limit_files)
    assert "out0: cannot write" in done.stderr and (cpu.folder / "out0.npy").read_text() == "old"


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize("memory_mb", [0, 1.3])
def test_a_volume_made_in_slabs_is_the_one_made_whole(wj, beam, memory_mb):
    """At 0 each group of views makes a pass; at 1.3 several wait. The 75 slices make three slabs."""
    np.save(wj.folder / "in.npy", noise(150, 75, 9).astype(np.float32))
    keys = {"plugin": "tomo", "from": "frames", "views": 150, "size": [67, 65, 75], "voxel": 0.1, "emit_every": 130,
            **BEAMS[beam]}
    done = wj.run("render", wj.preset({
        "frames": {"plugin": "read", "file": "in.npy"},
        "whole": keys, "a": {"plugin": "write", "file": "whole.npy", "keep": "all"},
        "slabs": {**keys, "memory_mb": memory_mb}, "b": {"plugin": "write", "file": "slabs.npy", "keep": "all"}}))
    assert done.stderr.count("made 32 slices at a time") == 1
    whole = wj.load("whole.npy")
    assert len(whole) == 2 and np.all(np.abs(whole).max(axis=(2, 3)) > 0)
    assert np.array_equal(wj.load("slabs.npy"), whole)
