"""Samples on the overflow interrupts of Linux's Intel and AMD drivers."""

import pytest
from guest_harness import guest
from harness import tsv
from sampling import assert_split


@pytest.mark.parametrize("model, ipc_of_cpus", [
    ("skylake", [1.5]), ("alderlake", [1.5, 0.5]), ("amdzen4", [1.5])])
def test_a_known_split_and_a_known_number_of_samples(model, ipc_of_cpus):
    steps = ["hwtop hot -- split 50",
             "su user -c 'hwtop hot -e branches --period 2003 -- split 50'",
             "hwtop hot -e instructions --period 1000000 -- sh -c 'echo 400 >/proc/busy'"]
    script = "".join(f"echo ---; taskset {1 << cpu} {step}\n"
                     for cpu in range(len(ipc_of_cpus)) for step in steps)
    parts = map(tsv, guest(script, "--cpu", model).split("---\n")[1:])
    for ipc in ipc_of_cpus:
        by_default, as_user, by_period = (next(parts) for _ in steps)
        assert_split(by_default)
        assert_split(as_user)
        assert "[kernel]" not in {row["object"] for row in as_user}
        assert sum(int(row["samples"]) for row in by_period) == pytest.approx(400 * ipc, rel=0.03)


def test_metrics_by_function_on_two_types_of_core():
    """One function runs on each type, so each has that type's instructions per cycle."""
    many = ",".join(f"cpu_core/event={code:#x}/" for code in range(0x10, 0x1c))
    *parts, crowded = guest(f"""
        hwtop hot -e ipc -- ratios 100 200000 1; echo ---
        su user -c 'hwtop hot -e ipc -- ratios 100 200000 1'; echo ---
        hwtop hot -a -e ipc -- ratios 100 200000 1; echo ---
        taskset 1 hwtop hot -e ipc,{many} -- ratios 100 200000""",
                            "--cpu", "alderlake").split("---\n")
    for part in parts:
        ipc = {row["symbol"]: row["ipc"] for row in tsv(part)}
        assert float(ipc["one_per_turn"]) == pytest.approx(1.5, rel=0.01)
        assert float(ipc["three_per_turn"]) == pytest.approx(0.5, rel=0.01)
    first = next(row for row in tsv(crowded) if row["symbol"] == "one_per_turn")
    assert float(first["ipc"]) == pytest.approx(1.5, rel=0.01)
    assert first["cpu_core/event=0x10/"] and not first["cpu_core/event=0x1b/"]
    assert "do not fit one group" in crowded
