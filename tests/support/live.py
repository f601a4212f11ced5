"""A private JACK server, warpjack running on it, and a second client that plays and records."""

import contextlib
import fcntl
import os
import re
import subprocess
import tempfile

import numpy as np

from support import osc
from support.program import PATIENCE_S, TOOLS, wait_until
from support.signals import RATE

# jack2 has eight slots, and a server that was killed keeps its own until its name is used again.
SERVER_NAMES = [f"warpjack-test-{n}" for n in range(6)]


def end(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def open_lock(name):
    return open(os.path.join(tempfile.gettempdir(), f"{name}-{os.getuid()}.lock"), "w")


@contextlib.contextmanager
def only_one_joining():
    """Clients of one name that join at the same moment collide in jack2, even on different servers."""
    with open_lock("warpjack-test-tools") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def claim_server_name():
    """A name that no other test is using, and the open lock that keeps it so."""
    for name in SERVER_NAMES:
        lock = open_lock(name)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return name, lock
        except BlockingIOError:
            lock.close()
    return None


class Rig(contextlib.ExitStack):
    """Owns every process of one live test."""

    def __init__(self, program):
        super().__init__()
        self.program = program
        self.name, lock = wait_until(claim_server_name, "a free server name")
        self.enter_context(lock)
        self.client_name = self.name.replace("warpjack-test-", "host")
        self.environment = {**os.environ, "JACK_DEFAULT_SERVER": self.name, "JACK_NO_AUDIO_RESERVATION": "1",
                            "JACK_NO_START_SERVER": "1"}
        self.server = None

    def spawn(self, command, environment=(), **options):
        process = subprocess.Popen(command, cwd=self.program.folder, env={**self.environment, **dict(environment)},
                                   **options)
        self.callback(end, process)
        return process

    def tool(self, *command, check=True):
        with only_one_joining():
            return subprocess.run([str(word) for word in command], env=self.environment, capture_output=True,
                                  text=True, timeout=PATIENCE_S, check=check).stdout

    def start_server(self, period=256, rate=RATE, synchronous=True):
        """A synchronous server waits for its clients, and so loses nothing on a busy machine."""
        mode = ["-S", "-t", "20000"] if synchronous else []
        self.server = self.spawn(["jackd", "-n", self.name, "-r", *mode, "-d", "dummy", "-r", str(rate), "-p",
                                  str(period)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: "system:playback_2" in self.tool("jack_lsp", check=False), "jackd")

    def launch(self, preset, *arguments, **options):
        return Host(self, preset, arguments, **options)

    def play(self, preset, *arguments, period=256, **options):
        """Starts warpjack on a loss-free stream, and waits until it plays."""
        if not self.server:
            self.start_server(period)
        host = self.launch(preset, "--deadline", "none", *arguments, **options)
        host.wait_for_sound()
        return host

    @contextlib.contextmanager
    def recording(self, signal, outputs, frames, repeat=True):
        """Plays a signal around the body of a `with`, and for `frames` more. Then the list holds the result."""
        folder, result = self.program.folder, []
        np.asarray(signal, np.float32).T.tofile(folder / "played.raw")
        loop = self.spawn([TOOLS / "jack_loop", self.client_name, str(len(signal)), str(outputs), str(frames),
                           "repeat" if repeat else "once", "played.raw", "recorded.raw"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert loop.stdout.readline() == b"started\n"
        yield result
        loop.communicate(timeout=PATIENCE_S)
        assert loop.returncode == 0
        if outputs:
            result.append(np.fromfile(folder / "recorded.raw", np.float32).reshape(-1, outputs).T)

    def loop(self, signal, outputs, frames):
        """Plays a signal once, and returns `frames` of what came back from its first sample on."""
        with self.recording(signal, outputs, frames, repeat=False) as result:
            pass
        return result[0][:, :frames] if outputs else None


class Host:
    """One `warpjack run`."""

    def __init__(self, rig, preset, arguments, environment=()):
        self.rig = rig
        self.log_file = rig.enter_context(tempfile.NamedTemporaryFile())
        command = rig.program.command("run", preset, "--osc", "0", "--name", rig.client_name, *arguments)
        self.process = rig.spawn(command, environment, stdin=subprocess.DEVNULL, stderr=self.log_file)
        self.port = self.osc = None
        rig.push(lambda failure, *_: None if failure or self.process.returncode is not None else self.quit())

    @property
    def log(self):
        with open(self.log_file.name, errors="replace") as file:
            return file.read()

    def wait_for_log(self, pattern):
        def look():
            has_ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not has_ended, self.log
            return found
        return wait_until(look, f"'{pattern}' in the log")

    def wait_for_sound(self):
        self.wait_for_log("playing")
        if found := re.search(r"OSC on 127.0.0.1:(\d+)", self.log):
            self.port = int(found[1])
            self.osc = self.client()

    def client(self):
        client = osc.Client(self.port)
        self.rig.enter_context(client.socket)
        return client

    def wait_for_periods(self, count):
        wanted = self.osc.status()["periods"] + count
        wait_until(lambda: self.osc.status()["periods"] >= wanted, "more periods")

    def wait_for_exit(self, code=0):
        assert self.process.wait(PATIENCE_S) == code, self.log

    def quit(self):
        self.process.terminate()
        self.wait_for_exit()
