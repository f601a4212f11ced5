"""HDF5 and MATLAB files that are damaged, or that contradict themselves."""

import struct
import subprocess

import numpy as np
import pytest

from support.datasets import (CUBE, VERSIONS, WAVES, copier, h5py, needs_reader, read, refuses, save_hdf5, save_matlab,
                              set_attributes)
from support.program import PATIENCE_S
from support.signals import noise

pytestmark = needs_reader


def test_a_file_of_version_4_that_is_cut_short_is_called_so(cpu):
    save_matlab(cpu.folder / "a.mat", {"x": np.ones((4, 5))}, "4")
    (cpu.folder / "a.mat").write_bytes((cpu.folder / "a.mat").read_bytes()[:-20])
    cpu.refuses("check", copier(cpu, "a.mat"), saying="cut short")


@pytest.mark.parametrize("version", ["h5", *VERSIONS])
def test_a_damaged_file_gets_one_line_or_reads(cpu, version):
    path = cpu.folder / ("a.h5" if version == "h5" else "a.mat")
    if version == "h5":
        save_hdf5(path, {"x": WAVES}, compression="gzip")
    else:
        save_matlab(path, {"x": WAVES}, version)
    whole, random = path.read_bytes(), np.random.default_rng(3)
    for damaged, words in [(whole[:-9], "cut short"), (b"Some text.\n" * 50, "is not a")]:
        path.write_bytes(damaged)
        refuses(cpu, path.name, words)
    for _ in range(6):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.choice(np.flatnonzero(damaged), 2)] = random.integers(0, 256, 2)
        path.write_bytes(damaged.tobytes())
        done = subprocess.run(cpu.command("check", copier(cpu, path.name)), capture_output=True, timeout=PATIENCE_S)
        assert (done.returncode, len(done.stderr.splitlines())) in [(0, 0), (2, 1)], done.stderr


def test_a_chunk_that_is_shorter_than_it_should_be_is_refused(cpu):
    with h5py.File(cpu.folder / "a.h5", "w") as file:
        file.create_dataset("x", (8, 100), "f4", chunks=(8, 100)).id.write_direct_chunk((0, 0), bytes(40))
    refuses(cpu, "a.h5", "its chunks do not have the size")


def replace(path, old, new):
    whole = path.read_bytes()
    assert old in whole and len(old) == len(new)
    path.write_bytes(whole.replace(old, new, 1))


def words(*numbers, form="I"):
    return struct.pack(f"<{len(numbers)}{form}", *numbers)


@pytest.mark.parametrize("version, old, new", [
    ("4", words(15, 4), words(14, 4)), ("6", words(15, 4), words(14, 4)), ("6", words(15, 4), words(15, 5)),
    ("6", words(9, 480), words(12, 480)), ("6", words(6, 8, 6), words(6, 8, 8)),
    ("6", words(6, 8, 0x806), words(6, 8, 6)),
], ids=["rows in 4", "rows", "columns", "type", "class", "no longer complex"])
def test_a_matlab_variable_that_contradicts_itself_is_refused(cpu, version, old, new):
    fields = {"x": CUBE.reshape(15, 4) / 2, "w": WAVES[0]}
    save_matlab(cpu.folder / "a.mat", {"x": fields["x"]} if version == "4" else {"s": fields}, version)
    replace(cpu.folder / "a.mat", old, new)
    refuses(cpu, "a.mat" if version == "4" else "a.mat:/s/x", "does not have the size")


@pytest.mark.parametrize("options, old, new, saying", [
    ({}, words(5, 3, 4, form="Q") * 2, words(5, 2, 4, form="Q") * 2, "its numbers do not have the size"),
    ({}, b"\x34\x0b\0\x34\xff\3", b"\x34\x0b\0\x34\xfe\3", "do not add up"),
    ({"chunks": (1, 3, 4)}, words(96, 0, 2, 0), words(96, 0, 9, 0), "out of place"),
    ({"chunks": (1, 3, 4)}, words(96, 0, 2, 0), words(48, 0, 2, 0), "its chunks do not have the size"),
    ({"chunks": (5, 3, 4), "compression": "gzip"}, words(5, 3, 4, 8), words(5, 3, 3, 8), "does not unpack to its size"),
    ({"chunks": (1, 3, 4), "compression": "gzip"}, words(0, 2, 0, 0, 0, 0), words(1, 2, 0, 0, 0, 0), "its chunks"),
    ({}, b"\1\0\6\0\x14\0\x08\0units", b"\1\0\6\0\x14\x70\x08\0units", "an attribute does not have"),
    ({}, words(6, 0) + b"counts", words(6, 1) + b"counts", "an attribute does not have"),
    ({}, words(1, 0, 6, 0) + b"counts", words(2, 0, 6, 0) + b"counts", "an attribute does not have"),
    ({}, b"units\0\0\0\x19", b"units\0\0\0\x18", "an attribute does not have"),
], ids=["shape", "bias", "place", "short chunk", "chunk shape", "skipped filter",
        "attribute", "text", "lost text", "class"])
def test_an_hdf5_file_that_contradicts_itself_is_refused(cpu, options, old, new, saying):
    save_hdf5(cpu.folder / "a.h5", {"x": CUBE / 2}, **options)
    set_attributes(cpu.folder / "a.h5", "x", units="counts")
    replace(cpu.folder / "a.h5", old, new)
    refuses(cpu, "a.h5", "damaged", saying)


def test_chunks_that_overlap_are_refused(cpu):
    with h5py.File(cpu.folder / "a.h5", "w") as file:
        address = file.create_dataset("x", data=CUBE, chunks=(1, 3, 4)).id.get_chunk_info(2).byte_offset
    replace(cpu.folder / "a.h5", words(address, form="Q"), words(address + 8, form="Q"))
    refuses(cpu, "a.h5", "overlap")


@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110")])
def test_a_file_with_a_long_history_is_not_taken_for_damaged(cpu, libver):
    with h5py.File(cpu.folder / "a.h5", "w", libver=libver, userblock_size=1024) as file:
        x = file.create_dataset("x", (90, 7), "f2", chunks=(2, 3), maxshape=(None, None), compression="lzf",
                                shuffle=True, fletcher32=True)
        x[:40], x[60:, 4:] = noise(40, 7), 1
        x.resize((71, 5))
        file["kind"] = np.dtype("i2")
        x.attrs.create("shared", 3, dtype=file["kind"])
        x.attrs.update(gone="soon", none=h5py.Empty("f4"), empty="", many=["a", "bc"], long="é" * 5000, units="m")
        x.attrs.update(on=True, z=1j, raw=np.void(b"abc"), place=x.ref, pair=np.zeros(2, "S300,(2,3)f4,?"))
        del x.attrs["gone"]
        expected = x[...]
    assert np.array_equal(read(cpu, "a.h5"), expected)


@pytest.mark.plain_build
def test_a_file_that_sends_the_library_into_a_loop_is_refused(cpu):
    with h5py.File(cpu.folder / "a.h5", "w", libver="latest") as file:  # so many attributes go into an index
        file.create_dataset("x", data=CUBE).attrs.update(units="counts", **dict.fromkeys("abcdefghi", 0))
    damaged = bytearray((cpu.folder / "a.h5").read_bytes())
    first_text = damaged.index(b"GCOL") + 16  # libhdf5 1.10 steps through this heap by each text's size
    damaged[first_text:first_text + 16] = bytes(16)
    (cpu.folder / "a.h5").write_bytes(damaged)
    refuses(cpu, "a.h5", "damaged")


def test_a_compressed_variable_is_held_to_its_checksum(cpu):
    save_matlab(cpu.folder / "a.mat", {"x": np.random.default_rng(4).integers(0, 256, (50, 80), np.uint8)})
    damaged = bytearray((cpu.folder / "a.mat").read_bytes())
    damaged[-1000] ^= 1
    (cpu.folder / "a.mat").write_bytes(damaged)
    refuses(cpu, "a.mat", "damaged")
