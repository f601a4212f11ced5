import json

import numpy as np
import pytest
from scipy.signal import fftconvolve, firwin

from support.program import wait_until
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone

FADE = 961
BANDS = {"lowpass": {"hz": 1234.5}, "highpass": {"hz": 180}, "bandpass": {"low_hz": 500, "high_hz": 7000},
         "bandstop": {"low_hz": 900, "high_hz": 1100}}


def linear(kind, taps, *edges, rate=RATE):
    return firwin(taps, edges, window=("kaiser", 10), pass_zero=kind, scale=False, fs=rate)


def minimum(h):
    size = max(4096, 1 << (8 * len(h) - 1).bit_length())
    cepstrum = np.fft.irfft(np.log(np.abs(np.fft.rfft(h, size)) ** 2 + 1e-10) / 2)
    fold = np.r_[1, np.full(size // 2 - 1, 2), 1, np.zeros(size // 2 - 1)]
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum * fold)))[:len(h)]


def apply(x, h, latency=0):
    return fftconvolve(x.astype(float), h[None], axes=-1)[:, latency:latency + x.shape[1]]


@pytest.mark.parametrize("keys, taps, edges", [
    ({"type": "highpass", "hz": 160}, 1023, [160]), ({"type": "highpass", "hz": 40}, 3841, [40]),
    ({"type": "bandstop", "low_hz": 950, "high_hz": 1050}, 3073, [950, 1050]),
    ({"type": "lowpass", "hz": 500, "limits": {"hz": [80, 900]}}, 1921, [500]),
    ({"type": "lowpass", "hz": 500, "min_hz": 1}, 16383, [500])])
def test_without_taps_it_has_enough_for_its_edges(wj, keys, taps, edges):
    x, h = noise(1, 9000), linear(keys["type"], taps, *edges)
    assert accuracy_db(wj.render({"f": {"plugin": "filter", **keys}}, x), apply(x, h, taps // 2)) > 110
    stopped_hz = {"highpass": 0, "bandstop": 1000, "lowpass": 2 * edges[0]}[keys["type"]]
    assert abs(np.fft.rfft(h, RATE)[stopped_hz]) < 1e-4


def test_edges_that_need_more_taps_than_it_can_have_are_refused(cpu):
    node = {"plugin": "filter", "type": "highpass", "hz": 20}
    cpu.refuses("check", cpu.preset({"f": {**node, "phase": "minimum"}}, inputs=1), saying="needs 7680 taps")
    np.save(cpu.folder / "x.npy", noise(1, 9000))
    render = "render", cpu.preset({"f": node}, inputs=1), "-i", "x.npy", "-o", "y.npy"
    cpu.refuses(*render, "--set", "f/hz=5", saying="needs 30720 taps")
    (cpu.folder / "events.csv").write_text("0.1,/f/hz,10\n")
    cpu.refuses(*render, "--events", "events.csv", saying="give it min_hz or taps")


@pytest.mark.threads
def test_a_live_edge_gets_a_longer_filter_as_far_as_there_is_one(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"f": {"plugin": "filter", "type": "highpass"}}, inputs=1))
    x, lag = noise(1, 1000), host.osc.status()["latency_frames"] - 511

    def plays(taps, hz):
        expected = apply(np.pad(x, ((0, 0), (lag, taps))), linear("highpass", taps, hz))
        return accuracy_db(cpu_rig.loop(x, 1, expected.shape[1]), expected) > 100

    host.osc.send("/f/hz", 40.0)
    wait_until(lambda: plays(3841, 40), "the longer filter")
    assert "warning" not in host.log
    host.osc.send("/f/hz", 2.0)
    host.wait_for_log("stays at 9.3756 Hz")
    wait_until(lambda: plays(16383, 3.2 * RATE / 16383), "the lowest edge")
    assert host.osc.get("/f/hz") == pytest.approx([3.2 * RATE / 16383])


def test_a_band_that_is_too_narrow_reads_back_as_it_plays(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"f": {"plugin": "filter", "type": "bandpass", "min_hz": 1}}, inputs=1))
    host.osc.command("/host/subscribe")
    least = 3.2 * RATE / 16383
    played = {"/f/low_hz": [pytest.approx(2999 - least)], "/f/high_hz": [pytest.approx(2999 + least)]}
    host.osc.send("/f/low_hz", 2998.0)
    assert {address: host.osc.expect(address) for address in played} == played
    x, lag = noise(1, 1000), host.osc.status()["latency_frames"] - 8191
    expected = apply(np.pad(x, ((0, 0), (lag, 16383))), linear("bandpass", 16383, 2999 - least, 2999 + least))
    wait_until(lambda: accuracy_db(cpu_rig.loop(x, 1, expected.shape[1]), expected) > 80, "the narrowest band")

    host.osc.send("/f/high_hz", 6000.0)
    assert host.osc.expect("/f/low_hz") == [2998] and host.osc.get("/f/high_hz") == [6000]


def assert_highpass(rig, host, loads, taps, hz):
    """That many loads must have been enough."""
    wait_until(lambda: host.log.count("playing") >= loads, "the load")
    host.wait_for_periods(40)
    x, lag = noise(1, 1000), host.osc.status()["latency_frames"] - taps // 2
    assert lag >= 0 and host.log.count("playing") == loads
    expected = apply(np.pad(x, ((0, 0), (lag, taps))), linear("highpass", taps, hz))
    assert accuracy_db(rig.loop(x, 1, expected.shape[1]), expected) > 100


@pytest.mark.parametrize("last_hz", [140, 1000])
def test_a_filter_that_has_grown_is_the_same_after_a_new_period_and_a_restart(cpu, cpu_rig, last_hz):
    preset = cpu.preset({"f": {"plugin": "filter", "type": "highpass"}}, inputs=1)
    host = cpu_rig.play(preset, "--state", "state.json")
    host.osc.send("/f/hz", 140.0)
    wait_until(lambda: host.log.count("playing") == 2, "the longer filter")
    host.osc.send("/f/hz", float(last_hz))
    assert_highpass(cpu_rig, host, 2, 2047, last_hz)
    cpu_rig.tool("jack_bufsize", 128)
    assert_highpass(cpu_rig, host, 3, 2047, last_hz)
    host.quit()
    host = cpu_rig.play(preset, "--state", "state.json")
    assert_highpass(cpu_rig, host, 1, 2047, last_hz)
    host.osc.send("/f/hz", 1000.0)
    host.osc.command("/f/min_hz", 1000.0)
    assert_highpass(cpu_rig, host, 2, 1023, 1000)


def test_a_filter_starts_long_enough_for_a_saved_edge(cpu, cpu_rig):
    (cpu.folder / "state.json").write_text(json.dumps({"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {
        "f": {"plugin": "filter", "keys": {"hz": {"preset": 1000, "value": 40}}}}}))
    host = cpu_rig.play(cpu.preset({"f": {"plugin": "filter", "type": "highpass"}}, inputs=1), "--state", "state.json")
    assert_highpass(cpu_rig, host, 1, 3841, 40)


@pytest.mark.parametrize("period, taps", [(16, 16383), (17, 255), (256, 1023), (1088, 3), (8192, 4095)])
def test_every_type_in_linear_phase_equals_scipy(wj, period, taps):
    x = noise(3, 20011)
    nodes = {kind: {"plugin": "filter", "from": "in", "type": kind, "taps": taps, **keys}
             for kind, keys in BANDS.items()}
    out = wj.render(wj.preset(nodes, inputs=3, output=list(nodes)), x, "--period", period)
    for got, (kind, keys) in zip(out.reshape(4, 3, -1), BANDS.items()):
        assert accuracy_db(got, apply(x, linear(kind, taps, *keys.values()), taps // 2)) > 110


@pytest.mark.parametrize("period, taps", [(17, 4095), (100, 31), (8192, 511)])
def test_minimum_phase_keeps_the_magnitude_and_comes_early(wj, period, taps):
    x = np.vstack([noise(1, 9000), np.eye(1, 9000)])
    nodes = {kind: {"plugin": "filter", "from": "in", "type": kind, "taps": taps, "phase": "minimum", **keys}
             for kind, keys in BANDS.items()}
    out = wj.render(wj.preset(nodes, inputs=2, output=list(nodes)), x, "--period", period)
    for got, (kind, keys) in zip(out.reshape(4, 2, -1), BANDS.items()):
        h = linear(kind, taps, *keys.values())
        assert accuracy_db(got, apply(x, minimum(h))) > 110
        assert np.abs(np.abs(np.fft.rfft(got[1])) - np.abs(np.fft.rfft(h, 9000))).max() < 1e-4
        assert (np.cumsum(got[1, :taps].astype(float) ** 2) > np.cumsum(h ** 2) - 1e-5).all()


def test_edges_at_their_extremes(wj):
    x = noise(1, 3000)
    nodes = {"open": {"hz": 96000}, "shut": {"type": "highpass", "hz": 96000}, "even": {"taps": 64},
             "crossed": {"type": "bandpass", "low_hz": 5000, "high_hz": 400}}
    nodes = {name: {"plugin": "filter", "from": "in", **keys} for name, keys in nodes.items()}
    out = wj.render(wj.preset(nodes, inputs=1, output=list(nodes)), x, "--rate", 44100)[:, None]
    assert accuracy_db(out[0], x) > 110
    assert not out[1].any()
    assert accuracy_db(out[2], apply(x, linear("lowpass", 65, 1000, rate=44100), 32)) > 110
    assert accuracy_db(out[3], apply(x, linear("bandpass", 1023, 400, 5000, rate=44100), 511)) > 110


def test_mistakes_get_a_message(cpu):
    preset = cpu.preset({"f": {"plugin": "filter", "phase": "minimum", "taps": 8191}}, inputs=1)
    cpu.refuses("check", preset, saying="the limit for minimum phase is 4095")
    preset = cpu.preset({"f": {"plugin": "filter", "type": "bandpass", "hz": 500}}, inputs=1)
    assert "a bandpass takes low_hz and high_hz" in cpu.run("check", preset).stderr


@pytest.mark.threads
def test_live_changes_fade_in_a_straight_line_and_make_no_click(wj, rig):
    period = 100
    host = rig.play(wj.preset({"f": {"plugin": "filter", "taps": 255, "hz": 500}}, inputs=1), period=period)
    x = noise(1, 4800)
    with rig.recording(x, 1, 9600) as result:
        for hz in [500.0, 6000.0, 6000.0]:
            host.wait_for_periods(30)
            host.osc.send("/f/hz", hz)
        assert host.osc.get("/f/hz") == [6000]
    out = result[0]
    played = np.tile(x, out.shape[1] // 4800 + 1)[:, :out.shape[1]]
    before, after = (apply(played, linear("lowpass", 255, hz)) for hz in (500, 6000))
    lag = host.osc.status()["latency_frames"] - 127
    out, before, after = out[:, lag:], before[:, :out.shape[1] - lag], after[:, :out.shape[1] - lag]
    start = np.argmax(np.abs(out - before)[0] > 5e-6) // period * period
    share = np.clip((np.arange(out.shape[1]) - start + 1) / FADE, 0, 1)
    assert accuracy_db(out, before + (after - before) * share) > 110

    host.osc.send("/f/hz", 20000.0)
    host.wait_for_periods(30)
    with rig.recording(tone(), 1, 9600) as result:
        host.wait_for_periods(60)
        for hz in [1.0, 20000.0, 30.0, 90.0, 5000.0] * 8:
            host.osc.send("/f/hz", hz)
            host.wait_for_periods(2)
    assert_no_click(result[0][:, 1000:])
