"""Signals, descendants and input of a command that stat or -b launches."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from counting_harness import needs_perf, notices, run, started, watching
from harness import HWTOP, hwtop, state_of, tsv, wait_until, workload

# Prints how many of a signal it has had, once SIGRTMIN comes. Each is taken at once, so that two do
# not merge.
COUNT_SIGNALS = """
import os, signal, sys
wanted = {int(sys.argv[1]), signal.SIGRTMIN}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[2] == "apart":
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
while signal.sigwait(wanted) != signal.SIGRTMIN:
    print("signal", flush=True)
"""


def is_pending(pid):
    """Whether it has yet to take a signal."""
    return Path(f"/proc/{pid}/status").read_text().count("Pnd:\t0000000000000000") < 2


def is_at_rest(pid):
    """Whether hwtop has dealt with its signals, and waits for the next interval."""
    return not is_pending(pid) and state_of(pid) == "S" and \
        "poll" in Path(f"/proc/{pid}/wchan").read_text()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT,
                                    signal.SIGUSR1])
@pytest.mark.parametrize("send, group", [(os.killpg, "same"), (os.kill, "same"),
                                         (os.killpg, "apart")])
def test_one_signal_reaches_the_command_once(number, send, group):
    with started(HWTOP, "stat", "-e", "faults", "--", "python3", "-c", COUNT_SIGNALS, int(number),
                 group, start_new_session=True) as process:
        command = int(process.stdout.readline())
        wait_until(lambda: is_at_rest(process.pid))
        if (send, group) == (os.killpg, "same"):
            # The command has taken the first before hwtop can send another.
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(process.pid) == "T")
        send(process.pid, number)
        assert process.stdout.readline() == "signal\n"
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: is_at_rest(process.pid))
        os.kill(command, signal.SIGRTMIN)
        assert process.stdout.read() == "" and process.wait() == 0


def test_a_second_signal_reaches_the_command_too():
    with started(HWTOP, "stat", "-e", "faults", "--", "python3", "-c", COUNT_SIGNALS,
                 int(signal.SIGTERM), "same") as process:
        command = int(process.stdout.readline())
        for _ in range(2):
            process.terminate()
            assert process.stdout.readline() == "signal\n"
        os.kill(command, signal.SIGRTMIN)
        assert len(tsv(process.communicate()[1])) == 1


def test_a_signal_that_comes_while_the_first_is_passed_on_is_not_lost():
    with started(HWTOP, "stat", "-e", "faults", "--", "python3", "-c", COUNT_SIGNALS,
                 int(signal.SIGTERM), "same") as process:
        command = int(process.stdout.readline())
        supervisor = int(Path(f"/proc/{command}/stat").read_text().rpartition(")")[2].split()[1])
        wait_until(lambda: is_at_rest(process.pid))
        os.kill(supervisor, signal.SIGSTOP)
        process.terminate()
        wait_until(lambda: state_of(process.pid) == "S" and not is_pending(process.pid) and
                   "poll" not in Path(f"/proc/{process.pid}/wchan").read_text())
        # It goes on only once the command has taken the first, so that the two do not merge.
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        process.terminate()
        os.kill(supervisor, signal.SIGCONT)
        assert process.stdout.readline() == "signal\n"
        process.send_signal(signal.SIGCONT)
        assert process.stdout.readline() == "signal\n"
        os.kill(command, signal.SIGRTMIN)
        assert len(tsv(process.communicate()[1])) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("is_counting, is_timer", [(False, False), (False, True), (True, True)])
def test_a_signal_reaches_a_command_that_is_only_waited_for(number, is_counting, is_timer):
    options = ["-p", os.getpid(), "--no-children"] * is_timer + \
        ["-I", 1, "--interval-count", 1] * (not is_counting)
    with started(HWTOP, "stat", "-e", "faults", "-o", "rows", *options, "--", "python3", "-c",
                 COUNT_SIGNALS, int(number), "same") as process:
        command = int(process.stdout.readline())
        wait_until(lambda: (is_counting or Path("rows").stat().st_size) and is_at_rest(process.pid))
        process.send_signal(number)
        assert process.stdout.readline() == "signal\n"
        os.kill(command, signal.SIGRTMIN)
        assert process.wait() == 0 and len(tsv(Path("rows").read_text())) == 1


@pytest.mark.parametrize("script, status, message", [
    ("ulimit -c 0; kill -SEGV $$", 139, "hwtop: sh was killed by signal 11: Segmentation fault"),
    ("exit 139", 139, None), ("kill -PIPE $$", 141, None),
    ("kill -INT $$", -signal.SIGINT, None), ("exit 130", 130, None)])
def test_a_fatal_signal_is_told_as_a_shell_would(script, status, message):
    said = hwtop("stat", "-e", "faults", "--", "sh", "-c", script, status=status).stderr
    assert [line for line in said.splitlines() if "killed" in line] == [message][:bool(message)]
    assert len(tsv(said)) == 1


def test_a_closed_stream_stays_closed_and_no_file_gets_its_messages():
    subprocess.run(["sh", "-c", '"$0" stat -e faults,cs:u -o out -- test ! -e /dev/fd/2 2>&-',
                    HWTOP], check=True)
    assert Path("out").read_text().startswith("time\t")
    assert len(Path("out").read_text().splitlines()) == 3


def test_the_command_survives_a_killed_hwtop():
    with started(HWTOP, "stat", "--", "sh", "-c", "echo ready; read -r x; echo $x") as process:
        assert process.stdout.readline() == "ready\n"
        process.kill()
        process.wait()
        process.stdin.write("survived\n")
        process.stdin.flush()
        assert process.stdout.read() == "survived\n"


def test_a_killed_supervisor_is_not_taken_for_success():
    done = hwtop("stat", "-e", "faults", "--", "sh", "-c", "kill -KILL $PPID", status=1)
    assert "its status is unknown" in done.stderr


DAEMON = "setsid -f sh -c 'echo $$ >daemon; exec sleep 60' >&- 2>&- <&-"
SETTLED = "; until grep -qs sleep /proc/$(cat daemon 2>&-)/comm; do sleep 0.01; done"


@pytest.fixture
def daemon(tmp_path):
    """Gives the PID that DAEMON notes, and ends that process after the test."""
    path = tmp_path / "daemon"
    yield lambda: int(wait_until(lambda: path.exists() and path.read_text()))
    if path.exists():
        os.kill(int(path.read_text()), signal.SIGKILL)


@pytest.mark.parametrize("mode", ["stat", "-b"])
def test_a_commands_daemon_is_named(mode, daemon):
    done = hwtop(mode, "-e", "faults", "--", "sh", "-c", DAEMON + SETTLED)
    assert notices(done.stderr)[-1].endswith(f"descendants live on: sleep {daemon()}")


@pytest.mark.parametrize("options, script", [([], "sleep 0 & wait"), (["--no-children"], DAEMON)])
def test_nothing_is_named_where_nothing_counted_remains(options, script, daemon):
    done = hwtop("stat", *options, "-e", "faults", "--", "sh", "-c", script)
    assert "descendants" not in done.stderr
    assert not options or daemon()


@needs_perf
def test_a_daemon_that_starts_after_the_attach_is_named(daemon):
    with started("sh", "-c", "read -r line; " + DAEMON + SETTLED) as target, \
            watching("-e", "faults", "-p", target.pid) as watch:
        target.stdin.close()
        watch.finish()
        assert f"live on: sleep {daemon()}" in watch.notices


def test_a_child_from_before_the_attach_is_named(daemon):
    with started("sh", "-c", f"sleep 60 & echo $! >daemon{SETTLED}; echo; read -r x") as target:
        target.stdout.readline()
        with watching("-e", "faults", "-p", target.pid) as watch:
            target.stdin.close()
            watch.finish()
            assert f"live on: sleep {daemon()}" in watch.notices


def test_hwtop_does_not_take_itself_for_a_descendant_that_remains():
    script = '"$0" -b -e faults --marks fifo -p $$ & read -r line'
    with started("sh", "-c", script, HWTOP) as target:
        assert target.stdout.readline().startswith("time")
        target.stdin.close()
        assert "descendants" not in target.stderr.read()


def test_a_strangers_daemon_is_not_named(daemon):
    with started("sh", "-c", "read -r line; /bin/true") as target, \
            watching("-e", "faults", "-p", target.pid) as watch:
        run("sh", "-c", DAEMON + SETTLED)
        target.stdin.close()
        watch.finish()
        assert daemon() and "descendants" not in watch.notices


def test_without_perf_event_a_daemon_is_known_by_its_name(daemon):
    os.symlink(shutil.which("bash"), "forker")
    os.mkfifo("never")
    script = "echo; read -r; read -r <>never >&- 2>&- & echo $! >daemon"
    with started("./forker", "-c", script, start_new_session=True) as target:
        target.stdout.readline()
        with watching("-I", 60000, "-e", "faults", "-p", target.pid,
                      prefix=[workload("without_perf")]) as watch:
            target.stdin.close()
            rows = watch.finish()
            assert f"probably forker {daemon()}" in watch.notices
            assert rows[-1]["status"] != "exact" or int(rows[-1]["value"]) > 0


def faults_from_proc(script):
    done = run(workload("without_perf"), HWTOP, "stat", "-I", 60000, "-e", "faults", "--",
               "bash", "-c", script)
    return tsv(done.stderr)[0]


def test_proc_counts_an_orphan_that_lives(daemon):
    row = faults_from_proc(
        "(python3 -c 'import os, time; held = b\"x\" * (1 << 20); held = [held[1:] for _ in "
        "range(64)]; print(os.getpid(), flush=True); time.sleep(60)' >daemon 2>&- &)"
        "; until [ -s daemon ]; do :; done")
    own = int(Path(f"/proc/{daemon()}/stat").read_text().rpartition(")")[2].split()[7])
    assert int(row["value"]) >= own > 10000


def test_proc_does_not_call_exact_what_lacks_an_ended_orphan():
    row = faults_from_proc(f"({workload('touch_pages')} 5000 & echo $! >pid); read -r pid <pid; "
                           "while [ -e /proc/$pid ]; do :; done")
    assert row["status"] != "exact" or int(row["value"]) > 5000


RUNS = [(["-r", 3, "-e", "faults"], 3),
        (["--passes", "-e", ",".join(f"mem:{0x10000000 + 8 * i:#x}:w:u" for i in range(20))], 2)]


@pytest.mark.parametrize("options, least", RUNS)
def test_each_run_reads_a_file_from_where_it_stood(options, least):
    Path("in").write_text("read before\n1\n2\n")
    with open("in", "rb", buffering=0) as file:
        file.seek(len("read before\n"))
        counts = hwtop("stat", *options, "--", "wc", "-l", stdin=file).stdout.split()
    assert len(counts) >= least and set(counts) == {"2"}


@pytest.mark.parametrize("options, least", RUNS)
@pytest.mark.parametrize("lines", [0, 1, 300000])
def test_each_run_reads_all_of_a_pipe(options, least, lines):
    text = "".join(f"{number}\n" for number in range(lines))
    sums = hwtop("stat", *options, "--", "cksum", input=text).stdout.splitlines()
    assert len(sums) >= least and set(sums) == {run("cksum", input=text).stdout.strip()}


def test_each_run_reads_all_of_a_socket():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"line\n" * 5000)
        ours.shutdown(socket.SHUT_WR)
        assert hwtop("stat", "-r", 3, "--", "wc", "-l", stdin=theirs).stdout.split() == ["5000"] * 3


def test_a_later_run_may_read_further_in_an_endless_pipe():
    script = "n=$(($(cat n 2>&-) + 100000)); echo $n >n; head -n $n | tail -n 1"
    done = run("sh", "-c", 'seq inf | "$0" stat -r 3 -- sh -c "$1"', HWTOP, script)
    assert done.stdout.split() == ["100000", "200000", "300000"]


def test_runs_that_read_nothing_leave_a_pipe_as_it_was():
    done = run("sh", "-c", '"$0" stat -r 3 -- sleep 0.01; cat', HWTOP, input="untouched\n")
    assert done.stdout == "untouched\n"
    with started(HWTOP, "stat", "-r", 3, "--", "true") as process:
        assert process.wait(60) == 0


def test_a_pipe_too_long_to_keep_is_refused_after_a_whole_first_run():
    size = (256 << 20) + 1
    done = run("sh", "-c", f'head -c {size} /dev/zero | "$0" stat -r 2 -- wc -c', HWTOP, status=1)
    assert done.stdout.split() == [str(size)] and "more than the 256 MiB" in done.stderr


def test_a_failed_run_is_named_and_left_out():
    script = "echo >>runs; [ $(wc -l <runs) != 2 ] || exit 3; " \
        f"exec {workload('watched_writes')} 100"
    done = hwtop("stat", "-r", 3, "-e", "mem:0x10000000:w:u", "--", "sh", "-c", script, status=3)
    [row] = tsv(done.stderr)
    assert (row["value"], row["stddev"], row["runs"]) == ("100", "0", "2")
    assert "1 of 3 runs failed: run 2 with status 3" in done.stderr


@pytest.mark.parametrize("options, least", RUNS)
def test_runs_that_all_fail_give_numbers_and_say_so(options, least):
    done = hwtop("stat", *options, "--", "sh", "-c", "echo; exit 4", stdin=subprocess.DEVNULL,
                 status=4)
    assert tsv(done.stderr) and done.stdout.count("\n") >= least
    assert "every run failed" in done.stderr and "run 1 with status 4" in done.stderr
