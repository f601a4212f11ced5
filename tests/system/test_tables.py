"""Angles, microphones and tracks as people and instruments write them."""

import math
import random
from xml.etree import ElementTree

import numpy as np
import pytest

from support.arrays import far_paths, travel
from support.program import measured
from support.signals import accuracy_db, noise
from support.tables import check_read, check_refused, holds, read

ANGLES = [0, 22.5, 45, 90]
MICS = [[0.06, 0, 0], [0.02, 0.05, 0], [-0.04, 0.04, 0]]


def angles(head, form, tail=""):
    """In `form`, a is the angle, c the same with a decimal comma, r in radians, i an index and t a time."""
    return head + "".join(form.format(a=a, c=f"{a:.2f}".replace(".", ","), r=math.radians(a), i=i, n=i + 1, t=7.5 * i)
                          + "\n" for i, a in enumerate(ANGLES)) + tail


def mics(head, form, per_metre=1):
    return head + "".join(form.format(x=round(x * per_metre, 9), y=round(y * per_metre, 9), i=i, n=i + 1) + "\n"
                          for i, (x, y, _) in enumerate(MICS))


def test_angles_come_from_the_column_that_is_named(tmp_path):
    check_read(tmp_path, "angles", [
        angles("Image number   Angle   Time\n", "{i}   {a}   {t}"),
        angles("Image number\t\tAngle\tTime\n", "{i}\t{a}\t{t}"),
        angles("index,rotation,temp_degC\n", "{i},{a},2{i}.5"),
        angles("Temperature (deg),Stage (deg)\n", "2{i}.5,{a}"),
        angles("cone angle,theta\n", "5,{a}"), "theta = [0\n22.5\n45\n90];\n", angles("range = [0 180]\n", "{a}"),
        angles("angle_index,theta\n", "{i},{a}"),
        angles("Views\tAveraged\n4\t1\nProjection\tAngle(deg)\tTime(s)\n", "{n}\t{a}\t{t}"),
        angles("Angle step,22.5\nViews,4\nview,angle\n", "{n},{a}"),
        angles("Angles of scan 4\n\nn  Angle (deg)  Time (s)\n", "{n} {a} {t}"),
        angles("n angle [deg] time [s]\n", "{n} {a} {t}"),
        angles("# view,angle\n", "{n} {a}"),
        angles("view, angle\n", "{n},{a}"),
        angles(",0\n", "{i},{a}"), angles(",Winkel\n", "{i},{a}"), angles('"angle"\n', '"{n}" {a}'),
        angles("", "view_{n}.tif,{a}"), angles("", "{n}:\t{a}"),
        angles("| view | angle |\n|---|---|\n", "| {n} | {a} |"),
        angles("```csv\n", "{a}", "```\n"), "angle\n0,22.5,45,90\n", "0;22,5;45;90",
    ], np.c_[ANGLES])


def test_angles_with_decimal_commas_and_units(tmp_path):
    check_read(tmp_path, "angles", [
        angles("", "{c}"), "0\n22,5\n45\n90\n", "0,0\n22,5\n45,0\n90,0\n", angles("Angle, deg\n", "{c}"),
        angles("Nr Winkel(°)\n", "{n} {c}"), angles("", "{c}°"), angles("", "{a} deg"),
        angles("angle (rad)\n", "{r}"), angles("n,theta_rad\n", "{n},{r}"), angles("# in radians\n", "{r}"),
        angles("n,angle\n-,rad\n", "{n},{r}"), angles("n angle\n", "{n} {r} rad"), angles("rad\n", "{r}"),
        angles("# angles (rad), 4 views\n", "{r}"), angles("n,angle (stage)\n", "{n},{a}"),
        angles("angle,unit\n", "{r},rad"), angles("# units: mm\n# Bio-Rad stage\n", "{a}"),
    ], np.c_[ANGLES])
    check_read(tmp_path, "angles", ["0,00\n1,00\n2,00\n", "0,0\n1,0\n2,0\n"], [[0], [1], [2]])


def test_doubtful_angles_are_refused(tmp_path):
    check_refused(tmp_path, "angles", {
        angles("view,angle\n", "{i},"): ":2: this row has no value for angle",
        angles("view\tangle\n", "{i}\t"): "no value", angles("view,angle\n", "{i}"): "no value",
        "0,0\n1,10\n2,20\n": "one number with a decimal comma, or two columns",
        "0,0\n10,1\n20,2\n": "or two columns", angles("view\n", "{n}"): "'view' could count the rows",
        angles("", "{i} {a}"): "could count the rows, or be angle",
        angles("", "{t} {a}"): "any of these 2 columns",
        angles("Image number Angle Time\n", "{i} {a} {t}"): "4 words for 3 columns",
        angles("time,temp_degC\n", "{t},21.5"): "names no column angle",
        angles("rotation,tilt_deg\n", "{a},5.0"): "both 'rotation' and 'tilt_deg'",
        "n angle time\n1 0 0.0\n2 7.5\n": ":3: this row has 2 cells",
        'angle\n0\n""\n45\n': ":3: this empty row", "angle\nabout 0\n45\n": ":2: expected a number",
        "about 0\n45\n90\n": "could be a title, or a value", "angle\n0\n45\nangle\n90\n": ":4: expected a number",
        "0\n45\nangle\n90\n": ":3: expected a number", angles("angle (mm)\n", "{a}"): "cannot be turned into degrees",
        angles("angle (counts)\n", "{a}"): "cannot be turned",
        angles("0\n", "{a:.1f}"): "pandas' name for the column, or a value",
        "view,angle\n2,45\n1,0\n3,90\n": "in the order of 'view'",
        "0.5 rad\n45\n": "in radians, as others are, or in degrees",
    })


def test_microphones_with_titles_and_indices(tmp_path):
    check_read(tmp_path, "mics", [
        mics("Desk array\n", "{x},{y}"), mics("Desk array\n", "{x} {y}"), mics("Desk array, ring\n", "{x},{y}"),
        mics("4 mic array\n2024-01-05\n", "{x},{y}"), mics("# 60 mm across, on yyyy-mm-dd\n", "{x},{y}"),
        mics("# pitch in mm is 40\n# radius (mm): 60\n", "{x},{y}"),
        mics("# converted from mm\n", "{x},{y}"), mics("# positions in x and y\n", "{x} {y}"),
        mics(",x,y\n", "{i},{x},{y}"), mics(";x;y\n", "{i};{x};{y}"), mics("\tx\ty\n", "{i}\t{x}\t{y}"),
        mics("Unnamed: 0,x,y\n", "{i},{x},{y}"), mics(",0,1\n", "{i},{x},{y}"), mics("#,y,x\n", "{n},{y},{x}"),
        mics("   x   y\n", "{i}  {x}  {y}"), mics("# x,y\n", "{x} {y}"), mics("", "{n},{x},{y},0"),
        mics("", "Mic {n},{x},{y}"), mics("", "M{n} {x} {y} 0"), mics("", "{x},{y},left"), mics("", "[{x}, {y}],"),
        mics("name,mic_pos_x,PosY\n", '"Mic #{n}, left",{x},{y}'), mics("", "{x},{y} # checked"),
    ], MICS)
    check_read(tmp_path, "mics", ["0,0,0\n1,0,0\n2,0,0\n", "0,0\n1,0\n2,0\n"], [[0, 0, 0], [1, 0, 0], [2, 0, 0]])


@pytest.mark.parametrize("unit, per_metre", [("m", 1), ("cm", 100), ("mm", 1000), ("in", 1 / 0.0254),
                                             ("inches", 1 / 0.0254), ("ft", 1 / 0.3048), ("Millimeters", 1000),
                                             ("Zentimetern", 100)])
def test_microphones_in_other_units(tmp_path, unit, per_metre):
    forms = [("mic,x_U,y_U\n", "{n},{x},{y}"), ("X (U);Y (U)\n", "{x};{y}"), ("x [U] y [U]\n", "{x} {y}"),
             ("x/U,y/U\n", "{x},{y}"), ("x in U,y in U\n", "{x},{y}"), ("x,y\nU,U\n", "{x},{y}"),
             ("# units: U\nx,y\n", "{x},{y}"), ("unit = U\n", "{x},{y}"), ("Array 2 (U)\n", "{x},{y}"),
             ("# 3 microphones, all in U\n", "{x} {y}"), ("", "{x}U,{y} U,0"), ("", "{x} U {y} U"),
             ("# x, y in U\n", "{x},{y}"), ("# x y [U]\n", "{x} {y}"), ("Places in U, 3 of them\n", "{x};{y}"),
             ("x,y,unit\n", "{x},{y},U"), ("", "{x},{y},U"), ("x_U,y_U,z\n", "{x},{y},0")]
    texts = [mics(head.replace("U", unit), form.replace("U", unit), per_metre) for head, form in forms]
    check_read(tmp_path, "mics", [*texts, mics("", "{x},{y}", per_metre) + f"# all in {unit}\n"], MICS)


def test_doubtful_microphones_are_refused(tmp_path):
    check_refused(tmp_path, "mics", {
        mics("", "{n},{x},{y}"): "could count the rows, or be x", mics("", "{i}.0 {x} {y}"): "could count the rows",
        mics("", "1{n},{x},{y}"): "could count the rows", "1,0.06,0\n2,0.02,0.05\n4,0,0.1\n": "could count the rows",
        "ch,x,y\n3,0,0\n1,0.1,0\n2,0.2,0\n": "in the order of 'ch'", mics("# r phi\n", "{x} {y}"): "no column x",
        "0,1\n0.06,0.0\n0.02,0.05\n": "the numbers of the columns, or a row",
        mics("x_mm,y\n", "{x},{y}"): "in millimetres, as others are, or in metres",
        mics("# units: cm\nx_mm,y_mm\n", "{x},{y}"): "in centimetres or in millimetres",
        mics("# the mm version\n", "{x},{y}"): "in millimetres or in metres",
        mics("# measured in inches, converted to metres\n", "{x},{y}"): "in inches or in metres",
        mics("# units: furlongs\n", "{x},{y}"): "no known unit", mics("x (px),y (px)\n", "{x},{y}"): "cannot be turned",
        mics("", "{x}px,{y},0"): "expected a number for x", mics("azimuth,elevation\n", "{x},{y}"): "no column x",
        mics("", ",{x},{y}"): "no value for x", "0.06,0\n0.02,0.05,1\n": ":2: this row has 3 cells",
        "about 0.06,0\n0.02,0.05\n": ":1: expected a number", mics("x,y\n", "{x},{y}") + "Total,1\n": "sum them up",
    })


def test_a_track_with_thousands_marks_and_units(tmp_path):
    check_read(tmp_path, "track", [
        'x,y,z\n"7,089.5",0,-2\n', "x;y;z\n7.089,5;0;-2\n", "x;y;z\n7\xa0089,5;0;−2\n",
        "7089.5 0 2-\n", "x_km,y_m,z_cm\n7.0895,0,-200\n",
    ], [[7089.5, 0, -2, 0]])
    check_read(tmp_path, "track", ["0.0 -9 5 10.3\n1.0 -9 5 10.4\n2.0 -9 5 10.5\n"],
               [[0, -9, 5, 10.3], [1, -9, 5, 10.4], [2, -9, 5, 10.5]])


def test_one_number_shows_the_thousands_mark_of_all(tmp_path):
    check_read(tmp_path, "track", [
        'x,y,z\n"1,200",0.5,0\n"1,250.5",0,"-2,000,000"\n', "x;y;z\n1.200;0,5;0\n1.250,5;0;-2.000.000\n",
        "x;y;z\n1\xa0200;0,5;0\n1\u202f250,5;0;2 000 000-\n",
    ], [[1200, 0.5, 0, 0], [1250.5, 0, -2e6, 0]])
    check_refused(tmp_path, "track", {
        'x,y,z\n"1,200",0.5,0\n': "decimals or thousands", "x;y;z\n1 200;0,5;0\n": "one number with its thousands",
        "x;y;z\n1.200;0.5;1.250,5\n": "decimals or thousands", "x;y;z\n10²;0;0\n": "expected a number for x"})


def test_no_label_hides_its_row(tmp_path):
    labels = ["**left**", "*left*", '"**left**"', "\x1b[1;32mleft\x1b[0m", '"left\nof the ""desk"" lamp"']
    check_read(tmp_path, "mics", [
        *(f"name,x,y\n{label},0.06,0\nb,0.02,0.05\n{label},-0.04,0.04\n" for label in labels),
        mics("**Desk** 3 microphones\n*** 2 ***\n", "{x},{y}") + "* 1,2\n**checked**\n",
        mics('"x\n(mm)","y\nmm"\n', "{x},{y}", 1000), mics("x,y,note\n", '{x},{y},"'),
        mics("x,y,note\n", '{x},{y},"loose').replace('0.04,"loose', '0.04,5"'),
    ], MICS)
    check_refused(tmp_path, "mics", {
        'name,x,y\n"a\nb",0,0\nc,,0\n': ":4: this row has no value", "x,y\n0,0\n**0.5**,1\n": ":3: expected a number",
        "x,y\r0,0\r1,0.2\0\0\0": "line 3 has a zero byte"})


def xml(body, head=""):
    return f'<?xml version="1.1" encoding="utf-8"?>{head}<MicArray name="é">\n{body}</MicArray>'


PLACES = mics("", '<pos Name="Point {n}" x="{x}" y="{y}" z="0"/>')


def test_acoular_xml(tmp_path):
    check_read(tmp_path, "xml", [
        xml(PLACES), xml(PLACES).encode("utf-16"), xml(PLACES).encode("cp1252"), "\n" + xml(PLACES),
        xml(mics("", '<pos\tName="\t{n}\t"\ty="\t{y}\t" x=" {x} "/>') + '<!-- <pos x="1" y="1"/> -->'),
        xml(mics("", '<pos x="{x}" y="{y}"/>', 1000)).replace("name=", 'unit="mm" name='),
    ], MICS)
    (tmp_path / "more.xml").write_text(PLACES)
    bomb = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    check_refused(tmp_path, "xml", {
        xml('<pos x="&e12;" y="0"/>', f'<!DOCTYPE a [<!ENTITY e0 "1">{bomb}]>'): "DOCTYPE",
        xml("&more;", '<!DOCTYPE a [<!ENTITY more SYSTEM "more.xml">]>'): "DOCTYPE",
        xml('<pos x="1&e;" y="0"/>', '<!DOCTYPE a SYSTEM "more.xml">'): "DOCTYPE",
        xml(PLACES)[:-20]: "not valid XML", xml(""): "has no <pos>",
        xml('<pos factor="0.8"/>'): ":2: this <pos> has no x",
        xml('<pos x="" y="0"/>'): "expected a number for x", xml(PLACES + '<pos x="0" y="0"/>'): ":5: some microphones",
    })


def test_a_measured_acoular_layout(tmp_path):
    path = measured("airfoil/array_56.xml")
    places = [[float(pos.get(axis)) for axis in "xyz"] for pos in ElementTree.parse(path).iter("pos")]
    check_read(tmp_path, "xml", [path.read_bytes()], places)


def test_every_form_of_a_layout_steers_the_same_beam(cpu):
    (cpu.folder / "m.csv").write_text(mics("", "{x},{y}"))
    (cpu.folder / "mm.csv").write_text(mics("# units: mm\n,x,y\n", "{i},{x},{y}", 1000))
    (cpu.folder / "m.XML").write_text(xml(PLACES))
    np.save(cpu.folder / "m.npy", np.array(MICS)[:, :2])
    signal = travel(noise(512), far_paths(np.array(MICS), 30, 0))
    first, *others = [cpu.render({"b": {"plugin": "steer", "mics": name, "azimuth_deg": 30}}, signal)
                      for name in ("m.csv", "mm.csv", "m.XML", "m.npy")]
    assert all(accuracy_db(other, first) > 120 for other in others)
    for array, saying in (np.ones((3, 5)), "2 to 3 columns"), (np.full((3, 2), np.nan), "y is nan in row 3"):
        np.save(cpu.folder / "m.npy", array)
        cpu.refuses("check", "preset.yaml", saying=saying)


COLUMNS = {"taps": ["left", "right"], "angles": ["angle"], "mics": ["x", "y", "z"],
           "track": ["x", "y", "z", "reference_range"]}
UNITS = {"taps": {}, "angles": {"deg": 1, "rad": math.pi / 180}, "mics": {"m": 1, "mm": 1000, "in": 1 / 0.0254},
         "track": {"m": 1, "km": 0.001, "cm": 100}}


def saved_somehow(rng, kind, fault=None):
    """A random table in a random dialect, and its values. `fault` takes the place of one value."""
    names = COLUMNS[kind][:rng.randint(1, 2)] if kind == "taps" else COLUMNS[kind]
    values = [[round(rng.uniform(-90, 90), rng.randint(1, 4)) for _ in names] for _ in range(rng.randint(4, 7))]
    if kind == "taps":
        values = (np.array(values) / 100).tolist()
    separator = rng.choice([",", ", ", ";", "\t", " ", "   ", "|"])
    mark = "." if "," in separator else rng.choice(".,")
    unit, scale = rng.choice([("", 1), *UNITS[kind].items()])
    has_header = rng.random() < 0.7
    unit_place = unit and rng.choice(["cells", "title", *["names", "row"] * has_header])
    number = rng.choice(["{:.10f}", "{:.10e}", "{:+.10E}", "{:.12g}"])
    suffix = rng.choice(["", " "]) + unit if unit_place == "cells" else ""
    rows = [[number.format(value * scale).replace(".", mark) + suffix for value in row] for row in values]
    if fault is not None:
        rng.choice(rows[not fault:-1])[rng.randrange(len(names))] = fault

    if has_header:
        label = rng.choice(["{}_{}", "{} ({})", "{}[{}]"]) if unit_place == "names" else "{}"
        case = rng.choice([str.lower, str.upper, str.title])
        head = [[label.format(case(name), unit) for name in names]] + [[unit] * len(names)] * (unit_place == "row")
        rows = head + rows
        if kind != "taps":
            order = rng.sample(range(len(names)), len(names))
            rows = [[row[column] for column in order] for row in rows]
        if rng.random() < 0.5:
            start = rng.randint(0, 1)
            index = [rng.choice(["n", "index", *[""] * (" " not in separator and separator != "|")]), "-"][:len(head)]
            rows = [[first, *row] for first, row in zip(index + [str(start + i) for i in range(len(values))], rows)]
        if rng.random() < 0.3 and " " not in separator:
            rows = [[*row, note] for note, row in zip(["note", "-"][:len(head)] + ["ok"] * len(values), rows)]
    quote = rng.choice(["{}", "{}", '"{}"'])
    end = rng.choice(["", "", separator])
    lines = [separator.join((quote if any(row) else '"{}"').format(cell) for cell in row) + end for row in rows]
    for _ in range(rng.randint(0, 2)):
        lines.insert(rng.randint(len(lines) - len(values) + 1, len(lines)), rng.choice(["", "  ", "# checked 2 times"]))
    titles = rng.sample(["Mesures d'été", "# Exported: 2024-01-05", "% made in Octave", ""], rng.randint(0, 3))
    lines = titles + [f"# units: {unit}"] * (unit_place == "title") + lines
    text = rng.choice(["\n", "\r\n", "\r"]).join(lines + [""] * rng.randint(0, 2))
    return (text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])),
            np.transpose(values) if kind == "taps" else values)


@pytest.mark.parametrize("kind", COLUMNS)
def test_any_dialect_reads_like_its_clean_twin(tmp_path, kind):
    rng = random.Random(kind)
    texts, tables = zip(*(saved_somehow(rng, kind) for _ in range(500)))
    wrong = [(text, result) for text, table, result in zip(texts, tables, read(tmp_path, kind, texts))
             if not holds(result, table)]
    assert not wrong, f"{len(wrong)}\n" + "\n".join(map(repr, wrong[:8]))


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_damaged_value_is_refused_in_any_dialect(tmp_path, kind):
    rng = random.Random(kind)
    faults = ["", "NaN", "-inf", "n/a", "#DIV/0!", "#N/A", "about 0.5", "O.5", "0.5x", "1.2.3", "(0.5)", "0.5 dB"]
    texts = [saved_somehow(rng, kind, rng.choice(faults))[0] for _ in range(500)]
    wrong = [(text, result) for text, result in zip(texts, read(tmp_path, kind, texts)) if "refusal" not in result]
    assert not wrong, f"{len(wrong)}\n" + "\n".join(map(repr, wrong[:8]))
