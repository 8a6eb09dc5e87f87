"""ActorDat.bin, what enemies drop: field names (ACFN), actor names (ACNA), and a byte a pair (ACDS)."""

import re
from collections.abc import Collection, Sequence
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, PackError
from gdfs.core.limits import MAX_TABLE_ROWS
from gdfs.formats.base import Changes, Context, Packed, View
from gdfs.formats.layout import big_words
from gdfs.formats.table_views import Table, csv_view, json_view, opened_versions
from gdfs.formats.windwaker.chunks import Chunk, ChunkFile
from gdfs.formats.windwaker.items import ITEM_NAMES
from gdfs.media.tables import text
from gdfs.media.tables.columns import Choice, Column, Integer, Name
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.table import Row

FIELDS, ACTORS, CELLS = b"ACFN", b"ACNA", b"ACDS"
RECORD_SIZES = {FIELDS: 4, ACTORS: 4, CELLS: 1}
MAX_FIELDS = 255
MAX_NAME = 63

_ITEM_FIELD = re.compile(r"(N_)?ITEM[0-9]+")


class ActorTable(ChunkFile):
    label = "ActorDat table"
    version = 2

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._slots = {chunk.tag: slot for slot, chunk in reversed(list(enumerate(self.chunks)))}
        if lacking := RECORD_SIZES.keys() - self._slots.keys():
            raise Damaged(f"it has no {min(lacking).decode()} chunk")
        fields, actors, cells = (self.chunks[self._slots[tag]] for tag in RECORD_SIZES)
        if fields.records > MAX_FIELDS or actors.records > MAX_TABLE_ROWS:
            raise Damaged(f"the limit is {MAX_FIELDS} fields and {MAX_TABLE_ROWS} actors")
        if cells.records < fields.records * actors.records:
            raise Damaged(
                f"ACDS has {cells.records} bytes for {actors.records} actors of {fields.records} fields"
            )
        field_offsets, self._actor_offsets = self._offsets(fields), self._offsets(actors)
        self._fields = [self._string(at) for at in field_offsets]
        self._actors = [self._string(at) for at in self._actor_offsets]
        self.locate_chunks([*field_offsets, *self._actor_offsets])

    def is_known(self, tags: set[bytes]) -> bool:
        return bool(tags & RECORD_SIZES.keys())

    def record_size(self, chunk: Chunk) -> int | None:
        return RECORD_SIZES.get(chunk.tag)

    def measure(self, chunk: Chunk, room: int) -> int:
        return chunk.records * RECORD_SIZES[chunk.tag] if chunk.tag in RECORD_SIZES else room

    def _offsets(self, chunk: Chunk) -> list[int]:
        return list(self.data.words(chunk.start, chunk.records, "big")) if chunk.records else []

    def _string(self, at: int) -> bytes:
        string, terminator, _ = self.data.read(at, MAX_NAME + 1).partition(b"\0")
        if not terminator:
            raise Damaged(f"there is no name of up to {MAX_NAME} bytes at byte {at}")
        return string

    def repack(self, changes: Changes, context: Context) -> Packed:
        packed = super().repack(changes, context)
        try:
            ActorTable(packed.data)
        except FormatError as error:
            raise PackError(f"{error}; to add or rename actors, save table.csv") from None
        return packed

    def views(self, context: Context) -> list[View]:
        table = Table(self.data, self._columns(), self._rows, lambda rows: Packed(self._store(rows.values())))
        return [csv_view("table.csv", table), json_view("table.json", table, as_objects=True)]

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        tables = opened_versions(ActorTable, versions)
        if not tables or not all(map(self._differs_only_in_rows, tables)):
            return None
        titles = [column.title for column in self._columns()]
        merged = merge_rows(self._rows(), [table._rows() for table in tables], titles)
        return (
            Packed(self._store(merged.rows), merged.warnings) if len(merged.rows) <= MAX_TABLE_ROWS else None
        )

    def _differs_only_in_rows(self, other: "ActorTable") -> bool:
        """Return whether it can be merged. A chunk of unknown records runs on into any appended names."""
        mine, theirs = self._other_chunks(), other._other_chunks()
        return (
            self._fields == other._fields
            and mine.keys() == theirs.keys()
            and all(theirs[key].startswith(content) for key, content in mine.items())
        )

    def _other_chunks(self) -> dict[tuple[bytes, int], bytes]:
        return {
            (tag, records): self.chunk_data(slot).read()
            for slot, (tag, records, _) in enumerate(self.chunks)
            if tag not in RECORD_SIZES
        }

    def _columns(self) -> list[Column]:
        columns: list[Column] = [Name("name", MAX_NAME, is_required=True)]
        for index, field in enumerate(map(text.to_text, self._fields)):
            while not field or any(field == column.title for column in columns):
                field += f"~{index}"
            columns.append(Choice(field, ITEM_NAMES) if _ITEM_FIELD.fullmatch(field) else Integer(field))
        return columns

    def _cells(self) -> bytes:
        return self.chunk_data(self._slots[CELLS]).read()

    def _rows(self) -> list[Row]:
        cells, width = self._cells(), len(self._fields)
        return [(name, *cells[width * row : width * (row + 1)]) for row, name in enumerate(self._actors)]

    def _store(self, rows: Collection[Row]) -> Blob:
        """Return the file with these rows. Strings may be shared, so a new name is appended."""
        known = dict(zip(self._actors, self._actor_offsets, strict=True))
        strings = bytearray()
        offsets = []
        for index, name in enumerate(cast(bytes, row[0]) for row in rows):
            if name not in known:
                known[name] = self.data.size + len(strings)
                strings += name + b"\0"
            is_unchanged = self._actors[index : index + 1] == [name]
            offsets.append(self._actor_offsets[index] if is_unchanged else known[name])
        cells = b"".join(bytes(cast(Sequence[int], row[1:])) for row in rows)
        if len(rows) == len(self._actors):
            cells += self._cells()[len(cells) :]
        strings += bytes(-len(strings) % 32)
        extended = ActorTable(Blob.join([self.data, Blob.of(strings)]))
        return extended.repack(
            {self._slots[ACTORS]: Blob.of(big_words(offsets)), self._slots[CELLS]: Blob.of(cells)}, Context()
        ).data
