"""The Sets view: switching, editing and saving."""

import os
import re
from pathlib import Path

from harness import hwtop, tsv
from terminal import Terminal


def user_set(name):
    return Path(os.environ["XDG_CONFIG_HOME"], "hwtop/sets", f"{name}.ini")


def write_set(name, text):
    user_set(name).parent.mkdir(parents=True, exist_ok=True)
    user_set(name).write_text(text)


def open_sets(screen, query=None):
    screen.wait_for("Quit")
    screen.press("6")
    screen.wait_for("^ Sets")
    if query:
        screen.type(f"/{query}\r")
        screen.wait_for(f"/{query}")


def planned(*args):
    return [row["event"] for row in tsv(hwtop("plan", "--core", "a53", *args).stdout)]


def test_a_set_shows_its_groups_and_the_perf_command():
    command = hwtop("plan", "--perf", "--core", "a53", "-s", "cache").stdout.strip()
    with Terminal("browse", "--core", "a53", "-s", "cache", size=(160, 40)) as screen:
        open_sets(screen)
        screen.wait_for(r"✓  cache +2 groups")
        screen.wait_for(re.escape(command))
        rows = {row["name"]: row for row in tsv(screen.export())}
        assert (rows["cache"]["picked"], rows["fp"]["countable"]) == ("yes", "0")
        assert rows["system"]["groups"] == "1"


def test_enter_switches_the_running_view():
    write_set("mine", "[heading Paging]\nitems = major-faults\n")
    with Terminal("-I", 100, "--", "sleep", 1000) as screen:
        open_sets(screen, "mine")
        screen.press("Enter")
        assert "context-switches" not in screen.wait_for(r"Paging.*\n.*major-faults").string


def test_a_set_is_prepared_for_a_board_and_carried_over():
    with Terminal("browse") as screen:
        screen.wait_for("Quit")
        screen.type("ccortex-a53\r/BUS_ACCESS_RD\r ")
        screen.wait_for("✓  BUS_ACCESS_RD")
        open_sets(screen)
        screen.type("aipc\r")
        screen.wait_for("✓  ipc")
        screen.type("sno/good\r")
        screen.wait_for("letters, digits")
        screen.type("\x15board\r")
        screen.wait_for(r"✓  board +fits(.|\n)*Saved as")
    assert "core = cortex-a53" in user_set("board").read_text()
    assert planned("-s", "board") == ["BUS_ACCESS_RD", "INST_RETIRED", "CPU_CYCLES"]


def test_editing_keeps_the_rest_and_asks_before_replacing():
    write_set("mine", "[set]\ndescription = Kept.\n[heading One]\nitems = {r3,r4}, r5\n")
    with Terminal("browse", "--core", "a53") as screen:
        open_sets(screen, "mine")
        screen.press("Enter")
        screen.wait_for("✓  mine")
        screen.type("/\x15r5\r ")
        screen.wait_for_no("✓  r5")
        screen.type("s\r")
        screen.wait_for("Replace your set mine")
        assert "r5" in user_set("mine").read_text()
        screen.press("y")
        screen.wait_for("Saved as")
    assert re.search(r"Kept\.(.|\n)*\[heading One\]\nitems = \{r3,r4\}\n$",
                     user_set("mine").read_text())


def test_space_combines_sets():
    with Terminal("browse", "--core", "a53", "-s", "system", size=(100, 50)) as screen:
        open_sets(screen)
        screen.press("Home", "Space")
        screen.wait_for(r"✓  branch (.|\n)*✓  system (.|\n)*✓  branch_miss_rate")
        screen.press("Space")
        screen.wait_for_no("✓  branch")
        screen.wait_for("✓  system")


def test_a_broken_set_names_its_line_and_can_be_deleted():
    write_set("bad", "[set]\nitms = ipc\n")
    with Terminal("browse", size=(200, 30)) as screen:
        open_sets(screen)
        screen.wait_for(r"bad +broken")
        screen.wait_for(r"bad\.ini:2: unknown key")
        screen.press("Enter", "d")
        screen.wait_for("Delete your set bad")
        screen.press("y")
        screen.wait_for("Deleted the set bad")
        screen.press("d")
        screen.wait_for("branch is built in")
    assert not user_set("bad").exists()


def test_a_set_from_a_path_is_saved_as_its_items():
    Path("carried").mkdir()
    Path("carried/board.ini").write_text("[set]\nitems = L1D_CACHE, L2D_CACHE\n")
    assert planned("-s", "carried/board.ini") == planned("-e", "L1D_CACHE,L2D_CACHE")
    assert "missing.ini" in hwtop("plan", "-s", "missing.ini", status=1).stderr
    with Terminal("browse", "--core", "a53", "-s", "carried/board.ini") as screen:
        screen.wait_for("s Save")
        screen.type("smine\r")
        screen.wait_for("Saved as")
    Path("carried/board.ini").unlink()
    assert planned("-s", "mine") == planned("-e", "L1D_CACHE,L2D_CACHE")


def test_a_set_that_is_partly_countable_says_how_much():
    write_set("half", "[set]\nitems = L1D_CACHE, flops\n")
    with Terminal("browse", "--core", "a53") as screen:
        open_sets(screen, "half")
        screen.wait_for("half +1 of 2")
