"""A node that fails ends a render. Live, it is put out of action and the rest plays on."""

import numpy as np
import pytest

from support.program import wait_until

ONE = {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}
FRAMES = {"one": ONE, "cut": {"plugin": "frame", "length": 64}, "bad": {"plugin": "lossy", "end": True},
          "w": {"plugin": "write", "file": "x.npy"}}
FAILURES = [("failed", "bad: it was told to fail"), ("end", "bad: the plugin returned WJ_END")]


@pytest.mark.threads
@pytest.mark.parametrize("status, saying", FAILURES)
def test_a_signal_node_is_silenced_until_the_next_load(wj, rig, status, saying):
    host = rig.play(wj.preset({"one": ONE, "bad": {"plugin": "failing"}, "g": {"plugin": "gain"}}, output=["g", "one"]))

    def fail():
        host.osc.send("/bad/status", status)
        wait_until(lambda: host.osc.status()["failed"] == ["bad"], "the failure")

    with rig.recording([], 2, 480) as result:
        fail()
        host.osc.send("/bad/status", "ok")
        host.wait_for_log(saying)
    assert result[0].max() == 1 and list(result[0][:, -1]) == [0, 1]
    host.osc.command("/host/reload")
    host.wait_for_periods(10)
    assert host.osc.status()["failed"] == [] and np.allclose(rig.loop([], 2, 480), 1)
    fail()
    host.process.terminate()
    host.wait_for_exit(1)


def test_a_frame_node_is_named_too(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(FRAMES))
    wait_until(lambda: host.osc.status()["failed"] == ["bad"], "the failure")
    host.process.terminate()
    host.wait_for_exit(1)


@pytest.mark.parametrize("command", ["render", "bench"])
@pytest.mark.parametrize("status, saying", FAILURES)
def test_a_render_or_a_bench_fails(cpu, command, status, saying):
    preset = cpu.preset({"one": ONE, "bad": {"plugin": "failing", "status": status}})
    output = ["-o", "out.wav"] if command == "render" else []
    assert saying in cpu.run(command, preset, "--duration", 0.1, *output, code=1).stderr


def test_only_a_source_can_end_the_frames(cpu):
    assert "returned WJ_END" in cpu.run("render", cpu.preset(FRAMES), "--duration", 0.1, code=1).stderr
    assert not (cpu.folder / "x.npy").exists()


def test_a_prepared_scene_gets_a_new_node_for_one_that_has_failed_since(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"one": ONE, "bad": {"plugin": "failing"}}))
    host.osc.command("/host/prepare", "preset")
    host.osc.send("/bad/status", "failed")
    wait_until(lambda: host.osc.status()["failed"] == ["bad"], "the failure")
    host.osc.send("/bad/status", "ok")
    host.osc.command("/host/go")
    assert host.osc.status()["failed"] == [] and "it was told to fail" in host.log
