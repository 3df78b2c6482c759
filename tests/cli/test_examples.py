"""Runs the examples of the manual and the README as they are written."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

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


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages
             for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [link for page, link in links if not Path(page.parent, link).exists()] == []
