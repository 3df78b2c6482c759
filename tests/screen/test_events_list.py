"""The list of the Events view: its folds, order, labels and export, and the chooser of cores."""

import os
import re
from pathlib import Path

from harness import hwtop, tsv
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
