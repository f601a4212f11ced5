"""Half an hour of everything at once, on a host of its own so that the other live tests need not wait."""

import os
import time

import numpy as np
import pytest

from support.live import Rig
from support.web import RADAR, Link, Web

MINUTES = float(os.environ.get("WARPJACK_TEST_SOAK_MINUTES", 30))


def write_presets(program, turn):
    """From turn to turn the reverb, the eq and the radar's map are replaced. The scene has other wiring."""
    nodes = {"voices": {"plugin": "oscillator", "hz": [220, 330], "level_db": -20, "channels": 2},
             "room": {"plugin": "convolve", "noise": {"seconds": 0.2 + turn % 3 / 10, "seed": turn}},
             "tone": {"plugin": "eq", "bands": [{"hz": 1000}] * (1 + turn % 2)},
             "level": {"plugin": "gain"}, "safety": {"plugin": "limiter"}, "levels": {"plugin": "meter"},
             **RADAR, "map": {**RADAR["map"], "pulses": 16 << turn % 2},
             "image": {"plugin": "sar", "from": "profiles", "repeat": True,
                       "rail": {"start": [0, 0, 0], "step": [0.03, 0, 0], "count": 16},
                       "x": {"start": -20, "step": 0.5, "count": 80}, "y": {"start": 5, "step": 0.5, "count": 80}},
             "picture": {"plugin": "write", "file": "image.png"}}
    program.preset(nodes, output="levels")
    program.preset(nodes, "scene.yaml", output=["levels", "voices"])


def play_a_turn(host, web, turn):
    write_presets(host.rig.program, turn)
    host.osc.command("/host/load", "scene" if turn % 5 == 4 else "preset")
    with Link(web.port) as link:
        link.tell("LISTEN", "/levels/peak_db")
        assert web.picture("node=profiles")[1].size and web.json("/")["CONTENTS"]
    for step in range(100):
        host.osc.send("/level/gain_db", -step / 10)
        host.osc.send("/tone/bands/1/gain_db", step / 20)
        host.osc.send("/nowhere" if step == 0 else "/voices/hz/1", 220.0 + step)
        if step % 20 == 19:
            host.osc.drain()
        time.sleep(0.01)
    host.osc.drain()
    assert -60 < host.osc.get("/levels/rms_db/1")[0] < 0


@pytest.mark.full
@pytest.mark.soak
@pytest.mark.plain_build
def test_memory_descriptors_and_threads_stay_flat(cpu):
    with Rig(cpu, ["mount"]) as rig:
        write_presets(cpu, 0)
        rig.start_server(synchronous=False)
        host = rig.launch("preset.yaml", "--http", "0", "--state", "state.json")
        host.wait_for_sound()
        web, samples, end = Web(host), [], time.monotonic() + 60 * MINUTES
        host.client().send("/host/subscribe")
        while time.monotonic() < end:
            play_a_turn(host, web, len(samples))
            samples.append([host.resident_kb(), *(len(os.listdir(f"/proc/{host.process.pid}/{part}"))
                                                  for part in ("fd", "task"))])
        status = host.osc.status()
    # The first sixth warms up. The least of a sixth leaves out whatever a load or a request held just then.
    sixths = np.array([part.min(axis=0) for part in np.array_split(np.array(samples), 6)])
    print(f"\n{len(samples)} loads; kB, descriptors and threads by sixths:", *sixths, status)
    assert (sixths[-1] - sixths[1] <= [2000, 0, 0]).all()
    assert (cpu.folder / "image.png").stat().st_mtime > time.time() - 60
