"""hwtop doctor on this machine, with one thing broken at a time."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, workload


def by_check(text):
    return {row["check"]: row for row in tsv(text)}


def doctor(**options):
    return by_check(hwtop("doctor", **options).stdout)


def test_a_pipe_gets_a_row_for_each_check():
    report = doctor()
    assert list(report) == ["counting", "kernel", "pmu", "vm", "paranoid", "capabilities",
                            "seccomp", "watchdog", "descriptors", "bpf", "tracefs", "valgrind",
                            "libpfm"]
    level = Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip()
    assert report["paranoid"]["finding"].startswith(f"level {level} ")
    lines = hwtop("doctor", "--format", "json").stdout.splitlines()
    assert [json.loads(line)["check"] for line in lines] == list(report)


def test_agrees_with_perf_on_hardware_events():
    perf = subprocess.run(["perf", "stat", "-x,", "-e", "cycles:u", "true"], capture_output=True,
                          text=True, check=False)
    counts = any(line[:1].isdigit() for line in perf.stderr.splitlines())
    assert doctor()["counting"]["finding"].startswith("hardware") == counts


def test_blames_seccomp_and_not_the_kernel():
    report = by_check(subprocess.check_output([workload("without_perf"), HWTOP, "doctor"],
                                              text=True))
    assert [report[check]["status"] for check in ("counting", "seccomp", "kernel")] == [
        "blocked", "blocked", "ok"]


@pytest.mark.parametrize("soft, hard", [(64, 64), (64, 800)])
def test_only_the_hard_descriptor_limit_matters(soft, hard):
    row = doctor(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard)))
    assert row["descriptors"]["finding"].startswith(f"at most {hard},")
    assert row["descriptors"]["status"] == "limited"


def test_says_how_to_get_valgrind():
    assert "install valgrind" in doctor(env={**os.environ, "PATH": "/none"})["valgrind"]["fix"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_wrapped_text(no_color):
    text = subprocess.check_output(
        ["script", "-qec", f"stty cols 60; '{HWTOP}' doctor", os.devnull], text=True,
        stdin=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color})
    assert ("\033[" in text) != bool(no_color) and "\t" not in text
    assert not no_color or max(map(len, text.splitlines())) <= 60
