"""One chunk of a DZR or DZS, as a table."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, repeat

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.formats.base import Context, Format, Packed, View
from gdfs.formats.table_views import Table, csv_view, opened_versions
from gdfs.formats.windwaker.layouts import CHESTS, NUMBERED, Layout, layout_of
from gdfs.formats.windwaker.numbering import renumbering_warnings
from gdfs.media.tables.columns import Column, Float, Name, Value
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.table import Row, SavedRows

_NEGATIVE_ZERO = 0x80000000


class Records(Format):
    """`spare` is the number of bytes that follow the records. They are kept, and not shown."""

    label = "stage records"

    def __init__(self, tag: str, spare: int, data: Blob) -> None:
        super().__init__(data)
        self._tag, self._spare, self._layout = tag, spare, layout_of(tag, with_items=True)
        if data.size < spare or (data.size - spare) % self._layout.record.size:
            raise NotThisFormat

    def views(self, context: Context) -> list[View]:
        views = [self._view(f"{context.name}.csv", layout_of(self._tag))]
        if self._tag in CHESTS:
            views.append(self._view(f"{context.name}.chests.csv", self._layout))
        return views

    def _view(self, name: str, layout: Layout) -> View:
        def store(rows: SavedRows) -> Packed:
            return Packed(self._store(layout, rows.values()))

        return csv_view(name, Table(self._records, layout.columns, partial(self._rows, layout), store))

    def consequences(self, new: Blob, context: Context) -> Packed:
        if self._tag not in NUMBERED or not (opened := opened_versions(self._like_this, [new])):
            return Packed(new)
        old_rows, new_rows = self._plain_rows(), opened[0]._plain_rows()
        warnings = renumbering_warnings(self._tag, old_rows, new_rows, context)
        if self._tag == "RTBL" and not set(new_rows) <= set(old_rows):
            warnings.append("its offsets count from the start of the stage, and some are new; check them")
        return Packed(new, warnings)

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        tables = opened_versions(self._like_this, versions)
        if not tables or not all(table._rest.has_same_bytes(self._rest) for table in tables):
            return None
        merged = merge_rows(
            self._plain_rows(),
            [table._plain_rows() for table in tables],
            self._layout.titles,
            is_numbered=self._tag in NUMBERED,
        )
        return Packed(self._store(self._layout, merged.rows), merged.warnings)

    def _like_this(self, data: Blob) -> "Records":
        """Without any zeros that are too few for a record."""
        end = data.size - (data.size - self._spare) % self._layout.record.size
        is_padded = end >= 0 and not any(data.read(end))
        return Records(self._tag, self._spare, data.slice(0, end) if is_padded else data)

    @property
    def _records(self) -> Blob:
        return self.data.slice(0, self.data.size - self._spare)

    @property
    def _rest(self) -> Blob:
        return self.data.slice(self.data.size - self._spare)

    def _rows(self, layout: Layout) -> list[Row]:
        return [
            tuple(map(_shown, layout.columns, row)) for row in layout.record.iter_unpack(self._records.read())
        ]

    def _plain_rows(self) -> list[tuple[Value, ...]]:
        """For comparing: the same, whether or not they have been through a spreadsheet."""
        layout = self._layout
        return [
            tuple(map(_plain, layout.columns, row)) for row in layout.record.iter_unpack(self._records.read())
        ]

    def _store(self, layout: Layout, rows: Iterable[Row]) -> Blob:
        record, columns = layout
        old_rows = chain(record.iter_unpack(self._records.read()), repeat((None,) * len(columns)))
        pairs = zip(rows, old_rows, strict=False)
        records = b"".join(record.pack(*map(_keep_unseen, columns, new, old)) for new, old in pairs)
        if self._spare and len(records) != self._records.size:
            raise PackError(
                f"{self._spare} bytes of unknown use follow its rows, so none can be added or removed"
            )
        return Blob.join([Blob.of(records), self._rest])


def _shown(column: Column, stored: Value) -> Value:
    return stored.partition(b"\0")[0] if isinstance(column, Name) and isinstance(stored, bytes) else stored


def _plain(column: Column, stored: Value) -> Value:
    """Without what a spreadsheet cannot carry: the bytes after a name's NUL, and the sign of zero."""
    return 0 if stored == _NEGATIVE_ZERO and isinstance(column, Float) else _shown(column, stored)


def _keep_unseen(column: Column, new: Value, old: Value) -> Value:
    return old if _plain(column, old) == new else new
