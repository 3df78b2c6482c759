"""The x86 guest: Linux 6.12's own drivers over pretend_pmu/, with this machine's hwtop."""

import platform
from pathlib import Path
from typing import NamedTuple

import image

TOOLS = "qemu-system-x86_64", "busybox", "flex", "bison", "bc", "cpio"
CONSOLE = "ttyS0"


class Model(NamedTuple):
    vendor: str
    family: int
    model: int
    stepping: int
    pmu: str

    @property
    def cpu_id(self):
        """As a core's `match` and perf spell it."""
        return f"{self.vendor}-{self.family}-{self.model:X}-{self.stepping:X}"

    @property
    def hybrid(self):
        return self.pmu.count(",") > 3


def intel(model, version, *core_types, stepping=1):
    """`version` is that of architectural performance monitoring."""
    return Model("GenuineIntel", 6, model, stepping, ",".join([str(version), *core_types]))


def amd(family, model):
    return Model("AuthenticAMD", family, model, 1, "amd")


def core_type(general, fixed=(0, 1, 2), slots=0):
    """`slots` is how many a cycle has, on a core with the PERF_METRICS register."""
    fixed_mask = sum(1 << counter for counter in fixed) | bool(slots) << 3
    return f"{(1 << general) - 1:x},{fixed_mask:x},{slots}"


HASWELL = core_type(4)
SUNNY_COVE = core_type(8, slots=5)
GOLDEN_COVE = core_type(8, slots=6)
LION_COVE = core_type(10, slots=8)
GRACEMONT = core_type(6)
CRESTMONT = core_type(8)
SKYMONT = core_type(8, fixed=(0, 1, 2, 4, 5, 6))

MODELS = {
    "haswell": intel(0x3C, 3, HASWELL),
    "haswellx": intel(0x3F, 3, HASWELL),
    "broadwell": intel(0x3D, 3, HASWELL),
    "broadwellx": intel(0x4F, 3, HASWELL),
    "broadwellde": intel(0x56, 3, HASWELL),
    "skylake": intel(0x5E, 4, HASWELL),
    "skylakex": intel(0x55, 4, HASWELL, stepping=4),
    "cascadelakex": intel(0x55, 4, HASWELL, stepping=7),
    "icelake": intel(0x7E, 5, SUNNY_COVE),
    "icelakex": intel(0x6A, 5, SUNNY_COVE),
    "tigerlake": intel(0x8C, 5, SUNNY_COVE),
    "rocketlake": intel(0xA7, 5, SUNNY_COVE),
    "sapphirerapids": intel(0x8F, 5, GOLDEN_COVE),
    "emeraldrapids": intel(0xCF, 5, GOLDEN_COVE),
    "graniterapids": intel(0xAD, 5, GOLDEN_COVE),
    "alderlaken": intel(0xBE, 5, GRACEMONT),
    "sierraforest": intel(0xAF, 5, CRESTMONT),
    "alderlake": intel(0x97, 5, GOLDEN_COVE, GRACEMONT),
    "raptorlake": intel(0xB7, 5, GOLDEN_COVE, GRACEMONT),
    "meteorlake": intel(0xAA, 5, GOLDEN_COVE, CRESTMONT),
    "lunarlake": intel(0xBD, 6, LION_COVE, SKYMONT),
    "arrowlake": intel(0xC6, 6, LION_COVE, SKYMONT),
    # Neither Linux nor hwtop knows this model.
    "unknown-intel": intel(0xFE, 5, GOLDEN_COVE),
    "amdzen1": amd(23, 0x01),
    "amdzenplus": amd(23, 0x08),
    "amdzen2": amd(23, 0x31),
    "amdzen3": amd(25, 0x01),
    "amdzen4": amd(25, 0x11),
    "amdzen5": amd(26, 0x02),
}


def built(what):
    return Path(image.output_of(image.HERE / "pretend_pmu/build", what).strip())


def system(job):
    if platform.machine() != "x86_64":
        raise OSError("the x86 guest runs this machine's programs, so it needs an x86-64 machine")
    image.make("all", "workloads", folder=image.BUILD)
    return image.System(image.BUILD, [Path("/")], "usr/lib/x86_64-linux-gnu",
                        "usr/lib64/ld-linux-x86-64.so.2", built("perf") if job.perf else None)


def qemu_command(job, _scratch):
    """The command, and the kernel's parameters. The last four shorten the boot."""
    model = MODELS[job.cpu]
    cpu = (f"Nehalem,level=0x23,hypervisor=off,vendor={model.vendor},family={model.family},"
           f"model={model.model},stepping={model.stepping}")
    return (["qemu-system-x86_64", "-cpu", cpu, "-smp", f"{job.cpus},threads={1 + job.smt}",
             "-vga", "none", "-kernel", built("kernel"), *image.QEMU_OPTIONS],
            f"pretend_pmu={model.pmu} watchdog_thresh=60 tsc=reliable"
            " no_timer_check noreplace-smp pty.legacy_count=0 pci=off")
