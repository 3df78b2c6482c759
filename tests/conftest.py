"""Keeps every test away from the user's own settings, sets and data; and gives the back ends."""

import signal

import pytest
from counting_harness import bpf_obstacle

# Under nohup, or in the background of a script, every program would inherit these as ignored.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def bpf():
    """The option for counting with BPF."""
    if bpf_obstacle():
        pytest.skip(bpf_obstacle())
    return "--backend=bpf"


@pytest.fixture(params=["perf", "bpf"])
def backend(request):
    """The option for each back end in turn."""
    return request.getfixturevalue("bpf") if request.param == "bpf" else "--backend=perf"


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "system"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    # GLib's own allocator would hide leaks from LeakSanitizer.
    monkeypatch.setenv("G_SLICE", "always-malloc")
    monkeypatch.setenv("G_DEBUG", "fatal-criticals")
    monkeypatch.chdir(tmp_path)
