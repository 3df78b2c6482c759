"""The first screen's summary, the bars of time, and what a new user meets."""

import os
import re
import signal
import sys

import pytest
import screen_inputs
from counting_harness import release, started
from harness import tsv, workload
from sampling import needs_samples
from terminal import Terminal

# Two threads wait for a mutex that is never released, beside a pool that has no work.
STUCK = """
import ctypes, threading
libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
def run(name, wait):
    libc.prctl(15, name, 0, 0, 0)
    wait()
libc.pthread_mutex_lock(mutex)
for name, count, wait in ((b"stuck", {stuck}, lambda: libc.pthread_mutex_lock(mutex)),
                          (b"pool", 20, threading.Event().wait)):
    for _ in range(count):
        threading.Thread(target=run, args=(name, wait), daemon=True).start()
input()
"""


def stuck(count, **options):
    return Terminal("-I", 100, "--", sys.executable, "-c", STUCK.format(stuck=count), **options)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_held_mutex_is_named_beside_the_rows_time_memory_and_threads(size):
    with stuck(2, size=size) as terminal:
        parts = [r"^ Bound by a lock: on average 2\.0 threads wait for one", r"page-faults +0 /s",
                 r"× lock 9%  ━ condition 87%  ≈ net/pipe 4%", r"stuck ×2 +0\.00 CPUs +×+$",
                 r"pool ×20 .* ━+$", r"Memory +[\d.]+ MB, peak [\d.]+ MB +Disk +read 0 B/s",
                 "─ CPUs busy ─" if size[1] > 24 else "q Quit"]
        terminal.wait_until(lambda text: all(re.search(part, text, re.M) for part in parts))
        assert not [row for row in tsv(terminal.export()) if re.search("_time|rss", row["event"])]


@needs_samples
def test_enter_shows_where_threads_wait_for_the_lock():
    with stuck(2) as terminal:
        terminal.wait_for("Bound by a lock")
        terminal.press("Enter")
        terminal.wait_for(r"wait_lock · (.|\n)*\[wait_lock: futex")
        terminal.press("Escape")
        terminal.wait_for("Enter: why")
        terminal.press("Down")
        terminal.wait_for_no("Enter: why")


def test_an_idle_pool_is_no_lock_and_enter_leads_to_threads_by_name():
    with stuck(0) as terminal:
        terminal.wait_for(r"^ Idle(.|\n)*condition 95%")
        terminal.press("Enter")
        terminal.wait_for(r"Threads +21 rows")
        terminal.press("n")
        terminal.wait_for(r"by name(.|\n)*▸ ×20 +pool +━+ ")
        assert len({row["id"] for row in tsv(terminal.export())}) == 22
        terminal.click("pool")
        terminal.press("Enter")
        terminal.wait_for(r"▾ ×20 +pool.*\n +\d+ +pool")


def test_the_bars_read_in_ascii_without_colours():
    with stuck(2, env={"LC_ALL": "C", "NO_COLOR": "1"}, size=(80, 24)) as terminal:
        terminal.wait_for("Bound by a lock")
        terminal.press("2")
        terminal.wait_for(r"x2 +stuck +x{20}")
        terminal.wait_for(r"x20 +pool +={20}")
        assert terminal.wait_for("^ x lock  = condition  ~ net/pipe$").string.isascii()


def test_a_selection_stays_the_users():
    with Terminal("-e", "faults", "-I", 50, "--", workload("threads"), 2) as terminal:
        terminal.press("2")
        terminal.wait_for(r"worker-1 +·{20}")
        terminal.press("1")
        assert "Memory" not in terminal.wait_for("faults +0 /s").string


def test_the_rows_of_a_name_add_up():
    counts = {(f"{name}-{100 + index}", "page-faults"): 10 * index
              for index, name in enumerate(["cc1"] * 10 + ["as"] * 10 + ["make"])}
    with Terminal("replay", screen_inputs.perf_file([counts] * 2)) as terminal:
        terminal.wait_for(" replay$")
        terminal.press("2")
        terminal.wait_for(r"×10 +as .* 2\.90 k\n.*×10 +cc1 .* 900\n +120 +make .* 400\n")
        terminal.press("t")
        terminal.wait_for(r"×10 +as .* 1\.45 k/s")
        terminal.press("n")
        terminal.wait_for(r"119 +as .* 190 /s")


def test_an_ended_target_shows_means_and_totals():
    with Terminal("-e", "faults,duration_time", "-I", 50, "--", "sleep", 600) as terminal:
        pid = terminal.wait_for(r"sleep (\d+)(.|\n)*faults +0 /s .* [1-9]\d+ ")[1]
        terminal.press("2")
        terminal.wait_for("latest interval")
        os.kill(int(pid), signal.SIGINT)
        terminal.wait_for("totals since")
        terminal.press("1")
        text = terminal.wait_for(r" mean .*\n +faults +[\d.]*[1-9].*\n +duration_time +\d").string
        assert "s/s" not in text


def test_names_that_are_alike_keep_their_ends():
    names = ["syscalls:sys_enter_fsync", "syscalls:sys_enter_fdatasync"]
    counts = screen_inputs.perf_file([{("main-1", name): 5 for name in names}] * 2)
    with Terminal("replay", counts, size=(62, 20)) as terminal:
        terminal.wait_for(r"^ +s\S*…\S*_fsync .*\n +s\S*…\S*_fdatasync ")
        terminal.resize(66, 20)
        terminal.press("2")
        terminal.wait_for(r"name +s\S*…\S*_fsync. +s\S*…\S*_fdatasync")


def test_the_title_follows_an_exec():
    with started("sh", "-c", "echo; read line; exec sleep 600") as process:
        process.stdout.readline()
        with Terminal("-I", 50, "-p", process.pid) as terminal:
            terminal.wait_for(f"hwtop +sh {process.pid}")
            release(process)
            terminal.wait_for(f"hwtop +sleep {process.pid}")
