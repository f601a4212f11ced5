"""Compares the CPU time of `bench moving --small` with that of SSR's ssr-brs, on the same responses and period.

Both play on a synchronous JACK server of this script's own, which waits for a client that is slow. It needs the
packages soundscaperenderer-nox and python3-websocket, 5 GB of memory and some minutes. SSR opens its control port on
every network interface, so give the script a network of its own:

    sudo unshare -n sh -c 'ip link set lo up; python3 tests/bench/ssr.py'
"""

import argparse
import contextlib
import ctypes
import json
import os
import pathlib
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np
import websocket  # type: ignore[import]

ROOT = pathlib.Path(__file__).resolve().parents[2]
SERVER, PORT = "warpjack-ssr", 47110
RATE, SOURCES, SETS, TAPS, FADE = 48000, 8, 360, 96000, 240


def save_responses(path: pathlib.Path) -> None:
    """The workload's own, as src/plugins/audio/convolve/noise.h makes them, in SSR's 720 channels."""
    def scramble(bits: "np.typing.NDArray[np.uint64]") -> "np.typing.NDArray[np.uint64]":
        for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb), (31, 1):
            bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
        return bits

    decay, taps = np.log(1000) / TAPS, np.arange(TAPS, dtype=np.uint64)
    envelope = np.sqrt(-3 * np.expm1(-2 * decay) / SOURCES) * np.exp(-decay * taps)
    samples = np.empty((TAPS, 2 * SETS), "<f4")
    for channel in range(2 * SETS):
        places = (taps + np.uint64((channel << 32) + 1)) * np.uint64(0x9e3779b97f4a7c15)
        bits = scramble(scramble(np.ones(1, np.uint64)) + places)
        samples[:, channel] = envelope * ((bits >> np.uint64(40)) * 2.0 ** -23 - 1)
    frame_bytes = 4 * 2 * SETS
    path.write_bytes(struct.pack("<4sI4s4sIHHIIHH4sI", b"RIFF", 36 + samples.nbytes, b"WAVE", b"fmt ", 16, 3, 2 * SETS,
                                 RATE, RATE * frame_bytes, frame_bytes, 32, b"data", samples.nbytes)
                     + samples.tobytes())


@contextlib.contextmanager
def running(*command: str, folder: pathlib.Path | None = None) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.2)


def list_ports(prefix: str) -> list[str]:
    return subprocess.run(["jack_lsp", prefix], capture_output=True, text=True).stdout.split()


class Player:
    """A JACK client that plays noise into SSR, listens to its left ear, and turns its head by a degree in each fade."""

    def __init__(self, pid: int, period: int) -> None:
        self.pid, self.frames, self.power, self.is_turning = pid, 0, 0.0, False
        self.control = websocket.create_connection(f"ws://127.0.0.1:{PORT}", subprotocols=["ssr-json"])
        self.noise = np.random.default_rng(1).uniform(-1, 1, (4099, period)).astype(np.float32)
        self.jack = jack = ctypes.CDLL("libjack.so.0")
        jack.jack_client_open.restype = jack.jack_port_register.restype = ctypes.c_void_p
        jack.jack_port_get_buffer.restype = ctypes.POINTER(ctypes.c_float)
        self.client = ctypes.c_void_p(jack.jack_client_open(b"player", 1, None))
        self.ports = [ctypes.c_void_p(jack.jack_port_register(self.client, name, b"32 bit float mono audio",
                                                              ctypes.c_ulong(flags), ctypes.c_ulong(0)))
                      for name, flags in [(b"out", 2), (b"in", 1)]]
        self.callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p)(self.process)
        jack.jack_set_process_callback(self.client, self.callback, None)
        jack.jack_activate(self.client)
        for source, sink in [*(("player:out", port) for port in list_ports("ssr:in")), ("ssr:out_1", "player:in")]:
            # SSR is inactive until it has loaded its last source.
            wait_until(lambda: not jack.jack_connect(self.client, source.encode(), sink.encode()), sink)

    def process(self, frames: int, _: int) -> int:
        played, heard = (np.ctypeslib.as_array(self.jack.jack_port_get_buffer(port, frames), (frames,))
                         for port in self.ports)
        self.power += float(heard @ heard)
        played[:] = self.noise[self.frames // frames % len(self.noise)]
        self.frames += frames
        if self.is_turning and self.frames % FADE < frames:
            half = np.radians(self.frames // FADE % SETS) / 2
            self.control.send(json.dumps(["state", {"ref-rot": [0, 0, np.sin(half), np.cos(half)]}]))
        return 0

    def snapshot(self) -> tuple[int, float, int]:
        """SSR's main thread does no audio and may spin on its keyboard, so its time is left out."""
        threads = [path.read_text().rsplit(")", 1)[1].split()
                   for path in pathlib.Path(f"/proc/{self.pid}").glob("task/*/stat")
                   if path.parent.name != str(self.pid)]
        return self.frames, self.power, sum(int(fields[11]) + int(fields[12]) for fields in threads)

    def play(self, seconds: float) -> tuple[float, float]:
        """SSR's CPU time for a second of sound, and the power of that sound."""
        start = self.snapshot()
        wait_until(lambda: self.frames >= start[0] + seconds * RATE, "SSR to play")
        frames, power, ticks = (end - first for first, end in zip(start, self.snapshot()))
        return ticks / os.sysconf("SC_CLK_TCK") * RATE / frames, power / frames


def time_ssr(options: argparse.Namespace, folder: pathlib.Path) -> tuple[float, float]:
    """With a still head, and with one that turns. One thread takes the least CPU time."""
    save_responses(folder / "sets.wav")
    sources = "".join(f'<source name="s{n}" properties_file="sets.wav"><port>{n + 1}</port><position x="0" y="1"/>'
                      "</source>" for n in range(SOURCES))
    (folder / "scene.asd").write_text(f'<asdf version="0.1"><scene_setup>{sources}</scene_setup></asdf>')
    with running(options.ssr, "--name=ssr", "--threads=1", f"--websocket-server={PORT}", "--input-prefix=none:",
                 "scene.asd", folder=folder) as ssr:
        wait_until(lambda: ssr.poll() is not None or len(list_ports("ssr:in")) == SOURCES, "SSR to load")
        if ssr.poll() is not None:
            raise SystemExit("SSR has ended")
        player = Player(ssr.pid, options.period)
        try:
            wait_until(lambda: player.power > 0, "SSR to sound")
            costs = []
            for player.is_turning in False, True:
                player.play(TAPS / RATE)
                cost, power = player.play(options.seconds)
                if not 1 < power < 6:  # eight times a third, from equal sources
                    raise SystemExit(f"SSR's output has a power of {power:.3g}, so it is not doing the work")
                costs.append(cost)
        finally:
            player.jack.jack_client_close(player.client)
    return costs[0], costs[1]


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server and SSR end too
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=os.environ.get("WARPJACK", str(ROOT / "build/warpjack")))
    parser.add_argument("--ssr", default="ssr-brs.nox")
    parser.add_argument("--period", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=4, help="of sound, once the histories are full")
    options = parser.parse_args()

    os.environ.update(JACK_DEFAULT_SERVER=SERVER, JACK_NO_AUDIO_RESERVATION="1", JACK_NO_START_SERVER="1")
    with (running("jackd", "-n", SERVER, "-r", "-S", "-t", "20000", "-d", "dummy", "-r", str(RATE), "-p",
                  str(options.period)), tempfile.TemporaryDirectory() as folder):
        wait_until(lambda: bool(list_ports("system:")), "jackd")
        ours = json.loads(subprocess.check_output([options.program, "bench", "moving", "--small", "--backend", "cpu",
                                                   "--duration", str(options.seconds + TAPS / RATE), "--json"]))
        still, turning = time_ssr(options, pathlib.Path(folder))
    print(f"warpjack {ours['cpu_per_second']:.3f} ({ours['error_db']:.0f} dB, {ours['moves_per_second']:.0f} moves a "
          f"second)  ssr-brs {turning:.3f} ({still:.3f} with a still head)  "
          f"ratio {turning / ours['cpu_per_second']:.2f}")


if __name__ == "__main__":
    main()
