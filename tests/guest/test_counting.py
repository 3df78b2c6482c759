"""Counting through the kernel's Arm driver: groups, turns, competitors, core types and hotplug."""

import pytest
from counting_harness import notices, sums, total
from guest_harness import attached, guest
from harness import tsv

ROUNDS = 100_000_000
LOOP = f"loop --wait {ROUNDS}"
TWELVE = "r01,r02,r03,r04,r05,r09,r0a,r10,r12,r13,r14,r15"
SIX = "instructions:u,r01,r02,r03,r04,r05"
COMPETITOR = "hwtop -b -a -e r10:D,r12:D,r13:D -I 100000 >/dev/null 2>&1 &"


def test_a_loop_attached_by_pid_is_exact():
    rows = tsv(guest(attached(LOOP, "hwtop stat -p $pid -e instructions:u,cycles,ipc")))
    assert total(rows, "instructions:u") == pytest.approx(2 * ROUNDS, rel=0.002)
    assert {row["status"] for row in rows} == {"exact"}


def test_thirteen_events_take_turns_and_are_scaled():
    rows = tsv(guest(attached(LOOP, f"hwtop stat -p $pid -e instructions:u,{TWELVE}")))
    assert total(rows, "instructions:u", ("scaled",)) == pytest.approx(2 * ROUNDS, rel=0.02)
    assert all(0.25 < float(row["coverage"]) < 0.75 for row in rows) and len(rows) == 13


def test_an_event_that_the_pmu_lacks_is_no_zero():
    events = "instructions,L1D_CACHE_REFILL,l1i_mpki,l1d_miss_rate"
    output = guest(f"hwtop stat -e {events} -- loop 10000000")
    assert [row["status"] for row in tsv(output)] == ["exact"] + 3 * ["unsupported"]
    assert "does not list the event" in output


def test_passes_count_thirteen_events_exactly():
    rows = tsv(guest(f"hwtop stat --passes -e instructions:u,{TWELVE} -- loop 5000000"))
    assert total(rows, "instructions:u") == pytest.approx(10_000_000, rel=0.02)
    # QEMU takes the raw codes and never counts them.
    assert [(row["status"], float(row["coverage"])) for row in rows] == [
        ("exact", 1)] + 12 * [("unsupported", 1)]


def test_an_ordinary_user_at_paranoid_3_gets_proc_and_the_fix():
    output = guest("su user -c 'hwtop stat -- touch_pages 20000'")
    rows = tsv(output)
    assert [row["event"] for row in rows][:3] == ["cpus_busy", "page-faults", "context-switches"]
    assert total(rows, "page-faults") == pytest.approx(20000, rel=0.01)
    assert len(notices(output)) == 1 and "sysctl kernel.perf_event_paranoid=2" in output


def test_an_ordinary_user_at_paranoid_2_counts_user_mode():
    rows = tsv(guest("echo 2 >/proc/sys/kernel/perf_event_paranoid; "
                     "su user -c 'hwtop stat -e instructions -- loop 20000000'"))
    assert total(rows, "instructions") == pytest.approx(40_000_000, rel=0.005)
    assert rows[0]["domain"] == "u"


def test_a_group_is_split_beside_a_pinned_competitor():
    output = guest(f"{COMPETITOR} sleep 1; hwtop stat -e {SIX} -- loop {ROUNDS}")
    rows = tsv(output)
    assert total(rows, "instructions:u", ("scaled",)) == pytest.approx(2 * ROUNDS, rel=0.02)
    assert all(float(row["coverage"]) > 0.4 for row in rows) and "was split" in output


def test_a_group_recovers_when_a_competitor_comes_later():
    output = guest(f"loop 100000000000 & pid=$!; (sleep 0.3; {COMPETITOR}) & "
                   f"hwtop -b -p $pid -e {SIX} -I 100 -n 12")
    rows = [row for row in tsv(output) if row["event"] == "instructions:u"]
    assert rows[0]["status"] == "exact" and rows[-1]["status"] == "scaled" and "was split" in output
    assert float(rows[-1]["rate"]) == pytest.approx(float(rows[1]["rate"]), rel=0.1)
    assert all(row["value"] != "0" for row in rows)


def test_threads_have_their_own_hardware_counts():
    rows = tsv(guest("hwtop stat --per-process -e instructions:u -- "
                     "sh -c 'loop 100000000; true'"))
    assert sums(rows, "instructions:u", "process")["loop"] == pytest.approx(2e8, rel=0.05)
    assert sum(sums(rows, "instructions:u", "process").values()) == total(rows, "instructions:u")


def test_a_task_that_migrates_is_added_up_over_both_core_types():
    rows = tsv(guest("hwtop stat -e instructions:u,task-clock -- "
                     "sh -c 'taskset 1 loop 30000000; taskset 2 loop 90000000'",
                     "--big-little", "--cpus", 2))
    assert total(rows, "instructions:u") == pytest.approx(240_000_000, rel=0.03)
    little, big = (int(row["value"]) for row in rows if row["event"] not in
                   ("instructions:u", "task-clock"))
    assert little + big == pytest.approx(total(rows, "task-clock"), rel=0.02)
    assert big / little == pytest.approx(3, rel=0.3)


def test_turns_on_one_core_type_are_not_scaled_to_cover_the_other():
    rows = tsv(guest(f"hwtop stat -e instructions:u,{TWELVE} -- "
                     "sh -c 'taskset 1 loop 100000000; taskset 2 loop 100000000'",
                     "--big-little", "--cpus", 2))
    assert total(rows, "instructions:u", ("scaled",)) == pytest.approx(4e8, rel=0.05)


@pytest.mark.parametrize("events", ["faults", "faults,instructions,cs"])
@pytest.mark.parametrize("pause", [0, 1])
def test_a_cpu_is_counted_again_after_it_has_been_offline(events, pause):
    online = "/sys/devices/system/cpu/cpu1/online"
    rows = tsv(guest(f"hwtop -b -a --per-cpu -e {events} -I 400 -- sh -c '"
                     f"taskset 2 touch_pages 5000; echo 0 >{online}; sleep {pause}; "
                     f"echo 1 >{online}; sleep 1; taskset 2 touch_pages 7000'", "--cpus", 2))
    assert 12000 <= sums(rows, "faults", "cpu", "id")["1"] < 13000
    totals = [row["status"] for row in rows if (row["scope"], row["event"]) == ("total", "faults")]
    assert set(totals) > {"exact"} and totals[-1] == "exact"


def test_a_uprobe_happens_in_user_mode():
    # The low bits of the entry point are its offset in the file.
    rows = tsv(guest("""
        file=$(which loop)
        entry=$(( $(od -An -td4 -j24 -N4 $file) & 0x3fffff ))
        echo "p:own/start $file:$entry" >/sys/kernel/tracing/uprobe_events
        hwtop stat -e own:start,own:start:u,own:start:k -- loop 1000"""))
    assert [(row["value"], row["status"]) for row in rows] == [
        ("1", "exact"), ("1", "exact"), ("", "unsupported")]
