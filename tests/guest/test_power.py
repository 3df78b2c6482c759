"""Linux's POWER5 and PowerPC 970 drivers accept and schedule every group that hwtop plans."""

import configparser
import itertools
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, hwtop, tsv

BUILD_KERNEL = Path(__file__).parent / "power" / "build-kernel"
# Taken before the tests' own cache folder replaces the user's.
ENVIRONMENT = dict(os.environ)
CPUS = {"power5": "power5+_v2.1", "ppc970": "970_v2.2"}
# Emulation has none of the defences against speculation that the machine asks for by default.
MACHINE = "pseries,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off,x-vof=on"
SELECTIONS = 100


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def encode(event):
    """From perf's spelling, such as r3c1088:u, to that of open_groups.c."""
    code, domains = re.fullmatch(r"r([0-9a-f]+)(?::([ukh]+))?", event).groups()
    return f"{code} {sum(1 << 'ukh'.index(letter) for letter in domains or 'ukh')}"


def refusals(core, groups):
    """The groups that the core's driver refuses or never runs, each with the cause."""
    kernel = output_of(BUILD_KERNEL, env=ENVIRONMENT, text=True).strip()
    output_of("powerpc64-linux-gnu-gcc", "-static", "-o", "init",
              BUILD_KERNEL.with_name("open_groups.c"))
    Path("groups").write_text("".join(" ".join(map(encode, group)) + "\n" for group in groups))
    Path("initrd").write_bytes(output_of("cpio", "--quiet", "-oH", "newc", input=b"init\ngroups\n"))
    console = output_of("qemu-system-ppc64", "-machine", MACHINE, "-cpu", CPUS[core], "-m", "512",
                        "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
                        "-kernel", kernel, "-initrd", "initrd", "-append", "panic=-1",
                        stdin=subprocess.DEVNULL, text=True, timeout=300)
    assert re.search(rf"(?i){core}\S* performance monitor hardware support registered", console)
    assert f"tried {len(groups)}\n" in console and "compute_mmcr failed" not in console, console
    causes = re.findall(r"refused (\d+): (.*)", console)
    return {groups[int(index)]: cause for index, cause in causes}


def planned(core, *options):
    """The plan's groups of hardware events, as perf spells them."""
    command = hwtop("plan", "--perf", "--core", core, *options, status=None).stdout
    groups = [tuple(group.strip("{}").split(",")) for group in re.findall("-e '(.*?)'", command)]
    return [group for group in groups if re.match("r[0-9a-f]", group[0])]


def hardware_groups(core):
    ini = configparser.ConfigParser(interpolation=None)
    ini.read(ROOT / "eventdb" / "cores" / f"{core}.ini")
    return [ini[name] for name in ini if name.startswith("group ")]


def members(group):
    return [name for name in dict.fromkeys(group["events"].split()) if name != "-"]


def listed(core, *options):
    return tsv(hwtop("list", "--core", core, *options).stdout)


@pytest.mark.parametrize("core", CPUS)
def test_a_hardware_group_is_split_only_where_linux_refuses_it(core):
    codes = {row["name"]: "r" + row["code"].removeprefix("0x") for row in listed(core)}
    accepted, refused = [], []
    for group in hardware_groups(core):
        names, clash = members(group), group.get("linux_refuses", "").split()
        plan = planned(core, "-e", ",".join(names))
        assert len(plan) == (2 if clash else 1), group.name
        accepted += plan
        for dropped in clash:
            [rest] = planned(core, "-e", ",".join(name for name in names if name != dropped))
            accepted.append(rest)
        if clash:
            refused.append(tuple(codes[name] for name in clash))
    refused.append((codes["PM_CYC"] + ":u", codes["PM_INST_CMPL"] + ":k"))
    assert refusals(core, accepted + refused) == dict.fromkeys(refused, "Invalid argument")


@pytest.mark.parametrize("core", CPUS)
def test_linux_takes_every_event_preset_and_set_and_random_selections(core):
    events = [row["name"] for row in listed(core)]
    metrics = ["?" + row["name"] for row in listed(core, "--metrics")]
    sets = ["?@" + row["name"] for row in tsv(hwtop("list", "--sets").stdout)]
    selections = [events, metrics, *([name] for name in sets)]
    draw = random.Random(core)
    groups = hardware_groups(core)
    for _ in range(SELECTIONS):
        # Parts of groups, since events that are drawn singly seldom run together.
        names = [*itertools.chain(*map(members, draw.sample(groups, draw.randint(1, 3)))),
                 *draw.sample(events, 3)]
        domains = draw.choice([[""], [":u"], ["", ":u", ":k", ":uk"]])
        selections.append([name + draw.choice(domains) for name in names if draw.random() < 0.8]
                          + draw.sample(metrics, 2))
    plans = [planned(core, "-e", ",".join(items)) for items in selections]
    assert len(set(itertools.chain(*plans[0]))) == len(events)
    assert all(plans[-SELECTIONS:]) and sum(map(bool, plans[2:-SELECTIONS])) >= 6
    assert refusals(core, list(dict.fromkeys(itertools.chain(*plans)))) == {}
