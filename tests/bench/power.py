"""Measures what launching ahead costs in the GPU's power, and shows that a frozen server leaves the GPU idle."""

import argparse
import pathlib
import signal
import statistics
import subprocess
import tempfile
import time

SERVER = "warpjack-power"
PRESET = "{version: 1, inputs: 64, nodes: {level: {plugin: gain}, safety: {plugin: limiter}}}"


def report(name: str) -> None:
    """The card averages its power over a second, so it is given time to settle."""
    time.sleep(2)
    query = ["nvidia-smi", "--id=0", "--query-gpu=power.draw,utilization.gpu", "--format=csv,noheader,nounits"]
    rows = [subprocess.check_output(query, text=True).split(",") for _ in range(9)]
    watts, busy = (statistics.median(map(float, column)) for column in zip(*rows))
    print(f"{name:28} {watts:6.1f} W, busy {busy:3.0f}%", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    program = parser.parse_args().program
    jackd = ["jackd", "-n", SERVER, "-r", "-d", "dummy", "-r", "48000", "-p", "64"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(jackd, stdout=subprocess.DEVNULL) as server:
        preset = pathlib.Path(folder, "power.yaml")
        preset.write_text(PRESET)
        for launch in "in-period", "ahead":
            options = ["--backend", "cuda", "--server", SERVER, "--osc", "off", "--launch", launch]
            with subprocess.Popen([program, "run", preset, *options]) as host:
                time.sleep(2)
                report(launch)
                server.send_signal(signal.SIGSTOP)
                report(f"{launch}, server frozen")
                server.send_signal(signal.SIGCONT)
                host.terminate()
        server.terminate()


if __name__ == "__main__":
    main()
