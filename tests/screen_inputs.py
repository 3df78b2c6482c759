"""Made-up counts for the screen to replay, in the layout of `perf stat -x, -I 1000`."""

from pathlib import Path


def perf_file(intervals, name="counts.csv"):
    """Each interval maps an event, or a (scope, event), to a count, a (count, percent) or None."""
    lines = []
    for second, counts in enumerate(intervals, 1):
        for key, count in counts.items():
            *scope, event = key if isinstance(key, tuple) else (key,)
            count, percent = count if isinstance(count, tuple) else (count, 100)
            fields = ["<not counted>", "", event, 0, "0.00"] if count is None else \
                [count, "", event, percent * 10**7, f"{percent:.2f}"]
            lines.append(",".join(map(str, [f"{second}.000000000", *scope, *fields, "", ""])))
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def ramp(seconds=20):
    """page-faults is 1,000 times the second; cycles is multiplexed, and missing in the third."""
    return perf_file({"page-faults": 1000 * second,
                      "cycles": None if second == 3 else (2_000_000, 50),
                      "instructions": 3_000_000} for second in range(1, seconds + 1))


def topdown(percent=100):
    """On Zen 4, with 6 slots a cycle: 25 % retire, and 60 % wait on the back end, 45 for memory."""
    counts = {"ls_not_halted_cyc": 1000, "ex_ret_ops": 1500, "de_src_op_disp.all": 1800,
              "de_no_dispatch_per_slot.no_ops_from_frontend": 600,
              "de_no_dispatch_per_slot.backend_stalls": 3600,
              "ex_no_retire.load_not_complete": 300, "ex_no_retire.not_complete": 400}
    return perf_file([{event: (count, percent) for event, count in counts.items()}] * 3)


def threads():
    counts = {("alpha-101", "page-faults"): 10, ("alpha-101", "context-switches"): 900,
              ("beta-102", "page-faults"): 3000, ("beta-102", "context-switches"): 20,
              ("gamma-103", "page-faults"): 200, ("gamma-103", "context-switches"): 1}
    return perf_file([counts] * 4)


def cpus(count):
    return perf_file([{(f"CPU{cpu}", "page-faults"): 100 * cpu for cpu in range(count)}] * 2)
