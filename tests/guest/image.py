"""What every guest shares: building hwtop, and the initramfs that holds it."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = ROOT / os.environ.get("HWTOP_BUILD", "build")
QEMU_OPTIONS = ["-accel", "tcg", "-m", "512", "-nic", "none", "-display", "none",
                "-monitor", "none", "-no-reboot"]


class System(NamedTuple):
    """Where a guest's files come from. `libraries` and `loader` are paths within `roots`, the first
    of which has BusyBox."""
    build: Path
    roots: list[Path]
    libraries: str
    loader: str
    perf: Optional[Path]


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def make(*goals, folder):
    """`folder` is where the goals are built. Prints nothing unless it fails."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS", "CFLAGS"))}
    with open(folder / "lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *goals,
                        f"BUILD={os.path.relpath(BUILD, ROOT)}"],
                       cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                       stderr=subprocess.STDOUT, text=True, check=True)


def copy_libraries(programs, system, tree):
    """Copies the shared libraries that the programs need, and those that they need in turn."""
    while programs:
        headers = subprocess.run(["readelf", "--dynamic", *programs], capture_output=True,
                                 text=True, check=False).stdout
        programs = []
        for name in set(re.findall(r"\(NEEDED\).*\[(.*)\]", headers)):
            library = Path(system.libraries, name)
            found = [root / library for root in system.roots if (root / library).exists()]
            if found and not (tree / library).exists():
                programs.append(shutil.copy(found[0], tree / library))


def lay_out_system(tree, system):
    for folder in ("proc", "sys", "dev", "etc", "job", "root", "home/user", "tmp", "work",
                   "usr/bin", "usr/lib64", "usr/local/bin", system.libraries):
        (tree / folder).mkdir(parents=True)
    for folder in ("tmp", "work"):
        (tree / folder).chmod(0o1777)
    for folder in ("bin", "lib", "lib64"):
        (tree / folder).symlink_to(f"usr/{folder}")
    root = system.roots[0]
    shutil.copytree(root / "usr/lib/locale/C.utf8", tree / "usr/lib/locale/C.utf8")
    terminal = next(root.glob("usr/*/terminfo/x/xterm-256color")).relative_to(root)
    (tree / terminal).parent.mkdir(parents=True)
    # hwtop loads libpfm4 on first use, so it is not among the libraries that it needs to start.
    for file in ("usr/bin/busybox", system.loader, terminal, f"{system.libraries}/libpfm.so.4"):
        shutil.copy(root / file, tree / file)
    shutil.copy(HERE / "init", tree)
    (tree / "etc/passwd").write_text("root::0:0::/root:/bin/sh\n"
                                     "user::1000:1000::/home/user:/bin/sh\n")
    (tree / "etc/group").write_text("root::0:\nuser::1000:\n")


def make_initramfs(scratch, job, system, settings):
    """`job` is the parsed command line, and `settings` are variables for init."""
    os.umask(0o022)
    tree = scratch / "tree"
    lay_out_system(tree, system)

    programs = [system.build / "hwtop", *filter(None, [system.perf])]
    programs += [system.build / "workloads" / path.stem
                 for path in ROOT.glob("tests/workloads/*.c")]
    for program in programs:
        shutil.copy(program, tree / "usr/local/bin")
    for file in job.add:
        Path(shutil.copy(file, tree / "work")).chmod(0o755)
    copy_libraries(programs + job.add, system, tree)

    lines = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    lines += ["export TERM", shlex.join(["set", "--", *job.get]), ""]
    (tree / "job/settings").write_text("\n".join(lines))
    (tree / "job/commands").write_bytes(os.fsencode(job.commands + "\n"))

    names = "\0".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    output_of("cpio", "--quiet", "--create", "--null", "--format=newc", "--owner=0:0",
              "-O", scratch / "initramfs", input=names, cwd=tree)
    return scratch / "initramfs"
