import numpy as np
import pytest
from scipy import signal

from support.cookbook import band, equalise
from support.signals import accuracy_db, assert_no_click, noise, tone

EVERY_TYPE = [band("peak", 1000, 9, q=3), band("peak", 23000, -20, q=0.3), band("lowshelf", 150, -7, q=1.2),
              band("highshelf", 6000, 12), band("lowpass", 900, q=4), band("highpass", 60),
              band("bandpass", 3000, q=5), band("notch", 50, q=30), band("allpass", 400, q=0.5),
              band("lr-lowpass", 120), band("lr-highpass", 1800)]


def eq(*bands):
    return {"plugin": "eq", "bands": bands}


def worst_accuracy_db(wj, bands, x, period, rate=48000):
    """Runs each band in a node of its own."""
    nodes = {f"n{i}": {**eq(each), "from": "in"} for i, each in enumerate(bands)}
    out = wj.render(wj.preset(nodes, inputs=1, output=list(nodes)), x, "--period", period, "--rate", rate)
    return min(accuracy_db(row, equalise(x[0], [each], rate)) for row, each in zip(out, bands, strict=True))


@pytest.mark.parametrize("period", [17, 1088])
def test_each_type_has_the_cookbooks_response(wj, period):
    assert worst_accuracy_db(wj, EVERY_TYPE, noise(1, 12000), period) > 110


def test_butterworth_and_linkwitz_riley_of_every_order(wj):
    bands = [band(kind, 700, order=order) for kind in ("lowpass", "highpass") for order in range(1, 17)]
    bands += [band(kind, 700, order=order) for kind in ("lr-lowpass", "lr-highpass") for order in range(2, 17, 2)]
    assert worst_accuracy_db(wj, bands, noise(1, 8000), 256) > 110


def test_first_orders_the_linkwitz_transform_and_biquads(wj):
    def analogue(b, a, exact_hz):
        return signal.bilinear(b, a, np.pi * exact_hz / np.tan(np.pi * exact_hz / 48000))

    w, root, box, goal = 2 * np.pi * 300, 10 ** (9 / 40), 2 * np.pi * 55, 2 * np.pi * 25
    cases = [(band("lowshelf", 300, 9, order=1), analogue([1, w * root], [1, w / root], 300)),
             (band("highshelf", 300, 9, order=1), analogue([root, w], [1 / root, w], 300)),
             (band("allpass", 300, order=1), analogue([-1, w], [1, w], 300)),
             (band("linkwitz", 55, q=0.9, to_hz=25, to_q=0.5),
              analogue([1, box / 0.9, box ** 2], [1, goal / 0.5, goal ** 2], 40))]
    for b, a in [signal.ellip(2, 1, 40, 25, fs=48000), signal.iirpeak(22000, 8, fs=48000), ([2, 1], [-4, 3]),
                 ([0, 0, 1], [1])]:
        cases.append(({"type": "biquad", "b": list(map(float, b)), "a": list(map(float, a))}, (b, a)))
    x = noise(len(cases), 8000)
    out = wj.render({"e": eq(*({**each, "channels": i + 1} for i, (each, _) in enumerate(cases)))}, x)
    for got, row, (each, (b, a)) in zip(out, x, cases, strict=True):
        assert accuracy_db(got, signal.lfilter(b, a, row.astype(float))) > 100, each


@pytest.mark.parametrize("rate", [44100, 192000])
def test_biquads_for_another_rate_keep_their_frequencies(wj, rate):
    def designs(fs):
        return [signal.butter(2, 20, "high", fs=fs), signal.butter(2, 3000, "high", fs=fs),
                signal.butter(2, 17000, fs=fs), signal.butter(1, 300, "high", fs=fs)]

    out_of_reach = signal.butter(2, 0.45 * rate, fs=rate)
    bands = [{"type": "biquad", "b": b.tolist(), "a": a.tolist(), "channels": i + 1}
             for i, (b, a) in enumerate([*designs(rate), out_of_reach])]
    x = noise(len(bands), 8000)
    x[-1] = np.eye(1, 8000)
    out = wj.render({"e": {**eq(*bands), "biquad_rate_hz": rate}}, x)
    for got, row, (b, a) in zip(out, x, designs(48000)):
        assert accuracy_db(got, signal.lfilter(b, a, row.astype(float))) > 100
    assert np.abs(signal.freqz(out[-1], worN=[20, 1000, 10000], fs=48000)[1]) == pytest.approx([1] * 3, abs=0.01)


def test_bands_for_some_channels_join_those_for_all_and_a_file(wj):
    (wj.folder / "room.txt").write_text("Preamp: -6 dB\nChannel: 2\nFilter: ON PK Fc 500 Hz Gain 4 dB Q 2\n")
    low, both, x = band("lowpass", 900, order=5), band("peak", 200, -5), noise(70, 2000)
    out = wj.render({"e": {**eq({**low, "channels": [68, 2]}, both), "file": "room.txt"}}, x)
    expected = {0: [both], 1: [band("peak", 500, 4, q=2), low, both], 66: [both], 67: [low, both], 69: [both]}
    for c, bands in expected.items():
        assert accuracy_db(out[c], equalise(x[c], bands) * 10 ** (-6 / 20)) > 100


@pytest.mark.parametrize("address, saying", [("to_hz,1", "cannot gain the key to_hz"), ("b,1000", "over the network")])
def test_the_network_cannot_get_round_limits_with_another_type(cpu, address, saying):
    (cpu.folder / "events.csv").write_text(f"0,/e/bands/1/{address}\n")
    np.save(cpu.folder / "x.npy", noise(1, 100))
    preset = cpu.preset({"e": {**eq(band("peak", 100)), "limits": {"bands": {"gain_db": [-6, 6]}}}}, inputs=1)
    cpu.refuses("render", preset, "-i", "x.npy", "-o", "y.npy", "--events", "events.csv", saying=[saying])


def test_q_is_the_gain_of_any_lowpass_at_its_cutoff(cpu):
    out = cpu.render({"e": eq(band("lowpass", 100, q=2, order=5))}, np.tile(tone(), 60))
    assert out[0, -480:].max() == pytest.approx(2 * 0.5, rel=1e-3)


def test_20_hz_bands_are_accurate_at_192_khz(wj):
    bands = [{**each, "hz": 20} for each in EVERY_TYPE] + [band("peak", 20, 18, q=20), band("highpass", 20, order=8)]
    x = 0.1 * noise(1, 192000) + np.sin(2 * np.pi * 21 / 192000 * np.arange(192000), dtype=np.float32)
    assert worst_accuracy_db(wj, bands, x, 1024, 192000) > 90


@pytest.mark.parametrize("count, channels, period", [(10, 64, 64), (32, 3, 17), (33, 9, 1088), (70, 2, 31)])
def test_long_chains_on_many_channels(wj, count, channels, period):
    rng = np.random.default_rng(count)
    bands = [band("peak", hz, rng.uniform(-6, 6), q=rng.uniform(0.5, 8)) for hz in np.geomspace(30, 18000, count)]
    x = noise(channels, 4000)
    assert accuracy_db(wj.render({"e": eq(*bands)}, x, "--period", period), equalise(x, bands)) > 100


def test_flat_bands_and_no_bands_change_no_bit(wj):
    x = noise(2, 2000)
    nodes = {"flat": eq(*(band(kind, 300) for kind in ("peak", "lowshelf", "highshelf"))), "none": eq()}
    assert np.array_equal(wj.render(nodes, x), x)


@pytest.mark.parametrize("bands, saying", [
    ([band("peak", 100), band("peak", 24000)], "band 2 is at 24000 Hz, but must be below half the rate"),
    ([band("peak", 100, q=0)], "q is 0, but must be from"),
    ([band("lr-lowpass", 100, order=3)], "must be even"),
    ([band("notch", 100, order=4)], "always 2"),
    ([band("lowpass", 100, order=17)], "from 1 to 16"),
    ([band("lowshelf", 100, order=3)], "is 1 or 2"),
    ([band("linkwitz", 100)], "'to_hz' is missing"),
    ([{"type": "biquad", "b": [1], "a": [1, 1.9, -0.95]}], "band 1 is unstable"),
    ([{"type": "biquad", "b": [1], "a": [1, -1]}], "band 1 is unstable"),
    ([band("peak", 100, channels=[2])], "channel 2, but the input has 1 channel"),
    ([band("peak", 100, channels=[1, 1])], "channel 1 twice"),
    ([{"type": "peak"}], "'hz' is missing"),
    ([band("lowpass", 100, order=16)] * 65, "the limit is 512"),
])
def test_bad_bands_are_refused(cpu, bands, saying):
    cpu.refuses("check", cpu.preset({"e": eq(*bands)}, inputs=1), saying=["preset.yaml:", saying])


def test_a_key_without_effect_gets_a_warning(cpu):
    preset = cpu.preset({"e": eq(band("lowpass", 100, 3), band("lr-highpass", 100, q=2))}, inputs=1)
    log = cpu.run("check", preset).stderr
    assert "gain_db has no effect on band 1" in log and "q has no effect on band 2" in log


@pytest.mark.threads
def test_live_changes_make_no_click(wj, rig):
    first = [band("peak", 20, 12, q=2), band("lowpass", 20000, order=8), band("highpass", 20), band("lowshelf", 300)]
    last = [band("peak", 120, 3, q=1), band("lowpass", 900, order=8), band("highpass", 60), band("lowshelf", 300, -6)]
    host = rig.play(wj.preset({"e": eq(*first)}, inputs=1), period=64)
    jumps = [("1/hz", 96000), ("1/hz", 1), ("1/gain_db", -60), ("1/q", 100), ("1/gain_db", 0), ("1/q", 0.01),
             ("2/hz", 1), ("2/hz", 20000), ("3/hz", 96000), ("3/hz", 1), ("4/gain_db", -60), ("4/gain_db", 0)]
    arrival = [(f"{i + 1}/{key}", each[key]) for i, each in enumerate(last) for key in ("gain_db", "hz", "q")
               if key in each]
    host.wait_for_periods(300)
    with rig.recording(tone(), 1, 19200) as result:
        host.wait_for_periods(40)
        # Some changes come during the fade of the one before, and some after it.
        for (key, value), periods in zip(jumps * 2 + arrival, [20] * len(jumps) + [3] * 100):
            host.osc.send(f"/e/bands/{key}", float(value))
            host.wait_for_periods(periods)
    assert_no_click(result[0])
    cycle = equalise(np.tile(tone(), 50), last)[0, -480:]
    assert np.std(result[0][0, -480:]) == pytest.approx(np.std(cycle), rel=1e-4)

    host.osc.send("/e/reset")
    host.wait_for_periods(20)
    x = noise(1, 4800)
    with rig.recording(x, 1, 4800) as result:
        for key, value in arrival:
            host.osc.send(f"/e/bands/{key}", value, tags="d")
            host.wait_for_periods(3)
    played = np.resize(x, result[0].shape)
    assert accuracy_db(result[0][:, 4800:], equalise(played, last)[:, 4800:]) > 100


def test_a_fader_past_half_the_rate_gets_one_warning_and_spoils_no_state(cpu, cpu_rig):
    preset = cpu.preset({"e": eq(band("peak", 100), band("lowpass", 1000))}, inputs=1)
    host = cpu_rig.play(preset, "--state", "state.json")
    for hz in (30000.0, 40000.0):
        host.osc.send("/e/bands/2/hz", hz)
        host.wait_for_periods(3)
    host.wait_for_log("band 2 is at 30000 Hz, and the whole signal lies below half the rate, 24000 Hz")
    assert "40000 Hz" not in host.log
    host.osc.command("/e/bands/2/order", 4)
    host.quit()
    host = cpu_rig.play(preset, "--state", "state.json")
    assert host.osc.get("/e/bands/2/order") == [4] and "band 2 is at 40000 Hz" in host.log


def test_live_a_band_past_half_the_rate_has_the_gain_that_it_has_below_itself(wj, rig):
    gains = {"peak": 1, "lowshelf": 10, "highshelf": 1, "lowpass": 1, "highpass": 0, "bandpass": 0, "notch": 1,
             "allpass": 1, "lr-lowpass": 1, "lr-highpass": 0}
    nodes = {kind: {**eq(band(kind, 30000, 20)), "from": "in"} for kind in gains}
    rig.play(wj.preset(nodes, inputs=1, output=list(nodes))).wait_for_periods(10)
    x = noise(1, 2000)
    assert np.abs(rig.loop(x, len(gains), 2000) - np.outer(list(gains.values()), x)).max() < 1e-6
