"""The Threads and Timeline views."""

import contextlib
import os
import re
import subprocess
import sys

import pytest
import screen_inputs
from counting_harness import needs_paranoid_2, needs_perf
from harness import HWTOP, public_copies, tsv, wait_until, workload
from sampling import waiting
from terminal import Terminal


def wait_for_order(terminal, *names):
    terminal.wait_for(r".*\n.*".join(names))


def test_threads_sort_search_open_and_export():
    with Terminal("replay", screen_inputs.threads()) as terminal:
        terminal.wait_for(" replay$")
        terminal.click("Threads")
        wait_for_order(terminal, r"beta .* 12\.0 k", "gamma", "alpha", r"total .* 12\.8 k")
        terminal.press("t", ">")
        wait_for_order(terminal, "alpha .* 900 /s", "beta", "gamma")
        terminal.press("I")
        wait_for_order(terminal, "gamma", "beta", "alpha")
        terminal.click("name")
        wait_for_order(terminal, "alpha", "beta", "gamma")
        rows = [row for row in tsv(terminal.export()) if row["event"] == "page-faults"]
        assert [(row["id"], row["value"], row["total"]) for row in rows] == [
            ("101", "10", "40"), ("102", "3000", "12000"), ("103", "200", "800"),
            ("", "3210", "12840")]
        terminal.type("/103\r\r")
        terminal.wait_for("Only thread 103 gamma")
        terminal.wait_for("page-faults +200 /s")
        terminal.press("Escape", "Escape")
        wait_for_order(terminal, "alpha", "beta", "gamma")


def test_the_mouse_scrolls_and_chooses_among_many_cpus():
    with Terminal("replay", screen_inputs.cpus(128), size=(80, 24)) as terminal:
        terminal.wait_for(" replay$")
        terminal.press("2")
        terminal.wait_for(r"^ +0 ▁▁ ▁▁ (.*\n)+ +120 ▆▆ ▆▆ ▇▇")
        terminal.wait_for(r"^ +127 .* 25\.4 k")
        terminal.mouse(20, 15, button=65)
        terminal.wait_for_no(r"^ +127 .* 25\.4 k")
        terminal.click("24.4 k")
        terminal.press("Enter")
        terminal.wait_for("Only cpu 122")


def test_live_threads_and_processes_are_counted_on_first_use():
    with Terminal("-I", 50, "--", workload("threads"), 4, 10) as terminal:
        terminal.wait_for("4 threads")
        terminal.press("2")
        terminal.wait_for("worker-3")
        terminal.press("g")
        terminal.wait_for(r"Processes +1 row\b")


@needs_perf
def test_a_thread_without_a_breakpoint_slot_gets_no_zero_when_an_event_is_added():
    words = ",".join(f"mem:{0x10000000 + 8 * index:#x}:w" for index in range(3))

    def starved(event):
        rows = tsv(terminal.export())
        return any(row["event"] == event and row["status"] == "exact" for row in rows) and {
            row["event"] for row in rows if (row["name"], row["status"]) == ("worker-1", "starved")}

    with Terminal("-I", 50, "-e", f"faults,{words}", "--per-thread", "--",
                  workload("threads"), 2, 10) as terminal:
        terminal.press("2")
        terminal.wait_for("worker-1")
        terminal.wait_for(r"\b00:0[1-9]")
        before = starved("faults")
        if not before:
            pytest.skip("the processor has six slots or more")
        terminal.type("5acs\r2")
        terminal.wait_for_no(terminal.wait_for(r"\d\d:\d\d +live")[0])
        assert starved("cs") == before


@needs_paranoid_2
@pytest.mark.parametrize("has_rival", [False, True])
def test_rows_for_many_threads_leave_locked_memory_for_samples(has_rival):
    """A user's processes share most of it, so this user is one that no other test has."""
    user = ["setpriv", f"--reuid={2**30 + os.getpid()}", "--regid=65534", "--clear-groups"]
    limit = f"--memlock={32768 * os.cpu_count()}"
    with public_copies(HWTOP, workload("threads")) as folder, \
            waiting(*user, folder / "threads", "--wait", 500, 200) as target, \
            contextlib.ExitStack() as stack:
        target.stdin.close()
        if has_rival:
            rival = stack.enter_context(subprocess.Popen(
                [*user, folder / "hwtop", "hot", "-g", "-t", str(target.pid)]))
            stack.callback(rival.kill)
            wait_until(lambda: len(os.listdir(f"/proc/{rival.pid}/task")) > 1)
        terminal = stack.enter_context(Terminal(
            limit, *user, folder / "hwtop", "-I", 200, "-e", "faults", "-p", target.pid,
            "--backend=perf", program="prlimit", env={"HOME": folder}))
        terminal.wait_for("500 threads")
        terminal.press("2")
        terminal.wait_for("50[01] rows")
        terminal.press("4")
        terminal.wait_for(r"\d+ samples")


def test_hostile_names_stay_text_and_keep_the_columns():
    script = r"""
import threading, time
def run(name):
    with open('/proc/thread-self/comm', 'wb') as file:
        file.write(name)
    time.sleep(600)
for name in b'\x1b[2Jx', b'a\tb\xff', '漢字漢字'.encode(), b'=1+1':
    threading.Thread(target=run, args=(name,), daemon=True).start()
time.sleep(600)
"""
    with Terminal("-I", 50, "-e", "cs", "--", sys.executable, "-c", script) as terminal:
        terminal.wait_for("5 threads")
        terminal.press("2")
        names = [r"\x1b[2Jx", r"a\tb\xff", "漢字漢字", "=1+1"]
        text = terminal.wait_until(lambda text: all(name in text for name in names) and text)
        lines = [line for line in text.splitlines() if any(name in line for name in names)]
        assert len({len(line) + 4 * ("漢" in line) for line in lines}) == 1
        assert "'=1+1" in {row["name"] for row in tsv(terminal.export())}


def test_the_cursor_reads_values_and_gaps():
    with Terminal("replay", screen_inputs.ramp()) as terminal:
        terminal.wait_for(" replay$")
        terminal.press("3")
        terminal.wait_for(r"page-faults +20\.0 k/s.*\n +20 k/s ┤")
        terminal.wait_for("┴00:05─+┴00:10")
        terminal.press("Home")
        terminal.wait_for(r" 00:00 to 00:01 (.*\n)+.*page-faults +1\.00 k/s")
        terminal.press("Right", "Right")
        terminal.wait_for(r"page-faults +3\.00 k/s")
        terminal.wait_for("cycles +– waiting for a counter")
        terminal.wait_for("█+│·+│█+")
        terminal.press("End")
        terminal.wait_for(r"latest 00:19 to 00:20")
        rows = [row for row in tsv(terminal.export()) if row["event"] == "page-faults"]
        assert [int(row["value"]) for row in rows] == list(range(1000, 21000, 1000))


def test_zoom_changes_what_a_column_holds():
    with Terminal("replay", screen_inputs.ramp(400)) as terminal:
        terminal.wait_for(" replay$")
        terminal.press("3", "z")
        terminal.wait_for(r"2\.00 s a column")
        terminal.wait_for(r"page-faults +400 k/s")
        terminal.press("z", "Home")
        terminal.wait_for(r" 00:00 to 00:01 .* · 1\.00 s a column")
        terminal.press("Z", "Z", "Home")
        terminal.wait_for(r"page-faults +3\.00 k/s")


def test_a_held_cursor_stays_while_counting_goes_on():
    with Terminal("-I", 20, "-e", "page-faults", "--", workload("paced_faults"), 10) as terminal:
        terminal.press("3")
        terminal.wait_for(r"(?!00:00)\d\d:\d\d +live")
        terminal.press("Left", "Left")
        match = terminal.wait_for(r"(\d\d:\d\d) +live(?:.*\n)+ +(\S+ to \S+) .* Back to now")
        terminal.wait_for_no(match[1] + " +live")
        terminal.wait_for(re.escape(match[2]))


def test_a_row_that_is_not_counted_takes_one_line_of_the_timeline():
    with Terminal("replay", "-e", "branch_miss_rate,page-faults", screen_inputs.ramp()) as terminal:
        terminal.wait_for("Quit")
        terminal.press("3")
        terminal.wait_for(r"■ Branch miss rate +– .*\n ■ page-faults")


def test_totals_that_began_late_say_since_when():
    with Terminal("-I", 50, "-e", "faults", "--", workload("threads"), 4, 10) as terminal:
        terminal.wait_for("4 threads")
        assert "since" not in terminal.wait_for(r"\b00:0[1-9]").string
        terminal.press("2")
        terminal.wait_for("worker-3")
        terminal.type("/worker-3\r\r")
        since = terminal.wait_for(r"Only thread \d+ worker-3 · overall: since (\d\d:\d\d\.\d)")[1]
        assert since >= "00:01"
        assert float(tsv(terminal.export())[0]["total_since"]) >= 1
        terminal.press("2")
        terminal.wait_for("Showing the whole target again")
        terminal.press("t")
        terminal.wait_for(f"totals since {since}")
        terminal.type("5acs\r1")
        terminal.wait_for(r"^ overall: cs since \d\d:\d\d")
