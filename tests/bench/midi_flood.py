"""Floods a live synthesiser with notes at 64 frames, and prints the callback's time and the late periods."""

import argparse
import json
import os
import pathlib
import subprocess
import tempfile
import time

PERIOD, PERIODS = 64, 1000
PRESET = "{version: 1, nodes: {synth: {plugin: oscillator, voices: %d, shape: saw}}, midi: {connect: 'keys:out'}}"


def write_score(in_period: int) -> str:
    """Notes on every channel, half of them note-offs, spread over each period's frames."""
    return "".join(f"at {i * PERIOD // in_period} {0x80 + i % 32} {30 + i * 7 % 61} 100\n"
                   for i in range(in_period * PERIODS))


def flood(options: argparse.Namespace, folder: str, voices: int, in_period: int) -> None:
    preset, stats = pathlib.Path(folder, "synth.yaml"), pathlib.Path(folder, "stats.json")
    preset.write_text(PRESET % voices)
    run = [options.program, "run", preset, "--backend", options.backend, "--osc", "off", "--stats", stats]
    with subprocess.Popen([options.jack_midi, "keys", "0", os.devnull], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as keys:
        assert keys.stdin and keys.stdout and keys.stdout.readline()
        keys.stdin.write(write_score(in_period))
        with subprocess.Popen(run, stderr=subprocess.PIPE, text=True) as host:
            assert host.stderr and any("playing" in line for line in host.stderr)
            print("play", PERIODS * PERIOD, file=keys.stdin, flush=True)
            keys.stdout.readline()
            host.terminate()
    report = json.loads(stats.read_text())
    print(f"{voices:3} voices, {in_period:4} messages a period: {report['late']} of {report['periods']} late, "
          f"{report['callback_us']['p50']:.0f} us at p50, {report['callback_us']['max']:.0f} at most", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("jack_midi", help="the tests' client of that name")
    parser.add_argument("--backend", default="cuda")
    options = parser.parse_args()
    os.environ["JACK_DEFAULT_SERVER"] = "warpjack-flood"
    jackd = ["jackd", "-n", "warpjack-flood", "-r", "-d", "dummy", "-r", "48000", "-p", str(PERIOD)]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(jackd, stdout=subprocess.DEVNULL) as server:
        time.sleep(1)
        try:
            for voices, in_period in (32, 1), (32, 1024), (256, 1024):
                flood(options, folder, voices, in_period)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
