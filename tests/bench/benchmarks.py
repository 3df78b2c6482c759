"""The benchmarks. Each takes the parsed command line; docs/benchmarks.md gives the method."""

import contextlib
import itertools
import os
import random
import re
import signal
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from unittest import mock

import inputs
from harness import BUILD, HWTOP, ROOT, hwtop, tsv, workload
from measure import (PATIENCE, Cost, Screen, beside_target, cpu_time, family_cpu_time, first_frame,
                     memory_to_the_end, of_target, printing, running, showing, target, to_the_end,
                     until_idle)
from report import (duration, kilobytes, medians, megabytes, nanoseconds, percent, ratio,
                    small_share, speed)
from stacks import CUT, folded, weight_of
from whole_cost import (EVENTS, WAKE_MS, many_threads, perf_stat, switch, watch, whole,
                        whole_beside_bpf, whole_without_root)

PROGRAMS = BUILD / "tests/bench"
KEY_LIMIT = 0.016
DAY = 24 * 3600


def each_size(plan, period_ms=WAKE_MS, counts=None):
    for count in counts or plan.threads:
        with target("threads", count, period_ms) as pid:
            yield count, pid, f"{count:,} thread{'s' * (count > 1)}"


def per_refresh(plan, measure, *commands):
    return medians(plan.rounds, *(partial(measure, command, plan.window) for command in commands))


def whole_runs(rounds, *commands, measure=to_the_end):
    return medians(rounds, *(partial(measure, command) for command in commands))


def rows(plan):
    """CPU per refresh and peak memory of rows, beside perf stat -I and a bare read"""
    for count, pid, size in each_size(plan):
        ours, perf, grouped, floor = per_refresh(
            plan, printing, watch(pid), perf_stat(pid), perf_stat(pid, events=f"{{{EVENTS}}}"),
            [PROGRAMS / "bare_read", pid])
        work = f"rows, {size}"
        ratio(work, ours.time, "perf stat -I", perf.time, {64: 2.5, 1000: 3}.get(count))
        ratio(work, ours.time, "perf stat -I with {}", grouped.time, {1000: 2}.get(count))
        ratio(work, ours.time, "one read per thread", floor.time, {1000: 0.8}.get(count))
        ratio(f"{work}: memory", ours.memory, "perf stat -I", perf.memory, 2, megabytes)


def asleep(plan):
    """the same on a target that sleeps"""
    for count, pid, size in each_size(plan, period_ms=0):
        ours, floor = per_refresh(plan, printing, watch(pid), [PROGRAMS / "bare_read", pid])
        ratio(f"rows, {size} asleep", ours.time, "one read per thread", floor.time,
              1 if count > 1 else None)


def per_thread(plan):
    """--per-thread rows, beside perf's"""
    for count, pid, size in each_size(plan):
        ours, perf = per_refresh(plan, printing, watch(pid, "--per-thread"),
                                 perf_stat(pid, "--per-thread"))
        ratio(f"--per-thread, {size}", ours.time, "perf stat --per-thread", perf.time,
              {1000: 8}.get(count))


def times(plan):
    """the set time, beside htop, and on a target that switches without pause"""
    def watch_times(pid):
        return [HWTOP, "-p", pid, "-s", "time", "-I", 1000]

    for period_ms, state in (0, "asleep"), (WAKE_MS, "waking"):
        with target("threads", 1000, period_ms) as pid:
            ours = printing(watch_times(pid), 2 * plan.window)
            htop = showing(["htop", "-d", 10, "-p", pid], 2 * plan.window, refresh=1)
        ratio(f"-s time, 1,000 threads {state}", ours.time, "htop -d 10 -p", htop.time)
    with target("ping_pong", 1 << 40) as pid:
        done = hwtop("-p", pid, "-e", "wait_time,cs", "-I", 1000, "-n", 1)
        switches = float(tsv(done.stdout)[1]["rate"])
        how = "sampled" if "states are sampled" in done.stderr else "logged"
        duration(f"-s time each second, {switches:,.0f} switches/s, {how}",
                 printing(watch_times(pid), 2 * plan.window).time, 0.05)


def first_screen(plan):
    """hwtop -p with no other option, while something else on the machine forks"""
    with target("threads", 1000, WAKE_MS) as pid, \
            running(["sh", "-c", "while sleep 0.1; do :; done"]), \
            Screen([HWTOP, "-p", pid]) as screen:
        # The first seconds may take more, and later ones read the threads only now and then.
        lead, window = 15, 15 if plan.quick else 60
        screen.pass_time(lead)
        start = cpu_time(screen.process)
        screen.pass_time(window)
        small_share("first screen, 1,000 threads waking",
                    (cpu_time(screen.process) - start) / window, 0.01)


def threads_view(plan):
    """the Threads view, beside htop"""
    for count, pid, size in each_size(plan):
        ours, htop = medians(plan.rounds, partial(showing, watch(pid), plan.window, keys=b"2"),
                             partial(showing, ["htop", "-d", 1, "-p", pid], plan.window))
        ratio(f"Threads view, {size}", ours.time, "htop -d 1 -p", htop.time, {1000: 5}.get(count))
        ratio(f"Threads view, {size}: memory", ours.memory, "htop", htop.memory, unit=megabytes)


def process_list(plan):
    """hwtop alone among 5,000 more processes, beside htop"""
    with contextlib.ExitStack() as processes:
        for _ in range(500 if plan.quick else 5000):
            processes.enter_context(running([workload("threads"), 1]))
        ours, htop = medians(1, *(partial(showing, command, 3 * plan.window, refresh=0.5)
                                  for command in ([HWTOP, "-I", 500], ["htop", "-d", 5])))
    ratio("process list", ours.time, "htop", htop.time)
    ratio("process list: memory", ours.memory, "htop", htop.memory, unit=megabytes)


def keys(plan):
    """from a key to the end of its drawing, in the Threads view"""
    for count, pid, size in each_size(plan):
        with Screen(watch(pid)) as screen:
            screen.wait_for(b"Quit")
            screen.type(b"2")
            screen.pass_time(0.6)
            # A move with nowhere to go draws nothing, so the next refresh would be timed.
            moves = b"><jk" if count > 1 else b"><"
            for kind, sequence in ("move or sort", moves), ("change view", b"12"):
                times = []
                for key in sequence * (3 * plan.rounds):
                    screen.wait_for_drawing()
                    times.append(screen.answer_time(bytes([key])))
                duration(f"key to {kind}, {size}",
                         statistics.quantiles(times, n=10, method="inclusive")[-1], KEY_LIMIT)


def start(plan):
    """time to the first frame, beside htop; hwtop stat -- true, beside perf's"""
    for _, pid, size in itertools.chain(each_size(plan), each_size(plan, 0, [10000])):
        ours, htop = whole_runs(plan.rounds, [HWTOP, "-p", pid], ["htop", "-p", pid],
                                measure=partial(first_frame, text=b"Quit"))
        ratio(f"first frame, {size}", ours.time, "htop -p", htop.time, 5)
    ours, perf = whole_runs(10 * plan.rounds, [HWTOP, "stat", "--", "true"],
                            ["perf", "stat", "true"])
    ratio("stat -- true", ours.time, "perf stat true", perf.time, 2)


def compare(plan):
    """the whole cost of each run of hwtop compare, beside hyperfine without a shell"""
    runs = 500
    ours, peer = whole_runs(plan.rounds, [HWTOP, "compare", "-r", runs, "true", "true"],
                            ["hyperfine", "-N", "-w", 1, "-r", runs, "true", "true"])
    ratio("compare, a run of true", ours.time / runs / 2, "hyperfine -N", peer.time / runs / 2, 1)


def slowdown(plan):
    """the run time of a target that switches context or churns threads, beside perf stat's"""
    for name, count in ("ping_pong", 100_000), ("churn", 15_000):
        command = [workload(name), int(count * plan.window / 1.5)]
        ours, perf, alone = whole_runs(2 * plan.rounds + 1,
                                       [HWTOP, "stat", "-e", EVENTS, "--", *command],
                                       ["perf", "stat", "-e", EVENTS, "--", *command], command)
        ratio(f"{name} under hwtop stat", ours.time, "under perf stat", perf.time, 1)
        ratio(f"{name} under hwtop stat", ours.time, "alone", alone.time)


def slowest_keystroke(query):
    with Screen([HWTOP, "browse", "--core", "all"]) as screen:
        screen.wait_for(b"Quit")
        screen.pass_time(1)
        screen.answer_time(b"/")
        return Cost(max(screen.answer_time(bytes([key])) for key in query))


def search(plan):
    """a search of every core, beside a walk of libpfm4; keystrokes in the browser"""
    ours, walk = whole_runs(3 * plan.rounds, [HWTOP, "list", "--core", "all", "refill"],
                            [PROGRAMS / "pfm_walk", "refill"])
    ratio("list --core all WORD", ours.time, "a walk of libpfm4", walk.time, 5)
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=os.devnull):
        cold, = whole_runs(plan.rounds, [HWTOP, "list", "--core", "all", "refill"])
    ratio("the same, with no index yet", cold.time, "a walk of libpfm4", walk.time, 5)
    typing = partial(slowest_keystroke, b"cache miss")
    duration("slowest keystroke, built-in data", medians(plan.rounds, typing)[0].time, KEY_LIMIT)


def vendor(plan):
    """keystrokes and start-up with all of Linux's vendor data imported"""
    tree = plan.vendor_events or subprocess.check_output(
        [ROOT / "tools/vendor-events", os.environ["LINUX_SOURCE"]], text=True).strip()

    def with_data(measure, *arguments):
        with mock.patch.dict(os.environ, XDG_DATA_HOME=os.path.abspath("imported")):
            return measure(*arguments)

    with_data(to_the_end, [HWTOP, "import", tree])
    typing = partial(with_data, slowest_keystroke, b"cache miss")
    duration("slowest keystroke, vendor data", medians(plan.rounds, typing)[0].time, KEY_LIMIT)
    with target("threads", 1) as pid:
        opening = partial(first_frame, [HWTOP, "-p", pid], b"Quit")
        ours, bare = medians(10 * plan.rounds, partial(with_data, opening), opening)
    ratio("first frame, vendor data", ours.time, "without it", bare.time, 0.95)
    ratio("first frame, vendor data: memory", ours.memory, "without it", bare.memory, 0.95,
          megabytes)


def planner(plan):
    """planning 200 events"""
    for core in "power5", "ppc970", "cortex-a57", "skylake":
        names = [row["name"] for row in tsv(hwtop("list", "--core", core).stdout) if row["code"]]
        # A core with fewer events reaches 200 with each in more than one domain.
        pool = [name + domain for domain in ("", ":u", ":k") for name in names]
        pool = pool[:max(200, len(names))]
        draws = [random.Random(seed).sample(pool, min(200, len(pool))) for seed in range(10)]
        times = [float(subprocess.check_output([PROGRAMS / "time_plan", core, ",".join(draw)]))
                 for draw in itertools.islice(draws, 3 * plan.rounds)]
        duration(f"plan {len(draws[0])} events, {core}: slowest", max(times), 0.01)


def recording(plan):
    """opening a recording of 24 hours"""
    for days in 1, 10:
        to_the_end([PROGRAMS / "long_recording", f"{days}.hwtop", days * DAY])
    commands = [[HWTOP, "replay", f"{days}.hwtop"] for days in (1, 10)]
    first, = whole_runs(plan.rounds, commands[0], measure=partial(first_frame, text=b"event7"))
    day, longer = whole_runs(plan.rounds, *commands, measure=until_idle)
    duration("replay 24 hours: first frame", first.time, 1)
    duration("replay 24 hours: all read", day.time, 1)
    ratio("replay 240 hours: memory", longer.memory, "24 hours", day.memory, 0.9, megabytes)


def cursor(_):
    """the cursor in time, after an hour of 1,000 busy threads or of 1,000 samples a second"""
    def measure(*args):
        line = subprocess.check_output([PROGRAMS / "time_cursor", *map(str, args)])
        return map(float, line.split())

    for name, load in ("1,000 threads", (1000, 0)), ("1,000 samples a second", (0, 1000)):
        frame, counts, ranking, memory = measure(*load, 3600)
        *_, later_memory = measure(*load, 3 * 3600)
        duration(f"cursor, {name}: keeping an interval", frame, 0.001)
        duration(f"cursor, {name}: slowest stretch", counts + ranking, KEY_LIMIT)
        ratio(f"cursor, {name}: memory, 3 hours", later_memory, "1 hour", memory, 0.9, megabytes)


def readers(plan):
    """megabytes per second of each file reader"""
    count = partial(random.Random(1).getrandbits, 24)
    lines = 100_000 if plan.quick else 1_000_000
    to_the_end([PROGRAMS / "long_recording", "recording", lines // 2])
    for pieces in inputs.FORMATS:
        Path(pieces.__name__).write_text("".join(pieces(lines, count)), encoding="ascii")
    for name in "recording", *(pieces.__name__ for pieces in inputs.FORMATS):
        size = Path(name).stat().st_size
        commands = ["diff", "convert --totals", "convert"]
        for command in commands + ["convert --profile"] * (name in ("callgrind", "dcpicat")):
            names = [name] * (2 if command == "diff" else 1)
            cost, = whole_runs(plan.rounds, [HWTOP, *command.split(), *names],
                               measure=memory_to_the_end)
            speed(f"{command} {name}, {megabytes(size)} in {megabytes(cost.memory)}",
                  len(names) * size / cost.time, 100e6)


def hot(plan):
    """the Hot spots view, beside perf top"""
    with target("loop", 10**15) as pid:
        top = ["perf", "top", "-p", pid, "-e", "cpu-clock", "-d", 1]
        ours, perf, with_stacks = medians(
            plan.rounds,
            partial(showing, [HWTOP, "-p", pid, "-e", "cpu-clock"], 2 * plan.window, keys=b"4",
                    refresh=1),
            partial(showing, top, 2 * plan.window, first=b"Overhead", refresh=1),
            partial(showing, [*top, "--call-graph", "dwarf", "-F", 1999], 2 * plan.window,
                    first=b"Children", refresh=1))
    ratio("Hot spots view", ours.time, "perf top", perf.time, 2)
    ratio("Hot spots view", ours.time, "the same with stacks", with_stacks.time, 2)
    ratio("Hot spots view: memory", ours.memory, "perf top", perf.memory, 2, megabytes)


def hot_keys(plan):
    """from a key to its answer and its result, in Hot spots with a million samples"""
    # The keys to press first, and those to time. Each of the latter changes the screen.
    kinds = {"move or sort": (b"", b"jk><"), "open the flame graph": (b"", b"ff"),
             "move or zoom there": (b"f", b"kzZj"), "search there": (b"/", b"1\x7f"),
             "regroup": (b"\rf", b"ggggg"), "walk up the callers": (b"\rj", b"\r")}
    for stacks in 20_000, 300_000:
        with Screen([PROGRAMS / "many_samples", stacks]) as screen:
            screen.wait_for(b"Quit")
            screen.type(b"4")
            screen.wait_for(b"function_0")
            late = [screen.answer_time_at_work(key, delay)
                    for key, delay in ((b"j", 0.01), (b"k", 0.05), (b"j", 0.1), (b"k", 0.15))]
            duration(f"key during a refresh, {stacks:,} stacks", max(late), KEY_LIMIT)
            for kind, (before, sequence) in kinds.items():
                screen.type(before)
                screen.pass_time(0.5)
                times = [screen.work_times(bytes([key])) for key in sequence * plan.rounds]
                answer, result = map(max, zip(*times))
                duration(f"key to {kind}, {stacks:,} stacks", answer, KEY_LIMIT)
                if result > answer:
                    duration("  and to its result", result, KEY_LIMIT)


def perf_data(plan):
    """wall time from a perf.data of the compiler to its profile, beside perf report"""
    sources = sorted(ROOT.glob("backend/model/*.c"))[:2 if plan.quick else 6]
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    build = ["/usr/bin/gcc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", *flags, "-c", *sources]
    for name, options in ("flat", []), ("-g", ["-g"]), ("dwarf", ["--call-graph", "dwarf"]):
        to_the_end(["perf", "record", "-N", "-e", "cpu-clock", *options, "--", *build])
        report = ["perf", "report", "--stdio", "-i", "perf.data"]
        ours, perf, quick = whole_runs(
            plan.rounds, [HWTOP, "convert", "-g" if options else "--profile", "perf.data"],
            report, [*report, "--no-inline"])
        ratio(f"perf.data, {name}", ours.time, "perf report", perf.time, 2)
        ratio(f"perf.data, {name}", ours.time, "the same, --no-inline", quick.time)


STACK_PACE = "-e", "cpu-clock", "-F", 1999
HOT_STACKS = [HWTOP, "hot", "-g", *STACK_PACE, "--format", "folded", "-o", "stacks"]
PERF_STACKS = ["perf", "record", "-N", "--call-graph", "dwarf", "-o", "perf.data"]


def stack_workloads():
    """Commands of about a second, with deep and varied stacks and with a few simple ones."""
    sources = [ROOT / f"backend/model/{name}.c" for name in ("call_graph", "call_tree", "ranking")]
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    return {"compiler": ["/usr/bin/gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", *flags, "-c",
                         *sources],
            "callers": [workload("callers"), 500, 50000]}


def call_stacks(plan):
    """the CPU time of hwtop hot -g, beside perf record --call-graph dwarf with perf script"""
    script = ["perf", "script", "--no-inline", "-i", "perf.data"]
    for name, command in stack_workloads().items():
        for count, rounds in (1, plan.rounds), (2 if plan.quick else 6, 1):
            repeated = ["sh", "-c", '"$@"; ' * count, "sh", *command]
            ours, recording, reading = medians(
                rounds, partial(beside_target, [*HOT_STACKS, "--"], repeated),
                partial(beside_target, [*PERF_STACKS, *STACK_PACE, "--"], repeated),
                partial(beside_target, script))
            inlining = beside_target(["perf", "script", "-i", "perf.data"])
            for peer, run in ("perf record and script", inlining), ("with --no-inline", reading):
                ratio(f"stacks of {name} x {count}: CPU", ours.time, peer,
                      recording.time + run.time, 5)
        found = folded(Path("stacks").read_text())
        percent(f"stacks of {name} that reach their root",
                1 - weight_of(found, re.escape(CUT) + ".*") / found.total(), 0.99)


def unwinding(plan):
    """the run time of a target under hwtop hot -g, beside perf's; the time for a frame"""
    monitors = [*HOT_STACKS, "--"], [*PERF_STACKS, *STACK_PACE, "--"], []
    for name, command in stack_workloads().items():
        ours, perf, alone = medians(plan.rounds + 2, *(partial(of_target, monitor, command)
                                                       for monitor in monitors))
        ratio(f"{name} under hwtop hot -g", ours.time, "under perf record", perf.time, 1)
        ratio(f"{name} under hwtop hot -g", ours.time, "alone", alone.time)
        times = subprocess.check_output([PROGRAMS / "time_stacks", *map(str, command)]).split()
        nanoseconds(f"a frame of {name}, once warm", float(times[1]), 50e-9)


def stack_memory(plan):
    """peak memory of hwtop hot -g on a steady program; of that and of record on ever new stacks"""
    ever_new = "many_stacks", 10**12
    to_limit = 1.5 if plan.quick else 12  # seconds, after which each has renewed its stacks
    for name, load, monitor, seconds in (
            ("hot -g", ("callers", 10**12, 1000), HOT_STACKS, 1.5),
            ("hot -g on new stacks", ever_new, [HWTOP, "hot", "-g", *STACK_PACE, "-o", "table"],
             to_limit),
            ("record", ever_new, [HWTOP, "record", "-F", 1999, "--keep", 2, "-fo", "kept"],
             to_limit)):
        with target(*load) as pid:
            short, longer = whole_runs(
                1, *([*monitor, "-p", pid, "-I", 100, "-n", int(10 * seconds * times)]
                     for times in (1, 2 if plan.quick else 10)), measure=memory_to_the_end)
        ratio(f"{name} for ten times as long: memory", longer.memory, f"{seconds} seconds",
              short.memory, 0.9, megabytes)


def record(plan):
    """hwtop record's share of a busy CPU; its file, beside perf record --call-graph dwarf's"""
    # The first sample in the kernel has its symbols read, which is part of starting.
    script = ("sleep 0.5; dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none; "
              'while [ ! -e stop ]; do "$@"; done')
    backends = {"by default": [], "without BPF": ["--backend=perf"]}
    for (name, command), backend in itertools.product(stack_workloads().items(), backends):
        endless = ["sh", "-c", script, "sh", *command]
        with (running(endless) as busy,
              running([HWTOP, "record", *backends[backend], "-fo", "run.hwtop", "-p", busy.pid],
                      stderr=subprocess.DEVNULL) as ours,
              running([*PERF_STACKS, "-q", "-e", "cpu-clock", "-F", 99, "-p", busy.pid]) as perf):
            time.sleep(1 + 2 * plan.window)
            before = family_cpu_time(ours)
            time.sleep(6 * plan.window)
            share = (family_cpu_time(ours) - before) / (6 * plan.window)
            Path("stop").touch()
            for process in busy, ours, perf:
                process.wait(PATIENCE)
        Path("stop").unlink()
        small_share(f"record of {name}, {backend}: share of its CPU", share, 0.003)
        ratio(f"record of {name}, {backend}: file", os.path.getsize("run.hwtop"), "perf record",
              os.path.getsize("perf.data"), 200, kilobytes)


def waits(plan):
    """stacks of waiting, on a target that switches context as fast as it can"""
    command = [workload("short_waits"), 50_000 if plan.quick else 250_000]
    hot_waits = [HWTOP, "hot", "-e", "wait_time", "--format", "folded", "-f", "-o", "stacks"]
    ours, alone = medians(plan.rounds, partial(of_target, [*hot_waits, "--"], command),
                          partial(of_target, [], command))
    ratio(f"{8 * command[1] / alone.time:,.0f} switches a second under hot", ours.time, "alone",
          alone.time, 0.8)
    for name, numbers in ("short_waits", [10**12]), ("threads", [1000, WAKE_MS]):
        with target(name, *numbers) as pid, running([*hot_waits, "-p", pid]) as process:
            time.sleep(2)
            start = cpu_time(process)
            time.sleep(4 * plan.window)
            duration(f"waits of {name}: CPU per second",
                     (cpu_time(process) - start) / (4 * plan.window), 0.05)
            process.send_signal(signal.SIGINT)
            process.wait()
        if name == "short_waits":
            stacks = folded(Path("stacks").read_text())
            whole = weight_of(stacks, ".*;main;.*")
            if not whole:
                print("waits of short_waits: each ended before its stack was copied")
                continue
            share = weight_of(stacks, ".*;thrice;.*") / whole
            percent("waits of short_waits: the share that is right", 1 - abs(share - 0.75), 0.94)


def regions(plan):
    """A pair of hwtop.h's markers, beside a pair of PAPI's high-level calls"""
    source = ROOT / "tests/bench/papi/time_markers.c"
    subprocess.run(["cc", "-O2", f"-I{ROOT}", source, "-o", "pairs", "-lpapi"],
                   check=True)
    count = 20000 if plan.quick else 200000

    def pair(*command, **variables):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True,
                              env={**os.environ, **variables})
        return Cost(float(done.stdout.split()[-1]))

    nanoseconds("a marker that nobody watches", pair("./pairs", "hwtop", 10**8).time / 2, 2e-9)
    # PAPI counts nothing, not even software events, on a processor that is newer than itself.
    has_papi = subprocess.run(["./pairs", "papi", "1"], capture_output=True, check=False,
                              env={**os.environ, "PAPI_EVENTS": "perf::TASK-CLOCK"}).returncode == 0
    has_pmu = tsv(hwtop("stat", "-e", "cycles", "--", "true").stderr)[0]["value"]
    for ours, theirs in [("page-faults,task-clock", "perf::PAGE-FAULTS,perf::TASK-CLOCK"),
                         ("cycles,instructions", "PAPI_TOT_CYC,PAPI_TOT_INS")][:1 + bool(has_pmu)]:
        for shape in "", "nested ":
            work = f"a {shape}pair for {ours}"
            measure = partial(pair, HWTOP, "stat", "--per-region", "-e", ours, "--", "./pairs",
                              shape + "hwtop", count)
            if not has_papi:
                print(f"{work}: {measure().time * 1e9:.0f} ns; PAPI does not count here")
                continue
            watched, papi = medians(plan.rounds, measure, partial(
                pair, "./pairs", shape + "papi", count, PAPI_EVENTS=theirs))
            ratio(work, watched.time, "PAPI", papi.time, 2,
                  lambda seconds: f"{seconds * 1e9:.0f} ns")


ALL = {benchmark.__name__.replace("_", "-"): benchmark for benchmark in (
    whole,
    whole_beside_bpf,
    whole_without_root,
    switch,
    many_threads,
    rows,
    asleep,
    per_thread,
    times,
    first_screen,
    threads_view,
    process_list,
    keys,
    start,
    compare,
    slowdown,
    search,
    vendor,
    planner,
    recording,
    cursor,
    readers,
    hot,
    hot_keys,
    call_stacks,
    perf_data,
    unwinding,
    stack_memory,
    record,
    waits,
    regions,
)}
