"""Every built-in x86 core on Linux's own driver, against perf 6.12. Each model boots once.

Events are compared by the pretend PMU's fingerprints, which are equal only if the registers are.
Metrics are compared while it counts at steady rates.
"""

import configparser
import csv
import json
import math
import re
import subprocess
from pathlib import Path

import pytest

import pmu_events
import x86
from guest_harness import CACHE, guest
from harness import ROOT, hwtop, tsv

FILES = {}
for core_file in sorted((ROOT / "eventdb/cores").glob("*.ini")):
    FILES[core_file.stem] = configparser.ConfigParser(interpolation=None)
    FILES[core_file.stem].read(core_file)
CORES = {name: file["core"] for name, file in FILES.items()
         if re.match("GenuineIntel|AuthenticAMD", file["core"].get("match", ""))}
NO_GUEST = {
    "p6": "it cannot run a 64-bit kernel",
    "arrowlake-lp": "Linux 6.12 does not know Arrow Lake H",
    "pantherlake": "Linux 6.12 does not know it",
    "pantherlake-e": "Linux 6.12 does not know it",
}

# perf's metrics that are ours by another name than our aliases, and the factor between their units.
SAME_METRICS = {
    "tma_info_thread_ipc": ("ipc", 1), "tma_info_core_ipc": ("ipc", 1),
    "tma_info_thread_cpi": ("cpi", 1), "tma_info_core_cpi": ("cpi", 1),
    "tma_info_system_turbo_utilization": ("clock_ratio", 1),
    "branch_misprediction_ratio": ("branch_miss_rate", 1),
    "branch_misprediction_rate": ("branch_miss_rate", 100),
    "loads_per_instr": ("load_share", 100), "stores_per_instr": ("store_share", 100),
    "l1d_mpi": ("l1d_mpki", 1000),
}

# Where perf is the one that is wrong: a pattern of cores, a pattern of its names, and the reason.
PERF_ERRORS = [
    (r"\w+lake-e|alderlaken|sierraforest", "iTLB-load-misses",
     "Linux gives these cores Goldmont's event 0x81, which Intel does not list for them"),
    ("lunarlake-e", r"topdown_(fe_bound|retiring)\.all",
     "perf programs 0x600 and 0x700, but Linux knows these fixed counters as 0x19c and 0x2c2"),
    ("haswellx?", "tma_(memory|core)_bound",
     "without SMT, a misplaced parenthesis leaves perf with the formula's denominator alone"),
]

FINGERPRINTS = "/sys/module/pretend_pmu/parameters/fingerprints"
TURN = "/sys/devices/cpu*/perf_event_mux_interval_ms"
# Steady rates lose the moments in which the kernel changes groups.
TOLERANCE = 0.005


def cores_of(model):
    return [name for name, core in CORES.items()
            if re.fullmatch(f"({core['match']})(-.)?", model.cpu_id)]


# One model for each set of cores.
MODELS = sorted({tuple(cores_of(model)): name for name, model in reversed(x86.MODELS.items())
                 if cores_of(model)}.values())


def test_every_core_has_a_model():
    modelled = {core for model in x86.MODELS.values() for core in cores_of(model)}
    assert CORES.keys() - modelled == NO_GUEST.keys()


def perf_tables(model, pmu):
    """The events and metrics that perf has for the PMU, by name."""
    tree = Path(subprocess.check_output(
        ["env", f"XDG_CACHE_HOME={CACHE}", ROOT / "tools/vendor-events", "linux-source-6.12"],
        text=True).strip())
    with open(tree / "arch/x86/mapfile.csv", encoding="ascii") as rows:
        for pattern, _, folder, _ in csv.reader(rows):
            if re.fullmatch(pattern.replace("[:xdigit:]", "0-9A-F") + "(-.)?", model.cpu_id):
                return pmu_events.load(tree, folder, pmu)
    return {}, {}


def sections_of(core):
    """Those of its file and its families' files, where the nearest setting of each key holds."""
    family = FILES[core]["core"].get("family")
    sections = sections_of(family) if family else {}
    for name, section in FILES[core].items():
        sections[name] = sections.get(name, {}) | dict(section)
    return sections


def work(milliseconds):
    return f"-- sh -c 'echo {milliseconds} >/proc/busy'"


def our_values(output, unscaled=False):
    """A number for each name, or else the reason that there is none."""
    assert "\tcoverage\t" in output, output
    return {re.sub(r"^cpu_\w+/(.*)/$", r"\1", row["event"]).lower():
            row["status"] if not row["value"] else
            round(float(row["value"]) * float(row["coverage"])) if unscaled else float(row["value"])
            for row in tsv(output)}


def perf_rows(output):
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert rows, output
    return rows


def perf_counts(output, names):
    """Of events that Comparison.for_perf has numbered."""
    return {names[int(row["event"][1:])]: count if "<" in (count := row["counter-value"])
            else float(count) for row in perf_rows(output) if "event" in row}


class Comparison:
    """What to run on one type of core, and what must come of it."""

    def __init__(self, model, core):
        self.core, self.pmu = core, CORES[core].get("pmu")
        self.cpu = int(self.pmu == "cpu_atom")
        their_events, their_metrics = perf_tables(model, self.pmu)
        assert their_events or core.startswith("arrowlake"), "perf 6.12 lacks only Arrow Lake"
        sections = sections_of(core)
        rows = {row["name"]: row for row in tsv(hwtop("list", "--core", core).stdout)}
        built_in = {name.lower(): sections[f"event {name}"] for name in rows
                    if f"event {name}" in sections}
        # The counter of slots and the events that it leads have no registers to program.
        self.slots = [name for name, event in built_in.items() if "leader" in event]
        self.slots = ["topdown.slots"] * bool(self.slots) + self.slots
        self.built_in = [name for name in built_in if name not in self.slots]
        # From perf's names to ours. It has the top-down events from the kernel.
        self.events = {name: name for name in map(str.lower, rows) if name not in self.slots
                       and (name in their_events or name.startswith("topdown-"))}
        self.events |= {generic: name for name, event in built_in.items()
                        for generic in event.get("generic", "").split()}
        self.any_thread = {name.lower() for name, row in rows.items()
                           if int(row["code"] or "0", 0) >> pmu_events.SHIFTS["AnyThread"] & 1}
        self.metrics = {}
        for row in tsv(hwtop("list", "--metrics", "--core", core).stdout):
            aliases = sections.get(f"metric {row['name']}", {}).get("aliases", "").split()
            names = dict.fromkeys([row["name"], *aliases], 1)
            names |= {name: factor for name, (ours, factor) in SAME_METRICS.items()
                      if ours == row["name"]}
            self.metrics |= {name: (row["name"], factor) for name, factor in names.items()
                             if name in their_metrics and row["available"] == "yes"}

    def for_hwtop(self, names):
        return ",".join(f"{self.pmu}/{name}/" if self.pmu else name for name in names)

    def for_perf(self, names):
        """Numbered, since perf forces every event with "topdown" in its name into one group."""
        return ",".join(f"{self.pmu or 'cpu'}/{name},name=e{number}/"
                        for number, name in enumerate(names))

    def commands(self):
        """Each event needs one turn at the head of the queue."""
        ours = sorted({*self.events.values(), *self.built_in})
        steady = [*self.slots, *dict(self.metrics.values()), "ipc"]
        known = f"hwtop stat -e cycles,instructions,ipc {work(500)}"
        commands = {
            "pin": f"taskset -p {1 << self.cpu} $$",
            "fingerprints": f"echo 1 >{FINGERPRINTS}; echo 4 | tee {TURN}",
            "root": f"hwtop stat -e {self.for_hwtop(ours)} {work(4 * len(ours) + 40)}",
            "user": f'su user -c "hwtop stat -e {self.for_hwtop(self.built_in)}'
                    f' {work(4 * len(self.built_in) + 40)}"',
            "perf": f"perf stat -j --no-scale -e {self.for_perf(self.events)}"
                    f" {work(4 * len(self.events) + 40)}",
            "rates": f"echo 0 >{FINGERPRINTS}; echo 50 | tee {TURN}",
            "root known": known,
            "user known": f'su user -c "{known}"',
            "metrics": f"hwtop stat -e {self.for_hwtop(steady)} {work(3000)}",
        }
        if self.slots:
            group = self.for_perf(["slots", *self.slots[1:]])
            commands["perf slots"] = f"perf stat -j -e '{{{group}}}' {work(3000)}"
        if self.metrics:
            options = f"--cputype {self.pmu.removeprefix('cpu_')}" if self.pmu else ""
            # On four counters, some of perf's groups never run beside the NMI watchdog.
            options += "" if self.slots else " --metric-no-group"
            commands["perf metrics"] = (f"perf stat -j {options} --metric-no-threshold"
                                        f" -M {','.join(self.metrics)} {work(4000)}")
        return commands

    def check_known_counts(self, outputs):
        ipc = 0.5 if self.cpu else 1.5
        for step, share, domain in ("root known", 1, "ukh"), ("user known", 0.75, "u"):
            rows = {row["event"]: row for row in tsv(outputs[step])}
            cycles = share * 500e6
            for name, value in ("cycles", cycles), ("instructions", cycles * ipc), ("ipc", ipc):
                assert float(rows[name]["value"]) == pytest.approx(value, rel=0.02), step
                assert (rows[name]["status"], rows[name]["domain"]) == ("exact", domain), step

    def event_differences(self, outputs):
        """Each as perf's name, our value and perf's."""
        ours, user = (our_values(outputs[step], unscaled=True) for step in ("root", "user"))
        for name in self.built_in:
            assert isinstance(ours[name], int) and ours[name], f"{name} is {ours[name]}"
            assert user[name] == ("denied" if name in self.any_thread else ours[name] * 3 / 4), name
        theirs = perf_counts(outputs["perf"], list(self.events))
        return [(name, ours[our_name], theirs[name]) for name, our_name in self.events.items()
                if ours[our_name] != theirs[name]]

    def metric_differences(self, outputs):
        ours = our_values(outputs["metrics"])
        theirs = perf_counts(outputs["perf slots"], self.slots) if self.slots else {}
        if self.metrics:
            theirs |= {row["metric-unit"].split()[-1].lower(): float(row["metric-value"])
                       for row in perf_rows(outputs["perf metrics"]) if row.get("metric-unit")}
        # Made-up rates can put a share below 0, where some of hwtop's formulas stop. Light
        # operations are what heavy ones leave.
        if ours.get("heavy_operations") == 0 and "tma_heavy_operations" in theirs:
            theirs["tma_light_operations"] += theirs["tma_heavy_operations"]
        pairs = [(name, ours[name], theirs[name]) for name in self.slots]
        pairs += [(name, ours[our_name], factor * theirs.get(name, math.nan))
                  for name, (our_name, factor) in self.metrics.items()]
        return [(name, value, expected) for name, value, expected in pairs
                if value not in (pytest.approx(expected, rel=TOLERANCE), max(expected, 0))]


@pytest.mark.parametrize("name", MODELS)
def test_events_and_metrics_agree_with_perf(name):
    model = x86.MODELS[name]
    comparisons = [Comparison(model, core) for core in cores_of(model)]
    script = ["ulimit -n 4096"]
    script += [f"echo ---; {command}"
               for comparison in comparisons for command in comparison.commands().values()]
    parts = iter(guest("\n".join(script), "--cpu", name, "--perf", status=None).split("---\n")[1:])

    wrong = []
    for comparison in comparisons:
        outputs = {step: next(parts) for step in comparison.commands()}
        comparison.check_known_counts(outputs)
        wrong += [f"{comparison.core} {item}: hwtop has {ours}, and perf {theirs}"
                  for item, ours, theirs in (comparison.event_differences(outputs) +
                                             comparison.metric_differences(outputs))
                  if not any(re.fullmatch(cores, comparison.core) and re.fullmatch(items, item)
                             for cores, items, _ in PERF_ERRORS)]
    assert not wrong, "\n".join(wrong)
