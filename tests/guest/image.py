"""Makes what the guest boots from: its kernel, its initramfs and its device tree."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = ROOT / os.environ.get("HWTOP_BUILD", "build") / "arm64"
LIBRARIES = "usr/lib/aarch64-linux-gnu"


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def debian_root(package):
    return Path(output_of(ROOT / "tools/arm64-root", package).strip())


def find_kernel(package):
    return next(debian_root(package).glob("boot/vmlinuz-*"))


def cross_build():
    """Prints nothing unless it fails."""
    BUILD.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS", "CFLAGS"))}
    with open(BUILD / "lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "arm64",
                        f"BUILD={os.path.relpath(BUILD.parent, ROOT)}"],
                       cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                       stderr=subprocess.STDOUT, text=True, check=True)


def copy_libraries(programs, sources, tree):
    """Copies the shared libraries that the programs need, and those that they need in turn."""
    while programs:
        headers = subprocess.run(["readelf", "--dynamic", *programs], capture_output=True,
                                 text=True, check=False).stdout
        programs = []
        for name in set(re.findall(r"\(NEEDED\).*\[(.*)\]", headers)):
            found = [path for source in sources if (path := source / LIBRARIES / name).exists()]
            if found and not (tree / LIBRARIES / name).exists():
                programs.append(shutil.copy(found[0], tree / LIBRARIES / name))


def lay_out_system(tree, system):
    for folder in ("proc", "sys", "dev", "etc", "job", "root", "home/user", "tmp", "work",
                   "usr/bin", "usr/local/bin", LIBRARIES):
        (tree / folder).mkdir(parents=True)
    for folder in ("tmp", "work"):
        (tree / folder).chmod(0o1777)
    for folder in ("bin", "lib"):
        (tree / folder).symlink_to(f"usr/{folder}")
    for folder in ("usr/lib/locale", "usr/lib/terminfo", "usr/share/terminfo"):
        if (system / folder).is_dir():
            shutil.copytree(system / folder, tree / folder)
    for file in ("usr/bin/busybox", "usr/lib/ld-linux-aarch64.so.1"):
        shutil.copy(system / file, tree / file)
    shutil.copy(HERE / "init", tree)
    (tree / "etc/passwd").write_text("root::0:0::/root:/bin/sh\n"
                                     "user::1000:1000::/home/user:/bin/sh\n")
    (tree / "etc/group").write_text("root::0:\nuser::1000:\n")


def make_initramfs(scratch, job, settings):
    """`job` is the parsed command line, and `settings` are variables for init."""
    os.umask(0o022)
    tree = scratch / "tree"
    sources = [BUILD / "root"]
    lay_out_system(tree, sources[0])

    programs = [BUILD / "hwtop"]
    programs += [BUILD / "workloads" / path.stem for path in ROOT.glob("tests/workloads/*.c")]
    if job.perf:
        sources.append(debian_root("linux-perf"))
        programs.append(sources[-1] / "usr/bin/perf")
    for program in programs:
        shutil.copy(program, tree / "usr/local/bin")
    for file in job.add:
        Path(shutil.copy(file, tree / "work")).chmod(0o755)
    # hwtop loads it on first use, so it is not among the libraries that it needs to start.
    shutil.copy(sources[0] / LIBRARIES / "libpfm.so.4", tree / LIBRARIES)
    copy_libraries(programs + job.add, sources, tree)

    lines = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    lines += ["export TERM", shlex.join(["set", "--", *job.get]), ""]
    (tree / "job/settings").write_text("\n".join(lines))
    (tree / "job/commands").write_bytes(os.fsencode(job.commands + "\n"))

    names = "\0".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    output_of("cpio", "--quiet", "--create", "--null", "--format=newc", "--owner=0:0",
              "-O", scratch / "initramfs", input=names, cwd=tree)
    return scratch / "initramfs"


def make_big_little_tree(scratch, qemu, cpu_count):
    """QEMU's own device tree, with an A53 PMU on the first half of the CPUs and an A57 PMU on the
    rest. Both PMUs use one interrupt, which a fourth cell divides among partitions of CPUs."""
    path = scratch / "machine.dtb"
    output_of(*qemu, "-machine", f"dumpdtb={path}", stderr=subprocess.STDOUT)
    source = output_of("dtc", "-q", "-O", "dts", path)
    source = re.sub(r"\binterrupts = <[^>]*>",
                    lambda cells: re.sub(r"(0x\w+ 0x\w+ 0x\w+)", r"\1 0", cells[0]), source)
    controller = re.search(r"intc@\w+", source)[0]
    bus = re.search(r"pcie@\w+", source)[0]
    source += f"/ {{ /delete-node/ pmu; /delete-node/ {bus}; }};\n"
    half = cpu_count // 2
    for core, cpus in ("a53", range(half)), ("a57", range(half, cpu_count)):
        affinity = " ".join(f"&{{/cpus/cpu@{cpu}}}" for cpu in cpus)
        source += f"""/ {{
            pmu-{core} {{ compatible = "arm,cortex-{core}-pmu"; interrupts = <1 7 4 &{core}>; }};
            {controller} {{
                #interrupt-cells = <4>;
                ppi-partitions {{ {core}: partition-{core} {{ affinity = <{affinity}>; }}; }};
            }};
        }};\n"""
    output_of("dtc", "-q", "-I", "dts", "-O", "dtb", "-o", path, input=source)
    return path
