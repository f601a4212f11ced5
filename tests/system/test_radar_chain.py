"""From simulated targets to speeds and images through whole chains, with what goes wrong on the way."""

import json

import numpy as np
import pytest
from scipy.signal import lfilter

from support import fmcw
from support.live import end
from support.program import wait_until
from support.radar import LIGHT_SPEED
from support.signals import RATE, noise

KEEP_ALL = {"plugin": "write", "file": "out.npy", "keep": "all"}
SWEEP = {"waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.5e9}
RANGE = {"plugin": "range", **SWEEP, "fft": 4096, "max_range_m": 60}
MOVERS = [{"y": 17.3, "vy": 3.1, "level_db": -12}, {"y": 41.9, "vy": -5.2, "level_db": -24}]


def record(cpu, seconds, **scene):
    return cpu.render({"scene": {"plugin": "targets", **scene}}, None, "--duration", seconds)


def process(wj, x, nodes, *arguments):
    np.save(wj.folder / "x.npy", np.asarray(x, np.float32))
    wj.run("render", wj.preset({**nodes, "w": KEEP_ALL}, inputs=len(x)), "-i", "x.npy", *arguments)
    return fmcw.load(wj.folder / "out.npy")


@pytest.mark.parametrize("iq, polarity", [(False, 1), (True, 1), (False, -1)])
def test_a_triangle_gives_the_sign_of_speed(wj, cpu, iq, polarity):
    x = record(cpu, 0.2, **SWEEP, iq=iq, points=MOVERS)
    x[-1] *= polarity
    frame = {"plugin": "frame", "sync": "auto", "edge": "both", "length_ms": 19, "iq": iq, "invert": polarity < 0}
    rows, _ = process(wj, x, {"f": frame, "p": {**RANGE, "targets": 2}})
    for (ranges, speeds, _, _, times), point in zip(rows.reshape(5, 2, 5).transpose(1, 2, 0), MOVERS):
        assert speeds == pytest.approx([point["vy"]] * 5, abs=0.1)
        assert ranges == pytest.approx(point["y"] + point["vy"] * (times + 0.02), abs=0.1)


def test_an_inverted_sync_that_is_not_declared_turns_the_sign(cpu):
    x = record(cpu, 0.2, **SWEEP, points=MOVERS[:1]) * [[1], [-1]]
    rows, _ = process(cpu, x, {"f": {"plugin": "frame", "sync": 2, "edge": "both", "length_ms": 19},
                               "p": {**RANGE, "targets": 1}})
    assert rows[:, 1] == pytest.approx([-3.1] * 4, abs=0.3)


@pytest.mark.parametrize("scene, frame", [
    ({**SWEEP, "ramp_ms": 2}, {"length_ms": 1.9}),
    ({**SWEEP, "ramp_ms": 2, "iq": True}, {"length_ms": 1.9, "iq": True, "edge": "falling"}),
    ({**SWEEP, "ramp_ms": 2.01}, {"length_ms": 1.9, "subsample": True}),
], ids=["rising", "falling", "subsample"])
def test_a_map_gives_the_sign_of_speed_though_edges_are_missed(wj, cpu, scene, frame):
    x = record(cpu, 0.28, **scene, points=MOVERS)
    period = 2 * scene["ramp_ms"] * RATE / 1000
    x[-1, round(19.75 * period):round(21.75 * period)] = -0.5
    maps, (_, speeds, ranges) = process(wj, x, {"f": {"plugin": "frame", "sync": "auto", "steady": True, **frame},
                                                "p": RANGE, "d": {"plugin": "doppler"}})
    for point in MOVERS:
        near = np.abs(maps[0]) * (np.abs(ranges - point["y"]) < 10)
        row, column = np.unravel_index(near.argmax(), near.shape)
        assert speeds[row] == pytest.approx(point["vy"], abs=speeds[1] - speeds[0])
        assert ranges[column] == pytest.approx(point["y"] + 0.128 * point["vy"], abs=1.5)


@pytest.mark.parametrize("iq", [False, True])
def test_a_sonars_map_gives_the_sign_of_speed(cpu, iq):
    pulse = {"waveform": "pulse", "carrier_hz": 9000, "bandwidth_hz": 4000, "pulse_us": 2000, "wave_speed": 343}
    x = record(cpu, 0.33, **pulse, iq=iq, period_ms=10, points=[{"y": 0.83, "vy": 0.21}])
    maps, (_, speeds, ranges) = process(cpu, x, {"f": {"plugin": "frame", "sync": len(x), "length_ms": 10, "iq": iq},
                                                 "p": {"plugin": "range", **pulse},
                                                 "d": {"plugin": "doppler", "pulses": 32}})
    row, column = np.unravel_index(np.abs(maps[0]).argmax(), maps[0].shape)
    assert (speeds[row], ranges[column]) == (pytest.approx(0.21, abs=0.06), pytest.approx(0.86, abs=0.04))


@pytest.mark.parametrize("burst, keys, maps", [(48, {}, 4), (64, {}, 4), (100, {}, 8), (64, {"hop": 16}, 12)])
@pytest.mark.parametrize("period", [64, 4096])
def test_no_map_spans_the_pause_between_bursts(wj, burst, keys, maps, period):
    """The echo turns an eighth of a turn from pulse to pulse. A last pulse ends the fourth pause."""
    edges = (50 + 100 * np.arange(burst) + (100 * burst + 5237) * np.arange(5)[:, None]).ravel()[:4 * burst + 1]
    echo = np.exp(2j * np.pi * np.arange(edges[-1] + 100) / 800)
    x = np.vstack([np.zeros(len(echo)), echo.real, echo.imag])
    x[0, (edges[:, None] + np.arange(10)).ravel()] = 1
    nodes = {"f": {"plugin": "frame", "sync": 1, "length": 16, "iq": True},
             "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1},
             "d": {"plugin": "doppler", "pulses": 64, "fft": 64, **keys}}
    out, (_, speeds, _) = process(wj, x, nodes, "--period", period)
    powers = np.abs(out[out.any(axis=(1, 2))]).max(axis=2)
    assert "moves" not in json.loads((wj.folder / "out.json").read_text())
    assert speeds[powers.argmax(axis=1)] == pytest.approx([-LIGHT_SPEED / 2e9 * RATE / 800] * len(powers))
    assert len(powers) == maps


@pytest.mark.parametrize("intervals", [np.tile([70, 130], 64), np.random.default_rng(1).integers(80, 121, 128)],
                         ids=["uneven", "jitter"])
def test_pulses_that_are_only_uneven_make_whole_maps(cpu, intervals):
    edges = 50 + np.cumsum(intervals)
    x = np.vstack([np.zeros(edges[-1] + 100), np.ones((2, edges[-1] + 100))])
    x[0, (edges[:, None] + np.arange(10)).ravel()] = 1
    out, _ = process(cpu, x, {"f": {"plugin": "frame", "sync": 1, "length": 16, "iq": True},
                              "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1},
                              "d": {"plugin": "doppler", "pulses": 32}})
    assert np.abs(out).max(axis=(1, 2)) == pytest.approx([2 ** 0.5] * 4)


def test_each_saved_map_keeps_its_own_speed_axis(cpu):
    periods = np.repeat([100, 100, 120, 90], 16)
    edges = 50 + np.cumsum(np.r_[0, periods])
    x = np.vstack([noise(edges[-1] + 10), np.zeros(edges[-1] + 10)])
    x[1, (edges[:, None] + np.arange(10)).ravel()] = 1
    nodes = {"f": {"plugin": "frame", "sync": 2, "length": 64},
             "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1},
             "d": {"plugin": "doppler", "pulses": 16, "fft": 16}}
    for _ in range(2):  # the second run finds the first one's file
        process(cpu, x, nodes)
    moves = json.loads((cpu.folder / "out.json").read_text())["moves"]
    assert [move["frame"] for move in moves] == [0, 2, 3] and not (cpu.folder / "out.npy.json").exists()
    assert [move["step"][0] for move in moves] == pytest.approx(299792458 / 2e9 * RATE / 16 / np.r_[100, 120, 90])


def test_pulses_that_were_buffered_go_by_interval_ms(cpu):
    distances = 20 + 3.1 * 0.004 * np.arange(64)[:, None]
    pulses = np.exp(-4j * np.pi * (2.4e9 + 1e6 * np.arange(32)) * distances / LIGHT_SPEED).ravel()
    maps, (_, speeds, _) = process(cpu, [pulses.real, pulses.imag], {
        "f": {"plugin": "frame", "length": 32, "iq": True},
        "p": {"plugin": "range", "waveform": "stepped", "start_hz": 2.4e9, "step_hz": 1e6},
        "d": {"plugin": "doppler", "interval_ms": 4}})
    assert speeds[np.abs(maps[0]).max(1).argmax()] == pytest.approx(3.1, abs=0.25)


CHIRP = {"waveform": "pulse", "carrier_hz": 1e5, "bandwidth_hz": 2e4, "pulse_us": 500, "wave_speed": 1500}
RAIL = {"start": [-0.189, 0, 0], "step": [0.006, 0, 0], "count": 64}
SCAN = {**CHIRP, "iq": True, "period_ms": 2, "rail": RAIL, "points": [{"x": 0.13, "y": 0.81, "level_db": 0}]}
FOCUS = {"p": {"plugin": "range", **CHIRP, "max_range_m": 1.2},
         "image": {"plugin": "sar", "rail": RAIL, "repeat": True, "x": {"start": -0.2, "step": 0.03, "count": 15},
                   "y": {"start": 0.6, "step": 0.03, "count": 13}}}


def assert_focused(images):
    """The target's pixel is a mean over the pulses, and reaches 1 only if each of them is in its place."""
    assert np.abs(images[:, 7, 11]) == pytest.approx([1] * len(images), abs=0.1)
    assert np.abs(images.mean(0)).argmax() == 7 * 15 + 11


def test_with_an_index_pulses_lost_upstream_move_no_target(wj, cpu):
    x = record(cpu, 0.128, **SCAN).reshape(3, 64, 96)
    x = np.concatenate([x, np.broadcast_to(np.arange(64)[:, None], (1, 64, 96))])
    x = np.delete(x, [0, 1, 9, 20, 21, 22, 23, 40], axis=1).reshape(4, -1)
    assert_focused(process(wj, x, {"f": {"plugin": "frame", "sync": 3, "index": 4, "length": 96, "iq": True},
                                   **FOCUS})[0])


def test_a_simulator_stays_in_step_with_its_frames_while_jack_is_away(cpu, cpu_rig):
    nodes = {"scene": {"plugin": "targets", **SCAN},
             "f": {"plugin": "frame", "from": "scene.1-2", "length": 96, "iq": True}, **FOCUS, "w": KEEP_ALL}
    host = cpu_rig.play(cpu.preset(nodes, output="none"))
    host.wait_for_periods(30)
    end(cpu_rig.server)
    host.wait_for_log("has gone")
    cpu_rig.start_server()
    host.wait_for_periods(60)
    host.quit()
    assert_focused(cpu.load("out.npy")[:3])


@pytest.mark.threads
def test_an_overloaded_frame_lane_changes_no_sound_and_moves_no_target(wj, rig):
    """The frames are so long that the ring holds only 512, which make eight images."""
    nodes = {"level": {"plugin": "gain"}, "scene": {"plugin": "targets", **SCAN},
             "f": {"plugin": "frame", "from": "scene.1-2", "hop": 96, "length": 8192, "iq": True},
             "slow": {"plugin": "lossy", "stall": True}, **FOCUS, "w": KEEP_ALL}
    (wj.folder / "stall").touch()
    rig.start_server(1024)
    host = rig.launch(wj.preset(nodes, inputs=1, output="level"), "--deadline", 1000, "--stats", "stats.json")
    try:
        host.wait_for_sound()
        wait_until(lambda: host.osc.status()["frames_dropped"], "the ring to fill")
        x, before = noise(1, 12000), host.osc.status()["frames_dropped"]
        assert np.array_equal(rig.loop(x, 1, 12000), x)
        dropped = host.osc.status()["frames_dropped"]
        assert dropped - before >= (12000 - 1024) // 96
    finally:
        (wj.folder / "stall").unlink()

    def images_after_the_gap():
        host.osc.command("/w/save")
        host.wait_for_periods(5)
        return (wj.folder / "out.npy").exists() and len(wj.load("out.npy")) > 512 // 64 + 3

    wait_until(images_after_the_gap, "the lane to catch up")
    host.quit()
    assert json.loads((wj.folder / "stats.json").read_text())["frames_dropped"] >= dropped
    assert_focused(wj.load("out.npy"))


@pytest.mark.threads
@pytest.mark.parametrize("period", [64, 100, 1024])
def test_through_jack_a_recording_gives_the_frames_of_a_render(wj, cpu, rig, period):
    """The sync is as a sound card gives it: drooping, clipped and noisy, with its edges between samples."""
    beat, sync = record(cpu, 0.5, **SWEEP, ramp_ms=10.013, points=MOVERS)
    sync = np.clip(1.7 * lfilter([1, -1], [1, -0.9995], sync) + 0.02 * noise(len(sync)), -0.9, 0.9)
    x = np.pad([sync, beat], ((0, 0), (1000, 1000)))
    nodes = {"f": {"plugin": "frame", "sync": "auto", "subsample": True, "length_ms": 9.5},
             "ramps": {**KEEP_ALL, "file": "ramps.npy"}, "moving": {"plugin": "clutter", "from": "f"}, "p": RANGE}
    profiles, _ = process(wj, x, nodes)
    ramps = wj.load("ramps.npy")
    assert len(ramps) == 25
    for name in ["out.npy", "ramps.npy"]:
        (wj.folder / name).unlink()
    host = rig.play(wj.folder / "preset.yaml", period=period)
    rig.loop(x, 0, x.shape[1])
    host.quit()
    assert np.array_equal(wj.load("ramps.npy"), ramps)
    assert np.array_equal(wj.load("out.npy"), profiles)
