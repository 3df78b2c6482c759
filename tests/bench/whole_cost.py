"""What watching costs in all: the monitor's CPU time, and what other programs are slowed by."""

import contextlib
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import HWTOP, NOBODY, ROOT, public_copies, wait_until
from measure import PATIENCE, REFRESH, cpu_time, peak_memory, process_clock, running, target
from report import at_most, megabytes, microseconds, nanoseconds, ratio

EVENTS = ("task-clock,page-faults,context-switches,cpu-migrations,"
          "minor-faults,major-faults,alignment-faults,emulation-faults")
WAKE_MS = 50
# perf pins its maps. Those in a file system of its own go when it ends.
WITH_BPF_FOLDER = ["unshare", "--mount", "sh", "-c",
                   'mount -t bpf bpf /sys/fs/bpf && exec "$@"', "sh"]


def watch(pid, *options, program=HWTOP, events=EVENTS):
    return [program, "-p", pid, "-e", events, "-I", 100, *options]


def perf_stat(pid, *options, program="perf", events=EVENTS):
    return [program, "stat", "-p", pid, "-e", events, "-I", 100, "-x", "\t", *options]


@dataclass
class Window:
    """Per refresh."""
    monitor: float
    target: float
    switches: float


@contextlib.contextmanager
def monitoring(command):
    """A monitor that has begun to print, or for an empty command a program that does nothing."""
    with open("monitor.out", "wb") as output, \
            running(command or ["sh", "-c", "echo; exec sleep infinity"], stdin=subprocess.DEVNULL,
                    stdout=output, stderr=output) as process:
        wait_until(lambda: cpu_time(process) and os.fstat(output.fileno()).st_size, PATIENCE)
        time.sleep(2.5 * REFRESH)
        yield process


def switches_of(pid):
    return sum(int(count) for status in Path(f"/proc/{pid}/task").glob("*/status")
               for count in re.findall(r"ctxt_switches:\s*(\d+)", status.read_text()))


def window(pid, command, seconds, with_switches):
    with monitoring(command) as process:
        def totals():
            return (time.perf_counter(), cpu_time(process), process_clock(pid),
                    switches_of(pid) if with_switches else 0)

        before = totals()
        time.sleep(seconds)
        elapsed, *spent = (now - then for now, then in zip(totals(), before))
        return Window(*(part * REFRESH / elapsed for part in spent))


def rounds_of(plan, pid, commands, with_switches=False):
    """For each command, its window of each round, paired with one in which nothing watched. The
    target's speed drifts by more than hwtop adds, so the rounds are many and short."""
    rounds = [[window(pid, command, plan.window / 3, with_switches) for command in ([], *commands)]
              for _ in range(3 * plan.rounds)]
    return [[(one[index + 1], one[0]) for one in rounds] for index in range(len(commands))]


def own_cost(pairs):
    return statistics.median(watched.monitor for watched, _ in pairs)


def whole_cost(pairs):
    return own_cost(pairs) + max(0, statistics.median(watched.target - alone.target
                                                      for watched, alone in pairs))


def added_to_switch(pairs):
    return max(1e-9, statistics.median(
        watched.target / watched.switches - alone.target / alone.switches
        for watched, alone in pairs))


def whole(plan):
    """the monitor's CPU and what 1,000 waking threads are slowed by, beside perf stat -I"""
    with target("threads", 1000, WAKE_MS) as pid:
        ours, perf, by_thread, perf_by_thread = rounds_of(plan, pid, [
            watch(pid), perf_stat(pid),
            watch(pid, "--per-thread"), perf_stat(pid, "--per-thread")])
    ratio("whole cost", whole_cost(ours), "perf stat -I", whole_cost(perf), 5)
    ratio("whole cost by thread", whole_cost(by_thread), "perf stat --per-thread",
          whole_cost(perf_by_thread), 8)
    ratio("the monitor's own CPU", own_cost(ours), "perf stat -I", own_cost(perf), 20)


def whole_beside_bpf(plan):
    """the same beside perf 6.12's --bpf-counters, where the kernel loads its programs"""
    newer = subprocess.check_output([ROOT / "tests/guest/pretend_pmu/build", "perf_with_bpf"],
                                    text=True).strip()
    trial = subprocess.run([*WITH_BPF_FOLDER, newer, "stat", "--bpf-counters", "-e", "cs", "true"],
                           capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        print("perf --bpf-counters does not run here:", trial.stderr.partition("\n")[0])
        return
    with target("threads", 1000, WAKE_MS) as pid:
        ours, perf = rounds_of(plan, pid, [
            watch(pid), WITH_BPF_FOLDER + perf_stat(pid, "--bpf-counters", program=newer)])
    ratio("whole cost", whole_cost(ours), "perf 6.12 --bpf-counters", whole_cost(perf), 2)


def whole_without_root(plan):
    """the same as an ordinary user, for whom perf counts no switches or migrations"""
    with public_copies(HWTOP) as folder, target("threads", 1000, WAKE_MS, prefix=NOBODY) as pid:
        for work, events, options in (
                ("8 events", EVENTS, []),
                ("the 6 that perf counts", EVENTS.replace("context-switches,cpu-migrations,", ""),
                 []),
                ("CPU time and faults, --backend proc", "task-clock,page-faults",
                 ["--backend", "proc"])):
            ours, perf = rounds_of(plan, pid, [
                NOBODY + watch(pid, *options, program=folder / "hwtop", events=events),
                NOBODY + perf_stat(pid, events=events)])
            ratio(f"without root, {work}", whole_cost(ours), "perf stat -I", whole_cost(perf),
                  2 if events == EVENTS else None)


def switch(plan):
    """the time that is added to a context switch, of the target and of another program"""
    with target("ping_pong", 1 << 40) as pid, target("threads", 1) as other:
        time.sleep(1)
        ours, perf, by_thread, perf_by_thread, beside = map(added_to_switch, rounds_of(plan, pid, [
            watch(pid), perf_stat(pid), watch(pid, "--per-thread"), perf_stat(pid, "--per-thread"),
            watch(other, "--backend", "bpf")], with_switches=True))
    ratio("added to a switch", ours, "perf stat", perf, 5, microseconds)
    ratio("added to a switch, by thread", by_thread, "perf stat --per-thread", perf_by_thread, 2,
          microseconds)
    nanoseconds("added to another program's switch", beside, 200e-9)


def many_threads(_):
    """descriptors and memory on 10,000 threads; perf gets one event, to stay within 20,000"""
    def memory(process):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return peak_memory(process), 1024 * int(re.search(r"VmRSS:\s*(\d+)", status)[1])

    with target("threads", 10000) as pid:
        with monitoring(watch(pid)) as process:
            descriptors, ours = len(os.listdir(f"/proc/{process.pid}/fd")), memory(process)
        with monitoring(perf_stat(pid, events="task-clock")) as process:
            perf = memory(process)
    at_most("descriptors, 10,000 threads", descriptors, 256)
    ratio("peak memory, 10,000 threads", ours[0], "perf stat -I", perf[0], 2, megabytes)
    ratio("memory once it counts", ours[1], "perf stat -I", perf[1], 2, megabytes)
