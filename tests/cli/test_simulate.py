"""--simulate."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, tsv, wait_until, workload

pytestmark = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
CELLS = 512 * 512
CACHES = "I1=32768,8,64 D1=32768,8,64 LL=8388608,16,64"


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not list(folder.iterdir()))


def simulate(*args, **options):
    return tsv(hwtop("stat", "--simulate", *args, **options).stderr)


def test_rows_miss_the_cache_less_than_columns(temporary):
    misses = []
    for by_columns in (0, 1):
        rows = simulate("--", workload("matrix"), by_columns)
        assert {(row["status"], row["rate"]) for row in rows} == {("simulated", "")}
        misses += [int(row["value"]) for row in rows if row["event"] == "l1d_misses"]
    assert misses[0] < CELLS / 3 and misses[1] >= CELLS
    assert not list(temporary.iterdir())


def test_a_simulation_is_of_user_code():
    done = hwtop("stat", "--simulate", "-e", "Ir,instructions:u,Ir:k", "--", "true")
    whole, user, kernel = (row["value"] for row in tsv(done.stderr))
    assert int(user) == int(whole) > 0 and kernel == ""
    assert "Ir:k: Callgrind sees user code alone" in done.stderr


def test_intervals_add_up_to_valgrinds_own_totals():
    command = [workload("loop"), "3000000"]
    live = hwtop("-b", "-I", 1, "--simulate", "-e", "Ir,Bc", "--record", "run",
                 "--", *command).stderr
    assert hwtop("convert", "run").stdout == live and len(tsv(live)) > 2
    said = subprocess.run(["valgrind", "--tool=callgrind", "--branch-sim=yes", *command],
                          capture_output=True, text=True, check=True).stderr
    assert tuple(row["value"] for row in tsv(hwtop("convert", "--totals", "run").stdout)) == \
        re.search(r"Collected : (\d+) (\d+)", said).groups()


def test_children_and_threads_are_counted_once():
    command = ["sh", "-c", f"exec {workload('matrix')} 0 2 1"]
    total, *parts = simulate("-e", "Dr", "--per-process", "--per-thread", "--", *command)
    walks = {kind: sorted(int(row["value"]) // CELLS for row in parts if row["scope"] == kind)
             for kind in ("process", "thread")}
    assert walks == {"process": [1, 1, 2], "thread": [1, 1, 1, 1]}
    assert int(total["value"]) // CELLS == 4
    alone, = simulate("-e", "Dr", "--no-children", "--", *command)
    assert int(alone["value"]) // CELLS == 2


@pytest.mark.parametrize("items, options", [
    ("instructions", set()), ("branch_miss_rate", {"--branch-sim=yes"}),
    ("D1mr,Ge", {"--cache-sim=yes", "--collect-bus=yes"})])
def test_only_what_is_needed_is_simulated(items, options, tmp_path, monkeypatch):
    spy = tmp_path / "valgrind"
    spy.write_text(f'#!/bin/sh\necho "$@" >options\nexec {shutil.which("valgrind")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert all(row["value"] for row in simulate("-e", items, "--", "true"))
    assert set(re.findall(r"--(?:\w+-sim|collect-\w+)=yes", Path("options").read_text())) == options


def test_what_it_cannot_know_has_no_number():
    rows = simulate("-e", "cycles,ipc,task-clock,sysTime,x=Ir/duration_time,Ir", "--", "true")
    assert [bool(row["value"]) for row in rows] == [False] * 5 + [True]


def test_output_and_status_are_the_commands():
    done = hwtop("stat", "--simulate", "-e", "Ir", "--", "sh", "-c", "echo out; exit 3", status=3)
    assert done.stdout == "out\n" and len(tsv(done.stderr)) == 1
    assert "cannot run" in hwtop("stat", "--simulate", "--", "./absent", status=127).stderr
    Path("plain").touch()
    hwtop("stat", "--simulate", "--", "./plain", status=126)


def test_without_valgrind():
    done = hwtop("stat", "--simulate", "--", "/bin/true", status=1,
                 env={**os.environ, "PATH": "/none"})
    assert "install valgrind" in done.stderr


def waiting_command(rest="/bin/echo $x", *options):
    process = subprocess.Popen(
        [HWTOP, "stat", "--simulate", "-e", "Ir", *options,
         "--", "sh", "-c", f"echo $$; read x; {rest}"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return process, int(process.stdout.readline())


def test_the_command_outlives_a_killed_hwtop():
    process, _ = waiting_command()
    process.kill()
    process.wait()
    assert process.communicate("unharmed\n") == ("unharmed\n", "")


def test_a_killed_command_is_reported():
    process, pid = waiting_command()
    os.kill(pid, signal.SIGKILL)
    assert "incomplete" in process.communicate()[1] and process.returncode == 137


def test_a_dump_that_an_exec_overwrote_is_reported():
    process, _ = waiting_command("exec env sh -c 'echo replaced'")
    process.send_signal(signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    said = process.stdout.readline()
    process.send_signal(signal.SIGCONT)
    rows = process.communicate()[1]
    assert "lost a dump" in rows and said == "replaced\n"
    assert tsv(rows)[0]["status"] == "incomplete"


def test_an_incomplete_simulation_is_marked_in_its_files():
    process, pid = waiting_command("true", "-o", "rows", "--record", "run")
    os.kill(pid, signal.SIGKILL)
    process.communicate()
    row, = tsv(Path("rows").read_text())
    assert (row["status"], row["coverage"]) == ("incomplete", "")
    assert hwtop("convert", "--totals", "run").stdout == Path("rows").read_text()
    assert "Ir=incomplete" in hwtop("convert", "--totals", "--format", "wide", "run").stdout
    Path("columns").write_text(hwtop("convert", "--totals", "-x,", "run").stdout)
    simulate("-e", "Ir", "-o", "whole", "--", "true")
    for name in "rows", "run":
        for files in ("whole", name), (name, "whole"), (name, name):
            assert "incomplete in" in hwtop("diff", "--fail-above", 1e6, *files, status=1).stderr
    hwtop("diff", "--fail-above", 2, "columns", "columns", status=1)


def compiled(body):
    source = ("#include <signal.h>\n#include <stdlib.h>\n#include <sys/syscall.h>\n"
              "#include <sys/wait.h>\n#include <unistd.h>\n"
              f"int main(int n, char **v) {{ {body}; return 0; }}")
    subprocess.run(["gcc", "-w", "-xc", "-", "-o", "program"], input=source, text=True, check=True)
    return "./program"


@pytest.mark.parametrize("body, said", [
    ('syscall(SYS_execve, "/bin/true", v, v + n)', "exec"),
    ("if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) wait(0)", "forked without libc"),
    ("int p[2], c; pipe(p); if (!(c = fork())) { write(p[1], v, 1); pause(); }"
     "read(p[0], &n, 1); kill(c, SIGKILL); wait(0)", "child was killed"),
    ('system("true"); if (!vfork()) _exit(0); wait(0); execl("/absent", "", 0)', None),
], ids=["exec", "fork", "kill", "whole"])
def test_what_callgrind_cannot_follow_is_incomplete(body, said):
    done = hwtop("stat", "--simulate", "-e", "Ir", "--", compiled(body))
    assert tsv(done.stderr)[0]["status"] == ("incomplete" if said else "simulated"), done.stderr
    assert (said or "") in done.stderr


@pytest.mark.parametrize("beside", ["Ir", "DLdmr", "AcCost2"])
def test_misses_do_not_depend_on_the_other_rows(beside):
    walk = compiled("volatile char *p = calloc(64 << 20, 1);"
                    "for (int i = 0; i < 64 << 20; i += 64) p[i]")
    misses, _ = simulate("-e", f"llc_misses,{beside}", "--", walk)
    assert int(misses["value"]) == pytest.approx((64 << 20) / 64, rel=0.01)
    assert misses["caches"] == CACHES


def test_only_like_caches_are_compared(monkeypatch):
    def run(name):
        simulate("-e", "Ir,DLmr", "-o", name, "--record", f"{name}.run", "--", "true")
    run("usual")
    monkeypatch.setenv("VALGRIND_OPTS", "-q --LL=1048576,1,64")
    run("small")
    small = CACHES.replace("8388608,16", "1048576,1")
    assert [row["caches"] for row in tsv(Path("small").read_text())] == ["", small]
    assert small in hwtop("convert", "--totals", "--format", "table", "small.run").stdout
    hwtop("diff", "--fail-above", 0, "small", "small.run")
    for suffix in "", ".run":
        files = f"usual{suffix}", f"small{suffix}"
        done = hwtop("diff", "--fail-above", 100, *files, status=1)
        assert tsv(done.stdout)[1]["verdict"] == "other caches"
        hwtop("diff", "--fail-above", 100, "-e", "Ir", *files)
    subprocess.run(["valgrind", "--tool=callgrind", "--cache-sim=yes", "--I1=32768,8,64",
                    "--D1=32768,8,64", "--callgrind-out-file=own", "true"], check=True)
    assert tsv(hwtop("convert", "-e", "DLmr", "own").stdout)[0]["caches"] == small


def test_a_signal_ends_the_command_and_keeps_its_counts():
    process, _ = waiting_command()
    process.terminate()
    process.wait()
    assert int(tsv(process.communicate()[1])[0]["value"]) > 0 and process.returncode == 143


def test_the_command_outlives_the_last_interval():
    script = "/bin/true; read x; /bin/echo $x"
    with subprocess.Popen([HWTOP, "-b", "-I", "1", "-n", "1", "--simulate",
                           "--", "sh", "-c", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.wait() == 0
        assert process.communicate("unharmed\n")[0] == "unharmed\n"


def test_as_a_regression_check():
    for name, by_columns in (("rows", 0), ("again", 0), ("columns", 1)):
        simulate("-o", name, "--", workload("matrix"), by_columns)
    hwtop("diff", "--fail-above", 1, "rows", "again")
    said = hwtop("diff", "--fail-above", 100, "rows", "columns", status=1).stderr
    assert "l1d_misses rose" in said and "instructions" not in said and "rate" not in said


def test_hot_names_the_caches_where_they_matter():
    assert CACHES in hwtop("hot", "--simulate", "-e", "l1d_misses", "--", "true").stderr
    assert CACHES not in hwtop("hot", "--simulate", "--", "true").stderr
