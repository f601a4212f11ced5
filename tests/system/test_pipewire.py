"""warpjack on real PipeWire servers, with WirePlumber. test_jack.py has quick forms of some of these."""

import json
import os
import pathlib
import re
import signal

import numpy as np
import pytest

from support import midi
from support.children import children
from support.pipewire import VERSIONS, PipeWireRig
from support.program import PATIENCE_S, PROGRAM, ROOT, TOOLS, wait_until
from support.signals import RATE

pytestmark = [pytest.mark.full, pytest.mark.plain_build]

HZ, LEVEL, LOOKAHEAD = 997, 0.1, 72
TONE = {"tone": {"plugin": "oscillator", "hz": HZ, "level_db": -20}, "safety": {"plugin": "limiter"}}


@pytest.fixture(params=VERSIONS)
def pipewire_rig(request, cpu):
    with PipeWireRig(cpu, request.param) as started:
        yield started


def bring_up(rig, **options):
    rig.start_server(**options)
    rig.plug("card")
    rig.plug("laptop", priority=500)
    rig.wait_for_default("card")


def tone_preset(rig, out="system:playback_1", name="preset.yaml"):
    return rig.program.preset(TONE, name, inputs=1, connect={"in": "laptop:monitor_FL", "out": out})


def play_tone(rig, out="system:playback_1", **options):
    host = rig.launch(tone_preset(rig, out), **options)
    host.wait_for_sound()
    return host


def wait_for_tone(host, port="card:monitor_FL", period=256, rate=RATE):
    """The tone must leave the device unbroken for two periods, which a buffer that is played again cannot do."""
    def is_heard():
        assert host.process.poll() is None, host.log
        x = host.rig.listen(port, 4 * period + 1024).astype(np.float64)
        step = 2 * np.pi * HZ / rate
        amplitude = np.hypot(x[1:-1], (x[2:] - x[:-2]) / (2 * np.sin(step)))
        is_tone = (abs(x[2:] + x[:-2] - 2 * np.cos(step) * x[1:-1]) < 1e-5) & (abs(amplitude - LEVEL) < 1e-3)
        breaks = np.flatnonzero(np.r_[True, ~is_tone, True])
        return np.diff(breaks).max() > 2 * period
    wait_until(is_heard, f"the tone on {port}")


def test_the_sound_is_back_after_each_of_20_restarts(pipewire_rig):
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    wait_for_tone(host)
    for restart in range(20):
        pipewire_rig.stop_server([signal.SIGTERM, signal.SIGKILL][restart % 2])
        wait_until(lambda: host.process.poll() or host.log.count("has gone, or") > restart, "it to notice")
        bring_up(pipewire_rig)
        wait_for_tone(host)
        wait_until(lambda: pipewire_rig.peers("warpjack:in_1") == ["laptop:monitor_FL"], "the input")
        assert pipewire_rig.peers("warpjack:out_1") == ["card:playback_FL"]


def test_it_stops_cleanly_together_with_pipewire(pipewire_rig):
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    wait_for_tone(host)
    host.process.terminate()
    pipewire_rig.stop_server(signal.SIGKILL)
    host.wait_for_exit()


def test_the_sound_is_back_after_each_of_200_changes_of_quantum(pipewire_rig):
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    for change in range(200):
        period = [64, 2048, 256][change % 3]
        pipewire_rig.set_clock("quantum", period)
        wait_until(lambda: re.findall(r"period (\d+),", host.log)[-1] == str(period), "a graph for it")
        wait_for_tone(host, period=period)


def test_the_tone_keeps_its_pitch_at_another_rate(pipewire_rig):
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    pipewire_rig.set_clock("rate", 96000)
    host.wait_for_log("96000 Hz")
    wait_for_tone(host, rate=96000)


def test_the_sound_is_back_after_each_of_10_replugs_and_goes_nowhere_else(pipewire_rig):
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    for _ in range(10):
        pipewire_rig.unplug()
        pipewire_rig.wait_for_default("laptop")
        host.wait_for_periods(50)
        assert pipewire_rig.peers("warpjack:out_1") == []
        pipewire_rig.plug()
        wait_for_tone(host)
        assert pipewire_rig.peers("warpjack:out_1") == ["card:playback_FL"]
    assert "card:playback_FL has gone" in host.log


def test_a_new_default_device_gets_no_channel_while_the_first_is_away(pipewire_rig):
    """Nor one that a scene connects for the first time."""
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    pipewire_rig.unplug()
    pipewire_rig.plug("spare", priority=900)
    pipewire_rig.wait_for_default("spare")
    host.wait_for_periods(100)
    assert pipewire_rig.peers("warpjack:out_1") == []
    tone_preset(pipewire_rig, "system:playback_2", "scene.yaml")
    host.osc.command("/host/load", "scene")
    host.wait_for_periods(100)
    assert pipewire_rig.peers("warpjack:out_1") == []
    pipewire_rig.plug()
    wait_for_tone(host, "card:monitor_FR")
    assert pipewire_rig.peers("warpjack:out_1") == ["card:playback_FR"]


def test_a_port_is_connected_again_once_ids_have_passed_65536(pipewire_rig):
    bring_up(pipewire_rig, ids_spent=66000)
    assert int(re.search(r'object.serial = "(\d+)"', pipewire_rig.tool("pw-cli", "info", "card"))[1]) > 65536
    host = play_tone(pipewire_rig, "card:playback_FL")
    wait_for_tone(host)
    pipewire_rig.unplug()
    pipewire_rig.plug()
    wait_for_tone(host)


def test_a_load_has_moved_the_connections_when_it_answers(pipewire_rig):
    """Even though the default device is no longer the one that the first preset's name stood for."""
    bring_up(pipewire_rig)
    host = play_tone(pipewire_rig)
    pipewire_rig.plug("other", priority=2000)
    pipewire_rig.wait_for_default("other")
    tone_preset(pipewire_rig, "other:playback_FR", "scene.yaml")
    for name, peer in 5 * [("scene", "other:playback_FR"), ("preset", "card:playback_FL")]:
        host.osc.command("/host/load", name)
        assert pipewire_rig.peers("warpjack:out_1") == [peer]


def test_latency_is_reported_both_ways(pipewire_rig):
    bring_up(pipewire_rig)
    play_tone(pipewire_rig)

    def latency(port, mode):
        return int(re.search(mode + r" latency = \[ (\d+)", pipewire_rig.tool("jack_lsp", "-l", port))[1])
    wait_until(lambda: latency("warpjack:out_1", "capture") == latency("warpjack:in_1", "capture") + LOOKAHEAD
               and latency("warpjack:in_1", "playback") == latency("warpjack:out_1", "playback") + LOOKAHEAD,
               "the latency")


def test_rtkit_neither_loses_nor_kills_the_process_thread(pipewire_rig):
    bring_up(pipewire_rig)
    pipewire_rig.start_rtkit()
    host = play_tone(pipewire_rig, environment={"LD_PRELOAD": str(TOOLS / "quirks.so"), "QUIRKS": "overload"})
    thread = int(re.search(r"on thread (\d+)", host.log)[1])
    wait_until(lambda: os.sched_getparam(thread).sched_priority > 0, "real-time priority")
    with open(f"/proc/{host.process.pid}/limits") as limits:
        assert re.search(r"Max realtime timeout +200000 +200000", limits.read())
    (trigger := pipewire_rig.program.folder / "overload").touch()
    wait_until(lambda: host.process.poll() or not trigger.exists(), "the long call")
    wait_for_tone(host)
    assert os.sched_getparam(thread).sched_priority > 0

    findings = json.loads(pipewire_rig.tool(PROGRAM, "doctor", "--json"))
    assert findings["real-time"]["ok"] and "rtkit" in findings["real-time"]["finding"]


def test_a_child_gets_its_priority_from_rtkit_and_again_after_it_was_late(pipewire_rig):
    bring_up(pipewire_rig)
    pipewire_rig.start_rtkit()
    host = pipewire_rig.launch(pipewire_rig.program.preset({"tone": TONE["tone"], "bad": {"plugin": "reckless"}},
                                                           connect={"out": "system:playback_1"}))
    host.wait_for_sound()
    thread = int(re.search(r"on thread (\d+)", host.log)[1])
    below = wait_until(lambda: os.sched_getparam(thread).sched_priority, "real-time priority") - 1
    tasks = pathlib.Path(f"/proc/{children(host.process)[0]}/task")
    audio, = (int(path.parent.name) for path in tasks.glob("*/comm") if path.read_text() == "audio\n")
    for how, priority in ("none", below), ("lag", 0), ("none", below):
        host.osc.send("/bad/how", how)
        wait_until(lambda: os.sched_getparam(audio).sched_priority == priority, f"priority {priority}")
    assert below > 0 and "real-time priority" not in host.log and not host.osc.status()["restarts"]


def test_a_workload_finds_pipewire_without_pw_jack(pipewire_rig):
    bring_up(pipewire_rig)
    report = pipewire_rig.tool("env", f"LD_LIBRARY_PATH={pipewire_rig.libraries}", *pipewire_rig.program.command(
        "bench", "strip", "--small", "--duration", 0.2, "--json"))
    assert json.loads(report)["periods"] > 0


def test_run_doctor_and_the_demo_find_pipewire_without_pw_jack(pipewire_rig):
    bring_up(pipewire_rig)
    plain = {"LD_LIBRARY_PATH": pipewire_rig.libraries}
    host = play_tone(pipewire_rig, environment=plain)
    wait_for_tone(host)
    host.quit()

    jack = json.loads(pipewire_rig.tool("env", f"LD_LIBRARY_PATH={pipewire_rig.libraries}", PROGRAM, "doctor",
                                        "--json"))["jack"]
    assert jack["ok"] and jack["finding"] == "PipeWire runs at 48000 Hz with a period of 256"

    demo = pipewire_rig.spawn([ROOT / "scripts/demo"], {**plain, "WARPJACK": str(PROGRAM)})
    wait_until(lambda: "demo:out_2" in pipewire_rig.tool("pw-link", "-o"), "the demo's ports")
    wait_until(lambda: pipewire_rig.listen("demo:out_1", 4096).any(), "the demo's sound")
    demo.terminate()
    assert demo.wait(PATIENCE_S) == 0


def test_notes_start_on_their_frame_and_end_when_the_keyboard_goes(pipewire_rig):
    bring_up(pipewire_rig)
    preset = pipewire_rig.program.preset({"synth": {"plugin": "oscillator", "voices": 2}}, midi={"connect": "keys:*"})
    pipewire_rig.launch(preset).wait_for_sound()
    keys = midi.Keyboard(pipewire_rig, 1, connects=False)
    wait_until(lambda: pipewire_rig.peers("warpjack:midi_in") == ["keys:out"], "the keyboard")
    expected = midi.render(pipewire_rig.program, preset, midi.note(77, 200), 6000, "--period", 256)
    wait_until(lambda: np.array_equal(keys.play(midi.note(77, 200), 6000), expected), "a take without an xrun")
    keys.send((midi.ON, 60, 100))
    keys.unplug()
    wait_until(lambda: not pipewire_rig.listen("warpjack:out_1", 1024).any(), "the note to end")
