"""Refusals as the user reads them. tests/unit/test_options.c goes through every pair."""

import os
import re
import shutil
from pathlib import Path

import pytest
from counting_harness import HAS_PMU
from harness import hwtop, tsv
from recording_format import recording


@pytest.mark.parametrize("line, message", [
    ("stat -C 0 -C 1", "'1' would replace '0'; give -C once, with a list"),
    ("hot -G a -G b", "'b' would replace 'a'; give -G once"),
    ("stat -r 2 --per-phase -- true", "-r does not go with --per-phase: several runs"),
    ("stat -a --no-children", "--no-children does not go with -a: CPUs and cgroups"),
    ("stat -x, --format json -- true", "-x does not go with --format: each chooses the format"),
    ("stat --per-phase --format Prometheus -a", "with --format prometheus: that format has no"),
    ("stat -x, --per-thread --per-process -- true", "-x takes --per-thread or --per-process, not"),
    ("--theme mono -- true", "--theme does not apply: standard output is no terminal"),
    ("-b -C 0 -a", "-a does not go with -C: give -a for every CPU, or -C for some"),
    ("-p 1 -- true", "-p does not go with -- COMMAND"),
    ("stat --per-cpu -- true", "--per-cpu needs -a, -C or -G: "),
    ("convert -f run", "-f needs -o: there is no file"),
    ("-r 2 -- true", "-r does not apply to a live view, only to stat"),
    ("list --format wide", "--format wide does not apply: the result is a table"),
    ("convert --core a53 run", "--core is for files that do not tell their core"),
    ("convert --idle costs", "--idle is for samples of waiting"),
    ("convert --image x run", "--image is for dcpicat files, so it does not apply to run"),
    ("convert --headers name run", "--headers is for counter logs"),
])
def test_a_refusal_gives_its_reason(line, message):
    Path("run").write_bytes(recording(["faults"], [[7]]))
    Path("costs").write_text("events: Ir\nfn=main\n1 5\n")
    assert message in hwtop(*line.split(), status=2).stderr


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_task_that_is_named_twice_is_counted_once(option):
    rows = tsv(hwtop("stat", option, os.getpid(), option, os.getpid(), "--per-thread", "-e", "cs",
                     "-I", 1, "-n", 1).stdout)
    assert [row["id"] for row in rows].count(str(os.getpid())) == 1


@pytest.mark.skipif(HAS_PMU or not shutil.which("valgrind"), reason="needs Valgrind, and no PMU")
def test_a_simulation_is_offered_for_just_what_it_gives():
    events = "ipc,instructions,cycles,branch-misses,cache-misses,branches"
    said = hwtop("stat", "-e", events, "--", "true").stderr
    offered = {name for names in re.findall("--simulate estimates (.*)", said)
               for name in names.split(", ")}
    given = {row["event"] for row in tsv(hwtop("stat", "--simulate", "-e", events, "--",
                                               "true").stderr) if row["status"] == "simulated"}
    assert offered == given and "instructions" in given
    assert "--simulate" not in hwtop("stat", "-e", "ipc", "--", "true").stderr
    assert "--simulate" not in hwtop("record", "-o", "run", "--", "true").stderr
    assert "--simulate" not in hwtop("hot", "-e", "cycles", "--", "true", status=1).stderr
    assert "--simulate" in hwtop("hot", "-e", "instructions", "--", "true", status=1).stderr


def test_diff_says_which_file_has_no_use_for_an_option():
    Path("run").write_bytes(recording(["faults"], [[7]]))
    hwtop("convert", "run", "-o", "rows")
    said = hwtop("diff", "--image", "x", "run", "rows").stderr
    assert "does not apply to run" in said and "does not apply to rows" in said


def test_a_value_that_is_refused_is_not_offered():
    def offered(*words):
        return {line.split("\t")[0] for line in
                hwtop("complete", "--", *words, "").stdout.splitlines()[1:]}

    assert offered("list", "--format") == {"tsv", "table", "json"}
    assert "all" in offered("list", "--core") - offered("plan", "--core")


@pytest.mark.parametrize("layout", ["-x,", "--format=prometheus"])
def test_a_format_without_phases_says_so_to_marks(layout):
    assert "no place for phases" in hwtop("-b", layout, "--marks", "fifo", "--", "true").stderr
