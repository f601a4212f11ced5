"""`spectrum`, `doppler` and `cfar`."""

import json

import numpy as np
import pytest
from scipy.signal import get_window

from support.program import example, measured, wait_until
from support.radar import LIGHT_SPEED
from support.signals import RATE, accuracy_db, noise

KEEP_ALL = {"plugin": "write", "file": "out.npy", "keep": "all"}
STEPPED = {"plugin": "range", "waveform": "stepped", "start_hz": 10e9, "step_hz": 1e6}
METHODS = ["cell-averaging", "ordered-statistic"]


def gaussian(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def through(wj, frames, **nodes):
    np.save(wj.folder / "frames.npy", frames)
    done = wj.run("render", wj.preset({"r": {"plugin": "read", "file": "frames.npy"}, **nodes, "w": KEEP_ALL}))
    return wj.load("out.npy"), done.stderr


def positions(wj, axis, count, name="out"):
    keys = json.loads((wj.folder / f"{name}.json").read_text())["axes"][axis]
    return keys["start"] + keys["step"] * np.arange(count)


def weights(window, length):
    values = get_window("boxcar" if window == "none" else window, length)
    return values / values.sum()


def echoes(times, samples, targets):
    """Stepped pulses from targets of (range, speed, amplitude)."""
    hz = STEPPED["start_hz"] + STEPPED["step_hz"] * np.arange(samples)
    return sum(a * np.exp(-4j * np.pi * hz * (r + v * times[:, None]) / LIGHT_SPEED) for r, v, a in targets)


@pytest.mark.parametrize("shape, fft, window, is_complex", [((70, 3, 101), 211, "hann", True),
                                                            ((67, 100), 255, "blackman", False)])
def test_spectrum_matches_float64(wj, shape, fft, window, is_complex):
    x = gaussian(*shape) if is_complex else noise(*shape)
    out, _ = through(wj, x, s={"plugin": "spectrum", "fft": fft, "window": window, "sample_hz": 1000})
    weighted = x * weights(window, shape[-1])
    assert accuracy_db(out, np.fft.fftshift(np.fft.fft(weighted, fft), -1) if is_complex
                       else np.fft.rfft(weighted, fft)) > 110
    hz = np.fft.fftshift(np.fft.fftfreq(fft, 1e-3)) if is_complex else np.fft.rfftfreq(fft, 1e-3)
    assert positions(wj, -1, len(hz)) == pytest.approx(hz, abs=1e-9)


def test_a_sonar_echo_from_what_moves_away_has_a_positive_speed(cpu):
    echo = np.exp(-4j * np.pi * 40e3 * 3.1 * np.arange(512) / RATE / 343) + 0.1 * gaussian(2, 512)
    keys = {"plugin": "spectrum", "carrier_hz": 40e3, "wave_speed": 343, "sample_hz": RATE, "fft": 2048}
    found, _ = through(cpu, echo, s=keys, c={"plugin": "cfar"})
    assert found[:, :3] == pytest.approx(np.array([[0, 0, 3.1], [1, 0, 3.1]]), abs=0.1)


@pytest.mark.parametrize("x", [noise(2, 100), gaussian(2, 100)], ids=["real", "complex"])
def test_max_speed_crops_a_spectrum(wj, x):
    keys = {"plugin": "spectrum", "fft": 255, "sample_hz": 255, "carrier_hz": 100, "wave_speed": 200}
    out, _ = through(wj, x, s={**keys, "max_speed_mps": 7.5})
    bins = np.arange(-7 if np.iscomplexobj(x) else 0, 8)
    assert accuracy_db(out, np.fft.fft(x * weights("hann", 100), 255)[:, bins]) > 110
    assert positions(wj, 1, len(bins)) == pytest.approx(-bins if np.iscomplexobj(x) else bins)


def test_the_measured_runner(wj):
    wj.run("render", example("runner-cw"), "-i", measured("fmcw/runner-cw.flac"))
    spectra = np.abs(wj.load("runner-cw.npy"))
    speeds = positions(wj, 1, spectra.shape[1], "runner-cw")
    for second, speed in [(3.9, 3.9), (11.7, 2.5), (15.7, 4.1)]:
        assert speeds[np.argmax(spectra[round(second * 10) - 1] * (speeds > 1))] == pytest.approx(speed, abs=0.5)


def test_frames_from_a_file_are_not_quietly_taken_to_be_at_the_graphs_rate(cpu):
    fmcw = {"plugin": "range", "waveform": "fmcw", "start_hz": 77e9, "stop_hz": 80e9}
    assert "taken at 48000 Hz" in through(cpu, gaussian(2, 128), p={**fmcw, "ramp_ms": 3})[1]
    assert "sample_hz" not in through(cpu, gaussian(2, 128), p={**fmcw, "ramp_ms": 0.06, "sample_hz": 2.5e6})[1]
    nodes = {"r": {"plugin": "read", "file": "frames.npy"}, "p": {**fmcw, "ramp_ms": 0.06, "sample_hz": 2500}}
    cpu.refuses("render", cpu.preset({**nodes, "w": KEEP_ALL}), saying="128 samples at 2500 Hz last 51.2 ms")


def test_a_wide_stepped_sweep_gives_the_true_speed(cpu):
    hz, times = 1e9 + 16e6 * np.arange(64), np.arange(64)[:, None] / 1000
    out, _ = through(cpu, np.exp(-4j * np.pi * hz * (2 + 3 * times) / LIGHT_SPEED),
                     p={**STEPPED, "start_hz": 1e9, "step_hz": 16e6},
                     d={"plugin": "doppler", "pulses": 64, "fft": 2048, "interval_ms": 1})
    assert positions(cpu, -2, 2048)[np.abs(out[0]).max(axis=1).argmax()] == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize("shape, pulses, hop, fft", [((150, 37), 21, 8, 45), ((70, 3, 19), 16, 23, 16)])
def test_doppler_matches_float64(wj, shape, pulses, hop, fft):
    x = gaussian(*shape)
    out, _ = through(wj, x, d={"plugin": "doppler", "pulses": pulses, "hop": hop, "fft": fft, "interval_ms": 2,
                               "carrier_hz": 3e9})
    groups = np.lib.stride_tricks.sliding_window_view(x, pulses, axis=0)[::hop] * weights("hann", pulses)
    assert accuracy_db(out, np.fft.fftshift(np.fft.ifft(groups, fft) * fft, -1).swapaxes(-1, -2)) > 110
    assert positions(wj, -2, fft) == pytest.approx((np.arange(fft) - fft // 2) * LIGHT_SPEED / (6e9 * 2e-3 * fft))


@pytest.mark.parametrize("method", METHODS)
def test_each_target_gives_one_detection_at_the_measured_pulse_rate(wj, method):
    """The sync slows down between the two maps. The last target sits where the speeds wrap around."""
    starts = 10 + np.concatenate([100 * np.arange(32), 3200 + 125 * np.arange(32)])
    targets = [(11.3, 1.3, 1), (-40.2, -2.1, 0.1), (52.7, 2.8, 0.1)]
    pulses = echoes(starts / RATE, 64, targets) + 0.1 * gaussian(64, 64)
    x = np.zeros((3, 7400))
    for start, pulse in zip(starts, pulses):
        x[:, start:start + 64] = pulse.real, pulse.imag, np.ones(64)
    np.save(wj.folder / "x.npy", x - [[0], [0], [0.5]])
    nodes = {"f": {"plugin": "frame", "length": 64, "iq": True, "sync": 3}, "p": {**STEPPED, "fft": 256},
             "d": {"plugin": "doppler", "pulses": 32}, "c": {"plugin": "cfar", "method": method, "false_alarm": 1e-8},
             "w": {"plugin": "write", "file": "out.csv"}, "m": {"plugin": "write", "from": "d", "file": "map.npy"}}
    wj.run("render", wj.preset(nodes, inputs=3), "-i", "x.npy")
    found = np.genfromtxt(wj.folder / "out.csv", delimiter=",", names=True)
    assert found.dtype.names == ("frame", "range_m", "speed_mps", "snr_db", "time_s")
    assert list(found["frame"]) == [0, 0, 0, 1, 1, 1]
    span = LIGHT_SPEED / (2 * 10.0315e9) * RATE / 125
    for range_m, speed, _ in targets:
        own = found[np.abs(found["range_m"] - range_m) < 0.6]
        assert len(own) == 2 and np.abs((own["speed_mps"] - speed + span / 2) % span - span / 2).max() < span / 32
    assert np.diff(positions(wj, 0, 2, "map")) == pytest.approx(span / 32)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape, nodes", [
    ((2000, 24), {}),
    ((600, 128), {"p": STEPPED}),
    ((200, 100), {"p": {**STEPPED, "fft": 1024}}),
    ((200, 100), {"p": {**STEPPED, "fft": 400, "window": "none"}}),
    ((960, 64), {"p": {**STEPPED, "fft": 128}, "d": {"plugin": "doppler", "pulses": 16, "interval_ms": 1}}),
    ((600, 2, 128), {"p": STEPPED}),
    ((200, 8, 100), {"p": {**STEPPED, "fft": 512}}),
    ((600, 8, 8, 128), {"p": {**STEPPED, "window": "none"}}),
    ((960, 4, 64), {"p": {**STEPPED, "fft": 128}, "d": {"plugin": "doppler", "pulses": 16, "interval_ms": 1}}),
])
def test_noise_gives_the_false_alarms_that_were_asked_for(cpu, method, shape, nodes):
    found, _ = through(cpu, gaussian(*shape), **nodes, c={"plugin": "cfar", "method": method, "false_alarm": 1e-3})
    assert 0.6 < len(found) / (1e-3 * shape[0] * nodes.get("p", {}).get("fft", shape[-1])) < 1.6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gains", [[1, 0], [1, 1, 0.7, 1.4], [1, 1, 1, 3]])
def test_unequal_channels_give_no_more_false_alarms(wj, method, gains):
    found, _ = through(wj, gaussian(400, len(gains), 256) * np.c_[gains].astype(np.float32), p=STEPPED,
                       c={"plugin": "cfar", "method": method, "false_alarm": 1e-3})
    assert 0.4 < len(found) / (1e-3 * 400 * 256) < 1.6


@pytest.mark.parametrize("method", METHODS)
def test_cfar_measures_the_noise_on_a_cross_and_keeps_the_strongest(wj, method):
    frames = gaussian(3, 61, 203)
    cells = [(0, 0), (17, 202), (30, 77), (60, 100)]
    for (row, column), level in zip(cells, [300, 200, 400, 500]):
        frames[:, row, column] = level
    frames[:, 45, 20], frames[:, 5, 150] = 20, np.nan
    found, log = through(wj, frames, c={"plugin": "cfar", "method": method, "guard": 1, "train": 5,
                                        "max_detections": 4})
    assert log.count("keeps the strongest 4") == 1
    assert found[:, :3].tolist() == [[frame, column, row] for frame in range(3) for row, column in cells]
    for frame, column, row, snr_db, _ in found[-4:]:
        power = np.abs(frames[int(frame)].astype(complex)) ** 2
        down, across = np.abs(np.mgrid[:61, :203] - np.array([row, column])[:, None, None])
        train = np.sort(power[(down * across == 0) & (down + across > 1) & (down + across <= 6)])
        rank = int(np.ceil(0.75 * len(train)))
        floor = train.mean() if method == METHODS[0] else train[rank - 1] / sum(1 / (len(train) - np.arange(rank)))
        assert snr_db == pytest.approx(10 * np.log10(power[int(row), int(column)] / floor), abs=1e-3)


def test_cfar_keeps_every_detection(wj):
    frames = gaussian(2, 60000)
    frames[:, 20::40] = 100
    found, log = through(wj, frames, c={"plugin": "cfar", "false_alarm": 1e-9, "train": 8})
    assert found[:, :2].tolist() == [[frame, cell] for frame in range(2) for cell in range(20, 60000, 40)] and not log


@pytest.mark.parametrize("nodes", [{}, {"d": {"plugin": "doppler", "pulses": 32, "interval_ms": 1}}],
                         ids=["profiles", "maps"])
def test_cfar_sums_the_power_of_channels(wj, nodes):
    """The echo's phases would cancel in a sum of amplitudes."""
    pulses = echoes(np.arange(32) / 1000, 64, [(21.1, 1.87, 1)])[:, None] * 1j ** np.arange(4)[:, None]
    found, log = through(wj, pulses + 0.5 * gaussian(32, 4, 64), p={**STEPPED, "window": "none"}, **nodes,
                         cells={**KEEP_ALL, "file": "cells.npy"},
                         c={"plugin": "cfar", "from": "d" if nodes else "p", "guard": 1, "train": 4})
    power = (np.abs(wj.load("cells.npy").astype(complex)) ** 2).sum(1)
    assert not log and found[:, 0].tolist() == list(range(len(power)))
    assert found[:, 1:3] == pytest.approx(np.tile([21.1, 1.87 if nodes else 0], (len(power), 1)), abs=0.1)
    if not nodes:
        train = power[:, [36, 37, 38, 39, 43, 44, 45, 46]].mean(1)
        assert found[:, 3] == pytest.approx(10 * np.log10(power[:, 41] / train), abs=1e-3)


CHIRPS = {"plugin": "range", "waveform": "fmcw", "start_hz": 77.4201e9, "stop_hz": 77.4201e9 + 60e12 * 128 / 2.5e6,
          "ramp_ms": 128 / 2.5e3, "sample_hz": 2.5e6}


@pytest.mark.parametrize("keys, echo, span_m", [
    (CHIRPS, np.exp(4j * np.pi * 60e12 * 5.22 / LIGHT_SPEED * np.arange(128) / 2.5e6), 6.2457),
    ({**STEPPED, "step_hz": 24e6}, np.exp(-4j * np.pi * 24e6 * 5.22 / LIGHT_SPEED * np.arange(128)), 6.2457)],
    ids=["fmcw", "stepped"])
def test_positive_beats_fill_the_band_and_a_negative_range_is_warned_of(wj, keys, echo, span_m):
    pulses, detector = echo + 0.1 * gaussian(3, 128), {"plugin": "cfar", "false_alarm": 1e-9}
    found, log = through(wj, pulses, p=keys, c=detector)
    assert found[:, 1] == pytest.approx([5.22 - span_m] * 3, abs=0.03)
    assert log.count("negative range -1.02 m") == 1 and "'beats: positive'" in log
    found, log = through(wj, pulses, p={**keys, "beats": "positive"}, c=detector)
    assert found[:, 1] == pytest.approx([5.22] * 3, abs=0.03) and not log
    profiles, _ = through(wj, pulses, p={**keys, "beats": "positive"})
    assert positions(wj, 1, 128) == pytest.approx(np.arange(128) * span_m / 128, abs=1e-3)
    spectra = np.fft.fft((pulses if keys is CHIRPS else pulses.conj()) * weights("hann", 128))
    assert accuracy_db(np.abs(profiles), np.abs(spectra)) > 100


def test_two_measured_movers_and_a_wall(wj):
    lanes = np.fromfile(measured("mmwave/two-movers.bin"), "<i2").reshape(-1, 2, 2)
    found, _ = through(wj, (lanes[:, 0] + 1j * lanes[:, 1]).reshape(128, 8, 128), p={**CHIRPS, "beats": "positive"},
                       d={"plugin": "doppler", "pulses": 128, "interval_ms": 0.184}, c={"plugin": "cfar"})
    for target in [(2.93, 0.56), (2.98, -0.48), (5.22, 0)]:
        assert np.abs(found[:, 1:3] - target).max(1).min() < 0.1


@pytest.mark.parametrize("nodes, step_s", [
    ({"s": {"plugin": "spectrum"}}, 256 / RATE),
    ({"s": {"plugin": "spectrum", "sample_hz": 1e6}}, 256e-6),
    ({"p": CHIRPS}, 256 / 2.5e6),
    ({"p": CHIRPS, "d": {"plugin": "doppler", "pulses": 8}}, 8 * 256 / 2.5e6),
    ({"p": CHIRPS, "d": {"plugin": "doppler", "pulses": 8, "hop": 4, "interval_ms": 5}}, 0.02)])
def test_times_follow_sample_hz_and_interval_ms(wj, nodes, step_s):
    x = np.exp(1j * np.arange(256 * 32)) + 0.01 * gaussian(256 * 32)
    np.save(wj.folder / "x.npy", np.array([x.real, x.imag]))
    wj.run("render", wj.preset({"f": {"plugin": "frame", "length": 128, "hop": 256, "iq": True}, **nodes,
                                "c": {"plugin": "cfar"}, "w": KEEP_ALL}, inputs=2), "-i", "x.npy")
    found = wj.load("out.npy")
    assert found[-1, 0] >= 3 and found[:, 4] == pytest.approx(found[:, 0] * step_s)


def test_files_hold_the_exact_frame_and_time_of_a_late_detection(wj):
    """The pulses are numbered as after four days, where a float32 counts time in steps of 31 ms."""
    x = np.exp(1j * np.arange(64 * 8)) + 0.01 * gaussian(64 * 8)
    np.save(wj.folder / "x.npy", np.array([x.real, x.imag, 2**24 - 7 + np.arange(64 * 8) // 64]))
    nodes = {"f": {"plugin": "frame", "length": 64, "iq": True, "index": 3}, "p": STEPPED,
             "d": {"plugin": "doppler", "pulses": 4, "hop": 1, "interval_ms": 20.001}, "c": {"plugin": "cfar"},
             "w": KEEP_ALL, "log": {"plugin": "write", "from": "c", "file": "log.csv"}}
    wj.run("render", wj.preset(nodes, inputs=3), "-i", "x.npy")
    for found in wj.load("out.npy"), np.loadtxt(wj.folder / "log.csv", delimiter=",", skiprows=1):
        assert set(found[:, 0]) >= set(range(2**24 - 7, 2**24 - 2))
        assert np.abs(found[:, 4] - found[:, 0].astype(float) * 0.020001).max() < 1e-6


def test_maps_of_pulses_from_a_file_are_timed_by_interval_ms(cpu):
    pulses = echoes(np.arange(48) / 500, 64, [(20, 1, 1)]) + 0.1 * gaussian(48, 64)
    found, _ = through(cpu, pulses, p=STEPPED, d={"plugin": "doppler", "pulses": 16, "interval_ms": 2},
                       c={"plugin": "cfar"})
    assert found[:, 4] == pytest.approx([0, 0.032, 0.064])


@pytest.mark.parametrize("frames, node, saying", [
    (noise(4, 16), {"plugin": "spectrum", "fft": 8}, "fft is 8, but the frames have 16"),
    (noise(4, 16), {"plugin": "spectrum", "carrier_hz": 1e9}, "give 'sample_hz'"),
    (noise(4, 16), {"plugin": "spectrum", "max_speed_mps": 9}, "needs 'carrier_hz'"),
    (noise(4, 16), {"plugin": "spectrum", "max_speed_mps": 1, "carrier_hz": 1e9, "sample_hz": 1e3}, "one bin"),
    (noise(4, 16), {"plugin": "doppler"}, "complex profiles"),
    (gaussian(4, 16), {"plugin": "doppler"}, "give 'carrier_hz'"),
    (gaussian(4, 16), {"plugin": "doppler", "pulses": 4, "carrier_hz": 1e9}, "give 'interval_ms'"),
    (noise(4, 16), {"plugin": "cfar", "guard": 8}, "no training cells"),
    (noise(4, 9, 16), {"plugin": "cfar", "train": 33}, "at most 32"),
    (noise(1, 4097, 2, 8), {"plugin": "cfar"}, "4097 channels, and the limit is 4096"),
])
def test_what_cannot_work_is_refused(cpu, frames, node, saying):
    np.save(cpu.folder / "frames.npy", frames)
    cpu.refuses("render", cpu.preset({"r": {"plugin": "read", "file": "frames.npy"}, "n": node, "w": KEEP_ALL}),
                saying=saying)


@pytest.mark.threads
def test_live_detections_reach_subscribers_and_files(wj, rig):
    pulses = echoes(np.arange(64) * 256 / RATE, 256, [(20, 0, 0.2)]) + 0.1 * gaussian(64, 256)
    nodes = {"f": {"plugin": "frame", "length": 256, "iq": True}, "p": STEPPED,
             "c": {"plugin": "cfar", "false_alarm": 1e-10}, "table": {"plugin": "write", "file": "out.csv"},
             "w": {**KEEP_ALL, "from": "c"}, "fall": {**KEEP_ALL, "from": "p", "file": "out.png", "history": 9}}
    host = rig.play(wj.preset(nodes, inputs=2))
    listener = host.client()
    listener.send("/host/subscribe")
    assert listener.expect("/c/count") == [0]
    with rig.recording([pulses.real.ravel(), pulses.imag.ravel()], 0, 256):
        first = listener.expect("/c/detection")
        assert listener.expect("/c/count") == [1]
        frame, range_m, speed, snr_db = listener.expect("/c/detection")
        assert isinstance(frame, int) and frame > first[0]
        assert (range_m, speed, snr_db) == (pytest.approx(20, abs=0.6), 0, pytest.approx(25, abs=5))
        wait_until(lambda: f"\n{frame}," in (wj.folder / "out.csv").read_text(), "the row on disk")
        assert (wj.folder / "out.png").exists() and (wj.folder / "out.json").exists()
        saved = wj.load("out.npy")
        host.osc.send("/c/false_alarm", 0.05)
        wait_until(lambda: listener.expect("/c/count")[0] > 3, "false alarms")
    host.quit()
    whole = wj.load("out.npy")
    assert 0 < len(saved) < len(whole) and np.array_equal(whole[:len(saved)], saved)
    assert np.array_equal(np.loadtxt(wj.folder / "out.csv", np.float32, delimiter=",", skiprows=1),
                          np.float32(whole))


def test_pulses_dropped_live_shift_nothing(cpu, cpu_rig):
    """A period makes more pulses than the ring holds. Pulse n starts with the number n + 1."""
    nodes = {"count": {"plugin": "accumulator", "lanes": 2, "increment": [1, 0], "limit": 1e9},
             "f": {"plugin": "frame", "length": 1024, "hop": 1, "iq": True},
             "p": {**STEPPED, "window": "none", "max_range_m": 0.15},
             "pulses": {**KEEP_ALL, "file": "pulses.npy"},
             "d": {"plugin": "doppler", "from": "p", "pulses": 50, "hop": 7}, "w": KEEP_ALL}
    cpu_rig.start_server(8192)
    cpu_rig.launch(cpu.preset(nodes), "--duration", 3 * 8192 / RATE).wait_for_exit()
    maps = cpu.load("out.npy")
    groups = np.lib.stride_tricks.sliding_window_view(cpu.load("pulses.npy"), 50, axis=0)[::7]
    expected = np.fft.fftshift(np.fft.ifft(groups * weights("hann", 50)) * 50, -1).swapaxes(-1, -2)
    expected[np.count_nonzero(groups[:, 1], axis=-1) < 25] = 0
    assert accuracy_db(maps, expected[:len(maps)]) > 100 and not expected[len(maps):].any()
