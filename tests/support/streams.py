"""Stand-ins for front ends, written from their makers' formats. All of them stay on the loopback."""

import socket
import struct
import threading

import numpy as np

from support.live import Host
from support.program import PATIENCE_S, wait_until


def samples(*shape, seed=0):
    """Complex whole numbers that fit 16 bits, with no part 0."""
    parts = np.random.default_rng(seed).integers(1, 30000, (2, *shape))
    return (parts[0] - 1j * parts[1]).astype(np.complex64)


def ci16(frames):
    return frames.view(np.float32).astype("<i2").tobytes()


def two_lanes(frames):
    pairs = frames.reshape(-1, 2)
    return np.hstack([pairs.real, pairs.imag]).astype("<i2").tobytes()


def from_two_lanes(data):
    words = np.frombuffer(data, "<i2").reshape(-1, 4)
    return (words[:, :2] + 1j * words[:, 2:]).astype(np.complex64).ravel()


def packets(data, header, size=1456):
    head = {"none": lambda at: b"", "sequence": lambda at: struct.pack("<Q", at // size + 1),
            "dca1000": lambda at: struct.pack("<I", at // size + 1) + at.to_bytes(6, "little")}[header]
    return [head(at) + data[at:at + size] for at in range(0, len(data), size)]


def udp_socket(host="127.0.0.1"):
    opened = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    opened.bind((host, 0))
    return opened


def queued_bytes(port):
    with open("/proc/net/udp") as table:
        rows = [line.split() for line in table]
    return sum(int(row[4].split(":")[1], 16) for row in rows[1:] if int(row[1].split(":")[1], 16) == port)


def send_all(port, datagrams, host="127.0.0.1"):
    """Waits for the receiver now and then, so that a busy machine with small socket buffers loses nothing."""
    with udp_socket(host) as sender:
        for number, datagram in enumerate(datagrams):
            sender.sendto(datagram, ("127.0.0.1", port))
            if number % 32 == 31:
                wait_until(lambda: queued_bytes(port) == 0, "the receiver")


def port_of(host, words="listening on udp"):
    return int(host.wait_for_log(words + r"://[\d.]+:(\d+)")[1])


class Render(Host):
    """A render in the background, with a log that can be waited on."""

    def __init__(self, rig, preset, *arguments):
        self.rig = rig
        self.log_file = rig.enter_context(open(rig.program.folder / "render.log", "w"))
        self.process = rig.spawn(rig.program.command("render", preset, *arguments), stderr=self.log_file)


class Card:
    """The command port of a DCA1000. It answers with `statuses`, and is deaf to its first `unheard` commands."""

    def __init__(self, rig, statuses=(), unheard=0):
        self.socket = rig.enter_context(udp_socket("127.0.0.2"))
        self.address = "%s:%d" % self.socket.getsockname()
        self.commands = []
        self.socket.settimeout(PATIENCE_S)
        thread = threading.Thread(target=self.serve, args=(dict(statuses), unheard))
        thread.start()
        rig.callback(thread.join)
        rig.callback(self.socket.sendto, b"", self.socket.getsockname())

    def serve(self, statuses, unheard):
        for command, (host, _) in iter(lambda: self.socket.recvfrom(100), (b"", self.socket.getsockname())):
            head, code, length = struct.unpack_from("<3H", command)
            if (unheard := unheard - 1) < 0 and head == 0xA55A and command[6 + length:] == b"\xaa\xee":
                if (code, command[6:-2]) not in self.commands[-1:]:  # a slow answer brings the command again
                    self.commands.append((code, command[6:-2]))
                reply = struct.pack("<4H", 0xA55A, code, statuses.get(code, 0), 0xEEAA)
                self.socket.sendto(reply, (host, self.socket.getsockname()[1]))

    def wait_for(self, code):
        wait_until(lambda: code in dict(self.commands), f"the command {code}")
