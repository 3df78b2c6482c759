"""Counting as an ordinary user, with perf_event closed, and when the kernel refuses."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from counting_harness import (needs_paranoid_2, needs_perf, needs_root, notices,
                              passes_in_own_pid_namespace, release, run, started, switches_of,
                              total, waiting, watching)
from harness import HWTOP, NOBODY, hwtop, public_copies, tsv, wait_until, workload

CLOSED = [workload("without_perf")]
MAN_PAGE_ERRORS = ("E2BIG EACCES EBADF EBUSY EFAULT EINTR EINVAL EMFILE ENODEV ENOENT ENOSPC "
                   "ENOSYS EOPNOTSUPP EOVERFLOW EPERM ESRCH ENFILE ENOMEM").split()


@pytest.fixture(scope="module")
def public():
    with public_copies(HWTOP, *map(workload, ["ping_pong", "churn", "touch_pages"])) as folder:
        yield folder


def stat_as_nobody(public, *args, status=0):
    return run(*NOBODY, public / "hwtop", "stat", *args, status=status, cwd="/")


def test_a_process_that_does_not_exist():
    unused = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert f"no such process or thread: {unused}" in hwtop("stat", "-p", unused, status=1).stderr


def test_a_zombie():
    with started("true") as target:
        wait_until(lambda: ") Z" in Path(f"/proc/{target.pid}/stat").read_text())
        assert "has already ended" in hwtop("stat", "-p", target.pid, status=1).stderr


@needs_paranoid_2
def test_another_users_process(public):
    done = stat_as_nobody(public, "-p", os.getpid(), status=1)
    assert "belongs to another user" in done.stderr and "sudo" in done.stderr


@needs_paranoid_2
def test_whole_cpus_name_the_paranoid_level(public):
    assert "sysctl kernel.perf_event_paranoid=0" in stat_as_nobody(public, "-a", status=1).stderr


@needs_paranoid_2
def test_a_user_gets_user_mode_and_true_switches(public):
    done = stat_as_nobody(public, "-e", "faults,cs,task-clock,faults:k,cgroup-switches", "--",
                          public / "ping_pong", 10000)
    rows = tsv(done.stderr)
    assert [(row["status"], row["domain"]) for row in rows] == \
        [("exact", "u"), ("exact", "ukh"), ("exact", "ukh"), ("denied", ""), ("denied", "")]
    assert total(rows, "cs") == switches_of(done.stdout)
    assert len(notices(done.stderr)) == 1
    assert "faults:k, cgroup-switches: " in done.stderr and "paranoid=1" in done.stderr


@needs_paranoid_2
def test_switches_of_threads_that_were_never_seen_are_not_called_exact(public):
    with waiting(public / "churn", 0, 100, prefix=NOBODY) as target:
        release(target)
        rows = tsv(stat_as_nobody(public, "-p", target.pid, "-e", "cs,faults", "-I", 200,
                                  "-n", 2).stdout)
    assert rows[0]["status"] in ("denied", "scaled") and rows[1]["status"] == "exact"


@needs_root
@pytest.mark.parametrize("through_shell", [False, True])
def test_a_setuid_exec_is_denied_rather_than_zero(public, through_shell):
    program = public / "setuid"
    shutil.copy(public / "touch_pages", program)
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("mounted nosuid")
    shell = ["sh", "-c", 'exec "$@"', "-"] if through_shell else []
    done = hwtop("stat", "-e", "faults", "--", *shell, program, 50000)
    assert tsv(done.stderr)[0]["status"] == "denied" and "setuid" in done.stderr


@needs_paranoid_2
@pytest.mark.parametrize("script, status",
                         [(None, "denied"), ('exec "$@"', "denied"), ('"$@"; true', "scaled")])
@pytest.mark.parametrize("mode", [0o4755, 0o711])
def test_a_short_privileged_program_is_never_exact(public, script, status, mode):
    program = public / "privileged"
    shutil.copy(public / "touch_pages", program)
    program.chmod(mode)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("mounted nosuid")
    shell = ["sh", "-c", script, "-"] if script else []
    done = run(*NOBODY, public / "hwtop", "stat", "-e", "faults", "--", *shell, program, 1)
    row, = tsv(done.stderr)
    assert row["status"] == status and "setuid or privileged" in done.stderr
    assert status == "denied" or float(row["coverage"]) < 1


@needs_paranoid_2
def test_a_privileged_descendant_has_no_number_in_its_own_row(public):
    program = public / "unreadable"
    shutil.copy(public / "touch_pages", program)
    program.chmod(0o711)
    script = f"echo; read go; (read go; exec {program} 1); true"
    with started(*NOBODY, "sh", "-c", script) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults", "-I", 20, "--per-process", prefix=NOBODY,
                      program=public / "hwtop") as watch:
            release(target)
            child = watch.until(lambda row: row["id"] not in ("", str(target.pid)))["id"]
            release(target)
            rows = watch.finish()
    assert "denied" in {row["status"] for row in rows if row["id"] == child}
    assert "denied" not in {row["status"] for row in rows if row["id"] != child}


@needs_paranoid_2
def test_an_ordinary_users_thread_keeps_its_switches_when_it_ends():
    with public_copies(HWTOP, workload("late_threads")) as folder:
        done = run(*NOBODY, folder / "hwtop", "stat", "--per-thread", "-e", "cs,migrations", "--",
                   folder / "late_threads", 1, 0, 9000)
    switches, migrations = [row for row in tsv(done.stderr) if row["name"] == "late"]
    # A sleep may be over before the thread has left its CPU, and others may take the CPU from it.
    assert 8900 < int(switches["value"]) <= total(tsv(done.stderr), "cs")
    assert int(switches["value"]) > 0.99 * total(tsv(done.stderr), "cs")
    assert migrations["status"] != "exact"


def test_closed_a_command_is_counted_through_threads_and_children():
    script = f"{workload('ping_pong')} 10000; {workload('churn')} 20 5000; true"
    done = run(*CLOSED, HWTOP, "stat", "-e", "faults,cs,task-clock,alignment-faults", "--",
               "sh", "-c", script)
    rows = tsv(done.stderr)
    assert total(rows, "faults", ["scaled"]) == pytest.approx(100000, rel=0.01)
    assert total(rows, "cs", ["scaled"]) == pytest.approx(int(done.stdout), rel=0.05)
    assert total(rows, "task-clock", ["scaled"]) > 1e7 and rows[3]["status"] == "denied"
    assert len(notices(done.stderr)) == 2 and "seccomp" in done.stderr
    assert "a child that is not waited for" in done.stderr


@pytest.mark.parametrize("options, faults", [([], 50000), (["--no-children"], 20000)])
def test_closed_an_attached_family_counts_each_fault_once(options, faults, request):
    if not options and passes_in_own_pid_namespace(request):
        return
    with waiting("family", 10000) as target, \
            watching("-p", target.pid, "-e", "faults", "-I", 2, *options, prefix=CLOSED) as watch:
        target.stdin.close()
        assert total(watch.finish(), "faults") == pytest.approx(faults, rel=0.01)
        assert "counting from /proc" in watch.notices


def test_closed_a_target_that_vanishes_is_not_exact():
    script = f"{workload('touch_pages')} --wait 5000 <&3 & echo $! >&2; wait"
    with started("sh", "-c", f"exec 3<&0; {script}") as shell:
        pid = shell.stderr.readline().strip()
        shell.stdout.readline()
        with watching("-p", pid, "-e", "faults", "-I", 100000, prefix=CLOSED) as watch:
            release(shell)
            row = watch.finish()[-1]
    assert row["status"] != "exact" or int(row["value"]) >= 5000
    assert row["value"] != "0"


@needs_perf
@pytest.mark.parametrize("only_target", [[], ["-o"]])
@pytest.mark.parametrize("name", MAN_PAGE_ERRORS)
def test_each_errno_gives_a_status_or_an_error(name, only_target):
    done = run(*CLOSED, "-e", getattr(errno, name), *only_target, HWTOP, "stat", "-e",
               "alignment-faults,faults", "--", workload("touch_pages"), 1000, status=None)
    # Any process that comes and goes meanwhile may be a child that /proc has no counts of.
    assert len([line for line in notices(done.stderr) if "may lack" not in line]) == 1, done.stderr
    if done.returncode == 0:
        refused, faults = tsv(done.stderr)
        assert refused["status"] in ("unsupported", "denied", "starved") and not refused["value"]
        assert not faults["value"] or int(faults["value"]) >= 1000
    else:
        assert done.returncode == 1
        assert name in ("EMFILE", "ENFILE", "ENOMEM") or only_target


@needs_perf
@pytest.mark.parametrize("only_target", [[], ["-o"]])
@pytest.mark.parametrize("name", MAN_PAGE_ERRORS)
def test_each_errno_stops_hot_before_the_command_runs(name, only_target, tmp_path):
    done = run(*CLOSED, "-e", getattr(errno, name), *only_target, HWTOP, "hot", "--",
               "touch", tmp_path / "ran", status=1)
    assert len(done.stderr.splitlines()) == len(notices(done.stderr)) == 1, done.stderr
    assert not done.stdout and not (tmp_path / "ran").exists()


@needs_perf
@pytest.mark.parametrize("target", ["-p", "-a"])
@pytest.mark.parametrize("name", MAN_PAGE_ERRORS)
def test_each_errno_stops_hot_on_a_running_target(name, target):
    with started("sleep", "60") as sleeper:
        done = run(*CLOSED, "-e", getattr(errno, name), "-o", HWTOP, "hot", target,
                   *[sleeper.pid] * (target == "-p"), status=1)
    assert len(done.stderr.splitlines()) == len(notices(done.stderr)) == 1, done.stderr
    assert not done.stdout
