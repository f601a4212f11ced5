"""The audio presets that come with warpjack, and a venue's crossover."""
import json
import shutil

import numpy as np
import pytest
from scipy.signal import fftconvolve

from support.cookbook import band, equalise
from support.program import ROOT, example, measured
from support.signals import RATE, accuracy_db, noise, read_wav, tone

PRESETS = ROOT / "presets"


def later(x, frames):
    return np.pad(x, ((0, 0), (frames, 0)))[:, :x.shape[1]]


def impulse(channels, frames, channel=0, level=0.01):
    x = np.zeros((channels, frames))
    x[channel, 0] = level
    return x


def test_room_correction(wj):
    x = noise(2, 20000) / 4
    modes = [band("peak", 43.5, -8, q=5), band("peak", 71, -5.5, q=6.5), band("peak", 118, -4, q=4)]
    assert accuracy_db(wj.render(PRESETS / "room-correction.yaml", x), equalise(x, modes) * 10 ** (-6 / 20)) > 80


def test_headphones(wj):
    x = noise(2, 20000) / 4
    direct = 10 ** (-4 / 20) * equalise(x, [band("lowshelf", 100, 4, q=0.7), band("peak", 3000, -2.5, q=2),
                                            band("highshelf", 10000, -1.5, q=0.7), band("lowshelf", 105, 3)])
    crossed = later(equalise(direct, [band("lowpass", 700, order=1)]), 12)[::-1]
    out = wj.render(PRESETS / "headphones.yaml", x, "--set", "tone/bands/1/gain_db=3")
    assert accuracy_db(out, 0.8 * direct + 0.2 * crossed) > 80


def test_the_crossover_parts_the_bands_and_adds_up_flat(wj):
    out = wj.render(PRESETS / "crossover.yaml", impulse(2, RATE // 10, level=1))
    assert not out[1::2].any()
    bands = np.fft.rfft(10 * out[::2])  # in steps of 10 Hz
    assert np.abs(np.abs(bands.sum(axis=0)) - 1).max() < 1e-4
    assert np.abs(bands[:, [5, 80, 1200]]) == pytest.approx(np.eye(3), abs=0.03)


def test_the_reverb_is_true_stereo_behind_the_dry_sound(wj):
    tails = []
    for channel in range(2):
        x = impulse(2, RATE, channel)
        wet = wj.render(PRESETS / "reverb.yaml", x) - x
        assert np.abs(wet[:, :960]).max() < 1e-8
        tails += list(wet)
    assert np.abs(np.corrcoef(tails) - np.eye(4)).max() < 0.1
    early, late = (np.mean(np.square(tails)[:, start:start + 4800]) for start in (1000, 1000 + RATE * 22 // 30))
    assert 10 * np.log10(early / late) == pytest.approx(20, abs=1)


def test_the_large_reverb_reaches_every_loudspeaker_differently(wj):
    shorter = ["--set", "hall/noise/seconds=0.03"] if wj.backend == "cpu" else []
    out = wj.render(PRESETS / "reverb-64.yaml", impulse(64, 1000, channel=41), *shorter)
    assert np.abs(np.corrcoef(out) - np.eye(64)).max() < 0.4


def test_the_additive_synthesiser(wj):
    hz = np.outer([110, 110.2], np.arange(1, 9))[:, :, None]
    levels = 10 ** ((np.c_[[-18, -22, -26, -28, -36, -33, -48, -36]] - 6) / 20)
    expected = (levels * np.sin(2 * np.pi * hz * np.arange(RATE // 2) / RATE)).sum(axis=1)
    assert accuracy_db(wj.render(PRESETS / "additive.yaml", None, "--duration", 0.5), expected) > 100


def test_the_venue_splits_its_bands_and_holds_its_ceilings(wj):
    x = noise(2, 20000)
    out = wj.render(example("venue"), x)
    low = equalise(x / 10, [band("lr-lowpass", 120, order=4)])
    woofer = fftconvolve(low, read_wav(measured("ir/woofer-48k.wav"))[1], axes=1)[:, :20000]
    mid = equalise(x / 10, [band("lr-highpass", 120, order=4), band("lr-lowpass", 1800, order=4)])
    assert accuracy_db(out[:2], woofer) > 80 and accuracy_db(out[2:4], mid) > 80
    sine = np.sin(2 * np.pi * 5000 * (np.arange(5000) - np.c_[[0, 0.35e-3 * RATE]]) / RATE)
    horn = equalise(sine[1:] / 10, [band("lr-highpass", 1800, order=4)])
    assert accuracy_db(wj.render(example("venue"), sine[[0, 0]])[4:5, 1000:], horn[:, 1000:]) > 80
    peaks = np.abs(wj.render(example("venue"), 100 * x, "--set", "volume/gain_db=0")).max(axis=1)
    assert 20 * np.log10(peaks) == pytest.approx(np.repeat([-3, -6, -14], 2) - 0.05, abs=0.05)


def test_nothing_from_outside_changes_the_venues_crossover_or_lifts_its_limits(cpu, cpu_rig):
    (cpu.folder / "data").symlink_to(measured("ir").parent)
    (cpu.folder / "rig").mkdir()
    venue = shutil.copy(example("venue"), cpu.folder / "rig")
    other = cpu.preset({"wide": {"plugin": "gain", "from": ["in"] * 3}}, name="rig/other.yaml", inputs=2)
    shutil.copy(venue, cpu.folder / "rig/encore.yaml")
    x = np.tile(tone(2, level=3), 10) + noise(2, 4800)
    expected = cpu.render(venue, x, "--set", "volume/gain_db=0", "--period", 256)

    def change(plugin, **keys):
        return {"plugin": plugin, "keys": {key: {"preset": old, "value": new} for key, (old, new) in keys.items()}}
    bands = [{"type": "lr-highpass", "hz": 1800, "gain_db": 0, "q": 0.5 ** 0.5, "order": 4}]
    state = {"version": 1, "preset": "venue.yaml", "scene": other.name, "mute": False, "nodes": {
        "volume": change("gain", gain_db=(-20, 40)), "high": change("eq", bands=(bands, []), bypass=(0, 1)),
        "horn": change("delay", delay_ms=(0.35, 9)),
        "safety": change("limiter", bypass=(0, 1), ceiling_db=([-3, -3, -6, -6, -14, -14], 20))}}
    (cpu.folder / "venue.state").write_text(json.dumps(state))
    host = cpu_rig.play(venue, "--state", "venue.state")
    assert "lacks the locked eq 'low'" in host.log and host.osc.get("/volume/gain_db") == [0]

    for address, value in [("/high/bands/1/hz", 20), ("/high/bands/1/type", "peak"), ("/high/bypass", 1),
                           ("/mid/file", "venue.yaml"), ("/woofer/gain_db", 20), ("/horn/delay_ms/1", 5),
                           ("/safety/ceiling_db/5", 0), ("/safety/bypass", 1), ("/safety/reset", 1),
                           ("/host/load", "other"), ("/host/prepare", "other")]:
        assert "locked" in host.osc.refused(address, value)
    for address in ("/high/locked", "/volume/limits", "/*/bypass", "/{high,low}/bands/[1-2]/hz", "/norm/high/bypass"):
        host.osc.send(address, 1)
    host.osc = host.client()
    host.osc.send("/volume/bypass", 0)
    host.osc.send("/volume/gain_db", 30)
    host.osc.command("/host/load", "encore")
    host.wait_for_periods(20)
    assert accuracy_db(cpu_rig.loop(x, 6, 4888)[:, 88:], expected) > 100
