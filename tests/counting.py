"""Work is counted, never timed."""

import sys


def calls_in(work):
    """How many functions, of Python or of C, this thread calls for it."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def spy(monkeypatch, owner, name):
    """Gives a list, which gains the arguments of each call."""
    calls, real = [], getattr(owner, name)

    def noting(*arguments):
        calls.append(arguments)
        return real(*arguments)

    monkeypatch.setattr(owner, name, noting)
    return calls
