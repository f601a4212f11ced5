import ctypes
import struct

import numpy as np
import pytest
from scipy.io import wavfile

from support import osc
from support.program import ROOT
from support.signals import RATE, accuracy_db, noise


def player(file="x.wav", **keys):
    return {"p": {"plugin": "play", "file": file, "buffer_s": 0.1, **keys}}


def write_flac(path, samples):
    bundled = ROOT / "lib/libsndfile.so.1"
    sndfile, flac_16_bits, write_mode = ctypes.CDLL(bundled if bundled.exists() else bundled.name), 0x170002, 0x20
    sndfile.sf_open.restype = ctypes.c_void_p
    info = ctypes.create_string_buffer(struct.pack("qiiiii", 0, RATE, 1, flac_16_bits, 0, 0), 32)
    file = ctypes.c_void_p(sndfile.sf_open(bytes(path), write_mode, info))
    assert sndfile.sf_write_short(file, samples.tobytes(), ctypes.c_int64(len(samples))) == len(samples)
    assert sndfile.sf_close(file) == 0


def sines(frames, rate):
    return 0.5 * np.sin(2 * np.pi * np.array([[100], [15000]]) * np.arange(frames) / rate)


@pytest.mark.parametrize("period, frames", [(17, 20011), (256, 3 * 2048), (8192, 50021), (64, 1)])
def test_a_render_is_the_file_and_ends_with_it(cpu, period, frames):
    x = noise(3, frames)
    wavfile.write(cpu.folder / "x.wav", RATE, x.T)
    assert np.array_equal(cpu.render(player(), None, "--period", period), x)


def test_the_longest_file_ends_the_render_and_feeds_either_back_end(wj):
    long, short = noise(1, 9001), (noise(2, 3000, seed=2) * 32767).astype(np.int16)
    np.save(wj.folder / "x.npy", long)
    wavfile.write(wj.folder / "x.wav", RATE, short.T)
    nodes = {**player(), "q": {"plugin": "play", "file": "x.npy"}, "g": {"plugin": "gain", "from": ["p", "q"]}}
    assert np.array_equal(wj.render(nodes), np.vstack([np.pad(short / 32768, [(0, 0), (0, 6001)]), long]))


@pytest.mark.parametrize("frames", [7, 2048, 5003])
def test_a_loop_has_no_gap(cpu, frames):
    x = noise(2, frames)
    wavfile.write(cpu.folder / "x.wav", RATE, x.T)
    out = cpu.render(player(loop=True), None, "--duration", 0.5, "--period", 100)
    assert np.array_equal(out, x[:, np.arange(RATE // 2) % frames])


@pytest.mark.parametrize("rate", [44100, 96000, 37111])
def test_another_rate_keeps_level_timing_and_length(cpu, rate):
    wavfile.write(cpu.folder / "x.wav", rate, sines(rate, rate).T.astype(np.float32))
    out = cpu.render(player(), None, "--period", 17)
    assert out.shape == (2, RATE)
    assert accuracy_db(out[:, 500:-500], sines(RATE, RATE)[:, 500:-500]) > 120
    looped = cpu.render(player(loop=True), None, "--duration", 2.5, "--period", 1088)
    assert np.array_equal(looped[:, :RATE - 2000], out[:, :RATE - 2000])
    assert accuracy_db(looped[:, 500:], sines(RATE * 5 // 2, RATE)[:, 500:]) > 120


def test_file_rate_hz_is_the_rate_of_an_array(cpu):
    np.save(cpu.folder / "x.npy", sines(44100, 44100))
    out = cpu.render(player("x.npy", file_rate_hz=44100))
    assert accuracy_db(out[:, 500:-500], sines(RATE, RATE)[:, 500:-500]) > 120


def test_paused_it_is_silent(cpu):
    wavfile.write(cpu.folder / "x.wav", RATE, noise(1000))
    assert not cpu.render(player(playing=False)).any()


def test_a_one_shot_starts_in_its_period_with_its_whole_attack(cpu):
    x = noise(1, 3000)
    np.save(cpu.folder / "x.npy", x)
    rows = {640: ["playing,1"], 6400: ["reset"], 12800: ["playing,0"], 16000: ["reset", "playing,1"],
            19200: ["reset", "playing,0"], 19264: ["playing,1"]}
    (cpu.folder / "cues.csv").write_text("".join(f"{at / RATE},/p/{row}\n" for at in rows for row in rows[at]))
    expected = np.zeros((1, RATE // 2))
    for at in 640, 6400, 16000, 19264:
        expected[:, at:at + 3000] = x
    out = cpu.render(player("x.npy", playing=False), None, "--duration", 0.5, "--period", 64, "--events", "cues.csv")
    assert np.array_equal(out, expected)


def test_under_a_deadline_a_reset_does_not_wait_for_the_disk(cpu, cpu_rig):
    """An accumulator that is reset in the same bundle marks the period."""
    x = noise(1, 4000)
    np.save(cpu.folder / "x.npy", x)
    nodes = {**player("x.npy"), "mark": {"plugin": "accumulator", "increment": 1, "limit": 2**24}}
    nodes["tape"] = {"plugin": "record", "from": ["p", "mark"], "file": "take.wav"}
    cpu_rig.start_server(256)
    host = cpu_rig.launch(cpu.preset(nodes))
    host.wait_for_sound()
    host.wait_for_periods(20)
    host.osc.send_raw(osc.bundle(osc.encode("/p/reset"), osc.encode("/mark/reset")))
    host.wait_for_periods(60)
    host.quit()
    sound, mark = wavfile.read(cpu.folder / "take.wav")[1].T
    at = np.flatnonzero(mark == 1)[-1]
    assert at > 4000 and np.array_equal(sound[at:at + 4000], x[0]) and not sound[at + 4000:].any()


def test_nan_is_silenced_and_does_not_restart_the_file(cpu):
    x = noise(1, 9000)
    x[0, [300, 5000]] = np.nan, np.inf
    np.save(cpu.folder / "x.npy", x)
    done = cpu.run("render", cpu.preset(player("x.npy")), "-o", "y.npy")
    assert done.stderr.count("NaN") == 1
    assert np.array_equal(cpu.load("y.npy"), np.nan_to_num(x, posinf=0))


def test_flac_loops_and_fails_the_render_if_it_breaks_off(cpu):
    x, flac = (noise(RATE) * 30000).astype(np.int16), cpu.folder / "x.flac"
    write_flac(flac, x)
    assert np.array_equal(cpu.render(player("x.flac", loop=True), None, "--duration", 2), np.tile(x / 32768, (1, 2)))
    flac.write_bytes(flac.read_bytes()[:50000])
    cpu.refuses("render", cpu.preset(player("x.flac")), "-o", "y.wav", saying=["p: ", "cut short"])


@pytest.mark.parametrize("keys, saying", [
    ({"loop": True}, "would never end"), ({"file": "text.wav"}, "as sound"), ({"file": "slow.wav"}, "factor of 256"),
    ({"file": "wide.npy"}, "2000 channels")])
def test_refusals(cpu, keys, saying):
    wavfile.write(cpu.folder / "x.wav", RATE, noise(10))
    wavfile.write(cpu.folder / "slow.wav", 10, noise(10))
    (cpu.folder / "text.wav").write_text("no sound")
    np.save(cpu.folder / "wide.npy", noise(2000, 2))
    cpu.refuses("render", cpu.preset(player(**keys)), "-o", "y.wav", saying=saying)
