#!/usr/bin/env python3
"""Shows that memory stays flat over a long stream: the peak after the usual length, and after ten times as much.

    tests/bench/stream_memory.py build/warpjack [MEGABYTES [OPTION...]]

A stand-in for a DCA1000 drops and swaps some packets, and starts over after each length. The frames go through range,
doppler and cfar to a table, and the maps to a ZeroMQ socket. The options are for `warpjack run`.
"""

import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time

PRESET = """version: 1
nodes:
  radar: {plugin: receive, url: "udp://:0", header: dca1000, layout: dca1000, format: ci16_le, shape: [4, 256],
          interval_ms: 0.1}
  profiles: {plugin: range, waveform: stepped, start_hz: 77e9, step_hz: 4e6}
  map: {plugin: doppler, pulses: 128}
  share: {plugin: send, url: "zmq://:0", wait_s: 0}
  targets: {plugin: cfar, from: map}
  log: {plugin: write, file: targets.csv}
"""
PAYLOAD = 1456
PACKETS_PER_S = 20000


def play(port: int, packets: int) -> None:
    noise = [os.urandom(PAYLOAD) for _ in range(1009)]
    start = time.monotonic()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as card:
        for count in range(packets):
            number = count ^ 1 if count % 100 < 2 else count
            header = struct.pack("<I", number + 1) + (number * PAYLOAD).to_bytes(6, "little")
            if count % 1000 != 500:
                card.sendto(header + noise[number % len(noise)], ("127.0.0.1", port))
            if count % 50 == 0:
                time.sleep(max(0, start + count / PACKETS_PER_S - time.monotonic()))


def main(program: str, megabytes: str = "100", *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/radar.yaml", "w") as file:
            file.write(PRESET)
        run = subprocess.Popen([os.path.abspath(program), "run", "radar.yaml", "--osc", "off", *options], cwd=folder,
                               stderr=subprocess.PIPE, text=True)
        assert run.stderr
        log = ""
        while "playing" not in log:
            if not (line := run.stderr.readline()):
                sys.exit(log)
            log += line
        for length in range(1, 11):
            play(int(re.findall(r"udp://[\d.]+:(\d+)", log)[0]), int(float(megabytes) * 1e6 / PAYLOAD))
            with open(f"/proc/{run.pid}/status") as file:
                peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", file.read())[0])
            print(f"after {length * float(megabytes):g} MB: a peak of {peak_kb / 1000:.1f} MB", flush=True)
        run.terminate()
        print(run.communicate()[1], end="")
        sys.exit(run.returncode)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
