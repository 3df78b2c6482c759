"""The BPF back end on the Arm driver. This kernel runs the program at every switch."""

import pytest
from counting_harness import notices, sums, total
from guest_harness import guest
from harness import tsv

STAT = "hwtop stat --backend bpf"
TWELVE = "r01,r02,r03,r04,r05,r09,r0a,r10,r12,r13,r14,r15"


def test_hardware_counts_are_the_targets_alone_and_take_turns():
    """Another loop shares the one CPU all the while."""
    exact, turns, waits = guest(f"""
        loop 100000000000 &
        {STAT} --per-thread -e instructions:u,faults -- \\
            sh -c 'loop 10000000; churn 20 100; loop 1000000; true' 2>&1
        echo =
        {STAT} -e instructions:u,{TWELVE} -- loop 100000000 2>&1
        echo =
        sleep 999 | cat &
        until grep -q "(cat) S" /proc/$!/stat; do usleep 10000; done
        {STAT} -p $! -e wait_time,wait_io --timeout 50 2>&1""").split("=\n")
    rows = tsv(exact)
    assert {row["status"] for row in rows} == {"exact"} and not notices(exact)
    loops = [int(row["value"]) for row in rows
             if (row["name"], row["event"]) == ("loop", "instructions:u")]
    assert loops == pytest.approx([20_000_000, 2_000_000], abs=500_000)
    assert sum(sums(rows, "instructions:u", "thread").values()) == total(rows, "instructions:u")
    _, *faults = (int(row["value"]) for row in rows
                  if (row["name"], row["event"]) == ("churn", "faults"))
    assert faults == pytest.approx(20 * [102], abs=6)
    assert total(tsv(turns), "instructions:u", ("scaled",)) == pytest.approx(2e8, rel=0.05)
    assert total(tsv(waits), "wait_io", ("scaled",)) == total(tsv(waits), "wait_time") > 0


def test_two_types_of_core_and_a_cpu_that_comes_and_goes():
    online = "/sys/devices/system/cpu/cpu1/online"
    output = guest(f"hwtop -b --backend bpf -e instructions:u,faults -I 500 -- sh -c '"
                   "taskset 1 loop 10000000; taskset 2 loop 30000000; sleep 1; "
                   f"echo 0 >{online}; echo 1 >{online}; taskset 2 touch_pages 500; sleep 1; "
                   "taskset 2 touch_pages 7000' 2>&1", "--big-little", "--cpus", 2)
    rows = tsv(output)
    first = [row for row in rows if float(row["time"]) < 0.9]
    assert total(first, "instructions:u") == pytest.approx(80_000_000, rel=0.05)
    assert all(int(row["value"]) > 0 for row in first if "core_time" in row["event"])
    faults = [row for row in rows if row["event"] == "faults"]
    assert {row["status"] for row in faults} > {"exact"} and "skipped" not in output
    assert total(faults[-2:], "faults") >= 7000 or total(faults[-1:], "faults") >= 7000
