"""hwtop cores, list and describe, and the user's core files."""

import platform
import re
import subprocess

import pytest
from database import facts, names, write
from harness import HWTOP, ROOT, hwtop, tsv

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4's x86 tables")


def user_core(name, text):
    write(f"config/hwtop/cores/{name}.ini", text)


@pytest.fixture
def skylake(tmp_path, monkeypatch):
    """A made-up machine with a PMU."""
    for name, text in {"cpu/type": "4", "cpu/format/event": "config:0-7",
                       "cpu/format/umask": "config:8-15", "cpu/events/odd": "event=0x77,umask=0x7",
                       "msr/type": "9", "msr/format/event": "config:0-63",
                       "msr/events/tsc": "event=0x00"}.items():
        write(f"sys/bus/event_source/devices/{name}", text)
    write("sys/kernel/tracing/events/sched/sched_switch/id", "300")
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path / "sys"))
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-5E-3")


def test_cores_lists_each_once_and_marks_the_host(skylake):
    rows = tsv(hwtop("cores").stdout)
    cores = {row["core"]: row for row in rows}
    assert len(cores) == len(rows) and not {"common", "skl"} & set(cores)
    assert [row["core"] for row in rows if row["host"] == "yes"] == ["skylake"]
    assert [cores["power5"][key] for key in ("arch", "events", "counters", "fixed", "source")] == [
        "powerpc", "474", "4", "2", "built-in"]


@needs_x86
def test_libpfm_adds_events_and_cores():
    cores = {row["core"]: row["source"] for row in tsv(hwtop("cores").stdout)}
    assert (cores["skylake"], cores["ivybridge"]) == ("built-in libpfm4", "libpfm4")
    event = facts("--core", "ivb", "CYCLE_ACTIVITY.STALLS_L2_PENDING")
    assert event["For perf"] == "cpu/event=0xa3,umask=0x5,cmask=5/"
    assert event["Unit mask of"] == "CYCLE_ACTIVITY"


@needs_x86
def test_libpfm_events_are_corrected_and_hide_no_metric():
    event = facts("--core", "spr", "UOPS_RETIRED.MS")
    assert event["For perf"] == "cpu/event=0xc2,umask=0x4,frontend=8/"
    # The first name is only libpfm4's, which also has an event MACHINE_CLEARS.
    rows = tsv(hwtop("plan", "--core", "skl", "-e", "BACLEARS.ANY,machine_clears").stdout)
    assert "UOPS_ISSUED.ANY" in {row["event"] for row in rows}


@needs_x86
def test_the_users_libpfm_settings_reach_the_command_alone(monkeypatch):
    settings = {"LIBPFM_FORCE_PMU": "snb", "LIBPFM_VERBOSE": "1", "LIBPFM_DEBUG_STDOUT": "1",
                "LIBPFM_DISABLED_PMUS": "ivb"}
    for name, value in {**settings, "HWTOP_CPUID": "GenuineIntel-6-3A-9"}.items():
        monkeypatch.setenv(name, value)
    lines = hwtop("stat", "-e", "faults,CYCLE_ACTIVITY.STALLS_L2_PENDING", "--", "env").stdout
    pairs = [line.partition("=") for line in lines.splitlines()]
    assert {name: value for name, _, value in pairs if name.startswith("LIBPFM")} == settings
    assert "ivb::" not in lines


def test_a_power_code_names_its_counter():
    user_core("power9", "[core]\narch = powerpc\ncounters = 1 2 3 4\nfixed = 5 6\n")
    rows = tsv(hwtop("plan", "--core", "power9", "-e", "r400f6,r600f4,r4d05e,r500fa").stdout)
    places = {row["event"]: (row["group"], row["counter"]) for row in rows}
    assert [places[name][1] for name in ("r400f6", "r4d05e", "r500fa", "r600f4")] == list("4456")
    assert places["r400f6"][0] != places["r4d05e"][0]


@pytest.mark.parametrize("core, count", [("a53", 59), ("A57", 84), ("power5", 474), ("970", 215)])
def test_another_core_lists_just_its_own_events(core, count):
    assert len(set(names("--core", core))) == count


def test_the_host_lists_every_source_and_what_it_can_count(skylake):
    countable = {row["name"]: row["countable"] for row in tsv(hwtop("list").stdout)}
    for name in ("INST_RETIRED.ANY", "odd", "LLC-loads", "page-faults", "msr/tsc/",
                 "sched:sched_switch"):
        assert countable[name] == "yes"
    # The made-up PMU has no cmask.
    assert countable["CYCLE_ACTIVITY.STALLS_MEM_ANY"] == "no"
    assert "'cmask'" in facts("CYCLE_ACTIVITY.STALLS_MEM_ANY")["Countable here"]
    assert "sched:sched_switch" not in names("--core", "all", "sched")


def test_queries_narrow_and_rank():
    assert set(names("--core", "a53", "name:refill (l1d | l2d) !tlb")) == {
        "L1D_CACHE_REFILL", "L2D_CACHE_REFILL"}
    assert names("--core", "a53", "code:0x11") == names("--core", "a53", "counter:cycle") == [
        "CPU_CYCLES"]
    assert names("--core", "a53", "l1d_cache")[0] == "L1D_CACHE"
    in_name = ["BUS" in name for name in names("--core", "a53", "bus")]
    assert in_name == sorted(in_name, reverse=True) and len(set(in_name)) == 2
    assert len(names("--core", "power5", "group:3")) == 6
    assert "column 1: this ( is not closed" in hwtop("list", "(a", status=2).stderr


def test_metrics_say_why_they_are_unavailable():
    rows = {row["name"]: row for row in tsv(hwtop("list", "--metrics", "--core", "a57").stdout)}
    assert (rows["ipc"]["available"], rows["ipc"]["kind"]) == ("yes", "metric")
    assert rows["retiring"]["available"] == "no" and "stall" in rows["retiring"]["reason"]
    assert names("--metrics", "--core", "a57", "PAPI_TOT_CYC") == ["total_cycles"]
    assert "overview" in names("--sets") and names("--sets", "zzz") == []


def test_describe_an_event_a_spelling_and_a_metric(skylake):
    event = facts("--core", "a53", "r03")
    assert (event["Name"], event["Code"], event["For perf"]) == ("L1D_CACHE_REFILL", "0x03", "r03")
    assert "l1d_miss_rate" in event["Used by"].split(", ")
    assert "DCU_LINES_IN on p6" in event["Other cores"]
    assert event["Countable here"].startswith("no: ")
    assert facts("--core", "power5", "PM_LD_MISS_L1")["Groups"]
    metric = facts("ipc")
    assert metric["Events"] == "INST_RETIRED.ANY, CPU_CLK_UNHALTED.THREAD"
    assert metric["Countable here"] == "yes"
    assert hwtop("describe", "--core", "all", "PM_CYC").stdout.count("\nCore ") == 2


def test_unknown_names_get_suggestions():
    assert "cortex-a53" in hwtop("list", "--core", "cortex-a5", status=2).stderr
    assert "CPU_CYCLES" in hwtop("describe", "--core", "a53", "CPU_CYCLE", status=2).stderr


def test_a_user_file_changes_only_its_keys():
    user_core("Cortex-A53", "\ufeff[Event cpu_cycles]\r\nDescription = Mine\r\n  too\r\n")
    event = facts("--core", "a53", "cycles")
    assert (event["Description"], event["Code"], event["Source"]) == (
        "Mine too", "0x11", "built-in user")


def test_a_user_core_inherits_and_can_be_the_host(monkeypatch):
    user_core("chip", """
[event TICK]
code = 0x77
counters = b
[event TICK.ODD]
umask = 1
[core]
family = cortex-a53
implements = CPU_CYCLES INST_RETIRED
match = arm-41-d03
counters = a b
""")
    monkeypatch.setenv("HWTOP_CPUID", "arm-41-d03-04")
    assert names("--core", "chip") == ["INST_RETIRED", "CPU_CYCLES", "TICK", "TICK.ODD"]
    assert facts("TICK.ODD")["Counters"] == "b"
    assert facts("ipc")["Events"] == "INST_RETIRED, CPU_CYCLES"


@pytest.mark.parametrize("text, message, count", [
    ("[event X]\ncode = 1\ncodde = 2", ":3: [event] has no key 'codde'; did you mean code?", 59),
    ("[event X]\ncode = twelve", ":2: code is 'twelve'", 59),
    ("[event X]\nalone = maybe", ":2: alone is 'maybe'", 59),
    ("[event X]\n[evnet Y]", ":2: unknown section", 59),
    ("[event X]\rcode = 1", ":1: a line ends in CR alone", 59),
    ("[event X] code = 1", ":1: text follows the ]", 59),
    ("[event]", ":1: [event] needs one name", 59),
    ("[core]\nmatch = (", ":2: match is not a regular expression", 59),
    ("[event X]\ncounters = 9", ":2: '9' names a counter", 60),
    ("[metric m]\nformula = 1 +", ":2: the formula, column 4", 59),
    ("[group g]\nevents = NOPE", ":2: cortex-a53 has no event 'NOPE'", 59),
    ("[core]\nfamily = nope", ": the family 'nope' is unknown", None),
    ("[core]\nfamily = a53", ": the family 'a53' inherits from this file", None),
])
def test_a_bad_user_file_is_named_and_stops_nothing(text, message, count):
    user_core("cortex-a53", text)
    done = hwtop("list", "--core", "a53")
    assert done.stderr.count("\n") == 1 and f"cortex-a53.ini{message}" in done.stderr
    assert count in (None, len(tsv(done.stdout)))


def test_the_index_of_all_cores_follows_its_sources(tmp_path):
    assert names("--core", "all", "zebra") == []
    for name in ("ZEBRA_1", "ZEBRA_22"):
        user_core("zoo", f"[event {name}]\ncode = 1")
        assert names("--core", "all", "zebra") == [name]
    index = tmp_path / "cache/hwtop/events.index"
    whole = index.read_bytes()
    for damaged in (b"", whole[:len(whole) // 2], whole[:8] + b"\xff" * 8 + whole[16:]):
        index.write_bytes(damaged)
        assert names("--core", "all", "zebra") == ["ZEBRA_22"]


def test_known_names_load_neither_libpfm_nor_imported_data(monkeypatch):
    write("data/hwtop/imported/index.ini", "broken")
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-5E-3")
    monkeypatch.setenv("LD_DEBUG", "files")
    done = subprocess.run([HWTOP, "plan"], capture_output=True, text=True, check=True)
    assert "libglib" in done.stderr
    assert "libpfm" not in done.stderr and "index.ini" not in done.stderr


def test_tracepoints_take_wildcards(skylake):
    def planned(items):
        return [row["event"] for row in tsv(hwtop("plan", "-e", items).stdout)]

    for number, name in enumerate(("sched/sched_waking", "irq/softirq_exit")):
        write(f"sys/kernel/tracing/events/{name}/id", str(number + 1))
    assert planned("sched:*") == ["sched:sched_switch", "sched:sched_waking"]
    assert planned("*:s*_e?it:k,?none:*") == ["irq:softirq_exit:k"]
    assert "no tracepoint matches 'sched:x*'" in hwtop("plan", "-e", "sched:x*", status=2).stderr


def test_a_wildcard_without_tracefs_has_the_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path))
    assert "sched:*: tracefs is not mounted" in hwtop("plan", "-e", "sched:*").stderr


def test_shipped_reasons_are_clauses():
    for path in (ROOT / "eventdb/cores").glob("*.ini"):
        for reason in re.findall(r"^unavailable = (.*(?:\n  .*)*)", path.read_text(), re.M):
            assert re.match("[a-z]|Intel|Valgrind|P6", reason), path
            assert not re.search(r"\.(\s|$)", reason), path


@pytest.mark.parametrize("spoken, core", [
    ("Cortex A53", "cortex-a53"), ("Ice Lake", "icelake"), ("Zen 4", "amdzen4")])
def test_a_core_as_people_write_it(spoken, core):
    assert tsv(hwtop("list", "--core", spoken).stdout)[0]["core"] == core
