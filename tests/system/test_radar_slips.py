"""Slips in a radar's preset, which would give a wrong result or none, are named in the log."""

import numpy as np
import pytest

FMCW = {"plugin": "range", "waveform": "fmcw", "sample_hz": 2.5e6, "start_hz": 77e9, "stop_hz": 80e9, "ramp_ms": 0.0512}
STEPPED = {"plugin": "range", "waveform": "stepped", "start_hz": 9.3e9, "step_hz": 1.5e6}


def log_of(wj, code=0, **nodes):
    np.save(wj.folder / "pulses.npy", np.ones((8, 128), np.complex64))
    preset = wj.preset({"r": {"plugin": "read", "file": "pulses.npy", "interval_ms": 1}, **nodes,
                        "w": {"plugin": "write", "file": "out.npy"}})
    return wj.run("render", preset, code=code).stderr


@pytest.mark.parametrize("keys, slip, saying", [
    (FMCW, {"start_hz": 77}, "both in Hz"), (FMCW, {"stop_hz": 80e3}, "both in Hz"),
    (FMCW, {"ramp_ms": 51.2}, "'ramp_ms' in ms"), (STEPPED, {"start_hz": 9.3}, "'start_hz' in Hz")])
def test_a_wrong_unit_gets_a_warning(cpu, keys, slip, saying):
    assert not log_of(cpu, p=keys) and saying in log_of(cpu, p=keys | slip)


def test_doppler_says_when_too_few_pulses_came(wj):
    assert "takes 16 pulses, but only 8 came" in log_of(wj, code=2, p=FMCW, d={"plugin": "doppler", "pulses": 16})
    assert not log_of(wj, p=FMCW, d={"plugin": "doppler", "pulses": 6})


@pytest.mark.parametrize("row, is_missing", [([0, 0, 9000], True), ([0, 0, 9000, 8000], False)])
def test_sar_asks_for_a_missing_reference_range(cpu, row, is_missing):
    np.savetxt(cpu.folder / "track.csv", [row] * 8)
    axis = {"start": -4, "step": 1, "count": 9}
    log = log_of(cpu, p=STEPPED, s={"plugin": "sar", "track": "track.csv", "x": axis, "y": axis})
    assert "beyond the profiles" in log and ("reference_range" in log) == is_missing
