"""Everything that a user could store with 0.1.0 opens whole.

data/stored/0.1.0 holds a configuration folder, a data folder and recordings. That release wrote the
imports, the recordings with the rows beside them, the set `board`, and the theme and interval in
the settings; the rest is typed as the manual describes. Never change these files: a release that
stores something new gets a folder of its own.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from database import facts, names
from harness import hwtop, tsv
from terminal import Terminal

STORED = Path(__file__).parent / "data/stored/0.1.0"


@pytest.fixture(autouse=True)
def stored_home(private_home):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def rows(*args):
    done = hwtop(*args)
    assert done.stderr == ""
    return tsv(done.stdout)


@pytest.mark.parametrize("name", ["threads", "processes", "cpus", "simulated"])
def test_a_recording_gives_the_rows_that_it_gave(name):
    expected = tsv(Path(f"recordings/{name}.tsv").read_text())
    converted = tsv(hwtop("convert", f"recordings/{name}.hwtop").stdout)
    assert [{column: row[column] for column in expected[0]} for row in converted] == expected


def test_a_recording_keeps_its_headings_and_reasons():
    with Terminal("replay", "recordings/threads.hwtop", size=(160, 30)) as screen:
        screen.wait_for(r"page-faults.*\n(.*\n)? *Time.*\n.*task-clock")
    assert "no hardware counters" in hwtop("convert", "--format", "json",
                                           "recordings/threads.hwtop").stdout


def test_the_cores_are_listed():
    cores = {row["core"]: row for row in rows("cores")}
    assert [cores["pebble"][column] for column in ("arch", "counters", "fixed", "vendor", "title")
            ] == ["x86", "4", "1", "Acme", "Pebble"]
    assert cores["cortex-a53"]["source"] == "built-in user imported"
    assert "stone" not in cores


@pytest.mark.parametrize("processor, core", [
    ("GenuineIntel-6-E0-1", "pebble"), ("GenuineIntel-6-F1-0", "mudlake"),
    ("GenuineIntel-6-F5-0", "sandlake"), ("arm-41-fff-00", "cortex-z9")])
def test_a_core_matches_its_processor(processor, core, monkeypatch):
    monkeypatch.setenv("HWTOP_CPUID", processor)
    assert [row["core"] for row in rows("cores") if row["host"] == "yes"] == [core]


@pytest.mark.parametrize("core, events", [
    ("pb1", "TICKS WORK LOAD LOAD.FAR LOAD.NEAR SOLO WIDE FOLLOWER BUS"),
    ("gravel", "A B C retired replayed"),
    ("mudlake", "INST_RETIRED.ANY TOPDOWN.SLOTS QUEUE.EMPTY FAR.MISS "
                "A_NAME_THAT_IS_LONGER_THAN_FIFTY_CHARACTERS.WITH_ITS_UNIT_MASK UNC_M_READS "
                "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound"),
    ("sandlake", "QUEUE.FULL"),
    ("cortex-z9", "STALL CPU_CYCLES rc8")])
def test_a_core_has_all_its_events(core, events):
    assert names("--core", core) == events.split()


@pytest.mark.parametrize("core, name, expected", [
    ("pebble", "far_loads", {
        "Name": "LOAD.FAR", "Description": "Loads.", "Counters": "0 1", "Unit": "bytes",
        "Scale": "64", "Tags": "memory", "For perf": "cpu/event=0x10,umask=0x2,offcore_rsp=0x11/"}),
    ("pebble", "FOLLOWER", {"Group leader": "WORK"}),
    ("pebble", "BUS", {"For perf": "uncore_imc/event=0x5/"}),
    ("pebble", "flops", {"Unavailable": "it has no floating-point unit"}),
    ("pebble", "ipc", {"Events": "WORK, TICKS"}),
    ("pebble", "occupancy", {
        "Name": "busy", "Title": "Busy slots", "Formula": "WORK / (#width * TICKS)", "Unit": "%",
        "Scale": "100", "Maximum": "100", "Part of": "topdown", "Tags": "pipeline",
        "If it is high": "look at the loads"}),
    ("gravel", "replayed_loads", {
        "Attributes": "!retired", "Traps": "replayed", "Instructions": "MEMOP"}),
    ("a53", "BUS_ACCESS", {"Description": "My own words.", "Code": "0x19"}),
    ("a53", "bus_share", {"Events": "BUS_ACCESS, CPU_CYCLES"}),
    ("a53", "NEW_ONE", {"Description": "Added", "Code": "0x4321"}),
    ("a53", "TICKS", {"Name": "CPU_CYCLES"}),
    ("mudlake", "QUEUE.EMPTY", {
        "For perf": "cpu/event=0x5e,umask=0x1,cmask=1,inv=1/",
        "Description": "Idle queue. Nothing waits ; nothing # moves."
                       + " The queue stays empty." * 30}),
    ("mudlake", "FAR.MISS", {
        "For perf": "cpu/event=0xb7,umask=0x1,offcore_rsp=0x3fffc00001/", "Counters": "2 3"}),
    ("mudlake", "UNC_M_READS", {"For perf": "uncore_imc/event=0x5,umask=0xcf/", "Scale": "64"}),
    ("mudlake", "tma_far", {
        "Formula": "tma_backend_bound * cpu@FAR.MISS,cmask=2@ if #smt_on else 0",
        "Part of": "backend_bound", "Unit": "%"}),
    ("twinlake", "WORK", {"Code": "0x11"}),
    ("twinlake-e", "WORK", {"Code": "0x22"}),
    ("sandlake", "Full_Queue", {"Formula": "(100 * cpu@QUEUE.FULL,cmask=4@k / 1e3) / 100"}),
    ("cortex-z9", "stalled", {"Events": "STALL, CPU_CYCLES", "Part of": "topdown"})])
def test_an_entry_keeps_its_facts(core, name, expected):
    found = facts("--core", core, name)
    assert {fact: found.get(fact) for fact in expected} == expected


@pytest.mark.parametrize("items, groups", [
    ("WORK,LOAD,LOAD.FAR,r1", 1), ("WORK,SOLO", 2), ("WIDE,WORK,r1", 1), ("WIDE,WORK,r1,r2", 2),
    ("LOAD.FAR,LOAD.NEAR", 2)])
def test_a_core_keeps_its_constraints(items, groups):
    assert len({row["group"] for row in rows("plan", "--core", "pebble", "-e", items)}) == groups


@pytest.mark.parametrize("core, name, events", [
    ("pebble", "by-hand", "WORK TICKS LOAD r30 LOAD.FAR"),
    ("a53", "board", "BUS_ACCESS_RD INST_RETIRED:u CPU_CYCLES:u r3 r4 NEW_ONE")])
def test_a_set_gives_its_events(core, name, events):
    assert [row["event"] for row in rows("plan", "--core", core, "-s", name)] == events.split()


@pytest.mark.parametrize("term, color", [("xterm", "35"), ("xterm-direct", "38;2;216;1;2")])
def test_the_settings_and_their_theme_hold(term, color):
    with Terminal("-p", os.getpid(), "-e", "task-clock", env={"TERM": term}) as screen:
        screen.wait_for("every 500 ms")
        screen.wait_until(lambda _: f"\x1b[{color}m" in screen.text(colors=True))
        assert not re.search(r"\.ini|[─-▟]", screen.text())
        assert screen.tmux("display", "-p", "#{mouse_any_flag}").strip() == "0"
    assert Path("config/hwtop/config.ini").read_bytes() == (
        STORED / "config/hwtop/config.ini").read_bytes()


@pytest.mark.parametrize("version", [2, 3])
def test_a_recording_gives_the_regions_stacks_and_lines_that_it_gave(version):
    folder = STORED.with_name(f"format-{version}")
    for name, options in ("rows.tsv", []), ("lines.tsv", ["--by", "line"]):
        expected = tsv((folder / name).read_text())
        converted = tsv(hwtop("convert", *options, folder / "run.hwtop").stdout)
        assert [{column: row[column] for column in expected[0]} for row in converted] == expected
    assert hwtop("convert", "--format", "folded", folder / "run.hwtop").stdout == \
        (folder / "stacks.folded").read_text()
