"""The Events view, the picker and hwtop browse."""

import os
import re
from pathlib import Path

import pytest
from harness import hwtop, tsv, workload
from terminal import Terminal

A53_SIX = "L1D_CACHE,L1D_CACHE_REFILL,L2D_CACHE,L2D_CACHE_REFILL,BR_PRED,BR_MIS_PRED"


def browse(*args, size=(100, 30)):
    return Terminal("browse", *args, size=size)


def search(screen, query):
    screen.wait_for("Quit")
    screen.type(f"/\x15{query}\r")
    screen.wait_for(re.escape(f"/{query}") if query else "Quit")


def choose_core(screen, name):
    screen.wait_for("Quit")
    screen.type(f"c{name}\r")


def test_without_a_terminal_it_points_to_list():
    assert "hwtop list" in hwtop("browse", status=2).stderr
    assert "did you mean" in hwtop("browse", "--core", "power55", status=2).stderr
    assert "'nonsense'" in hwtop("browse", "-e", "nonsense", status=2).stderr


def test_search_narrows_as_you_type_and_a_broken_query_keeps_the_hits():
    with browse("--core", "a53") as screen:
        screen.wait_for(r"\[Events 59\].*Cortex-A53 · for another machine")
        screen.type("/l2d_cache_ref")
        screen.wait_for(r"^─ L2D_CACHE_REFILL ─")
        screen.wait_for_no("SW_INCR")
        screen.type(" (")
        screen.wait_for(r"column \d+: ")
        screen.wait_for(r"^─ L2D_CACHE_REFILL ─")
        screen.press("Escape")
        screen.wait_for(r"\[Events 59\]")


def test_a_miss_offers_the_nearest_words_and_rows():
    with browse("--core", "a53", "l2 cahce miss") as screen:
        screen.wait_for(r"nothing has 'cahce'; did you mean cache\?(.|\n)*^─ L2D_CACHE_REFILL ─")


def test_the_export_is_what_list_prints():
    query = "refill (l1d | l2d) !tlb"
    with browse("--core", "a57", query) as screen:
        screen.wait_for("L1D_CACHE_REFILL")
        listed = hwtop("list", "--core", "a57", query).stdout
        assert [line.rsplit("\t", 2)[0] for line in screen.export().splitlines()] == \
            listed.splitlines()
        search(screen, "PAPI_L1_DCM")
        screen.wait_for(r"\[Metrics \d+\]")
        assert tsv(screen.export("metrics.tsv"))[0]["name"] == "l1d_misses"


def test_details_and_unit_masks():
    with browse("--core", "p6", "L2_LD") as screen:
        screen.wait_for(r"^ +L2_LD\.\w+ +fits")
        screen.press("Enter")
        for fact in "Code +0x", "Counters +0 1", "Unit masks +", "For perf +cpu/", "Esc Back":
            screen.wait_for(fact)
        screen.press("Escape")
        screen.wait_for("if picked")


def test_rows_say_what_a_pick_would_do():
    with browse("--core", "a53", "-e", A53_SIX, "name:cycles | name:inst_retired") as screen:
        screen.wait_for(r"INST_RETIRED +multiplex")
        screen.wait_for(r"CPU_CYCLES +fits")
        screen.wait_for(r"all fit at once(.|\n)*1  100%  0 L1D_CACHE +1 L1D_CACHE_REFILL")
        screen.wait_for("cycle free")
        search(screen, "inst_retired")
        screen.wait_for("2 groups would take turns, each counted 50%")
        screen.press("Space")
        screen.wait_for(r"✓  INST_RETIRED +picked(.|\n)*2 groups take turns")
        screen.wait_for(r"2   50%  0 INST_RETIRED +1 free")
        screen.press("g")
        assert [row["group"] for row in tsv(screen.export())] == ["1"] * 6 + ["2"]
        screen.press("g", "Space")
        screen.wait_for(r"INST_RETIRED +multiplex(.|\n)*all fit at once")


def test_what_the_core_lacks_cannot_be_picked():
    with browse("--core", "a53", "reference_cycles") as screen:
        screen.wait_for(r"reference_cycles +cannot")
        screen.press("Space")
        screen.wait_for("reference_cycles cannot be picked: ")
        screen.wait_for("nothing is picked")


def test_each_core_keeps_its_own_picks():
    with browse("--core", "ppc970", "-e", "PM_INST_FROM_L1", "PM_INST_FROM_L2") as screen:
        screen.wait_for(r"PM_INST_FROM_L2 +multiplex(.|\n)*share no hardware group")
        screen.wait_for(r"hardware group \d+")
        choose_core(screen, "power5")
        screen.wait_for(r"POWER5(.|\n)*nothing is picked")
        choose_core(screen, "ppc970")
        screen.wait_for(r"PowerPC 970(.|\n)*\d PM_INST_FROM_L1")


def test_the_picker_says_what_linux_refuses_of_a_hardware_group():
    picked = "PM_LD_MISS_L1,PM_BR_ISSUED,PM_ST_MISS_L1,PM_BR_MPRED_CR"
    with browse("--core", "ppc970", "-e", picked, "PM_BR_MPRED_TA") as screen:
        screen.wait_for(r"PM_BR_MPRED_TA +multiplex(.|\n)*but\s+Linux\s+refuses")
        screen.wait_for(r"8 Linux refuses")
        screen.press("Space")
        screen.wait_for(r"2 groups take turns(.|\n)*Warning(.|\n)*hardware\s+group\s+24")


def test_picking_among_all_cores_goes_to_that_core():
    with browse("--core", "all", "name:pm.retdelay") as screen:
        screen.wait_for(r"Every core(.|\n)*alpha-ev67 +pm.retdelay")
        screen.press("Space")
        screen.wait_for(r"Alpha EV67(.|\n)*✓  pm.retdelay(.|\n)*hardware group m1")


def test_a_pick_joins_the_running_view_and_the_others_keep_their_totals():
    command = f"{workload('touch_pages')} 5000; exec sleep 1000"
    with Terminal("-I", 100, "-s", "overview", "--", "sh", "-c", command) as screen:
        total = screen.wait_for(r"page-faults .*\b(5\.\d\d k)\b(?!/)").group(1)
        screen.wait_for(r"page-faults +0 ?/s")
        screen.press("5")
        search(screen, "major-faults")
        screen.press("Space")
        screen.wait_for("✓  major-faults")
        search(screen, "cpu-migrations")
        screen.press("Space")
        screen.wait_for("cpu-migrations +fits")
        screen.press("1")
        text = screen.wait_for(r"System(.|\n)*page-faults(.|\n)*Picked.*\n.*major-faults").string
        assert "cpu-migrations" not in text
        assert re.search(rf"page-faults .*\b{total[0]}\.\d\d k", text)


def test_metrics_are_picked_from_a_file():
    Path("counts.csv").write_text("300,,cycles,10,100.00,,\n600,,instructions,10,100.00,,\n")
    with Terminal("replay", "counts.csv") as screen:
        screen.wait_for("instructions")
        screen.press("5")
        search(screen, "branch_miss_rate")
        screen.wait_for("branch_miss_rate +cannot")
        search(screen, "cpi")
        screen.wait_for(r"from these counts(.|\n)*cpi +fits")
        screen.press("Space", "1")
        screen.wait_for(r"instructions(.|\n)*Cycles / instruction +0\.5")


def test_typed_items_are_added_or_refused_with_the_text_kept():
    with browse("--core", "a53") as screen:
        screen.wait_for("Quit")
        screen.type("a{r3:u,cycels}\r")
        screen.wait_for(r"unknown event or metric 'cycels'(.|\n)*\{r3:u,cycels\}")
        screen.type("\x15{r3:u,cycles}\r")
        screen.wait_for(r"0 L1D_CACHE_REFILL:u(.|\n)*cycle CPU_CYCLES")


def test_the_mouse_chooses_a_kind_and_a_row():
    with browse("--core", "a53") as screen:
        screen.click("Metrics")
        screen.click("load_instructions")
        screen.wait_for("^─ load_instructions ─")


def test_outside_text_stays_text():
    folder = Path(os.environ["XDG_CONFIG_HOME"], "hwtop/cores")
    folder.mkdir(parents=True)
    (folder / "odd.ini").write_text("[core]\ncounters = 0\n[event 計数]\ncode = 1\n"
                                    "description = red \x1b[31m text\n")
    with browse("--core", "odd") as screen:
        screen.wait_for(r"計数 +fits .*Red \\x1b\[31m text(.|\n)*red \\x1b\[31m text")
        screen.press("Space")
        screen.wait_for("0 計数")


@pytest.mark.parametrize("view", "56")
def test_every_size_is_drawn(view):
    with browse("--core", "icelake", "-s", "cache", "-e", "mem:0x10,cs,cycles:D",
                size=(200, 50)) as screen:
        screen.wait_for("groups take turns")
        screen.press(view)
        for size in (140, 14), (80, 24), (72, 15), (40, 10), (20, 6), (9, 4), (3, 3), (1, 1):
            screen.resize(*size)
            screen.press("Down", "Space", "Right", "End", "Left", "g", "NPage", "g", "Enter", "Up",
                         "Enter", "c", "Down", "Enter")
        screen.resize(40, 10)
        screen.wait_for("q Quit")


def test_what_can_be_counted_comes_first_without_a_pmu():
    with browse() as screen:
        text = screen.wait_for(r"if picked.*\n.* (fits|not here) ").string
        if "no PMU" not in text:
            pytest.skip("needs a machine without a PMU")
        screen.wait_for(r"if picked.*\n +cpu-clock +fits")


def test_a_narrow_list_has_marks_for_verdicts():
    with browse("--core", "p6", "-e", "FLOPS", "counter:0 !counter:1", size=(28, 12)) as screen:
        screen.wait_for("✓  FLOPS")
        screen.wait_for("~  CYCLES_DIV_BUSY")
