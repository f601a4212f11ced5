"""The text files of REW, Equalizer APO and AutoEq."""

import random
import subprocess

import numpy as np
import pytest

from support.cookbook import band, equalise
from support.program import PATIENCE_S, measured, wait_until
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
    "PK Fc 90 Hz Gain -3 dB Q 2 the room's 2nd mode": band("peak", 90, -3, q=2),
    "PK Fc 120H z Gain -3,0 dB Q 2,00": band("peak", 120, -3, q=2),
    "LS Fc 300 Hz Gain 8 dB Q 0.6": band("lowshelf", 300, 8, q=0.6),
    "HS Fc 300 Hz Gain 8 dB Q 0": band("highshelf", 300, 8, slope=0.9),
    "HPQ Fc 800 Hz Q 0.00": band("highpass", 800),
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
    ("Include: more.txt", "is missing or lies outside"),
    ("Include: C:\\Program Files\\EqualizerAPO\\config\\more.txt", "give only its name"),
    ("Include: http://127.0.0.1:9/more.txt", "give only its name"),
    ("Include: ./eq.txt", "in a cycle"),
    ("GraphicEQ: 20 -1; 40; 80 2", "a frequency and a gain"),
    ("GraphicEQ: 500 -1.5; 1.000 2.5", "write 1000 or 1.0000"),
    ("GraphicEQ: 20 -100; 40 30", "the limit is 120"),
    ("GraphicEQ: 999.9 0; 1000 -30; 1000.1 0", "too jagged to follow"),
    ("GraphicEq 20 -1; 40 2", "expected 'Filter:'"),
    ("Device: Headphones", "'Device' is not supported"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 1 5", "more of its last number, or a remark"),
    ("Filter: ON PK Fc 100 Hz Gain (1) dB Q 1", "negative, as accountants write it, or positive"),
    ("1,True,Auto,HP,100,,#DIV/0!", "expected a number, not '#DIV/0!'"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 1 Preamp: -3 dB", "not 'Preamp"),
    ("Filter: ON LP Fc 100 Hz Bessel", "not 'Bessel'"),
    ("Copy: L=R", "'Copy' is not supported"),
    ("Delay: 5 ms", "'Delay' is not supported"),
    ("Filter: ON IIR Order 1 Coefficients 1 0 1 0", "not 'IIR"),
    ("Filter: PK Fc 100 Hz Gain 1 dB Q 1", "ON or OFF"),
    ("Filter 2 ON PK Fc 100 Hz Gain 1 dB Q 1", "expected 'Filter:'"),
    ("Filter: ON PK Fc 24000 Hz Gain 1 dB Q 1", "half the rate"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q -1", "above 0"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB", "needs Q"),
    ("Filter: ON PK Fc 100 Hz Gain 1", "ends where dB"),
    ("Filter: ON PK Fc 100 Hz Gain nan dB Q 1", "a number"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 1 Q 2", "twice"),
    ("Filter: ON PK Fc 100 Hz Gain 1 dB BW/60 4", "BW/60"),
    ("Filter: ON PK Fc 1.250 Hz Gain 1.0 dB Q 1", "write 1250 Hz or 1.2500 Hz"),
    ("Filter: ON LP Fc 100 Hz Gain 3 dB", "has no Gain"),
    ("Filter: ON LSC 40 dB Fc 100 Hz Gain 30 dB", "too steep"),
    ("Preamp: 500 dB", "the limit is 120"),
    ("Preamp -6 dB", "expected 'Filter:'"),
    ("Chanel: L", "expected 'Filter:'"),
    ("Channel: 3", "with 2 channels"),
    ("Channel: SL", "with 2 channels"),
])
def test_what_is_unclear_is_refused_with_its_line(cpu, line, saying):
    cpu.refuses("check", cpu.preset(node(cpu, ["My room", line, PEAK]), inputs=2), saying=["eq.txt:2:", saying])


def heard(cpu, lines, channels=1, **keys):
    """The response to noise, the noise, and the lines that `check` logs about the file."""
    preset, x = cpu.preset(node(cpu, lines, **keys), inputs=channels), noise(channels, 3000)
    log = cpu.run("check", preset).stderr.splitlines()
    return cpu.render(preset, x), x, [line for line in log if "can clip" not in line]


@pytest.mark.parametrize("place", ["middle", "corner"])
def test_a_shelf_with_a_q_follows_shelf_fc(cpu, place):
    # At this Q the slope is 12 dB an octave, so the corner is that of `LS 12dB`. LSC is always by its middle.
    lines = [f"Filter: ON {kind} Fc {hz} Hz Gain {db} dB Q {0.5 ** 0.5}"
             for kind, hz, db in [("LS", 100, 8), ("HS", 6000, -4), ("LSC", 400, 2)]]
    out, x, log = heard(cpu, lines, **({"shelf_fc": place} if place == "corner" else {}))
    low, high = (100, 6000) if place == "middle" else (100 * 10 ** (4 / 40), 6000 / 10 ** (2 / 40))
    bands = [band("lowshelf", low, 8, slope=1), band("highshelf", high, -4, slope=1), band("lowshelf", 400, 2, slope=1)]
    assert accuracy_db(out, equalise(x, bands)) > 100
    assert len(log) == 1 and f"taken as the shelf's {place}" in log[0]


def test_a_peak_with_a_q_of_0_is_left_out(cpu):
    out, x, log = heard(cpu, ["Filter: ON PK Fc 900 Hz Gain -2 dB Q 0.00", "Filter: ON PK Fc 0 Hz Gain 0 dB Q 0", PEAK])
    assert accuracy_db(out, equalise(x, [band("peak", 100, 3, q=1.5)])) > 100
    assert len(log) == 1 and "1 filter with a Q of 0" in log[0]


@pytest.mark.parametrize("note, warns", [("Device: USB microphone", False), ("Delay: 3 ms", True),
                                         ("Preamp: the old one", True), ("Include: the sofa", True)])
def test_a_note_may_begin_like_a_command(cpu, note, warns):
    lines = ["Filter Settings file", "Preamp: -2 dB", "Notes:sofa", note, "Seat 2", "Equaliser: Generic", "Left", PEAK]
    out, x, log = heard(cpu, lines)
    assert accuracy_db(out, 10 ** (-2 / 20) * equalise(x, [band("peak", 100, 3, q=1.5)])) > 100
    assert len(log) == warns


def test_notes_that_never_end_hide_no_command(cpu):
    preset = cpu.preset(node(cpu, ["Filter Settings file", "Notes:", "Delay: 3 ms", PEAK]), inputs=1)
    cpu.refuses("check", preset, saying="'Delay' is not supported")


COLUMNS = "Number|Enabled|Control|Type|Frequency(Hz)|Gain(dB)|Q|Bandwidth(Hz)|TargetT60(ms)|"


@pytest.mark.parametrize("separator, point", ["\t.", " .", ",.", ";,", "\t,"])
def test_rews_table(cpu, separator, point):
    rows = ["Notes:left", "Generic", COLUMNS, "1|True|Auto|PK|120.0|-3.00|2.000|60.0|", "2|False|Auto|PK|200|9|1|200",
            "3|True|Manual|LS_Q|50.0|-1.5|0.7", "4|True|Auto|Modal|44.0|-6.0|11.5|3.83|300|", "5|True|Auto|None|",
            "6|True|Manual|HP_Q|30.0||1.20", "7|True|Manual|AP2|400|0.0|1.50", "", "Compound_filters",
            "Number|Enabled|Control|Type|", "1|True|Auto|None|"]
    out, x, log = heard(cpu, [row.replace(".", point).replace("|", separator) for row in rows])
    bands = [band("peak", 120, -3, q=2), band("lowshelf", 50, -1.5, q=0.7), band("peak", 44, -6, q=11.5),
             band("highpass", 30, q=1.2), band("allpass", 400, q=1.5)]
    assert accuracy_db(out, equalise(x, bands)) > 100 and not log


@pytest.mark.parametrize("rows", [
    ["1 True Auto PK 120,0 -3,00 2,000 60,0"], ["1,True,Auto,PK,120,-3,2"],
    ["Q;Type;Gain (dB);Frequency (Hz);Enabled;Number;Notes", "2;PK;-3 dB;120;TRUE;1;hum"]])
def test_a_table_without_its_header_or_in_another_order(cpu, rows):
    out, x, _ = heard(cpu, [*rows, "Preamp: 0 dB"])
    assert accuracy_db(out, equalise(x, [band("peak", 120, -3, q=2)])) > 100


@pytest.mark.parametrize("header, row, saying", [
    (COLUMNS, "1|True|Auto|PK|120|-3||60", "needs Q"), (COLUMNS, "1|Maybe|Auto|PK|120|-3|2", "True or False"),
    (COLUMNS, "1|True|Auto|PK|120|0|-3|00|2|000|60|0", "more cells"),
    ("Number|Enabled|Control|Type|Frequency(Hz)|Shape", "1|True|Auto|LP|120|L-R", "'Shape' is not supported")])
def test_an_unclear_row_is_refused(cpu, header, row, saying):
    preset = cpu.preset(node(cpu, [header.replace("|", ","), row.replace("|", ",")]), inputs=1)
    cpu.refuses("check", preset, saying=["eq.txt:2:", saying])


def autoeq_curve():
    """At the 127 frequencies of AutoEq's files and to a tenth of a decibel, with a headphone's bumps."""
    rng = np.random.default_rng(2)
    hz = np.unique((20 * 1.0563 ** np.arange(127)).astype(int))
    bumps = [rng.uniform(-7, 7) / (1 + (np.log2(hz / 20 / 1000 ** rng.random()) / rng.uniform(0.1, 1)) ** 2)
             for _ in range(20)]
    return hz, np.round(sum(bumps) - 6, 1)


@pytest.mark.parametrize("hz, db, rate, most_db", [
    (*autoeq_curve(), 44100, 0.1), (*autoeq_curve(), 96000, 0.1),
    ([20, 200, 2000, 20000], [-3, -1.5, 0, -4], 48000, 0.06), ([80, 160], [0, -40], 48000, 0.1),
    (1000 * 2 ** (np.arange(-17, 14) / 3), 12 * (-1) ** np.arange(31), 48000, 0.2), ([1000], [-5], 48000, 0.001),
], ids=["autoeq", "autoeq-96k", "few", "slope", "zigzag", "level"])
def test_a_graphic_eq_is_straight_between_its_points(wj, hz, db, rate, most_db):
    click = np.eye(1, 2 * rate, dtype=np.float32)
    line = "GraphicEQ: " + "; ".join(f"{f} {g}" for f, g in zip(hz, db))
    response = wj.render(node(wj, [line]), click, "--rate", rate)[0]
    at_hz, got_db = np.fft.rfftfreq(2 * rate, 1 / rate)[20:40000], 20 * np.log10(abs(np.fft.rfft(response)[20:40000]))
    assert abs(got_db - np.interp(np.log(at_hz), np.log(hz), db)).max() < most_db


def test_a_graphic_eq_reads_alike_in_every_dialect_and_keeps_to_its_channel(cpu):
    spellings = ["20 -1.5; 200 2; 900.5 0", "20 -1,5;200 +2;900,5 0;", "900.5 0 200 2 20 -1.5",
                 "0 9; 20 Hz, -1.5 dB; 200, 2; 900.5, 0", ""]
    out, x, _ = heard(cpu, [f"Channel: 1\nGraphicEQ: {spellings[0]}"], channels=5)
    assert accuracy_db(out[0], x[0]) < 40 and np.array_equal(out[1:], x[1:])
    every, _, _ = heard(cpu, [f"GraphicEQ: {spellings[0]}"], channels=5)
    each, _, _ = heard(cpu, [f"Channel: {c + 1}\nGraphicEQ: {text}" for c, text in enumerate(spellings)], channels=5)
    assert np.array_equal(each[:4], every[:4]) and np.array_equal(each[4], x[4])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_an_included_file_inherits_the_channels_and_gives_them_back(cpu):
    write(cpu.folder, {"parts/left #2.txt": "Include: ..\\peak.txt\nChannel: 3\nPreamp: -6 dB", "peak.txt": PEAK})
    lines = ["Channel: L", "Include: Parts\\Left #2.txt # new", "Preamp: -1 dB", "Channel: R", 'Include: "peak.txt"']
    out, x, _ = heard(cpu, lines, channels=3)
    peak = [band("peak", 100, 3, q=1.5)]
    assert accuracy_db(out, 10 ** (np.c_[[-1, 0, -6]] / 20) * np.vstack([equalise(x[:2], peak), x[2]])) > 100


@pytest.mark.parametrize("files, saying", [
    ({"0.txt": "Include: 1.txt", "1.txt": "#\nInclude: 0.txt"}, ["1.txt:2:", "in a cycle"]),
    ({f"{i}.txt": f"Include: {i + 1}.txt" for i in range(20)}, "nested past the limit of 16"),
    ({"0.txt": "Include: 1.txt\n" * 20, "1.txt": "Include: 2.txt\n" * 20, "2.txt": "#"}, "limit of 256 includes"),
    ({"0.txt": "Include: 1.txt\n" * 2, "1.txt": "#" * 600000}, "together are past the limit"),
    ({"0.txt": "GraphicEQ: 20 0\n" * 17}, "limit of 16 GraphicEQ")])
def test_includes_are_bounded(cpu, files, saying):
    write(cpu.folder, files)
    cpu.refuses("check", cpu.preset(node(cpu, ["Include: 0.txt"]), inputs=1), saying=saying)


def test_an_include_stays_in_the_folder_of_the_preset_or_of_the_file(cpu):
    write(cpu.folder, {"rig/p.yaml": "version: 1\ninputs: 1\nnodes: {e: {plugin: eq}}", "rig/common.txt": PEAK,
                       "rig/eq/up.txt": "Include: ../common.txt", "own/a.txt": "Include: b.txt", "own/b.txt": PEAK})
    (cpu.folder / "rig/link.txt").symlink_to("../own/b.txt")
    for file in ["rig/eq/up.txt", "own/a.txt"]:
        cpu.run("check", "rig/p.yaml", "--set", f"e/file={file}")
    for name in ["../own/b.txt", cpu.folder / "own/b.txt", "link.txt", "../own/absent.txt"]:
        write(cpu.folder, {"rig/out.txt": f"Include: {name}"})
        cpu.refuses("check", "rig/p.yaml", "--set", "e/file=rig/out.txt", saying="inside the preset's folder")


def test_live_an_include_is_watched_locked_and_no_way_out(cpu, cpu_rig):
    def level_db():
        return round(20 * np.log10(cpu_rig.loop(np.ones((1, 512)), 1, 512).max() + 1e-9))
    write(cpu.folder, {"rig/a.txt": "Include: b.txt", "rig/b.txt": "Preamp: -1 dB", "rig/c.txt": "Include: d.txt",
                       "rig/d.txt": "Preamp: 0 dB", "rig/out.txt": "Include: ../x.txt", "x.txt": PEAK})
    nodes = {"free": {"plugin": "eq", "file": "a.txt"}, "held": {"plugin": "eq", "file": "c.txt", "locked": True}}
    preset = cpu.preset(nodes, name="rig/p.yaml", inputs=1)
    cpu.preset(nodes, name="rig/s.yaml", inputs=1)
    host = cpu_rig.play(preset, "--watch")
    reason = host.osc.refused("/free/file", "out.txt")
    assert "inside the preset's folder" in reason and "x.txt" not in reason
    write(cpu.folder, {"rig/b.txt": "Include: late.txt"})
    host.wait_for_log("--watch failed.*late.txt")
    write(cpu.folder, {"rig/late.txt": "Preamp: -6 dB"})
    wait_until(lambda: level_db() == -6, "the included file")
    host.quit()

    host = cpu_rig.play(preset)
    host.osc.command("/host/load", "s")
    write(cpu.folder, {"rig/d.txt": "Preamp: 12 dB"})
    assert "d.txt has changed" in host.osc.refused("/host/load", "s")


@pytest.mark.parametrize("lines", [
    ["\x1b[32mFilter: ON PK Fc 1250 Hz Gain \x1b[01;31m\x1b[K3.5-\x1b[m dB Q 2\x1b[0m"],
    ["Number,Enabled,Control,Type,frequency_hz,Gain(D B),Q", '1,True,"by ear, #2', 'again",PK,"1,250",3.5-,2 # good'],
    ["Number;Enabled;Control;Type;Frequency [Hz];Gain [dB];Q", "1;True;Auto;PK;1\u202f250;3,5-;2"],
    ["1\tTrue\tAuto\tPK\t1,250\t-3.5\t2", "2\tTrue\tAuto\tPK\t2,500\t0\t2"],
])
def test_what_terminals_and_spreadsheets_do_to_a_filter(cpu, lines):
    x = noise(1, 3000)
    assert accuracy_db(cpu.render(node(cpu, lines), x), equalise(x, [band("peak", 1250, -3.5, q=2)])) > 100


def test_full_width_characters_read_as_ascii(cpu):
    out, x, _ = heard(cpu, ["Preamp：－６ ｄＢ", "\u200bChannel：Ｌ", PEAK.replace("100", "１００")], 2)
    assert accuracy_db(out, np.r_[equalise(x[:1], [band("peak", 100, 3, q=1.5)]), x[1:]] * 10 ** (-6 / 20)) > 100


@pytest.mark.parametrize("lines, saying", [
    (["**Preamp:** -6 dB", PEAK], ":1: expected"), (["Preamp=-6dB", PEAK], ":1: expected"),
    (["Left", PEAK, "Right", PEAK], ":3: this could be a note, or choose a channel")])
def test_a_line_that_may_be_meant_to_count_is_not_skipped(cpu, lines, saying):
    cpu.refuses("check", cpu.preset(node(cpu, lines), inputs=2), saying=saying)


def test_a_file_without_filters_is_refused(cpu):
    cpu.refuses("check", cpu.preset(node(cpu, ["frequency,raw", "20,1.5"]), inputs=2), saying="no 'Filter:'")


@pytest.mark.parametrize("model, gain_db, width_hz", [
    ("miniDSP 2x4 HD", -12, 25), ("TMREQ", 6, 25), ("DCX2496", 12.04, 50), ("Behringer DCX2496", -12.04, 50)])
def test_a_peak_is_as_wide_as_on_the_equaliser_that_rew_was_set_to(cpu, model, gain_db, width_hz):
    """The widths are between the points of half the gain, as REW's manual gives them."""
    lines = [f"Equaliser: {model}", "Left", f"Filter 1: ON PK Fc 100 Hz Gain {gain_db} dB Q 4", "Filter 2: ON None"]
    response = np.abs(np.fft.rfft(cpu.render(node(cpu, lines), np.eye(1, 48000))[0], 480000))
    assert np.count_nonzero(20 * np.log10(response) / gain_db > 0.5) / 10 == pytest.approx(width_hz, abs=0.2)


@pytest.mark.parametrize("model, lines", [
    ("Acme 9", ["Equaliser: Acme 9", PEAK]),
    ("DCX2496", ["Equaliser: DCX2496", PEAK, "Filter 2: ON LS 6dB Fc 300 Hz Gain 8 dB"]),
    ("Configurable_PEQ", ["Configurable_PEQ", COLUMNS.replace("|", " "), "1 True Auto PK 120 -3 2 60"])])
def test_a_filter_of_unknown_shape_is_refused(cpu, model, lines):
    cpu.refuses("check", cpu.preset(node(cpu, lines), inputs=2), saying=(f"'{model}'", "choose the Generic"))


def test_two_exports_for_the_same_channels_get_a_warning(cpu):
    export = ["Filter Settings file", "Equaliser: Generic", PEAK]
    assert "two exports" in cpu.run("check", cpu.preset(node(cpu, export * 2), inputs=2)).stderr
    parted = node(cpu, ["Preamp: -3 dB", "Channel: L", *export, "Channel: R", *export])
    assert not cpu.run("check", cpu.preset(parted, inputs=2)).stderr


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
