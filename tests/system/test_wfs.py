"""pan, with wave field synthesis. The room is simulated: each loudspeaker is a point in the open air."""

import numpy as np
import pytest
from scipy.signal import bilinear_zpk, sosfilt, zpk2sos

from support.program import ROOT
from support.signals import RATE, accuracy_db, largest_step, noise, tone
from support.speakers import pan, play, ring

SPEED = 343
RING = ring(128)
LINE = np.c_[np.full(96, 2), np.linspace(-4.75, 4.75, 96), np.zeros(96)]
IMPULSE = np.eye(1, 4800, 1200)


def field(wj, speakers, places, **keys):
    x, y = np.transpose(places)
    return {"p": pan(wj, speakers, method="wfs", azimuth_deg=np.degrees(np.arctan2(y, x)), distance_m=np.hypot(x, y),
                     **keys)}


def carry(places, mics, hz):
    """[mic][place][hz], for points that give 1 at 1 m."""
    distances = np.linalg.norm(np.asarray(mics)[:, None, :2] - np.asarray(places)[None, :, :2], axis=2)[..., None]
    return np.exp(-2j * np.pi * hz * distances / SPEED) / distances


def hear(out, speakers, mics, hz):
    """[mic][hz], for a render of IMPULSE."""
    spectra = out @ np.exp(-2j * np.pi * np.outer(np.arange(out.shape[1]) - 1200, hz) / RATE)
    return (carry(speakers, mics, hz) * spectra).sum(axis=1)


def locate(heard, mics, hz, near):
    """The place, within a metre of `near`, whose wave fits the microphones best. It uses no absolute time."""
    grid = np.stack(np.meshgrid(*[np.arange(-1, 1.01, 0.04)] * 2), -1).reshape(-1, 2) + near
    waves = carry(grid, mics, hz)
    fit = np.abs(np.einsum("mgf,mf->gf", waves.conj(), heard)) / np.linalg.norm(waves, axis=0)
    return grid[(fit / np.linalg.norm(heard, axis=0)).sum(axis=1).argmax()]


@pytest.mark.parametrize("speakers, place", [(LINE, (3, 0.8)), (LINE, (4, -1)), (LINE, (1.2, 0.3)), (RING, (3, 0.6)),
                                             (RING, (1.3, -0.2))])
def test_a_line_of_microphones_finds_a_source_where_it_was_put(cpu, speakers, place):
    mics, hz = np.c_[np.zeros(17), np.linspace(-0.8, 0.8, 17)], np.arange(400, 1500, 100)
    heard = hear(cpu.render(field(cpu, speakers, [place]), IMPULSE), speakers, mics, hz)
    assert np.linalg.norm(locate(heard, mics, hz, np.add(place, (0.2, -0.28))) - place) < 0.1


@pytest.mark.parametrize("speakers", [LINE, RING], ids=["line", "ring"])
def test_the_reference_hears_a_point_source_in_level_and_phase(cpu, speakers):
    hz = np.arange(300, 1300, 50)
    heard = hear(cpu.render(field(cpu, speakers, [(4, 1)]), IMPULSE), speakers, [(0, 0)], hz)
    ratio = heard / carry([(4, 1)], [(0, 0)], hz)[0]
    assert np.abs(20 * np.log10(np.abs(ratio))).max() < 1 and np.abs(np.angle(ratio, deg=True)).max() < 20


@pytest.mark.parametrize("focus", [True, False])
@pytest.mark.parametrize("speakers", [LINE, RING], ids=["line", "ring"])
def test_no_place_is_silent_or_much_louder_than_a_loudspeaker(cpu, speakers, focus):
    places = [(0, 0), (1, 0), (1.93, 0), (2, 0), (2, 0.05), (2.1, 0), (-1, 0), (-1, 1.5), (-3, 0.1), (900, 0)]
    x = np.zeros((len(places), 14400 * len(places)))
    x[np.arange(len(places)), np.arange(len(places)) * 14400 + 1200] = 1
    outs = np.split(cpu.render(field(cpu, speakers, places, focus=focus), x), len(places), axis=1)
    for place, out in zip(places, outs):
        level = np.sqrt(np.mean(np.abs(hear(out, speakers, [(0, 0)], np.arange(400, 1500, 100))) ** 2))
        assert -6 < 20 * np.log10(level * max(2, np.hypot(*place))) < 4, place


def prefilter(x, low_hz, high_hz):
    low, high = 2 * RATE * np.tan(np.pi * np.array([low_hz, high_hz]) / RATE)
    zeros, poles = (-low * (high / low) ** ((np.arange(8) + shift) / 8) for shift in (0.25, 0.75))
    return sosfilt(zpk2sos(*bilinear_zpk(zeros, poles, np.sqrt(high / (2 * np.pi * SPEED)), RATE)), x)


@pytest.mark.parametrize("period", [37, 1000])
def test_moving_sources_match_the_driving_function_with_ideal_delays(wj, period):
    """Tones have a value at any instant, so the reference needs no interpolation."""
    speakers, frames, start = ring(24), np.arange(20000), period * (11000 // period)
    starts, ends = np.array([(3, 1), (-1, 0.5), (0, -9)]), np.array([(2.5, 2), (-0.8, 0.1), (0, -9)])
    hz = np.array([8000, 1234, 17000])[:, None]
    nodes = field(wj, speakers, starts, glide_ms=100, prefilter_hz=[400, 3000])
    events = [(start / RATE, "/p/xyz", i + 1, *ends[i], 0) for i in range(2)]
    x = np.cos(2 * np.pi * hz * frames / RATE)
    out = play(wj, nodes, x, events, "--period", period)
    responses = prefilter(np.exp(2j * np.pi * hz * frames / RATE), 400, 3000)[:, -1:] * np.exp(
        -2j * np.pi * hz * frames[-1] / RATE)

    steps = frames + 16 + np.ceil(2 * RATE / SPEED) - start + 1  # a render takes the latency out
    expected = np.zeros(out.shape)
    for first, last, side, each_hz, response in zip(starts, ends, (1, -1, 1), hz, responses):
        at = first + np.clip(steps / 4800, 0, 1)[:, None] * (last - first)
        ways = speakers[:, None, :2] - at
        r = np.linalg.norm(ways, axis=2)
        weights = 4 * np.sin(np.pi / 24) * np.maximum(0, -side * np.einsum("sfk,sk->sf", ways, speakers[:, :2]) / 2)
        weights *= np.sqrt(2 / r ** 3)
        if side > 0:
            weights /= np.sqrt(r + 2)
        else:
            window = np.clip(2 * (ways * at).sum(axis=2) / (r * np.linalg.norm(at, axis=1)), 0, 1)
            weights *= window * np.interp(steps, (0, 961), np.sqrt(np.linalg.norm([first, last], axis=1)) / 2)
        expected += weights * (response * np.exp(2j * np.pi * each_hz * (frames / RATE - side * r / SPEED))).real
    assert accuracy_db(out[:, 5000:-1000], expected[:, 5000:-1000]) > 100


def test_a_tone_that_recedes_at_1_m_a_second_keeps_its_level_and_falls_in_pitch(wj):
    seconds = np.arange(RATE) / RATE
    events = [(time, "/p/xyz", 1, 30 + time, 0, 0) for time in np.arange(1, 100) / 100]
    out = play(wj, field(wj, ring(16), [(30, 0)]), [np.sin(2 * np.pi * 8000 * seconds)], events)[0, 19200:43200]
    turned = (out * np.exp(-2j * np.pi * 8000 * (1 - 1 / SPEED) * seconds[:24000])).reshape(-1, 240).mean(axis=1)
    assert np.ptp(20 * np.log10(np.abs(turned))) < 0.5
    assert abs(np.polyfit(seconds[:24000:240], np.unwrap(np.angle(turned)), 1)[0] / (2 * np.pi)) < 0.05


def test_jumps_and_crossings_make_no_click_and_end_where_they_should(wj):
    x, places = np.tile(tone(), 60), [(-4, 0), (1, 0.3), (3, 0), (3.5, 0.5), (0, 20), (0, 3)]
    events = [(0.1 + 0.013 * i, "/p/xyz", 1, *place, 0) for i, place in enumerate(places * 2)]
    out = play(wj, field(wj, ring(16), [(0, 3)]), x, events)[:, 2400:-2400]
    assert largest_step(out) < 2 * largest_step(out[:, :2000])
    assert accuracy_db(out[:, -1920:], out[:, :1920]) > 60


@pytest.mark.parametrize("start, end, glide_ms",
                         [((2, 0), (1, 1.74), 50), ((4, 0), (-4, 1), 250), ((0.9, 0), (-0.9, 0), 50)],
                         ids=["along the ring", "across it", "through the reference"])
def test_a_way_that_the_loudspeakers_cannot_play_is_a_crossfade(wj, start, end, glide_ms):
    x, events = np.tile(tone(), 50), [(0.1, "/p/xyz", 1, *end, 0)]
    out, faded = (play(wj, field(wj, ring(64), [start], glide_ms=each), x, events)[:, 2400:-2400]
                  for each in (glide_ms, 0))
    power = (out ** 2).reshape(64, -1, 480).sum(axis=(0, 2))
    assert power.min() > power[0] / 4 and largest_step(out) < 2 * largest_step(out[:, :2000])
    assert np.array_equal(out, faded)


def test_a_long_way_past_the_loudspeakers_still_slides(cpu):
    """Half way from ahead to the left, the source is behind the loudspeaker at 45 degrees."""
    nodes = field(cpu, ring(16), [(4, 0)], glide_ms=400)
    out = play(cpu, nodes, np.tile(tone(), 40), [(0.1, "/p/xyz", 1, 0, 4, 0)])
    assert out[:, 14000:14960].std(axis=1).argmax() == 2


def test_a_reset_forgets_the_sound_on_its_way(wj):
    x = np.pad(noise(1, 2000), ((0, 0), (0, 8000)))
    nodes = field(wj, ring(16), [(30, 0)])
    assert wj.render(nodes, x).any() and not play(wj, nodes, x, [(0.06, "/p/reset")]).any()


def test_a_line_through_the_origin_needs_its_facing_or_a_reference(cpu):
    nodes = {"p": {"plugin": "pan", "method": "wfs", "speakers": "line.csv", "azimuth_deg": 170, "distance_m": 1}}
    rows = [f"0,{y}" for y in range(-1000, 1001, 100)]
    (cpu.folder / "line.csv").write_text("\n".join(["x_mm,y_mm", *rows]))
    cpu.refuses("check", cpu.preset(nodes, inputs=1), saying="give their place as reference_m")
    expected = cpu.render({"p": {**nodes["p"], "reference_m": [2, 0]}}, IMPULSE)
    (cpu.folder / "line.csv").write_text("\n".join(["x_mm,y_mm,nx,ny", *(f"{row},1,0" for row in rows)]))
    assert accuracy_db(cpu.render(nodes, IMPULSE), expected) > 100 and expected.std(axis=1).argmax() == 12


def test_the_shipped_array_puts_each_voice_on_its_side(cpu):
    out = cpu.render(ROOT / "presets/wave-field.yaml", None, "--duration", 0.3)[:, 4800:]
    spectra = np.abs(np.fft.rfft(out))
    assert [spectra[:, hz // 5].argmax() for hz in (220, 330, 550)] == [0, 8, 24]


@pytest.mark.parametrize("distance_m", [1.5, 4])
def test_a_source_that_circles_past_the_end_of_a_line_keeps_its_level(cpu, distance_m):
    line, azimuths = LINE[31:-31], np.r_[0:100:2, 170:200:10, 260:360:10]
    nodes = {"p": pan(cpu, line, method="wfs", distance_m=distance_m, glide_ms=0)}
    events = [(i / 20, "/p/azimuth_deg", azimuth) for i, azimuth in enumerate(azimuths)]
    wave = np.exp(2j * np.pi * 500 * np.arange(2400 * len(azimuths)) / RATE)
    out = play(cpu, nodes, [wave.real], events)
    fed = 2 * (out / wave).reshape(len(line), -1, 2400)[:, :, 1500:1980].mean(axis=2)
    levels = 20 * np.log10(np.abs(carry(line, [(0, 0)], 500)[0, :, 0] @ fed) * max(2, distance_m))
    assert -7 < levels.min() and levels.max() < 3 and np.abs(np.diff(levels)).max() < 3, levels.round(1)
