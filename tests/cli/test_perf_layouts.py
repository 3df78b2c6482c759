"""The other layouts that perf stat writes, and Callgrind's format as other tools write it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import hwtop, tsv, workload

needs_perf = pytest.mark.skipif(not shutil.which("perf") or os.geteuid() != 0,
                                reason="needs perf and root")
TITLE = "\n Performance counter stats for './demo':\n\n"


def convert(text, *options, **more):
    Path("input").write_text(text, encoding="utf-8")
    return hwtop("convert", *options, "input", **more)


def values(text, *options, scope="total"):
    return {row["event"]: float(row["value"]) if row["value"] else row["status"]
            for row in tsv(convert(text, *options).stdout) if row["scope"] == scope}


@pytest.mark.parametrize("count, clock, point", [
    ("1234567890", "1234.50", "."), ("1,234,567,890", "1,234.50", "."),
    ("1.234.567.890", "1.234,50", ","), ("1 234 567 890", "1 234,50", ","),
    ("1\u202f234\u202f567\u202f890", "1\u202f234,50", ","),
    ("1\u00a0234\u00a0567\u00a0890", "1\u00a0234,50", ","), ("1'234'567'890", "1'234.50", "."),
    ("1\u2019234\u2019567\u2019890", "1\u2019234.50", "."), ("1,23,45,67,890", "1,234.50", "."),
    ("12,3456,7890", "1234.50", ".")])
def test_text_in_each_locale(count, clock, point):
    found = values(f"""$ perf stat ./demo
3 results: 1,2,3,4,5
{TITLE}   {clock} msec task-clock     #    0{point}617 CPUs utilized
   {count}      cycles         #    1{point}000 GHz               (50{point}00%)
   <not supported>      branches
   <not counted>      branch-misses                               (0{point}00%)

   2{point}000000000 seconds time elapsed

   1{point}000000000 seconds user
   0{point}250000000 seconds sys

42 is what a reader wrote below it.
""")
    assert found == {"task-clock": 1234.5e6, "cycles": 1234567890, "branches": "unsupported",
                     "branch-misses": "starved", "duration_time": 2e9, "user_time": 1e9,
                     "system_time": 0.25e9, "cpus_busy": 0.61725}


def test_text_of_old_versions_and_of_several_runs():
    runs = [f"{TITLE}   1000.500000      task-clock (msec)  #  1.0 CPUs utilized\n"
            f"   {cycles} cycles  # 1.0 GHz [50.00%]\n\n   1.0 seconds time elapsed\n"
            for cycles in ("1,000", "3,000")]
    rows = tsv(convert("and again:\n".join(runs)).stdout)
    assert [(row["value"], row["coverage"]) for row in rows if row["event"] == "cycles"] == [
        ("1000", "0.5"), ("3000", "0.5")]
    assert {row["value"] for row in rows if row["event"] == "task-clock"} == {"1000500000"}


@pytest.mark.parametrize("paste", [
    lambda line, _: line.replace(" ", "\u00a0"),
    lambda line, _: line.replace("40.0", "\x1b[1;31m40.0\x1b[m").replace("+-", "+-\x1b[0m"),
    lambda line, _: f"> {line}".rstrip(),
    lambda line, _: f"# {line}",
    lambda line, _: line.replace(" Performance", "Before: Performance"),
    lambda line, number: f"{number + 7:6}\t{line}",
    lambda line, number: f"2024-05-01T10:00:0{number}.1234567Z {line}"])
def test_pasted_text(paste):
    lines = (TITLE + "  1 000  cycles  #  40.0 %  tma_retiring  ( +- 1.00% )\n\n"
             "  2.00 +- 0.01 seconds time elapsed  ( +- 0.50% )\n").splitlines()
    text = "".join(paste(line, number) + "\n" for number, line in enumerate(lines))
    assert values(text) == {"cycles": 1000, "tma_retiring": 40, "duration_time": 2e9}
    assert "input:4: '1 0x0 " in convert(text.replace("000", "0x0"), status=1).stderr


def test_json_over_several_lines_is_told_the_way():
    assert "jq -c" in convert('{\n"counter-value": "1",\n"event": "a"\n}\n', status=1).stderr


def test_a_damaged_count_in_the_text_is_named():
    assert "input:4: '1,0x0 cycles'" in convert(TITLE + "  1,0x0 cycles\n", status=1).stderr


@needs_perf
@pytest.mark.parametrize("options", ["", "-r 3", "-I 10", "-a -A", "-a --per-core",
                                     "-a --per-socket -I 10"])
def test_the_text_of_the_real_perf(options):
    subprocess.run(["perf", "stat", "-o", "text", "-e", "task-clock,faults", *options.split(), "--",
                    "sh", "-c", f"{workload('touch_pages')} 5000; sleep 0.03"], check=True,
                   env={**os.environ, "LC_ALL": "C"})
    lines = [line.split() for line in Path("text").read_text().splitlines()]
    written = sum(int(words[words.index("faults") - 1]) for words in lines
                  if "faults" in words and "counted>" not in words)
    assert values(Path("text").read_text(), "--totals")["faults"] == written >= 5000


@pytest.mark.parametrize("text", [
    "1000,,cycles,500000,100.00,,\n,500000,100.00,,,,TopdownL1\n,,,,,40.0,%  tma_backend_bound\n"
    ",500000,100.00,,,60.0,%  tma_retiring\n",
    "1000,,cycles,500000,100.00,40.0,%  tma_backend_bound\n,,,,,60.0,%  tma_retiring\n",
    "1000;;cycles;500000;100,00;40,0;%  tma_backend_bound\n;;;;;60,0;%  tma_retiring\n",
    '{"counter-value" : "1000.000000", "unit" : "", "event" : "cycles", "event-runtime" : 500000, '
    '"pcnt-running" : 100.00}\n{"pcnt-running" : 100.00, "metricgroup" : "TopdownL1"}\n'
    '{"metric-value" : "40.000000", "metric-unit" : "%  tma_backend_bound"}\n'
    '{"metric-value" : "60.000000", "metric-unit" : "%  tma_retiring"}\n',
    TITLE + "  1,000  cycles  # 1.0 GHz\n     TopdownL1  #  40.0 %  tma_backend_bound\n"
    "                #  60.0 %  tma_retiring   (50.00%)\n"])
def test_perfs_own_metrics_are_rows(text):
    assert values(text) == {"cycles": 1000, "tma_backend_bound": 40, "tma_retiring": 60}
    assert values(text, "-e", "tma_retiring") == {"tma_retiring": 60}


@pytest.mark.parametrize("text, status", [
    ("retiring,bad speculation,\n10.0,20.0,\n", "exact"),
    ("retiring\tbad speculation\t\r\n10\t20\t\r\n", "exact"),
    ('"retiring";"bad speculation";""\n"10,0";"20,0";""\n', "exact"),
    ('{"%  retiring" : "10.0", "%  bad speculation" : "20.0"}\n', "exact"),
    (" time,%  retiring,%  bad speculation,\n 1.000000000,5.0,30.0,\n 2.000000000,15.0,10.0,\n",
     "scaled")])
def test_only_metrics(text, status):
    rows = tsv(convert(text, "--totals").stdout)
    assert [(row["event"], row["value"], row["status"]) for row in rows] == [
        ("retiring", "10", status), ("bad speculation", "20", status)]


def test_counts_of_each_type_of_core_are_summed():
    def lines(core, atom):
        return "".join(f"{count},,cpu_{kind}/{event}/,{share * 5000},{share}.00,,\n"
                       for kind, share, counts in (("core", *core), ("atom", *atom))
                       for event, count in zip(("cycles", "instructions"), counts))
    on_cpus = lines((100, (1000, 3000)), (100, (1000, 1000)))
    assert [values(on_cpus)[name] for name in ("cycles", "ipc")] == [2000, 2]
    # perf has scaled each type's count up to all of the task's time.
    of_task = lines((90, (1000, 3000)), (10, (500, 500)))
    assert [values(of_task)[name] for name in ("cycles", "instructions")] == [950, 2750]
    Path("one").write_text("1900,,cycles,500000,100.00,,\n")
    row = tsv(hwtop("diff", "-e", "cycles", "input", "one").stdout)[0]
    assert (row["a"], row["b"], row["change_percent"]) == ("950", "1900", "100")


def test_each_cgroup_has_rows_and_a_nested_one_counts_once():
    text = "".join(f"{cycles},,cycles,{name},500000,100.00,,\n"
                   f"{2 * cycles},,instructions,{name},500000,100.00,2.00,insn per cycle\n"
                   for name, cycles in (("web", 1000), ("web/cache", 300), ("db", 50)))
    assert values(text) == {"cycles": 1050, "instructions": 2100, "ipc": 2}
    assert [(row["name"], row["value"]) for row in tsv(convert(text, "-e", "cycles").stdout)[1:]] \
        == [("web", "1000"), ("web/cache", "300"), ("db", "50")]


@pytest.mark.parametrize("value", ["2000.000000,", "2000,", "2000000000,", "2000.00,msec"])
def test_a_clock_without_a_unit(value):
    assert values(f"{value},task-clock,2000000000,100.00,,\n") == {"task-clock": 2e9}


def test_the_programs_own_lines_are_passed_over():
    assert values("Title,,,,\n,,,,\n1000,,cycles,500000,100.00,,\n") == {"cycles": 1000}
    assert values("answer=42\n1000,,cycles,500000,100.00,,\ndone, in 3.5 s\n") == {"cycles": 1000}


def test_xdebugs_summary_is_no_sum_and_its_memory_may_fall():
    text = ("version: 1\ncreator: xdebug 3.2.0\npositions: line\n\nevents: Time Memory\n\n"
            "fl=(1) a.php\nfn=(1) take\n1 60 16\n\nsummary: 120 4096\n\nfl=(1)\nfn=(2) release\n"
            "2 40 -80\n")
    assert values(text) == {"Time": 100, "Memory": -64}
    assert values(text, "-e", "Memory") == {"Memory": -64}
    assert [(row["symbol"], row["samples"]) for row in tsv(convert(text, "--profile").stdout)] == [
        ("take", "60"), ("release", "40")]


def metric_text(names, *lines, before=""):
    """As perf pads them: a number under a long name lies one further to the right."""
    return "".join([before, *(f"{name:>20} " for name in names), "\n", *(
        start + "".join(f"{value:>{max(20, len(name) + 1)}} " for name, value in zip(names, line))
        + "\n" for start, *line in lines)])


ELAPSED = "\n       2.000000000 seconds time elapsed\n\n       1.500000000 seconds user\n"


@pytest.mark.parametrize("names", [
    ["GHz", "insn per cycle", "branch-misses of all branches"],
    ["GHz", "frontend cycles idle", "backend cycles idle", "insn per cycle",
     "stalled cycles per insn", "branch-misses of all branches",
     "L1-dcache-load-misses of all L1-dcache accesses", "cpu_core/LLC-load-misses/ of all LL-cache "
     "accesses"],
    ["retiring", "bad speculation", "frontend bound", "backend bound"],
    ["%  tma_backend_bound", "%  tma_retiring", "%  tma_bad_speculation", "%  tma_frontend_bound"],
    ["IPC", "MB/s  memory_bandwidth_total", "per_instr  l1d_mpi", "tma_info_thread_ipc",
     "tma_info_thread_cpi", "tma_info_system_cpus_utilized", "GHz  cpu_operating_frequency"]])
def test_text_with_only_metrics(names):
    numbers = [index + 1.25 for index in range(len(names))]
    text = TITLE + metric_text(names, ["", *numbers]) + ELAPSED
    expected = {name.split("  ")[-1]: number for name, number in zip(names, numbers)}
    for form in text, text.replace(".25", ",25").replace("\n", "\r\n"), f"my 2 cents\n{text}7 8\n":
        assert values(form) == expected | {"duration_time": 2e9, "user_time": 1.5e9}


def test_text_with_only_metrics_by_interval_and_place():
    names = ["retiring", "%  tma_bad_speculation"]
    head = "#           time core         cpus"
    rows = tsv(convert(
        metric_text(names, ["     1.000000000 S0-D0-C0   2", "10.0%", -0.5],
                    ["     1.000000000 S0-D0-C1   2", "30.0%", 2.5], before=head) + "hello\n" +
        metric_text(names, ["     2.000000000 S0-D0-C0   2", "50.0%", 4],
                    ["     2.000000000 S0-D0-C1   2", "70.0%", 6], before=head)).stdout)
    assert [(row["name"], float(row["value"])) for row in rows if row["scope"] == "cpu"] == [
        ("S0-D0-C0", 10), ("S0-D0-C0", -0.5), ("S0-D0-C1", 30), ("S0-D0-C1", 2.5),
        ("S0-D0-C0", 50), ("S0-D0-C0", 4), ("S0-D0-C1", 70), ("S0-D0-C1", 6)]
    assert {row["unit"] for row in rows} == {"%"}
    text = TITLE + metric_text(names, ["a.slice", "1%", 2], ["b.slice", "3%", 4]) + ELAPSED
    assert [(row["name"], row["value"]) for row in tsv(convert(text).stdout)
            if row["scope"] == "process" and row["event"] == "retiring"] == [
        ("a.slice", "1"), ("b.slice", "3")]
    assert "add -x" in convert(TITLE + metric_text(names, ["", 1]) + ELAPSED, status=1).stderr


@pytest.mark.parametrize("old, new", [(" ", "\u00a0"), ("time", "\x1b[32mtime\x1b[0m")])
def test_pasted_intervals_with_only_metrics(old, new):
    text = metric_text(["retiring"], ["     1.000000000 ", "10.0%"], before="#           time ")
    assert values(text.replace(old, new)) == {"retiring": 10}
