"""Asks hwtop's event database, and writes files for it to read."""

import json
from pathlib import Path

from harness import hwtop, tsv


def names(*args):
    return [row["name"] for row in tsv(hwtop("list", *args).stdout)]


def facts(*args):
    lines = hwtop("describe", *args).stdout.splitlines()
    return {line[:15].strip(): line[16:] for line in lines}


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
