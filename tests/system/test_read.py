import struct
import time

import numpy as np
import pytest
import tifffile
from PIL import Image

SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}


def preset(cpu, file):
    return cpu.preset({"r": {"plugin": "read", "file": file}, "w": SAVE})


def assert_reads(cpu, file, expected):
    assert cpu.run("render", preset(cpu, file)).stderr == ""
    kind = np.complex64 if np.iscomplexobj(expected) else np.float32
    assert np.array_equal(cpu.load("out.npy"), expected.astype(kind), equal_nan=True)


def values(dtype, *shape):
    random, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind in "iu":
        return random.integers(0, 256, np.prod(shape) * dtype.itemsize, np.uint8).view(dtype).reshape(shape)
    real = random.normal(0, 100, shape)
    return (real > 0 if dtype.kind == "b" else real + 1j * real[::-1] if dtype.kind == "c" else real).astype(dtype)


def test_arrays_of_every_type_order_and_version(cpu):
    types = ["?", "u1", "i1"] + [order + kind for kind in "u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split() for order in "<>"]
    for n, dtype in enumerate(types):
        array = values(dtype, *(67, 3, 5, 2)[:2 + n % 3])
        with open(cpu.folder / "a.npy", "wb") as file:
            np.lib.format.write_array(file, np.asfortranarray(array) if n % 4 < 2 else array, (1 + n // 3 % 3, 0))
        assert_reads(cpu, "a.npy", array)


def test_every_float16(cpu):
    array = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(4, -1)
    np.save(cpu.folder / "a.npy", array)
    assert_reads(cpu, "a.npy", array)


@pytest.mark.parametrize("shape", [(37, 499, 457), (4099, 2063)])
def test_fortran_order_past_the_buffer(cpu, shape):
    """The file is mostly a hole, with a mark in every frame."""
    array = np.lib.format.open_memmap(cpu.folder / "a.npy", "w+", np.complex128, shape, fortran_order=True)
    frames = np.arange(shape[0])
    marks = (frames, *((frames % 7 * 311 - 1) % side for side in shape[1:]))
    array[marks] = frames + 1
    array.flush()
    cpu.run("render", preset(cpu, "a.npy"))
    out = cpu.load("out.npy")
    assert out.shape == shape and np.array_equal(out[marks], frames + 1) and np.count_nonzero(out) == shape[0]
    for name in "a.npy", "out.npy":
        (cpu.folder / name).unlink()


def test_tiffs_of_every_type_and_layout(cpu):
    layouts = [{}, {"rowsperstrip": 4, "byteorder": ">"}, {"tile": (16, 32), "compression": "zlib"},
               {"bigtiff": True, "compression": "zlib", "rowsperstrip": 5}, {"tile": (48, 16), "byteorder": ">"}]
    for n, dtype in enumerate("u1 i1 u2 i2 u4 i4 f2 f4 f8".split()):
        for layout in layouts[n % 2::2]:
            pages = values(dtype, 5, 37, 53)
            predictor = "compression" in layout and dtype[0] != "f"
            tifffile.imwrite(cpu.folder / "a.tif", pages, photometric="minisblack", predictor=predictor, **layout)
            assert_reads(cpu, "a.tif", pages)


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits"])
def test_one_page_is_a_sinogram(cpu, compression):
    image = values("u2", 131, 29)
    Image.fromarray(image).save(cpu.folder / "a.TIFF", compression=compression)
    assert_reads(cpu, "a.TIFF", image)


def test_thumbnails_and_private_tags_pass_in_silence(cpu):
    pages = values("u2", 2, 9, 11)
    with tifffile.TiffWriter(cpu.folder / "a.tif") as file:
        for page in pages:
            file.write(np.zeros((2, 2, 3), np.uint8), photometric="rgb", subfiletype=1)
            file.write(page, extratags=[(65001, "s", 0, "beamline", False)])
    assert_reads(cpu, "a.tif", pages)


@pytest.mark.parametrize("marked, form", [(0, {}), (1, {}), (0, {"bigtiff": True, "byteorder": ">"})])
def test_subifds_are_passed_over_if_smaller_and_else_refused(cpu, marked, form):
    pages = values("u2", 3, 8, 12)
    for name, step in ("pyramid.tif", 4), ("tree.tif", 1):
        with tifffile.TiffWriter(cpu.folder / name, **form) as file:
            file.write(pages, subifds=2, photometric="minisblack")
            file.write(pages[:, ::2, ::2], subfiletype=marked, photometric="minisblack")
            file.write(pages[:, ::step, ::step], subfiletype=marked * (step > 1), photometric="minisblack")
    assert_reads(cpu, "pyramid.tif", pages)
    preset = cpu.preset({"r": {"plugin": "read", "file": "tree.tif"}, "w": {"plugin": "write", "file": "x.npy"}})
    cpu.refuses("check", preset, saying=["tree.tif", "under page 1, as a SubIFD"])


def test_a_folder_is_read_in_order_and_is_an_input(cpu):
    names = ["p6.tif", "P7.TIF", "p008.tiff", "p9.tif", "p010.tif", "p11.tif"]
    pages, scan = values("u2", len(names) + 1, 5, 7), cpu.folder / "scan"
    scan.mkdir()
    for name, page in zip(names, [*pages[:-2], pages[-2:]]):
        tifffile.imwrite(scan / name, page)
    (scan / "._p1.tif").write_text("resource fork")
    (scan / "notes.txt").write_text("80 kV")
    assert_reads(cpu, "scan", pages)
    cpu.refuses("render", preset(cpu, "scan"), "--set", "w/file=scan/p9.tif", saying="both an input and an output")
    tifffile.imwrite(scan / "p5.tif", pages[0, 1:])
    cpu.refuses("check", preset(cpu, "scan"), saying=["p5.tif has 4 rows of 7 uint16", "has 5 rows of 7"])


def folder_of(cpu, name, files):
    """The nth file holds n."""
    (cpu.folder / name).mkdir()
    for n, file in enumerate(files):
        tifffile.imwrite(cpu.folder / name / f"{file}.tif", np.full((2, 2), n, np.uint16))
    return name


def golden(n):
    return n * 111.246 % 180


def clock(n, form):
    return time.strftime(form, time.gmtime(12 * 3600 - 20 + 7 * n + n % 3))


def test_files_are_ordered_by_their_numbers(cpu):
    forms = [lambda n: f"toy_{golden(n):.4f}_{n:03}", lambda n: f"{n + 1}_{golden(n):.0f}deg",
             lambda n: f"80kV_{5 - n}_{n:04}", lambda n: f"tilt{2 * n - 10}", lambda n: f"tilt-{2 * n - 10}",
             lambda n: f"tilt_{n / 4 - 1:+g}", lambda n: f"a{n / 4:g}".replace(".", ","), lambda n: f"{n * 2.5:.0f}",
             lambda n: f"2024-03-01-scan-{n}", lambda n: f"turn{n // 4}_{n % 4 + 8}", lambda n: f"s2.{n:04}",
             lambda n: f"p{10 * n}_{n * 0.3:.1f}", lambda n: f"{n}_{n * 0.5:.0f}", lambda n: "aBcDeFgHiJkL"[n],
             lambda n: f"p{n + n // 5}", lambda n: f"tilt_{(n - 4) ** 3 / 4:g}", lambda n: f"{1.7e9 + n * n / 8:.3f}",
             lambda n: clock(n, "%Y%m%d_%H%M%S"), lambda n: clock(n, "%Y-%m-%d_%H-%M-%S"),
             lambda n: clock(n, "%Hh%Mm%Ss") + f"_{n * 377 % 1000:03}", lambda n: f"day{n // 7}_{10 * n}",
             lambda n: f"{(23 + n // 6) % 24:02}-{n % 6}0-00_{n}", lambda n: f"s1_{n % 4 * 15}_{n}"]
    for i, form in enumerate(forms):
        assert_reads(cpu, folder_of(cpu, f"scan{i}", map(form, range(12))), np.arange(12).repeat(4).reshape(12, 2, 2))


@pytest.mark.parametrize("files, words", [
    ("p0 p1 p2 p_9deg", ["'p_9deg.tif' is not named like 'p0.tif'"]),
    ("dark0 dark1 flat0 flat1 p0 p1 p2", ["'dark0.tif', 'dark1.tif', 'flat0.tif' and 1 more", "name with *"]),
    ("s1.8 s1.9 s1.10 s1.11 s1.12", ["'s1.10.tif' and 's1.9.tif'", "decimal mark"]),
    ("p0 p1 p01 p2", ["'p01.tif' and 'p1.tif' have the same number"]),
    ("0.0_0 90.0_1 45.0_2 135.0_4", ["'90.0_1.tif' before '45.0_2.tif', and another after"]),
    ("0.0_0 90.0_1 45.0_1 135.0_2", ["'45.0_1.tif' and '90.0_1.tif'"]),
    ("a1_0 a1_1 a1_2 a2_0", ["'a1_0.tif' and 'a2_0.tif'"]),
    ("a1_0 a1_00 a2_0 a2_1", ["'a1_0.tif' and 'a1_00.tif'"]),
    ("0_2 1_1 2_0", ["'2_0.tif' before '1_1.tif', and another after"]),
    ("a_-3 a_-2 a_-1", ["minus signs"])])
def test_a_doubtful_order_is_refused_by_name(cpu, files, words):
    cpu.refuses("check", preset(cpu, folder_of(cpu, "scan", files.split())), saying=words)


def test_seconds_that_pass_a_minute_are_no_count(cpu):
    names = [f"11-{n // 60:02}-{n % 60:02}" for n in range(30, 90)]
    assert_reads(cpu, folder_of(cpu, "scan", names), np.arange(60).repeat(4).reshape(60, 2, 2))


@pytest.mark.parametrize("files, keys, angles, words", [
    ("p0 p1 p2 p4 p5", {}, "", ["by 2 from 'p2.tif' to 'p4.tif'", "'views: 5'"]),
    ("p0 p1 p2 p4 p5", {"views": 6}, "", ["6 views, but the files hold 5", "'p2.tif' to 'p4.tif'"]),
    ("p0 p45 p45.5 p90 p135", {"angles": "a.txt"}, "0 45 90 135", ["'p45.tif' to 'p45.5.tif'"]),
    ("p0.0 p111.2 p42.5 p153.7", {"angles": "a.txt"}, "0 111.25 42.49 153.74", ["named by their angles"]),
    ("t60 t0 t-60", {"angles": "a.txt"}, "60 0 -60", ["from -60 up to 60"]),
    ("11-59-50 11-59-55 12-00-05", {"views": 4}, "", ["the files hold 3", "times of day"]),
    ("p0 p1 p2 p4 p5", {"views": 5}, "", None),
    ("p0.0 p42.5 p111.2 p153.7", {"angles": "a.txt"}, "0 42.49 111.25 153.74", None),
    ("115950 115957 120005 120012", {"angles": "a.txt"}, "0 111.25 42.49 153.74", None)])
def test_tomo_takes_uneven_numbers_only_where_each_file_has_its_angle(cpu, files, keys, angles, words):
    (cpu.folder / "a.txt").write_text(angles.replace(" ", "\n"))
    scan = cpu.preset({"r": {"plugin": "read", "file": folder_of(cpu, "scan", files.split())},
                       "a": {"plugin": "attenuation", "flat": 9}, "t": {"plugin": "tomo", **keys}, "w": SAVE})
    if words:
        cpu.refuses("check", scan, saying=words)
    else:
        cpu.run("check", scan)


def test_stacks_in_one_page_are_read_whole(cpu):
    path = cpu.folder / "a.tif"
    metamorph = {"extratags": [(33629, "2I", 6, (1, 1) * 6, True)], "metadata": None}
    for dtype, options in [("u2", {}), ("f8", {"bigtiff": True, "rowsperstrip": 2}), ("u1", {"imagej": True}),
                           ("f4", {"imagej": True, "byteorder": ">"}), ("i2", metamorph)]:
        images = values(dtype, 6, 7, 5)
        if options is metamorph:
            tifffile.imwrite(path, images[0], **options)
            path.write_bytes(path.read_bytes() + images[1:].tobytes())
        else:
            tifffile.imwrite(path, images.reshape(2, 3, 7, 5), truncate=True, photometric="minisblack", **options)
        assert_reads(cpu, "a.tif", images)
        path.write_bytes(path.read_bytes()[:-1])
        cpu.refuses("check", preset(cpu, "a.tif"), saying=["stack of 6 images", "cut short"])
    with tifffile.TiffWriter(path) as file:
        for part in images[:2], images[2], images[3:]:
            file.write(part, truncate=part.ndim == 3, photometric="minisblack")
    assert_reads(cpu, "a.tif", images)


def test_views_darks_and_flats_are_picked_from_one_folder(cpu):
    counts, scan = np.random.default_rng(1).integers(200, 900, (11, 5, 7), np.uint16), cpu.folder / "scan [2]"
    scan.mkdir()
    for name, pages in ("tomo", counts), ("dark", [90, 110]), ("flat", [900, 1000, 1100]):
        for n, page in enumerate(pages):
            tifffile.imwrite(scan / f"{name}_{n if name == 'tomo' else page}.tif", np.full((5, 7), page, np.uint16))
    tifffile.imwrite(scan / "tomo_preview.tif", counts[0, :2])
    cpu.run("render", cpu.preset({"r": {"plugin": "read", "file": "scan [2]/tomo_[0-9]*.tif"},
                                  "a": {"plugin": "attenuation", "dark": "scan [2]/dark*", "flat": "scan [2]/flat*"},
                                  "w": SAVE}))
    assert np.allclose(cpu.load("out.npy"), -np.log((counts - 100) / 900), atol=1e-6)
    cpu.refuses("check", preset(cpu, "scan [2]/proj*.tif"), saying="0 .tif or .tiff files named proj*.tif")
    cpu.refuses("check", preset(cpu, "other/*.tif"), saying=["other", "No such file"])
    cpu.refuses("check", preset(cpu, "sc*/tomo_1.tif"), saying=["sc*/tomo_1.tif", "No such file"])


def test_bad_images_are_refused(cpu):
    def refused(saying, command="check"):
        cpu.refuses(command, preset(cpu, "a.tif"), saying=["a.tif", saying])

    path, pages = cpu.folder / "a.tif", values("u2", 5, 40, 50)
    for mode, saying in ("RGB", "colour"), ("P", "colour"), ("LA", "alpha"), ("1", "1-bit"):
        Image.new(mode, (5, 4)).save(path)
        refused(saying)
    for other in pages[0].T, pages[0].astype("f4"):
        tifffile.imwrite(path, pages[0])
        tifffile.imwrite(path, other, append=True)
        refused("page 2 of")
    tifffile.imwrite(path, pages[0], description='{"shape": [5, 7, 3], "truncated": true}', metadata=None)
    refused("no shape that fits")
    tifffile.imwrite(path, pages[:2], description="ImageJ=1.54\nimages=5\n", metadata=None)
    refused("ImageJ stack of 5 images")
    path.write_text("not an image")
    refused("not a TIFF")

    tifffile.imwrite(path, pages, rowsperstrip=8)
    whole = path.read_bytes()
    for length, saying in (2000, "cut short"), (pages.nbytes + 100, "damaged"):
        path.write_bytes(whole[:length])
        refused(saying)

    tifffile.imwrite(path, pages, compression="zlib")
    with tifffile.TiffFile(path) as file:
        offset = file.pages[3].dataoffsets[0]
    data = bytearray(path.read_bytes())
    struct.pack_into("8x", data, offset)
    path.write_bytes(data)
    refused("damaged", "render")

    (cpu.folder / "empty").mkdir()
    cpu.refuses("check", preset(cpu, "empty"), saying="holds 0 .tif")
