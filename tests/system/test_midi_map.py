"""MIDI controls that a preset maps or that are learnt: live, in the state file and in a render."""

import itertools
import json
import shutil
import time

import numpy as np
import pytest

from support import midi
from support.midi import CONTROLLER, OFF, ON, PROGRAM
from support.program import TOOLS, wait_until

NODES = {"tone": {"plugin": "eq", "bands": [{"hz": 1000}]}, "level": {"plugin": "gain", "gain_db": -40},
         "trim": {"plugin": "gain", "gain_db": -20, "limits": {"gain_db": [-60, -6]}},
         "mark": {"plugin": "gain"}, "meter": {"plugin": "meter"}, "safety": {"plugin": "limiter", "locked": True}}
MARK = {"cc": 119, "to": "mark/gain_db", "range": [0, -127], "pickup": False}
PANIC = {"note": 36, "to": "host/mute", "value": 1}


def preset(program, *entries, name="preset.yaml", nodes=NODES):
    return program.preset(nodes, name, inputs=1, midi={"map": [MARK, *entries]})


class Desk:
    """A MIDI controller on a running host."""

    def __init__(self, rig, host):
        self.keys, self.osc = midi.Keyboard(rig), host.client()
        self.marks = itertools.cycle(range(1, 128))

    def send(self, *messages):
        """Returns once warpjack has taken them."""
        mark = next(self.marks)
        self.keys.send(*messages, (CONTROLLER, MARK["cc"], mark))
        self.wait_for("/mark/gain_db", -mark)

    def get(self, address):
        return self.osc.get(address)[0]

    def wait_for(self, address, value):
        wait_until(lambda: self.get(address) == pytest.approx(value, abs=1e-3), f"{address} to be {value}")


def learnt(host):
    host.osc.send("/host/learnt")
    return {values[0]: values[1:] for address, values in host.osc.drain() if address == "/host/learnt"}


def test_controllers_notes_and_programs_do_what_osc_would(cpu, cpu_rig):
    preset(cpu, {"cc": 7, "to": "level/mute"}, name="encore.yaml")
    host = cpu_rig.play(preset(
        cpu, {"cc": 7, "channel": 2, "to": "level/gain_db", "pickup": False}, PANIC,
        {"cc": 8, "to": "trim/gain_db", "range": [-100, 27], "pickup": False}, {"note": 40, "to": "trim/mute"},
        {"cc14": 1, "to": "tone/bands/1/hz", "range": [100, 10000]},
        {"program": 2, "to": "host/load", "value": "encore"}))
    desk, screen = Desk(cpu_rig, host), host.client()
    screen.command("/host/subscribe")
    desk.send((CONTROLLER, 7, 127), (PROGRAM, 2), (CONTROLLER, 1, 64), (CONTROLLER, 33, 5))
    assert desk.get("/level/gain_db") == -40
    assert dict(screen.drain())["/tone/bands/1/hz"] == [pytest.approx(100 * 100 ** ((64 * 128 + 5) / 16383))]
    desk.send((CONTROLLER + 1, 7, 127), (CONTROLLER + 9, 8, 127))
    assert screen.expect("/level/gain_db") == [0] and screen.expect("/trim/gain_db") == [-6]
    assert cpu_rig.loop(np.full((1, 8192), 0.25), 1, 8192)[0, -1] == pytest.approx(
        0.25 * 10 ** ((-6 + desk.get("/mark/gain_db")) / 20), rel=0.01)
    desk.send((ON, 40, 1), (ON, 36, 100), (OFF, 36, 0))
    assert desk.get("/trim/mute") == desk.get("/host/mute") == 1
    desk.send((ON, 40, 0), (PROGRAM, 1))
    assert desk.get("/trim/mute") == 0
    host.wait_for_log("playing .*encore")
    desk.send((CONTROLLER, 7, 64))
    assert desk.get("/level/mute") == 1 and "refused" not in host.log


def test_a_fader_that_was_left_elsewhere_takes_its_value_over(cpu, cpu_rig):
    host = cpu_rig.play(preset(cpu, {"cc": 7, "to": "level/gain_db", "range": [-127, 0]},
                               {"cc": 8, "to": "host/volume_db", "range": [-127, 0], "pickup": True}))
    desk = Desk(cpu_rig, host)
    desk.send((CONTROLLER, 7, 95))
    desk.wait_for("/level/gain_db", -32)
    host.osc.command("/host/volume_db", -60.0)
    for position, level in [(127, -60), (80, -60), (50, -77), (117, -10)]:
        desk.send((CONTROLLER, 8, position))
        assert desk.get("/host/volume_db") == level
        if position == 50:
            host.osc.command("/host/reload")  # which leaves the value where the fader has it


def test_a_flood_ends_at_its_last_value_and_leaves_the_log_short(cpu, cpu_rig):
    host = cpu_rig.play(preset(cpu, {"cc": 7, "to": "level/gain_db", "range": [-127, 0], "pickup": False},
                               {"cc": 8, "to": "level/gain_db/5"}, {"note": 1, "to": "host/go"}))
    desk, began = Desk(cpu_rig, host), time.monotonic()
    moves = [(CONTROLLER, 7, n % 100) for n in range(2000)]
    desk.keys.play([(3 * n, *message) for n, move in enumerate(moves)
                    for message in (move, (CONTROLLER, 8, n % 128), (ON, 1, n % 2))], 6000)
    desk.send()
    assert desk.get("/level/gain_db") == 99 - 127
    assert 0 < host.log.count("from MIDI") <= 5 * (time.monotonic() - began + 1) and "failed" not in host.log


def test_what_is_learnt_works_outlasts_a_restart_and_can_be_forgotten(cpu, cpu_rig):
    rig = preset(cpu, PANIC)
    host = cpu_rig.play(rig, "--state", "state.json")
    desk, screen = Desk(cpu_rig, host), host.client()
    screen.command("/host/subscribe")
    host.osc.command("/host/learn", "trim/mute")
    host.osc.command("/host/learn", "off")
    desk.send((ON, 50, 127))
    assert learnt(host) == {} and host.osc.get("/host/learn") == [""]

    host.osc.command("/host/learn", "/trim/mute")
    desk.keys.send((ON, 36, 127))
    assert "the preset maps note 36 to /host/mute" in host.osc.expect("/host/error")[1]
    desk.wait_for("/host/mute", 1)
    desk.keys.send((ON + 9, 50, 127), (OFF + 9, 50, 0))
    assert screen.expect("/host/learnt") == ["/trim/mute", "note", 50, 10, ""]
    for address in ("trim/gain_db", "level/gain_db"):  # the second takes the fader from the first
        host.osc.command("/host/learn", address)
        desk.keys.send((CONTROLLER, 70, 127))
        assert screen.expect("/host/learnt")[0] == f"/{address}"
    assert [desk.get(address) for address in ("/trim/mute", "/trim/gain_db", "/level/gain_db")] == [0, -20, -40]
    host.quit()
    assert json.loads((cpu.folder / "state.json").read_text())["learnt"] == [
        {"note": 50, "channel": 10, "to": "/trim/mute", "toggle": True},
        {"cc": 70, "channel": 1, "to": "/level/gain_db"}]

    desk.keys.unplug()
    host = cpu_rig.play(rig, "--state", "state.json")
    desk = Desk(cpu_rig, host)
    host.osc.send("/mark/gain_db", 0)
    desk.send((CONTROLLER, 70, 127), (ON + 9, 50, 127), (OFF + 9, 50, 0))
    assert desk.get("/level/gain_db") == -40 and desk.get("/trim/mute") == 1
    desk.send(*[(CONTROLLER, 70, position) for position in (64, 0, 64, 127)])
    assert desk.get("/level/gain_db") == 0
    host.osc.command("/host/forget", "level/gain_db")
    desk.send((CONTROLLER, 70, 64))
    assert desk.get("/level/gain_db") == 0 and list(learnt(host)) == ["/trim/mute"]


def test_learning_and_the_state_file_get_round_nothing(cpu, cpu_rig):
    forbidden = {"/safety/ceiling_db": "locked", "/safety/reset": "locked", "/safety/bypass": "locked",
                 "/meter/peak_db": "readout", "/tone/bands/1/type": "fixed key", "/host/quit": "only the preset",
                 "/host/load": "needs a 'value'", "/host/subscribe": "only for OSC", "/none/mute": "none"}
    kept = [{"cc": 80 + n, "channel": 1, "to": to} for n, to in enumerate([*forbidden, "/trim/gain_db"])]
    kept.append({"note": 36, "channel": 1, "to": "/level/mute", "toggle": True})
    (cpu.folder / "state.json").write_text(json.dumps(
        {"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {}, "learnt": kept}))
    cpu.preset(NODES, "deaf.yaml", inputs=1)
    host = cpu_rig.play(preset(cpu, PANIC), "--state", "state.json")
    desk, listed = Desk(cpu_rig, host), learnt(host)
    for address, saying in forbidden.items():
        assert saying in host.osc.refused("/host/learn", address) and saying in listed[address][-1]
    assert "only 1 value" in host.osc.refused("/host/learn", "level/gain_db/2")
    assert "no control has been learnt" in host.osc.refused("/host/forget", "level/gain_db")
    desk.send((ON, 36, 127), *[(CONTROLLER, each["cc"], value) for each in kept[:-1] for value in (0, 64, 127)])
    assert [desk.get(f"/{to}") for to in ("safety/ceiling_db", "trim/gain_db", "level/mute", "host/mute")] == [
        0, -6, 0, 1]

    host.osc.command("/host/load", "deaf")
    assert "add 'midi: {}'" in host.osc.refused("/host/learn", "level/gain_db")
    assert "no MIDI port" in learnt(host)["/trim/gain_db"][-1]
    host.quit()
    assert json.loads((cpu.folder / "state.json").read_text())["learnt"] == kept


@pytest.mark.parametrize("kept, saying", [
    ({}, "must be a list"), ([{"cc": 128, "channel": 1, "to": "/a/b"}], "learnt control 1: cc"),
    ([{"cc": 1, "channel": 1}], "an address in 'to'"),
    ([{"cc14": 1, "channel": 1, "to": "/a/b"}, {"cc": 33, "channel": 1, "to": "/a/c"}], "the same control")])
def test_a_bad_list_in_the_state_file_is_refused(cpu, kept, saying):
    (cpu.folder / "state.json").write_text(json.dumps(
        {"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {}, "learnt": kept}))
    cpu.refuses("run", preset(cpu), "--state", "state.json", "--osc", "off", saying=["state.json", saying])


@pytest.mark.parametrize("entry, saying", [
    ("level/gain_db", "must be a mapping"), ({"to": "level/mute"}, "exactly one of"),
    ({"cc": 1, "note": 1, "to": "level/mute"}, "exactly one of"), ({"cc14": 32, "to": "level/gain_db"}, "31"),
    ({"program": 0, "to": "host/go"}, "128"), ({"cc": 1, "channel": 0, "to": "level/mute"}, "16"),
    ({"cc": 1, "to": "safety/ceiling_db"}, "locked"), ({"cc": 1, "to": "meter/peak_db"}, "readout"),
    ({"cc": 1, "to": "host/load"}, "needs a 'value'"), ({"program": 1, "to": "level/gain_db"}, "no position"),
    ({"cc14": 1, "to": "level/mute"}, "for faders"), ({"cc": 1, "to": "level/gain_db", "toggle": True}, "a switch"),
    ({"note": 1, "to": "level/gain_db", "pickup": True}, "'pickup' is for"),
    ({"cc": 1, "to": "level/gain_db", "pikup": True}, "did you mean 'pickup'")])
def test_a_bad_map_is_refused(cpu, entry, saying):
    cpu.refuses("check", preset(cpu, entry), saying=["preset.yaml:", saying])


def test_a_gain_that_leaves_its_fader_no_travel_needs_a_range(cpu, monkeypatch):
    """The probe's gain is made one from 0 to 8 dB."""
    bundle = shutil.copytree(TOOLS / "lv2/probe.lv2", cpu.folder / "lv2/probe.lv2")
    text = (bundle / "manifest.ttl").read_text()
    (bundle / "manifest.ttl").write_text(text.replace("lv2:minimum 0.1 ;", "lv2:minimum 0 ; units:unit units:db ;"))
    monkeypatch.setenv("LV2_PATH", str(bundle.parent))
    probe, fader = {"plugin": "lv2", "uri": "urn:test:probe", "controls": {"gain": 0}}, "p/controls/gain"
    cpu.refuses("check", cpu.preset({"p": probe}, inputs=1, midi={"map": [{"cc": 1, "to": fader}]}),
                saying="no higher than 0, where it begins")
    limited = {**probe, "limits": {"controls": {"gain": [0, 8]}}}
    cpu.run("check", cpu.preset({"p": limited}, inputs=1, midi={"map": [{"cc": 1, "to": fader}]}))


# An accumulator takes a new increment at once, so its slope shows the value that each period had.
STEP = {"step": {"plugin": "accumulator", "increment": 0, "limit": 2**24}}
STEP_MAP = [{"cc": 7, "to": "step/increment", "range": [0, 127]}, {"note": 60, "to": "step/increment", "value": 200},
            {"cc14": 1, "to": "step/increment", "range": [0, 16383]}, PANIC,
            {"program": 2, "to": "host/load", "value": "encore"}]


def test_a_render_plays_mapped_controls_in_the_first_period_at_or_after_their_time(wj):
    score = [(0, CONTROLLER, 7, 1), (128, CONTROLLER, 7, 2), (129, CONTROLLER, 7, 3), (256, CONTROLLER, 1, 2),
             (300, CONTROLLER, 33, 1), (400, CONTROLLER, 7, 9), (410, ON, 60, 1), (450, CONTROLLER, 7, 4),
             (520, CONTROLLER, 7, 5), (576, PROGRAM, 2), (640, ON, 36, 1)]
    (wj.folder / "events.csv").write_text(f"{500 / 48000},/step/increment,50\n{515 / 48000},/step/increment,60\n")
    sound = midi.render(wj, wj.preset(STEP, midi={"map": STEP_MAP}), score, 2048, "--events", "events.csv")[0]
    assert list(np.round(sound[1:640:64] - sound[:640:64], 2)) == [1, 1, 2, 3, 3, 257, 257, 200, 50, 5]
    assert not sound[-64:].any()


def test_a_render_is_refused_if_its_file_sends_what_it_cannot_do(cpu):
    (cpu.folder / "score.mid").write_bytes(midi.file_bytes([(24000, PROGRAM, 1)]))
    cpu.refuses("render", cpu.preset(STEP, midi={"map": STEP_MAP}), "--midi", "score.mid", "-o", "out.wav",
                saying=["score.mid: at 0.5 s: program 2 on channel 1: /host/load needs a live run",
                        "or its mapping out of the preset"])


def test_a_mapped_control_is_used_up_unless_it_goes_through(cpu, cpu_rig):
    nodes = {"synth": {"plugin": "oscillator", "voices": 4}, "level": {"plugin": "gain"}}
    entries = [{"note": 60, "to": "level/invert", "value": 0},
               {"note": 64, "to": "level/invert", "value": 0, "through": True},
               {"cc": 64, "channel": 1, "to": "level/invert", "value": 0}]
    free = [*midi.note(300, 900, 64), *midi.note(700, 900, 67), *midi.note(0, 500, 72, channel=2),
            (0, CONTROLLER + 1, 64, 127)]
    score = [*free, *midi.note(100, 2000, 60), (0, CONTROLLER, 64, 127)]
    expected = midi.render(cpu, cpu.preset(nodes), free, 16384)
    assert not np.array_equal(midi.render(cpu, cpu.preset(nodes), score, 16384), expected)
    mapped = cpu.preset(nodes, midi={"map": entries})
    assert np.array_equal(midi.render(cpu, mapped, score, 16384), expected)
    cpu_rig.play(mapped)
    assert np.array_equal(midi.Keyboard(cpu_rig, outputs=1).play(score, 16384), expected)
