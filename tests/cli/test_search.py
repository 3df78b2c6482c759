"""What hwtop list finds for the words and codes that people type."""

import platform
from pathlib import Path

import pytest
from database import names, write
from harness import hwtop, tsv

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4's x86 tables")


def shown(core, query):
    """The names in the table that a person gets."""
    table = hwtop("list", "--format", "table", "--core", core, query).stdout
    return [line.split()[1] for line in table.splitlines()[1:]]


def toy_core(text):
    write("config/hwtop/cores/toy.ini", text)


@needs_x86
@pytest.mark.parametrize("half", ["first", "second"])
def test_ordinary_queries_have_their_event_in_the_first_ten(half):
    rows = tsv((Path(__file__).parent / f"data/queries/{half}.tsv").read_text())
    missed = [row for row in rows
              if not set(row["events"].split()) & set(shown(row["core"], row["query"])[:10])]
    assert len(rows) == 100 and len(missed) <= 5, missed


@pytest.mark.parametrize("core, event, spellings", [
    ("a57", "L1D_CACHE_REFILL", ["r03", "r3:u", "0x03", "03H", "code:3", "event=3"]),
    ("a53", "LD_DEP_STALL", ["0xE7", "e7", "code:e7"]),
    ("amdzen4", "ex_ret_brn_misp", ["PMCx0C3"]),
    ("skylake", "MEM_LOAD_RETIRED.L3_MISS",
     ["r20d1", "r5320d1", "D1.20", "0xd1:0x20", "cpu/event=0xd1,umask=0x20/",
      "event=0xd1 umask=0x20", "0xd1 l3 miss", "MEM_LOAD_RETIRED:L3_MISS"])])
def test_codes_as_people_write_them(core, event, spellings):
    for spelling in spellings:
        assert names("--core", core, spelling)[:1] == [event], spelling


def test_fields_match_whole_values():
    toy_core("[core]\ncounters = 0 1\nfixed = fixed2\n"
             "[event A]\ncode = 0x11\ntags = l1d\ncounters = fixed2\n[event B]\ncode = 0x111")
    assert names("--core", "toy", "tag:l1d counter:fixed2 code:0x11 code:17 code:r11") == ["A"]
    assert names("--core", "toy", "tag:l1 | counter:2 | code:11 | code:0x1") == []


def test_the_likeliest_comes_first():
    toy_core("[event TOLD]\ncode = 1\ndescription = A zebra.\n"
             "[event ZEBRA]\n[event ZEBRA.YOUNG_MALE]\ncode = 2\numask = 1\n"
             "[event ZEBRA.OLD]\ncode = 2\numask = 2\n"
             "[event ZEBRA.WILD]\ncode = 2\numask = 4\n[preset herd]\nformula = ZEBRA.WILD")
    assert names("--core", "toy", "zebras") == [
        "ZEBRA.WILD", "ZEBRA.OLD", "ZEBRA.YOUNG_MALE", "TOLD", "ZEBRA"]
    assert names("--core", "toy", "zebra")[0] == "ZEBRA"


@needs_x86
def test_names_of_one_code_are_shown_once():
    both = {"BR_INST_RETIRED.COND", "BR_INST_RETIRED.CONDITIONAL"}
    assert both <= set(names("--core", "skylake"))
    assert len(both & set(names("--core", "skylake", "conditional branches"))) == 1
    for name in both:
        assert names("--core", "skylake", name)[0] == name


def test_imported_text_is_searched_beside_ours():
    write("tree/arch/x86/skylake/other.json", [
        {"EventName": "L2_RQSTS.MISS", "EventCode": "0x24", "UMask": "0x3f",
         "BriefDescription": "Zebras that strayed"}])
    hwtop("import", "tree")
    for core in "skylake", "all":
        row, = tsv(hwtop("list", "--core", core, "stray zebra").stdout)
        assert row["name"] == "L2_RQSTS.MISS" and "Zebra" not in row["description"]


def test_a_miss_offers_the_nearest_words():
    assert "did you mean mispredict" in hwtop("list", "--core", "a57", "mispredcit").stderr
    assert "nothing has '0xfff'" in hwtop("list", "--core", "a57", "0xfff").stderr
    assert "the metric ipc matches; add --metrics" in hwtop("list", "--core", "a57", "ipc").stderr
    assert "the preset l1i_misses matches" in hwtop("list", "--core", "970", "--format", "table",
                                                    "icache miss").stderr
    assert not hwtop("list", "--core", "a57", "refill | zebra").stderr


def test_only_people_are_shown_what_lacks_a_word():
    assert shown("a57", "l2 cahce miss")[0] == "L2D_CACHE_REFILL"
    done = hwtop("list", "--core", "a57", "l2 cahce miss")
    assert tsv(done.stdout) == [] and "did you mean cache?" in done.stderr


def test_weak_matches_are_followed_by_the_nearest():
    toy_core("[event TOLD]\ncode = 1\ndescription = A young zebra.\n[event ZEBRA]\ncode = 2\n"
             "[event BIG_ZEBRA]\ncode = 3")
    assert shown("toy", "young zebra") == ["TOLD", "ZEBRA", "BIG_ZEBRA"]
    assert "only the first has every word" in hwtop("list", "--core", "toy", "--format", "table",
                                                    "young zebra").stderr
    assert names("--core", "toy", "young zebra") == ["TOLD"]
    assert shown("toy", "big zebra") == ["BIG_ZEBRA"]


@pytest.mark.parametrize("kind", [[], ["--metrics"]])
def test_the_built_in_index_is_what_the_sources_give(kind):
    built_in = hwtop("list", "--core", "all", *kind, "cache miss").stdout
    assert not Path("cache").exists()
    toy_core("[event ZEBRA]\ncode = 1")
    made = hwtop("list", "--core", "all", *kind, "cache miss").stdout
    assert Path("cache").exists()
    assert sorted(built_in.splitlines()) == sorted(
        line for line in made.splitlines() if not line.startswith("toy\t"))
