"""`range` for FMCW and pulses, and speed from a triangle."""

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import get_window, hilbert

from support import fmcw
from support.radar import LIGHT_SPEED
from support.signals import RATE, accuracy_db, noise

KEEP_ALL = {"plugin": "write", "file": "out.npy", "keep": "all"}
START_HZ, STOP_HZ = 2.3e9, 2.6e9
FMCW = {"plugin": "range", "waveform": "fmcw", "start_hz": START_HZ, "stop_hz": STOP_HZ}
PULSE = {"plugin": "range", "waveform": "pulse"}


def from_signal(wj, x, frame, keys):
    np.save(wj.folder / "x.npy", np.asarray(x, np.float32))
    nodes = {"f": {"plugin": "frame", **frame}, "p": keys, "w": KEEP_ALL}
    wj.run("render", wj.preset(nodes, inputs=len(x)), "-i", "x.npy", "--period", 100)
    return fmcw.load(wj.folder / "out.npy")


def from_frames(wj, frames, keys, after=KEEP_ALL):
    np.save(wj.folder / "frames.npy", frames)
    nodes = {"r": {"plugin": "read", "file": "frames.npy"}, "p": keys, **({"s": after} if after != KEEP_ALL else {})}
    wj.run("render", wj.preset({**nodes, "w": KEEP_ALL}))
    return fmcw.load(wj.folder / "out.npy")


def wandering(count, ramp):
    return 50 + np.cumsum(np.r_[0, np.round(ramp * (1 + 0.04 * np.sin(np.arange(count))))]).astype(int)


def sync_for(edges, sawtooth=False):
    sync = np.full(edges[-1] + 10, -0.5)
    for first, end in zip(edges, edges + 3) if sawtooth else zip(edges[::2], [*edges[1::2], len(sync)]):
        sync[first:end] = 0.5
    return sync


@pytest.mark.parametrize("shape, channels, iq", [("triangle", 1, False), ("triangle", 4, True), ("sawtooth", 3, False)])
@pytest.mark.parametrize("is_named", [True, False])
def test_fmcw_matches_float64_on_ramps_that_wander(wj, shape, channels, iq, is_named):
    edges, length, offset_m = wandering(70, 330), 301, 1.3
    sync = sync_for(edges, shape == "sawtooth")
    x = noise(channels, len(sync))
    frame = {"sync": 1, "length": length, "iq": iq, "edge": "both" if shape == "triangle" else "rising"}
    named = {"shape": shape} if is_named else {}
    out, axes = from_signal(wj, [sync, *x], frame, {**FMCW, **named, "fft": 333, "offset_m": offset_m})
    x, delays = x[::2] - 1j * x[1::2] if iq else x, 2 * (axes[-1] + offset_m) / LIGHT_SPEED
    hz, slope, _ = fmcw.sweep(edges, len(sync), START_HZ, STOP_HZ, RATE, shape == "sawtooth")
    weights, expected = get_window("hann", length), []
    for at in edges[:-1]:
        turns = np.outer(hz[at:at + length], delays) - slope[at] * delays ** 2 / 2
        turns -= (START_HZ + STOP_HZ) * axes[-1] / LIGHT_SPEED
        is_aliased = np.abs(slope[at] * delays) > RATE / 2 * (1 + 1e-9)
        expected.append(x[:, at:at + length] * weights / weights.sum() @ np.exp(2j * np.pi * turns) * ~is_aliased)
    assert accuracy_db(out, np.squeeze(expected)) > 100


@pytest.mark.parametrize("iq", [False, True])
def test_an_echo_has_its_range_and_phase_on_every_ramp_of_a_sonar(cpu, iq):
    edges = wandering(8, 4000)
    sync = sync_for(edges)
    hz, slope, _ = fmcw.sweep(edges, len(sync), 8000, 12000, RATE)
    echo = fmcw.beat(hz, slope, [(2.37 + 0.2, 0, 0.8)], RATE, 343)
    keys = {**FMCW, "start_hz": 8000, "stop_hz": 12000, "wave_speed": 343, "fft": 1 << 18, "max_range_m": 4,
            "offset_m": 0.2}
    x = [echo.real, echo.imag, sync] if iq else [echo.real, sync]
    out, (_, ranges) = from_signal(cpu, x, {"sync": "auto", "edge": "both", "length": 3800, "iq": iq}, keys)
    assert ranges[np.abs(out).argmax(1)] == pytest.approx([2.37] * 8, abs=ranges[1] - ranges[0])
    expected = (0.8 if iq else 0.4) * np.exp(-4j * np.pi * 10000 * 2.37 / 343)
    assert [np.interp(2.37, ranges, row) for row in out] == pytest.approx([expected] * 8, abs=1e-3)


def test_ramp_ms_overrides_the_sync_and_gives_the_plain_transform(cpu):
    sync = sync_for(wandering(10, 330))
    x = noise(len(sync))
    out, (_, ranges) = from_signal(cpu, [x, sync], {"sync": 2, "length": 300}, {**FMCW, "ramp_ms": 9, "window": "none"})
    assert ranges == pytest.approx(LIGHT_SPEED * np.fft.rfftfreq(512, 1 / RATE) * 9e-3 / (2 * (STOP_HZ - START_HZ)))
    assert accuracy_db(np.abs(out[0]), np.abs(np.fft.rfft(x[50:350].astype(float), 512)) / 300) > 100


def chirp(time_s, width_hz, length_s):
    part = time_s / length_s - 0.5
    return np.exp(1j * np.pi * width_hz * length_s * part ** 2) * (np.abs(part) <= 0.5)


@pytest.mark.parametrize("kind", ["chirp", "real chirp", "array", "sound"])
def test_pulse_matches_float64(wj, kind):
    is_real, n = kind in ["real chirp", "sound"], np.arange(96)
    x = noise(70, 2, 333).astype(float) + (0 if is_real else 1j * noise(70, 2, 333, seed=2))
    keys = {**PULSE, "carrier_hz": 9000, "wave_speed": 343, "fft": 451}
    if "chirp" in kind:
        sent = chirp(n / RATE, -7000, 2e-3) * np.exp(2j * np.pi * 9000 * is_real * n / RATE)
        keys.update(bandwidth_hz=-7000, pulse_us=2000)
    elif kind == "array":
        np.save(wj.folder / "sent.npy", sent := noise(96, seed=3) + 1j * noise(96, seed=4))
        keys.update(reference="sent.npy")
    else:
        wavfile.write(wj.folder / "sent.wav", RATE, sent := noise(96, seed=3))
        keys.update(reference="sent.wav")
    out, axes = from_frames(wj, x, keys)
    taps = get_window("hann", 96) * sent / np.sum(get_window("hann", 96) * np.abs(sent) ** 2)
    padded = hilbert(x, 451) if kind == "sound" else np.pad(x, [(0, 0), (0, 0), (0, 96)]) * (1 + is_real)
    expected = np.lib.stride_tricks.sliding_window_view(padded, 96, -1)[..., :333, :] @ taps.conj()
    assert accuracy_db(out, expected * np.exp(-2j * np.pi * 9000 * is_real * np.arange(333) / RATE)) > 100
    assert axes[-1] == pytest.approx(np.arange(333) * 343 / (2 * RATE))


@pytest.mark.parametrize("carrier_hz, width_hz, sample_hz, speed", [(1e9, 2e8, 5e8, LIGHT_SPEED),
                                                                    (9e3, 6e3, RATE, 343)])
def test_sar_focuses_pulses(cpu, carrier_hz, width_hz, sample_hz, speed):
    step, time_s, length_s = speed / carrier_hz / 4, np.arange(1200) / sample_hz, 200 / sample_hz
    delay = 2 * np.hypot(step * (np.arange(200) - 100) - 24 * step, 260 * step)[:, None] / speed + 40 * step / speed
    echoes = chirp(time_s - delay, width_hz, length_s) * np.exp(-2j * np.pi * carrier_hz * delay)
    keys = {**PULSE, "carrier_hz": carrier_hz, "bandwidth_hz": width_hz, "pulse_us": length_s * 1e6,
            "sample_hz": sample_hz, "wave_speed": speed, "offset_m": 20 * step}
    sar = {"plugin": "sar", "rail": {"start": [-100 * step, 0, 0], "step": [step, 0, 0]},
           "x": {"start": -40 * step, "step": 2 * step, "count": 41},
           "y": {"start": 200 * step, "step": 4 * step, "count": 41}}
    frames = (echoes * np.exp(2j * np.pi * carrier_hz * time_s)).real if speed == 343 else echoes
    image = from_frames(cpu, frames, keys, sar)[0][0]
    assert np.unravel_index(np.abs(image).argmax(), image.shape) == (15, 32)
    assert image[15, 32] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("iq", [False, True])
def test_a_triangle_gives_range_and_signed_speed(wj, iq):
    edges, targets = wandering(20, 1000), [(41.3, -3.7, 0.5), (17.9, 6.2, 0.2), (63.4, 0.9, 0.08)]
    sync = sync_for(edges)
    echo = fmcw.beat(*fmcw.sweep(edges, len(sync), START_HZ, STOP_HZ, RATE)[:2], targets, RATE)
    x = np.array([echo.real, echo.imag][:1 + iq]) + 0.01 * noise(1 + iq, len(sync))
    out, _ = from_signal(wj, [sync, *x], {"sync": "auto", "edge": "both", "length": 950, "iq": iq},
                         {**FMCW, "fft": 4096, "max_range_m": 100, "targets": 3})
    out = out.reshape(10, 3, 5)
    assert out[:, 2, 3:] == pytest.approx(np.c_[range(10), edges[:-1:2] / RATE], abs=2 / RATE)
    middles_s = ((edges[:-1:2] + edges[1::2]) / 2 + 475) / RATE
    for row, (range_m, speed, level) in zip(out.swapaxes(0, 1), targets):
        assert row[:, 0] == pytest.approx(range_m + speed * middles_s, abs=0.02)
        assert row[:, 1] == pytest.approx(speed, abs=0.05)
        assert row[:, 2] == pytest.approx(20 * np.log10(level / (2 - iq)), abs=0.5)


def triangles(wj, count, targets, iq=False):
    """The rows of a coffee-can radar that is asked for more targets than there are, and its log."""
    edges = 50 + 960 * np.arange(2 * count + 1)
    sync = sync_for(edges)
    echo = fmcw.beat(*fmcw.sweep(edges, len(sync), 2408e6, 2495e6, RATE)[:2], targets, RATE)
    x = np.array([echo.real, echo.imag][:1 + iq]) + 0.01 * noise(1 + iq, len(sync))
    np.save(wj.folder / "x.npy", np.array([sync, *x], np.float32))
    nodes = {"f": {"plugin": "frame", "sync": 1, "edge": "both", "length": 912, "iq": iq},
             "p": {**FMCW, "start_hz": 2408e6, "stop_hz": 2495e6, "fft": 4096, "max_range_m": 100, "targets": 6},
             "w": {"plugin": "write", "file": "out.csv"}}
    log = wj.run("render", wj.preset(nodes, inputs=2 + iq), "-i", "x.npy").stderr
    lines = (wj.folder / "out.csv").read_text().splitlines()[1:]
    return np.array([line.split(",") for line in lines], float).reshape(-1, 5), log


CROSSED = [(40, 14, 0.1), (46, -12, 0.1)]  # the nearer one has the farther peak on the way up


@pytest.mark.parametrize("count, targets, iq", [
    (9, CROSSED, False), (70, [(30, 9, 0.1), (90, 0, 0.1)], True),
    (9, [(20, 0, 0.1), (30, 0, 0.1), (41, 0, 0.1)], False), (4, [(4, 20, 0.1)], False)],
    ids=["crossed", "long", "still", "folded"])
def test_every_row_is_a_target_though_their_strengths_are_alike(wj, count, targets, iq):
    rows, log = triangles(wj, count, targets, iq)
    assert len(rows) == count * len(targets) and "left out" not in log
    for frame in range(count):
        found = rows[rows[:, 3] == frame]
        true = sorted((range_m + speed * (0.04 * frame + 0.02), speed) for range_m, speed, _ in targets)
        assert found[np.argsort(found[:, 0]), :2] == pytest.approx(np.array(true), abs=0.1)


def test_a_pairing_that_stays_in_doubt_is_left_out(cpu):
    rows, log = triangles(cpu, 1, [*CROSSED, (80, 2, 0.02)], iq=True)
    assert rows[:, :2] == pytest.approx(np.array([[80, 2]]), abs=0.1) and "an echo is left out" in log


@pytest.mark.parametrize("frame, keys, saying", [
    ({}, FMCW, "give 'ramp_ms'"),
    ({}, {**PULSE, "waveform": "stepped", "start_hz": 1}, "'step_hz' is missing"),
    ({}, {**FMCW, "step_hz": 1}, "fmcw has no use for 'step_hz'"),
    ({}, {**FMCW, "stop_hz": START_HZ}, "must differ"),
    ({}, {**FMCW, "ramp_ms": 5, "targets": 1}, "'targets' needs one channel of a triangle"),
    ({"sync": 2}, {**FMCW, "targets": 1}, "'edge: both'"),
    ({}, {**PULSE, "pulse_us": 100}, "either 'reference'"),
    ({}, {**PULSE, "pulse_us": 100, "bandwidth_hz": 1000}, "need a 'carrier_hz'"),
    ({"iq": True}, {**PULSE, "pulse_us": 100, "bandwidth_hz": 1e6}, "'sample_hz'"),
    ({"iq": True}, {**PULSE, "pulse_us": 1e5, "bandwidth_hz": 1000}, "has 4800 samples"),
    ({}, {**PULSE, "reference": "silent.npy"}, "silent"),
    ({}, {**PULSE, "reference": "slow.wav"}, "is at 8000 Hz"),
])
def test_bad_keys(cpu, frame, keys, saying):
    sync = sync_for(wandering(20, 330))
    np.save(cpu.folder / "x.npy", [noise(len(sync)), sync])
    np.save(cpu.folder / "silent.npy", np.zeros(9))
    wavfile.write(cpu.folder / "slow.wav", 8000, noise(9))
    nodes = {"f": {"plugin": "frame", "length": 300, **frame}, "p": keys, "w": KEEP_ALL}
    cpu.refuses("render", cpu.preset(nodes, inputs=2), "-i", "x.npy", saying=saying)


@pytest.mark.parametrize("keys", [{**FMCW, "ramp_ms": 5}, {"plugin": "spectrum"}], ids=["range", "spectrum"])
def test_frames_of_one_sample_are_refused(cpu, keys):
    np.save(cpu.folder / "x.npy", noise(9, 1))
    nodes = {"r": {"plugin": "read", "file": "x.npy"}, "p": keys, "w": KEEP_ALL}
    cpu.refuses("check", cpu.preset(nodes), saying="real or complex frames of 2 to")
