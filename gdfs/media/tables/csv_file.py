"""A table as CSV, read back in the forms that spreadsheets save."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import zip_longest
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.tables import text
from gdfs.media.tables.columns import Column, Prose, Value
from gdfs.media.tables.notation import Notation
from gdfs.media.tables.table import (
    Row,
    SavedRows,
    cell_error,
    check_row_count,
    excerpt,
    match_titles,
    read_text,
    title_key,
)

_SEPARATORS = ",;\t|"

_Lines = list[tuple[int, list[str]]]  # the row's number as a spreadsheet shows it, and its cells


class _Header(NamedTuple):
    separator: str
    row: int
    titles: list[str]


def render(columns: Sequence[Column], rows: Iterable[Row]) -> bytes:
    """Return a table as UTF-8, with a header row."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(text.quote(column.title) for column in columns)
    shows = [cache(column.show) for column in columns]  # most columns have few values
    writer.writerows([show(value) for show, value in zip(shows, row, strict=True)] for row in rows)
    content = out.getvalue()
    # Without a BOM, Excel reads and saves the file in the system's code page.
    needs_bom = not content.isascii() or any(isinstance(column, Prose) for column in columns)
    return content.encode("utf-8-sig" if needs_bom else "utf-8")


def parse(saved: Blob, columns: Sequence[Column]) -> SavedRows:
    """Return a saved table's rows by their numbers in a spreadsheet, or raise PackError."""
    content = read_text(saved)
    header = _find_header(content, columns)
    titles = header.titles
    indexes = match_titles(list(map(text.unquote, titles)), columns, f"the header (row {header.row})")
    exact = {index for index, column in zip(indexes, columns, strict=True) if column.keeps_spaces}
    lines = _lines_below(content, header, exact)
    check_row_count(len(lines))
    numeric = [index for index, column in zip(indexes, columns, strict=True) if column.is_numeric]
    numbers = {cells[i] for _, cells in lines for i in numeric if i < len(cells)}
    notation = Notation(numbers, header.separator)
    readers = [cache(partial(_read_cell, column, notation)) for column in columns]
    has_notes = sum(map(bool, titles)) > len(columns)
    rows = {}
    for number, cells in lines:
        _check_width(number, cells, titles, has_notes)
        ours = [cells[index] if index < len(cells) else "" for index in indexes]
        if not any(map(str.strip, ours)):
            continue
        row = []
        for read, column, cell in zip(readers, columns, ours, strict=True):
            try:
                row.append(read(cell))
            except ValueError as error:
                raise cell_error(number, column, cell, error) from None
        rows[number] = row
    return rows


def _read_cell(column: Column, notation: Notation, cell: str) -> Value:
    plain = column.unquote(cell)
    return column.parse(notation.plain(plain, is_whole=column.is_whole) if column.is_numeric else plain)


def _check_width(number: int, cells: list[str], titles: list[str], has_notes: bool) -> None:
    """Refuse a row with a stray separator, which shifts the cells after it."""
    for cell, title in zip_longest(cells, titles):
        if cell and not title:
            raise PackError(f'row {number}: "{excerpt(cell)}" is in a column that has no title')
    if has_notes and len(cells) > len(titles):
        raise PackError(f"row {number} has {len(cells)} cells, and the header has {len(titles)}")


def _find_header(content: str, columns: Sequence[Column]) -> _Header:
    """Return the row with the most of the columns' titles, and the separator that gives it."""
    wanted = {title_key(column.title) for column in columns}
    best_score, best = 0, None
    for separator in _SEPARATORS:
        with suppress(PackError):  # with the wrong separator, a quote can swallow the file
            for number, cells in _split(content, separator):
                score = len(wanted.intersection(title_key(text.unquote(cell.strip())) for cell in cells))
                if score > best_score:
                    best_score, best = score, _Header(separator, number, [cell.strip() for cell in cells])
                if best and best_score == len(wanted):
                    return best
    if not best:
        raise PackError(f"it has no header row ({','.join(column.title for column in columns)})")
    return best


def _lines_below(content: str, header: _Header, exact: Collection[int]) -> _Lines:
    """Return the filled rows. Cells at the `exact` indexes keep their spaces, unless all have some."""
    skips_spaces = not exact or _is_spaced_out(content, header, exact)
    lines = _split(content, header.separator, skips_spaces=skips_spaces, is_strict=bool(exact))
    return [
        (number, [cell if at in exact else cell.strip() for at, cell in enumerate(cells)])
        for number, cells in lines
        if number > header.row and any(map(str.strip, cells))
    ]


def _is_spaced_out(content: str, header: _Header, exact: Collection[int]) -> bool:
    """Return whether separators have a space after them, in the header and the first row's other cells."""
    lines = _split(content, header.separator, skips_spaces=False)
    filled = (cells for number, cells in lines if number >= header.row and any(map(str.strip, cells)))
    titles = [cell for at, cell in enumerate(next(filled, [])) if at in exact]
    first = next(filled, [])
    others = [cell for at, cell in enumerate(first) if at not in exact]
    if all(any(cell.endswith(" ") for cell in cells) for cells in (titles, others)):
        raise PackError("it has spaces before its separators; remove them, as they could be part of a text")
    # No separator comes before the first cell, so with only two columns the text itself must show it.
    after_separators = [cell for at, cell in enumerate(first) if at and at not in exact] or first
    return all(any(cell.startswith(" ") for cell in cells) for cells in (titles, after_separators))


def _split(
    content: str, separator: str, *, skips_spaces: bool = True, is_strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its number. If strict, a stray quote is an error, and never joins two rows."""
    stream = io.StringIO(content, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=skips_spaces, strict=is_strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise PackError(f"row {number + 1} is not CSV ({error}); look for a stray quotation mark") from None
