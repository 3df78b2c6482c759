"""The counter panel, hardware groups in Sets, and the questions before picks are dropped."""

import os
import re
from pathlib import Path

import pytest
from terminal import Terminal


def browse(*args, size=(100, 30)):
    return Terminal("browse", *args, size=size)


def test_a_hardware_group_is_found_and_picked_in_sets():
    with browse("--core", "power5") as screen:
        screen.wait_for("Sets lists all 145")
        screen.type("6/hpmcount ld_miss\r")
        screen.wait_for(r"Hardware groups.*\n +pm_hpmcount3 +fits")
        screen.type(" ")
        screen.wait_for(r"✓  pm_hpmcount3 +fits  ")
        screen.type("/\x15hpmcount\r")
        screen.wait_for(r"pm_hpmcount2 +fits alone")
        screen.type("/\x15system\r")
        screen.wait_for(r" system +fits  ")
        screen.type("5")
        screen.wait_for(r"all fit at once(.|\n)*✓3 PM_LD_MISS_L1(.|\n)*hardware group 142")


def test_a_search_that_only_groups_match_leads_to_sets():
    with browse("--core", "power5", "hpmcount") as screen:
        screen.wait_for("A hardware group matches")
        screen.type("6/mispredict\r")
        screen.wait_for("pm_branch_miss +fits")
        screen.type("/\x15group:66\r")
        screen.wait_for(r"Hardware groups.*\n +group:66 +fits")


def test_the_panel_marks_picks_and_explains_its_brackets():
    with browse("--core", "power5", "-e", "PM_FPU_STF") as screen:
        text = screen.wait_for(r"─ Counters(.|\n)*\(NAME\) is not picked").group()
        assert re.findall(r"✓\d (\w+)", text) == ["PM_FPU_STF"]
        assert len(re.findall(r" \d \(\S+\)", text)) == 5


@pytest.mark.parametrize("core, item, general, free", [
    ("skylake", "FRONTEND_RETIRED.DSB_MISS", 4, 3), ("power5", "r12345", 6, 0)])
def test_counters_beside_an_event_that_runs_alone_are_blocked(core, item, general, free):
    with browse("--core", core, "-e", item) as screen:
        text = screen.wait_for(r"─ Counters(.|\n)*blocked(.|\n)*Quit").group()
        assert (text.count(" blocked"), text.count(" free")) == (general - 1, free)


def test_no_two_events_in_the_panel_look_alike():
    masks = [f"{size}B_PACKED_{kind}" for size in (128, 256) for kind in ("DOUBLE", "SINGLE")]
    items = ",".join(f"FP_ARITH_INST_RETIRED.{mask}:{domain}" for mask in masks for domain in "uk")
    with browse("--core", "skylake", "-e", items) as screen:
        screen.wait_for("Quit")
        screen.press("g")
        for width in 140, 80, 61, 40:
            screen.resize(width, 40)
            text = screen.wait_for(rf"^(?=.{{{width}}}$)─ Counters(.|\n)*Quit").group()
            joined = re.sub(r"\s", "", text)
            assert all(item in joined for item in items.split(",")), text


def test_a_split_metric_and_an_uncountable_event_show_in_the_panel():
    with browse("--core", "power5", "-e", "l1d_miss_rate") as screen:
        screen.wait_for("Warning +l1d_miss_rate is split over groups")
    with browse("--core", "a53", "-e", "CHAIN,cycles") as screen:
        screen.wait_for("Counters.* 1 cannot be counted")


def test_a_breakpoint_without_a_slot_takes_no_turn():
    with browse("--core", "p6", "-e", ",".join(f"mem:0x{n}00" for n in range(1, 6))) as screen:
        screen.wait_for(r"Counters.* 1 cannot be counted(.|\n)* 0% +mem:0x500\s+breakpoints cannot")


def test_q_asks_before_it_drops_picks_of_any_core():
    with browse("--core", "a53", "-e", "ipc", "name:bus_access_rd") as screen:
        screen.wait_for("BUS_ACCESS_RD +fits")
        screen.type(" cp6\rq")
        screen.wait_for("Quit and drop the picks for Cortex-A53")
        screen.type("n")
        screen.wait_for_no("Quit and drop")
        screen.type("qsboard\r")
        screen.wait_for("Saved as")
        screen.type("q")
        assert screen.wait_for_exit() == 0
    with browse("-s", "board", "name:bus_access_wr") as screen:
        screen.wait_for(r"Cortex-A53(.|\n)*BUS_ACCESS_WR +fits(.|\n)*\d BUS_ACCESS_RD")
        screen.type(" q")
        screen.wait_for("Quit and drop")
        screen.type("q")
        assert screen.wait_for_exit() == 0


def test_q_does_not_ask_after_a_pick_is_taken_back():
    with browse("--core", "a53", "-e", "ipc", "name:bus_access_rd") as screen:
        screen.wait_for("BUS_ACCESS_RD +fits")
        screen.type("  q")
        assert screen.wait_for_exit() == 0


def test_sets_plans_a_set_for_its_core_and_asks_before_a_switch():
    path = Path(os.environ["XDG_CONFIG_HOME"], "hwtop/sets/board.ini")
    path.parent.mkdir(parents=True)
    path.write_text("[set]\ncore = ppc970\nitems = PM_INST_FROM_L1\n")
    with browse("--core", "p6") as screen:
        screen.wait_for("Quit")
        screen.type("6/board\r")
        screen.wait_for(r"board +ppc970(.|\n)*\d PM_INST_FROM_L1")
        screen.press("Enter")
        screen.wait_for(r"PowerPC 970 ·(.|\n)*✓  board +fits")
        screen.type("aPM_CYC\r\r")
        screen.wait_for("Switch to board and drop the unsaved picks")
        screen.type("yq")
        assert screen.wait_for_exit() == 0


@pytest.mark.parametrize("item, reason", [("cs:u", "all of it as the kernel's"),
                                          ("wait_lock:k", "not kept by mode"),
                                          ("ABSENT", "no_such_pmu")])
def test_a_pick_that_linux_would_refuse_does_not_fit(item, reason):
    core = Path(os.environ["XDG_CONFIG_HOME"], "hwtop/cores/generic.ini")
    core.parent.mkdir(parents=True, exist_ok=True)
    core.write_text("[event ABSENT]\npmu = no_such_pmu\ncode = 1\n")
    with browse("-e", f"faults:u,{item}") as screen:
        text = screen.wait_for(rf"1 cannot be counted.*\n.*{item}: .*{reason}").string
        assert "all fit" not in text


def test_picked_rows_come_before_the_hardware_groups_and_do_not_move_them():
    with browse("--core", "power5", size=(80, 24)) as screen:
        screen.wait_for("Quit")
        screen.press("6")
        screen.wait_for(r"Nothing is picked.*\n Hardware groups")
        screen.press("End", "Up", "Space")
        screen.wait_for("✓  pm_hpmcount4")
        screen.press("Space")
        screen.wait_for(r"^    pm_hpmcount4")
        screen.press("Space", "Home")
        screen.wait_for(r"^ Picked.*\n ✓  PM_TLB_MISS")
