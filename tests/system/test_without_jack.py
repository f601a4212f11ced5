"""A preset of only frame nodes runs live with no JACK server."""

import json

import numpy as np
import pytest

from support.program import wait_until
from support.signals import noise
from support.supervisor import Supervised


def copying(wj, to):
    np.save(wj.folder / "in.npy", noise(3, 4))
    return wj.preset({"source": {"plugin": "read", "file": "in.npy"},
                      "save": {"plugin": "write", "file": to, "keep": "all"}})


def test_the_clock_ends_the_run(wj):
    done = wj.run("run", copying(wj, "out.npy"), "--osc", "off", "--duration", 0.2, "--stats", "stats.json")
    assert "without JACK" in done.stderr
    assert np.array_equal(wj.load("out.npy"), noise(3, 4))
    assert json.loads((wj.folder / "stats.json").read_text())["periods"] == 0


@pytest.mark.threads
def test_loads_go_through_and_a_signal_brings_jack_in(wj, rig):
    host = rig.launch(copying(wj, "a.npy"), "--wait", "0")
    host.wait_for_sound()
    assert host.osc.status()["state"] == "running"
    for name in "b.npy", "c.npy":
        copying(wj, name)
        host.osc.command("/host/reload")
        wait_until((wj.folder / name).exists, name)

    wj.preset({"level": {"plugin": "gain", "gain_db": -20}}, "sound.yaml", inputs=1)
    host.osc.command("/host/load", "sound")
    host.wait_for_log("cannot join JACK yet: no JACK server")
    assert host.osc.status()["state"] == "waiting"
    rig.start_server()
    wait_until(lambda: host.osc.status()["periods"] > 50, "sound")
    assert "warpjack:out_1" in rig.tool("jack_lsp")
    assert np.array_equal(wj.load("c.npy"), noise(3, 4))


def test_the_watchdog_goes_by_the_frame_lane(cpu, cpu_rig):
    np.save(cpu.folder / "in.npy", noise(3, 4))
    (cpu.folder / "stall").touch()
    run = Supervised(cpu_rig, {"source": {"plugin": "read", "file": "in.npy"}, "slow": {"plugin": "stalling"}})
    assert "STATUS=waiting" not in run.until("READY=1")
    run.until_silent_after("STATUS=stuck: the frame lane does not move")
    (cpu.folder / "stall").unlink()
    run.until("WATCHDOG=1")
