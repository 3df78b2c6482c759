"""Counter logs, EVolve traces, dcpicat text and Callgrind's output."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from harness import hwtop, tsv, workload

LOG = """\
: sort 1k rev out
12.5 ns
r03 10
r11 400
: sort 2k out
r03 18446744073709551615
r11 900
: sort 1k rev out
r08 800
r1ff 1

: sort 1k rev out
r3 12
r11 500
r08 750
r1ff 2
"""

TRACE = """\
GC log of 12:30:45.12
77
Interval of nothing

events: two
192
41
500
I\t500\t600\t7\t1200
a remark
Garbage\t650\t50\t9\t500
I\t1000\t5000000000\t1\t800
Intervals 2 collections 1
"""

DCPI = """\
name toy
image 0badcafe
label a toy
path /a/toy
path /b/toy
epoch 200101010000
platform alpha
text_start 0x2000
text_size 0x10
event 40 retired^!early_kill^!nyp^notrap:m1count:100:10000
event 6 !retired^!early_kill^!nyp^dtb2miss3:m1count:100:10000
event 3 retired^!early_kill^!nyp^mispredict:m1count:100:10000
event 9 !retired^early_kill^!nyp^dtbmiss:m1count:100:10000
event 50 retired^!early_kill^!nyp^notrap:m1retdelay:100:10000
event 11 cycles:2000:5000
0x2000 20 6 0 9 45 10
0x2004 12 0 0 0 5 1
0x2008 8 0 0 0 0 0
0x200c 0 0 3 0 0 0
"""
# ldq, addt, addq and bne.
INSTRUCTIONS = struct.pack("<4I", 0xa4220000, 0x58221403, 0x40220403, 0xf43ffffc)

CALLGRIND = """\
# callgrind format
version: 1
creator: callgrind-3.19.0
cmd: toy
part: 1
desc: Timerange: Basic block 0 - 40
positions: instr line
events: Ir Dr Dw I1mr D1mr D1mw I2mr D2mr D2mw
summary: 102 60 40 4 8 2 1 2 1
ob=(1) /bin/toy
fn=(1) main
0x10 3 30 60 40 4 8 2 1 2 1
cob=(2) /lib/libc.so
cfn=(2) strlen
calls=2 0x80 9
+4 * 70
jump=1 +8 *
* *
ob=(2)
fn=(2)
0x80 9 70
totals: 100 60 40 4 8 2 1 2 1

part: 2
desc: Timerange: Basic block 40 - 90
positions: instr line
events: Ir Dr Dw I1mr D1mr D1mw I2mr D2mr D2mw
ob=(1)
fn=(3) main'2
0x10 3 0xc8
totals: 200
"""


def convert(text, *args, status=0):
    Path("file").write_bytes(text.encode())
    return hwtop("convert", "file", *args, status=status)


def by_event(done):
    return {row["event"]: row["value"] for row in tsv(done.stdout)}


def test_counter_log():
    done = convert(LOG, "--core", "a53")
    assert done.stdout == ("Binary\tArgs\tL1D_CACHE_REFILL\tCPU_CYCLES\tINST_RETIRED\tr1ff\n"
                           "sort\t1k rev\t10\t400\t800\t1\n"
                           "sort\t1k rev\t12\t500\t750\t2\n"
                           "sort\t2k\t18446744073709551615\t900\t\t\n")
    assert "'sort 2k' has no count of r08" in done.stderr
    assert [row["ipc"] for row in tsv(convert(LOG, "--core", "a53", "-e", "ipc").stdout)] == [
        "2", "1.5", ""]


def test_a_counter_log_that_stops_within_a_line():
    assert "may be cut" in convert(LOG[:-1]).stderr and "may be cut" not in convert(LOG).stderr


def test_counter_log_headed_by_descriptions():
    events = {row["name"]: row["description"] for row in tsv(hwtop("list", "--core", "a57").stdout)
              if row["code"] in ("0x62", "0x64")}
    log = ": a x\nr62 1\nr64 2\nmine 3\n"
    named = convert(log, "--core", "a57").stdout.splitlines()[0].split("\t")
    described = convert(log, "--core", "a57", "--headers", "description").stdout.splitlines()
    assert len(events) == 2
    assert described[0].split("\t") == [events.get(name, name) for name in named]
    assert described[1] == "a\t\t1\t2\t3"


def test_evolve_trace():
    rows = tsv(convert(TRACE, "-e", "INST_RETIRED").stdout)
    assert [(row["time"], row["value"], row["rate"], row["phase"]) for row in rows] == [
        ("500", "600", "", "interval"), ("650", "50", "", "gc"),
        ("1000", "5000000000", "", "interval")]
    totals = {(row["phase"], row["event"]): row["value"]
              for row in tsv(convert(TRACE, "--per-phase").stdout)}
    assert (totals["gc", "ipc"], totals["interval", "L2_LD"]) == ("0.1", "8")
    assert by_event(convert(TRACE, "--totals"))["cycles"] == "2500"


def test_dcpi_metrics():
    done = convert(DCPI)
    counts = by_event(done)
    assert len(counts) == 18
    assert {name: value for name, value in counts.items() if value} == {
        "INSTRUCT": "4300", "TLBMISS": "600", "TRAPS": "900", "pmRETDEL": "5000", "IMISS": "0",
        "CYCLES": "44000"}
    cycles, = tsv(convert(DCPI, "-e", "CYCLES").stdout)
    assert (cycles["status"], cycles["coverage"]) == ("scaled", "0.5")
    for reason in ("pmBCMISS: .*mode 2", "LSREPLAY: .*ldstorder", "--image"):
        assert re.search(reason, done.stderr)


def test_dcpi_modes_that_take_turns_are_not_counted_twice():
    text = ("text_start 0x0\nevent 3 retired^!early_kill:m0count:10:5000\n"
            "event 4 retired^!early_kill:m2count:10:5000\n0x0 3 4\n")
    assert by_event(convert(text))["INSTRUCT"] == "70"


def test_dcpi_own_filters():
    items = "lost=!retired,dtbmiss^dtb2miss3,retired^!mispredict,retired:retdelay,x=lost/pm.count"
    assert by_event(convert(DCPI, "-e", items)) == {
        "lost": "1500", "dtbmiss^dtb2miss3": "1500", "retired^!mispredict": "4000",
        "retired:retdelay": "5000", "x": "0.258620689655"}
    assert "did you mean retired" in convert(DCPI, "-e", "!retierd", status=2).stderr
    assert "is taken" in convert(DCPI, "-e", "TRAPS=dtbmiss", status=2).stderr


def test_dcpi_counts_per_address():
    rows = tsv(convert(DCPI, "--profile", "-e", "!notrap").stdout)
    assert [(row["symbol"], row["samples"], row["object"]) for row in rows] == [
        ("0x2000", "15", "toy"), ("0x200c", "3", "toy")]
    Path("twice").write_text(DCPI)
    both = hwtop("convert", "--profile", "-e", "!notrap", "twice", "twice").stdout
    assert [row["samples"] for row in tsv(both)] == ["30", "6"]


def test_dcpi_addresses_that_repeat_or_tie():
    text = DCPI.replace("0x2008", "0x2004").replace("0x2000 20", "0x2010 20")
    rows = tsv(convert(text, "--profile", "-e", "retired^notrap").stdout)
    assert [(row["symbol"], row["samples"]) for row in rows] == [
        ("0x2004", "20"), ("0x2010", "20")]


def alpha_elf(machine=0x9026):
    return (struct.pack("<4s3B9xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 2, machine, 1, 0x2000, 64, 0,
                        0, 64, 56, 1, 0, 0, 0)
            + struct.pack("<IIQQQQQQ", 1, 5, 120, 0x2000, 0x2000, 16, 16, 4) + INSTRUCTIONS)


@pytest.mark.parametrize("image", [INSTRUCTIONS, alpha_elf()], ids=["bare", "elf"])
def test_dcpi_instruction_classes(image):
    Path("toy").write_bytes(image)
    assert by_event(convert(DCPI, "--image", "toy", "-e", "MEMOPS,FLOPS,INTOPS")) == {
        "MEMOPS": "2000", "FLOPS": "1200", "INTOPS": "800"}


@pytest.mark.parametrize("image", [INSTRUCTIONS[:8], alpha_elf(62), alpha_elf()[:-1]], ids=range(3))
def test_dcpi_with_the_wrong_image(image):
    Path("toy").write_bytes(image)
    assert "toy" in convert(DCPI, "--image", "toy", status=1).stderr


def test_callgrind_parts_and_functions():
    rows = tsv(convert(CALLGRIND, "-e", "instructions").stdout)
    assert [(row["time"], row["value"], row["status"]) for row in rows] == [
        ("40", "100", "simulated"), ("90", "200", "simulated")]
    totals = by_event(convert(CALLGRIND, "--totals"))
    assert (totals["l1d_miss_rate"], totals["llc_miss_rate"]) == ("10", "1")
    assert [(row["symbol"], row["object"], row["samples"])
            for row in tsv(convert(CALLGRIND, "--profile").stdout)] == [
        ("main", "/bin/toy", "230"), ("strlen", "/lib/libc.so", "70")]
    assert list(tsv(convert(CALLGRIND, "--profile", "-e", "l1d_miss_rate").stdout)[0])[-1] == (
        "l1d_miss_rate")


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
@pytest.mark.parametrize("tool, options", [
    ("cachegrind", []),
    ("callgrind", ["--dump-instr=yes", "--collect-jumps=yes", "--combine-dumps=yes",
                   "--dump-every-bb=100000", "--separate-threads=yes"])])
def test_valgrinds_own_summary(tool, options):
    said = subprocess.run(["valgrind", f"--tool={tool}", f"--{tool}-out-file=out",
                           "--cache-sim=yes", "--branch-sim=yes", *options,
                           workload("matrix"), "1", "0", "1"],
                          capture_output=True, text=True, check=True).stderr
    names = {"I +refs": "Ir", "D1 +misses": "l1d_misses", "LL misses": "llc_misses",
             "Mispredicts": "branch_misses", "I1 +miss rate": "l1i_miss_rate",
             "LLi miss rate": "lli_miss_rate", "D1 +miss rate": "l1d_miss_rate",
             "LLd miss rate": "lld_miss_rate", "LL miss rate": "llc_miss_rate",
             "Mispred rate": "branch_miss_rate"}
    totals = by_event(hwtop("convert", "--totals", "-e", ",".join(names.values()), "out"))
    for label, name in names.items():
        theirs = re.search(label + r": +([\d,.]+)", said)[1].replace(",", "")
        assert float(totals[name]) == pytest.approx(float(theirs), abs=0.1), name
    functions = tsv(hwtop("convert", "--profile", "-e", "Dr", "out").stdout)
    assert functions[0]["symbol"] == "walk_matrix"
    assert int(functions[0]["samples"]) == pytest.approx(2 * 512 * 512, abs=20)


@pytest.mark.parametrize("text", [LOG, TRACE, DCPI, CALLGRIND], ids=range(4))
def test_as_saved_on_windows_and_through_a_pipe(text):
    clean = convert(text).stdout
    assert convert("\ufeff" + text.replace("\n", " \r\n") + "\r\n").stdout == clean
    assert convert(text.replace("\n", "\r")).stdout == clean
    assert hwtop("convert", "-", input=text.rstrip()).stdout == clean


@pytest.mark.parametrize("text, cause", [
    (LOG.replace("r11 500\n", ""), r"file:12: unbalanced .*'sort 1k rev'.*r11"),
    (LOG.replace("r11 400", "r11 4x0"), r"file:4: .*4x0"),
    (LOG.replace("615", "616"), r"file:6: .*2\^64"),
    (LOG + ": cut short\n", r"file:17: .*no counts"),
    ("r03 1\n" + LOG, r"file:1: .*before"),
    (DCPI.replace("0x2008 8 0 0 0 0 0\n", ""), r"file:10: .*40.*32"),
    (DCPI.replace(" 5 1\n", " 5\n"), r"file:17: .*6 whole numbers"),
    (DCPI.replace("^mispredict", "^mispredicted"), r"file:12: unknown attribute"),
    (DCPI.replace(":2000:5000", ":2000"), r"file:15: .*DUTY"),
    (CALLGRIND.replace("totals: 200\n", ""), r"file:30: .*incomplete"),
    (CALLGRIND.replace("0x80 9 70", "0x80 9 71"), r"file:22: .*100.*101"),
    (CALLGRIND.replace("0xc8", "-5"), r"file:30: '-5'"),
    (CALLGRIND.replace("9 70", "9" + " 0" * 10), r"file:21: more counts"),
    (CALLGRIND + "x" * (1 << 20) + "y", r"file:32: .*limit"),
    (LOG.replace("r11 400", "r11 4.00001E+11"), r"file:4: .*lost digits"),
    ("", "empty"),
    ("Dear reader,\n", "not a recording"),
    ("\0\1\2", "not UTF-8"),
], ids=range(18))
def test_a_malformed_file_gives_no_table(text, cause):
    done = convert(text, status=1)
    assert re.search(cause, done.stderr) and not done.stdout


@pytest.mark.parametrize("text, cause", [
    (TRACE.replace("Intervals 2", "Intervals 3"), r"file:13: .*3 I.*has 2"),
    (TRACE[:TRACE.index("Intervals")], r"file:12: .*incomplete"),
    (TRACE.replace("\t9\t500", "\tx\t500"), r"file:11: a record takes"),
    (TRACE.replace("I\t1000", "I\t600"), r"file:12: .*goes back"),
], ids=range(4))
def test_a_malformed_trace_gives_no_totals(text, cause):
    done = convert(text, "--totals", status=1)
    assert re.search(cause, done.stderr) and not done.stdout
    assert re.search(cause, convert(text, status=1).stderr)
