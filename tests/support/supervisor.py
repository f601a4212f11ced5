"""Runs warpjack as systemd would, and reads what it reports."""

import select
import socket

from support.program import PATIENCE_S, wait_until


class Supervised:
    def __init__(self, rig, nodes):
        self.socket = rig.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.socket.bind("")  # an abstract name, since the test's folder may be too long for one
        self.socket.settimeout(PATIENCE_S)
        environment = {"NOTIFY_SOCKET": "@" + self.socket.getsockname()[1:].decode(), "WATCHDOG_USEC": "400000"}
        self.host = rig.launch(rig.program.preset(nodes), "--wait", "forever", environment=environment)

    def until(self, wanted):
        """The messages before this one."""
        messages = []
        wait_until(lambda: self.receive(messages) == wanted, wanted)
        return messages[:-1]

    def until_silent_after(self, wanted):
        """A busy machine can look stuck for one check, so a message counts only if five checks add nothing to it."""
        messages = []
        wait_until(lambda: self.receive(messages) == wanted and not select.select([self.socket], [], [], 0.5)[0],
                   f"silence after {wanted}")

    def receive(self, messages):
        messages.append(self.socket.recv(1000).decode())
        return messages[-1]
