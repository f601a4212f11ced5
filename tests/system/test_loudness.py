"""loudness, and how it keeps in step with its volume."""

import time

import numpy as np
import pytest

from support.cookbook import band, equalise
from support.events import play
from support.faust import needs_faust
from support.osc import bundle, encode
from support.program import wait_until
from support.signals import RATE, accuracy_db, assert_no_click, noise, tone

# Each holds the sound up for 100 ms.
SLOW = {"c": {"plugin": "convolve", "ir": "late.npy", "latency_frames": 4800},
        "d": {"plugin": "delay", "delay_ms": 100},
        "p": {"plugin": "convolve", "ir": "late.npy"},
        "r": {"plugin": "convolve", "ir": "late.npy", "offset_frames": 4800,
              "routes": [{"in": c, "out": c, "delay_ms": 100} for c in range(1, 5)]}}


def shelves(x, share, low_db=10, high_db=10):
    return equalise(x, [band("lowshelf", 70, share * low_db), band("highshelf", 3500, share * high_db)])


def test_loudness_follows_the_loudest_channel_of_a_gain(wj):
    x, shares = noise(2, 4000), {-10: 0, -25: 0.25, -70: 1}
    nodes = {}
    for i, level in enumerate(shares):
        nodes[f"l{i}"] = {"plugin": "loudness", "from": "in", "follows": f"v{i}", "high_db": 4, "attenuate_mid": i == 2}
        nodes[f"v{i}"] = {"plugin": "gain", "gain_db": [level - 3, level]}
    out = wj.render(wj.preset(nodes, inputs=2, output=["v0", "v1", "v2"]), x).reshape(3, 2, -1)
    for got, (level, share) in zip(out, shares.items()):
        gains_db = np.array([[level - 3], [level]]) - 10 * (share == 1)
        assert accuracy_db(got, shelves(x, share, high_db=4) * 10 ** (gains_db / 20)) > 100


@pytest.mark.parametrize("follows, address, value", [("host", "/host/volume_db", 0), ("v", "/v/gain_db", 0),
                                                     ("v", "/v/bypass", 1)])
def test_loudness_moves_with_the_volume_even_when_locked(wj, follows, address, value):
    nodes = {"v": {"plugin": "gain"}, "l": {"plugin": "loudness", "follows": follows, "locked": True}}
    x = np.tile(tone(), 60)
    volume = "/host/volume_db" if follows == "host" else "/v/gain_db"
    out = play(wj, nodes, [(0, volume, -35), (0.3, address, value)], x)
    assert accuracy_db(out[:, :14400], shelves(x, 0.75)[:, :14400] * 10 ** (-35 / 20)) > 100
    assert accuracy_db(out[:, 16000:], x[:, 16000:]) > 100
    assert_no_click(out[0])


@pytest.mark.parametrize("follows, boost_db, attenuate_mid", [("v", 20, False), ("host", 20, False), ("v", 10, False),
                                                              ("v", 20, True)])
def test_loudness_does_not_overshoot_however_the_volume_jumps(wj, follows, boost_db, attenuate_mid):
    nodes = {"v": {"plugin": "gain"}, "l": {"plugin": "loudness", "follows": follows, "low_db": boost_db,
                                            "high_db": boost_db, "attenuate_mid": attenuate_mid}}
    address = "/host/volume_db" if follows == "host" else "/v/gain_db"
    # Each volley of jumps starts from rest, and is a quarter of a second after the last.
    volleys = [[-40], [-20], [-40], [0], [-60], [-30], [-20], [-40, -20], [-40, -39],
               [-20, -40, -20, -40], [-25, -35, -21]]
    volleys = [(volley, gap_s) for gap_s in (0.006, 0.016, 0.032) for volley in volleys]
    events = [(0.25 * (i + 1) + gap_s * j, address, level)
              for i, (volley, gap_s) in enumerate(volleys) for j, level in enumerate(volley)]
    hz = [10, 25, 70, 3500, 12000]
    tones = np.exp(2j * np.pi * np.outer(hz, np.arange(12000 * (len(volleys) + 1)) / RATE))
    out = play(wj, nodes, events, np.vstack([tones.real, tones.imag]))
    peaks = np.hypot(out[:5], out[5:]).reshape(5, -1, 12000).max(axis=2)[:, 1:]

    def steady(level):
        rise_db = boost_db * np.clip((-20 - level) / 20, 0, 1)
        settled = shelves(tones[:, :24000].real, 1, rise_db, rise_db)[:, 12000:]
        return np.abs(settled).max(axis=1) * 10 ** ((level - attenuate_mid * rise_db) / 20)

    levels = {level: steady(level) for volley, _ in volleys for level in volley}
    starts = [0] + [volley[-1] for volley, _ in volleys]
    loudest = np.transpose([np.max([levels[each] for each in [start, *volley]], axis=0)
                            for start, (volley, _) in zip(starts, volleys)])
    assert 20 * np.log10(peaks / loudest).max() < 0.5


@pytest.mark.parametrize("start, end", [(-40, -20), (-20, -40), (-40, 0)])
@pytest.mark.parametrize("order", ["vl", "lv", "vcl", "vdl", "vpl", "vrl"])
def test_loudness_does_not_overshoot_when_the_volume_jumps_once(wj, start, end, order):
    np.save(wj.folder / "late.npy", np.eye(1, 4801, 4800))
    nodes = {**SLOW, "v": {"plugin": "gain", "gain_db": start}, "l": {"plugin": "loudness", "follows": "v"}}
    tones = np.exp(2j * np.pi * np.outer([25, 12000], np.arange(48000) / RATE))
    out = play(wj, {name: nodes[name] for name in order}, [(0.5, "/v/gain_db", end)],
               np.vstack([tones.real, tones.imag]))
    level = np.hypot(out[:2], out[2:])[:, 16800:40000]
    assert 20 * np.log10(level.max(axis=1) / np.maximum(level[:, 0], level[:, -1])).max() < 0.1
    assert 20 * np.log10(level[1, -1]) == pytest.approx(end + 10 * (end == -40), abs=0.1)


def test_a_boost_waits_for_the_loudest_sound_that_is_on_its_way(wj):
    nodes = {"v": {"plugin": "gain", "gain_db": -20}, "d": SLOW["d"], "l": {"plugin": "loudness", "follows": "v"}}
    levels = np.random.default_rng(1).uniform(-40, -20, 60)
    levels[:20] = np.linspace(-20, -40, 20)
    events = [(0.2 + 0.017 * i, "/v/gain_db", level) for i, level in enumerate([*levels, -40])]
    tone = np.exp(2j * np.pi * 12000 * np.arange(96000) / RATE)
    level_db = 20 * np.log10(np.hypot(*play(wj, nodes, events, np.array([tone.real, tone.imag])))[7200:])
    assert level_db.max() < -19.9 and level_db[-1000] == pytest.approx(-30, abs=0.1)


def test_a_boost_waits_for_a_delay_that_still_glides(wj):
    nodes = {"v": {"plugin": "gain", "gain_db": -20}, "d": {**SLOW["d"], "glide_ms": 5000},
             "l": {"plugin": "loudness", "follows": "v"}}
    tone = np.exp(2j * np.pi * 12000 * np.arange(48000) / RATE)
    out = play(wj, nodes, [(0.2, "/d/delay_ms", 0), (0.3, "/v/gain_db", -40)], np.array([tone.real, tone.imag]))
    level_db = 20 * np.log10(np.hypot(*out)[7200:40000])
    assert level_db.max() < -19.9 and level_db[-1] == pytest.approx(-30, abs=0.1)


def test_the_hosts_volume_does_not_wait_for_a_delay_that_has_glided_away(cpu):
    nodes = {"l": {"plugin": "loudness"},
             "d": {"plugin": "delay", "delay_ms": 400, "glide_ms": 50}}
    events = [(0, "/host/volume_db", -40), (0.1, "/d/delay_ms", 5), (0.8, "/host/volume_db", 0)]
    assert play(cpu, nodes, events, np.ones((1, 48000)))[0, 47000] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("between", ["c", "d"])
def test_a_volume_long_after_its_loudness_is_refused(cpu, between):
    np.save(cpu.folder / "late.npy", np.eye(1, 4801, 4800))
    first, last = {"l": {"plugin": "loudness", "follows": "v"}}, {"v": {"plugin": "gain"}}
    cpu.refuses("check", cpu.preset({**first, between: SLOW[between], **last}, inputs=1), saying="put v before l")
    aligned = {**first, between: {**SLOW[between], "from": "in"}, "v": {"plugin": "gain", "from": ["l", between]}}
    cpu.refuses("check", cpu.preset(aligned, inputs=1), saying="put v before l")
    cpu.run("check", cpu.preset({**first, "m": {"plugin": "compressor"}, **last, between: SLOW[between]}, inputs=1))


@pytest.mark.parametrize("step_s", [0, 0.013])
@pytest.mark.parametrize("slow", ["c", "d", "p"])
def test_the_hosts_volume_rises_only_once_the_boost_has_passed(wj, step_s, slow):
    np.save(wj.folder / "late.npy", np.eye(1, 4801, 4800))
    nodes = {"l": {"plugin": "loudness"}, slow: SLOW[slow]}
    events = [(0, "/host/volume_db", -40), *((0.3 + step_s * i, "/host/volume_db", i - 40) for i in range(21)),
              (1.3, "/host/volume_db", -100)]
    tones = np.exp(2j * np.pi * 12000 * np.arange(72000) / RATE)
    level_db = 20 * np.log10(np.hypot(*play(wj, nodes, events, np.array([tones.real, tones.imag]))) + 1e-20)
    assert level_db[4800:].max() < -19.5 and level_db[48000:52800] == pytest.approx(-20, abs=0.01)
    assert level_db[64000:].max() < -89


def levels_db(wj, nodes, events, seconds, hz=12000):
    """The level of a tone at each frame."""
    turns = np.exp(2j * np.pi * hz * np.arange(int(seconds * RATE)) / RATE)
    return 20 * np.log10(np.hypot(*play(wj, nodes, events, np.array([turns.real, turns.imag]))) + 1e-20)


def around(follows, between, boost_db=20):
    """Nodes with this one between the volume and the boost, and the events that move the volume at 1 s."""
    loudness = {"plugin": "loudness", "follows": follows, "low_db": boost_db, "high_db": boost_db}
    if follows == "host":
        return {"l": loudness, "d": between}, [(0, "/host/volume_db", -40), (1, "/host/volume_db", -20)]
    return {"v": {"plugin": "gain", "gain_db": -20}, "d": between, "l": loudness}, [(1, "/v/gain_db", -40)]


@pytest.mark.parametrize("follows", ["v", "host"])
@pytest.mark.parametrize("after_s", [0.004, 0.05, 0.3])
@pytest.mark.parametrize("between, change", [
    ({"plugin": "delay", "delay_ms": 10}, ("/d/delay_ms", 500)),
    ({"plugin": "delay", "delay_ms": 10, "glide_ms": 245}, ("/d/delay_ms", 500)),
    ({"plugin": "delay", "delay_ms": 500, "bypass": True}, ("/d/bypass", 0)),
    ({"plugin": "convolve", "ir": "later.npy", "bypass": True}, ("/d/bypass", 0))], ids=["jump", "glide", "on", "ir"])
def test_sound_that_is_heard_again_keeps_its_level(wj, follows, after_s, between, change):
    np.save(wj.folder / "later.npy", np.eye(1, 24001, 24000))
    nodes, events = around(follows, between)
    level_db = levels_db(wj, nodes, [*events, (1 + after_s, *change)], 2.6)
    assert level_db[4800:].max() < -19.5 and level_db[-1000] == pytest.approx(-20, abs=0.4)


@pytest.mark.parametrize("follows", ["v", "host"])
def test_a_longer_delay_leaves_the_tone_alone_once_the_volume_has_rested(cpu, follows):
    nodes, events = around(follows, {"plugin": "delay", "delay_ms": 10}, boost_db=10)
    level_db = levels_db(cpu, nodes, [*events, (1.7, "/d/delay_ms", 500)], 2.5)[72000:]
    assert np.ptp(level_db) < 0.01


def test_the_hosts_volume_follows_a_long_rise_smoothly(cpu):
    """The tone is not boosted. It lags by the delay, and by the 20 ms each that the boost and the volume glide."""
    nodes = {"l": {"plugin": "loudness", "reference_db": 0, "high_db": 0, "low_hz": 20, "low_db": 20},
             "d": SLOW["d"]}
    events = [(0, "/host/volume_db", -20), (0, "/host/ramp", "/host/volume_db,0,4")]
    level_db = levels_db(cpu, nodes, events, 4)[24000:]
    behind_s = np.arange(24000, 4 * RATE) / RATE - (level_db + 20) / 5
    assert 0.13 < behind_s.min() and behind_s.max() < 0.155 and np.diff(level_db[::64]).min() > 0


@pytest.mark.parametrize("start_db, dip_db", [(-18, 0), (-24, -2), (-100, -10)])
def test_a_rise_is_taken_back_by_no_more_than_the_boost(cpu, start_db, dip_db):
    nodes = {"l": {"plugin": "loudness", "high_db": 0}, "d": {"plugin": "delay", "delay_ms": 10}}
    events = [(0, "/host/volume_db", start_db), (1, "/host/volume_db", 0), (1.3, "/d/delay_ms", 500)]
    assert levels_db(cpu, nodes, events, 2)[55000:].min() == pytest.approx(dip_db, abs=0.05)


@pytest.mark.parametrize("follows", ["v", "host"])
def test_a_reverbs_tail_is_waited_for(wj, follows):
    """Its echoes fall by 60 dB in 1.5 s, and the noise is mostly treble."""
    taps = np.zeros(72000)
    taps[::400] = noise(1, 180)[0] * 10 ** (-np.arange(180) / 60)
    np.save(wj.folder / "hall.npy", taps[None] / np.linalg.norm(taps))
    nodes, events = around(follows, {"plugin": "convolve", "ir": "hall.npy"}, boost_db=10)
    x = np.diff(noise(2, 3 * RATE), 3)
    power = (play(wj, nodes, events, x) ** 2).mean(axis=0)[:140000].reshape(-1, 2000).mean(axis=1)
    assert 10 * np.log10(power.max() / (0.01 * np.mean(x ** 2))) < 0.7


def test_loudness_is_retuned_without_a_click(wj):
    jumps = [("low_hz", 500), ("low_hz", 20), ("high_hz", 1000), ("high_hz", 16000), ("attenuate_mid", 1),
             ("low_db", 0), ("low_db", 20), ("attenuate_mid", 0), ("low_hz", 500)]
    events = [(0.1023 + 0.0613 * i, f"/l/{key}", value) for i, (key, value) in enumerate(jumps)]
    x = np.tile(tone(), 100)
    out = play(wj, {"l": {"plugin": "loudness", "reference_db": 20, "low_db": 20}}, events, x)
    expected = equalise(x, [band("lowshelf", 500, 20), band("highshelf", 16000, 10)])
    assert_no_click(out[0])
    assert accuracy_db(out[:, -4800:], expected[:, -4800:]) > 100


@pytest.mark.parametrize("follows, address", [("host", "/host/volume_db"), ("v", "/v/gain_db")])
def test_loudness_takes_a_timed_volume_in_the_period_of_its_bundle(cpu, cpu_rig, follows, address):
    nodes = {"v": {"plugin": "gain"}, "l": {"plugin": "loudness", "follows": follows, "high_db": 0},
             "other": {"plugin": "gain", "from": "v"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1, output=["l", "other", "v"]), period=64)
    with cpu_rig.recording(noise(1, 4800), 3, 4800) as result:
        host.osc.send_raw(bundle(encode(address, -30.0), encode("/other/mute", 1), at=time.time() + 0.1))
        wait_until(lambda: host.osc.get("/l/volume_db") == [-30], "the volume")
        host.wait_for_periods(100)
    boosted, muted = (np.argmax(np.abs(each - result[0][2]) > 1e-6) for each in result[0][:2])
    assert 0 < muted <= boosted < muted + 64 and np.abs(result[0][0, -480:]).max() < 0.1


def test_loudness_has_the_hosts_volume_after_a_load(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"l": {"plugin": "loudness"}}, inputs=1))
    host.osc.command("/host/volume_db", -30.0)
    cpu.preset({"new": {"plugin": "loudness", "low_db": 6}}, inputs=1)
    host.osc.command("/host/reload")
    host.wait_for_periods(100)
    assert host.osc.get("/new/volume_db") == [-30]
    x = noise(1, 4800)
    with cpu_rig.recording(x, 1, 4800) as result:
        host.wait_for_periods(200)
    expected = shelves(np.resize(x, result[0].shape), 0.5, low_db=6) * 10 ** (-30 / 20)
    assert accuracy_db(result[0][:, 4800:], expected[:, 4800:]) > 100


@pytest.mark.parametrize("follows", ["host", "v"])
def test_a_scene_that_drops_or_brings_loudness_does_not_overshoot(cpu, cpu_rig, follows):
    """The delay is kept, with its sound."""
    delay, loudness = {"plugin": "delay", "delay_ms": 700}, {"plugin": "loudness", "follows": follows}
    if follows == "host":
        first, second = {"l": loudness, "d": delay}, {"d": delay}
    else:
        first = {"v": {"plugin": "gain", "gain_db": -20}, "d": delay}
        second = {"v": {"plugin": "gain", "gain_db": -40}, "d": delay, "l": loudness}
    cpu.preset(second, inputs=1).rename(cpu.folder / "second.yaml")
    host = cpu_rig.play(cpu.preset(first, inputs=1))
    if follows == "host":
        host.osc.command("/host/volume_db", -40.0)
    host.wait_for_periods(50)
    with cpu_rig.recording(np.tile([[0, 1, 0, -1]], 1200), 1, 2 * RATE) as result:
        host.wait_for_periods(250)
        host.osc.command("/host/load", "second")
        if follows == "host":
            host.osc.command("/host/volume_db", -20.0)
    level = np.hypot(result[0][0, 1:], result[0][0, :-1])
    # The load's own fades make single samples stand out.
    assert 20 * np.log10(np.sort(level)[-20]) < -19.5
    assert 20 * np.log10(np.median(level[-4800:])) == pytest.approx(-20 if follows == "host" else -30, abs=0.2)


def test_a_rise_waits_for_a_boost_that_has_just_been_turned_off(cpu):
    nodes, events = around("host", {"plugin": "delay", "delay_ms": 500})
    events = [events[0], (0.9, "/l/low_db", 0), (0.9, "/l/high_db", 0), events[1]]
    assert levels_db(cpu, nodes, events, 2)[28800:].max() < -19.5


@pytest.mark.parametrize("keys, change", [({"reference_db": -50}, ("/l/reference_db", -10)),
                                          ({"low_db": 0}, ("/l/low_db", 20)), ({"bypass": True}, ("/l/bypass", 0))])
def test_sound_that_was_not_boosted_holds_no_rise_back(cpu, keys, change):
    nodes = {"l": {"plugin": "loudness", "high_db": 0, **keys}, "d": {"plugin": "delay", "delay_ms": 500}}
    events = [(0, "/host/volume_db", -40), (1, "/host/volume_db", 0), (1.2, *change)]
    assert levels_db(cpu, nodes, events, 2)[50000:] == pytest.approx(0, abs=0.01)


@needs_faust
@pytest.mark.parametrize("follows", ["v", "host"])
def test_a_plugins_tail_is_waited_for(cpu, follows):
    """The echoes are whole cycles of the tone apart, and fall by 60 dB in 2.5 s."""
    nodes, events = around(follows, {"plugin": "faust", "code": "process = *(0.12) : + ~ (@(2199) * 0.88);"}, 10)
    level_db = levels_db(cpu, nodes, [(3 * at, *rest) for at, *rest in events], 7)
    assert level_db.max() < -19.5 and level_db[-1] == pytest.approx(-20 if follows == "host" else -30, abs=0.1)


@pytest.mark.parametrize("end_db", [-35, -30, -20, 0])
def test_a_rise_that_waits_makes_nothing_quieter(cpu, end_db):
    """The delay's longer channel sets the wait, and the tone is measured on two that are prompt."""
    nodes = {"l": {"plugin": "loudness"}, "d": {"plugin": "delay", "delay_ms": [0, 0, 800]}}
    turns = np.exp(2j * np.pi * 12000 * np.arange(2 * RATE) / RATE)
    out = play(cpu, nodes, [(0, "/host/volume_db", -40), (0.5, "/host/volume_db", end_db)],
               np.array([turns.real, turns.imag, turns.real]))
    assert 20 * np.log10(np.hypot(*out[:2])[20000:].min()) > -30.3


@pytest.mark.parametrize("follows, address", [("host", "/host/volume_db"), ("v", "/v/gain_db")])
def test_a_delay_beside_the_way_is_not_waited_for(cpu, follows, address):
    nodes = {"v": {"plugin": "gain"}, "l": {"plugin": "loudness", "follows": follows},
             "d": {"plugin": "delay", "from": "v", "delay_ms": 800}}
    (cpu.folder / "events.csv").write_text(f"0,{address},-40\n0.3,{address},-20\n0.6,{address},-40\n")
    out = cpu.render(cpu.preset(nodes, inputs=1, output=["l", "d"]), np.ones((1, RATE)), "--events", "events.csv")
    assert 20 * np.log10(out[0, [24000, 43000]]) == pytest.approx([-20, -30], abs=0.05)


@pytest.mark.parametrize("more", [
    [(1.2, "/host/ramp", "/host/volume_db,-22,1"), (1.3, "/d/delay_ms", 500)],
    [(0.5, "/d/delay_ms", 300), (0.994, "/l/attenuate_mid", 1)], [(0.5, "/d/delay_ms", 300), (0.994, "/l/bypass", 1)]],
    ids=["moving", "attenuated", "bypassed"])
def test_changes_that_meet_a_move_of_the_hosts_volume_do_not_overshoot(cpu, more):
    nodes, events = around("host", {"plugin": "delay", "delay_ms": 10})
    assert levels_db(cpu, nodes, sorted(events + more), 2.5)[4800:].max() < -19.5
