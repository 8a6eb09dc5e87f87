"""The layout of a record of fixed size: its fields in the file, and their columns in a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from struct import Struct
from typing import Literal, NamedTuple

from gdfs.media.tables.columns import Bytes, Column, Float, Integer, Name, Signed, Unknown
from gdfs.media.tables.table import Row, Rows

_FIELD = re.compile(r"(\w+)(?::([a-z])(\d+))?(?:@(\d+))?")
_UNSIGNED = {1: "B", 2: "H", 4: "I"}


class _Field(NamedTuple):
    start: int
    size: int
    code: str  # for struct
    column: Column


class Layout:
    """A record, described by a line of fields such as `x:f32 flags:x16@20 room`.

    A field is `name:type`, or just `name` for a byte. It follows the last, unless `@` gives its offset.
    The types are u (unsigned), s (signed), x (shown in hex), w (shown unsigned, and may be typed with a sign)
    and f (float) with their bits, and t (text) and b (bytes) with their length.

    Bytes that no field covers, up to `size`, get the last columns, named `unknown_` and their offset in hex.
    Each of `columns` takes the place of the usual column with its title.
    """

    def __init__(
        self, order: Literal["<", ">"], fields: str, *, size: int = 0, columns: Iterable[Column] = ()
    ) -> None:
        known = list(_parse(fields))
        shown = [*known, *_gaps(known, size)]
        stored = sorted(shown)
        special = {column.title: column for column in columns}
        self.columns = [special.get(field.column.title, field.column) for field in shown]
        self.titles = [column.title for column in self.columns]
        self.record = Struct(order + "".join(field.code for field in stored))
        self._to_shown = [stored.index(field) for field in shown]
        self._to_stored = [shown.index(field) for field in stored]

    def unpack(self, records: bytes) -> Rows:
        """Return a row for each record, with its values in the order of the columns."""
        return [tuple(map(values.__getitem__, self._to_shown)) for values in self.record.iter_unpack(records)]

    def pack(self, row: Row) -> bytes:
        return self.record.pack(*map(row.__getitem__, self._to_stored))


def each(pattern: str, parts: Iterable[object]) -> str:
    """Return the pattern once for each part, with the part in place of `{}`."""
    return " ".join(pattern.format(part) for part in parts)


def _parse(fields: str) -> Iterator[_Field]:
    end = 0
    for title, kind, number, offset in _FIELD.findall(fields):
        start, width = int(offset or end), int(number or 8)
        size, code = (width, f"{width}s") if kind in ("t", "b") else (width // 8, _UNSIGNED[width // 8])
        yield _Field(start, size, code, _column(title, kind or "u", width))
        end = start + size


def _gaps(fields: Sequence[_Field], size: int) -> Iterator[_Field]:
    end = 0
    for start, length in [*sorted((field.start, field.size) for field in fields), (size, 0)]:
        if (gap := start - end) > 0:
            yield _Field(end, gap, f"{gap}s", Unknown(f"unknown_{end:02x}", gap))
        end = start + length


def _column(title: str, kind: str, width: int) -> Column:
    match kind:
        case "t":
            return Name(title, width)
        case "b":
            return Bytes(title, width)
        case "f":
            return Float(title)
        case "s":
            return Signed(title, width)
    return Integer(title, width, in_hex=kind == "x", wraps=kind != "u")
