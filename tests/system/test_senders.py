"""Who can reach the OSC server, who keeps a place among its subscribers, and what they are told."""

import socket

import pytest

from support import osc
from support.program import PATIENCE_S

NODES = {"g": {"plugin": "gain", "gain_db": -6}}


def test_a_subscriber_that_has_gone_gives_up_its_place(cpu, cpu_rig):
    named = osc.Client()
    host = cpu_rig.play(cpu.preset(NODES, inputs=1, osc={"send": f"127.0.0.1:{named.port}"}))
    subscribers, newcomers = [host.client() for _ in range(31)], [host.client() for _ in range(4)]
    named.socket.close()
    for client in subscribers:
        client.command("/host/subscribe")
    assert "already 32 subscribers" in newcomers[0].refused("/host/subscribe"), "the preset's own keeps its place"
    for client in subscribers[:3]:
        client.socket.close()
    for client in newcomers[:3]:
        client.command("/host/subscribe")
    assert "already 32 subscribers" in newcomers[3].refused("/host/subscribe")
    host.osc.send("/g/gain_db", -9)
    assert all(client.expect("/g/gain_db") == [-9] for client in subscribers[3:] + newcomers[:3])


def test_a_program_that_restarts_on_its_port_hears_on_and_costs_the_others_nothing(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(NODES, inputs=1))
    restarting, other = host.client(), host.client()
    for client in [restarting, other]:
        client.command("/host/subscribe")
    restarting.socket.close()
    for level in range(-50, -10):
        host.osc.send("/g/gain_db", level)
        assert other.expect("/g/gain_db") == [level]
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as again:
        again.bind(("127.0.0.1", restarting.port))
        again.settimeout(PATIENCE_S)
        host.osc.send("/g/gain_db", 0)
        assert osc.decode(again.recv(999)) == ("/g/gain_db", [0])


@pytest.mark.parametrize("arguments", [(), ("--allow", "127.0.0.1")])
def test_localhost_is_heard_as_ipv6_too(cpu, cpu_rig, arguments):
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        try:
            sender.bind(("::1", 0))
        except OSError:
            pytest.skip("this machine has no IPv6")
        host = cpu_rig.play(cpu.preset(NODES, inputs=1), *arguments)
        listener = host.client()
        sender.settimeout(PATIENCE_S)
        for message in [("/g/gain_db", -9), ("/g/gain_db",), ("/host/subscribe", listener.port)]:
            sender.sendto(osc.encode(*message), ("::1", host.port))
        assert osc.decode(sender.recv(999)) == ("/g/gain_db", [-9])
        assert listener.expect("/g/gain_db") == [-9], "it listens on 127.0.0.1"


SECRETS = ["hunter2\n", "password: hunter2\n", "1\n2\nit's hunter2' isn't it\n", "Filter 1: ON hunter2 Fc 100 Hz\n",
           "Filter 1: ON PK Fc hunter2 Hz\n", "hunter2: 3\n", "Preamp: hunter2\n", "Channel: hunter2\n", "[hunter2\n",
           "version: hunter2\n", "version: 1\nnodes: {a: {plugin: hunter2}}\n", "1,2,hunter2\n3,4,hunter2\n5\n",
           "a: *hunter2\n", "hunter2" * 400, "Include: hunter2\n", "version: 1\nhunter2: 1\nhunter2: 2\n"]


def test_no_error_tells_the_network_what_a_file_holds(cpu, cpu_rig):
    (cpu.folder / "taps.txt").write_text("1\n0\n")
    nodes = {"room": {"plugin": "convolve", "ir": "taps.txt"}, "tone": {"plugin": "eq", "bands": {"hz": 100}},
             "beam": {"plugin": "steer", "mics": "mics.csv"}}
    (cpu.folder / "mics.csv").write_text("x,y,z\n0,0,0\n")
    host = cpu_rig.play(cpu.preset(nodes, inputs=1))
    for secret in SECRETS:
        for address, name in [("/room/ir", "s.txt"), ("/tone/file", "s.txt"), ("/beam/mics", "s.csv"),
                              ("/room/ir", "s.npy"), ("/host/load", "s.yaml")]:
            (cpu.folder / name).write_text(secret)
            host.osc.send(address, name)
            assert "hunter" not in str(host.osc.receive())
    assert host.log.count("hunter2") > 10, "the log has the whole reason"
