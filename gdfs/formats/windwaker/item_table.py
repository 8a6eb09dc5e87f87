"""item_table.bin, what pots and grass drop: rows of 16 item ids."""

from collections.abc import Sequence
from struct import Struct
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.formats.base import (
    Changes,
    Container,
    Context,
    Entry,
    Packed,
    View,
    check_count,
)
from gdfs.formats.table_views import csv_view, json_view
from gdfs.formats.windwaker.items import ITEM_NAMES
from gdfs.media.tables.columns import Choice, RowNumber
from gdfs.media.tables.table import Row, Table

SIGNATURE = b"ITEM_TABLE"
HEADER = Struct(">10xH4x")  # signature, number of rows
ROW_SIZE = 16
MAX_NAMED_ROWS = 32  # a longer table is Twilight Princess's, whose ids mean other items


class ItemTable(Container):
    label = "item table"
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
        items = [Choice(f"item{index}", names) for index in range(ROW_SIZE)]
        numbered = Table(
            [RowNumber("row"), *items],
            lambda: [(number, *row) for number, row in enumerate(self._rows())],
            lambda rows: self._store([row[1:] for row in _in_row_order(rows)]),
        )
        plain = Table(items, self._rows, self._store)
        return [csv_view("table.csv", numbered), json_view("table.json", plain, as_objects=False)]

    def _rows(self) -> list[Row]:
        cells = self.data.read(HEADER.size, ROW_SIZE * self._count)
        return [cells[at : at + ROW_SIZE] for at in range(0, len(cells), ROW_SIZE)]

    def _store(self, rows: Sequence[Row]) -> Blob:
        if not rows:
            raise PackError("the table needs at least one row")
        header = self.data.slice(0, HEADER.size).overwrite({len(SIGNATURE): len(rows).to_bytes(2, "big")})
        cells = b"".join(bytes(cast(Sequence[int], row)) for row in rows)
        return Blob.join([header, Blob.of(cells), self.data.slice(_row_start(self._count))])


def _row_start(row: int) -> int:
    return HEADER.size + ROW_SIZE * row


def _in_row_order(rows: Sequence[Row]) -> Sequence[Row]:
    """The game knows a row by its place. The numbers serve only to undo a spreadsheet's sorting."""
    numbers = [row[0] for row in rows if isinstance(row[0], int)]
    if numbers == sorted(numbers):
        return rows
    if len(set(numbers)) < len(rows):
        raise PackError("column row is out of order and has blank or repeated numbers; number every row")
    return sorted(rows, key=lambda row: cast(int, row[0]))
