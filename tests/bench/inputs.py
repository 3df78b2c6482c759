"""Made-up files in the formats that hwtop reads. Each function yields the pieces of one that has
about `lines` lines, with numbers from `count`."""

import json

EVENTS = ["cycles", "instructions", "branches", "branch-misses"]


def counter_log(lines, count):
    for run in range(lines // 6):
        yield (f": program{run % 50} {run % 7} aligned log\n{count()}.25\n"
               f"r03 {count()}\nr04 {count()}\nr08 {count()}\nr11 {count()}\n")


def evolve_trace(lines, count):
    yield "Counter trace\nProgram: made up\nCollector: none\n\nEvents:\n69\n192\n100000\n"
    for record in range(1, lines + 1):
        yield f"{'I' if record % 9 else 'G'}\t{record * 100000}\t{count()}\t{count()}\t{count()}\n"
    yield f"END I= {lines - lines // 9} G= {lines // 9}\n"


def callgrind(lines, count):
    yield "version: 1\ncreator: callgrind\npositions: line\nevents: Ir Dr Dw I1mr D1mr D1mw\n"
    total = 0
    for block in range(lines // 11):
        function, cost = block % 5000 + 1, count()
        total += 10 * cost
        yield f"fn=({function}){f' function{function}' if block < 5000 else ''}\n"
        yield f"10 {cost} 4000 2000 1 30\n" + f"+1 {cost} 4000 2000 1 30\n" * 9
    rows = lines // 11 * 10
    yield f"totals: {total} {4000 * rows} {2000 * rows} {rows} {30 * rows}\n"


def dcpicat(lines, count):
    samples = [count() >> 10 for _ in range(lines)]
    yield ("name made-up\nimage 1\nepoch 200001010000\nplatform alpha\n"
           f"text_start 0x120000000\ntext_size {4 * lines:#x}\n"
           f"event {sum(samples)} retired^!early_kill^notrap:m0count:1000:10000\n"
           f"event {sum(samples)} !retired^!early_kill^dtbmiss:m0count:1000:10000\n")
    for index, value in enumerate(samples):
        yield f"{0x120000000 + 4 * index:#x} {value} {value}\n"


def perf_csv(lines, count):
    for line in range(lines // 4 * 4):
        yield f"{line // 4 + 1:6}.000100200,{count()},,{EVENTS[line % 4]},999000111,100.00,,\n"


def perf_json(lines, count):
    for line in range(lines // 16 * 4):
        yield json.dumps({"interval": line // 4 + 1.0001, "counter-value": f"{count()}.000000",
                          "unit": "", "event": EVENTS[line % 4], "event-runtime": 999000111,
                          "pcnt-running": 100.0}, separators=(", ", " : ")) + "\n"


FORMATS = [counter_log, evolve_trace, callgrind, dcpicat, perf_csv, perf_json]
