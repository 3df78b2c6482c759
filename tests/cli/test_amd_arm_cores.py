"""The metrics of AMD's and Arm's built-in cores, on counts with known answers."""

import pytest
from database import facts, values, write

L2_PREFETCHES = {"l2_pf_miss_l2_l3.l2_hwpf": 900}


@pytest.mark.parametrize("core, lines", [
    ("zen2", {"ls_refills_from_sys.beyond_l3": 10, "ls_sw_pf_dc_fill.beyond_l3": 20,
              "ls_hw_pf_dc_fill.beyond_l3": 70} | L2_PREFETCHES),
    ("zen3", {"ls_any_fills_from_sys.beyond_l3": 100} | L2_PREFETCHES),
    ("zen4", {"ls_any_fills_from_sys.beyond_l3": 100} | L2_PREFETCHES),
    ("zen5", {"l2_fill_rsp_src.beyond_l3": 1000})])
def test_miss_bandwidth_includes_prefetches(core, lines):
    assert values(core, "llc_miss_bandwidth", lines) == [64000]


@pytest.mark.parametrize("core", ["zen+", "power5", "ppc970"])
def test_no_miss_bandwidth_without_prefetches(core):
    assert "Unavailable" in facts("--core", core, "llc_miss_bandwidth")


# 1,000 cycles of a core with 5 slots. Half the slots are used, and a fifth of that work is wasted.
FIVE_SLOTS = {"CPU_CYCLES": 1000, "STALL_SLOT": 2500, "STALL_SLOT_FRONTEND": 1000,
              "STALL_SLOT_BACKEND": 1500, "OP_SPEC": 2500, "OP_RETIRED": 2000,
              "STALL_FRONTEND_FLUSH": 50, "STALL_FRONTEND": 150, "STALL_BACKEND": 200,
              "STALL_BACKEND_MEMBOUND": 150, "STALL_BACKEND_MEM": 50}
TREE = "retiring,bad_speculation,frontend_bound,backend_bound,fetch_latency,memory_bound"


@pytest.mark.parametrize("core", ["neoverse-n3", "cortex-a720", "cortex-a520"])
def test_a_flush_counts_as_bad_speculation(core):
    if core != "neoverse-n3":
        write(f"config/hwtop/cores/{core}.ini", "[literals]\nslots = 5\n")
    assert values(core, TREE, FIVE_SLOTS) == pytest.approx([40, 15, 15, 30, 10, 22.5])


def test_neoverse_v3_has_ten_slots():
    assert values("v3", "backend_bound", FIVE_SLOTS) == pytest.approx([15])


@pytest.mark.parametrize("core", ["a78", "x1", "a710"])
def test_shares_of_cycles(core):
    assert values(core, "frontend_bound,backend_bound,memory_bound,core_bound",
                  FIVE_SLOTS) == pytest.approx([15, 20, 5, 15])


def test_neoverse_n3_adds_code_to_its_level_2_misses():
    counts = {"L2D_CACHE": 70, "L2I_CACHE": 30, "L2D_CACHE_REFILL": 5, "L2I_CACHE_REFILL": 20}
    assert values("n3", "l2_miss_rate", counts) == [25]
