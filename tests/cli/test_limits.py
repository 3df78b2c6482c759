"""docs/limits.md: input at each limit is taken, and input past it is refused by name."""

import resource
from pathlib import Path

import pytest
import recording_format as wire
from database import write
from harness import HWTOP, hwtop

SANITIZED = b"__asan_init" in HWTOP.read_bytes()  # it reserves terabytes of addresses
MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))


def lines(make, count):
    return "".join(f"{make(i)}\n" for i in range(count))


def plan(*items):
    return ["plan", "--core", "a53", "-e", *items]


def plan_set(items):
    write("config/hwtop/sets/big.ini", "[set]\nitems =\n" + "".join(f" {item}\n" for item in items))
    return plan("@big")


def core(text, item="E"):
    write("config/hwtop/cores/big.ini", f"[core]\n{text}\n[event E]\ncode = 1\n")
    return ["plan", "--core", "big", "-e", item]


def convert(content, *args):
    Path("file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return ["convert", "file", *args]


def total(codes):
    """A formula that is far less deep than it is long."""
    half = len(codes) // 2
    return f"({total(codes[:half])}+{total(codes[half:])})" if half else f"r{codes[0] + 256:x}"


def sums(count, step):
    return plan_set(f"x{at}={total(range(at * step, at * step + min(256, count - at)))}"
                    for at in range(0, count, 256))


def nested_sets(count):
    for i in range(count):
        write(f"config/hwtop/sets/s{i}.ini", f"[set]\nitems = {f'@s{i - 1}' if i else 'ipc'}\n")
    return plan(f"@s{count - 1}")


def family(count):
    for i in range(count - 1):
        write(f"config/hwtop/cores/f{i}.ini", f"[core]\nfamily = f{i - 1}\n" if i else "[core]\n")
    return core(f"family = f{count - 2}")


def metrics(count, formula):
    def section(i):
        return f"[metric m{i}]\nformula = " + formula.format(f"m{i - 1}" if i else "E")
    return core(lines(section, count), f"m{count - 1}")


def imported(events, depth=0):
    write("tree/big/a.json", events)
    write("tree/" + "d/" * depth + "b.json", events[:1])
    return ["import", "tree"]


def shared_counter(threads):
    rows = [wire.row(f"r{i}", "e0", [0]) for i in range(4096)]
    return convert(wire.header() + wire.schema([wire.counter("c")], rows)
                   + wire.scopes(*[(i, "t") for i in range(threads - 1)]) + wire.record("E"))


EVENT = {"EventName": "E", "EventCode": "0x1"}
LIMITS = {
    "rows": (4096, "4096 rows", lambda n: plan_set(f"x{i}=cycles" for i in range(n))),
    "items": (65536, "65536 items", lambda n: plan_set(["cs"] * (n - 1))),
    "events": (8192, "8192 events", lambda n: sums(n, 1)),
    "all operands": (32768, "32768 counts", lambda n: sums(n, 0)),
    "operands": (512, "512 counts", lambda n: plan_set([f"x={total(range(n))}"])),
    "nested sets": (16, "limit of 16", nested_sets),
    "tree levels": (3, "3 levels", lambda n: plan("topdown" + "/*" * n)),
    "brackets": (400, "400 levels", lambda n: plan(f"x={'(' * (n - 1)}cs{')' * (n - 1)}")),
    "long sum": (400, "400 levels", lambda n: plan("x=" + "+".join(["cs"] * n))),
    "nested metrics": (32, "limit of 32", lambda n: metrics(n, "{} + 1")),
    "terms": (16, "200,000 terms", lambda n: metrics(min(n, 30), "{0} + {0}")),
    "query length": (4096, "4096 bytes", lambda n: ["list", "--core", "a53", "!" + "z" * (n - 1)]),
    "query depth": (100, "100 deep", lambda n: ["list", "--core", "a53", "(" * n + "a" + ")" * n]),
    "INI line": (65534, "64 KiB", lambda n: core("#" * n)),
    "counters": (32, "32 names", lambda n: core("counters = " + " ".join(map(str, range(n))))),
    "groups": (1024, "1024 groups", lambda n: core(lines("[group {}]\nevents = E".format, n))),
    "family": (15, "15 files", family),
    "match": (1000, "1000 characters", lambda n: core("match = " + "a" * n)),
    "import depth": (8, "8 folders", lambda n: imported([EVENT], n)),
    "line": (MIB, "1 MiB", lambda n: convert("# callgrind format\n" + "#" * n
                                             + "\nevents: Ir\nfn=a\n1 1\ntotals: 1\n")),
    "perf events": (4096, "4096 events", lambda n: convert(lines("5,,e{},9,100.00,,".format, n))),
    "log counters": (4096, "4096 counters", lambda n: convert(
        ": b a o\n" + lines("r{:x} 4".format, n), "--core", "a53")),
    "callgrind events": (64, "64 names", lambda n: convert(
        f"# callgrind format\nevents: {' '.join(f'E{i}' for i in range(n))}\n"
        "fn=a\n1 1\ntotals: 1\n")),
    "dcpi columns": (4096, "4096 columns", lambda n: convert(
        "text_start 0x0\n" + lines("event 1 retired:m0count:1{}:10000".format, n)
        + "0x0" + " 1" * n)),
    "trace codes": (8, "8 event codes", lambda n: convert(
        "title\n" * 5 + lines(str, n + 1) + "I" + "\t1" * (n + 2) + "\nEnd 1 0\n")),
    "recorded rows": (65536, "65,536", lambda n: convert(
        wire.recording(["c"] * min(n, 70000), []))),
    "recorded sums": (4096, "16777216 counts", shared_counter),
}


@pytest.mark.parametrize("name", LIMITS)
def test_at_the_limit_and_past_it(name):
    limit, refusal, command = LIMITS[name]
    assert refusal not in hwtop(*command(limit), preexec_fn=cap).stderr
    for size in (limit + 1, 10 * limit):
        done = hwtop(*command(size), status=None, preexec_fn=cap)
        assert refusal in done.stderr and done.returncode in (0, 1, 2)


@pytest.mark.parametrize("path, args, refusal", [
    ("config/hwtop/sets/big.ini", plan("@big"), "limit of 65536 KiB"),
    ("config/hwtop/cores/big.ini", ["list", "--core", "big"], "limit of 65536 KiB"),
    ("big.json", ["import", "big.json"], "limit of 32768 KiB"),
    ("big", ["convert", "big"], "not UTF-8 text"),
])
def test_a_file_without_end(path, args, refusal):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to("/dev/zero")
    done = hwtop(*args, status=None, preexec_fn=cap)
    assert refusal in done.stderr and done.returncode in (1, 2)


def test_sets_that_multiply():
    for i in range(15):
        item = f"@s{i - 1}," if i else "cs,"
        write(f"config/hwtop/sets/s{i}.ini", "[set]\nitems = " + item * 50)
    assert "65536 items" in hwtop(*plan("@s14"), status=2, preexec_fn=cap).stderr


@pytest.mark.parametrize("pattern", [
    "a" + "+" * 40, "(" * 40 + "." + ")+" * 40 + "x", "(a*|b?)*" * 100, "(^|$)" * 100
], ids=range(4))
def test_a_match_with_many_repeats(pattern, monkeypatch):
    monkeypatch.setenv("HWTOP_CPUID", "GenuineIntel-6-F0-0")
    core(f"match = {pattern}")
    assert "Memory" not in hwtop("cores", preexec_fn=cap).stderr


def test_a_chain_of_leaders():
    command = core(lines(lambda i: f"[event E{i}]\ncode = {i}\nleader = E{i + 1}", 100000), "E0")
    assert "8192 events" in hwtop(*command, status=2, preexec_fn=cap).stderr


def test_a_sparse_counter_log():
    log = lines(lambda i: f": b{i} a o\nr{i % 4000:x} 4", 40000)
    done = hwtop(*convert(log, "--core", "a53"), status=1, preexec_fn=cap)
    assert "16777216 cells" in done.stderr


def test_a_record_that_claims_a_terabyte():
    file = wire.header() + b"S" + wire.number(1 << 40) + bytes(8)
    assert "64 MiB" in hwtop(*convert(file), status=1, preexec_fn=cap).stderr


@pytest.mark.parametrize("types", [4, 5])
def test_core_types_beyond_the_limit_are_said(types, tmp_path, monkeypatch):
    for cpu in range(types):
        pmu = tmp_path / f"bus/event_source/devices/armv8_type_{cpu}"
        pmu.mkdir(parents=True)
        (pmu / "type").write_text(str(1000 + cpu))
        (pmu / "cpus").write_text(str(cpu))
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path))
    said = hwtop("stat", "-e", "faults", "--", "true").stderr
    assert (f"has {types} types of core" in said) == (types > 4)
