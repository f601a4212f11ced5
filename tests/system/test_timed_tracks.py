"""Tracks of `sar` that have a row for each time, and not for each pulse."""

import numpy as np
import pytest

from support import radar
from support.imaging import Watched
from support.signals import RATE, accuracy_db, noise

X, Y = {"start": -3, "step": 0.3, "count": 21}, {"start": 8, "step": 0.3, "count": 19}
PULSES = noise(100, 60) + 1j * noise(100, 60, seed=2)
PLACES = np.random.default_rng(1).uniform(-1, 1, (6, 4))
PARTS = np.array([0, 0.13, 0.4, 0.45, 0.8, 1])


def nodes_for(wj, times, header="time_s", interval_ms=10, **keys):
    np.save(wj.folder / "pulses.npy", PULSES)
    np.savetxt(wj.folder / "track.csv", np.c_[times, PLACES], "%.17g", ",", header=f"{header},x,y,z,reference_range",
               comments="")
    return {"r": {"plugin": "read", "file": "pulses.npy", **({"interval_ms": interval_ms} if interval_ms else {})},
            "p": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 4e6, "fft": 512},
            "s": {"plugin": "sar", "x": X, "y": Y, "track": "track.csv", **keys},
            "w": {"plugin": "write", "file": "s.npy", "keep": "all"}}


def expected(pulses, times, at):
    track = np.stack([np.interp(at, times, column) for column in PLACES.T], 1)
    return radar.focus(*radar.profiles(pulses, 512, 4e6), track, 1e9, X, Y)


@pytest.mark.parametrize("header, scale, start_s", [("time_s", 1, 0), ("Time (ms)", 1000, 345600)])
def test_each_pulse_lies_between_two_rows(wj, header, scale, start_s):
    """The first and the last pulse fall on the track's ends."""
    times = 0.99 * PARTS
    nodes = nodes_for(wj, (times + start_s) * scale, header, track_start_s=start_s)
    assert not wj.run("render", wj.preset(nodes)).stderr
    assert accuracy_db(wj.load("s.npy"), expected(PULSES, times, np.arange(100) / 100)[None]) > 75


def test_pulses_outside_the_track_are_left_out_and_lost_ones_shift_nothing(cpu):
    times, n = 0.205 + 0.5 * PARTS, np.array([n for n in range(21, 71) if n % 7 != 6])
    nodes = nodes_for(cpu, times)
    log = cpu.run("render", cpu.preset({"r": nodes["r"], "l": {"plugin": "lossy", "every": 7}, **nodes})).stderr
    assert "first row at 0.205 s: 18" in log and f"ended after {len(n)} pulses" in log
    assert accuracy_db(cpu.load("s.npy"), expected(PULSES[n], times, n / 100)[None]) > 75


def test_a_last_pass_with_one_pulse_fewer_is_whole(cpu):
    nodes = nodes_for(cpu, 0.3333 * PARTS, repeat=True)
    assert "warning" not in cpu.run("render", cpu.preset(nodes)).stderr and len(cpu.load("s.npy")) == 3


def test_a_track_repeats_after_its_span(cpu):
    cpu.run("render", cpu.preset(nodes_for(cpu, 0.4 * PARTS, repeat=True)))
    passes = [expected(part, 0.4 * PARTS, np.arange(len(part)) / 100) for part in np.split(PULSES[:80], 2)]
    assert accuracy_db(cpu.load("s.npy"), np.array(passes)) > 75


def test_pulses_without_times_need_a_row_each(cpu):
    preset = cpu.preset(nodes_for(cpu, PARTS, interval_ms=None))
    cpu.refuses("render", preset, saying="track.csv has times, but the pulses have none")
    np.save(cpu.folder / "pulses.npy", PULSES[:6])
    cpu.run("render", preset)
    assert accuracy_db(cpu.load("s.npy"), expected(PULSES[:6], PARTS, PARTS)[None]) > 75


@pytest.mark.parametrize("times, keys, saying", [
    (PARTS + 1.7e9, {}, "runs from 1700000000 to 1700000001 s after the input's start; give 'track_start_s'"),
    ([0, 1, 2, 2, 3, 4], {}, "row 4 has 2 s after 2 s"),
    (PARTS, {"track_start_s": 1, "header": "speed"}, "needs a 'track' with a column time_s")])
def test_times_that_cannot_be_right_are_refused(cpu, times, keys, saying):
    cpu.refuses("render", cpu.preset(nodes_for(cpu, times, **keys)), saying=saying)


def test_live_a_reset_starts_an_ended_track_again(cpu, cpu_rig):
    times, step_s = 0.0607 * PARTS, 60 / RATE
    nodes = {**nodes_for(cpu, times), "r": {"plugin": "frame", "iq": True, "sync": 3, "length": 60}}
    nodes["w"]["keep"] = "last"
    nodes["all"] = {"plugin": "sar", "from": "p", "x": X, "y": Y, "rail": {"start": [0, 0, 0], "step": [0, 0, 0]}}
    nodes["other"] = {"plugin": "write", "file": "all.npy"}
    host = cpu_rig.play(cpu.preset(nodes, inputs=3), period=64)
    signal = [PULSES.real.ravel(), PULSES.imag.ravel(), np.tile(np.arange(60) < 30, 100)]
    cpu_rig.loop(signal, 0, PULSES.size)
    host.wait_for_log("the track ended")
    Watched(host, "all").reaches("pulses", 100)
    watched = Watched(host, "s")
    watched.count = host.osc.get("/s/images")[0]
    host.osc.send("/s/reset")
    host.osc.send("/all/reset")
    Watched(host, "all").reaches("pulses", 0)
    cpu_rig.loop(signal, 0, PULSES.size)
    assert accuracy_db(watched.next_image(), expected(PULSES[:49], times, np.arange(49) * step_s)) > 70
