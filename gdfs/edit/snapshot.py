"""The modded game at one moment, and making it from the states of its mods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.computed import Lazy
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.edit import release
from gdfs.edit.stack import Stack
from gdfs.mod.state import State
from gdfs.overlay.apply import Overlay, packed
from gdfs.overlay.diagnostics import Diagnostic, Failed
from gdfs.overlay.encode_cache import Encoder, Meter, no_meter
from gdfs.overlay.file import Applied
from gdfs.tree.location import Location
from gdfs.tree.node import Node, SingleFileRoot


@dataclass(eq=False)
class Snapshot:
    """The modded game at one moment. It is read with no lock, and keeps the mods' files alive."""

    location: Location
    source: Node  # the root without edits
    root: Node
    mods: Sequence[Path]
    states: Sequence[State]
    stack: Stack
    release_mismatches: Sequence[list[Parts]]  # for each mod, where it was made for another release
    force: bool
    refusal: str | None  # why a mod is not applied at all
    early_diagnostics: Sequence[Diagnostic]  # those that are known before every container is packed
    _packed: Lazy[Applied]
    as_of: Sequence[int] = ()  # for each mod, a time at which its state was this one

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        """What became of the edits. To know that, every container is packed."""
        return self._packed.get().diagnostics

    @property
    def others(self) -> Mapping[str, Blob]:
        """The files beside the source that must change with it."""
        return self._packed.get().others

    @property
    def state(self) -> State:
        """The state of the last mod, which takes the writes."""
        return self.states[-1] if self.states else State()

    @property
    def original(self) -> Node:
        """What the source's path names. Unless that is a folder or a container, the root stands around it."""
        return self.source if self.is_folder else next(iter(self.source.entries().values()))

    @property
    def node(self) -> Node:
        """What the source's path names, with its edits."""
        return self.root if self.is_folder else next(iter(self.root.entries().values()))

    @property
    def is_folder(self) -> bool:
        return not isinstance(self.source, SingleFileRoot)

    @property
    def failures(self) -> list[str]:
        return list(dict.fromkeys(found.text for found in self.diagnostics if isinstance(found, Failed)))

    def check(self) -> None:
        """Raise unless every edit is applied."""
        if causes := [self.refusal] if self.refusal else self.failures:
            more = f" (and {len(causes) - 1} more; gdfs status lists them)" if len(causes) > 1 else ""
            raise GdfsError(causes[0] + more)


class SnapshotMaker:
    """Makes each snapshot of one source at the cost of what differs from the last. It is for one thread."""

    def __init__(
        self, location: Location, mods: Sequence[Path], encoder: Encoder, force: bool, merge: bool
    ) -> None:
        self._location, self._mods, self._force, self.encoder = location, mods, force, encoder
        self._source = location.root
        new_overlay = partial(Overlay, self._source, encoder, merge, has_layers=len(mods) > 1)
        self._overlay, self._baseline_overlay = new_overlay(), new_overlay()
        self._last: Snapshot | None = None
        self._last_baseline: Stack | None = None

    def snapshot(self, states: Sequence[State], meter: Meter | None = None) -> Snapshot:
        """Return the game with mods in these states. With a `meter`, slow steps use every core."""
        last, source = self._last, self._source
        if last and all(map(_packs_alike, last.states, states)):
            self._last = replace(last, states=states)
            return self._last
        earlier = (
            zip(last.states, last.release_mismatches, strict=True) if last else [(State(), [])] * len(states)
        )
        mismatches = [release.mismatches(source, new, *old) for new, old in zip(states, earlier, strict=True)]
        refusals = list(map(self._refusal, self._mods, states, mismatches))
        fitting = [State() if refusal else state for state, refusal in zip(states, refusals, strict=True)]
        stack = Stack(source, fitting, last.stack if last else None)
        apply = partial(self._overlay.apply_lazily, stack.edits)
        applied = self.encoder.on_every_core(apply, meter) if meter else apply()
        if stack.diagnostics:
            applied = applied._replace(diagnostics=[*stack.diagnostics, *applied.diagnostics])
        self._last = Snapshot(
            location=self._location,
            source=source,
            root=applied.node,
            mods=self._mods,
            states=states,
            stack=stack,
            release_mismatches=mismatches,
            force=self._force,
            refusal=next(filter(None, refusals), None),
            early_diagnostics=applied.diagnostics,
            _packed=Lazy(partial(self._pack, applied, states, meter or no_meter)),
        )
        return self._last

    def _refusal(self, top: Path, state: State, mismatches: list[Parts]) -> str | None:
        if mismatches and not self._force and (lack := release.plugin_refusal(top, state)):
            return lack
        if release.is_for_another_root(self._source, state, mismatches):
            return release.does_nothing(self._location, top)
        return release.refusal(top, mismatches) if mismatches and not self._force else None

    def _pack(self, applied: Applied, states: Sequence[State], meter: Meter) -> Applied:
        applied = self.encoder.on_every_core(partial(packed, self._source, applied), meter)
        errors: list[Diagnostic] = []
        for layer, (top, state) in enumerate(zip(self._mods, states, strict=True)):
            errors += release.unmatched_errors(self._location, top, state, layer, applied.diagnostics)
        return applied._replace(diagnostics=[*applied.diagnostics, *errors])

    def with_last(self, state: State) -> Snapshot:
        """Return the game as it would be if the last mod held this."""
        assert self._last
        return self.snapshot([*self._last.states[:-1], state])

    def baseline(self, state: State) -> Node:
        """Return the root of the same, for a state with few edits. It has a memory of its own."""
        assert self._last
        states = [*self._last.stack.states[:-1], state]
        self._last_baseline = Stack(self._source, states, self._last_baseline)
        return self._baseline_overlay.apply_lazily(self._last_baseline.edits).node


def _packs_alike(old: State, new: State) -> bool:
    return old.edits is new.edits and old.hashes is new.hashes and old.shapes == new.shapes
