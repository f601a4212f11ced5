"""Random jumps of the audio plugins' live keys, beside those of a gain.

A jump's click is the energy that it puts above 2 kHz under a 100 Hz tone. Its size is the amplitude of the
difference between the steady tones before and after it.
"""
import numpy as np
import pytest
from scipy import signal

from support.arrays import scatter_mics
from support.cookbook import band, sections
from support.jumps import play_jumps
from support.signals import RATE, largest_step, tone

CYCLE, LEVEL = 480, 0.5
TREBLE = signal.butter(12, 2000, "highpass", fs=RATE, output="sos")
SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 6))]


def treble_power(x):
    return signal.sosfilt(TREBLE, x.astype(float)) ** 2


def gains_click(size):
    """That of a straight line of 20 ms, at the worst phase of the tone."""
    n = np.arange(4 * CYCLE)
    return treble_power(size * np.cos(2 * np.pi * n / CYCLE) * np.clip(n / 961, 0, 1)).sum()


def size_of(tones):
    return np.abs(np.diff(tones)).sum()


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def walk(random, first, choices, rounds=8):
    """The settings that each round goes through. Every other round has a second jump during its first."""
    walked, now = [], first
    for i in range(rounds):
        walked.append([now])
        for _ in range(1 + i % 2):
            keys = random.choice(list(choices), random.integers(len(choices)) + 1, replace=False)
            now = {**now, **{key: float(choices[key]()) for key in keys}}
            walked[-1].append(now)
    return walked


def follow(wj, rig, nodes, walks, x, **options):
    """Gives, for each node of one output and each round, the name, the settings, the output and its treble's power."""
    rounds = [[{f"/{name}/{key}": value for name in nodes for key, value in walks[name][i][j].items()}
               for j in range(1, len(settings))] for i, settings in enumerate(next(iter(walks.values())))]
    out, frames = play_jumps(wj, rig, nodes, rounds, x, **options)
    for name, channel in zip(nodes, out, strict=True):
        power = treble_power(channel)
        for settings, (start, *_, end) in zip(walks[name], frames, strict=True):
            # A change can be heard before its frame, by up to the latency.
            yield name, settings, channel[start - 600:end - 600], power[start - 600:end - 600]


def settle(wj, nodes, walks, x):
    """A function from a node's name and settings to the last cycle that it gives if it has always had those."""
    cases = list({(name, *each.items()) for name in nodes for settings in walks[name] for each in settings})
    twins = {f"n{i}": {"from": "in", **nodes[name]} for i, (name, *_) in enumerate(cases)}
    changes = [word for i, (_, *items) in enumerate(cases) for key, value in items
               for word in ("--set", f"n{i}/{key}={value!r}")]
    out = wj.render(wj.preset(twins, inputs=len(x), output=list(twins)), np.tile(x, 40), *changes)
    return lambda name, settings: out[cases.index((name, *settings.items())), -5 * CYCLE:-4 * CYCLE]


def phasor(cycle):
    return np.fft.rfft(cycle)[1] * 2 / CYCLE


SHAPES = [("peak", 2), ("lowshelf", 2), ("highshelf", 2), ("bandpass", 2), ("notch", 2), ("allpass", 2), ("lowpass", 1),
          ("lowpass", 2), ("highpass", 2), ("lr-lowpass", 4), ("lr-highpass", 8), ("lr-lowpass", 16)]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_eq_clicks_20_db_less_than_a_gain(wj, rig, seed):
    random = np.random.default_rng(seed)
    shapes = {f"e{i}": shape for i, shape in enumerate(SHAPES * 4)}
    nodes = {name: {"plugin": "eq", "bands": [band(kind, 300, order=order)]} for name, (kind, order) in shapes.items()}
    choices = {"bands/1/hz": lambda: log_uniform(random, 10, 23900), "bands/1/gain_db": lambda: random.uniform(-30, 30),
               "bands/1/q": lambda: min(log_uniform(random, 0.01, 3000), 100)}
    walks = {name: walk(random, dict(zip(choices, [300, 0, 0.5 ** 0.5])), choices) for name in nodes}

    def response(kind, order, hz, gain_db, q):
        shape = {"gain_db": gain_db, "q": q} if order == 2 else {}
        return signal.sosfreqz(sections(kind, hz, order, **shape), np.arange(100, 24000, 100), fs=RATE)[1]

    for name, settings, out, power in follow(wj, rig, nodes, walks, tone(level=LEVEL), rest_frames=14400):
        amplitudes = LEVEL * np.array([response(*shapes[name], *each.values()) for each in settings])
        tones, what = amplitudes[:, 0], (shapes[name], settings)
        rounding = len(out) * (3e-7 * max(LEVEL, np.abs(amplitudes).max())) ** 2  # which a resonance lifts too
        assert power.sum() <= gains_click(size_of(tones)) / 100 + rounding, what
        assert largest_step(out) <= 2 * max(LEVEL, *np.abs(tones)) * 2 * np.pi / CYCLE, what


def test_the_sections_of_a_band_fade_together(wj, rig):
    """Its q moves only the resonant one, which must not be left behind at the tone when the others leave."""
    nodes = {"e": {"plugin": "eq", "bands": [band("lowpass", 100, order=16)]}}
    there_and_back = [[{"/e/bands/1/q": 0.72}, {"/e/bands/1/hz": 10000}], [{"/e/bands/1/hz": 100, "/e/bands/1/q": 0.7}]]
    out, _ = play_jumps(wj, rig, nodes, there_and_back * 3, tone(level=LEVEL), period=64)
    assert 0.99 * LEVEL < np.abs(out).max() < 1.2 * LEVEL


def test_a_small_step_of_an_eq_keeps_what_its_resonance_has_stored(wj, rig):
    nodes = {"e": {"plugin": "eq", "bands": [band("peak", 100, 12, q=5)]}}
    steps = [[{"/e/bands/1/hz": 100.1}, {"/e/bands/1/gain_db": 12.05}], [{"/e/bands/1/q": 5.05}]]
    out, frames = play_jumps(wj, rig, nodes, steps, tone(level=LEVEL))
    cycles = out[0, frames[0][0] // CYCLE * CYCLE:out.shape[1] // CYCLE * CYCLE].reshape(-1, CYCLE)
    assert 20 * np.log10(cycles.max(axis=1) / LEVEL) == pytest.approx(12, abs=0.1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_limiter_clicks_no_more_than_a_gain(wj, rig, seed):
    """In its worst cycle, and beyond the treble that it makes in any case by following each peak of the tone."""
    random = np.random.default_rng(seed)
    ceiling = {"ceiling_db": lambda: random.choice([random.uniform(-40, 0), 96])}
    rms = {"rms_db": lambda: random.uniform(-50, 0)}
    times = {"release_ms": lambda: log_uniform(random, 1, 10000), "rms_ms": lambda: random.uniform(10, 20)}
    nodes, walks = {}, {}
    for kind in [{"lookahead_ms": 0}, {"lookahead_ms": 0.1}, {}, {"lookahead_ms": 10}, {"true_peak": True}]:
        for release_ms, choices in [(10000, ceiling), (50, ceiling), (10000, rms), (50, {**ceiling, **rms, **times})]:
            name = f"l{len(nodes)}"
            # Without lookahead an RMS limit's attack clicks, and so slow a release would leave none in the steady tone.
            if choices is rms and kind.get("lookahead_ms", 1) < 1:
                release_ms = 50
            nodes[name] = {"plugin": "limiter", "release_ms": release_ms, **kind}
            first = {"rms_db": 0, "rms_ms": 15} if "rms_db" in choices else {}
            walks[name] = walk(random, first, choices)
    x = tone(level=LEVEL)
    steady = settle(wj, nodes, walks, x)
    for name, settings, out, power in follow(wj, rig, nodes, walks, x):
        cycles = [steady(name, each) for each in settings]
        usual = max(treble_power(np.tile(cycle, 3))[-CYCLE:].sum() for cycle in cycles)
        worst = np.convolve(power, np.ones(CYCLE), "valid").max()
        size = size_of(np.abs([phasor(cycle) for cycle in [out[:CYCLE], *cycles[1:]]]))
        # Such a limit's first attack is sharper than its steady ones.
        allowed = 16 if nodes[name].get("lookahead_ms", 1) < 1 and "rms_db" in settings[0] else 4
        assert worst <= gains_click(size) + allowed * usual + 1e-10, (nodes[name], settings)
        steady_step = max(map(largest_step, [out[:CYCLE], out[-CYCLE:], *cycles]))
        assert largest_step(out) <= 2 * steady_step, (nodes[name], settings)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_filter_a_delay_a_mix_and_a_beam_click_no_more_than_a_gain(wj, rig, seed):
    random = np.random.default_rng(seed)
    scatter_mics(wj.folder, 2, radius=0.5)

    def hz():
        return log_uniform(random, 1, 30000)

    def delay_ms():
        return random.choice([0, log_uniform(random, 1e-4, 1), random.uniform(0, 30)])

    one = {"from": "in.1"}
    cases = {
        "low": ({"plugin": "filter", "taps": 1023, **one}, {"hz": hz}),
        "stop": ({"plugin": "filter", "type": "bandstop", "phase": "minimum", "taps": 1023, **one},
                 {"low_hz": hz, "high_hz": hz}),
        "delay": ({"plugin": "delay", **one}, {"delay_ms": delay_ms}),
        "mix": ({"plugin": "mix", "matrix": [[1, 0]]}, {"matrix/1/1": lambda: random.uniform(-1, 1)}),
        "beam": ({"plugin": "steer", "mics": "mics.csv"}, {"azimuth_deg": lambda: random.uniform(-360, 360)}),
        "gain": ({"plugin": "gain", **one}, {"gain_db": lambda: random.uniform(-40, 0)})}
    nodes = {name: node for name, (node, _) in cases.items()}
    walks = {name: walk(random, {}, choices) for name, (_, choices) in cases.items()}
    x = np.vstack([tone(level=LEVEL), np.roll(tone(level=LEVEL), 100)])
    steady = settle(wj, nodes, walks, x)
    for name, settings, out, power in follow(wj, rig, nodes, walks, x):
        tones = [phasor(steady(name, each)) for each in settings]
        assert power.sum() <= 1.1 * gains_click(size_of(tones)) + len(out) * (3e-7 * LEVEL) ** 2, (name, settings)
        assert largest_step(out) <= 2 * LEVEL * 2 * np.pi / CYCLE, (name, settings)
