"""Profiles on the command line, and their exports as their real consumers read them."""

import os
import pty
import re
import shutil
import subprocess
import termios
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import HWTOP, ROOT, hwtop, tsv, workload
from sampling import hot, needs_samples, samples

pytestmark = needs_samples
SPLIT = workload("split")
# 45 page faults under three_quarters, and 15 under one_quarter: so few that a ring holds all of
# their stacks, however late it is read.
WORK = (1, 1, 15)
FAULTS = ("-e", "page-faults:u")
LEAF = "workload_touch_pages"  # inlined into work, which is inlined into both
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SVG = "{http://www.w3.org/2000/svg}"

HOSTILE = b'a;b 7\nforged;line 9\x1b[2J\xff\xef\xbf\xbf]]></text><script>alert("&")</script> 12'
ESCAPED = r'a;b 7\nforged;line 9\x1b[2J\xff' '\uffff' r']]></text><script>alert("&")</script> 12'


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


def export(kind, *args, program=SPLIT):
    hwtop("hot", *FAULTS, "--format", kind, "-o", "out", *args, "--", program, *WORK)
    return Path("out")


def hostile_program():
    """split, with HOSTILE in place of three_quarters."""
    subprocess.run([b"objcopy", b"--strip-debug", b"--redefine-sym=three_quarters=" + HOSTILE,
                    bytes(SPLIT), b"hostile"], check=True)
    return "./hostile"


def folded(path):
    lines = [line.rpartition(" ") for line in path.read_text().split("\n")[:-1]]
    stacks = {tuple(stack.split(";")): int(count) for stack, _, count in lines}
    assert len(stacks) == len(lines)
    return stacks


def source_line(file, text):
    lines = (ROOT / "tests/workloads" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_stacks_give_totals():
    listed = hot("-g", *FAULTS, "--", SPLIT, *WORK)
    rows = {row["symbol"]: row for row in listed}
    whole = sum(int(row["samples"]) for row in listed)
    assert list(rows[LEAF]) == ["share", "samples", "symbol", "object", "total"]
    assert [round(float(rows[name]["total"]) * whole)
            for name in ("three_quarters", "one_quarter", "work")] == [45, 15, 60]
    assert rows["three_quarters"]["share"] == "0" and rows[LEAF]["samples"] == "60"


def test_the_table_for_people_names_the_main_callers():
    lines = export("table", "-g").read_text().splitlines()
    assert lines[0].split() == ["own", "total", "samples", "object", "symbol"]
    assert lines[1].split()[4:] == ["60", "split", LEAF]
    assert lines[2].split() == lines[1].split()[:2] + ["from", "work"]


def test_each_caller_has_its_part():
    Path("two.c").write_text("""
        #include <sys/mman.h>
        __attribute__((noinline)) void fill(int pages) {
            volatile char *at = mmap(0, pages * 65536L, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise((char *)at, pages * 65536L, MADV_NOHUGEPAGE);
            while (pages--) at[pages * 65536L] = 1;
        }
        void big(void) { fill(45); }
        void small(void) { fill(15); }
        int main(void) { big(); small(); }""")
    run("cc", "two.c", "-o", "two")
    lines = export("table", "-g", program="./two").read_text().splitlines()
    own = float(lines[1].split()[0])
    for line, part, caller in zip(lines[2:], (0.75, 0.25), ("big", "small")):
        assert line.split()[1:6] == ["%", "from", caller, "<", "main"]
        assert float(line.split()[0]) == pytest.approx(own * part, abs=0.11)


@pytest.mark.parametrize("key, columns, people", [
    ("line", ["file", "line"], ["object", "line", "symbol"]),
    ("address", ["file", "line", "address"], ["object", "address", "line", "symbol"]),
    ("Object", [], ["object"]),
    ("thread", ["pid", "tid", "name"], ["pid", "tid", "name"]),
    ("name", ["name"], ["name"]),
])
def test_each_key_has_its_columns(key, columns, people):
    rows = tsv(export("tsv", "--by", key).read_text())
    assert list(rows[0]) == ["share", "samples", "symbol", "object", *columns]
    assert int(rows[0]["samples"]) >= (45 if key == "address" else 60)
    header, first = export("table", "--by", key).read_text().splitlines()[:2]
    assert header.split() == ["share", "samples", *people]
    assert len(first.split()) == 3 + len(people) and "split" in first


def test_a_period_by_its_letter():
    rows = hot(*FAULTS, "-c", 1, "--", SPLIT, *WORK)
    assert samples(rows, "three_quarters") == 45


def test_a_frequency_sets_what_a_sample_weighs():
    hwtop("hot", "-e", "cpu-clock", "-F", 250, "--format", "folded", "-o", "out", "--", SPLIT, 100)
    counts = folded(Path("out")).values()
    assert counts and all(count % 4_000_000 == 0 for count in counts)
    assert "max_sample_rate allows no more" in hwtop("hot", "-F", 10**12, "-e", "cs", "--",
                                                     "true").stderr


def test_folded_stacks_start_at_the_root():
    ours = {stack[stack.index("main"):]: count for stack, count in folded(export("folded")).items()
            if stack[-1] == LEAF and stack[0] == "_start"}
    assert ours == {("main", "three_quarters", "work", LEAF): 45,
                    ("main", "one_quarter", "work", LEAF): 15}


def test_threads_are_the_roots_by_name():
    shutil.copy(SPLIT, "#a;b\n 1")
    assert {stack[0] for stack in folded(export("folded", "--by", "name", program="./#a;b\n 1"))
            } == {r"\x23a\x3bb\n\x201"}


@pytest.mark.skipif(not FLAMEGRAPH.exists(), reason="needs flamegraph.pl")
def test_flamegraph_pl_sees_a_hostile_symbol_as_one_frame():
    path = export("folded", program=hostile_program())
    name = ESCAPED.replace(";", r"\x3b").replace(" 12", r"\x2012")
    assert [count for stack, count in folded(path).items() if stack[-2:] == ("main", name)] == [45]
    done = subprocess.run(["perl", FLAMEGRAPH, path], capture_output=True, text=True, check=True)
    titles = re.findall(r"<title>(.*) \(([\d,]+) samples", done.stdout)
    assert not done.stderr and ("one_quarter", "15") in titles
    assert [count for title, count in titles if "forged" in title] == ["45"]
    assert ("all", f"{sum(folded(path).values()):,}") in titles


def pprof(*args):
    return run("go", "tool", "pprof", "-symbolize=none", *args)


@needs("go")
def test_pprof_reads_stacks_lines_inlined_frames_and_labels():
    raw = pprof("-raw", export("pprof"))
    assert "\nsamples/count page-faults:u/count[dflt]\n" in raw and "\nPeriod: 1\n" in raw
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", SPLIT))[1]
    assert re.search(rf"Mappings\n1: \S+ {re.escape(str(SPLIT.resolve()))} {build_id} ", raw)
    location = re.search(rf"(\d+): (0x\w+) M=1 {LEAF} \S+/workload.h:\d+ .*\n"
                         rf" +work \S+/split.c:{source_line('split.c', LEAF)} .*\n"
                         rf" +three_quarters \S+/split.c:{source_line('split.c', 'work(3')} ", raw)
    assert re.search(rf"\n +45 +45: {location[1]} [\d ]+\n +thread:\[split\]\n"
                     r" +pid:\[(\d+)\] tid:\[\1\]", raw)
    assert "three_quarters" in run("addr2line", "-fie", SPLIT, location[2]).split()
    top = run("go", "tool", "pprof", "-top", "-tagfocus=thread=split", "out")
    assert re.search(r"\n +0 +0% +\S+ +15 +\S+ +one_quarter\n", top)


@needs("go")
def test_pprof_gets_units_and_keeps_a_hostile_symbol_whole():
    assert f" M=1 {ESCAPED} :0 " in pprof("-raw", export("pprof", program=hostile_program()))
    hwtop("hot", "-e", "cpu-clock", "--format", "pprof", "-o", "out", "--", SPLIT, 10)
    assert " cpu-clock/nanoseconds[dflt]" in pprof("-raw", "out")


CALLGRIND = """# callgrind format
events: Ir Dr Dw
ob=/bin/demo
fl=demo.c
fn=parse
1 600 20 3
fn=print
2 400 10 0
"""


@needs("go")
def test_pprof_gets_every_event_of_a_file():
    Path("run").write_text(CALLGRIND)
    said = hwtop("convert", "--format", "pprof", "-o", "out", "run").stderr
    assert "no whole stacks" in said
    for event, counts in {"Ir": ["600", "400"], "Dr": ["20", "10"], "Dw": ["3"]}.items():
        top = pprof("-top", f"-sample_index={event}", "out")
        assert re.findall(r"\n +(\d+) .* (?:parse|print)", top) == counts


def test_pprof_is_refused_where_it_would_be_garbled():
    assert "give -o FILE" in hwtop("hot", "--format", "pprof", "--", "touch", "ran",
                                   status=2).stderr
    Path("run").write_text(CALLGRIND)
    leader, follower = pty.openpty()
    done = subprocess.run([HWTOP, "convert", "--format", "pprof", "run"], stdout=follower,
                          stderr=subprocess.PIPE, text=True, check=False)
    os.close(leader)
    os.close(follower)
    assert done.returncode == 2 and "to a terminal" in done.stderr and not Path("ran").exists()


def test_a_name_chooses_the_format_unless_one_is_given():
    Path("run").write_text(CALLGRIND)
    hwtop("convert", "-o", "x.SVG", "run")
    assert "<svg" in Path("x.SVG").read_text()
    hwtop("hot", "-e", "faults", "-o", "x.folded", "--", SPLIT, 1, 1, 10)
    assert re.search(rf";main;three_quarters;.*{LEAF} 30\n", Path("x.folded").read_text())
    hwtop("convert", "-g", "--format", "tsv", "-o", "x.SVG", "run")
    assert tsv(Path("x.SVG").read_text())[0]["symbol"] == "parse"


def test_a_long_object_leaves_a_terminal_room_for_the_symbol():
    Path("run").write_text(CALLGRIND.replace("demo", "l" * 70))
    leader, follower = pty.openpty()
    termios.tcsetwinsize(follower, (24, 80))
    subprocess.run([HWTOP, "convert", "-g", "run"], stdout=follower, check=True)
    os.close(follower)
    with open(leader, encoding="utf-8") as terminal:
        lines = [terminal.readline() for _ in range(2)]
    assert lines[1].split()[-2:] == ["l" * 13 + "...", "parse"]


def flame(path):
    """Each frame's label, with its caller's index, its left edge and width, and its title."""
    root = ElementTree.parse(path).getroot()
    assert len(list(root.iter(SVG + "script"))) == 1
    return [(frame.find(SVG + "text").text, int(frame.get("data-caller")),
             float(frame.get("x")[:-1]), float(frame.get("width")[:-1]),
             frame.find(SVG + "title").text) for frame in root.find(SVG + "g")]


def test_a_flame_graph_has_each_frame_within_its_caller():
    frames = flame(export("svg"))
    named = {frame[0]: frame for frame in frames}
    large, small = named["three_quarters"], named["one_quarter"]
    assert large[4].startswith("three_quarters (45, ") and large[4].endswith(" %) in split")
    assert frames[large[1]][0] == "main" and frames[0][:4] == ("all", 0, 0, 100)
    assert large[3] == pytest.approx(3 * small[3], abs=1e-4)
    assert small[2] + small[3] <= large[2] + 1e-4
    for _, caller, left, width, _ in frames:
        assert frames[caller][2] <= left and left + width <= sum(frames[caller][2:4]) + 1e-4
    assert not re.search(r"href|src=|url\(|@import", Path("out").read_text())


@needs("rsvg-convert")
def test_a_flame_graph_keeps_a_hostile_symbol_as_text_and_renders():
    path = export("svg", program=hostile_program())
    assert ESCAPED.replace("\uffff", r"\xef\xbf\xbf") in [frame[0] for frame in flame(path)]
    run("rsvg-convert", path, "-o", "out.png")
    assert int.from_bytes(Path("out.png").read_bytes()[16:20], "big") == 1200


def test_a_profile_without_samples_is_a_valid_file():
    for kind in ("folded", "svg"):
        hwtop("hot", "-e", "alignment-faults", "--format", kind, "-o", kind, "--", "true")
    assert Path("folded").read_text() == "" and flame("svg") == []


def test_a_file_of_counts_has_no_profile():
    hwtop("stat", *FAULTS, "--record", "run", "--", "true")
    assert "run has no profile" in hwtop("convert", "-g", "run", status=1).stderr
