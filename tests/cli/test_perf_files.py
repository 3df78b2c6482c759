"""The output of perf stat -x and -j."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import recording_format as fmt
from harness import hwtop, tsv, workload

INTERVALS = """\
# started on Mon Jan  1 00:00:00 2024

     1.000000000,500.25,msec,task-clock,500250000,100.00,0.500,CPUs utilized
     1.000000000,4000,,cycles:u,125062500,25.00,,
     1.000000000,6001,,instructions:u,250125000,50.00,1.50,insn per cycle
     1.000000000,,,,,0.10,stalled cycles per insn
     1.000000000,<not counted>,,cpu/event=0xc4,umask=1/,0,0.00,,
     1.000000000,<not supported>,,ref-cycles,0,100.00,,
     2.000000000,<not counted>,msec,task-clock,0,100.00,,
     2.000000000,<not counted>,,cycles:u,0,100.00,,
     2.000000000,<not counted>,,instructions:u,0,100.00,,
     2.000000000,<not counted>,,cpu/event=0xc4,umask=1/,0,100.00,,
     2.000000000,<not supported>,,ref-cycles,0,100.00,,
"""
SUMMARY = "         summary,500.25,msec,task-clock,500250000,100.00,0.250,CPUs utilized\n"


def convert(text, *columns, args=()):
    rows = tsv(hwtop("convert", "-", *args, input=text).stdout)
    return [tuple(row[column] for column in columns) for row in rows]


def with_decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d{1,6}\b)", ",", text)


@pytest.mark.parametrize("text", [
    INTERVALS, INTERVALS + SUMMARY, INTERVALS + SUMMARY.replace("summary,", ""),
    with_decimal_commas(INTERVALS),
    INTERVALS.replace("msec,task-clock", " msec , task-clock ").replace(",,cyc", ", ,  cyc"),
    INTERVALS.replace("500.25,msec", "0.50025,s"),
    INTERVALS.replace("500.25,msec", "500250,USEC"),
    re.sub(r"(?<=\d\.0)0{8}(?=,[\d<])", "", INTERVALS).replace("1.000000000,,", ",,"),
    "\ufeffMy run\r\n" + INTERVALS.replace("\n", "\r\n"),
    *(re.sub(",(?!umask)", separator, INTERVALS) for separator in [";", "\t", "|", ":", "::"]),
    with_decimal_commas(re.sub(",(?!umask)", ";", INTERVALS))], ids=range(15))
def test_intervals(text):
    rows = convert(text, "event", "value", "coverage", "status")
    assert rows[:7] == [
        ("task-clock", "500250000", "1", "exact"), ("cycles:u", "4000", "0.25", "scaled"),
        ("instructions:u", "6001", "0.5", "scaled"),
        ("cpu/event=0xc4,umask=1/", "", "0", "starved"),
        ("ref-cycles", "", "", "unsupported"), ("cpus_busy", "0.50025", "1", "exact"),
        ("ipc", "1.50025", "0.25", "scaled")]
    assert rows[8] == ("cycles:u", "0", "1", "exact"), "the target slept"
    assert len(rows) == 14


def test_totals_are_not_scaled_again():
    assert convert(INTERVALS, "value", "rate", args=["--totals", "-e", "instructions:u"]) == [
        ("6001", "3000.5")]


def test_threads_with_stray_commas_and_late_events():
    text = ("1.000000000,a,1,b-7-20,5,,cs,10,100.00,,\n1.000000000,12-21,6,,cs,10,100.00,,\n"
            "2.000000000,12-21,1,,cs,10,100.00,,\n2.000000000,12-21,9,,faults,10,100.00,,\n")
    assert convert(text, "id", "name", "event", "value") == [
        ("", "", "cs", "11"), ("20", "a,1,b-7", "cs", "5"), ("21", "12", "cs", "6"),
        ("", "", "cs", "1"), ("", "", "faults", "9"), ("21", "12", "cs", "1"),
        ("21", "12", "faults", "9")]


def test_cpus_and_an_event_of_the_package():
    text = ("CPU0,3,,cs,9,100.00,,\nCPU4,4,,cs,9,100.00,,\n"
            "CPU0,1.25,Joules,power/energy-pkg/,9,100.00,,\n")
    assert convert(text, "id", "value", "unit") == [
        ("", "7", ""), ("", "1.25", "Joules"), ("0", "3", ""), ("0", "1.25", "Joules"),
        ("4", "4", ""), ("4", "", "Joules")]
    assert convert("S0-D0-C0,2,3,,cs,9,100.00,,\nS0-D0-C1,2,4,,cs,9,100.00,,\n", "id", "name",
                   "value") == [("", "", "7"), ("0", "S0-D0-C0", "3"), ("1", "S0-D0-C1", "4")]


def test_cgroups():
    assert convert("1,,cs,/a,9,100.00,,\n2,,cs,/b,9,100.00,,\n3,,cs,,9,100.00,,\n", "name",
                   "value") == [("", "6"), ("/a", "1"), ("/b", "2"), ("", "3")]


def test_a_ratio_is_not_added_up():
    text = "1.000000000,1.5,insn/cycle,ipc,9,100.00,,\n2.000000000,1.5,insn/cycle,ipc,9,100.00,,\n"
    assert convert(text, "value", args=["--totals"]) == [("",)]


def test_json_as_perf_writes_it():
    text = ('{"interval" : 0.500000000, "thread" : "say "hi", x-9", "counter-value" : '
            '"18446744073709551615,000000", "unit" : "", "event" : "cs", "variance" : 1,50, '
            '"event-runtime" : 40, "pcnt-running" : 80,00, "metric-value" : 0,000000, '
            '"metric-unit" : "(null)"}\n{"metric-value" : 0.1, "metric-unit" : "x"}\n')
    assert convert(text, "time", "name", "value", "coverage", args=["-e", "cs"])[1] == (
        "0.500000", 'say "hi", x', "18446744073709551615", "0.8")


@pytest.mark.parametrize("text, cause", [
    (INTERVALS[:INTERVALS.rindex("     2.0")], r":12: .*4 of 5"),
    (INTERVALS[:-10], r":13: "),
    (INTERVALS.replace("4000", "4k00"), r":4: .*4k00"),
    (INTERVALS.replace("500.25", "x"), r":3: "),
    (INTERVALS.replace("msec", "msec."), r":3: 'msec.' is no unit of time"),
    (INTERVALS.replace("<not counted>,msec", "5,s"), r":\d+: task-clock is in 's' here"),
    (INTERVALS.replace("1.000000000", "#DIV/0!", 1), r":3: '#DIV/0!"),
    (INTERVALS.replace("4000", "18446744073709551616"), r":4: "),
    (INTERVALS.replace("2.0000", "0.5000"), r":9: .*goes back"),
    ('{"counter-value" : "1.0", "unit" : "", "event" : "c', r":1: .*whole line"),
    (" Performance counter stats for 'true':\n", r"ends before any count"),
], ids=range(11))
def test_malformed(text, cause):
    done = hwtop("convert", "--totals", "-", input=text, status=1)
    assert re.search(cause, done.stderr) and not done.stdout


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
@pytest.mark.parametrize("options", [[], ["-I", "10"], ["-r", "2"]])
def test_perfs_own_output(options):
    for layout in ("-x,", "-j"):
        done = subprocess.run(["perf", "stat", layout, *options, "-o", "out", "-e",
                               "task-clock,page-faults", workload("touch_pages"), "20000"],
                              check=False)
        if done.returncode != 0:
            pytest.skip("perf cannot count here")
        counts = [json.loads(line)["counter-value"] if layout == "-j"
                  else line.split(",page-faults")[0].split(",")[-2]
                  for line in Path("out").read_text().splitlines() if "page-faults" in line]
        faults = tsv(hwtop("convert", "--totals", "out").stdout)[1]
        assert int(faults["value"]) == sum(round(float(n)) for n in counts if "<" not in n) > 20000


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",;\t")
def test_as_a_spreadsheet_saves_it(quoting, separator):
    saved = io.StringIO()
    for row in csv.reader(INTERVALS.replace(",umask", "|umask").splitlines()):
        cells = [re.sub(r"\.00$", "", cell.replace("|", ",")) for cell in row]
        csv.writer(saved, quoting=quoting, delimiter=separator).writerow(
            cells + [""] * (8 - len(cells)))
    columns = "time", "event", "value", "coverage", "status"
    assert convert(saved.getvalue(), *columns) == convert(INTERVALS, *columns)


@pytest.mark.parametrize("line", ['"1,234",,cs,9,100,,', "1,234;;cs;9;100;;",
                                  '5,,cs,"1,234,567",100,,', "5,,cs,9,10"])
def test_thousands_and_a_cut_percentage_are_refused(line):
    text = "5,,cycles,9,100.00,,\n".replace(",", ";" if ";" in line else ",") + line
    assert "input:2: " in hwtop("convert", "-", input=text, status=1).stderr


def test_as_a_dataframe_saves_it():
    assert convert("5.0,,cs,9.0,100.0,,\n", "event", "value", "coverage") == [("cs", "5", "1")]


@pytest.mark.parametrize("line", ["1.23457E+11,,cs,9,100,,", "5,,cs,1.23457E+11,100,,"])
def test_numbers_that_a_spreadsheet_shortened(line):
    assert "lost digits" in hwtop("convert", "-", input=line + "\n", status=1).stderr


def test_seconds_and_formulas_keep_their_fractions():
    Path("run").write_bytes(fmt.recording(["faults"], [[1234]], length=250_000_000))
    items = "faults,duration_time,part=faults/1000"
    text = hwtop("convert", "--totals", "-x,", "-e", items, "run").stdout
    assert [float(line.split(",")[0]) for line in text.splitlines()] == [1234, 0.25e9, 1.234]
    assert [row["value"] for row in tsv(hwtop("convert", "-", input=text).stdout)] == [
        "1234", "250000000", ""]


def test_seconds_with_nine_decimals_are_read_back_as_the_duration():
    Path("run").write_bytes(fmt.recording(["faults"], [[7]], length=123_456_789))
    text = hwtop("convert", "--totals", "-x,", "-e", "duration_time,faults", "run").stdout
    assert convert(text, "time", "value") == [("0.123456", "123456789"), ("0.123456", "7")]


def test_threads_are_not_written_again_as_their_process():
    hwtop("stat", "--per-thread", "--per-process", "-e", "faults", "--record", "run", "--", "true")
    total = tsv(hwtop("convert", "--totals", "run").stdout)[0]["value"]
    assert convert(hwtop("convert", "--totals", "-x,", "run").stdout, "value")[0] == (total,)


@pytest.mark.parametrize("line", [
    '"1,234",,cs,9,100,,', '5,,cs,"1,234,567",100,,',
    '"1,500.25",msec,task-clock,"1,500,250,000",100.00,,',
    "1.500,25;msec;task-clock;1.500.250.000;100,00;;", "5;;cs;1\u00a0500\u00a0250;100,00;;",
    "4 000 000\t\tcycles\t1 500\t100,00\t\t"])
def test_grouped_thousands_are_named_as_the_cause(line):
    assert "grouped thousands" in hwtop("convert", "-", input=line + "\n", status=1).stderr


@pytest.mark.parametrize("title", ["My report,,,,,,", "2024 results,,,,,,"])
def test_a_title_row_is_passed_over(title):
    assert convert(f"{title}\n,,,,,,\n5,,cs,9,100.00,,\n", "event", "value") == [("cs", "5")]


def test_a_count_that_lost_its_other_cells_is_no_title():
    message = hwtop("convert", "-", input="77,,,,,,\n5,,cs,9,100.00,,\n", status=1).stderr
    assert "input:1: " in message and "thousands" not in message
