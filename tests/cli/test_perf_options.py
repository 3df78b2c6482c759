"""perf stat's command lines, beside the real perf on the same run."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from counting_harness import needs_root, waiting, with_tracefs
from database import write
from harness import HWTOP, ROOT, hwtop, state_of, tsv, workload

needs_perf = pytest.mark.skipif(not shutil.which("perf") or os.geteuid() != 0,
                                reason="needs perf and root")
TOUCH = workload("touch_pages")
ONLINE = Path("/sys/devices/system/cpu/online").read_text().strip()
# Every option of perf stat in Linux 6.12, and --group of older guides.
PERF_OPTIONS = """transaction event filter no-inherit pid tid bpf-prog bpf-counters bpf-attr-map
    all-cpus scale no-scale verbose repeat table null detailed sync big-num no-big-num cpu no-aggr
    no-merge hybrid-merge field-separator json-output cgroup for-each-cgroup output append log-fd
    pre post interval-print interval-count interval-clear timeout per-socket per-die per-cluster
    per-cache per-core per-thread per-node delay metric-only metric-no-group metric-no-merge
    metric-no-threshold topdown record-tpebs td-level smi-cost metrics all-kernel all-user
    percore-show-thread summary no-csv-summary quiet cputype pfm-events control iostat
    group inherit""".split()
PERF_LETTERS = "TeiptbavrndSBCAxjGoIDM"


def lines(*args, **options):
    return [line.split(",") for line in hwtop("stat", "-x,", *args, **options).stderr.splitlines()
            if not line.startswith("hwtop: ")]


def count(*args, **options):
    [line] = lines(*args, **options)
    return float(line[0])


def beside_perf(options, *command):
    """The lines of hwtop, and those of a perf that counts hwtop and its command."""
    subprocess.run(["perf", "stat", "-o", "perf.txt", *options, "--", HWTOP, "stat",
                    "-o", "hwtop.txt", *options, "--", *map(str, command)], check=True)
    return [[line for line in Path(name).read_text().splitlines() if line and line[0] != "#"]
            for name in ("hwtop.txt", "perf.txt")]


def manual_section(title):
    text = (ROOT / "man/hwtop-perf.7").read_text().split(f".Sh {title}\n")[1].split("\n.Sh ")[0]
    return dict(re.findall(r"^\.It Li --(\S+) Ta (.*)", text, re.M))


def test_each_option_works_or_is_refused_as_the_manual_says():
    refused = set()
    for word in [f"--{name}" for name in PERF_OPTIONS] + [f"-{letter}" for letter in PERF_LETTERS]:
        message = hwtop("stat", word, "--pid=", "--pid=", status=None).stderr
        assert "unknown" not in message and "does not apply" not in message, message
        refused.update(re.findall(r"perf's --(\S+) is not in hwtop: \S+ \S+", message))
    assert refused == set(manual_section("REFUSED"))
    own = set(re.findall(r" --(\S+)", hwtop("stat", "--help").stdout))
    others = manual_section("OTHER NAMES")
    assert set(PERF_OPTIONS) - own - refused == set(others) | set(manual_section("ALWAYS SO"))
    for name, meaning in others.items():
        assert f'"{meaning.split()[1][2:]}"' in re.search(
            rf'SAME\("{name}",.*', (ROOT / "cli/perf_options.c").read_text())[0]


@needs_perf
@pytest.mark.parametrize("more", [[], ["-r", "1"], ["-r", "2"]])
def test_csv_has_perfs_fields_and_units(more):
    ours, perfs = beside_perf(["-x,", "-e", "task-clock,faults,duration_time", *more], TOUCH, 1000)
    for our, perf in zip(*([line.split(",") for line in side] for side in (ours, perfs)),
                         strict=True):
        assert our[1:3] == perf[1:3] and len(our) == len(perf)
        assert [re.sub(r"\d+", "0", field) for field in our[:-1]] == [
            re.sub(r"\d+", "0", field) for field in perf[:-1]]
        assert our[-1].endswith("/sec") if perf[-1].endswith("/sec") else our[-1] == perf[-1]
        assert 0 < float(our[0]) <= float(perf[0])
    assert more or ours[2].split(",")[0] == ours[2].split(",")[3]
    clock, faults = (line.split(",") for line in ours[:2])
    factor = {"K/sec": 1e3, "M/sec": 1e6, "/sec": 1}[faults[-1]]
    assert float(faults[-2]) * factor == pytest.approx(int(faults[0]) / float(clock[0]) * 1e3, 0.05)


@needs_perf
@pytest.mark.parametrize("more", [[], ["-r", "2"], ["-I", "1000"], ["-a", "-A"],
                                  ["-a", "-C", ONLINE, "-A"],
                                  ["-a", "--per-core"], ["-a", "--per-die"],
                                  ["-a", "--per-socket"], ["-a", "--per-node"]], ids=" ".join)
def test_json_has_perfs_keys_and_places(more):
    sides = beside_perf(["-j", "-e", "cpu-clock,faults", *more], TOUCH, 1000)
    ours, perfs = ([json.loads(line) for line in side] for side in sides)
    places = ("cpu", "core", "die", "socket", "node", "aggregate-number", "unit")

    def shapes(side):
        return list(dict.fromkeys(
            (*line, *(str(line.get(key)) for key in places), line["event"].split()[0])
            for line in side))
    assert shapes(ours) == shapes(perfs)
    ours, perfs = (sum(float(line["counter-value"]) for line in side if "faults" in line["event"])
                   for side in (ours, perfs))
    assert 1000 <= ours <= perfs


@needs_root
def test_a_socket_has_the_sum_of_its_cpus():
    rows = tsv(hwtop("stat", "-a", "--per-socket", "-e", "faults", "--", TOUCH, 500).stderr)
    assert rows[1]["name"] == "S0"
    assert int(rows[0]["value"]) == sum(int(row["value"]) for row in rows[1:]) >= 500
    assert sum(int(line[1]) for line in lines("-a", "--per-core", "-e", "cs", "true")) == \
        os.sysconf("SC_NPROCESSORS_ONLN")


def test_default_and_detailed_events_are_perfs():
    names = [[line[2].removesuffix(":u") for line in lines(*detail, "true")]
             for detail in ([], ["-d"], ["-dd"], ["-d", "-d", "-d"])]
    assert [len(each) for each in names] == [8, 12, 18, 20]
    assert names[3][:2] + names[3][-1:] == ["task-clock", "context-switches",
                                            "L1-dcache-prefetch-misses"]
    assert [line[2] for line in lines("-M", "cpus_busy", "true")] == ["cpus_busy"]


def test_intervals_are_printed_unless_totals_are_asked_for():
    found = lines("-e", "faults", "-I", 10, "--interval-count", 3, "--summary", "-p", os.getpid(),
                  "-o", "/dev/stderr")
    assert [line[0].strip()[:1].isdigit() for line in found] == [True, True, True, False]
    assert found[3][0].strip() == "summary"
    assert int(found[3][1]) == sum(int(line[1]) for line in found[:3])
    assert len(lines("-e", "faults", "-I", 10, "--totals", "sleep", 0.05)) == 1
    lines("-e", "faults", "-I", 1, "--interval-count", 1, "sh", "-c", "sleep 0.1; touch done")
    assert Path("done").exists()


def test_a_command_times_an_attach_and_is_not_counted():
    with waiting("touch_pages", 700) as target:
        assert count("-e", "faults", "-p", target.pid, "sh", "-c", f"{TOUCH} 5000; exit 3",
                     status=3) < 100
        script = (f"echo >/proc/{target.pid}/fd/0; "
                  f"until grep -q zombie /proc/{target.pid}/status; do sleep 0.01; done")
        assert 700 <= count("-e", "faults", "-p", target.pid, "sh", "-c", script) < 800


def test_a_command_times_each_run_of_an_attach():
    with waiting("threads", 1) as target:
        done = hwtop("stat", "-r", 3, "-e", "faults", "-p", target.pid, "sh", "-c",
                     f"{TOUCH} 1000; echo >>runs; test $(wc -l <runs) != 2", status=1)
    [row] = tsv(done.stdout or done.stderr)
    assert Path("runs").read_text() == "\n" * 3 and "run 2 with status 1" in done.stderr
    assert float(row["value"]) < 500 and row["runs"] == "2"


@needs_root
def test_without_a_target_every_cpu_is_counted():
    done = hwtop("stat", "-x,", "-A", "-e", "cpu-clock", "--timeout", 10)
    assert len(done.stdout.splitlines()) == os.sysconf("SC_NPROCESSORS_ONLN")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_sync_comes_after_pre_in_each_run():
    subprocess.run(["strace", "-o", "calls", "-e", "inject=sync:retval=0", "-e", "trace=sync",
                    "-e", "signal=none", "-E", "ASAN_OPTIONS=detect_leaks=0", HWTOP, "stat", "-S",
                    "-r", "2", "-e", "faults", "--pre", "grep -c sync calls >>seen || :", "true"],
                   check=True, capture_output=True)
    assert Path("seen").read_text().split() == ["0", "1"]
    assert Path("calls").read_text().count("sync()") == 2


def test_children_can_be_left_out():
    assert count("-i", "-e", "faults", "sh", "-c", f"{TOUCH} 5000; :") < 1000


@pytest.mark.parametrize("backend", ["perf", "proc"])
def test_no_inherit_leaves_out_new_threads(backend):
    command = ["--backend", backend, "-e", "faults", workload("churn"), 8, 500]
    assert count("-i", *command) < 500 < 4000 <= count("--no-children", *command)
    assert 1000 <= count("-i", "--backend", backend, "-e", "faults", TOUCH, 1000) < 1200
    assert count("-i", "-e", "faults", "sh", "-c", f"exec {TOUCH} 1000") >= 1000


def test_no_inherit_counts_the_threads_that_are_there():
    with waiting("churn", 8, 500) as target:
        script = (f"echo >/proc/{target.pid}/fd/0; "
                  f"until grep -q zombie /proc/{target.pid}/status; do sleep 0.01; done")
        assert 0 < count("-i", "-e", "faults", "-p", target.pid, "sh", "-c", script) < 500
    with waiting("threads", 3) as target:
        rows = tsv(hwtop("stat", "-i", "--per-thread", "-e", "faults", "-p", target.pid,
                         "true").stderr)
        assert sorted(row["id"] for row in rows if row["scope"] == "thread") == sorted(
            os.listdir(f"/proc/{target.pid}/task"))


@needs_perf
def test_no_inherit_agrees_with_perf():
    words = ["-i", "-e", "faults", workload("churn"), "8", "500"]
    perfs = subprocess.run(["perf", "stat", "-x,", *words], capture_output=True, text=True,
                           check=True).stderr
    assert count(*words) == pytest.approx(int(perfs.split(",")[0]), abs=20)


def test_a_vendors_metric_groups(monkeypatch):
    write("skylake/metrics.json", [
        {"MetricName": name, "MetricExpr": formula, "MetricGroup": groups}
        for name, formula, groups in [("twice", "2 * faults", "Paging;Summary"),
                                      ("thrice", "3 * faults", "Paging"),
                                      ("other", "cs", "Summary")]])
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-5E-3")
    assert "Paging" in hwtop("stat", "-M", "Paging", "true", status=2).stderr
    hwtop("import", "skylake")
    found = {line[2].removesuffix(":u"): float(line[0])
             for line in lines("-e", "faults", "-M", "paging", TOUCH, 100)}
    assert found == {"faults": found["faults"], "twice": 2 * found["faults"],
                     "thrice": 3 * found["faults"]} and found["faults"] >= 100
    assert [line[2].removesuffix(":u") for line in lines("-M", "Paging,Summary,other", "true")] == [
        "twice", "thrice", "other"]


def test_a_timeout_ends_the_command():
    count("--timeout", 500, "-e", "faults", "sh", "-c", "echo $$ >pid; exec sleep 100")
    assert not Path("pid").exists() or state_of(Path("pid").read_text().strip()) == "gone"


def test_a_delay_leaves_out_the_start():
    assert lines("-D", 100000, "-e", "faults", TOUCH, 1000)[0][0] == "<not counted>"
    # The first interval comes only after the delay, and lets the script go on.
    script = f"{TOUCH} 1; until test -s out; do sleep 0.01; done; {TOUCH} 3000"
    hwtop("stat", "-x,", "-D", 20, "-I", 5, "-o", "out", "-e", "faults", "sh", "-c", script)
    assert sum(int(line.split(",")[1]) for line in Path("out").read_text().splitlines()) >= 3000


@pytest.mark.parametrize("where", ["fifo:ctl,ack", "fd:{},{}"])
def test_control_counts_only_while_enabled(where):
    for name in "ctl", "ack":
        os.mkfifo(name)
    fds = [os.open(name, os.O_RDWR) for name in ("ctl", "ack")]
    script = f"""say() {{ echo $1 >ctl; head -c 5 ack >>answers; }}
        {TOUCH} 9000; say enable; {TOUCH} 2000; say disable; {TOUCH} 9000; say ping; say nonsense
        say enable; {TOUCH} 3000; say stop; {TOUCH} 9000; touch done"""
    done = hwtop("stat", "-D", -1, "--control", where.format(*fds), "-e", "faults", "--", "sh",
                 "-c", script, pass_fds=fds)
    for fd in fds:
        os.close(fd)
    assert 5000 <= int(tsv(done.stderr)[0]["value"]) < 6500
    assert Path("answers").read_bytes() == b"ack\n\0" * 6 and Path("done").exists()
    assert "'nonsense' did nothing" in done.stderr


def test_pre_and_post_run_around_each_run_and_are_not_counted():
    assert count("-r", 2, "--pre", f"printf '(' >>log; {TOUCH} 5000", "--post", "printf ')' >>log",
                 "-e", "faults", "sh", "-c", "printf x >>log") < 1000
    assert Path("log").read_text() == "(x)(x)"
    assert "--pre failed" in hwtop("stat", "--pre", "false", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_appended_runs_are_read_as_runs():
    for pages in 1000, 3000:
        hwtop("stat", "--field-separator", ",", "-o", "runs", "--append", "-e", "faults", TOUCH,
              pages)
    values = [int(row["value"]) // 1000 for row in tsv(hwtop("convert", "runs").stdout)]
    assert values == [1, 3]
    with open("log", "w", encoding="ascii") as log:
        hwtop("stat", "-x,", "--log-fd", log.fileno(), "-e", "faults", "true",
              pass_fds=[log.fileno()])
    assert ",faults" in Path("log").read_text()


@needs_root
def test_one_domain_for_all_events():
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=8M", "count=1", "status=none"]
    for option, domain in ("--all-user", "u"), ("--all-kernel", "k"):
        events = f"faults,faults:{domain},task-clock"
        rows = tsv(hwtop("stat", option, "-e", events, *command).stderr)
        assert rows[0]["value"] == rows[1]["value"] and rows[0]["domain"] == domain
        assert rows[2]["status"] == "exact"


def test_a_filter_applies_to_the_tracepoint_before_it():
    write, read = "syscalls:sys_enter_write", "syscalls:sys_enter_read"
    script = "for n in 5 7 9; do dd if=/dev/zero of=/dev/null bs=$n count=$n status=none; done"
    done = with_tracefs(HWTOP, "stat", "-e", write, "--filter", "count >= 7", "--filter",
                        "count < 9 && fd == 1", "-e", read, "--filter", "count == 9", "sh", "-c",
                        script)
    assert [row["value"] for row in tsv(done.stderr)] == ["7", "9"]
    for options, words in [(["-e", write, "--filter", "nothing == 1"], "refuses the filter"),
                           (["-e", "faults", "--filter", "x"], "tracepoint"),
                           (["-e", write, "--filter", "fd == 1", "-e", write], "named again")]:
        assert words in with_tracefs(HWTOP, "stat", *options, "true", status=2).stderr


@pytest.mark.parametrize("spelling, name", [
    ("L1-dcache-misses", "L1-dcache-load-misses"), ("LLC-misses", "LLC-load-misses"),
    ("l1d-loads", "L1-dcache-loads"), ("d-tlb-miss-write", "dTLB-store-misses"),
    ("L1-data-speculative-read", "L1-dcache-prefetches"), ("bpu-miss", "branch-load-misses"),
    ("cs:W", "context-switches"), ("{faults}:W", "page-faults"), ("faults/name=x/", "page-faults")])
def test_perfs_spellings(spelling, name):
    assert hwtop("plan", "--core", "generic", "--perf", "-e", spelling).stdout == \
        hwtop("plan", "--core", "generic", "--perf", "-e", name).stdout


def test_a_name_and_the_most_precision():
    assert [row["event"] for row in tsv(hwtop("stat", "-e", "faults/name=x/,faults:P",
                                              "true").stderr)] == ["x", "faults:P"]


def test_the_kinds_of_perf_list():
    def names(kind):
        return {row["name"] for row in tsv(hwtop("list", kind).stdout)}
    assert "cycles" in names("hw") and len(names("hw")) == 10
    assert {"task-clock", "page-faults"} <= names("sw") and "cycles" not in names("sw")
    assert all(re.search("-(load|store|prefetch)", name) for name in names("cache"))
    assert len(names("cache")) == 32
    assert all(":" in name for name in names("tracepoint"))
    assert not names("pmu") & (names("hw") | names("sw") | names("cache") | names("tracepoint"))


def test_a_list_whose_reader_leaves_ends_quietly():
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"{HWTOP} list --core skylake | true"],
                          capture_output=True, text=True, check=True)
    assert done.stderr == ""


def test_a_sets_path_may_have_a_space():
    Path("my set.ini").write_text("[set]\nitems = faults\n")
    assert [line[2][:6] for line in lines("-s", "./my set.ini", "true")] == ["faults"]


@pytest.mark.parametrize("item, word", [("faults:e", ":e"), ("faults:b", ":b"),
                                        ("faults/period=9/", "period="),
                                        ("faults/freq=9/", "freq=")])
def test_refused_modifiers_and_terms_are_in_the_manual(item, word):
    assert f"'{word.strip(':=')}'" in hwtop("stat", "-e", item, "true", status=2).stderr
    assert f".Ql {word}" in (ROOT / "man/hwtop-perf.7").read_text()
