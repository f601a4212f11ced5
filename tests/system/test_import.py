"""The `import` command, and what it makes of BruteFIR and jconvolver. The `full` tests run those programs."""
import os
import shutil

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.program import tool
from support.signals import RATE, accuracy_db, noise, read_wav

TAPS = (noise(2, 700, seed=5) * np.exp(-np.arange(700) / 300) / 8).astype(np.float32)
FRAMES = 4096

BRUTEFIR = """
sampling_rate: 48000; filter_length: 128,4;  # shorter than the files
coeff "room" { filename: "taps/a b.raw"; format: "FLOAT_LE"; attenuation: 3.0; };
coeff "short" { filename: "taps/b.txt"; format: "text"; blocks: 2; };
coeff 2 { filename: "taps/one.wav"; format: "S16_LE"; skip: 44; };
coeff "pulse" { filename: "dirac pulse"; format: "text"; attenuation: -2; };
input "left", "right", "again" {
    device: "file" { path: "in.raw"; }; sample: "FLOAT_LE"; channels: 2; mapping: 0,1,0; delay: 0,5,9;
};
output "low", "high", "also high", "off" {
    device: "file" { path: "out.raw"; }; sample: "FLOAT_LE"; channels: 3; mapping: 0,1,1,2; delay: 7,0,0,0;
    mute: false,false,false,true;
};
filter "sum" { from_inputs: "left"/6, "right"//-0.5; to_filters: "late", "bass"; coeff: "room"; process: 0; };
filter "late" { from_filters: "sum"/2/-1; to_outputs: "high"/1; coeff: 2; delay: 1; process: 0; };
filter "bass" { from_filters: "sum"; from_inputs: 2; to_outputs: "low", "off"; coeff: "short"; process: 0; };
filter "dry" { from_inputs: "right"; to_outputs: "also high"/9; coeff: -1; delay: 2; process: 0; };
filter "echo" { from_inputs: "again"; to_outputs: "low"/20; coeff: "pulse"; process: 0; };
"""

JCONVOLVER = r"""
# in out gain delay offset length channel file
/convolver/new 2 3 64 600 0.5
/input/name 1 "Left in" player:out_1
/cd elsewhere
/cd taps
/impulse/read 1 1 0.5 0 0 0 1 two.wav
/impulse/read 2 1 -0.25 37 10 100 2 two.wav
/impulse/copy 2 2 2 1
/impulse/read 2 1 1 3 0 5 1 a\ b.wav
/impulse/dirac 1 3 0.7 20
/impulse/dirac 1 1 -1 0
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / "taps").mkdir()
    TAPS[0].tofile(folder / "a b.raw")
    np.savetxt(folder / "b.txt", TAPS[1])
    wavfile.write(folder / "one.wav", RATE, np.round(TAPS[1] * 32768).astype(np.int16))
    wavfile.write(folder / "two.wav", RATE, TAPS.T)
    wavfile.write(folder / "a b.wav", RATE, TAPS[1])


def play(cpu, config, x):
    (cpu.folder / "rig.conf").write_text(config)
    cpu.run("import", "rig.conf", "-o", "rig.yaml", "--volume-db", 0)
    return cpu.render("rig.yaml", x)


def fir(x, taps=(1,), delay=0, db=0):
    return np.convolve(x, np.concatenate([np.zeros(delay), taps]))[:len(x)] * 10 ** (db / 20)


def assert_alike(actual, expected):
    assert actual.shape == expected.shape
    figures = [accuracy_db(a, e) for a, e in zip(actual, expected) if e.any() or a.any()]
    print(f"the worst channel has {min(figures):.1f} dB")
    assert all(db > 100 for db in figures), figures


def test_a_network_of_brutefir(cpu):
    x = noise(2, FRAMES) / 4
    right, again = fir(x[1], delay=5), fir(x[0], delay=9)
    both = fir(fir(x[0], db=-6) - right / 2, TAPS[0, :512], db=-3)
    low = fir(fir(both + again, TAPS[1, :256]) + fir(again, db=-18), delay=7)
    high = fir(right, delay=256, db=-9) - fir(both, np.round(TAPS[1, :384] * 32768) / 32768, delay=128, db=-3)
    assert_alike(play(cpu, BRUTEFIR, x), np.array([low, high, 0 * low]))
    text = (cpu.folder / "rig.yaml").read_text()
    assert all(words in text for words in ["  sum:\n", "# late, with coeff 2", "# also high; from dry"])


def test_a_matrix_of_jconvolver(cpu):
    x = noise(2, FRAMES)
    shared = fir(x[1], TAPS[1, 10:110] / -4, delay=37) + fir(x[1], TAPS[1, :5], delay=3)
    expected = [fir(x[0], TAPS[0, :600] / 2) + shared - x[0], shared, fir(x[0], [0.7], delay=20)]
    assert_alike(play(cpu, JCONVOLVER, x), np.array(expected))
    assert '#    - "player:out_1"  # Left in' in (cpu.folder / "rig.yaml").read_text()


def square(formats, general="sampling_rate: 48000; filter_length: 256,4;"):
    """A BruteFIR matrix with two inputs, and a filter from each to an output for each file."""
    numbers = range(len(formats))
    device = 'device: "file" {{ path: "{}.raw"; }}; sample: "FLOAT_LE"; channels: {};'.format
    return "\n".join([
        general, f"input 0, 1 {{ {device('in', 2)} }};",
        f"output {', '.join(map(str, numbers))} {{ {device('out', len(formats))} }};",
        *(f'coeff {i} {{ filename: "{name}"; {keys} }};' for i, (name, keys) in enumerate(formats.items())),
        *(f'filter "way {i} {side}" {{ from_inputs: {side}/{side}; to_outputs: {i}; coeff: {i}; }};'
          for i in numbers for side in (0, 1))])


def run_brutefir(cpu, x, outputs):
    x.T.tofile(cpu.folder / "in.raw")
    tool("brutefir", "-quiet", "rig.conf", cwd=cpu.folder)
    return np.fromfile(cpu.folder / "out.raw", np.float32).reshape(-1, outputs).T[:, :x.shape[1]]


needs_brutefir = pytest.mark.skipif(not shutil.which("brutefir"), reason="no BruteFIR")


@pytest.mark.full
@needs_brutefir
def test_the_real_brutefir_plays_a_network_alike(cpu):
    x = noise(2, FRAMES) / 4
    assert_alike(play(cpu, BRUTEFIR + "safety_limit: 20;", x), run_brutefir(cpu, x, 3))


@pytest.mark.full
@needs_brutefir
def test_the_real_brutefir_reads_each_format_alike(cpu):
    whole = np.round(TAPS[0] * 2.0 ** 23).astype("<i4")
    data = {"S8": (whole >> 16).astype("i1"), "S16_BE": (whole >> 8).astype(">i2"), "S24_4LE": whole,
            "S24_LE": whole.view("u1").reshape(-1, 4)[:, :3], "S32_LE": whole << 8, "FLOAT64_LE": TAPS[0].astype("<f8")}
    for name, samples in data.items():
        (cpu.folder / name).write_bytes(bytes(24) + samples.tobytes())
    x = noise(2, FRAMES) / 4
    config = square({name: f'format: "{name}"; skip: 24;' for name in data})
    assert_alike(play(cpu, config, x), run_brutefir(cpu, x, len(data)))


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("fconvolver"), reason="no jconvolver")
def test_the_real_jconvolver_plays_alike(cpu):
    x = noise(2, FRAMES) / 8
    actual = play(cpu, JCONVOLVER + "/impulse/hilbert 2 3 0.5 150 256\n", x)
    wavfile.write(cpu.folder / "in.wav", RATE, x.T)
    tool("fconvolver", "rig.conf", "in.wav", "out.wav", cwd=cpu.folder)
    assert_alike(actual, read_wav(cpu.folder / "out.wav")[1][:, :FRAMES])


def test_skip_counts_the_bytes_of_a_text_as_they_are_in_the_file(cpu):
    (cpu.folder / "h.txt").write_bytes(b"Left\r\nwoofer\r\n0.015\r\n0.5\r\n")
    x = noise(2, FRAMES)
    assert_alike(play(cpu, square({"h.txt": "skip: 14;"}), x), fir(x[0] + fir(x[1], db=-1), [0.015, 0.5])[None])
    (cpu.folder / "rig.conf").write_text(square({"h.txt": "skip: 16;"}))
    cpu.refuses("import", "rig.conf", saying="start of a line")


def test_brutefirs_file_of_defaults_counts(cpu):
    (cpu.folder / ".brutefir_defaults").write_text(
        'sampling_rate: 48000; filter_length: 64; coeff { format: "FLOAT_LE"; attenuation: 6; };')
    x = noise(2, FRAMES)
    actual = play(cpu, square({"taps/a b.raw": ""}, general=""), x)
    assert_alike(actual, fir(x[0] + fir(x[1], db=-1), TAPS[0, :64], db=-6)[None])
    assert (cpu.folder / "rig.yaml").read_text().count("plugin:") == 3


def test_a_high_pass_of_a_dirac_and_a_file_keeps_the_bass_out_at_another_rate(cpu):
    wavfile.write(cpu.folder / "low.wav", RATE, np.float32(signal.firwin(255, 2000, window=("kaiser", 10), fs=RATE)))
    (cpu.folder / "rig.conf").write_text(
        "/convolver/new 1 1 64 512\n/impulse/dirac 1 1 1 127\n/impulse/read 1 1 -1 0 0 0 1 low.wav\n")
    cpu.run("import", "rig.conf", "-o", "rig.yaml", "--volume-db", 0)
    wavfile.write(cpu.folder / "in.wav", 44100, np.eye(1, FRAMES, dtype=np.float32)[0])
    cpu.run("render", "rig.yaml", "-i", "in.wav", "-o", "out.wav")
    gains = np.abs(signal.freqz(read_wav(cpu.folder / "out.wav")[1][0], worN=[50, 300, 1000, 5000], fs=44100)[1])
    assert gains == pytest.approx([0, 0, 0, 1], abs=1e-4)


def test_a_dirac_beside_a_hilbert_transform_shares_its_node_and_so_its_rate(cpu):
    x = noise(1, FRAMES)
    out = play(cpu, "/convolver/new 1 2 64 512\n/impulse/dirac 1 1 -0.5 40\n/impulse/hilbert 1 2 1 40 64\n", x)
    assert_alike(out[:1], fir(x[0], [-0.5], delay=40)[None])
    assert (cpu.folder / "rig.yaml").read_text().count("plugin:") == 3


@pytest.mark.parametrize("config, ports", [
    (JCONVOLVER + "/output/name 1 high system:playback_2", ['"system:playback_2"', "CLIENT:PORT", "CLIENT:PORT"]),
    (BRUTEFIR + 'output "sub" { device: "alsa" { device: "hw:1"; }; channels: 1; };',
     ["system:playback_1", "system:playback_2", "system:playback_3", "CLIENT:PORT"])], ids=["named", "two cards"])
def test_no_guess_leads_two_outputs_to_one_loudspeaker(cpu, config, ports):
    (cpu.folder / "rig.conf").write_text(config)
    result = cpu.run("import", "rig.conf")
    assert [line.split()[2] for line in result.stdout.split("#  out:\n")[1].splitlines()] == ports
    assert "CLIENT:PORT" in result.stderr


def test_the_preset_starts_safe(cpu):
    (cpu.folder / "rig.conf").write_text(JCONVOLVER)
    text = cpu.run("import", "rig.conf").stdout
    (cpu.folder / "rig.yaml").write_text(text)
    x = noise(2, FRAMES)
    assert accuracy_db(cpu.render("rig.yaml", x)[2], fir(x[0], [0.7], delay=20, db=-20)) > 100
    cpu.refuses("check", "rig.yaml", "--set", "volume/gain_db=1", saying="gain_db")
    cpu.refuses("check", "rig.yaml", "--set", "filters/gain_db=-1", saying="locked")
    cpu.refuses("import", "rig.conf", "--volume-db", 3, saying="from -80 to 0")
    before, after = text.split("\n#connect:")
    (cpu.folder / "rig.yaml").write_text(before + "\nconnect:" + after.replace("\n#", "\n"))
    assert "warning" not in cpu.run("check", "rig.yaml").stderr


def test_paths_lead_from_the_preset_and_move_with_it(cpu):
    (cpu.folder / "new").mkdir()
    (cpu.folder / "taps/a b.wav").rename(cpu.folder / 'taps/"a": #{in}\\.wav')
    (cpu.folder / "rig.conf").write_text(JCONVOLVER.replace(r"a\ b.wav", """'"a": #{in}\\.wav'"""))
    cpu.run("import", cpu.folder / "rig.conf", "-o", "new/rig.yaml")
    (cpu.folder / "moved").mkdir()
    for name in "new", "taps":
        (cpu.folder / name).rename(cpu.folder / "moved" / name)
    cpu.run("check", "moved/new/rig.yaml")


def test_no_file_is_replaced(cpu):
    (cpu.folder / "rig.conf").write_text(JCONVOLVER + "/impulse/hilbert 2 3 0.5 150 256\n")
    (cpu.folder / "rig-hilbert-1.txt").write_text("mine")
    os.symlink("nowhere", cpu.folder / "link.yaml")
    for name in "rig.conf", "link.yaml", "rig.yaml":
        cpu.refuses("import", "rig.conf", "-o", name, saying="replaces no file")
    cpu.refuses("import", "rig.conf", saying="name the preset with -o")


@pytest.mark.parametrize("config, saying", [
    (BRUTEFIR + 'logic: "eq" { };', "logic module 'eq' has no equal"),
    (BRUTEFIR.replace('"FLOAT_LE"; att', '"processed"; att'), "rig.conf:3: coeff 'room': the format 'processed'"),
    (BRUTEFIR.replace("delay: 7", "subdelay: 7") + "sdf_length: 31;", "subdelay has no exact equal"),
    (BRUTEFIR.replace('from_inputs: "left"/6', 'from_filters: "late"; inputs: "left"/6'), "form a loop"),
    (BRUTEFIR.replace("skip: 44", "skip: 40"), "not one channel of that format after 40 bytes"),
    (BRUTEFIR.replace("blocks: 2;", "blocks: 2"), "rig.conf:4: a semicolon is missing"),
    (BRUTEFIR.replace("blocks", "blokcs"), "rig.conf:4: 'blokcs' has no equal"),
    (BRUTEFIR.replace('"echo"', f'"{"e" * 300}"'), "limit of 256 bytes"),
    (JCONVOLVER + "/impulse/packedmatrix 1", "rig.conf:13: the command '/impulse/packedmatrix' has no equal"),
    (JCONVOLVER + "/impulse/read 1 1 1 0 0 0 3 two.wav", "only 2 channels"),
    (JCONVOLVER + "/impulse/read 1 1 9999 0 0 0 1 two.wav", "rig.conf:13: warpjack cannot play this"),
    ("version: 1\nnodes: {}\n", "no configuration of")], ids=lambda text: text[-20:])
def test_what_has_no_equal_is_named(cpu, config, saying):
    (cpu.folder / "rig.conf").write_text(config)
    cpu.refuses("import", "rig.conf", "-o", "rig.yaml", saying=saying)


@pytest.mark.parametrize("peer, config", {"BruteFIR": BRUTEFIR, "jconvolver": JCONVOLVER,
                                          "CamillaDSP": "---\ndevices:\n  samplerate: 48000\n"}.items(),
                         ids=lambda text: text[:10])
def test_running_a_peers_file_says_to_import_it(cpu, peer, config):
    (cpu.folder / "rig.conf").write_text(config)
    cpu.refuses("run", "rig.conf", saying=[f"a configuration of {peer}", "warpjack import"])
