"""Range compression and backprojection by their definitions, in float64."""

import numpy as np
from scipy.signal import get_window

LIGHT_SPEED = 299792458


def profiles(pulses, fft, step_hz, window="hann", wave_speed=LIGHT_SPEED):
    """The ranges, and the profiles along the last axis."""
    weights = get_window("boxcar" if window == "none" else window, pulses.shape[-1])
    spectrum = np.fft.ifft(pulses * weights, fft) * fft / weights.sum()
    return (np.arange(fft) - fft // 2) * wave_speed / (2 * step_hz * fft), np.fft.fftshift(spectrum, -1)


def axis(keys):
    return keys["start"] + keys["step"] * np.arange(keys["count"])


def focus(ranges, rows, track, start_hz, x, y, z=0, range_power=0):
    """`track` has x, y, z and a reference range for each row."""
    image = 0
    for row, (ax, ay, az, reference) in zip(rows, track):
        distance = np.sqrt((axis(x) - ax) ** 2 + (axis(y)[:, None] - ay) ** 2 + (z - az) ** 2)
        d = distance - reference
        echo = np.interp(d, ranges, row, left=0, right=0)
        image = image + distance ** range_power * echo * np.exp(4j * np.pi * start_hz * d / LIGHT_SPEED)
    return image / len(rows)
