"""Responses at another rate than the graph's."""

import itertools
import re

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.program import measured
from support.signals import noise, read_wav

RATES = [44100, 48000, 88200, 96000, 192000]
HZ = np.linspace(0, 20000, 4001)
LEAD = 2000  # frames before the impulse, since `render` takes the latency out and the ringing comes first


def spectrum(h, rate, origin=0):
    """At HZ, with time counted from the frame `origin`."""
    values = signal.zoom_fft(np.asarray(h, float), HZ[-1], len(HZ), fs=rate, endpoint=True)
    return values * np.exp(2j * np.pi * HZ * origin / rate)


def assert_same_response(ours, own):
    """In phase as well as in level: an error of 1.14% is 0.1 dB at most, or 0.65 degrees."""
    error, level = np.abs(ours - own), np.abs(own)
    assert (error / np.maximum(level, 1e-3)).max() < 0.0114
    assert np.abs(ours[level < 1e-5]).max(initial=0) < 10 ** (-85 / 20)


def save(program, name, h, rate):
    wavfile.write(program.folder / name, rate, np.asarray(h, np.float32).T)


def high_pass(hz, rate):
    """Linkwitz-Riley, of the fourth order."""
    half = signal.butter(2, hz, "highpass", fs=rate, output="sos")
    return signal.sosfilt(np.r_[half, half], signal.unit_impulse(rate // 10))


def cut(hz, db, rate):
    b, a = signal.iirpeak(hz, 2, fs=rate)
    return signal.lfilter(a + (10 ** (db / 20) - 1) * b, a, signal.unit_impulse(rate // 10))


def side_by_side(program, rate, nodes, seconds=0.15):
    """The spectra of the outputs of convolvers that stand beside a plain path, and the latency of each node."""
    nodes = {name: {"plugin": "convolve", "from": "in", **keys} for name, keys in nodes.items()}
    preset = program.preset(nodes, inputs=1, output=["in", *nodes])
    impulse = np.eye(1, LEAD + int(seconds * rate), LEAD)
    plain, *outputs = program.render(preset, impulse, "--rate", rate)
    assert np.array_equal(plain, impulse[0])
    lines = re.findall(r"(\w+) +convolve on (.*)", program.run("check", preset, "--rate", rate).stdout)
    latencies = {name: int((re.findall(r"latency (\d+)", line) or [0])[0]) for name, line in lines}
    return [spectrum(each, rate, LEAD) for each in outputs], latencies


@pytest.mark.parametrize("file_rate, rate", [*itertools.permutations(RATES, 2), (44101, 48000), (48000, 47999)])
def test_a_minimum_phase_response_keeps_its_shape(wj, file_rate, rate):
    responses = {"dirac": np.ones(1), "tweeter": high_pass(2000, file_rate), "mid": high_pass(300, file_rate),
                 "top": high_pass(15000, file_rate), "cut": cut(1000, -15, file_rate),
                 "notch": cut(1200, -120, file_rate)}
    for name, h in responses.items():
        save(wj, f"{name}.wav", h, file_rate)
    spectra, latencies = side_by_side(wj, rate, {name: {"ir": f"{name}.wav"} for name in responses})
    for ours, h in zip(spectra, responses.values()):
        assert_same_response(ours, spectrum(h, file_rate))
    assert len(latencies) == len(responses) and max(latencies.values()) <= 0.0016 * rate


@pytest.mark.parametrize("rate", RATES)
def test_measured_corrections_keep_their_shape(wj, rate):
    paths = {f"at_{name}": measured(f"ir/woofer-{name}.wav") for name in ["44k", "48k", "96k"]}
    spectra, latencies = side_by_side(wj, rate, {name: {"ir": path} for name, path in paths.items()}, 0.25)
    for ours, (file_rate, h) in zip(spectra, map(read_wav, paths.values())):
        assert_same_response(ours, spectrum(h[0], file_rate))
    assert max(latencies.values()) <= 0.0012 * rate


@pytest.mark.parametrize("db", [-60, 20])
def test_the_level_of_a_file_does_not_spoil_its_shape(cpu, db):
    h = high_pass(2000, 44100)
    save(cpu, "h.wav", h * 10 ** (db / 20), 44100)
    (ours,), _ = side_by_side(cpu, 48000, {"c": {"ir": "h.wav"}})
    gain = 10 ** (min(db, 0) / 20)
    assert_same_response(ours / gain, spectrum(np.float32(h * 10 ** (db / 20)), 44100) / gain)


def test_silence_or_a_delay_in_front_holds_the_ringing(cpu):
    h = high_pass(2000, 44100)
    save(cpu, "h.wav", h, 44100)
    save(cpu, "late.wav", np.r_[np.zeros(88), h], 44100)
    save(cpu, "silent.wav", 0 * h, 44100)
    save(cpu, "same.wav", h, 48000)
    nodes = {f"after_{frames}": {"routes": [{"in": 1, "out": 1, "ir": "h.wav", "delay_ms": frames / 48}]}
             for frames in (0, 12, 96)}
    nodes.update({name: {"ir": f"{name}.wav"} for name in ["late", "silent", "same"]})
    spectra, latencies = side_by_side(cpu, 48000, nodes)
    for ours, delay_s in zip(spectra, [0, 12 / 48000, 96 / 48000, 88 / 44100]):
        assert_same_response(ours, spectrum(h, 44100, -delay_s * 44100))
    assert [name for name, frames in latencies.items() if frames] == ["after_0", "after_12"]


@pytest.mark.parametrize("file_rate, rate", [(44100, 48000), (48000, 44100), (48000, 96000), (96000, 48000)])
def test_files_of_one_rate_share_a_latency_so_that_they_can_be_crossfaded(cpu, file_rate, rate):
    responses = {"tweeter": high_pass(2000, file_rate), "cut": cut(1000, -15, file_rate),
                 "woofer": signal.lfilter(*signal.butter(2, 300, fs=file_rate), signal.unit_impulse(4000)),
                 "room": noise(4000) * np.geomspace(0.1, 1e-4, 4000)}
    for name, h in responses.items():
        save(cpu, f"{name}.wav", h, file_rate)
    _, latencies = side_by_side(cpu, rate, {name: {"ir": f"{name}.wav"} for name in responses})
    assert len(set(latencies.values())) == 1 and 0 < latencies["room"] < 0.0012 * rate


@pytest.mark.parametrize("file_rate, rate", [(44100, 48000), (48000, 44100), (96000, 48000), (44100, 96000)])
def test_a_linear_phase_response_lines_up_to_a_fraction_of_a_frame(wj, file_rate, rate):
    """The short one ends so abruptly that it rings too."""
    responses = {"long": signal.firwin(1023, 2000, window=("kaiser", 8), pass_zero=False, fs=file_rate),
                 "short": signal.firwin(31, 5000, window="boxcar", pass_zero=False, fs=file_rate)}
    for name, h in responses.items():
        save(wj, f"{name}.wav", h, file_rate)
    nodes = {name: {"ir": f"{name}.wav", "latency_frames": len(h) // 2} for name, h in responses.items()}
    spectra, latencies = side_by_side(wj, rate, nodes)
    for ours, h in zip(spectra, responses.values()):
        assert_same_response(ours, spectrum(h, file_rate, len(h) // 2))
    assert latencies["long"] == round(511 * rate / file_rate)


@pytest.mark.parametrize("rate", [44100, 48000, 192000])
def test_routes_at_several_rates_stay_aligned_however_they_are_cut(wj, rate):
    routes, expected = [], []
    for file_rate, (offset, length) in itertools.product(RATES, [(0, 0), (3, 0), (0, 5), (7, 20)]):
        h = high_pass(2000, file_rate)
        save(wj, f"{file_rate}.wav", h, file_rate)
        routes.append({"in": 1, "out": len(routes) + 1, "ir": f"{file_rate}.wav", "offset_frames": offset,
                       "length_frames": length})
        expected.append(spectrum(h[offset:][:length or None], file_rate))
    spectra, _ = side_by_side(wj, rate, {"c": {"routes": routes}})
    assert len(spectra) == len(expected)
    for ours, own in zip(spectra, expected):
        assert_same_response(ours, own)


@pytest.mark.parametrize("file_rate", [1000, 8000, 32000])
def test_a_low_rate_leaves_no_audible_images(cpu, file_rate):
    save(cpu, "h.wav", np.r_[np.zeros(5), 1], file_rate)
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.wav"}}, inputs=1)
    ours = spectrum(cpu.render(preset, np.eye(1, 24000, 12000))[0], 48000, 12000 + 5 * 48000 / file_rate)
    assert np.abs(ours[HZ < 0.45 * file_rate] - 1).max() < 1e-4
    assert np.abs(ours[HZ >= file_rate / 2]).max() < 1e-3


@pytest.mark.parametrize("file_rate, shape, keys, saying", [
    (1, (1, 4000), {}, "h.wav is at 1 Hz, more than a factor of 256 from 48000 Hz"),
    (500000000, (1, 10), {}, "more than a factor of 256"),
    (11999999, (80, 1), {}, "would take too long"),
    (200, (1, 1000000), {}, "would turn 1000000 taps into 24"),
    (200, (1000, 1), {}, "would turn 1000 taps into"),
    (200, (1, 1200000), {}, "and the limit is 268435456 taps"),
    (48000, (1, 10), {"file_rate_hz": 1}, "file_rate_hz"),
])
def test_a_rate_that_would_blow_a_response_up_is_refused(cpu, file_rate, shape, keys, saying):
    save(cpu, "h.wav", np.ones(shape), file_rate)
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.wav", **keys}}, inputs=1)
    cpu.refuses("check", preset, saying=["preset.yaml:", saying])
