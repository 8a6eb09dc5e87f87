"""VTX1: an array for each attribute of a vertex, and how its numbers are stored."""

from collections.abc import Mapping
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, Section, Table, new_section
from gdfs.media.models.scene import Floats, Integers

Bytes = NDArray[np.uint8]  # a row for each vertex

FORMAT = Struct(">IIIB3x")  # attribute, whether it has its last component, type, bits after the point
FORMATS_AT = 8
MATRIX, POSITION, NORMAL, END = 0, 9, 10, 0xFF  # attributes
COLOURS, UVS = range(11, 13), range(13, 21)
MAX_ATTRIBUTES = 32
ARRAYS_AT = {POSITION: 0x0C, NORMAL: 0x10} | {key: 0x18 + 4 * n for n, key in enumerate([*COLOURS, *UVS])}
ARRAY_FIELDS = range(0x0C, 0x40, 4)
NUMBERS = (">u1", ">i1", ">u2", ">i2", ">f4")
FLOAT = NUMBERS.index(">f4")
COLOUR_TYPES = (  # bytes, and the bits of each channel from the top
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

    def holds(self, values: Floats) -> bool:
        if values[:, self.stored :].any():
            return False
        # One step past the end is let by, so that a normal of 1 fits a type that stops just short of it.
        steps, kind = values * 2.0**self.shift, np.dtype(self.dtype)
        return kind.kind == "f" or bool(
            ((steps > np.iinfo(kind).min - 1) & (steps <= np.iinfo(kind).max + 1)).all()
        )

    def encode(self, values: Floats) -> Bytes:
        steps, kind = values[:, : self.stored] * 2.0**self.shift, np.dtype(self.dtype)
        if kind.kind != "f":
            steps = np.rint(steps).clip(np.iinfo(kind).min, np.iinfo(kind).max)
        return np.ascontiguousarray(steps, kind).view(np.uint8)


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

    def holds(self, values: Floats) -> bool:
        return True

    def encode(self, values: Floats) -> Bytes:
        numbers, left = np.zeros(len(values), np.int64), 8 * self.size
        for channel, bits in enumerate(self.channels):
            left -= bits
            numbers |= np.rint(values[:, channel] * ((1 << bits) - 1)).astype(np.int64) << left
        return (numbers | (1 << left) - 1).astype(">u4")[:, None].view(np.uint8)[:, 4 - self.size :]


class Format(NamedTuple):
    """How an attribute is stored, as VTX1 states it."""

    has_last: int  # component; for normals, whether each comes with two tangents
    kind: int
    shift: int


class Array(NamedTuple):
    format: Format
    rows: Bytes


class Arrays:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._bytes = np.frombuffer(section.data.read(), np.uint8)
        self.formats: dict[int, Format] = {}
        for index in range(MAX_ATTRIBUTES):
            attribute, *stored = section.record(FORMATS_AT, FORMAT, index)
            if attribute == END:
                break
            self.formats[attribute] = Format(*stored)

    @property
    def has_tangents(self) -> bool:
        return NORMAL in self.formats and bool(self.formats[NORMAL].has_last)

    def format(self, attribute: int) -> Numbers | Colours:
        if attribute not in self.formats:
            raise Damaged(f"a shape uses attribute {attribute}, which VTX1 does not describe")
        return _codec(attribute, self.formats[attribute])

    def encoded(self, attribute: int, values: Floats) -> Array:
        """Return values in the stored format if that holds them all, or else as floats."""
        stored = self.formats[attribute]
        if not self.format(attribute).holds(values):
            stored = Format(attribute != NORMAL, FLOAT, 0)
        return Array(stored, _codec(attribute, stored).encode(values))

    def look_up(self, attribute: int, indexes: Integers) -> Bytes:
        """Return some of an array's values. Its length is not stored, so it may run to the section's end."""
        size, start = self.format(attribute).size, self._section.offset(ARRAYS_AT[attribute])
        if not start or start + size * (int(indexes.max()) + 1) > len(self._bytes):
            raise Damaged(f"a shape uses value {indexes.max()} of attribute {attribute}, which VTX1 lacks")
        return self._bytes.take(start + size * indexes[:, None] + np.arange(size))


def vertex_section(arrays: Mapping[int, Array]) -> Blob:
    """Return VTX1. The game takes an array's length from the start of the next, so none is left empty."""
    formats = b"".join(FORMAT.pack(key, *array.format) for key, array in arrays.items()) + FORMAT.pack(
        END, 1, 0, 0
    )
    placed = {ARRAYS_AT[key]: array.rows.tobytes() or bytes(ALIGNMENT) for key, array in arrays.items()}
    return new_section(
        "VTX1", None, [Table(formats), *(Table(placed.get(field), ALIGNMENT) for field in ARRAY_FIELDS)]
    )


def width_of(attribute: int) -> int:
    """Return how many numbers a decoded value has."""
    return 4 if attribute in COLOURS else 2 if attribute in UVS else 3


def name_of(attribute: int) -> str:
    return {POSITION: "positions", NORMAL: "normals"}.get(
        attribute, "colours" if attribute in COLOURS else "UVs"
    )


def _codec(attribute: int, stored: Format) -> Numbers | Colours:
    has_last, kind, shift = stored
    if kind >= len(COLOUR_TYPES if attribute in COLOURS else NUMBERS):
        raise Damaged(f"attribute {attribute} is of type {kind}, which is unknown")
    if attribute in COLOURS:
        return Colours(*COLOUR_TYPES[kind])
    wanted = width_of(attribute)
    count = (9 if has_last else 3) if attribute == NORMAL else wanted - (not has_last)
    return Numbers(NUMBERS[kind], count, wanted, 0 if kind == FLOAT else shift)


def big_endian(rows: Bytes) -> Integers:
    numbers: Integers = rows @ (256 ** np.arange(rows.shape[1], dtype=np.int64)[::-1])
    return numbers
