"""The steps of an import: how each is tried out, and how it is taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.names import RAW, Parts
from gdfs.edit.transaction import Transaction
from gdfs.jobs.diff import Difference
from gdfs.overlay.edits import Edit, Item, Shaping
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node


class Step(NamedTuple):
    kind: Literal["save", "add", "mkdir", "delete", "move"]
    path: Parts
    data: Blob = EMPTY
    origin: Parts = ()

    def __str__(self) -> str:
        verb = {"save": "changed", "delete": "deleted", "move": "moved"}.get(self.kind, "added")
        moved_from = "/".join(self.origin) + " -> " if self.origin else ""
        return f"{verb} {moved_from}{'/'.join(self.path) or '.'}{'/' * (self.kind == 'mkdir')}"

    def items(self, source: Node) -> Iterator[Item]:
        """As the overlay takes it."""
        if self.kind != "save":
            depth = container_depth(source, self.path)
            yield Shaping(self.kind, self.path[:depth], self.path[depth:], self.origin[depth:])
        if self.kind in ("save", "add"):
            yield Edit(self.path or (RAW, source.name), self.data, 0)

    def take(self, change: Transaction) -> None:
        """The mod may have it already, from an earlier import."""

        def exists(path: Parts) -> bool:
            return bool(lookup(change.root_for(path, is_whole=False), path))

        if self.kind == "mkdir":
            change.make_folders(self.path)
        elif self.kind == "delete":
            if exists(self.path):
                change.delete(self.path)
        elif self.kind == "move":
            if exists(self.origin) or not exists(self.path):
                change.move(self.origin, self.path)
        else:
            change.save(self.path, self.data, may_add=self.kind == "add")


def container_depth(source: Node, path: Parts) -> int:
    nodes = enumerate(trail(source, path[:-1]))
    return max((depth for depth, node in nodes if isinstance(node, File) and node.is_folder), default=0)


def is_numbered(holder: Node | None) -> bool:
    """Whether its entries are named for their slots, so that one must go before another can come."""
    return bool(isinstance(holder, File) and holder.container and holder.container.has_safe_names)


def reshaping_steps(source: Node, differences: Sequence[Difference]) -> list[Step]:
    """For what is added or removed, in an order in which they can be taken one by one."""
    removed = [one for one in differences if one.old]
    added = [inner for one in differences if one.new for inner in one.spelled_out()]
    added.sort(key=lambda one: one.new.slot if isinstance(one.new, File) else 0)  # to get the same indexes
    gone = {one.path for one in removed}
    origins = _origins(source, removed, [one for one in added if gone.isdisjoint(_prefixes(one.path))])
    moved = set(origins.values())
    vacated = {folder for path in moved for folder in _prefixes(path)}

    folders = {
        folder: None
        for one in added
        for folder in _prefixes(one.path[:-1] if isinstance(one.new, File) else one.path)
        if not (lookup(source, folder) and gone.isdisjoint(_prefixes(folder)))
    }
    return [
        *(Step("delete", one.path) for one in removed if one.path not in vacated),
        *(Step("mkdir", folder) for folder in folders),
        *(Step("move", path, origin=origin) for path, origin in origins.items()),
        *(Step("delete", one.path) for one in removed if one.path in vacated and one.path not in moved),
        *(
            Step("add", one.path, one.new.stored)
            for one in added
            if isinstance(one.new, File) and one.path not in origins
        ),
    ]


def _prefixes(path: Parts) -> Iterator[Parts]:
    return (path[:depth] for depth in range(1, len(path) + 1))


def _origins(source: Node, removed: Iterable[Difference], added: Iterable[Difference]) -> dict[Parts, Parts]:
    """An entry that comes with the bytes of one that goes has moved, and so keeps its index."""
    leaving: dict[tuple[Parts, int], dict[Parts, Blob]] = defaultdict(dict)  # by container and size
    for path, old, _ in (inner for one in removed for inner in one.spelled_out()):
        container = path[: container_depth(source, path)]
        if old and old.data.size and not is_numbered(lookup(source, container)):
            leaving[container, old.data.size][path] = old.data
    origins = {}
    for path, _, new in added:
        if new and (rivals := leaving.get((path[: container_depth(source, path)], new.data.size))):
            by_name = sorted(rivals, key=lambda origin: names.fold(origin[-1]) != names.fold(path[-1]))
            if origin := next((one for one in by_name if rivals[one].has_same_bytes(new.data)), None):
                origins[path] = origin
                del rivals[origin]
    return origins
