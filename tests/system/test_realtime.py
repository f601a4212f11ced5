"""The real-time threads never wait for an allocation, a lock, a new thread or swap."""

import ctypes
import json
import os
import pathlib
import re
import resource
import shutil

import numpy as np
import pytest

from support.midi import BEND, CONTROLLER, OFF, ON, Keyboard, keys_down, note
from support.program import TOOLS, need_root, wait_until
from support.signals import noise

PR_CAPBSET_DROP, CAP_IPC_LOCK = 24, 14
RADAR = {"plugin": "targets", "waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.5e9, "ramp_ms": 2,
         "points": [{"y": 30}]}

# Each node that runs on the process thread, and two values for each of its live keys.
NODES = {
    "accumulator": ({}, {"start": (1, 0), "increment": (0.5, 0.1), "limit": (2, 3), "wrap": (1, 2)}),
    "bank": ({"sets": "sound.npy", "outputs": 1}, {"select": (2, 1), "gain_db": (-9, 0), "yaw_deg": (180, 0)}),
    "binaural": ({}, {"azimuth_deg": (33, -70), "elevation_deg": (31, 0), "distance_m": (9, 1), "gain_db": (-9, 0),
                      "mute": (1, 0), "yaw_deg": (9, 0), "pitch_deg": (9, 0), "roll_deg": (9, 0), "tare_deg/1": (9, 0),
                      "head_m/1": (1, 0), "spin_deg_s": (9, 0)}),
    "compressor": ({"key": "source.1"}, {"threshold_db": (-40, -9), "attack_ms": (1, 9), "release_ms": (9, 99),
                                         "link": (0, 1), "ratio": (9, 2), "knee_db": (9, 0), "makeup_db": (9, 0)}),
    "convolve": ({"noise": {"seconds": 0.1}}, {"gain_db": (-9, 0)}),
    "delay": ({}, {"delay_ms": (0.37, 20), "glide_ms": (30, 0)}),
    "eq": ({"bands": [{"hz": 300, "gain_db": 6}]},
           {"bands/1/hz": (50, 5000), "bands/1/q": (9, 1), "bands/1/gain_db": (-9, 3)}),
    "faust": ({"code": 'process = @(300) * hslider("level", 1, 0, 1, 0.1);', "isolate": False},
              {"controls/level": (0.5, 1)}),
    "filter": ({"type": "bandpass", "taps": 255}, {"hz": (9, 99), "low_hz": (50, 500), "high_hz": (900, 9000)}),
    "frame": ({"length": 100, "hop": 30}, {}),
    "gain": ({}, {"gain_db": (-9, 0), "mute": (1, 0), "invert": (1, 0)}),
    "gate": ({}, {"threshold_db": (9, -9), "attack_ms": (1, 9), "release_ms": (9, 99), "link": (0, 1),
                  "range_db": (9, 99), "hold_ms": (9, 0)}),
    "limiter": ({"true_peak": True, "rms_db": -20, "locked": False},
                {"ceiling_db": (-20, -6), "release_ms": (5, 50), "link": (0, 1), "rms_db": (-30, -9),
                 "rms_ms": (20, 200)}),
    "loudness": ({"follows": "gain"}, {"reference_db": (9, 0), "low_db": (9, 3), "high_db": (9, 3), "low_hz": (50, 99),
                                       "high_hz": (2000, 9000), "attenuate_mid": (1, 0)}),
    "lv2": ({"uri": "urn:test:probe", "controls": {"delay": 9}, "isolate": False}, {"controls/gain": (2, 0.5)}),
    "meter": ({}, {}),
    "mix": ({"matrix": [[1, 0], [0.5, 0.5]]}, {"matrix/1/2": (1, 0)}),
    "oscillator": ({"hz": [100] * 6, "shape": ["sine", "saw", "square", "triangle", "noise", "sweep"]},
                   {"hz": (30000, 440), "level_db": (-9, -30), "shape/1": ("saw", "sine")}),
    "pan": ({"speakers": "speakers.csv", "method": "wfs"},
            {"azimuth_deg": (20, -20), "elevation_deg": (9, 0), "distance_m": (3, 5), "gain_db": (-9, 0),
             "mute": (1, 0), "glide_ms": (0, 50)}),
    "play": ({"file": "sound.npy", "loop": True}, {"playing": (0, 1)}),
    "record": ({"file": "take.wav"}, {"recording": (0, 1)}),
    "steer": ({"mics": "mics.csv"}, {"azimuth_deg": (40, -70), "elevation_deg": (30, 0)}),
    "targets": (RADAR, {"points/1/y": (10, 50), "points/1/vy": (3, 0), "noise_db": (-40, -80)}),
}
# The other ways in which a signal becomes frames.
FRAMES = {
    "searching": {"plugin": "frame", "from": "scene", "sync": "auto", "subsample": True, "steady": True,
                  "length": 80},
    "stopping": {"plugin": "frame", "from": "rail", "sync": 2, "length": 80, "pause_ms": 10},
    "indexed": {"plugin": "frame", "from": ["source.1", "count"], "length": 64, "index": 2},
    "counts": {"plugin": "histogram", "from": "source", "bins": 16, "min": -1, "max": 1},
}


def start_watched(rig, preset, **environment):
    """With a deadline, since without one the process thread is meant to wait for its workers. Only the host is
    watched, so a plugin's own code counts only with `isolate: false`."""
    environment.update(LD_PRELOAD=str(TOOLS / "watch.so"), WATCH_REPORT=str(rig.program.folder / "watch.json"))
    host = rig.launch(preset, environment=environment)
    host.wait_for_sound()
    return host


def end_watched(host):
    assert not host.osc.status()["failed"]
    host.quit()
    seen = json.loads((host.rig.program.folder / "watch.json").read_text())
    assert seen["sees_itself"], "the watcher is blind"
    assert [caller for caller in seen["callers"] if not caller["library"].startswith("libcuda")] == []
    return seen


def test_the_list_has_every_plugin_and_live_key_of_the_process_thread(cpu):
    plugins = [plugin for plugin in json.loads(cpu.run("plugins", "--json", env={}).stdout)
               if "signal" in (plugin["input"], plugin["output"])]
    assert ({plugin["name"]: {key["name"] for key in plugin["params"] if key["live"]} for plugin in plugins} ==
            {name: {address.split("/")[0] for address in changes} for name, (_, changes) in NODES.items()})


@pytest.mark.plain_build
def test_no_plugin_allocates_or_locks_through_changes_bypasses_and_resets(wj, rig):
    np.save(wj.folder / "sound.npy", noise(2, 3000))
    (wj.folder / "mics.csv").write_text("x,y,z\n-0.5,0,0\n0.5,0,0\n")
    (wj.folder / "speakers.csv").write_text("x,y,z\n2,-0.2,0\n2,0,0\n2,0.2,0\n")
    used = {name: NODES[name] for name in NODES if name != "faust" or shutil.which("faust")}
    rail = {"start": [0, 0, 0], "step": [0.03, 0, 0], "count": 99, "ramps": 3, "pause_ms": 20}
    nodes = {"source": {"plugin": "oscillator", "shape": "noise", "level_db": 0, "channels": 2},
             "count": {"plugin": "accumulator", "increment": 1, "limit": 1e6}, "scene": RADAR,
             "rail": {**RADAR, "rail": rail}, "isolated": {"plugin": "lv2", "uri": "urn:test:probe", "from": "source"}}
    for name, (keys, _) in used.items():
        is_source = name in ("accumulator", "oscillator", "play", "targets")
        nodes[name] = {"plugin": name, **keys, **({} if is_source else {"from": "source"})}
    signals = [name for name in used if name != "frame"] + ["isolated"]
    rig.start_server(100)
    host = start_watched(rig, wj.preset({**nodes, **FRAMES}, output=signals))
    for turn in (0, 1, 0, 1):
        for name, (_, changes) in used.items():
            for address, values in changes.items():
                host.osc.send(f"/{name}/{address}", values[turn])
        host.wait_for_periods(30)
        for name in signals:
            host.osc.send(f"/{name}/bypass", 1 - turn)
        host.wait_for_periods(30)
        for name in signals:
            host.osc.command(f"/{name}/reset")
        host.wait_for_periods(30)
    wait_until(lambda: host.osc.get("/searching/sync_channel") == [2], "the sync to be found")
    host.wait_for_periods(100)
    assert end_watched(host)["calls"] > 400


@pytest.mark.plain_build
def test_midi_in_out_and_mapped_allocates_and_locks_nothing(wj, rig):
    """Through a flood, a bypass, a reset, a new node and a keyboard that goes."""
    def write(semitones):
        return wj.preset({"shift": {"plugin": "transpose", "semitones": semitones},
                          "synth": {"plugin": "oscillator", "voices": 8, "midi_from": "shift"},
                          "echo": {"plugin": "lv2", "uri": "urn:test:echo", "midi_from": "shift", "isolate": False},
                          "clock": {"plugin": "lv2", "uri": "urn:test:clock", "isolate": False}},
                         output=["synth", "echo", "clock"],
                         midi={"out": "echo", "map": [{"cc": 7, "to": "synth/level_db", "range": [-127, 0]},
                                                      {"cc": 8, "to": "shift/bypass"}, {"cc": 9, "to": "echo/reset"}]})
    rig.start_server(256)
    host = start_watched(rig, write(7))
    keys = Keyboard(rig, 1)
    keys.listen_to_midi()
    keys.roll(120)
    flood = [(1000 + i // 8, (ON, OFF, BEND)[i % 3], i % 100, 64) for i in range(10 * 2048)]
    keys.play([*note(0, 500), *flood], 4000)
    for controller, value in (8, 127), (8, 0), (9, 127):
        keys.send((CONTROLLER, controller, value), (ON, 60, 100))
        host.wait_for_periods(10)
    write(12)
    host.osc.command("/host/reload")
    wait_until(lambda: keys.send((CONTROLLER, 7, 87)) or host.osc.get("/synth/level_db") == [-40], "the fader")
    wait_until(lambda: keys.play([(0, ON, 50, 100)], 2000).any() and keys_down(keys.heard()), "a note on midi_out")
    rig.tool("jack_disconnect", "keys:out", "warpjack:midi_in")
    host.wait_for_periods(30)
    assert end_watched(host)["calls"] > 60


def threads_named(host, name):
    return [path.parent for path in pathlib.Path(f"/proc/{host.process.pid}/task").glob("*/comm")
            if path.read_text() == name + "\n"]


def has_run(thread):
    """Whether it has been woken, after it first went to sleep."""
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", (thread / "status").read_text(), re.M)[1]) > 3


@pytest.mark.plain_build
def test_no_thread_is_started_once_the_sound_plays(cpu, cpu_rig):
    """The convolution and the image are each large enough to be shared among threads."""
    axis = {"start": 1, "step": 0.1, "count": 256}
    nodes = {"room": {"plugin": "convolve", "noise": {"seconds": 0.2}},
             "pulses": {"plugin": "frame", "from": "in.1-2", "length": 64, "hop": 2048, "iq": True},
             "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6},
             "image": {"plugin": "sar", "x": axis, "y": axis, "repeat": True,
                       "rail": {"start": [0, 0, 0], "step": [0.03, 0, 0], "count": 32}}}
    cpu_rig.start_server(2048, 768000)
    host = start_watched(cpu_rig, cpu.preset(nodes, inputs=8, output="room"), WARPJACK_THREADS="4")
    host.wait_for_periods(50)
    started = host.log.count("a thread starts")
    for name in "pool-signal", "pool-frames":
        wait_until(lambda: any(map(has_run, threads_named(host, name))), f"work for {name}")
    host.osc.command("/room/reset")
    host.wait_for_periods(50)
    assert host.log.count("a thread starts") == started > 0
    end_watched(host)


@pytest.mark.parametrize("quota, threads", [("max 100000", None), ("150000 100000", 1), ("5000 100000", 1)])
def test_a_cpu_quota_bounds_the_threads(cpu, quota, threads):
    def count(*wrapper):
        findings = json.loads(cpu.run("doctor", "--json", "--server", "warpjack-absent", wrapper=wrapper).stdout)
        return int(findings["processor"]["finding"].split()[0])

    need_root()
    script = f'mount -t tmpfs none /sys/fs/cgroup && echo {quota} > /sys/fs/cgroup/cpu.max && exec "$@"'
    cores = min(len(os.sched_getaffinity(0)), 64)
    assert count("unshare", "--mount", "sh", "-c", script, "sh") == (threads or cores)


def locked_kb(host):
    with open(f"/proc/{host.process.pid}/status") as file:
        return int(re.search(r"VmLck:\s*(\d+)", file.read())[1])


def stack_is_locked(thread):
    """Where a thread sleeps, the kernel shows its stack pointer."""
    words = wait_until(lambda: (words := (thread / "syscall").read_text().split())[1:] and words, "a pause")
    areas = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:([^\n]*)", (thread / "smaps").read_text(), re.M | re.S)
    return any(int(start, 16) <= int(words[-2], 16) < int(end, 16) and " lo" in flags for start, end, flags in areas)


def limit_locking():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (64000, 64000))
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK)  # only root can, and only root needs to


def echoes(program, max_ms):
    """Each delay has two lines, of 256 kB for 1,000 ms."""
    return program.preset({f"echo{n}": {"plugin": "delay", "max_ms": max_ms} for n in range(4)}, inputs=2)


@pytest.mark.plain_build
def test_buffers_and_the_stack_are_locked_and_a_reload_unlocks_what_it_frees(cpu, cpu_rig):
    host = cpu_rig.play(echoes(cpu, 1))
    if "RLIMIT_MEMLOCK" in host.whole_log:
        pytest.skip("too little memory may be locked")
    thread = host.wait_for_log(r"in the first process call, on thread (\d+)")[1]
    assert stack_is_locked(pathlib.Path(f"/proc/{host.process.pid}/task/{thread}"))
    least = locked_kb(host)
    for turn in range(10):
        echoes(cpu, 1000 + turn)
        host.osc.command("/host/reload")
        assert locked_kb(host) > least + 1800 or "RLIMIT_MEMLOCK" in host.whole_log
    echoes(cpu, 1)
    host.osc.command("/host/reload")
    # The small blocks of a later graph lie spread over more pages, which takes up to 300 kB.
    wait_until(lambda: locked_kb(host) < least + 1000, "the long lines to be unlocked")


@pytest.mark.plain_build
def test_a_refusal_to_lock_is_one_warning(cpu, cpu_rig):
    host = cpu_rig.play(echoes(cpu, 1000), preexec_fn=limit_locking)
    echoes(cpu, 2000)
    host.osc.command("/host/reload")
    host.wait_for_periods(10)
    warnings = re.findall(r"warning: (.*)", host.whole_log)
    assert len(warnings) == 1 and re.match("cannot lock.*RLIMIT_MEMLOCK is 64", warnings[0])


@pytest.mark.plain_build
def test_the_memory_of_the_frame_lane_is_not_locked(cpu, cpu_rig):
    def write(side):
        axis = {"start": 1, "step": 0.01, "count": side}
        return cpu.preset({"pulses": {"plugin": "frame", "length": 64, "hop": 48000, "iq": True},
                           "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6},
                           "image": {"plugin": "sar", "x": axis, "y": axis,
                                     "rail": {"start": [0, 0, 0], "step": [0.03, 0, 0]}}}, inputs=2)

    host = cpu_rig.play(write(16))
    least = locked_kb(host)
    write(1024)  # an image of 8 MB
    host.osc.command("/host/reload")
    wait_until(lambda: locked_kb(host) < least + 2000, "the old graph to be unlocked")
