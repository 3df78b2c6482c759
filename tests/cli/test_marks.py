"""Phases that a program names through a FIFO."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, state_of, tsv, wait_until, workload

WRITES = "mem:0x10000000:w:u"


def by_phase(*args):
    done = hwtop("stat", "-o", "-", "--per-phase", "--marks", "fifo", "--record", "kept", *args)
    assert hwtop("convert", "--per-phase", "kept").stdout == done.stdout
    return tsv(done.stdout)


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
          "-e", WRITES, "--", "sh", "-c", script)
    assert [(row["phase"], row["value"]) for row in tsv(Path("out").read_text())] == \
        [("", "0"), ("gc", "300"), ("'=run\\tfast", "300"), ("gc", "300")]
    assert [(row["phase"], row["value"])
            for row in tsv(hwtop("convert", "--per-phase", "kept").stdout)] == \
        [("", "0"), ("gc", "600"), ("'=run\\tfast", "300")]


def test_no_line_is_lost():
    names = [f"p{i}" for i in range(200)]
    rows = by_phase("-e", "faults", "--", "sh", "-c", 'printf "%s\\n" "$@" >fifo', "sh", *names)
    assert [row["phase"] for row in rows] == ["", *names]


def test_rows_of_phases_without_length_add_up_in_diff():
    hwtop("-b", "-o", "rows", "-e", "faults", "--marks", "fifo", "--",
          "sh", "-c", "printf 'a\\nb\\nc\\n' >fifo")
    total = sum(int(row["value"]) for row in tsv(Path("rows").read_text()))
    assert [row["a"] for row in tsv(hwtop("diff", "rows", "rows").stdout)] == [str(total)]


def test_a_line_without_its_end_is_reported():
    assert "'half' began no phase" in hwtop("-b", "-e", "faults", "--marks", "fifo", "--",
                                            "sh", "-c", "printf half >fifo").stderr


def test_a_phase_is_exact_only_if_it_is_right_and_the_total_always():
    script = f"""for i in $(seq 60); do echo p$i >fifo; {workload('watched_writes')} 10; done"""
    rows = by_phase("-I", 1, "-e", WRITES, "--", "sh", "-c", script)
    assert len(rows) == 61 and {row["status"] for row in rows} <= {"exact", "scaled"}
    for row in rows[1:]:
        assert row["value"] == "10" if row["status"] == "exact" else float(row["coverage"]) < 1
    assert sum(int(row["value"]) for row in rows) == 600
    assert [(row["value"], row["status"], row["coverage"]) for row in
            tsv(hwtop("convert", "--totals", "kept").stdout)] == [("600", "exact", "1")]
    assert "scaled" not in hwtop("diff", "kept", "kept").stdout


def test_counts_that_slipped_are_not_called_exact():
    # While hwtop is stopped, the writes of phases a and b can only go to the phase before.
    script = f"""touch ready; until [ -e go ]; do sleep 0.01; done
                 for p in a b; do echo $p >fifo; {workload('watched_writes')} 10; done
                 touch done"""
    with subprocess.Popen([HWTOP, "stat", "-o", "-", "--per-phase", "--marks", "fifo", "-e",
                           f"{WRITES},mem:0x20000000:w:u", "--", "sh", "-c", script],
                          stdout=subprocess.PIPE, text=True) as running:
        wait_until(Path("ready").exists)
        running.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: state_of(running.pid) == "T")
            Path("go").touch()
            wait_until(Path("done").exists)
        finally:
            running.send_signal(signal.SIGCONT)
        rows = tsv(running.communicate(timeout=60)[0])
    assert [(row["phase"], row["value"], row["status"]) for row in rows] == [
        ("", "20", "scaled"), ("", "0", "exact"), ("a", "0", "scaled"), ("a", "0", "exact"),
        ("b", "0", "scaled"), ("b", "0", "exact")]
    assert float(rows[2]["coverage"]) == 0


def test_a_long_phase_is_mostly_covered():
    # The writer waits until its mark is read, so load makes the delay no longer in running time.
    script = """if True:
        import fcntl, os, termios, time
        fifo = os.open("fifo", os.O_WRONLY)
        for name in b"long\\n", b"last\\n":
            os.write(fifo, name)
            while any(fcntl.ioctl(fifo, termios.FIONREAD, bytes(4))):
                time.sleep(0.01)
            end = time.process_time() + (name == b"long\\n")
            while time.process_time() < end:
                pass
    """
    row = by_phase("-I", 50, "-e", "task-clock", "--", sys.executable, "-c", script)[1]
    assert (row["phase"], row["status"]) == ("long", "scaled") and float(row["coverage"]) > 0.85


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_fifo_of_the_user_stays_and_is_drained_while_the_target_lives(ending):
    os.mkfifo("fifo", 0o600)
    before = os.stat("fifo")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        with subprocess.Popen([HWTOP, "-e", "cs", "--marks", "fifo", "-p", str(target.pid)],
                              stdout=subprocess.PIPE) as running:
            running.stdout.readline()
            getattr(running, ending)()
        subprocess.run(["sh", "-c", "seq 100000 >fifo"], check=True, timeout=30)
        # The next hwtop gets every line, although the drainer is still there.
        rows = by_phase("-e", "cs", "--", "sh", "-c", "for i in $(seq 50); do echo p$i >fifo; done")
        assert [row["phase"] for row in rows[-50:]] == [f"p{i + 1}" for i in range(50)]

    def has_no_reader():
        try:
            return os.close(os.open("fifo", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return True

    wait_until(has_no_reader)
    after = os.lstat("fifo")
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)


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
