"""Bundles with time tags, and /host/ramp."""

import subprocess
import time

import numpy as np
import pytest

from support.osc import bundle, encode
from support.program import PATIENCE_S, TOOLS, wait_until
from support.signals import RATE, read_wav

PERIOD = 64
WRAP = 2**20
# An accumulator takes a new increment at once, so the slope of `step` tells which bundle a period had.
NODES = {"step": {"plugin": "accumulator", "increment": 0, "limit": WRAP},
         "voice": {"plugin": "oscillator", "hz": 220},
         "tone": {"plugin": "eq", "bands": [{"hz": 300, "gain_db": 6, "q": 2}]},
         "level": {"plugin": "gain"}}
CLOCKS_DIFFER_S = 30e-6  # JACK tells the time in whole frames


def messages_of(number, random):
    extra = [("/voice/hz", random.uniform(100, 900)), ("/tone/bands/1/gain_db", random.uniform(-9, 9)),
             ("/level/gain_db", random.uniform(-20, 0)), ("/tone/reset", 1)][random.choice(4, p=[.33, .33, .32, .02])]
    return [("/step/increment", number), (extra[0], float(np.float32(extra[1])))]


class Performance:
    """Plays 1,000 timed bundles into a live run, up to 4 ms apart, and keeps what each period did."""

    def __init__(self, wj, rig):
        random = np.random.default_rng(18)
        rig.start_server(PERIOD)
        clock = rig.spawn([TOOLS / "jack_clock"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert clock.stdout.readline() == b"started\n"
        tape = {"plugin": "record", "from": ["in", "step", "level"], "file": "take.wav"}
        host = rig.play(wj.preset({**NODES, "tape": tape}, inputs=1, connect={"in": "clock:out"}))
        host.wait_for_periods(20)

        self.tags = time.time() + 1 + np.cumsum(random.uniform(0, 0.004, 1000))
        self.messages = [messages_of(number, random) for number in range(1, 1001)]
        for count, (tag, messages) in enumerate(zip(self.tags, self.messages)):
            host.osc.send_raw(bundle(*[encode(*message) for message in messages], at=tag))
            if count % 100 == 0:
                host.osc.status()  # so that the socket's buffer never fills
        wait_until(lambda: time.time() > self.tags[-1] and host.osc.get("/step/increment") == [1000], "the last")
        host.wait_for_periods(200)
        host.quit()

        times = np.frombuffer(clock.communicate(timeout=PATIENCE_S)[0]).reshape(-1, 2)
        take = read_wav(wj.folder / "take.wav")[1]
        cycles = take[0, ::PERIOD].astype(int)
        self.sound = take[1:]
        self.landed = (take[1, 1::PERIOD] - take[1, ::PERIOD]) % WRAP  # in each period: the bundles so far
        self.begins = np.where(cycles > 0, times[cycles - 1, 0], 0)
        self.ends = np.maximum(self.begins, times[np.minimum(cycles, len(times) - 1), 1])

    def due_by(self, times):
        return np.searchsorted(self.tags, times, "right")

    def landing_times(self):
        """Of each bundle, in the sound: when the period that it landed in begins."""
        return np.searchsorted(self.landed, np.arange(1, 1001)) * PERIOD / RATE

    def rendered(self, wj, times):
        """The sound of the same messages at these times, through render --events."""
        rows = [f"{float(time_s)!r},{address},{value!r}\n"
                for time_s, messages in zip(times, self.messages) for address, value in messages]
        (wj.folder / "events.csv").write_text("".join(rows))
        return wj.render(wj.preset(NODES, "render.yaml", output=["step", "level"]), None,
                         "--events", "events.csv", "--duration", self.sound.shape[1] / RATE)


@pytest.mark.threads
def test_timed_bundles_land_whole_in_order_and_never_early_and_a_render_repeats_them(wj, rig):
    live = Performance(wj, rig)
    assert (np.diff(live.landed) >= 0).all() and live.landed[-1] == 1000
    assert (live.landed <= live.due_by(live.ends + CLOCKS_DIFFER_S)).all()
    assert (np.diff(live.landed) > 1).any()
    assert np.array_equal(live.rendered(wj, live.landing_times()), live.sound)


@pytest.mark.full
def test_on_a_quiet_machine_each_timed_bundle_lands_in_its_period(wj, rig):
    live = Performance(wj, rig)
    least, most = (live.due_by(live.begins + slack) for slack in (-CLOCKS_DIFFER_S, CLOCKS_DIFFER_S))
    print(f"\n{(most - least).sum()} tags lay too near a period's beginning to tell; "
          f"{(np.diff(live.landed) > 1).sum()} periods had several bundles")
    assert (least <= live.landed).all() and (live.landed <= most).all()

    # JACK's cycles turn a tag into a time in the sound. Only one that is too near to tell goes by where it landed.
    known = np.flatnonzero(live.begins)
    earliest, times, latest = (np.interp(live.tags + slack, live.begins[known], known)
                               for slack in (-CLOCKS_DIFFER_S, 0, CLOCKS_DIFFER_S))
    times = np.where(np.ceil(earliest) == np.ceil(latest), times * PERIOD / RATE, live.landing_times())
    assert np.array_equal(live.rendered(wj, np.maximum.accumulate(times)), live.sound)


@pytest.mark.parametrize("address", ["/level/gain_db", "/host/volume_db"])
def test_a_value_in_the_bundle_of_a_timed_cue_is_never_early(cpu, cpu_rig, address):
    cpu_rig.start_server(PERIOD)
    clock = cpu_rig.spawn([TOOLS / "jack_clock"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert clock.stdout.readline() == b"started\n"
    nodes = {"one": {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 2}, "level": {"plugin": "gain"},
             "cycle": {"plugin": "gain", "from": "in", "gain_db": -100}}  # a lowered volume clips large numbers
    host = cpu_rig.play(cpu.preset(nodes, inputs=1, output=["level", "cycle"], connect={"in": "clock:out"}))
    host.osc.command("/host/prepare", "preset")
    host.wait_for_periods(50)
    with cpu_rig.recording(np.zeros((0, 1)), 2, RATE // 20) as result:
        at = time.time() + 0.1
        host.osc.send_raw(bundle(encode(address, -20), encode("/host/go"), at=at))
        follow(host.osc, "/host/done", ["/host/go"])
    times = np.frombuffer(clock.communicate(timeout=PATIENCE_S)[0]).reshape(-1, 2)
    level, cycles = result[0]
    first = np.flatnonzero(np.diff(level) < 0)[0] + 1
    cycle = round(1e5 * cycles[first] / (level[first] if address == "/host/volume_db" else 1))
    assert times[cycle, 1] + CLOCKS_DIFFER_S >= at


@pytest.fixture
def host(wj, rig):
    nodes = {"one": {"plugin": "accumulator", "lanes": 2, "start": 1, "increment": 0, "limit": 2},
             "level": {"plugin": "gain", "gain_db": [0, -10], "limits": {"gain_db": [-60, 0]}},
             "tone": {"plugin": "eq", "bands": [{"hz": 100, "gain_db": 0}]},
             "safety": {"plugin": "limiter", "ceiling_db": 6}}
    return rig.play(wj.preset(nodes), period=PERIOD)


def follow(listener, address, goal):
    """What a subscriber hears of a number, until it has arrived."""
    heard = [listener.expect(address)]
    while heard[-1] != goal:
        heard.append(listener.expect(address))
    return np.array(heard[:-1])


def subscribe(host):
    listener = host.client()
    listener.command("/host/subscribe")
    return listener


def test_a_ramp_takes_each_channel_from_where_it_is_to_its_limit(host, rig):
    listener = subscribe(host)
    with rig.recording(np.zeros((0, 1)), 2, RATE // 10) as result:
        host.osc.command("/host/ramp", "level/gain_db", -99, 1.0)
        heard = follow(listener, "/level/gain_db", [-60])
    assert len(heard) > 1 and np.allclose(heard[:, 0] / -60, (heard[:, 1] + 10) / -50, atol=1e-5)
    assert (np.diff(result[0]) <= 0).all() and np.allclose(result[0][:, -1], 1e-3)


def test_a_ramp_is_a_straight_line_of_the_fader(host):
    listener = subscribe(host)
    host.osc.send_raw(bundle(encode("/host/ramp", "/tone/bands/1/hz", 10000, 0.5),
                             encode("/host/ramp", "/host/volume_db", -40, 0.5), at=time.time() + 0.05))
    heard = {"/tone/bands/1/hz": [], "/host/volume_db": []}
    while [values[-1:] for values in heard.values()] != [[10000], [-40]]:
        address, values = listener.receive()
        heard.get(address, []).extend(values)
    assert np.allclose(np.log10(heard["/tone/bands/1/hz"]), 2 + np.array(heard["/host/volume_db"]) / -20, atol=1e-4)


@pytest.mark.parametrize("address", ["/level/gain_db", "/host/volume_db"])
def test_setting_the_key_ends_a_ramp_and_a_reload_does_not(host, address):
    host.osc.command("/host/ramp", address, -60, 600)
    host.osc.command("/host/reload")
    before = host.osc.get(address)
    wait_until(lambda: host.osc.get(address) < before, "the ramp to go on")
    host.osc.send(address, -5)
    host.wait_for_periods(50)
    assert host.osc.get(address) == [-5]


@pytest.mark.parametrize("address", ["/level/gain_db", "/host/volume_db"])
def test_a_timed_value_ends_a_ramp_that_began_just_before_it(host, address):
    at = time.time() + 0.03
    host.osc.send_raw(bundle(encode(address, -5), at=at))
    time.sleep(max(0, at - 0.012 - time.time()))
    host.osc.send("/host/ramp", address, -60, 600)
    follow(host.osc, "/host/done", ["/host/ramp"])
    was_before = time.time() < at
    host.wait_for_periods(50)
    assert host.osc.get(address) == [-5] or not was_before


def test_a_timed_ramp_that_takes_over_arrives_however_short_it_is(host):
    for goal in [-20, -30, -40]:
        host.osc.command("/host/ramp", "level/gain_db", -60, 600)
        host.osc.send_raw(bundle(encode("/host/ramp", "level/gain_db", goal, 0), at=time.time() + 0.03))
        host.osc.expect("/host/done")
        wait_until(lambda: host.osc.get("/level/gain_db") == [goal], "the goal")


@pytest.mark.parametrize("address", ["/level/gain_db", "/host/volume_db"])
def test_of_a_ramp_and_a_bundle_that_waits_for_a_graph_the_later_wins(host, address):
    def send_with_reload(message):
        host.osc.send_raw(bundle(encode("/host/reload"), message))

    def read_when_loaded():
        host.osc.send("/host/prepare", "preset")  # it takes its turn behind the bundle
        follow(host.osc, "/host/done", ["/host/prepare"])
        host.wait_for_periods(10)
        return host.osc.get(address)

    host.osc.command("/host/ramp", address, -60, 600)
    send_with_reload(encode(address, -5))
    assert read_when_loaded() == [-5]

    send_with_reload(encode("/host/ramp", address, -60, 600))
    host.osc.send(address, -7)
    assert read_when_loaded() == [-7]

    send_with_reload(encode(address, -1))
    host.osc.send("/host/ramp", address, -60, 600)
    before = read_when_loaded()
    wait_until(lambda: host.osc.get(address) < before, "the ramp to go on")


@pytest.mark.parametrize("address", ["/level/gain_db/1", "/host/volume_db"])
def test_a_timed_ramp_starts_from_a_value_that_came_just_before_its_time(host, address):
    host.osc.send_raw(bundle(encode("/host/ramp", address, -60, 600), at=time.time() + 0.019))
    host.osc.send(address, -40)
    host.wait_for_periods(20)
    assert host.osc.get(address)[0] <= -39.999


def test_another_scene_ends_the_ramps_of_its_nodes(host, wj):
    (wj.folder / "other.yaml").write_text((wj.folder / "preset.yaml").read_text())
    host.osc.command("/host/ramp", "tone/bands/1/hz", 9000, 600)
    host.osc.command("/host/load", "other")
    before = host.osc.get("/tone/bands/1/hz")
    host.wait_for_periods(50)
    assert host.osc.get("/tone/bands/1/hz") == before


def test_what_cannot_be_ramped_is_refused_with_the_cause(host):
    for arguments, cause in [(("level/mute", 1, 1), "only a live number"), (("one/lanes", 3, 1), "only a live number"),
                             (("host/mute", 1, 1), "only volume_db"), (("level/gain", 1, 1), "gain_db"),
                             (("level/gain_db/3", 1, 1), "only 2 values"), (("tone/bands", 1, 1), "bands/1"),
                             (("safety/rms_db", 1, 1), "rms_db"), (("safety/reduction_db", 1, 1), "read"),
                             (("level/gain_db", 1), "a time in seconds"), (("level/gain_db", np.nan, 1), "finite"),
                             (("level/gain_db", 1, -1), "0 to 86400 seconds"), ((), "an address")]:
        assert cause in host.osc.refused("/host/ramp", *arguments)
