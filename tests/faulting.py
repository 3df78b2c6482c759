"""Small C programs in which each function under test takes exactly 50 page faults."""

import re
import subprocess
from pathlib import Path

from harness import ROOT
from sampling import hot

PAGES = 50
PRELUDE = f"""
#include "{ROOT}/tests/workloads/workload.h"
#include <dlfcn.h>
#include <sys/wait.h>
#define FAULTING(name) __attribute__((noinline, flatten)) void name(void) \\
    {{ workload_touch_pages({PAGES}); }}
#define WAIT() workload_begin(&(struct workload){{.waits = true}})
"""
PLAIN = "static FAULTING(busy) int main(int n, char **v) { if (n > 1) WAIT(); busy(); }"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build(name, source, *flags):
    Path(name).parent.mkdir(exist_ok=True)
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-O1", "-pthread", "-xc", "-", "-o", name, *flags],
                   input=PRELUDE + source, text=True, check=True)
    return Path(name).resolve()


def faults(*command, **options):
    return hot("-e", "faults", "--", *command, **options)


def found(rows, path):
    """The names in one object that have a function's faults, and how many times over. Those of
    unnamed code lose their addresses."""
    return {re.sub(r"] 0x.*", "]", row["symbol"]): int(row["samples"]) // PAGES for row in rows
            if row["object"] == str(path) and int(row["samples"]) >= PAGES}


def split_off_symbols(program, debug):
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)
