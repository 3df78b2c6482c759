"""hwtop complete, on which the shells' completions stand."""

import re

import pytest
from harness import hwtop


def complete(*words):
    kind, *lines = hwtop("complete", "--", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


def test_offers_each_command_and_its_own_options():
    commands = re.findall(r"^  hwtop ([a-z]+)", hwtop("--help").stdout, re.MULTILINE)
    assert complete("") == commands
    for command in commands:
        options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", hwtop(command, "-h").stdout, re.MULTILINE)
        assert complete(command, "-") == options


@pytest.mark.parametrize("words, candidate", [
    (["-e", "page-f"], "page-faults"),
    (["stat", "-be", "PAGE-F"], "page-faults"),
    (["-epage-f"], "-epage-faults"),
    (["--event=cs,{faults,task-c"], "--event=cs,{faults,task-clock"),
    (["plan", "--core", "a53", "-e", "l1d_cache_r"], "L1D_CACHE_REFILL"),
    (["describe", "--core=power5", "PM_INST_CM"], "PM_INST_CMPL"),
    (["plan", "--core", "a53", "-e", "PAPI_L1_DC"], "PAPI_L1_DCM"),
    (["plan", "--core", "nonsense", "-e", "page-f"], "page-faults"),
    (["list", "--core", "cortex-a5"], "cortex-a57"),
    (["-s", "overview,cac"], "overview,cache"),
    (["--format", "j"], "json"),
    (["-o", "stat", "do"], "doctor"),
    (["stat", ""], "--pid"),
])
def test_candidates(words, candidate):
    assert candidate in complete(*words)


@pytest.mark.parametrize("words, answer", [
    (["-o", ""], "files"),
    (["--record=a"], "files"),
    (["diff", "a", ""], "files"),
    (["-b", "--", ""], "command 3"),
    (["stat", "-e", "cs", "make", "-e", ""], "command 4"),
    (["-I", ""], []),
    (["mark", ""], []),
    (["-e", "no-such-event"], []),
])
def test_other_answers(words, answer):
    assert complete(*words) == answer
