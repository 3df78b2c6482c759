"""hwtop hot with counters that are read at each sample, and on whole CPUs in place of threads."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, state_of, tsv, wait_until, workload
from sampling import PARANOID, hot, needs_root, needs_samples, result, sampling, waiting

pytestmark = needs_samples
RATIOS = workload("ratios")
TURNS = "mem:0x10000000:w:u"
WRITES = "mem:0x10000008:w:u"
CPUS = sorted(os.sched_getaffinity(0))
LINUX = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
needs_inherited_reads = pytest.mark.skipif(LINUX < (6, 12), reason="needs Linux 6.12")


def values(rows, column):
    return {row["symbol"]: row[column] for row in rows if row["symbol"].endswith("_per_turn")}


def per_function(one, three):
    return {"one_per_turn": str(one), "three_per_turn": str(three)}


@needs_inherited_reads
def test_each_function_has_its_own_counts_and_ratio():
    rows = hot("-e", f"{TURNS},{WRITES},faults,twice=2*faults", "--", RATIOS, 200)
    assert list(rows[0])[4:] == [WRITES, "faults", "twice"]
    assert values(rows, "samples") == per_function(200, 200)
    assert values(rows, WRITES) == values(rows, "faults") == per_function(200, 600)
    assert values(rows, "twice") == per_function(400, 1200)


@needs_inherited_reads
def test_processes_that_share_cpus_keep_their_counts_apart():
    rows = hot("-e", f"{TURNS},{WRITES}", "--", "sh", "-c",
               'for n in 1 2 3 4; do "$0" 300 100000 & done; wait', RATIOS)
    assert values(rows, WRITES) == per_function(1200, 3600)


@needs_inherited_reads
def test_totals_are_of_the_sums_with_callees():
    rows = hot("-g", "-e", f"{TURNS},{WRITES}", "--", "taskset", "-c", CPUS[0], RATIOS, 50)
    assert values(rows, f"total_{WRITES}") == per_function(50, 150)
    assert next(row[WRITES] for row in rows if row["symbol"] == "main") == ""


@needs_inherited_reads
@pytest.mark.parametrize("args, words", [
    ((5,), "too few samples"), ((100, 0, 2), "other code runs between")])
def test_a_value_that_would_mislead_is_empty_and_says_why(args, words):
    done = hwtop("hot", "-e", f"{TURNS},{WRITES}", "-o", "rows", "--", RATIOS, *args)
    assert values(tsv(Path("rows").read_text()), WRITES) == per_function("", "")
    assert f"{WRITES} is left empty: {words}" in done.stderr


def test_one_thread_needs_no_inheritance_and_a_row_may_lack_a_value():
    with waiting(RATIOS, "--wait", 100) as target:
        with sampling("-e", f"{TURNS},faults,x=faults/(faults-faults),y=faults/duration_time",
                      "-t", target.pid) as sampler:
            target.stdin.close()
            text, said = sampler.communicate()
    assert values(tsv(text), "faults") == per_function(100, 300)
    assert values(tsv(text), "x") == values(tsv(text), "y") == per_function("", "")
    assert "x is left empty: nothing to divide by" in said and "wall time" in said


def test_what_was_counted_while_samples_were_lost_goes_to_no_function():
    """The ring fills in the first function, and has room again in the second."""
    turns = 4000
    with waiting("taskset", "-c", CPUS[0], RATIOS, "--wait", turns, 200000) as target:
        with sampling("-g", "-e", f"{TURNS},{WRITES}", "-t", target.pid) as sampler:
            sampler.send_signal(signal.SIGSTOP)
            target.stdin.close()
            pages = Path(f"/proc/{target.pid}/statm")
            start = int(pages.read_text().split()[1])
            while 0 < int(pages.read_text().split()[1]) < start + 1.5 * turns:
                os.sched_yield()
            sampler.send_signal(signal.SIGCONT)
            text, said = sampler.communicate()
    assert "were lost" in said
    rows = {row["symbol"]: row for row in tsv(text)}
    count = sum(int(row["samples"]) for row in tsv(text))
    for symbol, per_turn in per_function(1, 3).items():
        if rows.get(symbol, {}).get(f"total_{WRITES}"):
            taken = round(float(rows[symbol]["total"]) * count)
            assert int(rows[symbol][f"total_{WRITES}"]) == int(per_turn) * taken


@needs_root
def test_on_whole_cpus_a_function_gets_nothing_of_other_programs():
    """The bystander sleeps between its faults. A loop of forks on the same CPU can keep the target
    from running for minutes."""
    pinned = ["taskset", "-c", str(CPUS[0])]
    with subprocess.Popen([*pinned, workload("paced_faults"), "200"]) as bystander:
        try:
            rows = hot("-a", "-e", f"{TURNS},faults:u,cs", "--", *pinned, RATIOS, 300, 300000)
        finally:
            bystander.kill()
    assert values(rows, "faults:u") == per_function(300, 900)
    assert values(rows, "cs") == per_function("", "")


LIMIT = 64 + 4 * os.cpu_count()
# More threads than descriptors. Then a child, a late thread's child and an exec each write.
FAMILY = f"""
import os, subprocess, sys, threading
for _ in range({LIMIT}):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
subprocess.run([sys.argv[1], "500"])
late = threading.Thread(target=subprocess.run, args=([sys.argv[1], "200"],))
late.start()
late.join()
os.execv(sys.argv[1], [sys.argv[1], "30"])
"""


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, LIMIT))


@needs_root
@pytest.mark.parametrize("options, expected", [((), 730), (("--no-children",), 30)])
def test_many_threads_are_sampled_on_whole_cpus_without_bystanders(options, expected):
    with waiting(sys.executable, "-c", FAMILY, workload("watched_writes")) as target:
        with sampling("-e", TURNS, "-p", target.pid, *options,
                      preexec_fn=limit_descriptors) as sampler:
            sampler.send_signal(signal.SIGSTOP)  # so that it closes none while they are listed
            wait_until(lambda: all(state_of(tid) == "T"
                                   for tid in os.listdir(f"/proc/{sampler.pid}/task")))
            links = [os.readlink(fd) for fd in Path(f"/proc/{sampler.pid}/fd").iterdir()]
            sampler.send_signal(signal.SIGCONT)
            assert links.count("anon_inode:[perf_event]") < LIMIT / 2
            subprocess.run([RATIOS, "100"], check=True)
            target.stdin.close()
            rows = result(sampler)
    assert [(row["symbol"], int(row["samples"])) for row in rows] == [("main", expected)]


@needs_root
def test_without_the_right_to_whole_cpus_it_says_what_is_short():
    if int(PARANOID.read_text()) not in (1, 2):
        pytest.skip("needs perf_event_paranoid at 1 or 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        own, threads = (shutil.copy(path, folder) for path in (HWTOP, workload("threads")))
        with waiting(threads, "--wait", LIMIT, user=65534, cwd="/") as target:
            done = subprocess.run([own, "hot", "-n", "1", "-p", str(target.pid)], user=65534,
                                  cwd="/", env={}, capture_output=True, text=True, check=False,
                                  preexec_fn=limit_descriptors)
    assert done.returncode == 1
    assert f"the limit is {LIMIT}" in done.stderr and "Whole CPUs need few" in done.stderr
