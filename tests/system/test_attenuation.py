import numpy as np
import tifffile

from support.program import measured
from support.signals import accuracy_db

SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}


def reference(counts, dark, flat):
    """The line integrals, and how many of them were filled."""
    with np.errstate(all="ignore"):
        paths = -np.log((counts.astype(np.float64) - dark) / (flat - dark))
    good = np.isfinite(paths) & (flat > dark)
    for row, known in zip(paths.reshape(-1, paths.shape[-1]), good.reshape(-1, paths.shape[-1])):
        row[:] = np.interp(np.arange(len(row)), np.flatnonzero(known), row[known]) if known.any() else 0
    for *view, row in np.argwhere(~good.any(axis=-1)) if paths.ndim > 2 else []:
        paths[(*view, row)] = [np.interp(row, np.flatnonzero(known), column[known])
                               for column, known in zip(paths[tuple(view)].T, good[tuple(view)].T)]
    return paths, np.count_nonzero(~good)


def preset(wj, counts, **keys):
    np.save(wj.folder / "counts.npy", counts)
    return wj.preset({"r": {"plugin": "read", "file": "counts.npy"}, "a": {"plugin": "attenuation", **keys}, "w": SAVE})


def test_gaps_are_filled_and_counted_in_one_warning(wj):
    random = np.random.default_rng(1)
    dark, flat = random.integers(90, 110, (4, 5, 301), np.uint16), random.uniform(3e3, 4e3, (3, 5, 301)).astype("f4")
    flat[:, 0, 7], flat[1, 1, 300], flat[:, 2, 20:23] = 0, np.nan, 50
    dark[:, 3, 9] = 100
    counts = random.uniform(50, 4000, (71, 5, 301)).astype(np.float32)
    counts[3, 1], counts[4, 2, :40], counts[5, 4, 200:], counts[6, 0, 5:8] = 0, 0, np.nan, np.inf
    counts[:, 3, 9] = 100
    np.save(wj.folder / "flat.npy", flat)
    (wj.folder / "dark").mkdir()
    for n, frame in enumerate(dark):
        tifffile.imwrite(wj.folder / f"dark/{n}.tif", frame)
    warnings = wj.run("render", preset(wj, counts, dark="dark", flat="flat.npy")).stderr.splitlines()
    expected, filled = reference(counts, dark.mean(0), flat.mean(0, np.float64))
    assert accuracy_db(wj.load("out.npy"), expected) > 120
    assert len(warnings) == 1 and f"neighbours: {filled} " in warnings[0] and warnings[0].endswith("frame: 5")


def test_blank_rows_are_bridged_within_their_own_view(wj):
    paths = np.arange(1, 4)[:, None, None] + np.outer(np.arange(30), np.arange(1, 8)) / 200
    flat = np.full((30, 7), 1000.0)
    flat[[0, *range(5, 22), 29]] = 0  # the edges, and the gap between two modules
    counts = 1000 * np.exp(-paths)
    counts[2] = 0
    np.save(wj.folder / "flat.npy", flat)
    wj.run("render", preset(wj, counts, flat="flat.npy"))
    expected = paths[:, [1, *range(1, 29), 28]] * [[[1]], [[1]], [[0]]]
    assert accuracy_db(wj.load("out.npy"), expected) > 120


def test_numbers_and_single_images(cpu):
    counts = np.random.default_rng(1).uniform(200, 900, (3, 4, 9)).astype(np.float32)
    image = counts[0] + 500
    tifffile.imwrite(cpu.folder / "flat.tif", image)
    for frames, keys, settings, dark, flat in [
            (counts, {"flat": 1e3}, [], 0, 1e3),
            (counts, {"flat": "flat.tif", "dark": -2.5}, [], -2.5, image),
            (counts, {"flat": "flat.tif"}, ["--set", "a/flat=1000", "--set", "a/dark=7"], 7, 1e3),
            (counts[0], {"flat": 5}, ["--set", "a/flat=flat.tif"], 0, image.mean(0, np.float64))]:
        assert cpu.run("render", preset(cpu, frames, **keys), *settings).stderr == ""
        assert accuracy_db(cpu.load("out.npy"), reference(frames, dark, flat)[0]) > 120


def test_the_tooth(cpu):
    counts, dark, flat = (measured(f"tooth/{name}.npy") for name in ("counts", "dark", "flat"))
    cpu.run("render", preset(cpu, np.load(counts), dark=dark, flat=flat))
    expected, _ = reference(np.load(counts), *(np.load(path).mean(0, np.float64) for path in (dark, flat)))
    assert accuracy_db(cpu.load("out.npy"), expected) > 120


def test_mistakes_are_refused(cpu):
    counts = np.ones((2, 4, 9))
    np.save(cpu.folder / "turned.npy", np.ones((2, 9, 4)))
    for keys, saying in [({}, "'flat' is missing"), ({"flat": 1, "dark": 2}, "swapped"), ({"flat": 1e31}, "flat"),
                         ({"flat": "none.npy"}, "cannot read"), ({"flat": "out.npy"}, "out.npy"),
                         ({"flat": "turned.npy"}, "2 x 9 x 4 values, which are not frames of 4 x 9")]:
        cpu.refuses("check", preset(cpu, counts, **keys), saying=saying)
    cpu.refuses("check", preset(cpu, counts + 1j, flat=2), saying="complex")
    np.save(cpu.folder / "out.npy", counts)
    cpu.refuses("check", preset(cpu, counts, flat="out.npy"), saying="both an input and an output")


def test_the_listing_says_that_a_level_may_be_a_number(cpu):
    assert "(file to read, or -1e+30 to 1e+30)" in cpu.run("plugins", "attenuation").stdout
