"""The child processes that run plugins."""

import contextlib
import pathlib

RECKLESS = {"plugin": "reckless"}


def read_state_and_parent(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state, parent, *_ = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        return state, int(parent)
    return "Z", 0


def is_running(pid):
    return read_state_and_parent(pid)[0] != "Z"


def children(process):
    pids = sorted(int(path.name) for path in pathlib.Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if read_state_and_parent(pid)[1] == process.pid and is_running(pid)]
