"""`faust`: mistakes, imports, what is refused, the compilers' limits and the cache."""

import os
import shutil
import socket
import subprocess

import numpy as np
import pytest

from support import faust
from support.children import is_running
from support.program import PATIENCE_S, PROGRAM, ROOT, tool, wait_until

pytestmark = faust.needs_faust
ONES = np.ones((1, 4))
NVRTC = PROGRAM.parent / "gpu/warpjack-nvrtc"


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty one."""
    folder = tmp_path_factory.mktemp("cache") / "warpjack/faust"
    monkeypatch.delenv("WARPJACK_FAUST_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.parents[1]))
    return folder


def inline(program, *lines, keys=""):
    """The first line of code is the preset's seventh."""
    head = "version: 1\ninputs: 1\nnodes:\n  n:\n    plugin: faust\n    code: |\n"
    (program.folder / "p.yaml").write_text(head + "".join(f"      {line}\n" for line in lines) + keys)
    return "p.yaml"


@pytest.mark.parametrize("lines, saying", [
    (["/* a", "comment */ a = 1;", "process = tnah;"], "p.yaml:9: undefined symbol : tnah"),
    (["", "process = (;"], "p.yaml:8: syntax error"),
    (["a = _;", "b = _, _ : _, _, _;", "process = a <: b;"], "p.yaml:8: a mistake in sequential composition"),
    (["a = _;", "process = a : _, _;"], "p.yaml:8: a mistake in sequential composition"),
    (["process = _;", 'import("nothing.lib");'], "p.yaml:8: unable to open file nothing.lib"),
    (["a = 1;", "process = _", "// no semicolon"], "p.yaml:8: syntax error"),
    (["a = 1;", "a = 2;", "ab = 3;", "process = +(a);"], "p.yaml:8: multiple definitions of symbol a"),
    (["f(x) = 1;", "f(x, y) = 2;", "process = f;"], "p.yaml:8: a mistake in the definition of f"),
    (["a = 1;", "no = 2;", "process = +(no);"], "p.yaml:8: stdfaust.lib"),
    (["process = _;", "/* open"], "p.yaml:8: this comment never ends"),
    (["process = !;"], "no output"),
    (['process = 0, _ : soundfile("a.wav", 1);'], "'soundfile' cannot be used"),
    (['process = ffunction(int system(int), <math.h>, "");'], "the foreign function 'system'"),
    (["process = *(no.rnoise);"], "the foreign function 'arc4random'"),
    (["process = *(fvariable(int errno, <math.h>));"], "constant or variable 'errno'"),
    (["process = *(fconstant(int dsp, <math.h>));"], "constant or variable 'dsp'"),
    (["process = rdtable(16, os.osc(100), int(_));"], "fills a table from another"),
    (["process = @(100000000);"], "1 to 67108864 samples")])
def test_a_mistake_is_reported_at_its_line(cpu, lines, saying):
    cpu.refuses("check", inline(cpu, *lines), saying=saying)


def test_the_users_text_never_reaches_the_c_compiler(cpu):
    """Faust copies each of these texts into its C, where it would be code."""
    attack = "*/ MARK(); /* \\"
    preset = inline(cpu, f'declare name "{attack}";', 'f = ffunction(float fabsf(float), "a', f'MARK", "{attack}");',
                    f'process = f * hslider("{attack}", 3, 0, 9, 1) + rdtable(2, float(ma.SR), 1);')
    assert cpu.render(preset, -ONES).tolist() == [[48003] * 4]
    assert "MARK" not in translate(cpu, preset)


def translate(program, preset):
    """The text that the compilers get."""
    spy = program.folder / "spy"
    spy.write_text(f"#!/bin/sh\ncp program.c {program.folder}; exit 1\n")
    spy.chmod(0o755)
    program.run("check", preset, code=1, env={**os.environ, "CC": str(spy)})
    return (program.folder / "program.c").read_text()


@pytest.mark.skipif(not NVRTC.exists(), reason="this build has no NVRTC")
@pytest.mark.parametrize("lines", [None, ["process = _ <: rwtable(9, 1.0, 2, _, int(_)) + (waveform{1, 2.5} : !, _) "
                                          ": ma.J0 : ma.Jn(2) : ma.isinf : os.osc "
                                          ": hbargraph(\"x\", 0, 1) : min(ma.INFINITY);"]])
def test_nvrtc_compiles_the_same_text(cpu, lines):
    translate(cpu, inline(cpu, *lines) if lines else ROOT / "presets/strings.yaml")
    tool(NVRTC, "program.c", "out.cubin", "-arch=sm_90", cwd=cpu.folder)
    cubin = (cpu.folder / "out.cubin").read_bytes()
    assert cubin.startswith(b"\x7fELF") and b"wj_play" in cubin and b"wj_prepare" in cubin


def test_imports_are_found_beside_their_files_and_stay_inside_the_folder(cpu):
    rig = cpu.folder / "rig"
    (rig / "parts").mkdir(parents=True)
    (rig / "main.dsp").write_text('// import("gone.dsp");\nprocess = component("parts/a.dsp") : library("top.lib").f;')
    (rig / "top.lib").write_text('<mdoc>import("../x")</mdoc> import("stdfaust.lib"); f = *(ba.db2linear(20));')
    (rig / "parts/a.dsp").write_text('import /* it */ ("b.lib"); process = +(k);')
    (rig / "parts/b.lib").write_text("k = 2;")
    preset = cpu.preset({"n": {"plugin": "faust", "file": "main.dsp"}}, "rig/p.yaml", inputs=1)
    assert cpu.render(preset, ONES).tolist() == [[30] * 4]
    (rig / "parts/b.lib").write_text("\n\nk = wrong;")
    cpu.refuses("check", preset, saying="parts/b.lib:3: undefined symbol : wrong")

    (cpu.folder / "secret.lib").write_text("k = 5;")
    (rig / "parts/link.lib").symlink_to(cpu.folder / "secret.lib")
    for name in "../../secret.lib", cpu.folder / "secret.lib", "link.lib":
        (rig / "parts/b.lib").write_text(f'\nimport("{name}");')
        cpu.refuses("check", preset, saying=["parts/b.lib:2: ", "is missing or lies outside"])


def test_a_file_without_the_standard_libraries_is_told_to_import_them(cpu):
    preset = cpu.preset({"n": {"plugin": "faust", "file": "a.dsp"}}, inputs=1)
    for name, is_told in ("ma.tanh", True), ("xy", False):
        (cpu.folder / "a.dsp").write_text(f"process = {name};")
        said = cpu.run("check", preset, code=2).stderr
        assert "a.dsp:1: undefined symbol" in said and ('import("stdfaust.lib");' in said) == is_told


def test_an_effect_behind_voices_is_refused(cpu):
    (cpu.folder / "a.dsp").write_text('import("b.lib"); process = button("gate");')
    (cpu.folder / "b.lib").write_text('import("a.dsp");\neffect = *(2);')
    for keys, place in ({"file": "a.dsp"}, "b.lib:2"), ({"code": 'process = button("gate"); effect = _;'}, ".yaml:"):
        cpu.refuses("check", cpu.preset({"n": {"plugin": "faust", "voices": 2, **keys}}),
                    saying=[place, "'effect' is not run", "second faust node"])


def test_no_url_is_followed(cpu):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.lib"
        for line in f'import("{url}");', f'a = component /**/ ( // x\n      "{url}");', f'a = library("file://{url}");':
            cpu.refuses("check", inline(cpu, line, "process = a;"), saying="never fetched from a URL")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.plain_build
def test_a_compiler_has_limits_and_leaves_nothing_behind(cpu, cache, tmp_path_factory, monkeypatch):
    scratch, preset = tmp_path_factory.mktemp("scratch"), inline(cpu, "process = _;")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("CC", str(cpu.folder / "cc"))
    (cpu.folder / "cc").touch(0o755)
    greedy = "/usr/bin/python3 -c 'import mmap; mmap.mmap(-1, 5 << 30, prot=0)' || { echo out of memory; exit 1; }"
    for script, saying in [(greedy, "the C compiler needed more than the limit of"),
                           ("touch left; sleep 600", "the C compiler took more than the limit of 1 s")]:
        (cpu.folder / "cc").write_text(f"#!/bin/sh\n{script}\n")
        cpu.refuses("check", preset, saying=saying)
        monkeypatch.setenv("WARPJACK_COMPILE_SECONDS", "1")  # Faust's part is in the cache by now
    cpu.refuses("check", inline(cpu, "process = par(i, 300, par(j, 300, fi.lowpass(9, i + j + 1)));"),
                saying="Faust took more than the limit of 1 s")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_signal_ends_a_compile_and_its_process(cpu, cache, command):
    scratch, faust_id = cpu.folder / "scratch", cpu.folder / "id"
    scratch.mkdir()
    (cpu.folder / "faust").write_text(f"#!/bin/sh\necho $$ >{faust_id}\nexec sleep 900\n")
    (cpu.folder / "faust").chmod(0o755)
    environment = {**os.environ, "PATH": f"{cpu.folder}:{os.environ['PATH']}", "TMPDIR": str(scratch),
                   "WARPJACK_COMPILE_SECONDS": "900"}
    host = subprocess.Popen(cpu.command(command, inline(cpu, "process = _;")), cwd=cpu.folder, env=environment)
    pid = int(wait_until(lambda: faust_id.exists() and faust_id.read_text(), "the compiler"))
    host.terminate()
    host.wait(PATIENCE_S)
    assert not is_running(pid) and not list(scratch.iterdir())


def test_a_rig_starts_from_the_cache_and_a_damaged_one_is_made_again(cpu, cache, monkeypatch):
    preset = inline(cpu, "process = *(3);")
    bare = {**os.environ, "PATH": "/nowhere"}
    cpu.refuses("check", preset, env=bare, code=1, saying=["Faust is not installed", "package is faust", str(cache)])
    renders = [subprocess.Popen(cpu.command("check", preset), cwd=cpu.folder, stdout=subprocess.DEVNULL)
               for _ in range(3)]
    assert [render.wait() for render in renders] == [0] * 3
    entries = {path: path.read_bytes() for path in sorted(cache.iterdir(), key=lambda path: path.suffix)}
    assert [path.suffix for path in entries] == [".cpu", ".faust"]

    shutil.move(cache, cpu.folder / "carried")
    cpu.run("check", preset, env={**bare, "WARPJACK_FAUST_CACHE": str(cpu.folder / "carried")})
    shutil.move(cpu.folder / "carried", cache)

    (library, code), (c, text) = entries.items()
    library.write_bytes(code[:1000])
    c.write_bytes(text.replace(b"3.0f", b"4.0f"))
    assert cpu.render(preset, ONES).tolist() == [[3] * 4]
    assert entries == {path: path.read_bytes() for path in cache.iterdir()}


def test_code_that_another_user_put_into_the_cache_is_not_run(cpu, cache):
    preset = inline(cpu, "process = *(3);")
    cpu.run("check", preset)
    entry, = cache.glob("*.cpu")
    try:
        os.chown(entry, 4321, -1)
    except OSError:
        pytest.skip("only root can give a file away")
    refusal = cpu.run("check", preset, env={**os.environ, "PATH": "/nowhere"}, code=1).stderr
    assert f"{entry} is not used, since it belongs to another user" in refusal
    assert cpu.render(preset, ONES).tolist() == [[3] * 4] and entry.stat().st_uid == os.geteuid()


def test_the_cache_keeps_what_was_used_last_and_may_be_unwritable(cpu, cache, monkeypatch):
    cache.mkdir(parents=True)
    old = [cache / f"{number:032x}.faust" for number in range(600)]
    for number, path in enumerate([cache / "notes.faust", *old]):
        path.touch()
        os.utime(path, (number, number))
    cpu.run("check", inline(cpu, "process = _;"))
    assert [path.exists() for path in old] == [False] * 101 + [True] * 499 and (cache / "notes.faust").exists()
    monkeypatch.setenv("WARPJACK_FAUST_CACHE", str(cache / "notes.faust/below"))
    assert "are not cached" in cpu.run("check", "p.yaml").stderr
