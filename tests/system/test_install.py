"""What `meson install` puts in place, used from another prefix than it was built for."""

import json
import re

import numpy as np
import pytest

from support.program import IS_BUNDLE, PROGRAM, ROOT, Program, install, tool

pytestmark = [pytest.mark.plain_build, pytest.mark.skipif(IS_BUNDLE, reason="a bundle has only part of this"),
              pytest.mark.xdist_group("install")]
COMMANDS = ["run", "render", "check", "response", "measure", "import", "plugins", "presets", "bench", "doctor"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "prefix"
    install(folder)
    return folder


@pytest.fixture
def installed(prefix, tmp_path):
    return Program(tmp_path, "cpu", prefix / "bin/warpjack")


def test_a_preset_is_found_by_name_with_its_own_files(installed, prefix, cpu):
    listed = json.loads(installed.run("presets", "--json").stdout)
    assert sorted(listed) == sorted(path.stem for path in (ROOT / "presets").glob("*.yaml"))
    assert all(entry["path"].startswith(str(prefix)) and len(entry["summary"]) > 20 for entry in listed.values())
    x = np.eye(2, 1000) / 4
    assert np.array_equal(installed.render("room-correction", x), cpu.render(ROOT / "presets/room-correction.yaml", x))
    assert "verdict" in installed.run("bench", "reverb", "--duration", 0.02).stdout


def test_a_users_file_comes_first_and_is_never_stood_in_for(installed):
    installed.refuses("check", "demo.yaml", saying="cannot read demo.yaml")
    installed.refuses("check", "dmeo", saying="no file 'dmeo', and 'warpjack presets' lists no such name")
    (installed.folder / "reverb").mkdir()
    assert "convolve" in installed.run("check", "reverb").stdout
    for node, name in ("copied", "demo.yaml"), ("exact", "demo"):
        installed.preset({node: {"plugin": "gain"}}, name, inputs=1)
        assert node in installed.run("check", "demo").stdout


def test_the_manual_has_no_dead_links(prefix):
    links = [page.parent / path for page in (prefix / "share/doc/warpjack").rglob("*.md")
             for path in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 100
    assert [link for link in links if not (link.exists() and link.resolve().is_relative_to(prefix))] == []


def test_the_man_page_has_every_option(installed, prefix):
    page = prefix / "share/man/man1/warpjack.1"
    text = tool("sh", "-c", 'groff -man -ww -Tascii -P-cbou -rLL=200n "$0" 2>&1', page)
    assert "warning" not in text and "@" not in text
    for command in COMMANDS:
        for line in installed.run(command, "--help").stdout.splitlines():
            assert " ".join(line.removeprefix("usage:").split()) in " ".join(text.split())


@pytest.mark.parametrize("line, expected", [
    ("re", "render response"), ("run --ba", "--backend"), ("run demo --backend c", "cuda cpu"),
    ("run --deadline ", "none"),
    ("run r", "rail-sar range-doppler range-time reverb-64 reverb room-correction rig.yaml"), ("doctor ", ""),
    ("render reverb -i r", "rig.yaml"), ("run --watch ri", "rig.yaml"), ("run --name r", ""),
    ("plugins --validate li", "limiter"), ("bench matrix-2", "matrix-256"), ("render --in", "--input"),
    ("render --bits ", "16 24")])
def test_bash_completes(prefix, tmp_path, line, expected):
    (tmp_path / "rig.yaml").touch()
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _warpjack "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    words = tool("bash", "-c", script, prefix / "share/bash-completion/completions/warpjack", prefix / "bin/warpjack",
                 *line.split(" "), cwd=tmp_path)
    assert sorted(words.split()) == sorted(expected.split())


def test_systemd_accepts_the_units(prefix, tmp_path):
    """Only the program's path differs from what was installed."""
    for unit in (prefix / "lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(re.sub(r"=\S*/bin/warpjack", f"={PROGRAM}", unit.read_text()))
    complaints = tool("sh", "-c", 'systemd-analyze verify --man=no "$@" 2>&1', "sh", "./warpjack.service",
                      "./warpjack@second.service", "./warpjack-jackd.service", cwd=tmp_path)
    assert "warpjack" not in complaints
