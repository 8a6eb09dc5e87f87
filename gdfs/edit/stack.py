"""Several mods as one trie of edits, later ones on top. Edits follow what another mod moves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gdfs.core.names import Parts
from gdfs.edit.following import Departures, followed, moved_along, rebased, shaping_of
from gdfs.mod.state import State
from gdfs.overlay.diagnostics import Overridden
from gdfs.overlay.edits import Edit, Edits, Item, Shaping
from gdfs.tree.node import Node


class Stacked:
    """It never changes, and is made from the last one at the cost of what differs."""

    def __init__(self, source: Node, states: Sequence[State], last: Stacked | None = None) -> None:
        self._source, self.states = source, states
        self._is_shaped = any(state.shapes for state in states)
        self._departures: list[Departures] = []
        self._placed: dict[Edit, Edit] = {}  # those that have followed a move
        self.followers: Sequence[Item] = ()  # those of the last mod, with its changes of shape
        self.edits: Edits = Edits()
        self.clashes: Sequence[Overridden] = ()
        if not (last and last._source is source and self._follow_on(last)):
            self._start_afresh()

    def as_the_game_has(self, path: Parts, layer: int) -> bool:
        """Whether `path` means the same with the mods before `layer` as without."""
        return followed(path, self._departures[:layer]) == path

    def _follow_on(self, last: Stacked) -> bool:
        pairs = list(zip(last.states, self.states, strict=True))
        if any(old.shapes is not new.shapes and old.shapes != new.shapes for old, new in pairs):
            return False
        gone = [edit for old, new in pairs for edit in new.edits.lacking(old.edits)]
        come = [edit for old, new in pairs for edit in old.edits.lacking(new.edits)]
        self._departures, self._placed, self.clashes = last._departures, last._placed, last.clashes
        self.followers = last.followers
        if self._is_shaped:
            clashing = {edit for clash in last.clashes for edit in (clash.edit, clash.by)}
            if any(edit in last._placed or edit in clashing for edit in gone):
                return False
            if any(self._destination(edit) != edit.path for edit in come):
                return False
        self.edits = last.edits.changed(gone, come)
        return True

    def _start_afresh(self) -> None:
        self._departures = []
        items: list[Item] = []
        clashes: list[Overridden] = []
        for layer, state in enumerate(self.states):
            if overruled := self._overruled_by(state, clashes):
                items = [item for item in items if (item.declared or item) not in overruled]
            shapings = self._shapings_of(state, layer, clashes)
            self._departures.append(own := Departures(shapings, self._source, self.states))
            clashes += own.rivals_among(items)
            earlier = [moved_along(item, own) for item in items]
            clashes += [found for found in earlier if isinstance(found, Overridden)]
            items = [found for found in earlier if not isinstance(found, Overridden)]
            items += (
                *shapings,
                *(map(self._placed_on_earlier, state.edits) if self._is_shaped else state.edits),
            )
        self._placed = {item.declared: item for item in items if isinstance(item, Edit) and item.declared}
        self.followers = [item for item in items if item.declared and item.layer == len(self.states) - 1]
        self.clashes = [replace(clash, edit=clash.edit.declared or clash.edit) for clash in clashes]
        self.edits = Edits().changed((), items)

    def _overruled_by(self, state: State, clashes: list[Overridden]) -> set[Item]:
        """The earlier mods' deletes of what this one edits, which are called off."""
        overruled: set[Item] = set()
        for edit in state.edits if self._is_shaped else ():
            while isinstance(deletion := self._from_below(edit), Shaping):
                clashes.append(Overridden(deletion, edit))
                self._departures[deletion.layer].cancel(deletion)
                overruled.add(deletion.declared or deletion)
        return overruled

    def _shapings_of(self, state: State, layer: int, clashes: list[Overridden]) -> list[Shaping]:
        shapings = []
        for record in state.shapes:
            found = rebased(shaping_of(record, layer), () if record.is_stacked else self._departures)
            if isinstance(found, Shaping):
                shapings.append(found)
            elif record.kind != "delete":
                clashes.append(found)
        return shapings

    def _placed_on_earlier(self, edit: Edit) -> Edit:
        path = self._from_below(edit)
        assert not isinstance(path, Shaping)
        return edit if path == edit.path else replace(edit, path=path, declared=edit)

    def _from_below(self, edit: Edit) -> Parts | Shaping:
        record = self.states[edit.layer].hashes.get(edit.path)
        return (
            edit.path if record and record.is_stacked else followed(edit.path, self._departures[: edit.layer])
        )

    def _destination(self, edit: Edit) -> Parts | Shaping:
        path = self._from_below(edit)
        return path if isinstance(path, Shaping) else followed(path, self._departures[edit.layer + 1 :])
