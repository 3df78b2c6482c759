"""The planner and the kernel's Arm driver agree on which events fit one group."""

import itertools
import random
from pathlib import Path

import pytest
from guest_harness import guest
from harness import tsv

SELECTIONS = 200
# Cycles can take the cycle counter, so it comes in several forms.
ITEMS = ["cycles", "cycles:u", "cycles:k", "instructions", "instructions:u", "ipc", "l1d_miss_rate",
         "branch_miss_rate", "llc_mpki", "{r01,r02}", "{r05,r09,cycles}", "r13", "r14", "r15",
         "r16", "r18", "r19", "r1d", "BUS_ACCESS_RD", "EXC_IRQ"]


def random_selections(seed):
    draw = random.Random(seed)
    return [",".join(draw.sample(ITEMS, draw.randint(2, 9))) for _ in range(SELECTIONS)]


def for_each(selections, command, cpu):
    """What the command prints in the guest for each selection, which it has as $events."""
    Path("selections").write_text("\n".join(selections) + "\n")
    output = guest(f"while read -r events; do {command} </dev/null; echo ==; done <selections",
                   "--add", "selections", "--cpu", cpu)
    return output.split("==\n")[:-1]


def groups_of(plan):
    groups = {}
    for row in tsv(plan):
        groups.setdefault(row["group"], set()).add((row["event"], row["code"]))
    return list(groups.values())


@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a57"])
def test_the_kernel_runs_each_group_and_refuses_any_two_together(cpu):
    selections = random_selections(cpu)
    plans = [groups_of(plan) for plan in for_each(selections, 'hwtop plan -e "$events"', cpu)]
    assert len(plans) == SELECTIONS
    assert 50 < sum(len(groups) > 1 for groups in plans) < 150

    questions = []
    for selection, groups in zip(selections, plans):
        questions += [(selection, group, "runs") for group in groups]
        questions += [(selection, a | b, "refused") for a, b in itertools.combinations(groups, 2)]
    Path("groups").write_text("".join(" ".join(code for _, code in sorted(group)) + "\n"
                                      for _, group, _ in questions))
    verdicts = guest("open_groups <groups", "--add", "groups", "--cpu", cpu).split()
    assert len(verdicts) == len(questions)
    assert [asked for asked, verdict in zip(questions, verdicts) if asked[2] != verdict] == []


def test_live_counting_needs_no_second_plan():
    selections = random_selections("live")[:25]
    outputs = for_each(selections, 'hwtop plan -e "$events"; echo --; '
                       'hwtop stat -e "$events" -- loop 30000000 2>&1', "cortex-a53")
    assert len(outputs) == len(selections)
    for selection, output in zip(selections, outputs):
        plan, counts = output.split("--\n")
        turns = len(groups_of(plan))
        notices = [line for line in counts.splitlines() if line.startswith("hwtop: ")]
        assert all("looks emulated" in line for line in notices), selection
        for coverage in filter(None, (row["coverage"] for row in tsv(counts))):
            assert float(coverage) == pytest.approx(1 / turns, abs=0.15 * (turns > 1))


@pytest.mark.parametrize("options", [[], ["--big-little"]])
def test_perf_runs_the_equivalent_command(options):
    output = guest('eval "$(hwtop plan --perf -e ipc:u,faults) -x, -- loop 1000000"', "--perf",
                   *options)
    counts = [int(count) for line in output.splitlines() if (count := line.split(",")[0]).isdigit()]
    assert any(count == pytest.approx(2_000_000, rel=0.15) for count in counts), output
