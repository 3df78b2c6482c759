"""Known answers for POWER5, the PowerPC 970, P6, Alpha EV67 and Callgrind."""

import configparser
import re
import shutil
import subprocess

import pytest

from harness import ROOT, hwtop, tsv

EVENT_COUNTS = {"power5": 474, "ppc970": 215, "p6": 82 + 72, "alpha-ev67": 37, "callgrind": 26}

DCPI_METRICS = """CYCLES pmRETDEL INSTRUCT FLOPS MEMOPS INTOPS TRAPS LSREPLAY MPBRANCH pmBCMISS
    TLBMISS IMISS pmINFLT pmRETIRE pmREPLAY RETIRES MBREPLAY BCMISS""".split()

POWER_PRESETS = """L1_DCM L1_DCA L1_LDM L1_STM L1_DCW L1_DCR L2_DCM L2_LDM L3_DCM L3_LDM L1_ICH
    L2_ICM L3_ICM FMA_INS TOT_IIS TOT_INS INT_INS FP_OPS FP_INS TOT_CYC FDV_INS FSQ_INS TLB_DM
    TLB_IM TLB_TL HW_INT STL_ICY LD_INS SR_INS LST_INS BR_INS BR_MSP FXU_IDL""".split()


def listed(core, *options):
    done = hwtop("list", "--core", core, *options)
    assert done.stderr == ""
    return {row["name"]: row for row in tsv(done.stdout)}


def plan(core, names, *options):
    done = hwtop("plan", "--core", core, "-e", names, *options)
    assert done.stderr == ""
    return tsv(done.stdout)


def groups(core):
    """The core's groups as its file gives them, since no command lists them."""
    ini = configparser.ConfigParser(interpolation=None)
    ini.read(ROOT / "eventdb" / "cores" / f"{core}.ini")
    return {name.split()[1]: ini[name] for name in ini if name.startswith("group ")}


def words(text):
    return set(re.findall("[a-z0-9]+", text.lower()))


@pytest.mark.parametrize("core", EVENT_COUNTS)
def test_every_event_has_tags_and_a_description_of_its_own(core):
    events = listed(core)
    assert len(events) == EVENT_COUNTS[core]
    assert len({event["description"] for event in events.values()}) == len(events)
    for name, event in events.items():
        assert event["tags"], name
        assert len(words(event["description"]) - words(name)) >= 6, name


@pytest.mark.parametrize("core, name, code, counters", [
    ("power5", "PM_CYC", 0xf, "1 2 3 4"),
    ("power5", "PM_INST_CMPL", 0x100009, "1 2 5"),
    ("power5", "PM_RUN_CYC", 0x100005, "1 6"),
    ("power5", "PM_GCT_FULL_CYC", 0x40001f, "4"),
    ("power5", "PM_BR_PRED_TA", 0x223087, "2"),
    ("power5", "PM_LD_MISS_L1", 0x3c1088, "3"),
    ("power5", "PM_L2SC_ST_HIT", 0x733e2, "3 4"),
    ("ppc970", "PM_CYC", 0x7, "1 2 3 4 5 6 7 8"),
    ("ppc970", "PM_LD_MISS_L1", 0x3810, "3"),
    ("ppc970", "PM_BR_ISSUED", 0x431, "3 4 7 8"),
    ("ppc970", "PM_DATA_FROM_L25_SHR", 0x5837, "5"),
    ("ppc970", "PM_MRK_DATA_FROM_L25_MOD", 0x6937, "6"),
    ("p6", "FLOPS", 0xc1, "0"),
    ("p6", "DIV", 0x13, "1"),
    ("p6", "L2_LD", 0x0f29, "0 1"),
    ("p6", "L2_ST.M", 0x082a, "0 1"),
    ("p6", "BUS_TRAN_MEM.ANY", 0x206f, "0 1"),
    ("alpha-ev67", "retires", 2, "0"),
    ("alpha-ev67", "bmiss", 3, "1"),
])
def test_codes_and_counters(core, name, code, counters):
    event = listed(core)[name]
    assert (int(event["code"], 16), event["counters"]) == (code, counters)


@pytest.mark.parametrize("core, name, event", [
    ("power5", "branch-misses", "PM_BR_MPRED_CR"),
    ("ppc970", "branch-misses", "PM_GRP_BR_MPRED"),
    ("p6", "cache-misses", "L2_RQSTS.I"),
    ("alpha-ev67", "instructions", "retires"),
    ("callgrind", "instructions", "Ir"),
    ("callgrind", "D2mr", "DLmr"),
])
def test_generic_names_and_old_spellings(core, name, event):
    assert hwtop("describe", "--core", core, name).stdout.split()[:2] == ["Name", event]


@pytest.mark.parametrize("core, count, ungrouped", [("power5", 145, 31), ("ppc970", 42, 60)])
def test_power_groups_put_each_event_on_a_counter_that_takes_it(core, count, ungrouped):
    events, members = listed(core), [group["events"].split() for group in groups(core).values()]
    assert len(members) == count
    assert len(set(events).difference(*members)) == ungrouped
    for names in members:
        for counter, name in enumerate(names, 1):
            assert name == "-" or str(counter) in events[name]["counters"].split(), name


def test_a_970_code_that_names_a_counter_names_the_listed_one():
    for name, event in listed("ppc970").items():
        counter = int(event["code"], 16) >> 12
        assert not counter or str(counter) in event["counters"].split(), name


@pytest.mark.parametrize("core, own", [
    ("power5", ["L3_DCR", "L3_ICA"]),
    ("ppc970", ["L1_DCH", "L1_ICM", "L2_DCH", "L2_DCR", "L2_ICA", "L2_ICH"]),
])
def test_each_papi_preset_on_power_fits_one_group(core, own):
    for name in POWER_PRESETS + own:
        rows = plan(core, f"PAPI_{name}", "--strict")
        assert len({row["hardware_group"] for row in rows}) == 1, name


def test_power5_corrects_papi():
    metrics = listed("power5", "--metrics")
    assert metrics["l3i_misses"]["formula"] == "PM_INST_FROM_LMEM"
    assert metrics["fp_operations"]["formula"] == "PM_FPU_1FLOP + 2 * PM_FPU_FMA"


def test_alpha_has_the_predefined_metrics():
    metrics = listed("alpha-ev67", "--metrics")
    assert {name for name in metrics if "dcpi" in metrics[name]["tags"].split()} == {*DCPI_METRICS}


@pytest.mark.parametrize("names, group", [
    ("cycles,retires", "0"), ("bmiss,retires", "2"), ("cycles,replaytrap", "3"),
    ("pmINFLT,pmRETIRE", "m0"), ("pmRETDEL,INSTRUCT", "m1"), ("pmBCMISS", "m2"), ("pmREPLAY", "m3"),
])
def test_alpha_settings_and_modes(names, group):
    assert {row["hardware_group"] for row in plan("alpha-ev67", names, "--strict")} == {group}


def test_alpha_presets_keep_the_filters_of_their_metrics(tmp_path):
    profile = tmp_path / "profile"
    profile.write_text("name made-up\nimage 1\nepoch 200001010000\nplatform alpha\n"
                       "text_start 0x1000\ntext_size 0x10\n"
                       "event 9 retired^!early_kill^notrap:m0count:100:10000\n"
                       "event 2 !retired^!early_kill^dtbmiss:m0count:100:10000\n"
                       "0x1000 9 2\n")
    rows = tsv(hwtop("convert", profile, "-e", "dtlb_misses,fp_instructions").stdout)
    assert [row["value"] for row in rows] == ["200", ""]


def test_callgrind_offers_nothing_that_needs_time():
    metrics = listed("callgrind", "--metrics")
    for name in "total_cycles", "ipc", "instruction_rate", "llc_miss_bandwidth":
        assert metrics[name]["reason"] == "Valgrind does not simulate time"


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
@pytest.mark.parametrize("group", groups("callgrind").values(), ids=lambda group: group["title"])
def test_callgrind_options_switch_their_group_on(group, tmp_path):
    options = group.get("options", "").split()
    subprocess.run(["valgrind", "--tool=callgrind", "--callgrind-out-file=out", "--LL=65536,2,64",
                    *options, "true"], check=True, capture_output=True)
    written = re.search("^events: (.*)", (tmp_path / "out").read_text(), re.M)[1].split()
    assert set(group["events"].split()) <= set(written) <= set(listed("callgrind"))
