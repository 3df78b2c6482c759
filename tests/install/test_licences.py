"""Each build links only what its licence allows, and carries the terms of what it links."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

STATIC_BUILDS = ["static", "arm64/static"]


def linked(build):
    """The objects that the linker took from archives, as (archive, object)."""
    return set(re.findall(r"^/\S*/([^/]+\.a)\((\S+)\)", (BUILD / build / "hwtop.map").read_text(),
                          re.MULTILINE))


def debians_terms(package):
    return Path("/usr/share/doc", package, "copyright").read_text().strip()


@pytest.mark.parametrize("build", [".", "clang", *STATIC_BUILDS])
def test_only_libiberty_objects_with_a_linking_exception_are_linked(build):
    assert {name for archive, name in linked(build) if archive == "libiberty.a"} == {
        "cp-demangle.o", "rust-demangle.o"}


@pytest.mark.parametrize("build", STATIC_BUILDS)
def test_a_static_build_has_the_terms_of_each_library(build):
    text = (BUILD / build / "copyright").read_text()
    assert text.startswith((ROOT / "LICENSE").read_text())
    headed = " ".join(re.findall(r"^==== (lib.*) ====$", text, re.MULTILINE)).split()
    assert sorted(headed) == sorted({archive for archive, _ in linked(build)})
    assert "No Debian package" not in text and "==== libgcc.a libgcc_eh.a ====" in text
    for package in ("libinih-dev", "libjansson-dev", "libpfm4-dev", "libiberty-dev"):
        assert debians_terms(package) in text
    for licence in ("LGPL-2.1", "LGPL-3", "GPL-3"):
        assert Path("/usr/share/common-licenses", licence).read_text() in text


def test_the_package_has_the_terms_of_what_is_in_it(products):
    subprocess.run(["dpkg-deb", "--extract", products / "hwtop.deb", "root"], check=True)
    text = Path("root/usr/share/doc/hwtop/copyright").read_text()
    assert text.startswith((ROOT / "LICENSE").read_text())
    assert debians_terms("libiberty-dev") in text and debians_terms("libpfm4") in text
    assert "libglib" not in text and "No Debian package" not in text


def test_a_library_from_no_package_is_named(tmp_path):
    (tmp_path / "libown.a").touch()
    Path("map").write_text(f"{tmp_path}/libown.a(own.o)\n")
    done = subprocess.run(["packaging/make-copyright", "static", tmp_path / "map"], cwd=ROOT,
                          capture_output=True, text=True, check=True)
    assert "the terms of libown.a" in done.stdout and "the terms of libown.a" in done.stderr
