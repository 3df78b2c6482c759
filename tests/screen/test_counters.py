"""The Counters view, on made-up counts and on live ones."""

import re
import sys
from pathlib import Path

import pytest
import screen_inputs
from harness import tsv, wait_until, workload
from recording_format import recording
from terminal import Terminal

COLUMNS = "time scope id name event value unit rate coverage status domain phase".split()


def replay(*args, **options):
    terminal = Terminal("replay", *args, **options)
    terminal.wait_for(" replay$")
    return terminal


def faulting(*args, interval=50, **options):
    return Terminal("-I", interval, "-e", "page-faults", *args, "--", workload("paced_faults"), 10,
                    **options)


def test_a_row_has_rate_bar_scale_total_history_and_coverage():
    with replay(screen_inputs.ramp(), size=(80, 24)) as terminal:
        terminal.wait_for(r"page-faults +20\.0 k/s +█+ +20 k +210 k +[▁-▇]+ +100%")
        terminal.wait_for(r"cycles +~2\.00 M/s .* ~50%")


def test_a_missing_number_gives_its_reason_and_leaves_a_gap():
    with replay(screen_inputs.ramp(3)) as terminal:
        terminal.wait_for(r"cycles +– +waiting for a")
    with replay(screen_inputs.ramp(5)) as terminal:
        terminal.wait_for(r"cycles .* ▇▇ ▇▇ ")


def test_simulated_counts_are_marked_and_have_no_rate():
    Path("callgrind.out").write_text(
        "# callgrind format\nversion: 1\nevents: Ir\nfl=a.c\nfn=main\n1 2500\ntotals: 2500\n")
    with replay("callgrind.out") as terminal:
        text = terminal.wait_for(r" ~2\.50 k .* sim\.$").string
        assert "simulated" in text.splitlines()[0] and "k/s" not in text


def test_the_chosen_row_is_explained():
    with replay("-e", "page-faults,twice=2*instructions", screen_inputs.ramp()) as terminal:
        terminal.press("j")
        terminal.wait_for(r"twice = 2\*instructions")


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"TERM": "vt100"},
                                 {"TERM": "linux", "NCURSES_GPM_TERMS": "none"}])
def test_a_small_ascii_terminal(env):
    with replay(screen_inputs.ramp(), size=(40, 10), env=env) as terminal:
        assert terminal.wait_for(r"page-faults +20\.0 k/s +#+").string.isascii()
        terminal.wait_for("q Quit")


def test_search_filters_the_rows_and_the_export():
    with replay(screen_inputs.ramp()) as terminal:
        terminal.type("/FAULT\r")
        terminal.wait_for_no("instructions +3")
        [row] = tsv(terminal.export())
        assert list(row)[:len(COLUMNS)] == COLUMNS
        assert [row[key] for key in ("time", "event", "value", "rate", "status", "total")] == \
            ["20", "page-faults", "20000", "20000", "exact", "210000"]
        terminal.press("Escape")
        terminal.wait_for("instructions +3")


def test_export_offers_a_name_asks_before_overwriting_and_reports_failure():
    old = Path("old.tsv")
    old.write_text("precious")
    with replay(screen_inputs.ramp()) as terminal:
        terminal.press("e")
        terminal.wait_for(r"Export to: hwtop-counters-[\d-]+\.tsv")
        terminal.type("\x15old.tsv\r")
        terminal.wait_for("Overwrite old.tsv")
        terminal.press("n")
        terminal.wait_for("q Quit")
        assert old.read_text() == "precious"
        terminal.type("e\x15/dev/full\r")
        terminal.wait_for("No space left on device")
        terminal.type("\x15old.tsv\ry")
        terminal.wait_for(r"Exported \d+ rows to old.tsv")
        assert old.read_text().startswith("time\t")


def test_seek_step_play_and_baseline():
    with replay("-I", 10, screen_inputs.ramp()) as terminal:
        terminal.wait_for("00:20 of 00:20")
        for second in range(19, 15, -1):
            terminal.press(",")
            terminal.wait_for(f"00:{second} of 00:20 +replay")
        terminal.wait_for(r"page-faults +16\.0 k/s .* 16\.0 k ")
        terminal.press("b", ".")
        terminal.wait_for(r"17\.0 k/s .* 16\.0 k/s +\+6\.2 %")
        terminal.press("[")
        terminal.wait_for("00:16 of 00:20 +replay")
        terminal.press("p")
        terminal.wait_for(r"20\.0 k/s .* \+25\.0 %")
        assert tsv(terminal.export())[0]["change_percent"] == "25"


def test_top_down_opens_one_branch_and_names_the_bottleneck():
    with replay("--core", "amdzen4", "-s", "topdown", screen_inputs.topdown()) as terminal:
        terminal.wait_for(r"bottleneck is Back-end bound \(60%\)")
        terminal.wait_for(r"^ ▏Retiring {16}▏Ba.*▏Front.*▏Back-end bound$")
        terminal.press("j", "j", "j", "Enter")
        terminal.wait_for(r"▾ Back-end bound.*\n +(▸ )?Memory bound +45(\.0)? %")
        terminal.wait_for("led by Memory bound")
        terminal.press("Home", "Right")
        terminal.wait_for("▾ Retiring")
        terminal.wait_for_no("Memory bound")
        terminal.press("Left")
        terminal.wait_for("▸ Retiring")


def test_top_down_closes_nodes_that_a_set_opened():
    with replay("--core", "amdzen4", "-s", "topdown2", screen_inputs.topdown()) as terminal:
        terminal.wait_for("Light operations")
        terminal.press("Enter")
        text = terminal.wait_for("▸ Retiring").string
        assert "Light operations" not in text and "Memory bound" in text
        terminal.press("Enter")
        assert "Memory bound" not in terminal.wait_for("Light operations").string


def test_top_down_names_nothing_at_low_coverage():
    with replay("--core", "amdzen4", "-s", "topdown", screen_inputs.topdown(5)) as terminal:
        assert "bottleneck is" not in terminal.wait_for(r"Back-end bound +~60.0 %").string


def test_first_numbers_do_not_wait_for_the_interval():
    with faulting(interval=3600000) as terminal:
        terminal.wait_for(r"page-faults +\d")


def total_of(terminal):
    return int(tsv(terminal.export())[0]["total"] or 0)


def test_pause_freezes_the_display_while_counting_goes_on():
    with faulting("--record", "run.hwtop") as terminal:
        terminal.wait_for(r"page-faults +\d")
        terminal.press("p")
        terminal.wait_for("paused")
        frozen = total_of(terminal)
        size = Path("run.hwtop").stat().st_size
        wait_until(lambda: Path("run.hwtop").stat().st_size > size + 200)
        assert total_of(terminal) == frozen
        terminal.press("p")
        terminal.wait_for_no("paused")
        wait_until(lambda: total_of(terminal) > frozen)


def test_reset_starts_the_totals_again():
    script = "import signal; open('ready', 'w'); signal.pause()"
    with Terminal("-I", 50, "-e", "page-faults", "--", sys.executable, "-c", script) as terminal:
        wait_until(Path("ready").exists)
        wait_until(lambda: total_of(terminal) > 300)
        terminal.wait_for("page-faults +0 /s")
        before = total_of(terminal)
        terminal.press("r")
        assert total_of(terminal) < before


def test_marks_make_phases_whose_totals_add_up():
    with faulting() as terminal:
        terminal.wait_for(r"page-faults +\d")
        terminal.press("m")
        terminal.wait_for("7 Phases")
        terminal.press("3")
        terminal.wait_for("▏mark 1")
        terminal.press("p", "7")
        terminal.wait_for(r"\(unnamed\).*\n mark 1")
        phases = tsv(terminal.export("phases.tsv"))
        terminal.press("1")
        assert [row["phase"] for row in phases] == ["", "mark 1"]
        assert sum(int(row["value"]) for row in phases) == total_of(terminal)


def test_an_ended_command_leaves_its_counts_status_and_output():
    script = r"printf 'one\ttwo\n\033[31mred\033[m\n'; exit 3"
    with Terminal("-e", "page-faults", "--", "sh", "-c", script) as terminal:
        assert "two" not in terminal.wait_for("ended, exit status 3").string
        assert total_of(terminal) > 0
        terminal.press("o")
        terminal.wait_for("^ one     two\n red$")
        terminal.press("q")
        assert terminal.wait_for_exit() == 3
        terminal.wait_for(r"^one\s+two\nred")


def test_the_lack_of_a_pmu_takes_one_line():
    with faulting("-s", "overview", size=(80, 24)) as terminal:
        text = terminal.wait_for(r"page-faults +\d").string
        if "no PMU" not in text:
            pytest.skip("needs a machine without a PMU")
        assert re.fullmatch(r" this machine has no hardware .*(estimates some|software events)",
                            text.splitlines()[2])


def test_help_lists_the_keys_of_the_view():
    with replay(screen_inputs.ramp(), size=(100, 60)) as terminal:
        terminal.press("3", "F1")
        text = terminal.wait_for("z +Zoom in").string
        assert re.search("q F10 +Quit", text) and "baseline" not in text
        terminal.press("Escape")
        terminal.wait_for("a column")


def test_export_never_replaces_a_recording_or_the_file_on_screen():
    Path("kept").write_bytes(recording(["faults"], [[7]]))
    Path("perf.csv").write_text("7,,faults,1000,100.00,,\n")
    with replay("perf.csv") as terminal:
        terminal.type("e\x15./kept\r")
        terminal.wait_for("is a recording")
        terminal.type("\x15./perf.csv\r")
        terminal.wait_for("is being replayed")


def test_a_heading_stands_anywhere_in_a_list():
    Path("mine.ini").write_text("[set]\nitems = [Time], task-clock, cpu-clock\n")
    with faulting("-e", "[Memory, in short],faults,[Rest]", "-e", "cs,@mine.ini") as terminal:
        terminal.wait_for(r"Memory, in short.*\n +faults.*\n +Rest.*\n +cs.*\n +Time.*\n"
                          r" +task-clock.*\n +cpu-clock")


def test_counting_goes_on_when_the_recording_cannot():
    with faulting("-e", "faults", "--record", "/dev/full") as terminal:
        terminal.wait_for("No space left on device; the recording stops here")
        terminal.wait_for(r"faults +\d")
