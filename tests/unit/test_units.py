"""Runs each cmocka program as one case, so that one command and one count cover all tests."""

import pathlib
import subprocess

import pytest

from support.program import PATIENCE_S, TOOLS

NAMES = sorted(path.stem for path in pathlib.Path(__file__).parent.glob("test_*.c"))
MARKS = {"test_reset": [], "test_tail": [pytest.mark.threads, pytest.mark.long_under_tsan]}


@pytest.mark.parametrize("name", [pytest.param(name, marks=MARKS.get(name, pytest.mark.threads)) for name in NAMES])
def test_unit(name, tmp_path):
    done = subprocess.run([TOOLS / name], cwd=tmp_path, capture_output=True, text=True, timeout=5 * PATIENCE_S)
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
