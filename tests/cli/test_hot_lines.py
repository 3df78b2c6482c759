"""Lines and inlined functions, from each form of DWARF."""

import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from faulting import PAGES, run, split_off_symbols
from harness import hwtop, tsv, wait_until
from sampling import hot, needs_samples, sampling, waiting

pytestmark = needs_samples
SOURCE = """#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#define INLINE static inline __attribute__((always_inline))
INLINE void poke(volatile char *page) { *page = 1; }
INLINE void sweep(char *pages, int size) {
    for (int i = 0; i < 50; i++)
        poke(pages + i * size);
}
__attribute__((noinline)) void work(char *pages, int size) {
    sweep(pages, size);
}
int main(int count, char **words) {
    char *pages = (char *)mmap(0, 50 * getpagesize(), 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count > 1) { puts("ready"); fflush(stdout); getchar(); }
    work(pages, getpagesize());
    if (count > 1) { puts("done"); fflush(stdout); pause(); }
}
"""
FRAMES = ["main (p.c:16)", "work (p.c:11)", "sweep (p.c:8)", "poke (p.c:5)"]


def build(*flags, source=SOURCE):
    Path("p.c").write_text(source)
    run("gcc", "-O1", "-g", *flags, "p.c", "-o", "program")


def frames(count=len(FRAMES)):
    """The innermost frames of the stack that takes the faults."""
    text = hwtop("hot", "-e", "faults", "--by", "line", "--format", "folded", "--",
                 "./program").stderr
    [stack] = re.findall(rf"^(.*work.*) {PAGES}$", text, re.MULTILINE)
    return stack.split(";")[-count:]


def busiest(*args):
    [row] = (row for row in hot("-e", "faults", *args, "--", "./program")
             if row["object"].endswith("/program") and int(row["samples"]) >= PAGES)
    return row


@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-4", "-gdwarf-2", "-gz", "-gz=zlib-gnu",
                                   "-no-pie", "-flto", "-ffunction-sections -Wl,--gc-sections"])
def test_each_form_of_dwarf(flags):
    build(*flags.split())
    assert frames() == FRAMES


def test_the_row_of_a_line_is_as_addr2line_has_it():
    build("-gdwarf-4")
    row = busiest("--by", "line")
    assert (row["symbol"], row["file"], row["line"]) == ("poke", str(Path("p.c").resolve()), "5")
    words = run("addr2line", "-fise", "program", busiest("--by", "address")["address"]).split()
    assert [f"{name} ({line})" for name, line in zip(words[::2], words[1::2])] == FRAMES[:0:-1]


@pytest.mark.parametrize("name_size", [1, 5000], ids=["short", "too long for one answer"])
def test_lines_that_are_read_together_keep_their_own_samples(name_size):
    """Line n takes n % 3 + 1 faults, in a function of its own that is inlined."""
    names = {line: f"f{line}{'x' * name_size}" for line in range(3, 153)}
    build("-w", source="\n".join([
        "#include <sys/mman.h>", "static volatile char *page;",
        *(f"static inline __attribute__((always_inline)) void {name}(void) "
          f"{{ for (int i = 0; i <= {line % 3}; i++) *(page += 65536) = 1; }}"
          for line, name in names.items()),
        "int main(void) { page = mmap(0, 32 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);",
        "madvise(page, 32 << 20, MADV_NOHUGEPAGE);",
        *(f"{name}();" for name in names.values()), "}"]))
    rows = hot("-g", "-e", "faults", "--by", "line", "--", "./program")
    assert {(row["symbol"], int(row["line"]), int(row["samples"])) for row in rows
            if row["symbol"] in names.values()} == {
        (name, line, line % 3 + 1) for line, name in names.items()}


def test_without_lines_inlined_code_counts_for_its_caller():
    build()
    assert busiest()["symbol"] == "work"


def test_units_without_a_list_of_their_addresses():
    build()
    run("objcopy", "--remove-section=.debug_aranges", "program")
    assert frames() == FRAMES


def test_a_separate_debug_file():
    build("-gz")
    split_off_symbols("program", ".debug/program.debug")
    run("objcopy", "--add-gnu-debuglink=.debug/program.debug", "program")
    assert frames() == FRAMES


@pytest.mark.skipif(not shutil.which("dwz"), reason="needs dwz")
def test_what_dwz_has_moved_to_a_shared_file():
    build()
    shutil.copy("program", "other")
    run("dwz", "-m", "shared.debug", "-r", "program", "other")
    assert frames() == FRAMES
    os.remove("shared.debug")
    os.mkfifo("shared.debug")
    assert frames(1)[0].endswith(":5)")


def test_split_dwarf_has_lines_and_its_file_is_not_opened():
    build("-gsplit-dwarf")
    [split] = Path().glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    assert frames(2) == ["main (p.c:16)", "work (p.c:5)"]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_inlined_cxx_has_its_scopes():
    build("-xc++", source=SOURCE.replace("INLINE void poke", "namespace { INLINE void poke")
          .replace("1; }", "1; } }").replace("INLINE void sweep", "struct S { INLINE void sweep")
          .replace("}\n__attr", "} };\n__attr").replace("    sweep(", "S::sweep("))
    assert frames(2) == ["S::sweep (p.c:8)", "(anonymous namespace)::poke (p.c:5)"]


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "aranges", "str"])
def test_damaged_dwarf_loses_no_sample(section):
    build()
    whole = Path("program").read_bytes()
    start, size = (int(field, 16) for field in re.search(
        rf"\.debug_{section} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", "program")).groups())
    choice = random.Random(1)
    for _ in range(3):
        damaged = bytearray(whole)
        for _ in range(size // 20):
            damaged[start + choice.randrange(size)] = choice.choice([0, 1, 0x80, 0xff])
        Path("program").write_bytes(damaged)
        assert busiest("--by", "line")["samples"] == str(PAGES)


def test_hwtop_outlives_its_reader_of_dwarf():
    build()
    with waiting("./program", "wait") as target, \
            sampling("-e", "faults", "--by", "line", "-p", target.pid) as sampler:
        def find_reader():
            return subprocess.run(["pgrep", "-P", str(sampler.pid), "-x", "hwtop-dwarf"],
                                  capture_output=True, text=True, check=False).stdout

        reader = int(wait_until(find_reader))
        assert "Uid:\t0" not in Path(f"/proc/{reader}/status").read_text()
        os.kill(reader, signal.SIGKILL)
        target.stdin.close()
        assert target.stdout.readline() == "done\n"
        sampler.send_signal(signal.SIGINT)
        text, notices = sampler.communicate(timeout=60)
    assert sampler.returncode == 0 and notices.count("lines are missing in") == 1
    assert any(row["symbol"] in ("work", "poke") and row["samples"] == str(PAGES)
               for row in tsv(text))
