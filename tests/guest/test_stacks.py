"""Call stacks on arm64."""

import re

import pytest
from guest_harness import guest
from stacks import CUT, folded, shares_of_callers, weight_of


def test_arm64_with_signed_return_addresses_as_an_ordinary_user():
    """The workload has no frame pointers. With no steps, samples fall in its stubs and in the vdso.
    The guest's clock counts instructions, so the shares are exact to a sample in each call."""
    features, working, calling, privileged = guest("""
        grep -m1 Features /proc/cpuinfo; echo ---
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        hot='hwtop hot -g --format folded'
        su user -c "$hot -e cycles:u --period 200003 -- callers 10 600000"; echo ---
        su user -c "$hot -e cycles:u --period 10007 -- callers 15000"; echo ---
        $hot -e cycles --period 200003 -- callers 5000""", "--cpu", "max,pauth-impdef=on"
                                                   ).split("---\n")
    assert "paca" in features
    shares = shares_of_callers(folded(working))
    assert {way: weight / shares["once"] for way, weight in shares.items()} == pytest.approx(
        {"thrice": 3, "once": 1, "libc": 1, "signal": 1, "realigned": 1, "thread": 0.1},
        rel=0.25, abs=0.03)

    calling = folded(calling)
    # glibc's rules are wrong for a few instructions of lazy binding.
    assert weight_of(calling, re.escape(CUT) + ".*") < 0.01 * calling.total()
    for way in r"through_vdso;clock_getres;.+", r"through_\w+;[^;]+@plt":
        assert weight_of(calling, r"_start;.*;main;" + way), (way, calling)
    assert weight_of(folded(privileged), r"_start;.*;main;through_signal;kill;el0.*sys_kill.*")
