"""Runs each cmocka program in this folder, from the top of the source tree."""

import subprocess

import pytest
from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name):
    done = subprocess.run([BUILD / "tests/unit" / name], cwd=ROOT, capture_output=True, text=True,
                          errors="replace", timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
