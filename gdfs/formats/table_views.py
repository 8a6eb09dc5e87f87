"""What the formats that are tables share."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.base import Packed, View
from gdfs.media.tables import as_csv, as_json
from gdfs.media.tables.columns import Column
from gdfs.media.tables.table import Row, SavedRows

Opened = TypeVar("Opened")


class Table(NamedTuple):
    source: Blob  # with the columns' titles, it stands for the rows
    columns: Sequence[Column]
    rows: Callable[[], Iterable[Row]]
    store: Callable[[SavedRows], Packed]  # new rows to the source's new bytes


def csv_view(name: str, table: Table) -> View:
    return _view(name, table, "CSV", as_csv.render, as_csv.parse)


def json_view(name: str, table: Table, *, as_objects: bool) -> View:
    kind = "JSON objects" if as_objects else "JSON lists"
    return _view(name, table, kind, partial(as_json.render, as_objects=as_objects), as_json.parse)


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

    return View(name, render, lambda saved: table.store(parse(saved, table.columns)), is_costly=True)


def opened_versions(opener: Callable[[Blob], Opened], versions: Iterable[Blob]) -> list[Opened] | None:
    """For a merge. None if a mod holds something else in the table's place."""
    try:
        return [opener(version) for version in versions]
    except (FormatError, Unreadable):
        return None
