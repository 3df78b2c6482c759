"""The terminal is given back on every way out, and no input breaks the screen."""

import os
import random
import signal
from pathlib import Path

import pytest
import screen_inputs
from counting_harness import run
from harness import HWTOP, wait_until, workload
from terminal import Terminal

KEYS = ["Up", "Down", "Left", "Right", "PgUp", "PgDn", "Home", "End", "Enter", "Enter", "Escape",
        "Escape", "Tab", "BTab", "Space", "BSpace", "C-u", "C-w", "C-l", "漢",
        *"11223345677?/<>+-pmrbtgzZIoT[],.eyacdsK"]


def watching_ourselves(**options):
    terminal = Terminal("-p", os.getpid(), **options)
    terminal.wait_for("CPUs busy")
    return terminal


def test_an_unknown_control_sequence_is_no_keys():
    with watching_ourselves() as terminal:
        terminal.type("\x1b[57;99q?")
        terminal.wait_for("Show this help")


@pytest.mark.parametrize("key", ["q", "F10", "C-c"])
def test_keys_quit(key):
    with watching_ourselves() as terminal:
        assert not terminal.is_restored()
        terminal.press(key)
        assert terminal.wait_for_exit() in (0, 130)
        wait_until(terminal.is_restored)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "SEGV", "ABRT"])
def test_signals_and_crashes_restore_the_terminal(name):
    with watching_ourselves() as terminal:
        os.kill(terminal.pid(), signal.Signals["SIG" + name])
        assert terminal.wait_for_exit() != 0 or name not in ("SEGV", "ABRT")
        wait_until(terminal.is_restored)


@pytest.mark.parametrize("prefix", ["", "trap '' HUP;"])
def test_a_vanished_terminal_ends_hwtop(prefix):
    script = f'{prefix} exec "$0" -p {os.getpid()}'
    with Terminal("-c", script, HWTOP, program="sh") as terminal:
        terminal.wait_for("CPUs busy")
        terminal.close()
        assert terminal.wait_for_exit() == 0


def test_a_second_hang_up_signal_does_not_cut_the_way_out_short():
    script = "trap 'kill -HUP $(cat pid); exit 0' HUP; touch ready; while :; do sleep 0.01; done"
    with Terminal("--", "sh", "-c", script) as terminal:
        Path("pid").write_text(str(terminal.pid()))
        terminal.wait_for("CPUs busy")
        wait_until(lambda: os.path.exists("ready"))
        terminal.close()
        assert terminal.wait_for_exit() == 0


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_counting_goes_on_after_any_mouse_report(term):
    with Terminal("-I", 10, "-p", os.getpid(), "--record", "run", env={"TERM": term}) as terminal:
        terminal.wait_for("CPUs busy")
        for button in 0, 1, 2, 64, 66:
            for report in terminal.mouse_reports(0, 0, button):
                terminal.type(report)
                size = os.path.getsize("run")
                wait_until(lambda size=size: os.path.getsize("run") > size + 200)
        # A press counts though its release is already there.
        column = terminal.wait_for("Timeline").string.splitlines()[1].index("Timeline")
        terminal.type(b"".join(terminal.mouse_reports(column, 1)))
        terminal.wait_for("a column")


def test_suspend_and_resume():
    with Terminal("--norc", "-i", program="bash", env={"PS1": "ready> ", "HISTFILE": ""}) as shell:
        shell.wait_for("ready>")
        shell.type(f"{HWTOP} -p {os.getpid()}\r")
        for _ in range(2):
            shell.wait_for("CPUs busy")
            shell.press("C-z")
            shell.wait_for(r"Stopped.*\nready>\s*\Z")
            assert shell.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}") == "00\n"
            shell.type("fg\r")
        shell.click("Timeline")
        shell.wait_for("a column")
        assert shell.tmux("display", "-p", "#{cursor_flag}#{mouse_any_flag}") == "01\n"
        shell.press("q")
        shell.wait_for(r"ready>\s*\Z")
        shell.type("exit\r")
        assert shell.wait_for_exit() == 0


def test_keys_come_from_the_terminal_when_input_is_piped():
    with Terminal("-c", 'echo piped | "$0" -- cat', HWTOP, program="sh") as terminal:
        terminal.wait_for("exit status 0")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        terminal.wait_for("^piped")


@pytest.mark.parametrize("name", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_is_refused(name):
    with Terminal("-p", os.getpid(), env={"TERM": name}) as terminal:
        assert terminal.wait_for_exit() == 1
        terminal.wait_for(f"type '{name}'.* -b")


SOURCES = {
    "live": lambda: ["-I", 5, "--", workload("threads"), 5, 3],
    "threads": lambda: ["replay", screen_inputs.threads()],
    "cpus": lambda: ["replay", screen_inputs.cpus(70)],
    "topdown": lambda: ["replay", "--core", "amdzen4", "-s", "topdown", screen_inputs.topdown()],
    "long": lambda: ["replay", "-I", 1, screen_inputs.ramp(1500)],
}


def among_workloads():
    """The process list in a namespace of its own, so that the keys attach to nothing else."""
    apart = ["--pid", "--fork", "--mount-proc", "--kill-child"]
    if run("unshare", *apart, "true", status=None).returncode != 0:
        pytest.skip("may not make a PID namespace")
    script = f'for count in 1 3 9; do {workload("threads")} $count 7 & done; exec {HWTOP} -I 5'
    return Terminal(*apart, "sh", "-c", script, program="unshare")


@pytest.mark.parametrize("source", [*SOURCES, "processes"])
def test_random_keys_clicks_and_sizes(source):
    chance = random.Random(source + os.environ.get("HWTOP_SEED", ""))
    with (among_workloads() if source == "processes" else Terminal(*SOURCES[source]())) as terminal:
        terminal.wait_for("Events")
        for _ in range(60):
            terminal.resize(chance.choice([1, 2, 3, 7, 23, 40, 80, 300]),
                            chance.choice([1, 2, 3, 5, 8, 10, 24, 90]))
            # An export must stay in the test's own folder.
            keys = chance.choices(KEYS, k=12)
            terminal.press(*(key for key in keys if key != "/" or "e" not in keys))
            terminal.press("Escape", "C-l")
            # Not where a footer could be, as a click there may quit.
            terminal.mouse(chance.randrange(40), chance.choice([1, 3, 5, 6, 8, 12, 20]),
                           chance.choice([0, 64, 65]))
            terminal.press("Escape", "C-l")
            assert terminal.status() is None, terminal.text()
        terminal.resize(100, 30)
        terminal.press("1")
        terminal.wait_for("q Quit")
