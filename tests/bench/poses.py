"""Sends a live node a thousand poses a second at 64 frames, and prints its late periods and its log."""

import argparse
import json
import math
import os
import pathlib
import re
import select
import socket
import struct
import subprocess
import tempfile
import time

PER_SECOND, SOURCES = 1000, 16
NODES = {"binaural": {"plugin": "binaural"}, "vbap": {"plugin": "pan", "speakers": "ring.csv"},
         "wfs": {"plugin": "pan", "speakers": "ring.csv", "method": "wfs"}}


def encode(address: str, *numbers: float) -> bytes:
    texts = (text.encode() for text in (address, "," + "f" * len(numbers)))
    return b"".join(text + bytes(4 - len(text) % 4) for text in texts) + struct.pack(f">{len(numbers)}f", *numbers)


def pose(kind: str, step: int) -> bytes:
    swing = math.sin(2 * math.pi * step / PER_SECOND)
    if kind == "binaural":
        return encode("/ypr", 60 * swing, 10 * swing, -5 * swing)
    return encode(f"/adm/obj/{step % SOURCES + 1}/aed", step % SOURCES * 20 - 150 + 20 * swing, 0, 1)


def measure(options: argparse.Namespace, folder: pathlib.Path, kind: str) -> None:
    sofa = {"sofa": os.path.abspath(options.sofa)} if options.sofa and kind == "binaural" else {}
    room: dict[str, object] = {"azimuth_deg": [20 * i - 150 for i in range(SOURCES)]}
    room.update({**NODES[kind], **sofa})
    nodes = {"sound": {"plugin": "oscillator", "channels": SOURCES, "hz": [100 * (i + 1) for i in range(SOURCES)]},
             "room": room}
    (folder / "p.yaml").write_text(json.dumps({"version": 1, "nodes": nodes, "osc": {"adm": "room"}}))
    run = [options.program, "run", folder / "p.yaml", "--backend", options.backend, "--osc", "0", "--context", "early",
           "--state", folder / f"{kind}.state"]
    with subprocess.Popen(run, stderr=subprocess.PIPE, text=True) as host, \
            socket.socket(type=socket.SOCK_DGRAM) as sender:
        assert host.stderr
        start = ""
        while "playing" not in start and host.poll() is None:
            start += host.stderr.readline()
        found = re.search(r"OSC on 127.0.0.1:(\d+)", start)
        assert found, start
        sender.connect(("127.0.0.1", int(found[1])))
        begin_s = time.monotonic()
        for step in range(round(options.seconds * PER_SECOND)):
            time.sleep(max(0, begin_s + step / PER_SECOND - time.monotonic()))
            sender.send(pose(kind, step))
        sender.send(encode("/host/status"))
        sender.settimeout(5)
        answer = sender.recv(65536)
        report = json.loads(answer[answer.index(b"{"):].rstrip(b"\0"))
        log = os.read(host.stderr.fileno(), 65536).decode() if select.select([host.stderr], [], [], 0)[0] else ""
        host.terminate()
    print(f"{kind}: {report['osc']['received'] - 1} poses, {report['late']} of {report['periods']} periods late, "
          f"{report['callback_us']['p50']:.0f} us at p50, {report['callback_us']['p999']:.0f} at p99.9, "
          f"{len(log.splitlines())} lines in the log\n{log}", end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("kinds", nargs="*", default=list(NODES), help=", ".join(NODES))
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--sofa", help="in place of the system's")
    options = parser.parse_args()
    os.environ["JACK_DEFAULT_SERVER"] = "warpjack-poses"
    jackd = ["jackd", "-n", "warpjack-poses", "-r", "-d", "dummy", "-r", "48000", "-p", "64"]
    with tempfile.TemporaryDirectory() as name, subprocess.Popen(jackd, stdout=subprocess.DEVNULL,
                                                                 stderr=subprocess.DEVNULL) as server:
        folder = pathlib.Path(name)
        (folder / "ring.csv").write_text("".join(f"{2 * math.cos(turn * math.pi / 32):f},"
                                                 f"{2 * math.sin(turn * math.pi / 32):f}\n" for turn in range(64)))
        time.sleep(1)
        try:
            for kind in options.kinds:
                measure(options, folder, kind)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
