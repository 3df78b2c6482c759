"""Builds from a clone, installs, and deletes the clone."""

import os
import shutil
import subprocess

import pytest
from database import write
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
    """A folder with an installation in `prefix`, and the packages `hwtop.deb` and
    `hwtop-events.deb`. The latter is of a made-up tree with one event."""
    folder = tmp_path_factory.mktemp("products")
    clone = folder / "clone"
    subprocess.run(["git", "clone", "--quiet", f"file://{ROOT}", clone], check=True)
    write(folder / "tree/arch/x86/skylake/other.json",
          [{"EventName": "QUEUE.EMPTY", "EventCode": "0x5e", "UMask": "0x7"}])
    make_in(clone, "install", "deb", f"PREFIX={folder / 'prefix'}", "WITH_EVENTS=1",
            f"HWTOP_PMU_EVENTS={folder / 'tree'}")
    for package in "hwtop", "hwtop-events":
        shutil.move(next(clone.glob(f"build/{package}_*.deb")), folder / f"{package}.deb")
    shutil.rmtree(clone)
    return folder
