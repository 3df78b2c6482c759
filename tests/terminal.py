"""Runs a program in a private tmux, types keys into it and reads its screen."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import termios
from pathlib import Path

from harness import HWTOP, state_of, wait_until

# The shell outlives the program, to note its status and the terminal's modes. It outlives a
# hang-up too: when it exits, the kernel sends the program SIGCONT, which cancels the SIGSTOP with
# which LeakSanitizer attaches at exit, so that the leak check would wait for ever.
WRAPPER = """trap : INT HUP
stty -g >{folder}/before
sh -c 'echo $$ >{folder}/pid; exec "$@"' sh "$@"
status=$?
stty -g >{folder}/after
echo $status >{folder}/status
exec cat"""


class Terminal:
    """Use it in a `with` statement: Terminal("-p", pid, size=(80, 24), env={"NO_COLOR": "1"})."""

    def __init__(self, *args, size=(100, 30), env=None, program=HWTOP, timeout=30):
        self.timeout = timeout
        self.is_open = True
        self._folder = tempfile.TemporaryDirectory(prefix="hwtop-screen-",
                                                   ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        settings = {"TERM": "tmux-256color", "LC_ALL": "C.UTF-8", **(env or {})}
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":  # A report on the screen would scroll away.
            given = settings.get(name, os.environ.get(name, ""))
            settings[name] = f"log_path={self.folder}/report:{given}"
        command = ["env", *(f"{name}={value}" for name, value in settings.items()), program, *args]
        script = WRAPPER.format(folder=self.folder)
        self._shell, self._tty = self.tmux(
            "-f", os.devnull, "start-server", ";", "set", "-g", "status", "off", ";",
            "set", "-g", "default-shell", "/bin/sh", ";",
            "new-session", "-d", "-x", size[0], "-y", size[1], "-c", os.getcwd(),
            "-P", "-F", "#{pane_pid} #{pane_tty}",
            shlex.join(["exec", "sh", "-c", script, "sh", *map(str, command)])).split()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """Quits a program that still runs, so that a sanitizer's report fails the test. A test
        whose program ends by itself must wait for that."""
        try:
            if not failure and self.is_open and self.status() is None:
                self.press("C-c")
                assert self.wait_for_exit() in (0, 130), self.text()
        finally:
            self.close()
            if self.status() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(int(self._shell), signal.SIGKILL)
            for report in self.folder.glob("report.*"):
                print(report.read_text())
            self._folder.cleanup()

    def close(self):
        """Takes the terminal away."""
        if self.is_open:
            self.is_open = False
            self.tmux("kill-server")

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self.folder / "socket", *map(str, args)],
                              check=True, capture_output=True, encoding="utf-8").stdout

    def _noted(self, name):
        path = self.folder / name
        return path.read_text().strip() if path.exists() else ""

    def pid(self):
        return int(wait_until(lambda: self._noted("pid")))

    def status(self):
        """The exit status, or None while the program runs."""
        return int(noted) if (noted := self._noted("status")) else None

    def wait_for_exit(self):
        wait_until(lambda: self._noted("status"), self.timeout)
        return self.status()

    def is_restored(self):
        """Whether the modes, the screen, the cursor and the mouse are as they were."""
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}")
        return flags.strip() == "010" and self._noted("before") == self._noted("after")

    def _takes_keys(self):
        """False while the terminal itself would echo keys, edit the line or make signals."""
        descriptor = os.open(self._tty, os.O_RDONLY | os.O_NOCTTY)
        try:
            return not termios.tcgetattr(descriptor)[3] & termios.ICANON
        finally:
            os.close(descriptor)

    def _send(self, *args):
        wait_until(lambda: self._takes_keys() or self.status() is not None, self.timeout)
        self.tmux("send-keys", *args)

    def press(self, *keys):
        """Keys by tmux's names: Enter, Escape, Down, C-u, Space, q."""
        self._send("--", *keys)

    def type(self, text):
        data = text if isinstance(text, bytes) else text.encode()
        self._send("-H", *data.hex(" ").split())

    def mouse_reports(self, x, y, button=0):
        """What the terminal sends for a press and, but for the wheel, for the release. Buttons 0
        to 2 are left, middle and right; 64 and 65 are the wheel. The top left cell is 0, 0."""
        if self.tmux("display", "-p", "#{mouse_sgr_flag}").strip() == "0":
            reports = [b"\x1b[M" + bytes([32 + code, 33 + x, 33 + y]) for code in (button, 3)]
        else:
            reports = [f"\x1b[<{button};{x + 1};{y + 1}{end}".encode() for end in "Mm"]
        return reports if button < 64 else reports[:1]

    def mouse(self, x, y, button=0):
        for report in self.mouse_reports(x, y, button):
            self.type(report)

    def click(self, text):
        lines = self.wait_for(re.escape(text)).string.splitlines()
        y = next(y for y, line in enumerate(lines) if text in line)
        self.mouse(lines[y].index(text), y)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, colors=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colors else []))

    def _is_running(self):
        return state_of(self.pid()) in ("R", "D")

    def wait_until(self, condition):
        """Returns the first true result of condition(screen text) on a screen that is not half
        drawn: one that is still the same after the program has been seen at rest. So the
        condition must be quick, and must not type."""
        def settled_result():
            text = self.text()
            result = condition(text)
            return result and not self._is_running() and self.text() == text and result

        try:
            return wait_until(settled_result, self.timeout)
        except AssertionError:
            raise AssertionError(f"timed out on this screen:\n{self.text()}") from None

    def wait_for(self, pattern):
        """Returns the match of a regular expression, once the screen has one."""
        return self.wait_until(lambda text: re.search(pattern, text, re.MULTILINE))

    def wait_for_no(self, pattern):
        self.wait_until(lambda text: not re.search(pattern, text, re.MULTILINE))

    def export(self, name="export.tsv"):
        """Exports the view to a new file and returns its text."""
        Path(name).unlink(missing_ok=True)
        self.press("e")
        self.wait_for("Export to")
        self.press("C-u")
        self.type(name + "\r")
        wait_until(Path(name).exists, self.timeout)
        return Path(name).read_text()
