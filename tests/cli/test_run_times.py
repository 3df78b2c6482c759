"""Elapsed, user and system time in stat and diff, and recordings of separate runs."""

import os
import re
from pathlib import Path

import pytest
import recording_format as fmt
from harness import hwtop, tsv

ROWS = ("time\tscope\tevent\tvalue\tunit\trate\tstatus\tstddev\truns\ttime_stddev\n"
        "{}\ttotal\twork\t1234567\t\t1\texact\t0\t4\t0.020000\n")


def recorded(name, seconds, work=600, **origin):
    Path(name).write_bytes(fmt.recording(["work"], [[work // seconds]] * seconds, **origin))
    return name


def table(*args):
    return hwtop(*args, "--format", "table").stdout


def test_stat_gives_the_times_of_the_kernel():
    script = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; times"
    done = hwtop("stat", "-e", "cs", "-r", 1, "--", "sh", "-c", script)
    own = sum(map(float, re.findall(r"m([\d.]+)s", done.stdout)))
    row, = tsv(done.stderr)
    assert float(row["user_time"]) + float(row["system_time"]) >= own
    Path("rows").write_text(done.stderr)
    hwtop("stat", "-e", "cs", "--record", "kept", "--", "true")
    assert re.findall(r"^  (\w+_time) ", table("diff", "kept", "rows"), re.M) == [
        "duration_time", "user_time", "system_time"]


def test_the_times_of_a_recording():
    for name, user in ("a", 2), ("b", 3):
        usage = fmt.record("E", fmt.number(user * fmt.SECOND, fmt.SECOND // 4))
        Path(name).write_bytes(fmt.recording(["work"], [[1]] * 4).replace(fmt.record("E"), usage))
    assert "4.00 s elapsed, 2.00 s user, 250 ms system" in table("convert", "--totals", "a")
    assert re.search(r"user_time +2.00 s +3.00 s", table("diff", "--fail-above", 1, "a", "b"))
    assert "user_time" not in table("diff", "--from", 1, "a", "b")


@pytest.mark.parametrize("more", [[], ["-r", 2]])
def test_stat_shows_them(more):
    said = hwtop("stat", "-e", "cs", *more, "--format", "table", "--", "true").stderr
    assert re.search(r"s elapsed.*s user.*s system", said)


def test_a_running_target_gets_rows_for_them():
    said = table("stat", "-e", "page-faults", "-p", os.getpid(), "-n", 1, "-I", 10, "--totals")
    assert re.search(r"user_time.*system_time.*s elapsed", said, re.S)


def test_repeated_runs_give_the_spread_of_their_time():
    hwtop("stat", "-e", "cs", "-r", 3, "-o", "a", "--", "true")
    stat, = tsv(Path("a").read_text())
    row, = tsv(hwtop("diff", "-e", "duration_time", "a", "a").stdout)
    assert float(row["a"]) == pytest.approx(float(stat["time"]) * 1e9)
    assert float(row["a_error"]) == pytest.approx(float(stat["time_stddev"]) * 1e9 / 3**0.5, 0.06)


def test_elapsed_time_fails_the_gate_only_when_named():
    Path("a").write_text(ROWS.format("1.000000"))
    Path("b").write_text(ROWS.format("2.000000"))
    shown = table("diff", "a", "b", "--fail-above", 1)
    assert re.search(r"duration_time +1.00 s +2.00 s +\+100 % +3.5 % +higher", shown)
    assert re.search(r"work +1,234,567 +1,234,567", shown)
    assert [row["event"] for row in tsv(hwtop("diff", "a", "b").stdout)] == ["work"]
    done = hwtop("diff", "a", "b", "--fail-above", 1, "-e", "duration_time", status=1)
    assert "duration_time rose by 100 %" in done.stderr


@pytest.mark.parametrize("text", [
    "1.000000000,5,,work,9,100.00,,\n2.000000000,5,,work,9,100.00,,\n",
    "5,,work,9,100.00,,\n2000000000,ns,duration_time,9,100.00,,\n",
    "time\tscope\tevent\tvalue\tunit\tstatus\n2.000000\ttotal\tduration_time\t2\ts\texact\n",
], ids=["perf's intervals", "perf's row", "a row in seconds"])
def test_elapsed_time_of_each_kind_of_file(text):
    Path("b").write_text(text)
    recorded("a", 4)
    assert re.search(r"duration_time +4.00 s +2.00 s +-50.0 %", table("diff", "a", "b"))
    assert re.search(r"duration_time +2.00 s +4.00 s +\+100 %", table("diff", "b", "a"))


def test_the_table_fits_80_columns():
    for name, count in ("a", 123456789012), ("b", 987654321098):
        Path(name).write_text(f"{count},,{'long_' * 12},9,100.00,,\n{count},,short,9,100.00,,\n")
    lines = table("diff", "a", "b").splitlines()
    assert max(map(len, lines)) <= 80 and "  " + "long_" * 12 in lines


@pytest.mark.parametrize("rank", [-1, 0])
def test_separate_runs_are_not_added_up(rank):
    files = recorded("old", 3, rank=rank), recorded("new", 2, rank=rank)
    rows = tsv(hwtop("convert", "--totals", *files).stdout)
    assert [(row["scope"], row["name"], float(row["time"]), row["value"], row["rate"])
            for row in rows] == [
        ("process", "board:old", 3, "600", "200"), ("process", "board:new", 2, "600", "300")]
    rows = [row for row in tsv(hwtop("convert", *files).stdout) if row["scope"] == "total"]
    assert [(float(row["time"]), row["phase"], row["value"]) for row in rows] == [
        (1, "old", "200"), (2, "old", "200"), (3, "old", "200"), (4, "new", "300"),
        (5, "new", "300")]
    rows = tsv(hwtop("convert", "--totals", "--from", 1, "old", "old").stdout)
    assert [(row["phase"], row["value"], row["rate"]) for row in rows] == [
        ("old", "400", "200"), ("old (2)", "400", "200")]
    hwtop("convert", "--format", "prometheus", *files, status=2)
