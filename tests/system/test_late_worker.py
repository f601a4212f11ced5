"""A worker of `convolve` that does not get to run."""

import contextlib
import ctypes
import os
import pathlib

import pytest

from support.program import wait_until


@contextlib.contextmanager
def held(thread):
    """Stops one thread, as a debugger does."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.ptrace(seize, thread, None, None) != 0:
        pytest.skip(f"cannot trace a child: {os.strerror(ctypes.get_errno())}")
    assert libc.ptrace(interrupt, thread, None, None) == 0
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        assert libc.ptrace(detach, thread, None, None) == 0


def test_periods_without_a_workers_taps_count_as_late(cpu, cpu_rig):
    cpu_rig.start_server(256, 192000)
    preset = cpu.preset({"room": {"plugin": "convolve", "noise": {"seconds": 0.2}}}, inputs=16)
    host = cpu_rig.launch(preset, environment={"WARPJACK_THREADS": "2"})
    host.wait_for_sound()
    names = pathlib.Path(f"/proc/{host.process.pid}/task").glob("*/comm")
    with held(next(int(path.parent.name) for path in names if path.read_text() == "worker\n")):
        wanted = host.osc.status()["worker_late"] + 300
        wait_until(lambda: host.osc.status()["worker_late"] > wanted, "the periods to be counted")
        assert host.osc.status()["late"] >= wanted
    host.wait_for_log("a worker was late")
