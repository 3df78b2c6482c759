"""The row formats, where rows go, and repeated runs."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from counting_harness import needs_perf
from harness import HWTOP, hwtop, tsv, wait_until, workload

PAGES = 5000
TOUCH = ("--", workload("touch_pages"), PAGES)
COLUMNS = "time scope id name event value unit rate coverage status domain phase".split()


def near_pages(value):
    return PAGES <= float(value) < PAGES + 200


def test_tsv_has_the_documented_columns():
    done = hwtop("stat", "-e", "faults,none=faults/(cs-cs),half=faults/faults/2", *TOUCH)
    faults, undefined, half = rows = tsv(done.stderr)
    assert done.stdout == ""
    assert list(faults) == COLUMNS
    assert near_pages(faults["value"])
    assert float(faults["rate"]) == pytest.approx(int(faults["value"]) / float(faults["time"]),
                                                  rel=0.01)
    assert [row["status"] for row in rows] == ["exact", "undefined", "exact"]
    assert (undefined["value"], half["value"], half["rate"]) == ("", "0.5", "")


def test_wide_has_a_column_per_event():
    [row] = tsv(hwtop("stat", "--format", "wide", "-e", "faults,none=1/0", *TOUCH).stderr)
    assert near_pages(row["faults"])
    assert (row["none"], row["status"]) == ("", "none=undefined")


def test_json_has_the_raw_reading():
    hwtop("stat", "--format", "json", "-o", "out", "-e", "faults,none=1/0", *TOUCH)
    faults, undefined = map(json.loads, Path("out").read_text().splitlines())
    assert near_pages(faults["value"]) and faults["raw"] == faults["value"]
    assert faults["enabled"] == faults["running"] > 0
    assert undefined["value"] is None and "zero" in undefined["reason"]


@pytest.mark.parametrize("options", [(), ("-r", "2"), ("-I", "60000")])
def test_perfs_layout_matches_perf(options):
    common = (*options, "-x", ";", "-e", "page-faults,task-clock", *map(str, TOUCH))
    subprocess.run(["perf", "stat", "-o", "perf", *common], check=True)
    hwtop(*(() if "-I" in options else ("stat",)), "-o", "ours", *common)
    # Without root, perf adds ":u" to the names that it was given.
    theirs, ours = ([line.replace(":u;", ";").split(";")
                     for line in Path(name).read_text().splitlines() if line and line[0] != "#"]
                    for name in ("perf", "ours"))
    assert [len(line) for line in ours] == [len(line) for line in theirs]
    first = 1 if "-I" in options else 0
    assert [line[first + 1:first + 3] for line in ours] == \
        [line[first + 1:first + 3] for line in theirs]
    assert float(ours[0][first]) == pytest.approx(float(theirs[0][first]), rel=0.01)
    assert ours[0][-3] == theirs[0][-3] == "100.00"


def test_numbers_ignore_the_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    assert tsv(hwtop("stat", "-e", "half=0.5", "--", "true").stderr)[0]["value"] == "0.5"


def test_a_table_is_for_people():
    text = hwtop("stat", "--format", "table", "-e", "n=faults/faults*1234567+cs-cs", *TOUCH).stderr
    assert "1,234,567" in text and "touch_pages" in text


@pytest.mark.parametrize("command", [("stat",), ("-b",)])
def test_a_full_disk_is_a_failure(command):
    done = hwtop(*command, "-e", "cs", "-o", "/dev/full", "--", "true", status=1)
    assert "No space left on device" in done.stderr


def test_a_closed_pipe_is_a_failure():
    with subprocess.Popen([HWTOP, "-I", "5", "-e", "cs", "-p", str(os.getpid())], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        assert running.stdout.readline().split() == COLUMNS
        running.stdout.close()
        assert running.wait(30) == 1
        assert "Broken pipe" in running.stderr.read()


def test_a_mistake_leaves_the_old_output():
    Path("out").write_text("results")
    hwtop("stat", "-e", "no-such-event", "-o", "out", "--record", "new", "--", "true", status=2)
    assert Path("out").read_text() == "results" and not Path("new").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_the_last_interval(number):
    with subprocess.Popen([HWTOP, "-I", "600000", "-e", "cs", "-p", str(os.getpid())], text=True,
                          stdout=subprocess.PIPE) as running:
        header = running.stdout.readline()
        running.send_signal(number)
        assert [row["event"] for row in tsv(header + running.stdout.read())] == ["cs"]
        assert running.wait(30) == 0


def test_a_signal_reaches_a_launched_command():
    script = "trap 'exit 7' TERM; touch started; while :; do sleep 0.01; done"
    with subprocess.Popen([HWTOP, "-o", "out", "-e", "cs", "--", "sh", "-c", script]) as running:
        wait_until(lambda: Path("started").exists() and Path("out").read_text())
        running.terminate()
        assert running.wait(30) == 7


def test_paths_take_host_and_rank(monkeypatch):
    assert "rank" in hwtop("stat", "-o", "%r", "--", "true", status=2).stderr
    monkeypatch.setenv("SLURM_PROCID", "12")
    hwtop("stat", "-e", "cs", "-o", "%h-%r.tsv", "--record", "%r.hwtop", "--", "true")
    assert Path(f"{socket.gethostname()}-12.tsv").exists() and Path("12.hwtop").exists()


def test_repeats_give_mean_and_spread():
    Path("n").write_text("0")
    script = f"read n <n; n=$((n + 100)); echo $n >n; exec {workload('watched_writes')} $n"
    [row] = tsv(hwtop("stat", "-r", 3, "-e", "mem:0x10000000:w:u", "--", "sh", "-c", script).stderr)
    assert (row["value"], row["stddev"], row["runs"]) == ("200", "100", "3")


@needs_perf
def test_repeats_tell_apart_rows_that_differ_only_in_letter_case():
    rows = tsv(hwtop("stat", "-r", 2, "-e", "faults:Hu,faults:hu", *TOUCH).stderr)
    assert [row["domain"] for row in rows] == ["u", "uh"]


def test_passes_count_more_breakpoints_than_slots():
    points = [f"mem:{0x10000000 + 8 * word:#x}:w:u" for word in range(20)]
    done = hwtop("stat", "--passes", "-e", ",".join(points), "-e", "sum=" + "+".join(points), "--",
                 workload("watched_writes"), 500, len(points))
    assert [(row["value"], row["status"]) for row in tsv(done.stderr)] == \
        [("500", "exact")] * len(points) + [("10000", "scaled")]


@pytest.mark.parametrize("args, words", [
    (("stat", "--per-thread"), "nothing to count"),
    (("stta",), "did you mean stat"),
    (("--per-thred",), "did you mean per-thread"),
    (("-p", "x"), "-p takes numbers"),
    (("-p", "1", "-a"), "one kind of target"),
    (("-I", "0", "-a"), "from 1 to"),
    (("-e",), "needs a value"),
    (("cores", "--strict"), "does not apply to cores"),
    (("stat", "-r", "2", "-p", "1"), "-r needs -- COMMAND"),
])
def test_wrong_usage_names_its_cause(args, words):
    assert words in hwtop(*args, status=2).stderr
