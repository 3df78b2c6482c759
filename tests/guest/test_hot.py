"""Samples on the Arm driver's overflow interrupts."""

import pytest
from guest_harness import guest
from harness import tsv
from sampling import assert_split, samples


def test_cycles_are_the_default_and_instructions_take_a_period():
    cycles, table, instructions, ratio = guest("""
        hwtop hot -- split 300; echo ---
        hwtop hot --format table -- split 10; echo ---
        hwtop hot -e instructions:u --period 100003 -- split 100; echo ---
        hwtop hot -e ipc -- true""", status=2).split("---\n")
    assert_split(tsv(cycles))
    assert "samples of cycles" in table
    assert_split(tsv(instructions))
    # A turn of the loop is four instructions.
    assert samples(tsv(instructions), "one_quarter") == pytest.approx(400, rel=0.05)
    assert "INST_RETIRED" in ratio and "CPU_CYCLES" in ratio


def test_both_types_of_core_are_sampled():
    parts = guest("""
        hwtop hot -- taskset 1 split 200; echo ---
        hwtop hot -- taskset 2 split 200""", "--big-little").split("---\n")
    for text in parts:
        assert_split(tsv(text))


def test_throttling_is_told():
    text = guest("""echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
                    hwtop hot --period 20000 -- split 100""")
    assert "the kernel throttled sampling" in text
