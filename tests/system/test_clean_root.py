"""Packages, a clone and the Arm build, each in a Debian 12 that has nothing else, and no sight of this checkout."""

import json
import shutil

import numpy as np
import pytest

from support.apart import on_the_machines_network
from support.program import PATIENCE_S, PROGRAM, ROOT, need_root, tool
from support.signals import accuracy_db

pytestmark = [pytest.mark.full, pytest.mark.plain_build, pytest.mark.xdist_group("roots")]
BUILD_S = 30 * PATIENCE_S

ENTER = """mount --bind "$0" "$0" && cd "$0" && mount -t proc none proc && mount --rbind /dev dev &&
    mount -t tmpfs none dev/shm && exec chroot . env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin bash -euc "$1" """
APT = "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends"
PLAY = """cd /tmp; export JACK_NO_AUDIO_RESERVATION=1
    jackd -r -S -t 20000 -d dummy -r 48000 -p 256 &
    for name in {names}; do
        warpjack run $name --osc off --deadline none --wait 100 --duration {seconds} --stats $name.stats
    done
    kill $!"""
FOR_PRESETS = "libmysofa1 faust gcc libc6-dev"  # which the package recommends or suggests


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    need_root()
    folder = tmp_path_factory.mktemp("bare")
    with on_the_machines_network():
        tool("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", folder, patience_s=BUILD_S)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def root(bare, tmp_path):
    tool("cp", "-a", bare, tmp_path / "root")
    (tmp_path / "root").chmod(0o755)
    yield tmp_path / "root"
    shutil.rmtree(tmp_path / "root")


def inside(root, script):
    """Its mounts and processes end with the script."""
    with on_the_machines_network():
        return tool("unshare", "--mount", "--pid", "--kill-child", "sh", "-c", ENTER, root, script, patience_s=BUILD_S)


def check_demo_plays(root):
    inside(root, PLAY.format(names="demo", seconds=2))
    stats = json.loads((root / "tmp/demo.stats").read_text())
    assert (stats["backend"], stats["periods"], stats["frames_dropped"]) == ("cpu", 375, 0)
    assert (root / "tmp/demo.png").read_bytes().startswith(b"\x89PNG")


def check_every_preset_runs(root):
    names = [path.stem for path in ROOT.glob("presets/*.yaml")]
    inside(root, f"{APT} {FOR_PRESETS}")
    inside(root, PLAY.format(names=" ".join(names), seconds=0.5))
    assert {name: json.loads((root / f"tmp/{name}.stats").read_text())["failed"] for name in names} == {
        name: [] for name in names}


def test_the_packages_install_play_and_leave(root):
    tool(ROOT / "scripts/package", root / "srv", "-Dgpu_architectures=90", patience_s=BUILD_S)
    inside(root, f"{APT} /srv/warpjack_*.deb jackd2; dpkg --verify warpjack | (! grep .); id -nG warpjack | grep audio")
    assert not list(root.rglob("*cuda*.so*"))
    check_demo_plays(root)
    assert "install the package warpjack-cuda" in inside(root, "warpjack doctor")
    check_every_preset_runs(root)

    has_cuda = (PROGRAM.parent / "gpu/warpjack-cuda.so").exists()
    assert len(list((root / "srv").iterdir())) == 1 + has_cuda
    if has_cuda:
        assert "libcu" in inside(root, f"{APT} /srv/warpjack-cuda_*.deb; warpjack doctor | grep 'cannot load'")
        check_demo_plays(root)
    inside(root, "apt-get purge -y -qq warpjack")
    assert not [path for part in ("usr", "etc") for path in (root / part).rglob("*warpjack*")]


def test_a_user_with_sudo_builds_a_clone_and_installs_it(root):
    tool("git", "clone", "--quiet", f"file://{ROOT}", root / "srv/warpjack")
    log = inside(root, f"""{APT} sudo; useradd -m user; echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
        chown -R user /srv/warpjack; cd /srv/warpjack
        su user -c 'scripts/demo 3 && sudo meson install -C build'; mv /srv/warpjack /srv/gone""")
    assert "level -24 dB" in log
    check_demo_plays(root)

    # The demo leaves out libraries, such as the one that reads SOFA files. scripts/test installs them so.
    inside(root, """mv /srv/gone /srv/warpjack; cd /srv/warpjack
        su user -c 'bash -euc "source scripts/common.sh; install_build_packages; build build" &&
            sudo meson install -C build'; mv /srv/warpjack /srv/gone""")
    check_every_preset_runs(root)


def test_the_arm_build_passes_its_unit_tests_and_computes_as_ours_does(root, cpu):
    tool("git", "clone", "--quiet", f"file://{ROOT}", root / "srv/warpjack")
    log = inside(root, """cd /srv/warpjack; scripts/cross
        qemu-aarch64 build-arm64/warpjack render demo --duration 0.6 -o /tmp/arm.npy""")
    assert log.count(" OK ") == len(list(ROOT.glob("tests/unit/test_*.c")))
    assert accuracy_db(np.load(root / "tmp/arm.npy"), cpu.render("demo", None, "--duration", 0.6)) > 100
