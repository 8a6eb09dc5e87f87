"""Where one mod's edits end up, once another mod has moved or deleted what they are of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from gdfs.core import names
from gdfs.core.names import RAW, Parts
from gdfs.mod.ledger import Record
from gdfs.mod.state import State
from gdfs.overlay.diagnostics import Overridden
from gdfs.overlay.edits import Item, ShapeKind, Shaping
from gdfs.tree.lookup import lookup
from gdfs.tree.node import Folder, Node


class Departures:
    """One mod's moves and deletes."""

    def __init__(self, shapings: Iterable[Shaping], source: Node, states: Sequence[State]) -> None:
        self._source, self._states = source, states
        self._leaving: dict[Parts, dict[Parts, Shaping]] = defaultdict(dict)  # by container, and old name
        for shaping in shapings:
            if shaping.kind in ("move", "delete"):
                self._leaving[names.folded(shaping.path)][names.folded(shaping.origin or shaping.name)] = (
                    shaping
                )

    def cancel(self, deletion: Shaping) -> None:
        del self._leaving[names.folded(deletion.path)][names.folded(deletion.name)]

    def rivals_among(self, earlier: Iterable[Item]) -> Iterator[Overridden]:
        """Where an earlier mod moved an entry that this one, made without it, moves elsewhere or deletes."""
        for item in earlier if self._leaving else ():
            if isinstance(item, Shaping) and item.kind == "move":
                later = self._leaving.get(names.folded(item.path), {}).get(names.folded(item.name))
                if later and later.declared and (later.kind == "delete" or later.name != item.name):
                    yield Overridden(item, later)

    def follow(self, path: Parts) -> Parts | Shaping:
        """Where it is now, or the deleting of it."""
        depth = 0
        while self._leaving and depth < len(path):
            leaving = self._leaving.get(names.folded(path[:depth]))
            if leaving and (found := self._longest(path, depth, leaving)):
                shaping, old = found
                if shaping.kind == "delete":
                    return shaping
                path = moved_path(path, old, (*path[:depth], *shaping.name))
            depth += 1
        return path

    def _longest(
        self, path: Parts, depth: int, leaving: dict[Parts, Shaping]
    ) -> tuple[Shaping, Parts] | None:
        """With the path of what leaves: `path` is that, lies in it, or is a view of it."""
        key = names.folded(path)
        for end in range(len(path), depth, -1):
            if shaping := leaving.get(key[depth:end]):
                return shaping, path[:end]
            stem = path[end - 1]
            while stem := stem.rpartition(".")[0]:
                shaping = leaving.get((*key[depth : end - 1], names.fold(stem)))
                if shaping and not self._is_an_entry(path[:end]):
                    return shaping, (*path[: end - 1], stem)
        return None

    def _is_an_entry(self, path: Parts) -> bool:
        folder = lookup(self._source, path[:-1]) or Folder("", 0)
        return bool(folder.entries().spelling(path[-1])) or any(
            record.path == path for state in self._states for record in state.shapes
        )


def followed(path: Parts, mods: Iterable[Departures]) -> Parts | Shaping:
    for departures in mods:
        if isinstance(found := departures.follow(path), Shaping):
            return found
        path = found
    return path


def shaping_of(record: Record, layer: int) -> Shaping:
    depth = record.depth
    return Shaping(
        cast(ShapeKind, record.kind), record.path[:depth], record.path[depth:], record.origin[depth:], layer
    )


def rebased(shaping: Shaping, mods: Sequence[Departures]) -> Shaping | Overridden:
    """A later mod's change, in the terms of what the earlier ones left."""
    is_delete = shaping.kind == "delete"
    paths = (
        shaping.path,
        shaping.target if is_delete else shaping.target[:-1],
        (*shaping.path, *shaping.origin),
    )
    found = [followed(path, mods) for path in paths]
    if deletion := next((path for path in found if isinstance(path, Shaping)), None):
        return Overridden(shaping, deletion)
    container, target, origin = cast(list[Parts], found)
    name = (target if is_delete else (*target, shaping.name[-1]))[len(container) :]
    moved = shaping._replace(path=container, name=name, origin=origin[len(container) :])
    return shaping if moved == shaping else moved._replace(declared=shaping)


def moved_along(item: Item, later: Departures) -> Item | Overridden:
    """An earlier mod's edit, in the terms of what a later one leaves."""
    path = later.follow(item.path)
    if isinstance(path, Shaping):
        return Overridden(item, path)
    if path == item.path:
        return item
    if isinstance(item, Shaping):
        return item._replace(path=path, declared=item.declared or item)
    return replace(item, path=path, declared=item.declared or item)


def moved_path(path: Parts, old: Parts, new: Parts) -> Parts:
    """An edit's path, once the entry that it is of, lies in, or is a view of has moved."""
    suffix, rest = path[len(old) - 1][len(old[-1]) :], path[len(old) :]
    if rest[:1] == (RAW,):
        rest = RAW, new[-1]
    return *new[:-1], new[-1] + suffix, *rest
