"""Runs commands in an emulated guest, for tests/guest/test_*.py."""

import os
import subprocess

from harness import ROOT

RUN = ROOT / "tests/guest/run"
# Taken before conftest redirects it: the downloads are in the user's real cache.
CACHE = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
# In the host's seconds. It only ends a hang: a busy host makes the guest many times slower.
TIMEOUT = 1200


def guest_command(commands, *options):
    """The command line, for a test that starts it in a terminal."""
    return ["env", f"XDG_CACHE_HOME={CACHE}", str(RUN), "--timeout", str(TIMEOUT),
            *map(str, options), commands]


def guest(commands, *options, status=0):
    """Returns the commands' stdout and stderr, and checks their status, unless that is None.
    `tests/guest/run --help` lists the options; --get leaves its file in the test's own folder."""
    done = subprocess.run(guest_command(commands, *options), capture_output=True, text=True,
                          errors="replace", check=False)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def attached(workload, command):
    """Shell commands that start `workload` (such as "loop --wait 1000"), run `command` with $pid
    set, and let the workload go once the command has opened its counters and gone to sleep."""
    return f"""
        rm -f /tmp/go /tmp/ready; mkfifo -m 666 /tmp/go /tmp/ready
        {workload} </tmp/go >/tmp/ready & pid=$!
        exec 3>/tmp/go; read -r _ </tmp/ready
        (sleep 1; echo >&3) &
        {command}
    """
