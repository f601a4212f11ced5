"""What the host does around every signal node: bypass, reset, and the guards against NaN and subnormals."""

import json

import numpy as np
import pytest

from support.program import wait_until
from support.signals import accuracy_db, assert_no_click, noise, tone

ROOM = {"plugin": "convolve", "noise": {"seconds": 0.2}}
VOLUME = {"plugin": "gain", "gain_db": -20, "limits": {"gain_db": [-80, -20]}}


@pytest.mark.parametrize("period", [16, 100, 1024])
def test_a_bypassed_node_passes_its_input_with_its_latency(wj, period):
    x = noise(2, 3000)
    nodes = {"l": {"plugin": "limiter", "ceiling_db": -20, "locked": False, "bypass": True},
             "wide": {**ROOM, "outputs": 3, "latency_frames": 301, "bypass": True},
             "mono": {**ROOM, "from": "in.2", "outputs": 2, "bypass": True},
             "source": {"plugin": "accumulator", "bypass": True}}
    out = wj.render(wj.preset(nodes, inputs=2, output=["wide", "mono", "source"]), x, "--period", period)
    assert np.array_equal(out, [x[0], x[1], 0 * x[0], x[1], x[1], 0 * x[0]])


def test_bypass_is_crossfaded(wj, rig):
    host = rig.play(wj.preset({"g": {"plugin": "gain", "invert": True}}, inputs=1), period=64)
    with rig.recording(tone(), 1, 4800) as result:
        for value in [1, 0, 1, 0, 1]:
            host.osc.send("/g/bypass", value)
            host.wait_for_periods(9)
    assert_no_click(result[0])
    assert np.array_equal(result[0][0, -480:], np.resize(np.float32(tone()[0]), result[0].shape[1])[-480:])


def test_a_limiter_cannot_be_bypassed_unless_its_node_allows_it(cpu, cpu_rig):
    cpu.refuses("check", cpu.preset({"l": {"plugin": "limiter", "bypass": True}}, inputs=1), saying="locked: false")
    preset = cpu.preset({"l": {"plugin": "limiter"}}, inputs=1)
    cpu.refuses("check", preset, "--set", "l/bypass=1", saying="locked: false")
    assert "locked: false" in cpu_rig.play(preset).osc.refused("/l/bypass", 1)


def heard_db(host, rig):
    """The gain of a rig of one channel, once it has taken all that was sent."""
    host.osc.drain()
    host.wait_for_periods(8)
    return round(20 * np.log10(rig.loop(np.full((1, 1024), 0.5), 1, 1024)[0, -1] / 0.5), 3)


def test_no_message_bypasses_a_node_with_limits(wj, rig):
    controls = {"/fader": "volume/bypass", "/button": {"to": "volume/bypass", "value": "true"}}
    host = rig.play(wj.preset({"volume": VOLUME}, inputs=1, osc={"map": controls}))
    for address in ("/volume/bypass", "/*/bypass", "/volume/b*", "/norm/volume/bypass", *controls):
        host.osc.send(address, 1)
        assert heard_db(host, rig) == -20 and host.osc.get("/volume/bypass") == [0], address
    host.osc.send("/volume/bypass", 0)
    assert "/host/error" not in dict(host.osc.drain())


def test_no_kept_value_bypasses_a_node_with_limits(cpu, cpu_rig):
    kept = {"plugin": "gain", "keys": {"bypass": {"preset": 0.0, "value": 1.0}}}
    (cpu.folder / "state.json").write_text(json.dumps(
        {"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {"volume": kept}}))
    cpu.preset({"volume": {**VOLUME, "limits": {"gain_db": [-80, -20], "bypass": [0, 1]}}}, name="open.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"volume": VOLUME}, inputs=1, scenes="any"), "--state", "state.json")
    assert heard_db(host, cpu_rig) == -20
    host.osc.command("/host/load", "open")
    host.osc.send("/volume/bypass", 1)
    assert heard_db(host, cpu_rig) == 0
    host.osc.command("/host/load", "preset")
    assert heard_db(host, cpu_rig) == -20


def test_a_node_with_limits_that_starts_bypassed_can_be_switched(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"volume": {**VOLUME, "bypass": True}}, inputs=1))
    assert heard_db(host, cpu_rig) == 0
    for bypass, level_db in [(0, -20), (1, 0)]:
        host.osc.send("/volume/bypass", bypass)
        assert heard_db(host, cpu_rig) == level_db


@pytest.mark.parametrize("node, saying", [
    (VOLUME, "'bypass: [0, 1]'"),
    ({"plugin": "eq", "limits": {"bands": {"gain_db": [-6, 6]}}}, "'bypass: [0, 1]'"),
    ({"plugin": "limiter", "locked": False, "limits": {"ceiling_db": [-9, 0]}}, "'bypass: [0, 1]'"),
    ({"plugin": "limiter", "limits": {"bypass": [0, 1]}}, "'locked: false'")])
def test_set_bypasses_a_node_only_if_every_guard_allows_it(cpu, node, saying):
    cpu.refuses("check", cpu.preset({"n": node}, inputs=1), "--set", "n/bypass=1", saying=saying)
    allowing = {**node, "locked": False, "limits": {**node["limits"], "bypass": [0, 1]}}
    x = 4 * noise(1, 500)
    assert np.array_equal(cpu.render({"n": allowing}, x, "--set", "n/bypass=1"), x)


def test_reset_starts_a_node_again(wj, rig):
    host = rig.play(wj.preset({"n": {"plugin": "accumulator", "start": 5, "increment": 1, "limit": 1e9}}))
    with rig.recording([], 1, 4800) as result:
        host.osc.send("/n/reset", 0)
        host.osc.command("/n/reset", 1)
    assert result[0][0, 1:][np.diff(result[0][0]) != 1].tolist() == [6]


def test_nan_and_infinity_in_the_input_count_as_silence(wj):
    x = noise(2, 20000)
    clean = x.copy()
    x[0, 100], x[1, 5000:5100], x[1, 7000] = np.nan, np.inf, -np.inf
    clean[~np.isfinite(x)] = 0
    preset = wj.preset({"room": ROOM}, inputs=2, output=["room", "in"])
    assert np.array_equal(wj.render(preset, x), wj.render(preset, clean))


def test_a_filter_that_overflows_is_reset_and_recovers(wj):
    x = noise(1, 40000)
    clean = np.where(np.arange(40000) < 5000, 0, x)
    x[0, 1000:1100] = 3e38
    out = wj.render({"room": ROOM}, x, "--period", 64)
    assert np.isfinite(out).all()
    assert accuracy_db(out[:, 20000:], wj.render({"room": ROOM}, clean, "--period", 64)[:, 20000:]) > 110


def test_nan_in_a_plugins_state_never_reaches_a_port(wj, rig):
    host = rig.play(wj.preset({"f": {"plugin": "faulty"}}, inputs=1), period=64)
    with rig.recording(np.ones((1, 64)), 1, 4800) as result:
        host.osc.send("/f/count", 1)
        wait_until(lambda: "f gave NaN or infinity in 1 period" in host.log, "the warning")
    assert (result[0] == 0).sum() == 64 and (result[0] == 1).sum() == result[0].size - 64


def test_the_cpu_flushes_subnormals(cpu):
    out = cpu.render({"g": {"plugin": "gain", "gain_db": -20}}, [[1e-38, 1e-39, 2e-38, 1e-30]])
    assert out.tolist() == [[0, 0, 0, pytest.approx(1e-31, abs=1e-37)]]
