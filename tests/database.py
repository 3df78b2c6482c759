"""Asks hwtop's event database, and writes files for it to read."""

import json
from pathlib import Path

from harness import hwtop, tsv


def names(*args):
    return [row["name"] for row in tsv(hwtop("list", *args).stdout)]


def facts(*args):
    lines = hwtop("describe", *args).stdout.splitlines()
    return {line[:15].strip(): line[16:] for line in lines}


def values(core, items, counts):
    """The items' values for one second with these counts."""
    Path("stat.csv").write_text("1000000000,ns,duration_time,1000000000,100.00,,\n" + "".join(
        f"{count},,{event},1000000000,100.00,,\n" for event, count in counts.items()))
    rows = tsv(hwtop("convert", "stat.csv", "--core", core, "-e", items).stdout)
    return [float(row["value"]) for row in rows]


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
