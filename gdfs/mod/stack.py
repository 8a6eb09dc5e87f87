"""Several mods as one trie of edits, later ones on top. Edits follow what another mod moves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from gdfs.core import names
from gdfs.core.names import RAW, Parts
from gdfs.mod.ledger import Record
from gdfs.mod.manifest import State
from gdfs.overlay.edits import Edit, Edits, Item, Overridden, ShapeKind, Shaping
from gdfs.tree.node import Folder, Node
from gdfs.tree.resolve import lookup


class Stacked:
    """It never changes, and is made from the last one at the cost of what differs."""

    def __init__(self, source: Node, states: Sequence[State], last: Stacked | None = None) -> None:
        self._source, self.states = source, states
        self._is_shaped = any(state.shapes for state in states)
        self._steps: list[_Step] = []
        self._placed: dict[Edit, Edit] = {}  # those that have followed a move
        self.followed: Sequence[Item] = ()  # those of the last mod, with its changes of shape
        self.edits: Edits = Edits()
        self.clashes: Sequence[Overridden] = ()
        if not (last and last._source is source and self._follow_on(last)):
            self._start_afresh()

    def as_the_game_has(self, path: Parts, layer: int) -> bool:
        """Whether `path` means the same with the mods before `layer` as without."""
        return _followed(path, self._steps[:layer]) == path

    def _follow_on(self, last: Stacked) -> bool:
        pairs = list(zip(last.states, self.states, strict=True))
        if any(old.shapes is not new.shapes and old.shapes != new.shapes for old, new in pairs):
            return False
        gone = [edit for old, new in pairs for edit in new.edits.lacking(old.edits)]
        come = [edit for old, new in pairs for edit in old.edits.lacking(new.edits)]
        self._steps, self._placed, self.clashes = last._steps, last._placed, last.clashes
        self.followed = last.followed
        if self._is_shaped:
            clashing = {edit for clash in last.clashes for edit in (clash.edit, clash.by)}
            if any(edit in last._placed or edit in clashing for edit in gone):
                return False
            if any(self._destination(edit) != edit.path for edit in come):
                return False
        self.edits = last.edits.changed(gone, come)
        return True

    def _start_afresh(self) -> None:
        self._steps, self._placed, clashes = [], {}, []
        items: list[Item] = []
        for layer, state in enumerate(self.states):
            shapings = []
            for edit in state.edits if self._is_shaped else ():
                while isinstance(deletion := self._from_below(edit), Shaping):  # the later mod wins
                    clashes.append(Overridden(deletion, edit))
                    self._steps[deletion.layer].cancel(deletion)
                    items = [
                        item for item in items if (item.declared or item) != (deletion.declared or deletion)
                    ]
            for record in state.shapes:
                moved = _moved(own := shaping_of(record, layer), () if record.is_stacked else self._steps)
                if isinstance(moved, Overridden):
                    clashes += [moved] * (own.kind != "delete")
                else:
                    shapings.append(moved)
            self._steps.append(step := _Step(shapings, self._source, self.states))
            clashes += step.rivals_among(items)
            earlier, items = items, []
            for item in earlier:
                found = _moved_along(item, step)
                (clashes if isinstance(found, Overridden) else items).append(found)  # type: ignore[arg-type]
            items += shapings
            for edit in state.edits:
                path = self._from_below(edit) if self._is_shaped else edit.path
                items.append(
                    edit if path == edit.path else replace(edit, path=cast(Parts, path), declared=edit)
                )
        self._placed = {item.declared: item for item in items if isinstance(item, Edit) and item.declared}
        self.followed = [item for item in items if item.declared and item.layer == len(self.states) - 1]
        self.clashes = [replace(clash, edit=clash.edit.declared or clash.edit) for clash in clashes]
        self.edits = Edits().changed((), items)

    def _from_below(self, edit: Edit) -> Parts | Shaping:
        record = self.states[edit.layer].hashes.get(edit.path)
        return edit.path if record and record.is_stacked else _followed(edit.path, self._steps[: edit.layer])

    def _destination(self, edit: Edit) -> Parts | Shaping:
        path = self._from_below(edit)
        return path if isinstance(path, Shaping) else _followed(path, self._steps[edit.layer + 1 :])


class _Step:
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
                shaping, end, suffix = found
                if shaping.kind == "delete":
                    return shaping
                name, rest = shaping.name[-1], path[end:]
                if rest[:1] == (RAW,) and len(rest) == 2:
                    rest = RAW, name
                path = *path[:depth], *shaping.name[:-1], name + suffix, *rest
            depth += 1
        return path

    def _longest(
        self, path: Parts, depth: int, leaving: dict[Parts, Shaping]
    ) -> tuple[Shaping, int, str] | None:
        """With where its name ends in `path`, and what a view adds to that name."""
        key = names.folded(path)
        for end in range(len(path), depth, -1):
            if shaping := leaving.get(key[depth:end]):
                return shaping, end, ""
            stem = path[end - 1]
            while stem := stem.rpartition(".")[0]:
                shaping = leaving.get((*key[depth : end - 1], names.fold(stem)))
                if shaping and not self._is_an_entry(path[:end]):
                    return shaping, end, path[end - 1][len(stem) :]
        return None

    def _is_an_entry(self, path: Parts) -> bool:
        folder = lookup(self._source, path[:-1]) or Folder("", 0)
        return bool(folder.entries().spelling(path[-1])) or any(
            record.path == path for state in self._states for record in state.shapes
        )


def _followed(path: Parts, steps: Iterable[_Step]) -> Parts | Shaping:
    for step in steps:
        if isinstance(found := step.follow(path), Shaping):
            return found
        path = found
    return path


def shaping_of(record: Record, layer: int) -> Shaping:
    depth = record.depth
    return Shaping(
        cast(ShapeKind, record.kind), record.path[:depth], record.path[depth:], record.origin[depth:], layer
    )


def _moved(shaping: Shaping, steps: Sequence[_Step]) -> Shaping | Overridden:
    """A later mod's change, in the terms of what the earlier ones left."""
    is_delete = shaping.kind == "delete"
    paths = (
        shaping.path,
        shaping.target if is_delete else shaping.target[:-1],
        (*shaping.path, *shaping.origin),
    )
    found = [_followed(path, steps) for path in paths]
    if deletion := next((path for path in found if isinstance(path, Shaping)), None):
        return Overridden(shaping, deletion)
    container, target, origin = cast(list[Parts], found)
    name = (target if is_delete else (*target, shaping.name[-1]))[len(container) :]
    moved = shaping._replace(path=container, name=name, origin=origin[len(container) :])
    return shaping if moved == shaping else moved._replace(declared=shaping)


def _moved_along(item: Item, step: _Step) -> Item | Overridden:
    """An earlier mod's edit, in the terms of what a later one leaves."""
    path = step.follow(item.path)
    if isinstance(path, Shaping):
        return Overridden(item, path)
    if path == item.path:
        return item
    if isinstance(item, Shaping):
        return item._replace(path=path, declared=item.declared or item)
    return replace(item, path=path, declared=item.declared or item)
