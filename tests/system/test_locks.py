"""Neither the network nor the state file can change the starting preset's locked nodes, or where they lead."""

import copy
import json

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support import osc
from support.program import wait_until
from support.signals import RATE, tone

GAIN = {"plugin": "gain"}
STATE = ("--state", "state.json")
PORTS = ["system:playback_1", "system:playback_2"]


def band(kind, **keys):
    return {"plugin": "eq", "from": "volume", "locked": True, "bands": {"type": f"lr-{kind}pass", "hz": 2000}, **keys}


CROSSOVER = {"volume": GAIN, "low": band("low"), "high": band("high"),
             "trim": {**GAIN, "from": ["low", "high"]}, "safety": {"plugin": "limiter", "locked": True}}


def but(**changes):
    """The crossover with some keys changed, and with nodes added or, for None, left out."""
    nodes = copy.deepcopy(CROSSOVER)
    for name, keys in changes.items():
        nodes[name] = keys and {**nodes.get(name, {}), **keys}
    return {name: keys for name, keys in nodes.items() if keys}


# Scenes that must be refused: their nodes, their other keys, and a part of the reason.
FORBIDDEN = [
    (but(trim={"from": ["high", "low"]}), {}, "what goes into the locked node 'safety'"),
    (but(trim={"from": ["low", "volume"]}), {"output": "safety"}, "what goes into the locked node 'safety'"),
    (but(trim={"plugin": "mix", "matrix": [[1, 0], [1, 0]]}), {}, "what goes into the locked node 'safety'"),
    (but(high=band("low"), low=band("high")), {}, "the locked key low/bands"),
    (but(high={"bypass": True}), {}, "the locked key high/bypass"),
    (but(high={"locked": False}), {}, "lacks the locked eq 'high'"),
    (but(safety={"ceiling_db": 0.5}), {}, "the locked key safety/ceiling_db"),
    (but(safety=None), {}, "lacks the locked limiter 'safety'"),
    (but(volume={"from": ["in", "in"]}), {}, "the channels of the locked node 'low'"),
    (but(loud={**GAIN, "gain_db": 40}), {}, "the locked nodes to out_1"),
    (CROSSOVER, {"output": ["volume", "volume"]}, "the locked nodes to out_1"),
    (CROSSOVER, {"output": ["safety.2", "safety.1"]}, "the locked nodes to out_1"),
    (CROSSOVER, {"output": ["safety.1"]}, "the locked nodes to out_2"),
    (CROSSOVER, {"output": ["safety", "safety.1"]}, "the locked nodes to out_3"),
    (CROSSOVER, {"connect": {"out": PORTS[::-1]}}, "connections of the locked nodes, at out_1"),
    (CROSSOVER, {"output": ["safety", "volume"], "connect": {"out": [*PORTS, PORTS[1]]}}, "at out_3"),
    (CROSSOVER, {"output": ["safety", "volume"], "connect": {"out": [*PORTS, "dummy_pcm:dummy:in2"]}}, "at out_3"),
    (but(trim={"plugin": "eq", "bands": {"hz": 100}}), {}, "what goes into the locked node 'safety'"),
    (but(trim={"plugin": "convolve", "noise": {"seconds": 0.01}}), {}, "what goes into the locked node 'safety'"),
]
ALLOWED = [
    (but(volume={"gain_db": -3}, trim={"gain_db": [-1, -2]}), {}),
    ({"tone": {"plugin": "eq", "bands": {"hz": 300}}, **but(trim={"plugin": "delay"}, level={"plugin": "meter"})}, {}),
    (CROSSOVER, {"output": ["safety", "volume"]}),
    (but(volume={"locked": True}), {}),
    (CROSSOVER, {"connect": {"out": PORTS}}),
]


def start(program, rig, *arguments, **top):
    return rig.play(program.preset(CROSSOVER, inputs=1, connect={"out": PORTS}, **top), *arguments)


def write_scenes(program, kind, scenes):
    return [program.preset(nodes, name=f"{kind}{i}.yaml", inputs=1, **top).name
            for i, (nodes, top, *_) in enumerate(scenes)]


def test_a_scene_may_change_all_but_the_locked_nodes_and_their_ports(cpu, cpu_rig):
    host = start(cpu, cpu_rig)
    for name, (_, _, saying) in zip(write_scenes(cpu, "bad", FORBIDDEN), FORBIDDEN):
        for address in ["/host/load", "/host/prepare"]:
            assert saying in host.osc.refused(address, name)
    for name in write_scenes(cpu, "good", ALLOWED):
        host.osc.command("/host/load", name)
        assert "locked" in host.osc.refused("/host/load", "bad0"), "the locks hold from any scene"


def limited(highest=-10, boost=6, **volume):
    return {"volume": {**GAIN, "gain_db": -20, "limits": {"gain_db": [-80, highest]}, **volume},
            "room": {"plugin": "eq", "bands": {"hz": 80}, "limits": {"bands": {"gain_db": [-6, boost]}}}}


def highest_values(host):
    addresses = ["/volume/gain_db", "/room/bands/1/gain_db", "/volume/bypass"]
    for address, value in zip(addresses, [20, 20, 1]):
        host.osc.send(address, value)
    return [host.osc.get(address)[0] for address in addresses]


def test_the_limits_of_the_starting_preset_hold_in_every_scene_until_it_is_edited(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(limited(), inputs=1), *STATE)
    cpu.preset({"volume": {**GAIN, "gain_db": -20}}, name="other.yaml", inputs=1)
    for nodes in [limited(gain_db=-5, limits={}), limited(bypass=True), {"volume": GAIN},
                  limited(gain_db=0, limits={"gain_db": [-5, 0]})]:
        cpu.preset(nodes, name="scene.yaml", inputs=1)
        assert "the limits that the starting preset gives volume" in host.osc.refused("/host/load", "scene")
    for nodes, highest in [(limited(-15, 3), [-15, 3, 0]), (limited(limits={}), [-10, 6, 0]),
                           (limited(boost=9, limits={"gain_db": [-90, 9], "bypass": [0, 1]}), [-10, 6, 0])]:
        cpu.preset(nodes, name="scene.yaml", inputs=1)
        for name in ["other", "scene"]:
            host.osc.command("/host/load", name)
        assert highest_values(host) == highest
    host.quit()
    host = cpu_rig.play("preset.yaml", *STATE)
    assert "scene.yaml as" in host.log and highest_values(host) == [-10, 6, 0]
    for top, highest in [({}, [-3, 6, 0]), ({"scenes": "any"}, [9, 9, 1])]:
        cpu.preset(limited(-3), inputs=1, **top)
        for name in ["preset", "scene"]:
            host.osc.command("/host/load", name)
        assert highest_values(host) == highest


QUIET = {**GAIN, "gain_db": -20, "limits": {"gain_db": [-80, -20]}}
HUM = {"plugin": "oscillator"}
DESK = {"mic": {**QUIET, "from": "in.1"}, "hum": HUM, "bed": QUIET,
        "music": {**GAIN, "from": "in.2", "limits": {"gain_db": [-80, 0]}},
        "volume": {**QUIET, "from": ["mic", "bed", "music"]}}


def test_a_scene_must_play_through_each_node_whose_limits_hold_the_sound_back(cpu, cpu_rig):
    def desk(*sources, **nodes):
        volume = {**QUIET, "from": list(sources or DESK["volume"]["from"])}
        return {name: keys for name, keys in {**DESK, "volume": volume, **nodes}.items() if keys}

    forbidden = [(desk(volume=None), {"output": ["mic", "bed"]}, "through the gain named volume"),
                 (desk(volume=None, level={**GAIN, "from": ["mic", "bed"]}), {}, "through the gain named volume"),
                 (desk(volume={"plugin": "delay", "from": ["mic", "bed"]}), {}, "through the gain named volume"),
                 (desk("in.1", "bed"), {}, "not play through the gain named mic"),
                 (desk("mic", "bed", "in"), {}, "round the gain named mic"),
                 (desk("mic", "bed", "hum"), {}, "round the gain named bed"),
                 (desk(beep=HUM), {"output": ["volume", "beep"]}, "round the gain named volume")]
    allowed = [(desk("bed", "mic", "in.2", music=None), {}), (desk(tone={"plugin": "eq", "bands": {"hz": 80}}), {}),
               ({"beep": HUM, **desk("mic", "bed", "music", "beep")}, {})]
    for kind, scenes in ("bad", forbidden), ("good", allowed):
        for i, (nodes, top, *_) in enumerate(scenes):
            cpu.preset(nodes, name=f"{kind}{i}.yaml", inputs=2, **{"output": list(nodes)[-1], **top})
    host = cpu_rig.play(cpu.preset(DESK, inputs=2), *STATE)
    for i in range(len(allowed)):
        host.osc.command("/host/load", f"good{i}")
    for i, (*_, saying) in enumerate(forbidden):
        for address in ["/host/load", "/host/prepare"]:
            assert saying in host.osc.refused(address, f"bad{i}")
    cpu.preset(DESK, inputs=2, scenes="any")
    for name in ["preset", "bad1"]:
        host.osc.command("/host/load", name)
    host.quit()
    host = cpu_rig.play(cpu.preset(DESK, inputs=2), *STATE)
    assert "without the scene" in host.log and host.osc.get("/volume/gain_db") == [-20]


@pytest.mark.parametrize("node, holding, free", [
    ({"plugin": "filter", "type": "highpass"}, {"hz": [1000, 4000], "bypass": [0, 0]}, {"hz": [1000, 4000]}),
    ({"plugin": "mix", "matrix": [[0.1]]}, {"matrix": [0, 0.1]}, {"matrix": [0, 1]}),
    ({"plugin": "gain", "gain_db": -30}, {"gain_db": [-80, -20]}, {"gain_db": [-80, -20], "bypass": [0, 1]})])
def test_a_scene_may_drop_a_node_whose_limits_hold_nothing_back(cpu, cpu_rig, node, holding, free):
    cpu.preset({"level": GAIN}, name="scene.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"guard": {**node, "limits": holding}}, inputs=1))
    assert f"not play through the {node['plugin']} named guard" in host.osc.refused("/host/load", "scene")
    cpu.preset({"guard": {**node, "limits": free}}, inputs=1)
    for name in ["preset", "scene"]:
        host.osc.command("/host/load", name)


def test_ports_that_are_connected_by_hand_stay_so(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(CROSSOVER, inputs=1))
    cpu.preset(CROSSOVER, name="wired.yaml", inputs=1, connect={"out": PORTS})
    assert "connections of the locked nodes" in host.osc.refused("/host/load", "wired")


def test_free_outputs_may_trade_the_ports_that_the_starting_preset_gave_them(cpu, cpu_rig):
    def write(name, *phones):
        return cpu.preset(CROSSOVER, name=name, inputs=1, output=["safety", "volume", "volume"],
                          connect={"out": [*PORTS, *phones]})
    write("swapped.yaml", "phones:right", "phones:left")
    write("other.yaml", "phones:left", "amplifier:left")
    host = cpu_rig.play(write("preset.yaml", "phones:left", "phones:right").name)
    host.osc.command("/host/load", "swapped")
    assert "at out_4" in host.osc.refused("/host/load", "other")


def test_a_scene_cannot_change_the_midi_that_a_locked_node_hears(cpu, cpu_rig):
    def write(name, semitones=7, **hears):
        synth = {"plugin": "oscillator", "voices": 2, "locked": True, **hears}
        filters = {each: {"plugin": "transpose", "semitones": semitones} for each in ("up", "other")}
        return cpu.preset({**filters, "synth": synth}, f"{name}.yaml").name
    host = cpu_rig.play(write("preset", midi_from="up", midi_channel=2))
    for hears, key in [({"midi_from": "other", "midi_channel": 2}, "midi_from"), ({"midi_channel": 2}, "midi_from"),
                       ({"midi_from": "up", "midi_channel": 3}, "midi_channel"), ({"midi_from": "up"}, "midi_channel")]:
        assert f"the locked key synth/{key}" in host.osc.refused("/host/load", write("bad", **hears))
    host.osc.command("/host/load", write("good", 12, midi_from="up", midi_channel=2))


def test_scenes_any_lifts_the_rule(cpu, cpu_rig):
    host = start(cpu, cpu_rig, scenes="any")
    assert "is locked" in host.osc.refused("/high/bypass", 1)
    for name in write_scenes(cpu, "bad", FORBIDDEN):
        host.osc.command("/host/load", name)
    cpu.refuses("check", cpu.preset(CROSSOVER, inputs=1, scenes="all"), saying="write 'scenes: any'")


def test_locked_files_are_the_same_files_from_any_folder(cpu, cpu_rig):
    def write(name, ir):
        return cpu.preset({"fir": {"plugin": "convolve", "ir": ir, "locked": True}}, name=name, inputs=1)
    (cpu.folder / "scenes").mkdir()
    for name in ["h48000.wav", "scenes/h48000.wav"]:
        wavfile.write(cpu.folder / name, RATE, np.float32([1, -1]))
    write("scenes/same.yaml", "../h{rate}.wav")
    write("scenes/other.yaml", "h{rate}.wav")
    cpu.preset({"wire": GAIN}, name="wire.yaml", inputs=1)
    host = cpu_rig.play(write("preset.yaml", "h{rate}.wav").name)
    host.osc.command("/host/load", "scenes/same")
    assert "the locked key fir/ir" in host.osc.refused("/host/load", "scenes/other")
    assert "lacks the locked convolve 'fir'" in host.osc.refused("/host/load", "wire")


def test_locks_hold_a_port_that_is_named_like_a_run(cpu, cpu_rig):
    def write(name, out, width=1):
        return cpu.preset({"g": {**GAIN, "locked": True}}, name=name, inputs=1, output=["g"] + ["in"] * (width - 1),
                          connect={"out": out})
    write("same.yaml", "desk:Line 1-2")
    write("first.yaml", "desk:Line 1")
    write("run.yaml", "desk:Line 1-2", width=2)
    host = cpu_rig.play(write("preset.yaml", "desk:Line 1-2"))
    host.osc.command("/host/load", "same")
    for scene in ["first", "run"]:
        assert "the connections of the locked nodes" in host.osc.refused("/host/load", scene)


def write_player(program, **top):
    for name, channels in [("mono.wav", 1), ("other.wav", 1), ("stereo.wav", 2)]:
        wavfile.write(program.folder / name, RATE, np.float32(tone(channels).T))
    return program.preset({"music": {"plugin": "play", "file": "mono.wav", "loop": True}, **CROSSOVER}, **top)


def test_a_file_cannot_widen_the_locked_nodes(cpu, cpu_rig):
    host = cpu_rig.play(write_player(cpu))
    assert "the channels of the locked node 'low'" in host.osc.refused("/music/file", "stereo.wav")
    host.osc.command("/music/file", "other.wav")


@pytest.mark.parametrize("again", ["restart", "reload"])
def test_nor_can_a_file_that_was_kept_from_before_the_locks(cpu, cpu_rig, again):
    host = cpu_rig.play(write_player(cpu, scenes="any"), *STATE)
    host.osc.send("/volume/gain_db", -9)
    host.osc.command("/music/file", "stereo.wav")
    preset = write_player(cpu)
    if again == "restart":
        host.quit()
        host = cpu_rig.play(preset, *STATE)
    else:
        host.osc.command("/host/reload")
    assert "the channels of the locked node 'low'" in host.log
    assert host.osc.get("/music/file")[0].endswith("mono.wav") and host.osc.get("/volume/gain_db") == [-9]


def test_set_is_the_owners_word(cpu, cpu_rig):
    host = cpu_rig.play(write_player(cpu), "--set", "music/file=stereo.wav")
    host.osc.command("/host/reload")
    assert host.osc.get("/music/file")[0].endswith("stereo.wav")
    assert "locked" in host.osc.refused("/music/file", "mono.wav")


@pytest.mark.parametrize("scene", ["bad0.yaml", "good0.yaml"])
def test_the_state_files_scene_is_held_to_the_locks_and_their_connections(cpu, cpu_rig, scene):
    write_scenes(cpu, "bad", FORBIDDEN)
    write_scenes(cpu, "good", ALLOWED)
    state = {"version": 1, "preset": "preset.yaml", "scene": scene, "mute": False, "nodes": {}}
    (cpu.folder / "state.json").write_text(json.dumps(state))
    host = start(cpu, cpu_rig, *STATE)
    assert host.osc.status()["preset"].endswith("preset.yaml" if scene == "bad0.yaml" else scene)
    assert cpu_rig.tool("jack_lsp", "-c", "warpjack:out").split()[1::2] == PORTS


def test_the_edited_starting_preset_brings_its_own_locks(cpu, cpu_rig):
    host = start(cpu, cpu_rig)
    edited = but(high={"bands": {"type": "lr-highpass", "hz": 3000}})
    cpu.preset(CROSSOVER, name="old.yaml", inputs=1)
    for name in ["preset.yaml", "new.yaml"]:
        cpu.preset(edited, name=name, inputs=1)
    assert "high/bands" in host.osc.refused("/host/load", "new")
    host.osc.command("/host/reload")
    host.osc.command("/host/load", "new")
    assert "high/bands" in host.osc.refused("/host/load", "old")


def test_a_prepared_copy_of_the_starting_preset_does_not_bring_back_its_old_locks(cpu, cpu_rig):
    host = start(cpu, cpu_rig)
    host.osc.command("/host/prepare", "preset")
    cpu.preset(but(high={"bands": {"type": "lr-highpass", "hz": 3000}}), inputs=1)
    host.osc.command("/host/reload")
    assert "no scene is prepared" in host.osc.refused("/host/go") and host.osc.get("/high/bands/1/hz") == [3000]


def play_locked_files(program, rig):
    np.savetxt(program.folder / "h.txt", [0.5, 0])
    np.save(program.folder / "m.npy", [[0.5]])
    return rig.play(program.preset({"pre": {"plugin": "delay"},
                                    "fir": {"plugin": "convolve", "ir": "h.txt", "locked": True},
                                    "m": {"plugin": "mix", "matrix": "m.npy", "locked": True}}, inputs=1))


def gain_of(rig):
    return rig.loop(np.ones((1, 9600)), 1, 9600)[0, -1]


def test_an_edited_file_of_a_locked_node_waits_for_a_reload(cpu, cpu_rig):
    host = play_locked_files(cpu, cpu_rig)
    np.savetxt(cpu.folder / "h.txt", [1, 0])
    host.osc.send("/pre/delay_ms", 5000)  # the node outgrows its lines, and asks to be built again
    host.wait_for_log("cannot build a node again")
    host.osc.send("/pre/delay_ms", 0)
    assert "h.txt has changed" in host.osc.refused("/pre/max_ms", 2) and gain_of(cpu_rig) == pytest.approx(0.25)
    host.osc.command("/host/reload")
    host.osc.command("/pre/max_ms", 2)
    assert gain_of(cpu_rig) == pytest.approx(0.5)


def test_it_does_not_keep_the_rig_from_following_jack(cpu, cpu_rig):
    host = play_locked_files(cpu, cpu_rig)
    np.save(cpu.folder / "m.npy", [[0.25]])
    cpu_rig.tool("jack_bufsize", 128)
    host.wait_for_log("period 128")
    assert "has been edited" in host.log and gain_of(cpu_rig) == pytest.approx(0.125)


def test_watch_takes_new_values_but_no_preset_that_was_cut_short(cpu, cpu_rig):
    host = start(cpu, cpu_rig, "--watch")
    cpu.preset(but(high={"bands": {"type": "lr-highpass", "hz": 3000}}), inputs=1)
    wait_until(lambda: host.osc.get("/high/bands/1/hz") == [3000], "the edit")
    cpu.preset({"volume": GAIN}, inputs=1)
    host.wait_for_log("needs SIGHUP.*lacks the locked")
    assert host.log.count("playing") == 2
    host.osc.command("/host/reload")


@pytest.mark.parametrize("keys, tells", [({}, True), ({"file_rate_hz": RATE}, False)])
def test_check_tells_of_a_locked_response_that_states_no_rate(cpu, keys, tells):
    np.save(cpu.folder / "h.npy", [1.0, -1.0])
    preset = cpu.preset({"fir": {"plugin": "convolve", "ir": "h.npy", "locked": True, **keys}}, inputs=1)
    assert ("file_rate_hz would lock" in cpu.run("check", preset).stderr) == tells


@pytest.mark.parametrize("nodes, top, warns", [
    (CROSSOVER, {}, False),
    ({"pan": {"plugin": "mix", "from": ["in", "in"], "matrix": [[1, 1]]}, **CROSSOVER}, {}, False),
    (but(trim={"plugin": "mix", "matrix": [[1, 0], [0, 1]]}), {}, True),
    (but(trim={"plugin": "mix", "from": ["high", "in"], "matrix": [[1, 0]]}, low=None), {}, True),
    (but(trim={"plugin": "convolve", "noise": {"seconds": 0.01}}), {}, True),
    (but(trim={"plugin": "mix", "matrix": [[1, 0], [0, 1]], "locked": True}), {}, False),
    (but(trim={"plugin": "mix", "matrix": [[1, 0], [0, 1]]}), {"scenes": "any"}, False)])
def test_check_warns_of_an_unlocked_node_that_could_reroute_a_locked_one(cpu, nodes, top, warns):
    assert ("trim is not locked" in cpu.run("check", cpu.preset(nodes, inputs=1, **top)).stderr) == warns


def bass_of(heard):
    return np.abs(signal.sosfilt(signal.butter(4, 200, fs=RATE, output="sos"), heard)).max(axis=1)


ECHO = {"plugin": "delay", "delay_ms": 300}


def moved(**keys):
    return [{"echo": {**ECHO, **keys}, **but(volume={"from": "echo"})},
            {**but(trim={"from": ["low", "echo"]}), "echo": {**ECHO, "from": "high", **keys}}]


def shifted(first, last, channel):
    return {**but(trim={"from": ["low", f"echo.{channel}"]}), "two": {**GAIN, "from": ["volume", "volume"]},
            "echo": {**ECHO, "from": [first, "high", last]}}


@pytest.mark.parametrize("scenes", [moved(), moved(locked=True),
                                    [shifted("two", "volume", 3), shifted("volume", "two", 2)]])
def test_a_node_that_moves_behind_the_crossover_brings_no_bass_with_it(wj, rig, scenes):
    before, behind = write_scenes(wj, "scene", [(nodes, {"output": "safety"}) for nodes in scenes])
    host = rig.play(wj.preset(CROSSOVER, inputs=1))
    host.osc.command("/host/load", before)
    with rig.recording(tone(), 2, 24000) as result:
        host.wait_for_periods(100)
        host.osc.command("/host/load", behind)
    woofer, tweeter = bass_of(result[0])
    assert woofer > 0.1 and tweeter < 1e-3


def random_scene(random):
    """The crossover, with nodes that have a memory put in at random places, under names that others use too."""
    extras = [GAIN, {**ECHO, "delay_ms": 40}, {**ECHO, "delay_ms": 40, "locked": True}, {"plugin": "meter"},
              {"plugin": "convolve", "noise": {"seconds": 0.03, "seed": int(random.integers(3))}, "gain_db": -20}]
    nodes, names = {}, iter(random.permutation(["a", "b", "c"]))

    def perhaps_behind(source):
        if random.random() < 0.4:
            return source
        name = next(names)
        nodes[name] = {**extras[random.integers(len(extras))], "from": source}
        return name

    nodes["volume"] = {**GAIN, "from": perhaps_behind("in")}
    nodes.update(low=CROSSOVER["low"], high=CROSSOVER["high"])
    bands = [perhaps_behind("low"), perhaps_behind("high")]
    nodes.update(trim={**GAIN, "from": bands[::random.choice([1, 1, 1, -1])]}, safety=CROSSOVER["safety"])
    return nodes, {}


def random_message(random, scenes):
    def pick(*choices):
        return choices[random.integers(len(choices))]
    node = pick(*CROSSOVER, "*", "{low,high}", "norm/high", "norm/*")
    key = pick("bypass", "reset", "mute", "locked", "from", "bands/1/hz", "bands/*/type", "file", "ceiling_db", "link")
    return pick(osc.encode(f"/{node}/{key}", pick(0, 1, 20.0, "peak", scenes[0])),
                osc.encode(pick("/volume/gain_db", "/trim/gain_db/2"), float(random.uniform(-20, 0))),
                osc.encode(pick("/host/load", "/host/prepare"), pick(*scenes)),
                osc.encode(pick("/host/go", "/host/reload", "/volume/mute", "/trim/mute"), pick(0, 0, 1)))


@pytest.mark.threads
@pytest.mark.parametrize("seed", [1, 2])
def test_no_bass_reaches_the_tweeter_whatever_is_sent(wj, rig, seed):
    random = np.random.default_rng(seed)
    scenes = ["preset.yaml", *write_scenes(wj, "bad", FORBIDDEN), *write_scenes(wj, "good", ALLOWED),
              *write_scenes(wj, "random", [random_scene(random) for _ in range(60)])]
    host = start(wj, rig)
    sender = host.client()
    with rig.recording(tone(), 2, 4800) as result:
        for _ in range(60):
            for _ in range(4):
                messages = [random_message(random, scenes) for _ in range(random.integers(1, 4))]
                sender.send_raw(osc.bundle(*messages) if len(messages) > 1 else messages[0])
            host.osc.command("/host/reload")  # it takes its turn behind the loads
            host.wait_for_periods(2)
    woofer, tweeter = bass_of(result[0])
    assert woofer > 0.1 and tweeter < 1e-3
    assert host.log.count("playing") > 10 and host.log.count("forbid this") > 10


def test_a_limiter_with_limits_cannot_be_made_to_forget(cpu, cpu_rig):
    nodes = {"held": {"plugin": "limiter", "rms_db": -20, "limits": {"rms_db": [-40, -20]}},
             "free": {"plugin": "limiter"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1))
    assert "would get round them" in host.osc.refused("/held/reset")
    host.osc.command("/free/reset")
