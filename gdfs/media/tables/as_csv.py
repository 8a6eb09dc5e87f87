"""A table as CSV, read back in the forms that spreadsheets save."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import zip_longest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.tables import text
from gdfs.media.tables.columns import Column
from gdfs.media.tables.table import (
    Row,
    Table,
    cell_error,
    check_row_count,
    match_titles,
    read_text,
    title_key,
)

_SEPARATORS = ",;\t|"
_FRACTION = re.compile(r"(?i)[+-]?[0-9]*([.,])[0-9]+(e[+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

_Lines = list[tuple[int, list[str]]]  # the row's number as a spreadsheet shows it, and its cells


def render(table: Table) -> Blob:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(text.quote(column.title) for column in table.columns)
    for row in table.rows():
        writer.writerow(column.show(value) for column, value in zip(table.columns, row, strict=True))
    return Blob.of(out.getvalue().encode())


def parse(saved: Blob, columns: Sequence[Column]) -> list[Row]:
    separator, ((header_row, titles), *lines) = _from_the_header_on(read_text(saved), columns)
    indexes = match_titles(
        [text.unquote(title) for title in titles], columns, f"the header (row {header_row})"
    )
    check_row_count(len(lines))
    numeric = [index for index, column in zip(indexes, columns, strict=True) if column.is_numeric]
    marks = _decimal_marks([cells[i] for _, cells in lines for i in numeric if i < len(cells)], separator)
    rows: list[Row] = []
    for number, cells in lines:
        _check_width(number, cells, titles, has_notes=sum(map(bool, titles)) > len(columns))
        if not any(cells[index] for index in indexes if index < len(cells)):
            continue
        row = []
        for index, column in zip(indexes, columns, strict=True):
            cell = cells[index] if index < len(cells) else ""
            try:
                plain = text.unquote(cell)
                row.append(column.parse(_with_point(plain, marks) if column.is_numeric else plain))
            except ValueError as error:
                raise cell_error(number, column, cell, error) from None
        rows.append(row)
    return rows


def _check_width(number: int, cells: list[str], titles: list[str], has_notes: bool) -> None:
    """A stray separator shifts the cells after it, and a column of notes could hide that."""
    for cell, title in zip_longest(cells, titles):
        if cell and not title:
            raise PackError(f'row {number}: "{cell[:60]}" is in a column that has no title')
    if has_notes and len(cells) > len(titles):
        raise PackError(f"row {number} has {len(cells)} cells, and the header has {len(titles)}")


def _from_the_header_on(content: str, columns: Sequence[Column]) -> tuple[str, _Lines]:
    """The header is the row with the most of our titles, and so it tells the separator too."""
    wanted = {title_key(column.title) for column in columns}
    best: tuple[int, str, _Lines] = (0, "", [])
    for separator in _SEPARATORS:
        lines = _split(content, separator)
        for index, (_, cells) in enumerate(lines):
            score = len(wanted.intersection(title_key(text.unquote(cell)) for cell in cells))
            if score == len(wanted):
                return separator, lines[index:]
            if score > best[0]:
                best = score, separator, lines[index:]
    if not best[0]:
        raise PackError(f"it has no header row ({','.join(column.title for column in columns)})")
    return best[1:]


def _split(content: str, separator: str) -> _Lines:
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        lines = [(number, [cell.strip() for cell in cells]) for number, cells in enumerate(reader, 1)]
    except csv.Error as error:
        raise PackError(f"line {reader.line_num} is not CSV: {error}") from None
    return [(number, cells) for number, cells in lines if any(cells)]


def _decimal_marks(cells: list[str], separator: str) -> str:
    """The marks that this file's unmistakable fractions use, or else those that its separator suggests."""
    clear = (_FRACTION.fullmatch(cell) for cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
    return "".join({match[1] for match in clear if match}) or (".," if separator == ";" else ".")


def _with_point(cell: str, marks: str) -> str:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if not (match := _FRACTION.fullmatch(cell)):
        return cell
    if match[1] not in marks:
        raise ValueError(f'"{match[1]}" could mark thousands or decimals; leave it out, or add a final 0')
    return cell.replace(",", ".")
