"""What `write` and `record` keep of a live run through a restart, a kill, faults of the disk, and those of JACK."""

import contextlib
import json
import pathlib
import resource
import signal
import time

import numpy as np
import pytest
import tifffile
from PIL import Image

from support.live import Rig, end
from support.program import wait_until
from support.signals import RATE, read_wav

COUNT = {"plugin": "accumulator", "increment": 1, "limit": 1e9}
LONG_GAP_S = 10.5


def keep_all(file, source, **keys):
    return {"plugin": "write", "file": file, "keep": "all", "from": source, **keys}


def recorders(folder=pathlib.Path()):
    """Every kind of recording, of two channels that count the samples from 1."""
    return {"count": {**COUNT, "lanes": 2}, "pages": {"plugin": "frame", "length": 250, "hop": 1000},
            "rows": {"plugin": "frame", "from": "count.1", "length": 250, "hop": 1000},
            "points": {"plugin": "points", "from": "pages", "threshold": 0},
            "npy": keep_all(folder / "x.npy", "rows"), "csv": keep_all(folder / "x.csv", "rows"),
            "tif": keep_all(folder / "x.tif", "pages"), "page": keep_all(folder / "page.tif", "rows"),
            "ply": keep_all(folder / "x.ply", "points")}


def read_pages(path):
    with open(path, "rb") as stream, tifffile.TiffFile(stream) as file:
        return np.array([page.asarray() for page in file.pages])


def read_recordings(folder, is_killed=False):
    """The rows of each, by the name of its node. Nothing may be torn, though a kill may cost a frame its last lines."""
    header, data = (folder / "x.ply").read_bytes().split(b"end_header\n", 1)
    vertices = np.frombuffer(data, "<f4", 4 * int(header.split(b"element vertex ")[1].split()[0]))
    text = (folder / "x.csv").read_text()
    assert set(text[4095::4096] + text[-1:]) == {"\n"}, "a killed write may end at any page"
    values = np.loadtxt(text.splitlines()[1:], delimiter=",")[:, 2]
    return {"npy": np.load(folder / "x.npy"), "tif": read_pages(folder / "x.tif")[:, 1],
            "page": read_pages(folder / "page.tif")[0],
            "csv": values[:len(values) // 250 * 250 if is_killed else None].reshape(-1, 250),
            "ply": vertices[3::4].reshape(-1, 2, 250)[:, 1]}


def counts(indices):
    return 1000 * np.asarray(indices)[:, None] + np.arange(1, 251)


def wait_for(host, address, condition):
    wait_until(lambda: condition(host.osc.get(address)[0]), address)


def stop(host, code):
    host.process.terminate()
    host.wait_for_exit(code)


def test_a_restart_replaces_no_recording(wj, rig):
    nodes = {**recorders(), "png": keep_all("x.png", "rows"), "view": keep_all("view.png", "rows", history=9),
             "last": {"plugin": "write", "from": "rows", "file": "last.npy"}}
    preset = wj.preset(nodes)
    rig.start_server()
    rig.launch(preset, "--deadline", "none", "--duration", 2500 / RATE).wait_for_exit()
    before = {path: data for path, data in wj.files().items() if path.stem in ("x", "page")}
    rig.launch(preset, "--deadline", "none", "--duration", 5500 / RATE, "--stats", "x-2.csv").wait_for_exit()

    assert len(before) == 7 and before.items() <= wj.files().items()
    assert {path.name for path in wj.files().keys() - before.keys()} == {
        "x-2.npy", "x-2.json", "x-2.csv", "x-3.csv", "x-2.tif", "page-2.tif", "x-2.ply", "x-2.png",
        "view.png", "last.npy", "last.json", "preset.yaml"}
    assert np.array_equal(wj.load("x-2.npy"), counts(range(6))) and wj.load("last.npy")[0] == 5001
    with Image.open(wj.folder / "view.png") as view:
        assert view.height == 6


def test_keeping_only_the_last_spares_what_was_recorded(cpu, cpu_rig):
    (cpu.folder / "x.json").write_text("notes")
    host = cpu_rig.play(cpu.preset(recorders()))
    host.wait_for_periods(20)
    host.osc.command("/npy/keep", "last")
    host.wait_for_periods(20)
    host.quit()
    recorded = cpu.load("x.npy")
    assert np.array_equal(recorded, counts(range(len(recorded)))) and cpu.load("x-2.npy").shape == (250,)
    assert (cpu.folder / "x.json").read_text() == "notes" and (cpu.folder / "x.npy.json").exists()


def test_it_spares_the_recordings_of_earlier_runs_too(cpu, cpu_rig):
    (cpu.folder / "x.npy").write_text("last night")
    for _ in range(2):
        host = cpu_rig.play(cpu.preset(recorders()), "--state", "state.json")
        host.osc.command("/npy/keep", "last")
        host.wait_for_periods(20)
        host.quit()
    assert (cpu.folder / "x.npy").read_text() == "last night"


@pytest.mark.parametrize("width, rows", [(1, 32768), (8192, 256)])
def test_a_full_waterfall_goes_on_in_the_next_picture(cpu, cpu_rig, width, rows):
    nodes = {"count": COUNT, "f": {"plugin": "frame", "length": width, "hop": 1}, "w": keep_all("x.png", "f")}
    cpu_rig.start_server()
    cpu_rig.launch(cpu.preset(nodes), "--deadline", "none", "--duration", (width + rows + 231) / RATE).wait_for_exit()
    with Image.open(cpu.folder / "x.png") as first, Image.open(cpu.folder / "x-2.png") as second:
        assert (first.height, second.height) == (rows, 232)


def test_a_recording_whose_file_is_deleted_goes_on_in_the_next(cpu, cpu_rig):
    nodes = {**recorders(), "r": {"plugin": "record", "from": "count.1", "file": "take.wav"}}
    paths = [cpu.folder / name for name in ("x.npy", "x.csv", "x.tif", "page.tif", "x.ply", "take.wav")]
    host = cpu_rig.play(cpu.preset(nodes, output="none"))
    wait_until(lambda: all(path.exists() for path in paths) and host.osc.get("/r/seconds")[0] > 0, "the files")
    for path in paths:
        path.unlink()
    wait_until(lambda: all(path.with_stem(path.stem + "-2").exists() for path in paths), "the next files")
    host.quit()
    for path in paths:
        assert host.log.count(f"{path.name} has been deleted") == 1 and not path.exists()
        path.with_stem(path.stem + "-2").rename(path)

    take = read_wav(cpu.folder / "take.wav")[1][0]
    assert take[0] > 1 and np.array_equal(take, take[0] + np.arange(len(take)))
    last = (take[-1] - 250) // 1000
    recordings = read_recordings(cpu.folder)
    for rows in recordings.values():
        assert rows[0, 0] > 1 and np.array_equal(rows, counts(np.arange(rows[0, 0] // 1000, last + 1)))
    assert json.loads((cpu.folder / "x-2.json").read_text())["axes"][0]["start"] == recordings["npy"][0, 0] // 1000


@pytest.mark.threads
def test_a_kill_takes_nothing_after_the_frames_have_stopped(wj, rig):
    """The file gives 40 frames, and then the index is -1 for good."""
    x = np.vstack([np.arange(40000) + 1] * 2 + [np.arange(40000) // 1000 + 1]).astype(np.float32)
    np.save(wj.folder / "in.npy", x)
    cut = {"plugin": "frame", "length": 250, "hop": 1000}
    nodes = {"p": {"plugin": "play", "file": "in.npy"}, "one": {**COUNT, "increment": 0, "start": 1},
             "m": {"plugin": "mix", "from": ["p", "one"], "matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -1]]},
             **recorders(), "pages": {**cut, "from": "m", "index": 3}, "rows": {**cut, "from": "m.2-3", "index": 2},
             "png": keep_all("x.png", "rows")}
    del nodes["count"]
    rig.start_server(synchronous=False)  # a synchronous one would wait for the killed client
    host = rig.play(wj.preset(nodes))

    def is_complete():
        with contextlib.suppress(OSError, ValueError, AssertionError), Image.open(wj.folder / "x.png") as picture:
            return picture.height == 40 and all(len(rows) == 40 for rows in read_recordings(wj.folder).values())

    wait_until(is_complete, "the last frames")
    host.process.kill()
    host.wait_for_exit(-9)
    for rows in read_recordings(wj.folder).values():
        assert np.array_equal(rows, counts(range(40)))
    assert json.loads((wj.folder / "x.json").read_text())["axes"][0]["name"] == "frame"


def test_a_waterfall_gets_its_last_rows_though_a_reload_comes_before_their_save(cpu, cpu_rig):
    """The file gives 600 frames in 0.2 s, and then the index is -1 for good."""
    nodes = {"f": {"plugin": "frame", "length": 16, "index": 2}, "png": keep_all("x.png", "f"),
             "npy": keep_all("x.npy", "f")}
    np.save(cpu.folder / "in.npy", np.array([np.ones(9600), np.arange(9600) // 16 + 1], np.float32))
    source = {"p": {"plugin": "play", "file": "in.npy"}, "one": {**COUNT, "increment": 0, "start": 1},
              "m": {"plugin": "mix", "from": ["p", "one"], "matrix": [[1, 0, 0], [0, 1, -1]]}}
    host = cpu_rig.play(cpu.preset({**source, **nodes}), "--deadline", "none")
    wait_until(lambda: (cpu.folder / "x.npy").exists() and len(cpu.load("x.npy")) == 600, "the last frame")
    host.osc.command("/host/reload")

    def height():
        with Image.open(cpu.folder / "x.png") as picture:
            return picture.height

    wait_until(lambda: height() == 600, "the last rows")


def test_a_kill_in_full_flow_leaves_files_that_open(cpu, cpu_rig):
    nodes = {**recorders(), "last": {"plugin": "write", "from": "rows", "file": "last.npy"}}
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(cpu.preset(nodes))
    wait_until(lambda: (cpu.folder / "last.npy").exists() and cpu.load("last.npy")[0] > 1.5 * RATE, "frames")
    host.process.kill()
    host.wait_for_exit(-9)
    for rows in read_recordings(cpu.folder, is_killed=True).values():
        assert len(rows) >= 24 and np.array_equal(rows, counts(range(len(rows))))


@pytest.fixture
def small_disk_rig(cpu):
    """Its `disk` is the folder of that name as its processes see it: a file system of 16 MB."""
    with Rig(cpu, ["mount"]) as rig:
        (cpu.folder / "disk").mkdir()
        rig.tool("mount", "-t", "tmpfs", "-o", "size=16m", "none", cpu.folder / "disk")
        rig.disk = pathlib.Path(f"/proc/{rig.holder.pid}/root{cpu.folder}/disk")
        yield rig


def fill(disk):
    with pytest.raises(OSError, match="No space"), open(disk / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))


@pytest.mark.threads
def test_a_full_disk_tears_nothing_and_recording_goes_on_after_it(cpu, small_disk_rig):
    disk, nodes = small_disk_rig.disk, recorders(cpu.folder / "disk")
    writers = [name for name, node in nodes.items() if node["plugin"] == "write"]
    nodes["r"] = {"plugin": "record", "from": "count.1", "file": cpu.folder / "disk/take.wav"}
    host = small_disk_rig.play(cpu.preset(nodes, output="none"))
    wait_until(lambda: len(list(disk.iterdir())) == 7, "the files")
    fill(disk)
    for name in [*writers, "r"]:
        host.wait_for_log(f"warning: {name}: cannot write .*No space")
    wait_for(host, "/r/writing", lambda writing: writing == 0)
    host.wait_for_periods(20)
    (disk / "ballast").unlink()
    wait_for(host, "/r/writing", lambda writing: writing == 1)
    host.wait_for_periods(40)
    host.osc.command("/host/reload")
    dropped = {name: host.osc.get(f"/{name}/dropped")[0] for name in [*writers, "r"]}
    stop(host, 1)

    recordings = read_recordings(disk)
    total = len(recordings["npy"])
    for name, rows in recordings.items():
        kept = rows[rows.any(axis=1)]
        indices = kept[:, 0] // 1000
        assert np.array_equal(kept, counts(indices)) and indices[-1] == total - 1
        assert total - len(kept) == dropped[name] > 0
        assert name in ("csv", "ply") or np.array_equal(np.flatnonzero(rows[:, 0]), indices)
    take = read_wav(disk / "take.wav")[1][0]
    kept = np.flatnonzero(take)
    assert np.array_equal(take[kept], kept + 1) and len(take) - len(kept) == dropped["r"] > 0


def test_a_loss_fails_the_run_though_its_node_is_replaced(cpu, cpu_rig):
    tape = {"plugin": "record", "file": "take.wav"}
    table = {"f": {"plugin": "frame", "length": 256}, "w": keep_all("x.csv", "f")}
    for name, nodes in [("r", {"r": tape}), ("w", table)]:
        host = cpu_rig.play(cpu.preset({"count": COUNT, **nodes}))
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (50001, resource.RLIM_INFINITY))
        host.wait_for_log(f"{name}: cannot write")
        cpu.preset({"count": COUNT})
        for _ in range(3):
            host.osc.command("/host/reload")
            host.wait_for_periods(12)
        stop(host, 1)
    text = (cpu.folder / "x.csv").read_text()
    assert text.endswith("\n") and text.count("\n") % 256 == 1


def interrupt_jack(rig, host, seconds=0):
    host.wait_for_periods(50)
    end(rig.server)
    wait_until(lambda: host.osc.status()["state"] == "waiting", "the outage")
    time.sleep(seconds)
    rig.start_server(synchronous=False)
    wait_until(lambda: host.osc.status()["state"] == "running", "the sound")
    host.wait_for_periods(50)


def outage_preset(program):
    """The count is added to a silent input, and pauses with JACK. So only the recorders can show the gap. They lie
    behind a latency."""
    return program.preset({"count": {**COUNT, "increment": 2**-24, "limit": 1},
                           "sum": {"plugin": "mix", "from": ["in", "count.1"], "matrix": [[1, 1]]},
                           "l": {"plugin": "limiter", "lookahead_ms": 7}, "r": {"plugin": "record", "file": "take.wav"},
                           "f": {"plugin": "frame", "length": 1001}, "w": keep_all("x.npy", "f")}, inputs=1)


@pytest.mark.threads
def test_a_jack_outage_splices_no_take_and_no_frame(wj, rig):
    rig.start_server(synchronous=False)
    host = rig.play(outage_preset(wj))
    interrupt_jack(rig, host)
    dropped = host.osc.get("/r/dropped")[0]
    host.quit()
    assert dropped > RATE / 2

    # On a slow machine the outage may be long enough to start new files.
    takes = [read_wav(path)[1][0] * 2**24 for path in sorted(wj.folder.glob("take*.wav"), reverse=True)]
    take = np.concatenate([takes[0], np.zeros(dropped), takes[1]]) if len(takes) > 1 else takes[0]
    silent = np.flatnonzero(take == 0)
    before = silent[0]
    assert before % 256 == 0 and np.array_equal(silent, before + np.arange(dropped))
    assert np.array_equal(take[take > 0], np.arange(len(take) - dropped) + 1)

    places, frames = [], []
    for path in sorted(wj.folder.glob("x*.npy"), reverse=True):
        part, first = np.load(path) * 2**24, json.loads(path.with_suffix(".json").read_text())["axes"][0]["start"]
        places += list(first + np.flatnonzero(part[:, 0]))
        frames += list(part[part[:, 0] > 0])
    firsts, lasts = np.array(frames)[:, 0] - 1, np.array(frames)[:, -1] - 1
    assert not np.any((firsts < before) & (lasts >= before)) and lasts[-1] > before
    assert np.abs(1001 * np.array(places) - firsts - dropped * (firsts >= before)).max() < 1001


@pytest.mark.parametrize("inputs", [0, 1])
def test_an_xrun_that_costs_input_splices_no_take(cpu, cpu_rig, inputs):
    cpu_rig.start_server(synchronous=False)
    nodes = {"count": COUNT, "r": {"plugin": "record", "from": "count.1", "file": "take.wav"}}
    host = cpu_rig.launch(cpu.preset(nodes, inputs=inputs))
    host.wait_for_sound()
    host.wait_for_periods(10)
    host.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    host.process.send_signal(signal.SIGCONT)
    host.wait_for_periods(10)
    host.osc.send("/r/recording", 0)
    wait_for(host, "/r/writing", lambda writing: writing == 0)
    dropped = host.osc.get("/r/dropped")[0]
    host.quit()
    take = read_wav(cpu.folder / "take.wav")[1][0]
    assert np.array_equal(take[take > 0], np.arange(np.count_nonzero(take)) + 1)
    assert RATE / 4 < np.sum(take == 0) <= dropped if inputs else take.all() and dropped == 0


@pytest.mark.parametrize("steady", [False, True])
def test_a_jack_outage_splices_no_ramp(cpu, cpu_rig, steady):
    n = np.arange(60 * RATE)
    np.save(cpu.folder / "in.npy", np.array([n + 1, np.where(n % 1001 < 500, 0.5, -0.5)], np.float32))
    nodes = {"p": {"plugin": "play", "file": "in.npy"},
             "as_input": {"plugin": "mix", "from": ["p", "in"], "matrix": [[1, 0, 1], [0, 1, 1]]},
             "r": {"plugin": "record", "file": "take.wav"},
             "f": {"plugin": "frame", "length": 1001, "sync": 2, "steady": steady}, "w": keep_all("x.csv", "f")}
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(cpu.preset(nodes, inputs=1))
    interrupt_jack(cpu_rig, host)
    dropped = host.osc.get("/r/dropped")[0]
    host.quit()
    before = np.count_nonzero(np.cumprod(read_wav(cpu.folder / "take.wav")[1][0] > 0))
    lines = np.vstack([np.loadtxt(path, delimiter=",", skiprows=1) for path in cpu.folder.glob("x*.csv")])
    indices, firsts = lines[::1001, 0], lines[::1001, 2] - 1
    assert not np.any((firsts < before) & (firsts + 1001 > before)) and firsts.max() > before
    assert np.abs(1001 * indices - firsts - dropped * (firsts >= before)).max() <= 1001 < dropped


@pytest.mark.full
def test_after_a_long_outage_the_next_files_begin(cpu, cpu_rig):
    cpu_rig.start_server(synchronous=False)
    host = cpu_rig.play(outage_preset(cpu))
    interrupt_jack(cpu_rig, host, LONG_GAP_S)
    assert host.osc.get("/r/dropped")[0] > LONG_GAP_S * RATE
    host.quit()
    take = np.hstack([read_wav(cpu.folder / name)[1][0] for name in ("take.wav", "take-2.wav")])
    assert np.array_equal(take * 2**24, np.arange(len(take)) + 1)
    assert cpu.load("x.npy").all() and cpu.load("x-2.npy").all()
    assert json.loads((cpu.folder / "x-2.json").read_text())["axes"][0]["start"] > LONG_GAP_S * RATE / 1001
