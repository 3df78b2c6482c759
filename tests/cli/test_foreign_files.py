"""Counter logs, EVolve traces, dcpicat text and Callgrind's output."""

import configparser
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, hwtop, tsv, workload

LOG = """\
: sort 1k rev out
12.5 ns
r03 10
r11 400
: sort 2k out
r03 18446744073709551615
r08 900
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
                           "sort\t2k\t18446744073709551615\t\t900\t\n")
    assert "'sort 2k' has no count of r11" in done.stderr
    assert [row["ipc"] for row in tsv(convert(LOG, "--core", "a53", "-e", "ipc").stdout)] == [
        "2", "1.5", ""]


def test_a_counter_log_that_stops_within_a_line():
    assert "may be cut" in convert(LOG[:-1]).stderr and "may be cut" not in convert(LOG).stderr


def test_counter_log_headed_by_labels():
    core = configparser.ConfigParser(interpolation=None)
    core.read([ROOT / f"eventdb/cores/{name}.ini" for name in ("armv8", "cortex-a57")])
    log = ": a x\nr62 1\nr64 2\nmine 3\n"
    named = convert(log, "--core", "a57").stdout.splitlines()[0].split("\t")
    labelled = convert(log, "--core", "a57", "--headers", "description").stdout.splitlines()
    labels = [core[f"event {name}"]["label"] for name in named[2:4]]
    assert labelled == ["\t".join(["Binary", "Args", *labels, "mine"]), "a\t\t1\t2\t3"]


def runs(order):
    """Each of `order` is a benchmark's letter and a 0 or 1, for the counters of that run."""
    counts = "r03 1\nr04 2\n", "r08 3\nr11 4\n"
    return "".join(f": {run[0]} out\n{counts[int(run[1])]}" for run in order.split())


@pytest.mark.parametrize("order, whole", [
    ("a0 a1 b0 b1", {6, 12}), ("a0 b0 a1 b1", {6, 12}), ("a0 a1 b0 b1 b0 b1", {6, 12, 18})])
def test_a_counter_log_that_is_cut_after_any_line(order, whole):
    lines = runs(order).splitlines(keepends=True)
    for count in range(6, len(lines) + 1):
        done = convert("".join(lines[:count]), status=int(count not in whole))
        assert ("the log is incomplete" in done.stderr) == (count not in whole)


def test_a_cut_names_the_benchmark_and_the_counter():
    done = convert(runs("a0 a1 b0"), "--core", "a53", status=1)
    assert "file:7: 'b' stops before r08 (INST_RETIRED), which 'a' has" in done.stderr
    assert done.stdout == ""


def test_runs_are_grouped_by_binary():
    log = "".join(f": {name} out\nr03 {i}\n" for i, name in enumerate(["b 1", "a", "b 2", "b 1"]))
    assert convert(log).stdout.splitlines()[1:] == ["b\t1\t0", "b\t1\t3", "b\t2\t2", "a\t\t1"]


@pytest.mark.parametrize("name, logged, values", [
    ("r03", "1,234,567 48,000 12", "1234567 48000 12"),
    ("r03", "48,000 48.000", "48000 48000"),
    ("r03", "18,446,744,073,709,551,615", "18446744073709551615"),
    ("mine", "48.000 1.234.567", "48000 1234567"),
    ("mine", "1.250 12.53 7 1,000.5", "1.25 12.53 7 1000.5"),
    ("mine", "1,250 12,53", "1.25 12.53"),
    ("mine", "0.001234567 0.5", "0.001234567 0.5"),
    ("r11", "900000000000000000 0.4", "900000000000000000 0.4"),
    ("task-clock", "12.53 3", "12.53 3"),
    ("r03", "<not-counted> 5 <not_supported>", " 5 "),
])
def test_numbers_of_a_counter_log(name, logged, values):
    done = convert("".join(f": a out\n{name} {number}\n" for number in logged.split()))
    assert [line.split("\t")[2] for line in done.stdout.splitlines()[1:]] == values.split(" ")
    assert ("file:2: a count that was not counted" in done.stderr) == ("<" in logged)


@pytest.mark.parametrize("number, cause", [
    ("13,345", "may group thousands or start decimals"), ("1.23457E+11", "lost digits"),
    ("1,23,4", "takes one number"), ("-1", "takes one number"), ("<not", "takes one number")])
def test_numbers_that_a_counter_log_cannot_have(number, cause):
    assert re.search(f"file:2: .*{cause}", convert(f": a out\nmine {number}\n", status=1).stderr)


def test_formulas_over_a_counter_logs_fractions():
    log = ": a out\nr11 400.5\nr08 801\ntask-clock 0.25\nr03 <not counted>\n"
    rows = tsv(convert(log, "--core", "a53", "--totals", "-e",
                       "ipc,task-clock,ns=task-clock*1,l1d_misses").stdout)
    assert [(row["value"], row["unit"], row["status"]) for row in rows[1:3]] == [
        ("0.25", "msec", "exact"), ("250000", "", "exact")]
    assert (rows[0]["value"], rows[3]["value"], rows[3]["status"]) == ("2", "", "starved")


def test_diff_of_logs_with_unequal_decimals():
    for name, number in ("a", "2"), ("b", "1.25"):
        Path(name).write_text(f": x out\nmine {number}\n")
    row, = tsv(hwtop("diff", "a", "b").stdout)
    assert (row["a"], row["b"]) == ("2", "1.25")


def test_diff_of_sparse_logs_has_only_their_counts():
    Path("a").write_text("".join(f": b{i} out\nc{i} 4\n" for i in range(2000)))
    assert len(tsv(hwtop("diff", "a", "a").stdout)) == 2000
    every = ",".join(f"c{i}" for i in range(2000))
    assert "limit of 524288 rows" in hwtop("diff", "-e", every, "a", "a", status=1).stderr


def test_totals_of_more_benchmarks_than_there_are_phases():
    log = "".join(f": b{i} out\nc {i}\n" * 2 for i in range(300))
    phases = {row["phase"]: row["value"] for row in tsv(convert(log, "--per-phase").stdout)}
    assert phases == {f"b{i}": str(2 * i) for i in range(256)} | {
        "(other)": str(2 * sum(range(256, 300)))}
    assert by_event(convert(log, "--totals")) == {"c": str(2 * sum(range(300)))}


def test_files_with_their_counters_in_another_order():
    for name, order in ("a", 1), ("b", -1):
        Path(name).write_text("".join(f"{i},,c{i},9,100.00,,\n" for i in range(5)[::order]))
    rows = tsv(hwtop("convert", "--totals", "a", "b").stdout)
    assert [row["value"] for row in rows if row["scope"] == "total"] == ["0", "2", "4", "6", "8"]


def test_evolve_trace():
    rows = tsv(convert(TRACE, "-e", "INST_RETIRED").stdout)
    assert [(row["time"], row["value"], row["rate"], row["phase"]) for row in rows] == [
        ("500", "600", "", "interval"), ("650", "50", "", "gc"),
        ("1000", "5000000000", "", "interval")]
    totals = {(row["phase"], row["event"]): row["value"]
              for row in tsv(convert(TRACE, "--per-phase").stdout)}
    assert (totals["gc", "ipc"], totals["interval", "L2_LD"]) == ("0.1", "8")
    assert by_event(convert(TRACE, "--totals"))["cycles"] == "2500"


def test_evolves_own_spellings():
    trace = TRACE.replace("\n41\n", "\n69\n")
    assert by_event(convert(trace, "--totals", "-e", "DCU_LINE_IN,INSTRUCTION_RETIRED")) == {
        "DCU_LINE_IN": "17", "INSTRUCTION_RETIRED": "5000000650"}


def test_an_athlons_trace():
    trace = "title\n" * 5 + "192\n65\n194\n195\n9\nI\t9\t600\t7\t50\t5\t300\nend 1 0\n"
    done = convert(trace, "--totals")
    assert done.stderr == "" and by_event(done) == {
        "RETIRED_INSTRUCTIONS": "600", "DATA_CACHE_MISSES": "7", "cycles": "300", "ipc": "2",
        "RETIRED_BRANCH_INSTRUCTIONS": "50", "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS": "5",
        "branch_miss_rate": "10"}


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
