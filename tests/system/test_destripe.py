"""`destripe`, against the same views before they had stripes."""

import numpy as np
import pytest

from support.program import wait_until
from support.signals import accuracy_db, noise
from support.tomography import project_spheres, ramp, reconstruct

COLUMNS, DEGREES, PARALLEL = 512, np.arange(180), {"beam": "parallel"}
CYLINDER = [(0, 0, 0, 200, 1 / 400)]
BODY = [(9, -6, 0, 220, 1 / 400), (90, 50, 0, 40, 1 / 200), (-110, 60, 0, 4, 1 / 30), (-20, -120, 0, 55, -1 / 500)]


def views_of(spheres, rows=1):
    return project_spheres(spheres, DEGREES, PARALLEL, rows, COLUMNS)


def stripes(seed, width=1):
    """Twenty of 10 to 20%, with either sign."""
    random, gains = np.random.default_rng(seed), np.zeros(COLUMNS)
    for column in np.arange(20) * 25 + 5 + random.integers(0, 15, 20):
        gains[column:column + width] = random.uniform(0.1, 0.2) * random.choice([-1, 1])
    return gains


def nodes_for(wj, x, before={}, **keys):
    np.save(wj.folder / "in.npy", x.astype(np.float32))
    return {"r": {"plugin": "read", "file": "in.npy"}, **before, "d": {"plugin": "destripe", **keys},
            "w": {"plugin": "write", "file": "out.npy", "keep": "all"}}


def cleaned(wj, *arguments, **keys):
    wj.run("render", wj.preset(nodes_for(wj, *arguments, **keys)))
    return wj.load("out.npy")


def fall_db(out, striped, clean):
    """Of all that differs from the clean views, so harm to other columns counts too."""
    return 10 * np.log10(np.sum((striped - clean) ** 2) / np.sum((out - clean) ** 2))


@pytest.mark.threads
@pytest.mark.parametrize("spheres", [CYLINDER, BODY], ids=["cylinder", "body"])
@pytest.mark.parametrize("kind", ["counts", "paths"])
def test_twenty_stripes_fall_by_15_db(wj, spheres, kind):
    """Each row has other stripes. A wrong gain of the counts is an offset of the paths."""
    clean, gains = views_of(spheres, 4) + 0.02 * noise(180, 4, COLUMNS), np.array([stripes(row) for row in range(4)])
    striped = clean - np.log(1 + gains) if kind == "counts" else clean * (1 + gains)
    out = cleaned(wj, striped)
    for row in range(4):
        assert fall_db(out[:, row], striped[:, row], clean[:, row]) > 15
        assert fall_db(*(ramp(each[:, row]) for each in (out, striped, clean))) > 15


def test_a_wrong_factor_where_the_object_is_seen_for_part_of_the_scan(wj):
    clean = views_of([(0, 150, 0, 80, 1 / 160)])
    striped = clean * (1 + 0.15 * np.isin(np.arange(COLUMNS), [400, 420, 440]))
    assert 0.3 < np.mean(clean[..., 440] > 0) < 0.55
    assert fall_db(cleaned(wj, striped), striped, clean) > 15


def test_a_centred_cylinder_keeps_its_density_and_its_rim(wj):
    clean = views_of(CYLINDER)
    assert np.abs(cleaned(wj, clean) - clean).max() < 0.005
    inside = reconstruct(cleaned(wj, clean + stripes(7)), DEGREES, {**PARALLEL, "size": [41, 41, 1], "voxel": 6.5})
    assert inside.mean() == pytest.approx(1 / 400, rel=0.005)


def test_a_bead_that_lingers_at_one_column_is_no_stripe(cpu):
    clean = views_of([(100, 100, 0, 2, 0.25)])
    assert np.array_equal(cleaned(cpu, clean), clean)


def test_wide_stripes_need_their_width(cpu):
    clean = views_of(BODY)
    striped = clean + stripes(1, 7) * (np.arange(COLUMNS) // 25 % 2)
    assert fall_db(cleaned(cpu, striped), striped, clean) < 3
    assert fall_db(cleaned(cpu, striped, width=7), striped, clean) > 15


def test_faint_stripes_in_every_column(cpu):
    clean = views_of(BODY)
    striped = clean + 0.005 * np.random.default_rng(1).normal(size=COLUMNS)
    assert fall_db(cleaned(cpu, striped), striped, clean) > 5


def test_stuck_pixels_are_filled_and_nan_stays_where_it_is(wj):
    clean = views_of(BODY) + 0.002 * noise(180, 1, COLUMNS)
    bad = clean.copy()
    bad[..., 150], bad[..., 330:332], bad[..., 200], bad[7, 0, 300] = 0, 3, np.nan, np.inf
    out, is_number = cleaned(wj, bad), np.isfinite(bad)
    assert np.array_equal(np.isfinite(out), is_number)
    assert np.sqrt(np.mean((out - clean)[..., [150, 330, 331]] ** 2)) < 0.01
    assert accuracy_db(out[is_number], clean[is_number]) > 50


def test_each_scan_has_its_own_stripes_and_a_lost_view_shifts_nothing(wj):
    """The last view of the first scan is lost, and the third scan is cut short."""
    clean = np.tile(views_of(CYLINDER)[:21, 0], (3, 1))[:50]
    striped, came = clean + np.repeat([stripes(seed) for seed in range(3)], 21, 0)[:50], np.arange(50) % 7 != 6
    out = cleaned(wj, striped, {"l": {"plugin": "lossy", "every": 7}}, views=21)
    assert fall_db(out[came], striped[came], clean[came]) > 20


def test_live_views_from_jack(wj, rig):
    clean = views_of(CYLINDER)[:9, 0]
    striped = (clean + stripes(3)).astype(np.float32)
    nodes = {**nodes_for(wj, striped), "r": {"plugin": "frame", "sync": 2, "length": COLUMNS}}
    wj.refuses("check", wj.preset(nodes, inputs=2), saying="'views' is missing")
    nodes["d"]["views"], nodes["w"]["keep"] = 9, "last"
    rig.play(wj.preset(nodes, inputs=2), period=64)
    rig.loop([striped.ravel(), np.tile(np.arange(COLUMNS) < 30, 9)], 0, striped.size)
    wait_until((wj.folder / "out.npy").exists, "the views")
    assert fall_db(wj.load("out.npy"), striped[0], clean[0]) > 20
