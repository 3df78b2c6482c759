"""Replays the fuzzers' seeds, and each input that once broke a parser."""

import subprocess

import pytest
from harness import BUILD, ROOT


@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/fuzz/cases/*")), ids=lambda at: at.name)
def test_cases(folder):
    done = subprocess.run([BUILD / "tests/fuzz/replay", folder.name, *sorted(folder.iterdir())],
                          capture_output=True, text=True, errors="replace", timeout=300,
                          check=False)
    assert done.returncode == 0, done.stdout + done.stderr
