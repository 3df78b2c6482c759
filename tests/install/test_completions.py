"""Presses Tab in each shell, with the installed completions."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import wait_until

SHELLS = {
    "bash": ("bash --norc", "PS1='ready> '; XDG_DATA_DIRS={share}; "
                            ". /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh -f", "PS1='ready> '; fpath+={share}/zsh/site-functions; "
                      "autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config --private",
             "function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0; "
             "set fish_complete_path {share}/fish/vendor_completions.d"),
}
LINES = [
    ("hwtop doc", "hwtop doctor"),
    ("hwtop stat --per-t", "hwtop stat --per-thread"),
    ("hwtop -e cs,emulation-f", "hwtop -e cs,emulation-faults"),
    ("hwtop -e cs:u,emulation-f", "hwtop -e cs:u,emulation-faults"),
    ("hwtop plan --core=a53 -e EXC_TAK", "hwtop plan --core=a53 -e EXC_TAKEN"),
    ("hwtop --format=prom", "hwtop --format=prometheus"),
    ("hwtop replay some-f", "hwtop replay some-file"),
    ("hwtop --record=some-f", "hwtop --record=some-file"),
    ("hwtop stat -e cs:u -- sha512s", "hwtop stat -e cs:u -- sha512sum"),
]


def tmux(*arguments):
    return subprocess.run(["tmux", "-S", "socket", "-f", os.devnull, *arguments], check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def wait_for_prompt(line):
    wait_until(lambda: tmux("capture-pane", "-p").strip().endswith(f"ready> {line}".strip()))


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, products):
    command, set_up = SHELLS[shell]
    Path("some-file").touch()
    path = shlex.quote(f"{products}/prefix/bin:/usr/bin")
    tmux("new-session", "-d", f"env PATH={path} HOME=. {command}")
    try:
        tmux("send-keys", set_up.format(share=products / "prefix/share"), "Enter")
        for typed, completed in LINES:
            wait_for_prompt("")
            tmux("send-keys", typed, "Tab")
            wait_for_prompt(completed)
            tmux("send-keys", "C-u")
    finally:
        print(tmux("capture-pane", "-p"))
        tmux("kill-server")
