"""Runs one program and measures it. Times are in seconds, and memory in bytes."""

import contextlib
import os
import pty
import re
import resource
import select
import subprocess
import tempfile
import termios
import time
from dataclasses import dataclass
from pathlib import Path

from harness import public_copies, wait_until, workload

PATIENCE = 60
REFRESH = 0.1
WORKING = b"Working"


class Unmeasurable(Exception):
    pass


@dataclass
class Cost:
    time: float
    memory: float = 0


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def target(name, *numbers, prefix=()):
    """A workload that is under way; gives its PID."""
    with public_copies(workload(name)) as folder, \
            running([*prefix, folder / name, "--wait", *numbers], stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            raise Unmeasurable(f"{name} did not start")
        yield process.pid


def process_clock(pid):
    """User and system time of all its threads, from the clock that clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_time(process):
    if process.poll() is not None:
        raise Unmeasurable(f"{process.args[0]} ended with status {process.returncode}")
    return process_clock(process.pid)


def family_cpu_time(process):
    """The same with its children, such as the process in which hwtop reads DWARF."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return cpu_time(process) + sum(process_clock(int(pid)) for pid in children)


def peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text(errors="replace")
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def to_the_end(command):
    """The wall time of a whole run."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise Unmeasurable(f"{command[0]}: {done.stderr.decode(errors='replace').strip()}")
    return Cost(time.perf_counter() - start)


def memory_to_the_end(command):
    """The same with peak memory. A child of Python would start out with Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as figure:
        seconds = to_the_end(["/usr/bin/time", "-f", "%M", "-o", figure.name, *command]).time
        return Cost(seconds, int(figure.read()) * 1024)


def times_of_target(monitor, command):
    """Runs `monitor` with the command after it. Gives the CPU time of both, and the wall and CPU
    time of the command alone."""
    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.NamedTemporaryFile("r") as figures:
        timed = ["bash", "-c", 'TIMEFORMAT="%R %U %S"; { time "$@" 2>/dev/null; } 2>"$0"',
                 figures.name, *command]
        before = children()
        to_the_end([*monitor, *timed] if command else monitor)
        wall, user, system = map(float, figures.read().split() or (0, 0, 0))
        return children() - before, wall, user + system


def beside_target(monitor, command=()):
    """The CPU time of a whole run, less that of the command that it launches."""
    both, _, own = times_of_target(monitor, command)
    return Cost(both - own)


def of_target(monitor, command):
    """The wall time of the command, without the monitor's start and end."""
    return Cost(times_of_target(monitor, command)[1])


def printing(command, window):
    """CPU time per refresh of a program that prints rows, whose first field tells the refreshes
    apart unless there is only that field. Start-up is left out."""
    with (tempfile.TemporaryFile() as rows,
          running(command, stdin=subprocess.DEVNULL, stdout=rows, stderr=rows) as process):

        def size():
            return os.fstat(rows.fileno()).st_size

        def after_next_refresh():
            before = size()
            wait_until(lambda: cpu_time(process) and size() > before, PATIENCE)
            busy = None
            while busy != (busy := cpu_time(process)):
                time.sleep(0.005)
            return busy, size()

        for _ in range(3):
            start, first = after_next_refresh()
        time.sleep(window)
        end, last = after_next_refresh()
        lines = os.pread(rows.fileno(), last - first, first).splitlines()
        times = {line.split()[0] for line in lines if len(line.split()) > 1}
        return Cost((end - start) / (len(times) or len(lines)), peak_memory(process))


class Screen:
    """A program on a 120×40 pseudo-terminal whose output is read and thrown away."""

    def __init__(self, command):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        self.cleanup = contextlib.ExitStack()
        self.cleanup.callback(os.close, self.master)
        self.start = time.perf_counter()
        self.process = self.cleanup.enter_context(running(
            command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True))
        self.burst = b""
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def read(self, timeout):
        if not select.select([self.master], [], [], max(timeout, 0))[0]:
            return b""
        try:
            return os.read(self.master, 1 << 16)
        except OSError as error:
            raise Unmeasurable(f"{self.process.args[0]} ended early") from error

    def wait_for(self, text):
        """The time from the start until the program prints `text`."""
        seen = b""
        while text not in seen:
            if time.perf_counter() - self.start > PATIENCE:
                raise Unmeasurable(f"{self.process.args[0]} never showed {text}")
            seen = seen[-len(text):] + self.read(1)
        return time.perf_counter() - self.start

    def pass_time(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.read(left)

    def type(self, keys):
        os.write(self.master, keys)

    def wait_for_drawing(self):
        """When the next burst of output ends."""
        if not (burst := self.read(PATIENCE)):
            raise Unmeasurable(f"{self.process.args[0]} drew nothing")
        end = time.perf_counter()
        while more := self.read(0.02):
            burst += more
            end = time.perf_counter()
        self.burst = burst
        return end

    def answer_time(self, key):
        start = time.perf_counter()
        self.type(key)
        return self.wait_for_drawing() - start

    def answer_time_at_work(self, key, delay):
        """For a key that is typed once the program has been busy for `delay` seconds, or else after
        ten seconds."""
        end = time.perf_counter() + 10
        while time.perf_counter() < end:
            before = cpu_time(self.process)
            self.pass_time(0.01)
            if cpu_time(self.process) - before > 0.009:
                self.pass_time(delay - 0.01)
                break
        return self.answer_time(key)

    def work_times(self, key):
        """The times from a key until hwtop says that it works, or else has drawn the result, and
        until it has drawn that."""
        start = time.perf_counter()
        self.type(key)
        select.select([self.master], [], [], PATIENCE)
        first = time.perf_counter()
        end = self.wait_for_drawing()
        answer = first if WORKING in self.burst else end
        while self.burst.rfind(WORKING) > self.burst.rfind(b"Quit"):
            end = self.wait_for_drawing()
        return answer - start, end - start


def showing(command, window, first=b"Quit", keys=b"", refresh=REFRESH):
    """CPU time per refresh of a full-screen program, once it has shown `first` and taken `keys`."""
    with Screen(command) as screen:
        screen.wait_for(first)
        screen.type(keys)
        screen.pass_time(max(0.6, 2 * refresh))
        start = cpu_time(screen.process)
        screen.pass_time(window)
        return Cost((cpu_time(screen.process) - start) * refresh / window,
                    peak_memory(screen.process))


def first_frame(command, text):
    with Screen(command) as screen:
        return Cost(screen.wait_for(text), peak_memory(screen.process))


def until_idle(command):
    """The CPU time that a full-screen program takes before it has nothing more to do."""
    with Screen(command) as screen:
        screen.wait_for(b"Quit")
        busy = None
        while busy != (busy := cpu_time(screen.process)):
            screen.pass_time(0.2)
        return Cost(busy, peak_memory(screen.process))
