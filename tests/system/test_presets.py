"""The preset format: wiring, values, `--set`, and the message for each mistake."""

from unicodedata import normalize

import numpy as np
import pytest

from support.signals import noise

GAIN = {"plugin": "gain"}
HEAD = "version: 1\ninputs: 2\nnodes:\n"


def test_channels_are_picked_and_joined(wj):
    x = noise(4, 500)
    nodes = {"late": {**GAIN, "from": ["early.2", "in.1"]}, "early": {**GAIN, "from": "in.2-4", "invert": True}}
    out = wj.render(wj.preset(nodes, inputs=4, output=["late", "in.4", "early.1"]), x, "--period", 48)
    assert np.array_equal(out, [-x[2], x[0], x[3], -x[1]])


@pytest.mark.parametrize("period", [16, 100, 1024])
def test_paths_that_meet_are_aligned(wj, period):
    x = noise(1, 3000) / 2
    nodes = {"short": {"plugin": "limiter"}, "long": {"plugin": "limiter", "from": "in", "lookahead_ms": 7},
             "both": {**GAIN, "from": ["short", "in"]}}
    out = wj.render(wj.preset(nodes, inputs=1, output=["both", "long", "in"]), x, "--period", period)
    assert np.array_equal(out, np.tile(x, (4, 1)))


def test_set_applies_in_order_over_the_preset(cpu):
    x = np.ones((3, 10))
    out = cpu.render({"g": {**GAIN, "gain_db": 3}}, x, "--set", "g/gain_db/1=40", "--set", "g/gain_db=[0,20,0]",
                     "--set", "g/gain_db/3=-20", "--set", "/g/invert=yes")
    assert out[:, 0] == pytest.approx([-1, -10, -0.1])


@pytest.mark.parametrize("text, encoding", [
    (HEAD + "  g: {plugin: gain, gain_db: -20 dB, invert: Yes}\n", "utf-8"),
    ("# Salle de fête\r\n---\r\n" + HEAD.replace("\n", "\r\n") + "  g:\r\n    plugin: gain\r\n"
     "    gain_db: '-2e1'\r\n    invert: on", "utf-8-sig"),
    (HEAD + "  g: {plugin: gain, gain_db: \u221220, invert: true}\n", "utf-16"),
    ("# fête\n" + HEAD + "  a: &same {plugin: gain, gain_db: -10}\n  b: *same\n  c: {plugin: gain, invert: 1}\n",
     "cp1252"),
])
def test_a_preset_as_people_save_it(cpu, text, encoding):
    (cpu.folder / "p.yaml").write_bytes(text.encode(encoding))
    assert cpu.render("p.yaml", np.ones((2, 4))) == pytest.approx(-0.1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_one_accented_letter_names_the_right_file(cpu, encoding):
    for name in "salão", "grün", "œuf", "crème":
        (cpu.folder / f"{name}.txt").write_text("0.5\n")
        (cpu.folder / "p.yaml").write_bytes(f"{HEAD}  c: {{plugin: convolve, ir: {name}.txt}}\n".encode(encoding))
        cpu.run("check", "p.yaml")


@pytest.mark.parametrize("typed, stored", [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_finds_its_file_in_either_unicode_form(cpu, typed, stored):
    folder = cpu.folder / normalize(typed, "été") / normalize(stored, "salão")
    folder.mkdir(parents=True)
    files = {"grün1.txt": "0.5", "eq.txt": normalize(typed, "Include: é.txt"), "é.txt": "Preamp: -20 dB"}
    for name, text in files.items():
        (folder / normalize(stored, name)).write_text(text)
    one, pattern, eq = (normalize(typed, f"été/salão/{name}") for name in ("grün1.txt", "grün{out}.txt", "eq.txt"))
    preset = cpu.preset({"a": {"plugin": "convolve", "ir": one},
                         "b": {"plugin": "convolve", "ir": pattern, "outputs": 1},
                         "e": {"plugin": "eq", "file": eq}}, inputs=1)
    assert cpu.render(preset, np.ones((1, 4))) == pytest.approx(0.025, rel=1e-5)
    cpu.run("check", preset, "--set", f"a/ir={one}")


def test_of_two_files_that_look_alike_only_the_exact_name_is_taken(cpu):
    taps = {"\xe9\xe9.txt": 0.5, "e\u0301e\u0301.txt": 0.25}
    for name, tap in taps.items():
        (cpu.folder / name).write_text(f"{tap}")
    for name, tap in taps.items():
        assert cpu.render({"c": {"plugin": "convolve", "ir": name}}, np.ones((1, 4))) == pytest.approx(tap)
    cpu.refuses("check", "preset.yaml", "--set", "c/ir=\xe9e\u0301.txt", saying="either of two files")


def test_full_width_names_and_numbers_are_ascii_but_a_files_name_stays(cpu):
    (cpu.folder / "ｈ.txt").write_text("0.5")
    (cpu.folder / "h.txt").write_text("1")
    (cpu.folder / "p.yaml").write_text(HEAD + "  ｇ: {ｐｌｕｇｉｎ: ｇａｉｎ, gain_db: －２０ ｄＢ, mute: ｎｏ}\n"
                                       "  c: {plugin: convolve, from: ｇ, ir: ｈ.txt}\n")
    assert cpu.render("p.yaml", np.ones((2, 4))) == pytest.approx(0.05)


@pytest.mark.parametrize("text, saying", [
    ("", "p.yaml: the file is empty"),
    ("# nothing\n", "p.yaml is empty"),
    ("\0\1\2\3\4", "not a text file"),
    ("- a\n", "p.yaml:1:1: a preset must be a mapping"),
    ("nodes: {}\n", "needs 'version: 1'"),
    ("version: 2\nnew: 1\n", "p.yaml:1:10: this warpjack reads presets of version 1, not 2"),
    ("version: 1\ninput: 2\n", "p.yaml:2:1: a preset has no key 'input'; did you mean 'inputs'?"),
    ("version: 1\nnodes:\n\tg: {plugin: gain}\n", "p.yaml:3:1: this line is indented with a tab"),
    ("version: 1\nnodes:\n  g: {plugin: gain}\n", "g takes from in, but the preset has no 'inputs'"),
    ("version: 1\nnodes: " + "[" * 100000, "limit of 32 levels"),
    (HEAD + "  g: {plugin: gain\n", "not valid YAML"),
    (HEAD + "  g: {plugin: gain}\n---\nversion: 1\n", "a second YAML document"),
    (HEAD + "  g: {plugin: gian}\n", "p.yaml:4:15: there is no plugin 'gian'; did you mean 'gain'?"),
    (HEAD + "  g: {plugin: gain, gain_bd: 1}\n", "p.yaml:4:21: gain has no key 'gain_bd'; did you mean 'gain_db'?"),
    (HEAD + "  g: {gain_db: 1}\n", "g needs 'plugin: NAME'"),
    (HEAD + "  g: {plugin: gain}\n  g: {plugin: gain}\n", "p.yaml:5:3: 'g' is written twice, first on line 4"),
    (HEAD + "  host: {plugin: gain}\n", "'host' is reserved"),
    (HEAD + "  2nd: {plugin: gain}\n", "'2nd' cannot name a node"),
    (HEAD + "  g: {plugin: oscillator, hz: 900 kHz}\n", "hz is 900000, but must be"),
    (HEAD + "  g: {plugin: gain, gain_db: loud}\n", "p.yaml:4:30: gain_db must be a number of dB, not 'loud'"),
    (HEAD + "  g: {plugin: gain, gain_db: .nan}\n", "must be a number"),
    (HEAD + "  g: {plugin: gain, gain_db: -6,5}\n", "a number has no comma, as in 2.5 or 2400"),
    (HEAD + "  g: {plugin: gain, gain_db: 61}\n", "gain_db is 61, but must be from -144 to 60"),
    (HEAD + "  g: {plugin: gain, gain_db: [1, 2, 3]}\n", "p.yaml:4:30: gain_db has 3 values, but g has 2 channels"),
    (HEAD + "  g: {plugin: gain, gain_db: no.npy}\n", "no.npy: No such file"),
    (HEAD + "  g: {plugin: gain, mute: maybe}\n", "true or false"),
    (HEAD + "  g: {plugin: gain, limits: {gain_db: [-9, -3]}}\n", "the default lies outside the limits"),
    (HEAD + "  g: {plugin: gain, limits: {gain_db: [0, -3]}}\n", "the lowest first"),
    (HEAD + "  g: {plugin: accumulator, lanes: 1.5}\n", "whole number"),
    (HEAD + "  g: {plugin: accumulator, from: in}\n", "takes no 'from'"),
    (HEAD + "  g: {plugin: gain, from: in.3}\n", "p.yaml:4:27: in has 2 channels, so there is no channel 3"),
    (HEAD + "  g: {plugin: gain, from: in.0}\n", "count from 1"),
    (HEAD + "  room: {plugin: gain}\noutput: rom\n", "there is no node 'rom'; did you mean 'room'?"),
    (HEAD + "  a: {plugin: gain, from: c}\n  b: {plugin: gain}\n  c: {plugin: gain}\n", "cycle: a -> b -> c -> a"),
    (HEAD + "  a: {plugin: gain}\n  b: {plugin: gain, from: in}\n", "both a and b end a signal branch"),
    (HEAD + "  g: {plugin: gain}\nconnect: {out: 'system:playback_1-3'}\n", "3 ports, but the preset has 2 outputs"),
], ids=lambda value: value[-40:].encode("unicode_escape").decode())
def test_a_mistake_gets_its_place_and_cause(cpu, text, saying):
    (cpu.folder / "p.yaml").write_text(text)
    cpu.refuses("check", "p.yaml", saying=saying)


@pytest.mark.parametrize("setting, saying", [
    ("g/gain_db=1", "must be from -9 to 0"), ("g/gain_db/3=0", "only 2 channels"), ("g/gain=0", "'gain_db'"),
    ("l/ceiling_db=0", "l is locked"), ("g/gain_db", "NODE/KEY=VALUE"), ("x/gain_db=0", "no node 'x'"),
])
def test_a_bad_set_is_refused(cpu, setting, saying):
    nodes = {"g": {**GAIN, "limits": {"gain_db": [-9, 0]}}, "l": {"plugin": "limiter", "locked": True}}
    cpu.refuses("check", cpu.preset(nodes, inputs=2), "--set", setting, saying=["--set", saying])


def test_a_fixed_switch_that_was_set_outlasts_later_loads(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"l": {"plugin": "limiter"}}, inputs=1))
    host.osc.command("/l/true_peak", 1)
    host.osc.command("/host/reload")
    assert host.osc.get("/l/true_peak") == [1]


def test_check_prints_paths_latency_and_memory(wj):
    nodes = {"level": GAIN, "safety": {"plugin": "limiter"}, "spare": {**GAIN, "from": "in"}}
    done = wj.run("check", wj.preset(nodes, inputs=2, output=["safety", "in.2"]))
    for line in ["out_1-2: in -> level -> safety.1-2", "out_3: in.2", "latency: 72 frames (1.50 ms)", "memory: ",
                 f"limiter on {wj.backend}, from level: 2 channels"]:
        assert line in done.stdout
    assert "nothing uses spare" in done.stderr


def test_check_prints_for_each_port_only_the_nodes_that_reach_it(cpu):
    nodes = {"volume": GAIN, "low": GAIN, "upper": {**GAIN, "from": "volume"}, "high": GAIN,
             "align": {"plugin": "delay", "from": ["low", "high", "in.2"]},
             "sum": {"plugin": "mix", "from": ["align.2-3"], "matrix": [[1, 1]]}}
    done = cpu.run("check", cpu.preset(nodes, inputs=2, output=["align", "sum", "align.4"]))
    assert [line.strip() for line in done.stdout.splitlines() if line.startswith("  out_")] == [
        "out_1-2: in -> volume -> low -> align.1-2", "out_3-4: in -> volume -> upper -> high -> align.3-4",
        "out_5: in -> align.5", "out_6: (in, volume, low, upper, high, align) -> sum.1",
        "out_7: in -> volume -> upper -> high -> align.4"]


def test_check_warns_of_a_mapped_scene_that_is_not_there(cpu):
    cpu.preset({"level": GAIN}, name="night.yaml", inputs=1)
    programs = [{"program": n, "to": "host/load", "value": name} for n, name in enumerate(["night", "nihgt"], 1)]
    done = cpu.run("check", cpu.preset({"level": GAIN}, inputs=1, midi={"map": programs},
                                       osc={"map": {"/cue": {"to": "host/prepare", "value": "encore"}}}))
    assert [line.split("'")[1] for line in done.stderr.splitlines() if "the scene" in line] == ["encore", "nihgt"]
