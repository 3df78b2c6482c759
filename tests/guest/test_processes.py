"""The process list on a real PMU driver."""

from guest_harness import guest, guest_command
from terminal import Terminal


def in_guest(commands):
    guest("true")  # builds and downloads, which may take longer than a screen is waited for
    program, *arguments = guest_command(commands, "--interactive")
    return Terminal(*arguments, program=program, size=(120, 24), timeout=300)


def quit_guest(terminal):
    terminal.press("q")
    assert terminal.wait_for_exit() == 0


def test_a_busy_loop_has_an_ipc_and_enter_opens_it():
    with in_guest("loop 1000000000000 & hwtop -I 100") as terminal:
        terminal.wait_for("IPC")
        # QEMU takes one cycle for each instruction.
        terminal.wait_for(r"^ +\d+ +root +(9\d|10\d)\.\d +\S* +~?(1|1\.0\d|0\.9\d+) .* loop ")
        terminal.press("Enter")
        terminal.wait_for(r"loop \d+ · 1 thread")
        quit_guest(terminal)


def test_an_ordinary_user_gets_numbers_from_proc():
    with in_guest("su user -c 'threads 2 10 & hwtop -I 100'") as terminal:
        terminal.wait_for("perf_event_paranoid=2")
        terminal.wait_for(r"^ +\d+ +user .* [12]\d\d /s .* threads 2 10")
        assert "IPC" not in terminal.text()
        quit_guest(terminal)
