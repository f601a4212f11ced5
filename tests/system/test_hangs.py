"""Whatever else hangs, OSC is answered, the status is true, and a stop finishes the files."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest

from support import osc
from support.program import PATIENCE_S, wait_until
from support.signals import read_wav

NODES = {"count": {"plugin": "accumulator", "increment": 1, "limit": 1e9},
         "tape": {"plugin": "record", "file": "take.wav"},
         "odd": {"plugin": "failing", "isolate": False},
         "cut": {"plugin": "frame", "from": "count", "length": 64}, "slow": {"plugin": "stalling", "isolate": False}}


@pytest.fixture
def host(cpu, cpu_rig):
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(cpu.preset(NODES, output="odd"), "--stats", "stats.json")
    host.wait_for_periods(20)
    return host


def check_that_it_answers_and_stops(program, host, state, code):
    wait_until(lambda: host.osc.status()["state"] == state, state)
    host.osc.command("/host/mute", 1)
    host.process.terminate()
    host.wait_for_exit(code)
    periods = json.loads((program.folder / "stats.json").read_text())["periods"]
    take = read_wav(program.folder / "take.wav")[-1].ravel()
    assert len(take) >= periods * 256 and np.array_equal(take, np.arange(len(take)) + 1)


@pytest.mark.plain_build
def test_a_server_that_freezes_while_ports_change(cpu, cpu_rig, host):
    cpu_rig.callback(cpu_rig.server.kill)
    cpu_rig.server.send_signal(signal.SIGSTOP)
    os.waitpid(cpu_rig.server.pid, os.WUNTRACED)
    cpu.preset(NODES, output=["odd", "odd"])
    host.osc.send("/host/reload")
    check_that_it_answers_and_stops(cpu, host, "stalled", 0)


def test_values_behind_a_cue_wait_for_its_scene_whoever_else_cues(cpu, cpu_rig):
    cpu.preset({"g": {"plugin": "gain"}, "slow": {"plugin": "failing"}}, name="next.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"g": {"plugin": "gain", "gain_db": -40}}, inputs=1))
    other = host.client()
    (cpu.folder / "stall-load").touch()
    host.osc.send("/host/prepare", "next")
    host.osc.send("/host/go")
    other.send("/host/go")
    host.osc.send("/g/gain_db", -3)
    assert host.client().get("/g/gain_db") == [-40]
    (cpu.folder / "stall-load").unlink()
    assert host.osc.get("/g/gain_db") == [-3]


def test_a_load_that_never_ends(cpu, host):
    (cpu.folder / "stall-load").touch()
    cpu.preset({"new": {"plugin": "failing"}}, inputs=1)
    host.osc.send("/host/reload")
    host.wait_for_log("stalling")
    check_that_it_answers_and_stops(cpu, host, "running", 0)


@pytest.mark.plain_build
@pytest.mark.parametrize("file, state, reloads", [("stall-process", "stalled", False), ("stall", "running", False),
                                                  pytest.param("stall", "running", True, marks=pytest.mark.full)])
def test_a_plugin_that_never_returns(cpu, cpu_rig, file, state, reloads):
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.launch(cpu.preset(NODES, output="odd"), "--stats", "stats.json")
    host.wait_for_sound()
    host.wait_for_periods(20)
    (cpu.folder / file).touch()
    host.wait_for_log("stalling")
    if reloads:
        host.osc.command("/host/reload")
    check_that_it_answers_and_stops(cpu, host, state, 1)


@pytest.mark.plain_build
def test_a_plugin_that_never_returns_from_derive(cpu, host):
    (cpu.folder / "stall-derive").touch()
    host.osc.send("/odd/status", "failed")
    host.wait_for_log("odd: .*'derive' has not returned")
    assert host.osc.status()["failed"] == ["odd"]
    check_that_it_answers_and_stops(cpu, host, "running", 1)


def test_a_log_that_nobody_reads_stops_nothing(cpu, cpu_rig):
    cpu_rig.start_server()
    command = cpu.command("run", cpu.preset({"g": {"plugin": "gain"}}, inputs=1), "--osc", "0")
    process = cpu_rig.spawn(command, stderr=subprocess.PIPE, text=True)
    port = next(int(line.split(":")[-1]) for line in process.stderr if "listening for OSC" in line)
    client = osc.Client(port)
    with client.socket:
        for _ in range(500):
            client.refused("/host/load", "x" * 200)
        client.command("/host/mute", 1)
        os.read(process.stderr.fileno(), 1 << 20)
        client.command("/host/reload")
    process.terminate()
    assert "the log was not being read" in process.stderr.read() and process.wait(PATIENCE_S) == 0


def test_nor_does_a_terminal(cpu, cpu_rig):
    cpu_rig.start_server()
    screen, terminal = map(cpu_rig.enter_context, map(os.fdopen, os.openpty()))
    command = cpu.command("run", cpu.preset({"g": {"plugin": "gain"}}, inputs=1), "--osc", "0")
    process = cpu_rig.spawn(command, stderr=terminal)
    client = osc.Client(next(int(line.split(":")[-1]) for line in screen if "listening for OSC" in line))
    with client.socket:
        for _ in range(500):
            client.refused("/host/load", "x" * 200)
    process.terminate()
    assert process.wait(PATIENCE_S) == 0
