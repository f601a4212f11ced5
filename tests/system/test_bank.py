import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import fftconvolve

from support.moving import play, through_sets
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone


def bank(wj, sets, **keys):
    np.save(wj.folder / "sets.npy", np.float32(sets))
    return {"b": {"plugin": "bank", "sets": "sets.npy", **keys}}


def selections(selected, period):
    """The events for [input][period], which counts sets from 0."""
    return [(n * period, "/b/select", *(column + 1)) for n, column in enumerate(selected.T)
            if n == 0 or (column != selected[:, n - 1]).any()]


def wander(inputs, periods, sets):
    """The first input changes in every period, and each of the others four times less often, at random."""
    random = np.random.default_rng(3)
    moves = random.random((inputs, periods)) < 0.25 ** np.arange(inputs)[:, None]
    return np.cumsum(moves * random.integers(1, sets, moves.shape), axis=1) % sets


@pytest.mark.parametrize("period, outputs", [(16, 2), (33, 1), (64, 2), (65, 3), (100, 2), (1024, 2), (3001, 3)])
def test_changing_sets_reach_110_db_against_a_time_varying_convolution(wj, period, outputs):
    x, sets = noise(4, 30011), noise(3, outputs, 14001, seed=2)
    selected = wander(4, 30011 // period + 1, 3)
    out = play(wj, bank(wj, sets), x, selections(selected, period), "--period", period)
    assert accuracy_db(out, through_sets(x, sets, selected, period, 240)) > 110


@pytest.mark.parametrize("taps, fade_ms", [(1, 0), (64, 1), (449, 20), (1536, 5)])
def test_short_responses_and_other_fades(wj, taps, fade_ms):
    x, sets, selected = noise(3, 6400), noise(4, 2, taps, seed=2), wander(3, 100, 4)
    sets[1, 0] = 0
    sets[2, :, :taps // 2] = 0
    out = play(wj, bank(wj, sets, fade_ms=fade_ms), x, selections(selected, 64))
    assert accuracy_db(out, through_sets(x, sets, selected, 64, max(1, 48 * fade_ms))) > 110


def test_in_a_very_long_fade_changes_wait_their_turn_and_the_last_one_holds(wj):
    sets, selected = np.float32([[[1]], [[2]], [[3]]]), wander(1, 300, 3)
    selected[:, 200:] = 1
    out = play(wj, bank(wj, sets, fade_ms=100), np.ones((1, 300 * 64)), selections(selected, 64))[0]
    assert np.abs(np.diff(out)).max() < 2.01 / 4800 and np.ptp(out) > 0.25
    assert np.allclose(out[205 * 64 + 4800:], 2, atol=1e-6)


@pytest.mark.parametrize("period", [64, 77])
def test_switching_between_equal_sets_changes_no_bit(wj, period):
    x, nodes = noise(4, 20000), bank(wj, np.tile(noise(1, 2, 13000, seed=2), (5, 1, 1)))
    moving = play(wj, nodes, x, selections(wander(4, 20000 // period, 5), period), "--period", period)
    assert moving.any() and (moving == wj.render(nodes, x, "--period", period)).all()


def test_many_inputs_each_have_their_set_and_gain(wj):
    x, sets, gains_db = noise(70, 6000), noise(9, 2, 4000, seed=2), np.linspace(-20, 6, 70)
    out = wj.render(bank(wj, sets, select=np.arange(70) % 9 + 1, gain_db=gains_db), x)
    parts = fftconvolve((x * 10 ** (gains_db[:, None] / 20))[:, None], sets[np.arange(70) % 9].astype(float), axes=-1)
    assert accuracy_db(out, parts.sum(axis=0)[:, :6000]) > 110


def test_neither_a_change_of_set_nor_of_gain_clicks(wj):
    nodes, x = bank(wj, [[[1]], [[-1]]]), np.tile(tone(), 30)
    out = play(wj, nodes, x, [(3000, "/b/select", 2), (6000, "/b/gain_db", -144), (9000, "/b/gain_db", -6)])
    assert_no_click(out)
    assert accuracy_db(out[:, 11000:], -x[:, 11000:] * 10 ** (-6 / 20)) > 110


def test_a_reset_forgets_all_input(wj):
    x, sets = noise(2, 32000), noise(2, 2, 13000, seed=2)
    out = play(wj, bank(wj, sets, select=[1, 2]), x, [(16000, "/b/reset")])
    after = fftconvolve(x[:, None, 16000:].astype(float), sets.astype(float), axes=-1).sum(axis=0)
    assert accuracy_db(out[:, 16000:], after[:, :16000]) > 110


def test_every_form_of_sets_gives_the_same(cpu):
    sets = noise(3, 2, 100, seed=2)
    wavfile.write(cpu.folder / "all.wav", RATE, sets.reshape(6, -1).T)
    np.save(cpu.folder / "rows.npy", sets.reshape(6, -1))
    for n, pair in enumerate(sets, 1):
        wavfile.write(cpu.folder / f"set{n:03}.wav", RATE, pair.T)
        for ear in 1, 2:
            pair[ear - 1].tofile(cpu.folder / f"{n}-{ear}.raw")
    forms = [{"sets": "all.wav", "outputs": 2}, {"sets": "all.wav"}, {"sets": "rows.npy", "outputs": 2},
             {"sets": ["set001.wav", "set002.wav", "set003.wav"]}, {"sets": "set{set:03}.wav"},
             {"sets": "{set}-{out}.raw", "outputs": 2, "format": "float32le"}]
    x = np.kron(np.eye(3), np.eye(1, 100))
    for keys in forms:
        out = cpu.render({"b": {"plugin": "bank", "select": [3, 1, 2], **keys}}, x)
        assert accuracy_db(out, np.hstack(sets[[2, 0, 1]])) > 120, keys


def test_files_at_another_rate_keep_their_gain_and_timing(cpu):
    sets = np.zeros((4, 200), np.float32)
    sets[[0, 1, 2, 3], [0, 10, 20, 147]] = 1, 1, 0.5, -0.25
    wavfile.write(cpu.folder / "all.wav", 44100, sets.T)
    out = cpu.render({"b": {"plugin": "bank", "sets": "all.wav", "select": 2}}, np.tile(tone(), 10), "--rate", RATE)
    seconds = np.arange(1000, 4000) / RATE - np.array([[20], [147]]) / 44100
    assert accuracy_db(out[:, 1000:4000], [[0.25], [-0.125]] * np.sin(200 * np.pi * seconds)) > 90


def test_a_selection_past_the_last_set_stays_there(cpu):
    (cpu.folder / "events.csv").write_text("0,/b/select,3\n0.01,/b/select,4\n")
    np.save(cpu.folder / "x.npy", np.ones((1, 1000), np.float32))
    cpu.run("render", cpu.preset(bank(cpu, [[[1]], [[2]]]), inputs=1), "-i", "x.npy", "-o", "y.npy",
            "--events", "events.csv")
    assert np.allclose(cpu.load("y.npy"), 2)


def test_numbered_files_that_are_left_out_are_named(cpu):
    for number in 0, 1, 2, 4:
        wavfile.write(cpu.folder / f"{number}.wav", RATE, noise(8, 2))
    said = cpu.run("check", cpu.preset({"b": {"plugin": "bank", "sets": "{set}.wav"}}, inputs=1)).stderr
    assert "number 0 of" in said and "has no number 3, so number 4" in said


def test_sets_that_do_not_fit_are_refused(cpu):
    np.save(cpu.folder / "sets.npy", noise(3, 2, 8))
    np.save(cpu.folder / "nan.npy", np.full((1, 2, 8), np.nan))
    for channels in 2, 3:
        wavfile.write(cpu.folder / f"{channels}.wav", RATE, noise(8, channels))
    for keys, words in [({"sets": "sets.npy", "select": 4}, "select is 4, but the bank has only 3 sets"),
                        ({"sets": "sets.npy", "select": [1, 2, 3]}, "has 2 inputs"),
                        ({"sets": "sets.npy", "outputs": 3}, "has 2 in each set"),
                        ({"sets": "3.wav", "outputs": 2}, "cannot be taken 2 at a time"),
                        ({"sets": ["2.wav", "3.wav"]}, "3.wav has 3 channels, but each file of these sets needs 2"),
                        ({"sets": ["2.wav", "{set}.wav"]}, "cannot be one of a list"),
                        ({"sets": "{set}.wav"}, "1.wav"),
                        ({"sets": "{in}.wav"}, "a pattern takes {set}"),
                        ({"sets": "{set}{out}.wav"}, "needs 'outputs'"),
                        ({"sets": "nan.npy"}, "a NaN"),
                        ({"sets": []}, "empty")]:
        cpu.refuses("check", cpu.preset({"b": {"plugin": "bank", **keys}}, inputs=2), saying=words)


def numbered(count):
    """Sets whose gain is a thousandth of their number."""
    return np.arange(1, count + 1).reshape(-1, 1, 1) / 1000


def test_faders_on_select_span_the_sets_that_there_are(cpu, cpu_rig):
    np.save(cpu.folder / "more.npy", np.float32(numbered(201)))
    host = cpu_rig.play(cpu.preset(bank(cpu, numbered(101)), inputs=1, osc={"map": {"/fader": "b/select"}}))
    for count in 101, 201:
        for address, position in ("/norm/b/select", 0.5), ("/fader", 0.25), ("/fader", 1):
            host.osc.send(address, position)
            assert host.osc.get("/b/select") == [1 + position * (count - 1)]
        assert host.osc.get("/b/count") == [count]
        host.osc.command("/b/sets", "more.npy")


def test_a_heads_yaw_counts_round_the_sets(wj):
    moves = [("/b/yaw_deg", 90), ("/yaw", -1), ("/ypr", 359.7, 20, 30), ("/quat", 1, 0, 0, -1), ("/pitch", 10),
             ("/b/select", 101)]
    out = play(wj, bank(wj, numbered(360), yaw_deg=0), np.ones((1, 640 * len(moves))),
               [(640 * i, *move) for i, move in enumerate(moves)])
    assert out[0, 639::640] * 1000 == pytest.approx([91, 360, 1, 271, 271, 11], abs=0.01)


def test_sets_at_the_scale_of_integers_are_refused(cpu):
    cpu.refuses("check", cpu.preset(bank(cpu, [[[1, 0]], [[0, -16384]]]), inputs=1), saying="84 dB over full scale")
    cpu.run("check", "preset.yaml", "--set", "b/gain_db=-90")
    assert "full scale" not in cpu.run("check", cpu.preset(bank(cpu, [[[1, 0]], [[0, -2]]]), inputs=1)).stderr
