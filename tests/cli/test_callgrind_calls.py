"""Lines, calls and stacks from Callgrind, against known answers and callgrind_annotate."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import hwtop, tsv

needs_valgrind = pytest.mark.skipif(not all(map(shutil.which, ("valgrind", "cc", "perl"))),
                                    reason="needs Valgrind, a compiler and Perl")

# main calls f, f calls g, g calls f again; and each of two files has a function named helper.
TOY = """events: Ir Dr
positions: instr line
ob=(1) /bin/toy
fl=(1) a.c
fn=(1) main
0x100 10 5 1
cfn=(2) f
calls=1 +0x100 +10
+4 +1 80 20
cfi=(2) b.c
cfn=(3) helper
calls=1 0x500 3
+4 * 15 0
fn=(2)
0x200 20 10 2
fi=(3) inline.h
+2 -13 4
fe=(1)
cfn=(4) g
calls=1 0x300 30
+2 21 66 18
fn=(4)
0x300 30 20 8
cfn=(5) f'2
calls=1 0x200 20
* +1 46 10
fn=(5)
0x200 20 40 10
cfn=(6) helper
calls=2 0x400 40
+8 +2 6
fn=(6)
0x400 40 6
fl=(2)
fn=(3)
0x500 3 15
"""


def profile(*args):
    return tsv(hwtop("convert", "--profile", *args).stdout)


def costs(rows, *keys):
    """The own count and the total, by those columns."""
    whole = sum(int(row["samples"]) for row in rows)
    return {tuple(row[key] for key in keys):
            (int(row["samples"]), round(float(row["total"]) * whole)) for row in rows}


@pytest.mark.parametrize("copies", [1, 2])
def test_totals_count_recursion_once_also_in_merged_files(copies):
    names = [f"toy{i}" for i in range(copies)]
    for name in names:
        Path(name).write_text(TOY)
    expected = {("main", ""): (5, 100), ("f", ""): (54, 80), ("g", ""): (20, 66),
                ("helper", "a.c"): (6, 6), ("helper", "b.c"): (15, 15)}
    assert costs(profile("-g", *names), "symbol", "file") == {
        key: (copies * own, copies * total) for key, (own, total) in expected.items()}


def test_lines_and_addresses_follow_compressed_positions():
    Path("toy").write_text(TOY)
    assert costs(profile("-g", "--by", "line", "toy"), "file", "line") == {
        ("a.c", "10"): (5, 5), ("a.c", "11"): (0, 95), ("a.c", "20"): (50, 50),
        ("inline.h", "7"): (4, 4), ("a.c", "21"): (0, 66), ("a.c", "22"): (0, 6),
        ("a.c", "30"): (20, 20), ("a.c", "31"): (0, 46), ("a.c", "40"): (6, 6),
        ("b.c", "3"): (15, 15)}
    assert {row["address"]: row["samples"] for row in profile("--by", "address", "toy")} == {
        "0x100": "5", "0x200": "50", "0x202": "4", "0x300": "20", "0x400": "6", "0x500": "15"}


def ranges(*args):
    """The totals that a notice calls open, in percent."""
    return {name: (float(least), float(most)) for name, least, most in re.findall(
        r"(\S+) has (\S+) to (\S+) %", hwtop("convert", "-g", *args).stderr)}


def test_a_total_that_the_calls_leave_open_is_given_as_a_range():
    Path("toy").write_text(TOY)
    assert ranges("toy") == ranges("--by", "line", "toy") == ranges("--by", "object", "toy") == {}
    Path("flat").write_text(TOY.replace("f'2", "f"))
    assert ranges("flat") == {"f": (60, 80), "g": (20, 66)}
    assert "bounds" not in hwtop("convert", "--profile", "flat").stderr

    # f calls itself at line 2, and that call does so at line 3, which the first does too.
    Path("lines").write_text("events: Ir\nfn=f\n1 10\ncfn=f'2\ncalls=1 1\n2 60\n"
                             "cfn=f'2\ncalls=1 1\n3 30\nfn=f'2\n1 90\ncfn=f'2\ncalls=1 1\n3 20\n")
    assert ranges("lines") == {} and ranges("--by", "line", "lines") == {"f:3": (30, 50)}


def test_a_ratio_is_of_a_functions_sums():
    Path("toy").write_text(TOY)
    rows = {row["symbol"]: row for row in profile("-g", "-e", "reads=100*Dr/Ir", "toy")}
    assert (rows["g"]["reads"], rows["f"]["total_reads"], rows["main"]["total_reads"]) == (
        "40", "25", "21")


def test_stacks_come_from_names_alone():
    Path("toy").write_text(TOY)
    done = hwtop("convert", "--profile", "--format", "folded", "toy")
    assert ";" not in done.stdout and "no whole stacks" in done.stderr
    Path("named").write_text("events: Ir\nfn=main\n1 1\nfn=g'main\n1 2\nfn=f'2'g'main\n1 4\n"
                             "fn=h'f'g\n1 8\nfn=<T<'a> as U>::v'main\n1 16\n")
    assert sorted(hwtop("convert", "--profile", "--format", "folded", "named").stdout
                  .splitlines()) == ["[cut stack];g;f;h 8", "main 1", "main;<T<'a> as U>::v 16",
                                     "main;g 2", "main;g;f 4"]


@pytest.fixture(name="program")
def recursive_program():
    Path("calls.c").write_text("""
        volatile long sink;
        void spin(int n) { while (n--) sink++; }
        void odd(int n);
        void even(int n) { spin(100); if (n) odd(n - 1); }
        void odd(int n) { spin(50); if (n) even(n - 1); }
        long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int main(void) { spin(1000); even(9); sink = fib(12); return 0; }""")
    subprocess.run(["cc", "-g", "-O0", "-o", "calls", "calls.c"], check=True)
    return "./calls"


def callgrind(name, *args):
    subprocess.run(["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={name}", *args],
                   check=True)
    return name


@needs_valgrind
def test_totals_and_callers_are_those_of_callgrind_annotate(program):
    text = subprocess.run(["callgrind_annotate", "--inclusive=yes", "--tree=caller", "--auto=no",
                           "--threshold=100", callgrind("plain", program)],
                          capture_output=True, text=True, check=True).stdout.replace(",", "")
    theirs = {name: int(count) for count, name in
              re.findall(r"^ *(\d+) .*\*  \S*calls\.c:(\w+) \[", text, re.MULTILINE)}
    assert set(theirs) == {"main", "spin", "even", "odd", "fib"}
    for rows in (profile("-g", "plain"),
                 profile("-g", callgrind("cut", "--separate-callers=2", program)),
                 profile("-g", callgrind("whole", "--separate-callers=50", "--dump-instr=yes",
                                         "--collect-jumps=yes", program)),
                 tsv(hwtop("hot", "--simulate", "-g", "--", program).stderr)):
        ours = costs(rows, "symbol")
        assert {name: ours[name,][1] for name in theirs} == theirs

    whole = int(re.search(r"(\d+) .*PROGRAM TOTALS", text)[1])
    from_main = int(re.search(r"(\d+) .*< \S*calls\.c:main \(1x\).*\n(.*< .*\n)*.*\*  \S*:spin",
                              text)[1])
    table = hwtop("convert", "--profile", "-g", "--format", "table", "plain").stdout
    assert f"{100 * from_main / whole:.1f} % in total from main" in table
    path = str(Path(program).resolve())
    by_object = [costs(profile("-g", "--by", "object", name), "object")[path,]
                 for name in ("plain", "whole")]
    assert by_object[0] == by_object[1]
    for name, (least, most) in ranges("--by", "object", "plain").items():
        true, = (100 * float(row["total"]) for row in profile("-g", "--by", "object", "whole")
                 if row["object"] == name)
        assert least - 0.1 <= true <= most + 0.1
    said = hwtop("hot", "--simulate", "-g", "--by", "object", "--", program).stderr
    assert max(float(row["total"]) for row in tsv(said)) == 1 and "bounds" not in said


@needs_valgrind
def test_a_simulation_has_lines_and_whole_stacks(program):
    hwtop("hot", "--simulate", "--format", "folded", "-o", "stacks", "--", program)
    stacks = dict(re.findall(r";(main;\S*spin) (\d+)$", Path("stacks").read_text(), re.MULTILINE))
    assert len(stacks) == 11
    assert stacks["main;even;spin"] == stacks["main;even;odd;even;spin"] != stacks["main;spin"]
    rows = tsv(hwtop("hot", "--simulate", "--by", "line", "-e", "l1d_miss_rate", "--",
                     program).stderr)
    spin, = (row for row in rows if row["symbol"] == "spin")
    assert (Path(spin["file"]).name, spin["line"]) == ("calls.c", "3")
    assert float(spin["l1d_miss_rate"]) < 1
