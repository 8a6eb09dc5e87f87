"""MSD, a room's text: a count, two offsets for each message, then a pool of 16-bit codes.

The second offset is often 0, and its meaning is unknown. MSD has no magic, so only its tag in a DAT opens it.
"""

from collections.abc import Sequence
from struct import Struct, pack, unpack_from
from typing import NamedTuple, cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError, Unreadable, cause_of
from gdfs.core.limits import MAX_TABLE_ROWS, MIB
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.godhand.padding import padded_like
from gdfs.formats.godhand.rooms import font
from gdfs.formats.layout import little_words
from gdfs.formats.table_views import Table, csv_view, opened_versions
from gdfs.media.tables.alignment import align
from gdfs.media.tables.columns import Prose, RowNumber
from gdfs.media.tables.merge import merge_rows
from gdfs.media.tables.numbering import renumbering_warnings
from gdfs.media.tables.table import Row, SavedRows, cell_error, in_row_order

COUNT = Struct("<I")
MAX_CODES = MIB  # in the pool, and in all messages together

_TEXT = Prose("text")


class Message(NamedTuple):
    codes: str  # a character for each
    second: int | None  # where in the pool the second offset points, in bytes


class Messages(Format):
    label = "MSD text"

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.size < COUNT.size:
            raise NotThisFormat
        (count,) = data.unpack(COUNT)
        self._pool_at = _table_size(count)
        if self._pool_at > data.size:
            raise Damaged(f"its {count} messages do not fit in its {data.size} bytes")
        if count > MAX_TABLE_ROWS or data.size - self._pool_at > 2 * MAX_CODES:
            raise Damaged(f"the limit is {MAX_TABLE_ROWS} messages and {MAX_CODES} codes")
        offsets = data.words(COUNT.size, 2 * count)
        self._starts = [at - self._pool_at for at in offsets[::2]]
        self._seconds = [at - self._pool_at if at else None for at in offsets[1::2]]
        size = data.size - self._pool_at
        if any(start % 2 or not 0 <= start < size - 1 for start in self._starts) or any(
            not 0 <= second <= size for second in self._seconds if second
        ):
            raise Damaged("an offset points outside its text")

    def facts(self) -> Facts:
        return {"messages": len(self._starts)}

    def views(self, context: Context) -> list[View]:
        return [
            csv_view(
                f"{context.name}.csv", Table(self.data, [RowNumber("row"), _TEXT], self._rows, self._store)
            )
        ]

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        try:
            files = opened_versions(Messages, versions)
            if not files or not all(map(self._has_unknown_bytes_of, files)):
                return None
            tables = [file._messages() for file in files]
            merged = merge_rows(self._messages(), tables, ["text", "second offset"], is_numbered=True)
            return Packed(self._holding([Message._make(row) for row in merged.rows]), merged.warnings)
        except (Unreadable, PackError):
            return None

    def _pool(self) -> bytes:
        return self.data.read(self._pool_at)

    def _messages(self) -> list[Message]:
        """Return each message up to its end code, or to the end of the file. Raises Unreadable."""
        pool = self._pool()
        codes = "".join(map(chr, unpack_from(f"<{len(pool) // 2}H", pool)))
        messages, total = [], 0
        for start, second in zip(self._starts, self._seconds, strict=True):
            own = codes[start // 2 : codes.find(font.END, start // 2) + 1 or len(codes)]
            if (total := total + len(own)) > MAX_CODES:
                raise Unreadable(f"its messages pass the limit of {MAX_CODES} codes in all")
            messages.append(Message(own, second))
        return messages

    def _rows(self) -> list[Row]:
        return [(number, font.to_text(message.codes)) for number, message in enumerate(self._messages())]

    def _store(self, saved: SavedRows) -> Packed:
        try:
            old = self._messages()
        except Unreadable as error:
            raise PackError(cause_of(error)) from None
        unchanged = {font.to_text(message.codes): message.codes for message in old}
        before, after = [(message.codes,) for message in old], []
        for number, row in in_row_order(saved).items():
            text = cast(str, row[1])
            try:
                after.append((unchanged.get(text) or font.to_codes(text),))
            except ValueError as error:
                raise cell_error(number, _TEXT, text, error) from None
        origins = align(before, after, is_numbered=True).origins
        new = [
            Message(codes, old[origins[at]].second if at in origins else None)
            for at, (codes,) in enumerate(after)
        ]
        warnings = renumbering_warnings(before, after, "the room's trigger areas and scripts that show them")
        return Packed(self._holding(new), warnings)

    def _kept_pool(self) -> bytes:
        """Return the pool if it holds more than the messages and zeros, and so must stay as it is."""
        pool = self._pool()
        rest = bytearray(pool)
        for start, (codes, _) in zip(self._starts, self._messages(), strict=True):
            rest[start : start + 2 * len(codes)] = bytes(2 * len(codes))
        is_unknown = any(rest) or any(second is not None for second in self._seconds)
        return pool + bytes(len(pool) % 2) if is_unknown else b""

    def _has_unknown_bytes_of(self, other: "Messages") -> bool:
        kept = self._kept_pool()
        return other._pool().startswith(kept.rstrip(b"\0")) if kept else not other._kept_pool()

    def _holding(self, messages: Sequence[Message]) -> Blob:
        """Return the file with these messages. Where the pool must stay, new texts go after it."""
        old = self._messages()
        if messages == old:
            return self.data
        pool = bytearray(self._kept_pool())
        known = {codes: at for (codes, _), at in zip(old, self._starts, strict=True) if pool}
        base, offsets = _table_size(len(messages)), []
        for codes, second in messages:
            offsets += [base + known.get(codes, len(pool)), 0 if second is None else base + second]
            if codes not in known:
                pool += pack(f"<{len(codes)}H", *map(ord, codes))
        total = max(len(pool) // 2, sum(len(codes) for codes, _ in messages))
        if len(messages) > MAX_TABLE_ROWS or total > MAX_CODES - 32:  # which leaves room for the padding
            raise PackError(f"it would pass the limit of {MAX_TABLE_ROWS} messages and {MAX_CODES} codes")
        return padded_like(self.data, little_words([len(messages), *offsets]) + pool)


def _table_size(count: int) -> int:
    return COUNT.size + 8 * count
