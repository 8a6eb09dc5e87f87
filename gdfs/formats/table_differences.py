"""The rows and cells in which two versions of a table differ, as its CSV or JSON view shows them."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.base import Context, Format, View, ViewFolder
from gdfs.media.tables.differences import RowDifference, csv_differences, json_differences

__all__ = ["RowDifference", "table_differences"]

_COMPARERS = {".json": json_differences, ".csv": csv_differences}  # the later is preferred


def table_differences(old: Format, new: Format, context: Context) -> list[RowDifference]:
    """Return the rows that differ. There are none if the file is no table, or cannot be read as one."""
    with suppress(FormatError, Unreadable):
        theirs = dict(_table_views(old, context))
        # Views of one part show the same cells, so only one of them is compared.
        by_part: dict[Hashable, tuple[str, View]] = {
            view.part: (name, view) for name, view in _table_views(new, context) if name in theirs
        }
        return [
            difference
            for name, view in by_part.values()
            for difference in _COMPARERS[PurePosixPath(name).suffix](
                name, theirs[name].render(), view.render()
            )
        ]
    return []


def _table_views(file: Format, context: Context) -> Iterator[tuple[str, View]]:
    views: dict[str, View] = {}
    for view in file.views(context):
        if isinstance(view, ViewFolder):
            views |= {f"{view.name}/{inner.name}": inner for inner in view.views()}
        elif isinstance(view, View):
            views[view.name] = view
    for suffix in _COMPARERS:
        yield from ((name, view) for name, view in views.items() if name.endswith(suffix))
