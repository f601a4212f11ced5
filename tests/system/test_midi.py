"""MIDI between JACK's ports and the nodes."""

import numpy as np
import pytest

from support import midi
from support.midi import BEND, CONTROLLER, OFF, ON, Keyboard, keys_down, note
from support.program import wait_until
from support.signals import RATE

SYNTH = {"plugin": "oscillator", "voices": 16, "release_ms": 5}
TUNE = [*note(3, 700), *note(255, 2, key=72), *note(256, 3000, key=50, channel=2), (1001, BEND + 1, 0, 100)]
FIFTH = {"plugin": "transpose", "semitones": 7}


def transposed(score, semitones):
    return [(frame, status, first + semitones * (status < 0xA0), second) for frame, status, first, second in score]


def is_connected(rig, port, peer):
    return peer in rig.tool("jack_lsp", "-c", port)


@pytest.mark.threads
@pytest.mark.parametrize("pipeline", [0, 2])
def test_run_gives_the_same_bits_as_render(wj, rig, pipeline):
    preset = wj.preset({"synth": {**SYNTH, "shape": "saw"}})
    rig.play(preset, "--pipeline", pipeline)
    live = Keyboard(rig, 1).play([*TUNE, (5, 0xF0, 1, 2, 0xF7), (6, 0xF8), (7, ON, 200, 1), (8, ON, 60)], 5000)
    assert live.any() and np.array_equal(live[:, 256 * pipeline:], midi.render(
        wj, preset, TUNE, 5000 - 256 * pipeline, "--period", 256))


def test_nodes_hear_their_channel_or_another_node(wj):
    preset = wj.preset({"high": {**SYNTH, "midi_from": "fifth"}, "fifth": {**FIFTH, "midi_channel": 1},
                        "level": {"plugin": "gain"}, "low": {**SYNTH, "midi_channel": 2}}, output=["level", "low"])
    assert "MIDI from fifth" in wj.run("check", preset).stdout
    sound = midi.render(wj, preset, [*TUNE, *note(0, 50, key=125)], 4000)
    assert np.array_equal(sound[:1], midi.render(wj, {"synth": SYNTH}, transposed(TUNE[:4], 7), 4000))
    assert np.array_equal(sound[1:], midi.render(wj, {"synth": SYNTH}, TUNE[4:], 4000))


def test_a_bypassed_node_passes_midi_on_and_ends_its_own_notes(wj):
    (wj.folder / "events.csv").write_text("0.02,fifth/bypass,1\n0.1,fifth/bypass,0\n")
    nodes = {"fifth": FIFTH, "synth": {**SYNTH, "midi_from": "fifth"}}
    sound = midi.render(wj, nodes, [(0, ON, 60, 127), (2000, ON, 40, 127)], 6000, "--events", "events.csv")
    assert np.array_equal(sound, midi.render(wj, {"synth": SYNTH}, [*note(0, 960, 67), *note(2000, 2800, 40)], 6000))


@pytest.mark.parametrize("nodes, top, words", [
    ({"a": {"plugin": "oscillator", "midi_channel": 2}}, {}, "a takes no MIDI"),
    ({"a": {**SYNTH, "midi_channel": 0}}, {}, "16"),
    ({"a": SYNTH, "b": {**SYNTH, "midi_from": "a"}}, {"output": "b"}, "a makes no MIDI"),
    ({"a": SYNTH}, {"midi": {"out": "a"}}, "a makes no MIDI"),
    ({"fifth": FIFTH, "b": {**SYNTH, "midi_from": "fith"}}, {}, "fifth"),
    ({"a": {**FIFTH, "midi_from": "b"}, "b": {**FIFTH, "midi_from": "a"}}, {}, "cycle"),
    ({"a": FIFTH}, {"output": "a"}, "a gives no sound"),
    ({"a": SYNTH}, {"midi": {"connect": "keys"}}, "CLIENT:PORT"),
    ({"a": SYNTH}, {"midi": {"send": "a:b"}}, "needs 'out'"),
])
def test_wrong_wiring_is_refused(cpu, nodes, top, words):
    cpu.refuses("check", cpu.preset(nodes, **top), saying=words)


@pytest.mark.threads
def test_a_flood_leaves_no_note_hanging(wj, rig):
    host = rig.play(wj.preset({"synth": {**SYNTH, "voices": 256}}))
    keys = Keyboard(rig, 1)
    random = np.random.default_rng(1)
    flood = [(i // 8, random.choice([ON, OFF]) + i % 16, random.integers(128), 100) for i in range(12 * 2048)]
    flood += [(3072 + i // 8, OFF + channel - 1, key, 0) for i, (channel, key) in enumerate(keys_down(flood))]
    flood += [(3328 + i // 8, CONTROLLER, 1, 0) for i in range(12 * 2048)]  # which sweep those note-offs away
    assert keys.play(flood, 7000).any()
    keys.wait_for_silence()
    host.wait_for_log("MIDI came faster than 1024 messages a period")


def test_a_flood_that_sweeps_away_all_notes_off_or_a_reset_of_the_pedal_leaves_no_note(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"synth": SYNTH}))
    keys = Keyboard(cpu_rig, 1)
    held = [(0, ON, 60, 100), (0, CONTROLLER + 1, 64, 127), *note(0, 1, 50, channel=2)]
    flood = [(256 + i // 8, CONTROLLER, 1, 0) for i in range(10 * 2048)]  # the queue overflows at frame 2,047
    assert keys.play([*held, *flood, (1900, CONTROLLER, 123, 0), (1900, CONTROLLER + 1, 121, 0)], 3000).any()
    host.wait_for_log("MIDI came faster")
    keys.wait_for_silence()


@pytest.mark.threads
def test_ports_are_found_by_pattern_and_an_unplugged_keyboard_leaves_no_note(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"synth": SYNTH}, midi={"connect": ["Keys [*]:out"]}))
    host.wait_for_log("no MIDI port fits")
    ear = Keyboard(cpu_rig, 1, "Keys", connects=False)
    for name in "Keys [24]", "Keys [28]":
        keys = Keyboard(cpu_rig, 0, name, connects=False)
        wait_until(lambda: is_connected(cpu_rig, "warpjack:midi_in", name), "the keyboard to be connected")
        keys.send((CONTROLLER, 64, 127), (ON, 60, 100))
        assert ear.play([], 512).any() and not is_connected(cpu_rig, "warpjack:midi_in", "Keys:out")
        keys.unplug()
        ear.wait_for_silence()


def test_a_keyboard_that_is_gone_for_only_a_moment_leaves_no_note(cpu, cpu_rig):
    cpu_rig.play(cpu.preset({"synth": SYNTH}))
    keys = Keyboard(cpu_rig, 1)
    assert keys.play([(0, ON, 60, 100)], 512).any()
    keys.ask("wiggle\n")
    keys.wait_for_silence()


def test_unplugging_ends_a_note_that_a_plugin_has_lost_and_centres_the_wheel(cpu, cpu_rig):
    preset = cpu.preset({"careless": {**FIFTH, "forgets": True}, "synth": {**SYNTH, "midi_from": "careless"}})
    cpu_rig.play(preset)
    staying, leaving = Keyboard(cpu_rig, 1), Keyboard(cpu_rig, 0, "leaving")
    leaving.send((BEND, 127, 127), (ON, 60, 100), (OFF, 60, 0))
    assert staying.play([], 1000)[0, -100:].any()
    leaving.unplug()
    staying.wait_for_silence()
    tune = [(0, ON, 62, 100)]
    assert np.array_equal(staying.play(tune, 1000), midi.render(cpu, preset, tune, 1000, "--period", 256))


def test_ports_come_and_go_with_the_scene(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"tone": {"plugin": "oscillator"}}))
    assert "midi" not in cpu_rig.tool("jack_lsp", "warpjack")
    keys = Keyboard(cpu_rig, 0, connects=False)
    cpu.preset({"fifth": FIFTH}, midi={"connect": "*", "out": "fifth", "send": "keys-ear:*"})
    host.osc.command("/host/reload")
    keys.play(TUNE[:3], 1000)
    assert keys.heard() == midi.in_order(transposed(TUNE[:3], 7))
    cpu.preset({"tone": {"plugin": "oscillator"}})
    host.osc.command("/host/reload")
    wait_until(lambda: "midi" not in cpu_rig.tool("jack_lsp", "warpjack"), "the ports to go")
    assert not keys_down(keys.heard())


@pytest.mark.threads
def test_notes_that_were_sent_end_with_a_reset_a_new_node_a_failure_and_a_stop(cpu, cpu_rig):
    def reload(semitones):
        cpu.preset({"fifth": {**FIFTH, "semitones": semitones}}, midi={"out": "fifth"})
        host.osc.command("/host/reload")

    def expect_release(key, cause):
        keys.send((ON + 3, 60, 100))
        wait_until(lambda: keys_down(keys.heard()) == {(4, key)}, "the note")
        cause()
        wait_until(lambda: not keys_down(keys.heard()), "its end")

    host = cpu_rig.play(cpu.preset({"fifth": FIFTH}, midi={"out": "fifth"}), "--pipeline", 1)
    keys = Keyboard(cpu_rig)
    keys.listen_to_midi()
    keys.play(note(300, 10), 1000)
    assert keys.heard() == transposed(note(556, 10), 7)
    expect_release(67, lambda: host.osc.command("/fifth/reset"))
    expect_release(67, lambda: reload(1))
    expect_release(61, lambda: host.osc.send("/fifth/fails", 1))
    host.osc.send("/fifth/fails", 0)
    reload(2)
    expect_release(62, host.quit)


def test_an_instrument_that_a_scene_disconnects_is_left_with_no_note(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"fifth": FIFTH}, midi={"out": "fifth", "send": "keys-ear:*"}))
    keys = Keyboard(cpu_rig)
    wait_until(lambda: is_connected(cpu_rig, "warpjack:midi_out", "keys-ear"), "the instrument to be connected")
    keys.send((ON, 60, 100))
    wait_until(lambda: keys_down(keys.heard()) == {(1, 67)}, "the note")
    cpu.preset({"fifth": FIFTH}, midi={"out": "fifth", "send": "other:*"})
    host.osc.command("/host/reload")
    assert not is_connected(cpu_rig, "warpjack:midi_out", "keys-ear") and not keys_down(keys.heard())


def test_both_pedals_that_hold_notes_are_lifted(cpu, cpu_rig):
    cpu_rig.play(cpu.preset({"fifth": FIFTH}, midi={"out": "fifth"}))
    keys = Keyboard(cpu_rig)
    keys.listen_to_midi()
    keys.play([(0, CONTROLLER + 2, pedal, 127) for pedal in (64, 66, 67)], 1000)
    cpu_rig.tool("jack_disconnect", "keys:out", "warpjack:midi_in")
    wait_until(lambda: {message[1:] for message in keys.heard()[3:]} == {
        (CONTROLLER + 2, 64, 0), (CONTROLLER + 2, 66, 0)}, "sustain and sostenuto to be lifted")


def test_a_held_note_outlasts_a_reload_but_not_a_change_of_channel(wj, rig):
    host = rig.play(wj.preset({"synth": SYNTH}))
    keys = Keyboard(rig, 1)
    keys.send((ON, 60, 100))
    wj.preset({"synth": {**SYNTH, "level_db": -10, "midi_channel": 1}})
    host.osc.command("/host/reload")
    assert keys.play([], 2000)[0, -200:].any()
    wj.preset({"synth": {**SYNTH, "midi_channel": 2}})
    host.osc.command("/host/reload")
    keys.wait_for_silence()


def test_plugins_get_jacks_transport(cpu, cpu_rig):
    cpu_rig.play(cpu.preset({"baton": {"plugin": "conductor"}}, midi={}))
    keys = Keyboard(cpu_rig, 7)
    assert not keys.play([], 256).any()
    keys.roll(900, 3, 8)
    is_rolling, frame, *fields = keys.play([], 16384)[:, -1]
    beats = frame / RATE * 15
    assert is_rolling and beats > 3 and fields == pytest.approx([900, 3, 8, beats // 3, beats % 3], abs=1e-4)
