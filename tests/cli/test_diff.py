"""hwtop diff."""

import itertools
import math
import random
import statistics
from pathlib import Path

import pytest
import recording_format as fmt
from harness import hwtop, tsv, workload

HEADER = "time\tscope\tid\tname\tevent\tvalue\tunit\trate\tcoverage\tstatus\tdomain\tphase"


def diff(a, b, *args, status=0):
    for name, content in (("a", a), ("b", b)):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return hwtop("diff", "a", "b", *args, status=status)


def only(done):
    row, = tsv(done.stdout)
    return row


def log(*counts, name="bench"):
    return "".join(f": {name} out\nwork {count}\n" for count in counts)


def simulated(**counts):
    return f"events: {' '.join(counts)}\nfn=f\n1 {' '.join(map(str, counts.values()))}\n"


def repeated(mean, deviation, runs, event="work"):
    return (f"{HEADER}\tstddev\truns\n"
            f"1.0\ttotal\t\t\t{event}\t{mean}\t\t1\t1\texact\tukh\t\t{deviation}\t{runs}\n")


def intervals(counts):
    return fmt.recording(["work"], [[count] for count in counts])


def test_runs_by_welchs_test():
    a, b = [100, 104, 96, 102, 98], [110, 111, 109]
    row = only(diff(log(*a), log(*b)))
    errors = [statistics.stdev(runs) / math.sqrt(len(runs)) for runs in (a, b)]
    assert [float(row["a_error"]), float(row["b_error"])] == pytest.approx(errors, rel=0.03)
    # Welch and Satterthwaite give 5.2 degrees of freedom.
    assert float(row["noise_percent"]) == pytest.approx(2.571 * math.hypot(*errors), rel=0.003)
    assert (row["phase"], row["change_percent"], row["verdict"]) == ("bench", "10", "higher")
    assert only(diff(log(*a), log(99, 105, 103)))["verdict"] == "within noise"


@pytest.mark.parametrize("runs, t", [(2, 4.303), (6, 2.228), (16, 2.042), (61, 1.980)])
def test_the_spread_of_stat_r(runs, t):
    row = only(diff(repeated(100, 5, runs), repeated(101, 5, runs)))
    assert float(row["noise_percent"]) == pytest.approx(t * 5 * math.sqrt(2 / runs), rel=0.004)


def test_noise_is_called_a_change_one_time_in_twenty():
    rng = random.Random(1)
    a, b = ("".join(log(*(round(rng.gauss(10000, spread)) for _ in range(runs)), name=f"b{i}")
                    for i in range(2000)) for spread, runs in ((100, 6), (300, 40)))
    verdicts = [row["verdict"] for row in tsv(diff(a, b).stdout)]
    assert 0.025 < (verdicts.count("higher") + verdicts.count("lower")) / 2000 < 0.065


def test_intervals_that_drift_are_not_taken_as_independent():
    def drifting(seed):
        rng = random.Random(seed)
        steps = (rng.gauss(0, 100) for _ in range(2000))
        levels = itertools.accumulate(steps, lambda level, step: 0.95 * level + step)
        return intervals(round(10000 + level) for level in levels)
    verdicts = [only(diff(drifting(seed), drifting(-seed - 100), "--rates"))["verdict"]
                for seed in range(20)]
    assert verdicts.count("within noise") >= 17


def test_the_variance_of_perf_stat_r():
    text = "{},,cycles,1.00%,9,100.00,,\n2000000,,instructions,0.00%,9,100.00,,\n"
    rows = {row["event"]: row for row in tsv(diff(text.format(10**6), text.format(1010000)).stdout)}
    assert (rows["cycles"]["a_error"], rows["cycles"]["verdict"]) == ("10000", "within noise")
    assert (rows["ipc"]["a_error"], rows["instructions"]["verdict"]) == ("0.02", "same")


def test_appended_perf_runs():
    def runs(*counts):
        return "".join(f"# started on Monday\n\n{count},,work,9,100.00,,\n" for count in counts)
    row = only(diff(runs(10, 11, 12), runs(20, 21, 22)))
    assert (row["a"], row["b"], row["verdict"]) == ("11", "21", "higher")


@pytest.mark.parametrize("a, b, verdict", [
    ([100, 101, 99, 100], [120, 121, 119, 120], "higher"),
    ([100, 110, 90, 100], [105, 95, 110, 100], "too little data"),
    ([100, 101, 99], [120, 121, 119], "too little data"),
    ([1000, 0, 0, 0], [2000, 0, 0, 0], "too little data"),
    ([100, 101, 99, 100], [100, 101, 99, 100, 100], "too little data"),
])
def test_totals_over_intervals(a, b, verdict):
    row = only(diff(intervals(a), intervals(b)))
    assert (int(row["a"]), int(row["b"]), row["verdict"]) == (sum(a), sum(b), verdict)
    rows = [hwtop("convert", name).stdout for name in "ab"]
    assert only(diff(*rows)) == row


def test_rates_of_runs_of_unequal_length():
    a, b = intervals([100, 101, 99, 100]), intervals([89, 91] * 4)
    assert "--rates" in diff(a, b).stderr
    row = only(diff(a, b, "--rates"))
    assert (row["a"], row["b"], row["unit"], row["verdict"]) == ("100", "90", "/s", "lower")
    diff(log(1), log(2), "--rates", status=1)


def test_a_ratio_is_that_of_the_sums():
    data = fmt.recording(["CPU_CYCLES", "INST_RETIRED"], [[100, 400], [900, 600]])
    assert only(diff(data, data, "-e", "ipc"))["a"] == "1"


def test_by_phase():
    trace = "a\nb\nc\nd\ne\n192\n69\n9\nI\t9\t5\t1\t10\nG\t18\t{}\t1\t10\nend 1 1\n"
    rows = tsv(diff(trace.format(2), trace.format(3), "--per-phase", "-e", "ipc").stdout)
    assert [(row["phase"], row["change_percent"]) for row in rows] == [
        ("interval", "0"), ("gc", "50")]
    totals = hwtop("convert", "--per-phase", "a").stdout
    assert "--per-phase" in diff(totals, totals, status=1).stderr
    assert len(tsv(diff(totals, totals, "--per-phase", "-e", "ipc").stdout)) == 2


def test_simulated_counts_have_no_noise():
    row = only(diff(simulated(Ir=10**9), simulated(Ir=10**9 + 1)))
    assert (row["change_percent"], row["noise_percent"], row["verdict"]) == ("1e-07", "0", "higher")


@pytest.mark.parametrize("a, b, said", [
    (simulated(Ir=100), simulated(Ir=105), None),
    (simulated(Ir=100), simulated(Ir=50), None),
    (simulated(Ir=100, I1mr=2), simulated(Ir=50, I1mr=2), None),
    (simulated(Ir=100), simulated(Ir=106), "Ir rose by 6 %"),
    (simulated(Ir=0), simulated(Ir=1), "rose from 0"),
    (simulated(Ir=100, Bc=1), simulated(Ir=100), "Bc cannot be checked: it is only in A"),
    ("100,,x,9,100.00,,\n", "110,,x,9,100.00,,\n", "from 100 to 110, with too little data"),
    ("<not supported>,,cycles,0,100.00,,\n", "<not supported>,,cycles,0,100.00,,\n", "unsupported"),
    ("5,,cs,9,100.00,,\n", "<not counted>,,cs,0,0.00,,\n", "starved in B"),
    (intervals([5, 5]), intervals([5, 5])[:-9], "b is incomplete"),
    (simulated(work=100), repeated(100, 0, 2), "simulated in one file"),
    (repeated(100, 0, 2), repeated(90, 0, 2).replace("ukh", "u"), "other domains"),
    (repeated(100, 0, 2), HEADER + "\n", "no counts"),
], ids=range(13))
def test_the_gate(a, b, said):
    assert (said or "") in diff(a, b, "--fail-above", "5", status=1 if said else 0).stderr


def test_the_gate_passes_a_rise_within_noise():
    done = diff(repeated(100, 30, 3), repeated(110, 30, 3), "--fail-above", 5)
    assert "rose by 10 %, from 100 to 110, but that is within its noise" in done.stderr
    diff(repeated(100, 1, 3), repeated(110, 1, 3), "--fail-above", 5, status=1)


def test_the_gate_passes_over_what_neither_file_could_count():
    both = "5,,cs,9,100.00,,\n<not supported>,,cycles,0,100.00,,\n"
    for text in both, hwtop("convert", "-", input=both).stdout:
        assert "cycles is not checked" in diff(text, text, "--fail-above", 5).stderr
        done = diff(text, text, "--fail-above", 5, "-e", "cs,cycles", status=1)
        assert "cycles cannot be checked: it is unsupported in both" in done.stderr


def test_the_gate_takes_ratios_when_named():
    a, b = simulated(Ir=100, I1mr=2), simulated(Ir=50, I1mr=2)
    done = diff(a, b, "--fail-above", "5%", "-e", "l1i_miss_rate", status=1)
    assert "rose by 100 %" in done.stderr
    diff(a, b, "--fail-above", "much", status=2)


def test_rows_as_a_spreadsheet_saves_them():
    clean = repeated(100.5, 2.5, 4)
    saved = "\ufeff" + clean.replace("\t", ";").replace(".", ",").replace("\n", "\r\n")
    assert only(diff(clean, saved.replace("work", '"WORK"'))) == only(diff(clean, clean))
    assert "b:2: " in diff(clean, clean[:clean.index("exact")], status=1).stderr
    assert "is no scope" in diff(clean, clean.replace("total", "total."), status=1).stderr
    assert "lost digits" in diff(clean, repeated("1.23457E+11", 2, 4), status=1).stderr
    assert "no row 'ipc'" in diff(clean, clean, "-e", "ipc", status=2).stderr


@pytest.mark.parametrize("time, value, number", [
    ("1.5", '"13,345"', 13345), ("1.5", '"1,013,345.5"', 1013346), ("1.5", "13.345", 13.345),
    ("1,5", "13.345", 13345), ("1,5", "1.013.345", 1013345), ("1,5", "0,345", 0.345),
    ("1", "1,013,345", 1013345), ("1", "13,34", 13.34), ("1", "13.345", 13.345),
    ("1", '"13,345"', "without grouping"), ("1.5", "13,34", "no exact number"),
    ("1.5", "1,3,345", "no exact number"), ("31.046", "133.456", "without grouping")])
def test_grouped_thousands(time, value, number):
    text = repeated(value, 0, 2).replace("1.0\t", f"{time}\t")
    if isinstance(number, str):
        assert number in diff(text, text, status=1).stderr
    else:
        assert float(only(diff(text, text))["a"]) == number


@pytest.mark.parametrize("line", ['"13,345",,cs,9,100.00,,', "13.345;;cs;9;100,00;;",
                                  "13.000;;cs;9;100,00;;"])
def test_grouped_thousands_in_perfs_columns_are_refused(line):
    diff(f"{line}\n", f"{line}\n", status=1)


def test_modifiers_that_differ_in_case_are_two_rows():
    data = fmt.recording(["cycles:h", "cycles:H"], [[1, 20]])
    Path("a").write_bytes(data)
    for file in data, hwtop("convert", "a").stdout, "1,,cycles:h,9,100,,\n20,,cycles:H,9,100,,\n":
        assert [row["a"] for row in tsv(diff(file, file).stdout)] == ["1", "20"]
        assert only(diff(file, file, "-e", "CYCLES:H"))["a"] == "20"
        assert only(diff(file, file, "-e", "CYCLES:h"))["a"] == "1"


def test_real_runs():
    for name, pages in (("a", 1000), ("b", 2000)):
        hwtop("stat", "-r", 3, "-e", "page-faults", "-o", name,
              "--", workload("touch_pages"), pages)
    row = only(hwtop("diff", "a", "b", "--fail-above", 50, status=1))
    assert float(row["b"]) - float(row["a"]) == pytest.approx(1000, abs=20)
    assert row["verdict"] == "higher"


@pytest.mark.parametrize("rows, rates", [
    ([(1, 10, 10, "a"), (1, 0, "", "b"), (2, 10, 10, "a"), (4, 60, 30, "b")], [10, 30]),
    ([(1, 10, 10, "a"), (3, 60, 20, "b"), (3, 90, 30, "c"), (2, 80, 40, "d")], [10, 20, 30, 40]),
    ([(0.009, 9, 1000, "a"), (1, 20, 20, "b")], [1000, 20]),
], ids=["intervals", "totals", "totals after a short one"])
def test_the_rate_of_a_phase_is_over_its_own_length(rows, rates):
    text = HEADER + "\n" + "".join(
        f"{time:.6f}\ttotal\t\t\twork\t{value}\t\t{rate}\t1\texact\tukh\t{phase}\n"
        for time, value, rate, phase in rows)
    found = tsv(diff(text, text, "--per-phase", "--rates").stdout)
    assert [float(row["a"]) for row in found] == rates
