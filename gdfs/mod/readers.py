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

from gdfs.core.file_lock import FileLock

_PATIENCE = 10  # in seconds, for a mount to take in a change


class User(NamedTuple):
    """A process that has some mods open."""

    pid: int
    source: str
    mods: Sequence[str]
    force: bool = False
    merge: bool = True
    mountpoint: str | None = None
    is_writer: bool = False  # of a mount
    allow_broken: bool = False
    snapshots: Sequence[Sequence[int]] = ()  # each as `Snapshot.as_of`


class Presence:
    """This process's announcement. Without a state folder that it can write, gdfs works on, unannounced."""

    def __init__(self, user: User) -> None:
        self._path = str(_folder() / f"{user.pid}-{time.time_ns()}")
        self._lock, self._user = FileLock(self._path + ".lock"), user
        with suppress(OSError):
            _folder().mkdir(parents=True, exist_ok=True)
            self._lock.acquire(1)
        self.announce([[0] * len(user.mods)])

    def announce(self, snapshots: Sequence[Sequence[int]]) -> None:
        """Say which states of the mods this process reads, as `User.snapshots`."""
        with suppress(OSError):
            with open(self._path + ".new", "w") as file:
                file.write(json.dumps(self._user._replace(snapshots=snapshots)))
            os.replace(self._path + ".new", self._path + ".json")

    def others(self, mod: Path) -> list[User]:
        return [user for user in users(but=self._path) if str(mod) in user.mods]

    def close(self) -> None:
        self._lock.release()
        _remove(self._path)


def users(but: str = "") -> Iterator[User]:
    folder = os.path.dirname(but) or _folder()
    try:
        found = [os.path.join(folder, name[:-5]) for name in os.listdir(folder) if name.endswith(".json")]
    except OSError:
        return
    for path in found:
        with suppress(OSError, ValueError, TypeError):
            if path == but:
                continue
            if (lock := FileLock(path + ".lock")).acquire(0):  # its process has died
                lock.release()
                _remove(path)
            else:
                yield User(*json.loads(Path(path + ".json").read_bytes()))


def mounted_at(mountpoint: Path) -> User | None:
    return next((user for user in users() if user.mountpoint and Path(user.mountpoint) == mountpoint), None)


def tell(mountpoint: str) -> None:
    """Have a mount take in a change. It does when asked for its free room, which the kernel never caches."""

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
