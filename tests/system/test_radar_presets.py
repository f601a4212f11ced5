"""The radar, sonar and array presets, on their own simulators and changed for a sound card as their comments say."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image

from support import fmcw, streams
from support.program import ROOT
from support.signals import RATE

PRESETS = ROOT / "presets"
HALF_WAVE_M = 0.0612  # at 2450 MHz


def picture(wj, name, seconds, *arguments):
    """The magnitudes behind a preset's picture, and their axes."""
    wj.run("render", PRESETS / f"{name}.yaml", "--duration", seconds, "--set", "picture/file=out.npy", *arguments)
    values, axes = fmcw.load(wj.folder / "out.npy")
    return np.abs(values), axes


def table(wj, name):
    return np.genfromtxt(wj.folder / f"{name}.csv", delimiter=",", names=True)


def strongest(rows, axis, low, high):
    return axis[np.argmax(rows * ((axis > low) & (axis < high)), axis=-1)]


def test_range_against_time(wj):
    rows, (frames, ranges) = picture(wj, "range-time", 2)
    rows, times = rows[2:], 0.04 * frames[2:] - 0.01
    assert len(frames) == 50
    # A cell is 1.5 m, and Doppler moves an echo by 0.49 m for each m/s.
    assert strongest(rows, ranges, 0, 50) == pytest.approx(12 + 4.1 * (times + 0.49), abs=0.3)
    assert strongest(rows, ranges, 50, 100) == pytest.approx(70 - 1.3 * (times + 0.49), abs=0.3)
    assert rows[:10, np.abs(ranges - 25) < 1].max() < 0.01 * rows.max()


def test_cw_doppler(wj):
    rows, (frames, speeds) = picture(wj, "cw-doppler", 6)
    y = 12 * (2048 * frames + 4096) / RATE - 35
    cyclist, is_steady = 12 * y / np.hypot(6, y), np.abs(y) > 12
    assert speeds[rows.argmax(1)][is_steady] == pytest.approx(cyclist[is_steady], abs=0.1)
    found = table(wj, "cw-doppler")
    for frame in np.flatnonzero(is_steady):
        assert sorted(found["speed_mps"][found["frame"] == frame]) == pytest.approx(sorted([cyclist[frame], -1.4]),
                                                                                    abs=0.2)


def test_range_doppler_with_detections(wj):
    level, (speeds, ranges) = picture(wj, "range-doppler", 1.1)
    assert speeds[level.max(1).argmax()] == pytest.approx(4.1, abs=0.24)
    found = np.sort(table(wj, "range-doppler"), order=["frame", "speed_mps"]).reshape(4, 3)
    for rows, (start_m, speed) in zip(found.T, [(52, -8.6), (37, 1.7), (14, 4.1)]):
        assert rows["speed_mps"] == pytest.approx([speed] * 4, abs=HALF_WAVE_M / 0.256)
        assert rows["range_m"] == pytest.approx(start_m + speed * (rows["time_s"] + 0.128), abs=1.5)


def test_rail_sar(wj):
    image, (y, x) = picture(wj, "rail-sar", 25.6)
    points = fmcw.brightest(image, y, x, count=4)
    for point in [(-4.3, 11.2), (2.1, 16.7), (6.4, 8.9), (-3.6, 21.5)]:
        assert np.linalg.norm(points - point, axis=1).min() < 0.2, points


@pytest.mark.long_under_asan
def test_drone_sar(wj):
    image, (y, x) = picture(wj, "drone-sar", 4)
    points = fmcw.brightest(image, y, x, count=6)
    for point in [(-8.2, 19.5), (6.1, 23.4), (-1.3, 28.2), (9.4, 31.6), (-7.7, 36.3), (2.8, 40.9)]:
        assert np.linalg.norm(points - point, axis=1).min() < 0.25, points
    steady, _ = picture(wj, "drone-sar", 4, "--set", "scene/rail/sway=[0,0,0]", "--set", "image/autofocus=false")
    assert image.max() == pytest.approx(steady.max(), rel=0.05)


def test_sonar(wj):
    rows, (frames, ranges) = picture(wj, "sonar", 1)
    assert strongest(rows, ranges, 0.3, 2) == pytest.approx(0.6 + 0.3 * 0.05 * frames, abs=0.01)
    assert strongest(rows, ranges, 2, 4) == pytest.approx([2.9] * len(rows), abs=0.01)


def test_acoustic_camera(wj):
    power, (elevations, azimuths) = picture(wj, "acoustic-camera", 0.1, "-o", "beam.npy")
    points = fmcw.brightest(power, elevations, azimuths, count=2)
    assert points == pytest.approx(np.array([[24.8, 10.3], [-16, -14.8]]), abs=1)
    assert 20 * np.log10(wj.load("beam.npy").std()) == pytest.approx(-20, abs=1.5)


def test_mmwave(wj):
    power, (azimuths, ranges) = picture(wj, "mmwave", 3.5)
    rows = table(wj, "mmwave-tracks")
    assert set(rows["id"]) == {1, 2, 3} and rows["time_s"].max() == 4
    # By their strength. The last two pass each other at 3 s.
    for number, start, velocity in (1, (9.5, 1), (0, 0)), (2, (2.5, -3), (0.9, 1)), (3, (8, -3.2), (-0.9, 1.1)):
        track = rows[(rows["id"] == number) & (rows["time_s"] > 1)]
        places = start + track["time_s"][:, None] * velocity
        assert np.c_[track["x"], track["y"]] == pytest.approx(places, abs=0.25)
        assert (track["vx"][-1], track["vy"][-1]) == pytest.approx(velocity, abs=0.25)
        (x, y), beams = places[-1], power[:, np.abs(ranges - np.hypot(*places[-1])).argmin()]
        assert azimuths[beams.argmax()] == pytest.approx(np.degrees(np.arctan2(y, x)), abs=2)


def test_a_capture_card_can_take_the_mmwave_simulators_place(cpu, cpu_rig):
    shutil.copy(PRESETS / "mmwave.csv", cpu.folder)
    text = (PRESETS / "mmwave.yaml").read_text()
    (cpu.folder / "p.yaml").write_text(text + "  keep: {plugin: write, from: loops, file: loops.npy, keep: all}\n")
    cpu.run("render", "p.yaml", "--duration", 0.6)
    simulated, loops = table(cpu, "mmwave-tracks"), np.round(3e4 * cpu.load("loops.npy"))
    (cpu.folder / "mmwave-tracks.csv").unlink()

    card = streams.Card(cpu_rig)
    receiver = re.search(r"^# (  loops: .*\n)#(.*\n)", text, re.M).expand(r"\1\2")
    receiver = re.sub(r"url: .*, board: [\d.]+", f'url: "udp://:0", board: "{card.address}", frames: {len(loops)}',
                      receiver)
    assert card.address in receiver
    (cpu.folder / "card.yaml").write_text(re.sub(r"  scene:\n(    .*\n)+  loops: .*\n", receiver, text))
    render = streams.Render(cpu_rig, cpu.folder / "card.yaml")
    card.wait_for(5)
    streams.send_all(streams.port_of(render), streams.packets(streams.two_lanes(loops), "dca1000"), "127.0.0.2")
    render.wait_for_exit()
    assert len(simulated) == 12
    assert np.array(table(cpu, "mmwave-tracks").tolist()) == pytest.approx(np.array(simulated.tolist()), abs=0.01)


def for_a_sound_card(cpu, name):
    text = (PRESETS / f"{name}.yaml").read_text()
    added = "".join(re.findall(r"^#   ((?:inputs|connect):.*\n)", text, re.M))
    if name == "sonar":
        text = text.replace("scene.1", "in.1")
    else:
        text = re.sub(r"  scene:\n(    .*\n)+", "", text).replace("from: scene", "from: in")
    (cpu.folder / "card.yaml").write_text(text + added)
    return "card.yaml"


@pytest.mark.parametrize("name, seconds", [("range-time", 1), ("cw-doppler", 1), ("range-doppler", 1), ("rail-sar", 2),
                                           ("sonar", 1), ("acoustic-camera", 0.1), ("drone-sar", 0.1)])
def test_a_sound_card_can_take_the_simulators_place(cpu, name, seconds):
    shutil.copy(PRESETS / "acoustic-camera.csv", cpu.folder)
    shutil.copy(PRESETS / "drone-sar.csv", cpu.folder)
    heard = "scene.1" if name == "sonar" else "scene"
    (cpu.folder / "p.yaml").write_text((PRESETS / f"{name}.yaml").read_text() + f"output: {heard}\n")
    cpu.run("render", "p.yaml", "--duration", seconds, "-o", "heard.npy")
    simulated = np.array(Image.open(cpu.folder / f"{name}.png"))
    (cpu.folder / f"{name}.png").unlink()
    cpu.run("render", for_a_sound_card(cpu, name), "-i", "heard.npy")
    assert np.array_equal(Image.open(cpu.folder / f"{name}.png"), simulated)
