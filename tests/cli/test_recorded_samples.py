"""Samples in recordings, hwtop record, and windows of time."""

import os
import subprocess
from pathlib import Path

import pytest
import recording_format as fmt
from harness import HWTOP, hwtop, tsv, wait_until, workload
from recording_format import SECOND

HEAD = (fmt.header(version=2) + fmt.sampling(0, "cycles")
        + fmt.schema([fmt.counter("n")], [fmt.row("n", "e0", [0])]) + fmt.scopes())
SAMPLED = (HEAD + fmt.tables("main", "[unknown]", key=7)
           + fmt.samples((SECOND // 4, 1), (SECOND // 2, 2)) + fmt.frame([1])
           + fmt.samples((SECOND + 1, 2)) + fmt.frame([10])
           + fmt.record("r", fmt.number(7) + fmt.block("jitted") + fmt.block("[jit]"))
           + fmt.record("z", b"of a later version")
           + fmt.sampling(1, "page-faults") + fmt.tables("other")
           + fmt.samples((2 * SECOND + 1, 1)) + fmt.frame([100]) + fmt.record("E"))


def folded(*args):
    done = hwtop("convert", "--profile", "--format", "folded", *args)
    return dict(line.rsplit(" ", 1) for line in done.stdout.splitlines())


@pytest.mark.parametrize("args, stacks", [
    ([], {"main": "1", "main;jitted": "2"}),
    (["file"], {"main": "2", "main;jitted": "4"}),
    (["--from", "0.3", "--to", "600ms"], {"main;jitted": "1"}),
    (["-e", "page-faults"], {"other": "1"}),
    (["--from", "2"], {"other": "1"})])
def test_a_profile_is_of_one_sampling(args, stacks):
    Path("file").write_bytes(SAMPLED)
    assert folded("file", *args) == stacks


def test_a_window_takes_whole_intervals_and_says_which():
    Path("file").write_bytes(SAMPLED)
    done = hwtop("convert", "file", "--totals", "--from", "0.9", "--to", "2.1")
    assert [row["value"] for row in tsv(done.stdout)] == ["10"]
    assert "from 1.000 s to 2.000 s" in done.stderr
    assert "runs from 0.000 s to 3.000 s" in hwtop("convert", "file", "--from", "9",
                                                   status=1).stderr


@pytest.mark.parametrize("records, cause", [
    (lambda: fmt.samples((1, 1)), "damaged"),
    (lambda: fmt.tables(*["f"] * 65537), "65,536 frames")])
def test_bad_samples_are_refused(records, cause):
    Path("file").write_bytes(HEAD + records() + fmt.frame([1]))
    assert cause in hwtop("report", "file", status=1).stderr


def test_a_recording_gives_the_profile_that_hot_printed():
    hwtop("hot", "-g", "-e", "page-faults", "-c", "1", "--record", "file", "-o", "live", "--",
          workload("touch_pages"), "100")
    live = Path("live").read_text()
    assert sum(int(row["samples"]) for row in tsv(live)) >= 100
    assert hwtop("convert", "--profile", "-g", "file").stdout == live


def test_record_counts_by_thread_and_tells_what_to_type():
    done = hwtop("record", "-o", "file", "--", workload("touch_pages"), "100")
    assert "hwtop report 'file'" in done.stderr
    assert "thread" in {row["scope"] for row in tsv(hwtop("convert", "file").stdout)}
    assert hwtop("report", "file").stdout.startswith("share")


def has_window(*args):
    return subprocess.run([HWTOP, "convert", "file", *args], capture_output=True).returncode == 0


def test_keep_drops_the_oldest_and_survives_a_kill():
    command = [HWTOP, "record", "-o", "file", "-I", "10", "--keep", "100ms", "-e", "task-clock",
               "-p", str(os.getpid())]
    with subprocess.Popen(command) as recorder:
        try:
            wait_until(lambda: has_window("--from", "0.3") and not has_window("--to", "0.2"))
        finally:
            recorder.kill()
    assert float(tsv(hwtop("convert", "file").stdout)[0]["time"]) > 0.1
    assert hwtop("report", "file").stdout.startswith("share")
