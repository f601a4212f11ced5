"""ADM-OSC 1.0."""

import os
import socket

import numpy as np
import pytest

from support import osc
from support.program import PATIENCE_S, tool
from support.signals import accuracy_db, noise
from support.sofa import needs_kemar
from support.speakers import pan, play, ring

ADM = {"adm": "p"}
# Every predefined value on every object, the stress runs, and then one scene whose answers it prints.
SENDER = """
import json, os, queue, sys
from adm_osc import StressClient
from adm_osc.handler import adm_handler
from adm_osc.protocol import ValueType, get_stable_parameters

client, answers = StressClient("127.0.0.1", int(sys.argv[1]), 4002), queue.Queue()
client.dispatcher.map("/adm/*", lambda address, *values: answers.put((address, values)))

def ask(address):
    client.send_message(address, [])
    echoed, values = answers.get(timeout=60)
    assert echoed == address
    adm_handler(address, *values)  # raises for a wrong type, count or range
    return values

try:
    for kind in ValueType.Min, ValueType.Max, ValueType.Random, ValueType.Default:
        client.set_objects_stable_parameters_predefined_value(range(4), kind)
        client.set_all_objects_stable_parameters_predefined_value(kind)
        for param in get_stable_parameters():
            ask(param.get_osc_query_command(2 if param.object_type.msg_name == "obj" else None))
    client.stress_all(4, 0.4)
    client.send_object_dmax(1, 6.0)
    client.send_object_cartesian_position(1, [-0.5, 0.0, 0.0])
    client.send_listener_orientation([30.0, 10.0, -5.0])
    print(json.dumps([ask("/adm/obj/1/aed"), ask("/adm/lis/ypr")]), flush=True)
except Exception:
    sys.excepthook(*sys.exc_info())
    os._exit(1)
os._exit(0)  # its server's thread never ends
"""


@pytest.fixture
def answers(cpu_rig):
    """The port on which ADM-OSC answers."""
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 4002))
        port.settimeout(PATIENCE_S)
        yield port


def test_right_is_right_and_ahead_is_ahead(cpu):
    x = noise(4, 300)
    events = [("/adm/obj/1/xyz", 1, 0, 0), ("/adm/obj/2/aed", 90, 0, 1), ("/adm/obj/2/dmax", 8), ("/adm/obj/3/y", -1),
              ("/adm/obj/[34]/gain", 0.5), ("/adm/obj/4/mute", 1)]
    out = play(cpu, cpu.preset({"p": pan(cpu, ring(4))}, inputs=4, osc=ADM), x, [(0, *event) for event in events])
    assert accuracy_db(out, np.array([0 * x[0], x[1] / 4, x[2] / 2, x[0]])) > 120


def test_dmax_leaves_an_object_that_lies_beyond_its_range(cpu):
    """As after a restart, which keeps the metres and forgets the console's dmax."""
    x = noise(1, 300)
    preset = cpu.preset({"p": pan(cpu, ring(4), distance_m=10)}, inputs=1, osc=ADM)
    assert accuracy_db(play(cpu, preset, x, [(0, "/adm/obj/1/dmax", 10)])[0], x[0] * 2 / 10) > 120


def test_values_are_clamped_and_each_form_answers_for_the_others(cpu, cpu_rig, answers):
    host = cpu_rig.play(cpu.preset({"p": pan(cpu, ring(4), limits={"gain_db": [-144, 6]})}, inputs=2, osc=ADM))
    for address, sent, asked, expected in [
        ("obj/1/aed", [200.0, -100.0, 3.0], "obj/1/aed", [180, -90, 1]),
        ("obj/1/xyz", [-0.5, 0.5, 0.0], "obj/1/aed", [45, 0, 0.5 ** 0.5]),
        ("obj/1/z", [2.0], "obj/1/xyz", [-0.5, 0.5, 1]),
        ("obj/2/azim", [-90.0], "obj/2/xy", [1, 0]),
        ("obj/2/dmax", [10.0], "obj/2/dist", [1]),
        ("obj/*/gain", [4.0], "obj/2/gain", [10 ** 0.3]), ("obj/2/gain", [0.0], "obj/2/gain", [0]),
        ("obj/2/mute", [1], "obj/2/mute", [1]), ("obj/2/w", [0.25], "obj/2/w", [0.25]),
        ("obj/2/azim", ["touch"], "obj/2/dref", [1]), ("obj/2/name", ["kick é"], "obj/2/name", ["kick é"]),
        ("lis/pitch", [20.0], "lis/ypr", [0, 20, 0]), ("env/change", ["verse"], "env/change", ["verse"]),
    ]:
        host.osc.send(f"/adm/{address}", *sent)
        values = host.osc.get(f"/adm/{asked}")
        assert values == pytest.approx(expected) and osc.decode(answers.recv(999)) == (f"/adm/{asked}", values)
    assert host.osc.get("/p/distance_m") == pytest.approx([2 * 1.5 ** 0.5, 10]) and "refused" not in host.log
    for address, saying in [("obj/3/x", "p has 2 inputs"), ("obj/0/x", "no object '0'"), ("obj/x", "no object"),
                            ("obj/[3-9]/x", "no object"), ("obj/1/size", "no such address"),
                            ("config/obj/1/cartesian", "no such address"), ("x", "no such address"),
                            ("obj/1/xyz", "takes 3 numbers"), ("obj/1/name", "takes a text")]:
        assert saying in host.osc.refused(f"/adm/{address}", 0.5)


@needs_kemar
def test_the_listener_is_the_head(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"p": {"plugin": "binaural"}}, inputs=1, osc=ADM))
    host.osc.send("/adm/lis/ypr", 30.0, 20.0, -10.0)
    host.osc.send("/adm/lis/xyz", 0.5, 1.0, 0.0)
    assert [host.osc.get(f"/p/{axis}_deg") for axis in ("yaw", "pitch", "roll")] == [[30], [20], [-10]]
    assert host.osc.get("/p/head_m") == pytest.approx([1.4, -0.7, 0])


def test_it_needs_a_node_with_sources(cpu):
    cpu.refuses("check", cpu.preset({"p": {"plugin": "gain"}}, inputs=1, osc=ADM), saying="p is neither")
    (cpu.folder / "e.csv").write_text("0,/adm/obj/1/x,1\n")
    preset = cpu.preset({"o": {"plugin": "oscillator"}})
    cpu.refuses("render", preset, "-o", "o.npy", "--duration", 1, "--events", "e.csv", saying="osc: {adm: NODE}")


@pytest.mark.full
@pytest.mark.parametrize("plugin", ["pan", "binaural"])
def test_the_conformance_sender_drives_it(cpu, cpu_rig, plugin):
    python = os.environ.get("WARPJACK_TEST_ADM_PYTHON") or pytest.skip("no Python with adm-osc is named")
    host = cpu_rig.play(cpu.preset({"p": pan(cpu, ring(8)) if plugin == "pan" else {"plugin": plugin}}, inputs=4,
                                   osc=ADM))
    assert tool(python, "-c", SENDER, str(host.port)).splitlines()[-1] == "[[90.0, 0.0, 0.5], [30.0, 10.0, -5.0]]"
    assert [host.osc.get(f"/p/{key}/1") for key in ("azimuth_deg", "distance_m")] == [[90], [3]]
    assert "refused" not in host.log
    left, *others = np.roll(cpu_rig.loop(np.pad(noise(1, 4800), ((0, 3), (0, 0))), 8 if plugin == "pan" else 2, 4800),
                            -2 if plugin == "pan" else 0, axis=0).std(axis=1)
    assert left > 1.5 * max(others)
