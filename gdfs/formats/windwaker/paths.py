"""Paths (PATH, RPAT), each of which names a run of points (PPNT, RPPN) by an offset and a count."""

from collections.abc import Sequence
from itertools import accumulate
from typing import cast

from gdfs.formats.windwaker.layouts import layout_of
from gdfs.media.tables.alignment import Cells, align
from gdfs.media.tables.columns import Value
from gdfs.media.tables.merge import Merged, merge_rows
from gdfs.media.tables.table import Rows

POINT_SIZE = layout_of("PPNT").record.size
RUN_PLACES = [layout_of("PATH").titles.index(title) for title in ("point_count", "points_offset")]

_MAX_POINTS = 0xFFFF  # in one path, and in all of a chunk's
_SETTINGS = layout_of("PATH").titles[1:-1]  # between the count and the offset
_POINT_TITLES = layout_of("PPNT").titles


def runs(paths: Rows) -> list[range]:
    """Return the numbers of each path's points."""
    places = ((cast(int, offset) // POINT_SIZE, cast(int, count)) for count, *_, offset in paths)
    return [range(first, first + count) for first, count in places]


def is_whole(path: Sequence[Value], points: Rows) -> bool:
    """Return whether all of a path's points are there."""
    count, offset = cast(int, path[0]), cast(int, path[-1])
    return not count or (offset % POINT_SIZE == 0 and offset // POINT_SIZE + count <= len(points))


def are_within_limit(paths: Rows) -> bool:
    """Return whether the paths name few enough points to work on. They may all share the same ones."""
    return sum(map(len, runs(paths))) <= _MAX_POINTS


def unused(paths: Rows, count: int) -> list[int]:
    """Return those of so many points that are in no path."""
    found: list[int] = []
    end = 0
    for run in sorted(filter(None, runs(paths)), key=lambda run: run.start):
        found += range(end, min(run.start, count))
        end = max(end, run.stop)
    return [*found, *range(end, count)]


def following(paths: Rows, old: Rows, new: Rows) -> Rows:
    """Return the paths with the offsets and counts that keep each with its points, from `old` to `new`.

    A point that is added between two of a path's joins it. One at either end could be meant for another path.
    """
    if not are_within_limit(paths):
        return paths
    origins, moved = align(old, new)
    numbers = {was: now for now, was in origins.items()}
    followed = []
    for path, run in zip(paths, runs(paths), strict=True):
        if run and is_whole(path, old):
            own = {numbers[was] for was in run if was in numbers}
            path = _with_run(path, _run_over(own, own - moved))
        followed.append(path)
    return followed


def counted_ahead(paths: Rows, old: Rows, new: Rows) -> Rows | None:
    """Return the paths for the `new` points, if the user has already typed counts that add up to those."""
    counts, starts = [len(run) for run in runs(paths)], [run.start for run in runs(paths) if run]
    if not sum(counts) == len(new) != len(old):
        return None
    if not unused(paths, len(new)):
        return paths
    if len(new) < len(old) or starts != sorted(starts):
        return None
    ends = accumulate(counts)
    return [_with_run(path, range(end - n, end)) for path, n, end in zip(paths, counts, ends, strict=True)]


def _run_over(own: set[int], unmoved: set[int]) -> range:
    """Return the run over a path's points. One that was moved away from the others has left the path."""
    if not own:
        return range(0)
    first, last = (min(unmoved), max(unmoved)) if unmoved else (min(own), min(own))
    while first - 1 in own:
        first -= 1
    while last + 1 in own:
        last += 1
    return range(first, last + 1)


def _with_run(path: Sequence[Value], run: range) -> tuple[Value, ...]:
    return min(len(run), _MAX_POINTS), *path[1:-1], POINT_SIZE * run.start


def merge(all_paths: Sequence[Rows], all_points: Sequence[Rows]) -> tuple[Merged[Value], Merged[Value]]:
    """Return the merged paths and points, given the original's and each version's.

    Each path, which must be whole, is merged with its own points. They are laid out anew, unused ones last.
    """
    pairs = list(zip(all_paths, all_points, strict=True))
    original, *versions = (
        [
            (tuple(points[run.start : run.stop]), *path[1:-1])
            for path, run in zip(paths, runs(paths), strict=True)
        ]
        for paths, points in pairs
    )
    merged = merge_rows(
        original, versions, ["points", *_SETTINGS], is_numbered=True, nested={0: _merge_points}
    )
    new_paths: Rows = []
    new_points: Rows = []
    for own, *settings in merged.rows:
        start = len(new_points)
        new_points += cast(Rows, own)
        new_paths.append(_with_run((0, *cast(list[Value], settings), 0), range(start, len(new_points))))
    spare, *spares = ([points[at] for at in unused(paths, len(points))] for paths, points in pairs)
    new_points += merge_rows(spare, spares, _POINT_TITLES).rows
    return Merged(new_paths, merged.warnings, merged.numbers), Merged(new_points, [], [])


def _merge_points(original: Sequence[Cells], *versions: Sequence[Cells]) -> tuple[Cells, bool]:
    merged = merge_rows(original, versions, _POINT_TITLES)
    return tuple(merged.rows), bool(merged.warnings)
