"""hwtop diff of two profiles. tests/unit/test_profile_change.c has the statistics."""

from pathlib import Path

import pytest
from harness import hwtop, tsv, workload
from sampling import needs_samples


def callgrind(name, costs, folder="/build", program="demo", cache=32768):
    Path(name).write_text(
        f"# callgrind format\ndesc: D1 cache: {cache} B, 64 B, 8-way associative\n"
        f"events: Ir Dr D1mr\nob={folder}/{program}\nfl={folder}/demo.c\n"
        + "".join(f"fn={symbol}\n{len(symbol)} {cost} 9 5\n" for symbol, cost in costs.items()))


def changes(*args, by="symbol", status=0):
    return {row[by]: (row["a"], row["b"], row["change_percent"], row["verdict"])
            for row in tsv(hwtop("diff", *args, "a", "b", status=status).stdout)}


def test_exact_counts_have_no_noise_whatever_the_paths():
    callgrind("a", {"parse": 1000, "emit": 500, "gone": 20, "main": 7})
    callgrind("b", {"parse": 1001, "emit": 250, "new": 30, "main": 7}, "/other", "demo-2")
    assert list(changes("--profile").items()) == [
        ("emit", ("500", "250", "-50", "lower")), ("new", ("0", "30", "", "higher")),
        ("gone", ("20", "0", "-100", "lower")), ("parse", ("1000", "1001", "0.1", "higher")),
        ("main", ("7", "7", "0", "same"))]
    assert changes("--by", "line")["parse"] == ("1000", "1001", "0.1", "higher")
    assert changes("--by", "object", by="object") == {
        "/other/demo-2": ("1527", "1288", "-15.65", "lower")}
    assert list(tsv(hwtop("diff", "--profile", "a", "b").stdout)[0]) == [
        "symbol", "object", "event", "a", "a_error", "b", "b_error", "unit", "change_percent",
        "noise_percent", "verdict"]
    done = hwtop("diff", "--profile", "--format", "table", "a", "b")
    assert done.stdout.splitlines()[1].split() == "500 250 -50 % 0 % lower emit".split()
    assert "in all: 1.53 k, then 1.29 k" in done.stderr


def test_functions_of_one_name_are_apart_only_where_both_files_tell_them_apart():
    head = "# callgrind format\nevents: Ir\nob=demo\nfl=a.c\nfn=step\n1 100\n"
    Path("a").write_text(head)
    Path("b").write_text(head + "fl=b.c\nfn=step\n1 5\n")
    assert [(row["a"], row["b"]) for files in ("ab", "bb") for row in
            tsv(hwtop("diff", "--profile", *files).stdout)] == [
        ("100", "105"), ("100", "100"), ("5", "5")]


def test_unrelated_programs_are_not_matched():
    callgrind("a", {"main": 5, "one": 5, "two": 5})
    callgrind("b", {"main": 5, "three": 5, "four": 5}, program="other")
    assert len(tsv(hwtop("diff", "--profile", "a", "b").stdout)) == 6


@pytest.mark.parametrize("after, status, message", [
    ({"big": 9000, "mid": 1040, "tiny": 10}, 0, ""),
    ({"big": 8000, "mid": 1100, "tiny": 10}, 1, "mid rose by 10 %, from 1.00 k to 1.10 k"),
    ({"big": 9000, "mid": 1000, "tiny": 50}, 0, "pass, though 1 rose by more"),
    ({"big": 8000, "mid": 1000, "new": 500}, 1, "new rose from 0 to 500"),
    ({"big": 9000, "mid": 1000, **{f"f{i}": 20 for i in range(50)}}, 1, "in all rose by 9.89 %"),
])
def test_the_gate_checks_each_large_function_and_the_whole(after, status, message):
    callgrind("a", {"big": 9000, "mid": 1000, "tiny": 10})
    callgrind("b", after)
    assert message in hwtop("diff", "--profile", "--fail-above", 5, "a", "b", status=status).stderr


def test_other_caches_give_no_verdict():
    callgrind("a", {"main": 5})
    callgrind("b", {"main": 5}, cache=65536)
    assert changes("--profile", "-e", "D1mr", "--fail-above", 5, status=1) == {
        "main": ("5", "5", "", "other caches")}
    assert changes("--profile", "-e", "Ir", "--fail-above", 5)["main"][3] == "same"


@pytest.mark.parametrize("args, status, message", [
    ("--rates", 1, "a has no times"), ("-e Ir,Dr", 2, "by one event or count"),
    ("-e x=D1mr/Dr", 2, "by one event or count"), ("--per-phase", 2, "does not go with")])
def test_what_cannot_be_compared_is_refused(args, status, message):
    callgrind("a", {"main": 5})
    assert message in hwtop("diff", "--by", "function", *args.split(), "a", "a",
                            status=status).stderr


def record(name, rounds, *args, event="page-faults:u"):
    hwtop("hot", "-e", event, *args, "--record", name, "--", workload("split"), rounds, 1, 10)


@needs_samples
def test_recordings_of_every_event_are_exact_and_sampled_ones_are_not():
    record("a", 100)
    record("b", 101)
    assert changes("--profile")["three_quarters"] == ("3000", "3030", "1", "higher")
    record("b", 101, "-f", "-c", 3)
    assert changes("--profile", "--fail-above", 5)["three_quarters"][3] in ("within noise", "same")


@needs_samples
def test_profiles_of_other_events_are_refused():
    record("a", 1)
    record("b", 1, event="cs")
    assert "a is a profile of page-faults:u, and b one of cs" in hwtop(
        "diff", "--profile", "a", "b", status=1).stderr
