"""A small OSC client, written from the 1.0 specification."""

import json
import select
import socket
import struct

from support.program import PATIENCE_S

FORMATS = {"i": ">i", "f": ">f", "h": ">q", "d": ">d"}


def pad(text):
    raw = text.encode()
    return raw + b"\0" * (4 - len(raw) % 4)


def encode(address, *values, tags=None):
    tags = tags or "".join({int: "i", float: "f", str: "s"}[type(value)] for value in values)
    data = [pad(value) if tag == "s" else struct.pack(FORMATS[tag], value) for tag, value in zip(tags, values)]
    return pad(address) + pad("," + tags) + b"".join(data)


def bundle(*packets, at=None):
    """`at` is a time as time.time() gives it."""
    tag = 1 if at is None else int((at + 2208988800) * 2 ** 32) % 2 ** 64
    return pad("#bundle") + struct.pack(">Q", tag) + b"".join(struct.pack(">i", len(p)) + p for p in packets)


def decode(packet):
    def take_string():
        nonlocal packet
        raw = packet[:packet.index(b"\0")]
        packet = packet[len(raw) // 4 * 4 + 4:]
        return raw.decode(errors="replace")

    address, values = take_string(), []
    for tag in take_string()[1:]:
        assert tag in "ifs", "only the types that Pure Data reads may be sent"
        if tag == "s":
            values.append(take_string())
        else:
            values.append(struct.unpack(FORMATS[tag], packet[:4])[0])
            packet = packet[4:]
    return address, values


class Client:
    def __init__(self, port=None, host="127.0.0.1"):
        self.server = ("127.0.0.1", port)
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)  # a subscriber's readouts pile up
        self.socket.bind((host, 0))
        self.socket.settimeout(PATIENCE_S)
        self.port = self.socket.getsockname()[1]

    def send_raw(self, packet):
        self.socket.sendto(packet, self.server)

    def send(self, address, *values, tags=None):
        self.send_raw(encode(address, *values, tags=tags))

    def receive(self):
        return decode(self.socket.recv(65536))

    def expect(self, wanted):
        """The values of the next message on an address. An error on the way fails the test."""
        while True:
            address, values = self.receive()
            if address == wanted:
                return values
            assert address != "/host/error", values

    def get(self, address):
        self.send(address)
        return self.expect(address)

    def command(self, address, *values):
        """Sends a message, and waits until it is done."""
        self.send(address, *values)
        assert self.expect("/host/done") == [address]

    def refused(self, address, *values, tags=None):
        """Sends a message that must be refused, and returns the reason."""
        self.send(address, *values, tags=tags)
        echoed, reason = self.expect("/host/error")
        assert echoed == address
        return reason

    def drain(self):
        """The messages that have come so far, in order."""
        waiting = []
        while select.select([self.socket], [], [], 0)[0]:  # or a full socket would lose the answer
            waiting.append(self.receive())
        self.send("/host/status")
        return waiting + list(iter(lambda: (message := self.receive())[0] != "/host/status" and message, False))

    def status(self):
        return json.loads(self.get("/host/status")[0])
