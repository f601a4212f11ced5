"""compressor and gate."""

import numpy as np
import pytest

from support.events import play
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone


def bursts(channels, frames=6000):
    """Noise whose level jumps about, on each channel by itself."""
    levels = 10 ** np.random.default_rng(channels).uniform(-4, 0, (channels, frames // 500))
    return (noise(channels, frames) * np.repeat(levels, 500, axis=1)).astype(np.float32)


def pole(ms):
    return np.exp(-1000 / (ms * RATE)) if ms else 0


def levels_of(key, link):
    key = np.abs(key.astype(float))
    return key.max(axis=0, keepdims=True) if link else key


def compress(x, key, threshold_db, ratio, attack_ms, release_ms, knee_db=0, makeup_db=0, link=True, detector="peak"):
    """The smooth decoupled peak detector of Giannoulis, Massberg and Reiss, or a smoothed level in dB."""
    def curve(level):
        over = level - threshold_db
        bend = (over + knee_db / 2) ** 2 / (2 * knee_db or 1)
        return (1 - 1 / ratio) * np.select([2 * over <= -knee_db, 2 * over >= knee_db], [0, over], bend)

    level, attack, release = 20 * np.log10(levels_of(key, link) + 1e-9), pole(attack_ms), pole(release_ms)
    out, held, smooth = np.empty_like(level), 0, 0 if detector == "peak" else -100
    for i, now in enumerate((curve(level) if detector == "peak" else level).T):
        if detector == "peak":
            held = np.maximum(now, release * held + (1 - release) * now)
            smooth = attack * smooth + (1 - attack) * held
        else:
            smooth = now + np.where(now >= smooth, attack, release) * (smooth - now)
        out[:, i] = smooth
    return x * 10 ** ((makeup_db - (out if detector == "peak" else curve(out))) / 20)


def gate(x, key, threshold_db, attack_ms, release_ms, hold_ms, range_db, link=True):
    above, frames = levels_of(key, link) >= 10 ** (threshold_db / 20), np.arange(x.shape[1])
    is_open = frames - np.maximum.accumulate(np.where(above, frames, -RATE * 100), axis=1) <= hold_ms * RATE / 1000
    floor = 10 ** (-range_db / 20)
    out, gain = np.empty(above.shape), floor
    for i, now in enumerate(is_open.T):
        out[:, i] = gain = np.where(now, 1 + pole(attack_ms) * (gain - 1), floor + pole(release_ms) * (gain - floor))
    return x * out


COMPRESSOR = {"threshold_db": -30, "ratio": 5, "attack_ms": 2, "release_ms": 15}
GATE = {"threshold_db": -25, "attack_ms": 1, "release_ms": 4, "hold_ms": 3, "range_db": 30}
MODELS = {"compressor": (compress, COMPRESSOR), "gate": (gate, GATE)}


@pytest.mark.parametrize("plugin, period, keys", [
    ("compressor", 17, {}), ("compressor", 1088, {"link": False, "knee_db": 12, "makeup_db": 7}),
    ("compressor", 64, {"attack_ms": 0, "release_ms": 20000, "ratio": 1000}),
    ("compressor", 300, {"detector": "log", "link": False}), ("gate", 17, {}), ("gate", 1088, {"link": False})])
def test_they_agree_with_float64(wj, plugin, period, keys):
    model, usual = MODELS[plugin]
    x = bursts(3)
    out = wj.render({"d": {"plugin": plugin, **usual, **keys}}, x, "--period", period)
    assert accuracy_db(out, model(x, x, **{**usual, **keys})) > 100 > accuracy_db(out, x) + 70


@pytest.mark.parametrize("plugin", MODELS)
def test_a_side_chain_is_aligned_and_not_heard(wj, plugin):
    model, usual = MODELS[plugin]
    x, node = bursts(4), {"plugin": plugin, **usual, "from": "in.1-2"}
    nodes = {"late": {"plugin": "delay", "from": "in.3"}, "one": {**node, "key": "late"},
             "each": {**node, "key": ["in.4", "late"], "link": False}, "off": {**node, "key": "in", "bypass": True}}
    out = wj.render(wj.preset(nodes, inputs=4, output=["one", "each", "off"]), x)
    assert accuracy_db(out[:2], model(x[:2], x[2:3], **usual)) > 100
    assert accuracy_db(out[2:4], model(x[:2], x[[3, 2]], **usual, link=False)) > 100
    assert np.array_equal(out[4:], x[:2])


@pytest.mark.parametrize("node, jumps", [
    ({"plugin": "compressor", "threshold_db": 0, "attack_ms": 0, "release_ms": 300},
     [("threshold_db", -80), ("ratio", 1), ("ratio", 1000), ("link", 0), ("link", 1), ("knee_db", 48),
      ("makeup_db", -60), ("makeup_db", 0), ("bypass", 1)]),
    ({"plugin": "gate", "hold_ms": 10, "release_ms": 5},
     [("threshold_db", 0), ("threshold_db", -20), ("link", 0), ("range_db", 0), ("range_db", 144), ("link", 1)])])
def test_live_changes_make_no_click(wj, node, jumps):
    events = [(0.1023 + 0.0613 * i, f"/d/{key}", value) for i, (key, value) in enumerate(jumps)]
    out = play(wj, {"d": node}, events, np.tile(tone(2) * [[1], [0.01]], 80))
    for channel in out:
        assert_no_click(channel)
        assert np.abs(channel[4800:].reshape(-1, 480)).max(axis=1).min() < channel.max() / 10


def test_the_reduction_is_shown_and_the_wiring_is_the_presets(wj, rig):
    nodes = {"tone": {"plugin": "oscillator", "hz": 1000, "level_db": -10},
             "c": {"plugin": "compressor", "threshold_db": -30, "ratio": 4, "attack_ms": 1, "release_ms": 5000},
             "g": {"plugin": "gate", "threshold_db": 0, "range_db": 33, "key": "tone"}}
    host = rig.play(wj.preset(nodes))
    host.wait_for_periods(50)
    assert host.osc.get("/c/reduction_db") == [pytest.approx(15, abs=0.05)]
    assert host.osc.get("/g/reduction_db") == [pytest.approx(33, abs=0.01)]


@pytest.mark.parametrize("node, saying", [
    ({"plugin": "gate", "key": "nobody"}, "no node 'nobody'"), ({"plugin": "gate", "key": "d"}, "cycle"),
    ({"plugin": "compressor", "key": "in.3"}, "no channel 3"),
    ({"plugin": "loudness", "follows": "d"}, "can follow a gain node or host")])
def test_bad_wiring_is_refused(cpu, node, saying):
    cpu.refuses("check", cpu.preset({"d": node}, inputs=2), saying=["preset.yaml:", saying])
