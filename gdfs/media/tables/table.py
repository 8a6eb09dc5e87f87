"""Rows and columns, whatever file they are written in."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.limits import MAX_SAVED_TABLE, MAX_TABLE_ROWS, MIB
from gdfs.core.names import printable
from gdfs.media.tables.columns import Column, Value

Row = Sequence[Value]
Rows = list[tuple[Value, ...]]
SavedRows = Mapping[int, Row]  # in order, by the number that an error gives each

FIRST_ROW = 2  # as a spreadsheet numbers the row below the header
_MAX_LISTED = 5
_MISREAD_BOM = BOM_UTF8.decode("latin-1")


def read_text(saved: Blob) -> str:
    """Return a saved file's text, or raise PackError if it is too large or is not UTF-8."""
    if saved.size > MAX_SAVED_TABLE:
        raise PackError(f"it is larger than the limit of {MAX_SAVED_TABLE // MIB} MiB for a table")
    try:
        text = saved.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise PackError(f"it is not UTF-8 text (see byte {error.start}); save it as UTF-8") from None
    if text.lstrip('"').startswith(_MISREAD_BOM):
        raise PackError(
            "it was opened in another encoding, which garbles its letters; open it again as UTF-8"
        )
    return text


def check_row_count(count: int) -> None:
    if count > MAX_TABLE_ROWS:
        raise PackError(f"it has {count} rows, and the limit is {MAX_TABLE_ROWS}")


def cell_error(row: int, column: Column, cell: str, cause: object) -> PackError:
    return PackError(f'row {row}, column {column.title}, "{excerpt(cell)}": {cause}')


def listed_rows(rows: Sequence[int]) -> str:
    """Return the first few row numbers, and a count of the rest."""
    others = f" and {len(rows) - _MAX_LISTED} more" * (len(rows) > _MAX_LISTED)
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_MAX_LISTED]))}{others}"


def excerpt(cell: str) -> str:
    """Return the start of a cell, on one line and with its invisible characters escaped."""
    return printable(cell[:60].replace("\r", ""))


def match_titles(titles: Sequence[str], columns: Sequence[Column], where: str) -> list[int]:
    """Return each column's index among `titles`: any order and any letter case will do.

    Other titles are the user's own notes. A misspelt one is still caught, as a column that is lacking.
    """
    unclaimed = {index: title for index, title in enumerate(titles) if title}
    indexes = []
    for column in columns:
        matches = [i for i, title in unclaimed.items() if title_key(title) == title_key(column.title)]
        if not matches:
            raise PackError(f'{where} lacks the column "{column.title}"')
        indexes.append(next((i for i in matches if unclaimed[i] == column.title), matches[0]))
        del unclaimed[indexes[-1]]
    known = {title_key(column.title) for column in columns}
    if repeated := next((title for title in unclaimed.values() if title_key(title) in known), None):
        raise PackError(f'{where} has the column "{repeated}" twice')
    return indexes


def in_row_order(saved: SavedRows) -> SavedRows:
    """Return the rows sorted by their first cell, a RowNumber, to undo a spreadsheet's sorting."""
    rows = list(saved.items())
    numbers = [row[0] for _, row in rows if isinstance(row[0], int)]
    if numbers != sorted(numbers):
        if len(set(numbers)) < len(rows):
            raise PackError("column row is out of order and has blank or repeated numbers; number every row")
        rows.sort(key=lambda item: cast(int, item[1][0]))
    return dict(rows)


def title_key(title: str) -> str:
    """Return a title in the form in which titles are compared."""
    return "_".join(title.casefold().split())
