"""What the tests of hwtop hot share."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, wait_until

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_samples = pytest.mark.skipif(
    not PARANOID.exists() or (os.geteuid() != 0 and int(PARANOID.read_text()) > 2),
    reason="needs perf_event")
# A user's processes share most of their locked memory, and no other process has this user.
LONE_USER = 2**30 + os.getpid()


def hot(*args, **options):
    """The rows that hwtop hot prints."""
    done = hwtop("hot", *args, **options)
    return tsv(done.stderr if "--" in args else done.stdout)


def samples(rows, symbol):
    return sum(int(row["samples"]) for row in rows if row["symbol"] == symbol)


def share(rows, symbol):
    return sum(float(row["share"]) for row in rows if row["symbol"] == symbol)


def assert_split(rows):
    """The shares of tests/workloads/split.c. The kernel's grows with the machine's load."""
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1, abs=0.01)
    own = sum(float(row["share"]) for row in rows if row["object"].startswith("/"))
    assert share(rows, "three_quarters") / own == pytest.approx(0.75, abs=0.03)
    assert share(rows, "one_quarter") / own == pytest.approx(0.25, abs=0.03)


@contextlib.contextmanager
def waiting(*command, **options):
    """A program that has printed "ready", and goes on when its stdin is closed."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, **options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def ring_count(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("[perf_event]")


@contextlib.contextmanager
def sampling(*args, command="hot", **options):
    """hwtop hot, once it samples."""
    with subprocess.Popen([HWTOP, command, *map(str, args)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            wait_until(lambda: ring_count(process.pid) and
                       "poll" in Path(f"/proc/{process.pid}/wchan").read_text())
            yield process
        finally:
            process.kill()


def result(sampler):
    text, complaints = sampler.communicate(timeout=60)
    assert sampler.returncode == 0, complaints
    return tsv(text)


def attached(target, *args):
    """Samples a waiting program from now to its end."""
    with sampling(*args) as sampler:
        target.stdin.close()
        return result(sampler)
