"""Clients for warpjack's HTTP side."""

import json
import urllib.error
import urllib.request

import numpy as np

from support import osc
from support.program import PATIENCE_S, wait_until

# An FMCW radar that sees one target, standing 30 m away.
RADAR = {
    "scene": {"plugin": "targets", "waveform": "fmcw", "start_hz": 2400e6, "stop_hz": 2500e6, "noise_db": -60,
              "points": [{"y": 30}]},
    "ramps": {"plugin": "frame", "sync": 2, "length_ms": 20},
    "profiles": {"plugin": "range", "waveform": "fmcw", "start_hz": 2400e6, "stop_hz": 2500e6, "fft": 4096,
                 "max_range_m": 100},
    "map": {"plugin": "doppler", "pulses": 16, "hop": 2},
    "found": {"plugin": "cfar", "train": 4, "guard": 1},
}


class Web:
    def __init__(self, host):
        self.rig = host.rig
        self.port = int(host.wait_for_log(r"http://127.0.0.1:(\d+)/")[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(self, path, method="GET", **headers):
        """Gives the status, the headers and the body."""
        try:
            response = self.opener.open(urllib.request.Request(self.url + path, None, headers, method=method),
                                        timeout=PATIENCE_S)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers, response.read()

    def status(self, path, **options):
        return self.fetch(path, **options)[0]

    def json(self, path):
        status, headers, body = self.fetch(path)
        assert (status, headers["Content-Type"]) == (200, "application/json"), body
        return json.loads(body)

    def picture(self, query):
        """Waits for a picture, and gives its header and values."""
        line, values = wait_until(lambda: self.fetch(f"/picture.bin?{query}")[2], "a picture").split(b"\n", 1)
        header = json.loads(line)
        return header, np.frombuffer(values, np.float32).reshape(header["y"]["count"], header["x"]["count"])

    def link(self, **options):
        return self.rig.enter_context(Link(self.port, **options))


def position(axis, index):
    return axis["start"] + index * axis["step"]


def curves_by_path(answer):
    return {tuple(path): curve for curve in answer["curves"] for path in curve["paths"]}


def respond(program, preset, settings=()):
    """What `warpjack response` gives, as {(in, out): rows}."""
    program.run("response", preset, "-o", "r.csv", *[f"--set={key}={value}" for key, value in dict(settings).items()])
    table = np.genfromtxt(program.folder / "r.csv", delimiter=",", names=True)
    return {(int(i), int(o)): table[(table["in"] == i) & (table["out"] == o)]
            for i, o in set(zip(table["in"], table["out"]))}


def assert_is_response(answer, program, preset, settings=()):
    """Compares an answer of /response.json with the command's, down to 100 dB below each path's peak."""
    expected, curves = respond(program, preset, settings), curves_by_path(answer)
    assert curves.keys() == expected.keys()
    for path, rows in expected.items():
        counts = rows["gain_db"] > rows["gain_db"].max() - 100
        assert np.allclose(answer["hz"], rows["hz"], rtol=0, atol=0.001)
        for name in ["gain_db", "phase_deg", "delay_ms"]:
            errors = (curves[path][name] - rows[name] + 180) % 360 - 180
            assert np.abs(errors[counts]).max() < 0.002, (path, name)


class Link(osc.Client):
    """OSC over a WebSocket. A text comes as (COMMAND, DATA)."""

    def __init__(self, port, **options):
        import websocket
        self.socket = websocket.create_connection(f"ws://127.0.0.1:{port}/", PATIENCE_S,
                                                  http_no_proxy=["127.0.0.1"], **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.shutdown()

    def send_raw(self, packet):
        self.socket.send_binary(packet)

    def receive(self):
        data = self.socket.recv()
        assert data, "the WebSocket has closed"
        return tuple(json.loads(data).values()) if isinstance(data, str) else osc.decode(data)

    def tell(self, command, address):
        self.socket.send(json.dumps({"COMMAND": command, "DATA": address}))
        return self.drain()
