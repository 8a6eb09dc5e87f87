"""Stopping gdfs at each of its file operations."""

import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from gdfs.mod import files
from gdfs.mod.ledger import Log
from tests.fs.calls import Program
from tests.support import files_in, sha256

_OPERATIONS = [(os, name) for name in ("replace", "link", "unlink", "mkdir", "rmdir", "fsync")]


@contextmanager
def before_each_operation(hook):
    is_inside = False

    def hooked(real):
        def operation(*arguments, **options):
            nonlocal is_inside
            if not is_inside:
                is_inside = True
                try:
                    hook()
                finally:
                    is_inside = False
            return real(*arguments, **options)

        return operation

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in *_OPERATIONS, (files, "replace"), (Log, "append"):
            patch.setattr(owner, name, hooked(getattr(owner, name)))
        yield


def everything_in(top):
    """With the times, and with `.gdfs`."""
    return {path: (path.stat().st_mtime_ns, path.is_file() and _bytes_of(path)) for path in top.rglob("*")}


def _bytes_of(path):
    return path.suffix != ".lock" and path.read_bytes()


def what_kills_leave(mod, action):
    """Copies of the mod as it is before each operation. An exception would let `finally` tidy up."""
    copies, numbers, last = [], count(), None

    def copy():
        nonlocal last
        if (now := everything_in(mod)) != last:
            target, last = mod.with_name(f"killed{next(numbers)}"), now
            copies.append(shutil.copytree(mod, target, ignore=shutil.ignore_patterns("*.lock")))

    with before_each_operation(copy):
        action()
    copy()
    return copies


def held_by(source, mod):
    """All that a user can see of a mod, wherever it is."""
    with Program(source, mod, writable=False) as program:
        return seen_through(program, mod)


def seen_through(program, mod):
    status = program.status()
    status["set_aside"] = sorted(Path(path).read_bytes() for path in status.get("set_aside", ()))
    refusals = (line.partition("; its bytes are in ") for line in status.get("refused", ()))
    status["refused"] = [(cause, Path(path).read_bytes()) for cause, _, path in refusals]
    scratch = {file.path: file.data.read() for file in program.game.snapshot.state.scratch}
    return {**status, "image": sha256(program.image()), "files": files_in(mod), "scratch files": scratch}
