import json

import numpy as np
import pytest

from support.program import wait_until
from support.signals import RATE, assert_no_click, noise, tone

LATENCY = 16


def delayed(x, frames):
    """The ideal delay of one channel, which must end in enough silence."""
    return np.fft.irfft(np.fft.rfft(x.astype(float)) * np.exp(-2j * np.pi * np.fft.rfftfreq(len(x)) * frames))


@pytest.mark.parametrize("period", [17, 1088])
def test_whole_samples_are_bit_exact_and_add_no_more_latency(wj, period):
    x, frames = noise(5, 9000), [0, 1, 17, 480, 1920]
    node = {"plugin": "delay", "delay_ms": np.array(frames) / 48, "max_ms": 40}
    out = wj.render({"d": node}, x, "--period", period, "--stats", "stats.json")
    assert np.array_equal(out, [np.pad(row, (n, 0))[:9000] for row, n in zip(x, frames)])
    assert json.loads((wj.folder / "stats.json").read_text())["latency_frames"] == LATENCY


@pytest.mark.parametrize("period", [33, 512])
def test_fractions_match_the_ideal_delay_over_the_stated_band(wj, period):
    bands_hz = {0.5: 18500, 1.5: 18500, 3.5: 19000, 7.5: 20000, 15.5: 21000, 16.001: 21000, 700.25: 21000}
    x = np.zeros((len(bands_hz), 4800))
    x[:, 1000] = 1
    node = {"plugin": "delay", "delay_ms": np.array(list(bands_hz)) / 48, "max_ms": 15}
    for out, (frames, hz) in zip(wj.render({"d": node}, x, "--period", period), bands_hz.items()):
        assert np.abs(np.fft.rfft(out - delayed(x[0], frames)))[:hz // 10 + 1].max() < 1e-5, frames
        assert np.abs(np.fft.rfft(out)).max() < 1.0001


def assert_near_ideal(out, x, frames, rate=RATE):
    """Within 0.1 dB and 1 degree, up to 20 kHz."""
    ratio = (np.fft.rfft(out) / np.fft.rfft(delayed(x, frames)))[np.fft.rfftfreq(len(x), 1 / rate) <= 20000]
    assert np.abs(20 * np.log10(np.abs(ratio))).max() < 0.1 and np.abs(np.angle(ratio, deg=True)).max() < 1, frames


@pytest.mark.parametrize("rate", [48000, 96000])
def test_every_delay_keeps_its_level_and_phase_up_to_20_khz(wj, rate):
    frames = np.r_[np.geomspace(1e-7, 1, 40), 1 - np.geomspace(1e-7, 0.1, 7), np.arange(0, 34, 0.25), 100.5]
    x = np.tile(np.eye(1, 2000, 500), (len(frames), 1))
    out = wj.render({"d": {"plugin": "delay", "delay_ms": frames / rate * 1000}}, x, "--rate", rate)
    for channel, each in zip(out, frames, strict=True):
        assert_near_ideal(channel, x[0], each, rate)


def test_a_short_delay_that_is_set_live_does_too_beside_a_path_without_one(wj, rig):
    host = rig.play(wj.preset({"d": {"plugin": "delay", "delay_ms": 5}}, inputs=2, output=["d", "in.1"]))
    host.osc.send("/d/delay_ms/1", 0.01)
    host.osc.send("/d/delay_ms/2", 0.0)
    assert host.osc.get("/d/delay_ms/2") == [0]
    host.wait_for_periods(12)
    short, none, dry = rig.loop(np.tile(np.eye(1, 2000, 500), (2, 1)), 3, 2000)
    assert_near_ideal(short, dry, 0.48)
    assert np.array_equal(none, dry) and dry.argmax() == 500 + host.osc.status()["latency_frames"]


def test_a_long_delay_needs_no_max_ms(cpu):
    x = noise(1, 3 * RATE)
    out = cpu.render({"d": {"plugin": "delay", "delay_ms": 2500}}, x)
    assert np.array_equal(out, np.pad(x, ((0, 0), (120000, 0)))[:, :3 * RATE])


def test_a_long_delay_that_is_set_for_one_channel_has_room(cpu):
    x = noise(2, 60000)
    out = cpu.render({"d": {"plugin": "delay"}}, x, "--set", "d/delay_ms/2=1100")
    assert np.array_equal(out, [x[0], np.pad(x[1], (52800, 0))[:60000]])


def test_a_delay_starts_with_room_for_a_saved_value(cpu, cpu_rig):
    (cpu.folder / "state.json").write_text(json.dumps({"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {
        "d": {"plugin": "delay", "keys": {"delay_ms": {"preset": 0, "value": [0, 1100]}}}}}))
    host = cpu_rig.play(cpu.preset({"d": {"plugin": "delay"}}, inputs=2), "--state", "state.json")
    host.wait_for_periods(10)
    x, frames = noise(2, 1000), 52800 + LATENCY
    assert np.array_equal(cpu_rig.loop(x, 2, frames + 1000)[1, frames:], x[1])
    assert host.log.count("playing") == 1


def test_a_render_whose_events_outgrow_the_room_needs_max_ms(cpu):
    x = noise(1, 60000)
    (cpu.folder / "events.csv").write_text("0.01,/d/delay_ms,1100\n")
    out = cpu.render({"d": {"plugin": "delay", "max_ms": 1100}}, x, "--events", "events.csv")
    assert np.array_equal(out[:, 52800:], x[:, :-52800])
    cpu.refuses("render", cpu.preset({"one": {"plugin": "accumulator"}, "d": {"plugin": "delay"}}), "--duration", 1,
                "--events", "events.csv", "-o", "short.npy", saying="give it max_ms")


def test_a_delay_past_max_ms_stays_there_with_a_warning(cpu):
    x = noise(1, 1000)
    assert np.array_equal(cpu.render({"d": {"plugin": "delay", "delay_ms": 7, "max_ms": 1}}, x)[:, 48:], x[:, :-48])
    assert "delay_ms is 7, but stays at max_ms, which is 1" in cpu.run("check", "preset.yaml").stderr


@pytest.mark.threads
def test_live_delays_and_mixes_make_no_click(wj, rig):
    nodes = {"d": {"plugin": "delay"}, "m": {"plugin": "mix", "matrix": [[1, 0], [0, 1]]}}
    host = rig.play(wj.preset(nodes, inputs=2), period=128)
    changes = [("/d/delay_ms/1", 5.0), ("/d/delay_ms/1", 0.35), ("/d/delay_ms", 15.01), ("/m/matrix/2/2", -1.0),
               ("/d/delay_ms/1", 0.0), ("/m/matrix/2/2", 0.0), ("/m/matrix/2/1", 0.5), ("/d/delay_ms", 2.5)]
    with rig.recording(tone(2), 2, 9600) as result:
        host.wait_for_periods(25)
        for address, value in changes * 2:
            host.osc.send(address, value)
            host.wait_for_periods(3)
    for channel in result[0][:, 480:]:
        assert_no_click(channel)

    x = noise(2, 2000)
    with rig.recording(x, 2, 4000) as result:
        for address, value in changes[-2:] * 5:
            host.osc.send(address, value)
            host.wait_for_periods(3)
    expected = np.tile(x[0], result[0].shape[1] // 2000 + 1)[:result[0].shape[1] - 120 - LATENCY]
    assert np.array_equal(result[0][:, 120 + LATENCY:], [expected, expected / 2])


def test_a_delay_that_outgrows_its_room_or_is_replaced_leaves_no_gap(wj, rig):
    one = {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}
    host = rig.play(wj.preset({"one": one, "d": {"plugin": "delay", "from": "one"}}, inputs=1))
    host.wait_for_periods(RATE // 256 + 20)
    with rig.recording(np.zeros((1, 256)), 1, 4800) as result:
        host.osc.send("/d/delay_ms", 1001.0)
        wait_until(lambda: host.log.count("playing") == 2, "the new node")
        host.osc.send("/d/delay_ms", 2000.0)
        host.wait_for_periods(8)
        host.osc.send("/d/delay_ms", 300.0)
        host.osc.command("/d/max_ms", 500.0)
    assert np.abs(result[0][0, 960:] - 1).max() < 1e-4


def test_a_live_delay_may_outgrow_its_memory_unless_max_ms_is_given(wj, rig):
    host = rig.play(wj.preset({"d": {"plugin": "delay"}}, inputs=1))
    host.osc.send("/d/delay_ms", 1100.0)
    wait_until(lambda: host.log.count("playing") == 2, "the new node")
    x, frames = noise(1, 1000), 52800 + LATENCY
    wait_until(lambda: np.array_equal(rig.loop(x, 1, frames + 1000)[:, frames:], x), "the whole delay")
    assert "warning" not in host.log

    host.osc.command("/d/max_ms", 1000.0)
    host.wait_for_log("delay_ms is 1100, but stays at max_ms, which is 1000")
    for value in (1200.0, 5.0, 1300.0):
        host.osc.send("/d/delay_ms", value)
        host.wait_for_periods(3)
    host.wait_for_log("delay_ms is 1300")
    assert "is 1200" not in host.log
    host.osc.send("/d/delay_ms", 1400.0)
    assert host.osc.get("/d/delay_ms") == [1000]
