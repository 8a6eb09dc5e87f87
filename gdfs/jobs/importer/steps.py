"""The steps of an import, and taking them in a mod."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Literal, NamedTuple

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.names import RAW, Parts
from gdfs.edit.stack import shaping_of
from gdfs.edit.transaction import Transaction
from gdfs.game import Game
from gdfs.jobs.diff import stored
from gdfs.mod.ledger import Record
from gdfs.overlay.edits import Edit, Item, ShapeKind
from gdfs.tree.lookup import without_raw
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewFile

_VERBS = {"save": "changed", "delete": "deleted", "move": "moved", "add": "added", "mkdir": "added"}


class Step(NamedTuple):
    """A save, or a change of shape, named as in the ledger. A new entry takes an add and a save."""

    kind: Literal["save"] | ShapeKind
    path: Parts
    data: Blob = EMPTY
    origin: Parts = ()
    depth: int = 0  # of a change of shape: how much of the path is its container's

    def __str__(self) -> str:
        moved_from = "/".join(self.origin) + " -> " if self.origin else ""
        return f"{_VERBS[self.kind]} {moved_from}{'/'.join(self.path) or '.'}{'/' * (self.kind == 'mkdir')}"

    @property
    def record(self) -> Record:
        return Record(self.kind, self.path, self.depth, self.origin)

    def item(self, source: Node) -> Item:
        """Return the step as the overlay takes it."""
        if self.kind == "save":
            return Edit(self.path or (RAW, source.name), self.data, 0)
        return shaping_of(self.record, 0)


class Import(NamedTuple):
    """All that an import does, and what it has to say."""

    steps: Sequence[Step]
    notes: Sequence[str] = ()  # what was left out or stored whole, with no loss to the game
    warnings: Sequence[str] = ()
    has_side_edits: bool = False  # whether other entries must still follow its views
    is_on_earlier_mods: bool = (
        False  # or else it was made on the game, and is saved with no other mod in sight
    )

    def lines(self) -> Iterator[str]:
        added = {step.path for step in self.steps if step.kind == "add"}
        shown = (step for step in self.steps if step.kind != "save" or step.path not in added)
        yield from sorted(map(str, shown)) or ["Nothing differs from the game."]
        yield from self.notes

    def take(self, game: Game) -> Transaction:
        """Store the steps in the game's last mod, all or none, and return the finished transaction."""
        with ExitStack() as closing:
            if game.mods[:-1] and not self.is_on_earlier_mods:
                alone = Game(game.location, [game.last_mod.top], writable=True, force=game.force)
                game = closing.enter_context(alone)
            with game.edit() as change:
                self._take(change)
        return change

    def _take(self, change: Transaction) -> None:
        """Take the steps from the outermost in, and those of views last. The mod may have some already."""
        change.has_side_edits, views = False, []
        for (_, are_shapes), steps in groupby(sorted(self.steps, key=_level), _level):
            if are_shapes:
                _declare(change, [step.record for step in steps])
                continue
            for step in steps:
                if isinstance(change.find(step.path), ViewFile) or not change.is_slot(step.path):
                    views.append(step)
                else:
                    change.save(step.path, step.data, may_add=False)
        change.has_side_edits = self.has_side_edits
        for step in sorted(views, key=lambda step: _order_of(change.find(step.path))):
            change.save(step.path, step.data, may_add=False)


def _level(step: Step) -> tuple[int, bool]:
    return (len(without_raw(step.path)), False) if step.kind == "save" else (step.depth, True)


def _order_of(node: Node | None) -> int:
    return node.view.order if isinstance(node, ViewFile) else 0


def _declare(change: Transaction, records: Sequence[Record]) -> None:
    known = {(record.key, record.origin) for record in change.state.shapes}
    new = [record for record in records if (record.key, record.origin) not in known]
    for record in new:
        if record.kind == "delete" and change.edits_of(record.path):
            change.revert(record.path)
    change.take_shapes(new)


def bytes_to_save(old: Node | None, new: Node) -> Blob:
    """Return what to store for an entry. If gdfs would compress it again, it is unpacked, for editing."""
    is_packed = isinstance(old, File) and old.identity.codec
    return new.data if is_packed and not new.is_folder else stored(new)
