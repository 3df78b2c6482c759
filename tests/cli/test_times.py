"""All of each thread's time, memory and storage I/O, against what workloads measure themselves."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest
from counting_harness import (needs_paranoid_2, needs_perf, needs_root, release, run, started, sums,
                              total, waiting, watching)
from harness import HWTOP, NOBODY, hwtop, public_copies, state_of, tsv, wait_until, workload

MS = 1000000
MIB = 1 << 20
STATES = ["user_time", "system_time", "queue_time", "wait_time"]
KINDS = {"mutex": "wait_lock", "sleep": "wait_sleep", "pipe": "wait_io", "poll": "wait_poll",
         "child": "wait_child"}
USERS = [pytest.param([], "perf", marks=needs_perf, id="self"),
         pytest.param([], "bpf", id="bpf"),
         pytest.param(NOBODY, "perf", marks=needs_paranoid_2, id="nobody")]
WITHOUT_PERF = pytest.param([workload("without_perf")], "perf", id="proc")


def stat(*args, prefix=(), program=HWTOP, **options):
    """The rows, and what the command printed."""
    done = run(*prefix, program, "stat", *args, **options)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("hwtop: ")]
    return tsv("\n".join(lines)), done


def totals(rows):
    return {row["event"]: row for row in rows if row["scope"] == "total"}


def by_id(rows, event):
    return sums(rows, event, "thread", "id")


@pytest.mark.parametrize("prefix, backend", USERS, indirect=["backend"])
def test_the_parts_add_up_to_the_life_of_each_thread_that_ends(prefix, backend):
    with public_copies(HWTOP, workload("waits")) as folder:
        folder.chmod(0o777)
        rows, done = stat(backend, "-e", ",".join(STATES), "--per-thread", "--", "./waits", 400, 4,
                          prefix=prefix, program=folder / "hwtop", cwd=folder)
    duration = float(rows[0]["time"]) * 1e9
    parts = {event: by_id(rows, event) for event in STATES}
    measured = [line.split() for line in done.stdout.splitlines()]
    assert len(measured) == 10
    if "states are sampled" in done.stderr:  # hwtop was held up until the log overflowed
        assert totals(rows)["wait_time"]["status"] == "scaled"
        return
    lives = sum(int(life) for _, _, life, _, _ in measured)
    assert sum(sum(part.values()) for part in parts.values()) >= 0.98 * lives
    for name, tid, life, ran, waited in measured:
        mine = [row for row in rows if row["id"] == tid]
        if not mine:
            continue  # hwtop was held up throughout, so it is among the short-lived
        assert 0.98 * int(life) <= sum(part[tid] for part in parts.values()) <= 1.02 * duration
        # What a thread ran after its last look is an estimate, and a rough one if it blocks often.
        share = 0.75 if name == "fsync" else 0.98
        assert parts["user_time"][tid] + parts["system_time"][tid] >= share * int(ran) - 10 * MS
        if name in KINDS:
            assert parts["wait_time"][tid] >= 0.98 * int(waited) - 10 * MS, name
    # Four threads on one CPU: while they overlap, all but one are queued.
    spinners = [line for line in measured if line[0] == "spin"]
    assert int(totals(rows)["queue_time"]["value"]) >= \
        sum(int(life) - int(ran) for _, _, life, ran, _ in spinners) / 2


@needs_perf
def test_a_slow_exit_on_a_busy_cpu_leaves_the_waits_as_they_were():
    script = "import os, time; x = b'x' * (400 << 20); [time.sleep(0.005) for _ in range(10)]; " \
             "os._exit(0)"
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with started(*pinned, workload("loop"), 10 ** 15):
        rows, _ = stat("-e", "wait_time", "--", *pinned, sys.executable, "-c", script)
    # A sleep is shorter where it was preempted between reading the clock and blocking.
    assert int(rows[0]["value"]) >= 40 * MS


@needs_perf
def test_record_has_the_waits_of_a_process_that_long_had_none(backend):
    script = "import os, time\nwhile time.process_time() < 0.5: pass\n" \
             "print(os.getpid()); [time.sleep(0.005) for _ in range(10)]"
    done = hwtop("record", "-o", "run", backend, "-e", "queue_time,wait_time", "--",
                 "sh", "-c", '"$@"; :', "sh", sys.executable, "-c", script)
    rows = tsv(hwtop("convert", "--totals", "run").stdout)
    assert by_id(rows, "wait_time")[done.stdout.strip()] >= 40 * MS


# Each thread sleeps often beside one that spins on its CPU, and prints the scheduler's sums.
BRIEF_SLEEPERS = """
import os, subprocess, sys, threading, time
def live():
    for _ in range(10):
        time.sleep(0.0005)
    print(threading.get_native_id(), open("/proc/thread-self/schedstat").read(), end="")
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with subprocess.Popen([sys.argv[1], str(10 ** 15)]) as spinner:
    for _ in range(20):
        thread = threading.Thread(target=live)
        thread.start()
        thread.join()
    spinner.kill()
"""


@pytest.mark.parametrize("command", [["stat", "--per-thread", "--record"], ["record", "-o"]])
def test_under_bpf_a_thread_that_ends_leaves_the_schedulers_sums(command, bpf):
    done = hwtop(*command, "run", bpf, "-e", ",".join(STATES), "-I", 3_600_000, "--",
                 sys.executable, "-c", BRIEF_SLEEPERS, workload("loop"))
    rows = tsv(hwtop("convert", "--totals", "run").stdout)
    parts = {event: by_id(rows, event) for event in STATES}
    measured = [line.split() for line in done.stdout.splitlines()]
    assert len(measured) == 20
    # A look may find one woken, and the last may not have had its last switch by the end.
    exact = {row["id"] for row in rows if (row["event"], row["status"]) == ("queue_time", "exact")}
    checked = [line for line in measured if line[0] in exact]
    assert len(checked) >= 15
    for tid, ran, queued, _ in checked:
        assert parts["user_time"][tid] + parts["system_time"][tid] >= int(ran)
        assert parts["queue_time"][tid] >= 0.98 * int(queued) - MS / 10
        assert parts["wait_time"][tid] >= 4 * MS


@pytest.mark.parametrize("prefix, backend", [*USERS, WITHOUT_PERF], indirect=["backend"])
def test_a_wait_in_progress_is_counted_by_its_kind(prefix, backend, monkeypatch):
    with public_copies(HWTOP, workload("waits")) as folder:
        folder.chmod(0o777)
        monkeypatch.chdir(folder)
        with waiting(folder / "waits", 100000, prefix=prefix) as target:
            release(target)

            def calls():
                return {(task / "comm").read_text().strip(): (task / "wchan").read_text()
                        for task in Path(f"/proc/{target.pid}/task").iterdir()}

            wanted = {"mutex": "futex", "sleep": "nanosleep", "pipe": "pipe", "poll": "poll",
                      "child": "wait", "waits": "nanosleep"}
            wait_until(lambda: all(part in calls().get(name, "") for name, part in wanted.items()))
            rows = tsv(run(*prefix, folder / "hwtop", "-b", "-p", target.pid, "-s", "time", "-I",
                           100, "-n", 3, "--per-thread", backend).stdout)
    duration = float(rows[-1]["time"]) * 1e9
    waited = sums(rows, "wait_time", "thread")
    for name, kind in KINDS.items():
        assert waited[name] >= 0.98 * duration, name
        assert sums(rows, kind, "thread")[name] == waited[name]
        assert {row["status"] for row in rows if (row["name"], row["event"]) == (name, kind)} == \
            {"scaled"}
    for kind in KINDS.values():
        assert sums(rows, kind, "thread")["fsync"] == 0 or kind == "wait_lock"


@needs_perf
def test_short_lived_processes_have_their_time_in_the_total():
    rows, _ = stat("-e", ",".join(STATES), "--", "sh", "-c",
                   "for i in 1 2 3 4 5 6 7 8 9 10; do sleep 0.02; done")
    found = totals(rows)
    duration = float(rows[0]["time"]) * 1e9
    # The shell lives throughout, and each sleep lives 20 ms beside it.
    assert sum(int(found[event]["value"]) for event in STATES) >= 2 * 200 * MS
    assert sum(int(found[event]["value"]) for event in STATES) <= 2.04 * duration + 20 * MS
    assert int(found["wait_time"]["value"]) >= 0.98 * 200 * MS


def test_without_the_log_threads_that_came_and_went_are_not_passed_over():
    rows, _ = stat("-e", "queue_time,wait_time", "--", workload("churn"), 500, 10,
                   prefix=[workload("without_perf")])
    assert {row["status"] for row in rows} == {"scaled"}


def test_without_the_log_a_row_that_no_look_found_is_no_exact_zero():
    script = "import threading, time\nfor _ in range(30):\n" \
             "    thread = threading.Thread(target=time.sleep, args=[0.04])\n" \
             "    thread.start(); thread.join()"
    rows, _ = stat("--per-thread", "-e", "wait_time", "--", sys.executable, "-c", script,
                   prefix=[workload("without_perf")])
    assert len(rows) > 2 and not [row for row in rows if row["value"] == "0" and
                                  row["status"] == "exact"]


@needs_perf
def test_a_row_has_all_that_its_thread_ran_before_a_slow_exit():
    script = "import os, time; x = b'x' * (200 << 20); " \
             "print(os.getpid(), time.thread_time_ns(), flush=True); os._exit(0)"
    rows, done = stat("--per-thread", "-I", 20, "--totals", "-e", ",".join(STATES), "--", "sh",
                      "-c", '"$@"; ' * 8, "sh", sys.executable, "-c", script)
    user, system = by_id(rows, "user_time"), by_id(rows, "system_time")
    exact = {row["id"] for row in rows if (row["event"], row["status"]) == ("wait_time", "exact")}
    measured = [line.split() for line in done.stdout.splitlines()]
    assert len(measured) == 8
    for pid, ran in measured:
        assert pid not in exact or user[pid] + system[pid] >= int(ran) - MS


@needs_root
def test_a_frozen_process_is_blocked_and_not_queued(backend):
    group = Path(f"/sys/fs/cgroup/freezer/hwtop-test-{os.getpid()}")
    with contextlib.ExitStack() as cleanup:
        try:
            group.mkdir()
        except OSError:
            pytest.skip("needs the freezer of cgroup v1")
        cleanup.callback(group.rmdir)
        target = cleanup.enter_context(waiting("threads", 1))
        (group / "cgroup.procs").write_text(str(target.pid))
        cleanup.callback((group / "freezer.state").write_text, "THAWED")
        (group / "freezer.state").write_text("FROZEN")
        wait_until(lambda: (group / "freezer.state").read_text() == "FROZEN\n")
        rows = tsv(hwtop("-b", "-p", target.pid, "-e", "wait_time,queue_time", "-I", 20, "-n", 1,
                         backend).stdout)
    assert total(rows, "queue_time") == 0 < total(rows, "wait_time")


def test_a_stopped_process_waits_for_something_else(backend):
    with started("sleep", 100) as target:
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(target.pid) == "T")
        rows = tsv(hwtop("-b", "-p", target.pid, "-e", "wait_time,wait_other", "-I", 20,
                         "-n", 1, backend).stdout)
    assert rows[0]["value"] == rows[1]["value"] != "0"


@pytest.mark.parametrize("options", [[], ["--no-children"]])
def test_a_commands_times_and_peak_are_those_of_its_resource_usage(options):
    script = ("import os, resource; held = bytearray(b'x') * (60 << 20); del held; "
              "used = resource.getrusage(0); print(used[0] + used[1], used[2], flush=True); "
              "os._exit(0)")
    rows, done = stat("-e", "user_time,system_time,peak_rss,mib=peak_rss/1048576", *options, "--",
                      sys.executable, "-c", script)
    seconds, peak = done.stdout.split()
    found = totals(rows)
    assert int(found["user_time"]["value"]) + int(found["system_time"]["value"]) >= \
        float(seconds) * 1e9 - (50 if options else 1) * MS
    assert int(found["peak_rss"]["value"]) == pytest.approx(int(peak) << 10, abs=2 * MIB)
    assert found["peak_rss"]["status"] == "exact"
    assert found["peak_rss"]["rate"] == found["mib"]["rate"] == ""


def test_a_small_programs_peak_is_not_that_of_hwtop():
    rows, done = stat("-e", "peak_rss", "--", "grep", "VmHWM", "/proc/self/status")
    own = int(done.stdout.split()[1]) << 10
    assert rows[0]["value"] == "" or int(rows[0]["value"]) < own + MIB // 2


@needs_root
def test_a_user_of_many_groups_has_the_same_memory():
    """They are listed before it in /proc/PID/status, and take more than a page."""
    groups = ",".join(map(str, range(10**9, 10**9 + 1000)))
    with started("setpriv", "--groups", groups, "sh", "-c", "echo; read x") as target:
        target.stdout.readline()
        rows = tsv(hwtop("stat", "-p", target.pid, "-e", "rss", "-I", 20, "-n", 1, "--format",
                         "tsv", "-o", "-").stdout)
        with open(f"/proc/{target.pid}/status") as file:
            own = int(file.read().split("VmRSS:")[1].split()[0]) << 10
    assert int(rows[0]["value"]) == pytest.approx(own, rel=0.2)


def test_written_bytes_are_those_of_the_kernels_account(tmp_path):
    script = ("import os; os.write(os.open('out', os.O_WRONLY | os.O_CREAT), bytes(1 << 20)); "
              "print(open('/proc/self/io').read().split()[11], flush=True); os._exit(0)")
    rows, done = stat("-e", "write_bytes", "--", sys.executable, "-Bc", script, cwd=tmp_path)
    assert (rows[0]["value"], rows[0]["status"]) == (done.stdout.strip(), "exact")


def test_levels_are_never_added_up_over_time_or_threads(tmp_path):
    script = ("import sys, threading; threading.Thread(target=threading.Event().wait).start(); "
              "print('ready', flush=True); input(); held = bytearray(b'x') * (64 << 20); input(); "
              "del held; input()")
    recording = tmp_path / "levels.hwtop"
    with started(sys.executable, "-c", script) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "rss,peak_rss", "-I", 20, "--per-thread",
                      "--per-process", "--record", recording) as watch:
            for is_high in (True, False):
                release(target)
                watch.until(lambda row, is_high=is_high: row["event"] == "rss" and
                            (int(row["value"]) > 64 * MIB) == is_high)
            watch.process.terminate()
            text = "".join(watch.lines) + watch.process.stdout.read()
            watch.process.wait()
    rows = tsv(text)
    levels = [int(row["value"]) for row in rows if row["event"] == "rss"]
    peak = max(int(row["value"]) for row in rows if row["event"] == "peak_rss")
    assert 64 * MIB < max(levels) <= peak + MIB < 128 * MIB
    assert {row["rate"] for row in rows} == {""}
    (tmp_path / "levels.tsv").write_text(text)
    for file in (recording, tmp_path / "levels.tsv"):
        compared = {row["event"]: row for row in tsv(hwtop("diff", file, file).stdout)}
        assert int(compared["peak_rss"]["a"]) == peak
        assert min(levels) < float(compared["rss"]["a"]) < max(levels)


@contextlib.contextmanager
def limited_cgroup():
    """A cgroup inside one that has a hundredth of a CPU."""
    for root, file, limit in (("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "1000"),
                              ("/sys/fs/cgroup", "cpu.max", "1000 100000")):
        outer = Path(root, f"hwtop-test-{os.getpid()}")
        with contextlib.ExitStack() as cleanup:
            try:
                if not Path(root, "cgroup.procs").exists():
                    continue
                for folder in (outer, outer / "inner"):
                    folder.mkdir()
                    cleanup.callback(folder.rmdir)
                (outer / file).write_text(limit)
            except OSError:
                continue
            yield outer
            return
    pytest.skip("may not make a cgroup with a CPU limit")


@needs_root
def test_a_cpu_limit_above_the_targets_cgroup_is_told():
    with limited_cgroup() as outer, \
            started("sh", "-c", "echo; while :; do :; done") as target:
        target.stdout.readline()
        (outer / "inner/cgroup.procs").write_text(str(target.pid))
        with watching("-p", target.pid, "-e", "throttled_time,queue_time,wait_time", "-I",
                      50) as watch:
            watch.until(lambda row: row["event"] == "throttled_time" and int(row["value"]) > 0)
            assert f"throttled by the CPU limit in {outer}/cpu." in watch.process.stderr.readline()
            for _ in range(4):
                watch.until(lambda row: row["event"] == "wait_time")
            rows = tsv("".join(watch.lines))
    # Its stay in the queue is counted while it goes on.
    assert sums(rows, "queue_time", "total")[""] >= 0.8 * float(rows[-1]["time"]) * 1e9
    assert sums(rows, "wait_time", "total")[""] == 0
