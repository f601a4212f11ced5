"""Plugins from WARPJACK_PLUGIN_PATH."""

import shutil

import pytest

from support.program import TOOLS


def test_an_outside_plugin_is_listed_and_runs_on_each_back_end(wj):
    assert "Goes wrong on request" in wj.run("plugins").stdout
    assert f"faulty on {wj.backend}" in wj.run("check", wj.preset({"f": {"plugin": "faulty"}}, inputs=1)).stdout


@pytest.mark.plain_build
@pytest.mark.parametrize("source, saying", [
    (TOOLS / "plugins/faulty.so", "already a plugin named 'faulty'"), (__file__, "cannot load the plugin"),
    (TOOLS / "watch.so", "does not export 'wj_plugin_entry'")], ids=["twin", "text", "other"])
def test_a_library_that_is_no_new_plugin_is_named(cpu, monkeypatch, source, saying):
    shutil.copy(source, cpu.folder / "more.so")
    monkeypatch.setenv("WARPJACK_PLUGIN_PATH", f"{TOOLS / 'plugins'}:{cpu.folder}")
    cpu.refuses("plugins", saying=["more.so", saying])
