"""Samples on the Arm driver's overflow interrupts."""

import pytest
from guest_harness import guest
from harness import tsv
from sampling import assert_split, samples


def test_cycles_by_default_and_with_a_period():
    default, table, fixed = guest("""
        hwtop hot -- split 300; echo ---
        hwtop hot --format table -- split 10; echo ---
        hwtop hot -e cycles:u --period 100003 -- split 100""").split("---\n")
    assert_split(tsv(default))
    assert "samples of cycles" in table
    assert_split(tsv(fixed))
    # A turn of the loop is four instructions, of one cycle each here.
    assert samples(tsv(fixed), "one_quarter") == pytest.approx(400, rel=0.05)


def test_an_ordinary_user_gets_the_kernels_share_and_none_of_its_code():
    default, *of_cycles = guest("""
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        su user -c 'hwtop hot -- syscalls 100000'; echo ---
        su user -c 'hwtop hot -e cycles:u -c 1009 -- syscalls 10000'; echo ---
        su user -c 'hwtop hot -g -e cycles:u -c 10007 -- syscalls 10000'""").split("---\n")
    assert samples(tsv(default), "[kernel, not sampled]") > 0
    for text, names in zip(of_cycles, ({"[entering the kernel]"}, set())):
        assert "kptr_restrict" not in text
        assert {row["symbol"] for row in tsv(text) if row["object"] == "[kernel]"} <= names


def test_metrics_by_function_on_a_kernel_that_reads_no_inherited_counters():
    """A step of the loop is two instructions, and a turn has one page fault or three. The turns are
    many, since the first sample in a function may bring the faults of the program's start."""
    as_root, as_user = guest("""
        hwtop hot -e cycles:u,ipc:u,per_fault=instructions:u/faults:u -- ratios 3000 10000; echo ---
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        su user -c 'hwtop hot -e ipc -- true'""", status=1).split("---\n")
    rows = {row["symbol"]: row for row in tsv(as_root)}
    for symbol, faults in ("one_per_turn", 1), ("three_per_turn", 3):
        assert float(rows[symbol]["ipc:u"]) == pytest.approx(1, rel=0.01)
        assert float(rows[symbol]["per_fault"]) == pytest.approx(20000 / faults, rel=0.03)
    assert "before Linux 6.12" in as_user


def test_a_tracepoint():
    rows = tsv(guest("hwtop hot -e syscalls:sys_enter_getpgid -- syscalls 700"))
    assert [(row["symbol"], row["samples"]) for row in rows] == [("getpgid", "700")]


def test_both_types_of_core_are_sampled():
    """Two emulated CPUs share one clock, so the shares are rough."""
    parts = guest("""
        hwtop hot -- taskset 1 split 200; echo ---
        hwtop hot -- taskset 2 split 200""", "--big-little").split("---\n")
    for rows in map(tsv, parts):
        assert rows[0]["symbol"] == "three_quarters" and samples(rows, "one_quarter") > 10


def test_throttling_is_told():
    text = guest("""echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
                    hwtop hot --period 20000 -- split 100""")
    assert "the kernel throttled sampling" in text
