"""A file that holds records of one layout, shown as a CSV that saves back and merges."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Context, Format, Packed, View
from gdfs.formats.record_layout import Layout
from gdfs.formats.table_views import Table, csv_view, opened_versions
from gdfs.media.tables.alignment import align
from gdfs.media.tables.columns import Column, Float, Name, Value
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.numbering import renumbering_warnings
from gdfs.media.tables.table import Row, Rows, SavedRows

_NEGATIVE_ZERO = 0x80000000


class RecordTable(Format):
    """A table of records. A subclass says where they lie in the file, and what surrounds them."""

    layout: Layout
    records: Blob
    referrers: str | None = None  # what names its rows by numbers that gdfs cannot correct

    @abstractmethod
    def reopened(self, data: Blob) -> RecordTable:
        """Return another version of this file, or raise FormatError."""

    @abstractmethod
    def all_but_rows(self) -> bytes:
        """Return the bytes that a change of rows leaves alone. Versions that differ in them do not merge."""

    @abstractmethod
    def with_records(self, records: bytes) -> Blob:
        """Return the file with these records, or raise PackError."""

    def views(self, context: Context) -> list[View]:
        return [csv_view(f"{context.name}.csv", self.table(self.layout))]

    def table(self, layout: Layout) -> Table:
        return Table(
            self.records, layout.columns, partial(self._shown_rows, layout), partial(self._store, layout)
        )

    def rows(self) -> Rows:
        """Return the rows for comparing: the same, whether or not they have been through a spreadsheet."""
        return _plain_rows(self.layout, self.layout.unpack(self.records.read()))

    def with_rows(self, rows: Sequence[Row]) -> Blob:
        return self.with_records(self._packed(self.layout, rows))

    def warnings_for(self, new: RecordTable) -> list[str]:
        """Return the warnings for saving the CSV so that the file becomes `new`."""
        return renumbering_warnings(self.rows(), new.rows(), self.referrers) if self.referrers else []

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        tables = opened_versions(self.reopened, versions)
        if not tables or any(table.all_but_rows() != self.all_but_rows() for table in tables):
            return None
        merged = merge_rows(
            self.rows(),
            [table.rows() for table in tables],
            self.layout.titles,
            is_numbered=bool(self.referrers),
        )
        try:
            return Packed(self.with_rows(merged.rows), merged.warnings)
        except PackError:
            return None

    def _shown_rows(self, layout: Layout) -> list[Row]:
        return [tuple(map(_shown, layout.columns, row)) for row in layout.unpack(self.records.read())]

    def _store(self, layout: Layout, saved: SavedRows) -> Packed:
        data = self.with_records(self._packed(layout, list(saved.values())))
        return Packed(data, self.warnings_for(self.reopened(data)))

    def _packed(self, layout: Layout, rows: Sequence[Row]) -> bytes:
        """Return the rows as records. Each keeps what its old record held that a spreadsheet cannot carry."""
        records = self.records.read()
        stored = layout.unpack(records)
        plain = _plain_rows(layout, stored)
        if b"".join(map(layout.pack, plain)) != records:
            origins = align(plain, _plain_rows(layout, rows)).origins
            rows = [
                tuple(map(_keep_unseen, layout.columns, row, stored[origins[at]])) if at in origins else row
                for at, row in enumerate(rows)
            ]
        return b"".join(map(layout.pack, rows))


def _plain_rows(layout: Layout, rows: Iterable[Row]) -> Rows:
    return [tuple(map(_plain, layout.columns, row)) for row in rows]


def _shown(column: Column, stored: Value) -> Value:
    return stored.partition(b"\0")[0] if isinstance(column, Name) and isinstance(stored, bytes) else stored


def _plain(column: Column, stored: Value) -> Value:
    """Return a value without what a spreadsheet loses: the bytes after a name's NUL, and the sign of zero."""
    return 0 if stored == _NEGATIVE_ZERO and isinstance(column, Float) else _shown(column, stored)


def _keep_unseen(column: Column, new: Value, old: Value) -> Value:
    return old if _plain(column, old) == new else new
