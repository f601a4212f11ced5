"""`run --announce`, against an avahi-daemon and a D-Bus in a network of their own, which has only a loopback."""

import re
import shutil
import subprocess

import pytest

from support.live import Rig, end
from support.program import wait_until

pytestmark = [pytest.mark.full, pytest.mark.skipif(not shutil.which("avahi-browse"), reason="no Avahi")]
OPEN = ["--announce", "--osc", "0.0.0.0:9001", "--http", "0.0.0.0:8081"]


def browse(rig):
    found = rig.tool("avahi-browse", "--all", "--terminate", "--resolve", "--parsable", "--no-db-lookup", check=False)
    rows = [line.split(";") for line in found.splitlines() if line.startswith("=")]
    return {(re.sub(r"\\(\d{3})", lambda code: chr(int(code[1])), row[3]), row[4], int(row[8])) for row in rows}


def test_the_ports_are_announced_for_as_long_as_they_are_there(cpu):
    preset = cpu.preset({"level": {"plugin": "gain"}}, inputs=1)
    (cpu.folder / "avahi.conf").write_text("[server]\nuse-ipv6=no\n[publish]\npublish-workstation=no\n")
    daemon = ["avahi-daemon", "--file", "avahi.conf", "--no-drop-root", "--no-chroot", "--no-rlimits"]
    with Rig(cpu, ("mount", "net")) as rig:
        rig.environment["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/run/dbus/system_bus_socket"
        rig.tool("sh", "-c", "mount -t tmpfs none /run && mkdir /run/dbus && ip link set lo up")
        bus = rig.spawn(["dbus-daemon", "--system", "--nofork", "--print-address"], stdout=subprocess.PIPE)
        assert bus.stdout.readline()
        rig.start_server()
        for arguments, code, saying in (["--announce"], 2, "other machines can reach"), (OPEN, 1, "avahi-daemon"):
            refused = rig.launch(preset, *arguments)
            refused.wait_for_exit(code)
            assert saying in refused.log

        avahi = rig.spawn(daemon, stderr=subprocess.PIPE)
        assert any(b"startup complete" in line for line in avahi.stderr)
        other = rig.spawn(["avahi-publish", "-s", "warpjack", "_osc._udp", "7000"], stderr=subprocess.PIPE)
        assert b"Established" in other.stderr.readline()
        host = rig.launch(preset, *OPEN)
        host.wait_for_log("announced by mDNS as 'warpjack #2'")
        end(other)
        ours = {("warpjack #2", "_osc._udp", 9001), ("warpjack #2", "_oscjson._tcp", 8081)}
        wait_until(lambda: browse(rig) == ours, "both services")

        end(avahi)
        host.wait_for_log("not announced")
        rig.spawn(daemon)
        wait_until(lambda: browse(rig) == ours, "both services again")
        host.quit()
        wait_until(lambda: not browse(rig), "them to be withdrawn")
