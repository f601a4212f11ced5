"""warpjack as a client of a real JACK server."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess

import numpy as np
import pytest

from support.live import Rig, quirks
from support.program import PATIENCE_S, ROOT, TOOLS, wait_until
from support.signals import noise

CHAIN = {"level": {"plugin": "gain", "gain_db": 6}, "safety": {"plugin": "limiter", "ceiling_db": -3}}
LOOKAHEAD = 72


@pytest.mark.threads
@pytest.mark.parametrize("period", [16, 100, 8192])
def test_live_gives_the_same_bits_as_render(wj, rig, period):
    preset, x = wj.preset(CHAIN, inputs=2), noise(2, 12000)
    rig.play(preset, period=period)
    live = rig.loop(x, 2, 12000 + LOOKAHEAD)
    assert np.array_equal(live[:, LOOKAHEAD:], wj.render(preset, x, "--period", period))


def test_a_pipeline_adds_the_latency_that_it_reports(wj, rig):
    host = rig.play(wj.preset({"g": {"plugin": "gain"}}, inputs=1), "--pipeline", 2, period=128)
    x = noise(1, 5000)
    assert np.array_equal(rig.loop(x, 1, 5256)[:, 256:], x)
    assert host.osc.status()["latency_frames"] == 256


def set_off(host, quirk):
    trigger = host.rig.program.folder / quirk
    trigger.touch()
    wait_until(lambda: host.process.poll() or not trigger.exists(), quirk)
    assert host.process.returncode is None, host.log


@pytest.mark.parametrize("environment", [{}, pytest.param(quirks("pipewire"), marks=pytest.mark.plain_build)],
                         ids=["jackd", "pipewire"])
def test_it_makes_the_connections_and_reports_latency_both_ways(cpu, cpu_rig, environment):
    connect = {"in": "system:capture_1-2", "out": ["system:playback_2", "system:playback_1"]}
    cpu_rig.play(cpu.preset(CHAIN, inputs=2, connect=connect), "--name", "rig", environment=environment)
    assert cpu_rig.tool("jack_lsp", "-c", "rig:").split() == [
        "rig:in_1", "system:capture_1", "rig:in_2", "system:capture_2",
        "rig:out_1", "system:playback_2", "rig:out_2", "system:playback_1"]

    def latency(port, mode):
        return int(re.search(mode + r" latency = \[ (\d+)", cpu_rig.tool("jack_lsp", "-l", port))[1])
    wait_until(lambda: latency("rig:out_1", "capture") == latency("system:capture_1", "capture") + LOOKAHEAD
               and latency("rig:in_1", "playback") == latency("system:playback_1", "playback") + LOOKAHEAD,
               "the latency")


def test_a_port_may_be_named_like_a_run(cpu, cpu_rig):
    def wired():
        return cpu_rig.tool("jack_lsp", "-c", "warpjack:").split()
    connect = {"in": "desk:Mic 3-4", "out": ["desk:bus_1-2", "desk:Line 1-2"]}
    host = cpu_rig.play(cpu.preset({"g": {"plugin": "gain"}}, inputs=1, output=["g"] * 3, connect=connect))
    assert "desk:Mic 3-4 is not there" in host.log
    # Only the ports can tell which of the two outputs' names is the run.
    for port, alias in [("capture_2", "Mic 3-4"), ("playback_2", "bus_1"), ("playback_1", "bus_2")]:
        cpu_rig.tool("jack_alias", f"system:{port}", f"desk:{alias}")
    listener = cpu_rig.spawn([TOOLS / "jack_listen", "--wait"], stdin=subprocess.PIPE)
    wait_until(lambda: "listener:in" in cpu_rig.tool("jack_lsp"), "the listener")
    cpu_rig.tool("jack_alias", "listener:in", "desk:Line 1-2")
    wait_until(lambda: wired() == ["warpjack:in_1", "system:capture_2", "warpjack:out_1", "system:playback_2",
                                   "warpjack:out_2", "system:playback_1", "warpjack:out_3", "listener:in"], "the ports")
    listener.communicate(timeout=PATIENCE_S)


@pytest.mark.parametrize("names", ["system:playback_1-2", ["desk:a_1-2", "desk:b"], []])
def test_a_list_of_ports_must_fit_in_some_reading(cpu, names):
    preset = cpu.preset({"g": {"plugin": "gain"}}, inputs=1, connect={"out": names})
    cpu.refuses("check", preset, saying="but the preset has 1 output")


def test_a_missing_port_is_a_warning(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1, connect={"in": "nobody:out"}))
    assert "nobody:out is not there" in host.log


@pytest.mark.plain_build
def test_a_port_with_a_high_id_is_connected_again(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1, connect={"out": "listener:in"}), environment=quirks("high-ids"))
    for _ in range(2):
        listener = cpu_rig.spawn([TOOLS / "jack_listen", "--wait"], stdin=subprocess.PIPE)
        wait_until(lambda: "listener:in" in cpu_rig.tool("jack_lsp", "-c", "warpjack:out_1"), "the connection")
        host.wait_for_periods(20)
        listener.communicate(timeout=PATIENCE_S)


@pytest.mark.plain_build
def test_a_graph_is_never_played_at_another_rate(cpu, cpu_rig):
    np.save(cpu.folder / "ir.npy", np.ones(1, np.float32))
    host = cpu_rig.play(cpu.preset({"room": {"plugin": "convolve", "ir": "ir.npy"}}, inputs=1),
                        environment=quirks("new-rate"))
    assert cpu_rig.loop(noise(1, 2000), 1, 2000).any()
    (cpu.folder / "ir.npy").unlink()  # so that no graph for the new rate can be built
    (cpu.folder / "new-rate").touch()
    host.wait_for_log("ir.npy")
    assert not cpu_rig.loop(noise(1, 2000), 1, 2000).any()


@pytest.mark.plain_build
def test_a_priority_from_rtkit_is_kept_and_does_not_get_us_killed(wj, rig):
    if subprocess.run(["chrt", "--rr", "20", "true"], capture_output=True).returncode:
        pytest.skip("real-time priority is not allowed")
    host = rig.play(wj.preset(CHAIN, inputs=1), environment=quirks("rtkit", "overload"))
    thread = int(re.search(r"in the first process call, on thread (\d+)", host.log)[1])
    assert os.sched_getparam(thread).sched_priority == 20
    set_off(host, "overload")
    host.wait_for_periods(20)
    assert os.sched_getparam(thread).sched_priority == 20


@pytest.mark.plain_build
def test_the_guard_against_that_leaves_the_sound_exact(wj, rig):
    """It interrupts the process thread with signals, also while that builds the context."""
    preset, x = wj.preset(CHAIN, inputs=2), noise(2, 12000)
    host = rig.play(preset, environment=quirks("pipewire", "overload"))
    with rig.recording(x, 2, 12000 + LOOKAHEAD, repeat=False) as live:
        set_off(host, "overload")
    assert np.array_equal(live[0][:, LOOKAHEAD:12000 + LOOKAHEAD], wj.render(preset, x))


@pytest.mark.plain_build
def test_calls_with_no_cycle_behind_them_are_not_played(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1), period=2048, environment=quirks("spin"))
    set_off(host, "spin")
    host.wait_for_periods(2)
    assert host.osc.status()["periods"] < 20000


@pytest.mark.threads
def test_it_can_start_during_freewheel(cpu, cpu_rig):
    """Every period misses this deadline, except in freewheel, which has none."""
    cpu_rig.start_server()
    cpu_rig.tool("jack_freewheel", "y")
    host = cpu_rig.launch(cpu.preset(CHAIN, inputs=2, connect={"out": "system:playback_1-2"}), "--deadline", 0.001)
    host.wait_for_sound()

    def is_never_late():
        before = host.osc.status()["late"]
        host.wait_for_periods(100)
        return host.osc.status()["late"] == before
    wait_until(is_never_late, "it to notice the freewheel")
    cpu_rig.tool("jack_freewheel", "n")
    wait_until(lambda: not is_never_late(), "the deadline to count again")
    wait_until(lambda: "warpjack:out_1" in cpu_rig.tool("jack_lsp", "-c", "system:playback_1"), "the connection")


def test_a_load_during_freewheel_outlasts_it(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1, connect={"out": "system:playback_1"}))
    cpu.preset(CHAIN, "scene.yaml", inputs=2, connect={"out": ["system:playback_2", "system:playback_1"]})
    cpu_rig.tool("jack_freewheel", "y")
    host.osc.command("/host/load", "scene")
    cpu_rig.tool("jack_freewheel", "n")
    wait_until(lambda: cpu_rig.tool("jack_lsp", "-c", "system:playback").split() == [
        "system:playback_1", "warpjack:out_2", "system:playback_2", "warpjack:out_1"], "the scene's connections")
    host.wait_for_periods(10)


@pytest.mark.threads
def test_duration_counts_periods_into_the_stats(wj, rig):
    rig.start_server(100)
    host = rig.launch(wj.preset(CHAIN, inputs=1), "--duration", 0.25, "--stats", "stats.json")
    host.wait_for_exit()
    stats = json.loads((wj.folder / "stats.json").read_text())
    assert set(stats) == {"backend", "periods", "late", "worker_late", "xruns", "latency_frames", "frames_dropped",
                          "failed", "callback_us", "after_us"}
    assert (stats["backend"], stats["periods"], stats["latency_frames"]) == (wj.backend, 120, LOOKAHEAD)
    times = stats["callback_us"]
    assert 0 < times["p50"] <= times["p99"] <= times["p999"] <= times["max"]


def test_sigint_ends_it_cleanly(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1), "--osc", "off", "--stats", "stats.json")
    host.process.send_signal(signal.SIGINT)
    host.wait_for_exit()
    assert json.loads((cpu.folder / "stats.json").read_text())["periods"] > 0


def watch(rig, preset, *arguments):
    report = rig.program.folder / "watch.json"
    host = rig.play(preset, *arguments, period=64,
                    environment={"LD_PRELOAD": str(TOOLS / "watch.so"), "WATCH_REPORT": str(report)})
    for level in range(20):
        host.osc.send("/level/gain_db", -level)
        host.wait_for_periods(30)
    for address, value in [("/room/noise/seed", 2), ("/voices/lanes", 2), ("/room/latency_frames", 9)]:
        host.osc.command(address, value)
        host.wait_for_periods(60)
    host.quit()
    return json.loads(report.read_text()), host.log


@pytest.mark.plain_build
@pytest.mark.parametrize("arguments", [[], ["--deadline", 0.001], ["--deadline", 1, "--pipeline", 2]], ids=str)
def test_the_first_call_builds_the_context_and_no_later_one_allocates_or_locks(wj, rig, arguments):
    seen, log = watch(rig, ROOT / "presets/demo.yaml", *arguments)
    assert seen["sees_itself"], "the watcher is blind"
    assert re.findall(r"in the first process call, on thread (\d+)", log) == [str(seen["thread"])]
    assert seen["calls"] > 600
    assert [caller for caller in seen["callers"] if not caller["library"].startswith("libcuda")] == []
    if wj.backend == "cuda":
        assert (seen["context_at_activate"], seen["context_before_first"]) == (0, 0)
        assert (seen["context_after_first"], seen["context_is_current"]) == (1, 1)


@pytest.mark.plain_build
def test_an_early_context_exists_before_activation(wj, rig):
    seen, log = watch(rig, ROOT / "presets/demo.yaml", "--context", "early")
    assert "first process call" not in log
    assert seen["context_at_activate"] == (1 if wj.backend == "cuda" else -1)


@pytest.mark.parametrize("wait", [0, 0.3])
def test_no_server_is_one_clear_message(cpu, cpu_rig, wait):
    cpu.refuses("run", cpu.preset(CHAIN, inputs=1), "--osc", 0, "--server", cpu_rig.name, "--stats", "stats.json",
                "--wait", wait, code=1, saying=f"no JACK server named '{cpu_rig.name}'")


@pytest.fixture
def desktop_rig(cpu):
    """It has no default jackd and no pw-jack, and something listens where PipeWire would."""
    with Rig(cpu, ["mount"]) as rig, socket.socket(socket.AF_UNIX) as pipewire:
        pipewire.bind(str(cpu.folder / "pipewire-0"))
        pipewire.listen(1000)
        (cpu.folder / "bin").mkdir()
        for name in "nsenter", "env", "jackd", "jack_lsp":
            (cpu.folder / "bin" / name).symlink_to(shutil.which(name))
        rig.environment = {name: value for name, value in rig.environment.items()
                           if not name.startswith(("PIPEWIRE_", "JACK_DEFAULT_SERVER"))}
        rig.environment.update(XDG_RUNTIME_DIR=str(cpu.folder), PATH=str(cpu.folder / "bin"))
        yield rig


def install_pw_jack(rig, script):
    path = rig.program.folder / "bin/pw-jack"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_without_jackd_it_starts_again_under_pw_jack(cpu, desktop_rig):
    install_pw_jack(desktop_rig, 'echo "$@"')
    command = cpu.command("run", cpu.preset(CHAIN, inputs=1), "--osc", "off", "--wait", 0)
    assert sorted(desktop_rig.tool(*command).split()) == sorted(command)
    assert desktop_rig.tool(*cpu.command("doctor")).split() == cpu.command("doctor")


@pytest.mark.parametrize("script, arguments", [(None, []), ('exec "$@"', []), ("exit 0", ["--server", "default"])],
                         ids=["missing", "useless", "unwanted"])
def test_where_it_cannot_take_pw_jack_it_names_it(cpu, desktop_rig, script, arguments):
    if script:
        install_pw_jack(desktop_rig, script)
    host = desktop_rig.launch(cpu.preset(CHAIN, inputs=1), "--wait", 0, *arguments)
    host.wait_for_exit(1)
    assert "PipeWire is: join it with 'pw-jack warpjack'" in host.log


def test_a_jackd_comes_before_pipewire(cpu, desktop_rig):
    install_pw_jack(desktop_rig, "exit 1")
    desktop_rig.name = "default"
    assert "PipeWire" not in desktop_rig.play(cpu.preset(CHAIN, inputs=1)).log


def test_a_busy_port_is_one_clear_message(cpu, cpu_rig):
    cpu_rig.start_server()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        cpu.refuses("run", cpu.preset(CHAIN, inputs=1), "--osc", port, "--server", cpu_rig.name, code=1,
                    saying=[f"127.0.0.1:{port}", "in use"])


def test_a_name_that_is_taken_is_refused(cpu, cpu_rig):
    preset = cpu.preset(CHAIN, inputs=1)
    cpu_rig.play(preset)
    arguments = ["run", preset, "--osc", 0, "--server", cpu_rig.name, "--name"]
    cpu.refuses(*arguments, "warpjack", code=1, saying="already has a client named")
    cpu.refuses(*arguments, cpu_rig.name, saying="with its server")


@pytest.mark.plain_build
def test_it_rejoins_though_libjack_was_busy_with_the_end_of_the_server(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1), environment=quirks("slow-news"))
    (trigger := cpu.folder / "slow-news").touch()
    cpu_rig.server.terminate()
    wait_until(lambda: not trigger.exists(), "the news")
    cpu_rig.server.wait()
    cpu_rig.start_server()
    host.wait_for_log("the JACK server is back")
    host.wait_for_sound()


@pytest.mark.plain_build
def test_it_fails_if_libjack_hangs_so_that_its_service_restarts_it(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1), environment=quirks("no-close"))
    cpu_rig.server.terminate()
    host.wait_for_exit(1)
    assert "only a new process can rejoin" in host.log
