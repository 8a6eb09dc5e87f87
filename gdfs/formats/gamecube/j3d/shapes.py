"""SHP1: shapes. Each has groups of up to ten matrices, and for each group a list of strips and triangles."""

from collections.abc import Iterable, Iterator
from itertools import islice
from struct import Struct
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import Damaged
from gdfs.core.limits import MIB
from gdfs.formats.gamecube.j3d.sections import NONE, Section
from gdfs.formats.gamecube.j3d.vertices import (
    END,
    MATRIX,
    MAX_ATTRIBUTES,
    POSITION,
    Arrays,
    Bytes,
    big_endian,
)
from gdfs.media.models.points import is_collapsed
from gdfs.media.models.scene import Floats, Integers

# Kind, FF, groups, offset of its attributes, first group, first range, FFFF, radius and box.
SHAPE = Struct(">BBHHHHH28s")
ATTRIBUTE = Struct(">II")  # attribute, form
GROUP = Struct(">HHI")  # its one matrix; or how many it has, and the first of them in the table
RANGE = Struct(">II")  # a list's length and offset
SHAPES_AT, ATTRIBUTES_AT, MATRICES_AT, LISTS_AT, GROUPS_AT, RANGES_AT = 0x0C, 0x18, 0x1C, 0x20, 0x24, 0x28
NAMES_AT = 0x14
ONE_MATRIX, BILLBOARDS, MANY_MATRICES = 0, (1, 2), 3  # kinds
ABSENT, DIRECT, BYTE_INDEX, SHORT_INDEX = range(4)  # forms
QUADS, TRIANGLES, STRIP, FAN = 0x80, 0x90, 0x98, 0xA0
LINES_AND_POINTS = (0xA8, 0xB0, 0xB8)
SLOTS = 256 // 3 + 1  # a vertex names the first of its matrix's three rows, in a byte

LIMITS = {"matrix groups": 1 << 15, "bytes of lists": 16 * MIB, "vertices": 1 << 20}  # for a whole model


class Field(NamedTuple):
    """Where a vertex of a list holds an attribute."""

    columns: slice
    is_index: bool


class Group(NamedTuple):
    """Strips that are drawn with one load of matrices."""

    slots: dict[int, int]  # of each matrix that they use
    strips: list[list[int]]


class Shape(NamedTuple):
    """A shape as it is stored, but with each different vertex once."""

    kind: int
    bounds: bytes
    rows: Bytes
    fields: dict[int, Field]
    matrices: Integers  # for each vertex, its entry in DRW1
    triangles: Integers  # clockwise, as stored
    groups: list[Group] | None  # None if it has anything but strips

    def values(self, attribute: int, arrays: Arrays) -> Floats:
        columns, is_index = self.fields[attribute]
        rows = self.rows[:, columns]
        return arrays.format(attribute).decode(
            arrays.look_up(attribute, big_endian(rows)) if is_index else rows
        )

    def indexes(self) -> dict[int, Integers]:
        return {
            key: big_endian(self.rows[:, columns])
            for key, (columns, is_index) in self.fields.items()
            if is_index
        }


class Shapes:
    def __init__(self, section: Section, arrays: Arrays) -> None:
        self._section, self._arrays = section, arrays
        self._records = section.remapped(SHAPES_AT, SHAPE)
        self._slots = np.full(SLOTS, NONE)
        self._spent = dict.fromkeys(LIMITS, 0)

    def read_all(self, drawn: Iterable[int]) -> list[Shape]:
        """Return every shape. They are read in the order of drawing, since one may use another's matrices."""
        found = {index: self._read(index) for index in dict.fromkeys([*drawn, *range(len(self._records))])}
        return [found[index] for index in sorted(found)]

    def _read(self, index: int) -> Shape:
        if index >= len(self._records):
            raise Damaged(f"INF1 names shape {index}, and there are {len(self._records)}")
        kind, _, count, attributes_at, first_group, first_range, _, bounds = self._records[index]
        self._spend("matrix groups", count)
        fields, stride = self._fields(attributes_at)
        groups = self._section.records(GROUPS_AT, GROUP, count, first_group)
        ranges = self._section.records(RANGES_AT, RANGE, count, first_range)
        vertices, runs, loads = [np.empty((0, 2 + stride), np.uint8)], [], []
        for (only, used, first), (length, offset) in zip(groups, ranges, strict=True):
            self._spend("bytes of lists", length)
            found = list(self._runs(self._section.table(LISTS_AT, length, offset), stride))
            runs += [(operation, len(run) // stride) for operation, run in found]
            rows = np.frombuffer(b"".join(run for _, run in found), np.uint8).reshape(-1, stride)
            slots = np.zeros(len(rows), int)
            if kind != MANY_MATRICES:
                self._slots[0] = only
            else:
                self._load(self._section.shorts(MATRICES_AT, min(used, SLOTS), first))
                if MATRIX in fields:
                    slots += rows[:, fields[MATRIX].columns.start] // 3
            loads.append(({int(self._slots[slot]): slot for slot in set(slots.tolist())}, len(found)))
            # The matrix goes before the vertex, since one slot means another matrix in another group.
            keyed = np.hstack([self._slots[slots].astype(">u2")[:, None].view(np.uint8), rows])
            if MATRIX in fields:
                keyed[:, 2 + fields[MATRIX].columns.start] = 0
            vertices.append(keyed)
        distinct, places = np.unique(
            np.concatenate(vertices).view(f"V{2 + stride}").ravel(), return_inverse=True
        )
        rows = distinct.view(np.uint8).reshape(-1, 2 + stride)
        triangles = places[np.array(list(_corners(runs)), int).reshape(-1, 3)]
        strips = _in_strips(places, runs, loads)
        return Shape(
            kind,
            bounds,
            rows[:, 2:],
            fields,
            big_endian(rows[:, :2]),
            triangles[~is_collapsed(triangles)],
            strips,
        )

    def _spend(self, what: str, count: int) -> None:
        self._spent[what] += count
        if self._spent[what] > LIMITS[what]:
            raise Damaged(f"it has more than the limit of {LIMITS[what]} {what}")

    def _load(self, matrices: list[int]) -> None:
        for slot, matrix in enumerate(matrices):
            if matrix != NONE:  # which leaves what an earlier group loaded
                self._slots[slot] = matrix

    def _fields(self, offset: int) -> tuple[dict[int, Field], int]:
        """Return where a vertex holds each attribute, and its size."""
        fields, stride = {}, 0
        for at in range(offset, offset + ATTRIBUTE.size * MAX_ATTRIBUTES, ATTRIBUTE.size):
            attribute, form = ATTRIBUTE.unpack(self._section.table(ATTRIBUTES_AT, ATTRIBUTE.size, at))
            if attribute == END:
                break
            if form == ABSENT:
                continue
            if form == DIRECT:
                size = 1 if attribute < POSITION else self._arrays.format(attribute).size
            elif form in (BYTE_INDEX, SHORT_INDEX):
                size = 1 if form == BYTE_INDEX else 2
            else:
                raise Damaged(f"a shape stores attribute {attribute} in form {form}, which is unknown")
            fields[attribute] = Field(slice(stride, stride + size), form != DIRECT)
            stride += size
        if POSITION not in fields:
            raise Damaged("a shape has no positions")
        return fields, stride

    def _runs(self, data: bytes, stride: int) -> Iterator[tuple[int, bytes]]:
        """Yield each operation of a list, and its vertices."""
        at = 0
        while at < len(data) and data[at]:
            operation, count = data[at] & 0xF8, int.from_bytes(data[at + 1 : at + 3], "big")
            if operation not in (QUADS, TRIANGLES, STRIP, FAN, *LINES_AND_POINTS):
                raise Damaged(f"a shape's list holds operation 0x{data[at]:02X}, which is unknown")
            self._spend("vertices", max(1, count))
            start, at = at + 3, at + 3 + count * stride
            if at > len(data):
                raise Damaged("a shape's list is cut off")
            if operation not in LINES_AND_POINTS:
                yield operation, data[start:at]


def _in_strips(
    vertices: Integers, runs: list[tuple[int, int]], loads: list[tuple[dict[int, int], int]]
) -> list[Group] | None:
    """Return the groups, from each one's slots and number of runs. A run of one triangle is a strip too."""
    if any(operation != STRIP and (operation, count) != (TRIANGLES, 3) for operation, count in runs):
        return None
    remaining = iter(vertices.tolist())
    strips = (list(islice(remaining, count)) for _, count in runs)
    groups = [Group(slots, list(islice(strips, count))) for slots, count in loads]
    return [group for group in groups if group.slots]


def _corners(runs: list[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """Yield the triangles of each (operation, number of vertices). Vertices are numbered straight through."""
    start = 0
    for operation, count in runs:
        end = start + count
        if operation == TRIANGLES:
            yield from ((n, n + 1, n + 2) for n in range(start, end - 2, 3))
        elif operation == STRIP:
            yield from (
                (n + 1, n, n + 2) if (n - start) % 2 else (n, n + 1, n + 2) for n in range(start, end - 2)
            )
        elif operation == FAN:
            yield from ((start, n, n + 1) for n in range(start + 1, end - 1))
        else:
            yield from ((n, n + half, n + half + 1) for n in range(start, end - 3, 4) for half in (1, 2))
        start = end
