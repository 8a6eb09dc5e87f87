"""The adds, deletes and moves that account for the entries that have come and gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gdfs.core import names
from gdfs.core.names import Parts
from gdfs.jobs.diff import Difference, name_tables
from gdfs.jobs.importer.steps import Step, bytes_to_save
from gdfs.overlay.edits import ShapeKind
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node


def reshaping_steps(source: Node, differences: Sequence[Difference]) -> Iterator[Step]:
    """Yield the changes of shape, and the saves of what is new."""

    def shape(kind: ShapeKind, path: Parts, origin: Parts = ()) -> Step:
        return Step(kind, path, origin=origin, depth=container_depth(source, path))

    removed = [one for one in differences if one.old]
    added = [inner for one in differences if one.new for inner in one.spelled_out()]
    added.sort(key=lambda one: one.new.slot if isinstance(one.new, File) else 0)  # to get the same indexes
    leaving = {path: old for one in removed for path, old, _ in one.spelled_out() if isinstance(old, File)}
    coming = {path: new for path, _, new in added if isinstance(new, File)}
    origins = _origins(source, leaving, coming)
    gone, moved = {one.path for one in removed}, set(origins.values())

    yield from (shape("delete", one.path) for one in removed if one.path not in moved)
    folders = (
        folder for one in added for folder in _prefixes(one.path[:-1] if one.path in coming else one.path)
    )
    for folder in dict.fromkeys(folders):
        if not (lookup(source, folder) and gone.isdisjoint(_prefixes(folder))):
            yield shape("mkdir", folder)
    for path, new in coming.items():
        old = leaving[origins[path]] if path in origins else None
        yield shape("move", path, origins[path]) if old else shape("add", path)
        if not (old and old.data.has_same_bytes(new.data)):
            yield Step("save", path, bytes_to_save(old, new))


def container_depth(source: Node, path: Parts) -> int:
    """Return how much of `path` is that of the innermost container of the game that holds it."""
    nodes = enumerate(trail(source, path[:-1]))
    return max((depth for depth, node in nodes if isinstance(node, File) and node.is_folder), default=0)


def is_numbered(holder: Node | None) -> bool:
    """Return whether a container's entries are named for their slots, so that a name is no entry's own."""
    return bool(isinstance(holder, File) and holder.container and holder.container.has_safe_names)


def _prefixes(path: Parts) -> Iterator[Parts]:
    return (path[:depth] for depth in range(1, len(path) + 1))


def _origins(source: Node, leaving: Mapping[Parts, File], coming: Mapping[Parts, File]) -> dict[Parts, Parts]:
    """Return where each entry that has moved was before. A move keeps its index, which an add does not.

    An entry has moved if it has the bytes of one that goes or, by a table of names, its slot.
    """
    rivals: dict[tuple[Parts, int], dict[Parts, File]] = defaultdict(dict)  # by container and size
    slots: dict[tuple[Parts, int], Parts] = {}
    for path, old in leaving.items():
        holder = lookup(source, top := path[: container_depth(source, path)])
        if old.data.size and not is_numbered(holder):
            rivals[top, old.data.size][path] = old
        if name_tables(holder):
            slots[top, old.slot] = path
    origins: dict[Parts, Parts] = {}
    for path, new in coming.items():
        alike = rivals[path[: container_depth(source, path)], new.data.size]
        likeliest = sorted(
            alike, key=lambda was: (alike[was].slot != new.slot, names.fold(was[-1]) != names.fold(path[-1]))
        )
        if origin := next((was for was in likeliest if alike[was].data.has_same_bytes(new.data)), None):
            origins[path] = origin
            del alike[origin]
    moved = set(origins.values())
    for path, new in coming.items():
        origin = slots.get((path[: container_depth(source, path)], new.slot)) if new.site.depth else None
        if origin and path not in origins and origin not in moved:
            origins[path] = origin
    return origins
