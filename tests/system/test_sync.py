"""`frame` on sync signals as hardware gives them."""

import json

import numpy as np
import pytest
from scipy.signal import lfilter

from support.program import measured, wait_until
from support.signals import RATE, accuracy_db, noise

KEEP_ALL = {"plugin": "write", "file": "out.npy", "keep": "all"}
LENGTH = 400


def nodes(**keys):
    return {"f": {"plugin": "frame", "length": LENGTH, **keys}, "w": KEEP_ALL}


def cut(cpu, x, period=256, **keys):
    np.save(cpu.folder / "x.npy", np.asarray(x, np.float32))
    cpu.run("render", cpu.preset(nodes(**keys), inputs=len(x)), "-i", "x.npy", "--period", period)
    return cpu.load("out.npy")


def wandering(count, first=700):
    return first + np.cumsum(np.r_[0, np.round(900 + 20 * np.sin(np.arange(count - 1) / 3))]).astype(int)


def gate(starts, high=450, after=1000):
    x = np.zeros(starts[-1] + after)
    for start in starts:
        x[start:start + high] = 1
    return x


def droop(x, samples):
    return lfilter([1, -1], [1, -np.exp(-1 / samples)], x)


def hiss(x, level):
    return x + level * np.random.default_rng(3).standard_normal(len(x))


def beat(samples):
    """Louder than the sync, and with a step wherever a sawtooth would start again."""
    n = np.arange(samples)
    return (0.9 * np.sin(n % 900 / 20) + 0.05 * noise(samples)).astype(np.float32)


def frames(x, starts):
    return np.array([x[start:start + LENGTH] for start in starts])


SYNCS = {
    "clean": lambda s: (gate(s), {}),
    "clean and faint": lambda s: (0.001 * gate(s), {}),
    "offset": lambda s: (hiss(0.5 + 0.3 * gate(s), 0.005), {}),
    "inverted": lambda s: (hiss(0.4 - 0.8 * gate(s), 0.01), {"invert": True}),
    "clipped": lambda s: (np.clip(hiss(droop(4 * gate(s), 900), 0.02), -1, 1), {}),
    "drooping": lambda s: (hiss(droop(0.5 * gate(s), 60), 0.01), {}),
    "noisy": lambda s: (hiss(0.6 * gate(s) - 0.3, 0.03), {}),
    "pulse": lambda s: (hiss(droop(0.5 * gate(s, 3), 500), 0.01), {}),
    "inverted pulse": lambda s: (hiss(-0.5 * gate(s, 2), 0.01), {"invert": True}),
    "fading": lambda s: (hiss((gate(s) - 0.5) * np.geomspace(1, 0.1, s[-1] + 1000), 0.001), {}),
}


@pytest.mark.parametrize("kind", SYNCS)
def test_every_ramp_is_found_on_either_channel(cpu, kind):
    starts = wandering(60)
    sync, keys = SYNCS[kind](starts)
    x = beat(len(sync))
    for channels, period, named in [([x, sync], 17, "auto"), ([sync, x], 1024, "auto"), ([sync, x], 100, 1)]:
        assert np.array_equal(cut(cpu, channels, period, sync=named, **keys), frames(x, starts))


@pytest.mark.parametrize("ramps_to_settle", [2, 8, 30])
@pytest.mark.parametrize("sign", [1, -1])
def test_no_ramp_is_lost_while_a_coupled_sync_settles(cpu, ramps_to_settle, sign):
    starts = np.r_[wandering(50), wandering(50, 140_300), wandering(50, 220_000)]
    sync = hiss(sign * droop(0.8 * gate(starts), 900 * ramps_to_settle), 0.005)
    x = beat(len(sync))
    assert np.array_equal(cut(cpu, [x, sync], sync="auto", invert=sign < 0), frames(x, starts))


@pytest.mark.parametrize("high", [470, 540, 600])
def test_half_a_step_is_no_edge(cpu, high):
    """The sync has no offset, and is muted between its bursts. A bump in one ramp stays under the threshold."""
    bursts = [wandering(30, first) for first in (700, 40_300, 90_000)]
    starts = np.concatenate(bursts)
    sync = gate(starts, high, 3000)
    for burst in bursts:
        sync[burst[0]:burst[-1] + 900] -= high / 900
    sync = hiss(spiked(sync, [starts[20] + 700], 0.55, 40), 0.005)
    x = beat(len(sync))
    assert np.array_equal(cut(cpu, [x, sync], sync=2), frames(x, starts))


def test_a_stray_edge_adds_no_gaps(cpu):
    starts = 700 + 900 * np.r_[0:11, 10.5, 11:30]
    sync = gate(starts.astype(int), 200)
    x = noise(len(sync))
    assert np.array_equal(cut(cpu, [x, sync], sync=2), frames(x, starts.astype(int)))


@pytest.mark.parametrize("first, count", [(2 * RATE - 1500, 20), (7 * RATE, 20), (100, 3)])
def test_no_ramp_is_lost_to_a_late_start_or_an_early_end(cpu, first, count):
    starts = wandering(count, first)
    sync = hiss(0.5 * gate(starts), 0.01)
    x = noise(2, len(sync))
    assert np.array_equal(cut(cpu, [x[0], sync, x[1]], sync="auto", iq=True), frames(x[0] + 1j * x[1], starts))


def spiked(sync, places, height, width=1):
    sync = sync.copy()
    for place in places:
        sync[place:place + width] += height
    return sync


@pytest.mark.parametrize("kind", ["clean", "offset", "drooping", "noisy"])
@pytest.mark.parametrize("height, width", [(0.4, 1), (-0.4, 2), (1.1, 12), (-1.1, 1), (1000, 3), (-1000, 12)])
def test_spikes_on_a_square_wave_change_nothing(cpu, kind, height, width):
    """They come before the first ramp, during the search, next to edges, and in both phases. The sync goes on for
    longer than the levels are ever kept."""
    starts = wandering(140)
    places = [0, 300, starts[0] + 200, starts[2] + 700, starts[20] + 14, starts[24] - 26, starts[30] + 100,
              starts[31] + 600]
    sync = spiked(SYNCS[kind](starts)[0], places, height, width)
    x = beat(len(sync))
    for named in ["auto", 2]:
        assert np.array_equal(cut(cpu, [x, sync], sync=named), frames(x, starts))


@pytest.mark.parametrize("high, height", [(3, -0.2), (3, -1), (3, -1000), (3, 0.7), (3, 1000), (20, 1000)])
@pytest.mark.parametrize("after", [1, 14, 40])
def test_a_spike_among_pulses_loses_none(cpu, high, height, after):
    """One that points their way is taken for a pulse, unless it is far narrower."""
    starts = wandering(140)
    place = starts[after] + 500
    sync = spiked(hiss(0.5 * gate(starts, high), 0.005), [place], height)
    x = beat(len(sync))
    out = cut(cpu, [x, sync], sync="auto")
    if height > 0 and (high == 3 or after == 1):
        out = out[(out != x[place:place + LENGTH]).any(1)]
    assert np.array_equal(out, frames(x, starts))


def test_a_measured_spike_splits_no_stop(cpu):
    """The recording ends within ramp 109."""
    keys = {"plugin": "frame", "sync": "auto", "length_ms": 19}
    for more, count in [({}, 108), ({"pause_ms": 250}, 1)]:
        cpu.run("render", cpu.preset({"f": {**keys, **more}, "w": KEEP_ALL}, inputs=2), "-i",
                measured("fmcw/sync-overshoot.flac"))
        assert len(cpu.load("out.npy")) == count


def test_a_named_sync_may_be_a_sine(cpu):
    sync = 0.1 * np.sin(2 * np.pi * (np.arange(9000) - 300.4) / 1000)
    x = noise(len(sync))
    assert np.array_equal(cut(cpu, [x, sync], sync=2), frames(x, range(301, 8600, 1000)))


def test_subsample_starts_at_the_crossing(cpu):
    n, period = np.arange(20000), 900.37
    sync = np.clip(60 * np.sin(2 * np.pi * (n - 200.2) / period), -0.8, 0.8)
    out = cut(cpu, [np.sin(n), sync], 17, sync="auto", subsample=True)
    assert accuracy_db(out, np.sin(200.2 + period * np.arange(22)[:, None] + np.arange(LENGTH))) > 80
    assert np.array_equal(out, cut(cpu, [np.sin(n), sync], 1088, sync="auto", subsample=True))


def scan(pause=3 * RATE):
    """Three stops of four ramps with long, noisy pauses. The second has a stump of a ramp at each end."""
    stops = [wandering(4, 500 + i * pause) for i in range(3)]
    sync = np.zeros(stops[-1][-1] + 600)
    for start in np.ravel(stops):
        sync[start:start + 450], sync[start + 450:start + 880] = 0.7, -0.7
    first, last = stops[1][0], stops[1][-1]
    sync[first - 600:first - 450], sync[first - 450:first], sync[last + 880:last + 980] = 0.7, -0.7, 0.7
    return stops, np.array([hiss(sync, 0.02), beat(len(sync))], np.float32)


@pytest.mark.parametrize("period", [17, 8192])
def test_the_ramps_of_each_stop_are_averaged(cpu, period):
    stops, x = scan()
    expected = [frames(x[1].astype(float), starts).mean(0) for starts in stops]
    assert accuracy_db(cut(cpu, x, period, sync="auto", pause_ms=250), np.array(expected)) > 120


@pytest.mark.parametrize("rest", [-0.3, 0, 0.3])
@pytest.mark.parametrize("height", [-5, -0.3, 0.3, 5])
def test_a_spike_in_a_pause_is_no_stop(cpu, rest, height):
    stops = [wandering(12, (3 + 3 * i) * RATE) for i in range(2)]
    sync = np.full(8 * RATE, rest, float)
    for start in np.ravel(stops):
        sync[start - 480:start], sync[start:start + 450], sync[start + 450:start + 880] = -0.3, 0.3, -0.3
    for starts in stops:
        sync[starts[:, None] + np.arange(450)] = 0.3
    sync = spiked(hiss(sync, 0.002), [RATE, 4 * RATE, 5 * RATE, 5 * RATE + 9000], height, 3)
    x = beat(len(sync))
    expected = np.array([frames(x.astype(float), starts).mean(0) for starts in stops])
    assert accuracy_db(cut(cpu, [x, sync], sync=2, pause_ms=250), expected) > 120


@pytest.mark.parametrize("rest, pop_at", [(0.3, None), (0, 0), (0, RATE * 5 // 4)])
def test_a_lone_edge_is_no_stop(cpu, rest, pop_at):
    """The sync rests high for half a second at the start, or the recorder pops for longer than a spike lasts."""
    stops = [wandering(12, RATE // 2), wandering(12, 7 * RATE // 4)]
    sync = np.full(2 * RATE + 5000, rest, float)
    for start in np.ravel(stops):
        sync[start - 480:start], sync[start:start + 450], sync[start + 450:start + 880] = -0.3, 0.3, -0.3
    for starts in stops:
        sync[starts[:, None] + np.arange(450)] = 0.3
    if pop_at is not None:
        sync[pop_at:pop_at + 300] += 0.3 * np.exp(-np.arange(300) / 100)
    x = beat(len(sync))
    expected = np.array([frames(x.astype(float), starts).mean(0) for starts in stops])
    assert accuracy_db(cut(cpu, [x, hiss(sync, 0.002)], sync=2, pause_ms=250), expected) > 120


def test_a_stop_keeps_the_ramps_that_are_as_long_as_their_median(cpu):
    usual = list(np.random.default_rng(1).integers(440, 461, 100))
    stops = [[495, *usual], [*usual[:9], 2000, 380, *usual[:9], 500], [300, 450, 200],
             [*range(15, 45), 300, 450, 450, 450]]
    sync, kept = [np.zeros(500)], []
    for ramps in stops:
        starts = sum(map(len, sync)) + 2 * np.cumsum([0, *ramps[:-1]])
        kept.append([start for start, ramp in zip(starts, ramps) if 440 <= ramp <= 460])
        sync += [np.repeat([1, 0], ramp) for ramp in ramps] + [np.zeros(RATE // 2)]
    sync = np.concatenate(sync)
    x = noise(len(sync))
    np.save(cpu.folder / "x.npy", np.array([x, sync], np.float32))
    log = cpu.run("render", cpu.preset(nodes(sync=2, pause_ms=250), inputs=2), "-i", "x.npy").stderr
    assert "f: 4 stops; ramps used in each: 100 18 1 3; the fewest were 1, at 3.4 s; 37 left out" in log
    assert accuracy_db(cpu.load("out.npy"), np.array([frames(x.astype(float), each).mean(0) for each in kept])) > 120


@pytest.mark.threads
def test_live_a_stop_tells_how_many_ramps_it_used(cpu, cpu_rig):
    sync = gate(wandering(7))
    host = cpu_rig.play(cpu.preset(nodes(sync=1, pause_ms=100), inputs=2))
    cpu_rig.loop(np.array([sync, beat(len(sync))], np.float32), 0, len(sync))
    wait_until(lambda: host.osc.get("/f/stops") == [1], "the stop")
    assert host.osc.get("/f/stop_ramps") == [7]


def test_with_an_index_lost_pulses_shift_nothing(cpu):
    numbers, starts = [3, 4, 7, -1, 9, 10], wandering(6)
    sync = gate(starts)
    x, index = noise(len(sync)), np.zeros(len(sync))
    index[starts] = numbers
    expected = np.zeros((8, LENGTH))
    expected[[0, 1, 4, 6, 7]] = frames(x, np.delete(starts, 3))
    assert np.array_equal(cut(cpu, [index, sync, x], sync="auto", index=1), expected)
    assert json.loads((cpu.folder / "out.json").read_text())["axes"][0]["start"] == 3


@pytest.mark.parametrize("edge", ["rising", "falling", "both"])
@pytest.mark.parametrize("stuck", [0, 1])
@pytest.mark.parametrize("keys", [{}, {"steady": True}], ids=["default", "steady"])
def test_frames_keep_their_places_when_edges_are_missed(cpu, edge, stuck, keys):
    starts = wandering(30)
    sync = gate(starts)
    x = noise(len(sync))
    for first, last in [(10, 10), (12, 14), (20, 20)]:
        sync[starts[first] - 100 + 200 * stuck:starts[last] + 800 + 200 * stuck] = stuck
    places = {"rising": starts, "falling": starts + 450, "both": np.sort(np.r_[starts, starts + 450])}[edge]
    expected = frames(x, places) * (sync[places] != sync[places - 1])[:, None]
    assert np.array_equal(cut(cpu, [x, sync], sync=2, edge=edge, **keys), expected)


@pytest.mark.parametrize("keys, periods, skipped", [
    ({}, 1, 1), ({}, 8, 8), ({}, 2.1, 2), ({}, 2.4, 0), ({}, 9, 0),
    ({"steady": False}, 1, 0), ({"steady": True}, 2.4, 2), ({"steady": True}, 9, 9)])
def test_a_gap_is_missed_edges_if_it_is_short_and_ends_on_the_beat(cpu, keys, periods, skipped):
    starts = 700 + 900 * np.arange(20) + round(900 * periods) * (np.arange(20) >= 10)
    sync = gate(starts)
    x = noise(len(sync))
    expected = np.insert(frames(x, starts), [10] * skipped, 0, axis=0)
    assert np.array_equal(cut(cpu, [x, sync], sync=2, **keys), expected)


@pytest.mark.parametrize("missing", [[10, 12, 14], [10, 12, 15], [5, 7, 9, 11, 13, 20]])
def test_like_gaps_in_a_row_hide_no_later_one(cpu, missing):
    starts = wandering(30)
    sync = gate(np.delete(starts, missing))
    x = noise(len(sync))
    expected = frames(x, starts)
    expected[missing] = 0
    assert np.array_equal(cut(cpu, [x, sync], sync=2), expected)
    assert f"{len(missing)} on its beat" in cpu.run("render", "preset.yaml", "-i", "x.npy").stderr


def test_no_sync_is_said_plainly(cpu):
    n = np.arange(RATE)
    np.save(cpu.folder / "x.npy", np.array([0 * n, noise(RATE), 0.5 * np.sin(n / 100), 0.001 * noise(RATE)], "f4"))
    cpu.refuses("render", cpu.preset(nodes(sync="auto"), inputs=4), "-i", "x.npy",
                saying=["no sync found", "1: silent", "2: edges too close together (-1 to 1,", "3: edges too slow",
                        "4: too faint"])
    assert "unlike a sync" in cpu.run("render", "preset.yaml", "-i", "x.npy", "--set", "f/sync=2").stderr
    sync = gate(wandering(9))
    np.save(cpu.folder / "x.npy", np.array([sync, 0 * sync], "f4"))
    cpu.refuses("render", cpu.preset(nodes(sync=2), inputs=2), "-i", "x.npy",
                saying=["no sync found on channel 2", "1: looks like a sync"])


@pytest.mark.parametrize("keys, saying", [
    ({"sync": "left"}, "it takes: auto, or a number"),
    ({"subsample": True}, "subsample needs a 'sync'"),
    ({"pause_ms": 100}, "pause_ms needs a 'sync'"),
    ({"sync": 1, "pause_ms": 100, "edge": "both"}, "cannot average"),
    ({"sync": 1, "index": 1}, "both the sync and the index"),
    ({"steady": True}, "steady needs a 'sync'"),
    ({"sync": 1, "steady": True, "pause_ms": 100}, "with 'pause_ms', the edges do not number"),
    ({"index": 3}, "index is channel 3"),
    ({"sync": "auto", "index": 1}, "no channel besides the sync and the index"),
])
def test_bad_keys(cpu, keys, saying):
    cpu.refuses("check", cpu.preset(nodes(**keys), inputs=2), saying=saying)


@pytest.mark.threads
def test_live_it_warns_counts_and_gives_the_frames_of_a_render(cpu, cpu_rig):
    starts = np.delete(wandering(30), [10, 20, 21])
    sync = hiss(np.convolve(gate(starts), [0.3, 0.7], "same") - 0.5, 0.01)
    x = np.array([sync, beat(len(sync))], np.float32)
    rendered = cut(cpu, x, sync="auto", subsample=True)
    (cpu.folder / "out.npy").unlink()
    host = cpu_rig.play(cpu.folder / "preset.yaml", period=100)
    host.wait_for_log("no sync found; channel 1: silent; channel 2: silent")
    cpu_rig.loop(x, 0, x.shape[1])
    wait_until(lambda: host.osc.get("/f/sync_missed") == [3], "the missed ramps")
    assert host.osc.get("/f/sync_channel") == [1]
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), rendered)


def test_sync_is_a_number_or_a_word_over_osc_and_in_the_state(cpu, cpu_rig):
    preset = cpu.preset(nodes(sync=1), inputs=2)
    host = cpu_rig.play(preset, "--state", "state.json")
    for sent, held in [("auto", 0), (2, 2)]:
        host.osc.send("/f/sync", sent)
        wait_until(lambda: host.osc.get("/f/sync") == [held], "the new node")
    host.quit()
    assert cpu_rig.play(preset, "--state", "state.json").osc.get("/f/sync") == [2]
