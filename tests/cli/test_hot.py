"""hwtop hot: events, targets and shares."""

import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, wait_until, workload
from sampling import (LONE_USER, PARANOID, assert_split, attached, hot, needs_root, needs_samples,
                      result, samples, sampling, share, waiting)

pytestmark = needs_samples
SPLIT = workload("split")
FAULTS = (SPLIT, 10, 1, 10)  # 300 page faults in one function, and 100 in the other


def split_samples(rows):
    return samples(rows, "three_quarters"), samples(rows, "one_quarter")


def test_three_quarters_and_one_quarter():
    rows = hot("--", SPLIT, 600)
    assert list(rows[0]) == ["share", "samples", "symbol", "object"]
    assert (rows[0]["symbol"], rows[0]["object"]) == ("three_quarters", str(SPLIT.resolve()))
    assert_split(rows)
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_shares_agree_with_perf_record():
    subprocess.run(["perf", "record", "-qN", "-e", "cpu-clock", SPLIT, "600"], check=True)
    report = subprocess.run(["perf", "report", "--stdio", "--sort", "symbol"], check=True,
                            capture_output=True, text=True).stdout
    rows = hot("-e", "cpu-clock", "--", SPLIT, 600)
    for symbol in ("three_quarters", "one_quarter"):
        theirs = float(re.search(rf"([\d.]+)% +\[\.\] {symbol}", report)[1]) / 100
        assert share(rows, symbol) == pytest.approx(theirs, abs=0.03)


def test_each_page_fault_is_a_sample():
    assert split_samples(hot("-e", "page-faults", "--", *FAULTS)) == (300, 100)


def test_a_period_thins_the_samples_and_keeps_the_shares():
    rows = hot("-e", "faults", "--period", 7, "--", SPLIT, 100, 1, 100)
    assert sum(split_samples(rows)) == pytest.approx(40000 / 7, rel=0.01)
    assert_split(rows)


def test_a_clock_can_be_sampled_in_user_mode_alone():
    rows = hot("-e", "cpu-clock:u", "--", SPLIT, 100, 1000, 200)
    assert rows and "[kernel]" not in {row["object"] for row in rows}


def test_a_breakpoint():
    rows = hot("-e", "mem:0x10000000:w:u", "--", workload("watched_writes"), 500)
    assert [(row["symbol"], row["samples"]) for row in rows] == [("main", "500")]


@needs_root
def test_the_kernels_functions_have_names():
    rows = [row for row in hot("-e", "cpu-clock", "--", SPLIT, 100, 1, 200)
            if row["object"] == "[kernel]"]
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    assert len(rows) > 5 and {row["symbol"] for row in rows[:5]} <= known


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_attaching(option):
    with waiting(SPLIT, "--wait", *FAULTS[1:]) as target:
        assert split_samples(attached(target, "-e", "faults", option, target.pid)) == (300, 100)


@pytest.mark.parametrize("period_us, shape", [(200, 0), (200, 1), (30, 2)])
def test_threads_born_during_the_attach_are_sampled_exactly_once(period_us, shape):
    for _ in range(int(os.environ.get("HWTOP_ATTACH_ROUNDS", 4))):
        with waiting(workload("latecomers"), "--wait", period_us, shape) as target:
            rows = attached(target, "-e", "mem:0x10000000:w:u", "-p", target.pid)
            assert sum(int(row["samples"]) for row in rows) == int(target.stdout.read())


@pytest.mark.parametrize("options, expected", [((), (600, 200)), (("--no-children",), (0, 0))])
def test_children_present_and_future(options, expected):
    script = '"$0" --wait 10 1 10; "$0" 10 1 10; true'
    with waiting("sh", "-c", script, SPLIT) as target:
        rows = attached(target, "-e", "faults", "-p", target.pid, *options)
    assert split_samples(rows) == expected


@needs_root
def test_one_cpu_names_what_was_started_on_another():
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    with sampling("-e", "faults", "-C", last) as sampler:
        with waiting("taskset", "-c", first, SPLIT, "--wait", *FAULTS[1:]) as target:
            os.sched_setaffinity(target.pid, {last})
            sampler.send_signal(signal.SIGSTOP)
            target.communicate()
        sampler.send_signal(signal.SIGINT)
        sampler.send_signal(signal.SIGCONT)
        assert split_samples(result(sampler)) == (300, 100)


@needs_root
def test_all_cpus_for_as_long_as_a_command_runs():
    assert split_samples(hot("-a", "-e", "faults", "--", *FAULTS)) == (300, 100)


@needs_root
def test_a_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    try:
        group = Path(tempfile.mkdtemp(dir=next(m[1] for m in mounts if m[2] == "cgroup2")))
    except (OSError, StopIteration):
        pytest.skip("needs to make a cgroup")
    try:
        script = f'"$@"; echo $$ >{group}/cgroup.procs; "$@"'
        done = hwtop("hot", "-G", group, "-e", "faults", "--", "sh", "-c", script, "sh", *FAULTS,
                     status=None)
    finally:
        group.rmdir()
    if "no perf_event controller" in done.stderr:
        pytest.skip("needs the perf_event controller")
    assert split_samples(tsv(done.stderr)) == (300, 100)


def test_a_count_of_intervals_ends_it_and_the_target_runs_on():
    with waiting(SPLIT, "--wait", 1) as target:
        done = hwtop("hot", "-p", target.pid, "-n", 2, "-I", 10)
        assert done.stdout == "share\tsamples\tsymbol\tobject\n" and "no samples" in done.stderr
        assert target.poll() is None


def test_lost_samples_are_counted_even_at_the_end():
    with waiting(SPLIT, "--wait", 100, 1, 750) as target:
        os.sched_setaffinity(target.pid, {min(os.sched_getaffinity(0))})
        with sampling("-e", "faults", "-p", target.pid) as sampler:
            sampler.send_signal(signal.SIGSTOP)
            target.communicate()
            sampler.send_signal(signal.SIGCONT)
            text, complaints = sampler.communicate()
    lost = int(re.search(r"(\d+) samples were lost", complaints)[1])
    assert lost + sum(split_samples(tsv(text))) == pytest.approx(300000, abs=100)


def test_threads_too_brief_for_a_sample_are_told_of():
    done = hwtop("hot", "-e", "faults", "--period", 100, "--", workload("churn"), 200, 50)
    assert re.search(r"the samples miss \d+% of faults", done.stderr)
    few = hwtop("hot", "-e", "faults", "--period", 500, "--", workload("churn"), 200, 50)
    assert "the samples miss" in few.stderr
    assert "miss" not in hwtop("hot", "-e", "faults", "--period", 3, "--", *FAULTS).stderr


def test_the_commands_status_and_output_are_its_own():
    done = hwtop("hot", "-o", "out", "--", "sh", "-c", "echo mine; exit 7", status=7)
    assert done.stdout == "mine\n" and Path("out").read_text().startswith("share\t")
    hwtop("hot", "--", "./absent", status=127)


def test_a_signal_reaches_the_command_and_the_ranking_is_printed():
    with sampling("-e", "faults", "--", "sh", "-c", '"$@"; : >done; exec sleep 60', "sh",
                  *FAULTS) as sampler:
        wait_until(Path("done").exists)
        sampler.terminate()
        assert split_samples(tsv(sampler.communicate()[1])) == (300, 100)
        assert sampler.returncode == 128 + signal.SIGTERM


def test_a_table_for_people():
    text = hwtop("hot", "--format", "table", "-e", "faults", "--", SPLIT, 100, 1, 100).stderr
    assert re.search(r"^ 7\d\.\d % +30000  split +three_quarters$", text, re.MULTILINE)


@pytest.mark.parametrize("args, words", [
    (("-e", "page-fault"), "did you mean page-faults"),
    (("-e", "duration_time"), "counts no event"),
    (("--period", 0), "from 1 up"),
    (("--period", 2**63), "at most"),
    (("--format", "prometheus"), "is a table"),
    (("--simulate", "--period", 5), "does not go with -c"),
])
def test_mistakes_launch_nothing(args, words):
    assert words in hwtop("hot", *args, "--", "touch", "ran", status=2).stderr
    assert not Path("ran").exists()


def test_a_target_is_needed():
    assert "give -p PID" in hwtop("hot", status=2).stderr
    assert "no such process" in hwtop("hot", "-p", 2**31 - 1, status=1).stderr


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
def test_a_simulation_is_ranked_and_marked():
    done = hwtop("hot", "--simulate", "--", SPLIT, 10)
    assert "hwtop: simulated" in done.stderr
    assert_split(tsv(done.stderr))


@needs_root
def test_an_ordinary_user_with_no_locked_memory_of_their_own():
    if int(PARANOID.read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program, split = (shutil.copy(path, folder) for path in (HWTOP, SPLIT))

        def run(*args):
            return subprocess.run(
                [program, "hot", *map(str, args)], user=LONE_USER, group=65534, extra_groups=[],
                cwd=folder, capture_output=True, text=True, check=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))).stderr

        text = run("--", split, 600)
        assert_split(tsv(text))
        assert "user mode only: perf_event_paranoid is 2" in text
        assert split_samples(tsv(run("-e", "faults", "--", split, *FAULTS[1:]))) == (300, 100)
        assert "forbids counting in the kernel" in run("-e", "cs", "--", "true")
        assert "forbids counting whole CPUs" in run("-a")
        assert "belongs to another user" in run("-p", os.getpid())
