import numpy as np
import pytest

from support.signals import accuracy_db, assert_no_click, noise, tone


@pytest.mark.parametrize("period", [17, 1024])
def test_each_channel_has_its_own_level_mute_and_polarity(wj, period):
    x = noise(3, 5000)
    node = {"plugin": "gain", "gain_db": [-6, 20, 0], "invert": [False, True, False], "mute": [0, 0, 1]}
    out = wj.render({"g": node}, x, "--period", period)
    assert accuracy_db(out, x * np.array([[10 ** (-6 / 20)], [-10], [0]])) > 130
    assert not out[2].any()


def test_unity_gain_changes_no_bit(wj):
    x = noise(2, 3000)
    assert np.array_equal(wj.render({"g": {"plugin": "gain"}}, x), x)


@pytest.mark.threads
def test_live_changes_make_no_click(wj, rig):
    host = rig.play(wj.preset({"g": {"plugin": "gain"}}, inputs=1), period=64)
    with rig.recording(tone(), 1, 9600) as result:
        for key, value in [("invert", 1), ("mute", 1), ("gain_db", -3.0), ("mute", 0), ("gain_db", -20.0)] * 3:
            host.osc.send(f"/g/{key}", value)
            host.wait_for_periods(7)
    assert_no_click(result[0])
    assert result[0][0, -480:].max() == pytest.approx(0.05, rel=1e-6)
