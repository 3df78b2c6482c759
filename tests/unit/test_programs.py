"""Runs each cmocka program in this folder once, from the top of the source tree, and reports each
of its cases as a test, so that a case which cmocka skips counts as skipped."""

import functools
import re
import subprocess

import pytest
from harness import BUILD, ROOT


def cases_in(source):
    tables = re.findall(r"CMUnitTest \w+\[\] = \{(.*?)\};", source.read_text(), re.DOTALL)
    return re.findall(r"\w\(\s*(\w+)", "".join(tables))


CASES = {path.stem: cases_in(path) for path in sorted(ROOT.glob("tests/unit/test_*.c"))}


@functools.cache
def run(program):
    """The exit status, the output, and each case's result: OK, SKIPPED or FAILED."""
    done = subprocess.run([BUILD / "tests/unit" / program], cwd=ROOT, capture_output=True,
                          text=True, errors="replace", timeout=300, check=False)
    results = re.findall(r"\[ +(OK|SKIPPED|FAILED) +\] (\w+)$", done.stdout, re.MULTILINE)
    return done.returncode, done.stdout + done.stderr, {case: result for result, case in results}


@pytest.mark.parametrize("program, case",
                         [(program, case) for program in CASES for case in CASES[program]])
def test_case(program, case):
    _, output, results = run(program)
    if results.get(case) == "SKIPPED":
        pytest.skip(f"{program} skipped {case}")
    assert results.get(case) == "OK", output


@pytest.mark.parametrize("program", CASES, ids="{}-exit".format)
def test_program(program):
    """A sanitizer reports leaks only at the exit."""
    status, output, results = run(program)
    assert status == 0, output
    assert set(results) == set(CASES[program])
