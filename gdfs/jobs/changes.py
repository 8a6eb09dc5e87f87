"""What `gdfs diff` reports: the entries that differ and, in tables, the rows and cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gdfs.core.names import Parts
from gdfs.formats.table_differences import RowDifference, table_differences
from gdfs.jobs.diff import differences
from gdfs.tree.lookup import context_of, trail
from gdfs.tree.node import File, Folder, Node

_MAX_ROWS_SHOWN = 50  # for one table; JSON has them all


class Change(NamedTuple):
    path: Parts
    change: str
    rows: Sequence[RowDifference] = ()
    are_rows_of_holder: bool = False  # they are of a table that its container shows

    def lines(self) -> Iterator[str]:
        yield f"{self.change:<8}{'/'.join(self.path) or '.'}"
        is_named = self.are_rows_of_holder or len({row.view for row in self.rows}) > 1
        for row in self.rows[:_MAX_ROWS_SHOWN]:
            yield f"{'':<10}{f'{row.view}: ' * is_named}{row}"
        if more := len(self.rows[_MAX_ROWS_SHOWN:]):
            yield f"{'':<10}and {more:,} more rows; --json lists them"

    def as_json(self) -> dict[str, object]:
        rows = [row._asdict() | {"cells": [cell._asdict() for cell in row.cells]} for row in self.rows]
        return {"path": "/".join(self.path) or ".", "change": self.change} | ({"rows": rows} if rows else {})


def changes(old: Node, new: Node) -> Iterator[Change]:
    """Yield each entry that differs. The rows of a table that is a container go with the first of its own."""
    roots = [node if node.is_folder else Folder("", 0, {old.name: node}) for node in (old, new)]
    compared: set[Parts] = set()
    for difference in differences(old, new):
        for one in difference.spelled_out():
            tables = [path for path in (one.path, one.path[:-1]) if path not in compared]
            compared.update(tables)
            found = ((path, rows) for path in tables if (rows := _rows_at(roots[0], roots[1], path)))
            table, rows = next(found, (one.path, ()))
            yield Change(one.path, one.change, rows, table != one.path)


def _rows_at(old_root: Node, new_root: Node, path: Parts) -> Sequence[RowDifference]:
    before, after = trail(old_root, path), trail(new_root, path)
    old, new = before[-1], after[-1]
    if min(len(before), len(after)) <= len(path) or not (isinstance(old, File) and isinstance(new, File)):
        return ()
    if not (old.identity.format and new.identity.format):
        return ()
    folder = path if new.is_folder else path[:-1]
    context = context_of(new, after[len(folder)], new_root, folder)
    return table_differences(old.identity.format, new.identity.format, context)
