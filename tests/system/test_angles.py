"""The angles and places of `cfar`, `range_angle`, and the arrays of `targets`."""

import numpy as np
import pytest

from support import fmcw, mimo
from support.mimo import FASTEST_MPS, row
from support.program import measured
from support.signals import accuracy_db

LINE = row(0, 4), row(0, 1, 2, 3)
RAISED = [(0, 0, 0), (0, 2, 1), (0, 4, 0)], row(0, 1, 2, 3)
READ = {"plugin": "read", "file": "beats.npy"}
DOPPLER = {"plugin": "doppler", "pulses": mimo.LOOPS, "interval_ms": 1e3 * mimo.LOOP_S}
LOG = {"plugin": "write", "file": "out.csv"}


def prepare(wj, array, targets, noise=0.05):
    np.save(wj.folder / "beats.npy", mimo.beats(*array, targets, noise))
    mimo.save_antennas(wj.folder, *array)
    return {"antennas": "antennas.csv", "transmitters": len(array[0])}


def detect(wj, array, targets, noise=0.05):
    """The strongest detections by range, and the log."""
    nodes = {"r": READ, "p": mimo.RANGE, "d": DOPPLER,
             "c": {"plugin": "cfar", **prepare(wj, array, targets, noise)}, "w": LOG}
    log = wj.run("render", wj.preset(nodes)).stderr
    return np.sort(np.sort(mimo.table(wj.folder / "out.csv"), order="snr_db")[-len(targets):], order="range_m"), log


def angles(found):
    return np.c_[found["azimuth_deg"], found["elevation_deg"]]


@pytest.mark.parametrize("array, directions, said", [
    (LINE, [(-55, 0), (3.3, 0), (41, 0)], "on a line, and tell azimuth up to about 90 degrees to each side, but no el"),
    (RAISED, [(-35, 12), (3.3, -25), (50, 30)], "in a plane"),
    ((row(0, 13), row(0, 1, 4, 6)), [(-60, 0), (7, 0), (28, 0)], "up to about 90"),
    ((row(0, 8), row(0, 2, 4, 6)), [(-27, 0), (7, 0), (28, 0)], "up to about 30"),
    (([(0, 0, 0), (0, 0, 4)], [(0, 0, z) for z in range(4)]), [(0, -30), (0, 2), (0, 50)], "but no azimuth"),
    (([(0, 0, 0)], [(y / 2, y * 0.75 ** 0.5, 0) for y in range(6)]), [(-70, 0), (-20, 0), (15, 0)], "x 0.87, y -0.50"),
    (([(0, 0, 0)], [(x, y, 0) for x in (0, 0.8, 1.6) for y in (0, 0.8, 1.6)]), [(-150, 40), (10, 55), (100, 30)],
     "z 1.00"),
    (([(0, 0, 0), (0.7, 0.3, 0.2)], [(0, 0, 0), (0, 0.9, 0), (0, 0, 0.9), (0.9, 0, 0.5), (0.3, 1.5, 1.6)]),
     [(-170, 20), (10, -50), (95, 5)], "three dimensions"),
], ids=["line", "plane", "sparse", "wide", "upright", "slanted", "level", "solid"])
def test_arrays_find_what_they_can(wj, array, directions, said):
    targets = [(*start, *each) for start, each in zip([(3, 4.1), (6, -3.3), (9.5, 0)], directions)]
    found, log = detect(wj, array, targets)
    assert found.dtype.names[4:] == ("time_s", "azimuth_deg", "elevation_deg", "x", "y", "z")
    assert angles(found) == pytest.approx(np.array(directions), abs=0.4)
    assert np.array([found[name] for name in "xyz"]) == pytest.approx(
        found["range_m"] * mimo.direction(*angles(found).T), abs=1e-5)
    assert said in log and "warning" not in log


def test_what_an_array_cannot_tell_apart_is_put_nearest_to_ahead(cpu):
    found, _ = detect(cpu, (row(0), row(0, 2, 4, 6)), [(3, 1, 50, 0), (6, 2, 170, 0), (9, -2, 20, 40)])
    sines = [np.sin(np.radians(50)) - 1, np.sin(np.radians(10)), mimo.direction(20, 40)[1]]
    assert found["azimuth_deg"] == pytest.approx(np.degrees(np.arcsin(sines)), abs=0.3)
    assert not found["z"].any()


@pytest.mark.parametrize("array, elevation", [(LINE, 0), (RAISED, 10), ((row(0, 4, 8, 12), row(0, 1, 2, 3)), 0)])
def test_a_speed_that_wraps_around_is_found_with_its_angles(wj, array, elevation):
    speeds = np.array([1.4, -1.7, 0.995]) * FASTEST_MPS
    found, _ = detect(wj, array, [(range_m, speed, 20, elevation) for range_m, speed in zip([3, 6, 9], speeds)], 1)
    assert angles(found) == pytest.approx(np.tile([20, elevation], (3, 1)), abs=2)
    assert found["speed_mps"] == pytest.approx(speeds, abs=0.2)


def test_every_detection_of_a_crowded_frame_has_its_own_angle(wj):
    """The channels hold one noise, turned as by a direction that changes with range."""
    sines = np.linspace(-0.9, 0.9, 4000)
    hiss = np.random.default_rng(2).normal(size=(4000, 2)) @ [1, 1j]
    np.save(wj.folder / "beats.npy", np.fft.fft(np.fft.ifftshift(
        hiss * np.exp(1j * np.pi * np.arange(4)[:, None] * sines), -1))[None].astype(np.complex64))
    mimo.save_antennas(wj.folder, row(0), row(0, 1, 2, 3))
    wj.run("render", wj.preset({
        "r": READ, "p": {"plugin": "range", "waveform": "stepped", "start_hz": 1, "step_hz": 1, "window": "none",
                         "fft": 4000, "wave_speed": 8000},
        "c": {"plugin": "cfar", "false_alarm": 0.1, "antennas": "antennas.csv", "wave_speed": mimo.WAVELENGTH_M,
              "carrier_hz": 1}, "w": LOG}))
    found = mimo.table(wj.folder / "out.csv")
    assert len(found) > 600
    assert np.sin(np.radians(found["azimuth_deg"])) == pytest.approx(sines[np.int64(found["range_m"]) + 2000], abs=1e-4)


def test_two_movers_and_a_wall(wj):
    wj.run("render", wj.preset({
        "r": {**READ, "file": measured("mmwave/two-movers.bin"), "format": "ci16_le", "layout": "dca1000",
              "shape": [8, 128]},
        "p": {**mimo.RANGE, "start_hz": 77.4201e9, "stop_hz": 77.4201e9 + 60e6 * 51.2, "ramp_ms": 0.0512},
        "d": {"plugin": "doppler", "pulses": 128, "interval_ms": 0.184},
        "c": {"plugin": "cfar", "antennas": measured("mmwave/antennas.csv"), "transmitters": 2}, "w": LOG}))
    found = mimo.table(wj.folder / "out.csv")
    # The wall's angle is from NumPy's transform across the channels.
    for range_m, speed, azimuth in (2.93, 0.56, 6.7), (2.98, -0.48, -15.9), (5.22, 0, 2.4):
        near = found[(np.abs(found["range_m"] - range_m) < 0.03) & (np.abs(found["speed_mps"] - speed) < 0.05)]
        assert near["azimuth_deg"] == pytest.approx([azimuth], abs=0.3)


@pytest.mark.parametrize("has_speeds", [True, False])
def test_a_range_angle_picture_is_the_power_of_each_beam(wj, has_speeds):
    array = RAISED if has_speeds else (row(0), row(0, 1, 2, 3, 5))
    keys = prepare(wj, array, [(4, 4.4, -32, 15), (9, -1, 18, 15)])
    wj.run("render", wj.preset({
        "r": READ, "p": {**mimo.RANGE, "fft": 150}, **({"d": DOPPLER} if has_speeds else {}),
        "in_": {"plugin": "write", "file": "in.npy"},
        "v": {"plugin": "range_angle", "from": "d" if has_speeds else "p", "elevation_deg": 15, **keys},
        "w": {"plugin": "write", "file": "out.npy"}}))
    picture, (azimuths, ranges) = fmcw.load(wj.folder / "out.npy")
    cells, axes = fmcw.load(wj.folder / "in.npy")
    places = mimo.save_antennas(wj.folder, *array)
    if has_speeds:
        late_s = np.repeat(np.arange(3), 4)[:, None] * mimo.LOOP_S / 3
        cells = cells * np.exp(4j * np.pi * axes[1] * late_s / mimo.WAVELENGTH_M)[..., None]
    steering = np.exp(-2j * np.pi * places @ mimo.direction(azimuths, np.full(181, 15)) / mimo.WAVELENGTH_M)
    beams = np.einsum("ca,csr->asr", steering, cells.reshape(len(places), -1, 150)) / len(places)
    assert accuracy_db(picture, (np.abs(beams) ** 2).sum(1)) > 100
    for range_m, azimuth in (4, -32), (9, 18):
        assert azimuths[picture[:, np.abs(ranges - range_m).argmin()].argmax()] == azimuth


def test_the_simulator_gives_a_boards_samples(wj):
    mimo.save_antennas(wj.folder, *RAISED)
    place, velocity = 5 * mimo.direction(25, -10), 3 * mimo.direction(25, -10)
    keys = {name: mimo.RANGE[name] for name in ("waveform", "shape", "start_hz", "stop_hz", "ramp_ms")}
    out = wj.render({"s": {
        "plugin": "targets", **keys, "iq": True, "antennas": "antennas.csv", "transmitters": 3, "noise_db": -144,
        "board": {"sample_hz": mimo.SAMPLE_HZ, "loop_ms": 0.2, "loops": mimo.LOOPS, "burst_ms": 50},
        "points": [dict(zip(["x", "y", "z", "vx", "vy", "vz", "level_db"], [*place, *velocity, 0]))]}},
        None, "--duration", 0.05)
    bursts = (out[0:24:2] + 1j * out[1:24:2])[:, :2048].reshape(12, 2, mimo.LOOPS, mimo.SAMPLES).transpose(1, 2, 0, 3)
    virtual = (np.array(RAISED[0])[:, None] + RAISED[1])
    for burst, range_m in zip(bursts, [5, 5.15]):
        # The simulator sends from the origin, and takes each sample half a sample later.
        range_m += 1.5 / mimo.SAMPLE_HZ
        later = np.exp(2j * np.pi * mimo.WIDTH_HZ / mimo.SAMPLES * range_m / mimo.LIGHT_SPEED)
        expected = [mimo.beats(row(0, 0, 0), virtual[n], [(range_m, 3, 25, -10)], 0)[:, 4 * n:4 * n + 4]
                    for n in range(3)]
        assert accuracy_db(burst, later * np.concatenate(expected, 1)) > 45


@pytest.mark.parametrize("array, nodes, saying", [
    ((row(0), row(0, 1, 2)), {}, "has 3 antennas, but the input has 8 channels"),
    (LINE, {"c": {"transmitters": 3}}, "3 transmitters cannot share 8 channels"),
    ((row(0, 0), row(0, 0, 0, 0)), {}, "all in one place"),
    (([(0, 0, 0), (0, 0, 1000)], row(0, 1000, 2000, 3000)), {}, "is it in metres?"),
    (LINE, {"c": {"antennas": None, "transmitters": 2}}, "'transmitters' goes with 'antennas'"),
    (LINE, {"p": {"plugin": "spectrum"}}, "angles need 'carrier_hz'"),
    (LINE, {"c": {"plugin": "range_angle", "azimuth_deg": {"count": 5000}}}, "4096"),
])
def test_what_cannot_work_is_refused(cpu, array, nodes, saying):
    prepare(cpu, LINE, [])
    mimo.save_antennas(cpu.folder, *array)
    last = {"plugin": "cfar", "antennas": "antennas.csv", **nodes.get("c", {})}
    cpu.refuses("render", cpu.preset({"r": READ, "p": nodes.get("p", mimo.RANGE),
                                      "c": {key: value for key, value in last.items() if value}, "w": LOG}),
                saying=saying)


def test_doubtful_setups_are_warned_of(cpu):
    keys = prepare(cpu, LINE, [(4, 0, 10, 0)])
    mimo.save_antennas(cpu.folder, row(0, 4000), row(0, 1000, 2000, 3000))
    log = cpu.run("render", cpu.preset({"r": READ, "p": {**mimo.RANGE, "max_range_m": 12},
                                        "c": {"plugin": "cfar", "max_detections": 1, **keys}, "w": LOG})).stderr
    assert "only for what stands still" in log and "is their table in metres?" in log
