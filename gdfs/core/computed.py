"""Bytes that take work to make, such as unpacked data and pictures, in a cache of bounded size."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from gdfs.core.blob import Blob, Source
from gdfs.core.limits import MAX_UNPACKED


class Cache:
    """Drops what was used longest ago, and always keeps the newest item."""

    _ITEM_OVERHEAD = 1024  # so that many tiny items are bounded too

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: OrderedDict[Hashable, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> bytes | None:
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def put(self, key: Hashable, data: bytes) -> None:
        with self._lock:
            if key in self._items:
                return
            self._items[key] = data
            self._size += len(data) + self._ITEM_OVERHEAD
            while self._size > self._capacity and len(self._items) > 1:
                self._size -= len(self._items.popitem(last=False)[1]) + self._ITEM_OVERHEAD


_cache = Cache(MAX_UNPACKED)


class Computed(Source):
    """Made whole on the first read. Sources with equal keys share the result."""

    __slots__ = ("_make", "_making")

    def __init__(self, key: Hashable, make: Callable[[], bytes]) -> None:
        super().__init__(key)
        self._make = make
        self._making = threading.Lock()

    def made(self) -> bytes | None:
        return _cache.get(self.key)

    def read(self, offset: int, size: int) -> bytes:
        return self.whole()[offset : offset + size]

    def read_into(self, buffer: memoryview, offset: int) -> None:
        buffer[:] = memoryview(self.whole())[offset : offset + len(buffer)]

    def whole(self) -> bytes:
        with self._making:  # the kernel reads ahead in parallel, and the work is wanted once
            if (data := self.made()) is None:
                data = self._make()
                _cache.put(self.key, data)
            return data


def computed(key: Hashable, make: Callable[[], bytes], size: int | None = None) -> Blob:
    """`key` stands for all that `make` reads. With no `size` it is made now, unless it is in the cache."""
    source = Computed(key, make)
    return Blob(source, 0, len(source.whole()) if size is None else size)
