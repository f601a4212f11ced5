"""A plugin's process that misses its deadline."""

import re

import numpy as np
import pytest

from support.children import RECKLESS
from support.program import wait_until
from support.signals import largest_step, read_wav

ONE = {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}


def test_each_period_that_it_misses_is_counted_and_the_sound_dies_away_and_fades_back(cpu, cpu_rig):
    cpu_rig.start_server()
    host = cpu_rig.launch(cpu.preset({"one": ONE, "slow": RECKLESS, "tape": {"plugin": "record", "file": "take.wav"}}))
    host.wait_for_sound()
    wait_until(lambda: cpu_rig.loop([], 1, 256)[0, -1] == 1, "its sound")
    host.osc.send("/slow/how", "lag")
    wait_until(lambda: not cpu_rig.loop([], 1, 256).any(), "the silence")
    host.osc.send("/slow/how", "none")
    wait_until(lambda: cpu_rig.loop([], 1, 256)[0, -1] == 1, "its sound again")
    host.wait_for_log("slow was silent for")
    logged = sum(map(int, re.findall(r"slow was silent for (\d+)", host.log)))
    status = host.osc.status()
    host.quit()
    assert status["late"] >= status["worker_late"] >= logged > 0
    take = read_wav(cpu.folder / "take.wav")[1][0]
    heard = take[np.argmax(take == 1):]
    assert heard.min() == 0 and largest_step(heard) < 1 / 90  # 2 ms are 96 frames


@pytest.mark.full
def test_a_child_that_misses_the_deadline_but_not_the_period_is_heard(cpu, cpu_rig):
    """It takes 100 ms of 170."""
    cpu_rig.start_server(8192)
    host = cpu_rig.launch(cpu.preset({"one": ONE, "slow": {**RECKLESS, "how": "lag"}}), "--deadline", 50)
    host.wait_for_sound()
    wait_until(lambda: cpu_rig.loop([], 1, 8192).any(), "its sound")
