"""The views of regions, and of separate runs."""

import statistics
from pathlib import Path

import pytest
import recording_format as fmt
from counting_harness import WORD, needs_perf, release, waiting
from harness import tsv
from terminal import Terminal

INTERVALS = [{"load": [50], "solve": [100, 300], "solve/step": [20] * 4, "a/b": [1]},
             {"load": [], "solve": [800], "solve/step": [60] * 2, "a/b": []}]


def replay(data, size=(80, 24)):
    Path("file").write_bytes(data)
    return Terminal("replay", "file", size=size)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_the_tree(size):
    notice = fmt.record("n", fmt.block("hwtop_end(\"stray\") has no hwtop_begin"))
    with replay(fmt.region_recording(INTERVALS, more=notice), size) as terminal:
        terminal.press("8")
        terminal.wait_for(r"▾ solve +3 +400 +±90 %.* 1.20 k.*\n {5}step +6 +33.3 .*\n"
                          r" {3}load +1 +50 .*\n {3}a/b ")
        terminal.wait_for(r"work +1.20 k +400 +±90 % +100 +800")
        terminal.wait_for(r'hwtop_end\("stray"\) has no')
        solve = tsv(terminal.export())[0]
        assert [solve[name] for name in ("name", "value", "calls", "per_call", "call_max")] == [
            "solve", "1200", "3", "400", "800"]
        assert float(solve["call_stddev"]) == pytest.approx(statistics.stdev([100, 300, 800]))
        terminal.press("Enter")
        terminal.wait_for(r"▸ solve.*\n {3}load")
        terminal.press("/", "s", "t", "e", "Enter")
        terminal.wait_for(r"^ {3}solve/step +6")


@needs_perf
def test_a_live_program_goes_on_through_a_change_of_events():
    def serve():
        release(target)
        target.stdout.readline()

    with waiting("regions", 8, 50) as target, \
            Terminal("-I", 100, "-e", f"{WORD}:u", "-p", target.pid) as terminal:
        release(target)
        terminal.press("8")
        terminal.wait_for("No region has been entered yet")
        serve()
        # A ~ comes where an interval ends while the thread is preempted within a marker.
        terminal.wait_for(r"line +~?50 +~?2 +±0 %.* ~?100\b")
        terminal.press("5")
        terminal.type("/\x15major-faults\r")
        terminal.wait_for("major-faults +fits")
        terminal.press("Space")
        terminal.wait_for("✓  major-faults")
        terminal.press("8")
        terminal.wait_for(r"region +calls.*major-faults")
        serve()
        terminal.wait_for(r"line +~?100 +~?2 +±0 %.* ~?200 +~?0\b")


@needs_perf
@pytest.mark.parametrize("view", ["8", "4"])
def test_quitting_leaves_a_program_that_marks_regions_running(view):
    with waiting("regions", 8, 50) as target:
        with Terminal("--per-region", "-I", 100, "-e", f"{WORD}:u", "-p", target.pid,
                      env={"MALLOC_PERTURB_": "165"}) as terminal:
            release(target)
            terminal.press("8")
            terminal.wait_for("No region has been entered yet")
            release(target)
            terminal.wait_for(r"line +~?50 ")
            terminal.press(view, "q")
            assert terminal.wait_for_exit() == 0 and terminal.is_restored()
        assert target.poll() is None


def test_it_follows_the_cursor_into_merged_intervals():
    intervals = [{"f": [10, 30]}] * 1500
    intervals[100] = {"f": [1000, 3000, 5000]}
    with replay(fmt.region_recording(intervals)) as terminal:
        terminal.press("8")
        terminal.wait_for(r"work +69.0 k +23.0 +±\d+ % +10 +5.00 k")
        terminal.press("[")
        terminal.wait_for(r"work +40 +20 +±71 % +10 +30")
        terminal.press("0")
        terminal.wait_for(r"work +69.0 k")


def test_without_regions_it_says_how_to_mark_them():
    with replay(fmt.recording(["work"], [[1]])) as terminal:
        terminal.press("8")
        terminal.wait_for(r"(?s)has no regions.*#include <hwtop.h>.*hwtop_begin")


def test_separate_runs_are_before_and_after():
    Path("old").write_bytes(fmt.recording(["work"], [[100]] * 1501))
    Path("new").write_bytes(fmt.recording(["work"], [[200]] * 1201))
    with Terminal("replay", "old", "new", size=(80, 24)) as terminal:
        terminal.wait_for(r"After +new +· in the other views")
        terminal.wait_for(r"work +150 k +240 k +\+60.0 %")
        terminal.press("t")
        terminal.wait_for(r"work +100 /s +200 /s +\+100 %")
        for keys, total in (("1",), "240200"), (("7", "Left", "1", "0"), "150100"):
            for key in keys:
                terminal.press(key)
            assert tsv(terminal.export())[0]["total"] == total
