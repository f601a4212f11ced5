"""Every kernel under compute-sanitizer, at sizes that are no multiple of any block."""

import shutil

import numpy as np
import pytest

from support.program import Program
from support.signals import noise

NODES = {
    "ramps": {"plugin": "accumulator", "lanes": 37},
    "level": {"plugin": "gain", "from": ["in", "ramps.3-18"]},
    "wall": {"plugin": "convolve", "outputs": 17, "noise": {"seconds": 1}},
    "file": {"plugin": "convolve", "from": "wall.1-3", "ir": "h.npy"},
    "safety": {"plugin": "limiter", "from": ["ramps", "file"], "lookahead_ms": 1.1, "ceiling_db": -20},
    "pulses": {"plugin": "frame", "from": "safety.38-39", "iq": True, "length": 53, "hop": 41},
    "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6, "fft": 211},
    **{name: node for power in (0, 1) for name, node in [
        (f"image{power}", {"plugin": "sar", "from": "profiles", "range_power": power,
                           "rail": {"start": [0, 0, 1], "step": [9, 0, 0]},
                           "x": {"start": 0, "step": 0.05, "count": 45}, "y": {"start": 0, "step": 0.05, "count": 71}}),
        (f"save{power}", {"plugin": "write", "file": f"image{power}.npy"})]},
}


@pytest.mark.gpu
@pytest.mark.parametrize("period, seconds", [(33, 0.413), (301, 0.051)])  # the first is long enough for three levels
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck"])
def test_compute_sanitizer_is_clean(tmp_path, tool, period, seconds):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not installed")
    wj = Program(tmp_path, "cuda")
    np.save(tmp_path / "h.npy", noise(3, 2, 1009))
    np.save(tmp_path / "x.npy", noise(3, 1201))
    done = wj.run("render", wj.preset(NODES, inputs=3, output=["safety", "in.2"]), "-i", "x.npy", "-o", "y.npy",
                  "--period", period, "--set", f"wall/noise/seconds={seconds}",
                  wrapper=["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"])
    assert "SUMMARY: 0 " in done.stdout
    assert wj.load("y.npy").any(axis=1).all() and wj.load("image1.npy").all()
