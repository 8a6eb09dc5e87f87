"""Yaz0 and Yay0. crunch64 does the work; only a look at the first bytes needs a decoder of our own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.computed import Computed
from gdfs.core.errors import Damaged, PackError, Unreadable
from gdfs.core.limits import MAX_UNPACKED, MIB
from gdfs.formats.gamecube.crunch import crunch

HEADER = Struct(">4xIII")  # unpacked size; in Yay0, the offsets of the links and of the literals
MAX_RATIO = 88  # eight copies of 273 bytes take 25 bytes
PEEK_BUDGET = 128 * 1024  # for each file, in all: past that, crunch64 is quicker at the whole of it

_Streams = tuple[Iterator[int], Iterator[int], Iterator[int]]  # flag bytes, links, literals


class Codec(NamedTuple):
    label: str
    kept_header: slice  # bytes that later games use, and that crunch64 refuses
    streams: Callable[[Blob, int], _Streams]

    def unpack(self, stored: Blob) -> Blob:
        size = stored.unpack(HEADER)[0]
        if size > MAX_UNPACKED:
            raise Damaged(f"it claims to unpack to {size} bytes, and the limit is {MAX_UNPACKED // MIB} MiB")
        if size > MAX_RATIO * (stored.size - HEADER.size):
            raise Damaged(f"it is cut off: {stored.size} bytes cannot unpack to {size}")
        return Blob(_Unpacked(self, stored, size), 0, size)

    def pack(self, content: Blob, like: Blob) -> Blob:
        if content.size > MAX_UNPACKED:
            raise PackError(f"a compressed file holds at most {MAX_UNPACKED // MIB} MiB")
        packed = bytearray(crunch(self.label, "compress", content.read(), content.size) or b"")
        if not packed:
            raise PackError(f"it could not be compressed as {self.label}")
        packed[self.kept_header] = like.read(0, HEADER.size)[self.kept_header]
        return Blob.of(packed)


def _yaz0_streams(stored: Blob, wanted: int) -> _Streams:
    stream = iter(stored.read(HEADER.size, wanted + wanted // 8 + 8))
    return stream, stream, stream


def _yay0_streams(stored: Blob, wanted: int) -> _Streams:
    _, links, literals = stored.unpack(HEADER)
    flags = stored.read(HEADER.size, wanted // 8 + 1)
    return iter(flags), iter(stored.read(links, wanted + 2)), iter(stored.read(literals, wanted + 1))


CODECS = {
    b"Yaz0": Codec("Yaz0", slice(8, 16), _yaz0_streams),
    b"Yay0": Codec("Yay0", slice(0), _yay0_streams),
}


class _Unpacked(Computed):
    __slots__ = ("_codec", "_peeked", "_size", "_stored")

    def __init__(self, codec: Codec, stored: Blob, size: int) -> None:
        super().__init__(
            (codec.label, stored.identity), lambda: _unpack_whole(codec, stored, size) if size else b""
        )
        self._codec, self._stored, self._size = codec, stored, size
        self._peeked = 0

    def read(self, offset: int, size: int) -> bytes:
        """Tables come first in a file, so a listing can do without unpacking the rest."""
        end = offset + size
        if self._peeked + end <= PEEK_BUDGET and end < self._size and self.made() is None:
            self._peeked += end
            return _unpack_start(self._codec.streams(self._stored, end), end)[offset:end]
        return super().read(offset, size)


def _unpack_start(streams: _Streams, wanted: int) -> bytes:
    flags, links, literals = streams
    out = bytearray()
    try:
        while True:
            group = next(flags)
            for bit in 128, 64, 32, 16, 8, 4, 2, 1:
                if group & bit:
                    out.append(next(literals))
                else:
                    high, low = islice(links, 2)
                    distance = ((high & 15) << 8 | low) + 1
                    length = (high >> 4) + 2 if high >> 4 else next(literals) + 18
                    if distance > len(out):
                        raise ValueError
                    out += (out[-distance:] * (length // distance + 1))[:length]
                if len(out) >= wanted:
                    return bytes(out)
    except (StopIteration, ValueError):
        raise Unreadable("its compressed data is corrupt or cut off") from None


def _unpack_whole(codec: Codec, stored: Blob, size: int) -> bytes:
    blank = bytes(HEADER.size)[codec.kept_header]
    packed = stored.overwrite({8: blank}).read(0, 2 * MAX_UNPACKED)
    unpacked = crunch(codec.label, "decompress", packed, size)
    # crunch64 fills out a cut-off Yaz0 stream with zeros. More input then changes the result.
    if unpacked and (
        unpacked[-1] or crunch(codec.label, "decompress", packed + b"\xff" * 64, size) == unpacked
    ):
        return unpacked
    raise Unreadable("its compressed data is corrupt or cut off")
