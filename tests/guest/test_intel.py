"""Top-down and corrected events on Linux's Intel driver, as an ordinary user."""

import pytest
from guest_harness import guest
from harness import tsv

PARTS = "=====\n"
LEVEL1 = "retiring", "bad_speculation", "frontend_bound", "backend_bound"
UNKNOWN = "HWTOP_CPUID=GenuineIntel-6-FE-0"
IVY_BRIDGE = "HWTOP_CPUID=GenuineIntel-6-3A-9"
# What the pretend PMU keeps in PERF_METRICS, in percent, which has a precision of 1 in 255.
PRETEND_SHARES = {"retiring": 30, "bad_speculation": 10, "frontend_bound": 20, "backend_bound": 40}


def outputs(commands, *options):
    """Runs each command as an ordinary user. `busy` runs on each of up to two CPUs in turn."""
    script = """printf '%s\\n' '#!/bin/sh' 'for cpu in $(seq $(nproc)); do' \\
        'taskset $cpu sh -c "echo 200 >/proc/busy"; done' >/tmp/busy; chmod 755 /tmp/busy
    """ + f"echo {PARTS.strip()}; ".join(f'su user -c "{command}"; ' for command in commands)
    return guest(script, *options).split(PARTS)


def stat(items, setting=""):
    return f"{setting} hwtop stat -e '{items}' -- /tmp/busy 2>&1 | grep -v ^hwtop:"


def values(text):
    return {row["event"]: float(row["value"]) for row in tsv(text) if row["value"]}


@pytest.mark.parametrize("cpu, pmu", [("graniterapids", ""), ("meteorlake", "cpu_core"),
                                      ("lunarlake", "cpu_core")])
def test_known_and_unknown_cores_have_topdown(cpu, pmu):
    items = "@topdown2", "{slots,topdown-retiring}"
    known, group, unknown, unknown_group = map(values, outputs(
        [stat(item, setting) for setting in ("", UNKNOWN) for item in items],
        "--cpu", cpu, "--cpus", 2))

    def row(name):
        return f"{pmu}/{name}/" if pmu else name

    for name, share in PRETEND_SHARES.items():
        assert (known[row(name)], unknown[row(name)]) == (pytest.approx(share, abs=1),) * 2
    for name in "heavy_operations", "branch_mispredicts", "memory_bound", "core_bound":
        assert 0 < unknown[row(name)] == pytest.approx(known[row(name)], rel=0.01)
    for counts in group, unknown_group:
        assert 0 < counts["topdown-retiring"] < counts[row("slots")]


def test_e_cores_count_what_the_kernel_lists():
    """On Lunar Lake, whose vendor's codes for three of these events would count nothing."""
    spelled = [f"cpu_atom/event={event},umask={mask}/"
               for event, mask in ((0xc2, 2), (0x73, 0), (0x9c, 1), (0xa4, 2))]
    listed, raw, known, unknown = outputs(
        ["cd /sys/bus/event_source/devices/cpu_atom/events; "
         "cat topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound",
         stat(",".join([*spelled, "cpu_atom/cycles/"])), stat("@topdown"),
         stat("@topdown", UNKNOWN)], "--cpu", "lunarlake", "--cpus", 2)
    assert listed.replace("\0", " ").split() == ["event=0xc2,umask=0x02", "event=0x73,umask=0x0",
                                                 "event=0x9c,umask=0x01", "event=0xa4,umask=0x02"]
    *counts, cycles = list(values(raw).values())[:5]
    for name, count in zip(LEVEL1, counts):
        row = f"cpu_atom/{name}/"
        assert 0 < values(known)[row] == pytest.approx(100 * count / (8 * cycles), rel=0.02)
        assert values(unknown)[row] == pytest.approx(100 * count / sum(counts), rel=0.02)


@pytest.mark.parametrize("smt", [[], ["--smt"]])
def test_four_wide_cores_need_no_privilege(smt):
    """Ivy Bridge has no file, and the same events in sysfs as Haswell."""
    built_in, from_sysfs, sibling = outputs(
        [stat("@topdown2"), stat("@topdown", IVY_BRIDGE),
         "hwtop stat -e INT_MISC.RECOVERY_CYCLES_ANY,cycles -- true 2>&1"],
        "--cpu", "haswell", *smt)
    assert len(values(built_in)) == 12
    for name in LEVEL1:
        assert values(from_sysfs)[name] == pytest.approx(values(built_in)[name], rel=0.02)
    assert "\tdenied\t" in sibling and "run hwtop with sudo" in sibling


def test_a_corrected_event_counts_as_in_perf():
    """The pretend PMU's rate depends on every programmed bit."""
    ours, perf = outputs(
        [stat("UOPS_RETIRED.MS,cycles"),
         "perf stat -x, -e UOPS_RETIRED.MS:u,cycles:u /tmp/busy 2>&1"],
        "--cpu", "sapphirerapids", "--perf")
    count, cycles = (float(line.split(",")[0]) for line in perf.splitlines())
    assert values(ours)["UOPS_RETIRED.MS"] / values(ours)["cycles"] == \
        pytest.approx(count / cycles, rel=0.002)
