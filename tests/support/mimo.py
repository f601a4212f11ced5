"""A radar whose transmitters take turns, in float64 and by its true geometry."""

import numpy as np

from support.radar import LIGHT_SPEED

START_HZ, WIDTH_HZ, SAMPLE_HZ, SAMPLES, LOOPS, LOOP_S = 77e9, 0.384e9, 2.5e6, 32, 32, 200e-6
WAVELENGTH_M = LIGHT_SPEED / (START_HZ + WIDTH_HZ / 2)
FASTEST_MPS = WAVELENGTH_M / (4 * LOOP_S)
RANGE = {"plugin": "range", "waveform": "fmcw", "shape": "sawtooth", "beats": "positive", "sample_hz": SAMPLE_HZ,
         "start_hz": START_HZ, "stop_hz": START_HZ + WIDTH_HZ, "ramp_ms": 1e3 * SAMPLES / SAMPLE_HZ}


def direction(azimuth_deg, elevation_deg=0):
    azimuth, elevation = np.radians(azimuth_deg), np.radians(elevation_deg)
    return np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])


def row(*places):
    """Antennas along y. Like all here, they are given in half wavelengths."""
    return [(0, y, 0) for y in places]


def beats(senders, receivers, targets, noise=0.05):
    """[loop][channel][sample], of targets (range, speed, azimuth, elevation)."""
    senders, receivers = (np.array(each) * WAVELENGTH_M / 2 for each in (senders, receivers))
    into_ramp = np.arange(SAMPLES) / SAMPLE_HZ
    time_s = (np.arange(LOOPS)[:, None] + np.arange(len(senders)) / len(senders))[..., None, None] * LOOP_S + into_ramp
    shape = LOOPS, len(senders), len(receivers), SAMPLES
    total = noise * np.random.default_rng(1).normal(size=(*shape, 2)) @ [1, 1j]
    for range_m, speed, *angles in targets:
        place = (range_m + speed * time_s)[..., None] * direction(*angles)
        path = sum(np.linalg.norm(place - at, axis=-1) for at in (senders[:, None, None], receivers[:, None]))
        total += np.exp(2j * np.pi * (START_HZ + WIDTH_HZ * np.arange(SAMPLES) / SAMPLES) * path / LIGHT_SPEED)
    return total.reshape(LOOPS, -1, SAMPLES).astype(np.complex64)


def save_antennas(folder, senders, receivers):
    """Returns them, in metres."""
    places = (np.array(senders)[:, None] + receivers).reshape(-1, 3) * WAVELENGTH_M / 2
    np.savetxt(folder / "antennas.csv", places, delimiter=",", header="x,y,z", comments="")
    return places


def table(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))
