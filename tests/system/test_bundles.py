"""A bundle is all or nothing, also where a part of it has to be built."""

import numpy as np
import pytest

from support.osc import bundle, encode
from support.signals import tone

NODES = {"c": {"plugin": "convolve", "ir": "one.npy"}, "d": {"plugin": "convolve", "ir": "one.npy"},
         "g": {"plugin": "gain", "gain_db": -40}}
OPEN = [encode("/g/gain_db", 0), encode("/host/mute", 1)]


@pytest.fixture
def host(cpu, cpu_rig):
    for name, level, taps in [("one", 1, 1), ("tenth", 0.1, 1), ("long", 1, 24000)]:
        np.save(cpu.folder / f"{name}.npy", np.eye(1, taps, dtype=np.float32)[0] * level)
    (cpu.folder / "spoilt.npy").write_text("no array")
    (cpu.folder / "spoilt.yaml").write_text("version: 1\n")
    cpu.preset({**NODES, "new": {"plugin": "gain"}}, name="scene.yaml", inputs=1)
    return cpu_rig.play(cpu.preset(NODES, inputs=1))


def answers(host):
    """All that has been answered once the loader has had its turn."""
    host.osc.send("/host/prepare", "scene")
    return list(iter(host.osc.receive, ("/host/done", ["/host/prepare"])))


def test_a_part_that_fails_leaves_the_rest_undone(host):
    good = encode("/d/ir", "tenth.npy")
    for failing in [[encode("/host/go")], [encode("/c/ir", "missing.npy")], [encode("/c/ir", "spoilt.npy")],
                    [good, encode("/c/ir", "spoilt.npy")], [good, encode("/host/load", "missing")],
                    [encode("/host/load", "spoilt")], [encode("/host/prepare", "spoilt")],
                    [encode("/host/load", "scene"), encode("/old/mute", 1)], [good, encode("/host/go")],
                    [encode("/host/prepare", "scene"), encode("/old/mute", 1)],
                    [encode("/host/load", "scene"), encode("/c/ir", "missing.npy")],
                    [encode("/host/load", "scene"), encode("/c/ir", "spoilt.npy")],
                    [good, encode("/host/load", "spoilt")], [encode("/host/reload"), encode("/host/load", "spoilt")],
                    [good, encode("/host/prepare", "scene"), encode("/host/go")]]:
        for messages in [failing + OPEN, OPEN + failing]:
            host.osc.send_raw(bundle(*messages))
            assert host.osc.receive()[0] == "/host/error"
            host.osc = host.client()
            host.osc.refused("/host/load", "missing")  # it takes its turn behind the bundle
            assert [host.osc.get(address) for address in ["/g/gain_db", "/host/mute"]] == [[-40], [0]]
            assert host.osc.get("/d/ir")[0].endswith("one.npy") and host.log.count("playing") == 1


def test_fixed_keys_and_values_take_effect_together(host, cpu_rig):
    with cpu_rig.recording(tone(), 1, 4800) as result:
        host.osc.send_raw(bundle(encode("/g/gain_db", 0), encode("/c/ir", "tenth.npy"), encode("/d/ir", "tenth.npy")))
        assert answers(host) == [("/host/done", ["/c/ir"]), ("/host/done", ["/d/ir"])]
    assert host.log.count("playing") == 2 and result[0][0, -480:].max() == pytest.approx(0.005, rel=1e-4)
    assert result[0].max() < 0.1, "the fader was open before the filters were there"


def test_what_follows_a_load_or_a_cue_is_for_its_scene(host):
    host.osc.send_raw(bundle(encode("/g/mute", 1), encode("/host/prepare", "scene"), encode("/host/go"),
                             encode("/new/gain_db", -3)))
    assert [host.osc.expect("/host/done") for _ in range(2)] == [["/host/prepare"], ["/host/go"]]
    assert [host.osc.get(address) for address in ["/g/mute", "/new/gain_db"]] == [[1], [-3]]
    host.osc.send_raw(bundle(encode("/new/gain_db", -9), encode("/host/load", "preset"), encode("/g/gain_db", -7)))
    assert host.osc.expect("/host/done") == ["/host/load"] and host.osc.get("/g/gain_db") == [-7]


def test_a_later_value_wins_over_a_bundle_that_waits(host):
    host.osc.send_raw(bundle(encode("/c/ir", "long.npy"), encode("/g/gain_db", 0), encode("/d/gain_db", -1),
                             encode("/c/gain_db", -2), encode("/host/mute", 0), encode("/host/volume_db", 0)))
    later = {"/g/gain_db": -80, "/d/gain_db/1": -70, "/host/mute": 1, "/host/volume_db": -30}
    for address, value in later.items():
        host.osc.send(address, value)
    answers(host)
    assert {address: host.osc.get(address)[0] for address in [*later, "/c/gain_db"]} == {**later, "/c/gain_db": -2}


def test_a_cue_that_is_refused_leaves_nothing_of_its_bundle(host):
    for last in [("/old/mute", 1), ("/c/ir", "tenth.npy")]:
        host.osc.send_raw(bundle(*OPEN, encode("/host/prepare", "scene"), encode("/host/go"), encode(*last)))
        assert [host.osc.expect("/host/error")[0] for _ in range(2)] == [last[0], "/host/go"]
        assert [host.osc.get(address) for address in ["/g/gain_db", "/host/mute"]] == [[-40], [0]]
        assert "no scene is prepared" in host.osc.refused("/host/go")


def test_a_bundle_may_prepare_the_next_scene(host):
    host.osc.command("/host/prepare", "scene")
    host.osc.send_raw(bundle(encode("/host/go"), encode("/new/gain_db", -3), encode("/host/prepare", "preset")))
    assert [host.osc.expect("/host/done") for _ in range(2)] == [["/host/go"], ["/host/prepare"]]
    assert host.osc.get("/new/gain_db") == [-3]


def test_a_bundle_is_finished_before_what_was_sent_after_it(cpu, host):
    cpu.preset({"later": {"plugin": "gain"}}, name="later.yaml", inputs=1)
    host.osc.send_raw(bundle(encode("/host/prepare", "scene"), encode("/host/go"), encode("/c/gain_db", -1)))
    host.osc.send("/host/prepare", "later")
    host.osc.send("/new/gain_db", -5)
    host.osc.send("/c/ir", "long.npy")
    assert [host.osc.expect("/host/done")[0] for _ in range(4)] == ["/host/prepare", "/host/go", "/host/prepare",
                                                                    "/c/ir"]
    assert host.osc.get("/new/gain_db") == [-5] and host.osc.get("/c/ir")[0].endswith("long.npy")


def test_a_value_for_the_old_scene_does_not_raise_the_one_that_a_bundle_loads(cpu, host):
    cpu.preset({**NODES, "c": {"plugin": "convolve", "ir": "long.npy"}, "g": {"plugin": "gain", "gain_db": -60}},
               name="quiet.yaml", inputs=1)
    host.osc.send_raw(bundle(encode("/host/load", "quiet"), encode("/d/gain_db", -1)))
    host.osc.send("/g/gain_db", -5)
    assert host.osc.expect("/host/done") == ["/host/load"] and host.osc.get("/g/gain_db") == [-60]
