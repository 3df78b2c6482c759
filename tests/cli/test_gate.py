"""diff --fail-above over seeded runs. tests/bench/gate measures the same with real ones."""

import random
import statistics
from pathlib import Path

import pytest
import recording_format as fmt
from harness import hwtop, workload

TRIALS = 30
EVENTS = ["page-faults", "context-switches", "cpu-migrations"]
HEADER = "time\tscope\tevent\tvalue\tunit\trate\tstatus\tstddev\truns\n"
PHASES = [9, 1, 1, 6, 0, 8, 2, 3]
LENGTH = 10**7


def one_run(rng, faults):
    """Intervals of a program with phases, with the strays of a busy machine."""
    frames = [[faults * share // sum(PHASES), rng.randrange(8), rng.randrange(3)]
              for share in PHASES]
    frames[0][0] += rng.randrange(6)
    return frames


def totals(frames):
    return [sum(column) for column in zip(*frames)]


def as_rows(runs, events=EVENTS):
    return HEADER + "".join(
        f"0.08\ttotal\t{event}\t{statistics.mean(counts)}\t\t1\texact\t"
        f"{statistics.stdev(counts) if len(runs) > 1 else ''}\t{len(runs)}\n"
        for event, counts in zip(events, zip(*runs)))


def as_perf(counts, time="", length=LENGTH * len(PHASES)):
    return "".join(f"{time}{count},,{event},{length},100.00,,\n"
                   for event, count in zip(EVENTS, counts))


KINDS = {
    "recording": lambda run: fmt.recording(EVENTS, run(), LENGTH),
    "intervals": lambda run: HEADER + "".join(
        f"{(i + 1) / 100}\ttotal\t{event}\t{count}\t\t1\texact\t\t\n"
        for i, frame in enumerate(run()) for event, count in zip(EVENTS, frame)),
    "stat": lambda run: as_rows([totals(run())]),
    "stat -r": lambda run: as_rows([totals(run()) for _ in range(5)]),
    "perf": lambda run: as_perf(totals(run())),
    "perf -I": lambda run: "".join(as_perf(frame, f"{(i + 1) / 100:.9f},", LENGTH)
                                   for i, frame in enumerate(run())),
    "perf --append": lambda run: "".join(f"# started on Monday\n\n{as_perf(totals(run()))}"
                                         for _ in range(3)),
}


def gate(a, b, *args):
    for name, content in ("a", a), ("b", b):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return hwtop("diff", "--fail-above", 2, "a", "b", *args, status=None)


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_passes_and_a_tenth_more_fails(kind):
    rng = random.Random(kind)

    def file(faults):
        return KINDS[kind](lambda: one_run(rng, faults))
    for trial in range(TRIALS):
        small = 90 if trial % 2 else 3000
        same = gate(file(small), file(small))
        assert same.returncode == 0, same.stderr
        more = gate(file(3000), file(3300))
        assert more.returncode == 1 and "page-faults rose by" in more.stderr


@pytest.mark.parametrize("args", [(), ("--rates",), ("-e", "share=faults/cs")])
def test_phases_excuse_no_rise(args):
    a, b = (fmt.recording(["page-faults", "context-switches"], [[n * step, 5] for n in PHASES * 4])
            for step in (100, 110))
    done = gate(a, b, *args)
    assert done.returncode == 1 and "rose by 10 %" in done.stderr


def test_a_tenth_more_time_fails_with_five_runs():
    rng = random.Random(1)

    def file(mean):
        return as_rows([[rng.gauss(mean, 0.03 * mean)] for _ in range(5)], ["task-clock"])
    assert sum(gate(file(1e8), file(1.1e8)).returncode for _ in range(TRIALS)) >= 28


def test_a_slow_run_hides_no_large_rise():
    a, b, c = (as_rows([[time] for time in times], ["task-clock"]) for times in (
        [100, 99, 101, 100, 100], [100, 99, 101, 100, 120], [110, 109, 111, 110, 150]))
    assert gate(a, b).returncode == 0
    assert "rose by 18 %" in gate(a, c).stderr and gate(a, c).returncode == 1


def test_switches_beyond_the_strays_fail():
    a, b, c = (as_perf([90, switches, 0], length=5 * 10**6) for switches in (1000, 1025, 1026))
    assert (gate(a, b).returncode, gate(a, c).returncode) == (0, 1)


def test_migrations_fail_only_when_named():
    a, b = as_perf([90, 900, 0]), as_perf([90, 900, 800])
    assert "the scheduler decides" in gate(a, b).stderr and gate(a, b).returncode == 0
    assert gate(a, b, "-e", "cpu-migrations").returncode == 1


@pytest.mark.parametrize("row", ["queue_time", "wait_time"])
def test_the_times_that_record_adds_fail_only_when_named(row):
    a, b = (fmt.recording(["page-faults", row], [[90, time]]) for time in (10**5, 10**6))
    assert (gate(a, b).returncode, gate(a, b, "-e", row).returncode) == (0, 1)
    a, b = (as_rows([[90, time + run] for run in range(5)], ["page-faults", row])
            for time in (10**5, 10**6))
    assert gate(a, b).returncode == (row == "wait_time")


@pytest.mark.parametrize("options", [("stat", "-o"), ("stat", "-r", 2, "-o"), ("-b", "-o"),
                                     ("stat", "--simulate", "-o"), ("stat", "-f", "--record")])
def test_a_command_that_cannot_start_leaves_no_old_result(options):
    hwtop("stat", "-e", "faults", "-o", "old", "--", workload("touch_pages"), 1)
    Path("new").write_bytes(Path("old").read_bytes())
    assert hwtop(*options, "new", "--", "./absent", status=None).returncode in (1, 127)
    assert "new is empty" in hwtop("diff", "--fail-above", 2, "old", "new", status=1).stderr


def test_a_command_that_cannot_start_leaves_no_old_prometheus_text():
    options = ("stat", "-e", "faults", "--format", "prometheus", "-o", "out", "--")
    hwtop(*options, "true")
    assert "faults" in Path("out").read_text()
    hwtop(*options, "./absent", status=127)
    assert Path("out").read_text() == ""
