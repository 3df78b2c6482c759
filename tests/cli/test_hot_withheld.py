"""The row that stands for the kernel's samples where an ordinary user gets none."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from faulting import build
from harness import HWTOP, tsv
from sampling import LONE_USER, PARANOID, needs_root, needs_samples, share

pytestmark = [needs_root, needs_samples]
WITHHELD = "[kernel, not sampled]"
# Each phase runs for a CPU time, so the split holds on any machine and under any load.
PROGRAM = r"""
    #include <fcntl.h>
    #include <sys/prctl.h>
    static double seconds(void) {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec + now.tv_nsec / 1e9;
    }
    static void *in_kernel(void *none) {
        static char block[1 << 20];
        prctl(PR_SET_NAME, "reader");
        for (int fd = open("/dev/urandom", O_RDONLY); seconds() < 0.6;)
            if (read(fd, block, sizeof block) < 0) abort();
        return none;
    }
    int main(int count, char **words) {
        if (count > 1) {
            for (int i = 0; i < 200; i++) if (fork()) wait(NULL); else _exit(0);
            return 0;
        }
        pthread_t reader = workload_spawn(in_kernel, NULL);
        while (seconds() < 0.2) for (volatile int i = 0; i < 200000; i++) {}
        pthread_join(reader, NULL);
    }"""


@pytest.fixture(name="as_user")
def as_user_fixture():
    if int(PARANOID.read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        hwtop = shutil.copy(HWTOP, folder)
        build(Path(folder, "program"), PROGRAM)
        yield lambda *args: subprocess.run(
            [hwtop, "hot", *args], user=LONE_USER, group=65534, extra_groups=[], cwd=folder,
            capture_output=True, text=True, check=True).stderr


def test_shares_are_of_the_whole(as_user):
    text = as_user("-e", "cpu-clock", "--", "./program")
    assert f"the row {WITHHELD} has the kernel's time" in text
    assert share(tsv(text), WITHHELD) == pytest.approx(0.75, abs=0.12)


def test_no_row_where_user_mode_was_asked_for(as_user):
    assert WITHHELD not in as_user("-e", "cpu-clock:u", "--", "./program", "brief")


def test_brief_processes_are_not_taken_for_the_kernel(as_user):
    text = as_user("-e", "cpu-clock", "-F", "10", "--", "./program", "brief")
    assert share(tsv(text), WITHHELD) == 0


@pytest.mark.parametrize("event", ["faults", "cpu-clock"])
def test_a_notice_says_when_the_amount_is_not_known(as_user, event):
    text = as_user("-e", event, "--period", "20000", "--", "./program", "brief")
    assert "shares leave out the kernel's" in text and WITHHELD not in text
