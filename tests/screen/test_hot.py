"""The Hot spots view."""

import re
import shutil
from pathlib import Path

import pytest
from harness import tsv, wait_until, workload
from recording_format import recording
from sampling import assert_split, needs_samples, ring_count, waiting
from terminal import Terminal

SPLIT = workload("split")
CALLGRIND = """\
events: Ir Dr D1mr
ob=/bin/toy
fn=parse
1 900 10 1
fn=lookup
2 100 30 9
"""
DCPI = """\
name toy
image 0badcafe
platform alpha
text_start 0x2000
text_size 0x10
event 40 retired^!early_kill^!nyp^notrap:m1count:100:10000
0x2000 10
0x2004 30
"""


def open_view(screen):
    screen.wait_for("Hot spots")
    screen.press("4")


@needs_samples
def test_shares_bars_search_and_export():
    with Terminal("-I", 100, "--", SPLIT, 10**6, size=(80, 24)) as screen:
        open_view(screen)
        screen.wait_for(r"(cycles|cpu-clock) · \d{4,} samples · 0 lost · \d+ Hz")
        screen.wait_for(r"7\d\.\d % +█+\S* +\d+ +three_quarters +split")
        assert_split(tsv(screen.export()))
        screen.type("/ONE_q\r")
        screen.wait_for_no("three_quarters")
        assert [row["symbol"] for row in tsv(screen.export("one.tsv"))] == ["one_quarter"]
        screen.press("Escape")
        for size in ((200, 50), (1, 1), (40, 10)):
            screen.resize(*size)
        screen.wait_for(r"\A.{,40}$[\s\S]*█\S* +three_quarters")


@needs_samples
def test_enter_on_a_counter_samples_it_until_the_target_ends():
    with waiting(SPLIT, "--wait", 10, 1, 10) as target, \
            Terminal("-p", target.pid, "-e", "faults") as screen:
        screen.wait_for("faults")
        screen.press("Enter")
        screen.wait_for("faults · 0 samples(.|\n)*Nothing yet")
        target.stdin.close()
        screen.wait_for(r"lost · ended(.|\n)* 300 +three_quarters.*\n.* 100 +one_quarter")
        screen.press("1", "4", ">", ">")
        screen.wait_for(r" 100 +one_quarter(.|\n)* 300 +three_quarters")


@needs_samples
@pytest.mark.parametrize("keys", [["Enter"], ["Enter", "1", "4"]])
def test_one_threads_counter_leads_to_that_threads_functions(keys):
    with waiting(SPLIT, "--wait", 10, 1, 10) as one, waiting(SPLIT, "--wait", 20, 1, 10) as other, \
            Terminal("-p", f"{one.pid},{other.pid}", "-e", "faults") as screen:
        screen.wait_for("faults")
        screen.press("2")
        screen.wait_for(rf"{other.pid} +split")
        screen.type(f"/{other.pid}\r")
        screen.wait_for_no(rf"{one.pid} +split")
        screen.press("Home", "Enter")
        screen.wait_for(f"Only thread {other.pid}")
        screen.press(*keys)
        screen.wait_for(f"0 samples.* only thread {other.pid}")
        one.stdin.close()
        one.wait()
        other.stdin.close()
        screen.wait_for(r"lost · ended(.|\n)* 600 +three_quarters")


@needs_samples
def test_sampling_goes_on_under_the_help():
    with waiting(SPLIT, "--wait", 10, 1, 10) as target, \
            Terminal("-p", target.pid, "-e", "faults") as screen:
        screen.wait_for("faults")
        screen.press("Enter", "?")
        screen.wait_for("Help: hwtop")
        target.stdin.close()
        screen.wait_for("ended")
        screen.press("Escape")
        screen.wait_for(" 300 +three_quarters")


@needs_samples
def test_a_metric_offers_its_events_and_leaving_stops_the_sampling():
    with waiting(SPLIT, "--wait", 1) as target, \
            Terminal("-p", target.pid, "-e", "mix=faults/task-clock") as screen:
        screen.wait_for("mix")
        idle = ring_count(screen.pid())
        screen.press("Enter")
        screen.wait_for(r"Which event of mix(.|\n)*page-faults(.|\n)*task-clock")
        screen.type("task\r")
        screen.wait_for("task-clock · 0 samples")
        assert ring_count(screen.pid()) > idle
        screen.press("Escape")
        wait_until(lambda: ring_count(screen.pid()) == idle)


@needs_samples
def test_reset_forgets_the_samples():
    script = 'echo ready; read _; "$0" 10 1 10; exec sleep 60'
    with waiting("sh", "-c", script, SPLIT) as target, \
            Terminal("-p", target.pid, "-I", 100) as screen:
        open_view(screen)
        screen.press("Enter")
        screen.type("page-faults\r")
        screen.wait_for("page-faults · 0 samples")
        target.stdin.close()
        screen.wait_for("300 +three_quarters")
        screen.press("r")
        screen.wait_for_no("three_quarters")


def test_a_callgrind_file_is_ranked_by_the_chosen_event():
    Path("callgrind.out").write_text(CALLGRIND)
    with Terminal("replay", "callgrind.out") as screen:
        open_view(screen)
        screen.wait_for(r"1000 in the whole file · simulated(.|\n)*90\.0 %.* 900 +parse +toy")
        screen.press("Enter")
        screen.type("D1mr\r")
        screen.wait_for(r"90\.0 %.* 9 +lookup")
        assert [row["samples"] for row in tsv(screen.export())] == ["9", "1"]


def test_a_dcpicat_file_is_ranked_by_address():
    Path("toy.dcpi").write_text(DCPI)
    with Terminal("replay", "toy.dcpi") as screen:
        open_view(screen)
        screen.wait_for(r"75\.0 %.*0x0*2004 +toy(.|\n)*25\.0 %.*0x0*2000")


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
def test_a_simulation_fills_the_view():
    with Terminal("--simulate", "--", SPLIT, 10) as screen:
        open_view(screen)
        screen.wait_for(r"simulated(.|\n)*7[2-6]\.\d %.*three_quarters")


def test_a_recording_says_why_it_has_none():
    Path("run.hwtop").write_bytes(recording(["cycles"], [[(5, 1, 1)]]))
    with Terminal("replay", "run.hwtop") as screen:
        open_view(screen)
        screen.wait_for(re.escape("This file holds counts, but not where"))
