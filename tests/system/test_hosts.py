"""The recipe of docs/hosts.md, taken from that page, on two hosts that are namespaces."""

import re
import subprocess

import numpy as np
import pytest
from scipy.signal import fftconvolve

from support.live import Rig
from support.manual import blocks
from support.program import wait_until
from support.signals import accuracy_db, noise

pytestmark = [pytest.mark.full, pytest.mark.plain_build]
PAGE = "docs/hosts.md"
ROUND_TRIP = 3 * 256
DELAY_LATENCY = 16  # which the signal meets on its way to the helper, and again on its way out


@pytest.fixture
def hosts(cpu):
    route, manager, driver = (block.split() for block in blocks(PAGE, "sh"))
    with Rig(cpu, ["mount", "net"]) as main, Rig(cpu, ["mount", "net"]) as helper:
        main.tool("ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", helper.holder.pid)
        for number, host in enumerate([main, helper], 1):
            host.tool("ip", "address", "add", f"192.0.2.{number}/24", "dev", "eth0")
            for link in "lo", "eth0":
                host.tool("ip", "link", "set", link, "up")
            host.tool(*route)
        main.start_server()
        main.tool(*manager)
        # The test's servers have a name, and wait for their clients.
        helper.server = helper.spawn([driver[0], "-n", helper.name, "-r", "-S", "-t", "20000", *driver[1:]],
                                     stdout=subprocess.DEVNULL)
        # A server turns clients away while it waits for the other.
        wait_until(lambda: "helper:from_slave_2" in main.tool("jack_lsp", check=False), "the link")
        wait_until(lambda: "system:playback_2" in helper.tool("jack_lsp", check=False), "the helper's server")
        yield main, helper
        # jack_unload can deadlock as jack_lsp can, and the namespaces take with them all that a server leaves.
        for host in main, helper:
            host.server.kill()


def test_the_halves_of_a_matrix_are_aligned_to_the_sample(cpu, hosts):
    filters = noise(8, 3000).reshape(2, 4, 3000) / 50
    np.save(cpu.folder / "outputs-1-2.npy", filters[:, :2])
    np.save(cpu.folder / "outputs-3-4.npy", filters[:, 2:])
    main, helper = hosts
    players = []
    for host, name, text in zip([helper, main], ["helper.yaml", "main.yaml"], blocks(PAGE, "yaml")):
        (cpu.folder / name).write_text(text)
        players.append(host.launch(name, "--deadline", "none"))
        players[-1].wait_for_log("playing")
    wait_until(lambda: main.tool("jack_lsp", "-c", "helper").count("warpjack:") == 4, "the main host's connections")
    wait_until(lambda: helper.tool("jack_lsp", "-c", "system").count("warpjack:") == 4, "the helper's")

    x = noise(2, 20000)
    expected = fftconvolve(filters.astype(float), x[:, None].astype(float), axes=2).sum(axis=0)
    expected = np.pad(expected, [(0, 0), (ROUND_TRIP + 2 * DELAY_LATENCY, 0)])
    # netJACK2 gives up on a period when a busy machine holds a host back, which no try can turn into a wrong pass.
    wait_until(lambda: accuracy_db(main.loop(x, 4, expected.shape[1]), expected) > 110, "an exact pass")
    for player in players:
        player.quit()


def test_jack_iodelay_measures_the_round_trip(cpu, hosts):
    main, helper = hosts
    log = cpu.folder / "iodelay.txt"
    main.spawn(["stdbuf", "-oL", "jack_iodelay"], stdout=main.enter_context(log.open("w")))
    wait_until(lambda: "Signal below threshold" in log.read_text(), "jack_iodelay")

    def is_measured():
        """A link that breaks on a busy machine comes back without its connections."""
        helper.tool("jack_connect", "system:capture_1", "system:playback_1", check=False)
        main.tool("jack_connect", "jack_delay:out", "helper:to_slave_1", check=False)
        main.tool("jack_connect", "helper:from_slave_1", "jack_delay:in", check=False)
        return re.search(rf"\b{ROUND_TRIP}\.00\d frames.*total roundtrip", log.read_text())
    wait_until(is_measured, "the measurement")
