"""`oscillator` with `voices`, played by `render --midi`, against a model in float64."""

import numpy as np
import pytest

from support import midi
from support.midi import BEND, CONTROLLER, ON, note
from support.signals import RATE, accuracy_db, assert_no_click

ATTACK, RELEASE = 240, 4800


def synth(**keys):
    return {"synth": {"plugin": "oscillator", "voices": 8, "level_db": 0, **keys}}


def model(frames, start, length, key=69, velocity=127, semitones=0, a4=440):
    """One sine note. `semitones` may hold a bend for each frame."""
    step = np.broadcast_to(a4 * 2 ** ((key - 69 + np.asarray(semitones)) / 12) / RATE, frames)[start:]
    age = np.arange(1, frames - start + 1)
    envelope = np.minimum(np.minimum(age, length) / ATTACK, 1) * np.clip(1 - (age - length) / RELEASE, 0, 1)
    sound = (velocity / 127) ** 2 * envelope * np.sin(2 * np.pi * (np.cumsum(step) - step))
    return np.concatenate([np.zeros(start), sound])[None]


@pytest.mark.parametrize("period, voices", [(64, 48), (100, 256), (4096, 70)])
def test_each_note_starts_and_ends_on_its_frame(wj, period, voices):
    random = np.random.default_rng(period)
    notes = [(int(random.integers(9000)), int(random.integers(1, 5000)), key, int(random.integers(1, 128)))
             for key in range(40, 88)]
    score = [message for each in notes for message in note(*each)]
    sound = midi.render(wj, synth(voices=voices, channels=2), score, 20000, "--period", period)
    assert accuracy_db(sound, np.tile(sum(model(20000, *each) for each in notes), (2, 1))) > 100


def test_hz_tunes_and_the_wheel_bends_its_own_channel_on_its_frame(wj):
    score = [*note(10, 6000), *note(10, 6000, key=60, channel=2), (3001, BEND, 0, 0), (4003, CONTROLLER, 121, 0)]
    bend = np.where((np.arange(12000) >= 3001) & (np.arange(12000) < 4003), -7, 0)
    sound = midi.render(wj, synth(hz=415, bend_semitones=7), score, 12000)
    assert accuracy_db(sound, model(12000, 10, 6000, semitones=bend, a4=415) + model(12000, 10, 6000, 60, a4=415)) > 100


@pytest.mark.parametrize("score", [
    [(0, ON, 69, 127), (3000, ON, 69, 0)],
    [(0, ON, 69, 127), (3000, CONTROLLER, 123, 0)],
    [*note(0, 500), (100, CONTROLLER, 64, 127), (3000, CONTROLLER, 64, 0)],
    [*note(0, 3000), (100, CONTROLLER + 1, 64, 127), (200, CONTROLLER + 1, 123, 0)],
], ids=["velocity 0", "all notes off", "pedal", "another channel"])
def test_what_ends_a_note(wj, score):
    assert accuracy_db(midi.render(wj, synth(), score, 9000), model(9000, 0, 3000)) > 100


def test_all_sound_off_is_quick_and_has_no_click(wj):
    score = [(0, ON, 69, 127), (50, CONTROLLER, 64, 127), (6100, CONTROLLER, 120, 0)]
    sound = midi.render(wj, synth(hz=100, release_ms=5000), score, 9000)
    assert_no_click(sound)
    assert sound[0, 6100:7000].any() and not sound[0, 7100:].any()


def test_a_note_too_many_takes_the_oldest_voice_without_a_click(wj):
    score = [(0, ON, 69, 127), (10, ON, 76, 127), (4900, ON, 71, 60)]
    sound = midi.render(wj, synth(voices=2, hz=100), score, 48000)
    assert_no_click(sound)
    rest = (sound - model(48000, 10, 48000, 76, a4=100))[0, 6000:]
    turn = 2 * np.pi * 100 * 2 ** (2 / 12) / RATE
    assert np.abs(rest[2:] + rest[:-2] - 2 * np.cos(turn) * rest[1:-1]).max() < 2e-6  # so it is one sine, of that pitch
    assert rest.max() == pytest.approx((60 / 127) ** 2, rel=1e-3)


def test_a_released_voice_is_taken_before_an_older_one_that_is_held(wj):
    score = [(0, ON, 69, 127), *note(10, 500, key=76), *note(1000, 500, key=80)]
    sound = midi.render(wj, synth(voices=2), score, 12000)
    assert accuracy_db(sound[:, 7000:], model(12000, 0, 12000)[:, 7000:]) > 100


@pytest.mark.parametrize("shape", ["saw", "square", "triangle"])
def test_a_note_has_the_shape_of_a_plain_voice(wj, shape):
    plain = wj.render({"tone": {"plugin": "oscillator", "hz": 880, "shape": shape}}, None, "--duration", 0.1)
    sound = midi.render(wj, synth(shape=shape, level_db=-20, attack_ms=0), [(77, ON, 81, 127)], 4877)
    assert accuracy_db(sound[:, 77:], plain) > 100


def test_a_note_above_half_the_rate_is_silent(wj):
    assert not midi.render(wj, synth(hz=1000), note(0, 500, key=127), 1000).any()


@pytest.mark.parametrize("keys, words", [({"voices": 4, "hz": [1, 2]}, "one value"),
                                         ({"release_ms": 5}, "needs 'voices'"), ({"voices": 257}, "256")])
def test_keys_that_do_not_go_together_are_refused(cpu, keys, words):
    cpu.refuses("check", cpu.preset({"synth": {"plugin": "oscillator", **keys}}), saying=words)
