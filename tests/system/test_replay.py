"""Ramps that were cut by a sync keep their edges in a .npy or a TIFF."""

import resource
import signal

import numpy as np
import pytest

from support import fmcw
from support.program import wait_until
from support.radar import LIGHT_SPEED
from support.signals import RATE

RANGE_M, RAMP = 30.4, 480
PROFILES = {"plugin": "range", "waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.5e9, "fft": 4096, "max_range_m": 60}


def radar(ramps):
    """The beat of a still echo, and the sync."""
    hz, slope, rises = fmcw.sweep(RAMP * np.arange(ramps + 1), ramps * RAMP, 2.4e9, 2.5e9, RATE)
    return np.array([fmcw.beat(hz, slope, [(RANGE_M, 0, 0.5)], RATE).real, rises - 0.5], np.float32)


def recorder(wj, file, edge="both", **keys):
    np.save(wj.folder / "x.npy", radar(20))
    return {"ramps": {"plugin": "frame", "sync": 2, "edge": edge, "length": 450},
            "save": {"plugin": "write", "file": file, "keep": "all", **keys}}


def record(wj, file, edge="both", *options, **keys):
    wj.run("render", wj.preset(recorder(wj, file, edge, **keys), inputs=2), "-i", "x.npy", *options)


def player(wj, source, **keys):
    return wj.preset({"ramps": {"plugin": "read", **source}, "profiles": {**PROFILES, **keys},
                      "save": {"plugin": "write", "file": "out.npy", "keep": "all"}})


def replay(wj, file, **keys):
    """Each ramp's value at the echo, over the true one."""
    wj.run("render", player(wj, {"file": file}, **keys))
    profiles, (_, ranges) = fmcw.load(wj.folder / "out.npy")
    true = 0.25 * np.exp(-4j * np.pi * 2.45e9 * RANGE_M / LIGHT_SPEED)
    return profiles[:, np.abs(ranges - RANGE_M).argmin()] / true


@pytest.mark.parametrize("file, edge, keys", [
    ("r.npy", "both", {"ramp_ms": 10}), ("r.npy", "falling", {}), ("r.tif", "both", {"ramp_ms": 10})])
def test_a_still_echo_has_its_phase_on_every_ramp(wj, file, edge, keys):
    record(wj, file, edge)
    echoes = replay(wj, file, **keys)
    assert len(echoes) == (20 if edge == "both" else 10) and echoes == pytest.approx(1, abs=0.1)


def test_the_rate_and_times_come_back_and_can_be_corrected(cpu):
    """The samples were taken at 48 kHz, and the graph took them for half that."""
    record(cpu, "r.npy", "both", "--rate", RATE // 2)
    (cpu.folder / "link.npy").symlink_to("r.npy")
    for source, triangle_s in ({}, 0.04), ({"sample_hz": RATE}, 0.02):
        cpu.run("render", player(cpu, {"file": "link.npy", **source}, targets=1))
        rows = cpu.load("out.npy")
        assert rows[:, 0] == pytest.approx(RANGE_M, abs=0.05) and rows[:, 1] == pytest.approx(0, abs=0.1)
        assert rows[:, 4] == pytest.approx(triangle_s * np.arange(10), abs=1e-4)


def test_edges_are_never_given_to_other_frames(cpu):
    record(cpu, "r.npy")
    ramps = cpu.load("r.npy")
    for others in ramps[1:], ramps[::2], np.vstack([ramps, ramps]):
        np.save(cpu.folder / "r.npy", others)
        cpu.refuses("render", player(cpu, {"file": "r.npy"}), saying="not the frames whose edges are in")
    np.save(cpu.folder / "r.npy", ramps[:7])
    assert replay(cpu, "r.npy") == pytest.approx(np.ones(7), abs=0.1)
    record(cpu, "r.npy", keep="last")
    assert not (cpu.folder / "r.npy-sync").exists()
    record(cpu, "r1.tif")
    cpu.refuses("check", player(cpu, {"file": "r*.tif"}), saying="r1.tif was cut by a sync")


def test_a_recording_keeps_its_edges_through_a_full_disk_and_a_kill(cpu, cpu_rig):
    (cpu.folder / "r.npy").write_text("old")
    (cpu.folder / "r-2.npy-sync").write_text("left over")
    cpu_rig.start_server(synchronous=False)  # a synchronous one would wait for the killed client
    host = cpu_rig.launch(cpu.preset({"radar": {"plugin": "play", "file": "x.npy", "loop": True},
                                      **recorder(cpu, "r.npy")}))
    host.wait_for_sound()
    wait_until((cpu.folder / "r-2.npy").exists, "the recording")
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (20000, resource.RLIM_INFINITY))
    wait_until(lambda: host.osc.get("/save/dropped")[0] > 2, "a full disk")
    held = len(cpu.load("r-2.npy"))
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: len(cpu.load("r-2.npy")) > held + 20, "more ramps")
    host.process.kill()
    host.wait_for_exit(-signal.SIGKILL)
    are_kept = cpu.load("r-2.npy").any(1)
    echoes = replay(cpu, "r-2.npy", ramp_ms=10)
    assert not are_kept.all() and np.array_equal(echoes != 0, are_kept)
    assert echoes[are_kept] == pytest.approx(1, abs=0.1)
