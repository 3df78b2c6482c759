"""Hot spots on tests/workloads/two_callers.c, whose page faults give exact shares."""

import contextlib

from harness import state_of, wait_until, workload
from sampling import waiting
from terminal import Terminal

TWO_CALLERS = workload("two_callers")


def next_stage(target):
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "ready\n"


@contextlib.contextmanager
def first_stage(program=TWO_CALLERS, **options):
    """The screen and the target, once the table has the 50 faults of the first stage. They are
    all that there is: the target has faulted in what it needs to wait."""
    with waiting(program, "--wait", 10) as target, \
            Terminal("-p", target.pid, "-e", "faults", "-I", 50, **options) as screen:
        wait_until(lambda: state_of(target.pid) == "S")
        screen.wait_for("faults")
        screen.press("Enter")
        screen.wait_for("faults . 0 samples(.|\n)*Nothing yet")
        next_stage(target)
        screen.wait_for(r"faults . 50 samples")
        yield screen, target
