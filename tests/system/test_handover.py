"""What is heard while one graph takes over from another: long filters, new connections and long cues."""

import signal

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import fftconvolve

from support import osc
from support.signals import RATE, accuracy_db, assert_no_click, cycle_peaks, noise, tone

GAIN = {"plugin": "gain"}
PERIODS_PER_S = RATE // 64


def write_pulse(program, name, at):
    wavfile.write(program.folder / name, RATE, np.eye(1, at + 1, at, np.float32)[0])


@pytest.mark.threads
def test_switching_between_equal_rooms_changes_nothing(wj, rig):
    room, x = noise(14400) * np.geomspace(0.02, 0.002, 14400, dtype=np.float32), noise(1, 4801, seed=2)
    for name in ["a.wav", "b.wav"]:
        wavfile.write(wj.folder / name, RATE, room)
    host = rig.play(wj.preset({"room": {"plugin": "convolve", "ir": "a.wav"}}, inputs=1), period=100)
    with rig.recording(x, 1, 19200) as result:
        for name in ["b.wav", "a.wav"]:
            host.osc.command("/room/ir", name)
    heard = result[0][0]
    assert accuracy_db(heard, fftconvolve(np.resize(x, len(heard)), np.float64(room))[:len(heard)]) > 100


@pytest.mark.threads
@pytest.mark.parametrize("lookahead_ms, peak_at, most_quiet_cycles", [(10, 24000, 0), (20, 72000, 12)])
def test_a_filter_that_peaks_late_leaves_no_silence(wj, rig, lookahead_ms, peak_at, most_quiet_cycles):
    """With another lookahead the change also goes through silence, for as long as that fade takes."""
    def write(ir, lookahead_ms):
        return wj.preset({"room": {"plugin": "convolve", "ir": ir},
                          "safety": {"plugin": "limiter", "lookahead_ms": lookahead_ms}}, inputs=1)
    write_pulse(wj, "now.wav", 0)
    write_pulse(wj, "late.wav", peak_at)
    host = rig.play(write("now.wav", 10))
    with rig.recording(tone(), 1, peak_at + 4800) as result:
        write("late.wav", lookahead_ms)
        host.osc.command("/host/reload")
    peaks = cycle_peaks(result[0][0, 960:])
    silent = np.count_nonzero(peaks == 0)  # the wait between the two fades is up to the machine
    assert np.count_nonzero(peaks < 0.499) - silent <= most_quiet_cycles
    assert silent <= (0.9 * peak_at / 480 if most_quiet_cycles else 0)
    assert_no_click(result[0][:, 960:])


@pytest.mark.parametrize("key, value, peak", [("gain_db", -40, 0.005), ("bypass", 1, 0.5)])
def test_a_new_filter_takes_over_with_the_values_that_were_set(wj, rig, key, value, peak):
    write_pulse(wj, "a.wav", 0)
    wavfile.write(wj.folder / "b.wav", RATE, np.eye(1, 4800, dtype=np.float32)[0] * (9 if key == "bypass" else 1))
    host = rig.play(wj.preset({"room": {"plugin": "convolve", "ir": "a.wav"}}, inputs=1))
    host.osc.send(f"/room/{key}", value)
    host.wait_for_periods(10)
    with rig.recording(tone(), 1, 4800) as result:
        host.osc.command("/room/ir", "b.wav")
    assert cycle_peaks(result[0][0]) == pytest.approx(peak, rel=1e-4)


@pytest.mark.parametrize("level_db, is_primed", [(-29, False), (-3, True), (3, True)])
def test_a_filter_is_primed_only_with_about_the_level_that_it_will_get(cpu, cpu_rig, level_db, is_primed):
    """Each filter makes up for the gain before it."""
    def write(level_db):
        wavfile.write(cpu.folder / f"{level_db}.wav", RATE, np.eye(1, 9601, 9600, "f")[0] * 10 ** (-level_db / 20))
        return cpu.preset({"pre": {**GAIN, "gain_db": level_db},
                           "room": {"plugin": "convolve", "ir": f"{level_db}.wav"}}, inputs=1)
    host = cpu_rig.play(write(0))
    with cpu_rig.recording(tone(), 1, 14400) as result:
        host.wait_for_periods(60)
        write(level_db)
        host.osc.command("/host/reload")
    peaks = cycle_peaks(result[0][0, 14400:])
    assert np.median(peaks[-5:]) == pytest.approx(0.5, rel=1e-3) and (peaks.min() > 0.3) == is_primed
    assert np.count_nonzero(peaks > 0.75) <= 3, "only while the gain glides down"


def test_a_level_that_is_turned_down_during_a_load_stays_down(cpu, cpu_rig):
    def write(name, ir, level_db):
        return cpu.preset({"room": {"plugin": "convolve", "ir": ir}, "down": {**GAIN, "gain_db": level_db},
                           "up": {**GAIN, "gain_db": level_db}}, name=name, inputs=1)
    write_pulse(cpu, "a.wav", 0)
    write_pulse(cpu, "b.wav", 24000)
    write("next.yaml", "b.wav", -3)
    host = cpu_rig.play(write("preset.yaml", "a.wav", -12))
    host.process.send_signal(signal.SIGSTOP)  # so that all three are there before the load begins
    for message in [("/host/load", "next"), ("/down/gain_db", -45), ("/up/gain_db", 0)]:
        host.osc.send(*message)
    host.process.send_signal(signal.SIGCONT)
    assert host.osc.expect("/host/done") == ["/host/load"]
    assert [host.osc.get(f"/{name}/gain_db") for name in ["down", "up"]] == [[-45], [-3]]


def test_values_are_heard_and_a_cue_does_not_wait_while_a_filter_is_primed(cpu, cpu_rig):
    """Priming this filter would take longer than the test is patient."""
    write_pulse(cpu, "a.wav", 0)
    wavfile.write(cpu.folder / "endless.wav", RATE, np.eye(1, 150 * RATE, dtype=np.float32)[0])
    cpu.preset({"other": GAIN}, name="next.yaml", inputs=1)
    nodes = {"room": {"plugin": "convolve", "ir": "a.wav"}, "level": GAIN}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1), period=2048)
    host.osc.command("/host/prepare", "next")
    host.osc.send("/room/ir", "endless.wav")
    host.osc.send("/level/gain_db", -20)
    host.wait_for_periods(3)
    assert cpu_rig.loop(np.ones((1, 4800)), 1, 4800)[0, -1] == pytest.approx(0.1, rel=1e-4)
    host.osc.send("/host/go")
    assert [host.osc.expect("/host/done") for _ in range(2)] == [["/room/ir"], ["/host/go"]]


@pytest.mark.threads
def test_no_scene_reaches_the_ports_of_another(wj, rig):
    """The loop records a second host, whose inputs stand for two loudspeakers. Each scene has its own sign."""
    def write(name, invert, port):
        nodes = {"one": {"plugin": "accumulator", "start": 1, "increment": 0, "limit": 9},
                 "sign": {**GAIN, "invert": invert}}
        return wj.preset(nodes, name=name, connect={"out": f"warpjack:in_{port}"})
    rig.play(wj.preset({"wire": GAIN}, name="speakers.yaml", inputs=2), "--backend", "cpu", period=64)
    write("second.yaml", True, 2)
    host = rig.play(write("first.yaml", False, 1), "--name", "player")
    with rig.recording([], 2, 4800) as result:
        for name in ["second", "first"] * 3 + ["second"]:
            host.osc.command("/host/load", name)
            host.wait_for_periods(60)
    first, second = result[0]
    assert (first.min(), first.max(), second.min(), second.max()) == (0, 1, -1, 0)
    assert np.abs(np.diff(result[0])).max() < 1.01 / 960
    assert "since the connections changed" in host.log


def test_a_scene_that_names_the_connections_in_force_needs_no_silence(cpu, cpu_rig):
    cpu.preset({"g": GAIN}, name="bare.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"g": GAIN}, inputs=1, connect={"out": "system:playback_1"}))
    for name in ["bare", "preset"]:
        host.osc.command("/host/load", name)
    assert "fade out" not in host.log and "system:playback_1" in cpu_rig.tool("jack_lsp", "-c", "warpjack:out_1")


LONG_CUES = {"through silence": {"level": GAIN, "more": GAIN},
             "a crossfade": {"level": {"plugin": "convolve", "ir": "wire.wav"}}}


@pytest.mark.threads
@pytest.mark.parametrize("scene, key, value", [("through silence", "mute", 1), ("through silence", "gain_db", -144),
                                               ("a crossfade", "gain_db", -144)])
def test_a_mute_is_heard_during_a_long_cue(wj, rig, scene, key, value):
    write_pulse(wj, "wire.wav", 0)
    wj.preset(LONG_CUES[scene], name="next.yaml", inputs=1)
    host = rig.play(wj.preset({"level": GAIN}, inputs=1), period=64)
    host.osc.command("/host/prepare", "next")
    host.osc.send("/host/go", 60000)
    host.osc.send(f"/level/{key}", value)
    host.osc.send(f"/level/{key}")
    assert [value] in iter(lambda: host.osc.receive()[1], None)
    host.wait_for_periods(PERIODS_PER_S // 10)
    assert host.osc.status()["periods"] < 30 * PERIODS_PER_S, "the cue is still going"
    assert np.abs(rig.loop(tone(), 1, 480)).max() < 1e-6


def test_a_level_that_is_meant_for_the_scene_does_not_raise_the_one_that_fades_out(cpu, cpu_rig):
    cpu.preset(LONG_CUES["through silence"], name="next.yaml", inputs=1)
    host = cpu_rig.play(cpu.preset({"level": {**GAIN, "gain_db": -40}}, inputs=1), period=64)
    host.osc.command("/host/prepare", "next")
    host.osc.send_raw(osc.bundle(osc.encode("/host/go", 60000), osc.encode("/level/gain_db", 3)))
    host.osc.send("/level/gain_db", 6)
    assert host.osc.get("/level/gain_db") == [6]
    host.wait_for_periods(PERIODS_PER_S // 10)
    assert 0.001 < np.abs(cpu_rig.loop(tone(), 1, 480)).max() <= 0.005


def tone_scene(wj, name, hz, source_db, level_db):
    """Another `seed` replaces the source."""
    source = {"plugin": "oscillator", "hz": hz, "level_db": source_db, "seed": hz}
    return wj.preset({"source": source, "level": {"plugin": "gain", "gain_db": level_db}}, name)


@pytest.mark.parametrize("level_in_bundle", [False, True])
def test_a_cue_does_not_bring_back_a_scene_that_was_faded_out(wj, rig, level_in_bundle):
    host = rig.play(tone_scene(wj, "storm.yaml", 100, 0, -6))
    tone_scene(wj, "birds.yaml", 6000, 0, -6 if level_in_bundle else -3)
    host.osc.command("/host/prepare", "birds")
    host.osc.send("/level/gain_db", -80)
    host.wait_for_periods(10)
    with rig.recording([], 1, RATE // 2) as result:
        level = [osc.encode("/level/gain_db", -3)] if level_in_bundle else []
        host.osc.send_raw(osc.bundle(osc.encode("/host/go", 200), *level))
        host.osc.expect("/host/done")
    low_band = np.convolve(result[0][0], np.blackman(201) / np.blackman(201).sum(), "valid")
    assert np.abs(low_band).max() < 1.1e-4 and result[0][0, -480:].max() == pytest.approx(10 ** (-3 / 20), rel=0.1)


@pytest.mark.parametrize("hz", [100, 101], ids=["kept", "replaced"])
def test_two_levels_that_trade_places_do_not_overshoot(wj, rig, hz):
    host = rig.play(tone_scene(wj, "a.yaml", 100, 0, -40))
    tone_scene(wj, "b.yaml", hz, -40, 0)
    with rig.recording([], 1, RATE // 4) as result:
        for scene in "b", "a":
            host.osc.command("/host/load", scene)
            host.wait_for_periods(20)
    assert np.abs(result[0]).max() == pytest.approx(0.01, rel=1e-3)
