"""The metrics of AMD's and Arm's built-in cores, on counts with known answers."""

from pathlib import Path

import pytest
from database import facts
from harness import hwtop, tsv


def values(core, items, counts):
    """The items' values for one second with these counts."""
    Path("stat.csv").write_text("1000000000,ns,duration_time,1000000000,100.00,,\n" + "".join(
        f"{count},,{event},1000000000,100.00,,\n" for event, count in counts.items()))
    rows = tsv(hwtop("convert", "stat.csv", "--core", core, "-e", items).stdout)
    return [float(row["value"]) for row in rows]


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
