"""A room's tables: EMS (enemies), OMS (objects), SCA (trigger areas) and JMP (doors).

Each is a header with a count, then records, then padding.
"""

from __future__ import annotations

from functools import partial
from struct import Struct
from typing import ClassVar, cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.core.limits import MAX_TABLE_ROWS
from gdfs.formats.base import Facts, Packed
from gdfs.formats.godhand.padding import padded_like
from gdfs.formats.godhand.rooms import layouts
from gdfs.formats.godhand.rooms.enemy_names import enemy_name
from gdfs.formats.record_layout import Layout
from gdfs.formats.record_table import RecordTable
from gdfs.formats.table_views import Table
from gdfs.media.tables.alignment import align
from gdfs.media.tables.columns import Label
from gdfs.media.tables.table import FIRST_ROW, Row, SavedRows, listed_rows

_SHORT, _WORD = Struct("<H"), Struct("<I")


class RoomTable(RecordTable):
    """One of a room's tables. A subclass gives its layout, and the place of the count in its header."""

    header_size: int
    count_at: ClassVar[int]
    count_field: ClassVar[Struct] = _WORD

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.size < self.header_size or (self.magic and data.read(0, 4) not in self.magic):
            raise NotThisFormat
        self.count: int = data.unpack(self.count_field, self.count_at)[0]
        self._end = self.header_size + self.count * self.layout.record.size
        if self._end > data.size:
            raise Damaged(f"its {self.count} rows do not fit in its {data.size} bytes")
        if self.count > MAX_TABLE_ROWS:
            raise Damaged(f"it has {self.count} rows, and the limit is {MAX_TABLE_ROWS}")
        self.records = data.slice(self.header_size, self._end)

    def facts(self) -> Facts:
        return {"rows": self.count}

    def cells(self, title: str) -> dict[int, str]:
        """Return the cells of one column, by the numbers of their rows in the CSV."""
        at = self.layout.titles.index(title)
        column = self.layout.columns[at]
        return {number: column.show(row[at]) for number, row in enumerate(self.rows(), FIRST_ROW)}

    def reopened(self, data: Blob) -> RoomTable:
        return type(self)(data)

    def all_but_rows(self) -> bytes:
        return self._around(b"", 0)

    def with_records(self, records: bytes) -> Blob:
        if (count := len(records) // self.layout.record.size) > MAX_TABLE_ROWS:
            raise PackError(f"it would have {count} rows, and the limit is {MAX_TABLE_ROWS}")
        return padded_like(self.data, self._around(records, count))

    def _around(self, records: bytes, count: int) -> bytes:
        header = self.data.slice(0, self.header_size).overwrite({self.count_at: self.count_field.pack(count)})
        return header.read() + records + self.data.read(self._end).rstrip(b"\0")


class Enemies(RoomTable):
    """EMS, the enemies that a room starts with or that its script brings in."""

    label = "EMS enemies"
    magic = (b"EMS\0",)
    layout = layouts.ENEMY
    header_size, count_at = 12, 4

    def table(self, layout: Layout) -> Table:
        """Return the table with each known enemy's name in front. The name is not stored."""
        stored = super().table(layout)
        return stored._replace(
            columns=[Label("name"), *stored.columns],
            rows=lambda: [(self.name_of(row), *row) for row in stored.rows()],
            store=partial(self._store_named, stored),
        )

    def name_of(self, row: Row) -> str:
        return enemy_name(
            *(cast(int, row[self.layout.titles.index(title)]) for title in ("family", "member"))
        )

    def _store_named(self, stored: Table, saved: SavedRows) -> Packed:
        packed = stored.store({number: row[1:] for number, row in saved.items()})
        old, new = self.rows(), self.reopened(packed.data).rows()
        origins = align(old, new).origins
        old_names = [self.name_of(row).casefold() for row in old]
        any_old_name = set(old_names)
        renamed = []
        for at, (number, (name, *row)) in enumerate(saved.items()):
            # A name may be left over from the enemy that the row held, or from a row that was copied.
            leftovers = {old_names[origins[at]]} if at in origins else any_old_name
            if name and str(name).casefold() not in {self.name_of(row).casefold(), *leftovers}:
                renamed.append(number)
        warning = "the name is not stored; to get another enemy, change family and member"
        return packed._replace(warnings=[f"{listed_rows(renamed)}: {warning}"] if renamed else [])


class Objects(RoomTable):
    """OMS, a room's crates, gates and other objects. The version in its header decides the layout."""

    label = "OMS objects"
    magic = (b"OMS\0",)
    count_at = 4

    def __init__(self, data: Blob) -> None:
        version = int.from_bytes(data.read(8, 4), "little")
        self.layout, self.header_size = (layouts.OBJECT, 16) if version >= 2 else (layouts.OLD_OBJECT, 12)
        super().__init__(data)


class Areas(RoomTable):
    """SCA, the areas that lead to another room or show a message."""

    label = "SCA trigger areas"
    magic = (b"SCA\0",)
    layout = layouts.AREA
    header_size, count_at, count_field = 16, 6, _SHORT


class Doors(RoomTable):
    """JMP, a room's doors. It has no magic, so only its tag in a DAT opens it."""

    label = "JMP doors"
    layout = layouts.DOOR
    header_size, count_at = 4, 0
    referrers = "the door column of the room's SCA"
