"""The list of the Events view: its folds, order, labels and export, and the chooser of cores."""

import contextlib
import os
import pty
import re
import subprocess
import termios
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv
from terminal import Terminal

# The codes are in another order as text, and LOAD has no event without a unit mask.
TOY = """[core]
counters = 0 1
[event STORE]
code = 0x100
label = Writes
description = Each instruction that writes to memory.
[event STORE.HIT]
umask = 1
description = Counts the number of stores that hit. Prefetches are left out.
[event STORE.MISS]
umask = 2
[event LOAD.NEAR]
code = 0x9
[event LOAD.FAR]
code = 0xb
[event BRANCH]
code = 0x20
"""


def config(name):
    path = Path(os.environ["XDG_CONFIG_HOME"], "hwtop", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def browse_toy(*args):
    config("cores/toy.ini").write_text(TOY)
    return Terminal("browse", "--core", "toy", *args, size=(100, 30))


def rows(*starts):
    """A pattern for the whole list."""
    return r"if picked.*\n" + "".join(rf"[ ✓]+{start} .*\n" for start in starts) + r" *\n"


def test_unit_masks_are_folded_under_their_event():
    with browse_toy() as screen:
        screen.wait_for(rows("▸ STORE ×2", "▸ LOAD ×2", "BRANCH"))
        screen.press("Enter")
        screen.wait_for(rows("▾ STORE ×2", "STORE.HIT", "STORE.MISS", "▸ LOAD ×2", "BRANCH"))
        screen.press("Down", "Space", "Up", "Enter")
        screen.wait_for(rows("▸ STORE ×2 +1 picked", "▸ LOAD ×2", "BRANCH"))
        screen.press("Down", "Space")
        screen.wait_for(r"^─ LOAD.NEAR ─(.|\n)*Pick one of the 2 under LOAD")
        screen.press("t")
        screen.wait_for(rows("▾ STORE", "STORE.HIT +picked", "STORE.MISS", "▾ LOAD",
                             "LOAD.NEAR +fits", "LOAD.FAR", "BRANCH"))
        screen.press("t")
        screen.wait_for(rows("▸ STORE", "▸ LOAD", "BRANCH"))
        screen.wait_for("^─ LOAD ─")
        screen.type("/name:far\r")
        screen.wait_for(rows("LOAD.FAR"))


def test_rows_have_labels_and_the_details_have_descriptions():
    with browse_toy() as screen:
        screen.wait_for(r"STORE ×2 .* Writes *\n(.|\n)*^ Each instruction that writes to memory")
        screen.wait_for("LOAD ×2 +NEAR · FAR")
        screen.press("Enter", "Down")
        screen.wait_for(r"STORE.HIT .* Stores that hit *\n(.|\n)*Prefetches are left out")


def test_a_table_of_list_has_labels_and_its_tsv_has_descriptions_too():
    config("cores/toy.ini").write_text(TOY)
    store = tsv(hwtop("list", "--core", "toy").stdout)[0]
    assert list(store.items())[-2:] == [
        ("description", "Each instruction that writes to memory."), ("label", "Writes")]
    table = hwtop("list", "--core", "toy", "--format", "table").stdout
    assert re.match(r"core .* countable +label\ntoy +STORE .* no +Writes\n", table)


def test_the_list_and_its_export_are_sorted_and_say_what_is_picked():
    with browse_toy("-e", "STORE.MISS,BRANCH") as screen:
        screen.wait_for("▸ STORE")
        screen.press(">")
        screen.wait_for(rows("BRANCH", "▸ LOAD", "▸ STORE"))
        screen.press("I")
        screen.wait_for(rows("▸ STORE", "▸ LOAD", "BRANCH"))
        screen.press(">")
        screen.wait_for(r"if picked▲.*\n ✓  STORE.MISS .*\n ✓  BRANCH ")
        screen.press(">")
        screen.wait_for(r"code▲.*\n +LOAD.NEAR .*\n +LOAD.FAR .*\n ✓  BRANCH .*\n +STORE ")
        assert [(row["name"], row["picked"], row["if_picked"]) for row in tsv(screen.export())] == [
            ("LOAD.NEAR", "no", "multiplex"), ("LOAD.FAR", "no", "multiplex"),
            ("BRANCH", "yes", "picked"), ("STORE", "no", "multiplex"),
            ("STORE.HIT", "no", "multiplex"), ("STORE.MISS", "yes", "picked")]
        screen.type("/name:store\r")
        screen.wait_for("#▲ name +" + rows("STORE", "STORE.HIT", "STORE.MISS"))


def test_the_power_cores_have_one_alphabet():
    for core in "power5", "ppc970":
        names = [row["name"] for row in tsv(hwtop("list", "--core", core).stdout)]
        assert len(names) > 200 and names == sorted(names)


def test_other_cores_are_summed_up_until_the_details_are_opened():
    with Terminal("browse", "--core", "a53", "INST_RETIRED", size=(140, 40)) as screen:
        screen.wait_for(r"Other cores +\d+ have an equivalent")
        screen.wait_for_no("power5")
        screen.press("z")
        screen.wait_for(r"PM_INST_CMPL\s+on\s+power5")


def choices(screen):
    screen.wait_for("Quit")
    screen.press("c")
    text = screen.wait_for(r"╭─ Core (.|\n)*╯(.|\n)*Esc Cancel").string
    return re.findall(r"│ (\S+) .*│", text)


def test_the_chooser_starts_with_the_host_and_the_recent_cores():
    config("config.ini").write_text("# Mine\n[settings]\nrecent_cores = gone, ppc970\n")
    with Terminal("browse", "--core", "a53") as screen:
        assert choices(screen)[:4] == ["host", "all", "cortex-a53", "ppc970"]
        screen.type("power5\r")
        screen.wait_for("POWER5 · for another machine")
        screen.type("calpha-ev67\r")
        screen.wait_for("Alpha EV67 · for another machine")
    assert config("config.ini").read_text() == \
        "# Mine\n[settings]\nrecent_cores = alpha-ev67 power5 gone ppc970\n"
    with Terminal("browse") as screen:
        screen.wait_for("Quit")
        screen.press("6")
        names = choices(screen)
        assert names[:4] == ["host", "alpha-ev67", "power5", "ppc970"]
        assert not any(name.startswith("amd64") for name in names)


def listed(width, *args):
    """The lines that hwtop list writes to a terminal."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, width))
    data = b""
    with subprocess.Popen([HWTOP, "list", *args], stdout=slave, stderr=subprocess.DEVNULL) as run:
        os.close(slave)
        with contextlib.suppress(OSError):  # Linux reports the end as EIO.
            while chunk := os.read(master, 65536):
                data += chunk
    os.close(master)
    assert run.returncode == 0
    return data.decode().splitlines()


@pytest.mark.parametrize("args", ["", "--core skylake", "--core skylake --metrics", "--sets",
                                  "--core power5 --groups", "--core all branch"])
def test_list_fits_80_columns_with_whole_names(args):
    lines = listed(80, *args.split())
    assert max(map(len, lines)) <= 80 and len(set(lines)) == len(lines)
    # The host's tracepoints may change between two runs.
    names = {row["name"] for row in tsv(hwtop("list", *args.split()).stdout)
             if len(row["name"]) <= 50 and "tracepoint" not in row.get("tags", "")}
    assert names and names <= {word for line in lines for word in line.split()}


def test_list_leaves_out_columns_and_cuts_a_name_where_it_is_like_another():
    stem = "LONG_" * 20
    config("cores/toy.ini").write_text(
        TOY + f"[event {stem}ONE]\ncode = 1\n[event {stem}TWO]\ncode = 2\n")
    lines = listed(80, "--core", "toy")
    assert re.fullmatch("STORE +0x100 +no +Writes", lines[1])
    assert [(line[-4:], len(line) <= 80) for line in lines[-2:]] == [("_ONE", True), ("_TWO", True)]
    assert listed(250, "--core", "toy")[0].split() == [
        "core", "name", "code", "counters", "tags", "countable", "label"]


def test_the_offer_says_how_to_import_in_80_columns():
    with Terminal("browse", "--core", "skylake", size=(80, 24)) as screen:
        screen.wait_for(r"\d+ more events: install the package hwtop-events, or run hwtop import$")


def test_a_long_list_is_sorted_by_verdict_over_several_frames():
    with Terminal("browse", "--core", "power5", "-e", "PM_XER_MAP_FULL_CYC") as screen:
        screen.wait_for("if picked")
        screen.type(">>")
        screen.wait_for(r"if picked▲.*\n ✓  PM_XER_MAP_FULL_CYC +picked.*\n +PM_\w+ +fits")
        screen.wait_for_no("Sorting")
        verdicts = [row["if_picked"] for row in tsv(screen.export())]
        order = ["picked", "fits", "part time", "multiplex", "not here", "cannot"]
        assert verdicts == sorted(verdicts, key=order.index) and "multiplex" in verdicts


def test_counters_and_threads_give_the_label_of_a_cores_event():
    config("cores/toy.ini").write_text(TOY)
    Path("counts").write_text("one-11,5,,STORE,9,100.00,,\ntwo-12,7,,STORE,9,100.00,,\n")
    with Terminal("replay", "--core", "toy", "counts", size=(80, 24)) as screen:
        screen.wait_for("STORE: Writes. Each instruction that writes to memory")
        assert "Writes" not in screen.export()
        screen.press("2")
        screen.wait_for(r"Threads +2 rows(.|\n)*^ STORE: Writes$")
        assert "Writes" not in screen.export()
