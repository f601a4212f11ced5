"""The presets and commands of the README, the docs and the presets' own comments. test_hosts.py runs its page, and
test_clean_root.py and test_outside.py the commands that build and install."""

import os
import re
import shlex
import shutil
import textwrap

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from support import midi
from support.live import Host
from support.manual import PAGES, blocks
from support.program import ROOT
from support.signals import RATE, noise

# What feeds a page's loose nodes. Other pages' nodes take two channels of sound.
BEFORE = {
    "arrays.md": "inputs: 3\nnodes:\n",
    "imaging.md": "nodes:\n  sweeps: {plugin: read, file: sweeps.npy}\n"
                  "  profiles: {plugin: range, waveform: stepped, start_hz: 9e9, step_hz: 1e6}\n",
    "mixing.md": "inputs: 2\nnodes:\n  wet: {plugin: gain}\n",
}


def whole(page, text):
    if text.startswith("version:"):
        return text
    if text.startswith("rail:"):
        text = "scene:\n  plugin: targets\n  waveform: fmcw\n  start_hz: 2400e6\n  stop_hz: 2500e6\n  " + text
    nodes = textwrap.indent(textwrap.dedent(text.removeprefix("nodes:\n")), "  ")
    return "version: 1\n" + BEFORE.get(os.path.basename(page), "inputs: 2\nnodes:\n") + nodes


def commands(lines):
    words = [shlex.split(line.rstrip("& "), comments=True) for line in lines
             if re.match(r"(build/)?warpjack (run|render|check|response|presets|doctor)|oscsend ", line)]
    return [each[1:] if each[0] != "oscsend" else each for each in words]


BLOCKS = {f"{page}-{number}": (page, text) for page in PAGES for number, text in enumerate(blocks(page, "yaml"), 1)}
LOOSE = [name for name, (_, text) in BLOCKS.items() if not text.startswith("version:")]
PRESETS = {name: whole(*block) for name, block in BLOCKS.items()}
SHIPPED = sorted(ROOT.glob("presets/*.yaml"))
SESSIONS = [*(commands(text.splitlines()) for page in PAGES for text in blocks(page, "sh")),
            *(commands(re.findall(r"^#   (.*)", path.read_text(), re.M)) for path in SHIPPED)]
OFFLINE = [words for session in SESSIONS for words in session if words[0] not in ("run", "oscsend")]


@pytest.fixture
def files(cpu, monkeypatch):
    """The program, in a folder with every file that the examples name."""
    folder = cpu.folder
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # of other people's LV2 plugins
    shutil.copytree(ROOT / "presets", folder, dirs_exist_ok=True)
    for name in "song.flac", "dry.wav", "cabinet.wav":
        wavfile.write(folder / name, RATE, noise(100, 2))
    for name in "room.txt", "my-room.txt", "ParametricEQ.txt":
        shutil.copy(folder / "room-correction.txt", folder / name)
    (folder / "song.mid").write_bytes(midi.file_bytes(midi.note(0, 100)))
    (folder / "scan").mkdir()
    for stem, level in ("counts", 500), ("tomo", 500), ("dark", 100), ("flat", 1000):
        np.save(folder / f"{stem}.npy", np.full((1, 64, 320), level))
        Image.new("F", (320, 64), level).save(folder / f"scan/{stem}_1.tif")
    for name in "outputs-1-2.npy", "outputs-3-4.npy":
        np.save(folder / name, np.ones((2, 2, 10)))
    np.save(folder / "rooms.npy", np.ones((100, 2, 10)))
    wavfile.write(folder / "ssr-brirs.wav", RATE, noise(10, 720) / 100)
    np.save(folder / "sweeps.npy", np.ones((1, 64), np.complex64))
    (folder / "array.csv").write_text(blocks("docs/arrays.md", "csv")[0])
    (folder / "factors.csv").write_text("0.8\n0.9\n1.1\n")
    (folder / "track.csv").write_text("x,y,z\n0,0,0\n")
    for name, source in [("room", "README.md-1"), ("rig", "README.md-1"), ("encore", "README.md-1"),
                         ("scan", "docs/tomography.md-2")]:
        (folder / f"{name}.yaml").write_text(PRESETS[source])
    return cpu


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_loads(files, name):
    if "plugin: lv2" in PRESETS[name] and not shutil.which("lv2ls"):
        pytest.skip("no LV2 plugins are installed")
    (files.folder / "p.yaml").write_text(PRESETS[name])
    warnings = files.run("check", "p.yaml").stderr.splitlines()
    assert all("nothing uses" in line and name in LOOSE or "can clip" in line for line in warnings)


@pytest.mark.plain_build
@pytest.mark.parametrize("words", OFFLINE, ids=" ".join)
def test_a_command_works(files, words):
    before = files.files()
    done = files.run(*words)
    assert "warning" not in done.stderr and (done.stdout or files.files() != before)


@pytest.mark.plain_build
def test_the_live_commands_play_and_take_their_messages(files, cpu_rig):
    cpu_rig.start_server()
    for words, *messages in (session[[each[0] for each in session].index("run"):] for session in SESSIONS
                             if any(each[0] == "run" and "cuda" not in each for each in session)):
        # Whatever the example says, the test listens on free ports of the loopback.
        host = Host(cpu_rig, words[1], [*words[2:], "--osc", "0", "--http", "0", "--allow", "127.0.0.1"])
        host.wait_for_sound()
        for _, _, _, address, tags, value in (each for each in messages if each[0] == "oscsend"):
            cpu_rig.tool("oscsend", "127.0.0.1", host.port, address, tags, value)
            assert set(host.osc.get(address)) == {float(value)}
        host.quit()


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        else:
            assert target.exists() or not (ROOT / "src").exists()


def test_the_reference_is_current(cpu, monkeypatch):
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", "")
    monkeypatch.setenv("HOME", str(cpu.folder))
    assert cpu.run("plugins", "--markdown").stdout == (ROOT / "docs/reference.md").read_text(), (
        "run: build/warpjack plugins --markdown > docs/reference.md")
