"""Runs the built hwtop and reads what it prints."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("HWTOP_BUILD", "build")
HWTOP = BUILD / "hwtop"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def workload(name):
    return BUILD / "workloads" / name


@contextlib.contextmanager
def public_copies(*paths):
    """A folder with these programs, which an ordinary user can reach wherever the build is."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for path in paths:
            shutil.copy(path, folder)
        yield Path(folder)


def skip_after_missed_run(diagnostics):
    """Some kernels keep switches from BPF, and then hwtop says that its counts are not exact. The
    guest's does not, and its tests allow no such gap."""
    if "skipped a run of the BPF program" in str(diagnostics):
        raise unittest.SkipTest("the kernel skipped a run of the BPF program")


def hwtop(*args, status=0, timeout=120, **options):
    """Runs hwtop to its end and checks its exit status, unless that is None."""
    done = subprocess.run([HWTOP, *map(str, args)], capture_output=True, text=True,
                          timeout=timeout, check=False, **options)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    skip_after_missed_run(done.stderr)
    return done


def tsv(text):
    """The rows of TSV as dictionaries. Diagnostics that share the stream are passed over."""
    lines = [line.split("\t") for line in text.splitlines() if not line.startswith("hwtop: ")]
    assert all(len(line) == len(lines[0]) for line in lines), text
    return [dict(zip(lines[0], line)) for line in lines[1:]]


def wait_until(condition, timeout=30):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text("latin-1").rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "gone"
