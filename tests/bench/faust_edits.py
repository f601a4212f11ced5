"""Edits a Faust node's code under a tone, and reports clicks, late periods and memory."""

import argparse
import array
import json
import os
import pathlib
import re
import signal
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
EDITS = [f"process = *({1 - edit % 2 / 2}) : fi.lowpass(1, {5000 + edit});" for edit in range(101)]


def write(preset: pathlib.Path, code: str, channels: int) -> None:
    nodes = {"tone": {"plugin": "oscillator", "hz": 100, "level_db": -6, "channels": channels},
             "edited": {"plugin": "faust", "code": code},
             "first": {"plugin": "gain", "from": "edited.1"},
             "tape": {"plugin": "record", "file": "tape.wav"}}
    preset.with_suffix(".new").write_text(json.dumps({"version": 1, "nodes": nodes}))
    preset.with_suffix(".new").rename(preset)


def megabytes(pid: int, backend: str) -> str:
    found = re.search(r"RssAnon:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())
    text = f"{int(found[1]) / 1000 if found else 0:.1f} MB on the host"
    if backend == "cuda":
        used = subprocess.check_output(["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader"], text=True)
        text += f", {used.splitlines()[0]} on the GPU"
    return text


def largest_steps(tape: pathlib.Path) -> tuple[float, float]:
    """Before the first edit, and in all."""
    data = tape.read_bytes()
    samples = array.array("f", data[data.index(b"data") + 8:])
    steps = [abs(b - a) for a, b in zip(samples, samples[1:])]
    return max(steps[:9600]), max(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", required=True, help="the name of a running JACK server")
    parser.add_argument("--program", default=os.environ.get("WARPJACK", str(ROOT / "build/warpjack")))
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--edits", type=int, default=100, choices=range(10, len(EDITS)), metavar="10..100")
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--watch", action="store_true", help="leave each edit to --watch, and send no SIGHUP")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        preset, stats = pathlib.Path(name, "edited.yaml"), pathlib.Path(name, "stats.json")
        write(preset, EDITS[0], options.channels)
        command = [os.path.abspath(options.program), "run", str(preset), "--backend", options.backend, "--server",
                   options.server, "--osc", "off", "--stats", str(stats), *["--watch"] * options.watch]
        with subprocess.Popen(command, cwd=name, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as host:
            assert host.stderr
            edit, started = 0, time.monotonic()
            for line in host.stderr:
                if "playing" not in line:
                    print(line, end="")
                    if "failed" in line:
                        host.terminate()
                    continue
                if edit == 0:
                    time.sleep(0.3)
                    started = time.monotonic()
                if edit in (5, options.edits // 2, options.edits):
                    print(f"after {edit} edits: {megabytes(host.pid, options.backend)}")
                if (edit := edit + 1) > options.edits:
                    print(f"an edit took {(time.monotonic() - started) / options.edits:.3f} s")
                    host.terminate()
                    continue
                write(preset, EDITS[edit], options.channels)
                if not options.watch:
                    host.send_signal(signal.SIGHUP)
        figures = json.loads(stats.read_text())
        steady, largest = largest_steps(pathlib.Path(name, "tape.wav"))
    print(f"largest step: {largest / steady:.2f} times the steady one")
    print({key: figures[key] for key in ("periods", "late", "xruns", "callback_us")})


if __name__ == "__main__":
    main()
