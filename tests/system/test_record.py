"""`record`, and the live behaviour of `play`, which it is the simplest way to hear."""

import contextlib
import ctypes
import os
import pathlib
import re
import resource
import struct

import numpy as np
import pytest
from scipy.io import wavfile

from support import osc
from support.program import wait_until
from support.signals import RATE, assert_no_click, noise, read_wav, tone

TAPE = {"plugin": "record", "file": "take.wav"}
HEADER_BYTES = 112


def take(program, name="take.wav"):
    rate, samples = read_wav(program.folder / name)
    assert rate == RATE
    return samples


def takes(program):
    return sorted(path.name for path in program.folder.glob("take*"))


@pytest.mark.parametrize("period, frames", [(17, 20011), (256, 4096), (8192, 50021)])
def test_the_take_and_the_output_are_the_input(wj, period, frames):
    x = noise(3, frames) * 4
    nodes = {"g": {"plugin": "gain"}, "r": {**TAPE, "buffer_s": 0.1}}
    assert np.array_equal(wj.render(nodes, x, "--period", period), x)
    assert np.array_equal(take(wj), x)


def test_the_take_ends_with_the_stream_and_libsndfile_reads_it(cpu):
    x = noise(2, 1001)
    cpu.render({"r": TAPE, "l": {"plugin": "limiter", "lookahead_ms": 20}}, x, "--tail", 0.01)
    assert np.array_equal(cpu.render({"p": {"plugin": "play", "file": "take.wav"}}), np.pad(x, [(0, 0), (0, 480)]))


@pytest.mark.parametrize("period", [16, 100, 8192])
def test_a_take_lines_up_with_the_output(wj, period):
    x = noise(2, 3001) / 2
    limiter = {"plugin": "limiter", "lookahead_ms": 5}
    out = wj.render({"a": limiter, "r": TAPE, "b": limiter}, x, "--period", period, "--tail", 0.01)
    assert np.array_equal(take(wj), out) and np.array_equal(out[:, :3001], x)


def test_the_output_does_not_replace_a_numbered_take(cpu):
    x = noise(1, 100)
    np.save(cpu.folder / "x.npy", x)
    (cpu.folder / "take.wav").write_text("precious")
    preset = cpu.preset({"r": TAPE, "m": {"plugin": "mix", "matrix": [[2]]}}, inputs=1)
    cpu.run("render", preset, "-i", "x.npy", "-o", "take-2.wav", "--stats", "./take-3.wav")
    assert np.array_equal(take(cpu, "take-2.wav"), 2 * x) and np.array_equal(take(cpu, "take-4.wav"), x)


def test_nothing_is_overwritten(cpu):
    (cpu.folder / "take.wav").write_text("precious")
    (cpu.folder / "take-2.wav").symlink_to("elsewhere.wav")
    cpu.render({"r": TAPE}, noise(1, 100))
    assert (cpu.folder / "take.wav").read_text() == "precious" and not (cpu.folder / "elsewhere.wav").exists()
    assert np.array_equal(take(cpu, "take-3.wav"), noise(1, 100))


def test_time_is_expanded(cpu):
    for _ in range(2):
        cpu.render({"r": {**TAPE, "file": "take {time}.%d.WAV"}}, noise(1, 100))
    assert [bool(re.fullmatch(r"take \d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\.%d(-2)?\.WAV", name))
            for name in takes(cpu)] == [True, True]


def test_no_file_without_recording(cpu):
    done = cpu.run("check", cpu.preset({"r": TAPE}, inputs=1, output="none"))
    assert "warning" not in done.stderr
    cpu.render({"r": {**TAPE, "recording": False}}, noise(1, 100))
    assert not takes(cpu)


@pytest.mark.parametrize("file, inputs, saying", [
    ("take.flac", 1, "must end in .wav"), ("{date}.wav", 1, "{time}"), ("{time}{time}.wav", 1, "one {time}"),
    ("nowhere/take.wav", 1, "cannot write"), ("take.wav", 1025, "1024 channels")])
def test_refusals(cpu, file, inputs, saying):
    cpu.refuses("check", cpu.preset({"r": {**TAPE, "file": file}}, inputs=inputs), saying=saying)


@pytest.mark.parametrize("frames, limit", [(RATE * 10, 100000), (4096, HEADER_BYTES + 4096 * 12 - 1), (100, 500)])
def test_a_full_disk_fails_a_render_and_leaves_what_fitted(cpu, frames, limit):
    x = noise(3, frames)
    np.save(cpu.folder / "x.npy", x)
    done = cpu.run("render", cpu.preset({"r": TAPE}, inputs=3, output="none"), "-i", "x.npy", code=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "r: cannot write take.wav" in done.stderr
    assert np.array_equal(take(cpu), x[:, :(limit - HEADER_BYTES) // 12])


@pytest.mark.skipif(os.environ.get("WARPJACK_TEST_FULL") != "1", reason="writes 4.4 GB; set WARPJACK_TEST_FULL=1")
def test_past_4_gb_it_is_rf64(cpu):
    x, frames, path = noise(64, 10007), 360 * RATE, cpu.folder / "take.wav"
    np.save(cpu.folder / "x.npy", x)
    nodes = {"p": {"plugin": "play", "file": "x.npy", "loop": True}, "r": TAPE}
    try:
        cpu.run("render", cpu.preset(nodes, output="none"), "--duration", 360)
        head = struct.unpack_from("<4sI4s4sIQQQ", np.fromfile(path, np.uint8, HEADER_BYTES))
        assert head == (b"RF64", 2**32 - 1, b"WAVE", b"ds64", 28, path.stat().st_size - 8, frames * 256, frames)
        samples = np.memmap(path, np.float32, "r", HEADER_BYTES, (frames, 64))
        places = np.r_[0:frames:997, frames - 1]
        assert np.array_equal(samples[places].T, x[:, places % 10007])

        cpu.run("render", cpu.preset({"p": {"plugin": "play", "file": path}}, output="p.64"), "-o", "last.npy")
        assert np.array_equal(cpu.load("last.npy")[0], x[63, np.arange(frames) % 10007])
    finally:
        path.unlink(missing_ok=True)


def wait_for(host, address, condition):
    wait_until(lambda: condition(host.osc.get(address)[0]), address)


def record_more(host, seconds):
    wanted = host.osc.get("/r/seconds")[0] + seconds
    wait_for(host, "/r/seconds", lambda now: now > wanted)


def switch(host, address, value):
    host.osc.send(address, value)
    host.wait_for_periods(12)


@pytest.mark.threads
def test_a_session_of_takes_pauses_reloads_and_a_kill(cpu, cpu_rig):
    """The second channel counts the file's frames, so the take shows which were played."""
    count = 120 * RATE
    x = np.vstack([np.tile(tone(), count // 480), np.arange(1, count + 1)]).astype(np.float32)
    np.save(cpu.folder / "x.npy", x)
    nodes = {"p": {"plugin": "play", "file": "x.npy"}, "r": TAPE}
    cpu.preset({"other": {**TAPE, "file": "take-prepared.wav"}}, "next.yaml", inputs=1)
    cpu_rig.start_server(synchronous=False)  # a synchronous one would wait for the killed client
    host = cpu_rig.play(cpu.preset(nodes))
    host.osc.command("/host/prepare", "next")
    record_more(host, 0.1)
    host.osc.send("/p/playing", 1)
    host.osc.send("/r/recording", 1)
    host.osc.command("/r/reset")
    host.osc.command("/host/reload")
    record_more(host, 0.1)
    switch(host, "/r/recording", 0)
    assert takes(cpu) == ["take.wav"]

    switch(host, "/r/recording", 1)
    switch(host, "/p/playing", 0)
    paused_at = host.osc.get("/p/position_s")[0]
    switch(host, "/p/playing", 1)
    record_more(host, 0.1)
    switch(host, "/r/recording", 0)

    switch(host, "/r/recording", 1)
    host.osc.send("/p/reset")
    host.wait_for_periods(12)
    record_more(host, 0.1)
    assert host.osc.get("/p/length_s") == [120]
    assert host.osc.get("/p/underruns") == host.osc.get("/r/dropped") == [0]
    written = host.osc.get("/r/seconds")[0]
    host.process.kill()
    host.wait_for_exit(-9)
    wait_until(lambda: "warpjack" not in cpu_rig.tool("jack_lsp", check=False), "the server to notice")

    first, paused, killed = (take(cpu, name) for name in ["take.wav", "take-2.wav", "take-3.wav"])
    assert first.shape[1] > 0.2 * RATE and np.array_equal(first, x[:, :first.shape[1]])
    assert_no_click(paused[0], 960)
    silent = np.flatnonzero(paused[1] == 0)
    assert paused[1, -1] - paused[1, 0] == paused.shape[1] - len(silent)  # the fade's last frame is silent too
    assert paused[1, 0] + silent[0] == pytest.approx(paused_at * RATE, abs=0.5)
    restart = np.flatnonzero(killed[1] == 1)[0]
    assert restart > 0 and np.array_equal(killed[:, restart:], x[:, :killed.shape[1] - restart])
    assert_no_click(killed[0], 960)
    assert np.array_equal(np.flatnonzero(killed[1] == 0), [restart - 1]), "only the fade's last frame is silent"
    assert killed.shape[1] >= round(written * RATE)


@pytest.mark.threads
def test_playing_and_recording_go_on_at_another_period_or_rate(cpu, cpu_rig):
    """Each sample is its own time in the file, so the takes show what was played."""
    x = (np.arange(120 * RATE) / RATE).astype(np.float32)
    wavfile.write(cpu.folder / "x.wav", RATE, x)
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(cpu.preset({"p": {"plugin": "play", "file": "x.wav"}, "r": TAPE}))

    def wait_for_graph(described):
        host.wait_for_log(f"playing .* {described},")
        record_more(host, 0.1)

    record_more(host, 0.1)
    cpu_rig.tool("jack_bufsize", 512)
    wait_for_graph("period 512")
    cpu_rig.server.kill()
    cpu_rig.server.wait()
    cpu_rig.start_server(256, 44100, synchronous=False)
    wait_for_graph("44100 Hz")
    switch(host, "/p/playing", 0)
    paused_at = host.osc.get("/p/position_s")[0]
    cpu_rig.tool("jack_bufsize", 1024)
    wait_for_graph("period 1024")
    assert host.osc.get("/p/position_s")[0] == pytest.approx(paused_at, abs=1 / 44100)
    host.osc.command("/p/reset")
    wait_for(host, "/p/position_s", lambda now: now == 0)
    host.quit()

    first, second = take(cpu)[0], take(cpu, "take-2.wav")[0]
    played = len(first) + len(second)
    assert np.array_equal(first, x[:len(first)])
    assert np.array_equal(second, x[len(first):played])
    rate, after = read_wav(cpu.folder / "take-3.wav")
    assert rate == 44100
    assert after[0, 1000:4000] == pytest.approx(played / RATE + np.arange(1000, 4000) / rate, abs=1e-5)


def test_takes_that_are_switched_together_line_up(wj, rig):
    nodes = {"count": {"plugin": "accumulator", "increment": 2**-24, "limit": 1},
             "dry": {**TAPE, "file": "dry.wav"}, "l": {"plugin": "limiter", "lookahead_ms": 20}, "r": TAPE}
    host = rig.play(wj.preset(nodes))
    for value in (0, 1, 0):
        host.wait_for_periods(12)
        host.osc.send_raw(osc.bundle(*(osc.encode(f"/{node}/recording", value) for node in ("dry", "r"))))
    host.wait_for_periods(12)
    host.quit()
    for number in ("", "-2"):
        assert np.array_equal(take(wj, f"take{number}.wav"), take(wj, f"dry{number}.wav"))


@contextlib.contextmanager
def stalled_disk(host):
    """Holds the threads that use the disk, as a debugger would."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    workers = [int(task.name) for task in pathlib.Path(f"/proc/{host.process.pid}/task").iterdir()
               if (task / "comm").read_text() == "worker\n"]
    assert len(workers) == 2
    with contextlib.ExitStack() as stack:
        for worker in workers:
            if ptrace(seize, worker, None, None) != 0:
                pytest.skip("ptrace is not allowed here")
            stack.callback(ptrace, detach, worker, None, None)
            assert ptrace(interrupt, worker, None, None) == 0
            os.waitpid(worker, any_thread)
        yield


@pytest.mark.threads
def test_a_slow_or_full_disk_never_stops_the_sound(cpu, cpu_rig):
    np.save(cpu.folder / "x.npy", noise(1, 1000))
    nodes = {"p": {"plugin": "play", "file": "x.npy", "loop": True, "buffer_s": 0.1},
             "count": {"plugin": "accumulator", "increment": 1, "limit": 1e9}, "r": {**TAPE, "buffer_s": 0.1}}
    cpu_rig.start_server()
    host = cpu_rig.launch(cpu.preset(nodes, output=["p", "r"]))
    host.wait_for_sound()
    record_more(host, 0.05)
    with stalled_disk(host):
        wait_for(host, "/p/underruns", lambda count: count > 0)
        wait_for(host, "/r/dropped", lambda count: count > 0)
        host.osc.send("/p/reset")
        end_of_head = pytest.approx(3 * 2048 % 1000 / RATE)  # the start is in memory: 0.1 s, in whole chunks
        wait_for(host, "/p/position_s", lambda position: position == end_of_head)
    wait_for(host, "/p/position_s", lambda position: position != end_of_head)
    record_more(host, 0.5)
    dropped = host.osc.get("/r/dropped")[0]

    limit = (cpu.folder / "take.wav").stat().st_size + 50001
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    host.wait_for_log("warning: r: cannot write take.wav")
    wait_for(host, "/r/dropped", lambda count: count > dropped)
    counts = take(cpu)[0]
    kept = np.flatnonzero(counts)
    assert 0 < len(kept) < len(counts) and np.array_equal(counts[kept], kept + 1)

    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    switch(host, "/r/recording", 0)
    switch(host, "/r/recording", 1)
    host.process.terminate()
    host.wait_for_exit(1)
    assert host.log.count("cannot write") == 1 and take(cpu, "take-2.wav")[0, 0] > counts.max()
