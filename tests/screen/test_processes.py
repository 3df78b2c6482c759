"""hwtop alone: the process list."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, tsv, wait_until, workload
from terminal import Terminal

SIZE = (130, 24)


@pytest.fixture(name="start")
def fixture_start():
    """Starts a workload under another name. Its command line has this test's folder."""
    with contextlib.ExitStack() as processes:
        def start(name, program, *numbers):
            path = os.path.join(os.fsencode(Path.cwd()), os.fsencode(name))
            if not os.path.exists(path):
                os.symlink(workload(program), path)
            process = processes.enter_context(subprocess.Popen(
                [path, "--wait", *map(str, numbers)], stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE))
            processes.callback(process.kill)
            process.stdout.readline()
            return process
        yield start


def search(terminal, query):
    terminal.wait_for("Command")
    terminal.press("/")
    terminal.type(query + "\r")
    # The count shows from the first letter on; the footer is back once all are taken.
    terminal.wait_for(r"\d+ of \d+ processes(.|\n)*q Quit")


@contextlib.contextmanager
def listing(*options, **settings):
    """Only the processes that the test started."""
    with Terminal("-I", 100, *options, size=SIZE, **settings) as terminal:
        search(terminal, f"{Path.cwd()}/ --wait")
        yield terminal


def pids(text):
    return [int(pid) for pid in re.findall(r"^ +(\d+)  ", text, re.MULTILINE)]


def export_until(terminal, condition):
    """The exported rows by PID, once they meet the condition."""
    def attempt():
        rows = {int(row["pid"]): row for row in tsv(terminal.export())}
        return condition(rows) and rows
    return wait_until(attempt)


def test_rates_are_live_and_the_busiest_comes_first(start):
    asleep, waking = start("asleep", "threads", 3), start("waking", "threads", 5, 20)
    faulting = start("faulting", "touch_pages", 10**12)
    with listing() as terminal:
        terminal.wait_until(lambda text: pids(text) == [faulting.pid, waking.pid, asleep.pid])
        # Five threads that each wake 50 times a second.
        rows = export_until(terminal, lambda rows: rows[asleep.pid]["context-switches/s"] and
                            150 < float(rows[waking.pid]["context-switches/s"] or 0) < 300 and
                            float(rows[faulting.pid]["cpus_busy"] or 0) > 0 and
                            float(rows[faulting.pid]["page-faults/s"] or 0) > 0)
    assert [rows[asleep.pid][name] for name in (
        "cpus_busy", "page-faults/s", "context-switches/s", "threads", "state", "parent")] == [
            "0", "0", "0", "3", "S", str(os.getpid())]
    assert float(rows[faulting.pid]["cpus_busy"]) < 1.2


def test_only_those_on_screen_are_counted_and_the_rest_have_no_number(start):
    crowd = sorted(start("crowd", "threads", 1).pid for _ in range(60))

    def is_counted(row):
        return row["context-switches status"] == "exact"

    with listing() as terminal:
        for key, shown, hidden in ("Home", crowd[0], crowd[-1]), ("End", crowd[-1], crowd[0]):
            terminal.press(key)
            rows = export_until(terminal, lambda rows, shown=shown, hidden=hidden:
                                is_counted(rows[shown]) and sum(map(is_counted, rows.values())) < 24
                                and not is_counted(rows[hidden]))
            assert len(rows) == 60 and rows[shown]["context-switches/s"] == "0"
            assert rows[hidden]["context-switches/s"] == ""
            assert rows[hidden]["context-switches status"] == "not counted"


def test_keys_and_clicks_sort(start):
    b, c, a = (start(name, "threads", count).pid for name, count in (("b", 3), ("c", 2), ("a", 1)))
    with listing() as terminal:
        for step, order in ((lambda: terminal.click("Command"), [a, b, c]),
                            (lambda: terminal.press("I"), [c, b, a]),
                            (lambda: terminal.click("Threads"), [b, c, a])):
            step()
            terminal.wait_until(lambda text, order=order: pids(text) == order)
        assert [int(row["pid"]) for row in tsv(terminal.export())] == [b, c, a]


def test_the_tree_keeps_the_ancestors_of_a_match(start):
    children = [start(name, "threads", 1).pid for name in ("one", "two")]
    with listing() as terminal:
        terminal.press("t")
        text = terminal.wait_for(r"├ (one|two).*\n.*└ (one|two)").string
        assert pids(text)[-3] == os.getpid() and sorted(pids(text)[-2:]) == sorted(children)


def test_enter_attaches_and_escape_comes_back(start):
    first = start("first", "threads", 1)
    second = start("second", "threads", 4)
    with listing() as terminal:
        # By CPU time, the lines could change places under the click.
        terminal.click("Command")
        terminal.wait_until(lambda text: "Command▲" in text and
                            pids(text) == [first.pid, second.pid])
        terminal.click("second")
        terminal.wait_for(r"/second --wait 4$")
        terminal.press("Enter")
        terminal.wait_for(rf"second {second.pid} · 4 threads")
        terminal.press("Escape")
        terminal.wait_for("2 of .* processes")
        terminal.wait_for(r"/second --wait 4$")
        terminal.press("Enter")
        terminal.wait_for(rf"second {second.pid} · ")


def test_a_process_that_has_ended_is_not_attached(start):
    gone = start("gone", "threads", 1)
    with listing() as terminal:
        terminal.press("p")
        terminal.wait_for("paused")
        gone.kill()
        gone.wait()
        terminal.press("Enter")
        terminal.wait_for(f"Process {gone.pid} has ended")
        terminal.press("p")
        terminal.wait_for("No process matches")
        terminal.press("Enter")


def test_hostile_names_stay_text(start):
    shown = {"\x1b[2J\x1b[H": r"\x1b[2J\x1b[H", "a\tb\nc) R 1": r"a\tb\nc) R 1", "=1+1": "=1+1",
             b"\xff\xfe": r"\xff\xfe", "日本語": "日本語"}
    for name in shown:
        start(name, "threads", 1)
    with listing() as terminal:
        lines = terminal.wait_until(lambda text: len(pids(text)) == 5 and text).splitlines()
        column = next(line.index("Command") for line in lines if "Command" in line)
        for name in shown.values():
            assert any(line[column:].startswith(name) for line in lines), name
        assert {row["name"] for row in tsv(terminal.export())} == {
            name.replace("=", "'=") for name in shown.values()}


def test_events_from_the_command_line_become_columns(start):
    faulting = start("faulting", "touch_pages", 10**12)
    with listing("-e", "minor-faults,major-faults") as terminal:
        terminal.wait_for("minor-faults +major-faults")
        rows = export_until(terminal, lambda rows: float(rows[faulting.pid]["minor-faults/s"] or 0))
    assert rows[faulting.pid]["major-faults/s"] == "0"


def test_it_counts_from_proc_where_perf_event_is_closed(start):
    waking = start("waking", "threads", 2, 10)
    with Terminal(HWTOP, "-I", 100, program=workload("without_perf"), size=SIZE) as terminal:
        terminal.wait_for("seccomp")
        search(terminal, f"{Path.cwd()}/waking")
        export_until(terminal, lambda rows: float(rows[waking.pid]["context-switches/s"] or 0) > 0)


def test_it_draws_at_any_size(start):
    start("small", "threads", 1)
    with listing() as terminal:
        terminal.press("t")
        for size in (1, 1), (3, 2), (12, 5), (300, 3), (40, 10):
            terminal.resize(*size)
            terminal.press("j", ">", "K", "End")
        terminal.wait_for(r"^ +PID.*Command")
