"""`measure`, against rooms that a second JACK client plays, and what leaves its ports."""

import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from scipy.signal import fftconvolve, resample_poly

from support.live import end, quirks
from support.program import PATIENCE_S, measured, wait_until
from support.signals import RATE, accuracy_db, noise, read_wav

WIRE = {"wire": {"plugin": "meter"}}
QUICK = ["--band-hz", "2000,8000", "--duration", 0.3, "--tail", 0.1]


def ports(played=1, heard=1):
    return ["--play", ",".join(f"warpjack:in_{n + 1}" for n in range(played)),
            "--listen", ",".join(f"warpjack:out_{n + 1}" for n in range(heard))]


def start(rig, *arguments, environment=()):
    return rig.spawn(rig.program.command("measure", *arguments), environment, stdout=subprocess.PIPE,
                     stderr=subprocess.PIPE, text=True)


def start_without_xruns(rig, *arguments):
    """Those of a busy machine lose nothing on a synchronous server, but would spoil every sweep."""
    return start(rig, *ports(), *QUICK, *arguments, environment=quirks("no-xruns"))


def finish(process, code=0):
    printed, log = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == code, log
    return printed, log


def measure_in_freewheel(rig, nodes, arguments, inputs=1, **top):
    """There are no xruns then, however busy the machine."""
    host = rig.play(rig.program.preset(nodes, inputs=inputs, **top), period=1024)
    rig.tool("jack_freewheel", "y")
    result = finish(start(rig, *arguments))
    host.quit()
    end(rig.server)
    return result


def in_band(taps, low=40, high=16000, delay=0):
    hz = np.fft.rfftfreq(1 << 17, 1 / RATE)
    spectrum = np.fft.rfft(np.asarray(taps, float), 1 << 17) * np.exp(-2j * np.pi * hz * delay / RATE)
    return spectrum[..., (hz >= low) & (hz <= high)]


def check_rooms(rig, rooms, name, *arguments):
    played, heard, _ = rooms.shape
    np.save(rig.program.folder / "rooms.npy", rooms.astype(np.float32))
    printed, log = measure_in_freewheel(rig, {"rooms": {"plugin": "convolve", "ir": "rooms.npy"}},
                                        [*ports(played, heard), "--band-hz", "20,20000", "-o", name, *arguments],
                                        played)
    assert "warning" not in log
    node = {"plugin": "convolve", "ir": name, **({"outputs": heard} if name.endswith(".wav") else {})}
    x = noise(played, 2000)
    through = rig.program.render({"found": node}, x, "--tail", 2)
    found = rig.program.load(name) if name.endswith(".npy") else read_wav(rig.program.folder / name)[1]
    found = found.reshape(played, heard, -1)
    wanted = fftconvolve(x[:, None], found, axes=2).sum(0)
    assert accuracy_db(through[:, :wanted.shape[1]], wanted) > 100
    # A loop between two clients takes one period.
    worst = min(accuracy_db(in_band(found[at]), in_band(rooms[at], delay=1024)) for at in np.ndindex(played, heard))
    print(f"the worst response is right to {worst:.1f} dB")
    assert worst > 60
    return printed


def test_a_matrix_is_recovered_with_its_latency(cpu_rig):
    rooms = noise(2, 3, 3000) * np.exp(-np.arange(3000) / 400) / 20
    rooms[..., :50] = 0
    rooms[1, 2, 7] = 1
    assert "latency: 1031 frames" in check_rooms(cpu_rig, rooms, "found.npy", "--tail", 0.15)


@pytest.mark.full
def test_four_by_four_real_rooms_are_recovered(cpu_rig):
    files = [read_wav(measured(f"ir/{name}.wav"))
             for name in ("living-room-44k", "sports-centre-96k", "woofer-48k", "woofer-96k")]
    rooms = np.zeros((4, 4, 64000))
    for played, heard in np.ndindex(4, 4):
        rate, taps = files[(played + heard) % 4]
        taps = resample_poly(taps[0], RATE, rate)[:60000]
        delay = 97 * (4 * played + heard)
        rooms[played, heard, delay:delay + len(taps)] = taps / np.linalg.norm(taps) * (-0.8) ** heard
    check_rooms(cpu_rig, rooms, "found.wav")


@pytest.mark.skipif(not shutil.which("faust"), reason="no Faust")
@pytest.mark.full
def test_distortion_is_left_out(cpu_rig):
    """The second harmonic is 26 dB down, and adds nothing to the fundamental."""
    measure_in_freewheel(cpu_rig, {"bent": {"plugin": "faust", "code": "process(x) = x + x * x;"}},
                         [*ports(), "--band-hz", "100,10000", "--level-db", "-20", "--tail", 0.2, "-o", "found.npy"])
    found = cpu_rig.program.load("found.npy")[0, 0]
    assert accuracy_db(in_band(found, 200, 8000), in_band([1], 200, 8000, delay=1024)) > 60


def test_a_measured_array_keeps_its_rate_until_it_is_saved_over(cpu, cpu_rig):
    measure_in_freewheel(cpu_rig, WIRE, [*ports(1, 1), *QUICK, "-o", "found.npy"])
    found, impulse = cpu.load("found.npy"), np.eye(1, 9000)

    def peak_at_twice_the_rate():
        nodes = {"c": {"plugin": "convolve", "ir": "found.npy"}}
        return np.abs(cpu.render(nodes, impulse, "--rate", 2 * RATE)).argmax()

    assert peak_at_twice_the_rate() == 2 * 1024
    np.save(cpu.folder / "found.npy", found / 2)
    assert peak_at_twice_the_rate() == 1024


def test_clipping_noise_and_a_short_tail_are_warned_of(cpu_rig):
    np.save(cpu_rig.program.folder / "hiss.npy", noise(1, 50000).astype(np.float32) / 100)
    np.save(cpu_rig.program.folder / "ways.npy", np.float32([[np.eye(9000)[0] * 20, noise(9000) / 10000]]))
    nodes = {"ways": {"plugin": "convolve", "ir": "ways.npy", "gain_db": 20},
             "hiss": {"plugin": "play", "file": "hiss.npy", "loop": True},
             "rattle": {"plugin": "gate", "key": "in"},  # which is there only during the sweep
             "sum": {"plugin": "mix", "from": ["in", "rattle"], "matrix": [[1, 10], [1e-20, 0]]}}
    printed, log = measure_in_freewheel(cpu_rig, nodes, [*ports(1, 5), *QUICK, "-o", "found.wav"],
                                        output=["ways", "hiss", "sum"])
    assert re.findall(r"(\S+) clipped", log) == ["warpjack:out_1"]
    assert "under 20 dB in 2 responses;" in log and "1 response had not died away" in log
    assert [int(ratio) < 20 for ratio in re.findall(r"to noise (-?\d+) dB", printed)] == [False, False, True, True]
    assert "out_5: silent" in printed
    # So narrow a band rings before the arrival.
    assert "swept: 2060 to 7850 Hz" in printed and "out_1: arrives after 21.33 ms" in printed


def wait_for_sweep(host):
    host.osc.send("/wire/reset")
    wait_until(lambda: host.osc.get("/wire/peak_db")[0] > -41, "the sweep")


def stall(rig, process):
    """The synchronous server waits, and then reports an xrun."""
    (rig.program.folder / "one-xrun").touch()
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    process.send_signal(signal.SIGCONT)
    assert any("again" in line for line in process.stderr)


@pytest.mark.plain_build
@pytest.mark.parametrize("ending", ["whole", "interrupt", pytest.param("xrun", marks=pytest.mark.full),
                                    pytest.param("suspend", marks=pytest.mark.full)])
def test_only_the_band_and_the_level_leave_the_port(cpu_rig, ending):
    host = cpu_rig.play(cpu_rig.program.preset(WIRE, inputs=1), period=1024)
    with cpu_rig.recording(np.zeros((1, 100)), 1, 1024) as heard:
        process = start_without_xruns(cpu_rig, "--duration", 0.3 if ending == "whole" else 30, "-o", "found.wav")
        if ending == "whole":
            finish(process)
        else:
            wait_for_sweep(host)
            if ending == "xrun":
                stall(cpu_rig, process)
            process.send_signal(signal.SIGTSTP if ending == "suspend" else signal.SIGINT)
            assert "nothing was saved" in finish(process, 1)[1]
            assert not list(cpu_rig.program.folder.glob("*found*"))
    sound = heard[0][0].astype(float)
    assert 0.008 < np.abs(sound).max() <= 0.01
    power, hz = np.abs(np.fft.rfft(sound)) ** 2, np.fft.rfftfreq(len(sound), 1 / RATE)
    outside_db = 10 * np.log10(power[(hz < 2000) | (hz > 8000)].sum() / power.sum())
    far_below_db = 10 * np.log10(power[hz < 1000].sum() / power.sum())
    print(f"outside {outside_db:.0f} dB, an octave below {far_below_db:.0f} dB")
    assert outside_db < -50 and far_below_db < -120


@pytest.mark.full
@pytest.mark.plain_build
@pytest.mark.parametrize("cause", ["xrun", "freewheel"])
def test_a_spoilt_sweep_is_played_again(cpu_rig, cause):
    host = cpu_rig.play(cpu_rig.program.preset(WIRE, inputs=1), period=1024)
    process = start_without_xruns(cpu_rig, "--duration", 6, "-o", "found.npy")
    wait_for_sweep(host)
    if cause == "xrun":
        stall(cpu_rig, process)
    else:
        cpu_rig.tool("jack_freewheel", "y")
        assert any("waiting for JACK to leave freewheel" in line for line in process.stderr)
        cpu_rig.tool("jack_freewheel", "n")
    finish(process)
    found = cpu_rig.program.load("found.npy")[0, 0]
    assert accuracy_db(in_band(found, 2500, 7000), in_band([1], 2500, 7000, delay=1024)) > 60
    host.wait_for_periods(2)


@pytest.mark.full
@pytest.mark.plain_build
def test_a_server_that_never_answers_is_left(cpu_rig):
    cpu_rig.play(cpu_rig.program.preset(WIRE, inputs=1), period=1024)
    process = start(cpu_rig, *ports(), *QUICK, "-o", "found.npy", environment=quirks("no-xruns", "no-close"))
    log = finish(process)[1]
    assert "wrote found.npy" in log and "does not answer" in log


def test_mistakes_are_refused_before_any_sound(cpu_rig):
    cpu_rig.start_server()
    (cpu_rig.program.folder / "old.wav").write_text("a day's work")
    good = {"--play": "system:playback_1", "--listen": "system:capture_1", "--band-hz": "100,1000", "-o": "new.wav"}
    for option, value, saying in [
            ("--band-hz", None, "tweeter"), ("--band-hz", "900,100", "LOW,HIGH"), ("--band-hz", "100", "LOW,HIGH"),
            ("--band-hz", "100,110", "too narrow"), ("--band-hz", "100,30000", "24000 Hz"),
            ("--duration", "0.1", "at least 0.3 s"), ("--level-db", "40", "-120 to 0"),
            ("-o", "old.wav", "replaces no file"), ("-o", "new.flac", ".wav or .npy"), ("--listen", None, "--listen"),
            ("--play", "system:playback_1,", "commas"), ("--play", "system:playback_*", "no port"),
            ("--play", "system:capture_1", "takes no sound")]:
        words = [word for pair in {**good, option: value}.items() if pair[1] for word in pair]
        cpu_rig.program.refuses("measure", *words, saying=saying, env=cpu_rig.environment)
