"""An LV2 plugin's file parameters, and the states that other hosts save."""
import shutil

import numpy as np
import pytest
from scipy.io import wavfile

from support.lv2 import WITNESS, turtle
from support.program import wait_until
from support.signals import RATE, accuracy_db, noise

URI, FACTOR = WITNESS["uri"], "urn:test:witness#factor"
SEE_ALSO = "<http://www.w3.org/2000/01/rdf-schema#seeAlso>"
ZEROCONVO, CONVO = "http://gareus.org/oss/lv2/zeroconvolv#CfgMono", "http://gareus.org/oss/lv2/convoLV2#Mono"
LSP = "http://lsp-plug.in/plugins/lv2/impulse_responses_mono"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("key", ["Factor file", FACTOR, "factor"])
def test_a_file_beside_the_preset_is_in_every_instance_from_the_first_sample(cpu, key):
    write(cpu.folder / "show" / "a half.txt", "0.5")
    x = noise(2, 300)
    preset = cpu.preset({"p": {**WITNESS, "files": {key: "a half.txt"}}}, "show/preset.yaml", inputs=2)
    assert np.array_equal(cpu.render(preset.relative_to(cpu.folder), x), x / 2)


@pytest.mark.parametrize("keys, saying", [
    ({"files": {"Factor fiel": "two.txt"}}, "it has: Factor file; did you mean 'Factor file'?"),
    ({"files": {"Colour": "two.txt"}}, "files has no key 'Colour'; it has: Factor file"),
    ({"uri": "urn:test:probe", "files": {"ir": "two.txt"}}, "this plugin has none"),
    ({"files": {"factor": "gone.txt"}}, "gone.txt"), ({"files": {"factor": "two.wav"}}, "two.wav"),
    ({"files": {"factor": "loud.txt"}}, "loud.txt as its Factor file"),
    ({"files": {"factor": "quiet.txt"}}, "quiet.txt as its Factor file"),
    ({"state": "gone.ttl"}, "gone.ttl"), ({"state": "."}, "manifest.ttl"), ({"state": "two.txt"}, "is not Turtle"),
    ({"state": "cut.ttl"}, "line 4 is not Turtle"), ({"state": "other.ttl"}, "a state of 'urn:test:probe', not of"),
    ({"state": "none.ttl"}, "holds no LV2 state"), ({"state": "both.ttl"}, "several states"),
    ({"state": "lost.ttl"}, "gone.txt"), ({"state": "bad.ttl"}, "refuses the state"),
    ({"state": "away"}, "not a file in its folder"), ({"state": "bad.ttl", "preset": "x"}, "not both")])
def test_a_file_or_state_that_cannot_be_used_is_refused(cpu, keys, saying):
    for name, text in {"two.txt": "2", "two.wav": "2", "loud.txt": "!", "quiet.txt": "?", "cut.ttl": turtle(URI)[:-9],
                       "other.ttl": turtle("urn:test:probe"), "none.ttl": "<a> <b> <c> .",
                       "both.ttl": turtle(URI, subject="a") + turtle(URI, subject="b"),
                       "lost.ttl": turtle(URI, {}, f"<{FACTOR}> <gone.txt>"),
                       "bad.ttl": turtle(URI, {}, f"<{FACTOR}> <quiet.txt>"),
                       "away/manifest.ttl": turtle(URI) + f"<> {SEE_ALSO} <../bad.ttl> ."}.items():
        write(cpu.folder / name, text)
    cpu.refuses("check", cpu.preset({"p": {**WITNESS, **keys}}, inputs=1), saying=["preset.yaml:", saying])


@pytest.mark.parametrize("value, rest, is_taken", [
    ("[ <urn:a> " * 50000 + "1" + " ]" * 50000, "", False), ("( " * 50000 + ") " * 50000, "", False),
    ("_:x", "_:x <urn:a> _:x .", False), ("( _:x )", "_:x <urn:a> _:x .", False),
    ("[ <urn:a> " * 60 + "[]" + " ]" * 60, "", True),
    ("[ <urn:a> ( " + "[ <urn:a> ( 1 ( ) [] ) ] " * 200 + ") ]", "", True)], ids=range(6))
def test_a_state_whose_values_have_no_bottom_is_refused(cpu, value, rest, is_taken):
    write(cpu.folder / "two.txt", "2")
    write(cpu.folder / "state.ttl", turtle(URI, {}, f"<{FACTOR}> <two.txt> ; <urn:a> {value}") + rest)
    done = cpu.run("check", cpu.preset({"p": {**WITNESS, "state": "state.ttl"}}, inputs=1), code=0 if is_taken else 2)
    assert is_taken or "at most 64 deep" in done.stderr


def test_a_plugin_that_is_silent_with_its_file_is_warned_of(cpu):
    preset = cpu.preset({"p": {**WITNESS, "files": {"factor": "factor.txt"}}}, inputs=1)
    for factor in (0, 2):
        write(cpu.folder / "factor.txt", str(factor))
        assert ("p: it gives only silence" in cpu.run("check", preset).stderr) == (factor == 0)


def test_a_saved_state_gives_controls_and_files_and_yields_to_both(cpu):
    four = write(cpu.folder / "far away" / "four.txt", "4")
    write(cpu.folder / "show" / "two.txt", "2")
    bundle = cpu.folder / "my hall.lv2"  # as lilv lays it out for jalv and Ardour
    write(bundle / "state.ttl", turtle(URI, {"mode": 3.0, "kick": 1.0}, f"<{FACTOR}> <four.txt>"))
    write(bundle / "manifest.ttl", turtle(URI, subject="state.ttl") + f"<state.ttl> {SEE_ALSO} <state.ttl> .")
    (bundle / "four.txt").symlink_to(four)
    write(cpu.folder / "named.ttl", turtle(URI, {"mode": -1}, f"<{FACTOR}> <show/two.txt>", "urn:test:named"))
    x = noise(1, 300)

    def render(**keys):
        return cpu.render(cpu.preset({"p": {**WITNESS, **keys}}, "show/preset.yaml", inputs=1), x)
    for path in ["../my hall.lv2", "../my hall.lv2/state.ttl", "../my hall.lv2/manifest.ttl"]:
        assert np.array_equal(render(state=path), 4 * x + 3)
    assert np.array_equal(render(state="../named.ttl"), 2 * x - 1)
    four.unlink()
    assert np.array_equal(render(state="../my hall.lv2", controls={"mode": 0}, files={"factor": "two.txt"}), 2 * x)


@pytest.mark.threads
def test_changed_files_are_seen_and_the_network_reaches_none_outside(cpu, cpu_rig):
    show, secret = cpu.folder / "show", write(cpu.folder / "secret.txt", "9")
    for name, text in {"a.txt": "2", "b.txt": "3", "c.txt": "5", "hall.txt": "4", "room.txt": "8"}.items():
        write(show / name, text)
    (show / "link.txt").symlink_to(secret)
    for name, value in {"hall": "<hall.txt>", "room": "<room.txt>", "up": "<../secret.txt>", "link": "<link.txt>",
                        "string": '"../secret.txt"'}.items():
        write(show / f"{name}.ttl", turtle(URI, {}, f"<{FACTOR}> {value}"))
    write(show / "nested.ttl", turtle(URI, {}, "<urn:test:list> [ <urn:test:item> <../secret.txt> ]"))
    nodes = {"free": {**WITNESS, "from": "in", "files": {"factor": "a.txt"}},
             "held": {**WITNESS, "from": "in", "files": {"factor": "b.txt"}, "locked": True},
             "saved": {**WITNESS, "from": "in", "state": "hall.ttl"}}
    host = cpu_rig.play(cpu.preset(nodes, "show/preset.yaml", inputs=1, output=list(nodes)), "--watch")

    def wait_for_factors(*factors):
        wait_until(lambda: cpu_rig.loop([[1]], 3, 1)[:, 0].tolist() == list(factors), f"the factors {factors}")
    wait_for_factors(2, 3, 4)
    for address in ["/free/files/factor", "/free/files"]:
        assert "only in the preset" in host.osc.refused(address, "c.txt")
    write(show / "a.txt", "6")
    write(show / "hall.txt", "7")
    wait_for_factors(6, 3, 7)
    write(show / "hall.ttl", turtle(URI, {}, f"<{FACTOR}> <c.txt>"))
    wait_for_factors(6, 3, 5)
    for name in ["up", "link", "string", "nested"]:
        reason = host.osc.refused("/saved/state", f"{name}.ttl")
        assert "a file of the LV2 state: " in reason and "inside the preset's folder" in reason
    host.osc.command("/saved/state", "room.ttl")
    wait_for_factors(6, 3, 8)
    write(show / "b.txt", "1")
    assert "b.txt has changed" in host.osc.refused("/saved/state", "hall.ttl")


@pytest.mark.plain_build
@pytest.mark.parametrize("uri, label, controls", [
    (ZEROCONVO, "Impulse Response", {}), (CONVO, "impulse", {}),
    (LSP, "Impulse file", {"dry": 0, "Channel source": "Left", "fft": 1024})])
def test_a_real_convolver_has_its_response_from_the_start_and_reports_a_wrong_file(cpu, uri, label, controls):
    if not shutil.which("lv2ls"):
        pytest.skip("no LV2 plugins are installed")
    x, response = noise(1, 3000) / 4, (noise(1, 200)[0] / 16).astype(np.float32)
    wavfile.write(cpu.folder / "hall.wav", RATE, response)
    node = {"plugin": "lv2", "uri": uri, "controls": controls}
    out = cpu.render({"p": {**node, "files": {label: "hall.wav"}}}, x)
    own_gain = 0.5 if uri == CONVO else 1
    assert accuracy_db(out[0], own_gain * np.convolve(x[0], response)[:3000]) > 100
    write(cpu.folder / "hall.txt", "not a sound")
    wrong = cpu.preset({"p": {**node, "files": {label: "hall.txt"}}}, inputs=1)
    done = cpu.run("check", wrong, code=0 if uri == CONVO else 2)
    assert ("only silence" if uri == CONVO else "cannot take") in done.stderr
