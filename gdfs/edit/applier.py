"""From the states of some mods to a snapshot, at the cost of what differs from the last one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gdfs.edit import release
from gdfs.edit.snapshot import Snapshot
from gdfs.edit.stack import Stacked
from gdfs.mod.state import State
from gdfs.overlay.apply import Overlay
from gdfs.overlay.encode_cache import Encoder, Meter
from gdfs.tree.location import Location
from gdfs.tree.node import Node


class Applier:
    """For one state of the source, and one thread at a time."""

    def __init__(
        self, location: Location, mods: Sequence[Path], encoder: Encoder, force: bool, merge: bool
    ) -> None:
        self._location, self._mods, self._force, self.encoder = location, mods, force, encoder
        self.source = location.root
        self._overlay, self._plain_overlay = (Overlay(self.source, encoder, merge) for _ in range(2))
        self._last: Snapshot | None = None
        self._last_baseline: Stacked | None = None

    def snapshot(self, states: Sequence[State], meter: Meter | None = None) -> Snapshot:
        """With a `meter`, slow steps are spread over the cores."""
        last = self._last
        if last and all(map(_packs_alike, last.states, states)):
            self._last = replace(last, states=states)
            return self._last
        earlier = (
            zip(last.states, last.release_mismatches, strict=True) if last else [(State(), [])] * len(states)
        )
        strangers = [
            release.strangers(self.source, new, *old) for new, old in zip(states, earlier, strict=True)
        ]
        fitting = [
            state if self._force or not odd else State() for state, odd in zip(states, strangers, strict=True)
        ]
        stacked = Stacked(self.source, fitting, last.stacked if last else None)
        apply = partial(self._overlay.apply, stacked.edits)
        applied = self.encoder.on_every_core(apply, meter) if meter else apply()
        self._last = Snapshot(
            location=self._location,
            source=self.source,
            root=applied.node,
            diagnostics=[*stacked.clashes, *applied.diagnostics],
            others=applied.siblings,
            mods=self._mods,
            states=states,
            stacked=stacked,
            release_mismatches=strangers,
            force=self._force,
        )
        return self._last

    def trial(self, state: State) -> Snapshot:
        """The game as it would be if the last mod held this."""
        assert self._last
        return self.snapshot([*self._last.states[:-1], state])

    def baseline(self, state: State) -> Node:
        """The same, for a state with few edits. It leaves what is remembered for `trial` alone."""
        assert self._last
        self._last_baseline = Stacked(
            self.source, [*self._last.stacked.states[:-1], state], self._last_baseline
        )
        return self._plain_overlay.apply(self._last_baseline.edits).node


def _packs_alike(old: State, new: State) -> bool:
    return old.edits is new.edits and old.hashes is new.hashes and old.shapes == new.shapes
