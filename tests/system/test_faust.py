"""`faust`: channels, controls, instances and notes, against NumPy."""

import json

import numpy as np
import pytest
from scipy import signal as scipy_signal, special

from support import faust, midi
from support.manual import blocks
from support.midi import BEND, CONTROLLER, OFF, ON
from support.program import ROOT
from support.signals import RATE, accuracy_db, noise

DRIVE = faust.node('process = *(hslider("drive", 1, 1, 20, 0.1)) : ma.tanh;')
MIXER = faust.node("process(a, b) = a - 2 * b@100, a * ma.SR / 48000, b;")
NUMBERED = faust.node('process = nentry("instance", 1, 1, 9, 1), hslider("x", 0, -9, 9, 1) : _, + ~ _;')
PANEL = faust.node("""
    a = hslider("cut off [unit: Hz] [scale: log] [tooltip: where it turns]", 100, 20, 20000, 1);
    b = nentry("mode [style: menu{'Low': -1; 'Up high': 3}]", -1, -1, 3, 1);
    c = hgroup("left", vslider("gain", 0, -1, 1, 0.1)) + hgroup("right", vslider("gain", 0, -2, 2, 0.1));
    process = _ + a + b + c + button("go") + checkbox("a\\\\ */ b;\n #include <x>") * 0.25;""")
KEYS = faust.node("""
    gate = button("gate");
    process = gate * nentry("freq", 440, 20, 500, 1), gate * nentry("gain", 1, 0, 1, 0.01), gate > gate';""")
NUMBERS = faust.node("""
    effects = nentry("key", 60, 0, 127, 1), nentry("vel", 64, 0, 127, 1), nentry("velocity", 64, 0, 127, 1);
    process = effects : par(i, 3, *(effect)) with { effect = button("gate"); };""")
DRUM = faust.node('process = button("gate");')
RUNAWAY = faust.node("process = + ~ *(1.01);")
WILD = faust.node("process(x) = rwtable(10, 1.0, int(x), 2.0, int(x * 3)) + de.delay(64, x, 1) + sqrt(x);")
BESSEL = faust.node("""
    order = ffunction(int lroundf(float), <math.h>, "");
    process(n, x) = ma.Jn(order(n), x), ma.Yn(order(n), x);""")


def test_each_channel_gets_an_instance_with_its_own_control(wj):
    signal, drives = noise(70, 500), np.linspace(1, 20, 70)
    np.save(wj.folder / "drives.npy", drives)
    out = wj.render({"d": {**DRIVE, "controls": {"drive": "drives.npy"}}}, signal, "--set", "d/controls/drive/3=7")
    drives[2] = 7
    assert accuracy_db(out, np.tanh(signal * drives[:, None])) > 120


def test_a_fader_on_what_may_be_a_gain_needs_a_range(cpu):
    fader = {"cc": 7, "to": "d/controls/drive"}
    cpu.refuses("check", cpu.preset({"d": DRIVE}, inputs=1, midi={"map": [fader]}), saying="may be a gain")
    cpu.run("check", cpu.preset({"d": DRIVE}, inputs=1, midi={"map": [{**fader, "range": [1, 4]}]}))


@pytest.mark.parametrize("channels, keys", [(1, {"isolate": False}), (6, {}), (2, {"backend": "cpu"})])
def test_channels_go_to_instances_in_groups(wj, channels, keys):
    signal = noise(channels, 700)
    out = wj.render({"before": {"plugin": "gain"}, "m": {**MIXER, **keys}, "after": {"plugin": "gain"}}, signal,
                    "--period", 48)
    a, b = (signal, signal) if channels == 1 else (signal[::2], signal[1::2])
    expected = np.stack([a - 2 * np.pad(b, ((0, 0), (100, 0)))[:, :700], a, b], axis=1)
    assert accuracy_db(out, expected.reshape(-1, 700)) > 120


def test_instances_know_their_number_and_are_averaged_and_a_reset_starts_them_anew(wj):
    (wj.folder / "events.csv").write_text(f"{127 / RATE},n/controls/x/2,9\n{255 / RATE},n/reset\n")
    values = np.arange(1001) % 5
    out = wj.render({"n": {**NUMBERED, "instances": 1001, "controls": {"x": values}}}, None, "--duration", 384 / RATE,
                    "--events", "events.csv")
    steps = np.repeat([values.mean(), values.mean() + 8 / 1001], [128, 256])
    assert accuracy_db(out, np.stack([np.full(384, 501), [*np.cumsum(steps[:256]), *np.cumsum(steps[256:])]])) > 120


def test_controls_go_by_label_with_their_units_and_words(wj):
    cases = [({}, 99), ({"cut off": "1.1 kHz"}, 1099), ({"cut_off": 20, "mode": "Up high"}, 23),
             ({"left/gain": 1, "right_gain": -2}, 98), ({"go": True}, 100), ({"a_b_include_x": 1}, 99.25)]
    nodes = {f"p{i}": {**PANEL, "from": "in", "controls": controls} for i, (controls, _) in enumerate(cases)}
    out = wj.render(wj.preset(nodes, inputs=1, output=list(nodes)), np.zeros((1, 10)))
    assert out[:, 0].tolist() == [value for _, value in cases]


@pytest.mark.parametrize("node, inputs, saying", [
    ({"plugin": "faust"}, 1, "either 'code' or 'file'"), ({**DRIVE, "file": "a.dsp"}, 1, "either 'code' or 'file'"),
    (MIXER, 3, "2 inputs and is given 3 channels"), ({**DRIVE, "instances": 2}, 1, "for a program without inputs"),
    ({**DRIVE, "voices": 2}, 1, "'voices' is for a program without inputs"),
    ({**NUMBERED, "voices": 2}, 0, 'button("gate")'), ({**KEYS, "voices": 4096, "instances": 17}, 0, "limit of 65536"),
    ({**KEYS, "voices": 2, "controls": {"freq": 1}}, 0, "'freq'"), ({**DRIVE, "backend": "gpu"}, 1, "'backend: cpu'"),
    ({**DRIVE, "controls": {"drive": [1, 2]}}, 3, "drive has 2 values, but n has 3 instances"),
    ({**DRIVE, "controls": {"drvie": 2}}, 1, "did you mean 'drive'"), ({**PANEL, "controls": {"gain": 0}}, 1, "'gain'"),
    ({**DRIVE, "controls": {"drive": 9}, "limits": {"controls": {"drive": [1, 5]}}}, 1, "from 1 to 5")])
def test_a_wrong_node_is_refused(cpu, node, inputs, saying):
    cpu.refuses("check", cpu.preset({"n": node}, inputs=inputs), saying=saying)


def test_a_rate_that_the_libraries_do_not_follow_is_refused(cpu):
    assert cpu.render({"m": MIXER}, np.ones((1, 4)), "--rate", 192000)[1].tolist() == [4] * 4
    cpu.refuses("check", "preset.yaml", "--rate", 384000, saying="ma.SR ends at 192000 Hz")
    assert accuracy_db(cpu.render({"d": DRIVE}, np.ones((1, 4)), "--rate", 384000), np.tanh(np.ones((1, 4)))) > 120


def test_the_command_line_cannot_give_code_or_voices_or_reach_past_the_instances(cpu):
    preset = cpu.preset({"n": KEYS})
    for setting, saying in [("code=process=1;", "only in the preset"), ("file=a.dsp", "only in the preset"),
                            ("voices=2", "only the preset can give"), ("controls/gain/2=1", "only 1 instance")]:
        cpu.refuses("check", preset, "--set", f"n/{setting}", saying=saying)


def test_wild_indices_stay_inside_and_nan_is_contained(wj):
    signal = np.repeat([[1e9, -1e30, 3e38, 4]], 64, axis=1)
    np.save(wj.folder / "wild.npy", signal)
    done = wj.run("render", wj.preset({"w": WILD}, inputs=1), "-i", "wild.npy", "-o", "out.npy", "--period", 64)
    out = wj.load("out.npy")[0]
    assert "w gave NaN" in done.stderr and np.isfinite(out).all() and not out[64:128].any() and out[:64].all()


def test_a_wild_order_of_a_bessel_function_does_not_hold_up_the_period(wj):
    orders, x = np.repeat([2.8, 2e9], 64), np.repeat([5, 3e9], 64)
    np.save(wj.folder / "wild.npy", [orders, x])
    done = wj.run("render", wj.preset({"b": BESSEL}, inputs=2), "-i", "wild.npy", "-o", "out.npy", "--period", 64)
    out = wj.load("out.npy")
    assert out[:, 0] == pytest.approx([special.jv(3, 5), special.yv(3, 5)], abs=1e-5)
    assert "b gave NaN" in done.stderr and not out[:, 64:].any()


def test_check_names_the_child_or_says_that_few_instances_are_faster_on_the_cpu(wj):
    nodes = {"few": {**DRIVE, "from": "in.1-2"}, "many": {**DRIVE, "from": "in"},
             "kept": {**DRIVE, "from": "in.1", "backend": "cpu"}}
    report = wj.run("check", wj.preset(nodes, inputs=16, output=list(nodes))).stdout
    assert "kept         faust on cpu" in report and f"faust on {wj.backend}, from in, 16 instances" in report
    assert [line.split()[0] for line in report.splitlines() if "faster" in line] == ["few"] * (wj.backend == "cuda")
    children = report.split("child processes:\n")[1]
    assert "  kept\n" in children and ("  many\n" in children) == (wj.backend == "cpu")


def test_any_node_can_stay_on_the_cpu(wj):
    nodes = {"a": {"plugin": "gain", "gain_db": -6}, "b": {"plugin": "gain", "invert": True, "backend": "cpu"},
             "c": {"plugin": "gain", "gain_db": 26}}
    signal = noise(2, 300)
    assert accuracy_db(wj.render(nodes, signal, "--period", 64), -10 * signal) > 120
    report = wj.run("check", "preset.yaml").stdout
    assert [line.split()[3] for line in report.splitlines() if " gain on " in line] == [
        f"{wj.backend},", "cpu,", f"{wj.backend},"]


def hz(key):
    return 440 * 2 ** ((key - 69) / 12)


@pytest.mark.parametrize("period, instances", [(64, 1), (1024, 20)])
def test_notes_set_freq_gain_and_gate_on_their_frames(wj, period, instances):
    score = [*midi.note(10, 190, 60, 100), *midi.note(50, 250, 100, 30, channel=2), (120, BEND + 1, 0, 96),
             (150, CONTROLLER, 64, 127), (400, CONTROLLER, 64, 0),  # which holds the first note
             (500, ON, 40, 127), (510, ON, 41, 127), (575, ON, 42, 127),  # the third takes the voice of the first
             (600, OFF, 40, 0), (620, ON, 41, 64), (700, CONTROLLER, 123, 0), *midi.note(767, 0, 50)]
    preset = wj.preset({"k": {**KEYS, "voices": 2, "instances": instances}})
    out = midi.render(wj, preset, score, 800, "--period", period)
    expected = np.zeros((3, 800))
    for start, end, key, velocity, is_new in [(10, 400, 60, 100, 1), (50, 120, 100, 30, 1), (120, 300, 101, 30, 0),
                                              (500, 575, 40, 127, 1), (510, 620, 41, 127, 1), (576, 700, 42, 127, 1),
                                              (621, 700, 41, 64, 1), (767, 768, 50, 127, 1)]:
        expected[:2, start:end] += [[hz(key)], [velocity / 127]]
        expected[2, start] += is_new
    assert min(accuracy_db(out[row], expected[row]) for row in range(3)) > 120


def test_notes_set_key_and_velocity_as_whole_numbers(wj):
    score = [message for key in range(128) for message in midi.note(4 * key, 2, key, max(1, 127 - key))]
    out = midi.render(wj, wj.preset({"k": {**NUMBERS, "voices": 2}}), score, 512, "--period", 16)
    assert out[:, :512:4].T.tolist() == [[key, *[max(1, 127 - key)] * 2] for key in range(128)]


def test_an_instrument_without_a_pitch_gets_a_warning(cpu):
    nodes = {name: {**node, "voices": 2} for name, node in [("drum", DRUM), ("a", KEYS), ("b", NUMBERS)]}
    said = cpu.run("check", cpu.preset(nodes, output=list(nodes))).stderr
    assert "drum has no control with the label freq or key" in said and said.count("has no control") == 1


def test_a_lowered_volume_or_a_limiter_bounds_a_program_that_runs_away(wj):
    (wj.folder / "events.csv").write_text("0,/host/volume_db,-60\n")
    signal = np.repeat([[0.1], [-0.1]], 20000, axis=1)
    out = wj.render({"r": RUNAWAY}, signal, "--events", "events.csv")
    assert (out[0].max(), out[1].min()) == pytest.approx((0.016, -0.016))
    out = wj.render({"r": RUNAWAY, "safety": {"plugin": "limiter", "ceiling_db": -1}}, signal)
    assert 0.5 < np.abs(out).max() < 0.892


def test_every_one_of_many_voices_takes_a_note(wj):
    notes = [(channel, key) for channel in range(16) for key in range(20, 100)]
    score = [(i, ON + channel, key, 127) for i, (channel, key) in enumerate(notes)]
    out = midi.render(wj, wj.preset({"k": {**KEYS, "voices": 1300}}), score, 1280)
    assert accuracy_db(out[0], np.cumsum([hz(key) for _, key in notes])) > 120 and out[2].tolist() == [1] * 1280


def pitch_of(samples):
    return np.abs(np.fft.rfft(samples * np.hanning(len(samples)), RATE)).argmax()


@pytest.mark.plain_build
def test_the_examples_of_the_manual_sound_as_it_says(wj):
    presets = [wj.folder / f"{number}.yaml" for number in range(4)]
    for path, text in zip(presets, blocks("docs/faust.md", "yaml"), strict=True):
        path.write_text(text)
    signal = noise(2, 24000) / 10
    assert accuracy_db(wj.render(presets[0], signal), np.tanh(signal)) > 120
    driven = np.tanh(signal * 10 ** (12 / 20))
    expected = [scipy_signal.lfilter(*scipy_signal.butter(2, cutoff, fs=RATE), channel)
                for cutoff, channel in zip([2000, 6000], driven)]
    assert accuracy_db(wj.render(presets[1], signal)[:, 12000:], np.array(expected)[:, 12000:]) > 80
    assert all(110 <= pitch_of(channel) <= 113 for channel in wj.render(presets[2], None, "--duration", 0.2))
    out = midi.render(wj, presets[3], midi.note(1000, 9000, 57), 26000)
    assert pitch_of(out[0, 1000:10000]) == 220 and not out[:, :1000].any() and not out[:, 25000:].any()


@pytest.mark.plain_build
def test_the_shipped_compressors_follow_their_curve(wj):
    levels_db = np.linspace(-40, 0, 64)
    signal = 10 ** (levels_db[:, None] / 20) * np.ones(6000)
    out_db = 20 * np.log10(wj.render(ROOT / "presets/compressors.yaml", signal)[:, -1])
    assert np.abs(out_db - np.minimum(levels_db, -20 + (levels_db + 20) / 4)).max() < 0.01


@pytest.mark.plain_build
def test_the_shipped_strings_ring_at_the_pitch_of_their_key(wj):
    fewer = ["--set", "cloud/voices=2"] * (wj.backend == "cpu")
    out = midi.render(wj, ROOT / "presets/strings.yaml", midi.note(0, 12000, 69), 48000, *fewer)
    sound = out[0, 3000:12000]
    period = np.correlate(sound, sound, "full")[len(sound) - 1:][60:160].argmax() + 60
    assert period == round(RATE / 440) and 0.03 < np.abs(out).max() < 0.9 and np.abs(out[:, -2000:]).max() < 1e-3


def test_the_workloads_check_themselves(wj, rig):
    rig.start_server(64)
    for name in "faust", "faust-reverb":
        report = json.loads(rig.tool(*wj.command("bench", name, "--small", "--duration", 0.1, "--json")))
        assert report["error_db"] > 80 and report["periods"] == 75
