"""A response or a played array that states no rate keeps the one at which it first played."""

import json
import shutil

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.live import end
from support.program import wait_until
from support.signals import accuracy_db

FIRST, LATER = 44100, 96000
STATE = ("--state", "state.json")
HIGH_PASS = np.float32(signal.firwin(255, 2000, window=("kaiser", 10), pass_zero=False, fs=FIRST))
HZ = np.linspace(100, 20000, 200)


def save(program, name, h=HIGH_PASS):
    if name.endswith(".npy"):
        np.save(program.folder / name, h)
    elif name.endswith(".txt"):
        np.savetxt(program.folder / name, h)
    else:
        h.tofile(program.folder / name)


def preset(program, *names, **keys):
    """A node and an output for each file."""
    nodes = {f"c{i}": {"plugin": "convolve", "from": "in", "ir": name, "format": "float32le", **keys}
             for i, name in enumerate(names)}
    return program.preset(nodes, inputs=1, output=list(nodes))


def assert_tuned_to(rig, file_rates, rate=LATER):
    for heard, file_rate in zip(rig.loop(np.eye(1, 1), len(file_rates), 4096), file_rates):
        ours, own = signal.freqz(heard, worN=HZ, fs=rate)[1], signal.freqz(HIGH_PASS, worN=HZ, fs=file_rate)[1]
        assert np.abs(np.abs(ours) - np.abs(own)).max() < 1e-4


def bring_jack_back(rig, host, rate):
    end(rig.server)
    wait_until(lambda: host.osc.status()["state"] == "waiting", "it to notice")
    rig.start_server(rate=rate)
    host.wait_for_periods(100)


def restart_at(rig, host, rate):
    host.quit()
    end(rig.server)
    rig.start_server(rate=rate)


def test_jack_returns_at_another_rate_and_then_at_the_first(wj, rig):
    names = ["h.npy", "h.txt", "h.raw"]
    for name in [*names, f"for-{FIRST}.npy", f"for-{LATER}.npy"]:
        save(wj, name)
    rig.start_server(rate=FIRST)
    host = rig.play(preset(wj, *names, "for-{rate}.npy"))
    assert "resampled" not in host.log
    bring_jack_back(rig, host, LATER)
    assert_tuned_to(rig, [FIRST, FIRST, FIRST, LATER])
    bring_jack_back(rig, host, FIRST)
    assert_tuned_to(rig, [FIRST] * 4, FIRST)
    for name in names:
        assert host.log.count(f"{name} states no rate and first played at {FIRST} Hz") == 1


def test_a_crossover_of_biquads_stays_in_tune_when_jack_returns_and_after_a_restart(cpu, cpu_rig):
    def assert_in_tune():
        heard = cpu_rig.loop(np.eye(1, 1), 1, 4096)[0]
        assert accuracy_db(heard, signal.sosfilt(design(LATER), np.eye(1, 4096)[0])) > 100

    def design(rate):
        return signal.butter(4, 2000, "high", fs=rate, output="sos")

    bands = [{"type": "biquad", "b": row[:3], "a": row[3:]} for row in design(FIRST).tolist()]
    path = cpu.preset({"high": {"plugin": "eq", "bands": bands, "locked": True}}, inputs=1)
    cpu_rig.start_server(rate=FIRST)
    host = cpu_rig.play(path, *STATE)
    assert "redesigned" not in host.log and "biquad_rate_hz would lock" in cpu.run("check", path).stderr
    bring_jack_back(cpu_rig, host, LATER)
    assert_in_tune()
    assert f"band 1 is a biquad that first played at {FIRST} Hz" in host.log
    host.quit()
    cpu_rig.play(path, *STATE)
    assert_in_tune()


def test_an_array_that_is_played_keeps_its_pitch(cpu, cpu_rig):
    np.save(cpu.folder / "tone.npy", 0.5 * np.sin(2 * np.pi * 3000 * np.arange(FIRST) / FIRST))
    cpu_rig.start_server(rate=FIRST)
    host = cpu_rig.play(cpu.preset({"p": {"plugin": "play", "file": "tone.npy", "loop": True}}, inputs=1))
    bring_jack_back(cpu_rig, host, LATER)
    heard = cpu_rig.loop(np.zeros((1, 1)), 1, LATER // 10)[0]
    assert 10 * np.argmax(np.abs(np.fft.rfft(heard))) == 3000


def test_a_restart_with_the_state_file_keeps_the_rate(wj, rig):
    save(wj, "h.npy")
    rig.start_server(rate=FIRST)
    host = rig.play(preset(wj, "h.npy"), *STATE)
    restart_at(rig, host, LATER)
    host = rig.play(preset(wj, "h.npy"), *STATE)
    assert_tuned_to(rig, [FIRST])
    host.quit()
    rig.play(preset(wj, "h.npy"))
    assert_tuned_to(rig, [LATER])


def test_a_copy_keeps_the_rate_but_an_edit_or_file_rate_hz_does_not(cpu, cpu_rig):
    save(cpu, "h.npy")
    cpu_rig.start_server(rate=FIRST)
    host = cpu_rig.play(preset(cpu, "h.npy"))
    bring_jack_back(cpu_rig, host, LATER)

    def reloaded_is_tuned_to(rate, name, **keys):
        preset(cpu, name, **keys)
        host.osc.command("/host/reload")
        host.wait_for_periods(100)
        assert_tuned_to(cpu_rig, [rate])

    shutil.copy(cpu.folder / "h.npy", cpu.folder / "copy.npy")
    reloaded_is_tuned_to(FIRST, "copy.npy")
    reloaded_is_tuned_to(48000, "h.npy", file_rate_hz=48000)
    save(cpu, "h.npy", np.r_[HIGH_PASS[:-1], np.nextafter(HIGH_PASS[-1:], np.float32(1))])
    reloaded_is_tuned_to(LATER, "h.npy")


@pytest.mark.parametrize("frames, digest", [(3, "68a9d752aff0af1c"), (10000, "0e7b006c3a5a0d17")])
def test_the_digests_in_state_files_stay_valid(cpu, cpu_rig, frames, digest):
    """They are libxxhash's XXH3_64bits of the samples as float32."""
    save(cpu, "h.npy", np.arange(frames, dtype=float))
    cpu_rig.play(preset(cpu, "h.npy", gain_db=-80), *STATE).quit()
    assert json.loads((cpu.folder / "state.json").read_text())["rates"] == {digest: 48000}


def test_a_file_without_a_rate_beside_one_at_another_rate_gets_a_warning(cpu):
    save(cpu, "h.txt")
    wavfile.write(cpu.folder / "h.wav", FIRST, HIGH_PASS)
    routes = [{"in": 1, "out": i + 1, "ir": name} for i, name in enumerate(["h.wav", "h.txt"])]
    for keys in [{}, {"file_rate_hz": FIRST}]:
        log = cpu.run("check", cpu.preset({"c": {"plugin": "convolve", "routes": routes, **keys}}, inputs=1)).stderr
        assert ("h.txt states no rate" in log) == (not keys)
