"""The stacks of hwtop hot -g. A breakpoint takes one sample in each of the ways in which
tests/workloads/callers.c reaches its work, so the answers are exact."""

import os
import platform
import re
import resource
import shutil
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from faulting import run, split_off_symbols
from harness import HWTOP, ROOT, hwtop, state_of, wait_until, workload
from sampling import needs_root, needs_samples, sampling, waiting
from stacks import CUT, assert_callers, folded, from_main

pytestmark = [needs_samples, pytest.mark.skipif(platform.machine() != "x86_64",
                                                reason="tests/guest has those of arm64")]
WRITES = "mem:0x10000000:w:u"
NO_RULES = "-fno-asynchronous-unwind-tables"
ASSEMBLED = r"""
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
void work(void) { *(volatile long *)0x10000000 = 1; }
void between(void (*)(void));
int main(void) {
    mmap((void *)0x10000000, 8, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    char *copy = mmap(0, 64, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, between, 16);
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    if (*LISTED_AS) {
        dprintf(creat(path, 0600), "%lx 10 %s\n", (long)copy, LISTED_AS);
        symlink(path, "map");
    }
    (IS_COPIED ? (void (*)(void (*)(void)))copy : between)(work);
    return 0;
}
__asm__(".text; .type between, @function; between: " BODY "; .size between, . - between");
"""


def stacks(*command, event=WRITES):
    hwtop("hot", "-g", "-e", event, "--format", "folded", "-o", "stacks", "--", *command)
    return folded(Path("stacks").read_text())


def build(*flags):
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-O2", "-pthread", ROOT / "tests/workloads/callers.c",
                    "-o", "callers", *flags], check=True)
    return "./callers"


def through(body, is_copied=False, listed_as=""):
    """The one stack of a program whose main calls work through those instructions."""
    subprocess.run(["gcc", "-xc", "-", "-o", "assembled", f'-DBODY="{body}"',
                    f"-DIS_COPIED={is_copied:d}", f'-DLISTED_AS="{listed_as}"'],
                   input=ASSEMBLED, text=True, check=True)
    stack, = stacks("./assembled")
    if listed_as:
        Path("map").resolve().unlink()
    return stack


def test_through_libc_a_signal_the_vdso_and_a_thread():
    assert_callers(stacks(workload("callers"), 1))


@pytest.mark.parametrize("flags", [
    "-static", "-no-pie", f"{NO_RULES} -g", f"{NO_RULES} -g -gz",
    f"{NO_RULES} -O0 -fno-omit-frame-pointer"],
    ids=["static", "fixed", "debug_frame", "compressed", "frame_pointers"])
def test_other_builds(flags):
    found = stacks(build(*flags.split()), 1)
    ways = from_main(found)
    assert (ways["main;thrice;work"], ways["main;once;work"]) == (3, 1)
    assert any(re.fullmatch(r"main;through_libc;.*qsort.*;compare;work", way) for way in ways)
    assert any(re.fullmatch(r"main;through_signal;.*kill;.*;handler;work", way) for way in ways)


def test_rules_that_are_only_in_a_debug_file():
    program = build(NO_RULES, "-g")
    split_off_symbols(program, "callers.debug")
    run("objcopy", "--add-gnu-debuglink=callers.debug", program)
    assert from_main(stacks(program, 1))["main;thrice;work"] == 3


def test_a_program_without_section_headers():
    image = bytearray(workload("callers").read_bytes())
    struct.pack_into("<Q", image, 40, 0)
    struct.pack_into("<HH", image, 60, 0, 0)
    Path(shutil.copy(workload("callers"), "bare")).write_bytes(image)

    def depths(found):
        return Counter(len(stack) for stack in found.elements() if stack[0] != CUT)

    assert depths(stacks("./bare", 1)) == depths(stacks(workload("callers"), 1))


def test_generated_code_is_crossed_by_its_frame_pointer():
    stack = through("push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret", is_copied=True)
    assert (stack[0], stack[-3], stack[-1]) == ("_start", "main", "work")


@pytest.mark.parametrize("body", ["sub $8, %rsp; call *%rdi; add $8, %rsp; ret",
                                  "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret"])
def test_pythons_trampolines_are_crossed(body):
    stack = through(body, is_copied=True, listed_as="py::f:a.py")
    assert (stack[0], *stack[-3:]) == ("_start", "main", "py::f:a.py", "work")


@pytest.mark.parametrize("frame_pointer", ["$0", "$0x1000", "%rsp"])
def test_code_with_neither_rules_nor_a_frame_pointer_is_cut(frame_pointer):
    body = (f"push %rbp; push $8; push $8; mov {frame_pointer}, %rbp; call *%rdi; "
            "pop %rbp; pop %rbp; pop %rbp; ret")
    assert through(body) == (CUT, "between", "work")


@pytest.mark.parametrize("damage", [
    ".cfi_def_cfa_offset 0", ".cfi_def_cfa_offset 1000000", ".cfi_escape 0x3f",
    ".cfi_undefined 100000000; .rept 100; .cfi_remember_state; .endr",
    ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"],
    ids=["no_progress", "past_the_stack", "unknown", "gigabytes", "endless_expression"])
def test_damaged_rules_cut_the_stack(damage):
    body = f".cfi_startproc; push %rbp; {damage}; call *%rdi; pop %rbp; ret; .cfi_endproc"
    assert through(body) == (CUT, "between", "work")


def test_a_stack_is_whole_within_the_copy_and_marked_beyond_it():
    assert from_main(stacks(workload("callers"), 0, 0, 20)) == {"main;" + "deep;" * 20 + "work": 1}
    (root, *middle, leaf), = stacks(workload("callers"), 0, 0, 100)
    assert (root, set(middle), leaf) == (CUT, {"deep"}, "work")


def test_the_kernels_frames_follow_those_of_the_system_call():
    done = hwtop("hot", "-g", "-e", "faults:k", "--format", "folded", "-o", "stacks", "--", "dd",
                 "if=/dev/zero", "of=/dev/null", "bs=32K", "count=1", status=None)
    if done.returncode != 0 or "hides" in done.stderr:
        pytest.skip("needs samples in the kernel")
    found = [";".join(stack) for stack in folded(Path("stacks").read_text())]
    assert any(re.search(r"__libc_start_main.*read;entry_SYSCALL_64.*;vfs_read;", stack)
               for stack in found), found


@needs_root
def test_faults_whose_stacks_are_lost_keep_their_shares():
    with waiting(workload("split"), "--wait", 1, 1, 5000) as target:
        os.sched_setaffinity(target.pid, {min(os.sched_getaffinity(0))})
        with sampling("-e", "faults", "--format", "folded", "-p", target.pid) as sampler:
            sampler.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(sampler.pid) == "T")
            target.communicate()
            sampler.send_signal(signal.SIGCONT)
            text, notices = sampler.communicate()
    period = int(re.search(r"one in (\d+) was sampled", notices)[1])
    assert "were lost" not in notices
    for function, faults in ("three_quarters", 15000), ("one_quarter", 5000):
        found = sum(count for stack, count in folded(text).items() if function in stack)
        assert found == pytest.approx(faults, abs=2 * period)


def test_little_locked_memory_lowers_only_the_default_frequency():
    def frequency(*options):
        without = ["setpriv", "--bounding-set=-ipc_lock"] if Path("/proc/self").owner() == "root" \
            else []
        done = subprocess.run(
            [*without, "strace", "-v", "-e", "trace=perf_event_open", "-o", "calls", HWTOP, "hot",
             "-g", "-e", "cpu-clock", *options, "--", "true"], capture_output=True, text=True,
            check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
        rates = re.findall(r"sample_freq=(\d+).*STACK_USER", Path("calls").read_text())
        if not rates:
            pytest.skip(done.stderr)
        return int(rates[-1])

    settings = Path("/proc/sys/kernel")
    if (int((settings / "perf_event_mlock_kb").read_text()) > 1024 or
            int((settings / "perf_event_paranoid").read_text()) < 0):
        pytest.skip("locked memory is plenty")
    assert frequency() <= 499
    assert frequency("-F", "700") == 700


def test_perf_finds_the_same_callers():
    command = [workload("callers"), "1"]
    subprocess.run(["perf", "record", "-q", "-N", "-e", WRITES, "-c", "1", "--call-graph", "dwarf",
                    "--", *command], check=True)
    script = subprocess.run(["perf", "script", "-F", "ip,sym,dso", "--no-inline"], check=True,
                            capture_output=True, text=True).stdout
    own = set(re.findall(r"(\w+)\(.*\)\n\{", (ROOT / "tests/workloads/callers.c").read_text()))
    theirs = Counter(tuple(name for name in reversed(re.findall(r"^\s*\w+ (\S+)", sample, re.M))
                           if name in own) for sample in script.strip().split("\n\n"))
    ours = Counter(tuple(name for name in stack if name in own)
                   for stack in stacks(*command).elements())
    # perf cannot unwind every kernel's vDSO.
    del theirs[()], theirs["main", "through_vdso"], ours["main", "through_vdso"]
    assert len(ours) > 4 and theirs == ours
