"""The screen through resize storms, a stop and a full disk."""

import os
import random
import signal

import pytest
from counting_harness import on_a_full_disk, release, waiting
from harness import HWTOP, state_of, tsv, wait_until, workload
from terminal import Terminal


@pytest.mark.parametrize("view", "1234567")
def test_a_resize_storm_ends_in_a_whole_screen(view):
    chance = random.Random(view)
    with Terminal("-I", 1, "--", workload("threads"), 5, 3) as terminal:
        terminal.wait_for("Counters")
        terminal.press(view)
        terminal.resize(1, 1)
        for _ in range(6):
            storm = []
            for _ in range(20):
                storm += ["resize-window", "-x", chance.choice([1, 2, 9, 41, 250]),
                          "-y", chance.choice([1, 2, 4, 11, 70]), ";"]
                os.kill(terminal.pid(), signal.SIGWINCH)
            terminal.tmux(*storm)
        terminal.resize(100, 30)
        terminal.wait_until(lambda text: "Quit" in text.splitlines()[29])


def test_a_stop_that_cannot_be_caught_loses_nothing():
    with waiting("touch_pages", 20000) as target:
        with Terminal("-p", target.pid, "-e", "faults") as terminal:
            terminal.wait_for("faults")
            os.kill(terminal.pid(), signal.SIGSTOP)
            wait_until(lambda: state_of(terminal.pid()) == "T")
            release(target)
            wait_until(lambda: state_of(target.pid) == "Z")
            os.kill(terminal.pid(), signal.SIGCONT)
            terminal.wait_for("(?i)ended|exited")
            assert int(tsv(terminal.export())[0]["total"]) == pytest.approx(20000, abs=20)


def without_room(*args, **options):
    program, *prefix = on_a_full_disk("disk")
    return Terminal(*prefix, HWTOP, *args, program=program, **options)


def test_an_export_to_a_full_disk_fails_and_counting_goes_on():
    with without_room("-p", os.getpid()) as terminal:
        terminal.wait_for("CPUs busy")
        terminal.press("e")
        terminal.wait_for("Export to")
        terminal.press("C-u")
        terminal.type("disk/out\r")
        terminal.wait_for("space left")
        assert os.listdir(f"/proc/{terminal.pid()}/cwd/disk") == ["filler"]
        terminal.press("Escape", "C-l")
        terminal.wait_for_no("Export to")
        assert tsv(terminal.export())


def test_a_recording_without_room_says_so():
    with without_room("-p", os.getpid(), "--record", "disk/run") as terminal:
        terminal.wait_for("space left")
        terminal.press("q")
        assert terminal.wait_for_exit() == 1
        terminal.wait_for("space left")


def test_a_commands_output_needs_no_room_on_disk():
    with without_room("--", "echo", "kept", env={"TMPDIR": "disk"}) as terminal:
        terminal.wait_for("exit status 0")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        terminal.wait_for("^kept$")
