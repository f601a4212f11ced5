"""HDF5 and MATLAB files, in each kind of key that takes an array."""

import json
import os
import resource
import zlib

import numpy as np
import pytest
import scipy.sparse

from support.datasets import (CUBE, VERSIONS, WAVES, copier, h5py, needs_reader, read, refuses, save_hdf5, save_matlab,
                              set_attributes)
from support.program import measured, wait_until
from support.signals import accuracy_db, noise

pytestmark = needs_reader


def test_every_type_reads_as_h5py_shows_it(cpu):
    arrays = {name: CUBE.astype(name) for name in ["u1", ">u2", "u8", "f2", "f4", ">f8"]}
    arrays |= {"i1": -CUBE.astype("i1"), ">i4": -CUBE.astype(">i4"), "bool": CUBE % 3 == 0,
               "c8": WAVES.astype("c8"), "deep/c16": WAVES[None].astype(">c16")}
    pairs = np.rec.fromarrays([np.int16(-CUBE), np.int16(CUBE + 1)], names="imag,real")
    save_hdf5(cpu.folder / "a.h5", {**arrays, "pairs": pairs}, compression="gzip", shuffle=True)
    for name, array in {**arrays, "pairs": CUBE + 1 - 1j * CUBE}.items():
        assert np.array_equal(read(cpu, f"a.h5:/{name}"), array), name


@pytest.mark.parametrize("version", VERSIONS)
def test_variables_and_fields_read_as_matlab_shows_them(cpu, version):
    fields = {"sinogram": np.float32(CUBE[0]), "more": {"waves": WAVES}}
    save_matlab(cpu.folder / "a.mat", {"counts": np.int16(-CUBE), "mask": CUBE % 3 == 0, "data": fields}, version)
    for name, array in {"/counts": -CUBE, "mask": CUBE % 3 == 0, "/data/sinogram": CUBE[0],
                        "data.more.waves": WAVES}.items():
        assert np.array_equal(read(cpu, f"a.mat:{name}"), array), name
    refuses(cpu, "a.mat", "name one", "'/counts' (5 x 3 x 4)", "'/data/sinogram' (3 x 4)")
    refuses(cpu, "a.mat:/data/sinogarm", "no such array", "'/data/more/waves' (5 x 3 x 4)")


@pytest.mark.parametrize("version", ["4", *VERSIONS])
def test_the_only_array_needs_no_name_and_text_is_none(cpu, version):
    save_matlab(cpu.folder / "a.mat", {"note": "a title", "views": CUBE[0] / 2, "rate": 8000.0}, version)
    assert np.array_equal(read(cpu, "a.mat"), CUBE[0] / 2)
    refuses(cpu, "a.mat:/note", "numeric array", "'/views' (3 x 4)")


@pytest.mark.parametrize("filters", [{}, {"shuffle": True, "fletcher32": True}])
def test_h5pys_own_compression_needs_no_plugin(cpu, filters):
    steps = np.arange(9000).reshape(3, -1) // 50
    save_hdf5(cpu.folder / "a.h5", {"x": steps}, compression="lzf", **filters)
    assert (cpu.folder / "a.h5").stat().st_size < steps.nbytes / 2 and np.array_equal(read(cpu, "a.h5"), steps)


def test_what_is_no_plain_array_is_refused(cpu):
    structs = np.array([(CUBE,), (-CUBE,)], [("views", object)])
    save_matlab(cpu.folder / "a.mat", {"s": structs, "sparse": scipy.sparse.eye(3).tocsc(), "x": CUBE})
    for name in ["s/views", "sparse", "x/y"]:
        refuses(cpu, f"a.mat:/{name}", "numeric array")
    save_hdf5(cpu.folder / "a.h5", {"g/a": CUBE, "b": CUBE[0], "text": "hello", "none": np.zeros((0, 3)),
                                    "five": np.ones([2] * 5), "soft": h5py.SoftLink("/gone")})
    for name, words in {"": "'/g/a' (5 x 3 x 4)", ":/g": "not an array", ":/text": "not an array", ":/none": "empty",
                        ":/five": "more than 4 axes", ":/g/b/c": "'/b' (3 x 4)", ":/soft": "leads to nothing"}.items():
        refuses(cpu, "a.h5" + name, words)
    refuses(cpu, "b.h5:/a", "b.h5: No such file")


def test_any_name_serves_with_a_dataset_and_a_colon_may_be_part_of_one(cpu):
    save_hdf5(cpu.folder / "12:30.scan", {"a:b": CUBE})
    np.save(cpu.folder / "was.h5:now.npy", -CUBE)
    assert np.array_equal(read(cpu, "12:30.scan:/a:b"), CUBE)
    assert np.array_equal(read(cpu, "was.h5:now.npy"), -CUBE)


def test_the_file_of_a_dataset_is_never_overwritten(cpu):
    save_hdf5(cpu.folder / "copy.npy", {"a": CUBE})
    refuses(cpu, "copy.npy:/a", "both an input and an output")


@pytest.mark.parametrize("version", ["7", "7.3"])
@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_rows_and_columns_serve_as_vectors(cpu, version, shape):
    signal, taps, matrix = np.sin(np.arange(500.0)), np.array([0.5, 0.25, -0.125]), np.array([[1.0], [-0.5]])
    vectors = {"signal": signal, "taps": taps, "levels": np.array([0.0, -20.0])}
    save_matlab(cpu.folder / "a.mat", {"matrix": matrix, **{k: v.reshape(shape) for k, v in vectors.items()}}, version)
    preset = cpu.preset({"room": {"plugin": "convolve", "ir": "a.mat:/taps"},
                         "both": {"plugin": "mix", "matrix": "a.mat:/matrix"}, "level": {"plugin": "gain"}}, inputs=1)
    result = cpu.render(preset, None, "-i", "a.mat:/signal", "--set", "level/gain_db=a.mat:/levels")
    assert accuracy_db(result, np.outer([1, -0.05], np.convolve(signal, taps)[:500])) > 100


def test_a_recording_of_acoular_has_its_channels_last_and_its_own_rate(cpu):
    samples = np.random.default_rng(1).uniform(-1, 1, (400_000, 3)).astype(np.float32)  # more than a window
    save_hdf5(cpu.folder / "a.h5", {"time_data": samples, "other": samples[:1000]}, chunks=(999, 2))
    set_attributes(cpu.folder / "a.h5", "time_data", sample_freq=51200.0)
    save_hdf5(cpu.folder / "plain.h5", {"x": samples.T})
    preset = cpu.preset({"level": {"plugin": "gain"}}, inputs=3)
    for name in "a.h5", "plain.h5":
        assert np.array_equal(cpu.render(preset, None, "-i", name), samples.T)
    cpu.refuses("render", preset, "-i", "a.h5", "-o", "x.npy", "--rate", 48000, saying="51200")
    played = cpu.render({"track": {"plugin": "play", "file": "a.h5"}}, None, "--rate", 51200, "--duration", 0.1)
    assert np.array_equal(played[:, 2000:], samples.T[:, 2000:5120])


def test_the_airfoil_as_acoular_wrote_it(cpu):
    path = measured("airfoil/airfoil.h5")
    with h5py.File(path) as file:
        expected = file["time_data"][:].T
    assert np.array_equal(cpu.render(cpu.preset({"level": {"plugin": "gain"}}, inputs=56), None, "-i", path), expected)


def test_a_pulse_may_be_a_complex_column(cpu):
    np.save(cpu.folder / "echoes.npy", np.complex64(noise(2, 64) + 1j * noise(2, 64, seed=2)))
    np.save(cpu.folder / "sent.npy", WAVES[0, 0])
    save_matlab(cpu.folder / "sent.mat", {"sent": WAVES[0, 0][:, None]})
    for name in "sent.npy", "sent.mat":
        cpu.run("render", cpu.preset({"echoes": {"plugin": "read", "file": "echoes.npy"},
                                      "profiles": {"plugin": "range", "waveform": "pulse", "reference": name},
                                      "save": {"plugin": "write", "file": f"by-{name}.npy"}}))
    assert np.array_equal(cpu.load("by-sent.mat.npy"), cpu.load("by-sent.npy.npy"))


def test_frames_get_their_axis_and_times(cpu):
    rate, tone = 2e6, np.exp(2j * np.pi * 0.25 * np.arange(256)) + 0.01 * noise(1, 256)[0]
    save_hdf5(cpu.folder / "a.h5", {"x": np.outer(np.exp(2j * np.pi * np.arange(8) / 8), tone)})
    read(cpu, "a.h5", sample_hz=rate, interval_ms=4)
    samples = json.loads((cpu.folder / "copy.json").read_text())["axes"][-1]
    assert (samples["name"], samples["unit"], samples["step"]) == ("time", "s", 1 / rate)
    cpu.run("render", cpu.preset({"frames": {"plugin": "read", "file": "a.h5", "sample_hz": rate, "interval_ms": 4},
                                  "bins": {"plugin": "spectrum"}, "found": {"plugin": "cfar"},
                                  "save": {"plugin": "write", "file": "found.csv"}}))
    found = np.genfromtxt(cpu.folder / "found.csv", delimiter=",", names=True)
    assert np.allclose(found["frequency_hz"], rate / 4, rtol=1e-3) and np.allclose(found["time_s"], np.arange(8) * 4e-3)


def save_scan(cpu, theta, **attributes):
    """Saves a DXchange file, and returns the volume that its arrays give when each is named."""
    random = np.random.default_rng(2)
    arrays = {"data": random.uniform(300, 900, (12, 2, 16)), "data_dark": random.uniform(90, 110, (3, 2, 16)),
              "data_white": random.uniform(990, 1100, (4, 2, 16)), "theta": DEGREES}
    for name, array in arrays.items():
        np.save(cpu.folder / f"{name}.npy", array)
    arrays["theta"] = theta
    save_hdf5(cpu.folder / "scan.h5", {f"exchange/{name}": x for name, x in arrays.items() if x is not None})
    if attributes:
        set_attributes(cpu.folder / "scan.h5", "exchange/theta", **attributes)
    return reconstruct(cpu, "data.npy", NAMED_LEVELS, angles="theta.npy")


def reconstructor(cpu, file, levels=(), **keys):
    return cpu.preset({"counts": {"plugin": "read", "file": file}, "paths": {"plugin": "attenuation", **dict(levels)},
                       "volume": {"plugin": "tomo", **keys}, "save": {"plugin": "write", "file": "volume.npy"}})


def reconstruct(cpu, *arguments, **keys):
    cpu.run("render", reconstructor(cpu, *arguments, **keys))
    return cpu.load("volume.npy")


DEGREES = 170 - 15.0 * np.arange(12) - np.arange(12) % 3
NAMED_LEVELS = {"dark": "data_dark.npy", "flat": "data_white.npy"}


@pytest.mark.parametrize("theta, attributes", [(DEGREES, {}), (DEGREES, {"units": np.bytes_("deg")}),
                                               (np.radians(DEGREES), {"units": "radians"})])
def test_a_dxchange_file_brings_its_darks_flats_and_angles(cpu, theta, attributes):
    expected = save_scan(cpu, theta, **attributes)
    assert accuracy_db(reconstruct(cpu, "scan.h5"), expected) > 100
    assert accuracy_db(reconstruct(cpu, "data.npy", NAMED_LEVELS, angles="scan.h5:/exchange/theta"), expected) > 100


def test_a_scans_angles_reach_tomo_behind_any_node(cpu):
    expected = save_scan(cpu, DEGREES)
    path = cpu.preset({"counts": {"plugin": "read", "file": "scan.h5"}, "paths": {"plugin": "attenuation"},
                       "same": {"plugin": "average", "frames": 1}, "volume": {"plugin": "tomo"},
                       "save": {"plugin": "write", "file": "other.npy"}})
    cpu.refuses("render", path, saying="give either 'views' or 'angles'")
    cpu.refuses("render", path, "--set", "volume/views=6", saying="12 angles")
    cpu.run("render", path, "--set", "volume/views=12")
    assert accuracy_db(cpu.load("other.npy"), expected) > 100


@pytest.mark.parametrize("theta, attributes, words", [
    (np.radians(DEGREES), {}, "radians"), (DEGREES, {"units": "mm"}, "'mm'"), (DEGREES[1:], {}, "11 angles")])
def test_angles_that_may_be_wrong_are_refused(cpu, theta, attributes, words):
    save_scan(cpu, theta, **attributes)
    cpu.refuses("render", reconstructor(cpu, "scan.h5"), saying=words)


@pytest.mark.parametrize("theta, attributes", [(0 * DEGREES, {"units": "deg"}), (np.radians(4 * DEGREES), {}),
                                               (np.radians(DEGREES), {"units": "degrees"})])
def test_a_scans_own_angles_must_turn_it(cpu, theta, attributes):
    save_scan(cpu, theta, **attributes)
    assert "give 'arc_deg'" in cpu.run("render", reconstructor(cpu, "scan.h5"), code=2).stderr


def test_counts_that_skip_attenuation_get_a_warning(cpu):
    save_scan(cpu, DEGREES)
    path = cpu.preset({"r": {"plugin": "read", "file": "scan.h5"}, "t": {"plugin": "tomo"},
                       "w": {"plugin": "write", "file": "out.npy"}})
    assert "put an 'attenuation' before" in cpu.run("render", path).stderr
    assert "attenuation" not in cpu.run("render", reconstructor(cpu, "scan.h5")).stderr


def test_keys_win_over_the_file_and_views_default_to_its_count(cpu):
    save_scan(cpu, DEGREES)
    expected = reconstruct(cpu, "data.npy", {**NAMED_LEVELS, "dark": 7}, views=12, arc_deg=180)
    assert np.array_equal(reconstruct(cpu, "scan.h5:/exchange/data", {"dark": 7}, arc_deg=180), expected)
    assert np.array_equal(reconstruct(cpu, "data.npy", {**NAMED_LEVELS, "dark": 7}), expected)
    cpu.refuses("render", reconstructor(cpu, "data.npy"), saying="'flat' is missing")
    for axes in "y:theta:x", "theta:x:y":
        set_attributes(cpu.folder / "scan.h5", "exchange/data", axes=axes)
        cpu.refuses("render", reconstructor(cpu, "scan.h5"), saying="views first")


def test_the_tooth_as_the_beamline_wrote_it(wj):
    volume = reconstruct(wj, measured("tooth/tooth.h5"), center=295.5, size=[400, 400, 2])
    assert accuracy_db(volume, np.load(measured("tooth/expected.npy"))) > 80


def test_microphones_are_converted_from_their_unit(cpu):
    places = np.array([[0, 0, 0], [0.1, 0.25, 0], [-0.3, 0, 0.5]])
    np.save(cpu.folder / "mics.npy", places)
    save_hdf5(cpu.folder / "mics.h5", {"places": 1000 * places})
    set_attributes(cpu.folder / "mics.h5", "places", units="mm")
    beams = [cpu.render({"beam": {"plugin": "steer", "mics": name}}, noise(3, 999)) for name in ("mics.h5", "mics.npy")]
    assert accuracy_db(*beams) > 100


def save_leading_to(path, kind, target):
    """Saves a file whose /x lies in another."""
    if kind == "raw":
        with h5py.File(path, "w") as file:
            file.create_dataset("x", CUBE.shape, CUBE.dtype, external=[(target + ".raw", 0, h5py.h5f.UNLIMITED)])
        return
    layout = h5py.VirtualLayout(CUBE.shape, CUBE.dtype)
    layout[:2] = h5py.VirtualSource(target, "x", CUBE.shape)[:2]
    layout[2:] = h5py.VirtualSource(target, "x", CUBE.shape)[2:]
    save_hdf5(path, {"x": layout if kind == "virtual" else h5py.ExternalLink(target, "/x")})


@pytest.mark.parametrize("kind", ["link", "virtual", "raw"])
def test_a_file_that_is_named_inside_another_obeys_the_rule_about_folders(cpu, kind):
    (cpu.folder / "show/parts").mkdir(parents=True)
    (cpu.folder / "show/up").symlink_to("..")
    for name in "show/parts/in.h5", "out.h5":
        save_hdf5(cpu.folder / name, {"x": CUBE})
        CUBE.tofile(cpu.folder / f"{name}.raw")
    preset = copier(cpu, "a.h5", "show/preset.yaml")
    save_leading_to(cpu.folder / "show/a.h5", kind, "parts/in.h5")
    cpu.run("render", preset)
    assert np.array_equal(cpu.load("copy.npy"), CUBE)

    save_leading_to(cpu.folder / "show/parts/onward.h5", kind, "../../out.h5")
    for target in ["../out.h5", str(cpu.folder / "out.h5"), "up/out.h5", "out.h5", "parts/onward.h5"]:
        save_leading_to(cpu.folder / "show/a.h5", kind, target)
        cpu.refuses("render", preset, saying="inside the preset's folder")
    save_leading_to(cpu.folder / "show/a.h5", kind, "file:///parts/in.h5")
    cpu.refuses("render", preset, saying="no URL")


def test_what_is_missing_is_an_error_and_never_zeros(cpu):
    save_leading_to(cpu.folder / "a.h5", "virtual", "part.h5")
    refuses(cpu, "a.h5", "part.h5")
    (cpu.folder / "part.h5").write_text("A note")
    refuses(cpu, "a.h5", "'part.h5', which is damaged")
    for arrays, words in [({"y": CUBE}, "is missing"), ({"x": CUBE[:4]}, "size")]:
        save_hdf5(cpu.folder / "part.h5", arrays)
        refuses(cpu, "a.h5", words)
    save_leading_to(cpu.folder / "a.h5", "virtual", "a.h5")
    refuses(cpu, "a.h5", "circle")
    save_leading_to(cpu.folder / "a.h5", "raw", "part")
    CUBE[:4].tofile(cpu.folder / "part.raw")
    refuses(cpu, "a.h5", "cut short")
    with h5py.File(cpu.folder / "a.h5", "w") as file:
        packed = file.create_dataset("x", (2, 2), "u1", chunks=(2, 2), compression=300, allow_unknown_filter=True)
        packed.id.write_direct_chunk((0, 0), b"abcd")
    refuses(cpu, "a.h5", "filter 300", "HDF5_PLUGIN_PATH")


def test_a_scan_that_was_copied_finds_its_parts_beside_it(cpu):
    save_hdf5(cpu.folder / "part.h5", {"x": CUBE})
    for kind in "link", "virtual":
        save_leading_to(cpu.folder / "a.h5", kind, str(cpu.folder / "gone/part.h5"))
        assert np.array_equal(read(cpu, "a.h5"), CUBE)


@pytest.mark.parametrize("chunks", [(3, 64, 1024), (70, 1, 1024)])
def test_slabs_follow_each_other_whatever_the_chunks(cpu, chunks):
    views = np.arange(70 * 64 * 1024, dtype=np.int32).reshape(70, 64, 1024) % 30011
    save_hdf5(cpu.folder / "a.h5", {"x": np.int16(views)}, chunks=chunks)
    assert np.array_equal(read(cpu, "a.h5"), views)


@pytest.mark.plain_build
def test_a_file_that_is_larger_than_memory_streams(cpu):
    limit, shape, chunks = 600 << 20, (80, 1024, 1024), (4, 1024, 1024)
    with h5py.File(cpu.folder / "a.h5", "w") as file:
        views = file.create_dataset("x", shape, "f8", chunks=chunks, compression="gzip")
        packed = zlib.compress(np.full(chunks, 2.0).tobytes(), 1)
        for first in range(0, shape[0], chunks[0]):
            views.id.write_direct_chunk((first, 0, 0), packed)
        views[-1, 5, 7] = 9
    preset = cpu.preset({"views": {"plugin": "read", "file": "a.h5"}, "save": {"plugin": "write", "file": "last.npy"}})
    cpu.run("render", preset, env={**os.environ, "MALLOC_ARENA_MAX": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
    last = cpu.load("last.npy")
    assert last[5, 7] == 9 and last.sum() == 2 * last.size + 7


def test_datasets_live(cpu, cpu_rig):
    """Over OSC, in the state file and under --watch, which follows links. No writer is locked out."""
    def gain():
        return round(float(cpu_rig.loop([[1]], 1, 1)[0, 0]), 3)
    show = cpu.folder / "show"
    show.mkdir()
    save_hdf5(show / "a.h5", {"one": [1.0], "half": [0.5], "linked": h5py.ExternalLink("b.h5", "/x"),
                              "out": h5py.ExternalLink("../out.h5", "/x")})
    save_hdf5(show / "b.h5", {"x": [0.25]})
    save_hdf5(cpu.folder / "out.h5", {"x": [2.0]})
    (show / "bad.h5").write_bytes((show / "a.h5").read_bytes()[:900])
    save_hdf5(show / "track.h5", {"x": np.zeros(9000)})
    preset = cpu.preset({"track": {"plugin": "play", "file": "track.h5", "loop": True},
                         "room": {"plugin": "convolve", "ir": "a.h5:/one", "from": "in"}},
                        "show/main.yaml", inputs=1, output=["room"])
    host = cpu_rig.play(preset, "--state", "state.json")
    h5py.File(show / "track.h5", "a").close()
    for name in ["../out.h5:/x", "a.h5:/out", "bad.h5:/one", "a.h5:/none"]:
        assert "half" not in host.osc.refused("/room/ir", name)
    host.osc.command("/room/ir", "a.h5:/linked")
    host.quit()

    cpu_rig.play(preset, "--state", "state.json", "--watch")
    wait_until(lambda: gain() == 0.25, "the response of the state file")
    save_hdf5(show / "b.h5", {"x": [0.125]})
    wait_until(lambda: gain() == 0.125, "the edited response")


def test_a_scene_cannot_give_a_locked_node_another_dataset(cpu, cpu_rig):
    save_hdf5(cpu.folder / "a.h5", {"one": [1.0], "two": [2.0]})
    for name, ir in {"main": "a.h5:/one", "same": "./a.h5:one", "other": "a.h5:/two"}.items():
        cpu.preset({"room": {"plugin": "convolve", "ir": ir, "locked": True}}, f"{name}.yaml", inputs=1)
    host = cpu_rig.play("main.yaml")
    host.osc.command("/host/load", "same")
    assert "room" in host.osc.refused("/host/load", "other")
    save_hdf5(cpu.folder / "a.h5", {"one": [3.0]})
    assert "has changed" in host.osc.refused("/host/load", "same")
