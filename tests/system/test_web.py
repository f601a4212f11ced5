import http.client
import socket
import struct

import numpy as np
import pytest

from support import osc
from support.program import PATIENCE_S, wait_until
from support.web import RADAR, Web, position

NODES = {
    "tone": {"plugin": "oscillator", "hz": 440, "channels": 2},
    "level": {"plugin": "gain", "gain_db": -12, "limits": {"gain_db": [-80, 0]}},
    "eq": {"plugin": "eq", "bands": [{"type": "peak", "hz": 1000, "gain_db": 3}]},
    "meter": {"plugin": "meter"},
    "safety": {"plugin": "limiter", "locked": True},
}


def methods(entry):
    yield from [entry] if "TYPE" in entry else []
    for child in entry.get("CONTENTS", {}).values():
        yield from methods(child)


def check_namespace(web, host):
    info = web.json("/level?HOST_INFO")
    assert (info["NAME"], info["OSC_IP"], info["OSC_PORT"]) == ("warpjack", "127.0.0.1", host.port)
    assert web.fetch("/safety/reset")[::2] == (404, b"safety is locked by the preset")
    assert all(info["EXTENSIONS"][name] for name in ["VALUE", "RANGE", "UNIT", "CLIPMODE", "LISTEN", "PATH_CHANGED"])
    root = web.json("/")
    assert list(root["CONTENTS"]) == ["host", *NODES]
    for method in methods(root):
        path = method["FULL_PATH"]
        assert all(len(method[name]) == len(method["TYPE"]) for name in ["VALUE", "RANGE", "UNIT"] if name in method)
        for kind, value, limits in zip(method["TYPE"], method.get("VALUE", []), method.get("RANGE", [])):
            numbers = [value, *(limits[end] for end in ("MIN", "MAX") if end in limits)]
            assert {type(each) for each in numbers if each is not None} == {{"f": float, "i": int, "s": str}[kind]}
        if "readout" not in method.get("TAGS", []):
            assert web.json(path) == method
            assert "VALUE" not in method or host.osc.get(path) == pytest.approx(method["VALUE"])
    assert {"TYPE": "f", "VALUE": [-12], "RANGE": [{"MIN": -80, "MAX": 0}], "UNIT": ["dB"], "ACCESS": 3,
            "CLIPMODE": ["both"]}.items() <= web.json("/level/gain_db").items()
    assert {"TYPE": "f", "VALUE": [0], "RANGE": [{"MIN": -144, "MAX": 0}], "UNIT": ["dB"], "ACCESS": 3,
            "CLIPMODE": ["both"]}.items() <= web.json("/host/volume_db").items()
    assert "peak" in web.json("/eq/bands/1/type?RANGE")["RANGE"][0]["VALS"]
    assert [web.json(f"{path}?ACCESS") for path in ["/safety/ceiling_db", "/meter/peak_db", "/level/reset", "/eq/"]] \
        == [{"ACCESS": access} for access in [1, 1, 2, 0]]
    assert [web.status(path) for path in ["/level?VALUE", "/level?COLOUR", "/levle", "/level/gain_db/3",
                                          "/" + "a" * 999, "/picture.bin?node=level",
                                          "/picture.bin?node=level&slice=x"]] \
        == [204, 400, 404, 404, 404, 404, 400]
    wait_until(lambda: web.json("/status.json")["recent_us"]["max"] > 0, "recent callback times")


def check_guards(web):
    for accepted in "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "application/json, text/html", "*/*":
        assert web.fetch("/", Accept=accepted)[1]["Content-Type"] == "application/json"
    for path, headers in [("/", {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}), ("/level?HTML", {})]:
        _, answered, body = web.fetch(path, **headers)
        assert body.startswith(b"<!doctype html>") and "default-src 'none'" in answered["Content-Security-Policy"]
    assert web.fetch("/main.js", "HEAD")[::2] == (200, b"")
    assert [web.status(path) for path in ["/preset.yaml", "/../preset.yaml", "/%2e%2e/preset.yaml"]] == [404] * 3
    assert web.status("/preset.yaml", Upgrade="websocket") == 404
    assert [web.status("/", method=method) for method in ["PUT", "POST", "OPTIONS"]] == [405] * 3
    assert [web.status("/", Host=name) for name in ["localhost:1", socket.gethostname(), "other.test",
                                                    "localhost.other.test", ""]] == [200, 200, 403, 403, 403]
    assert [web.status("/", Origin=name) for name in [web.url, "http://other.test", "http://127.0.0.1:1", "null"]] \
        == [200, 403, 403, 403]
    stranger = http.client.HTTPConnection("127.0.0.1", web.port, PATIENCE_S, ("127.0.0.2", 0))
    stranger.request("GET", "/")
    assert stranger.getresponse().status == 403
    stranger.close()


@pytest.mark.threads
def test_oscquery_describes_the_rig_to_those_who_may_ask(cpu, cpu_rig):
    cpu.preset({"bank": {"plugin": "accumulator", "lanes": 256, "limit": 1},
                "matrix": {"plugin": "mix", "matrix": np.eye(256, dtype=int)}}, "huge.yaml", output="matrix.1")
    host = cpu_rig.play(cpu.preset(NODES, scenes="any"), "--http", "0", "--allow", "127.0.0.1", period=1024)
    web = Web(host)
    check_namespace(web, host)
    check_guards(web)
    rig = web.json("/rig.json")
    assert sorted(rig["presets"]) == ["huge.yaml", "preset.yaml"]
    assert [node["from"] for node in rig["nodes"]] == [[], ["tone"], ["level"], ["eq"], ["meter"]]

    host.osc.command("/host/load", "huge")
    assert web.json("/")["CONTENTS"]["matrix"]["CONTENTS"]["matrix"]["OMITTED"] == 256
    assert len(web.json("/matrix/matrix")["CONTENTS"]) == 256
    assert web.json("/matrix/matrix/200")["CONTENTS"]["200"]["VALUE"] == [1]


@pytest.mark.threads
@pytest.mark.long_under_tsan
def test_the_websocket_carries_osc_and_waits_for_nobody(cpu, cpu_rig):
    websocket = pytest.importorskip("websocket")
    host = cpu_rig.play(cpu.preset(NODES), "--http", "0", "--osc", "off")
    web = Web(host)
    assert "OSC_PORT" not in web.json("/?HOST_INFO")
    for options in [{"origin": "http://other.test"}, {"host": "other.test", "suppress_origin": True}]:
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            web.link(**options)

    mover, whole, part = web.link(), web.link(), web.link()
    for link, address in [(mover, "/level/gain_db"), (whole, "/level"), (part, "/level/gain_db/2")]:
        link.tell("LISTEN", address)
    mover.send("/level/gain_db", -6.0)
    assert [link.drain() for link in (mover, whole, part)] == [[], [("/level/gain_db", [-6])],
                                                               [("/level/gain_db/2", [-6])]]
    whole.tell("IGNORE", "/level")
    mover.send("/level/gain_db", 6.0)
    assert (mover.drain(), whole.drain()) == ([("/level/gain_db", [0])], [])
    assert "locked" in mover.refused("/safety/ceiling_db", 0.0)
    assert [address for address, _ in mover.tell("SHOUT", "/")] == ["/host/error"]
    packet = osc.encode("/level/gain_db", -3.0)
    mover.socket.send_frame(websocket.ABNF.create_frame(packet[:5], websocket.ABNF.OPCODE_BINARY, fin=0))
    mover.socket.send_frame(websocket.ABNF.create_frame(packet[5:], websocket.ABNF.OPCODE_CONT))
    mover.send_raw(b"junk")
    assert mover.get("/level/gain_db") == [-3]
    part.tell("LISTEN", "/host/volume_db")
    mover.send("/host/volume_db", -20.5)
    assert part.expect("/host/volume_db") == [-20.5] == web.json("/host/volume_db?VALUE")["VALUE"]
    mover.send("/host/reload")
    assert whole.expect("PATH_CHANGED") == "/"
    whole.tell("LISTEN", "/meter/peak_db")
    assert len(whole.expect("/meter/peak_db")) == 2

    for _ in range(40):  # more than there can be subscribers or links
        passing = web.link()
        passing.command("/host/subscribe")
        passing.socket.close()
    mover.drain()

    # One client asks for much and reads nothing, and another never finishes its request.
    stalled = web.link(sockopt=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)])
    silent = cpu_rig.enter_context(socket.create_connection(("127.0.0.1", web.port)))
    silent.sendall(b"GET / HT")

    def pester():
        stalled.send_raw(osc.bundle(*[osc.encode("/host/status")] * 200))
        assert mover.get("/level/gain_db") == [-3]

    with pytest.raises((OSError, websocket.WebSocketConnectionClosedException)):
        wait_until(pester, "the stalled client to be dropped")
    assert mover.get("/level/gain_db") == [-3]

    with pytest.raises(websocket.WebSocketBadStatusException, match="503"):
        for _ in range(17):
            web.link()
    assert web.json("/level/gain_db?VALUE") == {"VALUE": [-3]}
    host.quit()


@pytest.mark.threads
def test_pictures_show_a_target_and_outlast_their_input(wj, rig):
    volume = np.zeros((2, 3, 600, 1100), np.float32)
    volume[0, 1, 0, 0], volume[1, 1, 501, 1000], volume[1, 0, 7, 7] = 9, -5, 8
    np.save(wj.folder / "volume.npy", volume)
    nodes = {**RADAR, "volume": {"plugin": "read", "file": "volume.npy"}}
    web = Web(rig.play(wj.preset(nodes, output="none"), "--http", "0"))

    header, values = web.picture("node=profiles")
    assert position(header["x"], values[-1].argmax()) == pytest.approx(30, abs=1)
    header, values = web.picture("node=map")
    row, column = np.unravel_index(values.argmax(), values.shape)
    assert (position(header["y"], row), position(header["x"], column)) == pytest.approx((0, 30), abs=1)
    wait_until(lambda: (abs(web.picture("node=found")[1][:, 1] - 30) < 1).any(), "a detection")

    wait_until(lambda: web.picture("node=volume")[0]["frame"] == 1, "the last frame")
    header, values = web.picture("node=volume")
    (row,), (column,) = values.nonzero()
    assert values[row, column] == -5 and max(values.shape) <= 512
    assert (position(header["y"], row), position(header["x"], column)) == pytest.approx((501, 1000), abs=1)
    assert web.status(f"/picture.bin?node=volume&seen={header['serial']}") == 204
    assert web.status("/picture.bin?node=volume&slice=3") == 404


def frame_header(first_byte, length):
    """Its mask is 0, which leaves the payload as it is."""
    return struct.pack("!BBQI", first_byte, 0x80 | 127, length, 0)


@pytest.mark.threads
def test_what_is_endless_is_refused_before_it_is_read(cpu, cpu_rig):
    websocket = pytest.importorskip("websocket")
    web = Web(cpu_rig.play(cpu.preset(NODES), "--http", "0"))
    final, binary, ping, most = 0x80, websocket.ABNF.OPCODE_BINARY, websocket.ABNF.OPCODE_PING, 65507
    for sent, code in [(frame_header(final | binary, 2_000_000_000), 1009),
                       (frame_header(final | binary, 2**64 - 1), 1009),
                       (frame_header(final | binary, most + 1), 1009),
                       (frame_header(binary, most) + bytes(most) + frame_header(final, 1), 1009),
                       (frame_header(binary, 0) + frame_header(0, 0) * 4095, 1009),
                       (frame_header(final | ping, 2_000_000_000), 1002), (frame_header(final, 1), 1002)]:
        link = web.link().socket
        link.sock.sendall(sent)
        answer = link.recv_frame()
        assert (answer.opcode, answer.data) == (websocket.ABNF.OPCODE_CLOSE, struct.pack("!H", code))
        assert link.sock.recv(1) == b""

    # The longest text is still taken, with pings between its frames.
    link, text = web.link(), b'{"COMMAND": "LISTEN", "DATA": "/level"}'.rjust(most)
    link.socket.sock.sendall(frame_header(websocket.ABNF.OPCODE_TEXT, 300) + text[:300])
    for payload in [b"", b"still there?"]:
        link.socket.ping(payload)
        answer = link.socket.recv_frame()
        assert (answer.opcode, answer.data) == (websocket.ABNF.OPCODE_PONG, payload)
    link.socket.send_frame(websocket.ABNF.create_frame(text[300:], websocket.ABNF.OPCODE_CONT))
    assert link.drain() == []
    web.link().send("/level/gain_db", -6.0)
    assert link.expect("/level/gain_db") == [-6]

    for request, status in [("GET / HTTP/1.1\r\nContent-Length: 1000000000000", b"413"),
                            ("GET / HTTP/1.1\r\nTransfer-Encoding: chunked", b"413"),
                            ("POST / HTTP/1.1\r\nContent-Length: 1000000000000", b"405")]:
        with socket.create_connection(("127.0.0.1", web.port), PATIENCE_S) as client:
            client.sendall(f"{request}\r\nHost: localhost\r\n\r\n".encode())
            assert client.recv(12, socket.MSG_WAITALL).split()[1] == status
            with pytest.raises(ConnectionError):
                for _ in range(1000):
                    client.sendall(b"10000\r\n" + bytes(0x10000) + b"\r\n")


@pytest.mark.full
def test_a_quiet_websocket_is_pinged_and_one_that_stalls_in_a_frame_is_closed(cpu, cpu_rig):
    websocket = pytest.importorskip("websocket")
    web = Web(cpu_rig.play(cpu.preset(NODES), "--http", "0"))
    quiet, stalled = web.link(), web.link().socket
    stalled.sock.sendall(frame_header(0x80 | websocket.ABNF.OPCODE_BINARY, 100) + bytes(50))
    assert quiet.socket.recv_frame().opcode == websocket.ABNF.OPCODE_PING
    quiet.socket.pong(b"")
    assert stalled.sock.recv(1) == b""
    assert quiet.get("/level/gain_db") == [-12]


def test_a_bad_or_busy_port_is_refused(cpu):
    run = ("run", cpu.preset(NODES), "--osc", "off", "--http")
    cpu.refuses(*run, "eighty", saying=["--http", "eighty"])
    with socket.create_server(("127.0.0.1", 0)) as busy:
        cpu.refuses(*run, busy.getsockname()[1], saying="the port is in use", code=1)
