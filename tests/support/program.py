"""Runs the program under test in a scratch folder."""

import functools
import json
import os
import pathlib
import shutil
import subprocess
import time

import numpy as np
import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAM = pathlib.Path(os.environ.get("WARPJACK", ROOT / "build/warpjack")).resolve()
IS_BUNDLE = PROGRAM.parent.name == "bin"
TOOLS = pathlib.Path(os.environ.get("WARPJACK_TEST_TOOLS", PROGRAM.parent / "tests")).resolve()
DATA = pathlib.Path(os.environ.get("WARPJACK_TEST_DATA", ROOT / "../shared/data")).resolve()
PATIENCE_S = float(os.environ.get("WARPJACK_TEST_PATIENCE", 120))  # only a hang should ever reach this


@functools.cache
def has_gpu():
    """Asks the driver, so that a broken CUDA module fails its tests and does not skip them."""
    try:
        return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    except FileNotFoundError:
        return False


def need_root():
    if os.getuid() != 0:
        pytest.skip("it takes root to make namespaces")


def tool(*command, patience_s=2 * PATIENCE_S, **options):
    """Runs another program, which must succeed, and returns what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=patience_s, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-8000:]
    return done.stdout


def install(prefix):
    """Installs the program under test, and moves that installation to `prefix`."""
    if IS_BUNDLE:
        for part in ("bin", "include", "lib", "share", "presets"):
            shutil.copytree(ROOT / part, prefix / part)
        return
    tool("meson", "install", "--no-rebuild", "-C", PROGRAM.parent, "--destdir", prefix.parent / "staged")
    next((prefix.parent / "staged").rglob("bin")).parent.rename(prefix)


def measured(name):
    """A file of the measured data, which is not part of the repository."""
    if not (DATA / name).exists():
        pytest.skip(f"no measured data: {name} is not under WARPJACK_TEST_DATA")
    return DATA / name


def example(name):
    """A preset that comes with the measured data."""
    return measured(f"../examples/{name}.yaml")


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def to_json(value):
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else str(value)


class Program:
    def __init__(self, folder, backend, path=PROGRAM):
        self.path = path
        self.folder = folder
        self.backend = backend

    def preset(self, nodes, name="preset.yaml", **top):
        """Writes a preset as JSON, which is YAML too."""
        path = self.folder / name
        path.write_text(json.dumps({"version": 1, **top, "nodes": nodes}, indent=1, default=to_json))
        return path

    def command(self, *arguments):
        words = [str(word) for word in (self.path, *arguments)]
        if arguments and arguments[0] in ("run", "render", "check", "bench") and "--backend" not in words:
            words[2:2] = ["--backend", self.backend]
        return words

    def run(self, *arguments, code=0, wrapper=(), **options):
        done = subprocess.run([*wrapper, *self.command(*arguments)], cwd=self.folder, capture_output=True,
                              text=True, timeout=PATIENCE_S, stdin=subprocess.DEVNULL, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def refuses(self, *arguments, saying, code=2, **options):
        """The command must give one message with these words in it, and leave the folder as it was."""
        before = self.files()
        done = self.run(*arguments, code=code, **options)
        assert len(done.stderr.splitlines()) == 1 and not done.stdout, done.stderr
        for words in [saying] if isinstance(saying, str) else saying:
            assert words in done.stderr
        assert self.files() == before

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def render(self, preset, signal=None, *arguments):
        """Renders [channel][sample] through a preset, or through nodes, and returns the same."""
        if isinstance(preset, dict):
            preset = self.preset(preset, inputs=0 if signal is None else len(signal))
        if signal is not None:
            np.save(self.folder / "input.npy", np.asarray(signal, np.float32))
            arguments = ("-i", "input.npy", *arguments)
        self.run("render", preset, "-o", "output.npy", *arguments)
        return self.load("output.npy")

    def load(self, name):
        return np.load(self.folder / name)
