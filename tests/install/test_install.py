"""Each way to get hwtop gives a program that counts, from any folder. The clone is of HEAD."""

import os
import stat
import subprocess
from pathlib import Path

import pytest
from database import facts
from guest_harness import attached, guest
from harness import BUILD, ROOT, tsv, workload


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def check_that_it_works(program):
    assert "L1D_CACHE_REFILL" in output_of(program, "list", "--core", "a53", "refill")
    with subprocess.Popen([workload("threads"), "1", "1"]) as target:
        try:
            rows = tsv(output_of(program, "-p", str(target.pid), "-I", "200", "-n", "3",
                                 "-e", "context-switches"))
        finally:
            target.kill()
    assert len(rows) == 3 and sum(float(row["value"]) for row in rows) > 0


def test_install_and_uninstall(make):
    stage = Path("a stage").absolute()
    variables = [f"BUILD={os.path.relpath(BUILD, ROOT)}", f"DESTDIR={stage}", "PREFIX=/opt/x"]
    make("install", *variables)
    assert files_in(stage / "opt/x") >= {
        "bin/hwtop", "share/bash-completion/completions/hwtop", "share/zsh/site-functions/_hwtop",
        "share/fish/vendor_completions.d/hwtop.fish", "share/man/man1/hwtop.1",
        *(f"share/man/man{page.suffix[1:]}/{page.name}" for page in ROOT.glob("man/*")),
        "share/doc/hwtop/limits.md", "include/hwtop.h", "share/pkgconfig/hwtop.pc",
        "share/doc/hwtop/examples/grid.c",
        *(f"share/doc/hwtop/examples/themes/{theme.name}" for theme in ROOT.glob("themes/*.ini"))}
    assert not any(path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID) for path in stage.rglob("*"))

    (stage / "opt/x/bin/other").touch()
    make("uninstall", *variables)
    assert files_in(stage) == {"opt/x/bin/other"}
    assert not (stage / "opt/x/share/doc/hwtop").exists()


def test_an_installation_outlives_its_clone(products):
    check_that_it_works(products / "prefix/bin/hwtop")


def test_the_package_holds_a_working_program(products):
    output_of("dpkg-deb", "--extract", products / "hwtop.deb", "root")
    check_that_it_works("root/usr/bin/hwtop")


def test_the_second_package_gives_every_user_its_events(products, monkeypatch):
    output_of("dpkg-deb", "--extract", products / "hwtop-events.deb", "root")
    monkeypatch.setenv("XDG_DATA_DIRS", str(Path("root/usr/share").absolute()))
    assert facts("--core", "skylake", "QUEUE.EMPTY")["For perf"] == "cpu/event=0x5e,umask=0x7/"
    assert all(path.stat().st_mode & stat.S_IROTH for path in Path("root").rglob("*"))
    doc = Path("root/usr/share/doc/hwtop-events")
    assert "License: GPL-2\n" in (doc / "copyright").read_text()
    assert "arch/x86/skylake/other.json" in output_of("tar", "-tf", doc / "pmu-events.tar.xz")


def test_a_program_builds_with_the_installed_header(products):
    Path("marked.c").write_text('#include <hwtop.h>\n'
                                'int main(void) { hwtop_begin("a"); hwtop_end("a"); }\n')
    flags = output_of("env", f"PKG_CONFIG_PATH={products}/prefix/share/pkgconfig",
                      "pkg-config", "--cflags", "--libs", "hwtop").split()
    output_of("cc", *flags, "marked.c", "-o", "marked")
    rows = tsv(output_of(products / "prefix/bin/hwtop", "stat", "--per-region", "-e", "calls",
                         "-o", "/dev/stdout", "--", "./marked"))
    assert [(row["name"], row["value"]) for row in rows] == [("", "1"), ("a", "1")]


def test_lintian_finds_no_error(products):
    found = output_of("lintian", "--allow-root", "--fail-on", "error", *products.glob("*.deb"))
    assert "copyright-without-copyright-notice" not in found


def test_apt_can_install_the_package(products):
    assert "Inst hwtop" in output_of("apt-get", "--simulate", "--reinstall", "install",
                                     products / "hwtop.deb")


@pytest.mark.parametrize("kind", ["static", "clang"])
def test_other_builds(kind):
    check_that_it_works(BUILD / kind / "hwtop")


def test_the_static_program_counts_with_no_library_in_the_guest():
    count = "rm -r /usr/lib/*; /work/hwtop stat -e instructions:u -p $pid"
    rows = tsv(guest(attached("loop --wait 5000000", count), "--add", BUILD / "arm64/static/hwtop"))
    assert float(rows[0]["value"]) == pytest.approx(10_000_000, rel=0.002)
