"""Who has which mods open: a locked file for each, in the user's state folder.

It tells a writer which replaced files are still being read, and which mounts to tell of a change. It is not
kept in the mod, because reading a mod must not touch it, and `git clean` must not hide a mount.
"""

from __future__ import annotations

import json
import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from gdfs.mod.journal import acquire, file_lock

_PATIENCE = 10  # in seconds, for a mount to take in a change


class User(NamedTuple):
    pid: int
    source: str
    mods: Sequence[str]
    force: bool = False
    merge: bool = False
    mountpoint: str | None = None
    is_writer: bool = False  # of a mount
    allow_broken: bool = False


class Presence:
    """Without a state folder that it can write, gdfs works on, unannounced."""

    def __init__(self, user: User) -> None:
        self._path = str(_folder() / f"{user.pid}-{time.time_ns()}")
        self._lock = file_lock(self._path + ".lock")
        self._since = 0
        with suppress(OSError):
            _folder().mkdir(parents=True, exist_ok=True)
            acquire(self._lock, 1)
            Path(self._path + ".new").write_text(json.dumps(user))
            os.replace(self._path + ".new", self._path + ".json")

    def reads_since(self, moment: int) -> None:
        if moment != self._since:
            self._since = moment
            with suppress(OSError):
                os.utime(self._path + ".json", ns=(moment, moment))

    def others(self, mod: Path) -> list[tuple[User, int]]:
        return [found for found in users(but=self._path) if str(mod) in found[0].mods]

    def close(self) -> None:
        self._lock.release(force=True)
        _remove(self._path)


def users(but: str = "") -> Iterator[tuple[User, int]]:
    """Each with the time of the oldest state that it reads."""
    try:
        found = [
            os.path.join(_folder(), name[:-5]) for name in os.listdir(_folder()) if name.endswith(".json")
        ]
    except OSError:
        return
    for path in found:
        with suppress(OSError, ValueError, TypeError):
            if path == but:
                continue
            if acquire(lock := file_lock(path + ".lock"), 0):  # its process has died
                lock.release()
                _remove(path)
            else:
                yield (
                    User(*json.loads(Path(path + ".json").read_bytes())),
                    os.stat(path + ".json").st_mtime_ns,
                )


def mounted_at(mountpoint: Path) -> User | None:
    return next(
        (user for user, _ in users() if user.mountpoint and Path(user.mountpoint) == mountpoint), None
    )


def tell(mountpoint: str) -> None:
    """A mount catches up before it says how much room it has, and the kernel caches no such answer."""

    def ask() -> None:
        with suppress(OSError):
            shutil.disk_usage(mountpoint)

    (thread := threading.Thread(target=ask, daemon=True)).start()
    thread.join(_PATIENCE)


def _folder() -> Path:
    return user_state_path("gdfs", appauthor=False) / "open"


def _remove(path: str) -> None:
    for suffix in ".json", ".lock":
        with suppress(OSError):
            os.unlink(path + suffix)
