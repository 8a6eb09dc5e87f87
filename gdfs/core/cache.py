"""The two caches: one in memory by key, and one on disk by content. Losing either costs only time."""

from __future__ import annotations

import shutil
import threading
import zlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from gdfs.core.limits import MIB

MAX_ON_DISK = 2048 * MIB

V = TypeVar("V")


class _Lru(LRUCache[Hashable, V]):
    on_drop: Callable[[V], None] | None = None

    def popitem(self) -> tuple[Hashable, V]:
        key, value = super().popitem()
        if self.on_drop:
            self.on_drop(value)
        return key, value


class Cache(Generic[V]):
    """For any thread. It drops what was used longest ago, and has room for any one item."""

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
    """It never fails: what cannot be stored is not, and what is damaged is a miss."""

    def __init__(self) -> None:
        self._opened: Any = None

    @staticmethod
    def folder() -> Path:
        from platformdirs import user_cache_path

        return user_cache_path("gdfs", appauthor=False) / "encoded"

    def get(self, key: bytes) -> bytes | None:
        stored = self._try(lambda cache: cache.get(key))
        if isinstance(stored, bytes) and stored[:4] == _checksum(key, data := stored[4:]):
            return data
        return None

    def put(self, key: bytes, data: bytes) -> bool:
        return bool(self._try(lambda cache: cache.set(key, _checksum(key, data) + data)))

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened is not None:
            with suppress(Exception):
                opened.close()

    def _try(self, action: Callable[[Any], object]) -> object:
        import sqlite3  # these two are slow to import

        import diskcache

        try:
            if self._opened is None:
                # In two steps, so that one that fails half open is closed: Windows deletes no open file.
                self._opened = diskcache.Cache.__new__(diskcache.Cache)
                self._opened.__init__(self.folder(), timeout=2, size_limit=MAX_ON_DISK)
            return action(self._opened)
        except Exception as error:
            self.close()
            if type(error) is sqlite3.DatabaseError:  # its index is damaged, and will never heal
                shutil.rmtree(self.folder(), ignore_errors=True)
            return None


def _checksum(key: bytes, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key)).to_bytes(4, "big")


on_disk = DiskCache()
