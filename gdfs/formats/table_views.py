"""A table's views."""

from gdfs.core.blob import Blob
from gdfs.formats.base import Packed, View
from gdfs.media.tables import as_csv, as_json
from gdfs.media.tables.table import Table


def csv_view(name: str, table: Table) -> View:
    def apply(saved: Blob) -> Packed:
        return Packed(table.store(as_csv.parse(saved, table.columns)))

    return View(name, lambda: as_csv.render(table), apply)


def json_view(name: str, table: Table, *, as_objects: bool) -> View:
    def apply(saved: Blob) -> Packed:
        return Packed(table.store(as_json.parse(saved, table.columns)))

    return View(name, lambda: as_json.render(table, as_objects), apply)
