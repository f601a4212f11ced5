"""Every kernel under compute-sanitizer, at sizes that are no multiple of any block."""
import shutil

import numpy as np
import pytest

from support.program import Program
from support.signals import noise

DISTANCES = {"source_distance": 90, "source_detector_distance": 140}
RAMPS = {"ramps": {"plugin": "accumulator", "lanes": 37}}


def saved(**nodes):
    """Each node with a `write` behind it."""
    return {key: value for name, node in nodes.items()
            for key, value in [(name, node), (f"{name}_file", {"plugin": "write", "file": f"{name}.npy"})]}


# The nodes, and the output.
GRAPHS = {
    "convolution": ({
        **RAMPS,
        "level": {"plugin": "gain", "from": ["in", "ramps.3-18"]},
        "wall": {"plugin": "convolve", "outputs": 17, "noise": {"seconds": 0.413}},  # long enough for three levels
        "file": {"plugin": "convolve", "from": "wall.1-3", "ir": "h.npy"},
        "safety": {"plugin": "limiter", "from": ["ramps", "file"], "lookahead_ms": 1.1, "ceiling_db": -20},
        "sparse": {"plugin": "convolve", "from": "in", "ir": "long.npy", "outputs": 5, "routes": [
            {"in": 1, "out": 4}, {"in": 3, "out": 1, "length_frames": 37},
            {"in": 3, "out": 4, "delay_ms": 301, "length_frames": 1001}]},
        "steep": {"plugin": "filter", "from": "in", "type": "bandstop", "taps": 237}},
        ["safety", "in.2", "sparse.4", "steep"]),
    "audio": ({
        "tone": {"plugin": "eq", "bands": [
            {"type": "lowpass", "hz": 9000, "order": 15}, {"type": "highpass", "hz": 30, "order": 16},
            {"type": "lr-lowpass", "hz": 12000, "order": 16}, {"type": "lr-highpass", "hz": 20, "order": 14},
            {"type": "highpass", "hz": 50, "order": 5}, {"hz": 900, "gain_db": 4}]},
        "blend": {"plugin": "mix", "matrix": [[1, 0.5, 0], [0, -1, 2], [0.1, 0.2, 0.3]]},
        "late": {"plugin": "delay", "delay_ms": [0, 0.35, 2.99], "max_ms": 3},
        **{f"guard{link}": {"plugin": "limiter", "ceiling_db": -9, "true_peak": True, "rms_db": -20, "rms_ms": 10,
                            "link": link} for link in (0, 1)},
        "squeeze": {"plugin": "compressor", "key": "in.2", "knee_db": 6},
        "hush": {"plugin": "gate", "link": False},
        "levels": {"plugin": "meter"},
        "voices": {"plugin": "oscillator", "hz": 7001, "channels": 3,
                   "shape": ["sine", "saw", "square", "triangle", "noise", "sweep", "sine"]},
        "bank": {"plugin": "oscillator", "hz": np.linspace(50, 9000, 1001)},
        **RAMPS,
        **saved(counts={"plugin": "histogram", "bins": 8209, "min": -3, "max": 0.9, "emit_every": 301,
                        "slices": "slices.csv"})},
        ["levels", "voices", "bank"]),
    "radar": ({
        "pulses": {"plugin": "frame", "from": "in.1-2", "iq": True, "length": 53, "hop": 11},
        "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6, "fft": 211},
        **saved(**{f"image{power}": {
            "plugin": "sar", "from": "profiles", "range_power": power, "rail": {"start": [0, 0, 1], "step": [9, 0, 0]},
            "x": {"start": 0, "step": 0.05, "count": 45}, "y": {"start": 0, "step": 0.05, "count": 71}}
            for power in (0, 1)}),
        **saved(sliding={"plugin": "sar", "from": "profiles", "rail": {"start": [-3, 0, 1], "step": [0.05, 0, 0]},
                         "aperture": 37, "emit_every": 45, "x": {"start": -4, "step": 0.2, "count": 41},
                         "y": {"start": 10, "step": 0.5, "count": 35}}),
        "running": {"plugin": "clutter", "from": "pulses", "method": "mean", "frames": 5},
        "whole": {"plugin": "clutter", "method": "mean", "frames": "all"},
        "moving": {"plugin": "clutter", "method": "two-pulse"},
        **saved(summed={"plugin": "backproject", "distances": "t.npy", "bin": 0.01, "repeat": True, "emit_every": 7})},
        "in"),
    "detection": ({
        "pulses": {"plugin": "frame", "from": "in.1-2", "length": 101, "hop": 23, "iq": True},
        "speeds": {"plugin": "spectrum", "fft": 211, "carrier_hz": 1e9, "max_speed_mps": 900},
        "few": {"plugin": "cfar", "false_alarm": 0.01, "max_detections": 3},
        "profiles": {"plugin": "range", "from": "pulses", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6,
                     "fft": 203},
        **saved(map={"plugin": "doppler", "pulses": 13, "hop": 5, "fft": 19}),
        "ranked": {"plugin": "cfar", "from": "map", "method": "ordered-statistic", "train": 32, "guard": 1,
                   "false_alarm": 0.01},
        "ramps": {"plugin": "frame", "from": "in.1", "length": 301, "hop": 97},
        **saved(beats={"plugin": "range", "waveform": "fmcw", "start_hz": 2.3e9, "stop_hz": 2.6e9, "ramp_ms": 7,
                       "fft": 333, "offset_m": 1.3},
                echoes={"plugin": "range", "from": "ramps", "waveform": "pulse", "carrier_hz": 9000,
                        "bandwidth_hz": 7000, "pulse_us": 2000, "fft": 451})},
        "in"),
    "arrays": ({
        "sonar": {"plugin": "targets", "waveform": "pulse", "iq": True, "sync": "both", "carrier_hz": 4e4,
                  "bandwidth_hz": 5e3, "pulse_us": 900, "period_ms": 3.1, "wave_speed": 343,
                  "points": [{"y": 1, "vy": 2}]},
        "hiss": {"plugin": "targets", "waveform": "noise", "mics": "mics.csv", "points": [{"x": 3, "vy": 1}, {"y": 2}]},
        "beam": {"plugin": "steer", "mics": "mics.csv", "azimuth_deg": 33},
        "blocks": {"plugin": "frame", "from": "hiss", "length": 391, "hop": 97},
        **saved(map={"plugin": "camera", "mics": "mics.csv", "phat": True,
                     "azimuth_deg": {"start": 0, "step": 9, "count": 37},
                     "elevation_deg": {"start": 0, "step": 9, "count": 9}})}, ["sonar", "beam"]),
    "tomography": ({
        "scan": {"plugin": "phantom", "beam": "cone", "views": 35, "columns": 61, "rows": 19, **DISTANCES, "flat": 3,
                 "noise": True},
        "paths": {"plugin": "attenuation", "flat": 3},
        **saved(cloud={"plugin": "points", "threshold": 0.1, "max_points": 501},
                filtered={"plugin": "ramp_filter", "from": "paths", "window": "hann"},
                parallel={"plugin": "tomo", "from": "paths", "views": 35, "size": [45, 33, 5], "center": 20.3},
                fan={"plugin": "tomo", "from": "paths", "beam": "fan", "views": 35, "arc_deg": 230, **DISTANCES,
                     "size": [37, 34, 5], "history_mb": 1},
                offset={"plugin": "tomo", "from": "paths", "views": 35, "arc_deg": 360, "center": 4.3},
                cone={"plugin": "tomo", "from": "paths", "beam": "cone", "views": 35, **DISTANCES, "pixel": 1.1,
                      "voxel": 0.9, "size": [35, 18, 99]})},
        "in"),
}


def render(wj, graph, period, wrapper=()):
    np.save(wj.folder / "h.npy", noise(3, 2, 1009))
    np.save(wj.folder / "long.npy", noise(60000))
    np.save(wj.folder / "x.npy", noise(3, 601))
    (wj.folder / "slices.csv").write_text("0,5\n3,31\n37,0\n36,1\n")
    np.save(wj.folder / "t.npy", np.where(noise(37, 11, 53, seed=2) > 0.9, np.nan, 0.25 + 0.35 * noise(37, 11, 53)))
    np.savetxt(wj.folder / "mics.csv", noise(3, 3) / 10, delimiter=",")
    nodes, output = GRAPHS[graph]
    done = wj.run("render", wj.preset(nodes, inputs=3, output=output), "-i", "x.npy", "-o", "y.npy", "--period", period,
                  wrapper=wrapper)
    assert wj.load("y.npy").any(axis=1).all()
    assert all(wj.load(node["file"]).any() for node in nodes.values() if node["plugin"] == "write")
    return done


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_graphs_give_something_on_the_cpu(cpu, graph):
    render(cpu, graph, 33)


@pytest.mark.gpu
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("tool, period", [("memcheck", 33), ("memcheck", 301), ("racecheck", 301), ("initcheck", 33)])
def test_compute_sanitizer_is_clean(tmp_path, monkeypatch, graph, tool, period):
    monkeypatch.delenv("WARPJACK_PLUGIN_PATH")  # or the tool would also follow the child that scans them
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not installed")
    wrapper = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
    assert "SUMMARY: 0 " in render(Program(tmp_path, "cuda"), graph, period, wrapper).stdout
