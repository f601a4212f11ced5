"""python3 -m support.faust_carry FOLDER fills a cache with Faust's C for the tests, docs, presets and benchmarks."""

import importlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile

from bench import faust_edits, faust_peer
from support import faust
from support.manual import PAGES, blocks
from support.program import PROGRAM, ROOT


def compile_to_c(text):
    """`check` is left without a C compiler, so it stops once Faust has been through the whole preset."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as preset:
        print(text, file=preset, flush=True)
        done = subprocess.run([PROGRAM, "check", preset.name, "--backend", "cpu"], capture_output=True, text=True,
                              env={**os.environ, "CC": "false"})
    assert "the C compiler failed" in done.stderr, done.stderr


def main(folder):
    os.environ["WARPJACK_FAUST_CACHE"] = str(folder)
    for path in sorted(ROOT.glob("tests/system/test_faust*.py")):
        importlib.import_module(f"system.{path.stem}")
    codes = [*faust.CARRIED, *faust_edits.EDITS, *(code for code, *_ in faust_peer.WORKLOADS.values())]
    nodes = {f"n{i}": {"plugin": "faust", "code": code} for i, code in enumerate(codes)}
    compile_to_c(json.dumps({"version": 1, "inputs": 1, "nodes": nodes, "output": "n0"}))
    for text in [*(path.read_text() for path in ROOT.glob("presets/*.yaml")),
                 *(text for page in PAGES for text in blocks(page, "yaml"))]:
        if "plugin: faust" in text:
            compile_to_c(text)
    for code in faust.REFERENCES:
        faust.own_c(code)
    faust_peer.generate(folder / "peer")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]).resolve())
