"""BMG, a game's dialogue, as a table."""

from collections.abc import Iterator, Sequence
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable, cause_of
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.gamecube.bmg_file import BmgFile, Message
from gdfs.formats.gamecube.bmg_lines import Line, line_of
from gdfs.formats.gamecube.bmg_rows import TEXT, Dialect, OtherGame, WindWaker
from gdfs.formats.gamecube.bmg_text import Script, guess_encoding
from gdfs.formats.orphans import refuse_orphan
from gdfs.formats.table_views import Table, csv_view, opened_versions
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.numbering import renumbering_warnings
from gdfs.media.tables.table import FIRST_ROW, Row, SavedRows, cell_error

UNUSED = "{unused}"  # the text of a record that has none, which is not the same as an empty one


class Dialogue(Format):
    label = "BMG dialogue"
    version = 2
    magic = (b"MESG",)

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> None:
        refuse_orphan(name, [".bmg"], ".csv")

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._file = BmgFile(data)
        size = self._file.record_size - 4
        self._dialect: Dialect = WindWaker() if size == WindWaker.FIELDS.size else OtherGame(size)

    def facts(self) -> Facts:
        return {"messages": self._file.count, "encoding": self._file.stated_encoding or "not stated"}

    def faults(self, context: Context) -> Sequence[str]:
        try:
            self._file.messages()
        except Unreadable as error:
            return [cause_of(error)]
        return ()

    def views(self, context: Context) -> list[View]:
        table = Table(self.data, self._dialect.columns, self._rows, self._store)
        return [csv_view(f"{context.name}.csv", table)]

    def lines(self) -> list[Line]:
        """Return how The Wind Waker reads each message (none of another game's). Raises Unreadable."""
        if not isinstance(dialect := self._dialect, WindWaker):
            return []
        messages = self._file.messages()
        encoding = self._encoding(messages)
        return [
            line_of(row, dialect.ids_of(fields), text, dialect.own_encoding(fields) or encoding)
            for row, (text, fields) in enumerate(messages, FIRST_ROW)
            if text is not None
        ]

    def _rows(self) -> Iterator[Row]:
        dialect, messages = self._dialect, self._file.messages()
        script, encoding = Script(dialect.code_names), self._encoding(messages)
        for number, message in enumerate(messages):
            text, fields = message
            shown = UNUSED if text is None else script.show(text, dialect.own_encoding(fields) or encoding)
            first, _, *others = dialect.row(number, message)
            yield first, shown, *others

    def _store(self, rows: SavedRows) -> Packed:
        dialect, old = self._dialect, self._old_messages()
        script, encoding = Script(dialect.code_names), self._encoding(old)
        new = []
        for number, row in dialect.in_order(rows).items():
            text, fields = cast(str, row[1]), dialect.fields(row)
            try:
                stored = (
                    None if text == UNUSED else script.read(text, dialect.own_encoding(fields) or encoding)
                )
            except ValueError as error:
                raise cell_error(number, TEXT, text, error) from None
            new.append(Message(stored, fields))
        is_numbered = dialect.key is None
        warnings = renumbering_warnings(old, new, "what shows these messages") if is_numbered else []
        return self._holding(new, warnings)

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        dialect, files = self._dialect, opened_versions(BmgFile, versions)
        if not files or any(file.all_but_messages() != self._file.all_but_messages() for file in files):
            return None
        try:
            old, *changed = (file.messages() for file in (self._file, *files))
            original, *tables = (
                [dialect.row(None, message) for message in table] for table in (old, *changed)
            )
            titles = [column.title for column in dialect.columns]
            merged = merge_rows(original, tables, titles, key=dialect.key, is_numbered=dialect.key is None)
            new = [Message(cast(bytes | None, row[1]), dialect.fields(row)) for row in merged.rows]
            return self._holding(new, merged.warnings)
        except (Unreadable, PackError):
            return None

    def _encoding(self, messages: Sequence[Message]) -> str:
        return self._file.stated_encoding or guess_encoding(
            text for text, fields in messages if text and not self._dialect.own_encoding(fields)
        )

    def _old_messages(self) -> list[Message]:
        try:
            return self._file.messages()
        except Unreadable as error:
            raise PackError(cause_of(error)) from None

    def _holding(self, new: Sequence[Message], warnings: list[str]) -> Packed:
        if len(new) != self._file.count and any(others := self._file.other_sections.read()):
            if b"MID1" in others:
                raise PackError(
                    "its MID1 section has an id for each message, so none can be added or removed"
                )
            warnings.append("its other sections are kept as they were, and may name messages by number")
        return Packed(self._file.holding(new), warnings)
