"""Notes and the transport, to and from LV2 plugins."""
import shutil

import numpy as np
import pytest

from support import midi
from support.midi import CONTROLLER, OFF, ON, Keyboard, meter, note, tempo
from support.program import wait_until
from support.signals import RATE

ECHO, CLOCK = {"plugin": "lv2", "uri": "urn:test:echo"}, {"plugin": "lv2", "uri": "urn:test:clock"}
JX10 = {"plugin": "lv2", "uri": "http://drobilla.net/plugins/mda/JX10",
        "controls": {"env_att": 0, "env_rel": 0, "noise": 0}}
FIFTH = {"plugin": "lv2", "uri": "http://gareus.org/oss/lv2/midifilter#miditranspose", "controls": {"transpose": 7}}
STARTS = [3, 1279, 2560, 4095, 5377, 6700]
TUNE = [message for i, start in enumerate(STARTS) for message in note(start, 300, 57 + 3 * i)]

installed = pytest.mark.skipif(not shutil.which("lv2ls"), reason="no LV2 plugins are installed")


def raised(score, semitones):
    return [(frame, status, key + semitones, velocity) for frame, status, key, velocity in score]


def onsets(sound):
    """The frames at which sound follows a silence."""
    heard = np.flatnonzero(sound)
    return heard[np.diff(heard, prepend=-1000) > 100].tolist()


def clicks(score, frames):
    """What the echo gives."""
    sound = np.zeros(frames)
    for frame, status, key, _ in score:
        sound[frame] += key * (status & 0xF0 == ON)
    return sound


@installed
@pytest.mark.plain_build
@pytest.mark.parametrize("period", [17, 256])
def test_each_note_of_a_file_starts_on_its_frame_in_jx10(cpu, period):
    """Its filter has one frame of delay. A voice's very first note waits for that to open, up to 32 frames."""
    sound = midi.render(cpu, {"synth": JX10}, TUNE, 8192, "--period", period)
    first, *others = onsets(sound[0])
    assert STARTS[0] < first <= STARTS[0] + 33 and others == [start + 1 for start in STARTS[1:]]


@installed
@pytest.mark.plain_build
def test_run_gives_the_bits_of_render_and_a_midi_plugin_feeds_a_synthesiser_and_the_port(cpu, cpu_rig):
    preset = cpu.preset({"fifth": FIFTH, "high": {**JX10, "midi_from": "fifth"}, "low": JX10}, "rig.yaml",
                        output=["high.1", "low.1"], midi={"out": "fifth"})
    rendered = midi.render(cpu, preset, TUNE, 8192, "--period", 256)
    assert np.array_equal(rendered[0], midi.render(cpu, {"synth": JX10}, raised(TUNE, 7), 8192, "--period", 256)[0])
    cpu_rig.play(preset)
    keys = Keyboard(cpu_rig, 2)
    keys.listen_to_midi()
    assert np.array_equal(keys.play(TUNE, 8192), rendered) and len(onsets(rendered[1])) == len(STARTS)
    assert [message[:3] for message in keys.heard()] == [message[:3] for message in raised(TUNE, 7)]


@pytest.mark.parametrize("period", [64, 8192])
def test_every_instance_hears_each_note_and_their_midi_is_merged(cpu, period):
    """At 8,192 frames, a period is run in two parts. The instances raise the notes by 1 and by 12."""
    preset = cpu.preset({"both": ECHO, "next": {**ECHO, "from": "in.1", "midi_from": "both"},
                         "synth": {"plugin": "oscillator", "voices": 8, "midi_from": "both"}},
                        "rig.yaml", inputs=2, output=["both", "next", "synth"])
    np.save(cpu.folder / "x.npy", np.outer([1, 12], np.ones(8192)).astype(np.float32))
    sound = midi.render(cpu, preset, TUNE, 8192, "-i", "x.npy", "--period", period)
    merged = midi.in_order(raised(TUNE, 1) + raised(TUNE, 12))
    assert np.array_equal(sound[:3], [clicks(TUNE, 8192), clicks(TUNE, 8192), clicks(merged, 8192)])
    synth = {"synth": {"plugin": "oscillator", "voices": 8}}
    assert np.array_equal(sound[3:], midi.render(cpu, synth, merged, 8192, "--period", period))


def test_more_midi_than_a_period_holds_leaves_no_note_hanging(cpu):
    """The first instance fills the period. The second raises its notes, and its note-off must still fit."""
    preset = cpu.preset({"both": ECHO, "synth": {"plugin": "oscillator", "voices": 8, "release_ms": 5,
                                                 "midi_from": "both"}}, inputs=2, output="synth")
    np.save(cpu.folder / "x.npy", np.outer([0, 12], np.ones(4000)).astype(np.float32))
    score = [*note(0, 700, 60), *[(641, ON, 30, 1)] * 1022, (642, OFF, 30, 0)]
    sound = midi.render(cpu, preset, score, 4000, "-i", "x.npy")
    assert sound[0, :640].any() and not sound[0, -1000:].any()


@installed
@pytest.mark.plain_build
def test_a_reset_ends_the_notes_of_an_instrument(cpu):
    (cpu.folder / "events.csv").write_text("0.02,synth/reset,1\n")
    piano = {"plugin": "lv2", "uri": "http://drobilla.net/plugins/mda/DX10", "controls": {"decay": 1, "release": 0}}
    sound = midi.render(cpu, {"synth": piano}, [(0, ON, 60, 127)], RATE // 2, "--events", "events.csv")
    assert sound[0, :900].any() and not sound[0, -1000:].any()


@pytest.mark.parametrize("flood", [0, 3])
def test_a_controller_that_comes_during_a_reset_takes_effect(cpu, cpu_rig, flood):
    """With a deadline, or the period would wait for the reset."""
    cpu_rig.start_server()
    host = cpu_rig.launch(cpu.preset({"echo": {**ECHO, "isolate": False}}, inputs=1))
    host.wait_for_sound()
    keys = Keyboard(cpu_rig, 1)
    (cpu.folder / "hold").touch()
    host.osc.send("/echo/reset")
    host.wait_for_log("holding")
    keys.send((CONTROLLER, 20, 3), (CONTROLLER, 20, 5))
    for _ in range(flood):
        keys.send(*[(CONTROLLER, 21, value % 128) for value in range(500)])
    assert not keys.play([], 1024).any()
    (cpu.folder / "hold").unlink()
    wait_until(lambda: (keys.play([], 256) == 5).all(), "the controller's value")


def test_a_plugin_is_told_of_a_files_tempo_map_at_each_change_and_only_then(cpu):
    """A quarter has 24,000 ticks, so the second bar of 3/4 begins at frame 19,200 at 450 BPM."""
    score = [tempo(0, 450), meter(0, 3, 4), tempo(72000, 900), meter(144000, 6, 8)]
    sound = midi.render(cpu, {"clock": CLOCK}, score, 192000, "--period", 64)
    told = np.flatnonzero(np.diff(sound[0], prepend=0))
    assert told.tolist() == [0, 19200, 28800]
    assert sound[1:, told].T == pytest.approx(np.array([[0, 1, 450, 0, 0, 3, 4], [19200, 1, 900, 1, 0, 3, 4],
                                                        [28800, 1, 1800, 2, 0, 6, 8]]), rel=1e-4, abs=1e-3)


@pytest.mark.threads
def test_a_plugin_is_told_of_jacks_transport_as_it_starts_rolls_and_jumps(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"clock": CLOCK}, midi={}))
    keys = Keyboard(cpu_rig, 8)
    assert keys.play([], 256)[:, -1].tolist() == [1, 0, 0, -1, -1, -1, -1, -1]
    for bpm in 900, 900, 100:
        before = keys.play([], 256)[0, -1]
        keys.roll(bpm, 3, 8)
        sound = keys.play([], 8192)
        assert before < sound[0, 4096] == sound[0, -1] and sound[1:, -1].tolist() == [0, 1, bpm, 0, 0, 3, 8]
    host.osc.command("/clock/reset")
    _, frame, _, _, bar, beat, *_ = wait_until(lambda: (now := keys.play([], 256)[:, -1])[1] and now.tolist(), "it")
    assert 3 * bar + beat == pytest.approx(frame / RATE * 100 / 60, abs=1e-3)


@installed
@pytest.mark.plain_build
def test_a_real_sequencer_follows_the_files_tempo(cpu):
    steps = {"plugin": "lv2", "uri": "http://gareus.org/oss/lv2/stepseq#s8n8",
             "controls": {"sync": 1, "div": "Quarter", **{f"grid_{step}_1": 100 * (step % 2) for step in range(1, 9)}}}
    preset = cpu.preset({"steps": steps, "ear": {**ECHO, "midi_from": "steps"}}, inputs=1, output="ear")
    np.save(cpu.folder / "x.npy", np.zeros((1, 40000), np.float32))
    sound = midi.render(cpu, preset, [tempo(0, 240)], 80000, "-i", "x.npy")
    assert np.flatnonzero(sound[0]).tolist() == pytest.approx([0, 24000], abs=1)


@pytest.mark.parametrize("period", [17, 64, 8192])
def test_notes_wait_for_the_latency_of_the_signal_that_they_came_with(cpu, period):
    """The second node hears notes that have already waited for the first limiter."""
    ahead = {"plugin": "limiter", "lookahead_ms": 7}
    preset = cpu.preset({"one": ahead, "first": ECHO, "two": {**ahead, "from": "one"},
                         "second": {**ECHO, "midi_from": "first"}}, "rig.yaml", inputs=1, output=["first", "second"])
    np.save(cpu.folder / "x.npy", np.zeros((1, 8192), np.float32))
    sound = midi.render(cpu, preset, TUNE, 8192, "-i", "x.npy", "--period", period)
    assert np.array_equal(sound, [clicks(TUNE, 8192)] * 2)
