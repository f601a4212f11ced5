"""`/host/volume_db`."""

import json

import numpy as np
import pytest

from support.signals import assert_no_click, tone

GAIN = {"plugin": "gain"}


def test_the_volume_glides_and_outlasts_loads(wj, rig):
    wj.preset({"other": GAIN}, name="other.yaml", inputs=2)
    host = rig.play(wj.preset({"g": GAIN}, inputs=2), period=100)
    with rig.recording(tone(2), 2, 4800) as result:
        host.wait_for_periods(30)
        host.osc.command("/host/volume_db", -40)
        host.osc.command("/host/load", "other")
    assert_no_click(result[0])
    assert result[0][:, -480:].max(axis=1) == pytest.approx([0.005, 0.005], rel=1e-5)


def test_a_restart_is_at_the_saved_volume(cpu, cpu_rig):
    preset = cpu.preset({"one": {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 9}})
    host = cpu_rig.play(preset, "--state", "state.json")
    host.osc.command("/host/volume_db", -20)
    host.quit()
    assert json.loads((cpu.folder / "state.json").read_text())["volume_db"] == -20
    host = cpu_rig.play(preset, "--state", "state.json")
    assert host.osc.get("/host/volume_db") == [-20]
    assert np.allclose(cpu_rig.loop([], 1, 512), 0.1)


def test_the_volume_is_clamped_mapped_and_fed_back(cpu, cpu_rig):
    mapped = {"/fader": {"to": "host/volume_db", "range": [-60, 0]},
              "/dim": {"to": "host/volume_db", "value": "-30 dB"}}
    host = cpu_rig.play(cpu.preset({"g": GAIN}, inputs=1, osc={"map": mapped}))
    listener = host.client()
    listener.command("/host/subscribe")
    for address, value, level_db in [("/host/volume_db", -200, -144), ("/host/volume_db", 6, 0), ("/fader", 0.75, -15),
                                     ("/dim", 1, -30), ("/norm/host/volume_db", 0.75, -36)]:
        host.osc.command(address, value)
        heard = dict(listener.drain())
        assert heard["/host/volume_db"] == host.osc.get("/host/volume_db") == [level_db]
        assert heard["/fader"] == host.osc.get("/fader") == pytest.approx([max(0, 1 + level_db / 60)])
    for values in [(float("nan"),), ("loud",), (0, 0)]:
        assert "one finite number" in host.osc.refused("/host/volume_db", *values)
