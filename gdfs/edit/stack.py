"""Several mods as one trie of edits, later ones on top. Edits follow what another mod moves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.core.names import RAW, Parts, fold, folded
from gdfs.mod import delta
from gdfs.mod.ledger import Record
from gdfs.mod.state import State
from gdfs.overlay.diagnostics import Diagnostics, Failed, Overridden
from gdfs.overlay.edits import THE_GAME, Edit, Edits, Item, ShapeKind, Shaping
from gdfs.tree.lookup import lookup
from gdfs.tree.node import Folder, Node


class Stack:
    """The edits of some mods. It never changes, and is made from the last at the cost of what differs."""

    def __init__(self, source: Node, states: Sequence[State], last: Stack | None = None) -> None:
        self._source, self.states = source, states
        self._departures: list[_Departures] = []
        self._deltas: dict[Edit, Blob] = last._deltas if last else {}  # what each gives
        self.followers: Sequence[Item] = ()  # the last mod's edits that have followed a move
        self.edits: Edits = Edits()
        self.diagnostics = Diagnostics()
        if not (last and self._update(last)):
            self._build()

    def is_moved(self, path: Parts, layers: slice) -> bool:
        """Return whether those mods move or delete what is at `path`."""
        return _followed(path, self._departures[layers]) != path

    def _update(self, last: Stack) -> bool:
        """Go on from `last`, unless shapes have changed or a changed edit has to do with a move."""
        gone: list[Edit] = []
        come: list[Edit] = []
        for old, new in zip(last.states, self.states, strict=True):
            if old.shapes is not new.shapes and old.shapes != new.shapes:
                return False
            records = *old.hashes.lacking(new.hashes), *new.hashes.lacking(old.hashes)
            redone = {edit for record in records for edit in old.edits.at(record.path).items}
            gone += dict.fromkeys([*new.edits.lacking(old.edits), *redone])
            come += old.edits.lacking(new.edits)
            come += [edit for edit in redone if edit in new.edits.at(edit.path).items]
        self._departures, self.followers = last._departures, last.followers
        self.diagnostics = last.diagnostics
        placed = [one for own in gone for one in last.edits.at(own.path).items if own in (one, one.declared)]
        clashing = {found.by for found in last.diagnostics if isinstance(found, Overridden)}
        if len(placed) < len(gone) or not clashing.isdisjoint(gone):
            return False
        if any(edit.is_delta or self._destination(edit) != edit.path for edit in come):
            return False
        self.edits = last.edits.changed(placed, [self._placed(edit, edit.path, edit.data) for edit in come])
        return True

    def _build(self) -> None:
        self._departures, self.diagnostics = [], Diagnostics()
        known, self._deltas = self._deltas, {}
        items: list[Item] = []
        for layer, state in enumerate(self.states):
            if overruled := self._overruled_by(state):
                items = [item for item in items if (item.declared or item) not in overruled]
            shapings = self._shapings_of(state, layer)
            self._departures.append(own := _Departures(shapings, self._source, self.states))
            self.diagnostics += own.rivals_among(items)
            found = [*(map(own.carried, items) if shapings else items), *shapings]
            for edit in state.edits:
                if isinstance(path := self._in_its_mod(edit), Shaping):
                    found.append(Overridden(edit, path))
                elif (data := self._resolved(edit, known) if edit.is_delta else edit.data) is not None:
                    found.append(self._placed(edit, path, data))
            self.diagnostics += [item for item in found if isinstance(item, Overridden)]
            items = [item for item in found if not isinstance(item, Overridden)]
        last = (item for item in items if item.declared and item.layer == len(self.states) - 1)
        self.followers = [one for one in last if isinstance(one, Shaping) or one.label != "/".join(one.path)]
        self.edits = Edits().changed((), items)

    def _resolved(self, edit: Edit, known: dict[Edit, Blob]) -> Blob | None:
        try:
            return self._deltas.setdefault(edit, known.get(edit) or delta.resolve(edit.data, self._source))
        except Damaged as error:
            self.diagnostics.append(Failed(edit, f"{edit.label}{delta.SUFFIX}: {error}"))
            return None

    def _placed(self, edit: Edit, path: Parts, data: Blob) -> Edit:
        """Return a mod's edit as the overlay takes it."""
        record = self.states[edit.layer].hashes.get(edit.path)
        made_on = (record.made_on or THE_GAME * bool(edit.layer)) if record else ""
        if path == edit.path and data is edit.data and not made_on:
            return edit
        return Edit(path, data, edit.mtime, edit.layer, made_on=made_on, declared=edit)

    def _overruled_by(self, state: State) -> set[Item]:
        """Call off the earlier mods' deletes of what this one edits, and return them."""
        overruled: set[Item] = set()
        for edit in state.edits if any(self._departures) else ():
            while isinstance(deletion := self._from_below(edit), Shaping):
                self.diagnostics.append(Overridden(deletion.declared or deletion, edit))
                self._departures[deletion.layer].cancel(deletion)
                overruled.add(deletion.declared or deletion)
        return overruled

    def _shapings_of(self, state: State, layer: int) -> list[Shaping]:
        shapings = []
        for record in state.shapes:
            found = _rebased(shaping_of(record, layer), () if record.is_stacked else self._departures)
            if isinstance(found, Shaping):
                shapings.append(found)
            elif record.kind != "delete":
                self.diagnostics.append(found)
        return shapings

    def _from_below(self, edit: Edit) -> Parts | Shaping:
        """Return where the earlier mods leave an edit's entry, or the delete that takes it."""
        record = self.states[edit.layer].hashes.get(edit.path)
        return _followed(edit.path, () if record and record.is_stacked else self._departures[: edit.layer])

    def _in_its_mod(self, edit: Edit) -> Parts | Shaping:
        """Return the same, after any move of its own mod that came from another branch."""
        if not any(self._departures[: edit.layer + 1]):
            return edit.path
        path, record = self._from_below(edit), self.states[edit.layer].hashes.get(edit.path)
        is_unmoved = record and record.is_unmoved and not isinstance(path, Shaping)
        return self._departures[edit.layer].follow(cast(Parts, path)) if is_unmoved else path

    def _destination(self, edit: Edit) -> Parts | Shaping:
        path, later = self._in_its_mod(edit), self._departures[edit.layer + 1 :]
        if isinstance(path, Shaping):
            return path
        return next(filter(None, (mod.move_onto(path) for mod in later)), None) or _followed(path, later)


class _Departures:
    """One mod's moves and deletes."""

    def __init__(self, shapings: Iterable[Shaping], source: Node, states: Sequence[State]) -> None:
        self._source, self._states = source, states
        self._leaving: dict[Parts, dict[Parts, Shaping]] = defaultdict(dict)  # by container, and old name
        self._arriving: dict[Parts, Shaping] = {}
        for shaping in shapings:
            if shaping.kind in ("move", "delete"):
                self._leaving[folded(shaping.path)][folded(shaping.origin or shaping.name)] = shaping
            if shaping.kind == "move":
                self._arriving[folded(shaping.target)] = shaping

    def __bool__(self) -> bool:
        return bool(self._leaving)

    def cancel(self, deletion: Shaping) -> None:
        del self._leaving[folded(deletion.path)][folded(deletion.name)]

    def rivals_among(self, earlier: Iterable[Item]) -> Iterator[Overridden]:
        """Yield a clash for each entry that an earlier mod moved and this one, made apart, takes away."""
        for item in earlier if self._leaving else ():
            if isinstance(item, Shaping) and item.kind == "move":
                later = self._leaving.get(folded(item.path), {}).get(folded(item.name))
                if later and later.declared and (later.kind == "delete" or later.name != item.name):
                    yield Overridden(item.declared or item, later)

    def move_onto(self, path: Parts) -> Shaping | None:
        return self._arriving.get(folded(path))

    def carried(self, item: Item) -> Item | Overridden:
        """Return an earlier mod's edit under the name that this mod leaves, or the clash that ends it."""
        path = self.follow(item.path)
        if path == item.path and isinstance(item, Edit):
            path = self.move_onto(item.path) or path  # it filled a vacant slot, which this mod takes
        if isinstance(path, Shaping):
            return Overridden(item.declared or item, path)
        if path == item.path:
            return item
        if isinstance(item, Shaping):
            return item._replace(path=path, declared=item.declared or item)
        return replace(item, path=path, declared=item.declared or item)

    def follow(self, path: Parts) -> Parts | Shaping:
        """Return where `path` is after this mod, or the delete that takes it."""
        depth = 0
        while self._leaving and depth < len(path):
            leaving = self._leaving.get(folded(path[:depth]))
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
        """Return the change that takes `path` along, and what it names: `path`, a folder or a source."""
        key = folded(path)
        for end in range(len(path), depth, -1):
            if shaping := leaving.get(key[depth:end]):
                return shaping, path[:end]
            stem = path[end - 1]
            while stem := stem.rpartition(".")[0]:
                shaping = leaving.get((*key[depth : end - 1], fold(stem)))
                if shaping and not self._is_an_entry(path[:end]):
                    return shaping, (*path[: end - 1], stem)
        return None

    def _is_an_entry(self, path: Parts) -> bool:
        folder = lookup(self._source, path[:-1]) or Folder("", 0)
        declared = (record.path for state in self._states for record in state.shapes)
        return bool(folder.entries().spelling(path[-1])) or path in declared


def shaping_of(record: Record, layer: int) -> Shaping:
    kind, depth = cast(ShapeKind, record.kind), record.depth
    return Shaping(kind, record.path[:depth], record.path[depth:], record.origin[depth:], layer)


def moved_path(path: Parts, old: Parts, new: Parts) -> Parts:
    """Return an edit's path, once the entry that it is of, lies in, or is a view of has moved."""
    suffix, rest = path[len(old) - 1][len(old[-1]) :], path[len(old) :]
    if rest[:1] == (RAW,):
        rest = RAW, new[-1]
    return *new[:-1], new[-1] + suffix, *rest


def _followed(path: Parts, mods: Iterable[_Departures]) -> Parts | Shaping:
    for departures in mods:
        if isinstance(found := departures.follow(path), Shaping):
            return found
        path = found
    return path


def _rebased(shaping: Shaping, mods: Sequence[_Departures]) -> Shaping | Overridden:
    """Return a later mod's change of shape under the names that the earlier ones left."""
    is_delete = shaping.kind == "delete"
    place = shaping.target if is_delete else shaping.target[:-1]
    found = [_followed(path, mods) for path in (shaping.path, place, (*shaping.path, *shaping.origin))]
    if deletion := next((path for path in found if isinstance(path, Shaping)), None):
        return Overridden(shaping, deletion)
    container, target, origin = cast(list[Parts], found)
    name = (target if is_delete else (*target, shaping.name[-1]))[len(container) :]
    moved = shaping._replace(path=container, name=name, origin=origin[len(container) :])
    return shaping if moved == shaping else moved._replace(declared=shaping)
