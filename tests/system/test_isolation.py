"""Plugins in child processes: who shares one, what crosses to the host, and crashes outside a live run."""

import json
import pathlib
import shutil
import signal
import subprocess

import numpy as np
import pytest

from support.children import RECKLESS, children, is_running
from support.program import PATIENCE_S, TOOLS, need_root, wait_until
from support.signals import accuracy_db, noise

PROBE = {"plugin": "lv2", "uri": "urn:test:probe"}
THOROUGH = {"plugin": "thorough", "list": "list.txt", "tally": "tally.txt"}


def test_only_nodes_that_no_other_path_goes_through_share_a_child(cpu):
    nodes = {"a": PROBE, "x": {**RECKLESS, "from": "in"}, "b": {**RECKLESS, "from": "a"},
             "y": {**PROBE, "from": "x.2"}, "low": {**PROBE, "from": "b"}, "high": {**PROBE, "from": "b"},
             "inside": {**PROBE, "isolate": False}, "both": {**PROBE, "from": ["y", "low"]}}
    report = cpu.run("check", cpu.preset(nodes, inputs=2, output=["inside", "both"])).stdout
    assert "child processes:\n  a -> b\n  x -> y\n  low\n  high\n  both\nlatency" in report


def test_what_cannot_be_isolated_says_so(cpu):
    preset = cpu.preset({"n": {"plugin": "gain", "isolate": True}}, inputs=1)
    cpu.refuses("check", preset, saying="a built-in plugin cannot be isolated")


@pytest.mark.parametrize("isolate", [True, False])
def test_a_chain_with_a_bypass_and_a_part_of_its_channels(wj, isolate):
    x = noise(2, 3000)
    nodes = {"a": {**PROBE, "controls": {"gain": 2, "delay": 100}}, "b": {**RECKLESS, "factor": 3, "outputs": 2},
             "c": {**PROBE, "from": "b.2-3", "controls": {"gain": 8, "delay": 7}, "bypass": True},
             "d": {**RECKLESS, "factor": -0.5}}
    out = wj.render({name: {**node, "isolate": isolate} for name, node in nodes.items()}, x, "--period", 64)
    assert np.array_equal(out[:, 1000:], -0.5 * (3 * (2 * x[::-1, 1000:])))


def write_list(folder, factor, place="factor.txt"):
    (folder / place).write_text(str(factor))
    (folder / "list.txt").write_text(str(folder / place))


@pytest.mark.parametrize("isolate", [True, False])
def test_files_transforms_warnings_and_after_reach_the_host(cpu, isolate):
    x = noise(1, 640)
    write_list(cpu.folder, -2)
    assert accuracy_db(cpu.render({"t": {**THOROUGH, "isolate": isolate}}, x, "--period", 64), -2 * x) > 120
    assert (cpu.folder / "tally.txt").read_text() == "11"
    assert "warning: t: it inverts" in cpu.run("check", "preset.yaml").stderr
    write_list(cpu.folder, 2)
    cpu.refuses("render", "preset.yaml", "-i", "input.npy", "--stats", "tally.txt", saying=["tally.txt", "--stats"])
    (cpu.folder / "list.txt").write_text(__file__)
    line = 1 + (cpu.folder / "preset.yaml").read_text().split('"list"')[0].count("\n")
    cpu.refuses("check", "preset.yaml", saying=[f"preset.yaml:{line}:", "t: ", pathlib.Path(__file__).name])


@pytest.mark.threads
def test_a_reload_keeps_a_chain_in_its_child_and_a_new_period_shows_the_former_node(cpu, cpu_rig):
    write_list(cpu.folder, 2)
    host = cpu_rig.play(cpu.preset({"t": THOROUGH}, inputs=1))
    child, = children(host.process)
    x = noise(1, 1000)

    def check(factor, period):
        host.wait_for_periods(20)
        assert accuracy_db(cpu_rig.loop(x, 1, 1000 + period)[:, period:], factor * x) > 120
        assert children(host.process) == [child]
    cpu.preset({"before": {**PROBE, "controls": {"gain": 4}}, "t": THOROUGH, "after": RECKLESS}, inputs=1)
    host.osc.command("/host/reload")
    check(8, 256)
    write_list(cpu.folder, 3)
    host.osc.command("/host/reload")
    check(12, 256)
    cpu_rig.tool("jack_bufsize", 512)
    wait_until(lambda: host.osc.get("/t/generation") == [1], "the new period")
    check(12, 512)


@pytest.mark.parametrize("how, when, saying", [
    ("segfault", "process", "the plugin crashed (SIGSEGV)"), ("abort", "configure", "the plugin crashed (SIGABRT)"),
    ("exit", "create", "the plugin exited with status 3"), ("overflow", "derive", "the plugin crashed (SIGSEGV)")])
def test_a_crash_ends_a_render_with_the_name_of_the_node(cpu, how, when, saying):
    nodes = {"first": RECKLESS, "bad": {**RECKLESS, "how": how, "when": when}, "last": RECKLESS}
    cpu.refuses("render", cpu.preset(nodes, inputs=1), "--duration", 0.1, "-o", "out.wav", code=1,
                saying=f"bad: {saying}")


def test_a_crash_on_a_thread_of_the_plugin_names_each_node_that_it_may_be(cpu):
    cpu.refuses("render", cpu.preset({"first": RECKLESS, "bad": {**RECKLESS, "how": "thread"}}, inputs=1),
                "--duration", 0.1, "-o", "out.wav", code=1, saying="first or bad: its process crashed (SIGSEGV)")


def test_a_crash_in_destroy_fails_a_render_but_loses_nothing(cpu):
    x = noise(1, 100)
    np.save(cpu.folder / "x.npy", x)
    preset = cpu.preset({"bad": {**RECKLESS, "how": "segfault", "when": "destroy"}}, inputs=1)
    done = cpu.run("render", preset, "-i", "x.npy", "-o", "y.npy", code=1)
    assert "bad: as the node was closed, the plugin crashed" in done.stderr and np.array_equal(cpu.load("y.npy"), x)


def test_a_source_of_frames_is_reminded_and_ends_or_crashes(cpu):
    nodes = {"source": {"plugin": "counting", "frames": 5}, "save": {"plugin": "write", "file": "x.npy", "keep": "all"}}
    cpu.refuses("render", cpu.preset(nodes), "--set", "source/crashes=true", code=1,
                saying="source: the plugin crashed (SIGABRT)")
    cpu.run("render", "preset.yaml")
    assert cpu.load("x.npy").tolist() == [[0], [1], [2], [3], [4]]


def test_a_crash_fails_a_bench(cpu):
    cpu.refuses("bench", cpu.preset({"bad": {**RECKLESS, "how": "abort"}}, inputs=1), "--duration", 0.1, code=1,
                saying="bad: the plugin crashed (SIGABRT)")


@pytest.mark.parametrize("when, number, code", [("process", signal.SIGINT, 1), ("configure", signal.SIGTERM, -15),
                                                ("process", signal.SIGKILL, -9)])
def test_a_signal_ends_a_render_that_hangs_and_its_child(cpu, when, number, code):
    preset = cpu.preset({"bad": {**RECKLESS, "how": "spin", "when": when}}, inputs=1)
    with subprocess.Popen(cpu.command("render", preset, "--duration", 1, "-o", "out.wav"), cwd=cpu.folder,
                          stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline() == "spinning\n"
        child, = children(process)
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == code
    wait_until(lambda: not is_running(child), "the child to end")
    assert not (cpu.folder / "out.wav").exists()


@pytest.mark.plain_build
def test_a_leak_ends_the_child(cpu):
    need_root()
    script = 'mount -t tmpfs none /sys/fs/cgroup && echo 30000000 > /sys/fs/cgroup/memory.max && exec "$@"'
    cpu.refuses("render", cpu.preset({"bad": {**RECKLESS, "how": "leak"}}, inputs=1), "--duration", 1, "-o", "out.wav",
                wrapper=("unshare", "--mount", "sh", "-c", script, "sh"), code=1,
                saying="bad: its process took most of the free memory")


@pytest.mark.plain_build
@pytest.mark.parametrize("how, saying", [
    ("segfault", "crashed (SIGSEGV)"), ("exit", "exited with status 3"),
    pytest.param("spin", "has not finished loading", marks=pytest.mark.full)])
def test_a_library_that_fails_as_it_is_scanned_costs_only_the_presets_that_name_it(cpu, monkeypatch, how, saying):
    monkeypatch.setenv("RECKLESS_LIBRARY", how)
    write_list(cpu.folder, 1)
    done = cpu.run("check", cpu.preset({"earlier": {"plugin": "faulty"}, "later": THOROUGH}, inputs=1))
    assert "reckless.so" in done.stderr and "as it was scanned" in done.stderr
    assert json.loads(cpu.run("plugins", "faulty", "--json").stdout)["summary"] == "Goes wrong on request"
    assert f"reckless.so {saying}" in cpu.run("check", cpu.preset({"bad": RECKLESS}, inputs=1), code=1).stderr


def test_a_library_that_was_replaced_by_one_with_other_keys_is_refused(cpu, cpu_rig):
    shutil.copy(TOOLS / "plugins/reckless.so", cpu.folder)
    cpu_rig.environment["WARPJACK_PLUGIN_PATH"] = str(cpu.folder)
    host = cpu_rig.play(cpu.preset({"g": {"plugin": "gain"}}, inputs=1))
    shutil.copy(TOOLS / "plugins/faulty.so", cpu.folder / "reckless.so")
    cpu.preset({"n": RECKLESS}, inputs=1)
    assert "has changed its keys" in host.osc.refused("/host/reload")
