"""The places of a room's enemies, objects and doors, for showing in its scene."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.godhand.rooms.tables import Doors, Enemies, Objects, RoomTable
from gdfs.media.tables.table import FIRST_ROW

Vector = tuple[float, float, float]
_Cells = Mapping[str, str]  # a row as its CSV shows it


class Marker(NamedTuple):
    name: str
    position: Vector  # in metres
    rotation: Vector  # about x, y and z, in radians


def _enemy(cells: _Cells) -> tuple[str, Vector]:
    unnamed = f"em{int(cells['family'], 16):02x} member {cells['member']}"
    return cells["name"] or unnamed, (0, _finite(cells["heading"]), 0)


def _object(cells: _Cells) -> tuple[str, Vector]:
    return f"{cells['model']} {cells.get('name', '')}".strip(), _vector(cells, "rotation_")


def _door(cells: _Cells) -> tuple[str, Vector]:
    return f"door to r{int(cells['room'], 16):03x}", (0, math.radians(int(cells["degrees"])), 0)


_KINDS: dict[str, tuple[type[RoomTable], Callable[[_Cells], tuple[str, Vector]]]] = {
    ".ems": (Enemies, _enemy),
    ".oms": (Objects, _object),
    ".jmp": (Doors, _door),
}
MARKED_SUFFIXES = tuple(_KINDS)


def markers(name: str, data: Blob) -> list[Marker]:
    """Return a marker for each row of a DAT's entry, or none if it is no table of places or is damaged."""
    if not name.endswith(MARKED_SUFFIXES):
        return []
    opener, describe = _KINDS[name[name.rindex(".") :]]
    try:
        opened = opener(data)
        table = opened.table(opened.layout)
        rows = list(table.rows())
    except (FormatError, Unreadable):
        return []
    found = []
    for number, row in enumerate(rows, FIRST_ROW):
        cells = {column.title: column.show(value) for column, value in zip(table.columns, row, strict=True)}
        label, rotation = describe(cells)
        found.append(Marker(f"{name} row {number}: {label}", _vector(cells), rotation))
    return found


def _vector(cells: _Cells, prefix: str = "") -> Vector:
    x, y, z = (_finite(cells[prefix + axis]) for axis in "xyz")
    return x, y, z


def _finite(cell: str) -> float:
    """Return a cell's number, or 0 for a float that is shown by its bits: it is tiny, huge or no number."""
    return 0 if cell.startswith("bits:") else float(cell)
