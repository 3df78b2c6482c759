"""What hwtop makes of imported data: Intel's formulas and fixed counters, presets, mapfiles."""

import pytest
from database import facts, names, values, write
from harness import hwtop, tsv

SLOTS = {"EventName": "TOPDOWN.SLOTS", "EventCode": "0x00", "UMask": "0x04",
         "Counter": "Fixed counter 3"}


def event(name, code, umask=0, counter="0,1,2,3"):
    return {"EventName": name, "EventCode": hex(code), "UMask": hex(umask), "Counter": counter}


def metric(name, formula, *events):
    return {"MetricName": name, "Formula": formula,
            "Events": [{"Name": name, "Alias": alias} for name, alias in zip(events, "abc")]}


def import_perfmon(core, events, metrics):
    write(f"perfmon/{core}_core.json", {"Events": events})
    write(f"perfmon/{core}_metrics.json", {"Metrics": metrics})
    assert hwtop("import", "perfmon").stderr == ""


def test_intels_formulas():
    import_perfmon("toylake", [event("LINES", 0x24), event("TICKS", 0x25)], [
        metric("toy_rate", "a / DURATIONTIMEINSECONDS", "LINES"),
        metric("toy_index", "b / a[0]", "TICKS", "LINES"),
        metric("toy_unit", "b / a", "TICKS:one_unit", "LINES"),
        metric("toy_cost", "min( a * b , a * 7 ) if ( b > = 0 ) else ( a * 7 )", "LINES",
               "LINES:retire_latency"),
        metric("toy_timed", "a * b + ( b if ( b > = 0 ) else 1 )", "LINES",
               "LINES:retire_latency")])
    assert values("toylake", "toy_rate,toy_index,toy_unit,toy_cost",
                  {"LINES": 600, "TICKS": 200}) == [600, 3, 3, 4200]
    assert "fixed costs" in facts("--core", "toylake", "toy_cost")["Description"]
    assert "timed samples" in facts("--core", "toylake", "toy_timed")["Unavailable"]


def test_uncore_suffixes_become_the_kernels_terms():
    import_perfmon("toylake", [event("LINES", 0x24)], [
        metric("toy", "a + b", "UNC_C_TOR.ALL:opc=0x182:c1", "UNC_CHA_TOR.ALL:filter1=0x40433")])
    assert facts("--core", "toylake", "toy")["Formula"] == (
        "cbox@UNC_C_TOR.ALL,filter_opc=0x182,thresh=1@ + "
        "CHA@UNC_CHA_TOR.ALL,config1=0x4043300000000@")


@pytest.mark.parametrize("core", ["toylake", "sapphirerapids"])
def test_perf_metrics_from_a_file_of_metrics(core):
    import_perfmon(core, [SLOTS, event("LINES", 0x24)], [
        metric("toy_memory", "a / b", "PERF_METRICS.MEMORY_BOUND", "PERF_METRICS.RETIRING")])
    assert values(core, "toy_memory", {"topdown-mem-bound": 100, "topdown-retiring": 400}) == [0.25]
    field = facts("--core", core, "PERF_METRICS.MEMORY_BOUND")
    assert (field["Code"], field["Counters"]) == ("0x8700", "metric7")


def test_an_e_cores_topdown_names_are_not_the_register():
    write("mudmont/all.json", [event("LINES", 0x24), {
        "MetricName": "kept", "MetricExpr": "topdown\\-retiring / LINES"}])
    hwtop("import", "mudmont")
    assert names("--core", "mudmont") == ["LINES"]


# Linux's intel_skt_event_constraints and intel_lnc_event_constraints.
KERNEL_CODES = {1: "0xc0", 2: "0x3c", 3: "0x300", 4: "0x400", 5: "0x73", 6: "0x19c", 7: "0x2c2"}


def check_fixed_events():
    for umask, code in KERNEL_CODES.items():
        found = facts("--core", "toylake", f"FIXED{umask}")
        general = "" if umask in (3, 4) else "0 1 2 3 "
        assert (found["Code"], found["Counters"]) == (code, f"{general}fixed{umask - 1}")
    assert "Code" not in facts("--core", "toylake", "FIXED8")


def test_fixed_counters_get_codes_that_the_kernel_knows():
    import_perfmon("toylake", [event("LINES", 0x24), *(
        event(f"FIXED{n}", 0, n, f"Fixed counter {n - 1}") for n in range(1, 9))], [])
    check_fixed_events()


def test_so_do_those_that_the_first_release_stored():
    write("data/hwtop/imported/index.ini", "[core toylake]\nvendor = Intel\narch = x86\n"
          "counters = 0 1 2 3\nfile = toylake.perfmon_core.0.ini\nfixed ="
          + "".join(f" fixed{n}" for n in range(8)))
    write("data/hwtop/imported/toylake.perfmon_core.0.ini", "".join(
        f"[event FIXED{n}]\ncode = 0x0\numask = {n:#x}\ncounters = fixed{n - 1}\n"
        for n in range(1, 9)))
    check_fixed_events()


@pytest.mark.parametrize("folder, key, counts", [
    ("arm64/arm/mud", "0x00000000410ffff0", {"L2D_CACHE": 200, "L2D_CACHE_REFILL": 50}),
    ("x86/mudlake", "GenuineIntel-6-F0", {"L2_RQSTS.REFERENCES": 200, "L2_RQSTS.MISS": 50}),
    ("x86/amdzen9", "AuthenticAMD-30-1", {"l2_cache_req_stat.ic_dc_hit_in_l2": 150,
                                          "l2_cache_req_stat.ic_dc_miss_in_l2": 50})])
def test_an_imported_core_gets_its_familys_presets(folder, key, counts):
    arch, *_, core = folder.split("/")
    write(f"arch/{arch}/mapfile.csv", f"{key},v1,{core},core\n")
    write(f"arch/{folder}/all.json", [{"EventName": name, "EventCode": hex(0x50 + index)}
                                      for index, name in enumerate(counts)])
    hwtop("import", "arch")
    assert values(core, "l2_miss_rate", counts) == [25]
    # Without the family's events, the kernel's still serve; and none of the family's is added.
    assert facts("--core", core, "branch_misses")["Formula"] == "branch-misses"
    assert set(names("--core", core)) == set(counts)


def test_metrics_without_a_processor_make_no_core():
    write("perfmon/mapfile.csv", "GenuineIntel-6-F1,V1,/toylake_core.json,core,,,\n")
    for core in "toylake", "newlake":
        write(f"perfmon/{core}_core.json", {"Events": [event("LINES", 0x24)]})
    for core in "toylake", "newlake", "toylakehbm":
        write(f"perfmon/{core}_metrics.json", {"Metrics": [metric("twice", "2 * a", "LINES")]})
    skips = hwtop("import", "perfmon").stderr.splitlines()
    assert len(skips) == 1 and "toylakehbm_metrics.json" in skips[0] and "processor" in skips[0]
    assert [values(core, "twice", {"LINES": 3}) for core in ("toylake", "newlake")] == [[6], [6]]
    assert "toylakehbm" not in hwtop("cores").stdout


def test_the_last_cache_is_not_taken_to_be_level_3():
    import_perfmon("mudmont", [event(name, 0x20 + index) for index, name in enumerate([
        "CPU_CLK_UNHALTED.CORE", "LONGEST_LAT_CACHE.MISS", "L2_RQSTS.MISS", "L1D.REPLACEMENT"])
    ], [])
    assert facts("--core", "mudmont", "llc_misses")["Formula"] == "LONGEST_LAT_CACHE.MISS"
    assert "Unavailable" in facts("--core", "mudmont", "l3_misses")


@pytest.mark.parametrize("widths, is_whole", [
    (["128B_PACKED_DOUBLE", "256B_PACKED_DOUBLE"], True),
    (["128B_PACKED_DOUBLE", "256B_PACKED_DOUBLE", "512B_PACKED"], False)])
def test_no_sum_leaves_out_the_widest_vectors(widths, is_whole):
    import_perfmon("toylake", [event(f"FP_ARITH_INST_RETIRED.{mask}", 0xc7, 1 << index)
                               for index, mask in enumerate(["SCALAR_DOUBLE", *widths])], [])
    assert ("Unavailable" not in facts("--core", "toylake", "dp_operations")) == is_whole


def test_the_length_of_a_vector_is_not_taken_from_the_family():
    write("wide.json", {"cpu": "Wide", "cpuid": "0x41fff", "events": [
        {"code": 0x80c0, "name": "FP_SCALE_OPS_SPEC"},
        {"code": 0x80c1, "name": "FP_FIXED_OPS_SPEC"}]})
    hwtop("import", "wide.json")
    assert "Unavailable" in facts("--core", "wide", "fp_operations")


def test_32_bit_cores_are_not_arm64():
    for name, cpuid in ("old", "0x41c07"), ("a32", "0x41d01"), ("new", "0x41d02"):
        write(f"pmu/{name}.json", {"cpu": name, "cpuid": cpuid,
                                   "events": [{"code": 17, "name": "CPU_CYCLES"}]})
    hwtop("import", "pmu")
    arch = {row["core"]: row["arch"] for row in tsv(hwtop("cores").stdout)}
    assert [arch["old"], arch["a32"], arch["new"]] == ["arm", "arm", "arm64"]


def test_skips_of_one_kind_take_one_line():
    write("odd/a.json", [event("GOOD", 1), *({"EventName": f"E{n}"} for n in range(50))])
    done = hwtop("import", "odd")
    assert done.stderr.endswith("skipped E0: it has no EventCode (and 49 more like it)\n")
    assert done.stderr.count("\n") == 1 and "skipped 50." in done.stdout


@pytest.mark.parametrize("text", [
    "GenuineIntel-6-F0;v1;mudlake;core\n",
    "My processors\n\nGenuineIntel-6-F0\tv1\tmudlake\tcore\r\n",
    'FILENAME,EventType,Family-model,Version\n"mudlake",core,GenuineIntel-6-F0,v1\n',
], ids=["semicolons", "tabs", "reordered"])
def test_mapfiles_as_people_save_them(text, monkeypatch):
    write("x86/mapfile.csv", text)
    write("x86/mudlake/all.json", [event("LINES", 0x24)])
    hwtop("import", "x86")
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-F0-0")
    hosts = [row["core"] for row in tsv(hwtop("cores").stdout) if row["host"] == "yes"]
    assert hosts == ["mudlake"]


@pytest.mark.parametrize("text", ["mudlake,core,GenuineIntel-6-F0,v1\n", "a b c d\n",
                                  "GenuineIntel-6-F0,v1,core\n"])
def test_a_mapfile_that_cannot_be_understood_is_refused(text):
    write("x86/mapfile.csv", text)
    write("x86/mudlake/all.json", [event("LINES", 0x24)])
    assert "mapfile.csv names no processor" in hwtop("import", "x86", status=1).stderr


def test_a_broken_core_file_is_named_as_the_cause():
    write("config/hwtop/cores/mine.ini", "[event A]\ncode = zz\n")
    last = hwtop("list", "--core", "Mine", status=2).stderr.splitlines()[-1]
    assert "cannot use the core 'Mine'" in last and "mine.ini:2: " in last
