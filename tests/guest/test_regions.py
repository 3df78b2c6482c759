"""Regions on a real PMU driver, where a thread's own counters compete with the total's."""

from guest_harness import attached, guest
from harness import tsv

PARTS = "=====\n"
ROUNDS, LENGTH = 100, 10000
LOOPS = f"regions 1 {ROUNDS} {LENGTH}"
READS = "syscalls:sys_enter_read"
# With cycles, these take all seven counters.
CROWD = "cycles,instructions:u,r8:k,r8:uk,r11:u,r11:k,r11:uk"


def values(text):
    rows = tsv(text)
    assert {row["status"] for row in rows} == {"exact"}, text
    return {(row["name"], row["event"]): int(row["value"]) for row in rows}


def check_loops(counts):
    assert abs(counts["outer/inner", "instructions:u"] / ROUNDS - 2 * LENGTH) <= 4
    assert abs(counts["outer", "instructions:u"] / ROUNDS - 4 * LENGTH) <= 12


def test_a_loop_reads_its_length_with_and_without_system_calls():
    def stat(events):
        return f"hwtop stat --per-region -e {events} -- {LOOPS} 2>&1"

    user = attached(f"su user -c 'exec regions --wait 1 {ROUNDS} {LENGTH}'",
                    "su user -c \"hwtop stat --per-region -e instructions:u -p $pid\" 2>&1")
    commands = [
        stat("instructions:u"), stat(CROWD),
        "echo 1 >/proc/sys/kernel/perf_user_access; " + stat("instructions:u"),
        f"hwtop stat -e {READS} -- hwtop stat --per-region -e instructions:u -o /dev/null -- "
        f"regions 1 100000 1 2>&1",
        "echo 2 >/proc/sys/kernel/perf_event_paranoid; echo 1 >/proc/sys/kernel/yama/ptrace_scope"
        + user + "true"]
    plain, crowded, direct, reads, guarded = map(
        values, guest(f"; echo {PARTS.strip()}; ".join(commands)).split(PARTS))
    for counts in plain, crowded, direct, guarded:
        check_loops(counts)
    assert abs(crowded["", "instructions:u"] / plain["", "instructions:u"] - 1) < 0.1
    assert reads["", READS] < 2000
