"""The new numbers for cells that name another chunk's rows, when a save adds, removes or moves some."""

from collections import Counter
from collections.abc import Mapping
from typing import cast

from gdfs.formats.windwaker.layouts import Reference
from gdfs.media.tables.alignment import align
from gdfs.media.tables.table import Rows


def following(reference: Reference, rows: Rows, old: Rows, new: Rows) -> Rows:
    """Return the rows with the numbers that name the same rows in `new` as they did in `old`."""
    return renumbered(reference, rows, _new_numbers(old, new), len(old))


def numbers_in(reference: Reference, rows: Rows) -> list[tuple[int, str, int]]:
    """Return the row, the column and the number of each cell that names a row."""
    places = reference.places
    return [
        (at, title, cast(int, row[column]))
        for at, row in enumerate(rows)
        for title, column in zip(reference.columns, places, strict=True)
        if row[column] != reference.none
    ]


def renumbered(reference: Reference, rows: Rows, numbers: Mapping[int, int], count: int) -> Rows:
    """Return the rows with `numbers` in place of those of a table of `count` rows.

    A cell whose row is gone gets a number that no row has, so that it never names another row unnoticed.
    """
    places = reference.places

    def follow(number: int) -> int:
        if number >= min(count, reference.removed):
            return number
        return min(numbers.get(number, reference.removed), reference.removed)

    return [
        tuple(follow(cast(int, cell)) if column in places else cell for column, cell in enumerate(row))
        for row in rows
    ]


def _new_numbers(old: Rows, new: Rows) -> dict[int, int]:
    """Return the new number of each old row. A row that repeats is as good as its twin."""
    numbers = {was: now for now, was in align(old, new).origins.items()}
    twins = {row: now for now, row in reversed(list(enumerate(new)))}
    is_only_reordered = twins.keys() == set(old) and (len(new) != len(old) or Counter(new) == Counter(old))
    for was, row in enumerate(old):
        if row in twins and (was not in numbers or (is_only_reordered and new[numbers[was]] != row)):
            numbers[was] = twins[row]
    return numbers
