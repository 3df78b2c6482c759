"""Storms, signals, slow readers and shortages lose no count, and never pass for success."""

import fcntl
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from counting_harness import (count_attached, limit_descriptors, needs_perf, notices,
                              on_a_full_disk, release, run, started, sums, total, waiting, watching)
from harness import HWTOP, hwtop, state_of, tsv, wait_until, workload

pytestmark = needs_perf

PAGES = 20000
ALL_PAGES = pytest.approx(PAGES, abs=20)


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(process.pid) == "T")


@pytest.mark.parametrize("scope", ["thread", "process"])
@pytest.mark.parametrize("storm", ["churn", "fork_storm"])
def test_a_storm_at_one_millisecond_adds_up_to_what_the_kernel_charged(storm, scope):
    def faults_of(pid):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[7:11]))

    with waiting(storm, 600, 50) as target:
        with watching("-p", target.pid, "-e", "faults", "-I", 1, f"--per-{scope}") as watch:
            before = faults_of(target.pid)
            release(target)
            rows = watch.finish()
        charged = faults_of(target.pid) - before
    # The kernel's own write of a new child's id is charged, but is no fault to perf_event.
    assert total(rows, "faults") == pytest.approx(charged, abs=620)
    assert sum(sums(rows, "faults", scope).values()) == total(rows, "faults") >= 600 * 50


@pytest.mark.parametrize("scope", [[], ["--per-thread"]])
def test_counting_goes_on_through_an_exec_by_another_thread(scope):
    script = ("import os, sys, threading; print(flush=True); input();"
              "threading.Thread(target=os.execv, args=(sys.argv[1], sys.argv[1:])).start()")
    with started(sys.executable, "-c", script, workload("touch_pages"), PAGES) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults", "-I", 1, *scope) as watch:
            release(target)
            rows = watch.finish()
    assert PAGES < total(rows, "faults") < PAGES + 1000
    assert not scope or sum(sums(rows, "faults", "thread").values()) == total(rows, "faults")


def test_a_stopped_target_has_not_ended_and_reads_zero():
    with waiting("touch_pages", PAGES) as target:
        stop(target)
        with watching("-p", target.pid, "-e", "faults", "-I", 1) as watch:
            release(target)
            assert watch.until(lambda row: float(row["time"]) > 0.02)["value"] == "0"
            target.send_signal(signal.SIGCONT)
            assert total(watch.finish(), "faults") == ALL_PAGES


def test_a_stopped_command_has_not_ended_and_a_killed_one_keeps_its_counts():
    script = f"echo $$; {workload('touch_pages')} {PAGES}; kill -STOP $$"
    with started(HWTOP, "stat", "-e", "faults", "--", "sh", "-c", script) as counting:
        pid = int(counting.stdout.readline())
        wait_until(lambda: state_of(pid) == "T")
        assert counting.poll() is None
        os.kill(pid, signal.SIGKILL)
        assert total(tsv(counting.stderr.read()), "faults") > PAGES
        assert counting.wait() == 128 + signal.SIGKILL


@pytest.mark.parametrize("scope", [[], ["--per-thread"]])
def test_what_happens_while_hwtop_is_stopped_is_counted(scope):
    with waiting("churn", 2000, 10) as target:
        with watching("-p", target.pid, "-e", "faults", "-I", 10, *scope) as watch:
            stop(watch.process)
            release(target)
            target.wait()
            watch.process.send_signal(signal.SIGCONT)
            assert total(watch.finish(), "faults") == pytest.approx(PAGES, rel=0.01)


def test_a_killed_hwtop_leaves_its_target_and_a_second_hwtop_alone():
    with waiting("touch_pages", PAGES) as target:
        arguments = "-p", target.pid, "-e", "faults", "-I", 1, "--per-thread"
        with watching(*arguments) as first, watching(*arguments) as second:
            with watching(*arguments):
                release(target)
            assert total(first.finish(), "faults") == total(second.finish(), "faults") == ALL_PAGES
        assert target.wait() == 0


def wait_for_full_pipe(watch):
    """hwtop sleeps in its poll too, but then it wakes for each interval."""
    def is_blocked():
        return "pipe_write" in Path(f"/proc/{watch.process.pid}/wchan").read_text()

    wait_until(is_blocked)


def test_a_slow_reader_loses_nothing():
    with waiting("touch_pages", PAGES) as target:
        with watching("-p", target.pid, "-e", "faults,cs,task-clock", "-I", 1) as watch:
            wait_for_full_pipe(watch)
            release(target)
            target.wait()
            assert total(watch.finish(), "faults") == ALL_PAGES


def test_a_reader_that_never_reads_does_not_make_hwtop_deaf():
    with watching("-p", os.getpid(), "-e", "faults,cs,task-clock", "-I", 1) as watch:
        wait_for_full_pipe(watch)
        watch.process.terminate()
        assert watch.process.wait(30) != 0


def test_a_pipe_that_does_not_block_is_waited_for():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1)
    with waiting("threads", 200) as target, open(reader) as rows:
        command = HWTOP, "-b", "-p", str(target.pid), "--per-thread", "-e", "cs", "-I1", "-n20"
        with subprocess.Popen(command, stdout=writer) as counting:
            os.close(writer)
            assert len(tsv(rows.read())) >= 20 * 201
    assert counting.returncode == 0


@pytest.mark.parametrize("how", ["-b -o disk/out", "-b --record disk/out -n 3",
                                 "stat -o disk/out -n 1", "stat --record disk/out -n 3",
                                 "-b --format prometheus -o disk/out", "hot -n 1 -o disk/out"])
def test_a_full_disk_is_named(how):
    done = run(*on_a_full_disk("disk"), HWTOP, *how.split(), "-I", 1, "-e", "cs", "-p", os.getpid(),
               status=1)
    assert "disk/out" in notices(done.stderr)[-1] and "space left" in done.stderr


def test_each_descriptor_limit_gives_true_counts_or_names_itself():
    outcomes = set()
    for limit in range(4, 34):
        done = hwtop("stat", "--per-thread", "-e", "faults,cs", "--", workload("churn"), 20, 100,
                     status=None, **limit_descriptors(limit, limit))
        outcomes.add(done.returncode)
        if done.returncode == 0:
            assert 2000 < total(tsv(done.stderr), "faults") < 2500, limit
        else:
            assert done.returncode == 1, (limit, done.stderr)
            assert "descriptors" in done.stderr or "open files" in done.stderr, limit
    assert outcomes == {0, 1}


def test_descriptors_that_run_out_later_cost_rows_and_no_counts():
    script = f"echo; read go; for i in $(seq 40); do {workload('threads')} 2 & done; read go;" \
             f"{workload('touch_pages')} {PAGES}"
    with started("sh", "-c", script) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults,cs", "-I", 20, "--per-thread") as watch:
            room = len(os.listdir(f"/proc/{watch.process.pid}/fd")) + 20
            resource.prlimit(watch.process.pid, resource.RLIMIT_NOFILE, (room, room))
            release(target)
            assert "too few file descriptors" in watch.process.stderr.readline()
            release(target)
            rows = watch.finish()
    assert sum(sums(rows, "faults", "thread").values()) == total(rows, "faults") > PAGES


def test_intervals_of_a_millisecond_follow_each_other_without_a_gap():
    rows = count_attached("touch_pages", [PAGES], "-e", "faults", "-I", 1)
    times = [float(row["time"]) for row in rows]
    assert times == sorted(set(times)) and total(rows, "faults") == ALL_PAGES
