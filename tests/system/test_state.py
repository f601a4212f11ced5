"""`--state` and `/host/save`."""

import json
import os
import resource

import numpy as np
import pytest

from support.program import ROOT, wait_until

NODES = {"ramps": {"plugin": "accumulator", "lanes": 2}, "a": {"plugin": "gain"},
         "b": {"plugin": "gain", "gain_db": -1}}
STATE = ("--state", "state.json")
VERSION_1 = (ROOT / "tests/released/state-1.json").read_text()


@pytest.mark.threads
def test_a_change_is_saved_by_itself(cpu, cpu_rig):
    cpu.preset(NODES, name="next.yaml")
    host = cpu_rig.play(cpu.preset(NODES), *STATE)
    host.osc.command("/host/load", "next")
    host.osc.command("/ramps/lanes", 3)
    host.osc.command("/host/mute", 1)
    host.osc.send("/a/gain_db/2", -6.5)
    path = cpu.folder / "state.json"
    wait_until(lambda: path.exists() and json.loads(path.read_text()) == json.loads(VERSION_1), "the save")


@pytest.mark.parametrize("encoding, point", [("utf-8", ".0"), ("utf-8-sig", ""), ("utf-16", ".0")])
def test_a_version_1_file_restores_scene_mute_and_values(cpu, cpu_rig, encoding, point):
    cpu.preset(NODES, name="next.yaml")
    (cpu.folder / "state.json").write_text(VERSION_1.replace(".0", point), encoding)
    host = cpu_rig.play(cpu.preset(NODES), *STATE, "--set", "a/gain_db/1=-2")
    assert host.osc.status()["preset"].endswith("next.yaml")
    assert host.osc.get("/a/gain_db") == [-2, -6.5, 0]
    assert host.osc.get("/host/mute") == [1] and not cpu_rig.loop([], 3, 256).any()


def test_the_order_is_preset_state_set_but_an_edited_preset_wins(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(NODES), *STATE)
    for address in ["/ramps/increment", "/a/gain_db", "/b/gain_db"]:
        host.osc.send(address, -9)
    host.osc.get("/b/gain_db")
    host.quit()
    host = cpu_rig.play(cpu.preset({**NODES, "b": {"plugin": "gain", "gain_db": -2}}), *STATE, "--set", "a/gain_db=-3")
    assert [host.osc.get(address) for address in ["/ramps/increment", "/a/gain_db", "/b/gain_db"]] == [[-9], [-3], [-2]]


@pytest.mark.parametrize("scene, saying", [(None, "without its scene"), ("version: 1\n", "without the scene")])
def test_a_scene_that_is_gone_or_broken_does_not_keep_the_rig_down(cpu, cpu_rig, scene, saying):
    if scene:
        (cpu.folder / "next.yaml").write_text(scene)
    (cpu.folder / "state.json").write_text(VERSION_1)
    host = cpu_rig.play(cpu.preset(NODES), *STATE)
    assert saying in host.log and host.osc.get("/a/gain_db/2") == [-6.5]
    host.quit()
    assert (cpu.folder / "state.json").read_text() == VERSION_1, "the scene may be back next time"


@pytest.mark.parametrize("is_gone", [True, False])
def test_a_volume_that_was_turned_down_in_a_lost_scene_stays_down(cpu, cpu_rig, is_gone):
    def rig(level_db, **name):
        return cpu.preset({"volume": {"plugin": "gain", "gain_db": level_db}}, inputs=2, **name)

    rig(-40, name="night.yaml")
    host = cpu_rig.play(rig(-30), *STATE)
    host.osc.command("/host/load", "night")
    host.osc.send("/volume/gain_db", -73, -10)
    assert host.osc.get("/volume/gain_db") == [-73, -10]
    host.quit()
    (cpu.folder / "night.yaml").unlink() if is_gone else (cpu.folder / "night.yaml").write_text("version: 1\n")
    assert cpu_rig.play(rig(-30), *STATE).osc.get("/volume/gain_db") == [-73, -30]


@pytest.mark.parametrize("is_gone, lanes", [(True, 3), (False, 2)])
def test_a_kept_file_that_is_gone_or_spoilt_does_not_cost_the_scene(cpu, cpu_rig, is_gone, lanes):
    nodes = {**NODES, "room": {"plugin": "convolve", "ir": "own.npy"}}
    for name in ["own.npy", "kept.npy"]:
        np.save(cpu.folder / name, [1.0])
    cpu.preset({**nodes, "b": {"plugin": "gain", "gain_db": -50}}, name="night.yaml")
    host = cpu_rig.play(cpu.preset(nodes), *STATE)
    for message in [("/host/load", "night"), ("/room/ir", "kept.npy"), ("/ramps/lanes", 3)]:
        host.osc.command(*message)
    host.quit()
    (cpu.folder / "kept.npy").write_text("no array")
    if is_gone:
        (cpu.folder / "kept.npy").unlink()
    host = cpu_rig.play("preset.yaml", *STATE)
    assert "kept.npy" in host.log and host.osc.get("/room/ir")[0].endswith("own.npy")
    assert host.osc.get("/b/gain_db/1") == [-50] and host.osc.get("/ramps/lanes") == [lanes]


@pytest.mark.parametrize("text, saying", [("my notes", "state.json:1:2: not a state file"), ("{}", "not a state file"),
                                          ('{"version": 2}', "version 1, not 2"),
                                          (VERSION_1.replace('"keys"', '"k"'), "needs 'plugin' and 'keys'")])
def test_a_file_that_is_no_state_is_refused_and_left_alone(cpu, text, saying):
    (cpu.folder / "state.json").write_text(text)
    cpu.refuses("run", cpu.preset(NODES), *STATE, "--osc", "off", saying=saying)


def test_saving_needs_a_state_file_that_is_not_the_preset(cpu, cpu_rig):
    preset = cpu.preset(NODES)
    cpu.refuses("run", preset, "--state", preset, saying="both an input and an output")
    assert "--state" in cpu_rig.play(preset).osc.refused("/host/save")


def test_kill_9_during_saves_never_spoils_the_file(cpu, cpu_rig):
    random, lanes = np.random.default_rng(5), 8000
    preset = cpu.preset({"ramps": {"plugin": "accumulator", "lanes": lanes}}, output="ramps.1")
    cpu_rig.start_server(synchronous=False)
    for turn in range(25):
        host = cpu_rig.play(preset, *STATE, "--name", f"turn{turn}")
        assert host.osc.get("/ramps/start/8000")[0] in ([turn - 0.5, turn] if turn else [0])
        host.osc.send("/ramps/start", *random.uniform(size=lanes - 1).tolist(), turn + 0.5)
        host.osc.command("/host/save")
        host.osc.send("/ramps/start/8000", turn + 1)
        for _ in range(random.integers(1, 40)):
            host.osc.send("/host/save")
            host.osc.send("/ramps/start/1")
            while host.osc.receive()[0] != "/ramps/start/1":
                pass
        host.process.kill()
        host.process.wait()


def test_a_full_disk_is_an_error_that_keeps_the_old_file(cpu, cpu_rig):
    """The limit on file size fails a write halfway, as a full disk does, and needs no rights."""
    host = cpu_rig.play(cpu.preset({"ramps": {"plugin": "accumulator", "lanes": 999}}, output="ramps.1"), *STATE)
    host.osc.send("/ramps/limit", 5)
    host.osc.command("/host/save")
    before = cpu.files()
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
    host.osc.send("/ramps/start/1", 7)
    assert "state.json" in host.osc.refused("/host/save")
    assert cpu.files() == before

    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    host.osc.command("/host/save")
    assert cpu.files() != before


def test_names_that_are_not_utf_8_are_saved_and_restored(cpu, cpu_rig):
    folder = cpu.folder / os.fsdecode(b"caf\xe9 100%")
    folder.mkdir()
    for name, level in [("a.npy", 1), ("b.npy", 0.5)]:
        np.save(folder / name, np.float32([level]))
    nodes = {"room": {"plugin": "convolve", "ir": "a.npy"},
             "routed": {"plugin": "convolve", "routes": [{"in": 1, "out": 1, "ir": "a.npy"}]}}
    first = cpu.preset(nodes, name=folder / os.fsdecode(b"d\xe9but.yaml"), inputs=1)
    (folder / "next.yaml").symlink_to(cpu.preset(nodes, name=folder / os.fsdecode(b"sc\xe8ne.yaml"), inputs=1))
    host = cpu_rig.play(first, *STATE)
    for address, name in [("/host/load", "next"), ("/room/ir", "b.npy"), ("/routed/routes/1/ir", "b.npy")]:
        host.osc.command(address, name)
    host.osc.command("/host/save")
    host.quit()
    host = cpu_rig.play(first, *STATE)
    assert host.osc.status()["preset"].endswith("/sc%E8ne.yaml")
    assert cpu_rig.loop([[1]], 1, 1)[0, 0] == pytest.approx(0.25)
