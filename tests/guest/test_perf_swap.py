"""perf's options and files, where they need hardware counters."""

import pytest
from guest_harness import guest
from harness import hwtop, tsv

MANY = "instructions:u,r01,r02,r03,r04,r05,r09,r0a,r10,r12,r13,r14,r15"


def test_no_scale_leaves_a_multiplexed_count_as_it_was_seen():
    row = tsv(guest(f"hwtop stat --no-scale -e {MANY} -- loop 100000000"))[0]
    assert row["status"] == "scaled" and float(row["coverage"]) < 0.8
    assert float(row["value"]) == pytest.approx(2e8 * float(row["coverage"]), rel=0.05)


def test_the_ratio_of_csv_is_perfs():
    output = guest("for it in hwtop perf; do $it stat -x, -e cycles,instructions sleep 0.1; done",
                   "--cpu", "skylake", "--perf")
    ours, perfs = (line.split(",")[-2:] for line in output.splitlines() if ",instructions," in line)
    assert ours[1] == perfs[1] and float(ours[0]) == pytest.approx(float(perfs[0]), abs=0.02)


@pytest.mark.parametrize("layout", ["", "-x,", "-j"])
def test_perfs_hybrid_counts_and_top_down_shares_are_read(layout):
    output = guest(f"perf stat {layout} -- loop 20000000", "--cpu", "alderlake", "--perf")
    rows = {row["event"]: row for row in tsv(hwtop("convert", "-", input=output).stdout)}
    assert 0.49 < float(rows["ipc"]["value"]) < 1.51
    assert any(name.startswith("tma_") for name in rows)
