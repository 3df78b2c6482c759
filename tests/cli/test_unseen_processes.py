"""A total is exact only where it lacks no privileged program and no orphan."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from counting_harness import (needs_paranoid_2, needs_perf, needs_root, notices, release, run,
                              started, total, watching)
from harness import HWTOP, NOBODY, public_copies, state_of, tsv, wait_until, workload

CLOSED = [workload("without_perf")]
# The system's own, which an ordinary user can run. The last of so many threads runs each line.
THREADS = ["/usr/bin/python3", "-S", "-c", """
import os, sys, threading, time
def obey():
    print(flush=True)
    for line in sys.stdin:
        exec(line, globals())
        print(flush=True)
    os._exit(0)
def churn(count):
    for _ in range(count):
        thread = threading.Thread()
        thread.start()
        thread.join()
for _ in range(int(sys.argv[1])):
    threading.Thread(target=time.sleep, args=[999]).start()
last = threading.Thread(target=obey)
last.start()
last.join()
"""]


@pytest.fixture(scope="module")
def public():
    names = ["fork_storm", "churn", "touch_pages", "unwaited_child"]
    with public_copies(HWTOP, *map(workload, names)) as folder:
        shutil.copy(folder / "touch_pages", folder / "unreadable")
        (folder / "unreadable").chmod(0o711)
        yield folder


def tell(target, line):
    target.stdin.write(line + "\n")
    target.stdin.flush()
    answer = target.stdout.readline()
    assert answer
    return answer


def statuses(rows):
    return {row["status"] for row in rows}


@needs_paranoid_2
@pytest.mark.parametrize("before", ["./fork_storm 2500", "./churn 4000",
                                    "for i in $(seq 1500); do (:); done"])
@pytest.mark.parametrize("program, status", [("unreadable", "scaled"), ("touch_pages", "exact")])
def test_a_privileged_program_is_noticed_after_many_forks(public, before, program, status):
    done = run(*NOBODY, public / "hwtop", "stat", "-e", "faults", "--", "sh", "-c",
               f"{before}; ./{program} 1; true", cwd=public)
    assert statuses(tsv(done.stderr)) == {status}
    assert ("does not count unreadable" in done.stderr) == (status == "scaled")


def watch_as_nobody(public, target):
    return watching("-p", target.pid, "-e", "faults", "-I", 60000, prefix=NOBODY,
                    program=public / "hwtop")


@needs_paranoid_2
@pytest.mark.parametrize("threads, line, status", [
    (0, "os.system('./unreadable 1')", "scaled"),
    (0, "os.system('./touch_pages 1')", "exact"),
    (300, "os.system('./unreadable 1')", "scaled"),
    (300, "os.wait() if os.fork() else os._exit(0)", "exact"),
    (0, "churn(4000); os.system('./unreadable 1')", "scaled"),
    (0, "churn(4000)", "exact")])
def test_a_privileged_program_of_any_thread_is_noticed(public, threads, line, status):
    with started(*NOBODY, *THREADS, threads, cwd=public) as target:
        target.stdout.readline()
        with watch_as_nobody(public, target) as watch:
            tell(target, line)
            target.stdin.close()
            assert statuses(watch.finish()) == {status}
    assert ("setuid or privileged" in watch.notices) == (status == "scaled")


@needs_paranoid_2
def test_after_an_exec_that_was_not_logged_every_thread_has_the_log(public):
    with started(*NOBODY, *THREADS, 300, cwd=public) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults", "-I", 20, prefix=NOBODY,
                      program=public / "hwtop") as watch:
            tell(target, "os.system('true')")
            watch.until(lambda row: row["status"] == "scaled")
            tell(target, "os.system('./unreadable 1')")
            target.stdin.close()
            watch.finish()
    assert "does not count unreadable" in watch.notices


@needs_paranoid_2
def test_a_privileged_program_that_the_full_log_lost_is_not_exact(public):
    script = "echo; read go; for i in $(seq 40000); do printf x >/proc/self/comm; done; " \
        "./unreadable 1; true"
    with started("taskset", "-c", min(os.sched_getaffinity(0)), *NOBODY, "sh", "-c", script,
                 cwd=public) as target:
        target.stdout.readline()
        with watch_as_nobody(public, target) as watch:
            watch.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(watch.process.pid) == "T")
            release(target)
            wait_until(lambda: state_of(target.pid) == "Z")
            watch.process.send_signal(signal.SIGCONT)
            assert statuses(watch.finish()) == {"scaled"}
    assert "did not see" in watch.notices


@needs_paranoid_2
def test_a_privileged_descendant_from_before_the_attach_is_not_exact(public):
    script = "./unreadable --wait 1000; ./touch_pages 1"
    with started(*NOBODY, "sh", "-c", script, cwd=public) as target:
        target.stdout.readline()
        with watch_as_nobody(public, target) as watch:
            release(target)
            assert statuses(watch.finish()) == {"scaled"}


@needs_paranoid_2
def test_a_creator_without_a_log_is_not_exact_in_its_last_interval(public):
    with started(*NOBODY, *THREADS, 300, cwd=public) as target:
        target.stdout.readline()
        creator = tell(target, "print(threading.get_native_id(), end='')").strip()
        with watching("-p", target.pid, "-e", "faults", "-I", 200, "--per-thread",
                      prefix=["prlimit", "--nofile=400", *NOBODY],
                      program=public / "hwtop") as watch:
            tell(target, "b'x' * (1 << 20)")
            watch.until(lambda row: row["id"] == creator and row["value"] != "0")
            tell(target, "t = threading.Thread(target=lambda: b'x' * (16 << 20)); t.start(); "
                 "t.join(); os._exit(print(flush=True) or 0)")
            rows = [row for row in watch.finish() if row["id"] == creator and row["value"] != "0"]
    assert rows and "exact" not in statuses(rows) and "too few file descriptors" in watch.notices


@needs_paranoid_2
def test_the_exec_of_a_thread_without_a_log_ends_the_main_threads_row(public):
    """The first process takes all the locked memory."""
    with started(*NOBODY, *THREADS, 100 * os.cpu_count(), cwd=public) as first, \
            started(*NOBODY, *THREADS, 0, cwd=public) as target:
        first.stdout.readline()
        target.stdout.readline()
        with watching("-p", f"{first.pid},{target.pid}", "-e", "faults", "-I", 10, "--per-thread",
                      prefix=["prlimit", "--memlock=0", *NOBODY],
                      program=public / "hwtop") as watch:
            tell(target, "os.execl('./touch_pages', 'touch_pages', '--wait', '5000')")
            watch.until(lambda row: (row["id"], row["name"]) == (str(target.pid), "touch_pages"))
            release(target)
            first.stdin.close()
            rows = [row for row in watch.finish() if row["id"] == str(target.pid) and row["value"]]
    assert sum(int(row["value"]) for row in rows) == pytest.approx(5000, abs=100)


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", 'sleep 0.3; exec "$@"', "sh"]])
def test_without_logs_an_exec_before_the_first_thread_ends_no_row(wrapper):
    script = "import threading, time; threading.Thread(target=time.sleep, args=[0.7]).start()"
    rows = tsv(run(*CLOSED, HWTOP, "stat", "--per-process", "-I", 250, "--totals", "-e", "faults",
                   "--", *wrapper, "/usr/bin/python3", "-c", script + "; time.sleep(0.7)").stderr)
    command, *others = (row for row in rows if row["scope"] == "process")
    assert command["name"] == "python3" and command["id"] not in [row["id"] for row in others]


def test_without_logs_a_command_of_one_interval_has_its_own_name():
    rows = tsv(run(*CLOSED, HWTOP, "stat", "--per-thread", "-e", "faults", "--",
                   workload("touch_pages"), 100).stderr)
    assert [row["name"] for row in rows if row["id"]] == ["touch_pages"]


def test_a_slow_exit_gets_no_second_row():
    script = "import os; x = b'x' * (200 << 20); os._exit(0)"
    rows = tsv(run(HWTOP, "stat", "--backend", "proc", "--per-process", "-I", 2, "--totals", "-e",
                   "faults", "--", "sh", "-c", 'while sleep 0; do :; done & "$@"; "$@"; kill $!',
                   "sh", sys.executable, "-c", script).stderr)
    pids = [row["id"] for row in rows if row["scope"] == "process"]
    assert len(pids) == len(set(pids)) > 0


DAEMON = "setsid -f sh -c 'echo $$ >daemon; exec sleep 60' >&- 2>&- <&-; " \
    "until grep -qs sleep /proc/$(cat daemon 2>&-)/comm; do sleep 0.01; done"


@pytest.fixture
def daemon(tmp_path):
    """The file in which DAEMON notes its PID. That process is ended after the test."""
    path = tmp_path / "daemon"
    yield path
    os.kill(int(path.read_text()), signal.SIGKILL)


@pytest.mark.parametrize("prefix", [pytest.param([], marks=needs_perf), CLOSED])
def test_an_orphan_with_a_new_name_of_any_thread_is_named(prefix, daemon):
    with started(sys.executable, *THREADS[1:], 40) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults", "-I", 60000, prefix=prefix) as watch:
            tell(target, f"os.system({DAEMON!r})")
            target.stdin.close()
            rows = watch.finish()
    assert f"live on: {'probably ' * bool(prefix)}sleep {int(daemon.read_text())}" in watch.notices
    assert prefix or statuses(rows) == {"exact"}


def faults_from_proc(script):
    """Attaches to a shell in a PID namespace, where no stranger comes or goes. hwtop is stopped
    while the script runs, and the shell outlives it."""
    if run("unshare", "-pf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make a PID namespace")
    Path("script").write_text(f"echo >ready; read -r _ <go; {script}; echo >ready; read -r _ <go")
    init = """mkfifo rows go ready; sh script & target=$!; read -r _ <ready
        "$@" -b -p $target -e faults -I 60000 >rows & monitor=$!
        exec 3<rows; read -r header <&3; echo "$header"
        kill -STOP $monitor; echo >go; read -r _ <ready
        kill -TERM $monitor; kill -CONT $monitor
        while IFS= read -r row <&3; do echo "$row"; done"""
    return run("unshare", "-pf", "--mount-proc", "bash", "-c", init, "-", *CLOSED, HWTOP)


@needs_root
@pytest.mark.parametrize("script", [
    "({pages} --wait 5000 <>go2 >ready2 &); read -r _ <ready2",
    "({pages} 5000 & echo $! >pid); read -r pid <pid; while [ -e /proc/$pid ]; do :; done"],
    ids=["lives", "ended"])
def test_proc_does_not_call_exact_what_lacks_an_orphan(script):
    os.mkfifo("go2")
    os.mkfifo("ready2")
    done = faults_from_proc(script.format(pages=workload("touch_pages")))
    assert statuses(tsv(done.stdout)) == {"scaled"} and "may lack an orphan" in done.stderr


@needs_root
def test_proc_counts_the_faults_of_a_shell_loop_but_cannot_tell_that_none_is_missing():
    done = faults_from_proc(f"for i in 1 2 3 4 5; do {workload('touch_pages')} 5000; done")
    [row] = tsv(done.stdout)
    assert int(row["value"]) == pytest.approx(25000, rel=0.05) and row["status"] == "scaled"


@needs_root
def test_proc_counts_exactly_where_no_process_has_come_and_gone():
    done = faults_from_proc("x=x; while [ ${#x} -lt 1000000 ]; do x=$x$x; done")
    assert total(tsv(done.stdout), "faults") > 200
    assert len(notices(done.stderr)) == 1


@pytest.mark.parametrize("prefix, event", [
    (CLOSED, "faults"), pytest.param(NOBODY, "cs", marks=needs_paranoid_2)])
def test_proc_does_not_call_exact_what_lacks_a_child_under_sa_nocldwait(public, prefix, event):
    program = public / "unwaited_child"
    done = run(*prefix, public / "hwtop", "stat", "-e", f"task-clock,{event}", "--", program, 1000)
    assert tsv(done.stderr)[1]["status"] in {"scaled", "denied"}
    with started(*prefix, program, "--wait", 1000) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", f"task-clock,{event}", "-I", 60000, prefix=prefix,
                      program=public / "hwtop") as watch:
            release(target)
            assert watch.finish()[1]["status"] in {"scaled", "denied"}


def test_proc_does_not_call_exact_what_lacks_an_ignored_child():
    script = "import os, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.system('true')"
    done = run(*CLOSED, HWTOP, "stat", "-e", "faults", "--", sys.executable, "-c", script)
    assert statuses(tsv(done.stderr)) == {"scaled"} and "not waited for" in done.stderr
