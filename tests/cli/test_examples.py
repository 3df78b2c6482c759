"""Runs the examples of the manual and the README as they are written."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from counting_harness import needs_perf
from harness import BUILD, ROOT, hwtop, workload

SEARCH_PATH = f"{BUILD}{os.pathsep}{os.environ['PATH']}"


def run(line):
    done = subprocess.run(["sh", "-c", line], env={**os.environ, "PATH": SEARCH_PATH},
                          capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, f"{line}: {done.stderr}"
    return done.stdout + done.stderr


def test_the_manuals_examples_run():
    section = (ROOT / "man/hwtop.1").read_text().split(".Sh EXAMPLES")[1]
    lines = re.findall(r"^\.Dl (.*)", section.replace("\\-", "-"), re.MULTILINE)
    assert len(lines) > 5
    for line in lines:
        assert run(line).strip() or " -o " in line


def test_the_readmes_examples_run():
    for name in ("server", "bench", "old", "new"):
        shutil.copy(shutil.which("true"), name)
    lines = re.findall(r"^(hwtop \S.*?) +# ", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert len(lines) > 5
    for line in lines:
        if "browse" in line:
            # It needs a terminal; the same words must do for its twin.
            assert "L1D_CACHE" in hwtop("list", *shlex.split(line)[2:]).stdout
            continue
        with subprocess.Popen(["timeout", "0.5", workload("threads"), "2", "1"]) as target:
            run(line.replace("PID", str(target.pid)))


def worked_example(title):
    """Builds the programs, and gives the output of each block of commands below a heading."""
    def blocks(text):
        return re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)

    start, *sections = (ROOT / "docs/examples.md").read_text().split("\n## ")
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    run("set -e\n" + blocks(start)[0])
    return [run("set -e\n" + block) for section in sections if section.startswith(title)
            for block in blocks(section)]


def test_the_worked_example_of_a_cache_problem():
    totals, lines, _ = worked_example("A cache problem")
    assert 1 << 20 < int(re.search(r"\tl1d_misses\t(\d+)", totals)[1]) < 1.2 * (1 << 20)
    assert re.search(r"\t1048576\tadd_up\t.*grid.c\t27\b", lines)
    assert "grid[j][i]" in Path("grid.c").read_text().splitlines()[27 - 1]


@needs_perf
def test_the_worked_example_of_a_lock():
    callers, comparison = worked_example("A lock")
    assert re.search(r"% from \w*pthread_mutex_lock\S* < book_entry < book_entries", callers)
    assert "./ledger-fixed\twait_mutex\t" in comparison


def test_the_worked_example_of_a_regression():
    check, functions = worked_example("A regression")
    assert "l1d_misses rose by" in check and "The job fails." in check
    assert "instructions rose" not in check
    assert re.search(r"add_up\t.*\thigher", functions)


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages
             for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [link for page, link in links if not Path(page.parent, link).exists()] == []
