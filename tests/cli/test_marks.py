"""Phases that a program names through a FIFO."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, wait_until, workload


def test_counts_fall_in_their_phases():
    # A mark is read at once, which shows as one more row in the output.
    script = f"""
        mark() {{
            n=$(wc -l <out); printf '%s\\r\\n' "$1" >fifo
            until [ "$(wc -l <out)" -gt "$n" ]; do sleep 0.01; done
        }}
        until [ -s out ]; do sleep 0.01; done
        for phase in gc '=run\tfast' gc; do mark "$phase"; {workload('watched_writes')} 300; done
    """
    hwtop("-I", 600000, "-o", "out", "--marks", "fifo", "--record", "kept",
          "-e", "mem:0x10000000:w:u", "--", "sh", "-c", script)
    assert [(row["phase"], row["value"]) for row in tsv(Path("out").read_text())] == \
        [("", "0"), ("gc", "300"), ("'=run\\tfast", "300"), ("gc", "300")]
    assert [(row["phase"], row["value"])
            for row in tsv(hwtop("convert", "--per-phase", "kept").stdout)] == \
        [("", "0"), ("gc", "600"), ("'=run\\tfast", "300")]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_writer_outlives_hwtop(ending):
    with subprocess.Popen([HWTOP, "-e", "cs", "--marks", "fifo", "-p", str(os.getpid())],
                          stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        with open("fifo", "wb", buffering=0) as early:
            getattr(running, ending)()
            running.wait(30)
            for _ in range(100):
                assert early.write(b"more than a pipe holds\n" * 100) == 2300
    wait_until(lambda: not Path("fifo").is_fifo())
    subprocess.run(["sh", "-c", "echo late >fifo"], check=True, timeout=30)
    hwtop("stat", "-e", "cs", "--marks", "fifo", "--", "test", "-p", "fifo")


def test_another_file_is_left_alone():
    Path("notes").write_text("mine")
    assert "is no FIFO" in hwtop("stat", "--marks", "notes", "--", "touch", "ran", status=1).stderr
    assert Path("notes").read_text() == "mine" and not Path("ran").exists()
