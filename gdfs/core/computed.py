"""Bytes that take work to make, such as unpacked data and pictures, in a cache of bounded size."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from gdfs.core.blob import Blob, Source
from gdfs.core.cache import Cache
from gdfs.core.errors import unreadable
from gdfs.core.limits import MAX_UNPACKED

T = TypeVar("T")

_OVERHEAD = 1024  # so that many tiny items are bounded too


def cache_of(capacity: int) -> Cache[bytes]:
    return Cache(capacity + _OVERHEAD, lambda data: len(data) + _OVERHEAD)


_cache = cache_of(MAX_UNPACKED)


class Lazy(Generic[T]):
    """A value that is made when it is first wanted, once, on whichever thread wants it."""

    __slots__ = ("_make", "_making", "_value")

    _value: T

    def __init__(self, make: Callable[[], T] | None) -> None:
        self._make, self._making = make, threading.RLock()

    @staticmethod
    def of(value: T) -> Lazy[T]:
        lazy: Lazy[T] = Lazy(None)
        lazy._value = value
        return lazy

    def get(self) -> T:
        if self._make:
            with self._making:
                if self._make is not None:  # or another thread has made it meanwhile
                    self._value, self._make = self._make(), None
        return self._value


class Computed(Source):
    """Made whole on the first read. Sources with equal keys share the result."""

    __slots__ = ("_cache", "_make", "_making")

    def __init__(self, key: Hashable, make: Callable[[], bytes], cache: Cache[bytes] = _cache) -> None:
        super().__init__(key)
        self._make, self._cache = make, cache
        self._making = threading.Lock()

    def made(self) -> bytes | None:
        return self._cache.get(self.key)

    def read(self, offset: int, size: int) -> bytes:
        return self.whole()[offset : offset + size]

    def read_into(self, buffer: memoryview, offset: int) -> None:
        buffer[:] = memoryview(self.whole())[offset : offset + len(buffer)]

    def whole(self) -> bytes:
        with self._making:  # the kernel reads ahead in parallel, and the work is wanted once
            if (data := self.made()) is None:
                try:
                    data = self._make()
                except Exception as error:
                    raise unreadable(error) from error
                self._cache.put(self.key, data)
            return data


def computed(key: Hashable, make: Callable[[], bytes], size: int | None = None) -> Blob:
    """Return a blob that `make` fills, cached by `key`. Without a `size`, it is made at once."""
    source = Computed(key, make)
    return Blob(source, 0, len(source.whole()) if size is None else size)
