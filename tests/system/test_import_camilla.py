"""`import` of CamillaDSP's configurations, against a float64 model of that program."""
import json
import shutil

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support import camilla
from support.signals import RATE, accuracy_db, noise, read_wav


def part(kind, subtype=None, **parameters):
    return {"type": kind, "parameters": {**({"type": subtype} if subtype else {}), **parameters}}


def configure(cpu, inputs, outputs, **sections):
    devices = {"samplerate": RATE, "chunksize": 1024, "capture": {"type": "Alsa", "channels": inputs, "device": "hw:1"},
               "playback": {"type": "Alsa", "channels": outputs, "device": "hw:DAC,0"}}
    config = {"devices": devices, **sections}
    (cpu.folder / "rig.yml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in config.items()))
    return config


def side_by_side(cpu, filters):
    """Each filter on a channel of its own."""
    return configure(cpu, len(filters), len(filters), filters=filters,
                     pipeline=[{"type": "Filter", "channels": [i], "names": [name]} for i, name in enumerate(filters)])


def assert_plays_alike(cpu, config, x=None, volume_db=-20, taps={}):
    x = noise(config["devices"]["capture"]["channels"], 12000) if x is None else x
    cpu.run("import", "rig.yml", "-o", "rig.yaml", *(("--volume-db", volume_db) if volume_db != -20 else ()))
    actual, expected = cpu.render("rig.yaml", x), camilla.play(config, x, volume_db, taps)
    assert actual.shape == expected.shape
    figures = {i: accuracy_db(a, e) for i, (a, e) in enumerate(zip(actual, expected)) if e.any() or a.any()}
    print(f"the worst channel has {min(figures.values()):.1f} dB")
    assert not {i: db for i, db in figures.items() if not db > 90}
    return (cpu.folder / "rig.yaml").read_text()


def test_every_linear_filter(cpu):
    points = {f"{key}{at}": value for at, values in zip(["ls", "p1", "p2", "p3", "hs"], [
        (80, 0.6, 3), (200, 2, -4), (900, 1, 2), (3000, 4, -6), (9000, 0.8, 5)]) for key, value in zip("fqg", values)}
    filters = [
        *(part("Biquad", kind, freq=300, q=1.3) for kind in ["Highpass", "Lowpass", "Notch", "Bandpass", "Allpass"]),
        *(part("Biquad", kind, freq=9000, bandwidth=0.7) for kind in ["Notch", "Bandpass", "Allpass"]),
        *(part("Biquad", kind, freq=700, gain=-7, q=0.9) for kind in ["Peaking", "Lowshelf", "Highshelf"]),
        *(part("Biquad", kind, freq=700, gain=9, slope=5) for kind in ["Lowshelf", "Highshelf"]),
        *(part("Biquad", kind, freq=2000) for kind in ["HighpassFO", "LowpassFO", "AllpassFO"]),
        *(part("Biquad", kind, freq=2000, gain=-8) for kind in ["HighshelfFO", "LowshelfFO"]),
        part("Biquad", "Peaking", freq=12000, gain=5, bandwidth=1.5),
        part("Biquad", "Free", a1=-1.7, a2=0.8, b0=0.9, b1=-1.2, b2=0.5),
        *(part("Biquad", "GeneralNotch", freq_z=900, freq_p=500, q_p=2, normalize_at_dc=on) for on in [False, True]),
        part("Biquad", "LinkwitzTransform", freq_act=55, q_act=1.1, freq_target=25, q_target=0.6),
        part("Biquad", "LinkwitzTransform", freq_act=3000, q_act=1.1, freq_target=1500, q_target=0.6),
        *(part("BiquadCombo", f"Butterworth{side}", freq=800, order=order)
          for side in ["Highpass", "Lowpass"] for order in [1, 5, 8]),
        *(part("BiquadCombo", f"LinkwitzRiley{side}", freq=800, order=order)
          for side in ["Highpass", "Lowpass"] for order in [2, 4, 6]),
        part("BiquadCombo", "Tilt", gain=6), part("BiquadCombo", "FivePointPeq", **points),
        part("BiquadCombo", "GraphicEqualizer", gains=[3, 0, -4, 2, 6]),
        part("BiquadCombo", "GraphicEqualizer", gains=[3, -4], freq_min=100, freq_max=4000),
        part("Gain", gain=-7), part("Gain", gain=-0.3, scale="linear", inverted=True), part("Gain", gain=3, mute=True),
        part("Delay", delay=0.35), part("Delay", delay=300, unit="mm"), part("Delay", delay=130, unit="us"),
        part("Delay", delay=12.4, unit="samples"),
        part("DiffEq", a=[1, -0.5], b=[0.3, 0.2, 0.1]), part("DiffEq", b=[0.1, 0.2, 0.3, 0.4, 0.5]),
        part("Conv", "Values", values=[0, 1, 2, 3]), part("Conv", "Dummy", length=100),
        part("Volume", fader="Aux1", limit=-6), part("Dither", "Shibata48", bits=16),
        part("Loudness", reference_level=-8, low_boost=7, high_boost=4),
        part("Loudness", reference_level=5, attenuate_mid=True)]
    assert_plays_alike(cpu, side_by_side(cpu, {f"f{i}": each for i, each in enumerate(filters)}))


def test_a_delay_with_a_fraction(cpu):
    config = side_by_side(cpu, {"a": part("Delay", delay=20.3, unit="samples", subsample=True),
                                "b": part("Delay", delay=200, unit="mm", subsample=True)})
    x = signal.fftconvolve(noise(2, 4000), [signal.firwin(255, 0.7, window=("kaiser", 12))], axes=1)
    assert_plays_alike(cpu, config, np.pad(x, [(0, 0), (0, 100)]))


def test_coefficients_and_counts_of_samples_mean_the_same_at_another_rate(cpu):
    b, a = signal.butter(2, 2000, "high", fs=RATE)
    side_by_side(cpu, {"high": part("DiffEq", a=a.tolist(), b=b.tolist()),
                       "late": part("Delay", delay=7, unit="samples")})
    cpu.run("import", "rig.yml", "-o", "rig.yaml", "--volume-db", 0)
    x = noise(2, 2000)
    wavfile.write(cpu.folder / "in.wav", 2 * RATE, x.T)
    cpu.run("render", "rig.yaml", "-i", "in.wav", "-o", "out.wav")
    high, late = read_wav(cpu.folder / "out.wav")[1]
    assert accuracy_db(high, signal.lfilter(*signal.butter(2, 2000, "high", fs=2 * RATE), x[0].astype(float))) > 100
    assert np.array_equal(late[14:], x[1, :-14])


def test_what_is_not_played_gets_a_note(cpu):
    config = configure(cpu, 1, 1, filters={"high": part("Biquad", "Highpass", freq=99, q=1, order=4, gain=None),
                                           "idle": part("Gain", gain=-9)},
                       pipeline=[{"type": "Filter", "names": ["high"]},
                                 {"type": "Filter", "channels": [], "names": ["idle"]}])
    config["devices"].update(enable_rate_adjust=False, silence_timeout=0.0)
    config["devices"]["capture"]["link_volume_control"] = "PCM Capture Volume"
    (cpu.folder / "rig.yml").write_text(f"```yaml\ndevices: {json.dumps(config.pop('devices'))}\n" + "".join(
        f"{key}: {json.dumps(value)}\n" for key, value in config.items()) + "```\n")
    notes = [line for line in cpu.run("import", "rig.yml").stderr.splitlines() if "note: " in line]
    for note, words in zip(notes, ["link_volume_control", "has no channels", "'order' has no effect", "'idle'"],
                           strict=True):
        assert words in note


def test_a_mixer_cannot_multiply_the_work(cpu):
    mixer = {"channels": {"in": 1, "out": 1}, "mapping": [{"dest": 0, "sources": [{"channel": 0}] * 200}]}
    configure(cpu, 1, 1, mixers={"m": mixer}, pipeline=[{"type": "Mixer", "name": "m"}] * 1000)
    cpu.refuses("import", "rig.yml", saying="limit of 131072 sources")


def test_files_of_taps(cpu):
    taps = noise(2, 300) * np.exp(-np.arange(300) / 40).astype(np.float32)
    whole = np.round(taps[0] * 30000).astype("<i2")
    wavfile.write(cpu.folder / "two.wav", RATE, taps.T)
    wavfile.write(cpu.folder / "one.wav", RATE, whole)
    (cpu.folder / f"h-{RATE}-6.raw").write_bytes(taps[0].astype("<f8").tobytes())
    (cpu.folder / "h.txt").write_text("".join(f"{tap}\n" for tap in taps[0]))
    (cpu.folder / "titled.txt").write_text("1 2 3\n" + "".join(f"{tap:.5f}\n" for tap in taps[0]))
    raw = {"filename": "h-$samplerate$-$channels$.raw"}
    config = side_by_side(cpu, {
        "wav": part("Conv", "Wav", filename="two.wav", channel=1),
        "old": part("Conv", "Raw", format="FLOAT64LE", **raw),
        "new": part("Conv", "Raw", format="F64_LE", skip_bytes_lines=16, read_bytes_lines=80, **raw),
        "text": part("Conv", "Raw", filename="h.txt", skip_bytes_lines=3, read_bytes_lines=20),
        "titled": part("Conv", "Raw", filename="titled.txt", format="TEXT", skip_bytes_lines=1),
        "header": part("Conv", "Raw", filename="one.wav", format="S16_LE", skip_bytes_lines=44)})
    text = assert_plays_alike(cpu, config, taps={
        "wav": taps[1], "old": taps[0], "new": taps[0, 2:12], "text": taps[0, 3:23],
        "titled": np.round(taps[0].astype(float), 5), "header": whole / 32768})
    assert '"h-{rate}-6.raw"' in text


def test_a_crossover_in_the_steps_of_version_2(cpu):
    def source(channel, **keys):
        return {"channel": channel, **keys}

    def step(channel, *names, **keys):
        return {"type": "Filter", "channel": channel, "names": names, **keys}
    mapping = [{"dest": 0, "sources": [source(0, gain=-7), source(1, gain=-7, inverted=True)]},
               {"dest": 1, "sources": [source(1, gain=0.25, scale="linear"), source(0, gain=-3, mute=True)]},
               {"dest": 2, "sources": [source(0)]}, {"dest": 3, "sources": [source(1)]},
               {"dest": 4, "sources": [source(1)], "mute": True}]
    config = configure(
        cpu, 2, 5, mixers={"2 to 5": {"channels": {"in": 2, "out": 5}, "mapping": mapping}},
        filters={"woofer": part("BiquadCombo", "LinkwitzRileyLowpass", freq=200, order=4),
                 "tweeter": part("BiquadCombo", "LinkwitzRileyHighpass", freq=200, order=4),
                 "Höhe": part("Delay", delay=1), "room": part("Biquad", "Peaking", freq=50, gain=-4, q=3),
                 "spare": part("Gain", gain=20)},
        pipeline=[step(1, "room"), {"type": "Mixer", "name": "2 to 5"}, step(0, "woofer"), step(2, "tweeter"),
                  step(1, "woofer"), step(3, "tweeter", "Höhe"), step(2, "Höhe"), step(0, "spare", bypassed=True)])
    text = assert_plays_alike(cpu, config)
    for words in ["  woofer:\n    plugin: eq\n    from: _2_to_5.1-2\n    locked: true", "  Hohe:  # Höhe",
                  "[-7 dB, -7 dB inverted]", "[0, 0.25]  # input 1 was muted", "no step plays the filter 'spare'",
                  f"jackd -d alsa -C hw:1 -P hw:DAC,0 -r {RATE} -p 1024"]:
        assert words in text
    assert text.count("plugin: eq") == 3


def swelling(channels):
    return noise(channels, 24000) * np.abs(np.sin(np.arange(24000) / 3000)).astype(np.float32)


def compressor(**more):
    processor = part("Compressor", channels=3, attack=0.005, release=0.1, threshold=-25, factor=4, **more)
    return {"processors": {"c": processor}, "pipeline": [{"type": "Processor", "name": "c"}]}


@pytest.mark.parametrize("keys", [{}, {"monitor_channels": [2], "process_channels": [0, 2], "makeup_gain": 5}])
def test_compressor(cpu, keys):
    assert_plays_alike(cpu, configure(cpu, 3, 3, **compressor(**keys)), swelling(3), volume_db=0)


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("faust"), reason="no Faust")
def test_clipping(cpu):
    sections = compressor(clip_limit=-14, soft_clip=True, process_channels=[0, 1])
    sections["pipeline"].append({"type": "Filter", "channels": [2], "names": ["hard"]})
    config = configure(cpu, 3, 3, filters={"hard": part("Limiter", clip_limit=-9)}, **sections)
    assert_plays_alike(cpu, config, swelling(3), volume_db=0)


@pytest.mark.parametrize("each, saying", [
    (part("DiffEq", a=[1, 0.1, 0.1, 0.1]), "DiffEq above order 2"), (part("Dither", "Flat", bits=8), "Dither to fewer"),
    (part("Loudness", reference_level=0, fader="Aux2"), "no Volume before it"), (part("Echo"), "type 'Echo'"),
    (part("Biquad", "Comb", freq=9), "type 'Comb'"), (part("Biquad", "Peaking", freq=99, q=1), "'gain' is missing"),
    (part("Conv", "Wav", filename="gone.wav"), "no file 'gone.wav'"),
    (part("Biquad", "Lowpass", freq=30000, q=1), "cannot play this"),
    (part("Biquad", "Free", a1=0, a2=1.5, b0=1, b1=0, b2=0), "cannot play this")])
def test_a_filter_with_no_equal_is_named(cpu, each, saying):
    side_by_side(cpu, {"taps": part("Conv", "Values", values=[1, 2]), "odd one": each})
    cpu.refuses("import", "rig.yml", "-o", "rig.yaml", saying=["rig.yml:2: filter 'odd one'", saying])


@pytest.mark.parametrize("kind", ["NoiseGate", "RACE"])
def test_a_processor_with_no_equal_is_named(cpu, kind):
    configure(cpu, 2, 2, processors={"p": part(kind, channels=2)}, pipeline=[{"type": "Processor", "name": "p"}])
    cpu.refuses("import", "rig.yml", saying=f"processor 'p': the type '{kind}' has no equal")


def test_a_source_with_no_equal_is_named(cpu):
    (cpu.folder / "rig.yml").write_text("devices: {capture: {type: SignalGenerator}, playback: {}}")
    cpu.refuses("import", "rig.yml", saying="'SignalGenerator' has no equal")


def test_names_stay_text(cpu):
    names = ["in", "volume", "a b", "a.b", "低音", "x\nconnect: {out: 'a:b'}", "y\u2028z: [\x85", '"}], #', "9" * 200]
    config = side_by_side(cpu, {name: part("Biquad", "Lowpass", freq=99 + i, q=1) for i, name in enumerate(names)})
    config["devices"]["playback"]["device"] = "hw:0; reboot"
    (cpu.folder / "rig.yml").write_text(json.dumps({**config, "title": "one\rscenes: any"}))
    text = assert_plays_alike(cpu, config)
    assert [line.split(":")[0] for line in text.splitlines() if line[:1].isalpha()] == [
        "version", "inputs", "nodes", "output"]
    assert "低音" in text and "reboot" not in text


def test_it_warns_of_what_clips_only_once_the_volume_is_turned_up(cpu):
    side_by_side(cpu, {"cut": part("Gain", gain=-1), "boost": part("Biquad", "Peaking", freq=50, gain=7, q=1)})
    assert "all the way up, out_2 can clip, by 7.0 dB" in cpu.run("import", "rig.yml").stderr
    side_by_side(cpu, {"cut": part("Gain", gain=-1)})
    assert "clip" not in cpu.run("import", "rig.yml").stderr
