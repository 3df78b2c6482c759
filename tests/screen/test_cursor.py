"""The one cursor in time of Counters, Threads, Timeline and Hot spots."""

import contextlib
import gzip
import os
import signal
import subprocess
from pathlib import Path

import screen_inputs
from harness import hwtop, state_of, tsv, wait_until, workload
from sampling import needs_samples
from terminal import Terminal

PAGES = 40
STRETCH = r"^  (\S+ to \S+) "


@contextlib.contextmanager
def spikes():
    with subprocess.Popen([workload("spikes"), str(PAGES)], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            target.stdout.readline()
            yield target
        finally:
            target.kill()


def is_quiet_after(total):
    """Whether enough intervals have passed that merging old ones cannot join two spikes."""
    rows = tsv(hwtop("convert", "run.hwtop", status=None).stdout)
    values = [int(row["value"]) for row in rows if row["scope"] == "total"]
    return sum(values[:-8]) == total


def make_spike(screen, target, number, total):
    """hwtop stands still meanwhile, so that one interval has the whole spike."""
    os.kill(screen.pid(), signal.SIGSTOP)
    wait_until(lambda: state_of(screen.pid()) == "T")
    target.send_signal(number)
    target.stdout.readline()
    os.kill(screen.pid(), signal.SIGCONT)
    wait_until(lambda: is_quiet_after(total))
    screen.wait_for(rf"page-faults +0 /s .* {total} ")


def counts(screen):
    return {row["name"]: row["value"] for row in tsv(screen.export())}


def check_counts(screen, thread, pages):
    """Starts in Counters, and leaves the cursor a little wider than the peak."""
    screen.press("{", "}")
    stretch = screen.wait_for(STRETCH)[1]
    [row] = tsv(screen.export())
    assert (row["value"], row["total"], row["status"]) == (str(pages), str(pages), "exact")
    screen.press("2")
    screen.wait_for(stretch + r"(.*\n)+ Threads +3 rows")
    assert counts(screen) == {"spikes": "0", "large": "0", "small": "0",
                              thread: str(pages), "": str(pages)}
    screen.press("3")
    screen.wait_for(stretch + rf".*\n.*page-faults .* sum {pages}\b")
    assert sum(int(row["value"]) for row in tsv(screen.export())) == pages


def check_function(screen, thread, pages):
    stretch = screen.wait_for(STRETCH)[1]
    screen.press("4")
    screen.wait_for(stretch + rf".*\n.*page-faults · {pages} samples")
    assert {row["symbol"]: row["samples"] for row in tsv(screen.export())
            if row["samples"] != "0"} == {f"{thread}_spike": str(pages)}


def check_spikes(screen, *checks):
    for presses, thread, pages in (1, "large", PAGES), (2, "small", PAGES // 2):
        screen.press(*"P" * presses)
        screen.wait_for(f"peak {presses} of 2")
        screen.press("1")
        for check in checks:
            check(screen, thread, pages)
    screen.press("0")
    screen.wait_for_no(STRETCH)


@needs_samples
def test_a_spike_has_its_counts_its_thread_and_its_function_live_and_replayed():
    with spikes() as target, Terminal("-p", target.pid, "-I", 20, "-e", "page-faults",
                                      "--per-thread", "--record", "run.hwtop") as screen:
        screen.wait_for("page-faults +0 /s")
        screen.press("Enter")
        screen.wait_for("page-faults · 0 samples")
        screen.press("1")
        screen.wait_for(r"(?!00:00)\d\d:\d\d +live")
        make_spike(screen, target, signal.SIGUSR2, PAGES // 2)
        make_spike(screen, target, signal.SIGUSR1, PAGES * 3 // 2)
        check_spikes(screen, check_counts, check_function)
        screen.wait_for(rf"page-faults · {PAGES * 3 // 2} samples")
    with Terminal("replay", "run.hwtop") as screen:
        screen.wait_for(" replay$")
        check_spikes(screen, check_counts, check_function)
        screen.press("P")
        screen.wait_for(rf"page-faults · {PAGES} samples")
        screen.press("b", "P")
        screen.wait_for(r"\+100 pt +higher .* small_spike(.*\n)+.*-100 pt +lower .* large_spike")
        screen.press("e")
        screen.wait_for("Export to")
        screen.type("\x15small.pb.gz\r")
        screen.wait_for("Exported the stacks")
        profile = gzip.decompress(Path("small.pb.gz").read_bytes())
        assert b"small_spike" in profile and b"large_spike" not in profile


@needs_samples
def test_a_time_before_threads_and_samples_says_so():
    with spikes() as target, Terminal("-p", target.pid, "-I", 20, "-e", "page-faults") as screen:
        screen.wait_for("page-faults +0 /s .*▁▁▁")
        screen.press(",", "2")
        screen.wait_for(r"Threads were not counted one by one then: that began at \d")
        screen.press("4")
        screen.wait_for(r"No samples were taken then: sampling began at \d")
        screen.press("2", "Escape")
        screen.wait_for("Threads +3 rows")
        screen.press("3", "Home", "2", "0", "Enter")
        screen.wait_for("Only thread")
        screen.press(*"[" * 60)
        screen.wait_for("page-faults +– +it did not exist then, or was not counted alone")


def test_a_stretch_has_the_status_and_coverage_of_its_intervals():
    with Terminal("replay", "-e", "cycles", screen_inputs.ramp()) as screen:
        screen.wait_for(" replay$")
        screen.press("3", "Home", "1", ".", ".")
        screen.wait_for(r"00:02 to 00:03(.*\n)+ cycles +– +waiting for a counter")
        screen.press(".", "S-Right", "S-Right", "S-Left")
        screen.wait_for("00:03 to 00:05")
        [row] = tsv(screen.export())
        assert [row[key] for key in ("total_since", "time", "value", "coverage", "status")] == \
            ["3", "5", "4000000", "0.5", "scaled"]


def drag(screen, first, last, y):
    screen.type(screen.mouse_reports(first, y)[0])
    screen.type(screen.mouse_reports(last, y)[1])


def test_the_mouse_selects_on_any_chart():
    with Terminal("replay", "-e", "page-faults", screen_inputs.ramp()) as screen:
        screen.wait_for(" replay$")
        screen.press("3")
        axis = screen.wait_for("^.*┴00:15.*")[0]
        drag(screen, axis.index("┴00:15") + 2, axis.index("┴00:05") + 2, 10)
        screen.wait_for(r"00:05 to 00:16(.*\n)+.* sum 121 k")
        screen.press("2")
        line = screen.wait_for("^.*page-faults .*Whole run")[0]
        screen.mouse(line.index("page-faults ") + len("page-faults "), 2)
        screen.wait_for("00:00 to 00:01")
        screen.click("Whole run")
        screen.wait_for_no(STRETCH)


def test_any_second_of_a_day_is_within_reach():
    day = screen_inputs.perf_file(
        {"page-faults": 7_000_000 if second == 30_000 else 1000 + second % 7}
        for second in range(86_400))
    with Terminal("replay", day) as screen:
        screen.wait_for("24:00:00 of 24:00:00 +replay$")
        screen.press("P")
        screen.wait_for(r"8:20:00 to 8:20:01(.*\n)+ page-faults +7\.00 M/s")
        screen.press("3", "Home", "1", ".")
        screen.wait_for(r" replay\n.*\n.* 1\.00 s ")
        screen.press("3", "Home", *"z" * 12)
        screen.wait_for(r" replay\n.*\n.* \d+ ms a column")
        screen.press("Home", "1", *"." * 300)
        screen.wait_for(r" replay\n.*\n +05:00 to 05:01 ")
        assert tsv(screen.export())[0]["value"] == str(1000 + 300 % 7)
