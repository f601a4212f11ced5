"""The CPU back end's kernels agree across instruction sets, and give the same bits on any number of threads."""

import pathlib

import numpy as np
import pytest
from scipy.signal import fftconvolve

from support.signals import accuracy_db, noise

pytestmark = pytest.mark.threads


def each_way(monkeypatch, compute):
    """The results of the machine's own kernels and of the portable ones."""
    results = []
    for kernels, threads in [("", 1), ("", 5), ("portable", 2)]:
        monkeypatch.setenv("WARPJACK_KERNELS", kernels)
        monkeypatch.setenv("WARPJACK_THREADS", str(threads))
        results.append(compute())
    assert np.array_equal(results[0], results[1])
    return results[1:]


def through_frames(cpu, frames, nodes):
    np.save(cpu.folder / "in.npy", frames)
    cpu.run("render", cpu.preset({"r": {"plugin": "read", "file": "in.npy"}, **nodes,
                                  "w": {"plugin": "write", "file": "out.npy"}}))
    return cpu.load("out.npy")


def test_convolve(cpu, monkeypatch):
    """At this rate, the matrix is too much for one core."""
    x, h = noise(9, 50000), noise(9, 7, 70001, seed=2)
    np.save(cpu.folder / "h.npy", h)
    expected = fftconvolve(x.astype(float)[:, None], h.astype(float), axes=-1).sum(axis=0)[:, :50000]
    for out in each_way(monkeypatch, lambda: cpu.render({"c": {"plugin": "convolve", "ir": "h.npy"}}, x,
                                                        "--rate", 768000, "--period", 48)):
        assert accuracy_db(out, expected) > 110


def test_sar(cpu, monkeypatch):
    axis = {"start": -9, "step": 0.06, "count": 301}
    nodes = {"p": {"plugin": "range", "waveform": "stepped", "start_hz": 9.6e9, "step_hz": 4e6, "fft": 1021},
             "s": {"plugin": "sar", "x": axis, "y": axis, "rail": {"start": [-12, 0, 1], "step": [0, 0.01, 0]}}}
    pulses = noise(37, 60) + 1j * noise(37, 60, seed=2)
    assert accuracy_db(*each_way(monkeypatch, lambda: through_frames(cpu, pulses, nodes))) > 80


@pytest.mark.parametrize("beam", ["parallel", "fan", "cone"])
def test_tomo(cpu, monkeypatch, beam):
    distances = {} if beam == "parallel" else {"source_distance": 190, "source_detector_distance": 240}
    nodes = {"t": {"plugin": "tomo", "beam": beam, "views": 67, "size": [45, 43, 27], **distances}}
    views = noise(67, 45, 101)
    assert accuracy_db(*each_way(monkeypatch, lambda: through_frames(cpu, views, nodes))) > 100


@pytest.mark.parametrize("name, value", [("WARPJACK_THREADS", "0"), ("WARPJACK_THREADS", "2x"),
                                         ("WARPJACK_THREADS", "65"), ("WARPJACK_KERNELS", "fast")])
def test_a_bad_setting_is_refused(cpu, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    preset = cpu.preset({"c": {"plugin": "convolve", "noise": {"seconds": 0.01}}}, inputs=1)
    np.save(cpu.folder / "in.npy", noise(1, 100))
    cpu.refuses("render", preset, "-i", "in.npy", "-o", "out.npy", saying=f"{name} is '{value}'")


@pytest.mark.long_under_tsan
def test_only_a_large_matrix_has_workers_and_live_it_gives_the_bits_of_a_render(cpu, cpu_rig, monkeypatch):
    def play(inputs):
        nodes = {"room": {"plugin": "convolve", "noise": {"seconds": 0.2}},
                 "count": {"plugin": "accumulator", "increment": 1, "limit": 1e9}}
        preset = cpu.preset(nodes, inputs=inputs, output=["room", "count"])
        host = cpu_rig.play(preset, environment={"WARPJACK_THREADS": "3"})
        names = [path.read_text() for path in pathlib.Path(f"/proc/{host.process.pid}/task").glob("*/comm")]
        return preset, host, "worker\n" in names

    cpu_rig.start_server(256, 192000)
    _, host, has_workers = play(2)
    assert not has_workers
    host.quit()
    preset, host, has_workers = play(16)
    assert has_workers
    x = noise(16, 50000)
    live = cpu_rig.loop(x, 17, 50000)
    host.quit()
    assert "warning" not in host.log
    # Only where the blocks fall matters, and which of them are even.
    silence = (int(live[16, 0]) - 1) % 16384
    monkeypatch.setenv("WARPJACK_THREADS", "1")
    rendered = cpu.render(preset, np.pad(x, ((0, 0), (silence, 0))), "--rate", 192000, "--period", 256)
    assert np.array_equal(live[:16], rendered[:16, silence:])
