"""SHP1: shapes. Each has groups of up to ten matrices, and for each group a list of strips and triangles."""

from collections.abc import Iterator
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
from gdfs.media.models.scene import Floats, Integers

SHAPE = Struct(">BxHHHH30x")  # kind, groups, offset of its attributes, first group, first range
ATTRIBUTE = Struct(">II")  # attribute, form
GROUP = Struct(">HHI")  # its one matrix; or how many it has, and the first of them in the table
RANGE = Struct(">II")  # a list's length and offset
SHAPES_AT, ATTRIBUTES_AT, MATRICES_AT, LISTS_AT, GROUPS_AT, RANGES_AT = 0x0C, 0x18, 0x1C, 0x20, 0x24, 0x28
MANY_MATRICES = 3  # a kind
ABSENT, DIRECT, BYTE_INDEX, SHORT_INDEX = range(4)  # forms
QUADS, TRIANGLES, STRIP, FAN = 0x80, 0x90, 0x98, 0xA0
LINES_AND_POINTS = (0xA8, 0xB0, 0xB8)
SLOTS = 256 // 3 + 1  # a vertex names the first of its matrix's three rows, in a byte

LIMITS = {"matrix groups": 1 << 15, "bytes of lists": 16 * MIB, "vertices": 1 << 20}  # for a whole model


class Field(NamedTuple):
    """Where a vertex of a list holds an attribute."""

    columns: slice
    is_index: bool


class Shape(NamedTuple):
    """With each different vertex once."""

    rows: Bytes
    fields: dict[int, Field]
    matrices: Integers  # for each vertex, its entry in DRW1
    triangles: Integers  # clockwise, as stored

    def values(self, attribute: int, arrays: Arrays) -> Floats | None:
        if attribute not in self.fields:
            return None
        columns, is_index = self.fields[attribute]
        rows = self.rows[:, columns]
        return arrays.format(attribute).decode(
            arrays.look_up(attribute, big_endian(rows)) if is_index else rows
        )


class Shapes:
    def __init__(self, section: Section, arrays: Arrays) -> None:
        self._section, self._arrays = section, arrays
        self._records = section.remapped(SHAPES_AT, SHAPE)
        self._slots = np.full(SLOTS, NONE)
        self._spent = dict.fromkeys(LIMITS, 0)

    def read(self, index: int) -> Shape | None:
        """None if it draws no triangle."""
        if index >= len(self._records):
            raise Damaged(f"INF1 names shape {index}, and there are {len(self._records)}")
        kind, count, attributes_at, first_group, first_range = self._records[index]
        self._spend("matrix groups", count)
        fields, stride = self._fields(attributes_at)
        groups = self._section.records(GROUPS_AT, GROUP, count, first_group)
        ranges = self._section.records(RANGES_AT, RANGE, count, first_range)
        vertices, runs = [], []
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
            # The matrix goes before the vertex, since one slot means another matrix in another group.
            vertices.append(np.hstack([self._slots[slots].astype(">u2")[:, None].view(np.uint8), rows]))
        corners = np.array(list(_corners(runs)), int)
        if not len(corners):
            return None
        keys = np.concatenate(vertices).view(f"V{2 + stride}").ravel()
        distinct, places = np.unique(keys, return_inverse=True)
        rows, triangles = distinct.view(np.uint8).reshape(-1, 2 + stride), places[corners]
        has_area = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
        return Shape(rows[:, 2:], fields, big_endian(rows[:, :2]), triangles[has_area])

    def _spend(self, what: str, count: int) -> None:
        self._spent[what] += count
        if self._spent[what] > LIMITS[what]:
            raise Damaged(f"it has more than the limit of {LIMITS[what]} {what}")

    def _load(self, matrices: list[int]) -> None:
        for slot, matrix in enumerate(matrices):
            if matrix != NONE:  # which leaves what an earlier group loaded
                self._slots[slot] = matrix

    def _fields(self, offset: int) -> tuple[dict[int, Field], int]:
        """And the size of a vertex."""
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
        """Each operation of a list, and its vertices."""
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


def _corners(runs: list[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """For each (operation, number of vertices), its triangles. The vertices are numbered straight through."""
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
