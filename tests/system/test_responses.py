"""The files that impulse responses come in."""

import io
import random
import struct
import subprocess

import numpy as np
import pytest
from scipy import signal

from support.program import PATIENCE_S
from support.signals import accuracy_db, noise

H = np.round(noise(4, 101).astype(float) * 32000) / 32768  # exact in every format
GUID_ENDS = {"wav": bytes.fromhex("00001000800000aa00389b71"), "amb": bytes.fromhex("2107d3118644c8c1ca000000")}
REW = """* Impulse Response data saved by REW V5.19
* IR is not normalised
* Response measured over: 2,9 to 24 000,0 Hz
0.5 // Peak value before normalisation
1 // Peak index
{count} // Response length
{interval} // Sample interval (seconds)
-1.0 // Start time (seconds)
* Data start
"""


def taps_of(cpu, name, content, frames=101, *arguments, **keys):
    (cpu.folder / name).write_bytes(content)
    return cpu.render({"c": {"plugin": "convolve", "ir": name, **keys}}, np.eye(1, frames), *arguments)


def encode(h, name):
    """Interleaves [channel][tap] in a raw format."""
    samples, order = h.T.ravel(), "little" if "le" in name else "big"
    if name.startswith("float"):
        return samples.astype(("<" if order == "little" else ">") + f"f{int(name[5:7]) // 8}").tobytes()
    bits = int(name[1:3])
    size = int(name[5:] or bits // 8)
    return b"".join(int(each * 2 ** (bits - 1)).to_bytes(size, order, signed=True) for each in samples)


def array(h):
    np.save(file := io.BytesIO(), h)
    return file.getvalue()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wave(h, name, guid=None, before=b"", after=b""):
    data, channels = encode(h, name), len(h)
    size, tag = len(data) // h.size, 3 if name.startswith("float") else 1
    head = struct.pack("<HHIIHH", 0xfffe if guid else tag, channels, 48000, 48000 * channels * size, channels * size,
                       8 * size)
    if guid:
        head += struct.pack("<HHII", 22, 8 * size, 0, tag) + GUID_ENDS[guid]
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", head) + before + chunk(b"data", data) + after)


@pytest.mark.parametrize("name, content", [
    ("extensible.wav", wave(H, "s24le3", "wav")), ("double.wav", wave(H, "float64le", "wav")),
    ("b-format.amb", wave(H, "float32le", "amb")), ("b-format.amb", wave(H, "s16le", "amb")),
    ("chunks.WAV", wave(H, "s32le", before=chunk(b"JUNK", b"odd") + chunk(b"bext", bytes(602)),
                        after=chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"hand\0")) + chunk(b"id3 ", b"\x7f" * 33))),
    ("really-a-wave.pcm", wave(H, "s16le")),
], ids=lambda each: each if isinstance(each, str) else "")
def test_sound_files_built_by_hand(cpu, name, content):
    assert accuracy_db(taps_of(cpu, name, content, 200), np.pad(H, ((0, 0), (0, 99)))) > 120


@pytest.mark.parametrize("name", [f"{kind}{order}{size}" for order in ("le", "be") for kind, size in [
    ("s16", ""), ("s24", 3), ("s24", 4), ("s32", ""), ("float32", ""), ("float64", "")]])
def test_raw_formats(cpu, name):
    assert accuracy_db(taps_of(cpu, "h.raw", encode(H, name), format=name.upper(), file_channels=4), H) > 120


@pytest.mark.parametrize("ours, theirs", [
    ("s16le", "S16_LE S16_NE"), ("s24le3", "S24_LE S24_3LE S24_3_LE"), ("s24le4", "S24LE S24_4LE S24_4_RJ_LE"),
    ("s32le", "S32_LE S24_4_LJ_LE"), ("float32le", "FLOAT_LE F32_LE"), ("float64le", "FLOAT64_LE F64_LE"),
    ("s24be3", "S24_BE"), ("s24be4", "S24_4BE"), ("float32be", "FLOAT_BE")])
def test_brutefirs_and_camilladsps_names(cpu, ours, theirs):
    (cpu.folder / "h.raw").write_bytes(encode(H[:1], ours))
    nodes = {name: {"plugin": "convolve", "from": "in", "ir": "h.raw", "format": name} for name in theirs.split()}
    out = cpu.render(cpu.preset(nodes, inputs=1, output=list(nodes)), np.eye(1, 101))
    assert accuracy_db(out, np.tile(H[0], (len(nodes), 1))) > 120


ROOM = noise(1, 2400).astype(float) * np.exp(-np.arange(2400) / 400) / 2
LOWPASS = signal.firwin(240, 0.2)[None]


@pytest.mark.parametrize("h, true, named", [
    *((h, true, named) for h in (ROOM, LOWPASS) for true, named in [
        ("float64le", "float32le"), ("float32le", "float64le"), ("float32le", "s32le"), ("float32le", "float32be"),
        ("s32le", "float32le"), ("s32le", "s16le"), ("s16le", "s16be"), ("s24le3", "s32le"), ("s24le4", "s24le3"),
        ("float32le", "s24le4"), ("float64le", "s16le")]),
    (ROOM, "s32le", "s24le4"), (np.eye(1, 8), "float64le", "float32le"), (np.eye(1, 8), "float32le", "float64le"),
    (np.array([[0.3, 0.2, 0.1]]), "float64le", "float32le"),
], ids=lambda each: each if isinstance(each, str) else str(each.size))
def test_a_wrong_raw_format_is_refused_and_the_true_one_named(cpu, h, true, named):
    (cpu.folder / "h.raw").write_bytes(encode(h, true))
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.raw", "format": named}}, inputs=1)
    cpu.refuses("check", preset, saying=["h.raw", f"looks like {true}"])


@pytest.mark.parametrize("name", ["s16le", "s24le3", "s24be4", "s32le", "float32le", "float64le"])
def test_no_filter_in_its_true_format_is_refused(cpu, name):
    n = np.arange(240)
    shapes = [ROOM[0, :240], LOWPASS[0], signal.firwin(239, 0.5), signal.firwin(239, 0.01, pass_zero=False), n == 0,
              n == 1, n >= 0, np.hanning(240), 0.98**n, np.sign(noise(240)), noise(240), signal.chirp(n, 0, 240, 0.4),
              np.where(n % 2, 1, 0.3), np.where(n % 2, -0.7, 1), np.where(n // 4 % 2, 1, 0.2), n % 2 == 0]
    h = np.array([np.pad(1.0 * shape, (0, 240 - len(shape))) / np.abs(shape).max() * peak
                  for shape in shapes for peak in (32767 / 32768, 0.9, 0.5, 0.1, 0.002)])
    for i, taps in enumerate(h):
        (cpu.folder / f"{i + 1}.raw").write_bytes(encode(taps, name))
    node = {"plugin": "convolve", "ir": "{out}.raw", "outputs": len(h), "format": name}
    assert np.abs(cpu.render({"c": node}, np.eye(1, 240)) - h).max() < 4e-5


@pytest.mark.parametrize("name", ["s24le4", "s24be4"])
def test_junk_in_the_padding_is_passed_over_or_both_readings_are_named(cpu, name):
    def with_junk(h, junk):
        words = np.frombuffer(encode(h, name), np.uint8).reshape(-1, 4).copy()
        words[:, 3 if "le" in name else 0] = junk
        return words.tobytes()
    for junk in 0xaa, np.random.default_rng(1).integers(0, 256, ROOM.size):
        assert np.abs(taps_of(cpu, "h.raw", with_junk(ROOM, junk), ROOM.size, format=name) - ROOM).max() < 1e-6
    h = np.array([[0.5, -0.25, 0.125]])
    assert accuracy_db(taps_of(cpu, "h.raw", with_junk(h, 0x55), 3, format=name, check_format=False), h) > 120
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.raw", "format": name}}, inputs=1)
    cpu.refuses("check", preset, saying=["could have wider samples", "junk for padding"])


def test_a_true_format_that_looks_wrong_can_be_insisted_on(cpu):
    h = np.array([[0, 0, 0], [1.75, 0, 0]])  # the same bytes as 0.5, 0, 0 in float64
    keys = {"format": "float32le", "file_channels": 2}
    assert accuracy_db(taps_of(cpu, "h.raw", encode(h, "float32le"), 3, check_format=False, **keys), h) > 120
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.raw", **keys}}, inputs=1)
    cpu.refuses("check", preset, saying=["looks like float64le", "check_format: false"])


def test_a_raw_file_with_very_many_channels(cpu):
    h = noise(20000, 3) / 4
    taps = taps_of(cpu, "h.raw", encode(h, "float32le"), 3, format="float32le", file_channels=20000)
    assert accuracy_db(taps, h) > 120


@pytest.mark.parametrize("kind, bits", [("<i2", 15), (">i2", 15), ("<i4", 31)])
def test_an_array_of_integers_is_scaled_as_a_wave_is(cpu, kind, bits):
    assert accuracy_db(taps_of(cpu, "h.npy", array((H * 2 ** bits).astype(kind))), H) > 120


@pytest.mark.parametrize("kind", ["int8", "uint8", "uint16", "int64"])
def test_an_array_of_other_integers_is_refused(cpu, kind):
    np.save(cpu.folder / "h.npy", np.ones(4, kind))
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.npy"}}, inputs=1)
    cpu.refuses("check", preset, saying=["preset.yaml:", "h.npy", "int16"])


def test_a_stated_rate_resamples_as_a_headers_does(cpu):
    text = "\n".join(map(repr, H[0].tolist()))
    header = REW.format(count=101, interval="2.0833333333333333E-5")
    expected = taps_of(cpu, "h.wav", wave(H[:1], "s16le"), 300, "--rate", 96000, format="float32le")
    for name, content, keys in [("h.pcm", encode(H[:1], "s16le"), {"format": "s16le", "file_rate_hz": 48000}),
                                ("h.dat", text.encode(), {"format": "text", "file_rate_hz": 48000}),
                                ("h.npy", array(H[0]), {"file_rate_hz": 48000}),
                                ("h.txt", (header + text).encode(), {})]:
        assert np.array_equal(taps_of(cpu, name, content, 300, "--rate", 96000, **keys), expected)


def test_a_stated_rate_that_no_file_takes_gets_a_warning(cpu):
    (cpu.folder / "h.wav").write_bytes(wave(H[:1], "s16le"))
    (cpu.folder / "h.txt").write_text("1\n")
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.wav", "file_rate_hz": 44100}}, inputs=1)
    assert "file_rate_hz has no effect" in cpu.run("check", preset).stderr
    assert "warning" not in cpu.run("check", preset, "--set", "c/ir=h.txt").stderr


def saved_somehow(rng, taps):
    mark = rng.choice(".,")
    number = rng.choice(["{:.9f}", "{:.9e}", "{:+.9E}", "  {:.12g}\t", '"{:.9f}"', "{:.9f};", "{:.9f} # tap"])
    lines = [number.format(tap).replace(".", mark) + rng.choice([""] * 9 + ["\n", "\n* note", "\n;;", "\n# 1"])
             for tap in taps]
    head = rng.choice(["", "Left speaker, 48 kHz\n\n", "% made in Octave\n",
                       REW.format(count=len(taps), interval=f"2{mark}0833333333333333E-5")])
    text = (head + "\n".join(lines) + rng.choice(["", "\n", "\n\n"])).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


def test_text_reads_the_same_however_it_was_saved(cpu):
    rng, h = random.Random(1), noise(200, 30)
    for i, taps in enumerate(h):
        (cpu.folder / f"{i + 1}.txt").write_bytes(saved_somehow(rng, taps))
    out = cpu.render({"c": {"plugin": "convolve", "ir": "{out}.txt", "outputs": len(h)}}, np.eye(1, 30))
    assert np.abs(out - h).max() < 1e-5


def test_damaged_text_is_read_or_refused_in_one_line(cpu):
    rng = random.Random(2)
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.txt"}}, inputs=1)
    for _ in range(30):
        content = bytearray(saved_somehow(rng, H[0, :5]))
        for _ in range(rng.randint(1, 4)):
            content[rng.randrange(len(content))] = rng.choice(b"\0\n\xff\xe2 ,.;#/*\"e-9")
        (cpu.folder / "h.txt").write_bytes(content)
        done = subprocess.run(cpu.command("check", preset), capture_output=True, timeout=PATIENCE_S)
        assert done.returncode == 0 or (done.returncode == 2 and done.stderr.count(b"\n") == 1), content


@pytest.mark.parametrize("text, saying", [
    ("0.5\n\n0.25 0.1\n", "h.txt:3: expected a number"), ("0,0.5\n1,0.25\n", "h.txt:1: the first column only"),
    ("0.5\n0,25\n", "h.txt:2: '0,25' has a comma"), ("12\n1,250\n", "h.txt:2: the comma could mark"),
    ("NaN\n1\n", "h.txt:1:"), ("O.5\n1\n", "h.txt:1:"), ("1\n#NUM!\n1\n", "h.txt:2:"), ("1\nRight\n1\n", "h.txt:2:"),
    ("–0.5\n1\n", "h.txt:1:"), ("1\n;0.5\n", "h.txt:2:"), ("1e39\n", "too large"),
    ("* nothing\n", "has no rows"),
    (REW.format(count=3, interval=1 / 48000) + "1\n2\n", "has 2 coefficients, but its header says 3"),
    (REW.format(count=1, interval=0) + "1\n", "h.txt:7: 0 s cannot be"), ("1\n* Data start\n2\n", "h.txt:1:"),
], ids=lambda each: each[-12:])
def test_bad_text_is_refused_with_its_line(cpu, text, saying):
    (cpu.folder / "h.txt").write_text(text)
    cpu.refuses("check", cpu.preset({"c": {"plugin": "convolve", "ir": "h.txt"}}, inputs=1), saying=saying)


@pytest.mark.parametrize("keys, saying", [
    ({}, "name its 'format'"), ({"format": "float32le"}, "a NaN at sample 1"),
    ({"format": "s24le3"}, "8 bytes, which is no whole number of frames of 1 channel in s24le3"),
    ({"format": "s16le", "file_channels": 4}, "has 4 channels and the input has 2"),
])
def test_bad_raw_files_are_refused(cpu, keys, saying):
    (cpu.folder / "h.raw").write_bytes(b"\xff" * 8)
    cpu.refuses("check", cpu.preset({"c": {"plugin": "convolve", "ir": "h.raw", **keys}}, inputs=2), saying=saying)
