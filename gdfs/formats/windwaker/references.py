"""The references in a DZR or DZS that lead to no row, for the game's rules to report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from string import digits
from typing import NamedTuple

from gdfs.core.errors import Damaged
from gdfs.formats.windwaker import paths, room_lists
from gdfs.formats.windwaker.layouts import POINTS, REFERENCES
from gdfs.formats.windwaker.renumbering import numbers_in
from gdfs.formats.windwaker.stage import Stage
from gdfs.media.tables.table import FIRST_ROW


class _Finding(NamedTuple):
    tag: str
    row: int  # from 0
    column: str | None
    value: Hashable  # tells it from others, wherever its row has moved to
    text: str


def missing_rows(stage: Stage, source: Stage | None = None) -> list[str]:
    """Return a line for each column that names missing rows. What `source` has too is left out."""
    lines = _report(_missing_rows, stage, source)
    if _points_outside(stage) and not (source and _points_outside(source)):
        lines.append("RTBL.bin.csv: an offset leads outside the stage; put back the offsets that it had")
    return lines


def path_warnings(stage: Stage, source: Stage | None = None) -> list[str]:
    """Return a line for points in no path, and for paths with no points, unless `source` has them too."""
    return _report(_path_warnings, stage, source)


def _report(find: Callable[[Stage], Iterator[_Finding]], stage: Stage, source: Stage | None) -> list[str]:
    known = Counter((one.tag, one.column, one.value) for one in (find(source) if source else ()))
    columns: dict[tuple[str, str | None], list[_Finding]] = defaultdict(list)
    for one in find(stage):
        known[one.tag, one.column, one.value] -= 1
        if known[one.tag, one.column, one.value] < 0:
            columns[one.tag, one.column and one.column.rstrip(digits)].append(one)
    return [
        f"{first.tag}.bin.csv, row {first.row + FIRST_ROW}"
        + f", column {first.column}" * bool(first.column)
        + f" (and {len(others)} more)" * bool(others)
        + f": {first.text}"
        for first, *others in columns.values()
    ]


def _missing_rows(stage: Stage) -> Iterator[_Finding]:
    tags = {chunk.tag.decode("latin-1") for chunk in stage.chunks}
    for reference in REFERENCES:
        target = reference.target(tags)
        if not (rows := stage.rows(reference.tag)) or (named := stage.rows(target)) is None:
            continue
        for at, column, number in numbers_in(reference, rows):
            if number >= len(named):
                cause = (
                    f"the row of {target}.bin that it named was removed"
                    if number == reference.removed
                    else f"it names number {number} (from 0) of {target}.bin, which has {_rows(len(named))}"
                )
                yield _Finding(
                    reference.tag, at, column, number, f"{cause}; give it the number of a row that is there"
                )
    for tag, point_tag in POINTS.items():
        if (rows := stage.rows(tag)) and (points := stage.rows(point_tag)) is not None:
            for at, (path, run) in enumerate(zip(rows, paths.runs(rows), strict=True)):
                if not paths.is_whole(path, points):
                    text = (
                        f"the path needs numbers {run.start} to {run.stop - 1} (from 0) of {point_tag}.bin, "
                        f"which has {_rows(len(points))}; correct point_count, "
                        f"or points_offset, which is {paths.POINT_SIZE} times the first number"
                    )
                    yield _Finding(tag, at, "points_offset", run.stop - len(points), text)


def _points_outside(stage: Stage) -> bool:
    try:
        room_lists.of(stage)
    except Damaged:
        return len(stage.rows("RTBL") or ()) <= room_lists.MAX_ROOMS  # or else it was not looked at
    return False


def _path_warnings(stage: Stage) -> Iterator[_Finding]:
    for tag, point_tag in POINTS.items():
        if (rows := stage.rows(tag)) is None or (points := stage.rows(point_tag)) is None:
            continue
        for at in paths.unused(rows, len(points)):
            text = f"the point is in no path; to use it, change point_count or add a path in {tag}.bin.csv"
            yield _Finding(point_tag, at, None, None, text)
        for at, run in enumerate(paths.runs(rows)):
            if not run:
                yield _Finding(
                    tag, at, "point_count", None, "the path has no points; check that no actor uses it"
                )


def _rows(count: int) -> str:
    return f"{count} row{'s' * (count != 1)}"
