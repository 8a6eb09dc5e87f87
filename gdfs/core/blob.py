"""Immutable bytes that are read only when asked for.

A slice points straight at its source, and a join is a rope of such slices. So a read at any depth is one
system call, and repacking a container costs its own entries, not all that is nested in them.
"""

from __future__ import annotations

import io
import sys
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import accumulate, count
from operator import ne
from struct import Struct
from typing import Any, Literal

from gdfs.core.errors import Damaged, Unreadable
from gdfs.core.limits import MIB

_MAX_ROPE_DEPTH = 64
_serials = count(1)


class Source(ABC):
    """Where a blob's bytes come from. Reads are in bounds, and whole or an OSError."""

    __slots__ = ("key",)

    depth = 0
    is_whole = True

    def __init__(self, key: Hashable = None) -> None:
        self.key = key or next(_serials)  # stands for these bytes in a cache, without keeping them alive

    @abstractmethod
    def read(self, offset: int, size: int) -> bytes: ...

    def read_into(self, buffer: memoryview, offset: int) -> None:
        buffer[:] = self.read(offset, len(buffer))

    def read_each(self, offsets: Iterable[int], size: int) -> list[bytes] | None:
        """Many small reads at once, if this source can do that faster than one by one."""
        return None


class Blob:
    __slots__ = ("offset", "size", "source")

    def __init__(self, source: Source, offset: int, size: int) -> None:
        self.source = source
        self.offset = offset
        self.size = size

    @staticmethod
    def of(data: bytes | bytearray) -> Blob:
        return Blob(_Memory(bytes(data)), 0, len(data))

    @staticmethod
    def zeros(size: int) -> Blob:
        return Blob(ZEROS, 0, size)

    @staticmethod
    def missing(size: int) -> Blob:
        """Return a blob for bytes that lie past the end of a cut-off file. Reading it fails."""
        return Blob(_MISSING, 0, size)

    @staticmethod
    def join(parts: Iterable[Blob]) -> Blob:
        kept: list[Blob] = []
        last = EMPTY
        for part in parts:
            if not part.size:
                continue
            if last.source is part.source and last.size and last.offset + last.size == part.offset:
                last = kept[-1] = Blob(last.source, last.offset, last.size + part.size)
            else:
                kept.append(last := part)
        if len(kept) < 2:
            return last
        rope = _Rope(kept)
        if rope.depth > _MAX_ROPE_DEPTH:
            return Blob.join(piece for part in kept for piece in part.each_piece())
        return Blob(rope, 0, rope.starts[-1])

    def each_piece(self) -> Iterator[Blob]:
        """Yield the ranges that make up this blob, each of a single source."""
        if isinstance(self.source, _Rope):
            for part in self.source.cut(self.offset, self.offset + self.size):
                yield from part.each_piece()
        elif self.size:
            yield self

    def pieces(self) -> list[Blob]:
        return list(self.each_piece())

    @property
    def identity(self) -> Hashable:
        """Blobs of one identity have the same bytes."""
        return self.source.key, self.offset, self.size

    @property
    def is_whole(self) -> bool:
        return self.source.is_whole or (
            self.source is not _MISSING and all(piece.source.is_whole for piece in self.each_piece())
        )

    def slice(self, start: int, end: int | None = None) -> Blob:
        if end is None:
            end = self.size
        if not 0 <= start <= end <= self.size:
            raise Damaged(f"bytes {start} to {end} are needed, but there are only {self.size}")
        source = self.source
        if type(source) is _Rope:
            return source.narrowed(self.offset + start, end - start)
        return Blob(source, self.offset + start, end - start)

    def slice_or_missing(self, start: int, end: int) -> Blob:
        """Return a slice in which what lies past the end keeps its size, and fails when it is read."""
        if end <= self.size:
            return self.slice(start, end)
        present = self.slice(min(start, self.size))
        return Blob.join([present, Blob.missing(end - start - present.size)])

    def overwrite(self, patches: Mapping[int, bytes | Blob]) -> Blob:
        """Return a copy with each patch laid at its offset. One past the end extends it with zeros."""
        parts = []
        position = 0
        for offset, patch in sorted(patches.items()):
            if offset < position:
                raise Damaged(f"two of its tables or entries overlap at byte {offset}")
            kept = self.slice(min(position, self.size), min(offset, self.size))
            new = patch if isinstance(patch, Blob) else Blob.of(patch)
            parts += [kept, Blob.zeros(offset - position - kept.size), new]
            position = offset + new.size
        return Blob.join([*parts, self.slice(min(position, self.size))])

    def padded(self, multiple: int) -> Blob:
        return Blob.join([self, Blob.zeros(-self.size % multiple)])

    def read(self, offset: int = 0, size: int = sys.maxsize) -> bytes:
        """Up to `size` bytes: fewer only where the blob ends."""
        if size > self.size - offset:
            size = self.size - offset
        return self.source.read(self.offset + offset, size) if size > 0 else b""

    def read_into(self, buffer: memoryview, offset: int) -> int:
        size = min(len(buffer), self.size - offset)
        if size <= 0:
            return 0
        self.source.read_into(buffer[:size], self.offset + offset)
        return size

    def chunks(self, size: int = MIB) -> Iterator[bytes]:
        for offset in range(0, self.size, size):
            yield self.read(offset, size)

    def unpack(self, layout: Struct, at: int = 0) -> tuple[Any, ...]:
        return layout.unpack(self.slice(at, at + layout.size).read())

    def words(self, at: int, count: int, order: Literal["little", "big"] = "little") -> array[int]:
        """Return a table of unsigned 32-bit numbers."""
        words = array("I", self.slice(at, at + 4 * count).read())
        if order != sys.byteorder:
            words.byteswap()
        return words

    def has_same_bytes(self, other: Blob) -> bool:
        """Return whether both blobs read the same. Ranges that the two share are not read."""
        if self.size != other.size:
            return False
        if self.identity == other.identity:
            return True
        position = 0
        for piece in self.each_piece():
            theirs = other.slice(position, position + piece.size)
            position += piece.size
            if isinstance(theirs.source, _Rope):
                if not theirs.has_same_bytes(piece):
                    return False
            elif piece.identity != theirs.identity and any(map(ne, piece.chunks(), theirs.chunks())):
                return False
        return True


class BlobReader(io.RawIOBase):
    """A blob as a seekable binary file."""

    def __init__(self, data: Blob) -> None:
        self._data = data
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._data.size)[whence]
        if position < 0:
            raise ValueError(f"negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = self._data.read_into(memoryview(buffer).cast("B"), self._position)
        self._position += count
        return count


class _Memory(Source):
    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._data = data

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


class _Zeros(Source):
    def read(self, offset: int, size: int) -> bytes:
        return bytes(size)


class _Missing(Source):
    is_whole = False

    def read(self, offset: int, size: int) -> bytes:
        raise Unreadable("its bytes lie past the end of a file that is cut off")


class _Rope(Source):
    """Other blobs, end to end."""

    __slots__ = ("depth", "is_whole", "parts", "starts")

    def __init__(self, parts: list[Blob]) -> None:
        super().__init__()
        self.parts = parts
        self.starts = list(accumulate([part.size for part in parts], initial=0))
        self.depth = 1 + max([part.source.depth for part in parts])
        self.is_whole = all([part.source.is_whole or part.is_whole for part in parts])  # noqa: C419

    def read(self, offset: int, size: int) -> bytes:
        return b"".join(piece.read() for piece in self.cut(offset, offset + size))

    def read_into(self, buffer: memoryview, offset: int) -> None:
        for piece in self.cut(offset, offset + len(buffer)):
            buffer = buffer[piece.read_into(buffer, 0) :]

    def narrowed(self, start: int, size: int) -> Blob:
        """Return a blob for a range. If that lies within one part, it points at that part's source."""
        if not size:
            return EMPTY
        index = bisect_right(self.starts, start) - 1
        if start + size > self.starts[index + 1]:
            return Blob(self, start, size)
        skip = start - self.starts[index]
        return self.parts[index].slice(skip, skip + size)

    def cut(self, start: int, end: int) -> Iterator[Blob]:
        index = bisect_right(self.starts, start) - 1
        while start < end:
            part, skip = self.parts[index], start - self.starts[index]
            size = min(part.size - skip, end - start)
            yield Blob(part.source, part.offset + skip, size)
            start += size
            index += 1


ZEROS = _Zeros()
_MISSING = _Missing()
EMPTY = Blob.zeros(0)
