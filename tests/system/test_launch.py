"""Periods that are launched ahead on a GPU."""

import signal
import time

import numpy as np
import pytest

pytestmark = pytest.mark.gpu

COUNTER = {"plugin": "accumulator", "increment": 1, "limit": 2**24}
LAUNCHES = pytest.mark.parametrize("launch", ["ahead", "in-period"])


def test_a_period_that_does_not_come_in_time_changes_no_node(gpu_rig):
    """The GPU stops waiting after 51 ms, so these pauses fall before that, after it, and right on it."""
    host = gpu_rig.play(gpu_rig.program.preset({"count": COUNTER}), period=64)
    with gpu_rig.recording([], 1, 4800) as result:
        for pause_s in [0.02, 0.3, *np.linspace(0.049, 0.052, 20)]:
            gpu_rig.server.send_signal(signal.SIGSTOP)
            time.sleep(pause_s)
            gpu_rig.server.send_signal(signal.SIGCONT)
            host.wait_for_periods(3)
    assert (np.diff(result[0][0]) == 1).all() and "ahead" not in host.log


@LAUNCHES
@pytest.mark.parametrize("lanes", [3, 700, 30000])
def test_values_and_resets_of_any_size_land_together(gpu_rig, launch, lanes):
    """The GPU fetches a few kilobytes of them itself, and more go through the driver."""
    preset = gpu_rig.program.preset({"count": {**COUNTER, "lanes": lanes}}, output=["count.1", f"count.{lanes}"])
    host = gpu_rig.play(preset, "--launch", launch, period=64)
    with gpu_rig.recording([], 2, 4800) as result:
        for address, value in ("/count/increment", 2), ("/count/reset", 1), (f"/count/increment/{lanes}", 3):
            host.osc.send(address, value)
            host.wait_for_periods(40)
    first, last = np.diff(result[0])
    reset = np.flatnonzero(first < 0)
    assert len(reset) == 1 and (result[0][:, reset[0] + 1] == 2).all()
    assert list(dict.fromkeys(zip(np.delete(first, reset), np.delete(last, reset)))) == [(1, 1), (2, 2), (2, 3)]


def test_a_graph_that_only_the_host_can_launch_plays_with_a_warning(gpu_rig):
    preset = gpu_rig.program.preset({"count": COUNTER, "outside": {"plugin": "faulty"}})
    host = gpu_rig.play(preset, environment={"FAULTY_CALLS_HOST": "1"})
    assert (np.diff(gpu_rig.loop([], 1, 9600)) == 1).all() and "is not launched ahead" in host.log
