"""What the tests of call stacks share."""

import re
from collections import Counter

CUT = "[cut stack]"


def folded(text):
    """The weight of each stack, as a tuple with the root first."""
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("hwtop: "))
    return Counter({tuple(stack.split(";")): int(weight) for stack, _, weight in lines})


def from_main(stacks):
    """The stacks that lead from _start through main, as text from there on."""
    ways = Counter()
    for stack, weight in stacks.items():
        if stack[0] == "_start" and "main" in stack:
            ways[";".join(stack[stack.index("main"):])] += weight
    return ways


def weight_of(stacks, pattern):
    return sum(weight for stack, weight in stacks.items() if re.fullmatch(pattern, ";".join(stack)))


def shares_of_callers(stacks):
    """The weight of each way in which tests/workloads/callers.c reaches `work`."""
    main = r"_start;.*;main;"
    return {way: weight_of(stacks, pattern) for way, pattern in {
        "thrice": main + "thrice;work",
        "once": main + "once;work",
        "libc": main + r"through_libc;[^;]*qsort.*;compare;work",
        "signal": main + r"through_signal;[^;]*kill;[^;]+;handler;work",
        "realigned": main + "realigned;work",
        "thread": r"(?!\[cut)[^;]+;[^;]+;in_thread;work"}.items()}


def assert_callers(stacks):
    """For a sample at each write of one round."""
    assert shares_of_callers(stacks) == {"thrice": 3, "once": 1, "libc": 1, "signal": 1,
                                         "realigned": 1, "thread": 1}, stacks
    assert weight_of(stacks, r"_start;.*;main;through_vdso;[^;]*clock_getres;.+") == 1, stacks
    assert stacks.total() == 9
