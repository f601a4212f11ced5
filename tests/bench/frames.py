"""Times whole renders from file to file: a large CT scan, and chains of radar plugins.

A chain's rate is that of its stream. It leaves out the start, which a run over a short file measures.
"""

import argparse
import json
import pathlib
import subprocess
import tempfile
import time

import numpy as np
import numpy.typing as npt

Node = dict[str, object]
STEPPED: Node = {"plugin": "range", "waveform": "stepped", "start_hz": 77e9, "step_hz": 1e6}
FMCW: Node = {"plugin": "range", "waveform": "fmcw", "start_hz": 77e9, "stop_hz": 78e9, "sample_hz": 1e7,
              "ramp_ms": 0.1024, "shape": "sawtooth"}
PULSE: Node = {"plugin": "range", "waveform": "pulse", "bandwidth_hz": 5e6, "pulse_us": 10, "carrier_hz": 1e10,
               "sample_hz": 1e7}
DETECT: list[Node] = [{"plugin": "doppler", "pulses": 256, "interval_ms": 1}, {"plugin": "cfar"},
                      {"plugin": "write", "file": "targets.csv"}]
LAST: Node = {"plugin": "write", "file": "last.npy"}
CHAINS: dict[str, list[Node]] = {
    "spectrum": [{"plugin": "spectrum"}, LAST],
    "range, stepped": [STEPPED, LAST],
    "range, fmcw": [FMCW, LAST],
    "range, pulse": [PULSE, LAST],
    "stepped to detections": [STEPPED, *DETECT],
    "fmcw to detections": [FMCW, *DETECT],
    "the same, ordered statistic": [FMCW, DETECT[0], {"plugin": "cfar", "method": "ordered-statistic"}, DETECT[2]],
    "the same, with clutter": [FMCW, {"plugin": "clutter"}, *DETECT],
    "range, all written": [STEPPED, {"plugin": "write", "file": "all.npy", "keep": "all"}],
}


def save_repeated(path: pathlib.Path, block: npt.NDArray[np.generic], times: int) -> None:
    with open(path, "wb") as file:
        header = {"descr": block.dtype.str, "fortran_order": False, "shape": (times * len(block), *block.shape[1:])}
        np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call]
        for _ in range(times):
            file.write(block.data)


def time_render(command: list[str], folder: pathlib.Path, file: str, nodes: list[Node]) -> float:
    chain = [{"plugin": "read", "file": file}, *nodes]
    preset = {"version": 1, "nodes": {f"node{i}": node for i, node in enumerate(chain)}}
    (folder / "job.yaml").write_text(json.dumps(preset))
    for node in nodes:
        (folder / str(node.get("file", "none"))).unlink(missing_ok=True)
    start = time.monotonic()
    subprocess.run([command[0], "render", "job.yaml", *command[1:]], cwd=folder, check=True, capture_output=True)
    return time.monotonic() - start


def time_ct(commands: list[list[str]], folder: pathlib.Path, shrink: int) -> None:
    views, rows, columns = 1024 // shrink, 512 // shrink, 2048 // shrink
    save_repeated(folder / "views.npy", np.random.default_rng(1).random((8, rows, columns), np.float32), views // 8)
    nodes: list[Node] = [{"plugin": "tomo", "beam": "parallel", "views": views}, {"plugin": "write", "file": "ct.npy"}]
    for command in commands:
        print(f"ct: {time_render(command, folder, 'views.npy', nodes):.2f} s, {command[0]}", flush=True)
    nodes[0]["memory_mb"] = 4000 / shrink ** 3
    print(f"ct in slabs: {time_render(commands[0], folder, 'views.npy', nodes):.2f} s, {commands[0][0]}", flush=True)


def time_chains(commands: list[list[str]], folder: pathlib.Path, shrink: int, names: list[str]) -> None:
    block = np.random.default_rng(1).standard_normal((4096, 2048), np.float32).view(np.complex64)
    blocks = max(256 // shrink ** 2, 2)
    save_repeated(folder / "short.npy", block, 1)
    save_repeated(folder / "long.npy", block, blocks)
    for name in names:
        for command in commands:
            short = min(time_render(command, folder, "short.npy", CHAINS[name]) for _ in range(2))
            long = time_render(command, folder, "long.npy", CHAINS[name])
            rate = (blocks - 1) * block.size / (long - short)
            print(f"{name}: {rate / 1e6:.0f} M samples/s, {long:.2f} s in all, {command[0]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["ct", "chains"])
    parser.add_argument("programs", nargs="+", help="builds of warpjack, to be timed one after the other")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--folder", default="/dev/shm", help="for the files: 13 GB for ct, and 17 GB for chains")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes")
    parser.add_argument("--only", action="append", choices=CHAINS, help="a chain")
    options = parser.parse_args()
    commands = [[str(pathlib.Path(program).resolve()), "--backend", options.backend] for program in options.programs]
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        if options.job == "ct":
            time_ct(commands, pathlib.Path(folder), options.shrink)
        else:
            time_chains(commands, pathlib.Path(folder), options.shrink, options.only or list(CHAINS))


if __name__ == "__main__":
    main()
