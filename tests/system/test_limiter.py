import json

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter, resample

from support.jumps import play_jumps
from support.program import wait_until
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone

SETTLE, FADE = 480, 961  # the frames of a live change


def bursts(channels, frames):
    levels_db = np.random.default_rng(3).uniform(-30, 40, (channels, frames // 500))
    return (noise(channels, frames) * 10 ** (np.repeat(levels_db, 500, axis=1) / 20)).astype(np.float32)


def band_limited_bursts(frames):
    """Short and long bursts of noise, of treble and of tones near 20 kHz, which start and end in silence."""
    random, n, hz = np.random.default_rng(4), np.arange(frames), np.fft.rfftfreq(frames, 1 / RATE)
    rows = []
    for length in (4, 64, 512):
        count = frames // length
        levels = np.repeat(10 ** (random.uniform(-30, 40, count) / 20) * (random.random(count) < length / 700), length)
        for source, lowest_hz in [(noise(frames), 0), (noise(frames), 17000), (np.sin(0.8 * np.pi * n + 0.6), 0)]:
            rows.append(np.fft.irfft(np.fft.rfft(source * levels) * (hz >= lowest_hz) * (hz < 19900)))
    return np.array(rows) * np.sin(np.pi / 2 * np.minimum(np.minimum(n, frames - n) / 1500, 1)) ** 2


def rms_needs(x, rms_db, rms_ms):
    share, limit = -np.expm1(-1000 / (rms_ms * RATE)), 10 ** (np.array(rms_db) / 10)
    power, heat, needs = np.zeros(len(x)), np.zeros(len(x)), np.empty_like(x)
    for i, square in enumerate(x.T ** 2):
        excess = np.maximum(heat / limit - 1, 0) * (square > power)
        power += np.minimum(share * (1 + 1024 * excess), 1) * (square - power)
        overload = np.maximum(power / limit, 1)
        heat += share * (square / overload - heat)
        needs[:, i] = 1 - overload ** -0.5
    return needs


def reference(x, ceiling_db, lookahead, release_ms, link, rms=None):
    """The limiter as docs/limiter.md defines it, in float64, with its latency taken out.

    `release_ms` and `link` may have a value for each frame, and `ceiling_db` one for each channel and frame.
    """
    x = np.pad(x.astype(float), ((0, 0), (0, lookahead)))
    ceiling = 10 ** (np.c_[np.atleast_1d(ceiling_db)] / 20)
    need = 1 - ceiling / np.maximum(np.abs(x), ceiling)
    if rms:
        need = np.maximum(need, rms_needs(x, *rms))
    need = np.where(link, need.max(axis=0), need)
    hold = maximum_filter1d(need, lookahead + 1, mode="constant", origin=lookahead // 2)
    keep, envelope = np.broadcast_to(np.exp(-1000 / (release_ms * RATE)), x.shape[1]), np.zeros_like(hold)
    for i in range(hold.shape[1]):
        envelope[:, i] = np.maximum(hold[:, i], (envelope[:, i - 1] + 2 ** -10) * keep[i] - 2 ** -10)
    mean = [np.convolve(row, np.ones(lookahead + 1), "valid") / (lookahead + 1) for row in envelope]
    return x[:, :x.shape[1] - lookahead] * (1 - np.array(mean))


@pytest.mark.parametrize("period, lookahead_ms, link", [(16, 1.5, True), (100, 1.5, False), (1024, 0, True),
                                                        (300, 10, False), (8192, 1.5, True)])
def test_it_matches_float64_and_holds_the_ceiling(wj, period, lookahead_ms, link):
    x, ceilings = bursts(3, 20000), [-1, -6, -14]
    node = {"plugin": "limiter", "ceiling_db": ceilings, "lookahead_ms": lookahead_ms, "release_ms": 20,
            "link": link}
    out = wj.render({"l": node}, x, "--period", period)
    assert (np.abs(out).max(axis=1) <= 10 ** (np.array(ceilings) / 20)).all()
    assert accuracy_db(out, reference(x, ceilings, round(lookahead_ms * 48), 20, link)) > 100


def test_it_works_by_gain_and_not_by_clipping(wj):
    x = np.tile(np.sin(2 * np.pi * np.arange(48) / 48) * 4, (1, 500))
    out = wj.render({"l": {"plugin": "limiter", "ceiling_db": -6}}, x)
    assert accuracy_db(out[:, 4800:-4800], x[:, 4800:-4800] / 4 * 10 ** (-6 / 20)) > 100


@pytest.mark.parametrize("keys, start, end", [
    ({"ceiling_db": -1}, 900, 1200), ({"ceiling_db": 6, "true_peak": True, "rms_db": -6, "rms_ms": 10}, 890, 3600)])
def test_once_released_its_gain_is_exactly_one(wj, keys, start, end):
    x = noise(2, RATE // 2) * np.float32(0.5)
    x[0, 1000] = 100
    out = wj.render({"l": {"plugin": "limiter", **keys}}, x)
    assert np.array_equal(out[:, :start], x[:, :start])
    assert np.abs(out[1, 1000:1100]).max() < 0.05
    assert np.array_equal(out[:, end + 7 * 2400:], x[:, end + 7 * 2400:])


@pytest.mark.parametrize("period, keys, latency", [(17, {}, 96), (300, {"lookahead_ms": 0, "release_ms": 1}, 56),
                                                   (1024, {"link": True, "rms_db": -9}, 96)])
def test_true_peaks_stay_within_a_tenth_of_a_decibel(wj, period, keys, latency):
    node = {"plugin": "limiter", "ceiling_db": -3, "true_peak": True, "link": False, **keys}
    out = wj.render({"l": node}, band_limited_bursts(16384), "--period", period, "--stats", "stats.json")
    assert np.abs(out).max() <= 10 ** (-3 / 20)
    assert 20 * np.log10(np.abs(resample(out, 16 * 16384, axis=1)).max()) == pytest.approx(-3, abs=0.1)
    assert json.loads((wj.folder / "stats.json").read_text())["latency_frames"] == latency


def test_true_peak_holds_the_samples_of_any_signal_at_any_period(wj, cpu):
    x, nodes = bursts(3, 10000), {"l": {"plugin": "limiter", "true_peak": True, "rms_db": -12, "rms_ms": 20}}
    out = wj.render(nodes, x, "--period", 33)
    assert np.abs(out).max() <= 1
    assert accuracy_db(out, cpu.render(nodes, x, "--period", 1088)) > 100


@pytest.mark.parametrize("period, link, rms_ms", [(17, False, 30), (1024, True, 1000)])
def test_the_rms_limit_matches_float64_and_holds(wj, period, link, rms_ms):
    x, limits = bursts(2, 10000), [-20, -26]
    node = {"plugin": "limiter", "rms_db": limits, "rms_ms": rms_ms, "link": link}
    out = wj.render({"l": node}, x, "--period", period)
    assert np.abs(out).max() <= 1
    assert accuracy_db(out, reference(x, 0, 72, 50, link, (limits, rms_ms))) > 100
    share = -np.expm1(-1000 / (rms_ms * RATE))
    assert (10 * np.log10(lfilter([share], [1, share - 1], out ** 2).max(axis=1)) < np.add(limits, 0.5)).all()


def test_the_rms_limit_passes_a_short_burst_and_turns_a_long_one_down(wj):
    x = np.tile(np.sin(2 * np.pi * np.arange(48) / 48), (2, 1500)).astype(np.float32)
    out = wj.render({"l": {"plugin": "limiter", "rms_db": [-13, -2], "rms_ms": 200, "link": False}}, x)
    assert np.array_equal(out[0, :800], x[0, :800]) and np.array_equal(out[1], x[1])
    assert accuracy_db(out[0, -9600:-4800], x[0, -9600:-4800] * 10 ** (-13 / 20) * 2 ** 0.5) > 50


def test_rms_ms_alone_gets_a_warning(cpu):
    preset = cpu.preset({"l": {"plugin": "limiter", "rms_ms": 300}}, inputs=1)
    assert "rms_ms has no effect without rms_db" in cpu.run("check", preset).stderr
    assert "warning" not in cpu.run("check", preset, "--set", "l/rms_db=-12").stderr


@pytest.mark.threads
def test_the_readout_follows_a_live_ceiling(wj, rig):
    host = rig.play(wj.preset({"l": {"plugin": "limiter", "release_ms": 10000}}, inputs=2))
    assert host.osc.get("/l/reduction_db") == [0]
    with rig.recording(tone(2, level=1), 2, 4800) as result:
        host.osc.send("/l/ceiling_db/2", -12)
        wait_until(lambda: abs(host.osc.get("/l/reduction_db")[0] - 12) < 0.05, "the readout")
    assert np.abs(result[0][:, -2400:]).max(axis=1) == pytest.approx(10 ** (-12 / 20), rel=1e-3)


@pytest.mark.threads
def test_live_changes_make_no_click(wj, rig):
    host = rig.play(wj.preset({"l": {"plugin": "limiter"}}, inputs=2), period=128)
    changes = [("ceiling_db/1", -20.0), ("link", 0), ("release_ms", 1.0), ("ceiling_db", 0.0), ("rms_ms", 10.0),
               ("rms_db/2", -30.0), ("link", 1), ("rms_db", 0.0), ("rms_ms", 50.0), ("release_ms", 50.0)]
    with rig.recording(tone(2, level=0.9), 2, 24000) as result:
        host.wait_for_periods(25)
        for key, value in changes * 2 + [("rms_db", -20.0)]:
            host.osc.send(f"/l/{key}", value)
            host.wait_for_periods(5)
    assert_no_click(result[0][:, 480:])
    assert 10 * np.log10(np.mean(result[0][:, -4800:] ** 2, axis=1)) == pytest.approx(-20, abs=0.3)


def change_starts(frames, period, latency):
    """The frames at which jumps begin to act, given those at which `play_jumps` saw them."""
    starts = [0]
    for frame in (frame for *jumps, _ in frames for frame in jumps):
        starts.append(max(frame - latency, starts[-1] - (SETTLE + FADE) // -period * period))
    return starts[1:]


@pytest.mark.parametrize("period", [100, 1024])
def test_a_live_change_fades_over_to_a_copy_that_took_it_at_once(wj, rig, period):
    x, keys, rms = bursts(2, 3000) / 8, {"ceiling_db": [0, 0], "release_ms": 20, "link": 1}, (0, 30)
    rounds = [[{"/l/ceiling_db/2": -20}, {"/l/link": 0, "/l/release_ms": 2}], [{"/l/ceiling_db/2": 3, "/l/link": 1}]]
    node = {"plugin": "limiter", **keys, "rms_db": rms[0], "rms_ms": rms[1]}
    out, frames = play_jumps(wj, rig, {"l": node}, rounds, x, period, rest_frames=3000)
    starts = change_starts(frames, period, 72)
    length = starts[-1] + 2000
    played = np.tile(x, length // 3000 + 1)[:, :length - 72]
    rules = np.tile(np.c_[[0.0, 0, 20, 1]], length)

    def limited():
        return np.pad(reference(played, rules[:2], 72, rules[2], rules[3], rms), ((0, 0), (72, 0)))

    expected = limited()
    for start, rule in zip(starts, [[0, -20, 20, 1], [0, -20, 2, 0], [0, 3, 2, 1]], strict=True):
        rules[:, start:] = np.c_[rule]
        t = np.clip((np.arange(length) - start - SETTLE + 1) / FADE, 0, 1)
        expected += t ** 3 * (10 - 15 * t + 6 * t ** 2) * (limited() - expected)
    assert accuracy_db(out[:, :length - 72], expected[:, :-72]) > 100


@pytest.mark.parametrize("keys, latency", [({"lookahead_ms": 0}, 0), ({"lookahead_ms": 50, "link": False}, 2400),
                                           ({"true_peak": True, "rms_db": 0, "rms_ms": 10}, 96)])
def test_no_sample_passes_the_ceiling_in_force(wj, rig, keys, latency):
    ceilings_db = np.random.default_rng(5).choice([-96, -40, -6.5, 0, 20], (12, 2)) + np.c_[1:13] / 100
    jumps = [{"/l/ceiling_db/1": left, "/l/ceiling_db/2": right} for left, right in ceilings_db]
    node = {"plugin": "limiter", "release_ms": 1, **keys}
    out, frames = play_jumps(wj, rig, {"l": node}, list(zip(jumps[::2], jumps[1::2])), bursts(2, 3000) * 30,
                             rest_frames=6000)
    in_force = np.ones(out.shape)
    for start, ceiling in zip(change_starts(frames, 128, latency), 10 ** (ceilings_db[:, :, None] / 20), strict=True):
        end = start + max(SETTLE + FADE, latency)
        in_force[:, start:end] = np.maximum(in_force[:, start:end], ceiling)
        in_force[:, end:] = ceiling
    assert (np.abs(out) <= in_force).all() and (np.abs(out) / in_force).max() > 0.9


@pytest.mark.parametrize("keys", [{}, {"rms_db": 0}], ids=["switched on", "lowered"])
def test_a_new_rms_limit_is_met_in_one_fade_and_not_overshot(wj, rig, keys):
    node = {"plugin": "limiter", "lookahead_ms": 0, "rms_ms": 100, **keys}
    out, frames = play_jumps(wj, rig, {"l": node}, [[], [{"/l/rms_db": -30}]], tone(), rest_frames=24000)
    start = frames[1][0]
    assert_no_click(out[0, start - 2400:])
    cycles = out[0, start + SETTLE + FADE:][:19200].reshape(-1, 480)
    levels_db = 10 * np.log10(np.mean(cycles ** 2, axis=1))
    assert -31 < levels_db.min() and levels_db.max() < -29.8
