"""Threads that are created while counting get hardware counters without taking any twice."""

import pytest
from guest_harness import attached, guest
from harness import tsv

RUN_MS = 500
PARTS = "=====\n"
BY_THREAD = "hwtop stat --per-thread -e cycles,task-clock --"


def runs(commands, *options):
    script = f"echo {PARTS.strip()}; ".join(f"{command} 2>&1; " for command in commands)
    text = guest(script, *options)
    return [tsv(part) for part in text.split(PARTS)]


def of(rows, name, event):
    chosen = [row for row in rows if row["name"] == name and row["event"] == event]
    assert chosen, rows
    return chosen


def least_coverage(rows):
    return min(float(row["coverage"]) for row in rows)


def clock_rate(rows):
    return float(of(rows, "", "cycles")[0]["value"]) / float(of(rows, "", "task-clock")[0]["value"])


def test_a_selection_that_fits_is_covered_thread_by_thread():
    fits = f"hwtop stat --per-thread -e ipc,branch_miss_rate,cycles -- workers 2 {RUN_MS}"
    as_root, as_user, intervals = runs(
        [fits, f"su user -c '{fits}'",
         f"hwtop -b -I 200 --per-thread -e ipc,branch_miss_rate -- workers 2 {RUN_MS}"],
        "--cpu", "amdzen4")
    for rows, share in (as_root, 1), (as_user, 0.75):
        assert least_coverage(of(rows, "", "branch_miss_rate")) > 0.995
        assert least_coverage(of(rows, "worker", "branch_miss_rate")) > 0.97
        assert [float(row["value"]) for row in of(rows, "worker", "cycles")] == \
            [pytest.approx(RUN_MS * 1e6 * share, rel=0.03)] * 2
    later = [row for row in intervals if float(row["time"]) > 0.3 and row["name"] in ("", "worker")]
    assert later and {row["status"] for row in later} == {"exact"}


def test_a_set_that_fills_an_e_core_starves_no_thread():
    rows, = runs([f"taskset 2 hwtop stat --per-thread -s branch -- workers 1 {RUN_MS}"],
                 "--cpu", "alderlake", "--cpus", 2)
    assert least_coverage(of(rows, "", "branch_miss_rate")) > 0.995
    assert least_coverage(of(rows, "worker", "branch_miss_rate")) > 0.97


def test_the_total_holds_under_churn():
    alone, by_thread = runs([f"hwtop stat {option} -e cycles,task-clock -- churn 300 10"
                             for option in ("", "--per-thread")], "--cpu", "amdzen4")
    assert clock_rate(by_thread) == pytest.approx(clock_rate(alone), rel=0.05)


def assert_cycles_follow_time(rows, name):
    """A cycle is a nanosecond in the guest."""
    assert float(of(rows, name, "cycles")[0]["value"]) == \
        pytest.approx(float(of(rows, name, "task-clock")[0]["value"]), rel=0.1)


def test_rows_hold_through_an_exec_a_change_of_user_and_a_fork_that_is_noticed_late():
    busy = "echo 100 >/proc/busy"
    late = f"kill -STOP $$; {busy}; ({busy}; kill -CONT $$; sleep 0.1); true"
    by_exec, by_user, by_late = runs(
        [f"{BY_THREAD} thread_exec sh -c 'sleep 0.1; {busy}'",
         f"{BY_THREAD} su user -c '{busy}; sleep 0.1; true'",
         f"sh -c 'exec {BY_THREAD} sh -c \"{late}\"'"], "--cpu", "alderlake", "--cpus", 2)
    for rows in by_exec, by_user, by_late:
        assert_cycles_follow_time(rows, "sh")
    assert float(of(by_late, "sh", "cycles")[0]["coverage"]) < 0.75


def test_threads_that_keep_coming_are_never_exact_and_short():
    """The guest's /proc has no CPU time of threads, so hwtop cannot look up what it missed."""
    rows, = runs([f"{BY_THREAD} workers 40 8 20"], "--cpu", "amdzen4")
    assert clock_rate(rows) == pytest.approx(1, rel=0.02)
    for row in of(rows, "worker", "cycles") + of(rows, "worker", "task-clock"):
        assert row["status"] != "exact" or float(row["value"]) > 7.9e6


def test_no_descriptor_limit_gives_a_false_hardware_count():
    shell = "sh -c 'echo; read go; sleep 0.1; echo 50 >/proc/busy'"
    count = "hwtop stat --per-thread -e cycles -p $pid"
    parts = runs(["{" + attached(shell, f"(ulimit -n {limit}; {count}); wait") + "}"
                  for limit in range(14, 30)], "--cpu", "amdzen4")
    shells = [row for rows in parts for row in rows if row["name"] == "sh"]
    assert {row["status"] for row in shells} >= {"starved", "scaled"}
    for row in shells:
        assert row["status"] == "starved" or float(row["value"]) == pytest.approx(50e6, rel=0.1)


def orphan_through_an_exchange(siblings):
    """The orphan is born while hwtop is stopped, so no listing of /proc finds it. It takes 1% of
    the last interval. Its parent has so many older siblings."""
    return f"""{{ mkdir /tmp/{siblings}; cd /tmp/{siblings}; mkfifo go back wake rows never
        exec 4<>go 5<>back 6<>wake
        sh -c 'for i in $(seq {siblings}); do read _ <never & done
            (echo >&5; read _ <&4; ( (read _ <&6; echo 5 >/proc/busy; echo >&5) &)
             echo >&5; read _ <&4; echo 500 >/proc/busy); true' >&- 2>&- & target=$!
        read _ <&5
        hwtop -b -I 1000 --per-process -e cycles,task-clock -p $target >rows 2>&- & monitor=$!
        exec 3<rows; read -r header <&3; echo "$header"
        kill -STOP $monitor; echo >&4; read _ <&5; kill -CONT $monitor
        read _ <&3; echo >&6; read _ <&5; echo >&4; grep total <&3; }}"""


def test_an_exchange_does_not_lose_an_orphan_that_runs_for_a_moment():
    """Behind 256 siblings its parent has no log, and then the orphan cannot be found."""
    found, missed = runs(map(orphan_through_an_exchange, [0, 256]), "--cpu", "amdzen4")
    for rows, status in (found, "exact"), (missed, "scaled"):
        cycles, clock = (of(rows, "", event)[-1] for event in ("cycles", "task-clock"))
        assert float(clock["value"]) > 505e6 and cycles["status"] == status
        assert float(cycles["value"]) == pytest.approx(float(clock["value"]), abs=2e6)
