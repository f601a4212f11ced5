"""`bench PRESET` plays a preset against the clock. No time is asserted, short of one that no machine can meet."""

import json

import pytest

GAIN = {"g": {"plugin": "gain"}}


@pytest.mark.threads
def test_a_preset_is_timed_and_writes_nothing(wj):
    preset = wj.preset({"safety": {"plugin": "limiter"}, "tape": {"plugin": "record", "file": "take.wav"},
                        "cut": {"plugin": "frame", "length": 64}, "save": {"plugin": "write", "file": "frames.npy"}},
                       inputs=2, output="tape")
    before = wj.files()
    report = json.loads(wj.run("bench", preset, "--period", 100, "--rate", 10000, "--duration", 0.03, "--json",
                               "--set", "safety/lookahead_ms=2").stdout)
    assert wj.files() == before
    assert (report["backend"], report["periods"], report["latency_frames"]) == (wj.backend, 3, 20)
    assert report["deadline_us"] == pytest.approx(8000) and report["frames_dropped"] == 0
    assert 0 < report["callback_us"]["p50"] <= report["callback_us"]["max"]
    assert report["verdict"] in ("holds", "marginal", "fails")
    assert (report["verdict"] == "holds") != bool(report["remedy"])


def test_a_hopeless_preset_is_given_up(cpu):
    preset = cpu.preset({"room": {"plugin": "convolve", "noise": {"seconds": 0.001}}}, inputs=16)
    text = cpu.run("bench", preset, "--period", 16, "--rate", 10_000_000, "--duration", 1e6).stdout
    assert "the test was stopped" in text and "verdict: fails; most periods were late" in text and "remedy: " in text


@pytest.mark.threads
def test_a_preset_with_a_late_worker_does_not_hold(cpu, monkeypatch):
    """The callback has little to do, and the one worker has more than most cores can."""
    monkeypatch.setenv("WARPJACK_THREADS", "2")
    preset = cpu.preset({"room": {"plugin": "convolve", "noise": {"seconds": 6}}}, inputs=3)
    done = cpu.run("bench", preset, "--period", 4096, "--rate", 768000, "--duration", 0.2, "--json")
    report = json.loads(done.stdout)
    assert report["worker_late"] == ("a worker was late" in done.stderr)
    assert report["verdict"] == "fails" or not report["worker_late"]


def test_what_cannot_be_timed_is_refused(cpu):
    cpu.refuses("bench", "gone.yaml", "--backend", "auto", saying="gone.yaml: No such file")
    cpu.refuses("bench", cpu.preset(GAIN, inputs=1025), saying="the limit is 1024")
    for flag in ["--small", "--odd"]:
        cpu.refuses("bench", cpu.preset(GAIN, inputs=1), flag, saying="for workloads")
    cpu.refuses("bench", "sar", "--period", 64, saying="for a preset")
    scan = {"plugin": "phantom", "views": 4, "columns": 8, "ellipsoids": [{"at": [0, 0, 0], "radius": 1, "density": 1}]}
    cpu.refuses("bench", cpu.preset({"scan": scan, "save": {"plugin": "write", "file": "x.npy"}}), saying="no deadline")
