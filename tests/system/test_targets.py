import numpy as np
import pytest
from scipy import signal, stats

from support.arrays import far_paths, near_paths, power_map, scatter_mics
from support.radar import LIGHT_SPEED
from support.signals import RATE, accuracy_db, assert_no_click

POINTS = [{"x": 3.1, "y": 11.3, "z": -0.7, "vx": -1.5, "vy": 4, "level_db": -6},
          {"x": -2.2, "y": 5.9, "vz": 2.5, "level_db": -12}]
FMCW = {"waveform": "fmcw", "start_hz": 2.4e9, "stop_hz": 2.7e9, "ramp_ms": 7.3}
SONAR = {"waveform": "pulse", "carrier_hz": 9000, "bandwidth_hz": 6000, "pulse_us": 5000, "period_ms": 50,
         "wave_speed": 343}
TIME = (np.arange(RATE // 2) + 0.5) / RATE


def nodes(keys):
    return {"scene": {"plugin": "targets", "points": POINTS, "turn_s": 0.2, "noise_db": -144, **keys}}


def simulate(wj, keys, period=256, seconds=0.5):
    return wj.render(nodes(keys), None, "--duration", seconds, "--period", period)


def received(echo, antenna=0):
    """The sum of `echo(distance)` over the points, which turn round every 0.2 s."""
    travelled = 0.1 * (1 + signal.sawtooth(2 * np.pi * TIME / 0.4, 0.5))
    total = 0
    for point in POINTS:
        place = np.array([point.get(name, 0) + point.get("v" + name, 0) * travelled for name in "xyz"]).T
        total = total + 10 ** (point["level_db"] / 20) * echo(np.linalg.norm(place - antenna, axis=1))
    return total


def beat(hz):
    return lambda distance: np.exp(2j * np.pi * hz * 2 * distance / LIGHT_SPEED)


def crossings_s(sync):
    before = np.flatnonzero((sync[:-1] > 0) != (sync[1:] > 0))
    return TIME[before] + sync[before] / (sync[before] - sync[before + 1]) / RATE


@pytest.mark.parametrize("shape, iq, period", [("triangle", True, 17), ("sawtooth", False, 1088)])
def test_fmcw_gives_the_beat_and_a_sync_with_exact_edges(wj, shape, iq, period):
    out = simulate(wj, {**FMCW, "shape": shape, "iq": iq}, period)
    cycle_s, rising = (0.0146, 0.5) if shape == "triangle" else (0.0073, 1)
    expected = received(beat(2.55e9 + 0.15e9 * signal.sawtooth(2 * np.pi * TIME / cycle_s, rising)))
    assert accuracy_db(out[:-1], np.array([expected.real, expected.imag][:1 + iq])) > 100
    assert out[-1, 0] > 0
    assert crossings_s(out[-1]) == pytest.approx(np.arange(cycle_s / 2, 0.5, cycle_s / 2), abs=1e-9)


def test_cw_gives_the_doppler_shift(wj):
    i, q = simulate(wj, {"waveform": "cw", "carrier_hz": 24e9, "iq": True})
    assert accuracy_db(i + 1j * q, received(beat(-24e9))) > 100


def test_a_rail_steps_at_each_ramp(cpu):
    out = simulate(cpu, {**FMCW, "ramp_ms": 10, "rail": {"start": [-1, 0, 2], "step": [0.05, 0.01, 0]}})
    antenna = [-1, 0, 2] + np.outer(TIME // 0.02, [0.05, 0.01, 0])
    expected = received(beat(2.55e9 + 0.15e9 * signal.sawtooth(2 * np.pi * TIME / 0.02, 0.5)), antenna)
    assert accuracy_db(out[0], expected.real) > 100


def test_a_rail_stops_and_goes_and_starts_again(wj):
    rail = {"start": [-1, 0, 2], "step": [0.05, 0.01, 0], "count": 4, "ramps": 3, "pause_ms": 25}
    out = simulate(wj, {**FMCW, "ramp_ms": 10, "rail": rail}, 100)
    stop, since = np.divmod(TIME, 0.085)
    antenna = [-1, 0, 2] + np.outer(stop % 4, [0.05, 0.01, 0])
    expected = received(beat(2.55e9 + 0.15e9 * signal.sawtooth(2 * np.pi * since / 0.02, 0.5)), antenna)
    assert accuracy_db(out[0], expected.real * (since < 0.06)) > 100
    assert np.array_equal(out[1] > 0, (since % 0.02 < 0.01) & (since < 0.06))


def test_a_rail_sways(wj):
    size, hz = np.array([0.02, -0.05, 0.03]), np.array([3, 7, 11])
    rail = {"start": [-1, 0, 2], "step": [0.05, 0.01, 0], "sway": size, "sway_hz": hz}
    out, stop = simulate(wj, {**FMCW, "ramp_ms": 10, "rail": rail}), (TIME // 0.02)[:, None]
    antenna = [-1, 0, 2] + stop * [0.05, 0.01, 0] + size * np.cos(2 * np.pi * hz * 0.02 * stop)
    expected = received(beat(2.55e9 + 0.15e9 * signal.sawtooth(2 * np.pi * TIME / 0.02, 0.5)), antenna)
    assert accuracy_db(out[0], expected.real) > 100


def test_a_sonar_gives_echoes_and_what_it_sent(wj):
    def chirp(distance):
        age = (TIME - 2 * distance / 343) % 0.05
        return signal.chirp(age, 6000, 0.005, 12000) * (age < 0.005)

    assert accuracy_db(simulate(wj, {**SONAR, "sync": "sent"}, 33), np.array([received(chirp), chirp(0) / 2])) > 100


def test_a_pulse_in_iq_lags_by_the_carrier(cpu):
    def chirp(distance):
        age = (TIME - 2 * distance / 343) % 0.05
        return np.exp(2j * np.pi * (-3000 * age + 0.6e6 * age ** 2 - 40000 * 2 * distance / 343)) * (age < 0.005)

    i, q, sent_i, sent_q, sync = simulate(cpu, {**SONAR, "carrier_hz": 40000, "iq": True, "sync": "both"})
    assert accuracy_db(sent_i + 1j * sent_q, chirp(0) / 2) > 100
    assert accuracy_db(i + 1j * q, received(chirp)) > 100
    assert np.array_equal(sync > 0, TIME % 0.05 < 0.025)


def test_microphones_hear_the_points_where_they_are(wj):
    mics = scatter_mics(wj.folder, 9)
    keys = {"waveform": "noise", "mics": "mics.csv", "points": [{"x": -20, "y": 31, "z": 12, "level_db": -10}]}
    out = simulate(wj, keys, 100)
    assert 10 * np.log10(np.var(out, axis=1)) == pytest.approx([-10] * 9, abs=0.2)
    paths = near_paths(mics, -20, 31, 12)
    for heard, path in zip(out[1:], paths[1:]):
        hz, cross = signal.csd(out[0], heard, RATE, nperseg=4800)
        lag = np.angle(cross * np.exp(2j * np.pi * hz * (path - paths[0]) / 343))
        assert np.abs(lag[10:600]).max() < 0.05

    image = power_map(out[:, :1024], far_paths(mics, np.arange(0, 360, 10), np.arange(-30, 40, 10)[:, None]), [0, 4000])
    assert np.unravel_index(image.argmax(), image.shape) == (5, 12)


def test_the_noise_is_gaussian_white_and_seeded(wj, cpu):
    keys = {"waveform": "cw", "carrier_hz": 1e9, "iq": True, "points": [], "noise_db": -20}
    out = simulate(wj, keys, 17)
    assert stats.kstest(out.ravel() / 0.1, "norm").pvalue > 0.01
    assert accuracy_db(out, simulate(cpu, keys)) > 100
    others = [out[1], np.roll(out[0], 1), simulate(cpu, {**keys, "seed": 2})[0]]
    assert np.abs(np.corrcoef(out[0], others)[0, 1:]).max() < 0.03


@pytest.mark.parametrize("keys, saying", [
    ({"waveform": "cw"}, "waveform cw needs 'carrier_hz'"),
    ({"waveform": "noise"}, "waveform noise needs 'mics'"),
    ({**SONAR, "ramp_ms": 5}, "'ramp_ms' is not for waveform pulse"),
    ({**FMCW, "stop_hz": 1e9}, "must be above start_hz"),
    ({**FMCW, "ramp_ms": 0.01}, "needs at least 4"),
    ({**FMCW, "points": [{"y": 1}] * 65}, "65 points are past the limit of 64"),
    ({**SONAR, "period_ms": 4}, "longer than period_ms"),
    ({**SONAR, "carrier_hz": 23000}, "runs from 20000 to 26000 Hz, but the signal holds 0 to 24000 Hz")])
def test_mistakes_are_refused(cpu, keys, saying):
    cpu.refuses("check", cpu.preset(nodes(keys)), saying=saying)


@pytest.mark.threads
def test_moving_a_point_makes_no_click(wj, rig):
    keys = {"waveform": "cw", "carrier_hz": LIGHT_SPEED * 10, "turn_s": 1e6, "points": [{"y": 10, "vy": 5}]}
    host = rig.play(wj.preset(nodes(keys), inputs=1), period=128)
    with rig.recording(np.zeros((1, 480)), 1, 9600) as result:
        host.wait_for_periods(25)
        for key, value in [("y", 10.025), ("vy", 4.0), ("level_db", -90.0), ("vy", 5.0), ("level_db", -26.0)] * 2:
            host.osc.send(f"/scene/points/1/{key}", value)
            host.wait_for_periods(3)
    assert_no_click(result[0][0])
    assert result[0][0, -960:].max() == pytest.approx(10 ** (-26 / 20), rel=1e-3)
