"""Samples in recordings, hwtop record, and windows of time."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import recording_format as fmt
from counting_harness import with_tracefs
from fault_stages import TWO_CALLERS, next_stage
from harness import HWTOP, hwtop, state_of, tsv, wait_until, workload
from recording_format import SECOND
from sampling import sampling, waiting
from terminal import Terminal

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


def events_in(*functions):
    return sum(int(count) for stack, count in folded("file").items()
               if all(function in stack for function in functions))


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
    (lambda: fmt.record("t", b"\xff" * 9), "damaged"),
    (lambda: fmt.compressed_tables(bytes(4)), "damaged"),
    (lambda: fmt.compressed_tables(bytes((64 << 20) + 1)), "damaged"),
    (lambda: fmt.compressed_tables(bytes(2) + fmt.block(bytes(4)) + bytes(2)), "damaged"),
    (lambda: fmt.tables(*["f"] * 65537), "65,536 frames")])
def test_bad_samples_are_refused(records, cause):
    Path("file").write_bytes(HEAD + records() + fmt.frame([1]))
    assert cause in hwtop("report", "file", status=1).stderr


def in_columns(*records):
    """A file of version 3. Each record is made from the sampling's `Columns`."""
    columns = fmt.Columns()
    return (fmt.header(version=3) + HEAD[len(fmt.header()):] + columns.tables("main", "f", "g")
            + b"".join(make(columns) + fmt.frame([1]) for make in records) + fmt.record("E"))


def test_samples_in_columns():
    first = [(10, 3, 5), (200, 1, 7), (390, 2, 7), (400, 3, 1)]
    Path("file").write_bytes(in_columns(lambda columns: columns.samples(*first),
                                        lambda _: fmt.record("s", bytes(3)),
                                        lambda columns: columns.samples((2_000_001, 2, 100))))
    assert folded("file") == {"main": "7", "main;f": "107", "main;f;g": "6"}
    assert folded("file", "--from", "0.00039", "--to", "0.0004") == {"main;f": "7"}


@pytest.mark.parametrize("count, columns", [
    (1, [b"\0", b"\1", b"\2"]), (1, [b"\0", b"\1", b"\x08", b"\2"]),
    (2, [b"\0\0", b"\1", b"\2\0", b"\2\0\0"]), (1 << 40, [b"\0", b"\1", b"\2", b"\2"])])
def test_bad_columns_are_refused(count, columns):
    Path("file").write_bytes(in_columns(
        lambda stream: fmt.record("s", fmt.number(0, 0, count) + stream.piece(*columns))))
    assert "damaged" in hwtop("report", "file", status=1).stderr


def test_a_recording_gives_the_profile_that_hot_printed():
    hwtop("hot", "-g", "-e", "page-faults", "-c", "1", "--record", "file", "-o", "live", "--",
          workload("touch_pages"), "100")
    live = Path("live").read_text()
    assert sum(int(row["samples"]) for row in tsv(live)) >= 100
    assert hwtop("convert", "--profile", "-g", "file").stdout == live


def test_stacks_stay_right_when_record_has_forgotten_the_earlier_ones():
    path = Path("file")
    with subprocess.Popen([HWTOP, "record", "-F", "1999", "-I", "100", "-o", path, "--",
                           "sh", "-c", '"$0" 1000000000000; :',
                           workload("many_stacks")]) as recorder:
        try:
            # The file's tables start again each time.
            wait_until(lambda: path.exists()
                       and fmt.record_types(path.read_bytes()).count("m") > 1, 100)
        finally:
            recorder.terminate()
    ways = [stack.partition(";main;")[2].split(";")[:-1]
            for stack in folded("file") if stack.endswith(";work") and ";main;" in stack]
    assert len(ways) > 100
    assert all(len(way) == 400 and way[:200] == way[200:] for way in ways)
    # The shell waits from before that until after it.
    waits = folded("file", "-e", "wait_time", "--idle")
    assert not any("wait4" in stack and "turn_" in stack for stack in waits)


def test_hot_thins_out_ever_new_stacks_and_its_recording_keeps_all():
    path = Path("file")
    with subprocess.Popen([HWTOP, "hot", "-F", "3999", "-I", "100", "--record", path, "-o",
                           "out.folded", "--", workload("many_stacks"), "1000000000000"],
                          stderr=subprocess.PIPE, text=True) as sampler:
        try:
            wait_until(lambda: path.exists()
                       and fmt.record_types(path.read_bytes()).count("m") > 1, 200)
        finally:
            sampler.terminate()
        assert "rare stacks were thinned out" in sampler.stderr.read()
    thinned = dict(line.rsplit(" ", 1) for line in Path("out.folded").read_text().splitlines())
    whole = folded("file")
    assert set(thinned) < set(whole) and len(thinned) > 1000
    assert sum(map(int, thinned.values())) == sum(map(int, whole.values()))


def test_record_counts_by_thread_and_tells_what_to_type(backend):
    done = hwtop("record", "-o", "file", backend, "--", workload("touch_pages"), "100")
    assert "hwtop report 'file'" in done.stderr
    rows = tsv(hwtop("convert", "file").stdout)
    assert {"page-faults", "queue_time", "wait_time"} <= {
        row["event"] for row in rows if row["scope"] == "thread" and row["value"]}
    assert hwtop("report", "file").stdout.startswith("share")


@pytest.mark.parametrize("options", [["-g"], ["--by", "line"], ["--format", "folded"]])
def test_report_takes_the_options_of_a_profile(options):
    Path("file").write_bytes(SAMPLED)
    expected = hwtop("convert", "--profile", *options, "file").stdout
    assert "main" in expected and hwtop("report", *options, "file").stdout == expected
    with Terminal("report", *options, "-o", "out", "file") as screen:
        assert screen.wait_for_exit() == 0
    assert Path("out").read_text() == expected


@pytest.mark.parametrize("items, event", [
    ("faults", "faults"), ("faults,task-clock", "c"), ("duration_time", "c")])
def test_record_samples_its_one_event_or_else_time(items, event):
    done = hwtop("record", "-o", "file", "-e", items, "--", workload("split"), 1, 1, 10)
    assert re.search(r"samples of (faults|c(?=ycles|pu-clock))", done.stderr)[1] == event
    if event == "faults":
        assert events_in("three_quarters", "touch_pages") == 30


def test_record_thins_out_frequent_faults_and_keeps_their_shares():
    done = hwtop("record", "-o", "file", "-e", "faults", "-I", 50, "--",
                 workload("split"), 5000, 1, 10)
    assert "stands for the others; -c 1 samples each" in done.stderr
    assert events_in("three_quarters") / events_in("touch_pages") == pytest.approx(0.75, abs=0.03)
    # A recorder that gets no CPU for a while loses samples, and says so.
    assert events_in("touch_pages") == pytest.approx(200000, rel=0.02) or \
        "were lost" in hwtop("report", "file").stderr


@pytest.mark.parametrize("calls", [70, 30000])
def test_record_samples_a_tracepoint_by_its_hits(calls):
    with_tracefs(HWTOP, "record", "-o", "file", "-e", "syscalls:sys_enter_getpgid", "--",
                 workload("syscalls"), calls)
    assert events_in("getpgid") == pytest.approx(calls, rel=0.02)


@pytest.mark.parametrize("event, is_told", [("faults", True), ("cpu-clock", False)])
def test_a_frequency_for_an_event_that_comes_in_bursts_has_a_notice(event, is_told):
    done = hwtop("record", "-o", "file", "-e", event, "-F", 99, "--", "true")
    assert ("leave out -F" in done.stderr) == is_told


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_record_and_loses_no_sample(number):
    with waiting(TWO_CALLERS, "--wait", 10) as target:
        wait_until(lambda: state_of(target.pid) == "S")
        with sampling("-o", "file", "-e", "faults", "-c", 1, "-I", 3_600_000, "-p", target.pid,
                      command="record") as recorder:
            next_stage(target)
            time.sleep(0.15)  # Any wait will do; this one gives the sampler a round.
            recorder.send_signal(number)
            assert "and 50 samples of faults" in recorder.communicate()[1]
    assert sum(map(int, folded("file").values())) == 50
    done = hwtop("convert", "file")
    assert len({row["time"] for row in tsv(done.stdout)}) == 1 and "cut" not in done.stderr


def test_record_counts_where_it_may_not_sample():
    done = subprocess.run([workload("without_perf"), HWTOP, "record", "-o", "file", "-e", "faults",
                           "--", workload("touch_pages"), "100"], capture_output=True, text=True,
                          check=True)
    assert "no samples are taken" in done.stderr and "hwtop replay 'file'" in done.stderr
    assert int(tsv(hwtop("convert", "--totals", "file").stdout)[0]["value"]) >= 100
    assert "has no profile" in hwtop("report", "file", status=1).stderr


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
