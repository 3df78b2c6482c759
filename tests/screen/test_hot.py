"""The Hot spots view."""

import re
import shutil
from pathlib import Path

import pytest
from fault_stages import TWO_CALLERS, first_stage, next_stage
from harness import tsv, wait_until, workload
from recording_format import recording
from sampling import needs_samples, ring_count, waiting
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


def has_split(screen):
    """Whether the exported shares are those of split.c. A first thousand samples may be off."""
    totals = {row["symbol"]: float(row["total"]) for row in tsv(screen.export())}
    return [totals["three_quarters"], totals["one_quarter"]] == pytest.approx([0.75, 0.25],
                                                                              abs=0.03)


@needs_samples
def test_shares_bars_search_and_export():
    with Terminal("-I", 100, "--", SPLIT, 10**6, size=(80, 24)) as screen:
        open_view(screen)
        screen.wait_for(r"(cycles|cpu-clock) · \d{4,} samples · \d+ lost · \d+ Hz")
        screen.press(">")
        screen.wait_for(r"7\d\.\d % +[█-▏░]\S* +\S+ +three_quarters +split")
        wait_until(lambda: has_split(screen))
        screen.type("/ONE_q\r")
        screen.wait_for_no("three_quarters")
        assert [row["symbol"] for row in tsv(screen.export("one.tsv"))] == ["one_quarter"]
        screen.press("Escape")
        for size in ((200, 50), (1, 1), (40, 10)):
            screen.resize(*size)
        screen.type("/quarter\r")
        screen.wait_for(r"\A.{,40}$[\s\S]*7\d\.\d % +three_quarters")


@needs_samples
def test_enter_on_a_counter_samples_it_until_the_target_ends():
    with first_stage() as (screen, target):
        target.stdin.close()
        screen.wait_for(r"lost · ended(.|\n)* 50 +fault.*\n.* 40 +late")
        screen.press("1", "4", ">", ">", ">")
        screen.wait_for(r" 10 +early(.|\n)* 50 +fault(.|\n)* 40 +late")


@needs_samples
@pytest.mark.parametrize("keys", [["Enter"], ["Enter", "1", "4"]])
def test_one_threads_counter_leads_to_that_threads_functions(keys):
    with waiting(TWO_CALLERS, "--wait", 5) as one, waiting(TWO_CALLERS, "--wait", 10) as other, \
            Terminal("-p", f"{one.pid},{other.pid}", "-e", "faults") as screen:
        screen.wait_for("faults")
        screen.press("2")
        screen.wait_for(rf"{other.pid} +two_callers")
        screen.type(f"/{other.pid}\r")
        screen.wait_for_no(rf"{one.pid} +two_callers")
        screen.press("Home", "Enter")
        screen.wait_for(f"Only thread {other.pid}")
        screen.press(*keys)
        screen.wait_for(f"0 samples.* only thread {other.pid}")
        one.stdin.close()
        one.wait()
        other.stdin.close()
        screen.wait_for(r"lost · ended(.|\n)* 50 +fault")


@needs_samples
@pytest.mark.parametrize("away, title, back", [("?", "Help: hwtop", "Escape"),
                                               ("1", "overall", "4"), ("1", "overall", "Enter")])
def test_sampling_goes_on_behind_other_views(away, title, back):
    with first_stage() as (screen, target):
        screen.press(away)
        screen.wait_for(title)
        target.stdin.close()
        screen.wait_for("ended")
        screen.press(back)
        screen.wait_for(" 50 +fault")


@needs_samples
def test_x_stops_sampling_and_r_forgets_the_samples():
    with first_stage() as (screen, target):
        screen.press("r")
        screen.wait_for("faults · 0 samples")
        next_stage(target)
        screen.wait_for(" 10 +fault")
        busy = ring_count(screen.pid())
        screen.press("x")
        screen.wait_for(r"lost · ended(.|\n)* 10 +fault")
        wait_until(lambda: ring_count(screen.pid()) < busy)
        screen.press("x")
        screen.wait_for("faults · 0 samples · 0 lost · every event")
        screen.press("c")
        screen.type("cpu-clock\r")
        screen.wait_for("cpu-clock · 0 samples")


@needs_samples
def test_enter_on_a_ratio_samples_with_it():
    with waiting(SPLIT, "--wait", 1) as target, \
            Terminal("-p", target.pid, "-e", "mix=faults/task-clock") as screen:
        screen.wait_for("mix")
        screen.press("Enter")
        screen.wait_for("0 samples.* with mix")


@needs_samples
def test_a_command_that_has_ended_leads_to_top():
    with Terminal("--", "true", "a b") as screen:
        screen.wait_for("exit|ended")
        screen.press("4")
        screen.wait_for("hwtop top -- true 'a b'")


@needs_samples
def test_top_samples_a_command_from_its_first_instruction():
    with Terminal("top", "-e", "faults", "--", TWO_CALLERS, 10) as screen:
        screen.wait_for("lost · ended")
        assert "since" not in screen.text()
        rows = [(row["symbol"], int(row["samples"])) for row in tsv(screen.export())]
        screen.press("1")
        screen.wait_for("overall")
        counted = int(tsv(screen.export("counts.tsv"))[0]["total"])
    assert ("fault", 40) in rows
    assert sum(samples for _, samples in rows) == counted


@needs_samples
def test_the_title_says_since_when_there_are_samples():
    with first_stage() as (screen, _):
        screen.wait_for(r"50 samples .* since 00:\d\d")


def test_a_callgrind_file_is_ranked_by_the_chosen_event():
    Path("callgrind.out").write_text(CALLGRIND)
    with Terminal("replay", "callgrind.out") as screen:
        open_view(screen)
        screen.wait_for(r"1000 in the whole file · simulated(.|\n)*90\.0 %.* 900 +parse +toy")
        screen.press("f")
        screen.wait_for("A flame graph needs whole stacks")
        screen.press("Escape", "c")
        screen.type("D1mr\r")
        screen.wait_for(r"90\.0 %.* 9 +lookup")
        assert [row["samples"] for row in tsv(screen.export())] == ["9", "1"]


def test_a_callgrind_file_has_callers_and_lines():
    Path("toy.c").write_text("parse();\nlookup();\ncompare();\n")
    Path("callgrind.out").write_text("events: Ir\nob=/bin/toy\nfl=toy.c\nfn=parse\n1 100\n"
                                     "cfn=lookup\ncalls=2 3\n2 300\nfn=lookup\n3 300\n")
    with Terminal("replay", "callgrind.out") as screen:
        open_view(screen)
        screen.wait_for(r"25\.0 % +100\.0 % .* parse")
        screen.press("Enter")
        screen.wait_for(r"Called by\n +75\.0 % +100\.0 % .* parse")
        screen.press("Down", "s")
        screen.wait_for(r"25\.0 % .* 1  parse\(\);\n.* 75\.0 % .* 2  lookup\(\);")


def test_enter_on_a_ratio_shows_it_by_function():
    Path("callgrind.out").write_text(CALLGRIND)
    with Terminal("replay", "callgrind.out", "-e", "missed=D1mr/Dr") as screen:
        screen.wait_for("missed")
        screen.press("Enter")
        screen.wait_for(r"missed +function.*\n.* 0\.10+ +parse.*\n.* 0\.30+ +lookup")
        screen.press(">", ">")
        screen.wait_for(r"missed▼.*\n.*lookup")
        assert [row["missed"] for row in tsv(screen.export())] == ["0.3", "0.1"]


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
