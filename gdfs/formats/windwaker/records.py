"""One chunk of a DZR or DZS, as a table."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.formats.base import Context, View
from gdfs.formats.record_table import RecordTable
from gdfs.formats.table_views import csv_view, opened_versions
from gdfs.formats.windwaker.followers import History, followers
from gdfs.formats.windwaker.layouts import CHESTS, FOLLOWED, LINKED, REFERRERS, layout_of


class Records(RecordTable):
    """A chunk's records, and the `spare` bytes that follow them, which are kept and not shown.

    `other_spares` has that number for the stage's chunks where it is not 0, and None for unknown records.
    """

    label = "stage records"
    version = 2

    def __init__(self, tag: str, spare: int, data: Blob, other_spares: Mapping[str, int | None] = {}) -> None:
        super().__init__(data)
        self._tag, self._spare, self._other_spares = tag, spare, other_spares
        self.layout, self.referrers = layout_of(tag, with_items=True), REFERRERS.get(tag)
        if data.size < spare or (data.size - spare) % self.layout.record.size:
            raise NotThisFormat
        self.records = data.slice(0, data.size - spare)

    def views(self, context: Context) -> list[View]:
        views = [csv_view(f"{context.name}.csv", self.table(layout_of(self._tag)))]
        if self._tag in CHESTS:
            views.append(csv_view(f"{context.name}.chests.csv", self.table(self.layout)))
        return views

    def reopened(self, data: Blob) -> Records:
        """Return another version of the chunk, without any final zeros that are too few for a record."""
        end = data.size - (data.size - self._spare) % self.layout.record.size
        is_padded = end >= 0 and not any(data.read(end))
        return Records(self._tag, self._spare, data.slice(0, end) if is_padded else data)

    def all_but_rows(self) -> bytes:
        return self.data.read(self.records.size)

    def with_records(self, records: bytes) -> Blob:
        if self._spare and len(records) != self.records.size:
            raise PackError(
                f"{self._spare} bytes of unknown use follow its rows, so none can be added or removed"
            )
        return Blob.of(records + self.all_but_rows())

    def warnings_for(self, new: RecordTable) -> list[str]:
        warnings = super().warnings_for(new)
        if self._tag == "RTBL" and not set(new.rows()) <= set(self.rows()):
            warnings.append("its offsets count from the start of the stage, and some are new; check them")
        return warnings

    def side_edits(self, new: Blob, context: Context) -> Mapping[str, Blob]:
        """Return the chunks whose references must change to follow this one's rows."""
        if self._tag not in FOLLOWED or not (opened := opened_versions(self.reopened, [new])):
            return {}
        tables, unedited = self._linked(context), self._linked(context.unedited or context)
        chunks = {
            tag: History(unedited[tag].rows() if tag in unedited else [], table.rows())
            for tag, table in (tables | {self._tag: self}).items()
        }
        return {
            f"{tag}.bin": tables[tag].with_rows(rows)
            for tag, rows in followers(self._tag, opened[0].rows(), chunks).items()
            if rows != chunks[tag].current
        }

    def _linked(self, context: Context) -> dict[str, Records]:
        """Return those of the stage's chunks that refer to others, or are referred to."""
        return {tag: table for tag in LINKED if (table := self._other(tag, context))}

    def _other(self, tag: str, context: Context) -> Records | None:
        spare, chunk = self._other_spares.get(tag, 0), context.read(f"{tag}.bin")
        with suppress(NotThisFormat):
            return Records(tag, spare, chunk) if chunk and spare is not None else None
        return None
