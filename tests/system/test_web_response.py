"""/response.json, and the wide pictures of spectra."""

import contextlib
import http.client
import threading

import numpy as np
import pytest

from support.cookbook import band
from support.program import wait_until
from support.signals import noise
from support.web import Web, assert_is_response, curves_by_path

ROOM = "Preamp: -2 dB\nFilter 1: ON PK Fc 50 Hz Gain -6 dB Q 4\n"
NODES = {
    "volume": {"plugin": "gain", "gain_db": -30},
    "contour": {"plugin": "loudness", "follows": "volume"},
    "tone": {"plugin": "eq", "file": "room.txt", "bands": [band("peak", 300, 6, q=2, channels=[2])]},
    "fir": {"plugin": "convolve", "ir": "h.npy"},
    "slope": {"plugin": "filter", "type": "lowpass", "hz": 9000},
    "both": {"plugin": "mix", "matrix": [[1, 0], [0.5, -0.5], [1, 0]]},
    "late": {"plugin": "delay", "delay_ms": 0.3},
    "safety": {"plugin": "limiter"},
    "levels": {"plugin": "meter"},
}


@pytest.fixture
def preset(cpu):
    (cpu.folder / "room.txt").write_text(ROOM)
    np.save(cpu.folder / "h.npy", (noise(2, 3000) * np.exp(-np.arange(3000) / 300) / 20).astype(np.float32))
    return cpu.preset(NODES, inputs=2)


def test_the_curves_are_those_of_response_with_the_live_values(cpu, cpu_rig, preset):
    host = cpu_rig.play(preset, "--http", "0")
    web = Web(host)
    answer = web.json("/response.json")
    assert_is_response(answer, cpu, preset)
    assert answer["left_out"] == [{"name": "safety", "plugin": "limiter"}] and answer["omitted"] == 0
    assert answer["curves"][0]["paths"] == [[1, 1], [1, 3]]

    settings = {"volume/gain_db": -12, "tone/bands/1/hz": 900, "both/matrix/1/2": 0.25, "late/delay_ms/2": 4,
                "slope/bypass": 1}
    for key, value in settings.items():
        host.osc.send(f"/{key}", value)
    host.osc.get("/host/mute")
    assert_is_response(web.json("/response.json"), cpu, preset, settings)

    fir = web.json("/response.json?node=fir")
    transform = np.exp(-2j * np.pi / 48000 * np.outer(np.arange(3000), fir["hz"]))
    for channel, taps in enumerate(np.load(cpu.folder / "h.npy"), 1):
        assert curves_by_path(fir)[channel, channel]["gain_db"] == \
            pytest.approx(20 * np.log10(np.abs(taps @ transform)), abs=0.002)
    for query, status in [("node=safety", 422), ("node=nobody", 404), ("node=", 400), ("node=" + "x" * 99, 400)]:
        assert web.status(f"/response.json?{query}") == status


@pytest.mark.threads
def test_a_file_counts_as_it_was_loaded_and_reloads_disturb_no_request(cpu, cpu_rig, preset):
    host = cpu_rig.play(preset, "--http", "0")
    web = Web(host)
    before = web.json("/response.json?node=tone")
    (cpu.folder / "room.txt").write_text(ROOM.replace("-2", "-12"))
    np.save(cpu.folder / "h.npy", noise(2, 500).astype(np.float32))
    assert web.json("/response.json?node=tone") == before
    status, _, text = web.fetch("/response.json")
    assert status == 422 and b"a file of fir has changed" in text
    host.osc.command("/host/reload")

    statuses, is_done = [], threading.Event()

    def keep_asking():
        while not is_done.is_set():
            statuses.append(web.status("/response.json"))

    cpu.preset({"other": {"plugin": "gain"}}, "other.yaml", inputs=2)
    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        for name in ["other.yaml", preset.name] * 2:
            host.osc.command("/host/load", name)
    finally:
        is_done.set()
        asker.join()
    assert set(statuses) == {200}
    assert_is_response(web.json("/response.json"), cpu, preset)


def test_what_is_large_is_refused_or_thinned_out(cpu, cpu_rig):
    nodes = {"trims": {"plugin": "gain", "gain_db": list(range(-40, 0))},
             "hall": {"plugin": "convolve", "outputs": 2, "noise": {"seconds": 0.01}}}
    web = Web(cpu_rig.play(cpu.preset(nodes, inputs=40), "--http", "0", period=1024))
    for query in ["", "?node=hall"]:
        status, _, text = web.fetch(f"/response.json{query}")
        assert status == 422 and b"too large" in text
    trims = web.json("/response.json?node=trims")
    assert [curve["gain_db"][0] for curve in trims["curves"]] == list(range(-40, -8)) and trims["omitted"] == 8


def test_a_wide_picture_has_every_bin_of_a_spectrum(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({
        "tone": {"plugin": "oscillator", "hz": 46.875, "level_db": -20, "channels": 10},
        "blocks": {"plugin": "frame", "length": 8192}, "analyser": {"plugin": "spectrum"}}, output="tone"),
        "--http", "0", period=1024)
    web = Web(host)
    header, _ = web.picture("node=analyser&wide=1")
    header, values = web.picture(f"node=analyser&wide=1&seen={header['serial']}")
    assert values.shape == (8, 4097) and (values.argmax(1) * header["x"]["step"] == 46.875).all()
    assert values.max(1) == pytest.approx(0.05, rel=0.01)
    assert web.picture("node=analyser")[1].shape == (10, 456) and "nothing uses" not in host.whole_log


@pytest.mark.threads
def test_many_clients_repeat_no_warning_and_do_not_hinder_the_end(cpu, cpu_rig):
    (cpu.folder / "ring.csv").write_text("x,y,height\n2,0,0\n-1,2,0\n-1,-2,0\n")
    nodes = {"p": {"plugin": "pan", "speakers": "ring.csv"}, "slope": NODES["slope"]}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1), "--http", "0", period=1024)
    web, warnings, statuses = Web(host), host.log.count("is not used"), []

    def keep_asking():
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                statuses.append(web.status("/response.json"))

    askers = [threading.Thread(target=keep_asking, daemon=True) for _ in range(4)]
    for asker in askers:
        asker.start()
    wait_until(lambda: statuses.count(200) >= 2, "two answers")
    host.quit()
    for asker in askers:
        asker.join()
    assert set(statuses) <= {200, 503} and host.log.count("is not used") == warnings > 0
