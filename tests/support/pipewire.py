"""A private PipeWire with WirePlumber and its own D-Bus, from the files that scripts/pipewire unpacks."""

import json
import os
import pathlib
import shutil
import subprocess
import tempfile

import numpy as np
import pytest

from support.live import Rig, end
from support.program import PATIENCE_S, ROOT, TOOLS, wait_until

VERSIONS = ["0.3.65", "1.4"]

BUS = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""

# What a desktop's user may do: no real-time priority but through rtkit.
WITHOUT_PRIORITY = ["prlimit", "--rtprio=0", "--nice=0", "setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice"]


class PipeWireRig(Rig):
    """Its JACK clients reach PipeWire, as under pw-jack. It has no sound card, and sees none of the machine's."""

    def __init__(self, program, version):
        self.usr = ROOT / "build-pipewire" / version / "usr"
        if not self.usr.exists():
            pytest.skip(f"no PipeWire {version}: scripts/pipewire unpacks it, on Debian 12")
        super().__init__(program, ["mount"])
        self.tool("sh", "-ec",
                  'for path in /dev/snd /run/pipewire; do [ ! -d $path ] || mount -t tmpfs none $path; done')
        # Its sockets need a short path, and one that other users can follow.
        self.home = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.manager = None
        libraries = next(self.usr.glob("lib/*/pipewire-0.3")).parent
        self.libraries, self.libjack = str(libraries), str(libraries / "pipewire-0.3/jack")
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("JACK_", "PIPEWIRE_", "XDG_", "DBUS_", "DISPLAY"))}
        self.environment = inherited | {name: str(value) for name, value in {
            "HOME": self.home, "XDG_RUNTIME_DIR": self.home, "JACK_NO_START_SERVER": 1,
            "PATH": f"{self.home}/bin:{self.usr}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{self.libjack}:{self.libraries}",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.home}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.home}/bus",
            "SPA_PLUGIN_DIR": libraries / "spa-0.2", "PIPEWIRE_MODULE_DIR": libraries / "pipewire-0.3",
            "PIPEWIRE_CONFIG_DIR": self.usr / "share/pipewire",
            "WIREPLUMBER_MODULE_DIR": next(libraries.glob("wireplumber-*")),
            "WIREPLUMBER_CONFIG_DIR": self.usr / "share/wireplumber",
            "WIREPLUMBER_DATA_DIR": self.usr / "share/wireplumber"}.items()}

        (self.home / "bin").mkdir()
        launcher = pathlib.Path(shutil.copy(self.usr / "bin/pw-jack", self.home / "bin"))
        launcher.write_text(launcher.read_text().replace("/usr/${LIB}", self.libraries))
        (self.home / "bus.conf").write_text(BUS.format(self.home / "bus"))
        self.start_daemon("dbus-daemon", "--nofork", f"--config-file={self.home}/bus.conf")
        wait_until((self.home / "bus").exists, "D-Bus")

    def start_daemon(self, *command):
        return self.spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def start_server(self, period=256, ids_spent=0):
        self.server = self.start_daemon("pipewire")
        wait_until(lambda: self.tool("pw-cli", "info", 0, check=False), "PipeWire")
        for _ in range(0, ids_spent, 2000):  # each is a round trip, and all at once could outlast our patience
            self.tool(TOOLS / "jack_listen", "--spend", 2000)
        self.manager = self.start_daemon("wireplumber")
        self.set_clock("quantum", period)

    def stop_server(self, signal):
        self.server.send_signal(signal)
        self.server.wait()
        end(self.manager)

    def start_service(self, name, *command):
        self.start_daemon(*command)
        wait_until(lambda: name in self.tool("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus",
                                             "/", "org.freedesktop.DBus.ListNames"), name)

    def start_rtkit(self):
        """Whatever is started after this can get real-time priority only from rtkit."""
        self.home.chmod(0o711)  # polkitd reaches the bus as a user of its own
        self.tool("mount", "--bind", self.usr / "share/polkit-1/actions", "/usr/share/polkit-1/actions")
        self.start_service("PolicyKit1", "/usr/lib/polkit-1/polkitd", "--no-debug")
        self.start_service("RealtimeKit1", self.usr / "libexec/rtkit-daemon", "--no-drop-privileges", "--no-chroot",
                           "--no-canary", "--no-limit-resources")
        self.prefix = [*self.prefix, *WITHOUT_PRIORITY]

    def set_clock(self, what, value):
        self.tool("pw-metadata", "-n", "settings", 0, f"clock.force-{what}", value)

    def plug(self, name="card", priority=1000):
        """Adds a stereo device. WirePlumber makes the one of the highest priority the default."""
        self.tool("pw-cli", "create-node", "adapter", json.dumps({
            "factory.name": "support.null-audio-sink", "media.class": "Audio/Sink", "node.name": name,
            "audio.position": "FL,FR", "priority.session": priority, "priority.driver": priority,
            "object.linger": True}))
        wait_until(lambda: f"{name}:playback_FR" in self.tool("pw-link", "-i"), "the device's ports")

    def unplug(self, name="card"):
        self.tool("pw-cli", "destroy", name)
        wait_until(lambda: f"{name}:" not in self.tool("pw-link", "-i"), "the device to go")

    def wait_for_default(self, name):
        wait_until(lambda: any("'default.audio.sink'" in line and f'"{name}"' in line
                               for line in self.tool("pw-metadata").splitlines()), f"{name} as the default")

    def listen(self, port, frames):
        listener = self.spawn([TOOLS / "jack_listen", port, str(frames)], stdout=subprocess.PIPE)
        return np.frombuffer(listener.communicate(timeout=PATIENCE_S)[0], np.float32)

    def peers(self, port):
        """The ports that one is linked with, as PipeWire itself lists them."""
        found, is_ours = [], False
        for line in self.tool("pw-link", "-l").splitlines():
            if not line.startswith(" "):
                is_ours = line == port
            elif is_ours:
                found.append(line.split()[-1])
        return found
