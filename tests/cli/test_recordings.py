"""--record, and reading recordings, one or many."""

import os
import resource
import subprocess
from pathlib import Path

import pytest
import recording_format as fmt
from harness import HWTOP, hwtop, tsv, wait_until, workload

DATA = Path(__file__).parent / "data"
PAIR = ["CPU_CYCLES", "INST_RETIRED"]


def convert(data, *args, status=0):
    Path("file").write_bytes(data)
    return hwtop("convert", "file", *args, status=status)


def values(done):
    return [row["value"] for row in tsv(done.stdout)]


def test_version_1_stays_readable():
    assert set(fmt.record_types((DATA / "version1.hwtop").read_bytes())) == set("oSNPFE")
    assert hwtop("convert", DATA / "version1.hwtop").stdout == (DATA / "version1.tsv").read_text()


def test_the_rarer_fields_of_version_1():
    counters = [fmt.counter("Ir", status=2, domains=1), fmt.counter("no", 6, "forbidden"),
                fmt.block(fmt.block("done") + fmt.number(2, 0) + fmt.block("") + fmt.number(1))]
    rows = [fmt.row(name, "e0", [i]) for i, name in enumerate(["Ir", "no", "done"])]
    scopes = (fmt.number(3, 0, 0, 0, 0) + fmt.number(3, 8, 1) + fmt.block("ended")
              + fmt.number(6, 1, 2, 0))
    readings = fmt.number(8, 5, 0, 56, 10, 4, 1) + fmt.number(0, 0, 8, 7) + fmt.number(5, 0, 4)
    data = (fmt.header() + fmt.schema(counters, rows, axis=1) + fmt.record("N", scopes)
            + fmt.record("F", fmt.number(30, 70, 0) + readings) + fmt.record("E"))
    columns = "time", "scope", "id", "value", "rate", "coverage", "status", "domain"
    assert [",".join(map(row.get, columns)) for row in tsv(convert(data).stdout)] == [
        "100,total,,5,,1,simulated,u", "100,total,,,,,denied,", "100,total,,10,,0.25,scaled,k",
        "100,process,7,0,,0.25,simulated,u", "100,process,7,,,,denied,",
        "100,process,7,7,,0.25,scaled,k",
        "100,cpu,0,,,,unsupported,", "100,cpu,0,,,,denied,", "100,cpu,0,,,0,starved,k"]


@pytest.mark.parametrize("layout", [["--format", "tsv"], ["--format", "wide"], ["--format", "json"],
                                    ["--format", "table"], ["-x", ","]])
def test_convert_prints_what_was_printed_live(layout):
    hwtop("-b", "-I", 5, "--per-thread", "-e", "page-faults,cs,cycles,cpus_busy,x=cs*0.1+1/3",
          *layout, "-o", "live", "--record", "run", "--", workload("touch_pages"), 20000)
    assert hwtop("convert", *layout, "run").stdout == Path("live").read_text()
    types = fmt.record_types(Path("run").read_bytes())
    assert types.startswith("oSNF") and types.endswith("FE")


def test_a_metric_that_was_not_selected():
    items = "ipc,instructions,half=cycles/2,l1d_mpki"
    done = convert(fmt.recording(PAIR, [[200, 300]]), "-e", items)
    assert values(done) == ["1.5", "300", "100", ""]
    assert "no count of" in done.stderr


def test_rows_of_an_unknown_core_can_be_selected():
    data = (fmt.header() + fmt.schema([fmt.counter("A")], [fmt.row("twice", "2 * e0", [0])], "m9")
            + fmt.scopes() + fmt.frame([21]) + fmt.record("E"))
    assert values(convert(data, "-e", "twice,A")) == ["42", "21"]


def test_additions_of_a_later_release_are_passed_over():
    data = (fmt.header() + fmt.record("z", b"new")
            + fmt.schema([fmt.counter("A", more=b"new")], [fmt.row("A", "e0", [0], more=b"new")])
            + fmt.scopes() + fmt.frame([7], more=b"new") + fmt.record("E"))
    assert values(convert(data)) == ["7"]


@pytest.mark.parametrize("data, cause", [
    (fmt.header(version=4), "version 4"),
    (fmt.header() + fmt.record("Z"), "newer hwtop"),
    (fmt.header() + fmt.schema([], [fmt.row("A", "e0", [0])]), "damaged"),
    (fmt.header() + fmt.schema([fmt.counter("A")], [fmt.row("A", "e1", [0])]), "damaged"),
    (fmt.header() + fmt.frame([1]), "damaged"),
    (fmt.recording(PAIR, [[1]]), "damaged"),
    (fmt.recording(PAIR, [[1, 2]]) * 2, "follows the end mark"),
    (fmt.header() + b"F" + fmt.number(1 << 30), "limit"),
], ids=range(8))
def test_refusals(data, cause):
    assert cause in convert(data, status=1).stderr


def test_a_pipe_is_read():
    done = subprocess.run([HWTOP, "convert", "-"], input=(DATA / "version1.hwtop").read_bytes(),
                          capture_output=True, check=True)
    assert done.stdout == (DATA / "version1.tsv").read_bytes()


def test_nothing_is_overwritten_unasked():
    Path("run").write_text("precious")
    assert "--force" in hwtop("stat", "--record", "run", "--", "true", status=1).stderr
    hwtop("convert", "run", "-o", "./run", status=2)
    assert Path("run").read_text() == "precious"
    hwtop("stat", "--record", "run", "--force", "--", "true")
    assert tsv(hwtop("convert", "run").stdout)


def test_after_kill_9():
    with subprocess.Popen([HWTOP, "-b", "-I", "5", "-e", "cs", "-p", str(os.getpid()), "-o", "live",
                           "--record", "run"]) as process:
        try:
            wait_until(lambda: Path("live").exists() and Path("live").read_text().count("\n") > 3)
        finally:
            process.kill()
    done = hwtop("convert", "run")
    assert done.stdout.startswith(Path("live").read_text()) and "cut short" in done.stderr


def with_room_for(size, *args):
    return hwtop(*args, "-I", 1, "-e", "cs", "-p", os.getpid(), "--record", "run", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))


def test_when_the_disk_fills():
    live = with_room_for(1000, "-b", "-n", 200)
    assert "cannot write to run" in live.stderr and len(tsv(live.stdout)) == 200
    done = hwtop("convert", "run")
    assert live.stdout.startswith(done.stdout)
    assert len(tsv(done.stdout)) > 5 and "cut short" in done.stderr


@pytest.mark.parametrize("size", [0, 1000])
def test_a_full_disk_costs_stat_no_totals(size):
    done = with_room_for(size, "stat", "-n", 200)
    assert "counting goes on" in done.stderr and float(tsv(done.stdout)[0]["time"]) >= 0.2


def test_the_rank_is_kept():
    for rank in (7, 3):
        hwtop("stat", "-e", "page-faults", "--record", "run.%r", "--", "true",
              env={**os.environ, "OMPI_COMM_WORLD_RANK": str(rank)})
    total, *ranks = tsv(hwtop("convert", "--totals", "run.7", "run.3").stdout)
    assert [row["id"] for row in ranks] == ["7", "3"]
    assert int(total["value"]) == sum(int(row["value"]) for row in ranks) > 0


def test_ranks_side_by_side():
    Path("a").write_bytes(fmt.recording(PAIR, [[10, 10], [10, 30]], host="n1", rank=4))
    Path("b").write_bytes(
        fmt.recording(PAIR[::-1], [[5, 5]] * 6, fmt.SECOND // 2, host="n2", rank=5))
    rows = tsv(hwtop("convert", "a", "b", "-e", "ipc").stdout)
    assert [(float(row["time"]), row["id"], row["name"], row["value"]) for row in rows] == [
        (1, "", "", "1"), (1, "4", "n1:a", "1"), (1, "5", "n2:b", "1"),
        (2, "", "", "2"), (2, "4", "n1:a", "3"), (2, "5", "n2:b", "1"),
        (2.5, "", "", "1"), (2.5, "5", "n2:b", "1"), (3, "", "", "1"), (3, "5", "n2:b", "1")]


def test_a_rank_that_lacks_a_count_leaves_no_total():
    Path("a").write_bytes(fmt.recording(PAIR, [[1, 2]], rank=0))
    Path("b").write_bytes(fmt.recording(PAIR[:1], [[4]], rank=1))
    done = hwtop("convert", "a", "b")
    assert values(done) == ["5", "", "1", "2", "4", ""] and "b has no count of INST" in done.stderr


@pytest.mark.parametrize("items, expected", [([], ["5", "", "1", "", "4", "8"]),
                                             (["-e", "ipc"], ["", "", "2"]),
                                             (["-e", "own"], ["", "", "8"])])
def test_a_count_that_only_a_later_file_has_is_shown(items, expected):
    Path("a").write_bytes(fmt.recording(PAIR[:1], [[1]], rank=0))
    names = [PAIR[0], "own" if "own" in items else PAIR[1]]
    Path("b").write_bytes(fmt.recording(names[::-1], [[8, 4]], rank=1))
    done = hwtop("convert", "a", "b", *items)
    assert values(done) == expected and "a has no count of" in done.stderr


def test_a_row_that_one_of_several_files_begins_later_is_named():
    Path("a").write_bytes(fmt.recording(PAIR[:1], [[1], [2]], rank=0))
    later = fmt.schema([fmt.counter("own")], [fmt.row("own", "e0", [0])])
    Path("b").write_bytes(fmt.recording(PAIR[:1], [[4]], rank=1).removesuffix(fmt.record("E"))
                          + later + fmt.scopes() + fmt.frame([7]) + fmt.record("E"))
    assert "b begins to count own later" in hwtop("convert", "a", "b").stderr
