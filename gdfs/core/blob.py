"""Immutable bytes that are read only when asked for.

A slice of a slice points straight at the source, and a join is a flat list of such slices.
So a read at any depth is one system call, and a rebuilt disc is a few dozen ranges.
"""

from __future__ import annotations

import io
import sys
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import accumulate
from struct import Struct
from typing import Any, Literal

from gdfs.core.errors import Damaged, Unreadable
from gdfs.core.limits import MIB


class Source(ABC):
    """Where a blob's bytes come from. Reads are in bounds, and whole or an OSError."""

    __slots__ = ("key",)

    def __init__(self, key: Hashable = None) -> None:
        self.key = key or object()  # stands for these bytes in a cache, without keeping them alive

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
        """Stands for bytes that lie past the end of a cut-off file."""
        return Blob(_MISSING, 0, size)

    @staticmethod
    def join(parts: Iterable[Blob]) -> Blob:
        pieces: list[Blob] = []
        for piece in (piece for part in parts for piece in part.pieces()):
            last = pieces[-1] if pieces else EMPTY
            if last.size and last.source is piece.source and last.offset + last.size == piece.offset:
                pieces[-1] = Blob(last.source, last.offset, last.size + piece.size)
            else:
                pieces.append(piece)
        if len(pieces) < 2:
            return pieces[0] if pieces else EMPTY
        chain = _Chain(pieces)
        return Blob(chain, 0, chain.starts[-1])

    def pieces(self) -> list[Blob]:
        """The ranges that make up this blob, each of a single source."""
        if isinstance(self.source, _Chain):
            return self.source.pieces
        return [self] if self.size else []

    @property
    def identity(self) -> Hashable:
        """Equal for blobs that are the same ranges."""
        return tuple((piece.source.key, piece.offset, piece.size) for piece in self.pieces())

    @property
    def is_whole(self) -> bool:
        source = self.source
        return source.is_whole if type(source) is _Chain else source is not _MISSING

    def slice(self, start: int, end: int | None = None) -> Blob:
        if end is None:
            end = self.size
        if not 0 <= start <= end <= self.size:
            raise Damaged(f"bytes {start} to {end} are needed, but there are only {self.size}")
        source = self.source
        if type(source) is _Chain:
            return Blob.join(source.cut(start, end))
        return Blob(source, self.offset + start, end - start)

    def slice_or_missing(self, start: int, end: int) -> Blob:
        """As `slice`, but what lies past the end keeps its size and fails when it is read."""
        if end <= self.size:
            return self.slice(start, end)
        present = self.slice(min(start, self.size))
        return Blob.join([present, Blob.missing(end - start - present.size)])

    def overwrite(self, patches: Mapping[int, bytes | Blob]) -> Blob:
        """A copy with each patch laid at its offset. One past the end extends it with zeros."""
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
        """A table of unsigned 32-bit numbers."""
        words = array("I", self.slice(at, at + 4 * count).read())
        if order != sys.byteorder:
            words.byteswap()
        return words

    def has_same_bytes(self, other: Blob) -> bool:
        return self.size == other.size and (
            self.identity == other.identity
            or all(mine == theirs for mine, theirs in zip(self.chunks(), other.chunks(), strict=True))
        )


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
    def read(self, offset: int, size: int) -> bytes:
        raise Unreadable("its bytes lie past the end of a file that is cut off")


class _Chain(Source):
    __slots__ = ("is_whole", "pieces", "starts")

    def __init__(self, pieces: list[Blob]) -> None:
        super().__init__()
        self.pieces = pieces
        self.starts = list(accumulate((piece.size for piece in pieces), initial=0))
        self.is_whole = all(piece.is_whole for piece in pieces)

    def cut(self, start: int, end: int) -> Iterator[Blob]:
        index = bisect_right(self.starts, start) - 1
        while start < end:
            piece, skip = self.pieces[index], start - self.starts[index]
            size = min(piece.size - skip, end - start)
            yield Blob(piece.source, piece.offset + skip, size)
            start += size
            index += 1

    def read(self, offset: int, size: int) -> bytes:
        return b"".join(piece.read() for piece in self.cut(offset, offset + size))

    def read_into(self, buffer: memoryview, offset: int) -> None:
        for piece in self.cut(offset, offset + len(buffer)):
            buffer = buffer[piece.read_into(buffer, 0) :]


ZEROS = _Zeros()
_MISSING = _Missing()
EMPTY = Blob.zeros(0)
