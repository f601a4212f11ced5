"""`render --midi`: Standard MIDI Files as programs save them, and their tempo map."""

import numpy as np
import pytest

from support import midi
from support.midi import CONTROLLER, ON, end_of_track, file_bytes, meter, note, tempo
from support.signals import RATE

SYNTH = {"synth": {"plugin": "oscillator", "voices": 4, "shape": "noise", "attack_ms": 0, "release_ms": 0}}
PLAIN = [*note(100, 50), *note(300, 50, key=70), end_of_track(1000)]


def play(cpu, data, nodes=SYNTH, *arguments):
    (cpu.folder / "song.mid").write_bytes(data)
    return cpu.render(nodes, None, "--midi", "song.mid", *arguments)


def edges(sound):
    """The frames at which the sound starts or stops."""
    return list(np.flatnonzero(np.diff(sound[0] != 0, prepend=False)))


def test_times_agree_with_mido_through_changes_of_tempo(cpu):
    mido = pytest.importorskip("mido")
    random = np.random.default_rng(3)
    song = mido.MidiFile(ticks_per_beat=96)
    song.add_track("Tempo").extend(mido.MetaMessage("set_tempo", tempo=int(random.integers(2e5, 9e5)), time=37)
                                   for _ in range(9))
    song.add_track("Lead").extend(mido.Message("note_on", velocity=100 * (1 - i % 2), time=int(random.integers(1, 20)))
                                  for i in range(40))
    song.save(cpu.folder / "song.mid")
    times = [time for time, message in zip(np.cumsum([each.time for each in song]), song) if message.type == "note_on"]
    sound = cpu.render(SYNTH, None, "--midi", "song.mid", "--rate", 44100, "--tail", 0.01)
    assert edges(sound) == [round(time * 44100) for time in times]
    assert sound.shape[1] == round(song.length * 44100) + 441


@pytest.mark.parametrize("data", [
    file_bytes(PLAIN),
    file_bytes([end_of_track(1000)], note(100, 50), note(300, 50, key=70)),
    file_bytes([(100, ON, 69, 127), (150, 69, 0), (200, 0xFF, 1, 2, 72, 105), (300, 70, 127), (350, 70, 0), PLAIN[-1]]),
    file_bytes([(0, 0xF0, 5, 0x7E, 0x7F, 9, 1, 0xF7), *PLAIN]),
    file_bytes([*PLAIN, (1000, 0, 0, 0)]) + bytes(100),
    file_bytes(PLAIN).replace(b"MTrk", b"XFIH\0\0\0\2abMTrk"),
    b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + file_bytes(PLAIN),
], ids=["type 0", "type 1", "running status", "system exclusive", "padding", "unknown chunk", "rmi"])
def test_a_file_reads_like_its_plain_twin(cpu, data):
    sound = play(cpu, data)
    assert edges(sound) == [100, 150, 300, 350] and sound.shape == (1, 1000)


def test_smpte_time_ignores_the_tempo(cpu):
    assert edges(play(cpu, file_bytes([tempo(0, 77), *note(10, 5), end_of_track(20)], division=0xE728))) == [480, 720]


@pytest.mark.parametrize("period", [64, 1000])
def test_keys_that_are_down_at_the_end_are_released_on_its_frame(cpu, period):
    data = file_bytes([(0, ON, 69, 127), (0, CONTROLLER, 64, 127), end_of_track(650)])
    assert edges(play(cpu, data, SYNTH, "--tail", 0.1, "--period", period)) == [0, 650]


def test_more_messages_than_a_period_holds_wait_for_the_next(cpu):
    crowd = [(0, CONTROLLER, 1, i % 128) for i in range(20 * 1024)]
    assert edges(play(cpu, file_bytes([*crowd, *note(0, 3000), end_of_track(4000)]))) == [1280, 3000]


def test_the_transport_follows_tempo_and_meter(cpu):
    track = [tempo(0, 240), meter(0, 3, 4), tempo(4 * 96, 300), meter(6 * 96, 6, 8), end_of_track(10 * 96)]
    fields = play(cpu, file_bytes(track, division=96), {"baton": {"plugin": "conductor"}}, "--period", 1200)
    for time_s, expected in [(0, [240, 3, 4, 0, 0]), (0.875, [240, 3, 4, 1, 0.5]), (1.2, [300, 3, 4, 1, 2]),
                             (1.4, [600, 6, 8, 2, 0]), (2.15, [600, 6, 8, 3, 1.5])]:
        frame = round(time_s * RATE)
        assert fields[:, frame] == pytest.approx([1, frame, *expected], abs=1e-5)


@pytest.mark.parametrize("data, words", [
    (b"time_s,address\n", "not a Standard MIDI File"),
    (file_bytes(PLAIN, PLAIN)[:-3], "track 2 of 2 is cut short"),
    (file_bytes([(0, ON, 69)]), "track 1 of 1 is cut short"),
    (file_bytes([(0, 69, 0)]), "message that is not valid"),
    (file_bytes([(0, ON, 200, 1)]), "message that is not valid"),
    (file_bytes([(0, 0xFF, 0x51, 3, 0, 0, 0)]), "tempo that is not valid"),
    (file_bytes(PLAIN, division=0), "no length"),
    (file_bytes(PLAIN, PLAIN).replace(b"\6\0\1", b"\6\0\2"), "type 2"),
    (bytes(16_000_001), "the limit is 16"),
    (file_bytes([end_of_track(200_000)], division=1), "24 hours"),
], ids=range(10))
def test_a_damaged_file_is_refused_with_the_cause(cpu, data, words):
    (cpu.folder / "song.mid").write_bytes(data)
    cpu.refuses("render", cpu.preset(SYNTH), "--midi", "song.mid", "-o", "out.wav", saying=["song.mid", words])


def test_a_file_needs_a_listener_and_a_synthesiser_needs_a_length(cpu):
    (cpu.folder / "song.mid").write_bytes(midi.file_bytes(PLAIN))
    deaf = cpu.preset({"tone": {"plugin": "oscillator"}})
    assert "takes MIDI" in cpu.run("render", deaf, "--midi", "song.mid", "-o", "out.wav").stderr
    cpu.refuses("render", cpu.preset(SYNTH), "-o", "out.wav", saying="--midi")
