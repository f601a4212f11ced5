"""Sound files as other programs write them, and as `render` writes them for other programs."""

import re
import resource
import shutil
import struct

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.program import tool
from support.signals import RATE, accuracy_db, noise, read_wav

THROUGH = {"g": {"plugin": "gain"}}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"no {program}")


def read(cpu, name, channels):
    return cpu.render(cpu.preset(THROUGH, inputs=channels), None, "-i", name)


def padded_wav(words, data_bytes=None, after=b""):
    """The header of `arecord -f S24_LE`, before [channel][sample] of 32-bit words."""
    channels, data = len(words), (words.T.astype(np.int64) % 2**32).astype("<u4").tobytes()
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, channels, RATE, 4 * channels * RATE, 4 * channels, 24)
    size = data_bytes or len(data)
    return struct.pack("<4sI4s", b"RIFF", 36 + size + len(after), b"WAVE") + form + struct.pack(
        "<4sI", b"data", size) + data + after


@pytest.mark.parametrize("channels, frames, peak, step, pack", [
    (2, 4800, 2**22, 1, lambda x: x), (1, 9001, 40, 1, lambda x: x), (7, 3, 2**23 - 1, 1, lambda x: x),
    (8, 3001, 2**14, 256, lambda x: x), (3, 5000, 900, 1, lambda x: x % 2**24), (2, 5000, 2**22, 1, lambda x: x * 256),
], ids=["loud", "quiet", "short", "from-16-bits", "no-sign-in-the-padding", "in-the-high-bytes"])
def test_24_bits_in_four_bytes(cpu, channels, frames, peak, step, pack):
    x = np.random.default_rng(1).integers(-peak, peak, (channels, frames)) * step
    x[:, :frames // 2] = 0
    (cpu.folder / "x.wav").write_bytes(padded_wav(pack(x), after=b"LIST\4\0\0\0INFO"))
    assert np.array_equal(read(cpu, "x.wav", channels), x / 2**23)


def test_what_arecord_wrote_to_a_pipe_loops_and_convolves(cpu):
    x = np.random.default_rng(2).integers(-5000, 5000, (1, 480))
    (cpu.folder / "x.wav").write_bytes(padded_wav(x, data_bytes=2**31) + b"\1")
    looped = cpu.render({"p": {"plugin": "play", "file": "x.wav", "loop": True}}, None, "--duration", 0.02)
    assert np.array_equal(looped, np.tile(x / 2**23, 2))
    assert accuracy_db(cpu.render({"c": {"plugin": "convolve", "ir": "x.wav"}}, np.eye(1, 480)), x / 2**23) > 120


def test_32_bits_under_a_header_of_24_are_refused(cpu):
    (cpu.folder / "x.wav").write_bytes(padded_wav(noise(1, 100).view(np.int32)))
    cpu.refuses("render", cpu.preset(THROUGH, inputs=1), "-i", "x.wav", "-o", "y.wav", saying="fill all four")


def make_mp3(cpu, name, x, *options, rate=RATE):
    wavfile.write(cpu.folder / "source.wav", rate, (x * 16000).astype(np.int16))
    tool("lame", "--quiet", *options, "source.wav", name, cwd=cpu.folder)
    return (cpu.folder / name).read_bytes()


def assert_holds(out, x):
    """Lossy, and with no header to say how much the encoder added at each end."""
    assert len(x) <= len(out) < len(x) + 4 * 1152
    lag = signal.correlate(out, x, "valid").argmax()
    assert np.corrcoef(out[lag:lag + len(x)], x)[0, 1] > 0.9


@needs("lame")
@pytest.mark.parametrize("order, options", [
    (1, ["-V2"]), (-1, ["-V2"]), (1, ["-b", "128", "--add-id3v2", "--tt", "x", "--pad-id3v2-size", "9000"])],
    ids=["loud-first", "silent-first", "tagged"])
def test_an_mp3_without_a_xing_header_is_read_to_its_end(cpu, order, options):
    x = np.r_[signal.resample_poly(noise(RATE // 8), 2, 1), np.zeros(RATE), np.sin(np.arange(9000) / 9)][::order]
    make_mp3(cpu, "x.mp3", x, "-t", *options)
    out = read(cpu, "x.mp3", 1)
    assert_holds(out[0], x)
    assert np.array_equal(cpu.render({"p": {"plugin": "play", "file": "x.mp3"}}), out)
    looping = {"p": {"plugin": "play", "file": "x.mp3", "loop": True}}
    looped = cpu.render(looping, None, "--duration", 2 * out.size / RATE)
    assert accuracy_db(looped, np.tile(out, 2)) > 100
    taps = cpu.render({"c": {"plugin": "convolve", "ir": "x.mp3", "format": "s16le"}}, np.eye(1, out.size))
    assert accuracy_db(taps, out) > 100


@needs("lame")
def test_mp3s_that_are_whole_joined_or_damaged(cpu):
    x = np.sin(np.arange(RATE) / 9)
    whole, other = make_mp3(cpu, "x.mp3", x, "-V2"), make_mp3(cpu, "y.mp3", x, "-t", rate=32000)
    assert accuracy_db(read(cpu, "x.mp3", 1)[0], x * 16000 / 32768) > 30
    (cpu.folder / "x.mp3").write_bytes(whole * 2)
    assert 2 * RATE <= read(cpu, "x.mp3", 1).size < 2.2 * RATE
    picture = np.random.default_rng(1).bytes(500_000)
    for tag in b"APETAGEX" + bytes(5000), b"Cover Art (Front)\0" + picture + b"APETAGEX" + bytes(24):
        (cpu.folder / "x.mp3").write_bytes(whole + tag)
        assert read(cpu, "x.mp3", 1).size == RATE
    for content, saying in [(whole[:len(whole) // 2], "cut short"), (whole[:-20], "cut short"),
                            (whole + other, "changes its rate"),
                            (other[:2000] + bytes(1500) + other[3500:], "damaged"), (b"no sound" * 99, "as MP3")]:
        (cpu.folder / "x.mp3").write_bytes(content)
        said = cpu.run("render", "preset.yaml", "-i", "x.mp3", "-o", "y.wav", code=2).stderr
        assert saying in said and all(line.startswith("warpjack: ") for line in said.splitlines())


@pytest.mark.parametrize("name, start, kind", [
    ("memo.m4a", b"\0\0\0\x1cftypM4A ", "M4A"), ("renamed.mp3", b"\0\0\0\x18ftypdash", "M4A"),
    ("call.webm", b"\x1a\x45\xdf\xa3", "WebM"), ("old.wma", b"\x30\x26\xb2\x75\x8e\x66", "WMA"),
    ("radio.aac", b"ID3\4\0\0\0\0\1\2" + bytes(130) + b"\xff\xf1\x50\x80", "AAC"), ("album.wv", b"wvpk", "WavPack")],
    ids=lambda each: each if isinstance(each, str) else "")
def test_a_container_that_cannot_be_read_is_named(cpu, name, start, kind):
    (cpu.folder / name).write_bytes(start.ljust(1000, b"\0"))
    saying = [name, kind, "ffmpeg -i"]
    cpu.refuses("render", cpu.preset(THROUGH, inputs=1), "-i", name, "-o", "y.wav", saying=saying)
    cpu.refuses("check", cpu.preset({"c": {"plugin": "convolve", "ir": name, "format": "s16le"}}, inputs=1),
                saying=saying)


def write(cpu, x, name, *options):
    np.save(cpu.folder / "x.npy", np.float32(x))
    return cpu.run("render", cpu.preset(THROUGH, inputs=len(x)), "-i", "x.npy", "-o", name, *options).stderr


@needs("sox")
@pytest.mark.parametrize("name, channels, options, bits", [
    ("y.wav", 1, [], 32), ("y.wav", 8, [], 32), ("y.wav", 3, ["--bits", 24], 24), ("y.wav", 2, ["--bits", 16], 16),
    ("y.flac", 8, [], 24), ("y.FLAC", 1, ["--bits", 16], 16)])
def test_sox_reads_a_render_without_a_word(cpu, name, channels, options, bits):
    x = noise(channels, 20001) * 0.9
    assert "clipped" not in write(cpu, x, name, *options)
    assert tool("sh", "-c", f"sox {name} -t f64 y.f64 2>&1; sox --i -b {name}", cwd=cpu.folder) == f"{bits}\n"
    assert np.abs(np.fromfile(cpu.folder / "y.f64").reshape(-1, channels).T - x).max() <= 1.5 * 2.0**(1 - bits)

    first = (cpu.folder / name).read_bytes()
    write(cpu, x, name, *options, "--period", 100)
    assert (cpu.folder / name).read_bytes() == first and b"PEAK" not in first[:200], "that chunk holds the time"


@pytest.mark.parametrize("bits", [16, 24])
def test_the_dither_is_triangular(cpu, bits):
    """Only then does the error have no mean, and a power of 1/4, wherever between two steps the signal lies."""
    steps = np.repeat([[0], [0.25], [0.5], [-100.7]], 50000, axis=1)
    write(cpu, steps / 2**(bits - 1), "y.wav", "--bits", bits)
    error = read_wav(cpu.folder / "y.wav")[1] * 2**(bits - 1) - steps
    assert np.abs(error.mean(axis=1)).max() < 0.01 and np.abs(error).max() <= 1.5
    assert np.abs(np.cov(np.vstack([error[:, 1:], error[:, :-1]])) - np.eye(8) / 4).max() < 0.01


@pytest.mark.parametrize("name, bits", [("y.wav", 16), ("y.wav", 24), ("y.flac", 24)])
def test_clipping_is_counted_and_does_not_wrap(cpu, name, bits):
    x = np.tile([[1, -1, 0.5, 1.001], [-4, 2, 0, 0]], 5000)
    said = write(cpu, x, name, "--bits", bits)
    assert re.search(f"warning: 15000 samples clipped in {name}; the peak is 12.04 dB over", said)
    assert np.abs(read(cpu, name, 2) - x.clip(-1, 1)).max() <= 2.0**(1 - bits)
    assert "clipped" not in write(cpu, x, "float.wav")


def test_nothing_is_clipped_unless_that_is_asked_for(cpu):
    np.save(cpu.folder / "x.npy", np.full((1, 100), 2, np.float32))
    preset = cpu.preset({"g": {"plugin": "gain"}}, inputs=1)
    cpu.refuses("render", preset, "-i", "x.npy", "-o", "y.flac", saying="6.02 dB over full scale")
    assert not list(cpu.folder.glob("*y.flac*"))


@pytest.mark.parametrize("channels, arguments, saying", [
    (9, ["-o", "y.flac"], "up to 8 channels"), (1, ["-o", "y.flac", "--rate", 100001], "rate of 100001 Hz"),
    (1, ["-o", "y.npy", "--bits", 16], "use .wav or .flac"), (1, ["-o", "y.wav", "--bits", 20], "takes 16|24"),
    (1, ["--bits", 16], "-o")])
def test_what_a_file_cannot_hold_is_refused(cpu, channels, arguments, saying):
    cpu.refuses("render", cpu.preset(THROUGH, inputs=channels), "--duration", 0.01, *arguments, saying=saying)


def test_a_flac_that_lacks_only_its_last_bytes_fails_the_render(cpu):
    """The encoder writes them on closing, where libsndfile reports no failure."""
    write(cpu, noise(1, 10000), "y.flac")
    limit = (cpu.folder / "y.flac").stat().st_size - 1
    cpu.refuses("render", "preset.yaml", "-i", "x.npy", "-o", "y.flac", code=1, saying="too large",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
