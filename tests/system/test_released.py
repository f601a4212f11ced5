"""What users made with release 0.1.0. test_state.py opens state-1.json."""

import json
import shutil

import numpy as np
import pytest
from scipy.signal import lfilter

from support.cookbook import band, equalise
from support.program import ROOT, tool
from support.signals import RATE, accuracy_db, noise

RELEASED = ROOT / "tests/released"
FIRST = RELEASED / "0.1.0"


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


def show(x, gains_db, second_band, taps, route_db, matrix):
    """What show.yaml and encore.yaml do, short of the limiter's ceilings."""
    level = np.c_[[1, -1]] * 10 ** ((np.c_[gains_db] + np.c_[[-1, -2]] - 3) / 20)
    tone = equalise(level * x, [band("peak", 200, -5, q=1.5), band("highpass", 80, order=4), second_band])
    room = [-lfilter([0] * 48 + taps, 1, x[1]), 10 ** (route_db / 20) * lfilter(taps, 1, x[0])]
    return (matrix @ np.array([*tone, *room]))[::-1]


def test_a_preset_that_uses_much_of_the_format_sounds_as_it_says(wj):
    x = noise(2, 4000) / 4
    expected = show(x, [-6, -6], band("peak", 2500, -4, q=2), [0.5, 0.25, -0.125], -6,
                    [[1, 0, 0.5, 0], [0, 1, 0, 0.25]])
    assert accuracy_db(wj.render(FIRST / "show.yaml", x), expected) > 100
    assert wj.load("counts.npy").tolist() == np.histogram(x[1], 4, (-1, 1))[0].tolist()


def test_a_state_file_restores_its_scene_fixed_keys_lists_and_records(wj, rig):
    shutil.copytree(FIRST, wj.folder, dirs_exist_ok=True)
    host = rig.play("show.yaml", "--state", "show.state")
    assert host.osc.status()["preset"].endswith("encore.yaml")
    assert host.osc.get("/hall/noise/seed") == [7] and host.osc.get("/counts/bins") == [8]
    host.wait_for_periods(20)
    x = noise(2, 4000) / 4
    # The file also has `volume` bypassed, which its limits do not allow.
    expected = show(x, [-6 - 4, -9.5 - 4], band("lowshelf", 2500, 3, q=2), [0.25, -0.125], -12,
                    [[0.5, 0.125, 1, 0], [0, 0.5, 0, 1]])
    assert accuracy_db(rig.loop(x, 2, 4072)[:, 72:], expected) > 100


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for name in "gate", "tally":
        tool("cc", "-shared", "-fPIC", "-I", FIRST, "-o", folder / f"{name}.so", FIRST / f"{name}.c")
    return str(folder)


def test_compiled_plugins_run_under_their_own_names_and_keys(wj, compiled, monkeypatch):
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", compiled)
    x = noise(2, 1000)
    nodes = {"door": {"plugin": "gate", "kind": "hard", "backend": "stage"}, "rows": {"plugin": "frame", "length": 100},
             "sums": {"plugin": "tally", "factor": -2}, "save": {"plugin": "write", "file": "sums.csv", "keep": "all"}}
    gated = np.where(np.abs(x) >= 0.25, x, 0)
    assert np.array_equal(wj.render(wj.preset(nodes, inputs=2, output="door"), x), gated)
    table = np.genfromtxt(wj.folder / "sums.csv", delimiter=",", names=True)
    assert table["index"].tolist() == list(range(10))
    assert table["sum"] == pytest.approx(-2 * gated.reshape(2, 10, 100).sum(axis=(0, 2), dtype=float), rel=1e-5)
    assert "0 failed" in wj.run("plugins", "--validate", "tally", "--backend", wj.backend).stdout
    assert json.loads(wj.run("plugins", "gate", "--json").stdout)["summary"] == "Silences small samples"


def test_compiled_plugins_take_live_keys_and_messages(cpu, cpu_rig, compiled):
    cpu_rig.environment["WARPJACK_PLUGIN_PATH"] = compiled
    nodes = {"door": {"plugin": "gate", "kind": "hard"}, "rows": {"plugin": "frame", "length": 4800},
             "sums": {"plugin": "tally"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1, output="door"))
    host.osc.send("/host/subscribe")
    host.osc.send("/door/threshold", 0.5)
    host.osc.send("/sums/factor", 3)
    assert host.osc.expect("/sums/answer") == [3]
    host.osc.send("/sums/ask", 7)
    assert host.osc.expect("/sums/answer") == [21]
    host.osc.command("/host/reload")
    x = noise(1, 1000)
    assert np.array_equal(cpu_rig.loop(x, 1, 1000), np.where(np.abs(x) >= 0.5, x, 0))
    assert host.osc.get("/door/heard")[0] >= 1000
