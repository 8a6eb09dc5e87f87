"""VTX1: an array for each attribute of a vertex, and how its numbers are stored."""

from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.sections import Section
from gdfs.media.models.scene import Floats, Integers

Bytes = NDArray[np.uint8]  # a row for each vertex

FORMAT = Struct(">IIIB3x")  # attribute, whether it has its last component, type, bits after the point
FORMATS_AT = 8
MATRIX, POSITION, NORMAL, COLOUR, UV, END = (
    0,
    9,
    10,
    11,
    13,
    0xFF,
)  # attributes; two colours and eight UV sets
MAX_ATTRIBUTES = 32
ARRAYS_AT = {POSITION: 0x0C, NORMAL: 0x10} | {COLOUR + n: 0x18 + 4 * n for n in range(10)}
NUMBERS = (">u1", ">i1", ">u2", ">i2", ">f4")
COLOURS = (  # bytes, and the bits of each channel from the top
    (2, (5, 6, 5)),
    (3, (8, 8, 8)),
    (4, (8, 8, 8)),
    (2, (4, 4, 4, 4)),
    (3, (6, 6, 6, 6)),
    (4, (8, 8, 8, 8)),
)


class Numbers(NamedTuple):
    dtype: str
    stored: int  # components
    wanted: int
    shift: int

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize * self.stored

    def decode(self, rows: Bytes) -> Floats:
        numbers = np.ascontiguousarray(rows).view(self.dtype)[:, : self.wanted].astype(np.float64)
        return np.pad(numbers / 2.0**self.shift, [(0, 0), (0, self.wanted - numbers.shape[1])])


class Colours(NamedTuple):
    size: int
    channels: tuple[int, ...]

    def decode(self, rows: Bytes) -> Floats:
        numbers, left = big_endian(rows), 8 * self.size
        colours = np.ones((len(rows), 4))
        for channel, bits in enumerate(self.channels):
            left -= bits
            colours[:, channel] = (numbers >> left & (1 << bits) - 1) / ((1 << bits) - 1)
        return colours


class Arrays:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._bytes = np.frombuffer(section.data.read(), np.uint8)
        self._formats: dict[int, list[int]] = {}
        for index in range(MAX_ATTRIBUTES):
            attribute, *stored = section.record(FORMATS_AT, FORMAT, index)
            if attribute == END:
                break
            self._formats[attribute] = stored

    def format(self, attribute: int) -> Numbers | Colours:
        if attribute not in self._formats:
            raise Damaged(f"a shape uses attribute {attribute}, which VTX1 does not describe")
        count, kind, shift = self._formats[attribute]
        is_colour = COLOUR <= attribute < UV
        if kind >= len(COLOURS if is_colour else NUMBERS):
            raise Damaged(f"attribute {attribute} is of type {kind}, which is unknown")
        if is_colour:
            return Colours(*COLOURS[kind])
        wanted = 2 if attribute >= UV else 3
        stored = (9 if count else 3) if attribute == NORMAL else wanted - (not count)  # 9 with two tangents
        return Numbers(NUMBERS[kind], stored, wanted, 0 if NUMBERS[kind] == ">f4" else shift)

    def look_up(self, attribute: int, indexes: Integers) -> Bytes:
        """An array's length is not stored, so it may run to the section's end."""
        size, start = self.format(attribute).size, self._section.offset(ARRAYS_AT[attribute])
        if not start or start + size * (int(indexes.max()) + 1) > len(self._bytes):
            raise Damaged(f"a shape uses value {indexes.max()} of attribute {attribute}, which VTX1 lacks")
        return self._bytes.take(start + size * indexes[:, None] + np.arange(size))


def big_endian(rows: Bytes) -> Integers:
    numbers: Integers = rows @ (256 ** np.arange(rows.shape[1], dtype=np.int64)[::-1])
    return numbers
