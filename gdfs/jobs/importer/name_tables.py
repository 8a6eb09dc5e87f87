"""Containers whose entries get their names from a table beside them, so that a rename changes only that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts, is_within
from gdfs.jobs.diff import Difference, name_tables, own_files, regrouped, stored
from gdfs.jobs.importer.wanted import Wanted
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node


def containers_by_table(source: Node, folder: Parts) -> dict[Parts, Parts]:
    """Return the tables of names in one of the game's folders, each with the path of its container."""
    entries = trail(source, folder)[-1].entries()
    return {
        (*folder, entries.spelling(table) or table): (*folder, name)
        for name, node in entries.items()
        for table in name_tables(node)
    }


def with_their_tables(source: Node, wanted: Wanted) -> dict[Parts, Node]:
    """Return the wanted entries, each such container read by its table. The game supplies a missing one."""
    entries = dict(wanted.entries)
    paths = [*entries, *(one.path for one in wanted.reshaping)]
    for folder in {path[:-1] for path in entries if path}:
        for table, path in containers_by_table(source, folder).items():
            is_extracted = any(is_within(other[:-1], path) for other in paths)
            if is_extracted or not (path in entries or table in entries):
                continue
            old, old_table = lookup(source, path), lookup(source, table)
            assert isinstance(old, File) and isinstance(old_table, File)
            pair = {
                own[-1]: game.holding(stored(entries.get(own, game)), game.mtime)
                for own, game in ((path, old), (table, old_table))
            }
            entries[path] = new = regrouped(old, pair).entries()[path[-1]]
            if new.is_folder and not name_tables(new):
                raise GdfsError(f"{path[-1]} and {table[-1]} do not fit each other; import the two together")
    return entries


def with_swapped_names(
    source: Node, theirs: Mapping[Parts, Node | None], found: Sequence[Difference]
) -> Iterator[Difference]:
    """Yield the differences, with a name that passes from one entry to another as one that goes and comes.

    `theirs` has the wanted version of each such container.
    """
    passed: dict[Parts, Difference] = {}
    for top, new in theirs.items():
        if not (new and (old := lookup(source, top))):
            continue
        before, after = dict(own_files(old, top)), dict(own_files(new, top))
        by_slot = {file.slot: path for path, file in before.items()}
        for path, file in after.items():
            if (was := by_slot.get(file.slot, path)) != path and before[was].stored.has_same_bytes(
                file.stored
            ):
                shared = (one for one in (was, path) if one in before and one in after)
                passed |= {one: Difference(one, before[one], after[one]) for one in shared}
    yield from (one for one in found if not any(one.path[:n] in passed for n in range(len(one.path) + 1)))
    for path, old, new in passed.values():
        yield from (Difference(path, old, None), Difference(path, None, new))
