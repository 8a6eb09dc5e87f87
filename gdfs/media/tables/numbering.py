"""The warning for a table whose rows are known by number, when an edit gives some of them other numbers."""

from collections.abc import Sequence

from gdfs.media.tables.alignment import Cells, align
from gdfs.media.tables.table import FIRST_ROW


def renumbering_warnings(old: Sequence[Cells], new: Sequence[Cells], referrers: str) -> list[str]:
    """Return one warning, or none. `referrers` says what to check, as in "the actors that name them"."""
    origins = align(old, new, is_numbered=True).origins
    # A row whose number went to a new row was replaced, and what named it now names that.
    kept = {number for number in range(min(len(old), len(new))) if origins.get(number, number) == number}
    kept -= {was for now, was in origins.items() if was != now}
    if not (lost := set(range(len(old))) - kept):
        return []
    first = min(lost)
    return [
        f"its rows are known by number, and from number {first} (row {first + FIRST_ROW} of its CSV) "
        f"{len(lost)} {'is' if len(lost) == 1 else 'are'} renumbered or gone; check {referrers}"
    ]
