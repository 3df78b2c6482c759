"""Reads a Linux pmu-events tree and evaluates its formulas, with none of hwtop's code."""

import json
import re

NAME = re.compile(r"\w+@[^@]*@|#\w+|(?<![\w.])[a-z_](?:[\w.]|\\.)*", re.IGNORECASE)
KEYWORDS = {"if", "else", "min", "max", "d_ratio", "strcmp_cpuid_str"}
# Where each field goes in an x86 event select register.
SHIFTS = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24,
          "UMaskExt": 40}
# The kernel gives Intel's fixed counters to these codes, whatever code the vendor's data has.
FIXED_CODES = {"fixed0": 0xc0, "fixed1": 0x3c, "fixed4": 0x73, "fixed5": 0x19c, "fixed6": 0x2c2}


def entries(folder):
    for path in sorted(folder.glob("*.json")):
        content = json.loads(path.read_text())
        yield from content if isinstance(content, list) else []


def entry_name(entry):
    return entry.get("EventName", entry.get("MetricName", "")).lower()


def load(tree, folder, unit=None):
    """A core's events and its metrics, each by lower-case name."""
    path, = [*tree.glob(f"arch/x86/{folder}"), *tree.glob(f"arch/arm64/*/{folder}")]
    standard = {entry_name(entry): entry for entry in entries(tree / "arch/arm64")}
    events, metrics = {}, {}
    for entry in entries(path):
        entry = standard.get(entry.get("ArchStdEvent", "").lower(), {}) | entry
        if entry.get("Unit") == unit:
            (events if "EventName" in entry else metrics)[entry_name(entry)] = entry
    return events, metrics


def number(entry, key):
    """Of two codes that mean the same, the first."""
    return int(entry.get(key, "0").split(",")[0], 0)


def x86_config(event):
    code = number(event, "EventCode")
    return code & 0xff | code >> 8 << 32 | sum(number(event, key) << shift
                                               for key, shift in SHIFTS.items())


def intel_expectation(event, general):
    """The config that Linux takes for an Intel event, and the names of its counters."""
    config = x86_config(event)
    # Some files number the fixed counters from 32.
    counters = {f"fixed{int(name) - 32}" if name.isdigit() and int(name) >= 32 else name
                for name in event["Counter"].replace("Fixed counter ", "fixed").split(",")}
    for fixed in counters & FIXED_CODES.keys():
        return config & ~0xffff | FIXED_CODES[fixed], counters | general
    return config, counters


def plain_name(token):
    """An event's name without its PMU, such as "uops_decoded.dec0,cmask=1"."""
    name = re.sub(r"^\w+[@/]|[@/]$|\\", "", token).lower()
    return re.sub(r"0x[0-9a-f]+", lambda found: str(int(found[0], 0)), name)


def evaluate(metrics, name, counts, literals, midr=0):
    """A metric's value before scaling. perf's operators bind as Python's do."""
    def value(token):
        if token.startswith("#"):
            return literals[token[1:].lower()]
        if token.lower() in metrics:
            return evaluate(metrics, token.lower(), counts, literals, midr)
        return counts[plain_name(token)]

    def is_revision_or_later(wanted):
        revision = 0xf0000f
        return midr & ~revision == wanted & ~revision and midr >= wanted

    text = NAME.sub(lambda found: found[0] if found[0] in KEYWORDS else f"value({found[0]!r})",
                    metrics[name]["MetricExpr"])
    return eval(text, {"__builtins__": {}, "value": value, "min": min, "max": max,
                       "d_ratio": lambda a, b: a / b, "strcmp_cpuid_str": is_revision_or_later})
