"""warpjack as a client of a real JACK server."""

import json
import re
import signal
import socket

import numpy as np
import pytest

from support.program import ROOT, TOOLS, wait_until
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


def test_it_makes_the_connections_and_reports_latency_both_ways(cpu, cpu_rig):
    connect = {"in": "system:capture_1-2", "out": ["system:playback_2", "system:playback_1"]}
    cpu_rig.play(cpu.preset(CHAIN, inputs=2, connect=connect), "--name", "rig")
    assert cpu_rig.tool("jack_lsp", "-c", "rig:").split() == [
        "rig:in_1", "system:capture_1", "rig:in_2", "system:capture_2",
        "rig:out_1", "system:playback_2", "rig:out_2", "system:playback_1"]

    def latency(port, mode):
        return int(re.search(mode + r" latency = \[ (\d+)", cpu_rig.tool("jack_lsp", "-l", port))[1])
    wait_until(lambda: latency("rig:out_1", "capture") == latency("system:capture_1", "capture") + LOOKAHEAD
               and latency("rig:in_1", "playback") == latency("system:playback_1", "playback") + LOOKAHEAD,
               "the latency")


def test_a_missing_port_is_a_warning(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CHAIN, inputs=1, connect={"in": "nobody:out"}))
    assert "nobody:out is not there" in host.log


@pytest.mark.threads
def test_duration_counts_periods_into_the_stats(wj, rig):
    rig.start_server(100)
    host = rig.launch(wj.preset(CHAIN, inputs=1), "--duration", 0.25, "--stats", "stats.json")
    host.wait_for_exit()
    stats = json.loads((wj.folder / "stats.json").read_text())
    assert set(stats) == {"backend", "periods", "late", "xruns", "latency_frames", "frames_dropped", "callback_us"}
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
