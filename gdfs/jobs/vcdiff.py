"""A patch in VCDIFF (RFC 3284), xdelta's format, written from a blob's ranges with no search for matches."""

import zlib
from collections.abc import Iterator

from gdfs.core.blob import ZEROS, Blob
from gdfs.core.export import Progress
from gdfs.core.limits import MIB

HEADER = b"\xd6\xc3\xc4\0\0"
FROM_SOURCE, HAS_CHECKSUM = 1, 4  # the second is xdelta's own: it lets a wrong original be noticed
RUN, ADD, COPY = b"\0", b"\1", b"\x13"  # in the default code table, each with its size to follow
WINDOW = 8 * MIB  # xdelta3 takes up to 16


def encode(original: Blob, modded: Blob, progress: Progress) -> Iterator[bytes]:
    yield HEADER
    for start in range(0, max(1, modded.size), WINDOW):
        for part in _windows(original, modded.slice(start, min(start + WINDOW, modded.size))):
            yield _window(original, part)
            progress(part.size)


def _origin(original: Blob, piece: Blob) -> int | None:
    """Where in the original a piece is, if it is from there."""
    at = piece.offset - original.offset
    return at if piece.source is original.source and 0 <= at <= original.size - piece.size else None


def _windows(original: Blob, part: Blob) -> Iterator[Blob]:
    """Split where the copies jump far, since a window's addresses must fit in 32 bits."""
    start = position = 0
    anchor = None
    for piece in part.pieces():
        if (at := _origin(original, piece)) is not None:
            if anchor is not None and abs(at - anchor) > 4 * WINDOW:
                yield part.slice(start, position)
                start, anchor = position, None
            anchor = at if anchor is None else anchor
        position += piece.size
    yield part.slice(start)


def _window(original: Blob, target: Blob) -> bytes:
    pieces = [(piece, _origin(original, piece)) for piece in target.pieces()]
    copied = [(at, at + piece.size) for piece, at in pieces if at is not None]
    first, last = min(copied, default=(0, 0))[0], max((end for _, end in copied), default=0)
    data, instructions, addresses = bytearray(), bytearray(), bytearray()
    for piece, at in pieces:
        if at is not None:
            instructions += COPY + _number(piece.size)
            addresses += _number(at - first)
        else:
            instructions += (RUN if piece.source is ZEROS else ADD) + _number(piece.size)
            data += b"\0" if piece.source is ZEROS else piece.read()
    sizes = b"".join(_number(len(section)) for section in (data, instructions, addresses))
    checksum = zlib.adler32(target.read()).to_bytes(4, "big")
    delta = _number(target.size) + b"\0" + sizes + checksum + data + instructions + addresses
    source = _number(last - first) + _number(first) if copied else b""
    return bytes([HAS_CHECKSUM | (FROM_SOURCE if copied else 0)]) + source + _number(len(delta)) + delta


def _number(value: int) -> bytes:
    """Seven bits to a byte, the highest first."""
    digits = [value & 0x7F]
    while value := value >> 7:
        digits.append(value & 0x7F | 0x80)
    return bytes(reversed(digits))
