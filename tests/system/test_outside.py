"""Plugins from outside: how they are found, refused, built and run."""
import json
import os
import shutil

import numpy as np
import pytest

from support.live import Rig
from support.program import ROOT, TOOLS, Program, install, tool, wait_until
from support.signals import RATE, accuracy_db, noise

SOURCE = """
#include <warpjack/plugin.h>
static wj_status configure(wj_node *node, const wj_value *values) { return WJ_OK; }
static wj_status process(wj_node *node, const wj_block *block) { return WJ_OK; }
%s
const wj_plugin wj_plugin_entry = {
    WJ_API_VERSION, sizeof(wj_plugin), "mine", "Does nothing", 0, WJ_PORT_SIGNAL, WJ_PORT_SIGNAL,
    (const wj_param[]){{0}}, &(const wj_half){sizeof(wj_half), "mine", .process = process}, .configure = configure,
    %s};
"""


def compile_plugin(target, fields, functions=""):
    headers = next(folder for folder in (ROOT / "src/include", ROOT / "include") if folder.exists())
    tool("cc", "-shared", "-fPIC", "-I", headers, "-o", target, "-x", "c", "-", input=SOURCE % (functions, fields))


@pytest.mark.plain_build
@pytest.mark.parametrize("source, saying", [
    (TOOLS / "plugins/faulty.so", f"already a plugin named 'faulty', in {TOOLS}/plugins/faulty.so"),
    (__file__, "cannot load the plugin"), (TOOLS / "watch.so", "does not export 'wj_plugin_entry'")],
    ids=["twin", "text", "other"])
def test_a_library_that_is_no_new_plugin_is_named(cpu, monkeypatch, source, saying):
    shutil.copy(source, cpu.folder / "more.so")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", f"{TOOLS / 'plugins'}:{cpu.folder}")
    cpu.refuses("plugins", saying=["more.so", saying])


@pytest.mark.parametrize("fields, saying", [
    (".api_version = 2", "built for version 2 of the plugin interface, and this warpjack has 1"),
    (".size = 0", "sizeof(wj_plugin)"), (".configure = NULL", "'configure'"),
    ('.cpu = &(const wj_half){sizeof(wj_half), "mine"}', "no 'process'"),
    (".size = offsetof(wj_plugin, example)", "descriptor is smaller than any release's"),
    ('.cpu = &(const wj_half){offsetof(wj_half, receive), "mine", .process = process}', "half is smaller than any"),
    ('.params = (const wj_param[]){{"x", WJ_NUMBER, WJ_LIVE, .help = ""}, {0}}', "'x' is live, so the plugin needs"),
    ('.params = (const wj_param[]){{"x", WJ_CHOICE, .help = ""}, {0}}', "'x' needs 'choices'"),
    *(('.params = (const wj_param[]){{"%s", WJ_SWITCH}, {0}}' % key, f"'{key}' is the host's own")
      for key in ("plugin", "from", "locked", "limits", "bypass"))])
def test_a_faulty_descriptor_is_refused_with_its_fault(cpu, monkeypatch, fields, saying):
    compile_plugin(cpu.folder / "mine.so", fields)
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    cpu.refuses("plugins", saying=["mine.so", saying])


def named(name):
    return f'.name = "{name}", .cpu = &(const wj_half){{sizeof(wj_half), "{name}", .process = process}}'


def test_a_plugin_with_a_built_ins_name_wins_with_a_warning(wj, monkeypatch):
    compile_plugin(wj.folder / "mine.so", named("gain"))
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(wj.folder))
    assert not wj.render({"g": {"plugin": "gain"}}, noise(1, 100)).any()
    done = wj.run("check", "preset.yaml")
    assert "gain on cpu" in done.stdout and "mine.so takes the place of the built-in plugin 'gain'" in done.stderr
    listed = json.loads(wj.run("plugins", "--json").stdout)
    assert [each["summary"] for each in listed if each["name"] == "gain"] == ["Does nothing"]
    assert [line for line in wj.run("plugins").stdout.splitlines() if line.startswith("gain ")] == [
        "gain         signal -> signal  Does nothing"]


def test_the_hosts_own_framing_stays_the_built_in(cpu, monkeypatch):
    compile_plugin(cpu.folder / "mine.so", named("frame"))
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    x = noise(1, 1000)
    nodes = {"counts": {"plugin": "histogram", "bins": 4}, "save": {"plugin": "write", "file": "counts.npy"},
             "mine": {"plugin": "frame", "from": "in"}}
    assert not cpu.render(nodes, x).any()
    assert cpu.load("counts.npy").tolist() == np.histogram(x, 4, (-1, 1))[0].tolist()


def test_a_key_named_reset_wins_with_a_warning(cpu, cpu_rig):
    compile_plugin(cpu.folder / "mine.so", '.params = (const wj_param[]){{"reset", WJ_NUMBER, .max = 9}, {0}}')
    cpu_rig.environment["WARPJACK_PLUGIN_PATH"] = str(cpu.folder)
    nodes = {"free": {"plugin": "mine", "reset": 3}, "held": {"plugin": "mine", "locked": True}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1))
    assert "the key 'reset' of the plugin mine takes the place of warpjack's own" in host.log
    assert host.osc.get("/free/reset") == [3]
    host.osc.command("/free/reset", 5)
    assert host.osc.get("/free/reset") == [5] and "locked" in host.osc.refused("/held/reset", 5)


@pytest.mark.parametrize("change, saying", [
    ("one.cpu = NULL", "needs 'name'"), ("one.size = 8", "smaller than any release's"),
    ("*member = NULL", "gave no descriptor"),
    ('static const wj_param keys[] = {{"kind", WJ_TEXT}, {"locked", WJ_SWITCH}, {0}}; one.params = keys',
     "'locked' is the host's own")])
def test_a_faulty_member_of_a_family_is_refused(cpu, monkeypatch, change, saying):
    compile_plugin(cpu.folder / "mine.so", '.params = (const wj_param[]){{"kind", WJ_TEXT}, {0}}, .find_member = find',
                   "static wj_status find(const char *name, const wj_plugin **member, wj_error *error)"
                   "{ static wj_plugin one; one = wj_plugin_entry; *member = &one; %s; return WJ_OK; }" % change)
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    cpu.refuses("check", cpu.preset({"node": {"plugin": "mine", "kind": "odd"}}, inputs=1), saying=["'odd'", saying])


def test_a_derive_without_coefficient_bytes_is_refused(cpu, monkeypatch):
    compile_plugin(cpu.folder / "mine.so", ".output = WJ_PORT_NONE, .derive = derive",
                   "static void derive(const wj_node *node, const wj_value *values, void *to) { *(double *)to = 1; }")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    assert "no 'coefficient_bytes'" in cpu.run("plugins", "--validate", "mine", "--backend", "cpu", code=1).stdout
    cpu.refuses("check", cpu.preset({"node": {"plugin": "mine"}}, inputs=1), saying="no 'coefficient_bytes'", code=1)


def test_a_key_for_each_channel_can_follow_a_single_one(cpu, cpu_rig):
    compile_plugin(cpu.folder / "mine.so", """.params = (const wj_param[]){
        {"all", WJ_NUMBER, .max = 9}, {"each", WJ_NUMBER, WJ_PER_CHANNEL, .max = 9, .follows = "all"}, {0}}""")
    cpu_rig.environment["WARPJACK_PLUGIN_PATH"] = str(cpu.folder)
    host = cpu_rig.play(cpu.preset({"node": {"plugin": "mine", "all": 3}}, inputs=4))
    assert host.osc.get("/node/each") == [3]


def test_setting_a_whole_record_cannot_leave_a_limited_field_to_the_plugin(cpu, monkeypatch):
    compile_plugin(cpu.folder / "mine.so", """.params = (const wj_param[]){
        {"tone", WJ_RECORD, .fields = (const wj_param[]){{"hz", WJ_NUMBER, WJ_OPTIONAL, .max = 99}, {0}}}, {0}}""")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    preset = cpu.preset({"node": {"plugin": "mine", "tone": {"hz": 5}, "limits": {"tone": {"hz": [1, 9]}}}}, inputs=1)
    cpu.refuses("check", preset, "--set", "node/tone={}", saying="--set node/tone: hz has limits but no default")


def test_a_plugin_that_protects_but_has_no_bypass_keeps_its_last_key(cpu, monkeypatch):
    compile_plugin(cpu.folder / "mine.so", """.flags = WJ_PROTECTS, .output = WJ_PORT_NONE,
        .params = (const wj_param[]){{"level", WJ_NUMBER, .max = 9, .initial = 1}, {0}}""")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    cpu.run("check", cpu.preset({"node": {"plugin": "mine"}}, inputs=1), "--set", "node/level=2")


def test_a_plugin_loads_once_from_the_users_folder_named_twice(cpu, monkeypatch):
    folder = cpu.folder / ".local/lib/warpjack/plugins"
    folder.mkdir(parents=True)
    compile_plugin(folder / "mine.so", "")
    monkeypatch.setenv("HOME", str(cpu.folder))
    assert "Does nothing" in cpu.run("plugins", "mine").stdout
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", f"nowhere::{folder}")
    assert cpu.run("plugins").stdout.count("Does nothing") == 1


def test_a_cuda_half_that_cannot_load_does_not_stop_the_cpu(cpu, monkeypatch):
    shutil.copy(TOOLS / "plugins/faulty.so", cpu.folder)
    (cpu.folder / "faulty.cuda.so").write_text("needs a library that this machine lacks")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    x = noise(1, 100)
    assert np.array_equal(cpu.render({"f": {"plugin": "faulty"}}, x), x)


@pytest.mark.threads
def test_a_frame_plugin_has_live_keys_and_readouts_and_keeps_them_across_a_reload(wj, rig):
    nodes = {"steady": {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 9},
             "rows": {"plugin": "frame", "length": 1000}, "scaled": {"plugin": "scale", "factor": 2},
             "save": {"plugin": "write", "file": "last.npy"}}
    assert f"scale on {wj.backend}" in wj.run("check", wj.preset(nodes)).stdout
    host = rig.play("preset.yaml")

    def wait_for(value):
        wait_until(lambda: (wj.folder / "last.npy").exists() and (wj.load("last.npy") == value).all(), value)
    wait_for(2)
    host.osc.send("/scaled/factor", -3.0)
    wait_for(-3)
    assert host.osc.get("/scaled/frames")[0] > 0
    wj.preset({**nodes, "steady": {**nodes["steady"], "start": 2, "lanes": 2}})
    host.osc.command("/host/reload")
    wait_for(-6)


def tremolo(x, hz, depth):
    frames = np.arange(x.shape[1])
    return x * (1 - depth * (1 - np.exp(-frames / (0.01 * RATE))) * (1 - np.cos(2 * np.pi * hz * frames / RATE)) / 2)


@pytest.fixture(scope="module")
def installed_with_example(tmp_path_factory):
    """An installed warpjack, into which the example was built and installed from a copy of its folder."""
    base = tmp_path_factory.mktemp("installed")
    install(base / "prefix")
    source = shutil.copytree(ROOT / "examples/tremolo", base / "tremolo")
    tool("meson", "setup", "build", "-Dwerror=true", "-Dwarning_level=2", cwd=source,
         env={**os.environ, "PKG_CONFIG_PATH": str(base / "prefix/share/pkgconfig")})
    tool("meson", "install", "-C", "build", cwd=source)
    return base / "prefix/bin/warpjack"


@pytest.mark.plain_build
@pytest.mark.live
def test_the_example_builds_against_an_installation_and_plays(wj, installed_with_example, monkeypatch):
    monkeypatch.delenv("WARPJACK_PLUGIN_PATH")
    wj = Program(wj.folder, wj.backend, installed_with_example)
    report = wj.run("plugins", "--validate", "tremolo", "--backend", wj.backend).stdout
    assert "5 passed, 0 failed" in report and ("on the CPU and on" in report) == (wj.backend == "cuda")
    nodes = {"swing": {"plugin": "tremolo", "hz": [RATE / 2 ** 10, RATE / 2 ** 13], "depth": 0.8}}
    x = noise(2, 9000)
    assert accuracy_db(wj.render(nodes, x, "--period", 100), tremolo(x, RATE / 2 ** np.c_[[10, 13]], 0.8)) > 100
    assert f"tremolo on {wj.backend}" in wj.run("check", "preset.yaml").stdout

    with Rig(wj) as rig:
        host = rig.play("preset.yaml")
        for depth in (0.8, 0.25):
            host.osc.send("/swing/depth", depth)
            host.osc.command("/host/reload")
            host.wait_for_periods(40)
            out = rig.loop(np.ones((2, 9000)), 2, 9000)
            assert np.allclose([out.min(axis=1), out.max(axis=1)], [[1 - depth], [1]], atol=1e-4)
            assert [0.99 - depth < gain <= 1 for gain in host.osc.get("/swing/gain")] == [True, True]


@pytest.mark.plain_build
def test_check_does_not_vouch_for_the_gain_of_an_outside_plugin(cpu, monkeypatch):
    compile_plugin(cpu.folder / "mine.so", "")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", str(cpu.folder))
    for plugin, is_counted in ("mine", False), ("compressor", True):
        said = cpu.run("check", cpu.preset({"n": {"plugin": plugin}}, inputs=1)).stdout
        assert ("peak gain:" in said) == is_counted == ("without the gain of the plugins" not in said)
