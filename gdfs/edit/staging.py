"""The last mod as the steps of a transaction have left it so far. Nothing is written yet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress, filterfalse
from operator import methodcaller
from unicodedata import normalize

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import RAW, Parts, fold, folded
from gdfs.edit import release, renames
from gdfs.edit.renames import Shapes
from gdfs.edit.snapshot import Snapshot, SnapshotMaker
from gdfs.edit.stack import shaping_of
from gdfs.edit.stale import StalePaths
from gdfs.mod.files import Draft, ModFile, Move
from gdfs.mod.folder import ModFolder
from gdfs.mod.ledger import Record
from gdfs.mod.state import REPLACE, State, updated
from gdfs.overlay.diagnostics import Caution, Failed, Overridden, Unmatched
from gdfs.overlay.edits import Edit, Item, Shaping
from gdfs.tree.lookup import lookup, source_of, spelled, trail
from gdfs.tree.node import Node


class Staging:
    """Steps change `state`. The overlay runs only when a path that they have made stale is read.

    So a batch repacks each container once, and a step's PackError may come as late as its end.
    """

    def __init__(self, maker: SnapshotMaker, mod: ModFolder, snapshot: Snapshot) -> None:
        self._maker, self.mod, self.encoder = maker, mod, maker.encoder
        self._drafts: list[Draft] = []
        self.has_side_edits = True  # false where the entries that follow from others are given too
        self._start(snapshot)

    def _start(self, snapshot: Snapshot) -> None:
        self._before = self.snapshot = snapshot  # the second is as of the last time that the overlay ran
        self.state = self._checkpoint = snapshot.state
        self.stale = StalePaths(snapshot.root)
        self._must_pack = False  # taking an edit away may break what is left, but no other step may
        self.saved: set[Parts] = set()  # the entries that were saved themselves, folded
        self.replaced: set[Edit] = set()  # the files that a save replaces, which need not be set aside
        self.kept: list[Move] = []  # the files that become no edit, and where they are kept
        self.warnings: list[str] = []

    def close(self) -> None:
        for draft in self._drafts:
            draft.discard()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Put the state back as it was if the block raises."""
        self._checkpoint = self.state
        try:
            yield
        except BaseException:
            self.state = self._checkpoint
            self.stale.add(())
            raise

    # Reading

    def root_for(self, path: Parts, is_whole: bool = True) -> Node:
        """Return a root in which `path` is as the steps leave it; with `is_whole`, in its bytes too."""
        is_stale = self.stale.has_bytes_of if is_whole else self.stale.has_kind_of
        return self.applied().root if is_stale(path) else self.snapshot.root

    def root_to_list(self, folder: Parts) -> Node:
        return self.applied().root if self.stale.has_names_in(folder) else self.snapshot.root

    def trail(self, path: Parts) -> list[Node]:
        """Return the nodes as far as `path` leads: to learn their kinds, and not to read or list them."""
        return self.stale.trail_in_new_folders(path) or trail(self.root_for(path, is_whole=False), path)

    def find(self, path: Parts) -> Node | None:
        return nodes[-1] if len(nodes := self.trail(path)) > len(path) else None

    def baseline(self, path: Parts, is_container: bool = False) -> Node:
        """Return a root in which `path` is what a save there is made on: without this mod's edits of it."""
        state = self.snapshot.state
        tries = [state.edits.at(path[:depth]) for depth in range(len(path))]
        above = State().edits.changed((), [one for trie in tries for one in (*trie.items, *trie.at((RAW,)))])
        shapes = Shapes.of(state.shapes)
        if is_container:
            shapes = shapes.changed(shapes.inside(path), ())
        return self._maker.baseline(State(above, state.hashes, shapes.records))

    def edits_of(self, path: Parts) -> list[Edit]:
        """Return the mod's files for one entry, all under it and its views, in any letter case."""
        tries = [self.state.edits]
        for depth, name in enumerate(path):
            is_last = depth == len(path) - 1
            tries = [
                trie.children[key]
                for trie in tries
                for key in _starting_with(_stem(name) if is_last else fold(name), trie.children)
                if fold(key) == fold(name) or (is_last and self._is_view(key, path))
            ]
        return [edit for trie in tries for edit in trie]

    def covers(self, path: Parts, other: Parts) -> bool:
        """Return whether `other` is `path`, lies under it, or is one of its views."""
        if len(other) < len(path) or folded(other[: len(path)]) == folded(path):
            return len(other) >= len(path)
        *folder, name = other[: len(path)]
        return folded(tuple(folder)) == folded(path[:-1]) and self._is_view(name, path)

    def _is_view(self, name: str, path: Parts) -> bool:
        """Return whether `name`, beside `path`, is one of its views, or was one when it was saved."""
        if not fold(name).startswith(_stem(path[-1]) + "."):
            return False
        if not (folder := lookup(self.snapshot.root, path[:-1])) or folder.entries().spelling(name):
            return False
        own = folder.entries().spelling(path[-1])
        was_saved = self.state.hashes.at((*path[:-1], name))
        return own is not None and source_of(folder, name, [own] if was_saved else []) == own

    def applied(self) -> Snapshot:
        """Return the game with all the steps so far. Raises if they have broken an edit."""
        if self.snapshot.state is not self.state:
            is_between_steps = self.state is self._checkpoint
            if self.state.shapes is not self.snapshot.state.shapes:
                in_order = renames.in_ledger_order(self.state.shapes, self._before.state.shapes)
                self.state = self.state._replace(shapes=in_order)
            snapshot = self._maker.with_last(self.state)
            _check(self.snapshot, snapshot, self._must_pack)
            self.snapshot, self._must_pack = snapshot, False
            if is_between_steps:
                self._checkpoint = self.state
        self.stale = StalePaths(self.snapshot.root)
        return self.snapshot

    def outcome(self) -> Snapshot:
        """Return the same, and add to `warnings` what the steps have brought about."""
        self.warnings = list(dict.fromkeys([*self.warnings, *_new_warnings(self._before, self.applied())]))
        return self.snapshot

    # Changing

    def warn(self, path: Parts, warnings: Iterable[str]) -> None:
        self.warnings += [f"{'/'.join(path)}: {warning}" for warning in warnings]

    def file_for(self, content: Blob | Draft) -> ModFile:
        """Return the bytes as a file in the mod's `work`. A draft that is given stays its owner's."""
        if isinstance(content, Draft):
            return content.finished()
        self._drafts.append(draft := Draft(self.mod.disk, content))
        try:
            return draft.finished()
        finally:
            draft.close()

    def add_edit(self, path: Parts, file: ModFile, made_on: str = "") -> None:
        self._must_pack = True
        self._add({Edit(path, file.data, file.mtime, self.mod.layer): made_on})

    def move_edits(self, moves: Mapping[Edit, Parts]) -> None:
        records = {edit: self.state.hashes.get(edit.path) for edit in moves}
        self.drop(moves)
        self._add({replace(old, path=moves[old]): own.made_on if own else "" for old, own in records.items()})

    def _add(self, made_on: Mapping[Edit, str]) -> None:
        if made_on:
            records = [self._stamped(Record(REPLACE, edit.path, made_on=on)) for edit, on in made_on.items()]
            edits, hashes = self.state.edits.changed((), made_on), updated(self.state.hashes, records)
            self.state = self.state._replace(edits=edits, hashes=hashes)

    def drop(self, edits: Iterable[Edit]) -> None:
        state = self.state
        if gone := list(edits):
            hashes = [record for edit in gone for record in state.hashes.at(edit.path).items]
            self.state = state._replace(edits=state.edits.changed(gone), hashes=state.hashes.changed(hashes))

    @property
    def shapes(self) -> Shapes:
        return Shapes.of(self.state.shapes)

    def declare(self, gone: Iterable[Record], come: Iterable[Record], must_pack: bool = True) -> None:
        """Change the records of the mod's adds, deletes and moves."""
        self.state = self.state._replace(shapes=self.shapes.changed(gone, map(self._stamped, come)).records)
        self._must_pack |= must_pack

    def adopt(self, path: Parts) -> None:
        """Give the edits that have followed a move to `path` the names that they have there."""
        state, moves = self.state, {}
        for item in self.snapshot.stack.followers:
            if isinstance(item, Shaping) and item.declared and self.covers(path, item.target):
                gone = [record for record in state.shapes if shaping_of(record, item.layer) == item.declared]
                origin = item.origin and (*item.path, *item.origin)
                self.declare(gone, [Record(item.kind, item.target, len(item.path), origin)] * len(gone))
            elif isinstance(item, Edit) and (own := item.declared) and own in state.edits.at(own.path).items:
                moves[own] = item.path
        covered = (own for own, new in moves.items() if self.covers(path, new) or self.covers(path, own.path))
        self.move_edits({own: moves[own] for own in covered})

    def _stamped(self, record: Record) -> Record:
        """Return the record with what tells the release, and the moves, that it was made on."""
        stack, layer = self.snapshot.stack, self.mod.layer
        record = record._replace(
            is_stacked=any(stack.is_moved(path, slice(layer)) for path in (record.path, record.origin)),
            is_unmoved=record.kind == REPLACE and not stack.is_moved(record.path, slice(layer, None)),
        )
        return release.stamped(self.snapshot.source, record)


def _check(old: Snapshot, new: Snapshot, must_pack: bool) -> None:
    """Raise if a change of shape no longer holds or, with `must_pack`, if any edit that held has broken."""
    if new.early_diagnostics is old.early_diagnostics:
        return
    layer = len(new.states) - 1
    failed = {_stored(found.edit) for found in old.early_diagnostics if isinstance(found, Failed)}
    unused = {
        _stored(found.edit) for found in old.early_diagnostics if isinstance(found, Unmatched | Overridden)
    }
    for found in new.early_diagnostics:
        if isinstance(found, Failed) and (item := _stored(found.edit)) not in failed:
            if must_pack or (item.layer == layer and isinstance(item, Shaping)):
                raise PackError(found.text)
        elif isinstance(found, Unmatched) and must_pack and (item := _stored(found.edit)).layer == layer:
            if item not in unused and item not in old.state.edits.at(item.path).items:
                raise PackError(f"{item.label}: the game has no such entry any more")
            if item not in unused and new.state.shapes is not old.state.shapes:
                raise PackError(f"{item.label}: this change would leave no place for it; revert it first")


def _stored(item: Item) -> Item:
    return item.declared or item


def _new_warnings(old: Snapshot, new: Snapshot) -> Iterator[str]:
    if new.early_diagnostics is not old.early_diagnostics:
        for found in filterfalse(set(old.early_diagnostics).__contains__, new.early_diagnostics):
            if isinstance(found, Caution):
                yield found.text
            elif isinstance(found, Unmatched):
                yield f"{found.edit.label} now matches no entry; it stays in the mod, but is not packed"
    if new.state.shapes is not old.state.shapes:
        for record in filterfalse(set(old.state.shapes).__contains__, new.state.shapes):
            if record.kind != "delete" and (name := spelled(new.root, record.path)[-1]) != record.path[-1]:
                yield f"{'/'.join(record.path)}: its container stores that name as {name}"


def _stem(name: str) -> str:
    return fold(name.rpartition(".")[0] or name)


def _starting_with(start: str, names: Iterable[str]) -> Iterator[str]:
    """Yield the names that start so once folded, with no Python run for each of what may be thousands."""
    keys = map(str.casefold, map(partial(normalize, "NFD"), names))
    return compress(names, map(methodcaller("startswith", start), keys))
