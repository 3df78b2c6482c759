"""The guest itself: the other tests here rely on all of this."""

import random
from pathlib import Path

import pytest
from guest_harness import attached, guest


def test_gives_only_the_output_and_the_status():
    output = guest("echo one; echo two >&2; sleep 9999 & [ -t 1 ] || exit 7", status=7)
    assert output == "one\ntwo\n"


def test_files_go_in_and_come_out_unchanged():
    data = random.Random(1).randbytes(100_000)
    Path("in put").write_bytes(data)
    Path("copy").write_text("#!/bin/sh\ncp 'in put' /tmp/out\n")
    guest("copy", "--add", "in put", "--add", "copy", "--get", "/tmp/out")
    assert Path("out").read_bytes() == data


def test_a_missing_file_is_a_failure():
    guest("true", "--get", "absent", status=125)


def test_a_job_that_hangs_is_stopped():
    guest("while :; do :; done", "--timeout", 1, status=124)


def test_an_ordinary_user_runs_hwtop_at_debians_paranoid_level():
    lines = guest("su user -c 'id -u; cat /proc/sys/kernel/perf_event_paranoid; hwtop -V'").split()
    assert lines[:3] == ["1000", "3", "hwtop"]


@pytest.mark.parametrize("cpu, part", [("cortex-a53", "0xd03"), ("a57", "0xd07")])
def test_the_cpu_is_the_one_asked_for(cpu, part):
    assert guest("grep part /proc/cpuinfo", "--cpu", cpu).split()[-1] == part


def test_big_little_has_a_pmu_for_each_half():
    cpus = guest("cat /sys/bus/event_source/devices/armv8_cortex_a5[37]/cpus",
                 "--big-little", "--cpus", 4)
    assert cpus.split() == ["0-1", "2-3"]


def test_perf_counts_the_loop_at_its_known_length():
    output = guest(attached("loop --wait 5000000", "perf stat -x, -e instructions:u -p $pid"),
                   "--perf")
    assert int(output.split(",")[0]) == pytest.approx(10_000_000, rel=1e-4)
