"""Gives a test worker a /dev/shm and a loopback of its own, so that live tests can run side by side.

A name for each JACK server would not do. All of a user's servers share a database in /dev/shm, and one that stops
deletes it under the clients of the others. And a host goes on sending to a port that another test may have taken.
"""

import contextlib
import ctypes
import fcntl
import os
import pathlib
import socket
import struct
import tempfile

from support.program import PROGRAM, ROOT

SHARED_MEMORY = pathlib.Path("/dev/shm")
CLONE_NEWNS, CLONE_NEWNET, MS_REC, MS_SLAVE, SIOCSIFFLAGS, IFF_UP = 0x20000, 0x40000000, 0x4000, 0x80000, 0x8914, 1
NETWORK = "/proc/thread-self/ns/net"

libc = ctypes.CDLL(None)
machines_network = os.open(NETWORK, os.O_RDONLY)


def mount(kind, folder, flags):
    return libc.mount(kind, bytes(folder), kind, ctypes.c_ulong(flags), None) == 0


def move_apart():
    """Returns whether that was allowed, which takes root. It holds for this thread, and for all that it starts."""
    needed = [ROOT, PROGRAM, pathlib.Path(tempfile.gettempdir()).resolve()]
    if any(path.is_relative_to(SHARED_MEMORY) for path in needed) or libc.unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        return False
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return mount(None, b"/", MS_REC | MS_SLAVE) and mount(b"tmpfs", SHARED_MEMORY, 0)


@contextlib.contextmanager
def on_the_machines_network():
    with open(NETWORK) as own:
        is_apart = not os.path.sameopenfile(own.fileno(), machines_network)
        assert not is_apart or libc.setns(machines_network, CLONE_NEWNET) == 0
        try:
            yield
        finally:
            assert not is_apart or libc.setns(own.fileno(), CLONE_NEWNET) == 0
