"""perf.data files of the real perf record, against known counts and perf report."""

import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, hwtop, tsv, workload

pytestmark = pytest.mark.skipif(not shutil.which("perf") or os.geteuid() != 0,
                                reason="needs perf and root")
SOURCE = f"""
#include "{ROOT}/tests/workloads/workload.h"
#define APART __attribute__((noipa, flatten))
APART void touch(int pages) {{ workload_touch_pages(pages); }}
APART void first(void) {{ touch(30); __asm__(""); }}
APART void second(void) {{ touch(MORE); __asm__(""); }}
int main(void) {{ first(); second(); }}
"""
FAULTS = ["-e", "faults:u", "-c", "1", "-m", "1024"]


@pytest.fixture(autouse=True)
def home_for_perfs_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def build(*flags, more=10):
    subprocess.run(["gcc", "-D_GNU_SOURCE", f"-DMORE={more}", "-O1", "-xc", "-", "-o", "program",
                    *flags], input=SOURCE, text=True, check=True)


def perf(*args):
    return subprocess.run(["perf", *map(str, args)], check=True, capture_output=True).stdout


def record(*options, name="perf.data", command=("./program",)):
    perf("record", "--no-bpf-event", "-o", name, *options, "--", *command)


def stream(*options):
    return perf("record", "--no-bpf-event", "-o", "-", *options, "--", "./program")


def own_samples(*args):
    return {row["symbol"]: int(row["samples"])
            for row in tsv(hwtop("convert", "--profile", *args).stdout)}


@pytest.mark.parametrize("options, flags", [(["-g"], ["-fno-omit-frame-pointer"]),
                                            (["--call-graph", "dwarf"], ["-fomit-frame-pointer"])])
def test_callers(options, flags):
    build(*flags)
    record(*FAULTS, *options)
    folded = hwtop("convert", "--format", "folded", "perf.data").stdout
    assert sorted(re.findall(r"main;(\w+);touch (\d+)", folded)) == [("first", "30"),
                                                                     ("second", "10")]
    assert own_samples("perf.data")["touch"] == 40


def test_callers_that_frame_pointers_pass_over_are_marked():
    bare = '__attribute__((optimize("omit-frame-pointer")))'
    subprocess.run(["gcc", "-O0", "-xc", "-", "-o", "program"], check=True, text=True, input=f"""
        char pages[3][1 << 16];
        {bare} void bare(void) {{ pages[1][0] = 1; }}
        void kept(void) {{ pages[2][0] = 1; bare(); }}
        int main(void) {{ kept(); }}""")
    record(*FAULTS, "-g")
    folded = hwtop("convert", "--format", "folded", "perf.data").stdout
    assert sorted(re.findall(r";main;(.*) 1", folded)) == ["[cut stack];bare", "kept"]
    # Where the C library keeps no frame pointer, the chain ends in it.
    assert set(re.findall(r"^([^;]*);.*main;", folded, re.MULTILINE)) <= {"[cut stack]", "_start"}


def kernel_addresses():
    """By name, for the kernel's own functions, unless one of their names is another's too."""
    lines = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    uses = Counter(line[2] for line in lines)
    unclear = {address for address, _, name, *module in lines if module or uses[name] > 1}
    return {name: address for address, _, name, *_ in lines if address not in unclear}


def test_shares_agree_with_perf_report_in_the_kernel_too():
    record("-e", "cpu-clock", "-c", 100000, command=[
        "sh", "-c", f"{workload('split')} 20 100000 200; {workload('split')} 10"])
    report = perf("report", "--stdio", "-q", "-F", "sample,sym", "--sort", "sym").decode()
    # Each tool gives a function by any one of its names, so the kernel's go by their addresses.
    addresses = kernel_addresses()
    ours, theirs = Counter(), Counter()
    for count, domain, name in re.findall(r"^ *(\d+) +\[(.)\] (\S+)", report, re.M):
        theirs[addresses.get(name) if domain == "k" else name] += int(count)
    for row in tsv(hwtop("convert", "--profile", "perf.data").stdout):
        name = row["symbol"]
        ours[addresses.get(name) if row["object"] == "[kernel]" else name] += int(row["samples"])
    in_kernel = theirs.keys() & addresses.values()
    assert in_kernel
    for function in "three_quarters", "one_quarter", *in_kernel:
        assert ours[function] == theirs[function] > 0, function
    total = tsv(hwtop("convert", "--totals", "perf.data").stdout)[0]
    assert (int(total["value"]), total["status"]) == (100000 * sum(theirs.values()), "scaled")


def test_a_program_that_was_built_anew_is_found_in_perfs_cache_and_diff_names_the_change():
    for name, more in ("old.data", 10), ("new.data", 50):
        build(more=more)
        record(*FAULTS, name=name)
    first = tsv(hwtop("diff", "--profile", "old.data", "new.data").stdout)[0]
    assert (first["symbol"], first["a"], first["b"]) == ("touch", "40", "80")
    shutil.rmtree(".debug")
    assert "touch" not in own_samples("old.data") and own_samples("new.data")["touch"] == 80


def test_several_events():
    build()
    record("-e", "cpu-clock", *FAULTS[:2], "-c", 1000000, "-e", "minor-faults/period=1/u")
    done = hwtop("report", "perf.data")
    assert "cpu-clock, faults:u, minor-faults:u" in done.stderr
    assert own_samples("-e", "minor-faults", "perf.data")["touch"] == 40
    assert "only of cpu-clock" in hwtop("report", "-e", "cs", "perf.data", status=1).stderr


def test_what_perf_writes_to_a_pipe():
    build()
    Path("piped").write_bytes(stream("-e", "minor-faults:u", *FAULTS, "--call-graph", "dwarf,2048"))
    assert own_samples("-e", "faults", "piped")["touch"] == 40
    with subprocess.Popen(["cat", "piped"], stdout=subprocess.PIPE) as cat:
        folded = hwtop("convert", "--format", "folded", "-", stdin=cat.stdout).stdout
    assert "main;first;touch 30\n" in folded


def test_other_kinds_are_refused_by_name():
    build()
    record(*FAULTS)
    whole = Path("perf.data").read_bytes()
    compressed = bytearray(whole)
    compressed[72 + 3] |= 8
    # What follows the records grows with the machine, and most of it is never read.
    start, size = struct.unpack_from("=QQ", whole, 40)
    counts = perf("stat", "-e", "faults", "record", "-o", "-", "./program")
    for content, words in [(counts, "perf stat record"), (stream(*FAULTS)[:200], "cut short"),
                           (whole[7::-1] + whole[8:], "byte order"), (compressed, "compressed"),
                           (whole[:48] + bytes(8) + whole[56:], "did not finish"),
                           (whole[:start + size // 2], "cut short"),
                           (whole[:start + size], "cut short")]:
        Path("other").write_bytes(content)
        assert words in hwtop("report", "other", status=1).stderr
    Path("folder").mkdir()
    Path("folder/data").write_bytes(whole)
    assert "give its file 'data'" in hwtop("report", "folder", status=1).stderr


@pytest.mark.parametrize("path", ["perf.data", "-"])
def test_damage_gives_a_message_or_a_profile(path):
    build()
    piped = perf("record", "--no-bpf-event", "-o", path, *FAULTS, "--call-graph", "dwarf,512",
                 "./program")
    whole = piped or Path(path).read_bytes()
    chance = random.Random(1)
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(chance.choice([1, 30])):
            damaged[chance.randrange(8, len(whole))] = chance.choice([0, 1, 128, 255])
        Path("damaged").write_bytes(damaged)
        done = hwtop("convert", "-g", "damaged", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "damaged" in done.stderr)
