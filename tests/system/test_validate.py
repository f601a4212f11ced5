"""`plugins --validate`."""
import json
import re
import subprocess

import pytest

from support.program import PROGRAM

LISTED = json.loads(subprocess.run([PROGRAM, "plugins", "--json"], capture_output=True, check=True,
                                   env={"WARPJACK_PLUGIN_PATH": ""}).stdout)
NAMES = [plugin["name"] for plugin in LISTED if plugin["name"] not in ("faust", "lv2", "receive", "send")]


def validate(wj, name, code=0):
    report = wj.run("plugins", "--validate", name, "--backend", wj.backend, code=code).stdout
    return dict(re.findall(r"^  (the example|\S+) +(.*)", report, re.M))


@pytest.mark.parametrize("name", [*NAMES, "scale"])
def test_every_plugin_passes_and_leaves_no_file(wj, name, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(wj.folder))
    cases = validate(wj, name)
    assert cases["the example"].startswith("ok") and "zeros" not in cases["the example"]
    assert not list(wj.folder.iterdir())


def test_each_flaw_is_found_in_its_own_case(wj):
    cases = validate(wj, "flawed", code=1)
    assert "allocates or frees while processing" in cases.pop("flaw=allocates")
    assert "on cpu at a period of 256: it agrees" in cases.pop("flaw=counts-periods")
    assert "unwritten" in cases.pop("flaw=skips")
    assert "'derive' writes up to byte 9, but 'coefficient_bytes' is 8" in cases.pop("flaw=overruns")
    assert "gives NaN" in cases.pop("divisor=0")
    if wj.backend == "cuda":
        assert "on cuda at a period of 1088: it agrees" in cases.pop("flaw=differs")
    assert len(cases) >= 3 and all(result.startswith("ok") for result in cases.values())


def test_an_lv2_plugin_goes_by_its_uri_and_may_allocate_on_its_worker(cpu):
    cases = validate(cpu, "urn:test:probe", code=1)
    assert cases["the example"] == cases["controls/delay=1000"] == "ok, bit for bit"
    assert "it agrees with the CPU at a period of 1088 to only" in cases["controls/gain=8"]  # it is a period late


@pytest.mark.parametrize("arguments, saying", [
    ([], "name a plugin"), (["gian"], "did you mean 'gain'"), (["lv2"], "validate one by its uri"),
    (["receive"], "needs another program"), (["gain", "--json"], "only one of")])
def test_bad_usage(cpu, arguments, saying):
    cpu.refuses("plugins", "--validate", *arguments, saying=saying)
