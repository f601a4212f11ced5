"""Scans that lack views."""

import numpy as np
import pytest

from support.signals import RATE, accuracy_db
from support.tomography import reconstruct

VIEWS, COLUMNS = 180, 65
ANGLES = np.arange(VIEWS) * 180 / VIEWS
SCAN = {"beam": "parallel", "views": VIEWS, "size": [33, 33, 1]}
# A disc of density 0.02 and radius 9, off the axis.
DISC = 0.04 * np.sqrt(np.maximum(0, 81 - (np.arange(COLUMNS) - 32 - 4 * np.cos(np.radians(ANGLES))[:, None]) ** 2))


def rig(wj, indices, **keys):
    """The arguments that render views of these indices, from a signal."""
    signal = np.zeros((3, len(indices), COLUMNS + 1), np.float32)
    signal[0, :, 1:] = DISC[indices % VIEWS]
    signal[1, :, 1:33] = 1
    signal[2] = indices[:, None]
    np.save(wj.folder / "x.npy", signal.reshape(3, -1))
    nodes = {"views": {"plugin": "frame", "length": COLUMNS, "sync": 2, "index": 3},
             "volume": {"plugin": "tomo", **SCAN, **keys}, "save": {"plugin": "write", "file": "out.npy"}}
    return "render", wj.preset(nodes, inputs=3), "-i", "x.npy"


def density(wj):
    return wj.load("out.npy")[0, 13:20, 17:24].mean()


@pytest.mark.parametrize("keys", [{}, {"center": "auto"}, {"emit_every": 1}, {"repeat": True}], ids=str)
def test_neighbours_stand_in_for_a_few_lost_views(wj, keys):
    came = np.delete(np.arange(VIEWS), [0, 1, 20, 21, 22, 24, *range(40, 160, 4), 179])
    assert "their neighbours stand in" in wj.run(*rig(wj, came, **keys)).stderr
    assert density(wj) == pytest.approx(0.02, rel=0.005)
    assert accuracy_db(wj.load("out.npy"), reconstruct(DISC[:, None], ANGLES, SCAN)) > 30


@pytest.mark.parametrize("came", [np.arange(120), np.delete(np.arange(VIEWS), range(50, 110))], ids=["end", "middle"])
def test_a_render_fails_with_a_part_of_the_scan_unless_that_is_asked_for(cpu, came):
    assert "only 120 of the scan's 180 views came" in cpu.run(*rig(cpu, came), code=2).stderr
    assert not (cpu.folder / "out.npy").exists()
    cpu.run(*rig(cpu, came, truncated=True))
    assert density(cpu) == pytest.approx(0.02 * 120 / 180, rel=0.02)


@pytest.mark.parametrize("count", [90, 179])
@pytest.mark.parametrize("keys", [{"views": VIEWS}, {"angles": "angles.npy"}], ids=["views", "angles"])
def test_a_file_with_too_few_views_is_refused(cpu, keys, count):
    np.save(cpu.folder / "views.npy", DISC[:count])
    np.save(cpu.folder / "angles.npy", ANGLES)
    nodes = {"views": {"plugin": "read", "file": "views.npy"}, "volume": {"plugin": "tomo", **keys}}
    cpu.refuses("check", cpu.preset(nodes), saying=f"its input has only {count}")


def test_a_take_that_begins_and_ends_in_a_scan_gives_the_whole_one_between(wj):
    assert "gives no volume" in wj.run(*rig(wj, np.arange(70, 2 * VIEWS + 50), repeat=True)).stderr
    assert accuracy_db(wj.load("out.npy"), reconstruct(DISC[:, None], ANGLES, SCAN)) > 80


def test_a_rig_that_is_stopped_keeps_its_last_whole_volume(cpu, cpu_rig):
    np.save(cpu.folder / "x.npy", DISC.ravel().astype(np.float32))
    nodes = {"p": {"plugin": "play", "file": "x.npy", "loop": True}, "views": {"plugin": "frame", "length": COLUMNS},
             "volume": {"plugin": "tomo", **SCAN, "repeat": True}, "save": {"plugin": "write", "file": "out.npy"}}
    cpu_rig.start_server()
    host = cpu_rig.launch(cpu.preset(nodes), "--deadline", "none", "--duration", 2.4 * DISC.size / RATE)
    host.wait_for_exit()
    assert "gives no volume" in host.log and density(cpu) == pytest.approx(0.02, rel=0.005)


@pytest.mark.parametrize("lost, code", [([7], 0), ([7, 90], 2)])
def test_a_scan_too_large_to_keep_may_lack_one_view_in_200(cpu, lost, code):
    cpu.run(*rig(cpu, np.delete(np.arange(360), lost), views=360, arc_deg=360, history_mb=0.03), code=code)
    assert (cpu.folder / "out.npy").exists() == (code == 0)
