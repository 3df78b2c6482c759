"""No file is lost to -o, --record or --marks, under whatever name it is given."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv
from recording_format import recording

KEPT = recording(["faults"], [[7]])
STAT = ("stat", "-e", "faults")


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("alias", ["./x", "here/x", "link", "%%/../x"])
@pytest.mark.parametrize("other", ["--record", "--marks"])
def test_one_file_under_two_names(other, alias, exists):
    os.symlink(".", "here")
    os.symlink("x", "link")
    os.mkdir("%")
    if exists:
        Path("x").write_bytes(KEPT)
    done = hwtop(*STAT, "-f", "-o", alias, other, "x", "--", "touch", "ran", status=2)
    assert "the same file" in done.stderr and not Path("ran").exists()
    assert Path("x").read_bytes() == KEPT if exists else not Path("x").exists()


def test_rows_and_a_recording_do_not_share_a_stream():
    assert "the same file" in hwtop("-n", 1, "-p", os.getpid(), "--record", "/dev/stdout",
                                    status=2).stderr
    hwtop(*STAT, "-o", "/dev/null", "--record", "/dev/null", "--", "true")


@pytest.mark.parametrize("command", [
    ("stat", "--", "true"), ("stat", "--format", "prometheus", "--", "true"), ("-b", "--", "true"),
    ("hot", "--", "true"), ("plan",), ("convert", "other"), ("diff", "other", "other")])
def test_a_recording_is_overwritten_only_by_force(command):
    Path("other").write_bytes(KEPT)
    Path("run").write_bytes(KEPT)
    assert "run is a recording" in hwtop("-o", "run", *command, status=1).stderr
    assert Path("run").read_bytes() == KEPT
    hwtop("-f", "-o", "run", *command)
    assert Path("run").read_bytes() != KEPT
    hwtop("-o", "run", *command)


@pytest.mark.parametrize("command", [
    ("convert", "in.ini", "-o"), ("convert", "-", "-o"), ("diff", "x", "in.ini", "-o"),
    ("convert", "x", "--image", "in.ini", "-o"), ("plan", "-s", "in.ini", "-o"),
    ("stat", "-a", "-n", 1, "-e", "cs,@in.ini", "--record")])
def test_an_input_is_never_overwritten(command):
    text = "[set]\nitems = cs\n"
    Path("in.ini").write_text(text)
    os.link("in.ini", "alias")
    with open("in.ini", "rb") as stdin:
        assert "to be read" in hwtop(*command, "alias", "-f", status=2, stdin=stdin).stderr
    assert Path("in.ini").read_text() == text


@pytest.mark.parametrize("command", [("./mine",), ("wc", "./mine"), ("wc",)])
def test_what_a_launched_command_is_given_is_spared(command):
    shutil.copy("/bin/true", "mine")
    with open("mine", "rb") as stdin:
        assert "--force" in hwtop(*STAT, "-o", "mine", "--", *command, status=1, stdin=stdin).stderr
    assert Path("mine").read_bytes() == Path("/bin/true").read_bytes()


@pytest.mark.parametrize("layout", ["tsv", "prometheus"])
@pytest.mark.parametrize("words", ["/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/5 5>>log",
                                   "log >>log"])
def test_a_stream_is_added_to(words, layout):
    Path("run").write_bytes(KEPT)
    Path("log").write_text("earlier\n")
    subprocess.run(["sh", "-c", f'"$0" convert run --format {layout} -o {words}', HWTOP],
                   check=True, timeout=60)
    assert Path("log").read_text() == "earlier\n" + hwtop("convert", "run", "--format",
                                                          layout).stdout


def test_totals_that_a_file_will_not_take_are_printed():
    lines = hwtop(*STAT, "-o", "/dev/full", "--", "true", status=1).stderr
    assert "No space left on device" in lines and int(tsv(lines)[0]["value"]) > 0
