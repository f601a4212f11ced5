"""OSC as control surfaces use it: faders from 0 to 1, mapped addresses, patterns and bundles."""
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from support import osc
from support.osc import bundle, encode
from support.program import wait_until

NODES = {"level": {"plugin": "gain", "gain_db": -20, "limits": {"gain_db": [-80, 0]}},
         "tone": {"plugin": "eq", "bands": [{"hz": 100}, {"hz": 1000}], "limits": {"bands": {"hz": [20, 20000]}}},
         "trim": {"plugin": "gain"}, "both": {"plugin": "mix", "matrix": [[1, 0], [0, 1]]},
         "fixed": {"plugin": "gain", "locked": True}}
MAP = {"/1/fader1": "level/gain_db",
       "/1/fader2": {"to": "/trim/gain_db/2", "range": [6, -6], "from": [0, 127]},
       "/1/rotary": {"to": "tone/bands/1/hz", "range": [100, 10000]},
       "/1/even": {"to": "tone/bands/2/hz", "range": [1000, 3000], "curve": "linear"},
       "/1/toggle": "host/mute", "/1/push": {"to": "host/load", "value": "preset"},
       "/1/duck": {"to": "level/gain_db", "value": -60}, "/1/clear": "tone/reset"}


def near(*values):
    return pytest.approx(list(values), rel=1e-5, abs=1e-6)


@pytest.fixture
def host(cpu, cpu_rig):
    return cpu_rig.play(cpu.preset(NODES, inputs=2, osc={"map": MAP}))


def test_norm_raises_a_gain_without_limits_no_higher_than_unity(host):
    host.osc.send("/norm/trim/gain_db", 144 / 204, 0.5)
    for address, *positions in [("/norm/trim/gain_db", 1.0), ("/norm/trim/gain_db", 0.1, 0.72),
                                ("/norm/{trim}/gain_db/2", 1.0), ("/norm/both/matrix/1/2", 0.0)]:
        assert "only if its node has 'limits'" in host.osc.refused(address, *positions)
    assert host.osc.get("/trim/gain_db") == pytest.approx([0, -42], abs=1e-4)
    assert host.osc.get("/both/matrix/1") == [1, 0]


def test_norm_and_mapped_faders_follow_their_curves(host):
    for address, position, plain, value in [
            ("/norm/level/gain_db", 0.7, "/level/gain_db", -24), ("/norm/level/gain_db", 1, "/level/gain_db", 0),
            ("/norm/tone/bands/1/hz", 1 / 3, "/tone/bands/1/hz", 200), ("/norm/level/mute/2", 1.0, "/level/mute/2", 1),
            ("/1/fader1", 0.25, "/level/gain_db", -60), ("/1/fader2", 127, "/trim/gain_db/2", -6),
            ("/1/rotary", 0.5, "/tone/bands/1/hz", 1000), ("/1/even", 0.25, "/tone/bands/2/hz", 1500)]:
        host.osc.send(address, position)
        assert host.osc.get(plain) == near(value) and host.osc.get(address) == near(position)
    host.osc.send("/norm/level/gain_db", -3.0)
    assert host.osc.get("/level/gain_db") == [-80]
    assert "finite" in host.osc.refused("/norm/level/gain_db", float("nan"))
    assert "locked" in host.osc.refused("/norm/fixed/gain_db", 1.0)
    assert "no range" in host.osc.refused("/norm/tone/file", 1.0)
    host.osc.send("/norm/level/gain_db", 1.0)
    for button in ("/1/duck", "/1/clear", "/1/push"):
        host.osc.send(button, 1.0)
        host.osc.send(button, 0.0)
    assert [host.osc.expect("/host/done") for _ in range(2)] == [["/1/clear"], ["/1/push"]]
    assert host.osc.get("/level/gain_db") == [-60] and host.log.count("playing") == 2
    host.osc.command("/norm/tone/bands/2/type", 1.0)
    assert host.osc.get("/tone/bands/2/type") == ["lr-highpass"]


def test_a_buttons_value_is_written_as_in_a_node(cpu, cpu_rig):
    buttons = [("/level/mute", "true", 1), ("/level/gain_db", "-6 dB", -6), ("/host/mute", "on", 1),
               ("/tone/bands/1/type", "notch", "notch")]
    mapping = {f"/push{to}": {"to": to, "value": value} for to, value, _ in buttons}
    host = cpu_rig.play(cpu.preset(NODES, inputs=2, osc={"map": mapping}))
    for to, _, wanted in buttons:
        host.osc.send(f"/push{to}", 1.0)
        wait_until(lambda: host.osc.get(to) == [wanted], to)


def test_a_pad_gives_each_argument_to_its_own_mapping(cpu, cpu_rig):
    pads = {"/xy": ["tone/bands/1/hz", {"to": "trim/gain_db", "range": [-10, 10]}],
            "/levels": ["level/gain_db", "host/volume_db"], "/wide": ["level/gain_db", "trim/gain_db/3"]}
    host = cpu_rig.play(cpu.preset(NODES, inputs=2, osc={"map": pads}))
    pad = host.client()
    pad.command("/host/subscribe")
    pad.send("/xy", 1 / 3, 0.25)
    assert dict(pad.drain()).keys() == {"/tone/bands/1/hz", "/trim/gain_db"}  # and no echo
    assert host.osc.get("/tone/bands/1/hz") == near(200) and host.osc.get("/trim/gain_db") == [-5]
    assert host.osc.get("/xy") == near(1 / 3, 0.25)
    host.osc.send("/trim/gain_db/2", 5.0)
    assert pad.expect("/xy") == near(1 / 3, 0.75)
    host.osc.command("/host/volume_db", -72.0)
    assert pad.expect("/levels") == near(0.75, 0.5)
    assert "takes 2 numbers" in host.osc.refused("/xy", 0.5)
    assert "finite" in host.osc.refused("/levels", 0.0, float("nan"))
    assert "only 2 values" in host.osc.refused("/wide", 0.0, 0.0)
    assert host.osc.get("/level/gain_db") == [-20]


def test_a_fader_takes_a_gain_no_higher_than_0_db_or_the_presets_value(cpu, cpu_rig):
    nodes = {"low": {"plugin": "gain", "gain_db": -20}, "high": {"plugin": "gain", "gain_db": [9, 3]},
             "open": {"plugin": "gain", "limits": {"gain_db": [-144, 60]}}, "tone": NODES["tone"],
             "both": {"plugin": "mix", "matrix": [[0.5, 4], [-0.5, -2]]}}
    ends = {"low/gain_db": [-144, 0], "high/gain_db": [-144, 3], "high/gain_db/1": [-144, 9],
            "open/gain_db": [-144, 60], "tone/bands/1/gain_db": [-60, 0], "both/matrix/1/1": [0, 1],
            "both/matrix/1/2": [0, 4], "both/matrix/2/1": [0, -1], "both/matrix/2/2": [0, -2]}
    mapping = {f"/f/{to}": to for to in ends} | {"/wide": {"to": "low/gain_db", "range": [0, 12]}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=2, osc={"map": mapping}))
    host.osc.send("/wide", 1.0)
    host.osc.command("/host/reload")  # a value that carries over is not the preset's
    assert host.osc.get("/low/gain_db") == [12]
    for to, values in ends.items():
        for position, value in enumerate(values):
            host.osc.send(f"/f/{to}", float(position))
            assert host.osc.get(f"/{to}") == [value]


def test_each_surface_hears_all_but_its_own_finger(host):
    screen, other = host.client(), host.client()  # the first surface sends from host.osc, and listens on `screen`
    host.osc.send("/host/subscribe", screen.port)
    other.send("/host/subscribe")
    first = dict(other.drain())
    assert first["/1/fader1"] == near(0.75) and first["/tone/bands/2/hz"] == [1000]
    assert first["/both/matrix/2"] == [0, 1] and first["/1/toggle"] == [0] and "/norm/level/gain_db" not in first
    assert dict(screen.drain()).keys() == first.keys()

    host.osc.send("/1/fader1", 0.5)
    host.osc.command("/1/toggle", 1.0)
    assert screen.drain() == [("/level/gain_db", [-40]), ("/host/mute", [1])]
    assert other.drain() == [("/level/gain_db", [-40]), ("/1/fader1", [0.5]), ("/host/mute", [1]), ("/1/toggle", [1])]
    host.osc.get("/norm/trim/mute")
    assert dict(other.drain())["/norm/level/gain_db"] == [0.5]
    screen.drain()
    other.send("/norm/level/gain_db", 0.25)
    assert other.drain() == [("/level/gain_db", [-60]), ("/1/fader1", [0.25])]
    assert ("/norm/level/gain_db", [0.25]) in screen.drain()

    for port in range(30):
        host.osc.send("/host/subscribe", host.client().port)
    assert "32 subscribers" in host.osc.refused("/host/subscribe")


def test_patterns(host):
    for pattern, matches in [
            ("/*/gain_db", "level trim fixed"), ("/t*/gain_db", "trim"), ("/{fixed,lev,level}/gain_d?", "level fixed"),
            ("/[a-m]*[!d]/gain_db", "level"), ("/*e*e*/gain_db", "level"), ("/[tx-]rim/*_*", "trim")]:
        host.osc.send(pattern)
        assert [address for address, _ in host.osc.drain()] == [f"/{name}/gain_db" for name in matches.split()]
    host.osc.send("/*/gain_db", -7.0)
    host.osc.send("/tone/bands/*/gain_db", 3.0)
    host.osc.send("/both/matrix/*/[2]", 0.5)
    host.osc.send("/norm/tone/bands/{1,2}/hz", 1.0)
    assert [host.osc.get(f"/{name}/gain_db") for name in ("level", "trim", "fixed")] == [[-7], [-7], [0]]
    assert [host.osc.get(f"/tone/bands/2/{key}") for key in ("gain_db", "hz")] == [[3], [20000]]
    assert [host.osc.get(f"/both/matrix/{row}") for row in (1, 2)] == [[1, 0.5], [0, 0.5]]
    for pattern, saying in [("/*", "matches nothing"), ("/*/quit", "matches nothing"), ("/f*/mute", "locked"),
                            ("/[level/mute", "not closed"), ("/tone/bands/*/order", "only live keys"),
                            ("/" + "*a" * 100 + "/mute", "matches nothing"), ("/*/*b" + "{,*}" * 50 + "/x", "nothing")]:
        assert saying in host.osc.refused(pattern, 1)


def test_a_pattern_over_a_huge_node_is_refused_and_changes_nothing(cpu, cpu_rig):
    np.save(cpu.folder / "zeros.npy", np.zeros(20000))
    nodes = {"ramps": {"plugin": "accumulator", "lanes": 20000, "increment": "zeros.npy"}}
    host = cpu_rig.play(cpu.preset(nodes, output="ramps.1"), period=1024)
    assert "too many addresses" in host.osc.refused("/ramps/increment/*", 1.0)
    assert host.osc.get("/ramps/increment") == [0]


@pytest.mark.threads
def test_a_bundle_lands_in_one_period_or_not_at_all(wj, rig):
    host = rig.play(wj.preset({name: {"plugin": "gain", "from": "in"} for name in "ab"}, inputs=1, output=["a", "b"]),
                    period=64)
    with rig.recording(np.ones((1, 64)), 2, 2000) as result:
        for level in range(1, 60):
            both = [encode(f"/{name}/gain_db", -level / 2) for name in "ab"]
            filler = [encode("/a/mute", 0)] * 300
            host.osc.send_raw(bundle(both[0], bundle(*filler), both[1], at=time.time() + 0.002 * (level % 2)))
            host.osc.send_raw(bundle(encode("/a/gain_db", 9.0), encode("/host/mute", 1), encode("/b/gian", 0)))
            assert "no key 'gian'" in host.osc.expect("/host/error")[1]
            host.wait_for_periods(1)
    assert np.array_equal(*result[0]) and result[0].max() == 1 and 0 < result[0][0, -1] < 0.04


def test_time_tags_are_honoured_in_order_from_a_bounded_queue(host):
    listener = host.client()
    listener.command("/host/subscribe")
    start = time.time() + 0.2

    def step(number):
        return bundle(encode("/level/gain_db", -float(number)), at=start + number / 50)
    host.osc.send_raw(bundle(encode("/level/gain_db", -77.0), at=start + 3600))
    host.osc.send_raw(bundle(step(3), step(1), at=start - 100))
    for number in (4, 2):
        host.osc.send_raw(step(number))
    heard = []
    while len(heard) < 4:
        heard += listener.expect("/level/gain_db")
        assert time.time() > start - heard[-1] / 50 - 0.021
    assert sorted(heard) == [-4, -3, -2, -1] and host.osc.get("/level/gain_db") == heard[-1:]

    host.osc.send_raw(bundle(encode("/level/mute", 1), at=start + 25 * 3600))
    assert "25 hours ahead" in host.osc.expect("/host/error")[1]
    refusals = []
    for _ in range(20):
        host.osc.send_raw(bundle(*[encode("/level/mute", 1)] * 2500, at=start + 3600))
        refusals += host.osc.drain()
    assert 0 < len(refusals) < 20 and "too many bundles" in refusals[0][1][1] and host.osc.get("/level/mute") == [0]


@pytest.mark.parametrize("are_bundled", [False, True])
def test_two_faders_on_fixed_keys_end_at_their_last_values(cpu, cpu_rig, are_bundled):
    host = cpu_rig.play(cpu.preset({name: {"plugin": "limiter"} for name in "ab"}, inputs=1))
    host.process.send_signal(signal.SIGSTOP)  # so that the values outrun the loader on any machine
    for step in range(65):
        pair = [encode(f"/{name}/lookahead_ms", 1 + step / 64) for name in "ab"]
        for packet in [bundle(*pair)] if are_bundled else pair:
            host.osc.send_raw(packet)
    host.process.send_signal(signal.SIGCONT)
    reasons = {values[1] for _, values in [host.osc.receive() for _ in range(130)] if len(values) > 1}
    assert reasons == {"a later value took its place"} and "took its place" not in host.log
    assert host.osc.get("/a/lookahead_ms") == host.osc.get("/b/lookahead_ms") == [2]


def test_a_long_run_of_timed_steps_holds_up_nothing_else(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"level": {"plugin": "gain"}, "levels": {"plugin": "meter"}}, inputs=1))
    host.osc.command("/host/subscribe")
    start = time.time() + 0.5
    steps = [encode("/level/mute"), *[encode("/level/invert", 0)] * 1200, encode("/level/gain_db")]
    packet = bundle(*[bundle(step, at=start + number / 1e6) for number, step in enumerate(steps)])
    for _ in range(2):
        host.osc.send_raw(packet)
    host.osc.drain()
    if time.time() > start - 0.01:
        pytest.skip("the machine was too busy to send the bundles before their time")
    host.osc.expect("/level/mute")
    assert "/levels/peak_db" in list(iter(lambda: host.osc.receive()[0], "/level/gain_db"))


def test_only_a_cue_that_fires_turns_the_rest_of_its_bundle_to_the_scene(cpu, cpu_rig):
    cpu.preset({"other": {"plugin": "gain"}}, "scene.yaml", inputs=2)
    host = cpu_rig.play(cpu.preset(NODES, inputs=2, osc={"map": {"/1/go": "host/go"}}, scenes="any"))
    host.osc.send_raw(bundle(encode("/host/go", 0), encode("/trim/gain_db", -2.0), encode("/trim/gian", 0)))
    assert "no key 'gian'" in host.osc.expect("/host/error")[1] and host.osc.get("/trim/gain_db") == [0]
    host.osc.command("/host/prepare", "scene")
    host.osc.send_raw(bundle(encode("/1/go", 1), encode("/other/gain_db", -3.0)))
    assert host.osc.expect("/host/done") == ["/1/go"] and host.osc.get("/other/gain_db") == [-3]


def test_bad_packets_and_strangers_are_counted_and_dropped(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(NODES, inputs=2), "--allow", "127.0.0.0/30", "--allow", "::1,10.1.2.3")
    good = deep = encode("/level/gain_db", -1.0)
    for _ in range(9):
        deep = bundle(deep)
    bad = [good[:-4], good[:-1], bundle(good, good)[:-4], deep, encode("/" + "x" * 300),
           encode("/level/mute", *[0] * 9000)]
    for packet in bad:
        host.osc.send_raw(packet)
    stranger, friend = (osc.Client(host.port, address) for address in ("127.0.0.4", "127.0.0.3"))
    with stranger.socket, friend.socket:
        stranger.send_raw(good)
        assert friend.get("/level/gain_db") == [-20]
        assert friend.status()["osc"] == {"received": len(bad) + 2, "malformed": len(bad), "denied": 1}


@pytest.mark.parametrize("mapping, saying", [
    ({"fader": "level/gain_db"}, "not a plain OSC address"), ({"/host/go": "level/mute"}, "warpjack's own"),
    ({"/f": "level/gain_bd"}, "did you mean 'gain_db'"), ({"/f": "fixed/mute"}, "locked"),
    ({"/f": "tone/bands"}, "such as bands/1/type"), ({"/f": "host/lod"}, "did you mean '/host/load'"),
    ({"/f": {"to": "level/mute", "from": [1, 1]}}, "two different ends"),
    ({"/f": {"to": "level/gain_db", "value": "loud"}}, "a number of dB"), ({"/f": "fixed/reset"}, "locked"),
    ({"/f": {"to": "host/go", "range": [0, 5000]}}, "for faders"),
    ({"/f": {"to": "level/gain_db", "curve": "log"}}, "goes to -80"),
    ({"/f": {"range": [0, 1]}}, "'to' is missing"), ({"/f": "host/status"}, "only asks"),
    ({"/f": []}, "one for each argument"), ({"/f": ["level/gain_db", "host/go"]}, "/host/go is not one"),
    ({"/f": ["level/gain_db", "tone/bands/1/type"]}, "only faders on live keys")])
def test_a_bad_map_is_refused(cpu, mapping, saying):
    cpu.refuses("check", cpu.preset(NODES, inputs=2, osc={"map": mapping}), saying=["preset.yaml:", saying])


@pytest.mark.parametrize("network", ["10.0.0.0/33", "localhost", "10.0.0.1,", "::/129"])
def test_a_bad_network_is_refused(cpu, network):
    cpu.refuses("run", "preset.yaml", "--allow", network, saying="--allow takes a network")


def lines_of(rig, *command):
    """Starts a program, and returns a function that gives its output so far."""
    path = rig.program.folder / "heard.txt"
    rig.spawn([str(word) for word in command], stdout=rig.enter_context(path.open("w")), stderr=subprocess.STDOUT)
    return path.read_text


@pytest.mark.skipif(not shutil.which("oscdump"), reason="liblo's tools are not installed")
def test_liblos_tools(host, cpu_rig):
    port = cpu_rig.free_port()
    heard = lines_of(cpu_rig, "oscdump", "-L", port)

    def send(*message):
        cpu_rig.tool("oscsend", "127.0.0.1", host.port, *message)
    wait_until(lambda: send("/host/subscribe", "i", port) or "/host/done" in heard(), "oscdump")
    send("/norm/{level,trim}/gain_db", "d", 0.5)
    send("/trim/mute", "T")
    wait_until(lambda: "/trim/mute i 1" in heard(), "the feedback")
    assert "/level/gain_db f -40.000000" in heard() and "/1/fader1 f 0.500000" in heard()


PATCH = """#N canvas 0 0 600 400 12;
#X obj 0 0 loadbang;
#X msg 0 30 connect 127.0.0.1 PORT;
#X msg 0 60 set host subscribe \\, list 1 \\, set norm tone bands 2 hz \\, list 1 \\, set level gain_db \\, list -6.5;
#X obj 0 90 oscformat;
#X obj 0 120 list prepend send;
#X obj 0 150 list trim;
#X obj 0 180 netsend -u -b;
#X obj 0 210 oscparse;
#X obj 0 240 print heard;
#X connect 0 0 1 0; #X connect 0 0 2 0; #X connect 1 0 6 0; #X connect 2 0 3 0; #X connect 3 0 4 0;
#X connect 4 0 5 0; #X connect 5 0 6 0; #X connect 6 1 7 0; #X connect 7 0 8 0;
"""


@pytest.mark.skipif(not shutil.which("pd"), reason="Pure Data is not installed")
def test_pure_data(host, cpu, cpu_rig):
    (cpu.folder / "surface.pd").write_text(PATCH.replace("PORT", str(host.port)))
    heard = lines_of(cpu_rig, "pd", "-nogui", "-noaudio", "-nomidi", "-nrt", "-noprefs", "-stderr", "surface.pd")
    wait_until(lambda: host.osc.get("/level/gain_db") == [-6.5], "Pure Data's value")
    host.osc.send("/trim/gain_db", 1.5, -2.0)
    wait_until(lambda: "trim gain_db 1.5 -2" in heard(), "the feedback")
    assert "tone bands 2 hz 20000" in heard() and "tone bands 1 type peak" in heard() and "error" not in heard()


@pytest.mark.full
def test_a_flood_leaves_memory_flat_and_the_last_value_in_force(wj, rig):
    """20,000 messages a second for 30 s, against a real deadline. It prints the late periods."""
    rig.start_server(64, synchronous=False)
    host = rig.launch(wj.preset(NODES, inputs=2), "--state", "state.json")
    host.wait_for_sound()
    host.osc.send("/host/subscribe", host.client().port)
    sizes, start = [], time.monotonic()
    for count in range(600_000):
        while count % 20 == 0 and time.monotonic() < start + count / 20_000:
            time.sleep(0.0002)
        host.osc.send(["/tone/bands/1/hz", "/norm/trim/gain_db", "/level/gain_db"][count % 3], -(count % 997) / 16)
        if count % 100_000 == 99_999:
            sizes.append(host.resident_kb())
    seconds = time.monotonic() - start
    assert host.osc.get("/level/gain_db") == [-(599_999 % 997) / 16] and sizes[-1] - sizes[0] < 500
    print(f"{seconds:.1f} s, resident kB {sizes}, {host.osc.status()}")
