"""Rows for threads, processes and CPUs; whole CPUs, cgroups and the PMUs of a package."""

import os
import shutil
import time
from pathlib import Path

import pytest
from counting_harness import (WORD, count_attached, limit_descriptors, needs_perf, needs_root,
                              passes_in_own_pid_namespace, release, run, sums, total, waiting,
                              watching)
from harness import HWTOP, hwtop, tsv, wait_until, workload

CPUS = sorted(os.sched_getaffinity(0))


def assert_rows_add_up(rows, event, scope):
    for end in {row["time"] for row in rows}:
        frame = [row for row in rows if row["time"] == end]
        assert sum(sums(frame, event, scope).values()) == sums(frame, event, "total")[""]


@pytest.mark.parametrize("prefix", [pytest.param([], marks=needs_perf), [workload("without_perf")]])
def test_a_later_thread_has_its_own_row_name_and_counts(prefix, request):
    if prefix and passes_in_own_pid_namespace(request):
        return
    begun = time.monotonic()
    with waiting("family", 10000, 0, 1) as target, \
            watching("-p", target.pid, "-e", "faults", "-I", 10, "--per-thread", "--per-process",
                     prefix=prefix) as watch:
        release(target)
        # What a thread does before it has a row may go to the short-lived, so it waits for one.
        late = watch.until(lambda row: row["name"] == "late")["id"]
        release(target)
        # /proc forgets a thread that ends, so it stays until a frame has been made after its work.
        task = Path(f"/proc/{target.pid}/task/{late}")
        wait_until(lambda: int((task / "stat").read_text().split()[9]) >= 10000 and
                   "pipe_read" in (task / "wchan").read_text())
        done = time.monotonic() - begun
        watch.until(lambda row: float(row["time"]) > done + 0.02)
        release(target)
        rows = watch.finish()
    threads = sums(rows, "faults", "thread")
    assert threads["late"] == pytest.approx(10000, rel=0.01)
    assert threads["early"] == pytest.approx(10000, rel=0.01)
    assert sums(rows, "faults", "process", "id")[str(target.pid)] == pytest.approx(20000, rel=0.01)
    assert total(rows, "faults", ("exact", "scaled")) == pytest.approx(50000, rel=0.01)
    assert_rows_add_up(rows, "faults", "thread")
    assert_rows_add_up(rows, "faults", "process")


@needs_perf
def test_short_lived_threads_are_accounted_for_and_not_given_to_their_creator():
    rows = count_attached("churn", [3000, 100], "-e", "faults,cs", "-I", 20, "--per-thread")
    assert total(rows, "faults") == pytest.approx(300000, rel=0.01)
    assert_rows_add_up(rows, "faults", "thread")
    assert_rows_add_up(rows, "cs", "thread")
    creator = next(row["id"] for row in rows if row["scope"] == "thread")
    assert sums(rows, "faults", "thread", "id")[creator] < 3000


@needs_perf
def test_the_total_stays_exact_to_the_count_with_rows():
    with waiting("latecomers", 500, 1) as target, \
            watching("-p", target.pid, "-e", WORD, "-I", 10, "--per-thread") as watch:
        for _ in range(3):
            watch.until(lambda row: row["scope"] == "total")
        release(target)
        rows = watch.finish()
        assert total(rows, WORD) == int(target.stdout.read())
    assert_rows_add_up(rows, WORD, "thread")
    assert max(count for key, count in sums(rows, WORD, "thread", "id").items() if key) == 1


@needs_perf
@pytest.mark.parametrize("others", [[], ["-e", "mem:0x10000008:w,mem:0x10000010:w"]])
def test_a_row_that_was_opened_late_or_shared_is_never_exact_and_wrong(others):
    """With three breakpoints there are no slots to count the main thread twice."""
    done = hwtop("stat", "--per-thread", "-e", WORD, *others, "--",
                 workload("late_threads"), 40, 50, 20)
    rows = [row for row in tsv(done.stderr) if row["event"] == WORD]
    assert total(rows, WORD) == 2000 == sum(sums(rows, WORD, "thread").values())
    main, *later = [row for row in rows if row["id"]]
    for row, right in (main, 0), *((row, 50) for row in later):
        if row["status"] == "exact":
            assert int(row["value"]) == right
        else:
            assert row["status"] in ("scaled", "starved") and float(row["coverage"]) < 1
            assert row["value"] != "0" or float(row["coverage"]) > 0.99 or right == 0
    for rest in (row for row in rows if row["name"] == "(short-lived)" and row["value"] != "0"):
        all_have_rows = len(later) == 40
        assert not all_have_rows or (rest["status"] == "scaled" and float(rest["coverage"]) < 1)
    assert others or (main["value"], main["status"]) == ("0", "exact")


@needs_perf
def test_no_descriptor_limit_gives_a_creator_its_threads_counts_as_exact():
    creators = []
    for limit in range(12, 34):
        done = hwtop("stat", "--per-thread", "-e", WORD, "--", workload("late_threads"), 2, 50, 20,
                     status=None, **limit_descriptors(limit, limit))
        if done.returncode == 0:
            rows = tsv(done.stderr)
            assert total(rows, WORD) == 100, limit
            creators.append(next(row for row in rows if row["id"]))
    assert {row["value"] for row in creators if row["status"] == "exact"} == {"0"}


@needs_perf
def test_a_process_whose_threads_have_no_rows_is_not_exact_and_wrong():
    script = f"{workload('churn')} 3000 10; true"
    rows = tsv(hwtop("stat", "-e", "faults", "--per-process", "--", "sh", "-c", script).stderr)
    row, = [row for row in rows if row["name"] == "churn"]
    assert row["status"] != "exact" or int(row["value"]) >= 30000


@needs_perf
def test_the_processes_of_a_command_are_named_after_their_exec(backend):
    script = f"{workload('touch_pages')} 50000; {workload('churn')} 2 40000; true"
    rows = tsv(hwtop("stat", backend, "-e", "faults", "--per-process", "--",
                     "sh", "-c", script).stderr)
    processes = sums(rows, "faults", "process")
    assert processes["touch_pages"] == pytest.approx(50000, rel=0.01)
    assert processes["churn"] == pytest.approx(80000, rel=0.01)


@pytest.mark.parametrize("args, words", [
    (["-a", "--per-thread"], "--per-cpu"), (["--per-cpu", "--", "true"], "needs -a, -C or -G"),
    (["-C", "3-1"], "not a list of CPUs"), (["-C", "16000"], "offline or does not exist")])
def test_wrong_usage(args, words):
    assert words in hwtop("stat", *args, status=2).stderr


def pinned_writes(cpu):
    return ["--", "taskset", "-c", cpu, workload("watched_writes"), 777]


@needs_root
def test_each_cpu_has_what_ran_on_it():
    rows = tsv(hwtop("stat", "-a", "--per-cpu", "-e", f"{WORD}:u", *pinned_writes(CPUS[-1])).stderr)
    assert sums(rows, f"{WORD}:u", "cpu", "id")[str(CPUS[-1])] >= 777
    assert_rows_add_up(rows, f"{WORD}:u", "cpu")


@needs_root
def test_a_cpus_clock_is_wall_time_and_its_task_clock_is_less():
    done = hwtop("stat", "-C", CPUS[0], "-e", "cpu-clock,task-clock", "-I", 300, "-n", 1)
    rows = tsv(done.stdout)
    assert total(rows, "cpu-clock") == pytest.approx(float(rows[0]["time"]) * 1e9, rel=0.2)
    assert total(rows, "task-clock", ("scaled",)) <= total(rows, "cpu-clock") * 1.01


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    try:
        folder = Path(next(m[1] for m in mounts if m[2] == "cgroup2"), f"hwtop-test-{os.getpid()}")
        folder.mkdir()
    except (StopIteration, OSError):
        pytest.skip("cannot make a cgroup")
    yield folder
    folder.rmdir()


@needs_root
@pytest.mark.parametrize("form", ["{name}", "/{name}", "{path}"])
def test_a_cgroup_counts_its_members_alone(cgroup, form):
    pages = workload("touch_pages")
    script = f"{pages} 5000; echo $$ >{cgroup}/cgroup.procs; exec {pages} 20000"
    done = hwtop("stat", "-G", form.format(name=cgroup.name, path=cgroup), "-e", "faults", "--",
                 "sh", "-c", script)
    assert total(tsv(done.stderr), "faults") == pytest.approx(20000, rel=0.01)


@needs_root
def test_each_event_has_its_cgroup_as_in_perf(cgroup):
    pages, inner = workload("touch_pages"), cgroup / "inner"
    script = (f"{pages} 4000; echo $$ >{cgroup}/cgroup.procs; {pages} 2000; "
              f"echo $$ >{inner}/cgroup.procs; exec {pages} 1000")
    outer_name, inner_name = cgroup.name, f"{cgroup.name}/inner"

    def counted(*options, program=HWTOP):
        done = run(program, "stat", "-x,", "-a", *options, "--", "sh", "-c", script)
        return [(int(line[0]) // 1000, line[2], line[3], len(line))
                for line in (line.split(",") for line in done.stderr.splitlines())]
    inner.mkdir()
    try:
        cases = [(["-e", "faults,minor-faults", "-G", f"{outer_name},{outer_name}"], [3, 3]),
                 (["-e", "faults,faults", "-G", f"{inner_name},{outer_name}", "-r", "2"], [1, 3]),
                 (["-e", "{faults,minor-faults}", "-G", f"{inner_name},{inner_name}",
                   "-e", "faults", "-G", outer_name], [1, 1, 3])]
        for options, thousands in cases:
            found = counted(*options)
            assert [line[0] for line in found] == thousands
            assert not shutil.which("perf") or counted(*options, program="perf") == found
        whole, own = counted("-e", "faults,faults", "-G", f",{inner_name}")
        assert whole[0] >= 7 and (whole[2], own[:3]) == ("", (1, "faults", inner_name))
        rows = tsv(hwtop("stat", "--per-cpu", "-e", "faults,faults", "-G",
                         f"{outer_name},{inner_name}", "sh", "-c", f"sh -c '{script}'; exit 3",
                         status=3).stderr)
        for event in f"faults,{outer_name}", f"faults,{inner_name}":
            assert sum(sums(rows, event, "cpu").values()) == total(rows, event)
        assert total(rows, f"faults,{outer_name}") >= 3000
    finally:
        inner.rmdir()


@pytest.mark.parametrize("words, message", [
    ("stat -e cs -G a,b", "more cgroups than -e has events"),
    ("stat -e {cs,faults} -G a,b", "one cgroup"), ("-b -e cs,cs -G a,b", "only stat")])
def test_cgroups_that_do_not_match_the_events(words, message):
    assert message in hwtop(*words.split(), status=2).stderr


@pytest.mark.parametrize("name", ["no-such-cgroup", "../../../../tmp"])
def test_a_cgroup_that_does_not_exist(name):
    assert "cgroup" in hwtop("stat", "-G", name, status=1).stderr


@pytest.fixture
def package(tmp_path):
    """A machine with two memory controllers and an energy meter, which all count cpu-clock."""
    files = {"devices/system/cpu/online": Path("/sys/devices/system/cpu/online").read_text()}
    for pmu in ("uncore_imc_0", "uncore_imc_1", "power"):
        for name, text in {"type": "1", "cpumask": str(CPUS[0]), "format/event": "config:0-7",
                           "events/flow": "event=0", "events/flow.scale": "1e-9",
                           "events/flow.unit": "Joules"}.items():
            files[f"bus/event_source/devices/{pmu}/{name}"] = text
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return {**os.environ, "SYSFS_PATH": str(tmp_path)}


@needs_root
def test_a_package_is_counted_once_and_its_boxes_add_up(package):
    rows = tsv(run(HWTOP, "stat", "-a", "--per-cpu", "-e", "power/flow/,uncore_imc/flow/",
                   "-I", 300, "-n", 1, env=package).stdout)
    energy, memory = rows[:2]
    assert energy["unit"] == "Joules" and float(energy["rate"]) == pytest.approx(1, rel=0.2)
    assert float(memory["rate"]) == pytest.approx(2, rel=0.2)
    for row in rows[2:]:
        assert row["status"] == ("exact" if row["id"] == str(CPUS[0]) else "unsupported")


@needs_perf
def test_a_package_cannot_follow_a_process(package):
    done = run(HWTOP, "stat", "-e", "power/flow/", "--", "true", env=package)
    assert tsv(done.stderr)[0]["status"] == "unsupported" and "use -a" in done.stderr
