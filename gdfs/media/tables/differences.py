"""The rows and cells in which two of gdfs's own CSV or JSON files differ."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Unreadable
from gdfs.core.names import printable
from gdfs.media.tables.alignment import align
from gdfs.media.tables.table import FIRST_ROW, excerpt

_Row = Mapping[str, str]
_KEY, _NUMBER = "id", "row"  # as a first column: what a row is known by
_MAX_CELLS_SHOWN = 8
_LEAD_IN = 20


class CellDifference(NamedTuple):
    column: str
    old: str | None  # None where the row or the column is added
    new: str | None  # None where it is removed

    def __str__(self) -> str:
        values = [value for value in (self.old, self.new) if value is not None]
        # Long texts are shown from shortly before they part.
        shared = sum(takewhile(bool, map(eq, self.old or "", self.new or "")))
        start = max(0, shared - _LEAD_IN)
        shown = ("..." * bool(start) + excerpt(value[start:]) for value in values)
        return f"{self.column} " + " -> ".join(text if _is_word(text) else f'"{text}"' for text in shown)


class RowDifference(NamedTuple):
    view: str
    row: str  # its place in the new table, or in the old one if it is removed
    change: Literal["changed", "added", "removed", "moved"]
    cells: Sequence[CellDifference]

    def __str__(self) -> str:
        cells = [*map(str, self.cells[:_MAX_CELLS_SHOWN]), *["..."] * (len(self.cells) > _MAX_CELLS_SHOWN)]
        return printable(f"{self.row} {self.change}".strip() + f": {', '.join(cells)}" * bool(cells))


def csv_differences(view: str, old: Blob, new: Blob) -> Iterator[RowDifference]:
    """Compare two tables. Raises Unreadable if a cell is longer than the csv module's limit."""
    try:
        before, after = (list(csv.DictReader(io.StringIO(_text(data), newline=""))) for data in (old, new))
    except csv.Error as error:
        raise Unreadable(f"{view}: {error}") from None
    return _row_differences(view, "row", before, after, FIRST_ROW)


def json_differences(view: str, old: Blob, new: Blob) -> Iterator[RowDifference]:
    """Compare two objects. Each list of objects in them is a table, and the other values are one row."""
    (old_values, old_lists), (new_values, new_lists) = (
        _split(json.loads(_text(data))) for data in (old, new)
    )
    if cells := _cell_differences(old_values, new_values):
        yield RowDifference(view, "", "changed", cells)
    for title in old_lists | new_lists:
        yield from _row_differences(
            view, f"{title}, row", old_lists.get(title, []), new_lists.get(title, []), 1
        )


def _text(data: Blob) -> str:
    return data.read().decode("utf-8-sig")


def _split(top: Mapping[str, object]) -> tuple[_Row, dict[str, list[_Row]]]:
    lists = {
        title: list(map(_as_text, rows))
        for title, rows in top.items()
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
    }
    return _as_text({title: value for title, value in top.items() if title not in lists}), lists


def _as_text(values: Mapping[str, object]) -> _Row:
    return {title: value if isinstance(value, str) else json.dumps(value) for title, value in values.items()}


def _row_differences(
    view: str, prefix: str, old: Sequence[_Row], new: Sequence[_Row], first_row: int
) -> Iterator[RowDifference]:
    titles = list({title: None for row in (*old, *new) for title in row})
    has_key, is_numbered = titles[:1] == [_KEY], titles[:1] == [_NUMBER]
    if is_numbered:
        del titles[0]
        old, new = (
            [{title: row[title] for title in row if title != _NUMBER} for row in rows] for rows in (old, new)
        )
    before, after = ([tuple(map(row.get, titles)) for row in rows] for rows in (old, new))
    origins, moved = align(before, after, key=0 if has_key else None, is_numbered=is_numbered)

    def place(at: int, row: _Row) -> str:
        return f"{prefix} {at + first_row}" + f" ({_KEY} {row.get(_KEY)})" * has_key

    for at in sorted(set(range(len(old))).difference(origins.values())):
        yield RowDifference(view, place(at, old[at]), "removed", _cell_differences(old[at], {}))
    for at, row in enumerate(new):
        if at not in origins:
            yield RowDifference(view, place(at, row), "added", _cell_differences({}, row))
        elif cells := _cell_differences(old[origins[at]], row):
            yield RowDifference(view, place(at, row), "changed", cells)
        elif at in moved:
            yield RowDifference(view, place(at, row), "moved", [])


def _cell_differences(old: _Row, new: _Row) -> list[CellDifference]:
    cells = (CellDifference(title, old.get(title), new.get(title)) for title in {**old, **new})
    return [cell for cell in cells if cell.old != cell.new]


def _is_word(text: str) -> bool:
    return text.split() == [text] and "," not in text
