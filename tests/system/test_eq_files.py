"""The text files of REW, Equalizer APO and AutoEq."""

import random
import subprocess

import numpy as np
import pytest

from support.cookbook import band, equalise
from support.program import PATIENCE_S, measured
from support.signals import accuracy_db, noise

PEAK = "Filter 1: ON PK Fc 100 Hz Gain 3.0 dB Q 1.5"
REW_HEADER = ["Filter Settings file", "", "Room EQ V5.31.3", "Dated: 18.05.2025 04:13:30", "",
              "Notes:Küche, Fc 80 Hz", "Sub level: -3 dB", "", "Equaliser: Generic", "Channel 1 at 12:01:46"]

# A corner lies half of the shelf's rise, at its slope, from the middle.
TYPES = {
    "PK Fc 200 Hz Gain -4 dB Q 2": band("peak", 200, -4, q=2),
    "PEQ Fc 9000 Hz Gain 5 dB BW Oct 0.5": band("peak", 9000, 5, octaves=0.5),
    "Modal Fc 44 Hz Gain -9 dB Q 13.643 T60 target 300 ms": band("peak", 44, -9, q=13.643),
    "LP Fc 800 Hz": band("lowpass", 800),
    "HP Fc 800 Hz Gain 0 dB": band("highpass", 800),
    "LPQ Fc 800 Hz Q 2": band("lowpass", 800, q=2),
    "HP Q Fc 800 Hz Q 2": band("highpass", 800, q=2),
    "HP Q 3 Fc 800 Hz": band("highpass", 800, q=3),
    "LP1 Fc 800 Hz": band("lowpass", 800, order=1),
    "HP1 Fc 800 Hz": band("highpass", 800, order=1),
    "BP Fc 800 Hz": band("bandpass", 800),
    "BP Fc 800 Hz BW Oct 2": band("bandpass", 800, octaves=2),
    "LS Fc 300 Hz Gain 8 dB": band("lowshelf", 300, 8, slope=0.9),
    "HS Fc 300 Hz Gain -8 dB": band("highshelf", 300, -8, slope=0.9),
    "LSC Fc 300 Hz Gain 8 dB Q 0.6": band("lowshelf", 300, 8, q=0.6),
    "HSC 9 dB Fc 300 Hz Gain 8 dB": band("highshelf", 300, 8, slope=0.75),
    "LS Q Fc 300 Hz Gain 8 dB Q 1.1": band("lowshelf", 300, 8, q=1.1),
    "HS Q Fc 300 Hz Gain 8 dB Q 1.1": band("highshelf", 300, 8, q=1.1),
    "LS 6dB Fc 300 Hz Gain 8 dB": band("lowshelf", 300 * 10 ** (4 / 20), 8, slope=0.5),
    "LS 12dB Fc 300 Hz Gain -8 dB": band("lowshelf", 300 * 10 ** (4 / 40), -8, slope=1),
    "HS 12dB Fc 3000 Hz Gain 8 dB": band("highshelf", 3000 / 10 ** (4 / 40), 8, slope=1),
    "NO Fc 800 Hz": band("notch", 800, q=30),
    "Notch Fc 800 Hz": band("notch", 800, q=30),
    "Notch Q Fc 800 Hz Q 2": band("notch", 800, q=2),
    "AP Fc 800 Hz Q 2": band("allpass", 800, q=2),
    "All pass Fc 800 Hz Q 2": band("allpass", 800, q=2),
    "PK Fc 1,250 Hz Gain 3.0 dB Q 4.000": band("peak", 1250, 3, q=4),
    "PK Fc 1.250 Hz Gain 3,0 dB Q 4,000": band("peak", 1250, 3, q=4),
    "PK Fc 62.500 Hz Gain 3.0 dB Q 4.000": band("peak", 62.5, 3, q=4),
    "PK Fc 1.250 kHz Gain −3.0 dB Q 4": band("peak", 1250, -3, q=4),
}


def node(cpu, lines, **keys):
    (cpu.folder / "eq.txt").write_text("\n".join(lines), encoding="utf-8")
    return {"e": {"plugin": "eq", "file": "eq.txt", **keys}}


def test_each_type_has_its_own_definition(wj):
    lines = [f"Channel: {i + 1}\nFilter: ON {text}" for i, text in enumerate(TYPES)]
    x = noise(len(TYPES), 6000)
    out = wj.render(node(wj, lines), x, "--period", 100)
    for c, (text, expected) in enumerate(TYPES.items()):
        assert accuracy_db(out[c], equalise(x[c], [expected])) > 100, text


def test_channels_preamps_and_bands_add_up(wj):
    lines = ["Preamp: -2 dB", "Channel: L LFE", "Preamp: -3 dB # for the boost", PEAK, "Channel: 2", *REW_HEADER,
             "Filter 1: ON HP Fc 80 Hz", "Filter 2: OFF L-T Fc 50 Hz", "Filter 3: ON None", "Channel: all",
             "Preamp: 1 dB"]
    peak, highpass, own = band("peak", 100, 3, q=1.5), band("highpass", 80), band("highshelf", 5000, -2)
    x = noise(6, 4000)
    out = wj.render(node(wj, lines, bands=[own]), x)
    for c, (db, bands) in enumerate([(-4, [peak]), (-1, [highpass]), (-1, []), (-4, [peak]), (-1, []), (-1, [])]):
        assert accuracy_db(out[c], 10 ** (db / 20) * equalise(x[c], [*bands, own])) > 100


@pytest.mark.parametrize("name, preamp_db, bands", [
    ("autoeq-hd650", -6.1, [band("lowshelf", 105, 6.4, q=0.7), band("highshelf", 10000, -2.1, q=0.7)] + [
        band("peak", hz, db, q=q) for hz, db, q in [(8865, 4.9, 1.3), (121, -3.1, 0.5), (37, 0.7, 3.76),
                                                    (3159, -1.5, 3.89), (1220, -1.2, 2.53), (2048, 1.1, 3.26),
                                                    (584, 0.4, 1.15), (5316, -1, 6)]]),
    ("rew-5.19", 0, [band("peak", 100, 10, q=0.71), band("lowshelf", 1000, 10, slope=0.9),
                     band("highshelf", 1000, -10, slope=0.9), band("peak", 10000, -10, q=0.71),
                     band("lowpass", 100), band("highpass", 100), band("lowpass", 100, q=0.707),
                     band("highpass", 100, q=0.707), band("allpass", 100, q=0.707)]),
])
def test_real_exports(wj, name, preamp_db, bands):
    x = noise(2, 12000)
    out = wj.render({"e": {"plugin": "eq", "file": measured(f"eq/{name}.txt")}}, x)
    assert accuracy_db(out, 10 ** (preamp_db / 20) * equalise(x, bands)) > 100


@pytest.mark.parametrize("line, saying", [
    ("Include: more.txt", "'Include' is not supported"),
    ("GraphicEQ: 20 -1; 40 2", "'GraphicEQ' is not supported"),
    ("Number\tEnabled\tControl\tType\tFrequency(Hz)\n1\tTrue\tAuto\tPK\t66.00", "Export filter settings as text"),
    ("Copy: L=R", "'Copy' is not supported"),
    ("Delay: 5 ms", "'Delay' is not supported"),
    ("Filter: ON IIR Order 1 Coefficients 1 0 1 0", "not 'IIR"),
    ("Filter: PK Fc 100 Hz Gain 1 dB Q 1", "ON or OFF"),
    ("Filter 2 ON PK Fc 100 Hz Gain 1 dB Q 1", "expected 'Filter:'"),
    ("Filter: ON PK Fc 24000 Hz Gain 1 dB Q 1", "half the rate"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 0", "above 0"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB", "needs Q"),
    ("Filter: ON PK Fc 100 Hz Gain 1", "ends where dB"),
    ("Filter: ON PK Fc 100 Hz Gain nan dB Q 1", "a number"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 1 Q 2", "twice"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB BW/60 4", "BW/60"),
    ("Filter: ON PK Fc 1.250 Hz Gain 1.0 dB Q 1", "write 1250 Hz or 1.2500 Hz"),
    ("Filter: ON LP Fc 100 Hz Gain 3 dB", "has no Gain"),
    ("Filter: ON LS Fc 100 Hz Gain 3 dB Q 0.7", "write LSC"),
    ("Filter: ON LSC 40 dB Fc 100 Hz Gain 30 dB", "too steep"),
    ("Preamp: 500 dB", "the limit is 120"),
    ("Preamp -6 dB", "expected 'Filter:'"),
    ("Chanel: L", "expected 'Filter:'"),
    ("Channel: 3", "with 2 channels"),
    ("Channel: SL", "with 2 channels"),
])
def test_what_is_unclear_is_refused_with_its_line(cpu, line, saying):
    cpu.refuses("check", cpu.preset(node(cpu, ["My room", line, PEAK]), inputs=2), saying=["eq.txt:2:", saying])


def test_a_file_without_filters_is_refused(cpu):
    cpu.refuses("check", cpu.preset(node(cpu, ["frequency,raw", "20,1.5"]), inputs=2), saying="no 'Filter:'")


def test_settings_for_another_equaliser_get_a_warning(cpu):
    preset = cpu.preset(node(cpu, ["Equaliser: DCX2496", PEAK]), inputs=2)
    assert "'DCX2496', which may mean something else by Q" in cpu.run("check", preset).stderr


def test_two_exports_for_the_same_channels_get_a_warning(cpu):
    export = ["Filter Settings file", "Equaliser: Generic", PEAK]
    assert "two exports" in cpu.run("check", cpu.preset(node(cpu, export * 2), inputs=2)).stderr
    assert not cpu.run("check", cpu.preset(node(cpu, ["Channel: L", *export, "Channel: R", *export]), inputs=2)).stderr


def random_file(rng):
    """The bytes of random filters in a random dialect, and what they mean."""
    point, thousands = rng.choice([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")])

    def spell(number, places):
        return f"{number:,.{places}f}".translate({ord("."): point, ord(","): thousands})

    preamp_db, bands = rng.randint(-90, 0) / 10, []
    lines = [f"Preamp: {spell(preamp_db, 1)} dB"]
    for i in range(rng.randint(1, 8)):
        name, kind = rng.choice([("PK", "peak"), ("LSC", "lowshelf"), ("HSC", "highshelf"), ("AP", "allpass")])
        hz, q = round(20 * 1000 ** rng.random()), rng.randint(300, 3000) / 1000
        gain_db = 0 if name == "AP" else rng.randint(-90, 90) / 10
        fc = rng.choice([f"{spell(hz, 0)} Hz", f"{spell(hz, 2)}Hz", f"{spell(hz / 1000, 3)} kHz"])
        state = rng.choice(["ON", "ON", "OFF"]) if bands else "ON"
        bands += [band(kind, hz, gain_db, q=q)] * (state == "ON")
        words = [rng.choice(["Filter:", f"Filter {i + 1:2}:"]), state, name, "Fc", fc, "Gain", spell(gain_db, 1), "dB",
                 "Q", spell(q, 3), rng.choice(["", "# was 3 dB"])]
        lines.append(rng.choice([str, str, str.upper, str.lower])(rng.choice([" ", "   ", "\t"]).join(words)))
        lines += rng.choice([[], [""], ["Filter 9: ON  None  "], ["# " + PEAK]])
    text = rng.choice(["\n", "\r\n", "\r"]).join(rng.choice([[], ["HD 650, 2019"], REW_HEADER]) + lines)
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])), preamp_db, bands


def test_random_filters_read_alike_in_every_dialect(cpu):
    rng = random.Random(5)
    files, nodes = [random_file(rng) for _ in range(150)], {}
    for i, (data, _, _) in enumerate(files):
        (cpu.folder / f"{i}.txt").write_bytes(data)
        nodes[f"n{i}"] = {"plugin": "eq", "from": "in", "file": f"{i}.txt"}
    x = noise(1, 2000)
    out = cpu.render(cpu.preset(nodes, inputs=1, output=list(nodes)), x)
    for row, (data, preamp_db, bands) in zip(out, files, strict=True):
        assert accuracy_db(row, 10 ** (preamp_db / 20) * equalise(x[0], bands)) > 100, data


def test_a_damaged_file_is_read_or_refused(cpu):
    rng = random.Random(6)
    command = cpu.command("render", cpu.preset(node(cpu, []), inputs=2), "-i", "input.npy", "-o", "output.npy")
    np.save(cpu.folder / "input.npy", noise(2, 300))
    for _ in range(60):
        data = bytearray(random_file(rng)[0])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at:at + rng.randint(0, 4)] = rng.choice([b"", b",", b".", b"-", b":", b"\n", b"e9", b"9" * 70,
                                                          b"\nChannel: ", rng.randbytes(2)])
        (cpu.folder / "eq.txt").write_bytes(data)
        done = subprocess.run(command, cwd=cpu.folder, capture_output=True, timeout=PATIENCE_S)
        assert (done.returncode, b"NaN" in done.stderr) == (0, False) or (
            done.returncode == 2 and b"eq.txt" in done.stderr), (data, done.stderr)
