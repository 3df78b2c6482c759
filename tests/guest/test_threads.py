"""Threads that are created while counting get hardware counters without taking any twice."""

import pytest
from guest_harness import guest
from harness import tsv

RUN_MS = 500
PARTS = "=====\n"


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
