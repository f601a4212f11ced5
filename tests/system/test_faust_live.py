"""`faust` while it plays: controls, readouts, edits and crashes."""

import os

import numpy as np
import pytest

from support import faust
from support.children import children
from support.midi import CONTROLLER, OFF, ON, Keyboard
from support.program import wait_until
from support.signals import RATE, assert_no_click, cycle_peaks, tone
from support.web import Web

LEVEL = 'hslider("level [unit: G]", 1, 0, 2, 0.01) : si.smoo'
FIRST = faust.node(f'process = *({LEVEL}), ({LEVEL} : hbargraph("seen", 0, 2)) : attach;')
SECOND = faust.node(f'process = *(hslider("before", 0.5, 0, 1, 0.01)) : *({LEVEL});')
STEADY = [faust.node(f'process = {start}({LEVEL}) : attach(_, hslider("{label}", 1, 0, 1, 0.1));')
          for start in ("*", "") for label in ("trim", "renamed")]
ORGANS = [faust.node(f'process = button("gate") * nentry("key", 60, 0, 127, 1) * nentry("vel", 1, 0, 127, 1){end};',
                     voices=4) for end in ("", "*2")]
DIVIDER = faust.node('process = 12 % int(nentry("by [unit: frames]", 1, 0, 9, 1));')


def test_a_scene_may_change_the_code_but_not_the_name_of_a_limited_control(cpu, cpu_rig):
    cpu.preset({"f": SECOND}, name="edited.yaml", inputs=1)
    cpu.preset({"f": faust.node(f'process = *({LEVEL.replace("level", "louder")});')}, name="renamed.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"f": {**FIRST, "limits": {"controls": {"level": [0, 1]}}}}, inputs=1))
    assert "the starting preset gives f: f has no key" in host.osc.refused("/host/load", "renamed")
    host.osc.command("/host/load", "edited")


def test_controls_are_live_and_kept_for_each_instance(wj, rig):
    preset = wj.preset({"f": {**FIRST, "limits": {"controls": {"level": [0, 1.5]}}}}, inputs=3)
    host = rig.play(preset, "--state", "state.json", "--http", "0")
    host.osc.send("/f/controls/level", 0.25)
    host.osc.send("/f/controls/level/2", 2.0)
    wait_until(lambda: host.osc.get("/f/controls/seen") == pytest.approx([0.25, 1.5, 0.25], abs=1e-3), "the readouts")
    assert Web(host).json("/f/controls/level")["RANGE"][0] == {"MIN": 0, "MAX": 1.5}
    for key in "code", "file":
        assert "only in the preset" in host.osc.refused(f"/f/{key}", "process = 1;")
    host.quit()
    for settings, expected in [([], [0.25, 1.5, 0.25]), (["--set", "f/controls/level/3=1"], [0.25, 1.5, 1]),
                               (["--set", "f/controls/level=0.5"], [0.5] * 3)]:
        host = rig.play(preset, "--state", "state.json", *settings)
        assert (host.osc.get("/f/controls/level") * 3)[:3] == expected
        host.quit()


def test_an_edit_fades_in_with_its_values_and_a_mistake_leaves_the_old_code(wj, rig):
    host = rig.play(wj.preset({"f": FIRST}, inputs=1), "--watch")
    host.osc.send("/f/controls/level", 0.5)
    host.wait_for_periods(RATE // 4 // 256)
    with rig.recording(tone(), 1, RATE // 3) as result:
        host.wait_for_periods(10)
        wj.preset({"f": {**FIRST, "code": 'import("http://127.0.0.1:1/a.lib");'}}, inputs=1)
        host.wait_for_log(r"--watch failed.*preset.yaml:7: cannot import")
        wj.preset({"f": SECOND}, inputs=1)
        wait_until(lambda: host.log.count("playing") == 2, "the edit")
    peaks = cycle_peaks(result[0][0])
    assert (peaks[2], peaks[-2]) == pytest.approx((0.25, 0.125), abs=1e-3) and peaks[1:].min() > 0.05
    assert_no_click(result[0][0, 480:])
    assert "has no key 'seen'" in host.osc.refused("/f/controls/seen")


@pytest.mark.parametrize("before, after, factor", [(*STEADY[:2], 0.5), (*STEADY[2:], 1)], ids=["effect", "source"])
def test_a_smoothed_level_holds_through_an_edit_and_a_lost_value_is_logged(wj, rig, before, after, factor):
    host = rig.play(wj.preset({"f": before}, inputs=1))
    host.osc.send("/f/controls/level", 0.25)
    host.osc.send("/f/controls/trim", 0.5)
    host.wait_for_periods(RATE // 4 // 256)
    with rig.recording(np.full((1, 480), 0.5), 1, RATE // 3) as result:
        host.wait_for_periods(RATE // 10 // 256)
        wj.preset({"f": after}, inputs=1)
        host.osc.command("/host/reload")
    assert np.abs(result[0][0, 960:] / (0.25 * factor) - 1).max() < 0.005
    host.wait_for_log("f/controls/trim was at 0.5, and the new code has no such control")
    assert "controls/level was" not in host.log


def test_notes_that_are_held_by_key_or_pedal_go_on_through_an_edit(wj, rig):
    host = rig.play(wj.preset({"f": ORGANS[0]}))
    keys = Keyboard(rig, 1)

    def wait_for_sum(total):
        wait_until(lambda: keys.play([], 256)[0, -1] == pytest.approx(total), f"a sum of {total}")
    keys.send((ON, 50, 9), (OFF, 50, 0), (ON, 60, 1), (CONTROLLER, 64, 127), (ON, 70, 2), (OFF, 70, 0),
              (CONTROLLER, 64, 100))
    wait_for_sum(200)
    wj.preset({"f": ORGANS[1]})
    host.osc.command("/host/reload")
    wait_for_sum(400)
    keys.send((CONTROLLER, 64, 0))
    wait_for_sum(120)
    keys.send((OFF, 60, 0))
    wait_for_sum(0)


@faust.needs_faust
def test_an_imported_file_is_watched_and_a_reload_keeps_an_unchanged_node(cpu, cpu_rig):
    (cpu.folder / "k.lib").write_text("k = 1;")
    host = cpu_rig.play(cpu.preset({"f": {"plugin": "faust", "code": 'import("k.lib"); process = k;', "locked": True}}),
                        "--watch")
    before = children(host.process)
    host.osc.command("/host/reload")
    assert len(before) == 1 and children(host.process) == before
    (cpu.folder / "k.lib").write_text("k = 0.5;")
    host.osc.command("/host/reload")
    wait_until(lambda: cpu_rig.loop([], 1, 10)[0, -1] == 0.5, "the new code")
    (cpu.folder / "k.lib").write_text("k = 0.25;")
    wait_until(lambda: cpu_rig.loop([], 1, 10)[0, -1] == 0.25, "--watch")


@pytest.mark.plain_build
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only there does a division by zero crash")
def test_a_crash_is_contained(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"f": DIVIDER}))
    host.osc.send("/f/controls/by", 0)
    host.wait_for_log("SIGFPE")
    wait_until(lambda: host.osc.get("/f/controls/by") == [1] and not host.osc.status()["failed"], "the restart")


@pytest.mark.full
@pytest.mark.plain_build
@faust.needs_faust
def test_a_thousand_edits_leak_nothing(cpu, cpu_rig):
    """The second node stays, and with it the child."""
    def write(edit):
        edited = {"plugin": "faust", "code": f"process = *({edit}) : @(999) : max(-1);"}
        return cpu.preset({"f": edited, "kept": SECOND}, inputs=1)

    def measure():
        pids = [host.process.pid, *children(host.process)]
        fields = [dict(line.split(":", 1) for line in open(f"/proc/{pid}/status")) for pid in pids]
        return (sum(int(each["RssAnon"].split()[0]) for each in fields),
                sum(len(os.listdir(f"/proc/{pid}/fd")) + len(open(f"/proc/{pid}/maps").readlines()) for pid in pids))

    cpu_rig.environment["WARPJACK_FAUST_CACHE"] = str(cpu.folder / "cache")
    host, marks = cpu_rig.play(write(2)), []
    for edit in range(1, 1001):
        write(edit + 2)
        host.osc.command("/host/reload")
        if edit in (200, 1000):
            host.osc.command("/host/reload")  # which waits for the last old graph to be freed
            marks.append(measure())
    print("kB, and descriptors with mappings:", marks)
    assert marks[1][0] - marks[0][0] < 1000 and marks[1][1] - marks[0][1] < 20
    assert len(list((cpu.folder / "cache").iterdir())) <= 1000
