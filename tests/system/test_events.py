"""render --events."""

import numpy as np
import pytest

from support.signals import RATE, accuracy_db, noise

PERIOD = 64
GLIDE = 961  # frames, of the host's volume
ONES = np.ones((2, RATE // 4))
# An accumulator takes a new increment at once, so its slope shows the value that each period had.
STEP = {"plugin": "accumulator", "lanes": 2, "increment": 0, "limit": 2**24, "limits": {"increment": [0, 100]}}
RIG = {"step": STEP, "voice": {"plugin": "oscillator"}, "level": {"plugin": "gain", "from": ["step", "voice"]}}


def play(wj, preset, events, signal=None, *options):
    (wj.folder / "events.csv").write_bytes(events if isinstance(events, bytes) else events.encode())
    length = ("--duration", 0.05) if signal is None else ()
    return wj.render(preset, signal, "--events", "events.csv", *length, *options)


def increments(wj, events, *options, period=PERIOD, **top):
    sound = play(wj, wj.preset({"step": STEP}, **top), events, None, *options)
    return sound[:, 1::period] - sound[:, ::period]


def held(changes, periods=38):
    """The value in each period, from {period: value}."""
    values = np.zeros(periods)
    for period, value in sorted(changes.items()):
        values[period:] = value
    return values


def test_an_event_lands_in_the_first_period_that_begins_at_or_after_its_time(wj):
    rows = {0.028: 7, 0: 1, 0.004: 2, 0.0040001: 3, 0.00666666666666667: 4, 0.0119: 6, 0.0118: 5}
    events = "".join(f"{time},/step/increment,{value}\n" for time, value in rows.items())
    assert (increments(wj, events) == held({0: 1, 3: 2, 4: 3, 5: 4, 9: 6, 21: 7})).all()
    slow = increments(wj, events, "--period", 100, "--rate", 50000, period=100)
    assert (slow == held({0: 1, 2: 2, 3: 3, 4: 4, 6: 6, 14: 7}, 25)).all()


def test_addresses_mean_what_they_do_live(wj):
    events = """0.004,/step/increment,3,4
                0.008,/step/increment/2,500
                0.012,/norm/step/increment,0.25
                0.016,/1/fader,0.5
                0.020,"/{step,none}/incr*",8
                0.024,/1/push
                0.028,/1/push,0"""
    surface = {"/1/fader": {"to": "step/increment", "range": [10, 30]}, "/1/push": {"to": "step/increment", "value": 9}}
    both = {9: 25, 12: 20, 15: 8, 18: 9}
    assert (increments(wj, events, osc={"map": surface}) == [held({3: 3, **both}), held({3: 4, 6: 100, **both})]).all()


def test_any_number_of_events_share_a_period_and_a_reset_among_them_holds(wj):
    nodes = {"step": {**STEP, "lanes": 512, "increment": 1}}
    rows = [f"{0.003 + n * 1e-7:.7f},/step/increment,{n % 7 + 2}\n" for n in range(5000)]
    bundle = [f"0.008,/step/increment/{n % 512 + 1},{n % 50}\n" for n in range(10240)]
    sound = play(wj, nodes, "".join(["0.0029,/step/reset\n", *rows, *bundle]))
    assert (sound[:, 191:194] == [192, 3, 6]).all()
    assert (sound[:, 384] - sound[:, 383] == np.arange(10240 - 512, 10240) % 50).all()


def glide(changes, frames):
    """The gain of the host's volume, from {frame: dB}: each change is a straight line from where the last one is."""
    gain = np.full(frames, 10 ** (changes.get(0, 0) / 20))
    for frame, level_db in sorted(changes.items())[0 in changes:]:
        gain[frame:] = np.interp(np.arange(frames - frame) + 1, [0, GLIDE], [gain[frame - 1], 10 ** (level_db / 20)])
    return gain


def test_the_mute_fades_over_20_ms(wj):
    sound = play(wj, {"level": {"plugin": "gain"}}, "0.04,/host/mute,1\n0.08,/host/mute,0\n", ONES)
    expected = np.interp(np.arange(ONES.shape[1]) + 1, [1920, 2880, 3840, 4800], [1, 0, 0, 1])
    assert np.abs(sound - expected).max() < 1e-5 and not sound[:, 2944:3840].any()


def test_the_volume_glides_but_starts_at_its_level_after_silence(wj):
    through = {"level": {"plugin": "gain"}}
    sound = play(wj, through, "0,/host/volume_db,-6\n0.04,/host/volume_db,-20\n0.048,/host/volume_db,9\n", ONES)
    assert accuracy_db(sound, ONES * glide({0: -6, 1920: -20, 2304: 0}, ONES.shape[1])) > 120
    sound = play(wj, through, "0,/host/mute,1\n0.04,/host/volume_db,-20\n0.04,/host/mute,0\n", ONES)
    assert np.abs(sound - np.interp(np.arange(ONES.shape[1]) + 1, [1920, 2880], [0, 0.1])).max() < 1e-6


def test_a_ramp_of_the_volume_is_a_straight_line_in_decibels(wj):
    sound = play(wj, {"level": {"plugin": "gain"}}, "0.04,/host/ramp,host/volume_db,-30,0.1\n", ONES)
    levels = {frame: np.interp(frame / RATE, [0.04, 0.14], [0, -30]) for frame in range(1984, 6720 + 1, PERIOD)}
    assert accuracy_db(sound, ONES * glide(levels, ONES.shape[1])) > 100


def test_a_ramp_starts_at_its_time_and_ends_when_the_key_is_set(wj):
    events = "0.001,/host/ramp,/step/increment,60,0.02\n0.03,/host/ramp,step/increment,0,1\n0.04,/step/increment,5\n"
    times = np.arange(38) * PERIOD / RATE
    expected = np.where(np.arange(38) < 30, np.interp(times, [0.001, 0.021, 0.03, 1.03], [0, 60, 60, 0]), 5)
    assert np.abs(increments(wj, events) - expected).max() < 0.01


def test_a_ramp_may_start_from_an_optional_key_that_an_earlier_event_set(wj):
    nodes, ramp = {"safety": {"plugin": "limiter"}}, "0.1,/host/ramp,safety/rms_db,-20,0.01\n"
    sound = play(wj, nodes, ramp + "0.05,/safety/rms_db,0\n0,/safety/rms_ms,10\n", ONES / 2)
    assert np.allclose(sound[:, :4000], 0.5) and np.allclose(sound[:, -500:-200], 0.1, rtol=0.2)
    (wj.folder / "events.csv").write_text(ramp + "0.2,/safety/rms_db,0\n")
    wj.refuses("render", "preset.yaml", "-i", "input.npy", "--events", "events.csv", saying=["events.csv:1", "not set"])


def test_a_message_to_a_frame_node_comes_between_the_frames_of_two_periods(wj):
    nodes = {"pulses": {"plugin": "frame", "length": 16},
             "moving": {"plugin": "clutter", "method": "mean", "frames": 8},
             "save": {"plugin": "write", "file": "frames.npy", "keep": "all"}}
    preset, signal, cuts = wj.preset(nodes, inputs=1), noise(1, 40 * 192), [7 * 192, 8 * 192, 30 * 192]

    def frames(part, *options):
        np.save(wj.folder / "input.npy", part)
        wj.run("render", preset, "-i", "input.npy", *options)
        return wj.load("frames.npy")
    (wj.folder / "events.csv").write_text("".join(f"{cut / RATE},/moving/reset\n" for cut in cuts))
    expected = np.concatenate([frames(part) for part in np.split(signal, cuts, axis=1)])
    assert accuracy_db(frames(signal, "--events", "events.csv"), expected) > 120


def test_frames_from_a_file_take_values_only_at_the_start(wj):
    np.save(wj.folder / "echoes.npy", noise(20, 1, 256) + 1j * noise(20, 1, 256, seed=2))
    preset = wj.preset({"echoes": {"plugin": "read", "file": "echoes.npy"},
                        "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6},
                        "targets": {"plugin": "cfar"}, "save": {"plugin": "write", "file": "targets.csv"}})
    wj.run("render", preset, "--set", "targets/false_alarm=0.05")
    expected = (wj.folder / "targets.csv").read_text()
    (wj.folder / "events.csv").write_text("0,/targets/false_alarm,0.05\n")
    wj.run("render", preset, "--events", "events.csv")
    assert (wj.folder / "targets.csv").read_text() == expected and len(expected.splitlines()) > 20
    for row, cause in [("1,/targets/false_alarm,0.05", "only at time 0"), ("1,/*/false_alarm,0.05", "only at time 0"),
                       ("0,/host/ramp,targets/false_alarm,0.1,1", "no ramp"),
                       ("0,/save/save", "when they are complete")]:
        (wj.folder / "events.csv").write_text(row)
        wj.refuses("render", preset, "--events", "events.csv", saying=["events.csv:1", cause])


CLEAN = """0,/step/increment,1.5,2
0.004,/voice/shape,saw
0.008,/step/reset
0.012,/host/ramp,level/gain_db,-6.5,0.01
0.02,/level/invert,1
"""
HEADER = "time_s,address,value\n"
PADDED = "".join(row + "," * (4 - row.count(",")) + "\n" for row in (HEADER + CLEAN + "\n").splitlines())
IN_MS = CLEAN.replace("0.004", "4").replace("0.008", "8").replace("0.012", "12").replace("0.02,", "20,")
TWINS = {
    "header": HEADER + CLEAN,
    "commented header": "# " + HEADER + CLEAN,
    "title and comments": "Act 1\n\n" + HEADER + CLEAN.replace("\n", " # in/out, 2\n// next\n"),
    "remarks in a cell": CLEAN.replace("\n", ",// why\n"),
    "quotes": "".join('"' + row.replace(",", '","') + '"\n' for row in (HEADER + CLEAN).splitlines()),
    "spreadsheet": "\ufeff" + PADDED.replace("\n", "\r\n").replace("invert,1", "invert,TRUE"),
    "decimal commas": PADDED.replace(",", ";").replace(".", ","),
    "tabs in UTF-16": PADDED.replace(",", "\t").encode("utf-16"),
    "spaces": (HEADER + CLEAN).replace(",", "  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "no first slash": CLEAN.replace(",/", ","),
    "backwards": "\n".join(CLEAN.splitlines()[::-1]),
    "milliseconds": "Time (ms),Address,Value\n" + IN_MS,
    "pandas": "," + HEADER + "".join(f"{n},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "R": HEADER.replace("\n", ",value2,value3\n") + "".join(
        f"{n},{row}\n" for n, row in enumerate(CLEAN.splitlines()[3:] + CLEAN.splitlines()[:3], 1)),
    "notes": "time_s,address,value,,,,note\n" + "".join(row + ",,7\n" for row in PADDED.splitlines()[1:-1]),
    "numbered values": ("time_s,address,value,value 2,value 3\n" + CLEAN).replace(",", ", "),
    "sections": "Cue,Time,Address,Left,Right,Value 3,Page\nACT ONE,,,\n" + "".join(
        f"1,{row}\n,Scene 2,,\n" for row in CLEAN.splitlines()),
    "clock": "00:00:0" + CLEAN.replace("\n0", "\n0:00"),
    "clock with decimal commas": PADDED.replace(",", ";").replace(".", ",").replace("\n0", "\n00:00:00"),
    "units": HEADER + CLEAN.replace("-6.5,0.01", "-6.5 dB,0.01s"),
    "address first": "address,time_s,value\n" + "".join(
        ",".join([cells[1], cells[0], *cells[2:]]) + "\n" for cells in (row.split(",") for row in CLEAN.splitlines())),
}


def test_a_file_reads_as_people_save_it(wj):
    expected = play(wj, RIG, CLEAN)
    assert (expected[:2, 0] == [1.5, 2]).all() and (expected[:2, 384] == [1.5, 2]).all() and expected[0, -1] < 0
    assert [name for name, text in TWINS.items() if not np.array_equal(play(wj, RIG, text), expected)] == []


def test_whole_seconds_before_a_long_row_are_no_index(wj):
    assert (increments(wj, HEADER + "0,/step/increment,3,4\n1,/step/increment,5\n") == [[3], [4]]).all()


def test_values_take_the_units_of_a_preset(cpu):
    nodes = {"m": {"plugin": "mix", "matrix": [[1], [1]]}, "d": {"plugin": "delay"},
             "e": {"plugin": "eq", "bands": [{"type": "lowpass", "hz": 500}]}}
    rows = "0,/m/matrix,{},{}\n0.01,/m/matrix/2/1,{}\n0,/d/delay_ms,{},{}\n0,/host/ramp,e/bands/1/hz,{},{}\n".format
    bare = play(cpu, nodes, rows(0.1, -0.01, -10, 1, 0.25, 2000, 0.05), ONES[:1])
    written = rows("-20 dB", "-40 dB inverted", "20dB Inverted", "343 mm", "12 samples", "2 kHz", "50 ms")
    assert np.array_equal(play(cpu, nodes, written, ONES[:1]), bare)
    assert bare[:, -1] == pytest.approx([0.1, -10], rel=1e-4)


BAD_ROWS = [
    ("9,/level/gain,1", "gain_db"), ("9,/levl/gain_db,1", "level"), ("9,/level/gain_db,1,2", "1 or 3 values"),
    ("9,/level/gain_db,loud", "takes numbers"), ("9,/level/gain_db,NaN", "takes numbers"),
    ("9,/voice/shape,sin", "sine"),
    ("9,/level/gain_db,#DIV/0!", "'#DIV/0!'"), ("9,/level/gain_db,1,,3", "no value"), ("9,/level/gain_db", "no value"),
    ("9,/host/mute", "no value"), ("9,/host/volume_db", "no value"), ("9,/x*/mute,1", "matches nothing"),
    ("9,/{level,step}/bypass,1", "in quotes"), ("9,/host/ramp,level/gain_db,0,500 Hz", "has a unit"),
    ("9,/host/ramp,level/mute,1,1", "only a live number"), ("9,/safety/ceiling_db,0", "locked"),
    ("9,/safety/reset", "locked"), ("9,/step/lanes,3", "fixed key"), ("9,/host/load,encore", "live run"),
    ("9,/1/push", "/host/load needs a live run"), ("9,/host/go", "live run"), ("9,/host/subscribe", "live run"),
    ("9,/host/quit", "live run"), ("9,/host/status", "live run"), ("9,/" + "a" * 300, "255 characters"),
    ("9,/level/gain_db" + ",0" * 8193, "8192 values"), ("9,,1", "no address"), (",/level/mute,1", "the time"),
    ("-1,/level/mute,1", "before the start"), ("0:9,/level/mute,1", "'0:9'"), ("9 mm,/level/mute,1", "seconds"),
    ("0:00:09:12,/level/mute,1", "'0:00:09:12'"), ("0:60,/level/mute,1", "'0:60'"), ("level/reset", "the time"),
    ("9,/level/gain_db,3 dB inverted", "give it in dB"), ("9,/levl/gain_db,3 dB", "level"),
    ("9,/level/gain_db,3 Hz", "give it in dB"), ("9,/norm/level/gain_db,0.5 dB", "a bare number"),
]


def test_a_bad_row_is_refused_with_its_line_even_past_the_end(wj):
    preset = wj.preset({**RIG, "safety": {"plugin": "limiter", "locked": True}},
                       osc={"map": {"/1/push": {"to": "host/load", "value": "encore"}}})
    for row, cause in BAD_ROWS:
        (wj.folder / "events.csv").write_text(f"{HEADER}0,/level/mute,0\n{row}\n0,/level/mute,0\n")
        wj.refuses("render", preset, "--duration", 1, "-o", "out.wav", "--events", "events.csv",
                   saying=["events.csv:3: ", cause])


@pytest.mark.parametrize("top, cause", [("start,/step/reset\n", "'start'"), ("0:1,step/reset\n", "'0:1'"),
                                        ("time_samples,address,value\n", "time_s"), ("beat,address,value\n", "time_s"),
                                        ("time,address,value 2,value\n", "from left to right"),
                                        ("# delays in ms\n", "milliseconds or in seconds")])
def test_a_first_line_that_could_be_misread_is_refused(wj, top, cause):
    (wj.folder / "events.csv").write_text(top + CLEAN)
    wj.refuses("render", wj.preset(RIG), "--duration", 1, "--events", "events.csv", saying=["events.csv:1: ", cause])


def test_a_value_that_runs_into_the_notes_is_refused(wj):
    (wj.folder / "events.csv").write_text("time_s,address,value,note\n0,/level/mute,0,on\n0,/step/increment,1,2\n")
    wj.refuses("render", wj.preset(RIG), "--duration", 1, "--events", "events.csv", saying=["events.csv:3: ", "a note"])


@pytest.mark.parametrize("header, row, cause", [
    ("Time,Address,Value,Fade (s)", "0,/step/increment,20,3", "'3' under 'Fade (s)' could be a value"),
    ("Time,Page,Address,Value", "0,12,/step/increment,20", "call the column 'value', or 'note'"),
    ("Time,Address,Right,Left", "0,/step/increment,1,2", "under 'Right'"),
    ("Time,Address,Value,Value 2,Fade (ms)", "0,/host/ramp,level/gain_db,-6,2000", "under 'Fade (ms)'"),
    ("Time,Address,Value,Value 2,Value 3 (mm)", "0,/host/ramp,level/gain_db,-6,2000", "give it in s")])
def test_a_column_of_something_else_does_not_pass_for_a_value(cpu, header, row, cause):
    (cpu.folder / "events.csv").write_text(f"{header}\n{row}\n")
    cpu.refuses("render", cpu.preset(RIG), "--duration", 1, "--events", "events.csv", saying=["events.csv:2: ", cause])


def test_a_clock_counts_hours_and_minutes(cpu):
    for clock, seconds in [("1:05", 65), ("90:00.25", 5400.25), ("02:03:04.5", 7384.5)]:
        (cpu.folder / "events.csv").write_text(f"Time,Address\n{clock},/step/reset\n")
        done = cpu.run("render", cpu.preset(RIG), "-o", "out.wav", "--events", "events.csv", "--duration", 0.01)
        assert f"from {seconds} s on" in done.stderr


def test_events_past_the_end_get_a_warning(wj):
    (wj.folder / "events.csv").write_text("1e300,/step/reset\n0.0479,/step/reset\n0.04,/step/reset\n")
    command = ("render", wj.preset(RIG), "-o", "out.wav", "--events", "events.csv", "--duration", 0.048)
    assert "events.csv:2: the render ended before 2 events" in wj.run(*command).stderr
    assert "events.csv:1: the render ended before 1 event," in wj.run(*command, "--tail", 0.001).stderr


def test_the_file_is_an_input_of_limited_size(wj):
    events, command = wj.folder / "events.npy", ("render", wj.preset(RIG), "--duration", 1, "--events", "events.npy")
    events.write_text(CLEAN)
    wj.refuses(*command, "-o", "./events.npy", saying="--events")
    with events.open("ab") as file:
        file.truncate(65 << 20)
    assert "the limit is" in wj.run(*command, code=2).stderr
