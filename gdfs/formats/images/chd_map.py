"""Unpacking a CHD's map, which says how and where each hunk is stored. A DVD has a million hunks."""

from binascii import crc_hqx
from collections.abc import Iterator
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from gdfs.core.errors import Damaged
from gdfs.formats.images.huffman import Bits, map_code

HEADER = Struct(">4x6sHBB2x")  # offset of the first hunk, CRC, bits of a length, bits of a hunk's number
RECORD = np.dtype([("kind_and_length", ">u4"), ("offset_and_crc", ">u8")])  # the form that the CRC covers
PLAIN, COPY, SHORT_REPEAT, LONG_REPEAT, SAME_COPY, NEXT_COPY = 4, 5, 7, 8, 9, 10  # 0 to 3 are the codecs
_STEP = 1 << 16  # hunks at a time, which bounds the memory

_Numbers = NDArray[np.int64]


def unpack(packed: bytes, count: int, hunk_size: int) -> bytes:
    first, crc, length_bits, number_bits = HEADER.unpack_from(packed)
    if length_bits > 24 or number_bits > 32:
        raise Damaged("its map is corrupt")
    bits = Bits(packed[HEADER.size :])
    kinds = _kinds(bits, count)
    records = b"".join(
        _records(kinds, bits, int.from_bytes(first, "big"), length_bits, number_bits, hunk_size)
    )
    if crc_hqx(records, 0xFFFF) != crc:
        raise Damaged("its map fails its checksum")
    return records


def _kinds(bits: Bits, count: int) -> NDArray[np.uint8]:
    read = map_code(bits).read
    kinds = bytearray(1)
    while len(kinds) <= count:
        if bits.position > 8 * len(bits.data):
            raise Damaged("its map is corrupt")
        kind = read(bits)
        if kind == SHORT_REPEAT:
            kinds += kinds[-1:] * (3 + read(bits))
        elif kind == LONG_REPEAT:
            kinds += kinds[-1:] * (19 + 16 * read(bits) + read(bits))
        else:
            kinds.append(kind)
    return np.frombuffer(kinds, np.uint8, count, 1)


def _records(
    all_kinds: NDArray[np.uint8], bits: Bits, offset: int, length_bits: int, number_bits: int, hunk_size: int
) -> Iterator[bytes]:
    words = np.ndarray((len(bits.data) + 1,), ">i8", bits.data + bytes(8), 0, (1,))  # one at each byte
    widths = np.array([length_bits + 16] * PLAIN + [16, number_bits] + [0] * 10, np.int64)
    position, source = bits.position, 0
    for start in range(0, len(all_kinds), _STEP):
        kind = all_kinds[start : start + _STEP].astype(np.int64)
        width = widths[kind]
        at = position + width.cumsum() - width
        position += int(width.sum())
        if position > 8 * len(bits.data) or not np.isin(kind, [*range(COPY + 1), SAME_COPY, NEXT_COPY]).all():
            raise Damaged("its map is corrupt")
        field = words[at >> 3] >> 63 - (at & 7) - width >> 1 & (1 << width) - 1

        is_stored = kind <= PLAIN
        length = np.where(kind == PLAIN, hunk_size, field >> 16) * is_stored
        sources = _sources(kind, field, source)
        place = np.where(is_stored, offset + length.cumsum() - length, sources)
        offset, source = offset + int(length.sum()), int(sources[-1])

        records = np.empty(len(kind), RECORD)
        records["kind_and_length"] = np.minimum(kind, COPY) << 24 | length
        records["offset_and_crc"] = place << 16 | (field & 0xFFFF) * is_stored
        yield records.tobytes()


def _sources(kind: _Numbers, field: _Numbers, before: int) -> _Numbers:
    """Return each hunk's latest copy's source: the last that was named, plus the steps since."""
    steps = np.cumsum(kind == NEXT_COPY)
    named = np.maximum.accumulate(np.where(kind == COPY, np.arange(len(kind)), -1))
    sources: _Numbers = np.where(named < 0, before, (field - steps)[named]) + steps
    return sources
