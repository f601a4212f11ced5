"""Times the callback with a chain of LV2 nodes in its child process, and with `isolate: false`."""

import argparse
import json
import os
import pathlib
import statistics
import subprocess
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]


def callback_us(options: argparse.Namespace, length: int, isolate: bool) -> dict[str, float]:
    node = {"plugin": "lv2", "uri": options.uri, "isolate": isolate}
    nodes = {"source": {"plugin": "oscillator", "channels": 2}, **{f"effect{i}": node for i in range(length)}}
    with tempfile.TemporaryDirectory() as name:
        preset, stats = pathlib.Path(name, "chain.yaml"), pathlib.Path(name, "stats.json")
        preset.write_text(json.dumps({"version": 1, "nodes": nodes}))
        subprocess.run([options.program, "run", str(preset), "--backend", options.backend, "--server", options.server,
                        "--osc", "off", "--wait", "0", "--duration", str(options.seconds), "--stats", str(stats)],
                       stdin=subprocess.DEVNULL, capture_output=True, check=True)
        figures: dict[str, float] = json.loads(stats.read_text())["callback_us"]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", required=True, help="the name of a running JACK server")
    parser.add_argument("--program", default=os.environ.get("WARPJACK", str(ROOT / "build/warpjack")))
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--uri", default="http://drobilla.net/plugins/mda/Overdrive")
    parser.add_argument("--lengths", type=int, nargs="+", default=[1, 4, 16], help="nodes in the chain")
    parser.add_argument("--seconds", type=float, default=5, help="of each run")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each kind, in turn; their median is shown")
    options = parser.parse_args()

    for length in options.lengths:
        rounds = [[callback_us(options, length, isolate) for isolate in (False, True)] for _ in range(options.rounds)]
        for share in "p50", "p99":
            inside, isolated = (statistics.median(run[share] for run in runs) for runs in zip(*rounds))
            print(f"a chain of {length}, {share}: {inside:.1f} us inside, {isolated:.1f} us isolated, "
                  f"{isolated - inside:.1f} us more", flush=True)


if __name__ == "__main__":
    main()
