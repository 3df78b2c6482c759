"""hwtop doctor under a real PMU driver and Debian's paranoid patch."""

from guest_harness import guest
from harness import tsv


def examinations(commands, *options):
    reports = guest(commands, *options).split("check\t")[1:]
    return [{row["check"]: row for row in tsv("check\t" + report)} for report in reports]


def test_each_fix_for_the_paranoid_level_opens_one_more_thing():
    steps = examinations("""
        for step in 1 2 3 4; do
            su user -c 'hwtop doctor' | tee /tmp/report
            eval "$(grep ^paranoid /tmp/report | cut -f 4 | sed 's/sudo sysctl/sysctl -qw/')"
        done""")
    assert [step["paranoid"]["status"] for step in steps] == ["blocked", "limited", "limited", "ok"]
    assert [step["paranoid"]["fix"][-2:] for step in steps] == ["=2", "=1", "=0", ""]
    assert [step["counting"]["finding"] for step in steps] == [
        "only CPU time, faults and switches, from /proc: perf_event is closed",
        "hardware and software events, in user mode only, of your own processes",
        "hardware and software events, in user and kernel mode, of your own processes",
        "hardware and software events, in user and kernel mode, of your own processes and of "
        "whole CPUs"]
    assert "closed to this user" in steps[0]["tracefs"]["finding"]


def test_root_has_the_pmu_and_doctor_mounts_nothing():
    before, first, second = examinations(
        "hwtop doctor; umount /sys/kernel/tracing; hwtop doctor; hwtop doctor")
    assert before["counting"]["status"] == before["tracefs"]["status"] == "ok"
    assert "Cortex-A53" in before["pmu"]["finding"] and "QEMU" in before["vm"]["finding"]
    assert "mount -t tracefs" in first["tracefs"]["fix"] and first == second


def test_a_vm_without_a_pmu():
    report, = examinations("hwtop doctor", "--cpu", "cortex-a53,pmu=off")
    assert report["pmu"]["status"] == "blocked" and "hypervisor" in report["pmu"]["finding"]


def test_both_pmus_are_named():
    report, = examinations("hwtop doctor", "--big-little")
    assert report["pmu"]["status"] == "ok" and report["pmu"]["finding"].count("armv8_cortex") == 2
