"""A command that is launched on the screen behaves as it does in a shell."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from counting_harness import needs_perf, started
from harness import HWTOP, state_of, tsv, wait_until, workload
from terminal import Terminal

# For the scripts: `await NAME` returns once the test has made that file, or has cleared away.
AWAIT = 'await() { until [ -e "$1" ] || [ ! -e alive ]; do sleep 0.01; done; }\n'


@pytest.fixture(autouse=True)
def no_script_outlives_its_test(tmp_path):
    (tmp_path / "alive").touch()
    yield
    (tmp_path / "alive").unlink()


def launched(script, *options, **settings):
    # Without a trap, bash goes on after a SIGINT that a child which was just ending has missed.
    trap = 'trap "exit 130" INT\n'
    return Terminal("-I", 50, *options, "--", "bash", "-c", trap + AWAIT + script, **settings)


def noted(name):
    path = Path(name)
    return wait_until(lambda: path.exists() and path.read_text().strip())


def has_ended(pid):
    return state_of(pid) in ("gone", "Z")


def shows_the_screen(terminal):
    return terminal.tmux("display", "-p", "#{alternate_on}") == "1\n"


def leave_by(key, terminal):
    terminal.wait_for("i Terminal")
    terminal.press(key)
    wait_until(lambda: not shows_the_screen(terminal))


@contextlib.contextmanager
def in_a_shell(script):
    Path("script").write_text(AWAIT + script)
    with Terminal("--norc", "-i", program="bash", env={"PS1": "ready> ", "HISTFILE": ""}) as shell:
        shell.wait_for("ready>")
        shell.type(f"{HWTOP} -- bash script\r")
        yield shell
        shell.wait_for(r"ready>\s*\Z")
        shell.type("exit 0\r")
        assert shell.wait_for_exit() == 0


def test_every_way_to_the_terminal_keeps_what_came_before():
    with launched("echo a; echo b >/dev/stderr; echo c >/dev/tty; echo d >/dev/stdout") as terminal:
        terminal.wait_for("exit status 0")
        terminal.press("o")
        terminal.wait_for("^ a\n b\n c\n d$")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        terminal.wait_for(r"\Aa\nb\nc\nd$")


def test_a_password_is_typed_in_the_commands_terminal():
    script = 'read -rsp "Password: " word </dev/tty; echo "$word" >word; await end'
    with launched(script) as terminal:
        terminal.wait_for("ask for a password; i switches")
        leave_by("i", terminal)
        terminal.wait_for(r"Ctrl-\] returns.*\nPassword:")
        terminal.type("q?é\r")
        assert noted("word") == "q?é"
        assert "q?" not in terminal.text()
        terminal.press("C-]")
        terminal.wait_for("CPUs busy")
        leave_by("i", terminal)
        Path("end").touch()
        terminal.wait_for("exit status 0")


def test_counting_goes_on_while_the_user_types():
    with launched("await end", "--record", "run") as terminal:
        leave_by("i", terminal)
        size = os.path.getsize("run")
        wait_until(lambda: os.path.getsize("run") > size + 200)
        terminal.press("C-]")
        terminal.wait_for("CPUs busy")


def test_a_full_screen_program_and_the_screen_take_turns():
    script = r"""trap 'printf "\033[Hdrawn"' WINCH
        printf '\033[?1049h\033[?1003;1006hfirst'; await end; printf '\033[?1003l\033[?1049l'"""
    modes = "display", "-p", "#{alternate_on}#{mouse_all_flag}"
    with launched(script) as terminal:
        for text in "first", "drawn":
            terminal.wait_for("i Terminal")
            assert terminal.tmux(*modes) == "10\n"
            terminal.press("i")
            terminal.wait_for(text)
            assert terminal.tmux(*modes) == "11\n"
            terminal.press("C-]")
        Path("end").touch()
        terminal.wait_for("exit status 0")


def test_the_commands_terminal_has_the_size_and_modes_of_the_users():
    script = "trap 'stty size >second' WINCH; stty -g >modes; stty size >first; await end"
    with launched(script, size=(91, 27)) as terminal:
        assert noted("first") == "27 91"
        assert noted("modes") == (terminal.folder / "before").read_text().strip()
        terminal.wait_for("CPUs busy")
        terminal.resize(70, 20)
        assert noted("second") == "20 70"


def test_colours_and_progress_lines_are_text_on_the_screen_and_whole_in_the_terminal():
    script = r"""printf '10%%\r\033[K50%%\r\033[Kdone\n\033[31mred\033(B\033[m\n'
        printf '\033]2;owned\007\033[?25lab\bc\001\377\n\033[?25h'"""
    with launched(script) as terminal:
        terminal.wait_for("exit status 0")
        terminal.press("o")
        terminal.wait_for(r"^ done\n red\n ac\\x01\\xff$")
        assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
        terminal.press("q")
        terminal.wait_for(r"\Adone\nred$")
        assert "\x1b[31mred" in terminal.text(colors=True)
        assert terminal.wait_for_exit() == 0


def test_redirected_descriptors_stay_as_they_were_set():
    Path("in").write_text("input\n")
    Path("script").write_text("cat >&2; echo third >&3; echo fourth >&4; [ -t 1 ] && [ -t 4 ]")
    with Terminal("-c", '"$0" -- sh script <in 2>err 3>three 4>/dev/tty', HWTOP,
                  program="sh") as terminal:
        terminal.wait_for("exit status 0")
        terminal.press("o")
        terminal.wait_for("output .*\n fourth$")
        assert (noted("err"), noted("three")) == ("input", "third")


def test_after_q_the_command_has_the_terminal_to_its_end():
    with launched('echo early; read -r line; echo "got $line"; exit 5') as terminal:
        leave_by("q", terminal)
        terminal.wait_for("^early$")
        assert terminal.status() is None
        terminal.type("words\r")
        assert terminal.wait_for_exit() == 5
        terminal.wait_for(r"\Aearly\nwords\ngot words$")
        assert terminal.is_restored()


@pytest.mark.parametrize("key", [None, "i", "q"])
def test_ctrl_c_reaches_the_whole_group(key):
    with launched("sh -c 'echo $$ >child; exec sleep 60'; touch went-on") as terminal:
        child = noted("child")
        if key:
            leave_by(key, terminal)
        terminal.press("C-c")
        if key == "i":
            terminal.wait_for("exit status 130")
            terminal.press("q")
        assert terminal.wait_for_exit() == 130
        assert has_ended(child) and not Path("went-on").exists()


@pytest.mark.parametrize("key", [None, "i", "q"])
def test_ctrl_z_stops_the_whole_group_and_fg_resumes_it(key):
    with in_a_shell("sleep 60 & echo $$ $! >pids; read -r; kill $!") as shell:
        pids = noted("pids").split()
        shell.wait_for("i Terminal")
        if key:
            leave_by(key, shell)
        shell.press("C-z")
        shell.wait_for(r"Stopped.*\nready>\s*\Z")
        wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
        shell.type("fg\r")
        wait_until(lambda: all(state_of(pid) == "S" for pid in pids))
        if key:
            shell.press("Enter")
        else:
            leave_by("q", shell)
            shell.press("Enter")
        if key == "i":
            shell.wait_for("exit status 0")
            shell.press("q")
        wait_until(lambda: has_ended(pids[0]))


def test_a_command_that_stops_itself_gives_the_shell_back():
    with in_a_shell("await go; kill -STOP $$; echo resumed") as shell:
        leave_by("q", shell)
        Path("go").touch()
        shell.wait_for(r"Stopped.*\nready>\s*\Z")
        shell.type("fg\r")
        shell.wait_for("^resumed")


@pytest.mark.parametrize("mode", ["", "stat"])
def test_ctrl_c_ends_the_shells_loop(mode):
    with Terminal("--norc", "-i", program="bash", env={"PS1": "ready> ", "HISTFILE": ""}) as shell:
        shell.wait_for("ready>")
        shell.type(f"for i in 1; do {HWTOP} {mode} -- sh -c 'echo $$ >pid; exec sleep 60'; "
                   "touch went-on; done\r")
        noted("pid")
        if not mode:
            shell.wait_for("i Terminal")
        shell.tmux("send-keys", "C-c")
        shell.wait_for(r"ready>\s*\Z")
        shell.type("exit\r")
        assert shell.wait_for_exit() == 130 and not Path("went-on").exists()


def test_under_stat_the_command_takes_any_number_of_ctrl_c():
    script = """import signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
for count in range(4):
    print("had", count, flush=True)
    signal.sigwait({signal.SIGINT})
exit(5)"""
    with Terminal("stat", "-e", "faults", "--", "python3", "-c", script) as terminal:
        for count in range(4):
            terminal.wait_for(f"had {count}\\s*\\Z")
            terminal.tmux("send-keys", "C-c")
        assert terminal.wait_for_exit() == 5
        terminal.wait_for("faults")


def test_a_signal_of_the_commands_own_leaves_the_screen_up():
    with launched("trap 'echo yes >got' USR1; echo $$ >pid; await go") as terminal:
        noted("pid")
        terminal.wait_for("i Terminal")
        os.kill(terminal.pid(), signal.SIGUSR1)
        noted("got")
        Path("go").touch()
        terminal.wait_for("exit status 0")


def test_after_q_the_job_runs_in_the_background():
    with in_a_shell("echo $$ >pid; await go; echo from-behind; read -r; echo $REPLY >got") as shell:
        leave_by("q", shell)
        shell.press("C-z")
        shell.wait_for(r"Stopped.*\nready>\s*\Z")
        shell.type("bg; touch go\r")
        shell.wait_for("from-behind")
        shell.type("jobs; fg\r")
        shell.wait_for(r"Running(.|\n)*script\s*\Z")
        shell.type("typed\r")
        assert noted("got") == "typed"


def test_a_child_outlives_hwtop_without_a_hang_up_and_its_late_output_is_shown():
    with launched("(await late; echo late && echo $? >status) & echo $PPID >parent") as terminal:
        terminal.wait_for("descendants live")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        Path("late").touch()
        terminal.wait_for("^late$")
        assert noted("status") == "0"
        wait_until(lambda: has_ended(noted("parent")))


def test_a_child_that_has_let_go_of_the_terminal_gets_no_hang_up():
    script = "(await late; echo yes >survived) >/dev/null 2>&1 & echo $PPID >parent"
    with launched(script) as terminal:
        terminal.wait_for("descendants live")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        wait_until(lambda: has_ended(noted("parent")))
        Path("late").touch()
        assert noted("survived") == "yes"


def test_a_count_of_intervals_leaves_the_command_running():
    with launched("echo $$ >pid; await late; echo late", "-n", 2) as terminal:
        assert terminal.wait_for_exit() == 0
        terminal.wait_for(f"goes on as PID {noted('pid')}")
        Path("late").touch()
        terminal.wait_for("^late$")


def test_a_suspended_command_goes_on_when_hwtop_is_killed():
    with in_a_shell("echo $$ >pid; await go; echo yes >survived") as shell:
        shell.wait_for("i Terminal")
        pid = noted("pid")
        shell.press("C-z")
        shell.wait_for(r"Stopped.*\nready>\s*\Z")
        wait_until(lambda: state_of(pid) in ("T", "D"))
        shell.type("kill -KILL %1; touch go\r")
        assert noted("survived") == "yes"
        shell.press("Enter")


@pytest.mark.parametrize("terminal_stays", [True, False])
def test_the_command_survives_a_killed_hwtop(terminal_stays):
    script = """echo $PPID >parent; await killed; set -e; seq 200000; cat; read -r </dev/tty || :
        echo survived; echo yes >survived"""
    with launched(script) as terminal:
        terminal.wait_for("CPUs busy")
        assert "hwtop" not in subprocess.check_output(
            ["ps", "-o", "comm=,args=", "-p", noted("parent")], text=True)
        os.kill(terminal.pid(), signal.SIGKILL)
        assert terminal.wait_for_exit() == 137
        if not terminal_stays:
            terminal.close()
        Path("killed").touch()
        assert noted("survived") == "yes"
        if terminal_stays:
            terminal.wait_for("^200000\nsurvived$")
        wait_until(lambda: has_ended(noted("parent")))


def test_a_signal_to_hwtop_reaches_the_whole_group():
    with launched("sleep 60 & echo $! >child; wait") as terminal:
        terminal.wait_for("CPUs busy")
        child = noted("child")
        os.kill(terminal.pid(), signal.SIGTERM)
        assert terminal.wait_for_exit() == 143
        wait_until(lambda: has_ended(child))


def resident_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_endless_output_takes_no_disk_and_bounded_memory_and_leaves_the_keys_working():
    os.mkdir("tmp")
    script = "echo $PPID >parent; await go; exec yes $(printf %0500d 7)"
    with launched(script, env={"TMPDIR": os.path.abspath("tmp")}) as terminal:
        terminal.press("o")
        terminal.wait_for("nothing so far")
        before = resident_kib(noted("parent"))
        Path("go").touch()
        wait_until(lambda: re.search(r"\d\d\d\.\d.MiB dropped|GiB dropped", terminal.text()), 100)
        assert resident_kib(noted("parent")) < before + 8192 and not os.listdir("tmp")
        terminal.press("?")
        terminal.wait_for("Show this help")


def test_what_was_dropped_is_told_to_the_byte():
    count = 700000
    with open("log", "wb") as log, launched(f"seq {count}") as terminal:
        terminal.wait_for("exit status 0")
        terminal.tmux("pipe-pane", f"cat >>{os.path.abspath(log.name)}")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        wait_until(lambda: f"\n{count}\r".encode() in Path("log").read_bytes())
    dropped, kept = re.search(rb"hwtop: dropped (\d+) bytes.*\n([\d\r\n]*)",
                              Path("log").read_bytes()).groups()
    whole = b"".join(b"%d\r\n" % number for number in range(1, count + 1))
    assert kept.split() == whole[int(dropped):].split()
    assert 0 <= (4 << 20) - (len(whole) - int(dropped)) <= len("700000\r\n")


DAEMON = f"setsid -f bash -c '{AWAIT}echo $$ >daemon; await go; " \
    f"exec {workload('touch_pages')} 5000' </dev/null >/dev/null 2>&1"


def check_that_the_daemon_is_counted(terminal):
    terminal.wait_for(r"counting goes on while its descendants live: .*\b" + noted("daemon"))
    terminal.wait_for(r"\A.* live$")
    Path("go").touch()
    terminal.wait_for(r"\A.* ended")
    assert "goes on" not in terminal.wait_for("counted until its last descendant ended").string
    [row] = tsv(terminal.export())
    assert int(row["total"]) > 5000


def test_the_screen_goes_on_while_a_commands_daemon_lives():
    with launched(DAEMON, "-e", "faults", size=(200, 30)) as terminal:
        check_that_the_daemon_is_counted(terminal)


@needs_perf
def test_the_screen_goes_on_while_an_attached_targets_daemon_lives():
    with started("bash", "-c", "read -r; " + DAEMON) as target, \
            Terminal("-e", "faults", "-p", target.pid, size=(250, 30)) as terminal:
        terminal.wait_for("faults")
        target.stdin.close()
        check_that_the_daemon_is_counted(terminal)
