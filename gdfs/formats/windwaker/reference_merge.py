"""The merge of chunks that name one another's rows, in which each mod's references keep their meaning."""

from collections.abc import Mapping, Sequence

from gdfs.formats.windwaker import paths
from gdfs.formats.windwaker.layouts import POINTS, REFERENCES, REFERRERS, Reference, layout_of
from gdfs.formats.windwaker.renumbering import numbers_in, renumbered
from gdfs.media.tables.columns import Value
from gdfs.media.tables.merge import Merged, merge_rows
from gdfs.media.tables.table import FIRST_ROW, Rows, listed_rows


def merge_references(tables: Mapping[str, Sequence[Rows]]) -> dict[str, Merged[Value]]:
    """Return the merged rows of those chunks that cannot be merged one by one.

    `tables` has each chunk's rows in the original, and then in each version. Every reference is put into the
    merged table's numbers first, so references to one row are equal whatever number each mod knew it by.
    """
    tables = dict(tables)
    tags = [tag for tag in POINTS if _moves_points(tag, tables)]
    followed = []
    for reference in REFERENCES:
        tag, target = reference.tag, reference.target(tables)
        if tag in tables and target in tables and any(rows != tables[target][0] for rows in tables[target]):
            numbers = _merge(target, tables)[target].numbers
            followed.append((reference, tables[tag]))
            tables[tag] = [
                renumbered(reference, rows, own, len(named))
                for rows, own, named in zip(tables[tag], numbers, tables[target], strict=True)
            ]
            tags += [target, tag]
    merged = {name: table for tag in dict.fromkeys(tags) for name, table in _merge(tag, tables).items()}
    for reference, versions in followed:
        result = merged[reference.tag]
        if (lost := _lost(reference, result.rows)) and not any(_lost(reference, rows) for rows in versions):
            result.warnings.append(f"{listed_rows(lost)}: one mod names a row that another removes")
    return merged


def _lost(reference: Reference, rows: Rows) -> list[int]:
    """Return the rows, as their CSV numbers them, that name a row which was removed."""
    return sorted(
        {at + FIRST_ROW for at, _, number in numbers_in(reference, rows) if number == reference.removed}
    )


def _moves_points(tag: str, tables: Mapping[str, Sequence[Rows]]) -> bool:
    """Return whether several mods change these paths or their points, and some path gets another run."""
    if tag not in tables or POINTS.get(tag) not in tables:
        return False
    all_paths, all_points = tables[tag], tables[POINTS[tag]]
    pairs = list(zip(all_paths, all_points, strict=True))
    return (
        sum(pair != pairs[0] for pair in pairs) > 1
        and len({(tuple(paths.runs(rows)), len(points)) for rows, points in pairs}) > 1
        and all(paths.is_whole(path, points) for rows, points in pairs for path in rows)
        and all(map(paths.are_within_limit, all_paths))
    )


def _merge(tag: str, tables: Mapping[str, Sequence[Rows]]) -> dict[str, Merged[Value]]:
    if _moves_points(tag, tables):
        return dict(zip((tag, POINTS[tag]), paths.merge(tables[tag], tables[POINTS[tag]]), strict=True))
    original, *versions = tables[tag]
    return {tag: merge_rows(original, versions, layout_of(tag).titles, is_numbered=tag in REFERRERS)}
