"""What only the BPF back end does, and --backend. The counting tests cover what both do."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import recording_format as fmt
from counting_harness import (WORD, count_attached, limit_descriptors, needs_paranoid_2, needs_root,
                              notices, release, run, started, sums, total, waiting, watching)
from harness import (HWTOP, NOBODY, hwtop, public_copies, skip_after_missed_run, tsv, wait_until,
                     workload)

SPARE_SLOTS = 16384


def rows_of(rows, scope):
    return [row for row in rows if row["scope"] == scope]


def test_every_thread_has_an_exact_row_however_short_its_life(bpf):
    done = hwtop("stat", bpf, "--per-thread", "-e", "faults,cs,task-clock", "--",
                 workload("churn"), 100, 37)
    rows = tsv(done.stderr)
    assert {row["status"] for row in rows} == {"exact"} and not notices(done.stderr)
    main, *later = (int(row["value"]) for row in rows_of(rows, "thread")
                    if row["event"] == "faults")
    # A thread also touches its stack, and the first ones some code.
    assert len(later) == 100 and 37 <= min(later) and sorted(later)[-20] <= 40
    assert main + sum(later) == total(rows, "faults")
    assert all(int(row["value"]) > 0 for row in rows if row["event"] == "task-clock")


def test_faults_are_those_of_perf_event_to_the_count(bpf):
    """mlock takes faults that /proc counts and the event does not."""
    script = "import ctypes, os; print(flush=True); input(); ctypes.CDLL(None).mlockall(1); " \
             "b'x' * (1 << 20); print(flush=True); input()"
    events = ["faults", "minor-faults", "major-faults", "faults:u", "faults:k"]
    with started("/usr/bin/python3", "-c", script) as target:
        target.stdout.readline()
        wait_until(lambda: "pipe_read" in Path(f"/proc/{target.pid}/wchan").read_text())
        with watching(bpf, "-p", target.pid, "-e", ",".join(events), "-I", 10) as ours, \
                watching("--backend=perf", "-p", target.pid, "-e", ",".join(events), "-I", 10) \
                as theirs:
            release(target)
            target.stdout.readline()
            wait_until(lambda: "pipe_read" in Path(f"/proc/{target.pid}/wchan").read_text())
            target.kill()
            counts = [[total(rows, event) for event in events]
                      for rows in (ours.finish(), theirs.finish())]
    assert counts[0] == counts[1] and counts[0][0] > 0


def test_a_thread_that_never_sleeps_is_counted_as_it_runs(bpf):
    with started(workload("loop"), 10 ** 15) as target, \
            watching(bpf, "-p", target.pid, "-e", "task-clock,cs", "-I", 1) as watch:
        def ran_without_a_switch(row):
            return row["event"] == "cs" and row["value"] == "0" and \
                tsv(watch.lines[0] + watch.lines[-2])[0]["value"] != "0"
        if len(os.sched_getaffinity(0)) < 2:
            pytest.skip("hwtop would switch it out")
        cpus = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(target.pid, cpus[:1])
        os.sched_setaffinity(watch.process.pid, cpus[1:])
        watch.until(ran_without_a_switch)


def test_a_thread_that_calls_exec_keeps_its_row(bpf):
    rows = tsv(hwtop("stat", bpf, "--per-thread", "--per-process", "-e", "faults", "--",
                     workload("thread_exec"), workload("touch_pages"), 3000).stderr)
    process, = rows_of(rows, "process")
    threads = sums(rows_of(rows, "thread")[-1:], "faults", "thread")
    assert len(rows_of(rows, "thread")) == 2 and threads["touch_pages"] >= 3000
    assert process["name"] == "touch_pages" and {row["status"] for row in rows} == {"exact"}


def test_an_orphan_is_counted_and_named(bpf):
    script = f"echo; read -r _; ({workload('touch_pages')} 4000; echo; exec sleep 999) & read -r _"
    with started("sh", "-c", script, start_new_session=True) as target:
        try:
            target.stdout.readline()
            with watching(bpf, "-p", target.pid, "-e", "faults") as watch:
                release(target)
                target.stdout.readline()
                release(target)
                assert total(watch.finish(), "faults") >= 4000
        finally:
            os.killpg(target.pid, signal.SIGKILL)
    assert re.search(r"its descendants live on: (sh|sleep) \d+$", watch.notices)


@pytest.mark.parametrize("inside", ["hwtop", "target"])
def test_ids_are_those_of_hwtops_pid_namespace(bpf, inside):
    private = ["unshare", "-pf", "--mount-proc"]
    if run(*private, "true", status=None).returncode:
        pytest.skip("cannot make a PID namespace")
    done = run(*(private if inside == "hwtop" else []), HWTOP, "stat", bpf, "--per-process", "-e",
               "faults", "--", *(private if inside == "target" else []), "sh", "-c",
               f"echo $$; exec {workload('touch_pages')} 2000")
    skip_after_missed_run(done.stderr)
    row = tsv(done.stderr)[-1]
    assert row["name"] == "touch_pages" and int(row["value"]) >= 2000
    assert (row["id"] == done.stdout.strip()) == (inside == "hwtop")


def test_a_full_map_is_reported_and_loses_nothing(bpf):
    """hwtop is stopped, so it frees no slot."""
    threads = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1]) + SPARE_SLOTS + 2000
    with waiting("churn", threads, 1) as target, \
            watching(bpf, "-p", target.pid, "--per-thread", "-e", "faults", "-I", 10) as watch:
        watch.process.send_signal(signal.SIGSTOP)
        release(target)
        target.wait()
        watch.process.send_signal(signal.SIGCONT)
        rows = tsv("".join(watch.lines) + watch.process.stdout.read())
        assert "threads was full" in watch.process.stderr.read()
    by_name = sums(rows, "faults", "thread")
    counted = total(rows, "faults", ("exact", "scaled", "starved"))
    assert by_name["(short-lived)"] > 0 and sum(by_name.values()) == counted
    assert counted >= threads or any(row["status"] != "exact" for row in rows_of(rows, "total"))


def test_slots_are_used_again(bpf):
    rows = count_attached("churn", [300, 3], bpf, "--per-thread", "-e", "faults", "-I", 2)
    by_id = sums(rows, "faults", "thread", "id")
    assert "" not in by_id and len(by_id) == 301 and min(list(by_id.values())[1:]) >= 3


def is_loaded(program_id):
    return subprocess.run([workload("bpf_program"), program_id], check=False).returncode == 0


@needs_root
def test_nothing_stays_in_the_kernel_after_sigkill(bpf):
    with waiting("touch_pages", 1) as target, \
            watching(bpf, "-p", target.pid, "-e", "faults", "-I", 10) as watch:
        ids = {match for info in Path(f"/proc/{watch.process.pid}/fdinfo").iterdir()
               for match in re.findall(r"prog_id:\s*(\d+)", info.read_text())}
        assert len(ids) == 5 and all(map(is_loaded, ids))
        watch.process.kill()
        wait_until(lambda: not any(map(is_loaded, ids)))


def test_descriptors_do_not_grow_with_threads(bpf):
    limit = 64 + 2 * os.cpu_count()
    with waiting("threads", 1200) as target:
        done = hwtop("stat", bpf, "-p", target.pid, "--per-thread", "-e", "faults,migrations,cs",
                     "-I", 1, "-n", 1, **limit_descriptors(limit, limit))
    rows = tsv(done.stdout)
    assert not done.stderr and {row["status"] for row in rows} == {"exact"}
    assert len(rows_of(rows, "thread")) == 3 * 1200


def opened(watch, kind):
    """How many of hwtop's descriptors are of that kind."""
    return run("ls", "-l", f"/proc/{watch.process.pid}/fd", status=None).stdout.count(kind)


def skip_above_switch_rate(most):
    switches = int(re.search(r"ctxt (\d+)", Path("/proc/stat").read_text())[1])
    if switches > most * time.clock_gettime(time.CLOCK_BOOTTIME):
        pytest.skip("this machine switches so much that BPF may cost more")


@pytest.mark.parametrize("threads, limit, is_chosen", [
    (3, 1000, False), (100, 150, True), (5000, 15000, True)])
def test_it_is_chosen_where_perf_event_costs_more_or_cannot_fit(bpf, threads, limit, is_chosen):
    if threads == 5000:
        skip_above_switch_rate(250_000)
    with waiting("threads", threads) as target, \
            watching("-p", target.pid, "-e", "faults,cs", "-I", 3_600_000,
                     prefix=["prlimit", f"--nofile={limit}"]) as watch:
        assert (opened(watch, "bpf") > 0) == is_chosen
        assert opened(watch, "perf_event") < 64 + 4 * os.cpu_count()


def records_with_bpf(*target):
    """A recording has its first interval only once its back end has started."""
    path = Path("file")
    with subprocess.Popen([HWTOP, "record", "-o", path, "-I", "10", *map(str, target)]) as recorder:
        try:
            wait_until(lambda: path.exists() and "F" in fmt.record_types(path.read_bytes()))
            # The kernel's symbols take a program too, but nothing else takes a link.
            return "bpf_link" in run("ls", "-l", f"/proc/{recorder.pid}/fd", status=None).stdout
        finally:
            recorder.terminate()


@pytest.mark.parametrize("options, is_chosen", [
    ([], True), (["--no-children"], False), (["--backend=perf"], False)])
def test_record_takes_a_command_for_a_build(bpf, options, is_chosen):
    skip_above_switch_rate(20_000)
    assert records_with_bpf(*options, "--", "sleep", 1000) == is_chosen


@pytest.mark.parametrize("script, is_chosen", [
    ("echo; read a", False), ("env true; echo; read a", True), ("sh -c 'echo; read a'; :", True)])
def test_record_takes_a_process_with_children_for_a_build(bpf, script, is_chosen):
    skip_above_switch_rate(20_000)
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        assert records_with_bpf("-p", target.pid) == is_chosen


@needs_paranoid_2
def test_without_root_many_threads_keep_what_one_did_last():
    """/proc would be cheaper, and would lose it."""
    with public_copies(HWTOP, workload("threads"), workload("touch_pages")) as folder, \
            waiting(folder / "threads", 1000, prefix=NOBODY) as crowd, \
            waiting(folder / "touch_pages", 5000, prefix=NOBODY) as target, \
            watching("-p", f"{target.pid},{crowd.pid}", "-e", "faults", "-I", 3_600_000,
                     prefix=NOBODY, program=folder / "hwtop") as watch:
        release(target)
        target.wait()
        crowd.kill()
        rows = watch.finish()
    assert total(rows, "faults") == pytest.approx(5000, abs=50)


def test_what_it_cannot_count_stays_with_perf_event(bpf):
    done = hwtop("stat", bpf, "-e", f"faults,{WORD}:u", "--", workload("watched_writes"), 777)
    assert total(tsv(done.stderr), f"{WORD}:u") == 777
    assert "BPF cannot count mem:0x10000000:w:u, so perf_event counts all" in done.stderr


@needs_root
def test_an_ordinary_user_who_asks_for_it_is_told_why_not(bpf):
    with public_copies(HWTOP) as folder:
        done = run(*NOBODY, folder / "hwtop", "stat", bpf, "--", "echo", "ran", status=1)
    assert "needs root, or CAP_BPF and CAP_PERFMON" in done.stderr and not done.stdout


def test_proc_alone_counts_when_asked():
    done = hwtop("stat", "--backend", "proc", "-e", f"faults,{WORD}", "--",
                 workload("touch_pages"), 5000)
    rows = tsv(done.stderr)
    assert total(rows, "faults", ["exact", "scaled"]) == pytest.approx(5000, abs=200)
    assert rows[1]["status"] == "denied"
    assert "--backend proc leaves perf_event unused" in done.stderr


@pytest.mark.parametrize("args, words", [
    (["--backend", "ebpf", "--", "true"], "takes bpf, perf or proc"),
    (["--backend", "BPF", "-a"], "only perf_event counts CPUs"),
    (["--backend", "bpf", "-t", 1], "BPF counts whole processes")])
def test_wrong_usage(args, words):
    assert words in hwtop("stat", *args, status=2).stderr
