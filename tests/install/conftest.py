"""Builds from a clone, installs, and deletes the clone."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT

# Not the outer make's BUILD or flags.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}


def make_in(folder, *arguments):
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *arguments], cwd=folder, env=ENVIRONMENT,
                   check=True)


@pytest.fixture(name="make")
def fixture_make():
    return lambda *arguments: make_in(ROOT, *arguments)


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    """A folder with an installation in `prefix`, and the package as `hwtop.deb`."""
    folder = tmp_path_factory.mktemp("products")
    clone = folder / "clone"
    subprocess.run(["git", "clone", "--quiet", f"file://{ROOT}", clone], check=True)
    make_in(clone, "install", "deb", f"PREFIX={folder / 'prefix'}")
    shutil.move(next(clone.glob("build/*.deb")), folder / "hwtop.deb")
    shutil.rmtree(clone)
    return folder
