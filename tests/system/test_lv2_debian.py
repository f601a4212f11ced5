"""The LV2 plugins in Debian's swh-lv2, mda-lv2, x42-plugins and lsp-plugins-lv2."""
import json
import os
import pathlib
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from support import midi
from support.program import PATIENCE_S, wait_until
from support.signals import RATE, noise, read_wav
from support.web import Web

pytestmark = [pytest.mark.plain_build,  # they leak, and were not built with our sanitizers
              pytest.mark.skipif(not shutil.which("lv2apply"), reason="lilv's tools are not installed")]

PACKAGES = ["swh-lv2", "mda-lv2", "x42-plugins", "lsp-plugins-lv2"]
SWH, MDA = "http://plugin.org.uk/swh-plugins/", "http://drobilla.net/plugins/mda/"
X42, LSP = "http://gareus.org/oss/lv2/", "http://lsp-plug.in/plugins/lv2/"
READS_THE_STACK = SWH + "chebstortion"  # valgrind finds uninitialised values in its output, under lv2apply too
TUNE = [*midi.note(100, 20000, 60), *midi.note(5000, 30000, 64)]


def inputs_of(cpu, uri):
    return int(re.search(r"with (\d+) input", json.loads(cpu.run("plugins", uri, "--json").stdout)["summary"])[1])


def render_tune(cpu, nodes, inputs, isolate):
    preset = cpu.preset({**nodes, "p": {**nodes["p"], "isolate": isolate}}, inputs=inputs)
    return subprocess.run(cpu.command("render", preset, "-i", "x.npy", "--midi", "x.mid", "--period", 1024, "-o",
                                      f"{isolate}.npy"), cwd=cpu.folder, capture_output=True, text=True,
                          timeout=PATIENCE_S)


def outcome(cpu, uri):
    """"rendered", or the reason for a refusal. A crash or any other failure fails the test."""
    described = subprocess.run(cpu.command("plugins", uri), capture_output=True, text=True, timeout=PATIENCE_S)
    if described.returncode == 0:
        inputs = max(inputs_of(cpu, uri), 1)
        np.save(cpu.folder / "x.npy", noise(inputs, RATE) / 2)
        (cpu.folder / "x.mid").write_bytes(midi.file_bytes([*TUNE, midi.end_of_track(RATE)]))
        nodes = {"p": {"plugin": "lv2", "uri": uri}}
        if re.search("0 inputs and 0 outputs.* makes MIDI", described.stdout):
            nodes["synth"] = {"plugin": "oscillator", "voices": 8, "midi_from": "p"}
        described = render_tune(cpu, nodes, inputs, True)
    assert described.returncode in (0, 2), f"{uri}: {described.stderr}"
    if described.returncode == 2:
        return described.stderr.splitlines()[-1].split(uri)[-1].strip(": ")
    assert cpu.load("True.npy").shape[1] == RATE and render_tune(cpu, nodes, inputs, False).returncode == 0
    inside = cpu.load("False.npy")
    if not np.array_equal(cpu.load("True.npy"), inside) and uri != READS_THE_STACK:
        # That is allowed only to one that seeds its noise from the clock, and so differs from itself.
        wait_until(lambda: render_tune(cpu, nodes, inputs, False) and not np.array_equal(cpu.load("False.npy"), inside),
                   f"{uri} to differ from itself")
        return "rendered, differently each time"
    return "rendered, with NaN or infinity silenced" if "NaN" in described.stderr else "rendered"


@pytest.fixture
def debian_uris(cpu, monkeypatch):
    """Puts the four packages alone on LV2_PATH, and lists their plugins."""
    files = subprocess.check_output(["dpkg-query", "-L", *PACKAGES], text=True).split()
    (cpu.folder / "lv2").mkdir()
    for bundle in {pathlib.Path(file).parent for file in files if file.endswith(".lv2/manifest.ttl")}:
        os.symlink(bundle, cpu.folder / "lv2" / bundle.name)
    monkeypatch.setenv("LV2_PATH", str(cpu.folder / "lv2"))
    return sorted(subprocess.check_output(["lv2ls"], text=True).split())


@pytest.mark.parametrize("every", [13, pytest.param(1, marks=pytest.mark.full)])
def test_each_renders_or_is_refused_with_its_reason(cpu, debian_uris, every, monkeypatch):
    # Some read what malloc gives them without setting it, so have that be zeros in both processes.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0")
    outcomes = [outcome(cpu, uri) for uri in debian_uris[::every]]
    print({each: outcomes.count(each) for each in outcomes})
    varying = outcomes.count("rendered, differently each time")
    assert len(outcomes) >= 300 // every and outcomes.count("rendered") + varying >= 0.95 * len(outcomes)
    assert varying <= 0.1 * len(outcomes)


@pytest.mark.parametrize("uri, controls", [
    (SWH + "amp", {"gain": -6}), (SWH + "valve", {"q_p": 0.5, "dist_p": 0.3}),
    (SWH + "lowpass_iir", {"cutoff": 2000, "stages": 3}), (SWH + "plate", {"time": 2}),
    (SWH + "djFlanger", {"feedback": 30}), (MDA + "Ambience", {"size": 0.4}), (MDA + "Overdrive", {"drive": 0.7}),
    (MDA + "Delay", {"l_delay": 0.1}), (X42 + "nodelay", {"delay": 123}), (X42 + "stereoroute", {"routing": 3})])
def test_ours_equals_lv2apply_but_for_the_latency(cpu, uri, controls):
    x = noise(inputs_of(cpu, uri), 20000) / 2
    wavfile.write(cpu.folder / "x.wav", RATE, x.T.copy())
    settings = [word for symbol, value in controls.items() for word in ("-c", symbol, str(value))]
    subprocess.run(["lv2apply", "-i", "x.wav", "-o", "theirs.wav", *settings, uri], cwd=cpu.folder, check=True,
                   timeout=PATIENCE_S)
    theirs = read_wav(cpu.folder / "theirs.wav")[1]
    ours = cpu.render({"p": {"plugin": "lv2", "uri": uri, "controls": controls}}, x)
    latency = int(re.search(r"latency: (\d+)", cpu.run("check", "preset.yaml").stdout)[1])
    assert np.abs(theirs).max() > 0.01 and not np.array_equal(theirs, x)
    assert np.array_equal(ours[:, :x.shape[1] - latency], theirs[:, latency:])


def test_the_example_of_lv2_renders_and_an_amplifier_validates(cpu):
    example = json.loads(cpu.run("plugins", "lv2", "--json").stdout)["example"]
    (cpu.folder / "room.yaml").write_text(f"version: 1\ninputs: 2\nnodes:\n  {example}")
    assert cpu.render("room.yaml", noise(2, 100)).all()
    assert "3 passed, 0 failed" in cpu.run("plugins", "--validate", SWH + "amp").stdout


def test_limits_on_a_control_that_follows_the_rate_need_a_value(cpu):
    node = {"plugin": "lv2", "uri": SWH + "lowpass_iir", "limits": {"controls": {"cutoff": [100, 500]}}}
    cpu.refuses("check", cpu.preset({"p": node}, inputs=1), saying="cutoff has limits but no default")
    cpu.refuses("check", cpu.preset({"p": {**node, "controls": {"cutoff": 501}}}, inputs=1), saying="100 to 500")


def test_a_logarithmic_control_has_that_curve_on_every_fader(cpu, cpu_rig):
    """The compressor's g_in is a factor from 0 to 1,000, and its `al` goes from 0.001 to 1."""
    node = {"plugin": "lv2", "uri": LSP + "compressor_mono", "limits": {"controls": {"al": [0.1, 1]}}}
    whole = {"to": "p/controls/g_in", "range": [0, 1000]}
    mapped = {"/fitting": whole, "/linear": {**whole, "curve": "linear"}}
    host = cpu_rig.play(cpu.preset({"p": node}, inputs=1, osc={"map": mapped}), "--http", "0")
    for address, position, control, value in [("/norm/p/controls/g_in", 1 / 15, "g_in", 1000 * (10 ** 0.2 - 1) / 999),
                                              ("/fitting", 2 / 3, "g_in", 1000 * 99 / 999),
                                              ("/linear", 0.5, "g_in", 500), ("/norm/p/controls/g_in", 0.0, "g_in", 0),
                                              ("/norm/p/controls/al", 0.5, "al", 0.1 ** 0.5)]:
        host.osc.send(address, position)
        assert host.osc.get(f"/p/controls/{control}") == [pytest.approx(value, rel=1e-5)]
    web = Web(host)
    assert [web.json(f"/p/controls/{control}")["CURVE"] for control in ["g_in", "al", "scm"]] == [1000, 10, 1]


def test_channels_reach_pairs_and_side_chains(cpu):
    x = noise(4, 3000) / 10
    swap = {"plugin": "lv2", "uri": X42 + "stereoroute", "controls": {"routing": 5}}
    assert np.array_equal(cpu.render({"p": swap}, x)[:, 1000:], x[[1, 0, 3, 2], 1000:])
    assert np.array_equal(cpu.render({"p": swap}, x[:1])[:, 1000:], x[[0, 0], 1000:])
    cpu.refuses("check", cpu.preset({"p": swap}, inputs=3), saying="has 2 inputs and is given 3 channels")
    compressor = {"p": {"plugin": "lv2", "uri": LSP + "sc_compressor_stereo"}}
    assert [len(cpu.render(compressor, signal)) for signal in (x[:2], x)] == [2, 2]


def test_the_longest_period_is_safe_with_a_plugin_that_cannot_take_it(cpu):
    x = noise(2, 20000)
    node = {"plugin": "lv2", "uri": "http://lsp-plug.in/plugins/lv2/comp_delay_stereo", "controls": {"samp": 100}}
    out = cpu.render({"late": node}, x, "--period", 8192)
    assert np.allclose(out[:, 100:], x[:, :-100], atol=1e-6)
