"""Known answers on this machine's own PMU. Skipped where there is none."""

from pathlib import Path

import pytest
from counting_harness import HAS_PMU, count_attached, total
from harness import hwtop, tsv, workload

DEVICES = Path("/sys/bus/event_source/devices")
ROUNDS = 500_000_000  # of two instructions, one of which is a branch

pytestmark = pytest.mark.skipif(not HAS_PMU, reason="needs a PMU")


def count_loop(*args):
    rows = tsv(hwtop("stat", *args, "--", workload("loop"), ROUNDS).stderr)
    return {row["event"]: row for row in rows}


@pytest.mark.parametrize("event", ["instructions:u", "instructions:upp"])
def test_a_loop_of_known_length(event):
    rows = count_attached("loop", [ROUNDS], "-e", event)
    assert total(rows, event) == pytest.approx(2 * ROUNDS, rel=0.002)


def test_events_that_take_turns_are_scaled_to_the_known_length():
    rows = count_loop("-s", "cache,branch,tlb,stalls", "-e", "instructions:u")
    assert float(rows["instructions:u"]["value"]) == pytest.approx(2 * ROUNDS, rel=0.1)
    assert "starved" not in {row["status"] for row in rows.values()}


@pytest.mark.skipif(not any(DEVICES.glob("cpu/events/topdown-retiring")), reason="needs slots")
def test_topdown_events_share_out_the_slots():
    names = [f"topdown-{name}" for name in ("retiring", "bad-spec", "fe-bound", "be-bound")]
    rows = count_loop("-e", ",".join(["slots", *names]))
    assert sum(float(rows[name]["value"]) for name in names) == \
        pytest.approx(float(rows["slots"]["value"]), rel=0.03)
