"""Warnings for when rows that are known by their numbers get others."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from gdfs.core.blob import Blob
from gdfs.formats.base import Context
from gdfs.formats.windwaker.layouts import NAMED_FROM_OUTSIDE, REFERENCES, Reference, layout_of
from gdfs.media.tables.align import Cells, align


def renumbering_warnings(tag: str, old: Sequence[Cells], new: Sequence[Cells], context: Context) -> list[str]:
    origins = align(old, new, is_numbered=True).origins
    # A row whose number went to a new row was replaced, and what named it now names that.
    kept = {number for number in range(min(len(old), len(new))) if origins.get(number, number) == number}
    kept -= {was for now, was in origins.items() if was != now}
    if not (lost := sorted(set(range(len(old))) - kept)):
        return []
    referrers = list(_referrers(tag, lost, context))
    if tag in NAMED_FROM_OUTSIDE:
        referrers.append("any actor, collision or room that names them")
    if not referrers:
        return []
    return [
        f"its rows are known by number, and from number {lost[0]} (row {lost[0] + 2} of its CSV) "
        f"some are renumbered or gone; check {', and '.join(referrers)}"
    ]


def _referrers(tag: str, lost: Sequence[int], context: Context) -> Iterator[str]:
    for reference in REFERENCES:
        for source in reference.tags.split() if tag in reference.targets.split() else ():
            chunk = context.read(f"{source}.bin")
            if chunk and (cells := _cells_naming(lost, reference, source, chunk)):
                others = f" and {len(cells) - 1} more" * (len(cells) > 1)
                yield f"{source}.bin.csv, row {cells[0][0] + 2}, column {cells[0][1]}{others}"


def _cells_naming(lost: Sequence[int], reference: Reference, tag: str, chunk: Blob) -> list[tuple[int, str]]:
    layout = layout_of(tag)
    if chunk.size % layout.record.size:
        return []
    found = []
    for number, values in enumerate(layout.record.iter_unpack(chunk.read())):
        row = dict(zip(layout.titles, values, strict=True))
        for column in reference.columns.split():
            first = row[column] // reference.step
            end = first + (row[reference.count_column] if reference.count_column else 1)
            if bisect_left(lost, first) < bisect_left(lost, end):
                found.append((number, column))
    return found
