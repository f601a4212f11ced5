"""Live, a plugin that crashes or hangs silences its own path, and nothing else."""

import contextlib
import json
import os
import pathlib
import re
import signal
import subprocess

import numpy as np
import pytest

from support.children import RECKLESS, children, is_running
from support.live import Rig
from support.midi import BEND, CONTROLLER, OFF, ON, PROGRAM, Keyboard, keys_down, note
from support.program import PATIENCE_S, wait_until
from support.signals import read_wav

ONE = {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}
# A count shows any gap, click or fade.
OTHER_PATH = {"count": {"plugin": "accumulator", "increment": 1, "limit": 1e9},
              "tape": {"plugin": "record", "file": "take.wav"}}
DETUNE = "http://guitarix.sourceforge.net/plugins/gx_detune_#_detune_"
full = pytest.mark.full


def write_preset(program, **chain):
    """The first output is 1 through the chain, and the second is the count."""
    return program.preset({**OTHER_PATH, "one": ONE, **chain}, output=[list(chain)[-1], "tape"])


def start(rig, *arguments, period=256, **chain):
    """With a deadline, unless the arguments say otherwise. The server waits for the host, and so loses nothing."""
    if not rig.server:
        rig.start_server(period)
    (rig.program.folder / "take.wav").unlink(missing_ok=True)
    if rig.program.backend == "cuda":  # a busy machine must not make the GPU late
        arguments = ("--deadline", 200, *arguments)
    host = rig.launch(write_preset(rig.program, **chain), "--state", "state.json", *arguments)
    host.wait_for_sound()
    host.wait_for_periods(10)
    return host


def wait_for_level(rig, level):
    wait_until(lambda: rig.loop([], 2, 256)[0, -1] == level, f"a level of {level}")


def wait_for_restarts(host, node, count):
    def is_back():
        status = host.osc.status()
        return status["restarts"].get(node, 0) == count and not status["failed"]
    wait_until(is_back, "the restart")


@contextlib.contextmanager
def other_path_plays(rig):
    with rig.recording([], 2, 256) as result:
        yield
    assert (np.diff(result[0][1]) == 1).all()


def stop(host, code=0):
    """The recording must be whole, and the children gone."""
    pids, periods = children(host.process), host.osc.status()["periods"]
    host.process.terminate()
    host.wait_for_exit(code)
    take = read_wav(host.rig.program.folder / "take.wav")[-1].ravel()
    assert len(take) >= periods * 96 and np.array_equal(take, np.arange(len(take)) + 1)
    wait_until(lambda: not any(map(is_running, pids)), "the children to end")


def saved(program, node):
    nodes = json.loads((program.folder / "state.json").read_text())["nodes"]
    return {key: change["value"] for key, change in nodes.get(node, {"keys": {}})["keys"].items()}


def save(program, **values):
    initial = {"how": "none", "factor": 1, "at_period": 17, "level_db": 0}
    keys = {key: {"preset": initial[key], "value": value} for key, value in values.items()}
    (program.folder / "state.json").write_text(json.dumps(
        {"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {"bad": {"plugin": "reckless", "keys": keys}}}))


@pytest.mark.parametrize("how, when, saying", [
    pytest.param("segfault", "process", r"crashed \(SIGSEGV\)", marks=pytest.mark.threads),
    pytest.param("abort", "derive", r"crashed \(SIGABRT\)", marks=full),
    ("spin", "process", "has not returned from a period"),
    pytest.param("corrupt", "process", r"crashed \(SIG", marks=[full, pytest.mark.plain_build]),
    pytest.param("exit", "process", "exited with status 3", marks=full),
    pytest.param("spin", "derive", "has not returned from 'derive'", marks=full)])
def test_the_value_that_crashed_a_node_is_put_back(wj, rig, how, when, saying):
    save(wj, factor=2)
    host = start(rig, first=RECKLESS, bad={**RECKLESS, "when": when}, last=RECKLESS)
    listener = host.client()
    listener.send("/host/subscribe")
    with other_path_plays(rig):
        host.osc.send("/last/factor", 3)
        listener.drain()
        host.osc.send("/bad/how", how)
        host.wait_for_log(f"bad: the plugin {saying}.*; it is restarted, with the values that changed in its last 2 s")
        wait_for_restarts(host, "bad", 1)
    wait_for_level(rig, 6)
    assert "last: another plugin in its process" in host.log and len(children(host.process)) == 1
    assert [values for address, values in listener.drain() if address == "/bad/how"][-1] == host.osc.get("/bad/how")
    stop(host)
    assert saved(wj, "bad") == {"factor": 2} and saved(wj, "last") == {"factor": 3}


@pytest.mark.parametrize("how, saying", [("abort", "it is restarted"), ("spin", "spinning")])
def test_a_value_that_is_set_after_a_crash_or_during_a_hang_takes_effect(cpu, cpu_rig, how, saying):
    host = start(cpu_rig, bad=RECKLESS)
    (cpu.folder / "hold").touch()
    host.osc.send("/bad/how", how)
    host.wait_for_log(saying)
    host.wait_for_periods(40)
    host.osc.send("/bad/sign", "minus")
    answer = host.osc.get("/bad/sign")
    (cpu.folder / "hold").unlink()
    wait_for_restarts(host, "bad", 1)
    assert host.osc.get("/bad/sign") == answer
    wait_for_level(cpu_rig, -1)
    stop(host)
    assert saved(cpu, "bad") == {"sign": "minus"}


@full
def test_an_older_change_stays(cpu, cpu_rig):
    host = start(cpu_rig, bad=RECKLESS)
    host.osc.send("/bad/factor", 2)
    host.wait_for_periods(500)
    host.osc.send("/bad/factor", 3)
    host.wait_for_periods(100)
    host.osc.send("/bad/factor", 9)
    wait_for_restarts(host, "bad", 2)
    assert host.osc.get("/bad/factor") in ([2], [3])  # on a slow machine, 3 is old too
    wait_for_level(cpu_rig, host.osc.get("/bad/factor")[0])


@full
def test_older_values_outlast_two_crashes_that_come_after_a_while_and_only_levels_a_third(cpu, cpu_rig):
    save(cpu, factor=2, at_period=18)
    host = start(cpu_rig, "--deadline", "none", bad={**RECKLESS, "at_period": 17})
    for crashes, at_period in enumerate([18, 18, 17], 1):
        os.kill(*children(host.process), signal.SIGABRT)
        wait_for_restarts(host, "bad", crashes)
        assert host.osc.get("/bad/at_period") == [at_period] and host.osc.get("/bad/factor") == [2]
        host.wait_for_periods(400 if crashes == 1 else 1)


def test_a_restart_changes_no_level_mute_or_bypass_whatever_it_is_called(cpu, cpu_rig):
    """It may be a crossover that has just been switched in."""
    host = start(cpu_rig, bad={**RECKLESS, "bypass": True})
    left = {"level_db": -30, "factor": 0.5, "cut": 0.75, "mute": 1, "bypass": 0}
    for key, value in {**left, "how": "abort"}.items():
        host.osc.send(f"/bad/{key}", value)
    wait_for_restarts(host, "bad", 1)
    wait_for_level(cpu_rig, 0.125)
    stop(host)
    assert saved(cpu, "bad") == left


def test_a_level_that_crashes_a_node_goes_back_down_and_takes_no_other_with_it(cpu, cpu_rig):
    host = start(cpu_rig, bad=RECKLESS)
    host.osc.send("/bad/cut", 0.75)
    host.wait_for_periods(30)
    host.osc.send("/bad/factor", 9)
    wait_for_restarts(host, "bad", 2)
    wait_for_level(cpu_rig, 0.25)
    stop(host)
    assert saved(cpu, "bad") == {"cut": 0.75}


@pytest.mark.parametrize("values, gone", [({"how": "abort", "level_db": -30, "factor": 0.5}, {"how"}),
                                          ({"factor": 9, "level_db": -30}, {"factor"})])
def test_only_the_saved_value_that_crashes_a_node_goes(cpu, cpu_rig, values, gone):
    save(cpu, **values)
    host = start(cpu_rig, bad=RECKLESS)
    wait_for_restarts(host, "bad", 2)
    stop(host)
    assert saved(cpu, "bad") == {key: value for key, value in values.items() if key not in gone}


def test_a_node_stays_silent_rather_than_come_back_louder(cpu, cpu_rig):
    save(cpu, level_db=-90)
    host = start(cpu_rig, bad=RECKLESS)
    host.wait_for_log("stays silent until the next load")
    assert host.osc.get("/bad/level_db") == [-90]
    host.osc.send("/bad/level_db", -80)
    host.osc.command("/host/reload")
    wait_for_level(cpu_rig, 1)
    stop(host)


def test_a_killed_child_comes_back_three_times_and_is_never_bypassed(cpu, cpu_rig):
    save(cpu, factor=2)
    host = start(cpu_rig, bad=RECKLESS)
    with other_path_plays(cpu_rig):
        for kills in range(4):
            wait_for_restarts(host, "bad", kills)
            os.kill(*children(host.process), signal.SIGKILL)
            wait_until(lambda: host.log.count("bad: its process was killed (SIGKILL)") > kills, "the warning")
        host.wait_for_log("stays silent until the next load")
        host.osc.send("/bad/bypass", 1)
        host.wait_for_periods(10)
    assert host.osc.status()["failed"] == ["bad"] and not cpu_rig.loop([], 2, 256)[0].any()
    host.osc.send("/bad/bypass", 0)
    host.osc.command("/host/reload")
    wait_for_level(cpu_rig, 2)
    stop(host)


@pytest.mark.parametrize("when", ["configure", *(pytest.param(call, marks=full) for call in ("create", "process"))])
def test_a_node_that_its_preset_crashes_stays_silent_and_the_rest_plays(cpu, cpu_rig, when):
    save(cpu, factor=2)
    bad = {**RECKLESS, "how": "segfault", "when": when, "outputs": 2}
    host = start(cpu_rig, first=RECKLESS, bad=bad, last={**RECKLESS, "from": "bad.2"})
    host.wait_for_log(r"bad: the plugin crashed \(SIGSEGV\); it stays silent")
    wait_until(lambda: host.osc.status()["failed"] == ["bad"] and host.osc.get("/bad/factor") == [2], "the others")
    with other_path_plays(cpu_rig):
        host.wait_for_periods(10)
    assert host.log.count("bad: the plugin crashed (SIGSEGV); it is restarted") == 3
    stop(host, 1)
    assert saved(cpu, "bad") == {"factor": 2}


@pytest.mark.parametrize("keys, values", [
    ({}, {"how": "abort"}),
    pytest.param({"how": "abort", "when": "create", "at_period": 17}, {"at_period": 256}, marks=full)])
def test_a_value_from_the_state_file_does_not_crash_it_for_ever(cpu, cpu_rig, keys, values):
    save(cpu, **values)
    host = start(cpu_rig, bad={**RECKLESS, **keys})
    host.wait_for_log("it is restarted, with the preset's own values")
    wait_for_level(cpu_rig, 1)
    stop(host)
    assert saved(cpu, "bad") == {}


def test_a_load_that_crashes_or_hangs_leaves_the_old_graph_playing(cpu, cpu_rig):
    host = start(cpu_rig, good={**RECKLESS, "factor": 2})
    child = children(host.process)
    with other_path_plays(cpu_rig):
        for how in ["segfault", "abort", "exit"] + ["corrupt"] * ("WARPJACK_TEST_SANITIZED" not in os.environ):
            write_preset(cpu, good={**RECKLESS, "factor": 2}, bad={**RECKLESS, "how": how, "when": "create"})
            assert "bad: the plugin" in host.osc.refused("/host/reload")
        write_preset(cpu, good={**RECKLESS, "factor": 2}, bad={**RECKLESS, "how": "spin", "when": "configure"})
        host.osc.send("/host/reload")
        host.wait_for_log("spinning")
    wait_for_level(cpu_rig, 2)
    assert "good: " not in host.log and child[0] in children(host.process)
    stop(host)


@full
def test_a_period_that_crashes_a_plugin_silences_only_that(cpu, cpu_rig):
    host = start(cpu_rig, bad={**RECKLESS, "how": "abort", "when": "configure", "at_period": 128})
    cpu_rig.tool("jack_bufsize", 128)
    host.wait_for_log("stays silent")
    host.wait_for_periods(20)
    with other_path_plays(cpu_rig):
        assert host.osc.status()["failed"] == ["bad"]
    cpu_rig.tool("jack_bufsize", 256)
    wait_for_level(cpu_rig, 1)


@full
@pytest.mark.parametrize("how", ["lag", "scribble"])
def test_a_child_that_is_late_or_writes_rubbish_harms_no_other_path(cpu, cpu_rig, how):
    host = start(cpu_rig, bad=RECKLESS)
    with other_path_plays(cpu_rig):
        host.osc.send("/bad/how", how)
        host.wait_for_log("bad was silent for" if how == "lag" else "it is silent until the next load|it is restarted")
        host.osc.send("/bad/how", "none")
        host.osc.command("/host/reload")
    wait_for_level(cpu_rig, 1)
    stop(host)


@pytest.mark.threads
def test_a_frame_plugin_is_restarted_too(wj, rig):
    frames = {"source": {"plugin": "counting"}, "save": {"plugin": "write", "file": "x.npy"}}
    host = start(rig, **frames, level={"plugin": "gain", "from": "one"})
    with other_path_plays(rig):
        host.osc.send("/source/crashes", 1)
        wait_for_restarts(host, "source", 1)
    assert "source: the plugin crashed (SIGABRT); it is restarted, with the values" in host.log
    host.osc.command("/host/reload")
    (wj.folder / "x.npy").unlink(missing_ok=True)
    wait_until((wj.folder / "x.npy").exists, "more frames")
    stop(host)


@full
def test_a_stop_finishes_the_files_of_a_frame_lane_that_hangs(cpu, cpu_rig):
    frames = {"source": {"plugin": "counting"}, "save": {"plugin": "write", "file": "x.npy", "keep": "all"},
              "slow": {"plugin": "stalling", "from": "source"}}
    (cpu.folder / "stall").touch()
    host = start(cpu_rig, **frames, level={"plugin": "gain", "from": "one"})
    host.wait_for_log("stalling")
    stop(host, 1)
    assert "slow: the plugin was interrupted" in host.log and cpu.load("x.npy")[0] == 0


@full
@pytest.mark.plain_build
def test_a_leak_is_ended_as_it_loads_and_as_it_plays(cpu):
    with Rig(cpu, ["mount"]) as rig:
        rig.tool("sh", "-c", "mount -t tmpfs none /sys/fs/cgroup && echo 80000000 > /sys/fs/cgroup/memory.max")
        host = start(rig, bad=RECKLESS)
        with other_path_plays(rig):
            write_preset(cpu, bad={**RECKLESS, "how": "leak", "when": "create"})
            assert "took most of the free memory" in host.osc.refused("/host/reload")
            host.osc.send("/bad/how", "drip")
            wait_for_restarts(host, "bad", 1)
        assert "bad: its process took most of the free memory; it is restarted, with the values" in host.log
        stop(host)


@full
def test_the_notes_of_a_child_that_is_killed_end(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"fifth": {"plugin": "transpose", "semitones": 7}}, midi={"out": "fifth"}))
    keys = Keyboard(cpu_rig)
    keys.listen_to_midi()
    keys.send((ON, 60, 100))
    wait_until(lambda: keys_down(keys.heard()) == {(1, 67)}, "the note")
    os.kill(*children(host.process), signal.SIGKILL)
    wait_until(lambda: not keys_down(keys.heard()), "its end")
    wait_for_restarts(host, "fifth", 1)


@pytest.mark.plain_build
@pytest.mark.skipif(not pathlib.Path("/usr/lib/lv2/mda.lv2").exists(), reason="mda-lv2 is not installed")
def test_an_instrument_comes_back_at_the_volume_that_midi_gave_it(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"synth": {"plugin": "lv2", "uri": "http://drobilla.net/plugins/mda/JX10"}}))
    keys = Keyboard(cpu_rig, 1)
    loud = np.abs(keys.play(note(0, 4000), 4096)).max()
    keys.send((CONTROLLER, 7, 10))
    os.kill(*children(host.process), signal.SIGKILL)
    wait_for_restarts(host, "synth", 1)
    host.wait_for_periods(10)
    assert 0 < np.abs(keys.play(note(0, 4000), 4096)).max() < loud / 10


def test_a_restarted_plugin_is_told_its_programs_and_controllers_again(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"thru": {"plugin": "transpose"}}, midi={"out": "thru"}))
    keys = Keyboard(cpu_rig)
    keys.listen_to_midi()
    bend_range = [(CONTROLLER, 101, 0), (CONTROLLER, 100, 0), (CONTROLLER, 6, 12)]
    other_parameter = [(CONTROLLER, 99, 1), (CONTROLLER, 98, 8), (CONTROLLER, 6, 70)]
    settings = [(CONTROLLER, 0, 1), (PROGRAM, 5), (PROGRAM + 3, 9), (CONTROLLER, 74, 30), *bend_range,
                *other_parameter, (BEND, 0, 80), (CONTROLLER, 101, 127), (CONTROLLER, 100, 127)]
    keys.send((PROGRAM, 2), (CONTROLLER, 74, 99), (ON, 60, 100), *settings)
    wait_until(lambda: len(keys.heard()) == 3 + len(settings), "the messages")
    for restarts in (1, 2):
        keys.play([], 1)
        os.kill(*children(host.process), signal.SIGKILL)
        wait_for_restarts(host, "thru", restarts)
        wait_until(lambda: [each[1:] for each in keys.heard() if each[1] != OFF] == settings, "the settings")


def test_a_program_that_crashes_a_plugin_is_forgotten_and_costs_it_no_values(cpu, cpu_rig):
    (cpu.folder / "state.json").write_text(json.dumps({"version": 1, "preset": "preset.yaml", "mute": False, "nodes": {
        "thru": {"plugin": "transpose", "keys": {"last_program": {"preset": 127, "value": 20}}}}}))
    host = cpu_rig.play(cpu.preset({"thru": {"plugin": "transpose"}}, midi={"out": "thru"}), "--state", "state.json")
    keys = Keyboard(cpu_rig)
    keys.listen_to_midi()
    keys.send((PROGRAM, 70))
    wait_for_restarts(host, "thru", 2)
    keys.send((PROGRAM, 5))
    wait_until(lambda: [each[1:] for each in keys.heard()] == [(PROGRAM, 5)], "the next program")
    assert host.osc.get("/thru/last_program") == [20] and "without its MIDI programs" in host.log


@full
def test_a_child_plays_just_below_the_hosts_priority_until_it_is_late(cpu, cpu_rig):
    host = start(cpu_rig, bad=RECKLESS)
    thread = int(host.wait_for_log(r"on thread (\d+)")[1])
    try:
        os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(5))
    except PermissionError:
        pytest.skip("no real-time priority is allowed")
    tasks = pathlib.Path(f"/proc/{children(host.process)[0]}/task")
    audio, = (int(path.parent.name) for path in tasks.glob("*/comm") if path.read_text() == "audio\n")
    for how, priority in ("none", 4), ("lag", 0), ("none", 4):
        host.osc.send("/bad/how", how)
        wait_until(lambda: os.sched_getparam(audio).sched_priority == priority, f"priority {priority}")


@pytest.mark.parametrize("arguments", [[], ["--deadline", "none"]], ids=["deadline", "none"])
def test_a_stop_during_a_hang_does_not_save_its_cause(cpu, cpu_rig, arguments):
    host = start(cpu_rig, *arguments, bad=RECKLESS)
    host.osc.send("/bad/how", "spin")
    host.wait_for_log("spinning")
    host.process.terminate()
    host.process.wait(PATIENCE_S)
    assert saved(cpu, "bad") == {} and "put back (how)" in host.log


def test_no_child_outlives_a_host_that_is_killed(cpu, cpu_rig):
    host = start(cpu_rig, a=RECKLESS, g={"plugin": "gain"}, b=RECKLESS)
    stopped, other = children(host.process)
    os.kill(stopped, signal.SIGSTOP)
    host.process.kill()
    host.wait_for_exit(-signal.SIGKILL)
    wait_until(lambda: not is_running(stopped) and not is_running(other), "the children to end")
    cpu_rig.server.kill()  # it would wait for its lost client


@full
@pytest.mark.plain_build
@pytest.mark.skipif(not pathlib.Path("/usr/lib/lv2/gx_detune.lv2").exists(), reason="guitarix-lv2 is not installed")
def test_the_detuner_of_guitarix_at_a_period_of_96(cpu, cpu_rig):
    """It overruns its buffers there, which ends the process at some later time, at the latest as it is closed."""
    node = {"plugin": "lv2", "uri": DETUNE}
    preset = cpu.preset({"one": ONE, "detune": {**node, "isolate": False}})
    unguarded = subprocess.run(cpu.command("render", preset, "--period", 96, "--duration", 2), timeout=PATIENCE_S)
    assert unguarded.returncode in (-signal.SIGABRT, -signal.SIGBUS, -signal.SIGSEGV)
    host = start(cpu_rig, period=96, detune=node)
    with other_path_plays(cpu_rig):
        for semitones in range(5):
            host.osc.send("/detune/controls/DETUNE", semitones)
            host.wait_for_periods(200)
    stop(host)
    assert re.search("detune: .*crashed", host.log)
