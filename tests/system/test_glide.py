"""A delay that glides, and one that is written in samples or millimetres."""

import numpy as np
import pytest

from support.program import wait_until
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone
from support.speakers import play

LATENCY = 16
SECONDS = np.arange(RATE) / RATE


@pytest.mark.parametrize("period", [17, 1000])
def test_a_glide_is_the_ideal_delay_along_a_straight_line_and_may_turn_round(wj, period):
    frames, hz = np.arange(24000), np.array([[100], [8000], [18000]])
    first, second = (period * (frame // period) for frame in (2000, 9000))
    events = [(first / RATE, "/d/delay_ms", 7), (second / RATE, "/d/delay_ms", 1)]
    x = np.sin(2 * np.pi * hz * frames / RATE)
    out = play(wj, {"d": {"plugin": "delay", "glide_ms": 200}}, x, events, "--period", period)
    delay = np.interp(frames + LATENCY + 1, (first, second, second + 9600), (0, 336 * (second - first) / 9600, 48))
    for channel, expected in zip(out, np.sin(2 * np.pi * hz * (frames - delay) / RATE)):
        assert accuracy_db(channel[100:], expected[100:]) > 100
    assert np.array_equal(out[:, -2000:], x[:, -2048:-48].astype(np.float32))


@pytest.mark.parametrize("glide_ms, events", [
    (1000, [(0.002, "/d/delay_ms", 1000 / 343)]),
    (10, [(step / 100, "/d/delay_ms", step * 10 / 343) for step in range(1, 100)]),
    (50, [(step / 30, "/d/delay_ms", step / 30 * 1000 / 343) for step in range(1, 30)]),
], ids=["one change", "100 a second", "30 a second"])
def test_8_khz_at_1_m_a_second_keeps_its_level_and_has_its_doppler_shift(wj, glide_ms, events):
    node = {"plugin": "delay", "glide_ms": glide_ms}
    out = play(wj, {"d": node}, [np.sin(2 * np.pi * 8000 * SECONDS)], events)[0, 14400:43200]
    turned = (out * np.exp(-2j * np.pi * 8000 * (1 - 1 / 343) * SECONDS[:28800])).reshape(-1, 48).mean(axis=1)
    assert np.abs(20 * np.log10(2 * np.abs(turned))).max() < 0.05
    assert abs(np.polyfit(SECONDS[:28800:48], np.unwrap(np.angle(turned)), 1)[0] / (2 * np.pi)) < 0.05


def test_glides_and_crossfades_may_cut_into_each_other(wj):
    events = [(0.1, "/d/delay_ms", 3), (0.105, "/d/glide_ms", 50), (0.106, "/d/delay_ms", 8), (0.14, "/d/glide_ms", 0),
              (0.15, "/d/delay_ms", 2), (0.2, "/d/delay_ms", 5)]
    x = np.tile(tone(), 30).astype(np.float32)
    out = play(wj, {"d": {"plugin": "delay"}}, x, events)[:, :-LATENCY]
    assert_no_click(out)
    assert np.array_equal(out[:, -2000:], x[:, -2240 - LATENCY:-240 - LATENCY])


@pytest.mark.parametrize("rate", [44100, 96000])
def test_a_delay_may_be_samples_or_a_length(cpu, rate):
    x, node = noise(4, 2000), {"plugin": "delay", "delay_ms": ["12 samples", "3430 mm", "0 samples", 0]}
    out = cpu.render({"d": node}, x, "--rate", rate, "--set", "d/delay_ms/4=1 sample")
    assert np.array_equal(out, [np.pad(row, (n, 0))[:2000] for row, n in zip(x, (12, rate // 100, 0, 1))])


@pytest.mark.parametrize("keys, saying", [
    ({"delay_ms": "96 samples", "limits": {"delay_ms": [0, 1]}}, "96 samples at 48000 Hz: delay_ms is 2"),
    ({"delay_ms": "-1 samples"}, "must be a number of ms"), ({"glide_ms": "343 mm"}, "must be a number of ms"),
])
def test_such_a_delay_is_checked(cpu, keys, saying):
    cpu.refuses("check", cpu.preset({"d": {"plugin": "delay", **keys}}, inputs=1), saying=saying)


def test_locked_samples_stay_samples_when_the_rate_changes(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"d": {"plugin": "delay", "delay_ms": "48 samples", "locked": True}}, inputs=1))
    assert host.osc.get("/d/delay_ms") == [1]
    cpu_rig.server.terminate()
    cpu_rig.server.wait()
    cpu_rig.start_server(rate=96000)
    wait_until(lambda: host.osc.get("/d/delay_ms") == [0.5], "the new rate")
