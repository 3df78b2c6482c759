"""Totals of processes, threads and commands, against workloads with known counts."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from counting_harness import (HAS_PMU, WORD, count_attached, limit_descriptors, needs_perf,
                              needs_root, notices, release, run, started, switches_of, total,
                              waiting, watching, with_tracefs)
from harness import HWTOP, hwtop, tsv, workload

pytestmark = needs_perf
EIGHT = "task-clock,cpu-clock,faults,minor-faults,major-faults,cs,migrations,alignment-faults"


def stat(events, *command, options=()):
    return tsv(hwtop("stat", "-e", events, *options, "--", *command).stderr)


def test_attached_page_faults_are_exact(backend):
    rows = count_attached("touch_pages", [20000], backend, "-e", "faults")
    assert total(rows, "faults") == pytest.approx(20000, abs=10)


def test_context_switches_of_two_threads(backend):
    with waiting("ping_pong", 10000) as target, \
            watching("-p", target.pid, backend, "-e", "cs") as watch:
        target.stdin.close()
        assert total(watch.finish(), "cs") == switches_of(target.stdout.read())


def test_a_command_is_counted_from_its_exec_as_perf_does(backend):
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    command = [workload("touch_pages"), 1000]
    theirs = run("perf", "stat", "-x,", "-e", "faults", *command).stderr.split(",")[0]
    assert total(stat("faults", *command, options=[backend]), "faults") == \
        pytest.approx(int(theirs), abs=8)


def test_a_tracepoint_counts_each_system_call():
    done = with_tracefs(HWTOP, "stat", "-e", "syscalls:sys_enter_getpgid,faults", "--",
                        workload("syscalls"), 12345)
    assert total(tsv(done.stderr), "syscalls:sys_enter_getpgid") == 12345


def test_short_lived_threads_lose_nothing_between_quick_reads():
    rows = count_attached("churn", [1000, 200], "-e", EIGHT, "-I", 1)
    assert total(rows, "faults", ("exact", "scaled", "starved")) == pytest.approx(200000, rel=0.01)


@pytest.mark.parametrize("main_ends", [0, 1])
def test_children_present_and_future_count_even_without_a_main_thread(main_ends, backend):
    rows = count_attached("family", [10000, main_ends], backend, "-e", "faults")
    assert total(rows, "faults") == pytest.approx(50000, rel=0.01)


def test_no_children_keeps_later_threads(backend):
    rows = count_attached("family", [10000], backend, "-e", "faults", "--no-children")
    assert total(rows, "faults") == pytest.approx(20000, rel=0.01)


def other_thread(process):
    return max(map(int, os.listdir(f"/proc/{process.pid}/task")), key=lambda t: t != process.pid)


def test_a_thread_is_counted_alone_until_it_ends():
    with waiting("family", 10000) as target, \
            watching("-t", other_thread(target), "-e", "faults") as watch:
        target.stdin.close()
        assert total(watch.finish(), "faults") == pytest.approx(10000, rel=0.01)


def test_a_thread_given_as_a_process_stands_for_it_and_is_not_counted_twice(backend):
    with waiting("family", 10000) as target, \
            watching("-p", f"{other_thread(target)},{target.pid}", backend,
                     "-e", "faults") as watch:
        target.stdin.close()
        assert total(watch.finish(), "faults") == pytest.approx(50000, rel=0.01)
        assert f"its process {target.pid} is counted" in watch.notices


def test_several_processes_are_counted_until_the_last_ends(backend):
    with waiting("touch_pages", 3000) as first, waiting("touch_pages", 5000) as second, \
            watching("-p", f"{first.pid},{second.pid}", backend, "-e", "faults",
                     "-I", 10) as watch:
        release(first)
        first.wait()
        watch.until(lambda row: row["value"] != "0")
        release(second)
        assert total(watch.finish(), "faults") == pytest.approx(8000, abs=20)


def test_forty_attaches_succeed_under_churn():
    with started(workload("churn"), 0, 1) as target:
        for _ in range(40):
            done = hwtop("stat", "-p", target.pid, "--backend=perf", "-e", EIGHT, "-I", 5, "-n", 1)
            assert not done.stderr and {row["status"] for row in tsv(done.stdout)} == {"exact"}


@pytest.mark.parametrize("period_us, shape", [(200, 0), (200, 1), (30, 2)])
def test_threads_born_during_the_attach_count_exactly_once(period_us, shape):
    for _ in range(int(os.environ.get("HWTOP_ATTACH_ROUNDS", 4))):
        with waiting("latecomers", period_us, shape) as target, \
                watching("-p", target.pid, "-e", f"{WORD},{EIGHT}") as watch:
            release(target)
            rows = watch.finish()
            assert total(rows, WORD) == int(target.stdout.read())
            assert total(rows, "task-clock") > 0 and not watch.notices


def test_the_end_is_noticed_long_before_the_interval_is_over(backend):
    rows = count_attached("touch_pages", [1000], backend, "-e", "faults", "-I", 3_600_000)
    assert len(rows) == 1 and total(rows, "faults") >= 1000


def test_a_sleeper_reads_an_exact_zero_and_loses_nothing_when_it_wakes(backend):
    with waiting("touch_pages", 5000) as target, \
            watching("-p", target.pid, backend, "-e", "faults", "-I", 2) as watch:
        for _ in range(10):
            watch.until(lambda row: (row["value"], row["status"]) == ("0", "exact"))
        release(target)
        assert total(watch.finish(), "faults") == pytest.approx(5000, abs=10)


def test_a_child_is_counted_while_its_parent_sleeps():
    script = f"echo; read -r _; {workload('touch_pages')} --wait 5000; read -r _"
    with started("sh", "-c", script) as target:
        target.stdout.readline()
        with watching("-p", target.pid, "-e", "faults", "-I", 2) as watch:
            release(target)
            assert target.stdout.readline() == "ready\n"
            target.send_signal(signal.SIGSTOP)
            watch.until(lambda row: row["value"] != "0")
            for _ in range(10):
                watch.until(lambda row: row["value"] == "0")
            release(target)
            watch.until(lambda row: total(tsv("".join(watch.lines)), "faults") > 5000)


def test_the_fifth_breakpoint_is_starved_and_passes_count_it():
    events = [f"mem:{0x10000000 + 8 * word:#x}:w:u" for word in range(5)]
    command = ["--", workload("watched_writes"), 1000, 5]
    done = hwtop("stat", "-e", ",".join(events), *command)
    assert sorted((row["status"], row["value"]) for row in tsv(done.stderr)) == \
        [("exact", "1000")] * 4 + [("starved", "")]
    assert len(notices(done.stderr)) == 1 and "--passes" in done.stderr
    rows = tsv(hwtop("stat", "--passes", "-e", ",".join(events), *command).stderr)
    assert [total(rows, event) for event in events] == [1000] * 5


def test_switches_are_the_kernels(backend):
    done = hwtop("stat", "-e", "cs:k,cs:u", backend, "--", workload("ping_pong"), 5000)
    rows = tsv(done.stderr)
    assert total(rows, "cs:k") == switches_of(done.stdout) and rows[0]["domain"] == "k"
    assert (rows[1]["status"], rows[1]["value"]) == ("unsupported", "")


@pytest.mark.parametrize("event", ["faults:h", "faults:G", "mem:0x10000000:w:h", "migrations:uh",
                                   "task-clock:u", "cpu-clock:k", "task-clock:H", "cs:G"])
def test_a_modifier_that_the_kernel_ignores_gives_no_number(event):
    done = hwtop("stat", "-e", f"{event},faults:HI", "--", "true")
    assert [row["status"] for row in tsv(done.stderr)] == ["unsupported", "exact"]
    assert f"cannot count {event}: " in done.stderr


def test_a_formula_has_the_domains_that_its_events_share():
    assert stat("x=faults:u/task-clock", "true")[0]["domain"] == "u"


@pytest.mark.skipif(HAS_PMU, reason="this machine has a PMU")
def test_without_a_pmu_one_line_says_so():
    done = hwtop("stat", "--", "true")
    assert [row["event"] for row in tsv(done.stderr)] == \
        ["cpus_busy", "page-faults", "context-switches", "cpu-migrations"]
    assert len(notices(done.stderr)) == 1 and "--simulate" in done.stderr
    done = hwtop("stat", "-e", "cycles,faults,instructions", "--", "true")
    assert [row["status"] for row in tsv(done.stderr)] == ["unsupported", "exact", "unsupported"]
    assert len(notices(done.stderr)) == 1 and "cycles, instructions: " in done.stderr


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 20000, reason="low hard limit")
def test_two_thousand_threads_fit_twenty_thousand_descriptors(backend):
    with waiting("threads", 2000) as target:
        done = hwtop("stat", "-p", target.pid, backend, "-e", EIGHT, "-I", 1, "-n", 1,
                     **limit_descriptors(256, 20000))
    assert not done.stderr and {row["status"] for row in tsv(done.stdout)} == {"exact"}


def test_the_hard_descriptor_limit_is_named_with_the_need():
    with waiting("threads", 100) as target:
        done = hwtop("stat", "-p", target.pid, "--backend=perf", "-e", EIGHT, status=1,
                     **limit_descriptors(64, 200))
    assert "the limit is 200 and the events alone take 800" in done.stderr


def test_a_command_gets_the_limit_signals_and_descriptors_that_hwtop_was_given():
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, 999))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status",
                     "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        assert hwtop("stat", "--", *command, preexec_fn=prepare).stdout == \
            run(*command, preexec_fn=prepare).stdout


@pytest.mark.parametrize("command, status, words", [
    (["no-such-command"], 127, "command not found"), (["/dev/null"], 126, "Permission denied"),
    (["sh", "-c", "exit 7"], 7, "page-faults"), (["sh", "-c", "kill -9 $$"], 137, "page-faults")])
def test_the_status_is_the_commands(command, status, words):
    assert words in hwtop("stat", "--", *command, status=status).stderr


def test_a_command_does_not_run_when_an_event_is_misspelt():
    hwtop("stat", "-e", "fualts", "--", "touch", "ran", status=2)
    assert not Path("ran").exists()


@needs_root
@pytest.mark.parametrize("prefix", [[], [workload("without_perf")]])
def test_a_reused_pid_is_not_taken_for_the_old_process(prefix):
    script = f"""
        mkfifo rows; sleep 999 & old=$!; sleep 999 & other=$!
        "$@" -b -p $old,$other -e faults --per-thread -I 5 >rows & monitor=$!
        exec 3<rows; read -r header <&3; echo "$header"
        kill -STOP $monitor; kill $old; wait $old; sleep 0.02
        echo $((old - 1)) >/proc/sys/kernel/ns_last_pid
        {workload("churn")} 0 5000 & [ $! = $old ] || exit 9
        kill -CONT $monitor
        head -n 100 <&3"""
    if run("unshare", "-pf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make a PID namespace")
    rows = tsv(run("unshare", "-pf", "--mount-proc", "sh", "-c", script, "-", *prefix,
                   HWTOP).stdout)
    assert "churn" not in {row["name"] for row in rows}
    assert sum(int(row["value"] or 0) for row in rows) < 1000
