"""What holds for every live key of the audio plugins."""
import json

import numpy as np
import pytest

from support.signals import assert_no_click, noise, tone

# The numbers are exact in float32, which is what OSC gives back.
NODES = {
    "gain": {"gain_db": -3, "invert": True},
    "eq": {"bands": [{"hz": 300, "gain_db": 6, "q": 8}]},
    "filter": {"type": "bandpass", "taps": 63, "phase": "minimum"},
    "convolve": {"noise": {"seconds": 0.01}, "gain_db": -3},
    "mix": {"matrix": [[0.75]]},
    "delay": {"delay_ms": 0.125},
    "limiter": {"ceiling_db": -6, "rms_db": -12, "rms_ms": 20},
    "oscillator": {"shape": "saw"},
    "play": {"file": "x.npy", "loop": True},
}
PARTS = {"bands": ["bands/1/hz", "bands/1/gain_db", "bands/1/q"], "matrix": ["matrix/1/1"]}


def live_addresses(program):
    for plugin in json.loads(program.run("plugins", "--json").stdout):
        for key in plugin["params"] if plugin["name"] in NODES else []:
            if key["live"]:
                yield from (f"/{plugin['name']}/{part}" for part in PARTS.get(key["name"], [key["name"]]))


def test_an_unchanged_value_changes_no_sample(wj, rig):
    """Each node has a twin that is sent nothing."""
    np.save(wj.folder / "x.npy", noise(1, 1000))
    nodes = {name + twin: {"plugin": name, **keys, **({} if name in ("oscillator", "play") else {"from": "in"})}
             for name, keys in NODES.items() for twin in ("", "-twin")}
    host = rig.play(wj.preset(nodes, inputs=1, output=list(nodes)))
    addresses = list(live_addresses(wj))
    assert {address.split("/")[1] for address in addresses} == set(NODES)
    with rig.recording(noise(1, 4800), len(nodes), 4800) as result:
        for address in addresses:
            host.osc.send(address, *host.osc.get(address))
            host.wait_for_periods(1)
    assert result[0].any(axis=1).all() and np.array_equal(result[0][::2], result[0][1::2])


@pytest.mark.threads
def test_the_edges_of_a_band_and_the_level_of_a_convolution_make_no_click(wj, rig):
    np.save(wj.folder / "h.npy", np.ones(1))
    nodes = {"f": {"plugin": "filter", "type": "bandpass", "low_hz": 1, "high_hz": 5000, "taps": 1023},
             "c": {"plugin": "convolve", "from": "in", "ir": "h.npy"}}
    host = rig.play(wj.preset(nodes, inputs=1, output=list(nodes)), period=100)
    changes = [("/f/low_hz", 2000), ("/c/gain_db", -60), ("/f/low_hz", 1), ("/f/high_hz", 2), ("/c/gain_db", 0),
               ("/f/high_hz", 5000)]
    with rig.recording(tone(), 2, 9600) as result:
        host.wait_for_periods(60)
        for address, value in changes * 3:
            host.osc.send(address, value)
            host.wait_for_periods(7)
    for channel in result[0][:, 2000:]:
        assert_no_click(channel)
        assert np.abs(channel[:len(channel) // 480 * 480].reshape(-1, 480)).max(axis=1).min() < 0.2
