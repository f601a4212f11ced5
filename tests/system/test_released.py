"""What users made with the first release. test_state.py opens its state file."""

import numpy as np
from scipy.signal import lfilter

from support.program import ROOT, tool
from support.signals import RATE, accuracy_db, noise

RELEASED = ROOT / "tests/released"


def test_a_version_1_preset_sounds_as_it_says(wj):
    x = noise(2, 2000) / 8
    out = wj.render(RELEASED / "preset-1.yaml", x)
    gain, angle = 10 ** (6 / 40), 2 * np.pi * 1000 / RATE
    alpha, middle = np.sin(angle) / 4, -2 * np.cos(angle)
    tone = lfilter([1 + alpha * gain, middle, 1 - alpha * gain], [1 + alpha / gain, middle, 1 - alpha / gain], x[0])
    late = np.pad(x[1], (48, 0))[:2000]
    expected = np.array([10 ** (-6 / 20) * x[0] + late / 2, -10 ** (-12 / 20) * x[1] + tone / 4])
    assert accuracy_db(out, expected) > 100
    assert np.array_equal(wj.load("rows.npy"), x[0].reshape(20, 100))


def test_a_plugin_of_the_first_header_still_runs_under_its_name(wj, monkeypatch):
    frozen = RELEASED / "plugin-1"
    tool("cc", "-shared", "-fPIC", "-I", frozen, "-o", wj.folder / "delay.so", frozen / "delay.c")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(wj.folder))
    np.save(wj.folder / "rows.npy", noise(100, 7))
    preset = wj.preset({"rows": {"plugin": "read", "file": "rows.npy"}, "old": {"plugin": "delay"},
                        "save": {"plugin": "write", "file": "out.npy", "keep": "all"}})
    assert "older than the built-in 'delay'" in wj.run("render", preset).stderr
    assert np.array_equal(wj.load("out.npy"), noise(100, 7))
    assert '"name": "unused"' in wj.run("plugins", "delay", "--json").stdout
