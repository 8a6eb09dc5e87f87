"""item_table.bin, what pots and grass drop: rows of 16 item ids."""

from collections.abc import Collection, Sequence
from struct import Struct
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.core.limits import MAX_TABLE_ROWS
from gdfs.formats.base import (
    Changes,
    Container,
    Context,
    Entry,
    Packed,
    View,
    check_count,
)
from gdfs.formats.table_views import Table, csv_view, json_view, opened_versions
from gdfs.formats.windwaker.items import ITEM_NAMES
from gdfs.media.tables.columns import Choice, RowNumber
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.numbering import renumbering_warnings
from gdfs.media.tables.table import Row, in_row_order

SIGNATURE = b"ITEM_TABLE"
HEADER = Struct(">10xH4x")  # signature, number of rows
ROW_SIZE = 16
MAX_NAMED_ROWS = 32  # a longer table is Twilight Princess's, whose ids mean other items

_TITLES = [f"item{index}" for index in range(ROW_SIZE)]


class ItemTable(Container):
    label = "item table"
    version = 2
    magic = (SIGNATURE[:4],)
    has_safe_names = True

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.read(0, len(SIGNATURE)) != SIGNATURE:
            raise NotThisFormat
        (self._count,) = data.unpack(HEADER)
        check_count(self._count, _row_start(self._count), data)
        if not self._count:
            raise NotThisFormat("an item table with no rows")

    def entries(self, context: Context) -> list[Entry]:
        return [
            Entry(row, f"{row:03}.bin", self.data.slice(_row_start(row), _row_start(row + 1)))
            for row in range(self._count)
        ]

    def repack(self, changes: Changes, context: Context) -> Packed:
        if any(new.size != ROW_SIZE for new in changes.values()):
            raise PackError(f"a row must be {ROW_SIZE} bytes; to add or remove rows, save table.csv")
        return Packed(self.data.overwrite({_row_start(row): new for row, new in changes.items()}))

    def views(self, context: Context) -> list[View]:
        names = ITEM_NAMES if self._count <= MAX_NAMED_ROWS else {}
        items = [Choice(title, names) for title in _TITLES]
        numbered = Table(
            self.data,
            [RowNumber("row"), *items],
            lambda: [(number, *row) for number, row in enumerate(self._rows())],
            lambda rows: self._saved([row[1:] for row in in_row_order(rows).values()]),
        )
        plain = Table(self.data, items, self._rows, lambda rows: self._saved(rows.values()))
        return [csv_view("table.csv", numbered), json_view("table.json", plain, as_objects=False)]

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        tables = opened_versions(ItemTable, versions)
        if not tables or any(table._all_but_rows() != self._all_but_rows() for table in tables):
            return None
        merged = merge_rows(self._rows(), [table._rows() for table in tables], _TITLES, is_numbered=True)
        return (
            Packed(self._store(merged.rows), merged.warnings)
            if 0 < len(merged.rows) <= MAX_TABLE_ROWS
            else None
        )

    def _all_but_rows(self) -> bytes:
        return self.data.read(HEADER.size - 4, 4) + self.data.read(_row_start(self._count)).rstrip(b"\0")

    def _rows(self) -> list[Row]:
        cells = self.data.read(HEADER.size, ROW_SIZE * self._count)
        return [cells[at : at + ROW_SIZE] for at in range(0, len(cells), ROW_SIZE)]

    def _saved(self, rows: Collection[Row]) -> Packed:
        old, new = ([tuple(row) for row in table] for table in (self._rows(), rows))
        return Packed(self._store(rows), renumbering_warnings(old, new, "the pots and grass that name them"))

    def _store(self, rows: Collection[Row]) -> Blob:
        if not rows:
            raise PackError("the table needs at least one row")
        header = self.data.slice(0, HEADER.size).overwrite({len(SIGNATURE): len(rows).to_bytes(2, "big")})
        cells = b"".join(bytes(cast(Sequence[int], row)) for row in rows)
        return Blob.join([header, Blob.of(cells), self.data.slice(_row_start(self._count))])


def _row_start(row: int) -> int:
    return HEADER.size + ROW_SIZE * row
