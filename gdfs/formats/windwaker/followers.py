"""The chunks whose references change when a save adds, removes or moves the rows that they name.

A mod's chunks are compared with the unedited ones, which shows whether the user has typed any references.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from gdfs.formats.windwaker import paths, renumbering
from gdfs.formats.windwaker.layouts import POINTS, REFERENCES
from gdfs.media.tables.columns import Value
from gdfs.media.tables.table import Rows


class History(NamedTuple):
    """A chunk's rows without the edits of the mod that is being saved into, and with them."""

    unedited: Rows
    current: Rows


class _Link(NamedTuple):
    """The way in which one chunk names the rows of another."""

    tag: str
    places: Sequence[int]  # of the columns that hold the numbers
    following: Callable[[Rows, Rows, Rows], Rows]  # from its rows, and the other's old and new ones
    removed: int | None = None  # the number that a cell gets when its row is removed

    def numbers(self, rows: Rows) -> list[Value]:
        return [row[place] for row in rows for place in self.places]

    def with_numbers_of(self, rows: Rows, others: Rows) -> Rows:
        return [
            tuple(other[place] if place in self.places else cell for place, cell in enumerate(row))
            for row, other in zip(rows, others, strict=True)
        ]


def followers(tag: str, new: Rows, chunks: Mapping[str, History]) -> dict[str, Rows]:
    """Return the new rows of those `chunks` that refer to the chunk `tag`, once it is saved as `new`."""
    return {
        link.tag: _followed(link, chunks[link.tag], chunks[tag], new)
        for link in _links_to(tag, chunks)
        if link.tag in chunks
    }


def _links_to(tag: str, chunks: Mapping[str, History]) -> Iterator[_Link]:
    for path_tag, point_tag in POINTS.items():
        if tag == point_tag:
            yield _Link(path_tag, paths.RUN_PLACES, paths.following)
    for reference in REFERENCES:
        if reference.target(chunks) == tag:
            following = partial(renumbering.following, reference)
            yield _Link(reference.tag, reference.places, following, reference.removed)


def _followed(link: _Link, referrers: History, named: History, new: Rows) -> Rows:
    # What the references would be, before this save and after it, had the user typed none.
    before, after = (
        link.following(referrers.unedited, named.unedited, rows) for rows in (named.current, new)
    )
    current, automatic = link.numbers(referrers.current), link.numbers(before)
    if current == automatic:
        if _puts_rows_back(named, new):
            return link.with_numbers_of(referrers.current, after)
    else:
        cells = zip(current, automatic, link.numbers(after), strict=False)
        are_corrected = [now == wanted for now, was, wanted in cells if wanted not in (was, link.removed)]
        if are_corrected and all(are_corrected):
            return referrers.current
        if link.tag in POINTS and (counted := paths.counted_ahead(referrers.current, named.current, new)):
            return counted
    return link.following(referrers.current, named.current, new)


def _puts_rows_back(named: History, new: Rows) -> bool:
    """Return whether a save undoes a removal, so that what named those rows should name them again."""
    unedited, current = map(Counter, named)
    return new == named.unedited or (
        len(new) > len(named.current) and Counter(new) - current <= unedited - current
    )
