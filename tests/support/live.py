"""A private JACK server, warpjack running on it, and a second client that plays and records."""

import contextlib
import fcntl
import os
import re
import subprocess
import sys
import tempfile

import numpy as np

from support import apart, osc
from support.program import PATIENCE_S, TOOLS, need_root, wait_until
from support.signals import RATE

# One server at a time in each /dev/shm, always under this name: jack2 keeps the slot of a killed server until its name
# is used again.
SERVER_NAME = "warpjack-test"


def end(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def quirks(*names):
    """The environment in which a client of a plain build meets these of tools/quirks.c."""
    return {"LD_PRELOAD": str(TOOLS / "quirks.so"), "QUIRKS": ",".join(names)}


class Rig(contextlib.ExitStack):
    """Owns every process of one live test."""

    def __init__(self, program, namespaces=()):
        """With `namespaces`, such as "mount" and "net", it is a host of its own, and takes no turn at the server."""
        super().__init__()
        self.program = program
        self.name = SERVER_NAME
        self.prefix = []
        if not namespaces:
            lock = apart.SHARED_MEMORY / f"{self.name}-{os.getuid()}.lock"
            fcntl.flock(self.enter_context(open(lock, "w")), fcntl.LOCK_EX)
        self.environment = {**os.environ, "JACK_DEFAULT_SERVER": self.name, "JACK_NO_AUDIO_RESERVATION": "1",
                            "JACK_NO_START_SERVER": "1"}
        self.server = None
        if namespaces:
            self.isolate([f"--{name}" for name in namespaces])

    def isolate(self, namespaces):
        need_root()
        script = "mount -t tmpfs none /dev/shm && echo && exec cat"
        self.holder = self.spawn(["unshare", *namespaces, "sh", "-c", script], stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE)
        assert self.holder.stdout.readline(), "cannot make namespaces"
        self.prefix = ["nsenter", "--target", str(self.holder.pid), *namespaces, f"--wd={self.program.folder}"]

    def spawn(self, command, environment=(), **options):
        process = subprocess.Popen([*self.prefix, *command], cwd=self.program.folder,
                                   env={**self.environment, **dict(environment)}, **options)
        self.callback(end, process)
        return process

    def tool(self, *command, check=True):
        def run(timeout_s):
            return subprocess.run([*self.prefix, *map(str, command)], env=self.environment, capture_output=True,
                                  text=True, timeout=timeout_s, check=check).stdout

        # libjack 1.9.21 can deadlock in closing a client just as another comes or goes, which is when tests poll.
        if command[0] == "jack_lsp":
            with contextlib.suppress(subprocess.TimeoutExpired):
                return run(10)
        return run(PATIENCE_S)

    def free_port(self):
        client = osc.Client()
        client.socket.close()
        return client.port

    def start_server(self, period=256, rate=RATE, synchronous=True, ports=512):
        """A synchronous server waits for its clients, and so loses nothing on a busy machine.

        Every client maps the buffers of all the ports that there may be, which costs more than most tests do.
        """
        mode = ["-S", "-t", "20000"] if synchronous else []
        self.server = self.spawn(["jackd", "-n", self.name, "-r", *mode, "-p", str(ports), "-d", "dummy", "-r",
                                  str(rate), "-p", str(period)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: self.server.poll() or "system:playback_2" in self.tool("jack_lsp", check=False), "jackd")
        assert self.server.returncode is None, "jackd did not start"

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
        loop = self.spawn([TOOLS / "jack_loop", "warpjack", str(len(signal)), str(outputs), str(frames),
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

    def __init__(self, rig, preset, arguments, environment=(), **options):
        self.rig = rig
        self.log_file = rig.enter_context(tempfile.NamedTemporaryFile())
        command = rig.program.command("run", preset, "--osc", "0", *arguments)
        self.process = rig.spawn(command, environment, stderr=self.log_file, **{"stdin": subprocess.DEVNULL, **options})
        self.port = self.osc = None
        rig.push(self.leave)

    def leave(self, failure, *_):
        if failure is None and self.process.returncode is None:
            self.quit()
        sys.stderr.write(self.log)

    @property
    def whole_log(self):
        with open(self.log_file.name, errors="replace") as file:
            return file.read()

    @property
    def log(self):
        """Without the one warning that depends on who runs the tests."""
        return re.sub(r".*RLIMIT_MEMLOCK.*\n", "", self.whole_log)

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

    def resident_kb(self):
        with open(f"/proc/{self.process.pid}/status") as file:
            return int(re.search(r"RssAnon:\s*(\d+)", file.read())[1])

    def wait_for_exit(self, code=0):
        assert self.process.wait(PATIENCE_S) == code, self.log

    def quit(self):
        self.process.terminate()
        self.wait_for_exit()
