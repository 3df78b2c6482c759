"""Waiting in the Hot spots view."""

from blocked import blocked
from harness import hwtop
from sampling import needs_samples
from terminal import Terminal

pytestmark = needs_samples


def test_from_the_row_of_a_kind_to_its_stacks():
    with blocked() as process, Terminal("-p", process.pid, "-e", "wait_lock", "-I", 100) as screen:
        screen.wait_for("wait_lock")
        screen.press("Enter")
        screen.wait_for(r"wait_lock · .* sampled(.|\n)*100\.0 % .*\[wait_lock: futex]")
        screen.wait_for("waiting for work is left out, and W shows it")
        screen.press("W")
        screen.wait_for(r"with waits for work(.|\n)*\[wait_lock: futex, idle]")


def test_running_and_waiting_take_turns():
    with blocked() as process, Terminal("top", "-p", process.pid, "-I", 100) as screen:
        process.stdin.close()
        screen.wait_for("main")
        screen.press("w", "f")
        screen.wait_for(r"cpu-clock,wait_time · (.|\n)*▏~contender")
        screen.wait_for(r"% waiting \(~\)")
        screen.press("w")
        screen.wait_for(r" wait_time · (.|\n)*▏contender")
        screen.wait_for_no("▏main")
        screen.press("w")
        screen.wait_for(r" cpu-clock · \d+ samples(.|\n)*▏main")
        screen.wait_for_no("contender")


def test_top_and_report_open_on_the_waits_that_are_named():
    with blocked() as process:
        with Terminal("top", "-p", process.pid, "-e", "wait_lock", "-I", 100) as screen:
            screen.wait_for(r"wait_lock · .* sampled(.|\n)*contender")
        hwtop("record", "-o", "run.hwtop", "-p", process.pid, "-I", 100, "-n", 1)
    with Terminal("report", "-e", "wait_io", "run.hwtop") as screen:
        screen.wait_for(r"wait_io · .* sampled(.|\n)*on_pipe")
