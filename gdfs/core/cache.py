"""The two caches: one in memory by key, and one on disk by content. Losing either costs only time."""

from __future__ import annotations

import os
import threading
import time
import zlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Generic, TypeVar

from cachetools import LRUCache

from gdfs.core.limits import MIB

MAX_ON_DISK = 2048 * MIB
_TRIM_EVERY = 128 * MIB
_MIN_ROOM = 32 * 1024
_TIME_TO_TRIM = 1.5  # in seconds

V = TypeVar("V")


class _Lru(LRUCache[Hashable, V]):
    on_drop: Callable[[V], None] | None = None

    def popitem(self) -> tuple[Hashable, V]:
        key, value = super().popitem()
        if self.on_drop:
            self.on_drop(value)
        return key, value


class Cache(Generic[V]):
    """A cache for any thread. It drops what was used longest ago, and has room for any one item."""

    def __init__(
        self,
        capacity: int,
        weigh: Callable[[V], int] | None = None,
        on_drop: Callable[[V], None] | None = None,
    ) -> None:
        self._items: _Lru[V] = _Lru(capacity, weigh and (lambda value: min(capacity, weigh(value))))
        self._items.on_drop = on_drop
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            return self._items.get(key)

    def clear(self) -> None:
        with self._lock:
            while self._items:
                self._items.popitem()

    def put(self, key: Hashable, value: V) -> V:
        with self._lock:
            self._items[key] = value
        return value


class DiskCache:
    """Files named by their keys, which are hashes. So it needs no lock, and no process waits for another.

    It never fails: what cannot be stored is not, and what is damaged is a miss.
    """

    @cached_property
    def folder(self) -> Path:
        from platformdirs import user_cache_path

        return user_cache_path("gdfs", appauthor=False) / "encoded"

    def get(self, key: bytes) -> bytes | None:
        with suppress(OSError):
            stored = (self.folder / key.hex()).read_bytes()
            if stored[:4] == _checksum(key, data := stored[4:]):
                return data
        return None

    def put(self, key: bytes, data: bytes) -> bool:
        """Store `data`, and return whether that worked. A reader of half a file finds its checksum wrong."""
        folder = self.folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / key.hex()).write_bytes(_checksum(key, data) + data)
        except OSError:
            return False
        # A key is as good as a random number, so this comes about once in every _TRIM_EVERY bytes.
        if int.from_bytes(key[:4], "big") % _TRIM_EVERY < _room_for(len(data)):
            with suppress(OSError):
                _trim(folder)
        return True


def _trim(folder: Path) -> None:
    """Delete the oldest files until the rest are within the limit, or the time for that is up."""
    deadline = time.monotonic() + _TIME_TO_TRIM
    with os.scandir(folder) as entries:
        in_time = takewhile(lambda _: time.monotonic() < deadline - _TIME_TO_TRIM / 2, entries)
        files = sorted((file.stat().st_mtime, _room_for(file.stat().st_size), file.path) for file in in_time)
    excess = sum(size for _, size, _ in files) - MAX_ON_DISK
    for _, size, path in files:
        if excess <= 0 or time.monotonic() > deadline:
            return
        with suppress(OSError):
            os.unlink(path)
        excess -= size


def _room_for(size: int) -> int:
    """Return what a file counts for. Small ones count for more, which bounds their number."""
    return max(size, _MIN_ROOM)


def _checksum(key: bytes, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key)).to_bytes(4, "big")
