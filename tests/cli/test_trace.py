"""--format trace: Chrome's trace JSON."""

import json
from pathlib import Path

import pytest
import recording_format as made
from harness import hwtop, workload
from sampling import needs_samples

MS = 1000  # in the trace's microseconds


def of_type(events, kind, *keys):
    return [tuple(event[key] for key in keys) for event in events if event["ph"] in kind]


def convert(data):
    Path("run").write_bytes(data)
    return json.loads(hwtop("convert", "--format", "trace", "run").stdout)["traceEvents"]


def test_a_count_is_a_rate_from_the_start_of_its_interval():
    events = convert(made.recording(["faults"], [[10], [0], [7]], length=made.SECOND // 2))
    assert of_type(events, "C", "ts", "name", "args") == [
        (0, "faults", {"events/s": 20}), (500 * MS, "faults", {"events/s": 0}),
        (1000 * MS, "faults", {"events/s": 14})]
    assert of_type(events, "BE", "ph", "ts") == [("B", 0), ("E", 1500 * MS)]


def test_a_missing_number_is_no_zero_and_an_estimate_is_marked():
    second = made.SECOND
    events = convert(made.recording(["cycles"], [[5], [(0, second, 0)], [(4, second, second // 2)],
                                                 [5]]))
    assert of_type(events, "C", "ts", "args") == [
        (0, {"events/s": 5}), (2000 * MS, {"events/s": 8}), (3000 * MS, {"events/s": 5})]
    marks = [event for event in events if event["ph"] == "I"]
    assert [mark["ts"] for mark in marks] == [1000 * MS, 2000 * MS, 3000 * MS]
    assert [mark["name"] for mark in marks[1:]] == ["cycles: scaled", "cycles: exact"]
    assert marks[0]["args"]["reason"]


def test_each_thread_has_tracks_and_its_name_stays_text():
    events = convert(made.header() + made.schema([made.counter("cs")], [made.row("cs", "e0", [0])])
                     + made.scopes((7, b'"}\n\xff'), (8, "b")) + made.frame([3, 1, 2])
                     + made.record("E"))
    assert of_type(events, "C", "name", "args") == [
        ("cs", {"events/s": 3}), ('"}\n\ufffd/7: cs', {"events/s": 1}),
        ("b/8: cs", {"events/s": 2})]


def test_the_ratio_of_a_process_that_has_ended_has_no_value():
    hwtop("--per-process", "-e", "one=faults/faults", "--format", "trace", "-o", "live", "--",
          workload("touch_pages"), 100)
    events = json.loads(Path("live").read_text())["traceEvents"]
    reasons = [event.get("args", {}).get("reason") for event in events if event["ph"] == "I"]
    assert "its thread or process has ended" in reasons


def test_a_recording_without_frames_is_an_empty_trace():
    assert convert(made.recording(["faults"], [])) == []


def test_a_live_trace_has_phases_as_its_recording_has():
    hwtop("-e", "faults", "--format", "trace", "-o", "live", "--record", "run", "--marks", "fifo",
          "--", "sh", "-c", 'echo load >fifo; until grep -q load live; do echo load >fifo; done')
    events = json.loads(Path("live").read_text())["traceEvents"]
    assert of_type(events, "BE", "ph", "name") == [
        ("B", "counting"), ("B", "load"), ("E", "load"), ("E", "counting")]
    assert events == convert(Path("run").read_bytes())


@needs_samples
def test_samples_are_instants_on_their_threads():
    hwtop("hot", "-g", "-e", "page-faults:u", "--record", "run", "--", workload("split"), 1, 1, 15)
    events = convert(Path("run").read_bytes())
    taken = [event for event in events
             if "three_quarters" in event.get("args", {}).get("stack", [])]
    assert len(taken) == 45 and {event["args"]["weight"] for event in taken} == {1}
    assert taken[0]["args"]["stack"][:4] == [taken[0]["name"], "work", "three_quarters", "main"]
    names = of_type(events, "M", "tid", "name", "args")
    assert (taken[0]["tid"], "thread_name", {"name": "split"}) in names
    (_, start), (_, end) = of_type(events, "BE", "ph", "ts")
    assert all(start <= event["ts"] <= end for event in taken)


@pytest.mark.parametrize("line, status, message", [
    ("stat --format trace -- true", 2, "a trace shows each interval"),
    ("--simulate --format trace -- true", 2, "a simulation has no times"),
    ("convert --format trace run", 1, "run has no times"),
])
def test_a_trace_needs_intervals_of_time(line, status, message):
    Path("run").write_text("# callgrind format\nevents: Ir\nfn=main\n1 5\n")
    assert message in hwtop(*line.split(), status=status).stderr
