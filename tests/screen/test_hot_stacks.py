"""Callers, the flame graph, source, assembly and baselines in the Hot spots view."""

import os
import platform
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import recording_format as fmt
from counting_harness import is_linux, needs_paranoid_2, needs_root
from fault_stages import TWO_CALLERS, first_stage, next_stage
from harness import HWTOP, NOBODY, ROOT, public_copies, state_of, tsv, wait_until, workload
from sampling import needs_samples, waiting
from terminal import Terminal

pytestmark = needs_samples
SOURCE = (ROOT / "tests/workloads/two_callers.c").read_text().splitlines()


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


def status(screen, pattern):
    """Waits for the line below the flame graph."""
    screen.wait_for(rf"^ {pattern}")


def test_from_a_function_to_its_callers_and_back():
    with first_stage(size=(80, 24)) as (screen, _):
        screen.wait_for(r"80\.0 % +80\.0 % .* 40 +fault(.|\n)* 60\.0 % .* heavy")
        screen.press("Enter")
        screen.wait_for(r"Called by\n +60\.0 % +75\.0 % .* heavy.*\n +20\.0 % +25\.0 % .* light"
                        r"(.|\n)*100\.0 % .*\*next_page = 1")
        assert [(row["relation"], row["symbol"], row["count"]) for row in tsv(screen.export())] == [
            ("function", "fault", "40"), ("caller", "heavy", "30"), ("caller", "light", "10")]
        screen.press("Down", "Enter")
        screen.wait_for(r"Called by\n.* main.*\n Calls\n +60\.0 % +100\.0 % .* fault")
        screen.press("Enter")
        screen.wait_for(r"Calls\n.*60\.0 % .* heavy.*\n.*20\.0 %.*\n.*20\.0 %")
        screen.press("Escape", "Escape")
        screen.wait_for(r"75\.0 % .* heavy")
        screen.press("Escape")
        screen.wait_for(" 40 +fault")


@pytest.mark.parametrize("goes_on", [True, False])
def test_keys_are_answered_while_dwarf_is_read(goes_on):
    with first_stage() as (screen, target):
        screen.wait_for(" 40 +fault")
        reader = int(subprocess.check_output(["pgrep", "-P", str(screen.pid()), "-x",
                                              "hwtop-dwarf"]))
        os.kill(reader, signal.SIGSTOP)
        next_stage(target)
        screen.wait_for("New samples wait for the lines of")
        screen.press("Enter")
        screen.wait_for(r"Called by\n +60\.0 % +75\.0 % .* heavy")
        screen.press("Escape")
        if goes_on:
            os.kill(reader, signal.SIGCONT)
        else:
            screen.press("x")
            screen.wait_for("lines are missing in")
        screen.wait_for(" 100 samples")
        assert "New samples wait" not in screen.text()


def test_a_large_ranking_is_announced_until_it_is_there():
    depth = 40000
    Path("file").write_bytes(
        fmt.header(version=2) + fmt.sampling(0, "cycles")
        + fmt.schema([fmt.counter("n")], [fmt.row("n", "e0", [0])]) + fmt.scopes()
        + fmt.tables(*["deep"] * depth) + fmt.samples((1, depth)) + fmt.frame([1])
        + fmt.record("E"))
    output = Path("output").absolute()
    output.touch()
    with Terminal("report", "file") as screen:
        screen.wait_for(r"100\.0 % .* deep")
        screen.tmux("pipe-pane", f"cat >>'{output}'")
        screen.press("g")
        wait_until(lambda: b"Working" in output.read_bytes())
        screen.wait_for(r"deep +no line(.|\n)*Quit")
        assert "Working" not in screen.text()


def test_source_and_assembly_have_the_cost_of_each_line():
    with first_stage() as (screen, _):
        screen.type("/heavy\rs")
        screen.wait_for(rf"heavy · shares of its 60\.0 %(.|\n)*"
                        rf"66\.7 % .* {line_of('the first call')} +fault\(2 \* pages\).*\n"
                        rf".*33\.3 % .* {line_of('the second call')} +fault\(pages\)")
        rows = tsv(screen.export())
        assert [row["code"] for row in rows] == SOURCE
        assert [row["total"] for row in rows if row["total"] != "0"] == ["0.4", "0.2"]
        if shutil.which("objdump"):
            screen.press("a")
            screen.wait_for(r"66\.7 % .*(call|bl)\s.*fault(.|\n)*33\.3 % .*(call|bl)\s.*fault")
            screen.press("n", "s")
            screen.wait_for("the second call")
            screen.resize(60, 7)
            screen.wait_for(r"line\n.*33\.3 %.*\n.*Help")
        screen.resize(100, 30)
        screen.press("Escape")
        screen.wait_for(r"/heavy(.|\n)*own▼")


def test_lines_are_listed_without_their_file_and_a_lack_of_lines_is_explained():
    moved = Path("moved").absolute()
    moved.write_bytes(Path(TWO_CALLERS).read_bytes().replace(b"two_callers.c", b"two_callers.x"))
    moved.chmod(0o755)
    with first_stage(moved) as (screen, _):
        screen.press("s")
        screen.wait_for(rf"100\.0 % +\S+ +{line_of('the store')}$(.|\n)*two_callers\.x")
    subprocess.run(["strip", "-g", "-o", "bare", TWO_CALLERS], check=True)
    with first_stage("./bare") as (screen, _):
        screen.press("s")
        screen.wait_for(r"code without a line(.|\n)*compile it with -g")


def test_groups_lead_to_their_functions():
    with first_stage() as (screen, target):
        screen.press("g")
        screen.wait_for(rf"40 +fault +two_callers\.c:{line_of('the store')}")
        screen.press("Enter")
        screen.wait_for("the store of fault")
        for group, title in (("two_callers", "in two_callers"),
                             (f"two_callers +{target.pid}", f"only thread {target.pid}"),
                             ("two_callers", "only two_callers")):
            screen.press("Escape", "g")
            screen.wait_for(rf"100\.0 % .* 50 +{group}$")
            screen.press("Enter")
            screen.wait_for(rf"{title} (.|\n)* 40 +fault")


def test_the_flame_graph_zooms_searches_and_keeps_its_place():
    with first_stage(size=(102, 30)) as (screen, target):
        screen.press("f")
        screen.wait_for(r"^ ▏early.{14}▏heavy  60\.0 %.{46}▏light.*\n {21}▸fault.{54}▏fault")
        screen.press("Right")
        status(screen, r"20\.0 % total  20\.0 % own  fault")
        screen.press("Up", "Enter")
        screen.wait_for(r"^ ▸light  20\.0 % *\n ▏fault")
        next_stage(target)
        screen.wait_for(r"100 samples(.|\n)*^ ▸light  20\.0 % *\n ▏fault")
        screen.press("Escape")
        screen.type("/fault\r")
        screen.wait_for(r"50\.0 % match")
        screen.press("n")
        status(screen, r"30\.0 % total  30\.0 % own  fault")
        screen.press("n")
        status(screen, r"20\.0 % total  20\.0 % own  fault")
        screen.press("Escape")
        screen.click("late")
        status(screen, r"40\.0 % total  40\.0 % own  late")
        screen.click("late")
        screen.wait_for_no("heavy")
        screen.press("Z")
        screen.wait_for("heavy")
        screen.press("Enter", "Enter")
        screen.wait_for(r"Called by\n.* main")


def test_the_flame_graph_needs_neither_colour_nor_symbols_nor_room():
    with first_stage(env={"LC_ALL": "C", "NO_COLOR": "1"}) as (screen, _):
        screen.press("f")
        for size in (200, 60), (1, 1), (3, 3), (40, 10):
            screen.resize(*size)
        screen.wait_for(r"\|early +\|heavy.*\|light.*\n +>fault")
        assert screen.text().isascii()


def test_a_baseline_shows_each_change_with_its_verdict():
    with first_stage() as (screen, target):
        screen.press("b")
        screen.wait_for("0 samples.*against the baseline")
        next_stage(target)
        screen.wait_for(r"50 samples(.|\n)*80\.0 % +· +\+80\.0 pt +higher .* late.*\n"
                        r" +20\.0 % +80\.0 % +-60\.0 pt +lower .* fault"
                        r"(.|\n)*gone +20\.0 % +-20\.0 pt +lower .* early")
        assert [(row["symbol"], row["share"], row["baseline"], row["verdict"])
                for row in tsv(screen.export()) if row["verdict"]] == [
            ("late", "0.8", "0", "higher"), ("fault", "0.2", "0.8", "lower"),
            ("early", "0", "0.2", "lower")]
        screen.press("f")
        screen.wait_for(r"▲late.*\n.*▼fault")
        screen.press("b")
        screen.wait_for("100 samples")


def test_a_baseline_keeps_the_notice_of_its_losses():
    Path("file").write_bytes(
        fmt.header(version=2) + fmt.sampling(0, "cycles")
        + fmt.schema([fmt.counter("n")], [fmt.row("n", "e0", [0])]) + fmt.scopes()
        + fmt.tables("main") + fmt.samples((1, 1), lost=7) + fmt.frame([1]) + fmt.record("E"))
    with Terminal("report", "file") as screen:
        screen.wait_for("7 samples were lost")
        screen.press("b")
        screen.wait_for("in the baseline, 7 samples were lost")


@pytest.mark.parametrize("name, pattern", [
    ("out.folded", r"(?m);main;heavy;fault 30$"), ("OUT.SVG", r"<svg(.|\n)*heavy")])
def test_the_ending_of_an_export_chooses_its_format(name, pattern):
    with first_stage() as (screen, _):
        assert re.search(pattern, screen.export(name))


def test_a_pause_holds_the_numbers_in_every_grouping():
    with first_stage() as (screen, target):
        screen.press("p")
        screen.wait_for("paused")
        next_stage(target)
        screen.press("g", "g")
        screen.wait_for(" 50 +two_callers$")
        screen.press("p")
        screen.wait_for(" 100 +two_callers$")


def test_any_keys_leave_a_working_view():
    chance = random.Random(1)
    keys = [*"fsagbnNzZjjkhl<>I", "Enter", "Enter", "Enter", "Escape", "End", "Home", "NPage"]
    with first_stage() as (screen, target):
        screen.press(*(key for _ in range(150) for key in ("4", chance.choice(keys))))
        next_stage(target)
        screen.press(*(key for _ in range(150) for key in ("4", chance.choice(keys))))
        screen.press("1", "?")
        screen.wait_for("Help: hwtop")
        screen.press("1", "Enter")
        # Which page a key meets depends on when the samples come. A late baseline has them all.
        if "baseline" in screen.wait_for(r"^─ faults · \S+ samples .*")[0]:
            screen.press("b")
        screen.wait_for("own▼")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs breakpoints that step on")
def test_a_cut_stack_is_marked():
    with waiting(workload("callers"), "--wait", 0, 0, 100) as target, \
            Terminal("-p", target.pid, "-e", "mem:0x10000000:w:u") as screen:
        screen.wait_for("mem:")
        screen.press("Enter")
        screen.wait_for("0 samples")
        target.stdin.close()
        screen.wait_for(r"100\.0 % .* work")
        screen.press("f", "Home", "Down")
        screen.wait_for(r"▸\[cut stack\].*\n ▏deep(.|\n)*callers that are not known")


@needs_paranoid_2
def test_an_ordinary_user_gets_callers():
    """The faults are few, since this user's rings hold only some dozen stacks."""
    with public_copies(HWTOP, TWO_CALLERS) as folder, \
            waiting(*NOBODY, folder / "two_callers", "--wait", 2) as target, \
            Terminal(*NOBODY[1:], folder / "hwtop", "-p", target.pid, "-e", "faults", "-I", 50,
                     program=NOBODY[0], env={"HOME": folder}) as screen:
        screen.wait_for("faults")
        screen.press("Enter")
        screen.wait_for("0 samples")
        next_stage(target)
        screen.wait_for(" 8 +fault")
        screen.press("Enter")
        screen.wait_for(r"75\.0 % .* heavy.*\n.* 25\.0 % .* light")


@pytest.mark.skipif(not is_linux(6, 0), reason="needs Linux 6.0 to read how many samples were lost")
@needs_root
def test_a_loss_at_the_end_of_a_burst_is_counted_soon_and_once():
    def count_all():
        return sum(int(line.split()[-1]) for line in screen.export("all.folded").splitlines())

    with waiting(TWO_CALLERS, "--wait", 400) as target, \
            Terminal("top", "-p", target.pid, "-e", "faults", "-I", 50) as screen:
        os.sched_setaffinity(target.pid, {min(os.sched_getaffinity(0))})
        screen.wait_for("faults . 0 samples")
        for stages in 1, 2:
            os.kill(screen.pid(), signal.SIGSTOP)
            wait_until(lambda: state_of(screen.pid()) == "T")
            next_stage(target)
            os.kill(screen.pid(), signal.SIGCONT)
            screen.wait_for(r"% .* fault ")
            wait_until(lambda faults=2000 * stages: count_all() >= faults)
            assert count_all() == pytest.approx(2000 * stages, abs=10)
        assert " 0 lost" in screen.text()
