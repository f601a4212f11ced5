import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

from support.program import wait_until
from support.signals import RATE, accuracy_db, noise, tone


def bursts(channels, frames):
    levels_db = np.random.default_rng(3).uniform(-30, 40, (channels, frames // 500))
    return (noise(channels, frames) * 10 ** (np.repeat(levels_db, 500, axis=1) / 20)).astype(np.float32)


def reference(x, ceiling_db, lookahead, release_ms, link):
    """The limiter as docs/plugins.md defines it, in float64, with its latency taken out."""
    x = np.pad(x.astype(float), ((0, 0), (0, lookahead)))
    ceiling = 10 ** (np.reshape(ceiling_db, (-1, 1)) / 20)
    need = 1 - ceiling / np.maximum(np.abs(x), ceiling)
    if link:
        need = need.max(axis=0, keepdims=True)
    hold = maximum_filter1d(need, lookahead + 1, mode="constant", origin=lookahead // 2)
    keep, envelope = np.exp(-1000 / (release_ms * RATE)), np.zeros_like(hold)
    for i in range(hold.shape[1]):
        envelope[:, i] = np.maximum(hold[:, i], (envelope[:, i - 1] + 2 ** -10) * keep - 2 ** -10)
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


def test_once_released_its_gain_is_exactly_one(wj):
    x = noise(2, RATE // 2) * np.float32(0.5)
    x[0, 1000] = 100
    out = wj.render({"l": {"plugin": "limiter", "ceiling_db": -1}}, x)
    assert np.array_equal(out[:, :900], x[:, :900])
    assert np.abs(out[1, 1000:1100]).max() < 0.05
    assert np.array_equal(out[:, 1200 + 7 * 2400:], x[:, 1200 + 7 * 2400:])


@pytest.mark.threads
def test_the_readout_follows_a_live_ceiling(wj, rig):
    host = rig.play(wj.preset({"l": {"plugin": "limiter", "release_ms": 10000}}, inputs=2))
    assert host.osc.get("/l/reduction_db") == [0]
    with rig.recording(tone(2, level=1), 2, 4800) as result:
        host.osc.send("/l/ceiling_db/2", -12)
        wait_until(lambda: abs(host.osc.get("/l/reduction_db")[0] - 12) < 0.05, "the readout")
    assert np.abs(result[0][:, -2400:]).max(axis=1) == pytest.approx(10 ** (-12 / 20), rel=1e-3)
