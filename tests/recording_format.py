"""hwtop-recording(5), written from the manual alone, to check hwtop against."""

import struct
import zlib

MAGIC = b"\x89hwtop\r\n"
SECOND = 10**9


def number(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def block(data):
    data = data.encode() if isinstance(data, str) else data
    return number(len(data)) + data


def real(value):
    return number(*struct.unpack("<Q", struct.pack("<d", value)))


def record(kind, body=b""):
    data = kind.encode() + block(body)
    return data + struct.pack("<I", zlib.crc32(data))


def header(host="board", rank=-1, version=1):
    return MAGIC + number(version) + record("o", block("test") + block(host) + number(rank + 1, 0))


def counter(name, status=0, reason="", domains=7, more=b""):
    return block(block(name) + number(domains, status) + block(reason) + number(0) + more)


def row(name, formula, operands, unit="", scale=1.0, is_count=True, more=b""):
    texts = b"".join(map(block, [name, name, name, "", "", "", unit, "", ""]))
    return block(texts + real(scale) + real(0) + number(int(is_count)) + block("") + block(formula)
                 + number(len(operands), *operands) + more)


def schema(counters, rows, core="cortex-a53", axis=0):
    return record("S", block(core) + block("demo 42") + number(axis, len(counters))
                  + b"".join(counters) + number(len(rows)) + b"".join(rows))


def scopes(*threads):
    """The total, and a thread for each (id, name)."""
    parts = [number(4, tid + 1, key + 1) + block(name) for key, (tid, name) in enumerate(threads)]
    return record("N", number(len(parts) + 1, 0, 0, 0) + block("") + b"".join(parts))


def regions(*paths):
    """The total, and a region for each path."""
    parts = [number(8, 0, key + 1) + block(path) for key, path in enumerate(paths)]
    return record("N", number(len(parts) + 1, 0, 0, 0) + block("") + b"".join(parts))


def spreads(calls):
    """`calls` maps the index of a reading to the count of each call."""
    body, expected = b"", 0
    for index, counts in sorted(calls.items()):
        mean = sum(counts) / len(counts)
        body += (number(index - expected, len(counts), min(counts), max(counts)) + real(mean)
                 + real(sum((count - mean) ** 2 for count in counts)))
        expected = index + 1
    return record("v", body)


def region_recording(intervals, more=b"", **origin):
    """A whole file with the rows work and calls. An interval maps each path to its calls' work."""
    names = ["work", "calls"]
    data = header(version=2, **origin) + schema(
        [counter(name) for name in names], [row(name, "e0", [i]) for i, name in enumerate(names)])
    for interval in intervals:
        calls = list(interval.values())
        readings = [10**6, sum(map(len, calls))]
        readings += [value for each in calls for value in (sum(each), len(each))]
        work = {2 * i + 2: each for i, each in enumerate(calls) if each}
        data += regions(*interval) + spreads(work) + frame(readings)
    return data + more + record("E")


def frame(readings, length=SECOND, more=b""):
    """A reading is a value, or (value, enabled, running)."""
    whole = [each if isinstance(each, tuple) else (each, length, length) for each in readings]
    return record("F", number(0, length, 1) + b"".join(number(56, *each) for each in whole) + more)


def recording(names, frames, length=SECOND, **origin):
    """A whole file with a row for each counter."""
    return (header(**origin)
            + schema([counter(name) for name in names],
                     [row(name, "e0", [i]) for i, name in enumerate(names)])
            + scopes() + b"".join(frame(each, length) for each in frames) + record("E"))


def difference(value):
    return number(2 * value if value >= 0 else -2 * value - 1)


def sampling(serial, event):
    return record("m", number(serial) + block(event) + number(1, 0) + block("") + block("demo 42")
                  + number(0, 1) + counter(event) + number(1) + row(event, "e0", [0]))


def compressed_tables(plain):
    stream = zlib.compressobj(wbits=-15)
    return record("t", stream.compress(plain) + stream.flush(zlib.Z_SYNC_FLUSH))


def tables(*symbols, key=0):
    """Stack n has the first n symbols, root first. Only the last has the key. Thread 1 is new."""
    count = range(len(symbols))
    places = [block(symbols[i]) + number(1, key * (i == count[-1]), 0) for i in count]
    return compressed_tables(block(block("/bin/demo")) + block(b"".join(places))
                             + block(number(0, 0, 0, 0) * len(count))
                             + block(b"".join(number(min(i, 1), 0) for i in count))
                             + block(number(42, 42) + block("demo")))


def samples(*each, lost=0):
    """A sample of thread 1, with a weight of 1, for each (time, stack)."""
    times = [0] + [time for time, _ in each]
    return record("s", number(lost, 0, len(each)) + b"".join(
        difference(time - times[i]) + number(1, stack) + difference(int(i == 0))
        for i, (time, stack) in enumerate(each)))


class Columns:
    """Writes the tables and samples of one sampling in version 3."""

    def __init__(self):
        self.stream = zlib.compressobj(wbits=-15)

    def piece(self, *columns):
        plain = b"".join(map(block, columns))
        return self.stream.compress(plain) + self.stream.flush(zlib.Z_SYNC_FLUSH)

    def tables(self, *symbols):
        """As the function of that name."""
        zeroes = bytes(len(symbols))
        return record("t", self.piece(
            block("/bin/demo"), b"".join(map(block, symbols)), b"\1" * len(symbols), *[zeroes] * 6,
            b"\0" + b"\1" * (len(symbols) - 1), zeroes, number(42), number(42), block("demo")))

    def samples(self, *each):
        """A sample of thread 1 for each (microsecond, stack, weight)."""
        def steps(values):
            return [value - before for before, value in zip([0, *values], values)]

        times, stacks, weights = map(steps, map(list, zip(*each)))
        return record("s", number(0, 0, len(each)) + self.piece(*(
            b"".join(map(difference, column)) if column else b"\1" * len(each)
            for column in (times[:1] + steps(times[1:]), None, stacks, weights))))


def records(data):
    """The type and the body of each of a file's whole records, whose checksums must be right."""
    assert not data or data.startswith((MAGIC + b"\1", MAGIC + b"\2", MAGIC + b"\3"))
    at = len(MAGIC) + 1
    while at + 6 <= len(data):
        end, size, shift = at + 1, 0, 0
        while shift == 0 or data[end - 1] & 0x80:
            size |= (data[end] & 0x7f) << shift
            end, shift = end + 1, shift + 7
        if end + size + 4 > len(data):
            return
        assert data[at:end + size + 4] == record(chr(data[at]), data[end:end + size])
        yield chr(data[at]), data[end:end + size]
        at = end + size + 4


def record_types(data):
    return "".join(kind for kind, _ in records(data))
