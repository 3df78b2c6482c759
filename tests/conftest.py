"""Keeps every test away from the user's own settings, sets and imported data."""

import pytest


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    monkeypatch.delenv("NO_COLOR", raising=False)
    # GLib's own allocator would hide leaks from LeakSanitizer.
    monkeypatch.setenv("G_SLICE", "always-malloc")
    monkeypatch.setenv("G_DEBUG", "fatal-criticals")
    monkeypatch.chdir(tmp_path)
