"""Stacks of waiting."""

import os
import platform
import re
import signal
import subprocess
import tempfile
import time
from xml.etree import ElementTree

import pytest
from blocked import blocked
from counting_harness import run, started
from harness import HWTOP, NOBODY, hwtop, public_copies, state_of, tsv, wait_until, workload
from sampling import needs_root, needs_samples
from stacks import CUT, folded, weight_of

pytestmark = needs_samples
SECOND = 10**9
BRIEFLY = "-I", 100, "-n", 2
OWN = {"main", "reader", "on_pipe", "contender", "event_loop", "WaitOnLock", "read_block",
       "in_poll", "pool", "litter", CUT}
NOT_IDLE = {"main [wait_io: read]", "reader on_pipe [wait_io: read]",
            "contender [wait_lock: futex]", "WaitOnLock in_poll [wait_poll: poll]"}
IDLE = {"event_loop in_poll [wait_poll: poll, idle]", "read_block in_poll [wait_poll: poll, idle]",
        "pool [wait_lock: futex, idle]"}


def ways(text):
    """The weight of each stack, by the program's own functions and what was waited for."""
    return {" ".join([*filter(OWN.__contains__, stack), stack[-1].replace("ppoll", "poll")]): weight
            for stack, weight in folded(text).items()}


def sample(process, *args):
    return hwtop("hot", "--format", "folded", "-p", process.pid, *BRIEFLY, *args)


@pytest.mark.parametrize("flags",
                         ["-O0", "-O2 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer"])
def test_waits_that_began_before_and_never_end(flags):
    with blocked(*flags.split()) as process:
        start = time.monotonic_ns()
        done = sample(process, "-e", "wait_time")
        whole = time.monotonic_ns() - start
    weights = ways(done.stdout)
    assert set(weights) == NOT_IDLE
    assert all(0.19 * SECOND < weight < whole for weight in weights.values())
    assert re.search(r"s of waiting for work is left out, and --idle shows it", done.stderr)


def test_a_recording_has_every_kind_and_its_time():
    with blocked() as process:
        hwtop("record", "-o", "run.hwtop", "-p", process.pid, "-I", 250, "-n", 4)

    def read(*args):
        return ways(hwtop("convert", "--format", "folded", *args, "run.hwtop").stdout)

    assert not read()
    assert set(read("-e", "wait_time")) == NOT_IDLE
    assert set(read("-e", "wait_time", "--idle")) == NOT_IDLE | IDLE
    assert set(read("-e", "WAIT_LOCK")) == {"contender [wait_lock: futex]"}
    assert set(read("-e", "wait_lock,wait_poll", "--idle")) == {
        way for way in NOT_IDLE | IDLE if "wait_io" not in way}
    ends = sorted({float(row["time"]) for row in tsv(hwtop("convert", "run.hwtop").stdout)})
    for start, end in zip(ends, ends[1:]):
        window = read("-e", "wait_lock", "--from", start, "--to", end)
        assert sum(window.values()) / SECOND == pytest.approx(end - start, abs=0.1)


@pytest.mark.parametrize("user", [[], pytest.param(NOBODY, marks=needs_root)])
def test_weights_are_what_the_program_measured(user):
    """A look comes at least every 30 ms where hwtop gets a CPU, and only the ends of a wait are in
    doubt. The spinners share a CPU, and so are queued most of the time: that is no waiting."""
    with (public_copies(HWTOP, workload("waits")) as folder,
          tempfile.TemporaryDirectory(dir="/var/tmp") as disk):
        os.chmod(disk, 0o777)
        done = run(*user, folder / "hwtop", "hot", "-e", "wait_time", "--idle", "--format",
                   "folded", "--", folder / "waits", 1500, 4, cwd=disk, stdin=subprocess.DEVNULL)
    stacks = folded(done.stderr)
    measured = {name: int(wait) for name, *_, wait in map(str.split, done.stdout.splitlines())}
    for name, pattern in {"mutex": r"wait_for_mutex;.*\[wait_lock: futex]",
                          "sleep": r"wait_for_timer;.*\[wait_sleep: clock_nanosleep]",
                          "pipe": r"wait_for_pipe;.*\[wait_io: read]",
                          "poll": r"wait_in_poll;.*\[wait_poll: p?poll, idle]",
                          "child": r"wait4;\[wait_child: wait4]",
                          "fsync": r".*\[wait_disk: .*", "spin": r"spin;.*"}.items():
        assert weight_of(stacks, f".*;{pattern}") == pytest.approx(measured[name],
                                                                   abs=0.4 * SECOND), name


def test_a_command_has_no_waits_from_before_its_exec_and_an_orphan_has_its_own():
    def names(text):
        return {row["name"] for row in tsv(text)}

    with started(HWTOP, "hot", "-e", "wait_time", "--by", "name", "-I", 20, "--record", "run",
                 "--", "sh", "-c", "exec 3<&0; (head -c 1 <&3 &) | cat") as sampler:
        wait_until(lambda: {"sh", "head", "cat"} <= names(
            hwtop("convert", "--profile", "--by", "name", "run", status=None).stdout))
        assert names(sampler.communicate()[1]) == {"sh", "head", "cat"}


def test_a_stopped_thread_is_not_in_its_last_call():
    with blocked() as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        assert "main [wait_other: stopped]" in ways(sample(process, "-e", "wait_time").stdout)


def test_running_and_waiting_in_one_graph():
    with blocked() as process:
        process.stdin.close()
        wait_until(lambda: state_of(process.pid) == "R")
        hwtop("hot", "-e", "cpu-clock,wait_time", "-p", process.pid, "-I", 250, "-n", 2,
              "--record", "run.hwtop")
    titles = {}
    picture = ElementTree.fromstring(hwtop("convert", "--format", "svg", "run.hwtop").stdout)
    for frame in picture.iterfind(".//{*}g/{*}svg"):
        title = frame.find("{*}title").text
        assert ("of it waiting" in title) == (frame.find("{*}line") is not None)
        titles[title.split()[0]] = title
    assert titles["contender"].endswith("; 100.00 % of it waiting")
    assert re.search(r"; \d\d\.\d\d % of it waiting", titles["all"])
    assert not titles["main"].endswith("100.00 % of it waiting")
    running = hwtop("convert", "--format", "folded", "-e", "cpu-clock", "run.hwtop").stdout
    assert "main" in running and "[wait_" not in running


@needs_root
@pytest.mark.skipif(tuple(map(int, platform.release().split(".")[:2])) < (5, 9),
                    reason="needs CAP_PERFMON")
def test_without_the_right_to_trace_there_is_the_time_and_the_reason():
    with blocked() as process, public_copies(HWTOP) as folder:
        done = run(*NOBODY, "--inh-caps=+perfmon", "--ambient-caps=+perfmon", folder / "hwtop",
                   "hot", "-e", "wait_time", "--idle", "--format", "folded", "-p", process.pid,
                   *BRIEFLY)
    assert f"the system calls of process {process.pid} cannot be read" in done.stderr
    stacks = folded(done.stdout)
    assert {stack[0] for stack in stacks} == {CUT} and stacks.total() > 7 * 0.19 * SECOND


@pytest.mark.parametrize("args, status, message", [
    (["-e", "faults,wait_time", "--", "true"], 2, "alone, or with just cpu-clock"),
    (["--idle", "--", "true"], 2, "--idle is for samples of waiting"),
    (["--idle", "--simulate", "--", "true"], 2, "a simulation has no waits"),
    pytest.param(["-e", "wait_lock", "-a"], 1, "those of threads", marks=needs_root)])
def test_refusals(args, status, message):
    assert message in hwtop("hot", *args, status=status).stderr


def test_wait_mutex_leads_to_the_stacks_of_wait_lock():
    assert "-e wait_lock gives" in hwtop("hot", "-e", "wait_mutex", "--", "true", status=1).stderr


def test_waits_too_short_to_read_are_not_all_given_to_one_caller():
    """`once` has a quarter of them, and the same stack pointer and call as `thrice`."""
    rows = tsv(hwtop("hot", "-g", "-e", "wait_time", "-F", 999, "-o", "-", "--",
                     workload("short_waits"), 100_000).stdout)
    if sum(int(row["samples"]) for row in rows) < 30:
        pytest.skip("too few waits were found")
    assert sum(float(row["total"]) for row in rows if row["symbol"] == "once") < 0.7
