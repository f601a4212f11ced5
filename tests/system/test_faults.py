"""JACK servers that come and go, and GPUs that are late or fail."""

import os
import resource
import signal
import time

import numpy as np
import pytest

from support.live import end
from support.program import wait_until
from support.signals import assert_no_click, tone

DC = {"dc": {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}, "level": {"plugin": "gain"},
      "room": {"plugin": "convolve", "ir": "h.npy"}}
COUNTER = {"count": {"plugin": "accumulator", "increment": 1, "limit": 1e9}, "f": {"plugin": "faulty"}}

ROUNDS = 5 if os.environ.get("WARPJACK_TEST_SANITIZED") else 20  # five take every path, and CI has a time limit


def dc_preset(wj, **top):
    np.save(wj.folder / "h.npy", np.eye(1, 48000, 100))
    return wj.preset(DC, **top)


def wait_for_level(rig, level):
    """An asynchronous server on a busy machine may spoil any period, so one good one is enough."""
    wait_until(lambda: np.isclose(rig.loop([], 1, 1024), level, rtol=1e-4).sum() >= 64, "the level")


def report(what, seconds):
    print(f"\n{what}: sound was back after {np.median(seconds):.2f} s, at worst {max(seconds):.2f} s")


def test_20_restarts_bring_back_sound_values_and_connections(wj, rig):
    """Run alone with -s, this also measures how long it takes from the start of jackd."""
    rig.start_server(synchronous=False)
    host = rig.play(dc_preset(wj, inputs=1, connect={"out": "system:playback_2"}))
    rig.tool("jack_connect", "system:capture_2", "warpjack:in_1")
    seconds = []
    for turn in range(ROUNDS):
        host.osc.send("/level/gain_db", -turn)
        host.wait_for_periods(10)
        rig.server.send_signal(signal.SIGTERM if turn % 5 == 4 else signal.SIGKILL)
        rig.server.wait()
        wait_until(lambda: host.osc.status()["state"] == "waiting", "it to notice")
        host.osc.send("/room/gain_db", turn % 3)
        start = time.monotonic()
        rig.start_server([256, 256, 100][turn % 3], [48000, 44100][2 * turn // ROUNDS], synchronous=False)
        host.wait_for_periods(1)
        seconds.append(time.monotonic() - start)
        wait_until(lambda: rig.tool("jack_lsp", "-c", "warpjack:").split()
                   == ["warpjack:in_1", "system:capture_2", "warpjack:out_1", "system:playback_2"], "the connections")
        wait_for_level(rig, 10 ** ((turn % 3 - turn) / 20))
    assert "44100 Hz" in host.log
    report(f"{wj.backend}, restarts", seconds)
    host.quit()


@pytest.mark.threads
def test_20_period_changes_bring_back_sound_and_values(wj, rig):
    rig.start_server(synchronous=False)
    host = rig.play(dc_preset(wj))
    seconds = []
    for turn, period in enumerate([64, 1024, 128, 4096, 32] * (ROUNDS // 5)):
        host.osc.send("/level/gain_db", -turn)
        start = time.monotonic()
        rig.tool("jack_bufsize", period)
        wait_until(lambda: host.log.count("playing") == turn + 2, "the new graph")
        seconds.append(time.monotonic() - start)
        assert f"period {period}," in host.log.splitlines()[-1]
        wait_for_level(rig, 10 ** (-turn / 20))
    report(f"{wj.backend}, period changes", seconds)


@pytest.mark.threads
def test_a_server_that_starts_late_is_joined_with_the_values_sent_meanwhile(cpu, cpu_rig):
    port = cpu_rig.free_port()
    host = cpu_rig.launch(dc_preset(cpu), "--wait", "forever", "--osc", port, "--deadline", "none")
    host.wait_for_log("no JACK server.*waiting")
    host.port = port
    early = host.client()
    assert early.status()["state"] == "waiting"
    early.send("/level/gain_db", -20)
    cpu_rig.start_server(synchronous=False)
    host.wait_for_sound()
    wait_for_level(cpu_rig, 0.1)

    end(cpu_rig.server)
    wait_until(lambda: early.status()["state"] == "waiting", "it to notice")
    for _ in range(12):
        early.command("/host/reload")
    host.quit()


def test_a_port_in_connect_is_joined_whenever_it_appears(cpu, cpu_rig):
    cpu_rig.play(dc_preset(cpu, connect={"out": "other:in_1"}))
    sink = cpu.preset({"g": {"plugin": "gain"}}, name="sink.yaml", inputs=1)
    for _ in range(2):
        other = cpu_rig.play(sink, "--name", "other")
        wait_until(lambda: "other:in_1" in cpu_rig.tool("jack_lsp", "-c", "warpjack:"), "the connection")
        other.quit()


def test_freewheel_waits_for_every_period_and_frame(wj, rig):
    nodes = {"count": COUNTER["count"], "f": {"plugin": "frame", "length": 2048, "hop": 4},
             "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6, "fft": 16384}}
    rig.start_server()
    host = rig.launch(wj.preset(nodes, output="count"), "--deadline", 0.001)
    host.wait_for_sound()
    with rig.recording([], 1, 0) as result:
        rig.tool("jack_freewheel", "y")
        host.wait_for_periods(10)
        before = host.osc.status()["frames_dropped"]
        host.wait_for_periods(100)
        assert host.osc.status()["frames_dropped"] == before
        rig.tool("jack_freewheel", "n")
    breaks = np.flatnonzero(np.r_[True, np.diff(result[0][0]) != 1, True])
    assert np.diff(breaks).max() >= 100 * 256


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_fades_out_and_finishes_the_files(cpu, cpu_rig, number):
    nodes = {"g": {"plugin": "gain"}, "f": {"plugin": "frame", "length": 480},
             "w": {"plugin": "write", "file": "all.npy", "keep": "all"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1, output="g"), period=64)
    with cpu_rig.recording(tone() + 1, 1, 480) as result:
        host.process.send_signal(number)
        host.wait_for_exit()
    assert_no_click(result[0])
    assert not result[0][:, -480:].any() and len(cpu.load("all.npy")) >= 25


def test_a_file_that_cannot_be_written_does_not_stop_the_sound(cpu, cpu_rig):
    (cpu.folder / "out").mkdir()
    nodes = {"g": {"plugin": "gain"}, "f": {"plugin": "frame", "length": 480},
             "w": {"plugin": "write", "file": "out/last.npy"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1, output="g"))
    (cpu.folder / "out").rename(cpu.folder / "away")
    host.wait_for_log("w: cannot write")
    assert cpu_rig.loop([[1]], 1, 1)[0, 0] == 1
    (cpu.folder / "out").mkdir()
    wait_until((cpu.folder / "out/last.npy").exists, "the file")


def test_a_recorder_that_fails_keeps_its_frames_and_stops_no_other(cpu, cpu_rig):
    nodes = {"count": COUNTER["count"], "often": {"plugin": "frame", "length": 256},
             "big": {"plugin": "write", "file": "big.npy", "keep": "all"},
             "seldom": {"plugin": "frame", "from": "count", "length": 1, "hop": 4800},
             "small": {"plugin": "write", "file": "small.npy", "keep": "all"}}
    host = cpu_rig.play(cpu.preset(nodes))
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (200000, resource.RLIM_INFINITY))
    host.wait_for_log("big: cannot write")
    host.wait_for_periods(100)
    host.process.terminate()
    host.wait_for_exit(1)
    big, small = cpu.load("big.npy").ravel(), cpu.load("small.npy")
    assert np.array_equal(big, np.arange(len(big)) + 1) and small.max() > big.max() > 0


def test_a_state_folder_that_has_gone_stops_no_rebuild(cpu, cpu_rig):
    (cpu.folder / "state").mkdir()
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(dc_preset(cpu), "--state", "state/s.json")
    (cpu.folder / "state").rename(cpu.folder / "away")
    cpu_rig.tool("jack_bufsize", 128)
    host.wait_for_log("period 128")
    host.osc.command("/host/reload")
    (cpu.folder / "state").mkdir()


@pytest.mark.plain_build
@pytest.mark.plain_build
def test_a_server_that_froze_before_it_was_joined_cannot_keep_it_from_stopping(cpu, cpu_rig):
    cpu_rig.start_server(synchronous=False)
    cpu_rig.server.send_signal(signal.SIGSTOP)
    try:
        host = cpu_rig.launch(dc_preset(cpu), "--wait", "forever")
        host.wait_for_log("does not answer; waiting")
        host.quit()
    finally:
        cpu_rig.server.kill()


def test_a_server_name_that_libjack_cannot_take_is_refused(cpu):
    cpu.refuses("run", dc_preset(cpu), "--osc", "off", "--server", "x" * 400, saying="at most 255 characters")


def play_counter(rig, *arguments):
    rig.start_server(256)
    host = rig.launch(rig.program.preset(COUNTER), "--state", "state.json", *arguments)
    host.wait_for_sound()
    return host


def cause(host, fault, stall_ms=0):
    for key, value in [("fault", fault), ("stall_ms", stall_ms), ("count", 1)]:
        host.osc.send(f"/f/{key}", value)


@pytest.mark.gpu
def test_an_overrun_dies_away_and_is_caught_up(gpu_rig):
    host = play_counter(gpu_rig)
    with gpu_rig.recording([], 1, 48000) as result:
        host.wait_for_periods(200)  # the first may be late on a busy card
        cause(host, "stall", 120)
    out = result[0][0].astype(float)
    offset = out - np.arange(len(out))
    assert (out[48000:] == 0).any() and np.diff(out).min() > -0.02 * out.max()
    assert np.median(offset[:48000]) == np.median(offset[-24000:]), "no input was lost, and no latency gained"


@pytest.mark.gpu
def test_a_long_overrun_resets_the_nodes(gpu_rig):
    host = play_counter(gpu_rig)
    with gpu_rig.recording([], 1, 4800) as result:
        host.wait_for_periods(400)
        cause(host, "stall", 600)
        host.wait_for_log("fell too far behind")
    assert 0 < result[0][0, -4800:].max() < result[0].max()


@pytest.mark.gpu
def test_a_pipeline_hides_an_overrun(gpu_rig):
    host = play_counter(gpu_rig, "--pipeline", 40)
    with gpu_rig.recording([], 1, 48000) as result:
        cause(host, "stall", 60)
    assert (np.diff(result[0][0, 40 * 256:]) == 1).all()


@pytest.mark.gpu
@pytest.mark.parametrize("fault, saying", [("trap", "CUDA failed"), ("stall", "not finished a period for a second")])
def test_a_lost_gpu_saves_the_state_and_exits_for_a_restart(gpu_rig, fault, saying):
    host = play_counter(gpu_rig, "--stats", "stats.json")
    with gpu_rig.recording([], 1, 4800) as result:
        host.osc.send("/count/increment", 3)
        cause(host, fault, 1e6)
        host.wait_for_exit(1)
    assert saying in host.log and (gpu_rig.program.folder / "stats.json").exists()
    assert not result[0][:, -4800:].any()

    again = gpu_rig.play("preset.yaml", "--state", "state.json", "--backend", "auto", "--set", "f/count=0",
                         environment={"CUDA_VISIBLE_DEVICES": ""})
    assert again.osc.status()["backend"] == "cpu" and again.osc.get("/count/increment") == [3]
