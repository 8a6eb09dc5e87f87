"""A plain image that is decoded a block at a time."""

from __future__ import annotations

import os
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from typing import ClassVar

from gdfs.core.blob import Blob, Source
from gdfs.core.cache import Cache
from gdfs.core.errors import Damaged, Unreadable, cause_of
from gdfs.core.limits import MIB

MAX_IMAGE = 8 << 30  # a DVD of two layers has 7.96 GiB
MAX_BLOCKS = 1 << 22  # that much, in sectors
MAX_BLOCK = 64 * MIB  # Dolphin goes up to 32
CACHE_SIZE = 32 * MIB

_SPAN = MIB  # a long read is decoded and cached in spans of about this size, several at once
_LONG_READ = 32 * 1024
_ITEM_OVERHEAD = 256
_MAX_FRAMING = 1024

_pools: dict[int, ThreadPoolExecutor] = {}


def _pool(workers: int) -> ThreadPoolExecutor:
    return _pools.get(workers) or _pools.setdefault(workers, ThreadPoolExecutor(workers))


def _finish_decoding() -> None:
    while _pools:
        _pools.popitem()[1].shutdown()


if hasattr(os, "register_at_fork"):  # a mount's daemon forks after it has read from its source
    os.register_at_fork(before=_finish_decoding)


def check_present(stored: Blob, size: int) -> None:
    if stored.size < size:
        raise Damaged(f"it is cut off: it has {stored.size} bytes, and needs at least {size}")


class Blocks(Source):
    is_parallel: ClassVar[bool] = True  # false where passing the GIL about costs more than the codec's work

    def __init__(self, stored: Blob, size: int, block_size: int) -> None:
        if not 0 < block_size <= MAX_BLOCK:
            raise Damaged(f"its blocks have {block_size} bytes, and the limit is {MAX_BLOCK // MIB} MiB")
        if not 0 < size <= MAX_IMAGE:
            raise Damaged(f"it claims to hold {size} bytes, and the limit is {MAX_IMAGE >> 30} GiB")
        self.count = -(-size // block_size)
        if self.count > MAX_BLOCKS:
            raise Damaged(f"it has {self.count} blocks, and the limit is {MAX_BLOCKS}")
        super().__init__(("plain image", stored.identity))
        self.stored, self.size, self.block_size = stored, size, block_size
        self._span = max(1, _SPAN // block_size)  # in blocks
        self._cache: Cache[bytes] = Cache(CACHE_SIZE, lambda data: len(data) + _ITEM_OVERHEAD)
        self._spans_at_once = max(1, min(8, CACHE_SIZE // 2 // (self._span * block_size)))
        self._lock = threading.Lock()
        self._started: dict[range, Future[None]] = {}
        self._streak = self._last_end = 0  # only a hint, so threads may race for it

    @abstractmethod
    def decode(self, blocks: range) -> Iterable[bytes]:
        """Yield the blocks' bytes, in parts of any size, or raise Unreadable or Damaged."""

    def size_of(self, block: int) -> int:
        return min(self.block_size, self.size - block * self.block_size)

    def fetch(self, stored: Blob, blocks: int = 1, padding: int = 0) -> bytes:
        """Return the stored form of some blocks, or raise if no codec could have made it so long."""
        if stored.size > blocks * (2 * self.block_size + padding + _MAX_FRAMING):
            raise Unreadable("a block of the image has the wrong length")
        return stored.read()

    def head(self) -> bytes:
        with suppress(Unreadable):
            return self.read(0, min(64, self.size))
        return b""

    def read(self, offset: int, size: int) -> bytes:
        follows = size >= _LONG_READ and abs(offset - self._last_end) <= _SPAN
        streak = self._streak = size + (self._streak if follows else 0)
        end = self._last_end = offset + size
        parts = []
        while offset < end:
            blocks, data = self._holding(offset // self.block_size, min(self._spans_at_once, streak // _SPAN))
            skip = offset - blocks.start * self.block_size
            if not skip and len(data) == size == end - offset:
                return data
            parts.append(memoryview(data)[skip : skip + end - offset])
            offset += len(parts[-1])
        return b"".join(parts)

    def faults(self) -> list[str]:
        lines, start = [], 0
        for cause, run in groupby(self._causes()):
            end = min(self.size, start + self.block_size * sum(1 for _ in run))
            if cause:
                lines.append(f"bytes {start} to {end} of the plain image cannot be read: {cause}")
            start = end
        return lines

    def _holding(self, block: int, spans_ahead: int) -> tuple[range, bytes]:
        """Return a run of decoded blocks that has this one, and its bytes."""
        span, alone = self._spans(block, 1)[0], range(block, block + 1)
        if spans_ahead or self._span == 1:  # costly, so threads that want the same span share the work
            self._await(self._spans(block, max(1, spans_ahead)))
        if data := self._cache.get(span):
            return span, data
        return alone, self._cache.get(alone) or self._cache.put(alone, self._decoded(alone))

    def _await(self, spans: list[range]) -> None:
        """Start decoding these spans, and wait for the first. The others go on while it is read."""
        with self._lock:
            for span in spans:
                if span not in self._started and self._cache.get(span) is None:
                    self._started[span] = self._workers().submit(self._fill, span)
            first = self._started.get(spans[0])
        if first:
            first.result()

    def _fill(self, span: range) -> None:
        try:
            self._cache.put(span, self._decoded(span))
        except Unreadable:
            self._cache.put(span, b"")  # so its sound blocks are read one by one
        finally:
            with self._lock:
                del self._started[span]

    def _workers(self) -> ThreadPoolExecutor:
        return _pool(min(4, os.cpu_count() or 1) if self.is_parallel else 1)

    def _spans(self, block: int, count: int) -> list[range]:
        starts = range(block - block % self._span, self.count, self._span)[:count]
        return [range(start, min(start + self._span, self.count)) for start in starts]

    def _decoded(self, blocks: range) -> bytes:
        try:
            data = b"".join(self.decode(blocks))
        except Damaged:
            raise Unreadable("the image's table points outside the file") from None
        if len(data) != (len(blocks) - 1) * self.block_size + self.size_of(blocks[-1]):
            raise Unreadable("a block of the image has the wrong length")
        return data

    def _causes(self) -> Iterator[str]:
        """Yield, for each block, why it cannot be read, or nothing if it can."""
        for first in range(0, self.count, self._span * self._spans_at_once):
            spans = self._spans(first, self._spans_at_once)
            for span, cause in zip(spans, self._workers().map(self._cause, spans), strict=True):
                yield from (cause and self._cause(range(block, block + 1)) for block in span)

    def _cause(self, blocks: range) -> str:
        try:
            self._decoded(blocks)
        except Unreadable as error:
            return cause_of(error)
        return ""
