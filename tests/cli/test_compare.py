"""hwtop compare. tests/unit/test_rounds.c has its statistics."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, wait_until, workload
from sampling import needs_samples

TIMED = ["duration_time", "user_time", "system_time", "peak_rss"]
MB = 1 << 20


def pages(count):
    return f"{workload('touch_pages')} {count}"


def compare(*args, **options):
    """The rows, by command and event."""
    return {(row["command"], row["event"]): row
            for row in tsv(hwtop("compare", *args, **options).stdout)}


def test_each_command_has_its_times_and_its_peak_of_memory():
    small, large = (f"dd if=/dev/zero of=/dev/null bs={size}M count=1" for size in (100, 140))
    rows = compare("-r", 4, small, large, "sleep 0.05")
    assert list(rows) == [(command, event) for command in (small, large, "sleep 0.05")
                          for event in TIMED]
    peaks = [float(rows[command, "peak_rss"]["value"]) for command in (small, large)]
    assert 100 * MB < peaks[0] < 104 * MB and abs(peaks[1] - peaks[0] - 40 * MB) < MB
    assert [rows[command, "peak_rss"]["verdict"] for command in (small, large)] == ["", "higher"]
    assert float(rows["sleep 0.05", "duration_time"]["value"]) >= 0.05
    assert {row["runs"] for row in rows.values()} == {"4"}


def test_a_small_peak_is_the_commands_own_or_has_no_number():
    Path("tiny.c").write_text("#include <unistd.h>\nvoid _start(void) { _exit(0); }")
    subprocess.run(["gcc", "-static", "-nostartfiles", "-o", "tiny", "tiny.c"], check=True)
    done = hwtop("compare", "-r", 2, "./tiny", "./tiny")
    peaks = [row for row in tsv(done.stdout) if row["event"] == "peak_rss"]
    assert [(row["value"], row["status"]) for row in peaks] == [("", "undefined")] * 2
    assert "does not tell a peak of memory" in done.stderr


@pytest.mark.parametrize("events", [[], ["-e", "faults"]])
def test_rounds_are_interleaved_in_a_random_order_after_a_warm_up(events):
    done = hwtop("compare", *events, "-r", 40, "printf a >>log; echo no", "printf b >>log; ls /x;:")
    log = Path("log").read_text()
    assert len(log) == 2 * 41
    assert {log[i:i + 2] for i in range(0, len(log), 2)} == {"ab", "ba"}
    assert "/bin/sh" in done.stderr and "ls:" not in done.stderr and "\nno" not in done.stdout


def test_words_are_split_as_a_shell_would_without_one():
    done = hwtop("compare", "-r", 1, "touch 'a b'", 'touch c\\ d "e"')
    assert sorted(os.listdir()) == ["a b", "c d", "e"] and "/bin/sh" not in done.stderr


@pytest.mark.parametrize("events", [[], ["-e", "faults"]])
def test_each_run_gets_the_whole_of_a_file_as_input(events):
    Path("input").write_text("line\n")
    with open("input", encoding="ascii") as given:
        hwtop("compare", *events, "-r", 2, "tee -a log", "tee -a log", stdin=given)
    assert Path("log").read_text() == "line\n" * 6


@pytest.mark.parametrize("events", [[], ["-e", "faults"]])
def test_each_run_gets_the_whole_of_a_pipe_as_input(events):
    text = "line\n" * 30000
    hwtop("compare", *events, "-r", 2, "tee -a log", "tee -a log", input=text)
    assert Path("log").read_text() == text * 6


def test_only_the_command_that_leaves_processes_behind_is_named():
    leaves, waits = "sleep 0.5 &", "sleep 0 & wait"
    done = hwtop("compare", "-r", 3, leaves, waits)
    assert [line.split("'")[1] for line in done.stderr.splitlines()
            if "did not wait for" in line] == [leaves]
    assert [row["status"] for row in tsv(done.stdout) if row["event"] == "user_time"] == [
        "scaled", "exact"]


@pytest.mark.parametrize("events", [[], ["-e", "faults"]])
def test_a_failed_run_stops_it_and_is_named(events):
    third_fails = "echo >>log; test $(wc -l <log) -lt 3 || exit 7"
    Path("old.tsv").write_text("stale")
    done = hwtop("compare", *events, "-r", 9, "-o", "old.tsv", "true", third_fails, status=1)
    assert f"'{third_fails}' failed in its run 3 with status 7" in done.stderr
    assert Path("log").read_text() == "\n" * 3 and Path("old.tsv").read_text() == ""


@pytest.mark.parametrize("args, status, words", [
    (["true"], 2, "usage"), (["true", " "], 2, "command 2 is empty"),
    (["true", "no-such-program"], 1, "cannot find"),
    (["-e", "no_such_event", "touch ran", "true"], 2, "no_such_event"),
    (["--by", "function", "true", "true", "true"], 2, "two commands"),
    (["-r", 2, "--max-time", 1, "true", "true"], 2, "fixed")])
def test_mistakes_are_named(args, status, words):
    assert words in hwtop("compare", *args, status=status).stderr
    assert not Path("ran").exists()


def test_it_ends_by_itself_after_three_rounds_at_least():
    rows = compare("--max-time", 0.001, "sleep 0.01", "sleep 0.02")
    assert {row["runs"] for row in rows.values()} == {"3"}


def test_counts_are_compared_and_checked():
    few, many = pages(1000), pages(3000)
    done = hwtop("compare", "-r", 4, "-e", "faults", "--fail-above", 10, "--format", "json", few,
                 many, status=1)
    rows = {(row["command"], row["event"]): row
            for row in map(json.loads, done.stdout.splitlines())}
    assert [event for command, event in rows if command == few] == [*TIMED, "faults"]
    assert abs(rows[many, "faults"]["value"] - rows[few, "faults"]["value"] - 2000) < 20
    assert rows[many, "faults"]["verdict"] == "higher"
    assert f"'{many}': faults rose by" in done.stderr and "_time rose" not in done.stderr
    table = hwtop("compare", "-r", 4, "-e", "faults", "--fail-above", 10, "--format", "table", many,
                  few).stdout
    assert "% fewer " in table.splitlines()[-1]


@needs_samples
def test_by_function_shows_where_the_difference_is():
    split = workload("split")
    done = hwtop("compare", "-r", 2, "-e", "faults", "--by", "function", f"{split} 1 1 100",
                 f"{split} 1 1 300")
    rows = tsv(done.stdout)[:2]
    assert [(row["symbol"], row["a"], row["b"], row["verdict"]) for row in rows] == [
        ("three_quarters", "600", "1800", "higher"), ("one_quarter", "200", "600", "higher")]


def test_a_simulation_needs_one_run():
    split = workload("split")
    few, many = f"{split} 1 100000 0", f"{split} 1 200000 0"
    done = hwtop("compare", "--simulate", "-e", "instructions", "--fail-above", 2, "--by",
                 "function", few, many, status=1)
    first = tsv(done.stdout)[0]
    assert first["symbol"] == "three_quarters" and abs(float(first["change_percent"]) - 100) < 0.1
    assert "% more instructions" in done.stderr and "instructions rose by" in done.stderr


@pytest.mark.parametrize("events", [[], ["-e", "faults"]])
def test_a_signal_ends_the_run_and_reports_the_rounds_so_far(events):
    fourth_waits = "echo >>log; test $(wc -l <log) -lt 4 || { touch waits; exec sleep 100; }"
    with subprocess.Popen([HWTOP, "compare", *events, "-r", "9", "true", fourth_waits], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until(Path("waits").exists)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate(timeout=60)
    assert {row["runs"] for row in tsv(out)} == {"2"} and "interrupted after 2 rounds" in err
