"""A source with its mods. The mount, the commands and the Python API all read and write through this."""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from gdfs.core.errors import GdfsError, describe
from gdfs.core.file_lock import FileLock
from gdfs.core.names import Parts
from gdfs.edit import release
from gdfs.edit.snapshot import Snapshot, SnapshotMaker
from gdfs.edit.transaction import Transaction
from gdfs.mod import readers
from gdfs.mod.files import LOCAL, WORK
from gdfs.mod.folder import ModFolder
from gdfs.mod.opening import open_mod
from gdfs.mod.readers import Presence, User
from gdfs.mod.scan import inner_folder
from gdfs.mod.state import Mod, State
from gdfs.overlay.diagnostics import Caution, Failed
from gdfs.overlay.encode_cache import Encoder, Meter, no_meter
from gdfs.overlay.nodes import changed_paths
from gdfs.tree.location import Location

log = logging.getLogger(__name__)

_WRITER_LOCK = *LOCAL, "writer.lock"


class Game:
    """A source with its mods, for any thread. Readers take `snapshot`, and never wait for a writer."""

    def __init__(
        self,
        location: Location,
        mods: Sequence[str | os.PathLike[str]] = (),
        *,
        writable: bool = False,
        force: bool = False,
        merge: bool = True,
        allow_broken: bool = False,
        mountpoint: Path | None = None,
        meter: Meter = no_meter,
    ) -> None:
        """With `force`, a mod that was made for another release of the game is applied all the same."""
        self.location, self.is_writable = location, writable
        self.encoder = Encoder()
        self.on_change: Callable[[Sequence[Parts]], None] | None = None  # called with the lock held
        self.lock = threading.RLock()  # held for the whole of a change
        self.force, self.merge, self.allow_broken = force, merge, allow_broken
        self._snapshots: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._trouble: str | None = None  # so that one that lasts is logged once
        self._unshown: list[Parts] = []  # changes of the source, until a snapshot has them
        self._presence: Presence | None = None
        self._tops = [Path(os.path.realpath(mod)) for mod in mods]
        self.mods: list[Mod] = []
        release.check_apart(location, self._tops)
        self._tops = [inner_folder(top, location.root) for top in self._tops]
        if writable:
            self._make_last_mod()
        if mods:
            who = os.getpid(), str(location.path), list(map(str, self._tops)), force, merge
            point = str(mountpoint) if mountpoint else None
            self._presence = Presence(User(*who, point, writable and bool(point), allow_broken))
        try:
            self.mods = [open_mod(top, layer, location.root) for layer, top in enumerate(self._tops)]
            if mountpoint and writable:
                self._become_the_writer()
            self._maker = self.new_maker()
            self.snapshot = self._maker.snapshot([mod.state for mod in self.mods], meter)
            self._show(self.snapshot)
            self._announce()
        except BaseException:
            self.close()
            raise

    def _make_last_mod(self) -> None:
        if not self._tops:
            raise GdfsError(f"{self.location.path}: gdfs never changes a game, so writing needs a mod folder")
        if self._tops[-1].is_file():
            raise GdfsError(f"{self._tops[-1]}: it cannot be written to; give a mod folder after it")
        self._tops[-1].mkdir(parents=True, exist_ok=True)

    @property
    def last_mod(self) -> ModFolder:
        assert isinstance(self.mods[-1], ModFolder)
        return self.mods[-1]

    def _become_the_writer(self) -> None:
        """Be the one mount that writes to the mod. One that has just been unmounted gets a moment to go."""
        mod = self.last_mod
        mod.disk.prepare_for_writing()
        self._writer_lock = FileLock(mod.disk.path(_WRITER_LOCK))
        is_free, others = self._writer_lock.acquire(2), self._others()
        if not is_free or any(user.is_writer and user.mods[-1] == str(mod.top) for user in others):
            raise GdfsError(f"{mod.top}: another gdfs mount is writing to this mod folder; unmount it first")
        alive = {str(user.pid) for user in others}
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
            self.location.source.close()

    def __enter__(self) -> Game:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Reading

    def snapshot_of(self, layers: Collection[int]) -> Snapshot:
        """Return the game as it would be with only these of its mods, numbered from 0."""
        states = [state if layer in layers else State() for layer, state in enumerate(self.snapshot.states)]
        return self.new_maker().snapshot(states, no_meter)

    def new_maker(self) -> SnapshotMaker:
        """Return a maker of snapshots with this game's options, and a memory of its own."""
        return SnapshotMaker(self.location, self._tops, self.encoder, self.force, self.merge)

    def _show(self, new: Snapshot, of_the_source: Sequence[Parts] = ()) -> None:
        new.as_of = [mod.as_of for mod in self.mods]
        self._snapshots.add(new)
        old, self.snapshot = self.snapshot, new
        if self.on_change and new is not old:
            self.on_change([*of_the_source, *_changes(old, new, bool(of_the_source))])

    def _announce(self) -> None:
        """Tell other writers which states are still read. They take it that any later one is."""
        if self._presence:
            self._presence.announce([snapshot.as_of for snapshot in self._snapshots])

    def catch_up(self) -> Snapshot:
        """Return the snapshot, first reloading any mod that another process has changed. It is cheap."""
        if any(mod.has_news() for mod in self.mods):
            self.refresh()
        return self.snapshot

    def refresh(self, paths: Mapping[Mod, Collection[Parts]] = {}, look_at_source: bool = False) -> None:
        """Reload what has changed, and these paths. A mod that cannot be read stays as it was."""
        with self.lock:
            old, trouble = self.snapshot, None
            if changed := self.location.refresh() if look_at_source else []:
                self._maker = self.new_maker()
                self._unshown += changed
            for mod in self.mods:
                try:
                    mod.refresh(paths.get(mod, ()))
                except (GdfsError, OSError) as error:
                    trouble = describe(error)
            states = [mod.state for mod in self.mods]
            try:
                is_news = self._unshown or states != old.states
                self._show(self._maker.snapshot(states, no_meter) if is_news else old, self._unshown)
                self._unshown = []
            except (GdfsError, OSError) as error:
                trouble = describe(error)
            if (trouble := trouble or self.snapshot.refusal) and trouble != self._trouble:
                log.error("%s", trouble)
            self._trouble = trouble
            self._announce()
            _log_news(old, self.snapshot)
            if look_at_source:
                self._prune()

    def _current(self) -> Snapshot:
        """Return an up-to-date snapshot, or raise if a mod cannot be read."""
        if self._is_behind():
            self.refresh()
        if self._is_behind():
            raise GdfsError(self._trouble)
        return self.snapshot

    def _is_behind(self) -> bool:
        return bool(self._unshown) or [mod.state for mod in self.mods] != self.snapshot.states

    # Writing

    @contextmanager
    def edit(self) -> Iterator[Transaction]:
        """Yield a transaction, and commit it when the block ends: all of its steps are kept, or none."""
        mod = self.last_mod
        with self.lock:
            self.catch_up()
            start = self._current()
            change = Transaction(self._maker, mod, start)
            try:
                yield change
                if change.outcome().state == mod.state and not (change.kept or mod.has_news()):
                    return
                if not os.path.isdir(mod.disk.path(WORK)):
                    mod.disk.prepare_for_writing()
                with mod.journal.locked():
                    mod.refresh([] if mod.is_as_read() else [()])
                    if (latest := self._current()) is not start:
                        change.replay(self._maker, latest)
                    new = change.outcome()
                    change.set_aside = mod.commit(new.state, change.replaced, change.kept)
                self._show(new)
            finally:
                change.close()
            followers = [user.mountpoint for user in self._prune() if user.mountpoint]
        for mountpoint in followers:
            readers.tell(mountpoint)

    def _others(self) -> list[User]:
        return self._presence.others(self._tops[-1]) if self._presence else []

    def _prune(self) -> list[User]:
        """Delete the replaced files that nobody reads, and return the other users of the last mod."""
        if not (self.is_writable and self.mods):
            return []
        others = self._others()
        top = str(self._tops[-1])
        theirs = [[times[user.mods.index(top)] for times in user.snapshots] or [0] for user in others]
        held = [snapshot.as_of[-1] for snapshot in self._snapshots] + [at for times in theirs for at in times]
        # Another process may be reading any state after its latest just now.
        self.last_mod.prune(held, since=min(map(max, theirs), default=time.time_ns()))
        return others


def _changes(old: Snapshot, new: Snapshot, has_source_changed: bool) -> Iterator[Parts]:
    if not has_source_changed:
        yield from changed_paths(old.root, new.root)
    elif old.stack.edits or new.stack.edits:
        yield ()
    before, after = old.state, new.state
    for one, other in (before, after), (after, before):
        yield from (file.path for file in one.scratch.lacking(other.scratch))
        yield from (note.path for note in one.notes.lacking(other.notes))


def _log_news(old: Snapshot, new: Snapshot) -> None:
    if new.early_diagnostics is old.early_diagnostics:
        return
    known = set(old.early_diagnostics)
    for diagnostic in new.early_diagnostics:
        if isinstance(diagnostic, Failed | Caution) and diagnostic not in known:
            log.log(
                logging.ERROR if isinstance(diagnostic, Failed) else logging.WARNING, "%s", diagnostic.text
            )
