"""Repeats measurements in turn, and prints a line for each result."""

import statistics

from measure import Cost

LAYOUT = "{:44} {:>10}  {:24} {:>10} {:>7}  {:10} {}"


def medians(rounds, *measurements):
    """Each round runs every measurement once, so that a change in load falls on all alike."""
    costs = zip(*([measure() for measure in measurements] for _ in range(rounds)))
    return [Cost(statistics.median(cost.time for cost in repeats),
                 statistics.median(cost.memory for cost in repeats)) for repeats in costs]


def milliseconds(seconds):
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 2 if seconds >= 0.001 else 3}f} ms"


def microseconds(seconds):
    return f"{seconds * 1e6:.2f} µs"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def kilobytes(size):
    return f"{size / 1e3:.0f} kB"


def line(*cells):
    print(LAYOUT.format(*cells).rstrip(), flush=True)


def header():
    line("work", "hwtop", "peer", "", "ratio", "target", "")


def verdict(met):
    return "met" if met else "MISSED"


def ratio(work, ours, peer, theirs, least=None, unit=milliseconds):
    """The ratio is the peer's cost over hwtop's, so more is better."""
    target = (f">= {least:g}", verdict(theirs / ours >= least)) if least else ("", "")
    line(work, unit(ours), peer, unit(theirs), f"{theirs / ours:.2f}", *target)


def duration(work, seconds, most):
    line(work, milliseconds(seconds), "", "", "", f"< {most * 1000:g} ms", verdict(seconds < most))


def nanoseconds(work, seconds, most):
    line(work, f"{seconds * 1e9:.0f} ns", "", "", "", f"< {most * 1e9:g} ns",
         verdict(seconds < most))


def at_most(work, count, most):
    line(work, count, "", "", "", f"< {most}", verdict(count < most))


def percent(work, share, least):
    line(work, f"{share:.2%}", "", "", "", f">= {least:.0%}", verdict(share >= least))


def small_share(work, share, most):
    line(work, f"{share:.2%}", "", "", "", f"< {most:.1%}", verdict(share < most))


def speed(work, per_second, least):
    line(work, f"{per_second / 1e6:.0f} MB/s", "", "", "", f">= {least / 1e6:g}",
         verdict(per_second >= least))
