"""The CSV and JSON views of a format that is a table."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.base import Packed, View
from gdfs.media.tables import csv_file, json_file
from gdfs.media.tables.columns import Column
from gdfs.media.tables.table import Row, SavedRows, cell_error

Opened = TypeVar("Opened")


class Table(NamedTuple):
    """What a format supplies so that its rows can be shown in a view, and saved back."""

    source: Blob  # with the columns' titles, the key of the rendered view in the cache
    columns: Sequence[Column]
    rows: Callable[[], Iterable[Row]]
    store: Callable[[SavedRows], Packed]  # new rows to the source's new bytes


def csv_view(name: str, table: Table) -> View:
    return _view(name, table, "CSV", csv_file.render, csv_file.parse)


def json_view(name: str, table: Table, *, as_objects: bool) -> View:
    kind = "JSON objects" if as_objects else "JSON lists"
    return _view(name, table, kind, partial(json_file.render, as_objects=as_objects), json_file.parse)


def _view(
    name: str,
    table: Table,
    kind: str,
    write: Callable[[Sequence[Column], Iterable[Row]], bytes],
    parse: Callable[[Blob, Sequence[Column]], SavedRows],
) -> View:
    def render() -> Blob:
        key = kind, tuple(column.title for column in table.columns), table.source.identity
        return computed(key, lambda: write(table.columns, table.rows()))

    def apply(saved: Blob) -> Packed:
        rows = parse(saved, table.columns)
        _check_required(table, rows)
        return table.store(rows)

    return View(name, render, apply, is_costly=True)


def _check_required(table: Table, saved: SavedRows) -> None:
    """Refuse a blank cell in a required column, unless the source has as many."""
    for at, column in enumerate(table.columns):
        if column.is_required and (blank := [number for number, row in saved.items() if not row[at]]):
            old = [tuple(row) for row in table.rows() if not row[at]]
            if len(blank) > len(old):
                known = set(old)
                number = next((number for number in blank if tuple(saved[number]) not in known), blank[-1])
                raise cell_error(number, column, "", "it cannot be blank; fill it in, or remove the row")


def opened_versions(opener: Callable[[Blob], Opened], versions: Iterable[Blob]) -> list[Opened] | None:
    """Return the versions to merge, or None if a mod holds something else in the file's place."""
    try:
        return [opener(version) for version in versions]
    except (FormatError, Unreadable):
        return None
