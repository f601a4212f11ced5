"""Presets that ask for too much are refused before it is taken, and those at the limits load."""

import json
import os
import re

import numpy as np
import pytest

from support.signals import noise

HEAD = "version: 1\ninputs: 2\nnodes:\n"
LONG = "x" * 10 ** 6
WIDEST = 2 ** 20
# A run that starts to take what it asks for fails at this size, with another message, and spares the machine.
CONFINED = ("prlimit", f"--data={2 * 10 ** 8}")


def repeated(item, count=60000):
    return "[" + ",".join([item] * count) + "]"


def aliased(node, count=1000):
    return HEAD + f"  n0: &a {node}\n" + "".join(f"  n{i}: *a\n" for i in range(1, count))


def many(count, **node):
    return {f"n{i}": node for i in range(count)}


TEXTS = {
    "numbers": (aliased("{plugin: gain, gain_db: %s}" % repeated("-1.5")), "limit of 16777216 numbers"),
    "records": (aliased("{plugin: eq, bands: %s}" % repeated("{hz: 100}")), "limit of 16777216 numbers"),
    "rows": (HEAD + "  m: {plugin: mix, matrix: [&a %s, %s}" % (repeated("1"), repeated("*a")[1:]), "16777216 numbers"),
    "taps": (aliased("{plugin: gain, from: %s}" % repeated("in.1")), "'from' lists of this preset pass the limit"),
    "one long list": (HEAD + "  g: {plugin: gain, mute: %s}" % repeated("0", WIDEST + 1), "longer than the limit"),
    "long path": (HEAD + "  c: {plugin: convolve, ir: [&a %s, %s}" % (LONG, repeated("*a")[1:]), "limit of 50.0 MB"),
    "long text within": (aliased("{plugin: play, file: %s}" % LONG), "limit of 50.0 MB"),
    "long number": (aliased("{plugin: gain, gain_db: 0.%s}" % ("0" * 10 ** 6)), "limit of 50.0 MB"),
    "long key": (HEAD + f"  ? {LONG}\n  : 1\n", "key is longer than the limit"),
    "long tag": (f"%TAG !t! {LONG}\n---\n{HEAD}  g: {repeated('!t!a 1')}", "limit of 50.0 MB"),
    "tag lines": ("".join(f"%TAG !t{i}! a\n" for i in range(200000)) + "---\n" + HEAD,
                  "p.yaml:33:1: more than the limit of 32 %TAG lines"),
}


@pytest.mark.plain_build
@pytest.mark.parametrize("name", TEXTS)
def test_a_text_that_stands_for_too_much_is_refused(cpu, name):
    text, saying = TEXTS[name]
    (cpu.folder / "p.yaml").write_text(text)
    cpu.refuses("check", "p.yaml", saying=saying, wrapper=CONFINED)


@pytest.mark.plain_build
def test_aliases_in_a_setting_are_counted_too(cpu):
    preset = cpu.preset({"m": {"plugin": "mix", "matrix": [[1]]}}, inputs=1)
    cpu.refuses("check", preset, "--set", f"m/matrix=[&a {repeated('1', 30000)}, {repeated('*a', 9000)[1:]}",
                saying="numbers", wrapper=CONFINED)


@pytest.mark.parametrize("plugin", ["limiter", "gain", "delay", "eq", "filter", "meter"])
def test_nodes_that_are_too_wide_together_are_refused_before_any_is_built(wj, plugin):
    preset = wj.preset({"wide": {"plugin": "accumulator"}, **many(1000, plugin=plugin)})
    wj.refuses("check", preset, "--set", f"wide/lanes={WIDEST}", "--period", 8192,
               saying=["not enough memory", "the nodes up to"])


@pytest.mark.plain_build
@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 150e9, reason="it might fit here")
def test_one_array_that_is_named_too_often_is_refused(cpu):
    np.save(cpu.folder / "m.npy", np.zeros((4096, 4096), np.int8))
    cpu.refuses("check", cpu.preset(many(1024, plugin="mix", matrix="m.npy"), inputs=4096), wrapper=CONFINED,
                saying="the values of its nodes: not enough memory: 137.")


@pytest.mark.plain_build
def test_too_many_voices_are_refused_before_they_are_spread(cpu):
    np.save(cpu.folder / "hz.npy", np.full(WIDEST, 440, np.float32))
    cpu.refuses("check", cpu.preset(many(17, plugin="oscillator", hz="hz.npy"), output="n0"), wrapper=CONFINED,
                saying="the nodes up to n16 pass the limit of 16777216 voices")


def peak_mb(host):
    with open(f"/proc/{host.process.pid}/status") as file:
        return int(re.search(r"VmHWM:\s*(\d+)", file.read())[1]) / 1000


@pytest.mark.plain_build
@pytest.mark.parametrize("nodes, lanes", [(many(1000, plugin="limiter"), WIDEST),
                                          (many(100, plugin="delay", max_ms=10000), 8192)], ids=["wide", "deep"])
def test_neither_the_state_file_nor_the_network_fills_the_memory(cpu, cpu_rig, nodes, lanes):
    kept = {"plugin": "accumulator", "keys": {"lanes": {"preset": 1, "value": lanes}}}
    (cpu.folder / "state.json").write_text(json.dumps(
        {"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {"wide": kept}}))
    preset = cpu.preset({"wide": {"plugin": "accumulator"}, **nodes}, output="wide.1")
    host = cpu_rig.play(preset, "--state", "state.json")
    assert "not enough memory" in host.log
    assert "not enough memory" in host.osc.refused("/wide/lanes", lanes)
    assert peak_mb(host) < host.resident_kb() / 1000 + 300


@pytest.mark.plain_build
def test_every_page_is_there_before_the_sound_starts(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"wide": {"plugin": "accumulator", "lanes": 64},
                                    "late": {"plugin": "delay", "max_ms": 10000}}, output="late.1"))
    assert host.resident_kb() * 1024 > 64 * 480000 * 4


def test_nodes_that_share_a_list_have_their_own_values(cpu, cpu_rig):
    gains_db = -np.arange(300) / 8
    np.save(cpu.folder / "gains.npy", gains_db)
    (cpu.folder / "p.yaml").write_text(f"""%TAG !t! tag:example.org,2000:
---
version: 1
nodes:
  ones: {{plugin: accumulator, lanes: 300, start: 1, increment: 0, limit: 9}}
  a: &gain {{plugin: gain, gain_db: {gains_db.tolist()}}}
  b: *gain
  c: {{plugin: gain, gain_db: gains.npy}}
  d: {{plugin: gain, gain_db: gains.npy}}
  e: {{plugin: mix, matrix: &rows [&row {np.eye(300)[8].tolist()}, *row]}}
  f: {{plugin: mix, from: d, matrix: *rows}}
  g: &eq {{plugin: eq, from: in_use, bands: {repeated("{hz: 100}", 8)}}}
  h: *eq
  in_use: {{plugin: gain, from: e}}
output: [e, f]
""")
    out = cpu.render("p.yaml", None, "--duration", 0.01, "--set", "a/gain_db/9=0", "--set", "c/gain_db/9=-7",
                     "--set", "e/matrix/1/9=2", "--set", f"f/matrix=[&r {np.eye(300)[16].tolist()}, *r]",
                     "--set", "f/matrix/2/17=3")
    assert out[:, -1] == pytest.approx(np.array([2, 1, 1, 3]) * 10 ** (np.array([-9, -9, -8, -8]) / 20))

    host = cpu_rig.play("p.yaml")
    for changed, twin, value in [("/a/gain_db/9", "/b/gain_db/9", -1), ("/c/gain_db/9", "/d/gain_db/9", -1),
                                 ("/e/matrix/1/9", "/f/matrix/1/9", 1), ("/g/bands/8/hz", "/h/bands/8/hz", 100)]:
        host.osc.send(changed, 5)
        host.osc.command("/host/reload")
        assert host.osc.get(changed) == [5] and host.osc.get(twin) == [value]


def test_a_list_is_checked_against_the_limits_of_each_node_that_names_it(cpu):
    (cpu.folder / "p.yaml").write_text(HEAD + "  a: {plugin: gain, gain_db: &a %s}\n" % repeated("-3", 300) +
                                       "  b: {plugin: gain, gain_db: *a, limits: {gain_db: [-9, -6]}}\n")
    cpu.refuses("check", "p.yaml", saying="must be from -9 to -6")


@pytest.mark.full
@pytest.mark.plain_build
def test_as_many_numbers_as_the_limit_allows_load(cpu):
    nodes = aliased("{plugin: gain, gain_db: %s}" % repeated("0", 2 ** 16), 2 ** 8)
    (cpu.folder / "p.yaml").write_text(nodes.replace("inputs: 2", f"inputs: {2 ** 16}"))
    assert "65536 outputs" in cpu.run("check", "p.yaml", "--period", 16).stdout


@pytest.mark.full
@pytest.mark.plain_build
def test_a_render_that_fits_only_at_a_short_period_runs(cpu):
    nodes = {"wide": {"plugin": "gain", "from": ["in"] * 2 ** 14}, **many(128, plugin="gain")}
    x = noise(1, 4200)  # long enough for a first plan with a period of 8192, which would take 69 GB
    assert np.array_equal(cpu.render(cpu.preset(nodes, inputs=1, output="n127.16384"), x), x)


def test_a_run_of_ports_with_an_endless_name_is_refused(cpu):
    preset = cpu.preset({"g": {"plugin": "gain"}}, inputs=1, connect={"in": "a:" + "b" * 10 ** 6 + "_1-4000"})
    cpu.refuses("check", preset, saying="longer than the limit of 1024 characters")
