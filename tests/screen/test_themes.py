"""Themes on each kind of terminal, and the settings file."""

import os
import re
from pathlib import Path

import pytest
import screen_inputs
from harness import ROOT, wait_until
from terminal import Terminal

THEMES = sorted(path.stem for path in ROOT.glob("themes/*.ini"))
SETTINGS = Path("config/hwtop/config.ini")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def painted(*args, **options):
    """The screen, with its colours, and without."""
    with Terminal("replay", *args, screen_inputs.ramp(), **options) as terminal:
        terminal.wait_for("page-faults +20")
        terminal.wait_for("q Quit")
        return terminal.text(colors=True), terminal.text()


def colors_in(screen):
    return set(re.findall(r"\x1b\[([34]8;[\d;]+|[34][0-7])m", screen))


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("term, form", [("xterm", r"[34][0-7]"),
                                        ("xterm-256color", r"[34]([0-7]|8;5;\d+)"),
                                        ("xterm-direct", r"[34]([0-7]|8;2;\d+;\d+;\d+)")])
def test_each_theme_keeps_to_the_terminals_colours(theme, term, form):
    screen, text = painted("--theme", theme, env={"TERM": term})
    assert all(re.fullmatch(form, color) for color in colors_in(screen))
    assert bool(colors_in(screen)) == (theme != "monochrome")
    assert ".ini" not in text


def test_no_color_wins_over_the_setting_but_not_the_option():
    write(SETTINGS, "[settings]\ntheme = light\n")
    assert not colors_in(painted(env={"NO_COLOR": "1"})[0])
    assert colors_in(painted("--theme", "dark", env={"NO_COLOR": "1"})[0])


@pytest.mark.parametrize("term, color", [("xterm", "31"), ("xterm-256color", "38;5;160"),
                                         ("xterm-direct", "38;2;216;1;2")])
def test_a_users_theme(term, color):
    write(Path("config/hwtop/themes/Mine.ini"),
          "\ufeff[Theme]\r\ninherits = light\r\n\r\n[Colours]\r\nValue = #D80102 Bold\r\n")
    assert color in colors_in(painted("--theme", "mine", env={"TERM": term})[0])


@pytest.mark.parametrize("line, cause", [("value = rouge", "'rouge' is no colour"),
                                         ("valeu = red", "did you mean value"),
                                         ("value = red on", "needs a colour"),
                                         ("value red", "expected")])
def test_a_broken_theme_names_its_line_and_falls_back(line, cause):
    write(Path("config/hwtop/themes/dark.ini"), f"[colors]\n\n{line}\n")
    screen, text = painted(size=(300, 24))
    assert re.search(f"dark.ini:3: .*{cause}", text) and colors_in(screen)


def test_an_unknown_theme_is_wrong_usage():
    with Terminal("replay", "--theme", "drak", screen_inputs.ramp()) as terminal:
        assert terminal.wait_for_exit() == 2
        terminal.wait_for("'drak'.* dark")


def test_settings_are_written_only_on_a_change_and_then_hold():
    with Terminal("-p", os.getpid()) as terminal:
        terminal.wait_for("every 1.00 s")
        terminal.press("T", "Down")
        terminal.wait_for("high-contrast")
        terminal.press("Escape")
        terminal.wait_for("q Quit")
        assert not SETTINGS.exists()
        terminal.type("-Tmono\r")
        wait_until(lambda: not colors_in(terminal.text(colors=True)))
    with Terminal("-p", os.getpid()) as terminal:
        terminal.wait_for("every 500 ms")
        assert not colors_in(terminal.text(colors=True))


def test_saving_keeps_the_rest_of_the_file():
    text = "# mine\r\n[Settings]\r\n; slow\r\nInterval = 2000\r\nlater = 1\r\n\r\n[other]\r\nx = y"
    write(SETTINGS, text)
    with Terminal("-p", os.getpid()) as terminal:
        terminal.wait_for("every 2.00 s")
        terminal.press("+")
        terminal.wait_for("every 5.00 s")
    assert SETTINGS.read_bytes().decode() == \
        text.replace("Interval = 2000", "interval = 5000") + "\r\n"


def test_broken_settings_are_named_and_left_alone():
    text = "[settings]\ninterval = soon\n"
    write(SETTINGS, text)
    with Terminal("-p", os.getpid(), size=(300, 24)) as terminal:
        terminal.wait_for("config.ini:2: interval is 'soon'")
        terminal.press("+")
        terminal.wait_for("every 2.00 s")
    assert SETTINGS.read_text() == text


def test_an_unknown_theme_in_the_settings_names_its_line():
    write(SETTINGS, "[settings]\n\ntheme = gone\n")
    screen, text = painted(size=(300, 24))
    assert re.search("config.ini:3: .*'gone'", text) and colors_in(screen)
