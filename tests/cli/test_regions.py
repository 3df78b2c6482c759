"""Regions and marks of hwtop.h, against counts that the programs fix."""

import os
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from counting_harness import limit_descriptors, notices, release, started, total, waiting, watching
from harness import HWTOP, ROOT, hwtop, public_copies, tsv, wait_until, workload

WRITES = "mem:0x10000000:w:u"
(TWO_THREADS, LOOPS, FORKS, UNBALANCED, PHASES, REUSES_DESCRIPTORS, RUNS_OUT, SANDBOX, SERVES,
 MANY_THREADS, STAYS, MARKS_WITHIN) = range(12)
AS_NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"


def by_region(rows, event, statuses=("exact",)):
    result = Counter()
    for row in rows:
        if row["scope"] == "region" and row["event"] == event:
            assert row["status"] in statuses, row
            result[row["name"]] += int(row["value"])
    return dict(result)


def stat(*numbers, event=WRITES, options=("--per-region",), **more):
    done = hwtop("stat", *options, "-e", event, "--", workload("regions"), *numbers, **more)
    return tsv(done.stderr), "\n".join(notices(done.stderr))


def serve(target):
    """Returns how many descriptors it then has."""
    release(target)
    return int(target.stdout.readline())


def test_nested_regions_of_two_threads_are_exact():
    rows, said = stat(TWO_THREADS, 200, 10, event="page-faults",
                      options=("--per-region", "--per-thread"))
    assert by_region(rows, "page-faults") == {"outer": 4400, "outer/inner": 4000}
    assert by_region(rows, "calls") == {"outer": 400, "outer/inner": 400}
    assert total(rows, "calls") == 800 and "marker" not in said
    calls = [int(row["value"]) for row in rows
             if row["scope"] == "thread" and row["event"] == "calls"]
    assert calls[0] == 400 and sum(calls) == 800


def test_short_intervals_add_up():
    rows = tsv(hwtop("-b", "-I", 1, "--per-region", "-e", "page-faults", "--", workload("regions"),
                     TWO_THREADS, 500, 10).stderr)
    statuses = "exact", "scaled"  # a thread may be preempted within a marker for a whole interval
    assert by_region(rows, "page-faults", statuses) == {"outer": 11000, "outer/inner": 10000}
    assert by_region(rows, "calls", statuses) == {"outer": 1000, "outer/inner": 1000}


def test_a_child_goes_on_within_its_parents_regions():
    rows, said = stat(FORKS)
    assert by_region(rows, WRITES) == {"outer": 21, "outer/parent": 1, "outer/child": 20}
    assert set(by_region(rows, "calls").values()) == {1} and not said


def test_ended_threads_give_their_descriptors_back():
    rows, said = stat(MANY_THREADS, 100, **limit_descriptors(128, 128))
    assert by_region(rows, WRITES) == {"thread": 100} and not said


@pytest.mark.parametrize("options", [(), ("--simulate",)], ids=["live", "simulated"])
def test_unbalanced_markers_are_reported(options):
    rows, said = stat(UNBALANCED, event="Ir" if options else WRITES,
                      options=("--per-region", *options))
    assert by_region(rows, "calls") == dict.fromkeys(
        ["outer", "outer/forgotten", "outer/forgotten/a|b", "last",
         *("/".join("r" * depth) for depth in range(1, 33))], 1)
    for words in ('hwtop_end("stray") had no', "'forgotten' was not ended", "'last' was not ended",
                  "'r' has no row"):
        assert words in said


def test_a_program_may_close_and_reuse_every_descriptor():
    rows, said = stat(REUSES_DESCRIPTORS, **limit_descriptors(256, 256))
    assert by_region(rows, WRITES) == {"before": 1, "after": 10} and "lost the counters" in said


def test_a_program_without_descriptors_goes_on_and_nothing_is_called_exact():
    rows, said = stat(RUNS_OUT)
    assert by_region(rows, WRITES, ["scaled"]) == {"main": 7} and "out of descriptors" in said


def test_the_strictest_sandbox_survives_watched_or_not():
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("a filter rules the strict mode out")
    assert by_region(stat(SANDBOX)[0], WRITES) == {"sandboxed": 9}
    subprocess.run([workload("regions"), str(SANDBOX)], check=True)


@pytest.mark.parametrize("prefix", [(), AS_NOBODY], ids=["own", "nobody"])
def test_a_running_program_is_watched_twice_and_left_as_it_was(prefix):
    if prefix and os.geteuid() != 0:
        pytest.skip("needs root, to become another user")
    with public_copies(HWTOP, workload("regions")) as folder, \
            waiting(Path(folder) / "regions", SERVES, 50, prefix=prefix) as target:
        release(target)
        alone = serve(target)
        for _ in range(2):
            with watching("-p", target.pid, "--per-region", "-e", WRITES, prefix=prefix,
                          program=Path(folder) / "hwtop") as watch:
                assert serve(target) == alone + 1
                watch.process.send_signal(signal.SIGTERM)
                rows = tsv("".join(watch.lines) + watch.process.stdout.read())
                assert watch.process.wait() == 0
            assert by_region(rows, WRITES) == {"line": 100}
            assert serve(target) == alone


def test_a_program_outlives_a_killed_hwtop_and_lets_go():
    with waiting("regions", SERVES, 3000) as target:
        release(target)
        alone = serve(target)
        with watching("-p", target.pid, "--per-region", "-e", "page-faults") as watch:
            assert serve(target) == alone + 1
            watch.process.kill()
            watch.process.wait()
        assert serve(target) == alone


def test_an_open_region_shows_its_counts_as_they_come():
    with started(HWTOP, "-b", "-I", 10, "--per-region", "-e", WRITES, "-o", "rows", "--",
                 workload("regions"), STAYS) as process:
        release(process)
        wait_until(lambda: Path("rows").exists()
                   and f"\topen\t{WRITES}\t1\t" in Path("rows").read_text())
        release(process)
        process.stdin.close()
        assert process.wait() == 0
    assert by_region(tsv(Path("rows").read_text()), WRITES, ["exact", "scaled"]) == {"open": 2}


def test_marks_begin_exact_phases():
    rows, _ = stat(PHASES, 20, options=["--per-phase"])
    assert {(row["phase"], row["value"], row["status"]) for row in rows if row["phase"]} == {
        ("few", "20", "exact"), ("many", "2000", "exact")}


def test_marks_leave_regions_exact_within_them_and_between():
    assert by_region(stat(PHASES, 5)[0], WRITES) == {"region": 505}
    assert by_region(stat(MARKS_WITHIN, 5)[0], WRITES) == {"whole": 506, "whole/region": 505}


def test_a_recording_keeps_the_notices_about_markers():
    _, said = stat(UNBALANCED, options=("--per-region", "--record", "file"))
    assert "\n".join(notices(hwtop("convert", "--per-region", "file").stderr)) == said != ""


def test_a_script_marks_phases_watched_or_not():
    script = "; ".join(f"{HWTOP} mark {count} && {workload('watched_writes')} {count}"
                       for count in (3, 500))
    rows = tsv(hwtop("stat", "--per-phase", "-e", WRITES, "--", "sh", "-ec", script).stderr)
    assert [(row["phase"], row["value"], row["status"]) for row in rows if row["phase"]] == [
        ("3", "3", "exact"), ("500", "500", "exact")]
    assert hwtop("mark", "alone").stderr == ""


def test_a_simulation_counts_regions_and_phases():
    rows, _ = stat(LOOPS, 10, 1000, event="Ir", options=("--simulate", "--per-region"))
    counts = by_region(rows, "Ir", ["simulated"])
    assert abs(counts["outer/inner"] - 20000) <= 10 * 4 and abs(counts["outer"] - 40000) <= 10 * 12
    rows, _ = stat(PHASES, 5, event="Dw", options=("--simulate", "--per-phase"))
    writes = {row["phase"]: int(row["value"]) for row in rows}
    assert writes["few"] < 200 and writes["many"] >= 500


LIBRARY = """#include <hwtop.h>
__attribute__((visibility("default"))) void work(void);
void work(void) { hwtop_begin("inner"); hwtop_end("inner"); }
"""
PROGRAM = """#include <dlfcn.h>
#include <hwtop.h>
int main(void) {
    hwtop_begin("outer");
    for (int i = 0; i < 3; i++) {
        void *library = dlopen("./library.so", RTLD_NOW | RTLD_LOCAL);
        ((void (*)(void))dlsym(library, "work"))();
        dlclose(library);
    }
    hwtop_end("outer");
}
"""


def test_regions_nest_across_a_library_that_hides_its_symbols_and_is_closed():
    for source, options in ((LIBRARY, ["-shared", "-fPIC", "-fvisibility=hidden", "-olibrary.so"]),
                            (PROGRAM, ["-oprogram"])):
        subprocess.run(["cc", f"-I{ROOT}/include", *options, "-xc", "-"], input=source, text=True,
                       check=True)
    rows = tsv(hwtop("stat", "--per-region", "-e", "calls", "--", "./program").stderr)
    assert by_region(rows, "calls") == {"outer": 1, "outer/inner": 3}


HANDLER = """#include <hwtop.h>
#include <signal.h>
#include <sys/mman.h>
static char *page;
static void handle(int number) {
    hwtop_begin("handler");
    hwtop_end("handler");
    mprotect(page, 1, PROT_READ);
}
int main(void) {
    page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, handle);
    hwtop_begin("outer");
    hwtop_begin(page); /* the marker faults as it reads this name */
    hwtop_end(page);
    hwtop_end("outer");
}
"""


def test_a_marker_that_interrupts_another_leaves_nothing_exact():
    subprocess.run(["cc", f"-I{ROOT}/include", "-oprogram", "-xc", "-"], input=HANDLER, text=True,
                   check=True)
    said = hwtop("stat", "--per-region", "-e", "calls", "--", "./program").stderr
    assert by_region(tsv(said), "calls", ["scaled"])["outer"] == 1 and "a signal handler" in said


def test_markers_in_another_network_namespace_are_missed_and_that_is_said():
    apart = ["unshare", "--net"]
    if subprocess.run([*apart, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a network namespace")
    with waiting("regions", SERVES, 5, prefix=apart) as target:
        release(target)
        serve(target)
        done = hwtop("stat", "-p", target.pid, "--per-region", "-e", "calls", "-I", 1, "-n", 1)
    assert "another network namespace" in done.stderr and "no region was" not in done.stderr
    assert "no phase 'one' begins" in hwtop("stat", "--per-phase", "-e", "cs", "--", *apart, HWTOP,
                                            "mark", "one").stderr


@pytest.mark.parametrize("compiler", [
    "gcc -xc -std=c99 -Wconversion -Wdeclaration-after-statement -Wcast-qual -Wshadow -Wundef",
    "gcc -xc -std=c11 -DHWTOP_DISABLE", "g++ -xc++ -std=c++98 -Wold-style-cast -Wuseless-cast",
    "clang -xc -std=c11 -Weverything", "clang++ -xc++ -std=c++20 -Weverything"])
def test_the_header_compiles_without_warnings(compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip("that compiler is not installed")
    subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", "-O1",
                    f"-I{ROOT}/include", "-c", "-o/dev/null", "-"], input=LIBRARY, text=True,
                   check=True)
