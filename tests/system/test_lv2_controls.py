"""An LV2 plugin's controls as its users know them: names, labels, units, triggers and readouts."""
import json
import re
import shutil

import numpy as np
import pytest

from support import midi
from support.lv2 import WITNESS
from support.midi import CONTROLLER, OFF, ON, PROGRAM
from support.program import TOOLS
from support.web import Web

SILENCE = np.zeros((1, 64 * 12))


def test_controls_go_by_name_label_and_unit_and_numbers_stay_numbers(cpu):
    """The witness gives the sum of its controls."""
    cases = [({"mode": "Up high"}, 3), ({"mode": "down"}, -1), ({"mode": "1/10"}, 0.1), ({"mode": 2.5}, 2.5),
             ({"Way of working": "Down"}, -1), ({"size": 1024}, 1), ({"size": 1}, 1), ({"ratio": 2}, 2),
             ({"level": "-6 dB"}, 10 ** (-6 / 20)), ({"level": "2 G"}, 2), ({"cutoff": "1.1 kHz"}, 1100),
             ({"cutoff": "440 Hz"}, 440)]
    nodes = {f"p{i}": {**WITNESS, "from": "in", "controls": controls} for i, (controls, _) in enumerate(cases)}
    out = cpu.render(cpu.preset(nodes, inputs=1, output=list(nodes)), SILENCE, "--set", "p0/controls/mode=Off")
    assert out[:, 0].tolist() == [0] + [np.float32(value) for _, value in cases[1:]]


@pytest.mark.parametrize("keys, saying", [
    ({"controls": {"mode": "Up hihg"}}, "takes: Down, Off, 1/10, Up high, or a number; did you mean 'Up high'?"),
    ({"controls": {"ratio": 4}}, "from 0 to 2"), ({"controls": {"cutoff": "2 ms"}}, "a number of Hz, not '2 ms'"),
    ({"controls": {"cutoff": "2 mHz"}}, "a number of Hz"), ({"controls": {"level": "21 dB"}}, "from 0 to 10"),
    ({"controls": {"Choice": 1}}, "write one of: size, ratio"), ({"controls": {"Level": 1, "level": 2}}, "twice"),
    ({"controls": {"Way of workign": 1}}, "did you mean 'Way of working'"),
    ({"controls": {"mode": "Up high"}, "limits": {"controls": {"Way of working": ["Down", "Off"]}}}, "from -1 to 0")])
def test_a_wrong_word_is_refused_with_the_right_ones(cpu, keys, saying):
    cpu.refuses("check", cpu.preset({"p": {**WITNESS, **keys}}, inputs=1), saying=saying)


def test_the_listing_has_names_labels_units_and_files(cpu):
    keys = {key["name"]: key for key in json.loads(cpu.run("plugins", WITNESS["uri"], "--json").stdout)["params"]}
    controls = {field["name"]: field for field in keys["controls"]["fields"]}
    assert [tuple(point.values()) for point in controls["mode"]["points"]] == [
        ("Down", -1), ("Off", 0), ("1/10", 0.1), ("Up high", 3)]
    assert (controls["level"]["unit"], controls["kick"]["label"], controls["kick"]["trigger"]) == ("G", "Kick it", True)
    assert [(field["name"], field["label"]) for field in keys["files"]["fields"]] == [("factor", "Factor file")]
    text = cpu.run("plugins", WITNESS["uri"]).stdout
    assert "Way of working; -1: Down; 0: Off" in text and "Factor file; urn:test:witness#factor" in text


def test_a_trigger_is_down_for_one_period_of_each_press(cpu):
    rows = [(2, 5), (2, 0), (4, 5), (5, 7), (9, 0), (10, 100)]  # a period, and a value
    (cpu.folder / "events.csv").write_text("".join(f"{(at * 64 - 1) / 48000},p/controls/kick,{value}\n"
                                                   for at, value in rows))
    out = cpu.render({"p": {**WITNESS, "controls": {"kick": 1}}}, SILENCE, "--events", "events.csv")
    assert np.array_equal(out[0], np.repeat([1, 0, 5, 0, 5, 0, 7, 0, 0, 0, 8, 0], 64))


def play_map(cpu, entries, messages, **keys):
    """Sends a message in every other period, and gives the sum of the witness's controls in each of those."""
    np.save(cpu.folder / "x.npy", np.zeros((1, 128 * len(messages)), np.float32))
    preset = cpu.preset({"p": {**WITNESS, **keys}}, inputs=1, midi={"map": entries})
    score = [(128 * i, *message) for i, message in enumerate(messages)]
    return midi.render(cpu, preset, score, 128 * len(messages), "-i", "x.npy")[0, ::128].tolist()


def test_a_trigger_is_a_button_for_midi(cpu):
    """A soft note presses it fully, and a pedal once on its way down."""
    entries = [{kind: 1, "to": "p/controls/kick"} for kind in ("note", "cc", "program")]
    messages = [(ON, 1, 5), (OFF, 1, 0), (PROGRAM, 0), *[(CONTROLLER, 1, value) for value in (30, 70, 127, 90, 0)]]
    assert play_map(cpu, entries, messages) == [8, 0, 8, 0, 8, 0, 0, 0]


@pytest.mark.parametrize("keys, top", [({}, 1), ({"controls": {"level": 2}}, 2),
                                       ({"limits": {"controls": {"level": [0, 4]}}}, 4)])
def test_a_fader_takes_a_gain_factor_no_higher_than_1_or_the_presets_value(cpu, keys, top):
    entries = [{"cc": 7, "to": "p/controls/level"}]
    assert play_map(cpu, entries, [(CONTROLLER, 7, 127), (CONTROLLER, 7, 0)], **keys) == [top, 0]


@pytest.mark.threads
def test_live_labels_triggers_and_readouts_of_every_instance(cpu, cpu_rig):
    mapped = {"/high": {"to": "p/controls/mode", "value": "Up high"}, "/pad": "p/controls/kick"}
    arguments = (cpu.preset({"p": WITNESS}, inputs=3, osc={"map": mapped}), "--state", "state.json", "--http", "0")
    host = cpu_rig.play(*arguments)

    def assert_kicks(count):
        host.wait_for_periods(8)
        assert host.osc.get("/p/controls/kicks") == [count] * 3
    cpu_rig.loop([[0.25], [0.5], [0.125]], 3, 1)
    assert host.osc.get("/p/controls/peak") == [0.25, 0.5, 0.125] and host.osc.get("/p/controls/peak/2") == [0.5]
    assert "only 3 values" in host.osc.refused("/p/controls/peak/4")

    for address, sent, control, value in [("/p/controls/mode", "Down", "mode", -1), ("/high", 1, "mode", 3),
                                          ("/p/controls/ratio", 2, "ratio", 2), ("/p/controls/ratio", "2", "ratio", 1)]:
        host.osc.send(address, sent)
        assert host.osc.get(f"/p/controls/{control}") == [value]
    assert "Down, Off" in host.osc.refused("/p/controls/mode", "Sideways")

    for count in (2, 4):
        host.osc.send("/p/controls/kick", 2)
        assert host.osc.get("/p/controls/kick") == [0]
        assert_kicks(count)
    host.osc.send("/pad", 1.0)
    host.osc.send("/pad", 0.0)
    host.osc.send("/p/controls/[kc][iu]*", 1)  # the cutoff, but no trigger
    assert "ramped" in host.osc.refused("/host/ramp", "p/controls/kick", 1.0, 1.0)
    assert_kicks(12)
    host.osc.command("/host/reload")
    assert_kicks(12)
    host.osc.send("/p/controls/kick", 1)
    assert_kicks(13)

    controls = Web(host).json("/p/controls")["CONTENTS"]
    mode = controls["mode"]
    assert (mode["LABEL"], mode["VALUE"], mode["RANGE"][0]["VALS"]) == ("Way of working", [3], [-1, 0, 0.1, 3])
    assert mode["POINTS"][0] == {"VALUE": -1, "LABEL": "Down"} and "trigger" in controls["kick"]["TAGS"]
    assert controls["peak"]["VALUE"] == [0.25, 0.5, 0.125] and controls["level"]["UNIT"] == ["G"]

    host.quit()
    state = json.loads((cpu.folder / "state.json").read_text())
    kept = state["nodes"]["p"]["keys"]["controls"]
    assert kept["value"] == {"mode": 3, "size": 0, "ratio": 1, "level": 0, "cutoff": 1}
    kept["preset"]["kick"], kept["value"]["kick"] = 0.0, 1.0  # as 0.1.0 saved a trigger that was down
    (cpu.folder / "state.json").write_text(json.dumps(state))
    host = cpu_rig.play(*arguments)
    assert_kicks(0)
    assert host.osc.get("/p/controls/mode") == [3]


@pytest.mark.parametrize("port, ends", [
    ('"Level" ; lv2:minimum 0 ; lv2:maximum 10 ; lv2:default 0', [1, 0]),
    ('"Output" ; lv2:minimum 0 ; lv2:maximum 1 ; lv2:default 0.5', [0.5, 0]),
    ('"Amp (dB)" ; lv2:minimum -70 ; lv2:maximum 70 ; lv2:default 0', [0, -70]),
    ('"Size" ; lv2:minimum 0 ; lv2:maximum 1 ; lv2:default 0', [1, 0]),
    ('"Beat (Hz)" ; lv2:minimum 0 ; lv2:maximum 10 ; lv2:default 0', [10, 0]),
    ('"Oomph" ; lv2:minimum 0 ; lv2:maximum 100 ; lv2:default 1', None),
    ('"Left" ; lv2:minimum -70 ; lv2:maximum 70 ; lv2:default 0', None)])
def test_a_fader_knows_a_gain_without_a_unit_by_its_name_or_needs_a_range(cpu, monkeypatch, port, ends):
    manifest = shutil.copytree(TOOLS / "lv2/witness.lv2", cpu.folder / "lv2/witness.lv2") / "manifest.ttl"
    manifest.write_text(re.sub(r'"level" ; lv2:name .*?"G" ]', f'"x" ; lv2:name {port}', manifest.read_text(), 1, re.S))
    monkeypatch.setenv("LV2_PATH", str(cpu.folder / "lv2"))
    entry = {"cc": 7, "to": "p/controls/x"}
    if not ends:
        cpu.refuses("check", cpu.preset({"p": WITNESS}, inputs=1, midi={"map": [entry]}), saying="may be a gain")
        entry["range"], ends = [0, 2], [2, 0]
    assert play_map(cpu, [entry], [(CONTROLLER, 7, 127), (CONTROLLER, 7, 0)]) == ends
