"""hwtop import, on made-up files in each vendor's layout."""

import json
import re
import resource
from pathlib import Path

import pytest
from database import facts, names, write
from harness import hwtop, tsv

X86 = "tree/arch/x86"
EVENTS = [
    {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 1"},
    {"EventName": "TOPDOWN.SLOTS", "UMask": "0x4", "Counter": "Fixed counter 3"},
    {"EventName": "QUEUE.EMPTY", "EventCode": "0x5E", "UMask": "0x1", "Counter": "0,1,2,3,4,5",
     "CounterMask": "1", "Invert": "1", "EdgeDetect": "0", "BriefDescription": "Idle\tqueue",
     "PublicDescription": "Nothing\nwaits."},
    {"EventName": "FAR.MISS", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "Counter": "2,3",
     "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x3FFFC00001"},
    {"EventName": "UNC_M_READS", "EventCode": "0x5", "UMask": "0xcf", "Unit": "iMC",
     "ScaleUnit": "64Bytes"},
]
METRICS = [
    {"MetricName": "tma_backend_bound", "MetricExpr": "topdown\\-be\\-bound / TOPDOWN.SLOTS",
     "MetricGroup": "TopdownL1;tma_L1_group", "ScaleUnit": "100%"},
    {"MetricName": "tma_far", "MetricExpr": "tma_backend_bound * cpu@FAR.MISS\\,cmask\\=2@",
     "MetricGroup": "TopdownL2;tma_L2_group;tma_backend_bound_group", "ScaleUnit": "100%"},
]


def database():
    return {file.name: file.read_bytes() for file in Path("data/hwtop/imported").iterdir()}


@pytest.fixture
def tree():
    write(f"{X86}/mapfile.csv", "Family-model,Version,Filename,EventType\r\n"
          "GenuineIntel-6-F[01],v1,mudlake,core\r\nGenuineIntel-6-F2,v1,twinlake,core\r\n")
    write(f"{X86}/mudlake/cache.json", EVENTS)
    write(f"{X86}/mudlake/metrics.json", METRICS)
    write(f"{X86}/twinlake/cache.json", [
        {"EventName": "WORK", "EventCode": code, "Unit": unit}
        for code, unit in (("0x11", "cpu_core"), ("0x22", "cpu_atom"))])
    write("tree/arch/arm64/mapfile.csv", "0x00000000410fd030,v1,arm/cortex-a53,core\n")
    write("tree/arch/arm64/common.json", [{"EventName": "NEW_ONE", "EventCode": "0x4321"}])
    write("tree/arch/arm64/arm/cortex-a53/all.json", [
        {"ArchStdEvent": "new_one", "BriefDescription": "Own words"},
        {"EventName": "TICKS", "EventCode": "0x11"},
        {"EventName": "INST_RETIRED", "EventCode": "0x99"}])


def test_a_linux_tree(tree, monkeypatch):
    done = hwtop("import", "tree")
    assert "3 cores, 9 core events, 1 uncore event and 2 metrics" in done.stdout
    assert done.stderr == ""
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-F1-0")
    assert {name: (facts(name)["For perf"], facts(name).get("Counters"))
            for name in (event["EventName"] for event in EVENTS)} == {
        "INST_RETIRED.ANY": ("cpu/event=0xc0/", "0 1 2 3 fixed0"),
        "TOPDOWN.SLOTS": ("cpu/event=0x0,umask=0x4/", "fixed3"),
        "QUEUE.EMPTY": ("cpu/event=0x5e,umask=0x1,cmask=1,inv=1/", "0 1 2 3 4 5"),
        "FAR.MISS": ("cpu/event=0xb7,umask=0x1,offcore_rsp=0x3fffc00001/", "2 3"),
        "UNC_M_READS": ("uncore_imc/event=0x5,umask=0xcf/", None)}
    assert facts("QUEUE.EMPTY")["Description"] == "Idle queue. Nothing waits."
    assert facts("topdown-be-bound")["Group leader"] == "TOPDOWN.SLOTS"
    assert (facts("tma_far")["Part of"], facts("backend_bound")["Part of"]) == (
        "backend_bound", "topdown")
    plan = hwtop("plan", "--core", "mudlake", "-e", "backend_bound/*", "--strict")
    assert len(tsv(plan.stdout)) == 3
    assert [facts("--core", core, "WORK")["Code"] for core in ("twinlake", "twinlake-e")] == [
        "0x11", "0x22"]
    assert names("--core", "all", "name:far.miss tag:miss") == ["FAR.MISS"]


def test_an_import_adds_to_a_built_in_core_and_changes_nothing(tree):
    hwtop("import", "tree/arch/arm64/arm/cortex-a53")
    assert len(names("--core", "a53")) == 60
    assert facts("--core", "a53", "NEW_ONE")["Description"] == "Own words"
    assert facts("--core", "a53", "INST_RETIRED")["Code"] == "0x08"
    assert facts("--core", "a53", "TICKS")["Name"] == "CPU_CYCLES"
    assert [row["core"] for row in tsv(hwtop("cores").stdout) if "imported" in row["source"]] == [
        "cortex-a53"]


def test_deeper_levels_hang_under_the_built_in_nodes():
    write("skylake/metrics.json", [{**METRICS[1], "MetricExpr": "tma_memory_bound / 2",
                                    "MetricGroup": "tma_memory_bound_group"}])
    hwtop("import", "skylake")
    assert facts("--core", "skylake", "memory_bound")["Parts"] == "tma_far"


def test_a_second_import_replaces_only_its_cores(tree):
    hwtop("import", "tree")
    count = len(database())
    write(f"{X86}/mudlake/cache.json", EVENTS[2:3])
    hwtop("import", f"{X86}/mudlake/")
    assert names("--core", "mudlake") == ["QUEUE.EMPTY"] and len(database()) == count
    assert names("--core", "twinlake") == ["WORK"]


def test_bad_items_are_skipped_with_line_and_reason():
    write("odd/a.json", """[
{"EventName": "GOOD", "EventCode": "0x1"},
{"EventName": "BAD", "EventCode": "0xZZ"},
{"ArchStdEvent": "MISSING"},
{"MetricName": "broken", "MetricExpr": "GOOD +"},
{"EventName": "A]B", "EventCode": "0x2"},
{"EventName": "good", "EventCode": "0x3"},
{"EventName": "CODELESS"}, 7]""")
    done = hwtop("import", "odd")
    for expected in (":3: skipped BAD: EventCode is not a number", ":4: skipped MISSING",
                     ":5: skipped broken: its formula, column 7", ":6: skipped A]B",
                     ":7: skipped good: odd has that name twice", ":8: skipped CODELESS"):
        assert f"a.json{expected}" in done.stderr
    assert "skipped 7." in done.stdout and names("--core", "odd") == ["GOOD"]


@pytest.mark.parametrize("text, message", [
    ('[\n{"EventName": }]', "z.json:2:15: "),
    ("[" * 5000, "maximum parsing depth"),
    (" " * (33 << 20), "larger than the limit"),
], ids=["syntax", "depth", "size"])
def test_a_broken_file_leaves_the_database_whole(tree, text, message):
    hwtop("import", "tree")
    before = database()
    write(f"{X86}/mudlake/cache.json", EVENTS[:1])
    write(f"{X86}/twinlake/z.json", text)
    assert message in hwtop("import", "tree", status=1).stderr
    assert database() == before


def test_a_failed_write_leaves_the_database_whole(tree):
    hwtop("import", "tree")
    before = database()
    write("tree/arch/arm64/arm/cortex-a53/all.json", EVENTS[2:3])
    write(f"{X86}/twinlake/z.json", [{**EVENTS[2], "PublicDescription": "long " * 1000}])
    done = hwtop("import", "tree", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "File too large" in done.stderr and database() == before


def test_no_data_is_an_error():
    write("empty/notes.json", {"a": 1})
    assert "holds no events" in hwtop("import", "empty", status=1).stderr
    assert "No such file" in hwtop("import", "missing", status=1).stderr


def test_perfmon(monkeypatch):
    write("perfmon/mapfile.csv", "GenuineIntel-6-F0,V1,/MUD/events/mudlake_core.json,core,,,\n")
    write("perfmon/MUD/events/mudlake_core.json", "\ufeff" + json.dumps({"Header": {}, "Events": [
        {**EVENTS[2], "UMaskExt": "0x2", "TakenAlone": "1", "MSRIndex": "0", "MSRValue": "0"}]}))
    metric = {"MetricName": "Idle_Queue", "Category": "TMA", "UnitOfMeasure": "percent",
              "ParentCategory": "Core_Bound", "Formula": "100 * a / ( 1e3 * smt_on )",
              "Events": [{"Name": "QUEUE.EMPTY:c4:SUP", "Alias": "a"}],
              "Constants": [{"Name": "HYPERTHREADING_ON", "Alias": "smt_on"}]}
    write("perfmon/MUD/metrics/mudlake_metrics.json", {"Metrics": [
        metric, {**metric, "MetricName": "Late", "Events": [{"Name": "X:latency", "Alias": "a"}]}]})
    assert hwtop("import", "perfmon").stderr == ""
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-F0-0")
    assert facts("QUEUE.EMPTY")["Code"] == "0x2000180015e" and "Constraint" in facts("QUEUE.EMPTY")
    assert "perf_event has nothing for X:latency" in facts("Late")["Unavailable"]
    node = facts("Idle_Queue")
    assert node["Formula"] == "(100 * cpu@QUEUE.EMPTY,cmask=4@k / ( 1e3 * #smt_on )) / 100"
    assert (node["Name"], node["Scale"], node["Unit"]) == ("tma_idle_queue", "100", "%")
    assert "Unavailable" not in node


def test_arms_two_layouts_make_one_core(monkeypatch):
    write("data.json", {"cpu": "Cortex-Z9", "cpuid": "0x41fff", "counters": 20, "events": [
        {"code": 17, "name": "CPU_CYCLES"}, {"code": 200, "description": "Nameless"}]})
    write("telemetry.json", {
        "product_configuration": {"product_name": "Cortex Z9", "implementer": "0x41",
                                  "part_num": "0xfff"},
        "events": {"STALL": {"code": "0x003C"}},
        "metrics": {"stalled": {"formula": "STALL / CPU_CYCLES * 100", "units": "percent of all"}},
        "methodologies": {"topdown_methodology": {"decision_tree": {"root_nodes": ["stalled"]}}}})
    hwtop("import", "data.json")
    hwtop("import", "telemetry.json")
    monkeypatch.setenv("HWTOP_CPUID", "arm-41-fff-00")
    assert names("--core", "cortex-z9") == ["STALL", "CPU_CYCLES", "rc8"]
    metric = facts("stalled")
    assert (metric["Events"], metric["Unit"], metric["Part of"]) == (
        "STALL, CPU_CYCLES", "%", "topdown")
    assert len(facts("STALL")["Counters"].split()) == 20


def test_a_vendors_metric_with_one_of_our_names():
    write("tree/arch/arm64/mapfile.csv", "0x00000000480fd010,v1,acme/mud,core\n")
    write("tree/arch/arm64/acme/mud/all.json", [
        {"EventName": "A", "EventCode": "0x101"}, {"EventName": "B", "EventCode": "0x102"},
        {"MetricName": "retiring", "MetricExpr": "A / B", "MetricGroup": "Default;TopDownL1"},
        {"MetricName": "core_bound", "MetricExpr": "B / A"},
        {"MetricName": "DTLB_MISS_RATE", "MetricExpr": "A / B * 100", "ScaleUnit": "1%",
         "BriefDescription": "Per instruction"},
        {"MetricName": "taken_branches", "MetricExpr": "A / B", "ScaleUnit": "100%"},
        {"MetricName": "ipc", "MetricExpr": "A / B"}])
    hwtop("import", "tree")
    for share in ("retiring", "core_bound", "vendor_taken_branches"):
        assert [facts("--core", "mud", share)[key] for key in ("Unit", "Scale")] == ["%", "100"]
    rate = facts("--core", "mud", "dtlb_miss_rate")
    assert (rate["Description"], rate.get("Scale")) == ("Per instruction", None)
    assert facts("--core", "mud", "ipc")["Formula"] == "total_instructions / total_cycles"
    for item in ("retiring", "topdown/*", "dtlb_miss_rate", "x=2*core_bound"):
        rows = tsv(hwtop("plan", "--strict", "--core", "mud", "-e", item).stdout)
        assert {row["event"] for row in rows} == {"A", "B"}


@pytest.mark.parametrize("arch, key, processor", [
    ("riscv", "0x489-0x8000000000000007-0x[[:xdigit:]]+", "riscv-0x489-0x8000000000000007-0x42"),
    ("s390", r"^IBM.856[12].*3\.6.[[:xdigit:]]+$", "s390-8562")])
def test_riscv_and_s390_hosts(arch, key, processor, monkeypatch):
    write(f"tree/arch/{arch}/mapfile.csv", f"{key},v1,mud,core\n")
    write(f"tree/arch/{arch}/mud/all.json", [{"EventName": "A", "EventCode": "0x101"}])
    hwtop("import", "tree")
    monkeypatch.setenv("HWTOP_CPUID", processor)
    assert [row["core"] for row in tsv(hwtop("cores").stdout) if row["host"] == "yes"] == ["mud"]


OFFER = (r"n import would add (up to )?\d+ of the vendor's 309 events, \d+ uncore events and "
         r"\d+ metrics to alderlake: install the package hwtop-events, or run hwtop import")


def test_list_cores_and_describe_say_what_an_import_would_add():
    def notes(*words):
        return hwtop("list", "--core", "alderlake", *words).stderr

    def offered():
        return {row["core"]: (int(row["import_events"]), int(row["import_metrics"]))
                for row in tsv(hwtop("cores").stdout)}
    assert re.search(OFFER, notes("--format", "table")) and re.search(OFFER, notes("zzzz"))
    assert notes() == ""
    assert min(offered()["alderlake"]) > 100 and offered()["power5"] == (0, 0)
    assert re.search(r"to \d+ of these cores", hwtop("cores", "--format", "table").stderr)
    for command in ("describe",), ("plan", "-e"):
        refusal = hwtop(*command, "QUEUE.EMPTY", "--core", "alderlake", status=2).stderr
        assert "'QUEUE.EMPTY' is not built in" in refusal and re.search(OFFER, refusal)
    assert "unknown" in hwtop("describe", "--core", "power5", "QUEUE.EMPTY", status=2).stderr

    write(f"{X86}/alderlake/cache.json", [{**EVENTS[2], "Unit": "cpu_core"}])
    hwtop("import", "tree")
    assert facts("--core", "alderlake", "QUEUE.EMPTY")["Source"] == "imported"
    assert notes("--format", "table") == "" and offered()["alderlake"] == (0, 0)
    assert offered()["alderlake-e"] != (0, 0)
    assert "unknown" in hwtop("describe", "--core", "alderlake", "zzzz", status=2).stderr


def test_the_systems_data_is_read_and_the_users_import_wins(tree, monkeypatch, tmp_path):
    def import_to(folder, path):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_DATA_HOME", str(tmp_path / folder))
            hwtop("import", path)
    assert names("--core", "all", "name:far.miss") == []
    import_to("system", "tree")
    assert names("--core", "all", "name:far.miss") == ["FAR.MISS"]

    write(f"{X86}/mudlake/cache.json", [{**EVENTS[2], "EventCode": "0x77"}])
    hwtop("import", f"{X86}/mudlake/cache.json")
    assert facts("--core", "mudlake", "QUEUE.EMPTY")["For perf"].startswith("cpu/event=0x77,")
    assert "FAR.MISS" in names("--core", "mudlake")
    # The same source replaces the system's as a whole.
    hwtop("import", f"{X86}/mudlake")
    assert names("--core", "mudlake") == ["QUEUE.EMPTY"] and names("--core", "twinlake") == ["WORK"]
    assert b"twinlake" not in database()["index.ini"]

    write("broken/hwtop/imported/index.ini", "[nonsense]\n")
    monkeypatch.setenv("XDG_DATA_DIRS", f"{tmp_path}/broken:{tmp_path}/system")
    done = hwtop("list", "--core", "twinlake")
    assert "WORK" in done.stdout and "broken/hwtop/imported/index.ini:1" in done.stderr
    monkeypatch.setenv("XDG_DATA_DIRS", "system")
    assert "unknown core" in hwtop("list", "--core", "twinlake", status=2).stderr
