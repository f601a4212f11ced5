"""Messages that point to a way forward, and keys that stand in each other's place."""

import shlex
import shutil

import numpy as np
import pytest
from scipy.io import wavfile

from support.program import tool
from support.signals import RATE, accuracy_db, noise

GAIN = {"plugin": "gain"}


@pytest.mark.parametrize("arguments, name", [
    (["plugins", "covnolve"], "convolve"), (["plugins", "mixer"], "mix"), (["plugins", "de-esser"], None),
    (["plugins", "fq"], None), (["check", "revreb"], "reverb"), (["check", "presett"], "preset"),
    (["bench", "revreb"], "reverb"), (["check", "banjo"], None), (["chekc"], "check"), (["play"], None),
    (["version"], "--version"), (["check", "reverb", "--verbose"], None), (["check", "reverb", "--rtae=8000"], "rate"),
    (["check", "reverb", "--backend", "cdua"], "cuda"), (["check", "reverb", "--set", "hlal/gain_db=0"], "hall"),
    (["check", "reverb", "--set", "room/gain_db=0"], None), (["check", "reverb", "--set", "wet/gain=0"], "gain_db"),
    (["check", "reverb", "--set", "wet/level=0"], None),
    (["check", "reverb", "--set", "colour/bands/1/type=hihgpass"], "highpass"),
    (["check", "reverb", "--set", "colour/bands/1/type=bell"], None)])
def test_a_name_is_suggested_only_if_it_is_near(cpu, arguments, name):
    cpu.preset({"g": GAIN}, inputs=1)
    message = cpu.run(*arguments, code=2).stderr
    assert message.endswith(f"; did you mean '{name}'?\n") if name else "mean" not in message and "near" not in message


def test_render_names_its_options_and_the_help_has_version(cpu):
    cpu.refuses("render", "reverb", "in.wav", "out.wav", saying="-i in.wav -o out.wav")
    assert "--version" in cpu.run("--help").stdout


@pytest.mark.skipif(not shutil.which("sox"), reason="no sox")
def test_the_remedy_for_a_mono_file_works(cpu):
    x = noise(1, 500) / 2
    wavfile.write(cpu.folder / "my voice.wav", RATE, x[0])
    preset = cpu.preset({"g": GAIN}, inputs=2)
    message = cpu.run("render", preset, "-i", "my voice.wav", "-o", "out.npy", code=2).stderr
    remedy = shlex.split(message[message.index("sox '"):])
    tool(*remedy, cwd=cpu.folder)
    assert accuracy_db(cpu.render(preset, None, "-i", remedy[-1]), np.tile(x, (2, 1))) > 100


@pytest.mark.parametrize("taps, matrix", [([0.5], [[0.5, 0], [0, 0.5]]), ([0.5, 0.25], [[0.5, 0], [0, 0.25]]),
                                          ([0.5, 0.25, 0.125, 1], [[0.5, 0.125], [0.25, 1]])])
def test_a_file_takes_the_place_of_the_reverbs_noise(cpu, taps, matrix):
    def render(signal, *settings):
        return cpu.render("reverb", signal, *(word for setting in settings for word in ("--set", setting)))
    wavfile.write(cpu.folder / "my.wav", RATE, np.float32([taps, [0] * len(taps)]))
    x = noise(2, 2000) / 8
    plain = ["early/delay_ms=0", "colour/bypass=on", "wet/gain_db=0"]
    assert accuracy_db(render(x, "hall/ir=my.wav", *plain) - x, matrix @ x) > 90


def test_other_keys_stand_in_too_unless_both_are_set_or_one_has_limits(cpu):
    def preset(**keys):
        return cpu.preset({"f": {"plugin": "frame", "length": 100, **keys},
                           "w": {"plugin": "write", "file": "f.npy", "keep": "all"}}, inputs=1)
    np.save(cpu.folder / "x.npy", noise(1, 480))
    cpu.run("render", preset(), "-i", "x.npy", "--set", "f/length_ms=1")
    assert cpu.load("f.npy").shape[-1] == 48
    cpu.refuses("check", preset(), "--set", "f/length=9", "--set", "f/length_ms=1", saying="give either")
    cpu.refuses("check", preset(limits={"length": [1, 200]}), "--set", "f/length_ms=1", saying="give either")


def test_an_alternative_from_the_network_lasts_and_can_be_undone(cpu, cpu_rig):
    def is_the_file():
        return np.allclose(cpu_rig.loop(np.ones((1, 256)), 1, 256)[0, -1], 0.5, atol=1e-4)
    wavfile.write(cpu.folder / "h.wav", RATE, np.float32([0.5, 0]))
    preset = cpu.preset({"hall": {"plugin": "convolve", "noise": {"seconds": 0.01, "seed": 7}}}, inputs=1)
    host = cpu_rig.play(preset, "--state", "state.json")
    host.osc.command("/hall/ir", "h.wav")
    host.osc.command("/host/reload")
    host.quit()
    host = cpu_rig.play(preset, "--state", "state.json")
    assert is_the_file()
    host.osc.command("/hall/noise/seconds", 0.02)
    host.osc.command("/host/reload")
    assert host.osc.get("/hall/noise/seed") == [7] and not is_the_file()
