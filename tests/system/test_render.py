"""`render` and the command line: lengths, files, and what is left after a failure."""

import json
import resource
import signal
import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from support.program import has_gpu
from support.signals import noise

THROUGH = {"g": {"plugin": "gain"}}


@pytest.fixture
def preset(cpu):
    wavfile.write(cpu.folder / "in.wav", 44100, noise(30000, 2))
    (cpu.folder / "out.wav").write_text("an earlier result")
    return cpu.preset(THROUGH, inputs=2)


def test_the_output_has_the_inputs_rate_and_length_plus_the_tail(cpu, preset):
    cpu.run("render", preset, "-i", "in.wav", "-o", "out.wav", "--tail", 0.1, "--stats", "stats.json")
    rate, out = wavfile.read(cpu.folder / "out.wav")
    assert (rate, out.dtype) == (44100, np.float32)
    assert np.array_equal(out, np.pad(noise(30000, 2), ((0, 4410), (0, 0))))
    assert json.loads((cpu.folder / "stats.json").read_text())["periods"] == 5


@pytest.mark.parametrize("lanes, seconds, given, periods", [
    (1, 1, [], 6), (1, 1, ["--period", 1024], 47), (1 << 20, 0.001, [], 3)])
def test_the_block_is_as_large_as_memory_allows(cpu, lanes, seconds, given, periods):
    nodes = {"a": {"plugin": "accumulator", "lanes": lanes}, "spare": {"plugin": "accumulator"}}
    log = cpu.run("render", cpu.preset(nodes, output="a.1"), "--duration", seconds, "--stats", "s.json", *given).stderr
    assert json.loads((cpu.folder / "s.json").read_text())["periods"] == periods
    assert log.count("nothing uses spare") == 1


def test_duration_cuts_the_input(cpu, preset):
    assert np.array_equal(cpu.render(preset, None, "-i", "in.wav", "--duration", 0.01), noise(30000, 2)[:441].T)


@pytest.mark.parametrize("dtype, order, full_scale", [
    ("<f8", "C", 1), (">f4", "C", 1), ("<i2", "F", 2**15), (">i2", "C", 2**15), (">i4", "F", 2**31)])
def test_arrays_as_numpy_saves_them(cpu, preset, dtype, order, full_scale):
    x = (noise(2, 3001) * 100).astype(dtype, order=order)
    np.save(cpu.folder / "x.npy", x)
    assert np.array_equal(cpu.render(preset, None, "-i", "x.npy"), (x / full_scale).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_integers_are_as_loud_in_an_array_as_in_a_wav(wj, dtype):
    limits = np.iinfo(dtype)
    x = np.random.default_rng(1).integers(limits.min, limits.max, (2, 3001), dtype)
    x[0, :2] = limits.min, limits.max
    np.save(wj.folder / "x.npy", x)
    wavfile.write(wj.folder / "x.wav", 48000, x.T)
    preset = wj.preset(THROUGH, inputs=2)
    expected = wj.render(preset, None, "-i", "x.wav")
    assert expected[0, 0] == -1 and np.array_equal(wj.render(preset, None, "-i", "x.npy"), expected)
    assert np.array_equal(wj.render({"p": {"plugin": "play", "file": "x.npy"}, **THROUGH}), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "uint32", "int64", "bool"])
def test_other_integers_are_no_sound(cpu, preset, dtype):
    np.save(cpu.folder / "x.npy", np.ones((2, 100), dtype))
    saying = [f"x.npy holds {dtype}", "float, int16 or int32"]
    cpu.refuses("render", preset, "-i", "x.npy", "-o", "out.wav", saying=saying)
    cpu.refuses("check", cpu.preset({"p": {"plugin": "play", "file": "x.npy"}}), saying=saying)


def test_an_output_through_a_link_keeps_the_link_and_the_mode(cpu, preset):
    (cpu.folder / "out.wav").chmod(0o600)
    (cpu.folder / "link.wav").symlink_to("out.wav")
    cpu.run("render", preset, "-i", "in.wav", "-o", "link.wav")
    assert (cpu.folder / "link.wav").is_symlink() and (cpu.folder / "out.wav").stat().st_mode & 0o777 == 0o600
    assert len(wavfile.read(cpu.folder / "out.wav")[1]) == 30000


@pytest.mark.parametrize("arguments, saying", [
    (["-i", "gone.wav"], "gone.wav: No such file"), (["-i", "empty.wav"], "empty.wav: the file is empty"),
    (["-i", "text.wav"], "cannot read text.wav as sound"), (["-i", "."], "it is a folder"),
    (["-i", "mono.wav"], "mono.wav has 1 channel, but"), (["-i", "short.npy"], "cut short"),
    (["-i", "in.wav", "--rate", "48000"], "at 44100 Hz"), ([], "would never end"),
    (["-i", "in.wav", "-o", "in.wav"], "both an input and an output"),
    (["-i", "in.wav", "-o", "twin.wav"], "both an input and an output"),
    (["-i", "in.wav", "--stats", "preset.yaml"], "both an input and an output"),
    (["-i", "in.wav", "--stats", "./out.wav"], "written twice"),
    (["-i", "in.wav", "-o", "nowhere/out.wav"], "nowhere/out.wav: No such file"),
    (["-i", "in.wav", "-o", "out.mp3"], ".wav or .npy"), (["--period", "15"], "from 16 to 8192"),
    (["--perod", "64"], "did you mean 'period'?"), (["--osc", "9000"], "no option '--osc'"),
    (["--backend", "gpu"], "auto|cuda|cpu"), (["-i"], "-i needs a value"), (["more"], "one argument too many"),
])
def test_bad_input_is_one_message_and_loses_nothing(cpu, preset, arguments, saying):
    (cpu.folder / "empty.wav").touch()
    (cpu.folder / "text.wav").write_text("not sound")
    (cpu.folder / "twin.wav").hardlink_to(cpu.folder / "in.wav")
    wavfile.write(cpu.folder / "mono.wav", 44100, noise(100))
    np.save(cpu.folder / "short.npy", noise(2, 100))
    (cpu.folder / "short.npy").write_bytes((cpu.folder / "short.npy").read_bytes()[:-4])
    output = [] if "-o" in arguments else ["-o", "out.wav"]
    cpu.refuses("render", preset, "--backend", "auto", *output, *arguments, saying=saying)


@pytest.mark.parametrize("name", ["out.wav", "out.npy"])
def test_a_failed_write_keeps_the_old_file(cpu, preset, name):
    cpu.refuses("render", preset, "-i", "in.wav", "-o", name, code=1, saying=[name, "too large"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000)))


@pytest.mark.parametrize("number, code", [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_render_keeps_the_old_file(cpu, preset, number, code):
    before = cpu.files()
    command = cpu.command("render", preset, "--backend", "auto", "--duration", 1e5, "--period", 16, "-o", "out.wav")
    with subprocess.Popen(command, cwd=cpu.folder, stderr=subprocess.PIPE) as process:
        assert b"back end" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait() == code
    assert cpu.files() == before


def test_too_many_channels_for_a_wav_points_to_npy(cpu):
    preset = cpu.preset({"a": {"plugin": "accumulator", "lanes": 1025}})
    cpu.refuses("render", preset, "--duration", 0.01, "-o", "out.wav", saying="use .npy")


def test_auto_says_what_it_chose_and_why(cpu, preset):
    chosen = "cuda" if has_gpu() else "cpu"
    assert f"back end: {chosen}, since " in cpu.run("check", preset, "--backend", "auto").stderr


def test_cuda_without_a_gpu_is_an_error(cpu, preset, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cpu.refuses("check", preset, "--backend", "cuda", code=1, saying="cannot use CUDA")


def test_usage(cpu):
    assert "render" in cpu.run(code=2).stderr
    assert "--deadline MS|none" in cpu.run("run", "--help").stdout
    cpu.refuses("rendr", saying="did you mean 'render'?")
    cpu.refuses("run", saying="name a preset")
    cpu.refuses("run", "gone.yaml", saying="gone.yaml: No such file")


def test_plugins_lists_the_tables(cpu):
    listed = {plugin["name"]: plugin for plugin in json.loads(cpu.run("plugins", "--json").stdout)}
    assert [line.split()[0] for line in cpu.run("plugins").stdout.splitlines()] == list(listed)
    assert json.loads(cpu.run("plugins", "limiter", "--json").stdout) == listed["limiter"]
    lookahead = next(row for row in listed["limiter"]["params"] if row["name"] == "lookahead_ms")
    assert (lookahead["default"], lookahead["unit"], lookahead["live"]) == (1.5, "ms", False)
    for name, plugin in listed.items():
        text = cpu.run("plugins", name).stdout
        assert all(row["help"] in text for row in plugin["params"])
    cpu.refuses("plugins", "limitter", saying="did you mean 'limiter'?")
