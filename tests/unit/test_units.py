"""Runs each cmocka program as one case, so that one command and one count cover all tests."""

import pathlib
import subprocess

import pytest

from support.program import PATIENCE_S, TOOLS


@pytest.mark.threads
@pytest.mark.parametrize("name", sorted(path.stem for path in pathlib.Path(__file__).parent.glob("test_*.c")))
def test_unit(name, tmp_path):
    done = subprocess.run([TOOLS / name], cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
