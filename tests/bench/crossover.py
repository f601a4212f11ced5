"""Times jobs of growing size on both back ends, to show where the GPU starts to pay."""

import argparse
import json
import os
import pathlib
import subprocess
import tempfile
import time

from scaling import ROOT, Job, save_noise


def matrix(folder: pathlib.Path, size: int) -> Job:
    return Job({"room": {"plugin": "convolve", "noise": {"seconds": 2}}}, size)


def strip(folder: pathlib.Path, size: int) -> Job:
    bands = [{"hz": 31.25 * 2 ** octave, "gain_db": 4 * (-1) ** octave, "q": 1.4} for octave in range(10)]
    return Job({"level": {"plugin": "gain", "gain_db": -3}, "tone": {"plugin": "eq", "bands": bands},
                "safety": {"plugin": "limiter"}}, size)


def sar(folder: pathlib.Path, size: int) -> Job:
    axis = {"start": 5, "step": 40 / size, "count": size}
    return Job({"sweeps": {"plugin": "read", "file": save_noise(folder / "sweeps.npy", size, 256)},
                "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 9e9, "step_hz": 1e6},
                "image": {"plugin": "sar", "x": axis, "y": axis,
                          "rail": {"start": [0, 0, 0], "step": [0.001, 0, 0], "count": size}},
                "save": {"plugin": "write", "file": "image.npy"}})


def tomo(folder: pathlib.Path, size: int) -> Job:
    return Job({"scan": {"plugin": "read", "file": save_noise(folder / "scan.npy", size, 16, size)},
                "volume": {"plugin": "tomo", "views": size, "size": [size, size, 16]},
                "save": {"plugin": "write", "file": "volume.npy"}})


def measure(program: str, backend: str, job: Job, folder: pathlib.Path) -> str:
    """A job with inputs is played at 64 frames, and one without is rendered."""
    (folder / "job.yaml").write_text(json.dumps({"version": 1, "inputs": job.inputs, "nodes": job.nodes}))
    command = ["bench", "--period", "64", "--duration", "1.5", "--json"] if job.inputs else ["render"]
    start = time.monotonic()
    printed = subprocess.check_output([program, *command, "job.yaml", "--backend", backend], cwd=folder)
    if job.inputs:
        return "p50 {p50:.0f} us, p99 {p99:.0f} us".format(**json.loads(printed)["callback_us"])
    return f"{time.monotonic() - start:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=os.environ.get("WARPJACK", str(ROOT / "build/warpjack")))
    program = os.path.abspath(parser.parse_args().program)
    for make, sizes in (matrix, [1, 2, 8]), (strip, [8, 16, 64]), (sar, [512, 1024, 2048]), (tomo, [512, 1024, 2048]):
        for size in sizes:
            with tempfile.TemporaryDirectory() as name:
                job = make(pathlib.Path(name), size)
                cpu, gpu = (measure(program, backend, job, pathlib.Path(name)) for backend in ("cpu", "cuda"))
                print(f"{make.__name__:7}{size:5}   CPU: {cpu:26}GPU: {gpu}", flush=True)


if __name__ == "__main__":
    main()
