"""Core types, domains and unknown cores, on Linux's x86 drivers. Odd CPUs are E-cores."""

import pytest
from counting_harness import notices, sums
from guest_harness import guest, guest_command
from harness import tsv
from terminal import Terminal

ALDER_LAKE = "--cpu", "alderlake"
MANY = ",".join(f"r{code:x}c4" for code in range(1, 19))
ONLINE = "/sys/devices/system/cpu/cpu1/online"


def busy(cpu, milliseconds):
    return f'taskset -c {cpu} sh -c "echo {milliseconds} >/proc/busy"'


def outputs(commands, *options):
    return guest("; echo ==; ".join(commands), *options).split("==\n")


def by_event(output):
    return {row["event"]: row for row in tsv(output)}


def test_a_short_visit_to_an_e_core_starves_no_row():
    # The command starts on the E-core, and leaves it before the groups there have taken turns.
    live, stored = map(by_event, outputs([
        f"taskset -c 1 hwtop stat --record r -e instructions,{MANY} -- {busy(0, 900)}",
        "hwtop convert --total r"], *ALDER_LAKE))
    times = [int(live.pop(f"{pmu}/core_time/")["value"]) for pmu in ("cpu_core", "cpu_atom")]
    assert 0 < times[1] < times[0] / 100
    assert {row["status"] for row in live.values()} == {"scaled"}
    assert all(0.2 < float(row["coverage"]) < 0.55 for row in live.values())
    assert int(live["instructions"]["value"]) == pytest.approx(1.5 * times[0], rel=0.02)
    assert all(stored[event]["value"] == row["value"] for event, row in live.items())


def test_what_one_type_lacks_is_given_for_the_other():
    # The core's file lacks the first three for E-cores, and the kernel refuses the last.
    events = ["flops", "l1d_miss_rate", "dtlb_mpki", "node-loads"]
    stat = f"hwtop stat -e {','.join(events)}"
    task, p_core, e_core, default = map(by_event, outputs([
        f"{stat} -- {busy(0, 200)}", f"{stat} -C 0 -- {busy(0, 200)}",
        f"{stat} -C 1 -- {busy(1, 200)}", f"hwtop stat -- {busy(0, 200)}"], *ALDER_LAKE))
    for event in events:
        assert event not in task and task[f"cpu_atom/{event}/"]["status"] == "unsupported"
        assert float(task[f"cpu_core/{event}/"]["value"]) > 0
        assert float(p_core[event]["value"]) == pytest.approx(
            float(task[f"cpu_core/{event}/"]["value"]), rel=0.15)
        assert e_core[event]["status"] == "unsupported"
    assert [event for event in default if "l1d" in event] == ["cpu_core/l1d_miss_rate/"]


def test_hot_names_the_type_that_has_an_event_and_that_which_lacks_a_metric():
    output = guest("hwtop hot -e fp_instructions -- true; "
                   "hwtop hot --format table -e FP_ARITH_INST_RETIRED.SCALAR_DOUBLE -- true; true",
                   *ALDER_LAKE)
    assert "cpu_atom/fp_instructions/ is left empty: no event is known" in output
    assert "cpu_core/FP_ARITH_INST_RETIRED.SCALAR_DOUBLE/" in output


def test_a_metric_of_one_type_takes_the_time_on_that_type():
    stat = "hwtop stat -e cpu_core/clock_rate/,cpu_core/faults/"
    task, cpus = map(by_event, outputs([
        f"{stat} -- sh -c '{busy(0, 100)}; {busy(1, 300)}'", f"{stat} -a -- {busy(1, 500)}"],
        *ALDER_LAKE))
    assert float(task["cpu_core/clock_rate/"]["value"]) == pytest.approx(1e9, rel=0.02)
    assert task["cpu_core/faults/"]["status"] == "unsupported"
    assert int(cpus["cpu_atom/core_time/"]["value"]) == pytest.approx(5e8, rel=0.1)
    assert int(cpus["cpu_core/core_time/"]["value"]) < 1e8


def test_a_core_type_that_was_offline_at_the_start_is_counted():
    rows = tsv(guest(f"echo 0 >{ONLINE}; hwtop -b -a --per-cpu -e instructions:u,cycles -I 100 -- "
                     f"sh -c 'echo 1 >{ONLINE}; sleep 0.3; {busy(1, 300)}'", *ALDER_LAKE))
    cycles = sums(rows, "cycles", "cpu", "id")["1"]
    assert cycles >= 3e8
    assert sums(rows, "instructions:u", "cpu", "id")["1"] == pytest.approx(
        0.5 * 0.75 * cycles, rel=0.02)


def test_a_clock_rate_is_never_user_cycles_over_all_cpu_time():
    stat = "hwtop stat -e clock_rate,own=cycles/task-clock,ipc,cpus_busy -- loop 1000000"
    root, user, default = outputs(
        [stat, f"su user -c '{stat}'", "su user -c 'hwtop stat -- loop 1000000'"],
        "--cpu", "amdzen3")  # which has no reference cycles
    assert float(by_event(root)["clock_rate"]["value"]) == pytest.approx(1e9, rel=0.02)
    assert [(row["status"], row["domain"]) for row in tsv(user)] == [
        ("denied", ""), ("denied", ""), ("exact", "u"), ("exact", "ukh")]
    assert "CPU time includes the kernel's" in user and "paranoid=1" in user
    assert "clock_rate" not in default and "ipc" in default


@pytest.mark.parametrize("cpu", ["alderlake", "amdzen4"])
def test_reference_cycles_give_an_ordinary_user_the_clock_rate(cpu):
    named, default, other = map(by_event, outputs([
        f"su user -c 'hwtop stat {items} -- loop 1000000'"
        for items in ("-e clock_rate,clock_ratio", "", "-e own=cycles/task-clock")], "--cpu", cpu))
    rate = named["clock_rate"]
    assert (rate["status"], rate["domain"]) == ("exact", "u")
    # The guest's time stamp counter runs at 1 GHz. Only on Intel do its reference cycles follow.
    ratio = 1 if cpu == "alderlake" else float(named["clock_ratio"]["value"])
    assert float(rate["value"]) == pytest.approx(1e9 * ratio, rel=0.01)
    assert "clock_rate" in default and other["own"]["status"] == "denied"


def test_one_pmu_for_both_types_counts_only_what_they_share():
    shared = ["ipc", "branch_miss_rate", "llc_misses", "ref-cycles", "r00c4"]
    others = ["retiring", "slots", "flops", "conditional_branches", "l3_misses", "LLC-loads",
              "BR_INST_RETIRED.COND", "r01c4", "cpu/BR_INST_RETIRED.COND,cmask=1/"]
    stat, doctor = outputs([
        "export HWTOP_CPUID=GenuineIntel-6-AA-4; "
        f"hwtop stat -e {','.join(shared + others)} -- {busy(0, 100)}", "hwtop doctor"],
        "--cpu", "unknown-intel")
    rows = by_event(stat)
    assert [event for event in rows if rows[event]["value"]] == shared
    assert {rows[event]["status"] for event in others} == {"unsupported"}
    assert "does not tell P-cores from E-cores" in stat and "E-cores are not told apart" in doctor


def test_no_l3_row_covers_cores_without_an_l3():
    output = guest(f"hwtop stat -e l3_misses,llc_misses -- {busy(1, 100)}", "--cpu", "meteorlake")
    rows = by_event(output)
    assert "l3_misses" not in rows and rows["cpu_atom/l3_misses/"]["status"] == "unsupported"
    assert rows["cpu_core/l3_misses/"]["status"] == rows["llc_misses"]["status"] == "exact"
    assert "low-power E-cores have no level 3" in output


def test_a_modifier_that_the_driver_ignores_gives_no_number():
    task, cpus = map(tsv, outputs(["hwtop stat -e cycles:h,cycles:uh,cycles:I -- loop 1000000",
                                   "hwtop stat -a -e cycles:I -- true"], "--cpu", "skylake"))
    assert [row["status"] for row in task + cpus] == [
        "unsupported", "exact", "exact", "unsupported"]


@pytest.mark.parametrize("cpu, cpu_id, general, others", [
    ("amdzen4", "AuthenticAMD-99-1-0", 6, ""),
    ("sapphirerapids", "GenuineIntel-19-1-0", 8, "cycles,instructions,@topdown2,")])
def test_an_unknown_core_has_the_counters_that_the_kernel_finds(cpu, cpu_id, general, others):
    codes = MANY.split(",")
    doctor, fitting, more = outputs([
        f"echo 0 >/proc/sys/kernel/nmi_watchdog; export HWTOP_CPUID={cpu_id}; hwtop doctor",
        f"hwtop stat -e {others}{','.join(codes[:general])} -- {busy(0, 100)}",
        f"hwtop stat -e {','.join(codes[:general])},{codes[general] if others else 'cycles'} -- "
        f"{busy(0, 100)}"], "--cpu", cpu)
    assert f", {general} counters\t" in doctor
    assert {row["status"] for row in tsv(fitting)} == {"exact"}
    assert {row["status"] for row in tsv(more)} == {"scaled"} and not notices(more)


def test_the_screen_has_shares_of_time_in_place_of_rows():
    guest("true", *ALDER_LAKE)  # builds, which may take longer than a screen is waited for
    program, *arguments = guest_command(
        f"hwtop -I 200 -- sh -c '{busy(0, 600)}; {busy(1, 200)}'", *ALDER_LAKE, "--interactive")
    with Terminal(*arguments, program=program, size=(100, 30), timeout=300) as terminal:
        terminal.wait_for(r"P-cores 7\d% E-cores 2\d%.* ended")
        screen = terminal.text()
        assert "(cpu_core)" in screen and "core_time" not in screen


def test_a_narrow_screen_keeps_a_share_and_no_view_has_columns_of_core_time():
    guest("true", *ALDER_LAKE)
    command = f"hwtop -I 200 --per-thread -e ipc -- sh -c '{busy(0, 600)}; {busy(1, 200)}'"
    program, *arguments = guest_command(command, *ALDER_LAKE, "--interactive")
    with Terminal(*arguments, program=program, size=(60, 30), timeout=300) as terminal:
        terminal.wait_for(r"P-cores 7\d%.* ended")
        terminal.press("2")
        terminal.wait_for(r"id +name +Instructions")
        assert "core_time" not in terminal.text() and "▸" not in terminal.text()
