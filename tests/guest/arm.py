"""The Arm guest: Debian's arm64 kernel on QEMU's own PMU, with a cross-built hwtop."""

import re
import subprocess
from pathlib import Path

import image
from image import output_of

TOOLS = "qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio", "dtc"
CONSOLE = "ttyAMA0"


def debian_root(package):
    return Path(output_of(image.ROOT / "tools/arm64-root", package).strip())


def system(job):
    build = image.BUILD / "arm64"
    image.make("arm64", folder=build)
    roots = [build / "root"] + ([debian_root("linux-perf")] if job.perf else [])
    return image.System(build, roots, "usr/lib/aarch64-linux-gnu", "usr/lib/ld-linux-aarch64.so.1",
                        roots[1] / "usr/bin/perf" if job.perf else None)


def qemu_command(job, scratch):
    """The command, and the kernel's parameters."""
    command = ["qemu-system-aarch64", "-machine", "virt,gic-version=3", "-cpu", job.cpu,
               "-smp", str(job.cpus), *image.QEMU_OPTIONS]
    if job.big_little:
        command += ["-dtb", make_big_little_tree(scratch, command, job.cpus)]
    kernel = next(debian_root(job.kernel).glob("boot/vmlinuz-*"))
    return [*command, "-kernel", kernel], "cryptomgr.notests"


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
