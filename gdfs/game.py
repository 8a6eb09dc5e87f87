"""A source with its mods. The mount, the commands and the Python API all read and write through this."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from gdfs.core.errors import GdfsError, describe
from gdfs.core.names import Parts
from gdfs.mod import presence, release
from gdfs.mod.disk import LOCAL, WORK
from gdfs.mod.folder import ModFolder
from gdfs.mod.journal import acquire, file_lock
from gdfs.mod.manifest import State
from gdfs.mod.opening import open_mod
from gdfs.mod.presence import Presence, User
from gdfs.mod.snapshot import Snapshot
from gdfs.mod.stack import Stacked
from gdfs.mod.store import Mod
from gdfs.mod.transaction import Transaction
from gdfs.overlay.edited import differences
from gdfs.overlay.edits import Caution, Failed
from gdfs.overlay.encoder import Encoder, Meter, no_meter
from gdfs.overlay.overlay import Overlay
from gdfs.tree.node import Node
from gdfs.tree.place import Place

log = logging.getLogger(__name__)

_WRITER_LOCK = *LOCAL, "writer.lock"


class Game:
    """For any thread. Readers take `snapshot`, and never wait for a writer."""

    def __init__(
        self,
        place: Place,
        mods: Sequence[str | os.PathLike[str]] = (),
        *,
        writable: bool = False,
        force: bool = False,
        merge: bool = False,
        mountpoint: Path | None = None,
        meter: Meter = no_meter,
    ) -> None:
        """With `force`, a mod that was made for another release of the game is applied all the same."""
        self.place, self.is_writable = place, writable
        self.encoder = Encoder()
        self.on_change: Callable[[Sequence[Parts]], None] | None = None  # called with the lock held
        self.lock = threading.RLock()  # held for the whole of a change
        self.force, self.merge = force, merge
        self._snapshots: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._trouble: str | None = None  # so that one that lasts is logged once
        self._presence: Presence | None = None
        self._tops = [Path(os.path.realpath(mod)) for mod in mods]
        release.check_apart(place, self._tops)
        if writable:
            self._make_last_mod()
        if mods:
            point, is_writer = str(mountpoint) if mountpoint else None, bool(mountpoint and writable)
            tops = list(map(str, self._tops))
            self._presence = Presence(
                User(os.getpid(), str(place.path), tops, force, merge, point, is_writer)
            )
        try:
            self.mods: list[Mod] = [open_mod(top, layer, place.root) for layer, top in enumerate(self._tops)]
            if mountpoint and writable:
                self._become_the_writer()
            self._new_source()
            self._show(self._applied([mod.state for mod in self.mods], meter))
        except BaseException:
            self.close()
            raise

    def _make_last_mod(self) -> None:
        if not self._tops:
            raise GdfsError(f"{self.place.path}: gdfs never changes a game, so writing needs a mod folder")
        if self._tops[-1].is_file():
            raise GdfsError(f"{self._tops[-1]}: it cannot be written to; give a mod folder after it")
        self._tops[-1].mkdir(parents=True, exist_ok=True)

    @property
    def last_mod(self) -> ModFolder:
        assert isinstance(self.mods[-1], ModFolder)
        return self.mods[-1]

    def _become_the_writer(self) -> None:
        """One mount at a time. A daemon that has just been unmounted is given a moment to go."""
        mod = self.last_mod
        mod.disk.prepare_for_writing()
        self._writer_lock = file_lock(mod.disk.path(_WRITER_LOCK))
        is_free, others = acquire(self._writer_lock, 2), self._others()
        if not is_free or any(user.is_writer and user.mods[-1] == str(mod.top) for user, _ in others):
            raise GdfsError(f"{mod.top}: another gdfs mount is writing to this mod folder; unmount it first")
        alive = {str(user.pid) for user, _ in others}
        with mod.journal.locked() if os.listdir(mod.disk.path(WORK)) else nullcontext():
            for path, _ in mod.disk.walk(WORK):
                if path[-1].partition("-")[0] not in alive:
                    mod.disk.remove(path)

    def close(self) -> None:
        with self.lock:
            if self._presence:
                self._snapshots.clear()
                self._prune()
                self._presence.close()
                self._presence = None
            self.place.source.close()

    def __enter__(self) -> Game:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Reading

    def _new_source(self) -> None:
        source = self.place.root
        self._overlay = Overlay(source, self.encoder, self.merge)
        self._plain_overlay = Overlay(source, self.encoder, self.merge)
        self._last: Snapshot | None = None
        self._last_baseline: Stacked | None = None

    def _applied(self, states: Sequence[State], meter: Meter | None) -> Snapshot:
        """With a `meter`, slow steps are spread over the cores."""
        last, source = self._last, self._overlay.source
        if last and all(a[:3] == b[:3] for a, b in zip(last.states, states, strict=True)):
            self._last = replace(last, states=states)
            return self._last
        earlier = zip(last.states, last.strangers, strict=True) if last else [(State(), [])] * len(states)
        strangers = [
            release.strangers(source, state, *before) for state, before in zip(states, earlier, strict=True)
        ]
        fitting = [
            State() if odd and not self.force else state for state, odd in zip(states, strangers, strict=True)
        ]
        stacked = Stacked(source, fitting, last.stacked if last else None)

        def apply() -> Snapshot:
            root, remarks, siblings, _ = self._overlay.apply(stacked.edits)
            remarks = [*stacked.clashes, *remarks]
            return Snapshot(
                self.place,
                source,
                root,
                remarks,
                siblings,
                self._tops,
                states,
                stacked,
                strangers,
                self.force,
            )

        self._last = self.encoder.on_every_core(apply, meter) if meter else apply()
        return self._last

    def trial(self, state: State) -> Snapshot:
        return self._applied([*self.snapshot.states[:-1], state], None)

    def baseline(self, state: State) -> Node:
        states = [*self.snapshot.stacked.states[:-1], state]
        self._last_baseline = Stacked(self._overlay.source, states, self._last_baseline)
        return self._plain_overlay.apply(self._last_baseline.edits).node

    def _show(self, new: Snapshot, changed: Sequence[Parts] = ()) -> None:
        old: Snapshot = getattr(self, "snapshot", new)
        new.as_of = min((mod.as_of for mod in self.mods), default=0)
        self._snapshots.add(new)
        self.snapshot = new
        if self.on_change and new is not old:
            self.on_change([*changed, *_changes(old, new, bool(changed))])
        if self._presence:
            self._presence.reads_since(self._oldest())

    def _oldest(self) -> int:
        return min((snapshot.as_of for snapshot in self._snapshots), default=1 << 62)

    def catch_up(self) -> Snapshot:
        """With what other gdfs processes have written. Cheap enough for every request."""
        if any(mod.has_news() for mod in self.mods):
            self.refresh()
        return self.snapshot

    def refresh(self, paths: Mapping[Mod, Collection[Parts]] = {}, look_at_source: bool = False) -> None:
        """Also look again at these paths of the mods. A mod that cannot be read stays as it was."""
        with self.lock:
            old, trouble = self.snapshot, None
            changed = self.place.refresh() if look_at_source else []
            if changed:
                self._new_source()
            try:
                for mod in self.mods:
                    mod.refresh(paths.get(mod, ()))
            except (GdfsError, OSError) as error:
                trouble = describe(error)
            states = [mod.state for mod in self.mods]
            try:
                self._show(
                    self._applied(states, no_meter) if states != old.states or not self._last else old,
                    changed,
                )
            except (GdfsError, OSError) as error:
                trouble = describe(error)
            if (trouble := trouble or self.snapshot.refusal) and trouble != self._trouble:
                log.error("%s", trouble)
            self._trouble = trouble
            _log_news(old, self.snapshot)
            if look_at_source:
                self._prune()

    # Writing

    @contextmanager
    def edit(self) -> Iterator[Transaction]:
        """All of its steps are kept, or none."""
        mod = self.last_mod
        with self.lock:
            self.catch_up()
            change = Transaction(self, mod, self.snapshot)
            try:
                yield change
                if change.outcome().state == mod.state and not (change.kept or mod.has_news()):
                    return
                if not os.path.isdir(mod.disk.path(WORK)):
                    mod.disk.prepare_for_writing()
                with mod.journal.locked():
                    mod.refresh([] if mod.is_as_read() else [()])
                    if mod.state != self.snapshot.state:
                        self.refresh()
                        change.replay(self.snapshot)
                    new = change.outcome()
                    change.set_aside = mod.commit(new.state, change.replaced, change.kept)
                self._show(new)
            finally:
                change.close()
            followers = [user.mountpoint for user, _ in self._prune() if user.mountpoint]
        for mountpoint in followers:
            presence.tell(mountpoint)

    def _others(self) -> list[tuple[User, int]]:
        return self._presence.others(self._tops[-1]) if self._presence else []

    def _prune(self) -> list[tuple[User, int]]:
        if not (self.is_writable and hasattr(self, "mods")):
            return []
        others = self._others()
        self.last_mod.prune(min([self._oldest(), *(since for _, since in others)]))
        return others


def _changes(old: Snapshot, new: Snapshot, has_source_changed: bool) -> Iterator[Parts]:
    if not has_source_changed:
        yield from differences(old.root, new.root)
    elif old.stacked.edits or new.stacked.edits:
        yield ()
    before, after = old.state, new.state
    for one, other in (before, after), (after, before):
        yield from (file.path for file in one.scratch.lacking(other.scratch))
        yield from (note.path for note in one.notes.lacking(other.notes))


def _log_news(old: Snapshot, new: Snapshot) -> None:
    known = set(old.remarks) if new.remarks is not old.remarks else None
    for remark in new.remarks if known is not None else ():
        if isinstance(remark, Failed | Caution) and known is not None and remark not in known:
            log.log(logging.ERROR if isinstance(remark, Failed) else logging.WARNING, "%s", remark.text)
