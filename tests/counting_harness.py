"""Attaches hwtop to workloads, as root or as an ordinary user, and adds up its rows."""

import contextlib
import functools
import os
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import HWTOP, skip_after_missed_run, tsv, workload

WORD = "mem:0x10000000:w"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0

HAS_PMU = any(Path("/sys/bus/event_source/devices").glob("*/cpus")) or \
    Path("/sys/bus/event_source/devices/cpu").exists()

needs_perf = pytest.mark.skipif(not IS_ROOT and PARANOID > 1, reason="may not count the kernel")
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
needs_paranoid_2 = pytest.mark.skipif(not IS_ROOT or PARANOID != 2,
                                      reason="needs root, and perf_event_paranoid at 2")


@functools.cache
def bpf_obstacle():
    """Why BPF is out of reach here, or None. That a new kernel refuses the program is no reason,
    since that may be hwtop's fault."""
    row, = (row for row in tsv(run(HWTOP, "doctor", "--format", "tsv", status=None).stdout)
            if row["check"] == "bpf")
    words = row["finding"]
    return None if row["status"] == "ok" or "Linux 5.18" in words and is_linux(5, 18) else words


def is_linux(*version):
    return tuple(int(part) for part in os.uname().release.split(".")[:2]) >= version


@contextlib.contextmanager
def started(*command, **options):
    """A process with pipes, which is killed if it outlives the block."""
    with subprocess.Popen(list(map(str, command)), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def waiting(name, *numbers, prefix=()):
    """A workload, by name or path, that is ready to start."""
    with started(*prefix, workload(name), "--wait", *numbers) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def release(process):
    process.stdin.write("\n")
    process.stdin.flush()


class Watch:
    """An hwtop that has begun to count."""

    def __init__(self, process):
        self.process = process
        self.lines = [process.stdout.readline()]
        self.notices = ""
        assert self.lines[0], process.stderr.read()

    def until(self, condition):
        """Reads rows up to the first that meets the condition."""
        while True:
            self.lines.append(self.process.stdout.readline())
            assert self.lines[-1], "hwtop ended first"
            row = tsv(self.lines[0] + self.lines[-1])[0]
            if condition(row):
                return row

    def finish(self):
        """All rows, once hwtop has ended by itself."""
        text = "".join(self.lines) + self.process.stdout.read()
        self.notices = self.process.stderr.read()
        assert self.process.wait() == 0, self.notices
        skip_after_missed_run(self.notices)
        return tsv(text)


@contextlib.contextmanager
def watching(*args, prefix=(), program=HWTOP):
    with started(*prefix, program, "-b", *args) as process:
        yield Watch(process)


def count_attached(name, numbers, *args):
    """The rows of a workload's whole run."""
    with waiting(name, *numbers) as target, watching("-p", target.pid, *args) as watch:
        target.stdin.close()
        return watch.finish()


def switches_of(printed):
    """What ping_pong has printed, give or take the switches of its start and its end."""
    return pytest.approx(int(printed), abs=100)


def total(rows, event, statuses=("exact",)):
    chosen = [row for row in rows if row["event"] == event and row["scope"] == "total"]
    assert chosen and {row["status"] for row in chosen} <= set(statuses), chosen
    return sum(int(row["value"] or 0) for row in chosen)


def sums(rows, event, scope, key="name"):
    """By each scope's last name, or another column."""
    chosen = [row for row in rows if row["event"] == event and row["scope"] == scope]
    labels = {row["id"]: row[key] for row in chosen}
    result = Counter()
    for row in chosen:
        result[labels[row["id"]]] += int(row["value"] or 0)
    return result


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120,
                          check=False, **options)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}{done.stdout}"
    return done


def with_tracefs(*command, status=0):
    """Runs a command with tracefs among mounts of its own, or skips the test."""
    prefix = ["unshare", "-m", "sh", "-c", "mount -t tracefs none /sys/kernel/tracing 2>/dev/null; "
              'test -d /sys/kernel/tracing/events/syscalls && exec "$@"', "-"]
    if run(*prefix, "true", status=None).returncode:
        pytest.skip("needs root, and tracepoints for system calls")
    return run(*prefix, *command, status=status)


def passes_in_own_pid_namespace(request):
    """Runs the calling test where no stranger's daemon comes or goes, which /proc could not tell
    from an orphan of the target. False where the caller has to go on itself."""
    private = ["unshare", "-pf", "--mount-proc"]
    if os.getpid() == 1 or run(*private, "true", status=None).returncode:
        return False
    run(*private, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", request.node.nodeid,
        cwd=request.config.rootpath)
    return True


def notices(text):
    return [line for line in text.splitlines() if line.startswith("hwtop: ")]


def limit_descriptors(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def on_a_full_disk(folder):
    """A prefix for a command that finds a full file system at `folder`, which nothing else sees."""
    os.mkdir(folder)
    private = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"])]
    mount = f"mount -t tmpfs -o size=1 tmpfs {folder}"
    if run(*private, "sh", "-c", mount, status=None).returncode != 0:
        pytest.skip("may not mount a file system")
    return [*private, "sh", "-c", f'{mount} && echo >{folder}/filler && exec "$@"', "sh"]
