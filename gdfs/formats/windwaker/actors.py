"""The records that place actors in a room, as an editable table."""

from collections.abc import Sequence
from itertools import zip_longest
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.formats.base import View
from gdfs.formats.table_views import csv_view
from gdfs.media.tables.columns import Column, Float, Integer, Name, Value
from gdfs.media.tables.table import Row, Table

UNSCALED_ACTOR = Struct(">8sI3I3HH")
SCALED_ACTOR = Struct(UNSCALED_ACTOR.format + "4B")

_COLUMNS = [
    Name("name", 8),
    Integer("params", 32, in_hex=True, wraps=True),
    *(Float(f"{axis}_pos") for axis in "xyz"),
    *(Integer(f"{axis}_rot", 16, wraps=True) for axis in "xyz"),
    Integer("enemy_number", 16, wraps=True),
]
_SCALE_COLUMNS = [*(Integer(f"scale_{axis}") for axis in "xyz"), Integer("padding")]
_NEGATIVE_ZERO = 0x80000000


def actor_view(name: str, chunk: Blob, *, is_scaled: bool) -> View:
    record, columns = (SCALED_ACTOR, _COLUMNS + _SCALE_COLUMNS) if is_scaled else (UNSCALED_ACTOR, _COLUMNS)

    def rows() -> list[Row]:
        return [(name.partition(b"\0")[0], *rest) for name, *rest in record.iter_unpack(chunk.read())]

    def store(rows: Sequence[Row]) -> Blob:
        old_rows = list(record.iter_unpack(chunk.read()))[: len(rows)]
        pairs = zip_longest(rows, old_rows, fillvalue=[None] * len(columns))
        return Blob.of(b"".join(record.pack(*map(_keep_unseen, columns, new, old)) for new, old in pairs))

    return csv_view(name, Table(columns, rows, store))


def _keep_unseen(column: Column, new: Value, old: Value) -> Value:
    """Keep what a spreadsheet cannot carry: the bytes after a name's NUL, and the sign of zero."""
    if isinstance(old, bytes) and old.partition(b"\0")[0] == new:
        return old
    return old if isinstance(column, Float) and (old, new) == (_NEGATIVE_ZERO, 0) else new
