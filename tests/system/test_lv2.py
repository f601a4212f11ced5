"""The `lv2` node, with a plugin of our own that shows what the host does for it."""
import json

import numpy as np
import pytest

from support.program import TOOLS, wait_until
from support.signals import accuracy_db, noise

PROBE = {"plugin": "lv2", "uri": "urn:test:probe"}
CUE = 1000  # a sample of CUE + n gives the probe n frames more latency


@pytest.mark.parametrize("period", [17, 1024, 4101])
def test_a_mono_plugin_runs_on_each_channel_with_worker_options_and_atoms(cpu, period):
    x = noise(3, 5000)
    out = cpu.render({"p": {**PROBE, "controls": {"gain": 0.5, "delay": "300 frames"}}}, x, "--period", period)
    assert np.array_equal(out, x / 2)


@pytest.mark.parametrize("period", [64, 100])
def test_a_late_plugin_between_two_others_lines_up_with_the_dry_input(wj, period):
    x = noise(2, 4000)
    np.save(wj.folder / "sum.npy", np.tile(np.eye(2), (2, 1))[:, :, None])
    preset = wj.preset({"before": {"plugin": "gain", "invert": True},
                        "late": {**PROBE, "controls": {"gain": 4, "delay": 333}},
                        "after": {"plugin": "gain", "invert": True},
                        "both": {"plugin": "convolve", "from": ["after", "in"], "ir": "sum.npy"}},
                       inputs=2, output=["both", "after", "in"])
    out = wj.render(preset, x, "--period", period)
    assert accuracy_db(out[:2], 5 * x) > 120
    assert np.array_equal(out[2:], np.vstack([4 * x, x]))
    report = wj.run("check", preset).stdout
    assert "latency: 333 frames" in report
    crossings = ["in -> before: host to device", "before -> late: device to host", "late -> after: host to device",
                 "waits for the GPU 2 times"]
    assert [line in report for line in crossings] == [wj.backend == "cuda"] * 4


@pytest.mark.parametrize("preset", ["Loud, and offset", "urn:test:probe#loud"])
def test_a_preset_gives_controls_and_state_and_yields_to_controls(cpu, preset):
    x = noise(1, 500)
    nodes = {"p": {**PROBE, "preset": preset}}
    assert np.array_equal(cpu.render(nodes, x), 4 * x + 0.25)
    assert "latency: 7 frames" in cpu.run("check", "preset.yaml").stdout
    assert np.array_equal(cpu.render(nodes, x, "--set", "p/controls/gain=2"), 2 * x + 0.25)
    assert np.array_equal(cpu.render({"p": PROBE}, x, "--set", f"p/preset={preset}"), 4 * x + 0.25)


def test_a_plugin_is_described_from_a_relative_path(cpu, monkeypatch):
    (cpu.folder / "mine").symlink_to(TOOLS / "lv2")
    monkeypatch.setenv("LV2_PATH", "mine")
    _, preset, controls, *_ = json.loads(cpu.run("plugins", PROBE["uri"], "--json").stdout)["params"]
    assert preset["choices"] == ["Loud, and offset"]
    assert [(field["name"], field["type"], field.get("min"), field.get("max"), field["live"], field["readout"])
            for field in controls["fields"]] == [
        ("gain", "number", 0.1, 8, True, False), ("delay", "integer", 0, 1000, True, False),
        ("latency", "number", None, None, False, True), ("block", "number", None, None, False, True)]
    assert "Probe, with 1 input and 1 output" in cpu.run("plugins", PROBE["uri"]).stdout


@pytest.mark.parametrize("node, saying", [
    ({"uri": "urn:test:needy"}, "needs urn:test:telepathy, which warpjack does not have"),
    ({"uri": "urn:test:fussy"}, "needs urn:test:humidity"), ({"uri": "urn:test:odd"}, "port 'picture' is not"),
    ({"uri": "urn:test:mute"}, "no audio ports"), ({"uri": "urn:test:lost"}, "lost.so"),
    ({"uri": "urn:test:prob"}, "did you mean 'urn:test:probe'"), ({}, "'uri' is missing"),
    ({**PROBE, "controls": {"gian": 1}}, "did you mean 'gain'"), ({**PROBE, "controls": {"gain": 9}}, "0.1 to 8"),
    ({**PROBE, "controls": {"latency": 1}}, "no key 'latency'"), ({**PROBE, "preset": "Loud"}, "no preset 'Loud'"),
    ({**PROBE, "controls": {"gain": 3}, "limits": {"controls": {"gain": [1, 2]}}}, "1 to 2")])
def test_what_cannot_run_is_refused_by_name(cpu, node, saying):
    cpu.refuses("check", cpu.preset({"p": {"plugin": "lv2", **node}}, inputs=1), saying=["preset.yaml:", saying])


@pytest.mark.threads
def test_live_controls_readouts_latency_and_reloads(wj, rig):
    node = {**PROBE, "controls": {"delay": 10}, "limits": {"controls": {"gain": [0.5, 4]}}}
    nodes = {"before": {"plugin": "gain"}, "p": node, "after": {"plugin": "gain"}}
    arguments = (wj.preset(nodes, inputs=1, output=["after", "in"]), "--state", "state.json")
    host = rig.play(*arguments)

    def assert_sound(gain, latency, offset=0):
        wait_until(lambda: host.osc.status()["latency_frames"] == latency, "the new latency")
        host.wait_for_periods(20)
        x = noise(1, 1000)
        wet, dry = rig.loop(x, 2, 1000 + latency)[:, latency:]
        assert np.array_equal(dry, x[0]) and np.array_equal(wet, gain * dry + offset)
    assert_sound(1, 10)
    assert host.osc.get("/p/controls/block") == [256]
    assert "only in the preset" in host.osc.refused("/p/uri", "urn:test:needy")
    assert "readout" in host.osc.refused("/p/controls/latency", 1)
    host.osc.send("/p/controls/gain", 100)
    host.osc.send("/p/controls/delay", 50)
    assert_sound(4, 50)
    host.osc.command("/p/reset")
    assert_sound(4, 50)

    wj.preset({**nodes, "p": {**node, "controls": {"delay": 20}}}, inputs=1, output=["after", "in"])
    host.osc.command("/host/reload")
    assert_sound(4, 20)
    host.osc.send("/p/controls/gain", 2)
    host.osc.send("/p/controls/delay", 30)
    assert_sound(2, 30)
    host.quit()
    host = rig.play(*arguments)
    assert "latency 30 frames" in host.log
    assert_sound(2, 30)
    host.osc.command("/p/preset", "Loud, and offset")
    assert_sound(4, 30, 0.25)
    assert "warning" not in host.log


@pytest.mark.threads
def test_paths_stay_aligned_when_the_latency_changes_by_itself(wj, rig):
    host = rig.play(wj.preset({"p": {**PROBE, "controls": {"delay": 10}}}, inputs=1, output=["p", "in"]))
    x = noise(1, 1000)
    for extra in (40, 40, 15):  # the first replaces the plugin, whose successor starts without
        rig.loop([[CUE + extra]], 2, 1)
        wait_until(lambda: host.osc.status()["latency_frames"] == 50, "the longer latency")
        host.wait_for_periods(60)
        assert np.array_equal(rig.loop(x, 2, 1050)[:, 50:], np.vstack([x, x]))
    assert host.osc.get("/p/controls/latency") == [25] and "warning" not in host.log


def test_a_render_fails_on_a_latency_that_rises_however_briefly(cpu):
    np.save(cpu.folder / "x.npy", (CUE + 40) * np.eye(1, 3000) + CUE * np.eye(1, 3000, 300))
    cpu.refuses("render", cpu.preset({"p": PROBE}, inputs=1), "-i", "x.npy", "-o", "y.npy", "--period", 256, code=1,
                saying="p: its latency has risen from 0 to 40 frames")


def test_a_preset_whose_file_has_gone_is_refused(cpu, monkeypatch):
    bundle = cpu.folder / "mine" / "hall.lv2"
    bundle.mkdir(parents=True)
    (bundle / "manifest.ttl").write_text("""
        <urn:test:hall> a <http://lv2plug.in/ns/ext/presets#Preset> ;
            <http://lv2plug.in/ns/lv2core#appliesTo> <urn:test:probe> ;
            <http://lv2plug.in/ns/ext/state#state> [ <urn:test:left> <manifest.ttl> ;
                <urn:test:right> <big%20hall.wav> ; <urn:test:unused> ""^^<http://lv2plug.in/ns/ext/atom#Path> ] .""")
    monkeypatch.setenv("LV2_PATH", f"{TOOLS / 'lv2'}:{bundle.parent}")
    preset = cpu.preset({"p": {**PROBE, "preset": "urn:test:hall"}}, inputs=1)
    cpu.refuses("check", preset, saying="big hall.wav")
    (bundle / "big hall.wav").write_text("there")
    cpu.run("check", preset)
