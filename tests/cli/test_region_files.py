"""Regions in recordings, in convert, diff and the trace."""

import json
import math
import random
import statistics
from pathlib import Path

import pytest
import recording_format as fmt
from harness import hwtop, tsv


def write(name, intervals, **options):
    Path(name).write_bytes(fmt.region_recording(intervals, **options))
    return name


def region_rows(done, event="work"):
    return {row["name"]: row for row in tsv(done.stdout)
            if (row["scope"], row["event"]) == ("region", event)}


def changes(*args, status=0):
    done = hwtop("diff", "--per-region", *args, status=status)
    return {(row["region"], row["event"]): row for row in tsv(done.stdout)}


def test_the_spread_adds_up_over_intervals():
    write("a", [{"f": [1, 2, 3]}, {"f": [], "f/g": [7]}, {"f": [10, 30], "f/g": [9]}])
    rows = region_rows(hwtop("convert", "--per-region", "--totals", "a"))
    assert {name: row["value"] for name, row in rows.items()} == {"f": "46", "f/g": "16"}
    assert float(rows["f"]["call_stddev"]) == pytest.approx(statistics.stdev([1, 2, 3, 10, 30]))
    done = hwtop("convert", "--per-region", "--totals", "-e", "twice=2*work", "--from", 2, "a")
    assert float(region_rows(done, "twice")["f"]["call_stddev"]) == pytest.approx(
        statistics.stdev([20, 60]))
    assert region_rows(done, "calls")["f"]["value"] == "2"


def test_a_file_without_regions_is_refused():
    Path("a").write_bytes(fmt.recording(["work"], [[1]]))
    Path("rows").write_text(hwtop("convert", "a").stdout)
    for args in ("convert", "a"), ("diff", "a", "a"), ("diff", "rows", "rows"):
        assert "has no regions" in hwtop(*args, "--per-region", status=1).stderr


@pytest.mark.parametrize("body", [
    fmt.number(0, 1, 1, 1) + fmt.real(1) + fmt.real(0),
    fmt.number(4, 1, 1, 1) + fmt.real(1) + fmt.real(0),
    fmt.number(2, 2, 1, 1) + fmt.real(math.nan) + fmt.real(0),
    fmt.number(2, 2, 1, 1) + fmt.real(1) + fmt.real(-1),
    fmt.number(2, 2),
], ids=["of the total", "past the end", "no number", "negative", "cut"])
def test_a_damaged_spread(body):
    write("a", [{"f": [1]}], more=fmt.record("v", body) + fmt.frame([1, 1, 1, 1]))
    assert "is damaged" in hwtop("convert", "a", status=1).stderr


def test_the_regions_of_ranks_are_added_by_name():
    write("a", [{"f": [1, 2], "g": [5]}], rank=0)
    write("b", [{"h": [4], "f": [6]}, {"h": [4], "f": []}], rank=1)
    rows = region_rows(hwtop("convert", "--per-region", "--totals", "a", "b"))
    assert {name: row["value"] for name, row in rows.items()} == {"f": "9", "g": "5", "h": "8"}
    assert float(rows["f"]["call_stddev"]) == pytest.approx(statistics.stdev([1, 2, 6]))


def test_the_verdict_comes_from_the_spread_of_calls():
    calm, rough = [990, 1010] * 10, [500, 1500] * 10
    write("a", [{"calm": calm, "rough": rough}])
    write("b", [{"calm": [n + 40 for n in calm], "rough": [n + 40 for n in rough]}])
    for name in "ab":
        Path(name + ".tsv").write_text(hwtop("convert", "--totals", name).stdout)
    found = changes("a", "b")
    assert [found[name, "work"]["verdict"] for name in ("calm", "rough")] == [
        "higher", "within noise"]
    assert float(found["rough", "work"]["a_error"]) == pytest.approx(
        statistics.stdev(rough) * math.sqrt(20), rel=0.03)
    assert changes("a.tsv", "b.tsv") == found
    Path("a.tsv").write_text(Path("a.tsv").read_text().replace("call_stddev", "Call Stddev"))
    assert changes("a.tsv", "b.tsv") == found
    said = hwtop("diff", "--per-region", "--fail-above", 2, "a", "b", status=1).stderr
    assert "work in calm rose by 4 %, from 20.0 k to 20.8 k\n" in said
    assert "work in rough rose by 4 %, from 20.0 k to 20.8 k, but that is within its" in said


def test_calls_that_drift_are_not_taken_as_independent():
    def drifting(name, levels):
        return write(name, [{"f": [level - 1, level + 1] * 500} for level in levels])
    found = changes(drifting("a", [900, 1100] * 3), drifting("b", [1120, 920] * 3))
    assert found["f", "work"]["verdict"] == "within noise"


def test_noise_is_called_a_change_one_time_in_twenty():
    rng = random.Random(1)
    for name in "ab":
        write(name, [{f"r{i}": [round(rng.gauss(1000, 50)) for _ in range(20)]
                      for i in range(1000)}])
    verdicts = [row["verdict"] for key, row in changes("a", "b").items() if key[1] == "work"]
    assert 25 < verdicts.count("higher") + verdicts.count("lower") < 70


def test_rates_are_per_call():
    write("a", [{"f": [99, 101] * 5}])
    write("b", [{"f": [99, 101] * 15}])
    done = hwtop("diff", "--per-region", "--fail-above", 5, "a", "b", status=1)
    assert "--rates compares per call" in done.stderr
    found = changes("--rates", "--fail-above", 5, "a", "b")
    assert [(row["a"], row["b"], row["unit"]) for row in found.values()] == [
        ("100", "100", "/call"), ("10", "30", "")]
    changes("--rates", "--fail-above", 5, "-e", "work,calls", "a", "b", status=1)


def test_the_trace_has_a_slice_for_each_interval_with_calls():
    write("a", [{"f": [1, 2]}, {"f": [], "f/g": [7]}])
    events = json.loads(hwtop("convert", "--format", "trace", "a").stdout)["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    assert [(tracks[each["tid"]], each["ts"], each["dur"], each["args"])
            for each in events if each.get("cat") == "region"] == [
        ("f", 0, 10**6, {"work": 3, "calls": 2}), ("f/g", 10**6, 10**6, {"work": 7, "calls": 1})]
