"""Changing the graph while it plays."""

import os
import pathlib
import re
import signal

import numpy as np
import pytest
from scipy.io import wavfile

from support import osc
from support.program import wait_until
from support.signals import RATE, assert_no_click, cycle_peaks, noise, tone

GAIN = {"plugin": "gain"}
COUNTER = {"plugin": "accumulator", "increment": 1, "limit": 1e9}
ROOM = {"room": {"plugin": "convolve", "ir": "h.wav"}, "level": GAIN, "safety": {"plugin": "limiter"}}
PERIODS_PER_S = RATE // 64


def write_echo(wj, cycles, name="h.wav"):
    """Half the sound comes at once and half whole cycles later: the tone is unchanged, but any step comes again."""
    h = np.zeros(480 * cycles + 1, np.float32)
    h[[0, -1]] = 0.5
    wavfile.write(wj.folder / "new.wav", RATE, h)
    (wj.folder / "new.wav").replace(wj.folder / name)


def footprint(host):
    """Bytes of host and device memory, and counts of open files and threads."""
    folder = pathlib.Path(f"/proc/{host.process.pid}")
    resident = host.resident_kb() * 1024
    device = 0
    if host.rig.program.backend == "cuda":
        apps = host.rig.tool("nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv")
        device = int(re.search(rf"^{host.process.pid}, (\d+)", apps, re.MULTILINE)[1]) << 20
    return np.array([resident, device, len(os.listdir(folder / "fd")), len(os.listdir(folder / "task"))])


def reload_often(wj, host, count):
    """A reload waits for as long as its response rings, so after the first round the long ones come on cue."""
    for turn, cycles in enumerate(np.resize([1, 7, 50, 3, 200, 20, 110], count)):
        write_echo(wj, cycles)
        if turn < 7 or cycles < 20:
            host.osc.command("/host/reload")
        else:
            host.osc.command("/host/prepare", "preset")
            host.osc.command("/host/go")


@pytest.mark.threads
@pytest.mark.long_under_tsan
def test_200_reloads_make_no_click(wj, rig):
    write_echo(wj, 2)
    host = rig.play(wj.preset(ROOM, inputs=1), period=64)
    with rig.recording(tone(), 1, 9600) as result:
        reload_often(wj, host, 199)
        write_echo(wj, 2)
        host.osc.command("/host/reload")
    assert_no_click(result[0][:, 2400:])
    assert result[0][0, -480:].max() == pytest.approx(0.5, rel=1e-4)
    assert cycle_peaks(result[0][0, 2400:]).min() > 0.15, "the sound dropped out"
    assert "fade out" not in host.log and "rests" not in host.log


@pytest.mark.full
@pytest.mark.plain_build
def test_1000_reloads_under_a_tone_make_no_click_and_leave_memory_flat(wj, rig):
    write_echo(wj, 2)
    host = rig.play(wj.preset(ROOM, inputs=1), period=64)
    footprints = []
    with rig.recording(tone(), 1, 9600) as result:
        for count in (35, 965):
            reload_often(wj, host, count)
            host.wait_for_periods(2 * PERIODS_PER_S)
            footprints.append(footprint(host))
    print(f"\n{wj.backend}: after 35 and 1,000 reloads", *footprints)
    assert_no_click(result[0][:, 2400:])
    assert cycle_peaks(result[0][0, 2400:]).min() > 0.15, "the sound dropped out"
    assert (footprints[1] - footprints[0] <= [12e6, 0, 0, 1]).all()


@pytest.mark.plain_build
def test_200_reloads_leave_memory_flat(wj, rig):
    """With a real deadline. Run alone with -s, this also measures the late periods."""
    write_echo(wj, 2)
    rig.start_server(64, synchronous=False)
    host = rig.launch(wj.preset(ROOM, inputs=2))
    host.wait_for_sound()
    footprints = []
    for count in (35, 168):
        reload_often(wj, host, count)
        host.wait_for_periods(200)
        footprints.append(footprint(host))
    print(f"\n{wj.backend}: after 35 and 203 reloads", *footprints, host.osc.status())
    # One stage with the longest response has over 4 MB, so leaking even one in twenty would show.
    assert (footprints[1] - footprints[0] <= [12e6, 0, 0, 1]).all()


@pytest.mark.threads
@pytest.mark.parametrize("pipeline", [0, 2])
def test_new_wiring_latency_and_ports_fade_through_silence(wj, rig, pipeline):
    write_echo(wj, 9)
    presets = [({**ROOM, "safety": {"plugin": "limiter", "lookahead_ms": 12}}, {}),
               ({"first": GAIN, **ROOM}, {}), (ROOM, {"output": ["safety", "in"]}), (ROOM, {})]
    host = rig.play(wj.preset(ROOM, inputs=1), "--pipeline", pipeline, period=64)

    def latency():
        return int(re.search(r"capture latency = \[ (\d+)", rig.tool("jack_lsp", "-l", "warpjack:out_1"))[1])
    with rig.recording(tone(), 1, 9600) as result:
        for nodes, top in presets:
            wj.preset(nodes, inputs=1, **top)
            host.osc.command("/host/reload")
            host.wait_for_periods(150)
            frames = nodes["safety"].get("lookahead_ms", 1.5) * 48 + 64 * pipeline
            wait_until(lambda: latency() == frames and ("warpjack:out_2" in rig.tool("jack_lsp")) == bool(top), "JACK")
    assert_no_click(result[0][:, 7200:])
    assert result[0][0, -480:].max() == pytest.approx(0.5, rel=1e-4)
    assert "since the latency changed" in host.log and "since the wiring changed" in host.log


def test_unchanged_nodes_and_delays_keep_their_state(wj, rig):
    nodes = {"count": COUNTER, "slow": {"plugin": "limiter", "from": "in"}, "room": ROOM["room"],
             "other": {"plugin": "convolve", "noise": {"seconds": 0.01}}}
    write_echo(wj, 40)
    host = rig.play(wj.preset(nodes, inputs=1, output=["count", "room", "other"]), period=100)
    with rig.recording(tone(), 3, 4800) as result:
        host.wait_for_periods(200)
        for seed in range(1, 6):
            host.osc.command("/other/noise/seed", seed)
    count, room, other = result[0]
    assert (np.diff(count) == 1).all()
    assert np.abs(room[20160:] - np.resize(np.roll(tone()[0], 72), len(room))[20160:]).max() < 1e-5
    assert np.abs(other[-480:] - other[20160 + len(other) % 480:][:480]).max() > 1e-3


@pytest.mark.threads
def test_a_half_built_image_lasts_through_a_reload(wj, rig):
    axis = {"start": 0, "step": 1, "count": 4}
    nodes = {"f": {"plugin": "frame", "length": 16, "sync": 2},
             "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6},
             "s": {"plugin": "sar", "x": axis, "y": axis, "rail": {"start": [0, 0, 1], "step": [1, 0, 0], "count": 80}},
             "w": {"plugin": "write", "file": "before.npy"}}
    half = np.array([noise(640), np.tile(np.arange(16) < 8, 40)])
    host = rig.play(wj.preset(nodes, inputs=2))
    rig.loop(half, 0, 640)
    preset = wj.preset({**nodes, "w": {"plugin": "write", "file": "after.npy"}}, inputs=2)
    host.osc.command("/host/reload")
    rig.loop(half, 0, 640)
    host.quit()
    live = wj.load("after.npy")
    np.save(wj.folder / "x.npy", np.tile(half, 2))
    wj.run("render", preset, "-i", "x.npy")
    assert np.array_equal(live, wj.load("after.npy"))


def test_a_new_transform_size_rests_the_sound_only_on_a_gpu(wj, rig):
    def write(fft):
        return wj.preset({"g": GAIN, "f": {"plugin": "frame", "length": 16},
                          "r": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6, "fft": fft}},
                         inputs=1, output="g")
    host = rig.play(write(16), period=64)
    with rig.recording(tone(), 1, 9600) as result:
        write(1000)
        host.osc.command("/host/reload")
    assert_no_click(result[0])
    assert result[0][0, -480:].max() == pytest.approx(0.5)
    assert ("a transform of 1000 points is new" in host.log) == (wj.backend == "cuda")


def test_a_value_changed_in_the_preset_wins_and_the_others_are_kept(cpu, cpu_rig):
    def write(b_db, **keys):
        return cpu.preset({"a": {**GAIN, **keys}, "b": {**GAIN, "gain_db": b_db}, "c": GAIN}, inputs=2)
    host = cpu_rig.play(write(-1), "--set", "c/gain_db=-7")
    host.osc.send("/a/gain_db/2", -30)
    host.osc.send("/b/gain_db", -40)
    write(-2)
    host.osc.command("/host/reload")
    assert [host.osc.get(f"/{node}/gain_db") for node in "abc"] == [[0, -30], [-2], [-7]]
    assert cpu_rig.loop(np.ones((2, 9600)), 2, 9600)[:, -1] == pytest.approx(10 ** (np.array([-9, -39]) / 20))

    write(-2, limits={"gain_db": [-10, 0]})
    host.osc.command("/host/reload")
    assert host.osc.get("/a/gain_db") == [0, -10]
    write(-2, locked=True)
    host.osc.command("/host/reload")
    assert host.osc.get("/a/gain_db") == [0]


def test_a_bad_preset_leaves_the_old_one_playing(wj, rig):
    host = rig.play(wj.preset({"g": GAIN}, inputs=1))
    huge = {"plugin": "convolve", "outputs": 1000, "noise": {"seconds": 600}}
    with rig.recording(tone(), 1, 480) as result:
        for nodes, saying in [({"g": {"plugin": "gian"}}, "did you mean 'gain'"), ({"g": huge}, "not enough memory"),
                              ({"g": {**COUNTER, "lanes": 1025}}, "the limit is 1024")]:
            wj.preset(nodes, inputs=2)
            assert saying in host.osc.refused("/host/reload")
    assert np.array_equal(result[0][0], np.resize(np.float32(tone()[0]), result[0].shape[1]))
    wait_until(lambda: "warpjack:in_2" not in rig.tool("jack_lsp"), "the spare port to go")


def test_sighup_and_watch_reload(cpu, cpu_rig):
    def write(gain_db):
        return cpu.preset({"g": {**GAIN, "gain_db": gain_db}, "room": ROOM["room"]}, inputs=1)
    write_echo(cpu, 1)
    host = cpu_rig.play(write(-1))
    write(-2)
    host.process.send_signal(signal.SIGHUP)
    wait_until(lambda: host.osc.get("/g/gain_db") == [-2], "SIGHUP")
    host.quit()

    host = cpu_rig.play(write(-3), "--watch")
    write("broken")
    host.wait_for_log("--watch failed.*broken")
    write(-4)
    wait_until(lambda: host.osc.get("/g/gain_db") == [-4], "the preset")
    write_echo(cpu, 5)
    wait_until(lambda: cpu_rig.loop([[1]], 1, 2401)[0, -1] > 0.1, "the response")


@pytest.mark.parametrize("ir, names", [("late.wav", ["late.wav"]), ("late{in}.wav", ["late1.wav", "late2.wav"])])
def test_watch_sees_a_file_that_arrives_after_the_preset_that_names_it(cpu, cpu_rig, ir, names):
    host = cpu_rig.play(cpu.preset({"g": GAIN}, inputs=2), "--watch")
    cpu.preset({"room": {"plugin": "convolve", "ir": ir}}, inputs=2)
    for name in names:
        host.wait_for_log(f"--watch failed.*{name}")
        write_echo(cpu, 1, name)
    wait_until(lambda: host.log.count("playing") == 2, "the reload")
    assert host.log.count("failed") == len(names)


def test_watch_waits_for_a_slow_copy(cpu, cpu_rig):
    (cpu.folder / "h.txt").write_text("1\n-1\n")
    host = cpu_rig.play(cpu.preset({"fir": {"plugin": "convolve", "ir": "h.txt"}}, inputs=1), "--watch")
    with open(cpu.folder / "h.txt", "w") as file:
        print(0.5, file=file, flush=True)
        host.wait_for_periods(RATE // 256)
        assert host.log.count("playing") == 1
        print(-0.5, file=file)
    wait_until(lambda: host.log.count("playing") == 2, "the reload")


def test_a_scene_waits_for_its_cue_and_the_old_tail_rings_out(wj, rig):
    write_echo(wj, 300)
    write_echo(wj, 1, "short.wav")
    wj.preset({**ROOM, "room": {"plugin": "convolve", "ir": "short.wav"}}, name="next.yaml", inputs=1)
    host = rig.play(wj.preset(ROOM, inputs=1), period=64)
    assert "no scene is prepared" in host.osc.refused("/host/go")
    host.osc.command("/host/prepare", "next")
    host.osc.command("/host/reload")
    assert host.osc.status()["preset"].endswith("preset.yaml")

    with rig.recording(tone(level=0.25), 1, 4 * RATE) as result:
        host.wait_for_periods(3 * PERIODS_PER_S)
        host.osc.command("/host/go", 100)
    assert host.osc.status()["preset"].endswith("next.yaml")
    assert_no_click(result[0][:, 3 * RATE + 2400:])
    peaks = cycle_peaks(result[0][0])
    assert np.isclose(peaks, 0.375, rtol=1e-3).sum() == pytest.approx(290, abs=3), "the old echo and the new sound"
    assert peaks[-1] == pytest.approx(0.25, rel=1e-4)


def test_mute_outlasts_loads(cpu, cpu_rig):
    cpu.preset({"h": GAIN}, name="other.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"g": GAIN}, inputs=1), period=64)
    with cpu_rig.recording(tone(), 1, 4800) as result:
        host.osc.command("/host/mute", 1)
        host.wait_for_periods(20)
        host.osc.command("/host/load", "other.yaml")
    assert_no_click(result[0])
    assert not result[0][:, -4800:].any() and host.osc.get("/host/mute") == [1]
    host.osc.command("/host/mute", 0)
    assert cpu_rig.loop(np.ones((1, 4800)), 1, 4800)[0, -1] == 1


def test_files_named_over_the_network_stay_inside_the_presets_folder(cpu, cpu_rig):
    (cpu.folder / "show/rooms").mkdir(parents=True)
    for name in ["show/h.wav", "show/rooms/long.wav", "outside.wav"]:
        write_echo(cpu, 1 if name == "show/h.wav" else 4, name)
    outside = cpu.preset({"g": GAIN}, name="outside.yaml", inputs=1)
    (cpu.folder / "show/link.yaml").symlink_to(outside)
    (cpu.folder / "show/up").symlink_to("..")
    nodes = {"f": {"plugin": "frame", "length": 9999}, "w": {"plugin": "write", "file": "f.npy"},
             "room": {**ROOM["room"], "from": "in"}}
    host = cpu_rig.play(cpu.preset(nodes, name="show/main.yaml", inputs=1))

    for name in ["../outside", str(outside), "link", "up/outside.yaml", "h.wav", "rooms"]:
        assert "inside the preset's folder" in host.osc.refused("/host/load", name)
    for name in ["../outside.wav", "up/outside.wav", str(cpu.folder / "outside.wav")]:
        assert "inside the preset's folder" in host.osc.refused("/room/ir", name)
    assert "cannot be set over the network" in host.osc.refused("/w/file", "g.npy")
    assert "no key 'plugin'" in host.osc.refused("/room/plugin", "gain")

    host.osc.command("/room/ir", "rooms/long.wav")
    host.osc.command("/host/reload")
    assert cpu_rig.loop([[1]], 1, 1921)[0, -1] == pytest.approx(0.5)


def test_swapping_a_response_with_latency_leaves_no_hole(wj, rig):
    for name in ["a.npy", "b.npy"]:
        np.save(wj.folder / name, np.eye(1, 9601, 4800))
    host = rig.play(wj.preset({"c": {"plugin": "convolve", "ir": "a.npy", "latency_frames": 4800}}, inputs=1))
    with rig.recording(tone(), 1, 14400) as result:
        host.osc.command("/c/ir", "b.npy")
    assert_no_click(result[0][:, 4800:])
    assert cycle_peaks(result[0][0, 4800:]).min() > 0.35


def test_values_sent_behind_a_cue_reach_its_scene_as_it_was_prepared(cpu, cpu_rig):
    scene = cpu.preset({"g": {**GAIN, "gain_db": -6}, "new": GAIN}, name="next.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"g": GAIN}, inputs=1))
    host.osc.command("/host/prepare", "next")
    scene.write_text("spoilt")
    host.osc.command("/host/reload")
    host.osc.send_raw(osc.bundle(osc.encode("/host/go"), osc.encode("/g/gain_db", -40), osc.encode("/new/mute", 1)))
    assert (host.osc.get("/g/gain_db"), host.osc.get("/new/mute")) == ([-40], [1])


def test_a_fader_on_a_fixed_key_gets_every_answer_and_its_last_value(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"c": {"plugin": "convolve", "noise": {"seconds": 0.1}}}, inputs=1))
    host.osc.send_raw(osc.bundle(*(osc.encode("/c/noise/seed", seed) for seed in range(1, 101))))
    answers = [host.osc.receive()[0] for _ in range(100)]
    assert answers[-1] == "/host/done" and host.osc.get("/c/noise/seed") == [100]


@pytest.mark.threads
def test_a_replaced_recorder_does_not_overwrite_its_predecessors_file(cpu, cpu_rig):
    nodes = {"n": COUNTER, "f": {"plugin": "frame", "length": 64},
             "w": {"plugin": "write", "file": "a.npy", "keep": "all"}}
    host = cpu_rig.play(cpu.preset(nodes))
    for length in [32, 16]:
        host.wait_for_periods(5)
        host.osc.command("/f/length", length)
    host.wait_for_periods(5)
    host.quit()
    assert [cpu.load(name).shape[1] for name in ["a.npy", "a-2.npy", "a-3.npy"]] == [64, 32, 16]


def test_a_file_that_has_been_read_is_read_again_for_a_new_node(cpu, cpu_rig):
    np.save(cpu.folder / "in.npy", noise(3, 4))
    host = None
    for name in ["a.npy", "b.npy"]:
        preset = cpu.preset({"r": {"plugin": "read", "file": "in.npy"},
                             "w": {"plugin": "write", "file": name, "keep": "all"}})
        host = host or cpu_rig.play(preset)
        host.osc.command("/host/reload")
        wait_until((cpu.folder / name).exists, name)
        wait_until(lambda: np.array_equal(cpu.load(name), noise(3, 4)), "the frames")


@pytest.mark.parametrize("source", [{"plugin": "read", "file": "in.npy"},
                                    {"plugin": "phantom", "columns": 4, "views": 3000}], ids=["read", "phantom"])
def test_a_source_that_is_part_way_through_starts_again_for_a_new_node(cpu, cpu_rig, source):
    np.save(cpu.folder / "in.npy", noise(3000, 4))
    nodes = {"source": source, "slow": {"plugin": "stalling", "isolate": False}}
    (cpu.folder / "stall").touch()
    host = cpu_rig.play(cpu.preset(nodes))
    host.wait_for_log("stalling")
    cpu.preset({**nodes, "save": {"plugin": "write", "from": "source", "file": "all.npy", "keep": "all"}})
    host.osc.send("/host/reload")
    host.osc.status()  # so the load has begun
    (cpu.folder / "stall").unlink()
    wait_until((cpu.folder / "all.npy").exists, "the recording")
    wait_until(lambda: len(cpu.load("all.npy")) == 3000, "all the frames")


def test_parts_of_lists_keep_their_values_through_edits_and_a_restart(cpu, cpu_rig):
    def write(bands, first_cell=1):
        return cpu.preset({"tone": {"plugin": "eq", "bands": [{"hz": hz} for hz in bands]},
                           "both": {"plugin": "mix", "matrix": [[first_cell, 0], [0, 1]]}}, inputs=2)

    def values(bands):
        addresses = [f"/tone/bands/{band + 1}/hz" for band in range(bands)] + ["/both/matrix/1", "/both/matrix/2"]
        return [value for address in addresses for value in host.osc.get(address)]
    host = cpu_rig.play(write([100, 1000]), "--state", "state.json", "--set", "tone/bands/1/hz=200")
    for address, value in [("/tone/bands/2/hz", 2000), ("/both/matrix/1/1", 7), ("/both/matrix/1/2", 8)]:
        host.osc.send(address, value)
    assert values(2) == [200, 2000, 7, 8, 0, 1]
    write([50, 100, 1000], first_cell=3)
    host.osc.command("/host/reload")
    assert values(3) == [50, 200, 2000, 3, 8, 0, 1]
    host.quit()
    host = cpu_rig.play(write([50, 150, 1000], first_cell=3), "--state", "state.json", "--set", "both/matrix/2/1=4")
    assert values(3) == [50, 150, 2000, 3, 8, 4, 1]


def test_a_value_that_goes_back_to_the_presets_while_a_scene_is_prepared_stays_there(cpu, cpu_rig):
    nodes = {"tone": {"plugin": "eq", "bands": [{"hz": 1000}]}, "late": {"plugin": "delay"}}
    cpu.preset({**nodes, "late": {"plugin": "delay", "max_ms": 10}}, name="scene.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset(nodes, inputs=1))
    addresses = ["/tone/bands/1/gain_db", "/late/delay_ms"]
    for address in addresses:
        host.osc.send(address, 9.0)
    host.osc.command("/host/prepare", "scene")
    for address in addresses:
        host.osc.send(address, 0.0)
    host.osc.command("/host/go")
    assert [host.osc.get(address) for address in addresses] == [[0], [0]]
