"""Test signals, and measures of how close two of them are."""

import numpy as np
from scipy.io import wavfile

RATE = 48000


def noise(*shape, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def tone(channels=1, level=0.5):
    """One cycle of 100 Hz, to be repeated."""
    return np.tile(level * np.sin(2 * np.pi * np.arange(RATE // 100) / (RATE // 100)), (channels, 1))


def accuracy_db(actual, expected):
    """The ratio of signal to error. A NaN fails every comparison."""
    assert actual.shape == expected.shape
    signal = np.sum(np.abs(expected.astype(np.complex128)) ** 2)
    assert signal > 0
    return 10 * np.log10(signal / (np.sum(np.abs(actual - expected.astype(np.complex128)) ** 2) + 1e-300))


def cycle_peaks(samples):
    """The peak of each cycle of `tone`."""
    return np.abs(samples[:len(samples) // 480 * 480]).reshape(-1, 480).max(axis=1)


def largest_step(signal):
    return np.abs(np.diff(signal)).max()


def assert_no_click(signal, steady_frames=2400):
    """Under a 100 Hz tone, no step is more than twice the largest steady one, before or after."""
    steady = max(largest_step(signal[..., :steady_frames]), largest_step(signal[..., -steady_frames:]))
    assert 0 < largest_step(signal) <= 2 * steady


def accumulate(frames, start, increment, limit, wrap):
    """The accumulator's definition, in float32."""
    value, increment, limit, wrap = np.broadcast_arrays(*(np.atleast_1d(np.float32(each))
                                                          for each in (start, increment, limit, wrap)))
    out = np.empty((len(value), frames), np.float32)
    for i in range(frames):
        value = value + increment
        out[:, i] = value = np.where(value >= limit, value - wrap, value)
    return out


def read_wav(path):
    """The rate, and [channel][sample] with full scale at 1."""
    rate, samples = wavfile.read(path)
    scale = -float(np.iinfo(samples.dtype).min) if samples.dtype.kind == "i" else 1
    return rate, samples.reshape(len(samples), -1).T / scale
