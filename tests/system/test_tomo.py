import json

import numpy as np
import pytest

from support.imaging import Watched
from support.program import example, measured, wait_until
from support.signals import RATE, accuracy_db, noise
from support.tomography import project_spheres, reconstruct, spoil, voxels

FAN = {"beam": "fan", "source_distance": 90, "source_detector_distance": 140}
CONE = {**FAN, "beam": "cone"}
SMALL = {"beam": "parallel", "size": [9, 8, 1]}


def evenly(views, arc=360):
    return np.arange(views) * arc / views


def preset(wj, *scans, keep="last"):
    """A branch for each (views, keys), from in0.npy through tomo0 to out0.npy and so on."""
    nodes = {}
    for i, (views, keys) in enumerate(scans):
        np.save(wj.folder / f"in{i}.npy", views)
        nodes |= {f"in{i}": {"plugin": "read", "file": f"in{i}.npy"}, f"tomo{i}": {"plugin": "tomo", **keys},
                  f"out{i}": {"plugin": "write", "file": f"out{i}.npy", "keep": keep}}
    return wj.preset(nodes)


def volumes(wj, *scans, keep="last"):
    wj.run("render", preset(wj, *scans, keep=keep))
    return [wj.load(f"out{i}.npy") for i in range(len(scans))]


@pytest.mark.parametrize("shape, warns", [((20, 9), True), ((9, 20), False), ((10, 9), False), ((18, 9), False)])
def test_views_on_the_last_axis_get_a_warning(cpu, shape, warns):
    log = cpu.run("render", preset(cpu, (noise(*shape), {**SMALL, "views": 9}))).stderr
    assert ("save it as [view]" in log) == warns


def test_the_tooth_example_reaches_80_db(wj):
    wj.run("render", example("tooth"))
    assert accuracy_db(wj.load("tooth.npy"), np.load(measured("tooth/expected.npy"))) > 80


def test_the_tooth_agrees_with_iradon(cpu):
    """iradon has its axis on a whole column and a whole voxel, and its y runs downward."""
    iradon = pytest.importorskip("skimage.transform").iradon
    counts, dark, flat = (np.load(measured(f"tooth/{name}.npy"))[:, 0] for name in ("counts", "dark", "flat"))
    paths = -np.log((counts - dark.mean(0)) / (flat.mean(0) - dark.mean(0)))[:, :591].astype(float)
    names = {"none": "ramp", "shepp-logan": "shepp-logan", "cosine": "cosine"}
    ours = volumes(cpu, *((paths, {"views": 181, "size": [301, 301, 1], "window": window}) for window in names))
    for volume, name in zip(ours, names.values()):
        theirs = iradon(paths.T, evenly(181, 180), 301, name, circle=False)
        assert accuracy_db(volume[0, ::-1], theirs) > 80


def test_noise_matches_the_definition(wj):
    """The sizes fill no tile, and most volumes reach past the detector."""
    cases = [
        ((67, 7, 41), 180, {"beam": "parallel", "size": [41, 41, 7]}),  # voxels fall right on the outermost pixels
        ((70, 6, 53), 360, {"beam": "parallel", "size": [35, 33, 9], "pixel": 0.3, "voxel": 0.21, "center": 23.6}),
        ((70, 2, 53), 180, {"beam": "parallel", "size": [35, 33, 2], "center": 8.3}),
        ((5, 1, 4099), -180, {"beam": "parallel", "size": [4001, 3, 1], "window": "hamming"}),
        ((1, 1, 2), 180, {"beam": "parallel", "size": [1, 1, 1]}),
        ((66, 3, 59), 360, {**FAN, "size": [37, 34, 5], "pixel": 1.7, "voxel": 0.8, "center": 31.25, "window": "hann"}),
        ((35, 131, 61), 360, {**CONE, "size": [35, 18, 67], "pixel": 1.1, "voxel": 0.9, "center_row": 63.3}),
        ((33, 23, 37), 360, {**CONE, "size": [19, 33, 35], "center": 11.6, "filter": False}),
        ((9, 301, 203), 360, {**CONE, "size": [17, 19, 33], "pixel": 0.3, "voxel": 0.9}),  # large shadows
        ((8, 41, 43), 360, {**CONE, "size": [17, 17, 3], "pixel": 9, "voxel": 7}),  # close to the source
    ]
    scans = [(noise(*shape), {**keys, "views": shape[0], "arc_deg": arc}) for shape, arc, keys in cases]
    for (views, keys), volume in zip(scans, volumes(wj, *scans)):
        assert accuracy_db(volume, reconstruct(views, evenly(len(views), keys["arc_deg"]), keys)) > 80, keys


@pytest.mark.long_under_asan
def test_spheres_come_back_in_place_with_their_density(wj):
    spheres = [(4.5, -2.5, 0.6, 4, 0.7), (-4, 4.2, -0.5, 3, 2.5)]
    rng = np.random.default_rng(1)
    uneven = rng.permutation(np.cumsum(np.linspace(0.4, 1.6, 220)) - 50)
    np.save(wj.folder / "uneven.npy", uneven)
    cases = [
        (evenly(2049), {**CONE, "views": 2049}),
        (evenly(2049), {**FAN, "views": 2049}),
        (evenly(150, 200) + 70, {**CONE, "views": 150, "arc_deg": 200, "start_deg": 70}),
        (evenly(150, -290), {**FAN, "views": 150, "arc_deg": -290}),
        (uneven, {**FAN, "angles": "uneven.npy"}),
        (uneven, {"beam": "parallel", "angles": "uneven.npy", "pixel": 0.37}),
        (evenly(150, 270), {"beam": "parallel", "views": 150, "arc_deg": 270, "pixel": 0.37}),
    ]
    scans = []
    for degrees, keys in cases:
        is_cone = keys["beam"] == "cone"
        keys = {"pixel": 0.55, "voxel": 0.7, "size": [32, 31, 15 if is_cone else 1], "center": 33.2, **keys}
        scans.append((project_spheres(spheres, degrees, keys, 31 if is_cone else 1, 64), keys))
    for (_, keys), volume in zip(scans, volumes(wj, *scans)):
        places = np.stack(voxels(keys), -1)
        for *centre, radius, density in spheres:
            distance = np.linalg.norm(places - centre, axis=-1)
            assert volume[distance < radius - 1.2].mean() == pytest.approx(density, rel=0.01), keys
            mass = volume * (distance < radius + 1)
            found = np.tensordot(mass, places, 3) / mass.sum()
            assert np.abs(found - centre)[:3 if keys["beam"] == "cone" else 2].max() < 0.07, keys


@pytest.mark.parametrize("beam", ["parallel", "fan", "cone"])
def test_an_offset_scan_sees_as_far_as_the_farther_edge(wj, beam):
    """The body nearly fills the wider field. A strip across it is compared with the truth, away from surfaces."""
    setup = {"pixel": 0.5} if beam == "parallel" else {**FAN, "pixel": 0.5 * 140 / 90}
    setup |= {"beam": beam, "voxel": 0.5, "size": [127, 15, 1], "views": 400}
    scans, bodies = [], []
    for center, arc in (1.3, 360), (60.8, -360), (8.3, 360), (40.8, 360), (27, 360):
        keys, radius = {**setup, "arc_deg": arc, "center": center}, 0.45 * max(center, 63 - center)
        bodies.append([(0, 0, 0, radius, 1), (0.6 * radius, -1, 0, 0.25 * radius, 0.5)])
        scans.append((project_spheres(bodies[-1], evenly(400, arc), keys, 3, 64), keys))
    for (_, keys), spheres, volume in zip(scans, bodies, volumes(wj, *scans)):
        depths = [radius - np.linalg.norm(np.stack(voxels(keys), -1) - at, axis=-1) for *at, radius, _ in spheres]
        error = (volume - (depths[0] > 0) - 0.5 * (depths[1] > 0))[(depths[0] > 1.5) & (np.abs(depths[1]) > 1.5)]
        assert np.sqrt(np.mean(error ** 2)) < 0.01 and np.abs(error).max() < 0.05, keys


def off_centre(keys, arc, center, radius):
    """A body of density 1, on a detector whose nearer edge is 20 columns from the axis."""
    keys = {**keys, "views": 120, "arc_deg": arc, "center": center, "size": [21, 21, 1]}
    views = project_spheres([(0, 0, 0, radius, 1)], evenly(120, arc), keys, 1, 64)
    return views + 0.1 * noise(*views.shape), keys


@pytest.mark.parametrize("keys, arc, center", [({"beam": "parallel"}, 180, 20), ({**FAN, "pixel": 140 / 90}, 230, 43)])
def test_less_than_a_turn_is_right_or_refused(wj, keys, arc, center):
    inside, = volumes(wj, off_centre(keys, arc, center, 18))
    assert inside == pytest.approx(np.ones_like(inside), abs=0.05)
    views, keys = off_centre(keys, arc, center, 26)
    assert "past the detector's nearer edge" in wj.run("render", preset(wj, (views, keys)), code=2).stderr
    assert volumes(wj, (views, {**keys, "truncated": True}))[0].max() > 1.05


@pytest.mark.parametrize("arc, center", [(180, 31.5), (180, 20), (360, 20)])
def test_a_scan_of_a_region_is_drawn_and_said_to_be_one(cpu, arc, center):
    for radius, more, is_said in (18, {}, False), (60, {}, True), (60, {"truncated": True}, False):
        views, keys = off_centre({"beam": "parallel", **more}, arc, center, radius)
        log = cpu.run("render", preset(cpu, (views, keys))).stderr
        assert log.count("densities are not absolute") == is_said
        assert (abs(cpu.load("out0.npy").mean() - 1) < 0.02) == (radius == 18)


def test_a_centre_that_is_found_does_not_crop_the_object(cpu):
    keys = {"beam": "parallel", "views": 120, "arc_deg": 360, "center": 15}

    def scan(radius):
        body = [(0, 0, 0, radius, 1), (5, 3, 0, 4, 1)]
        return project_spheres(body, evenly(120), keys, 1, 64), {**keys, "center": "auto"}

    assert volumes(cpu, scan(28))[0].sum() == pytest.approx(np.pi * (28 ** 2 + 4 ** 2), rel=0.02)
    assert "wider than the volume" in cpu.run("render", preset(cpu, scan(42)), code=2).stderr


def test_live_a_centre_that_cuts_the_object_off_emits_nothing(cpu, cpu_rig):
    views, keys = off_centre({"beam": "parallel"}, 180, 20, 26)
    host = cpu_rig.play(preset(cpu, (views, keys)))
    host.wait_for_log("no volume is emitted")
    assert host.osc.get("/tomo0/volumes") == [0]
    host.osc.send("/tomo0/center", 31)
    Watched(host, "tomo0").reaches("volumes", 1)


def test_offset_scans_of_noise_match_the_definition(wj):
    cases = [((70, 6, 53), {"beam": "parallel", "size": [35, 33, 9], "pixel": 0.3, "voxel": 0.21, "center": 20.3}),
             ((66, 3, 300), {**FAN, "size": [37, 34, 3], "pixel": 0.2, "center": 281.6, "window": "hann"}),
             ((70, 3, 31), {**CONE, "size": [39, 8, 2], "center": 13.25})]
    scans = [(noise(*shape), {**keys, "views": shape[0], "arc_deg": 360}) for shape, keys in cases]
    for (views, keys), volume in zip(scans, volumes(wj, *scans)):
        assert accuracy_db(volume, reconstruct(views, evenly(len(views)), keys, is_offset=True)) > 80, keys


def test_a_body_looks_the_same_just_before_and_after_its_scan_counts_as_offset(cpu):
    keys = {"beam": "parallel", "views": 200, "arc_deg": 360, "size": [61, 61, 1]}
    both = [{**keys, "center": 49.5 - offset} for offset in (4.999, 5.001)]
    body = [(0, 0, 0, 43, 1), (15, 5, 0, 9, 1)]
    before, after = volumes(cpu, *((project_spheres(body, evenly(200), each, 1, 100), each) for each in both))
    assert np.abs(before - after).max() < 0.01


def test_only_an_offset_scan_widens_the_volume(cpu):
    cases = {(4, 360): 53, (25.5, 360): 52, (16, 360): 31, (4, 180): 31}
    scans = [(noise(6, 31), {"views": 6, "center": center, "arc_deg": arc}) for center, arc in cases]
    assert [volume.shape for volume in volumes(cpu, *scans)] == [(1, side, side) for side in cases.values()]


def test_an_offset_scan_is_no_noisier_where_it_sees_rays_twice(cpu):
    keys = {"views": 200, "arc_deg": 360, "size": [41, 41, 1]}
    offset, centred = volumes(cpu, *((noise(200, 96), {**keys, "center": center}) for center in (41, 47)))
    assert offset.std() == pytest.approx(centred.std(), rel=0.05)


@pytest.mark.parametrize("keys", [{"beam": "parallel"}, {**CONE, "filter": False}, {**FAN, "history_mb": 0.01}])
def test_nan_and_infinity_are_filled_and_counted(wj, keys):
    bad, filled = spoil(noise(70, 3, 31))
    keys = {**keys, "views": 70, "arc_deg": 360, "size": [21, 21, 3], "emit_every": 4}
    assert f"neighbours: {np.count_nonzero(~np.isfinite(bad))} " in wj.run("render", preset(wj, (bad, keys))).stderr
    assert accuracy_db(wj.load("out0.npy"), reconstruct(filled, evenly(70), keys)) > 80


def test_a_voxel_is_a_pixel_at_the_axis_unless_size_is_given(cpu):
    views = noise(6, 3, 31)
    cases = [({"beam": "parallel", "pixel": 0.01}, 0.01), ({**CONE, "pixel": 0.28}, 0.18),
             ({**CONE, "pixel": 0.9, "size": [31, 31, 3]}, 1)]
    scans = [(views, {**keys, "views": 6, "arc_deg": 360}) for keys, _ in cases]
    for (keys, voxel), volume in zip(cases, volumes(cpu, *scans)):
        assert accuracy_db(volume, reconstruct(views, evenly(6), {**keys, "voxel": voxel, "size": [31, 31, 3]})) > 80


@pytest.mark.parametrize("keys, arc", [({"beam": "parallel"}, 180), ({"beam": "parallel"}, 360), (FAN, 360)])
def test_a_last_view_that_repeats_the_first_counts_once(cpu, keys, arc):
    views, keys = noise(20, 1, 31), {**SMALL, **keys}
    closed = np.concatenate([views, views[:1, :, ::-1 if arc == 180 else 1]])
    np.save(cpu.folder / "angles.npy", np.linspace(0, arc, 21, dtype=np.float32))
    for volume in volumes(cpu, (closed, {**keys, "views": 21, "arc_deg": arc, "endpoint": True}),
                          (closed, {**keys, "angles": "angles.npy"}), (closed, {**keys, "views": 20, "arc_deg": arc})):
        assert accuracy_db(volume, reconstruct(views, evenly(20, arc), keys)) > 80


def test_angles_are_read_as_people_save_them(cpu):
    degrees, views = np.array([0, 20.5, 61, 90.25, 140]), noise(5, 1, 31)

    def rows(form):
        return "".join(form.format(a, i, str(a).replace(".", ",")) for i, a in enumerate(degrees))
    texts = [rows("{0:.18e}\n"), "# angle (deg)\n" + rows("{0}\n") + "# end\n", rows("{0} "), str(degrees.tolist()),
             "\ufeffindex,Angle [deg],time\r\n" + rows("{1},{0},7\r\n"), "Nr;Theta\n" + rows("{1};{2}\n"),
             "Winkel\n" + rows("{2}\n"), "Scan 4\n\nfile\tangle\n" + rows("view{1}.tif\t{0}°\n"),
             ",angle\n" + rows("{1},{0}\n"), "# n theta\n" + rows("  {1}   {0}\n"), '"angle"\n' + rows('"{0}"\n'),
             "range,temp_degC,StageAngle\n" + rows("7,21,{0}\n"), "Proj\tAngle(deg)\r\n" + rows("{1}:\t{0}\r\n")]
    for i, text in enumerate(texts):
        (cpu.folder / f"{i}.csv").write_bytes(text.encode())
    shares = np.radians(np.append(degrees[1:], 180) - np.append(-40, degrees[:-1])) / 2
    scans = [(views, {**SMALL, "angles": f"{i}.csv"}) for i in range(len(texts))]
    for text, volume in zip(texts, volumes(cpu, *scans)):
        assert accuracy_db(volume, reconstruct(views, degrees, SMALL, shares)) > 80, text


def test_volumes_build_up_and_scans_repeat(wj):
    views, keys = noise(23, 1, 31), {**SMALL, "views": 10, "emit_every": 4, "repeat": True}
    emitted, = volumes(wj, (views[:, 0], keys), keep="all")
    parts = [(0, 4), (0, 8), (0, 10), (10, 14), (10, 18), (10, 20), (20, 23)]
    expected = [reconstruct(views[first:end], evenly(10, 180), keys, np.pi / 10) for first, end in parts]
    assert accuracy_db(emitted, np.array(expected)) > 80


def test_the_axes_are_named_and_the_size_follows_the_detector(cpu):
    volume, = volumes(cpu, (noise(4, 5, 12), {"views": 4, "pixel": 0.5, "voxel": 0.25, "unit": "mm"}))
    assert volume.shape == (9, 24, 24)
    assert json.loads((cpu.folder / "out0.json").read_text())["axes"] == [
        {"name": name, "unit": "mm", "start": start, "step": 0.25} for name, start in zip("zyx", (-1, -2.875, -2.875))]


@pytest.mark.parametrize("keys, words", [
    ({"views": 9, "truncated": True}, "only 6 of the scan's 9 views"),
    ({"views": 5}, "later ones are left out"),
    ({**FAN, "views": 6, "arc_deg": 180}, "cover 180 degrees, but it takes 192.2"),
    ({"views": 6, "size": [5, 5, 3]}, "2 of the 3 slices"),
    ({"views": 6, "pixel": 0.01}, "9 wide (9 voxels of 1), but the scan sees only 0.31 at the axis"),
    ({"views": 6, "center": 27}, "3 columns from the detector's edge"),
    ({"views": 6, "center": 40}, "the last column is 30")])
def test_doubtful_scans_get_a_warning(cpu, keys, words):
    assert words in cpu.run("render", preset(cpu, (noise(6, 31), {**SMALL, **keys}))).stderr


def test_views_from_a_signal_must_be_counted(cpu):
    nodes = {"views": {"plugin": "frame", "length": 31}, "volume": {"plugin": "tomo"}}
    cpu.refuses("check", cpu.preset(nodes, inputs=1), saying="either 'views' or 'angles'")


@pytest.mark.parametrize("keys, text, words", [
    ({"views": 6, "arc_deg": 0}, "", "cannot be 0"),
    ({"views": 6, "beam": "fan"}, "", "needs 'source_distance'"),
    ({"views": 6, "source_distance": 5}, "", "no source"),
    ({"views": 6, **CONE}, "", "two rows or more"),
    ({"views": 6, **FAN, "source_distance": 200}, "", "less than source_distance"),
    ({"views": 6, **FAN, "voxel": 20}, "", "reach the source"),
    ({"views": 6, "pixel": 1e-3}, "", "in one unit"),
    ({"angles": "a.txt", "views": 6}, "0\n90\n", "has 2 angles"),
    ({"angles": "a.txt", "arc_deg": 90}, "0\n90\n", "leave out 'arc_deg'"),
    ({"angles": "a.txt"}, "angle\n", "has no rows"),
    ({"angles": "a.txt"}, "0\n9o\n", "a.txt:2: expected a number"),
    ({"angles": "a.txt"}, "nan\n45\n90\n", "a.txt:1: expected a number"),
    ({"angles": "a.txt"}, "1,0\n2,90\n", "add a header"),
    ({"angles": "a.txt"}, "angle (mm)\n0\n1.5\n", "cannot be turned into degrees"),
    ({"angles": "a.txt"}, "stage_angle,rot_angle\n5,0\n5,90\n", "both 'stage_angle' and 'rot_angle'"),
    ({"angles": "a.txt"}, "n,angle\n1,0\n2,90\nTotal,90\n", "a.txt:4: 'Total' could be a row"),
    ({"angles": "in0.npy"}, "", "must be a vector")])
def test_mistakes_are_refused(cpu, keys, text, words):
    (cpu.folder / "a.txt").write_text(text)
    cpu.refuses("render", preset(cpu, (noise(6, 31), {**SMALL, **keys})), saying=words)


def test_only_a_file_says_how_many_views_there_are(cpu):
    views = noise(6, 31)
    assert np.array_equal(*volumes(cpu, (views, SMALL), (views, {**SMALL, "views": 6})))
    stream = cpu.preset({"views": {"plugin": "frame", "length": 31}, "tomo": {"plugin": "tomo"}}, inputs=1)
    cpu.refuses("check", stream, saying="either 'views' or 'angles'")


@pytest.mark.threads
def test_live_keys_redraw_after_the_input_has_ended(wj, rig):
    views, keys = noise(70, 3, 31), {**CONE, "size": [9, 8, 2], "views": 70}
    offset, = volumes(wj, (views, {**keys, "center": 3.5}))
    (wj.folder / "out0.npy").unlink()
    rig.start_server()
    host = rig.launch(preset(wj, (views, keys), (views, {**keys, "history_mb": 35.5 * views[0].nbytes / 1e6})))
    host.wait_for_sound()

    def wait_for(name, expected):
        def has_come():
            return (wj.folder / name).exists() and np.abs(wj.load(name) - expected).max() < 1e-5
        wait_until(has_come, f"a new {name}")

    wait_for("out1.npy", reconstruct(views, evenly(70), keys))
    host.osc.send("/tomo0/center", 3.5)
    wait_for("out0.npy", offset)
    for key, value in [("center", 13.75), ("window", "hann")]:
        keys[key] = value
        for i, step in enumerate([1, 2]):
            host.osc.send(f"/tomo{i}/{key}", value)
            wait_for(f"out{i}.npy", reconstruct(views[::step], evenly(70 // step), keys))
    assert "one view in 2" in host.log and host.osc.get("/tomo0/taken") == [70]
    host.osc.send("/tomo0/reset")
    host.osc.send("/tomo0/save")
    wait_for("out0.npy", 0)


@pytest.mark.threads
def test_a_scan_too_large_to_keep_is_not_redrawn_from_a_part(wj, rig):
    """These are the first few views of 2.2 GB."""
    host = rig.play(preset(wj, (noise(5, 128, 128), {**SMALL, "views": 33000, "truncated": True})))
    volume = Watched(host, "tomo0")
    volume.reaches("volumes", 1)
    whole = wj.load("out0.npy")
    host.osc.send("/tomo0/center", 60)
    host.wait_for_log("only from the next scan.*history_mb: 2163")
    host.osc.send("/tomo0/save")
    volume.reaches("volumes", 2)
    assert whole.any() and np.array_equal(wj.load("out0.npy"), whole)


def test_views_dropped_live_shift_nothing(cpu, cpu_rig):
    """A period makes more frames than the ring holds. `write` leaves zeros for those that are dropped."""
    count = 2 * 8192 - 4095
    nodes = {"saw": {"plugin": "accumulator", "increment": 1, "limit": 7919},
             "views": {"plugin": "frame", "length": 4096, "hop": 1},
             "kept": {"plugin": "write", "file": "views.npy", "keep": "all"},
             "tomo": {"plugin": "tomo", "from": "views", "views": count, "size": [3, 1, 1], "voxel": 200,
                      "filter": False, "history_mb": 1},
             "out": {"plugin": "write", "file": "out.npy"}}
    cpu_rig.start_server(8192)
    cpu_rig.launch(cpu.preset(nodes), "--duration", 2 * 8192 / RATE).wait_for_exit()
    views = np.load(cpu.folder / "views.npy", mmap_mode="r")[:, 1800:2296]
    columns = 247.5 + np.outer(np.cos(np.radians(evenly(count, 180))), [-200, 0, 200])
    expected = sum(np.interp(at, np.arange(496), view) for at, view in zip(columns, views)) * np.pi / count
    assert accuracy_db(cpu.load("out.npy")[0, 0], expected) > 80


def test_the_benchmarks_check_themselves(wj):
    for name in "ct-parallel", "ct-cone":
        report = json.loads(wj.run("bench", name, "--small", "--json").stdout)
        assert report["error_db"] > 80 and min(report[f"rate{kind}"] for kind in ("", "_with_io", "_with_filter")) > 0
