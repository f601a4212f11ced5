"""`tracker`, on made-up detections, behind `cfar`, and live."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from support import fmcw, mimo
from support.manual import blocks
from support.program import measured, wait_until

LOG = {"plugin": "write", "file": "out.csv"}
TIMES = np.arange(200) / 10


def preset(wj, detections, interval_ms=100, **keys):
    np.save(wj.folder / "found.npy", np.float32(detections))
    return wj.preset({"r": {"plugin": "read", "file": "found.npy", "interval_ms": interval_ms},
                      "t": {"plugin": "tracker", **keys}, "w": LOG})


def follow(wj, detections, **keys):
    """`detections` is [frame][row][axis], with NaN for none."""
    wj.run("render", preset(wj, detections, **keys))
    return mimo.table(wj.folder / "out.csv")


def places(rows):
    return np.c_[rows["x"], rows["y"]]


def spans(rows):
    """The first and last frame of each id."""
    return [tuple(rows["frame"][rows["id"] == each][[0, -1]]) for each in np.unique(rows["id"])]


def crossings(seed):
    """Five targets go east and five north, and each is at one place with one of the others at some time."""
    random = np.random.default_rng(seed)
    meetings = np.c_[80 + 10 * np.arange(5), 80 + 10 * random.permutation(5)]
    velocities = random.uniform(4, 8, (10, 1)) * np.repeat(np.eye(2), 5, 0)
    truth = np.tile(meetings, (2, 1)) + (TIMES[:, None] - np.tile(random.uniform(7, 13, 5), 2))[..., None] * velocities
    seen = truth + random.normal(0, 0.2, truth.shape)
    seen[random.random((200, 10)) < 0.1] = np.nan
    found = np.concatenate([seen, random.uniform(0, 200, (200, 2, 2))], 1)
    return truth, np.array([random.permutation(frame) for frame in found])


def keeps_ids(truth, rows):
    """There is one track for each target and no other, and it stays within 1 m from 2 s on to the end."""
    tracks = [rows[(rows["id"] == each) & (rows["frame"] >= 20)] for each in np.unique(rows["id"])]
    if [len(track) for track in tracks] != [180] * 10:
        return False
    off = np.array([np.linalg.norm(places(track)[:, None] - truth[20:], axis=2).max(0) for track in tracks])
    return sorted(np.nonzero(off < 1)[1]) == list(range(10))


def test_ids_last_through_crossings(wj):
    for seed in range(3):
        truth, found = crossings(seed)
        rows = follow(wj, found)
        assert keeps_ids(truth, rows)
    assert rows.dtype.names == ("frame", "id", "x", "y", "z", "vx", "vy", "vz", "time_s")
    assert rows["time_s"] == pytest.approx(rows["frame"] / 10)
    late = rows[rows["frame"] >= 20]
    off = np.linalg.norm(places(late)[:, None] - truth[np.int64(late["frame"])], axis=2).min(1)
    assert np.sqrt(np.mean(off ** 2)) < 0.22  # the detections' is 0.28


@pytest.mark.full
@pytest.mark.parametrize("keys", [{}, {"gate_m": 2, "confirm": [3, 4]}])
def test_ids_last_in_95_of_100_runs(cpu, keys):
    kept = sum(keeps_ids(truth, follow(cpu, found, **keys)) for truth, found in map(crossings, range(100)))
    print(kept, "of 100")
    assert kept >= 95


def test_a_track_is_confirmed_coasts_and_ends(wj):
    truth = [10, 5, 2] + TIMES[:80, None] * [3, -1, 0.5]
    found = np.full((80, 2, 3), np.nan)
    for frames in [0, 1, 4, 5, *range(6, 30), *range(36, 50), *range(70, 80)]:
        found[frames, 0] = truth[frames]
    found[[10, 11, 14, 15, 18, 19], 1] = 50  # never three of four
    rows = follow(wj, found, confirm=[3, 4], drop_s=0.6)
    assert spans(rows) == [(6, 55), (72, 79)]
    late = rows[(rows["frame"] > 25) & (rows["id"] == 1)]
    assert np.c_[places(late), late["z"]] == pytest.approx(truth[26:56], abs=0.01)
    assert np.c_[late["vx"], late["vy"], late["vz"]] == pytest.approx(np.tile([3, -1, 0.5], (30, 1)), abs=0.01)


@pytest.mark.parametrize("jump_m, ids", [(1.9, 1), (2.1, 2)])
def test_the_gate_holds(cpu, jump_m, ids):
    found = np.c_[20 + 35 * TIMES[:40], 1 + jump_m * (TIMES[:40] >= 2)][:, None]
    assert len(spans(follow(cpu, found, gate_m=2))) == ids


def test_a_stray_detection_moves_a_track_little_and_a_turn_is_followed(cpu):
    truth = np.c_[40 - 4 * np.abs(TIMES - 10), np.full(200, 3)] + 5
    found = truth + np.random.default_rng(1).normal(0, 0.1, truth.shape)
    found[50, 1] += 2.5
    rows = follow(cpu, found[:, None])
    off = np.linalg.norm(places(rows) - truth[3:], axis=1)
    assert spans(rows) == [(3, 199)] and off[:95].max() < 0.3 and off.max() < 2
    assert rows["vx"][rows["frame"] > 115] == pytest.approx(-4, abs=0.6)


def test_a_car_is_followed_round_a_tight_bend(cpu):
    """At 12 m/s on a radius of 25 m, it accelerates at 5.8 m/s^2."""
    truth = 40 + 25 * np.c_[np.cos(0.48 * TIMES), np.sin(0.48 * TIMES)]
    rows = follow(cpu, (truth + np.random.default_rng(1).normal(0, 0.2, truth.shape))[:, None])
    assert spans(rows) == [(3, 199)] and np.linalg.norm(places(rows) - truth[3:], axis=1).max() < 1.5


def test_a_target_of_several_echoes_is_one_track_and_its_neighbour_another(cpu):
    body = np.c_[5 + TIMES, np.zeros(200)][:, None] + np.random.default_rng(1).uniform(-0.2, 0.2, (200, 3, 2))
    assert spans(follow(cpu, np.concatenate([body, body[:, :1] + [0, 1.5]], 1))) == [(3, 199)] * 2


def test_two_tracks_that_come_to_share_a_target_become_one(cpu):
    found = np.stack([np.c_[5 + TIMES, side * np.maximum(2 - TIMES / 4, 0.05)] for side in (1, -1)], 1)
    (_, first_end), (_, second_end) = spans(follow(cpu, found))
    assert first_end == 199 and 80 < second_end < 110


def test_the_pairs_are_the_best_of_all_and_not_the_nearest_first(cpu):
    """Tracks with the same past have the same spread, so the best pairs have the least sum of squares."""
    random = np.random.default_rng(3)
    start = random.uniform(10, 13, (40, 2))
    moved = start + random.normal(0, 0.4, start.shape)
    rows = follow(cpu, [start, moved], confirm=[1, 1], size_m=0, gate_m=20, max_speed_mps=200)
    before, after = places(rows[:40]), places(rows[40:])
    best = linear_sum_assignment(((before[:, None] - moved) ** 2).sum(2))[1]
    gain = ((after - before) / (moved[best] - before))
    assert len(rows) == 80 and gain == pytest.approx(np.median(gain), abs=0.01)


def test_past_its_room_it_says_so(cpu):
    found = np.tile(10 * np.arange(1, 5001)[:, None], (5, 1, 1))
    assert "room for 1024 tracks" in cpu.run("render", preset(cpu, found)).stderr
    assert len(spans(mimo.table(cpu.folder / "out.csv"))) == 1024


def without_angles(**keys):
    """Two targets pass each other in range. The third is too fast for the map, and the fourth stands still."""
    sweep = {"waveform": "fmcw", "shape": "sawtooth", "start_hz": 2400e6, "stop_hz": 2600e6, "ramp_ms": 4}
    points = [{"x": 10, "vx": 4}, {"x": 24, "vx": -3}, {"x": 30, "vx": 10}, {"x": 3}]
    return {"s": {"plugin": "targets", **sweep, "noise_db": -10, "points": points},
            "f": {"plugin": "frame", "sync": 2, "length": 192}, "p": {"plugin": "range", **sweep, "fft": 512},
            "d": {"plugin": "doppler", "pulses": 32, "fft": 128, "interval_ms": 4},
            "c": {"plugin": "cfar", "false_alarm": 1e-8}, "t": {"plugin": "tracker", **keys}}


def test_without_angles_x_is_the_range(wj):
    wj.run("render", wj.preset({**without_angles(min_speed_mps=0.5), "w": LOG}), "--duration", 4)
    rows = mimo.table(wj.folder / "out.csv")
    tracks = sorted((rows[rows["id"] == each] for each in np.unique(rows["id"])), key=lambda track: track["x"][0])
    assert len(tracks) == 3 and not any(rows[name].any() for name in ("y", "z", "vy", "vz"))
    for track, (start_m, speed, within) in zip(tracks, [(10, 4, 0.15), (24, -3, 0.15), (30, 10, 0.4)]):
        track = track[track["time_s"] > 1]
        assert len(track) == 23 and track["vx"] == pytest.approx(speed, abs=within)
        assert track["x"] == pytest.approx(start_m + speed * (track["time_s"] + 0.064 + 0.05), abs=0.3)


def test_without_doppler_speeds_a_target_gets_its_track_once_it_moves(cpu):
    truth = np.c_[np.full(200, 2), 20 + 3 * np.maximum(TIMES - 10, 0), 90 - 3 * TIMES]
    rows = follow(cpu, (truth + np.random.default_rng(1).normal(0, 0.2, truth.shape))[..., None], min_speed_mps=1)
    (first, first_end), (second, second_end) = spans(rows)
    assert first < 15 and 100 < second < 115 and first_end == second_end == 199 and rows["x"].min() > 19


@pytest.mark.parametrize("hz", [10, 25])
def test_errors_that_last_do_not_sway_the_velocity(cpu, hz):
    times = np.arange(20 * hz) / hz
    found = 5 + 4 * times + 0.3 * np.sin(2 * np.pi * times) + np.random.default_rng(1).normal(0, 0.3, len(times))
    rows = follow(cpu, found[:, None, None], interval_ms=1000 / hz)
    assert np.sqrt(np.mean((rows["vx"][rows["time_s"] > 3] - 4) ** 2)) < 0.2


def test_the_manuals_chain_gives_the_runner_two_tracks_and_no_other(cpu):
    chain, = (block for block in blocks("docs/tracking.md", "yaml") if "two-pulse" in block)
    (cpu.folder / "p.yaml").write_text(chain)
    cpu.run("render", "p.yaml", "-i", measured("fmcw/runner.flac"))
    rows = mimo.table(cpu.folder / "tracks.csv")
    assert len(spans(rows)) == 2
    for at_s, range_m, speed in fmcw.RUNNER:
        then = rows[np.abs(rows["time_s"] - at_s).argmin()]
        assert then["x"] == pytest.approx(range_m, abs=1.5) and then["vx"] == pytest.approx(speed, abs=0.5)


@pytest.mark.parametrize("false_alarm", [1e-6, 1e-4, 1e-3])
def test_the_runner_is_one_track_out_and_one_back(wj, false_alarm):
    wj.run("render", wj.preset({
        "f": {"plugin": "frame", "sync": "auto", "subsample": True, "length_ms": 20}, "m": {"plugin": "clutter"},
        "p": {"plugin": "range", "waveform": "fmcw", "start_hz": 2408e6, "stop_hz": 2495e6, "fft": 8192,
              "max_range_m": 100},
        "c": {"plugin": "cfar", "false_alarm": false_alarm}, "t": {"plugin": "tracker"}, "w": LOG}, inputs=2),
        "-i", measured("fmcw/runner.flac"))
    rows = mimo.table(wj.folder / "out.csv")
    for (at_s, range_m, speed), (start_s, end_s) in zip(fmcw.RUNNER, [(2, 14), (30.5, 38)]):
        then = rows[np.abs(rows["time_s"] - at_s) < 0.03]
        nearest = then[np.abs(then["x"] - range_m).argmin()]
        track = rows[(rows["id"] == nearest["id"]) & (rows["time_s"] > start_s) & (rows["time_s"] < end_s)]
        assert np.ptp(track["time_s"]) > end_s - start_s - 0.1
        assert track["x"] == pytest.approx(range_m + speed * (track["time_s"] - at_s), abs=3)
        assert nearest["x"] == pytest.approx(range_m, abs=1.5)
        assert nearest["vx"] == pytest.approx(speed, abs=0.5)


@pytest.mark.parametrize("shape, keys, saying", [
    ((3, 2, 4), {}, "a row of x, y and z"), ((3, 2, 2), {"confirm": [5, 3]}, "3 frames cannot have 5 hits")])
def test_what_cannot_work_is_refused(cpu, shape, keys, saying):
    cpu.refuses("render", preset(cpu, np.ones(shape), **keys), saying=saying)


def test_frames_without_times_need_an_interval(cpu):
    np.save(cpu.folder / "found.npy", 1 + TIMES.reshape(-1, 1, 1))
    path = cpu.preset({"r": {"plugin": "read", "file": "found.npy"}, "t": {"plugin": "tracker"}, "w": LOG})
    cpu.refuses("render", path, saying="give 'interval_ms'")
    cpu.run("render", path, "--set", "t/interval_ms=50")
    assert mimo.table(cpu.folder / "out.csv")[-1][["vx", "time_s"]].tolist() == pytest.approx((2, 9.95), abs=1e-3)


@pytest.mark.threads
def test_live_tracks_reach_subscribers(wj, rig):
    mimo.save_antennas(wj.folder, mimo.row(0), mimo.row(0, 30, 60))
    nodes = without_angles()
    nodes["s"] |= {"antennas": "antennas.csv", "noise_db": -22, "points": [{"x": 12, "y": 5}]}
    nodes["f"]["sync"] = 4
    nodes["c"]["antennas"] = "antennas.csv"
    host = rig.play(wj.preset(nodes), period=1024)
    listener = host.client()
    listener.send("/host/subscribe")
    assert listener.expect("/c/place") == pytest.approx([22.6, 0, 12, 5, 0], abs=2)
    first, *state = listener.expect("/t/track")
    assert isinstance(first, int) and state[:3] == pytest.approx([12, 5, 0], abs=0.5)
    assert listener.expect("/t/count") == [1]
    host.osc.send("/t/reset")
    wait_until(lambda: listener.expect("/t/track")[0] > first, "a new track")
    host.quit()
