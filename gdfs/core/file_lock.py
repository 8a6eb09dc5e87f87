"""A lock between processes, which the system lets go of when its holder dies.

Every save takes one, and the `filelock` package would be a tenth of that save's time.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable

if sys.platform == "win32":
    import msvcrt

    _FLAGS = os.O_RDWR | os.O_CREAT

    def _set(descriptor: int, is_locked: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_locked else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    _FLAGS = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW

    def _set(descriptor: int, is_locked: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if is_locked else fcntl.LOCK_UN)


_PAUSE = 0.002  # in seconds, between two tries


class FileLock:
    """The lock on one file, which is made if it is missing. It is for one thread at a time."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor: int | None = None

    @property
    def is_held(self) -> bool:
        return self._descriptor is not None

    def acquire(self, seconds: float) -> bool:
        """Take the lock, or return False if another holds it for all of that time."""
        deadline, descriptor = time.monotonic() + seconds, os.open(self._path, _FLAGS, 0o666)
        try:
            while not _try(descriptor):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_PAUSE)
            self._descriptor = descriptor
            return True
        finally:
            if not self.is_held:
                os.close(descriptor)

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            try:
                _set(descriptor, False)  # to close it is not enough while a forked child has it too
            finally:
                os.close(descriptor)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # at exit, `os` may be gone
        if self._descriptor is not None:
            close(self._descriptor)


def _try(descriptor: int) -> bool:
    try:
        _set(descriptor, True)
    except (BlockingIOError, PermissionError):  # the second is how Windows says it
        return False
    return True
