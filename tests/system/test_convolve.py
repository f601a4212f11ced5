import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import fftconvolve, freqz

from support.program import example, measured
from support.signals import RATE, accuracy_db, assert_no_click, noise, read_wav, tone


def convolve(x, h):
    """[in][sample] through [in][out][tap], in float64, to the end of the tail."""
    return fftconvolve(x.astype(float)[:, None], h.astype(float), axes=-1).sum(axis=0)


def through(wj, x, h, *arguments, **keys):
    """Renders with the whole tail. Two axes of `h` go into a WAV, and three into an array."""
    name = "h.npy" if h.ndim == 3 else "h.wav"
    if h.ndim == 3:
        np.save(wj.folder / name, h)
    else:
        wavfile.write(wj.folder / name, RATE, h.T)
    return wj.render({"c": {"plugin": "convolve", "ir": name, **keys}}, x, "--tail", (h.shape[-1] - 1) / RATE,
                     *arguments)


def impulse_response(wj, node, rate, frames, inputs=1):
    return wj.render({"c": {"plugin": "convolve", **node}}, np.eye(inputs, frames), "--rate", rate)


@pytest.mark.parametrize("period", [16, 48, 64, 65, 100, 1024, 8192])
def test_a_matrix_reaches_110_db(wj, period):
    x, h = noise(3, 30011), noise(3, 2, 70001, seed=2)
    assert accuracy_db(through(wj, x, h, "--period", period), convolve(x, h)) > 110


@pytest.mark.parametrize("period", [33, 64])
@pytest.mark.long_under_asan
def test_a_wide_matrix_reaches_110_db(wj, period):
    """Large enough that a GPU, too, takes several levels."""
    x, h = noise(19, 3001), noise(19, 17, 50021, seed=2)
    assert accuracy_db(through(wj, x, h, "--period", period), convolve(x, h)) > 110


@pytest.mark.parametrize("period", [16, 48, 64, 100, 1024])
def test_a_measured_room_reaches_110_db(wj, period):
    rate, h = read_wav(measured("ir/living-room-44k.wav"))
    x = noise(1, 50000)
    out = wj.render({"c": {"plugin": "convolve", "ir": measured("ir/living-room-44k.wav")}}, x, "--rate", rate,
                    "--period", period)
    assert accuracy_db(out, convolve(x, h[None])[:, :50000]) > 110


def test_a_ten_second_hall_reaches_110_db(wj):
    rate, h = read_wav(measured("ir/sports-centre-96k.wav"))
    x = noise(1, 5000)
    out = wj.render({"c": {"plugin": "convolve", "ir": measured("ir/sports-centre-96k.wav")}}, x, "--rate", rate,
                    "--period", 256, "--tail", (h.shape[1] - 1) / rate)
    assert accuracy_db(out, convolve(x, h[None])) > 110


@pytest.mark.parametrize("taps", [1, 63, 64, 65, 193])
def test_filters_that_end_near_a_partition(wj, taps):
    x, h = noise(1, 1000), noise(1, taps, seed=2)
    assert accuracy_db(through(wj, x, h, "--period", 64), convolve(x, h[None])) > 110


def test_how_a_files_channels_meet_the_inputs(wj):
    x, h = noise(2, 2000), noise(4, 1500, seed=2)
    eye = np.eye(2)[:, :, None]
    assert accuracy_db(through(wj, x, h[:1]), convolve(x, eye * h[0])) > 110
    assert accuracy_db(through(wj, x, h[:2]), convolve(x, eye * h[:2])) > 110
    assert accuracy_db(through(wj, x[:1], h), convolve(x[:1], h[None])) > 110
    true_stereo = through(wj, x, h, outputs=2, gain_db=[0, -20])
    assert accuracy_db(true_stereo, convolve(x, h.reshape(2, 2, -1)) * [[1], [0.1]]) > 110


def test_declared_latency_is_taken_out(wj):
    x = noise(1, 1000)
    out = through(wj, x, np.eye(1, 201, 100, np.float32), latency_frames=100)
    assert accuracy_db(out[:, :1000], x) > 110


@pytest.mark.parametrize("file_rate, rate", [(44100, 48000), (96000, 48000), (48000, 192000)])
def test_a_resampled_response_keeps_its_gain_and_time(wj, file_rate, rate):
    t = np.arange(file_rate // 100) / file_rate - 0.005
    wavfile.write(wj.folder / "h.wav", file_rate, np.float32(np.exp(-(t / 1e-4) ** 2)))
    t = np.arange(rate // 100) / rate - 0.005
    expected = np.exp(-(t / 1e-4) ** 2)[None] * file_rate / rate
    assert accuracy_db(impulse_response(wj, {"ir": "h.wav"}, rate, len(t)), expected) > 100


@pytest.mark.parametrize("name, rate", [("44k", 48000), ("48k", 44100), ("48k", 96000), ("96k", 48000)])
def test_a_resampled_correction_keeps_its_response(cpu, name, rate):
    path = measured(f"ir/woofer-{name}.wav")
    file_rate, h = read_wav(path)
    hz = np.geomspace(10, 20000, 500)
    own = np.abs(freqz(h[0], worN=hz, fs=file_rate)[1])
    ours = np.abs(freqz(impulse_response(cpu, {"ir": path}, rate, rate // 2)[0], worN=hz, fs=rate)[1])
    assert np.abs(20 * np.log10(ours / own))[own > own.max() / 10].max() < 0.2


def test_noise_is_distinct_decays_and_is_the_same_on_every_back_end(wj, cpu):
    def filters(program, seed):
        return impulse_response(program, {"outputs": 3, "noise": {"seconds": 0.5, "seed": seed}}, RATE, RATE)
    h = filters(wj, 1)
    assert accuracy_db(h, filters(cpu, 1)) > 110
    assert np.abs(np.corrcoef([*h, filters(wj, 2)[0]]) - np.eye(4)).max() < 0.1
    assert (h ** 2).sum(axis=1) == pytest.approx(1, abs=0.1)
    assert 20 * np.log10(h[:, 12000:14000].std() / h[:, :2000].std()) == pytest.approx(-30, abs=1)
    assert np.abs(h[:, 24000:]).max() < 1e-7


@pytest.mark.parametrize("keys, saying", [
    ({"ir": "gone.wav"}, "gone.wav: No such file"), ({"ir": "empty.wav"}, "the file is empty"),
    ({"ir": "none.wav"}, "holds no samples"), ({"ir": "nan.wav"}, "nan.wav has a NaN at sample 8 of channel 2"),
    ({"ir": "three.wav"}, "three.wav has 3 channels and the input has 2"),
    ({"ir": "three.wav", "outputs": 2}, "needs 4 channels, but"), ({"ir": "cube.npy"}, "a matrix of 3 x 2"),
    ({}, "either 'ir' or 'noise'"), ({"noise": {"seed": 1}}, "'seconds' is missing"),
    ({"noise": {"seconds": 0.01}, "latency_frames": 480}, "past the end"),
])
def test_bad_responses_are_refused(cpu, keys, saying):
    poisoned = noise(10, 2)
    poisoned[7, 1] = np.nan
    (cpu.folder / "empty.wav").touch()
    for name, samples in [("none", noise(0)), ("nan", poisoned), ("three", noise(10, 3))]:
        wavfile.write(cpu.folder / f"{name}.wav", 44100, samples)
    np.save(cpu.folder / "cube.npy", noise(3, 2, 10))
    preset = cpu.preset({"c": {"plugin": "convolve", **keys}}, inputs=2)
    cpu.refuses("render", preset, "--duration", 1, "-o", "out.wav", saying=["preset.yaml:", saying])


def test_a_matrix_too_large_for_memory_is_refused(wj):
    preset = wj.preset({"c": {"plugin": "convolve", "noise": {"seconds": 60}}}, inputs=1000)
    wj.refuses("render", preset, "--duration", 1, "-o", "out.wav", saying=["not enough memory", "TB"])


def test_the_room_example_live_equals_render(wj, rig):
    x = noise(2, 60000)
    host = rig.play(example("room"), period=64)
    latency = host.osc.status()["latency_frames"]
    live = rig.loop(x, 2, 60000 + latency)[:, latency:]
    assert accuracy_db(live, wj.render(example("room"), x, "--period", 64)) > 110


def test_live_and_render_give_the_same_bits_for_the_same_stream(wj, rig):
    """The counter shows how much silence came before the sound, which decides where the blocks fall."""
    nodes = {"room": {"plugin": "convolve", "noise": {"seconds": 1}}, "level": {"plugin": "gain", "gain_db": -12},
             "count": {"plugin": "accumulator", "increment": 1, "limit": 1e9}}
    preset, x = wj.preset(nodes, inputs=2, output=["level", "count"]), noise(2, 60000)
    rig.play(preset, period=100)
    live = rig.loop(x, 3, 60000)
    silence = int(live[2, 0]) - 1
    assert np.array_equal(live, wj.render(preset, np.pad(x, ((0, 0), (silence, 0))), "--period", 100)[:, silence:])


def test_oscsend_changes_the_rooms_level_without_a_click(wj, rig):
    host = rig.play(example("room"), period=64)
    with rig.recording(tone(2, level=0.01), 2, 9600) as result:
        host.wait_for_periods(1000)
        rig.tool("oscsend", "127.0.0.1", host.port, "/level/gain_db", "f", -32)
        assert host.osc.get("/level/gain_db") == [-32]
    settled = result[0][:, RATE:]
    assert_no_click(settled)
    assert np.abs(settled[:, -480:]).max() == pytest.approx(np.abs(settled[:, :480]).max() / 10, rel=1e-4)


def test_a_gain_that_makes_up_for_the_scale_of_16_bits_cannot_be_raised(cpu, cpu_rig):
    (cpu.folder / "loud.txt").write_text("16384\n")
    (cpu.folder / "plain.txt").write_text("0.5\n")
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "loud.txt", "gain_db": -90}}, inputs=1,
                        osc={"map": {"/fader": "c/gain_db"}})
    host = cpu_rig.play(preset, "--state", "state.json")
    for address, value in ("/fader", 1), ("/c/gain_db", 0), ("/norm/c/gain_db", 0.7), ("/norm/c/gain_db", 1):
        host.osc.send(address, value)
        assert host.osc.get("/c/gain_db")[0] <= -90

    def raise_a_plain_file():
        host.osc.command("/c/ir", "plain.txt")
        host.osc.send("/c/gain_db", 0)
        assert host.osc.get("/c/gain_db") == [0]

    raise_a_plain_file()
    host.osc.command("/c/ir", "loud.txt")
    assert host.osc.get("/c/gain_db") == [-90]
    raise_a_plain_file()
    host.quit()
    (cpu.folder / "plain.txt").unlink()
    assert cpu_rig.play(preset, "--state", "state.json").osc.get("/c/gain_db") == [-90]


def test_taps_at_the_scale_of_16_bits_do_not_play_unless_the_gain_makes_up_for_it(cpu, cpu_rig):
    (cpu.folder / "h.txt").write_text("100\n-16384\n3000\n")
    preset = cpu.preset({"c": {"plugin": "convolve", "ir": "h.txt"}, "safety": {"plugin": "limiter"}}, inputs=1)
    cpu.refuses("render", preset, "--duration", 1, "-o", "y.wav", saying="h.txt peaks 84 dB over full scale")
    assert "too loud for a live run" in cpu.run("check", preset, "--set", "c/gain_db=-40").stderr
    cpu_rig.start_server()
    host = cpu_rig.launch(preset, "--set", "c/gain_db=-40")
    host.wait_for_exit(2)
    assert "too loud for a live run" in host.log
    assert "warning" not in cpu.run("check", preset, "--set", "c/gain_db=-90.3").stderr
