"""Yaz0 and Yay0. crunch64 does the work; our own decoder looks at the first bytes, and checks the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.computed import Computed
from gdfs.core.errors import Damaged, PackError, Unreadable
from gdfs.core.limits import MAX_UNPACKED, MIB
from gdfs.formats.gamecube import lz
from gdfs.formats.gamecube.crunch import crunch, crunch_apart
from gdfs.formats.gamecube.lz import HEADER
from gdfs.formats.layout import big_words

MAX_RATIO = 88  # eight copies of 273 bytes take 25 bytes
PEEK_BUDGET = 128 * 1024  # for each file, in all: past that, crunch64 is quicker at the whole of it
PADDING = 32
CORRUPT = "its compressed data is corrupt or cut off"


class Codec(NamedTuple):
    label: str
    first_streams: Callable[[Blob, int], lz.Streams]  # enough for that many bytes
    skim: lz.Skim
    for_crunch: Callable[[bytes], bytes]  # the same stream, without the oddities that crunch64 refuses
    from_yaz0: Callable[[bytes, Blob], bytes]  # given the file that it replaces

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
        # Always by way of Yaz0, as crunch64's Yay0 panics at half a million items.
        packed = self.from_yaz0(crunch("Yaz0", "compress", content.read(), content.size), like)
        return Blob.of(packed + bytes(-len(packed) % PADDING if self._is_padded(like) else 0))

    def pack_like(self, content: Blob, like: Blob, copies: Iterable[tuple[int, int, int]]) -> Blob:
        """Return a stream that repeats much of `like`, given the ranges that their contents share."""
        from gdfs.formats.gamecube.splicing import spliced

        packed = self.pack(content, like)
        if self.label != "Yaz0":  # with the flags in a table apart, the other tables repeat by themselves
            return packed
        stream = Blob.of(spliced(packed.read(), content.read(), like.read(), copies))
        return stream.padded(PADDING) if self._is_padded(like) else stream

    def _is_padded(self, stored: Blob) -> bool:
        """Return whether a stream is padded. One that ends on a boundary by chance needs its last byte."""
        if stored.size % PADDING or not 0 < stored.size <= 2 * MAX_UNPACKED:
            return False
        return lz.is_sound(stored.read(0, stored.size - 1), self.skim)


def _yaz0_streams(stored: Blob, wanted: int) -> lz.Streams:
    stream = iter(stored.read(HEADER.size, wanted + wanted // 8 + 8))
    return stream, stream, stream


def _yay0_streams(stored: Blob, wanted: int) -> lz.Streams:
    _, links, literals = stored.unpack(HEADER)
    flags = stored.read(HEADER.size, wanted // 8 + 1)
    return iter(flags), iter(stored.read(links, wanted + 2)), iter(stored.read(literals, wanted + 1))


def _with_spare_bytes(yaz0: bytes, spare: bytes = b"") -> bytes:
    """Return the stream with these as its header's last eight bytes, which later games use."""
    return b"".join([yaz0[:8], spare.ljust(8, b"\0"), memoryview(yaz0)[HEADER.size :]])


def _aligned(yay0: bytes) -> bytes:
    """Return the stream padded to whole words, with its links at an even offset."""
    links_at = HEADER.unpack_from(yay0)[1]
    padded = yay0 + bytes(-len(yay0) % 4)
    if links_at % 2 == 0:
        return padded
    return b"".join([padded[:8], big_words([len(padded)]), padded[12:], yay0[links_at:]])


CODECS = {
    b"Yaz0": Codec(
        "Yaz0",
        _yaz0_streams,
        lz.skim_yaz0,
        _with_spare_bytes,
        lambda yaz0, like: _with_spare_bytes(yaz0, like.read(8, 8)),
    ),
    b"Yay0": Codec("Yay0", _yay0_streams, lz.skim_yay0, _aligned, lambda yaz0, like: lz.as_yay0(yaz0)),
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
        """Return these bytes. Near the start, where a listing's tables are, the rest is not unpacked."""
        end = offset + size
        if self._peeked + end <= PEEK_BUDGET and end < self._size and self.made() is None:
            self._peeked += end
            return _unpack_start(self._codec, self._stored, end)[offset:end]
        return super().read(offset, size)


def _unpack_start(codec: Codec, stored: Blob, size: int) -> bytes:
    try:
        return bytes(lz.decode(codec.first_streams(stored, size), size))
    except ValueError:
        raise Unreadable(CORRUPT) from None


def _unpack_whole(codec: Codec, stored: Blob, size: int) -> bytes:
    packed = stored.read(0, 2 * MAX_UNPACKED)
    stream = codec.for_crunch(packed)
    whole = crunch_apart(codec.label, "decompress", stream, size)
    # crunch64 fills out a cut-off stream with zeros, and takes our padding for part of one.
    is_proven = whole and whole[-1] and len(stream) == len(packed)
    if not (is_proven or lz.is_sound(packed, codec.skim)):
        raise Unreadable(CORRUPT)
    return whole or crunch(codec.label, "decompress", stream, size)
