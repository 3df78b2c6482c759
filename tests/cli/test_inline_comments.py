"""A comment at the end of a line of an INI file."""

import pytest
from database import facts, write
from harness import hwtop, tsv


@pytest.mark.parametrize("comment", [" ; why", "\t;why", "  # why, really", " ## why", " #"])
def test_it_is_no_part_of_the_value(comment):
    write("config/hwtop/cores/mine.ini", "".join(f"{line}{comment}\r\n" for line in (
        "[core]", "counters = a b", "[literals]", "width = 4", "[event MISS]", "code = 0x03",
        "[metric share]", "formula =", "  MISS /", "  2 / #width")))
    write("config/hwtop/sets/mine.ini", f"[set]\nitems = MISS{comment}\n  share{comment}\n")
    assert facts("--core", "mine", "share")["Formula"] == "MISS / 2 / #width"
    done = hwtop("plan", "--core", "mine", "-s", "mine")
    assert [(row["event"], row["code"]) for row in tsv(done.stdout)] == [("MISS", "0x03")]
    assert done.stderr == ""


def test_prose_stays_whole():
    write("config/hwtop/cores/mine.ini", "[event A]\ncode = 1\ndescription = The # of it ; all\n")
    assert facts("--core", "mine", "A")["Description"] == "The # of it ; all"


def test_a_mark_without_a_space_is_explained():
    write("config/hwtop/cores/mine.ini", "[event A]\ncode = 1 #why\n")
    write("config/hwtop/sets/mine.ini", "[set]\nitems = ipc #why\n")
    for args in (["list", "--core", "mine"], ["plan", "--core", "a53", "-s", "mine"]):
        assert "a comment needs a space after its #" in hwtop(*args, status=None).stderr
