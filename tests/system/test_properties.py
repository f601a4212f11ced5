"""Seeded properties of the parsers: how a file is saved changes nothing, and no damage to it does harm."""
import random
import subprocess

import numpy as np
import pytest

from support.cookbook import band, equalise
from support.program import PATIENCE_S, TOOLS
from support.signals import accuracy_db, noise


def mutate(*arguments, **options):
    done = subprocess.run([TOOLS / "mutate", *arguments], capture_output=True, timeout=PATIENCE_S, **options)
    assert done.returncode == 0, done.stderr[-3000:].decode(errors="replace")
    return done.stdout.decode().split()


@pytest.mark.parametrize("target", mutate())
def test_damaged_input_is_read_soundly_or_refused_with_a_reason(target, tmp_path):
    assert mutate(target, "0", cwd=tmp_path) == ["1"]
    assert 1 < int(mutate(target, "3000", cwd=tmp_path)[0]) < 3000


def save(path, lines, chance):
    lines = [each for line in lines for each in [line + chance.choice(["", " "]), *[""] * (chance.random() < 0.2)]]
    end = chance.choice(["\n", "\r\n", "\r"])
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
    path.write_bytes((end.join(lines) + chance.choice(["", end])).encode(encoding))


@pytest.mark.parametrize("seed", range(12))
def test_a_preset_reads_alike_however_it_is_typed_and_saved(cpu, seed):
    chance = random.Random(seed)
    level_db, hz, invert = round(chance.uniform(-20, 6), 2), chance.randrange(100, 9000), chance.random() < 0.5

    def typed(number, unit):
        return chance.choice([number, f"{number:+}", f"{number:e}", f"{number} {unit}", f"'{number}{unit.upper()}'"])

    def node(name, **keys):
        pairs = chance.sample([f"{key}: {value}" for key, value in keys.items()], len(keys))
        return chance.choice([[f"  {name}: {{{', '.join(pairs)}}}"], [f"  {name}:", *(f"     {p}" for p in pairs)]])
    switch = chance.choice([("false", "true"), ("no", "Yes"), ("OFF", "on"), (0, 1)])[invert]
    bands = chance.choice(["[%s]", "%s"]) % f"{{type: {chance.choice(['notch', 'Notch'])}, hz: {typed(hz, 'Hz')}}}"
    top = chance.choice(["# Grüße", "---", "```yaml"])
    save(cpu.folder / "p.yaml", [top, "version: 1", "inputs: 1  # mono", "nodes:",
                                 *node("level", plugin="gain", gain_db=typed(level_db, "dB"), invert=switch),
                                 *node("hum", plugin=chance.choice(["eq", "EQ"]), bands=bands),
                                 chance.choice(["", "```"])], chance)
    x = noise(1, 2000)
    expected = equalise(x, [band("notch", hz)]) * (-1) ** invert * 10 ** (level_db / 20)
    assert accuracy_db(cpu.render("p.yaml", x), expected) > 100


@pytest.mark.parametrize("seed", range(12))
def test_a_table_reads_alike_however_it_is_saved(cpu, seed):
    chance = random.Random(seed)
    track = np.random.default_rng(seed).uniform(-3, 3, (9, 3)).round(4)
    delimiter, mark = chance.choice([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), (", ", ".")])
    quote, has_header = chance.choice(["", "", '"']), chance.random() < 0.7
    order = chance.sample(range(3), 3) if has_header else [0, 1, 2]
    rows = [["xyz"[column] for column in order]] * has_header
    rows += [[f"{row[column]:.4f}".replace(".", mark) for column in order] for row in track]
    save(cpu.folder / "saved.csv", [*chance.choice([[], ["Flight 7"], ["# über"]]),
                                    *(delimiter.join(quote + cell + quote for cell in row) for row in rows)], chance)
    np.savetxt(cpu.folder / "clean.csv", track, delimiter=",")
    np.save(cpu.folder / "pulses.npy", noise(9, 16))
    axis = {"start": 1, "step": 1, "count": 4}
    nodes = {"r": {"plugin": "read", "file": "pulses.npy"},
             "p": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6}}
    for name in ("saved", "clean"):
        nodes[name] = {"plugin": "sar", "from": "p", "track": f"{name}.csv", "x": axis, "y": axis}
        nodes[f"{name}_file"] = {"plugin": "write", "file": f"{name}.npy"}
    cpu.run("render", cpu.preset(nodes))
    assert cpu.load("clean.npy").all() and np.array_equal(cpu.load("saved.npy"), cpu.load("clean.npy"))
