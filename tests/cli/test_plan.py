"""hwtop plan: the answers that the hardware's manuals give."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import hwtop, tsv

A53_SIX = "L1D_CACHE,L1D_CACHE_REFILL,L2D_CACHE,L2D_CACHE_REFILL,BR_PRED,BR_MIS_PRED"


def plan(core, events, *options):
    return tsv(hwtop("plan", "--core", core, "-e", events, *options).stdout)


def groups(rows):
    found = {}
    for row in rows:
        found.setdefault(row["group"], []).append(row["event"])
    return list(found.values())


def refusal(core, events):
    done = hwtop("plan", "--strict", "--core", core, "-e", events, status=1)
    assert done.stdout == ""
    return done.stderr


def perf_command(core, events):
    return hwtop("plan", "--perf", "--core", core, "-e", events).stdout


REFUSED_970 = "PM_LD_MISS_L1,PM_BR_ISSUED,PM_ST_MISS_L1,PM_ST_REF_L1,PM_LD_REF_L1"


def test_what_linux_refuses_of_a_hardware_group_takes_turns_with_a_reason():
    reason = ("hwtop: PM_LD_MISS_L1, PM_BR_ISSUED, PM_ST_MISS_L1, PM_ST_REF_L1 and PM_LD_REF_L1 "
              "are in hardware group 25 of PowerPC 970, but Linux refuses to count them all "
              "at once")
    done = hwtop("plan", "--core", "ppc970", "-e", REFUSED_970)
    assert (done.stderr, len(groups(tsv(done.stdout)))) == (reason + "\n", 2)
    assert refusal("ppc970", REFUSED_970).startswith(reason + "; drop ")
    described = " ".join(hwtop("describe", "--core", "ppc970", "PM_ST_REF_L1").stdout.split())
    assert (f"Linux refuses {REFUSED_970.replace(',', ' ')} all at once, though group 25 holds them"
            in described)
    assert "Linux refuses" not in hwtop("describe", "--core", "ppc970", "PM_CYC").stdout


def test_a_refusal_of_an_event_outside_its_group_is_reported(tmp_path):
    path = tmp_path / "config/hwtop/cores/ppc970.ini"
    path.parent.mkdir(parents=True)
    path.write_text("[group 25]\nlinux_refuses = PM_LD_MISS_L1 PM_INST_FROM_L1\n")
    assert "linux_refuses names 'PM_INST_FROM_L1', which is not in group 25 of ppc970" in hwtop(
        "plan", "--core", "ppc970", "-e", "PM_CYC", status=None).stderr


def test_old_power_cores_count_in_one_set_of_domains_at_a_time():
    assert groups(plan("power5", "PM_CYC:u,PM_INST_CMPL:k,PM_RUN_CYC:u")) == [
        ["PM_CYC:u", "PM_RUN_CYC:u"], ["PM_INST_CMPL:k"]]
    assert len(groups(plan("power5", "PM_CYC:ukh,PM_INST_CMPL"))) == 1
    assert "differ in :u, :k or :h, which POWER5 sets for all its counters at once" in refusal(
        "power5", "PM_CYC:u,PM_INST_CMPL")


def test_970_has_no_group_for_both_fetch_sources():
    assert refusal("ppc970", "PM_CYC,PM_INST_FROM_L1,PM_INST_FROM_L2") == (
        "hwtop: PM_INST_FROM_L1 and PM_INST_FROM_L2 share no hardware group on PowerPC 970; "
        "drop PM_INST_FROM_L2 to count the rest at once\n")
    rows = plan("ppc970", "PM_INST_FROM_L1,PM_INST_FROM_L2")
    assert len({row["hardware_group"] for row in rows} - {""}) == 2
    assert [row["coverage"] for row in rows] == ["0.5", "0.5"]


def test_a53_takes_six_events_and_cycles():
    rows = plan("a53", f"{A53_SIX},cycles", "--strict")
    assert [row["counter"] for row in rows] == ["0", "1", "2", "3", "4", "5", "cycle"]
    assert (rows[-1]["event"], rows[-1]["code"]) == ("cycles", "0x11")
    assert len(groups(rows)) == 1


def test_a53_does_not_take_seven():
    message = refusal("a53", f"cycles,{A53_SIX},INST_RETIRED")
    assert "need 7 counters, and Cortex-A53 has 6 for them; drop INST_RETIRED" in message
    assert "CYCLES" not in message
    assert len(groups(plan("a53", f"{A53_SIX},INST_RETIRED"))) == 2


def test_p6_flops_takes_counter_0():
    rows = plan("p6", "INST_RETIRED,FLOPS", "--strict")
    assert [row["counter"] for row in rows] == ["1", "0"]
    assert "on P6 only counter 0 can count them" in refusal("p6", "FLOPS,MUL,CYCLES_DIV_BUSY")


def test_profileme_modes():
    assert {row["hardware_group"] for row in plan("ev67", "pm.bcmisses,pm.count")} == {"m2"}
    assert "share no hardware group" in refusal("ev67", "pm.bcmisses,pm.retdelay")


def test_slots_leads_the_topdown_events():
    rows = plan("icelake", "cycles,topdown-retiring", "--strict")
    assert groups(rows) == [["TOPDOWN.SLOTS", "cycles", "topdown-retiring"]]


def test_events_share_an_extra_register_only_with_equal_values():
    def offcore(*values):
        return ",".join(f"cpu/event=0xb7,umask=1,cmask={i},offcore_rsp={value}/"
                        for i, value in enumerate(values))

    assert len(groups(plan("skylake", offcore(1, 2, 1), "--strict"))) == 1
    assert "offcore_rsp register, and Skylake has 2" in refusal("skylake", offcore(1, 2, 3))


def test_pairs_loners_and_ungrouped_events_on_a_core_of_your_own():
    folder = Path(os.environ["XDG_CONFIG_HOME"], "hwtop/cores")
    folder.mkdir(parents=True)
    (folder / "mine.ini").write_text(
        "[core]\ntitle = Mine\ncounters = 0 1 2 3\nfixed = f\n"
        "[event a]\ncode = 1\n[event b]\ncode = 2\ncounters = 1\n"
        "[event c]\ncode = 3\ncounters = f\n"
        "[event pair]\ncode = 4\npaired = yes\n[event loner]\ncode = 5\nalone = yes\n")
    assert [row["counter"] for row in plan("mine", "pair,a,b", "--strict")] == ["2", "0", "1"]
    assert "need 5 counters, as a paired event" in refusal("mine", "pair,a,b,a:u")
    assert len(groups(plan("mine", "loner,c", "--strict"))) == 1
    assert "loner allows no other event on a general counter" in refusal("mine", "c,a,loner")


def test_five_breakpoints_need_two_passes_on_four_slots():
    events = ",".join(f"mem:0x{address}000:w" for address in range(1, 6))
    assert [len(group) for group in groups(plan("skylake", events))] == [4, 1]
    assert "need 5 slots, and there are 4 breakpoint slots" in refusal("skylake", events)


def test_software_events_never_conflict():
    rows = plan("p6", "cs,FLOPS,faults,MUL", "--strict")
    assert groups(rows) == [["FLOPS", "MUL"], ["cs", "faults"]]


def test_braces_that_cannot_hold_are_reported():
    done = hwtop("plan", "--core", "p6", "-e", "{FLOPS,CYCLES_DIV_BUSY}")
    assert "the group {FLOPS,CYCLES_DIV_BUSY} is split: " in done.stderr
    assert len(groups(tsv(done.stdout))) == 2


def test_what_cannot_be_counted_is_named():
    done = hwtop("plan", "--core", "p6", "-e", "FLOPS,topdown/*")
    assert groups(tsv(done.stdout)) == [["FLOPS"]]
    assert "hwtop: topdown: " in done.stderr
    assert "cannot be counted" in refusal("p6", "FLOPS,topdown/*")
    assert "did you mean" in hwtop("plan", "--core", "p6", "-e", "FLOPZ", status=2).stderr


def test_perf_command_keeps_groups_and_modifiers():
    assert perf_command("a53", "ipc:u,cs") == "perf stat -e '{r08:u,r11:u}' -e 'context-switches'\n"
    assert perf_command("a53", "{r3,r4}:D,r5") == "perf stat -e '{r03,r04}:D' -e 'r05'\n"
    assert re.search(r"'cpu/event=0xc1,.*name=FLOPS/k'", perf_command("p6", "FLOPS:k"))
    hwtop("plan", "--perf", "--core", "callgrind", "-e", "Ir", status=1)


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_perf_accepts_the_command():
    if subprocess.run(["perf", "stat", "-e", "faults:u", "true"], capture_output=True).returncode:
        pytest.skip("perf cannot count here")
    command = shlex.split(perf_command("generic", "faults:u,{mem:0x1000:w:u,task-clock:u}"))
    done = subprocess.run([*command, "-x,", "true"], capture_output=True, text=True, check=True)
    assert len(re.findall(r"^\d", done.stderr, re.MULTILINE)) == 3


def test_a_set_without_items_is_refused(tmp_path):
    (tmp_path / "config/hwtop/sets").mkdir(parents=True)
    (tmp_path / "config/hwtop/sets/mine.ini").touch()
    assert "set mine: it has no items" in hwtop("plan", "-s", "mine", status=2).stderr


def test_a_proof_that_runs_out_of_steps_says_so():
    def notices(pairs):
        items = ",".join(f"x{a}_{b}=r{a + 0xc0:x}/r{b + 0xc0:x}" for a, b in pairs)
        return hwtop("plan", "--core", "neoverse-n1", "-e", items).stderr

    pairs = list(itertools.combinations(range(12), 2))
    assert "fewer groups may be possible" in notices(pairs)
    assert notices(pairs[::6]) == ""


@pytest.mark.parametrize("item, reason", [
    ("INST_RETIRED.ANY:R", "retirement latency"), ("cpu/INST_RETIRED.ANY/R", "retirement latency"),
    ("x=2*cpu@INST_RETIRED.ANY@R", "retirement latency")])
def test_what_only_perf_gives_has_a_reason(item, reason):
    assert reason in hwtop("plan", "--core", "skylake", "-e", item).stderr


def test_a_name_term_names_the_row():
    rows = plan("skylake", "cpu/event=0xc4,name=foo/u,cpu/name='bar',event=0xc5/")
    assert [row["used_by"] for row in rows] == ["foo", "bar"]
    twice = "cpu/event=1,name=a/,cpu/event=2,name=a/"
    assert "used twice" in hwtop("plan", "--core", "skylake", "-e", twice, status=2).stderr


def test_a_plan_is_for_one_core():
    assert "one core" in hwtop("plan", "--core", "all", status=2).stderr


HPMCOUNT3 = ["PM_CYC", "PM_INST_DISP_ATTEMPT", "PM_LD_MISS_L1", "PM_ST_MISS_L1", "PM_INST_CMPL",
             "PM_RUN_CYC"]


@pytest.mark.parametrize("name", ["pm_hpmcount3", "PM_HPMCOUNT3", "group:142", "{pm_hpmcount3}"])
def test_a_hardware_group_is_picked_by_name(name):
    rows = plan("power5", name, "--strict")
    assert groups(rows) == [HPMCOUNT3]
    assert [row["counter"] for row in rows] == list("123456")
    assert groups(plan("power5", name + ":u")) == [[event + ":u" for event in HPMCOUNT3]]


def test_hardware_groups_are_listed_searched_and_described():
    def names(*args):
        return [row["name"] for row in tsv(hwtop("list", "--groups", "--core", *args).stdout)]

    assert len(set(names("power5"))) == 145
    assert names("power5", "hpmcount pm_ld_miss_l1") == ["pm_hpmcount3"]
    assert names("power5", "name:pm_l2sb_ld") == ["pm_L2SB_ld", "group:66"]
    assert names("all", "name:hpmcount1") == ["pm_hpmcount1"] * 2
    assert ", ".join(HPMCOUNT3) in hwtop("describe", "--core", "power5", "pm_hpmcount3").stdout
    offers = hwtop("complete", "--", "plan", "--core", "power5", "-e", "pm_h").stdout
    assert "pm_hpmcount3" in offers
    assert "pm_branch_miss" in names("power5", "mispredict")
    assert "list --groups" in hwtop("list", "--core", "power5", "hpmcount").stderr
    assert "has no hardware groups" in hwtop("list", "--groups", "--core", "a53", status=1).stderr
    for wrong, advice in {"pm_hpmcont3": "did you mean pm_hpmcount3", "group:145": "--groups",
                          "x=pm_hpmcount3/2": "name one of its events"}.items():
        assert advice in hwtop("plan", "--core", "power5", "-e", wrong, status=2).stderr


@pytest.mark.parametrize("core, item, reason", [
    ("a53", "CHAIN", "joins two counters"), ("neoverse-n2", "r1e", "joins two counters"),
    ("a53", "x=SW_INCR/cycles", "SW_INCR: it counts writes"),
    ("skylake", "MEM_LOAD_RETIRED", "needs one of its unit masks"),
    ("skylake", "cs:u", "leave out the modifier"), ("ev67", "attr.early_kill", "is no count"),
    ("skylake", "cycles:h", "not counted in a hypervisor"),
    ("callgrind", "Ir:k", "user code alone"),
    ("callgrind", "allocCount", "never fills it in"), ("callgrind", "sysTime", "says nothing")])
def test_strict_fails_for_what_cannot_be_counted(core, item, reason):
    assert reason in refusal(core, item)


@pytest.mark.parametrize("core", ["a53", "power5", "generic"])
def test_strict_takes_a_hypervisors_count_where_the_core_may_have_one(core):
    assert len(plan(core, "cycles:h", "--strict")) == 1


def test_strict_asks_this_machines_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path))
    assert "cycles: this machine has no hardware counters" in hwtop(
        "plan", "--strict", "-e", "cycles", status=1).stderr
    hwtop("plan", "--strict", "-e", "?cycles,faults")


@pytest.mark.parametrize("command", [["plan", "--strict", "--core", "callgrind"],
                                     ["stat", "--simulate"]])
def test_callgrind_cannot_have_write_backs_and_cache_use(command):
    if "stat" in command and not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    target = ["--", "true"] * ("stat" in command)
    assert "cannot simulate DLdmr (write-backs) and SpLoss1 (cache-use) in one run" in hwtop(
        *command, "-e", "Ir,DLdmr,x=SpLoss1/Ir", *target, status=2).stderr


@pytest.mark.parametrize("core, metric, cause", [
    ("power5", "l1d_miss_rate", "share no hardware group on POWER5"),
    ("p6", "l2d_hits", "need 3 counters, and P6 has 2")])
def test_a_metric_that_is_split_over_groups_says_so(core, metric, cause):
    words = f"is split over 2 groups, so its events are counted at different times: .*{cause}"
    notices = hwtop("plan", "--core", core, "-e", f"ipc,{metric}").stderr
    assert re.fullmatch(f"hwtop: {metric} {words}.*\n", notices)
    assert re.search(words, hwtop("describe", "--core", core, metric).stdout)
    assert "split" not in hwtop("describe", "--core", core, "ipc").stdout


def test_breakpoints_do_not_take_turns():
    done = hwtop("plan", "--core", "p6", "-e", "x=" + "+".join(f"mem:0x{n}00" for n in range(1, 6)))
    assert [row["coverage"] for row in tsv(done.stdout)] == list("11110")
    assert re.fullmatch("hwtop: x: breakpoints cannot take turns.*\n", done.stderr)


def test_metrics_that_take_turns_whole_are_not_split():
    done = hwtop("plan", "--core", "p6", "-e", "a=r1/r2,b=r8/r9,c=r8/faults")
    assert (len(groups(tsv(done.stdout))), done.stderr) == (3, "")


def test_a_set_is_planned_for_its_core(tmp_path):
    folder = tmp_path / "config/hwtop/sets"
    folder.mkdir(parents=True)
    for name, text in {"board": "core = ppc970\nitems = ipc", "outer": "items = cs, @board",
                       "old": "core = p6\nitems = ipc", "lost": "core = gone\nitems = cs"}.items():
        (folder / f"{name}.ini").write_text(f"[set]\n{text}\n")

    def pmus(*args):
        return {row["pmu"] for row in tsv(hwtop("plan", *args).stdout)}

    assert pmus("-s", "board", "--strict") == {"ppc970"}
    assert pmus("-e", "@outer") == {"ppc970", "software"}
    assert pmus("-s", "board,old", "--core", "a53") == {"cortex-a53"}
    assert pmus("-s", "lost") == {"software"}
    assert "core 'gone', but the plan is for this machine" in hwtop("plan", "-s", "lost").stderr
    assert "the plan is for PowerPC 970" in hwtop("plan", "-s", "board").stderr
    assert "different cores, ppc970 and p6" in hwtop("plan", "-s", "board,old", status=2).stderr
