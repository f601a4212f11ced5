import json

import numpy as np
import pytest

from support import radar
from support.imaging import Watched
from support.program import example, measured, wait_until
from support.signals import accuracy_db, noise, read_wav

X, Y = {"start": -9, "step": 0.21, "count": 77}, {"start": 12, "step": -0.17, "count": 45}
START_HZ, STEP_HZ, FFT = 9.6e9, 4e6, 1021


def far_track(count):
    angle = np.linspace(0.3, 0.35, count)
    return np.c_[7000 * np.cos(angle), 7000 * np.sin(angle), [7100] * count, 9970 + angle]


def nodes_for(wj, pulses, **keys):
    np.save(wj.folder / "pulses.npy", pulses)
    return {"r": {"plugin": "read", "file": "pulses.npy"},
            "p": {"plugin": "range", "waveform": "stepped", "start_hz": START_HZ, "step_hz": STEP_HZ, "fft": FFT},
            "s": {"plugin": "sar", "x": X, "y": Y, **keys},
            "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}


def images(wj, pulses, **keys):
    log = wj.run("render", wj.preset(nodes_for(wj, pulses, **keys))).stderr
    return wj.load("out.npy"), log


def expected(pulses, track, **keys):
    return radar.focus(*radar.profiles(pulses, FFT, STEP_HZ), track, START_HZ, X, Y, **keys)


def random_pulses(count):
    return noise(count, 60) + 1j * noise(count, 60, seed=2)


@pytest.mark.threads
def test_a_far_track_matches_float64(wj):
    pulses, track = random_pulses(101), far_track(101)
    np.savetxt(wj.folder / "track.csv", track, delimiter=",")
    out, log = images(wj, pulses, track="track.csv", z=1.5)
    assert len(out) == 1 and not log
    assert accuracy_db(out[0], expected(pulses, track, z=1.5)) > 75
    assert json.loads((wj.folder / "out.json").read_text())["axes"][1:] == [
        {"name": "y", "unit": "m", "start": 12, "step": -0.17}, {"name": "x", "unit": "m", "start": -9, "step": 0.21}]


@pytest.mark.parametrize("keys, saying", [
    ({"y": {"start": 30, "step": 1, "count": 11}}, "(-4, 40) is at a range of 40.05 m"),
    ({"y": {"start": 10, "step": 1, "count": 11}}, "(-4, 20) is at a range of 20.1 m"),
    ({"y": {"start": 10, "step": 1, "count": 11}, "rail": {"start": [-2, 0, 0], "step": [0.25, 0, 0]}}, "20.1 m"),
    ({"x": {"start": 0, "step": 5, "count": 21}, "rail": {"start": [0, 0, 0], "step": [5, 0, 0]}, "emit_every": 4},
     None)], ids=["all", "far side", "endless rail", "long strip"])
def test_a_grid_beyond_the_profiles_is_warned_of(wj, keys, saying):
    _, log = images(wj, random_pulses(21), **{"x": {"start": -4, "step": 1, "count": 8},
                                              "y": {"start": 5, "step": 1, "count": 6},
                                              "rail": {"start": [-2, 0, 0], "step": [0.25, 0, 0], "count": 21}, **keys})
    assert len(log.splitlines()) == bool(saying)
    assert not saying or all(words in log for words in ["span -18.719 to 18.719 m", saying, "'max_range_m'"])


@pytest.mark.parametrize("range_power", [0, 1.5])
def test_a_rail_through_the_scene_and_pixels_out_of_range(wj, range_power):
    """The profiles end at 18.7 m, and the antenna passes over a pixel."""
    pulses, start, step = random_pulses(70), [-9, 12, 0], [-0.21, 0.01, 0]
    out, _ = images(wj, pulses, rail={"start": start, "step": step}, range_power=range_power)
    track = np.c_[start + np.outer(np.arange(70), step), np.zeros(70)]
    assert accuracy_db(out[0], expected(pulses, track, range_power=range_power)) > 70


def test_emit_every_and_repeat(wj):
    pulses, track = random_pulses(100), far_track(45)
    np.savetxt(wj.folder / "track.csv", track)
    out, _ = images(wj, pulses, track="track.csv", emit_every=40, repeat=True)
    spans = [(0, 40), (0, 45), (45, 85), (45, 90), (90, 100)]
    assert accuracy_db(out, np.array([expected(pulses[first:end], track) for first, end in spans])) > 75


@pytest.mark.parametrize("count, spans", [(100, [(0, 45), (45, 90)]), (30, [(0, 30)])])
def test_a_pass_that_is_cut_short_does_not_follow_a_whole_one(wj, count, spans):
    pulses, track = random_pulses(count), far_track(45)
    np.savetxt(wj.folder / "track.csv", track)
    out, log = images(wj, pulses, track="track.csv", repeat=True)
    assert ("ended after 10 frames" in log) == (count == 100)
    assert accuracy_db(out, np.array([expected(pulses[first:end], track[:end - first]) for first, end in spans])) > 75


@pytest.mark.parametrize("aperture", [1, 37])
def test_a_sliding_aperture_forgets_old_pulses_entirely(wj, aperture):
    """It goes on round a track that repeats."""
    pulses, track = random_pulses(130), far_track(50)
    pulses[3], pulses[5] = 1e12, np.nan
    np.savetxt(wj.folder / "track.csv", track)
    out, _ = images(wj, pulses, track="track.csv", repeat=True, aperture=aperture, emit_every=45)
    assert len(out) == 5
    for image, end in zip(out, [45, 50, 90, 100, 130]):
        newest = np.arange(end - aperture, end)
        assert accuracy_db(image, expected(pulses[newest], track[newest % 50])) > 75


def test_dropped_pulses_shift_nothing(cpu):
    pulses, track, came = random_pulses(42), far_track(42), np.arange(42) % 7 != 6
    np.savetxt(cpu.folder / "track.csv", track)
    nodes = nodes_for(cpu, pulses, track="track.csv")
    cpu.run("render", cpu.preset({"r": nodes["r"], "l": {"plugin": "lossy", "every": 7}, **nodes}))
    assert accuracy_db(cpu.load("out.npy"), expected(pulses[came], track[came])[None]) > 75


def test_the_history_changes_no_bit(cpu):
    keys = {"rail": {"start": [0, 0, 5], "step": [0.01, 0, 0]}, "emit_every": 40}
    assert np.array_equal(*(images(cpu, random_pulses(100), history=count, **keys)[0] for count in (7, 100)))


@pytest.mark.parametrize("keys, saying", [
    ({}, "a render gets no live positions"), ({"repeat": True}, "no end to repeat"),
    ({"aperture": 4, "history": 8}, "that is the history"),
])
def test_keys_that_do_not_go_together_are_refused(cpu, keys, saying):
    cpu.refuses("render", cpu.preset(nodes_for(cpu, random_pulses(2), **keys)), saying=saying)


@pytest.mark.parametrize("count, saying", [(8, "only 8 of the track's 10 pulses"), (12, "ended after 10 pulses")])
def test_a_track_of_another_length_is_a_warning(cpu, count, saying):
    pulses, track = random_pulses(count), far_track(10)
    np.savetxt(cpu.folder / "track.csv", track)
    out, log = images(cpu, pulses, track="track.csv")
    assert saying in log
    assert accuracy_db(out, expected(pulses[:10], track)[None]) > 75


ROWS = [[1.5, -2.25, 3, 0.5], [1.75, -2, 3, 0.25]]


@pytest.mark.parametrize("text, encoding", [
    ("x,y,z,reference_range\r\nm,m,m,(m)\r\n1.5,-2.25,3,.5\r\n1.75,-2,3,0.25\r\n\r\n", "utf-8-sig"),
    ("Vol d'été, 2024\n\nX (m);Y (m);Z (m);Reference range;;\n1,5;-2,25;3;0,5;;\n;;;\n1,75;-2;3;0,25\n", "cp1252"),
    ("z\tnote\treference_range\ty\tx\n3\tfirst\t0.5\t-2.25\t1.5\n3\t\t0.25\t-2\t1.75", "utf-16"),
    ('"","x","y","z","reference_range"\n"0","1,5","-2,25","3","0,5"\n"1","1,75","-2","3","0,25"\n', "utf-8"),
    ("# x y z reference_range\n  1.5  -2.25  3  5e-1\n# turning\n  1.75 -2     3  0.25\n", "utf-8"),
])
def test_a_track_as_people_save_it(cpu, text, encoding):
    (cpu.folder / "track.csv").write_bytes(text.encode(encoding))
    out, log = images(cpu, random_pulses(2), track="track.csv")
    assert not log
    assert accuracy_db(out[0], expected(random_pulses(2), ROWS)) > 70


@pytest.mark.parametrize("text, saying", [
    ("x,y,z\n", "has no rows"), ("x,y,z\n1,2,3\n1,2\n", "track.csv:3: this row has no value for z"),
    ("x,y,z\n1,2,3\n1,nan,3\n", "track.csv:3: expected a number"), ("1,2\n1,2,3\n", "track.csv:2: this row has 3"),
    ("x,y,z\n1,5,2,5,3,5\n", "has 6 cells"), ("x;y;z\n1.5;2,5;0\n", "has a comma, and an earlier number a point"),
    ('x,y,z\n"7,089",0,0\n', "decimals or thousands"), ("x,y,z\n#DIV/0!,2,3\n1,2,3\n", "#DIV/0!"),
    ("1,2,3,4,5\n", "add a header"), ("x,y,z,X\n1,2,3,4\n", "both 'x' and 'X'"),
    ("x,y,z\n1e300,0,0\n", "past the limit"), ("nan 2.5 3.5\n1 2 3\n", "track.csv:1: expected a number"),
])
def test_a_track_that_is_wrong_or_unclear_is_refused(cpu, text, saying):
    (cpu.folder / "track.csv").write_text(text)
    cpu.refuses("render", cpu.preset(nodes_for(cpu, random_pulses(2), track="track.csv")), saying=saying)


def test_an_image_too_large_for_memory_is_refused(wj):
    side = {"start": 0, "step": 0.01, "count": 1000000}
    nodes = nodes_for(wj, random_pulses(2), rail={"start": [0, 0, 0], "step": [1, 0, 0]}, x=side, y=side)
    wj.refuses("render", wj.preset(nodes), saying="not enough memory")


def test_the_gotcha_example_rendered_and_live(wj, rig):
    recording, truth = measured("gotcha/iq-sync.wav"), np.load(measured("gotcha/expected.npy"))
    wj.run("render", example("gotcha"), "-i", recording, "--period", 100)
    rendered = wj.load("gotcha.npy")
    assert accuracy_db(rendered, truth) > 70
    (wj.folder / "gotcha.npy").unlink()

    host, x = rig.play(example("gotcha"), period=100), read_wav(recording)[1]
    rig.loop(x, 0, x.shape[1])
    wait_until(lambda: host.osc.get("/image/images") == [1], "the image")
    assert np.array_equal(wj.load("gotcha.npy"), rendered)
    assert host.osc.status()["frames_dropped"] == 0


@pytest.mark.threads
def test_stopping_a_live_run_saves_the_image_so_far(wj, rig):
    pulses, rail = random_pulses(50), {"start": [0, 0, 5], "step": [0.01, 0, 0]}
    nodes = nodes_for(wj, pulses, rail=rail)
    nodes["r"] = {"plugin": "frame", "iq": True, "sync": 3, "length": 60}
    host = rig.play(wj.preset(nodes, inputs=3), period=64)
    rig.loop([pulses.real.ravel(), pulses.imag.ravel(), np.tile(np.arange(60) < 30, 50)], 0, 3000)
    host.quit()
    track = np.c_[np.arange(50) * 0.01, np.zeros(50), np.full(50, 5), np.zeros(50)]
    assert accuracy_db(wj.load("out.npy")[0], expected(pulses, track)) > 70


@pytest.mark.threads
def test_live_positions_triggers_and_a_moving_grid(wj, rig):
    """`live` and `railed` get pulses through JACK, while the input of `ended` is over before its positions come."""
    pulses, track = random_pulses(60), far_track(60)
    track[:, :3] = (track[:, :3] / 2000).astype(np.float32)
    track[:, 3] = 0
    nodes = nodes_for(wj, pulses[:40])
    nodes["ended"] = {**nodes.pop("s"), "from": "p", "history": 35}
    nodes["f"] = {"plugin": "frame", "from": "in", "iq": True, "sync": 3, "length": 60}
    nodes["q"] = {**nodes["p"], "from": "f"}
    nodes["live"] = {"plugin": "sar", "from": "q", "x": X, "y": Y, "wait": 16}
    nodes["railed"] = {"plugin": "sar", "from": "q", "x": X, "y": Y,
                       "rail": {"start": [0, 0, 5], "step": [0.01, 0, 0], "count": 20}}
    del nodes["w"]
    for name in ("ended", "live", "railed"):
        nodes[f"save_{name}"] = {"plugin": "write", "from": name, "file": f"{name}.npy"}
    host = rig.play(wj.preset(nodes, inputs=3), period=64)
    ended, live, railed = (Watched(host, name) for name in ("ended", "live", "railed"))

    def place(name, indices):
        for n in indices:
            host.osc.send(f"/{name}/position", n, *map(float, track[n, :3]))

    def play(first, end):
        part = pulses[first:end]
        rig.loop([part.real.ravel(), part.imag.ravel(), np.tile(np.arange(60) < 30, len(part))], 0, part.size)

    host.wait_for_log("ended: pulses without a position: 40")
    place("ended", range(40))
    assert accuracy_db(ended.next_image(), expected(pulses[:40], track)) > 70
    x, y, kept = dict(X), dict(Y), radar.profiles(pulses[5:40], FFT, STEP_HZ)
    for axis, key, value in [(x, "x/start", -4.5), (y, "y/step", 0.125)]:
        axis[key[2:]] = value
        assert accuracy_db(ended.image_after(key, value), radar.focus(*kept, track[5:], START_HZ, x, y)) > 70
    assert accuracy_db(ended.image_after("z", 2), radar.focus(*kept, track[5:], START_HZ, x, y, z=2)) > 70
    assert "only the newest 35 pulses" in host.log
    axes = json.loads((wj.folder / "ended.json").read_text())["axes"]
    assert [(axis["start"], axis["step"]) for axis in axes] == [(12, 0.125), (-4.5, 0.21)]
    host.osc.send("/ended/x/step", 1e8)
    host.wait_for_log("the grid stays where it was")

    # Positions come early, late and out of order. That of pulse 2 never does, and that of pulse 3 too late.
    place("live", [0, 1, 5, 4, 6, 7])
    host.osc.command("/live/reset")
    play(0, 24)
    live.reaches("unmet_pulses", 2)
    place("live", [35, 3, *range(23, 7, -1)])
    met = [0, 1, *range(4, 24)]
    assert accuracy_db(live.image_after("save"), expected(pulses[met], track[met])) > 70
    live.reaches("unmet_positions", 1)

    rail = np.c_[np.arange(20) * 0.01, np.zeros(20), np.full(20, 5), np.zeros(20)]
    assert accuracy_db(railed.next_image(), expected(pulses[:20], rail)) > 70
    for node in (live, railed):
        host.osc.command(f"/{node.name}/reset")
        node.reaches("pulses", 0)
    play(24, 36)
    railed.reaches("pulses", 12)
    assert accuracy_db(railed.image_after("save"), expected(pulses[24:36], rail)) > 70
    assert accuracy_db(live.image_after("save"), expected(pulses[35:36], track[35:])) > 70


@pytest.mark.threads
def test_a_moved_grid_loses_no_pulse(wj, rig):
    """The pulses take more than 64 MB. A track's are all kept, and an image without an end stays where it is."""
    pulses, x, y = random_pulses(8400), {**X, "count": 3}, {**Y, "count": 2}
    rail = {"start": [0, 0, 5], "step": [0.001, 0, 0]}
    track = np.c_[np.arange(8400) * 0.001, np.zeros(8400), np.full(8400, 5), np.zeros(8400)]
    nodes = {name: node for name, node in nodes_for(wj, pulses).items() if name in "rp"}
    for name, keys in {"whole": {"count": 8400}, "endless": {}}.items():
        nodes[name] = {"plugin": "sar", "from": "p", "x": x, "y": y, "rail": {**rail, **keys}}
        nodes[f"save_{name}"] = {"plugin": "write", "file": f"{name}.npy"}
    host = rig.play(wj.preset(nodes))
    whole, endless, profiles = Watched(host, "whole"), Watched(host, "endless"), radar.profiles(pulses, FFT, STEP_HZ)
    whole.next_image()
    first = endless.next_image()
    assert accuracy_db(whole.image_after("z", 2), radar.focus(*profiles, track, START_HZ, x, y, z=2)) > 60
    host.osc.send("/endless/z", 2)
    host.wait_for_log("the grid moves only with the next image")
    assert np.array_equal(endless.image_after("save"), first)


@pytest.mark.threads
def test_a_move_that_must_wait_comes_with_the_next_image(cpu, cpu_rig):
    """Every pulse is the same, and is taken from the same place."""
    x, y = {**X, "count": 3}, {**Y, "count": 2}
    nodes = {"saw": {"plugin": "accumulator", "increment": 1, "limit": 8}, "f": {"plugin": "frame", "length": 8},
             "p": {"plugin": "range", "waveform": "stepped", "start_hz": START_HZ, "step_hz": 1e6}}
    for name, z in {"moved": 0, "there": 2}.items():
        nodes[name] = {"plugin": "sar", "from": "p", "x": x, "y": y, "z": z,
                       "rail": {"start": [0, 0, 5], "step": [0, 0, 0]}}
        nodes[f"save_{name}"] = {"plugin": "write", "file": f"{name}.npy"}
    host = cpu_rig.play(cpu.preset(nodes))
    moved, there = Watched(host, "moved"), Watched(host, "there")
    wait_until(lambda: host.osc.get("/moved/pulses")[0] > 4096, "a full history")
    host.osc.send("/moved/z", 2)
    host.wait_for_log("the grid moves only with the next image")
    wanted = there.image_after("save")
    assert accuracy_db(moved.image_after("save"), wanted) < 20
    host.osc.command("/moved/reset")

    def has_saved():
        host.osc.send("/moved/save")  # which gives no image before the next pulse
        return host.osc.get("/moved/images")[0] > 1
    wait_until(has_saved, "the next image")
    assert accuracy_db(cpu.load("moved.npy"), wanted) > 60
