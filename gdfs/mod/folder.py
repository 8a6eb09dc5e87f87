"""A mod folder: following what others do to it, and taking it from one state to the next."""

from __future__ import annotations

import errno
import json
import os
import time
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.core.limits import MIB
from gdfs.core.names import Parts
from gdfs.core.trie import Trie
from gdfs.mod import state as manifest
from gdfs.mod import version1
from gdfs.mod.files import LOCAL, OLD, SCRATCH, WORK, Disk, Move, stamp
from gdfs.mod.journal import Journal, Planner
from gdfs.mod.ledger import Log, Record, lines_for, parse, stamp_of
from gdfs.mod.scan import rescanned
from gdfs.mod.state import Mod, State
from gdfs.overlay.edits import Edit

NO_ROOM = errno.ENOSPC, errno.EDQUOT

_FEED = *LOCAL, "changes.jsonl"  # the paths that each commit touched, for other processes to look at
_MAX_FEED = MIB // 4
_MIN_TO_COMPACT = 64 * 1024


class ModFolder(Mod):
    def __init__(self, top: Path, layer: int) -> None:
        super().__init__(top, layer)
        self.disk = disk = Disk(top)
        self._feed, self._ledger, self._notes = (
            Log(disk, p) for p in (_FEED, manifest.LEDGER, manifest.NOTES)
        )
        self.journal = Journal(disk, {"edits": self._ledger, "notes": self._notes})
        self._version: int | None = None  # with no manifest
        self._manifest_stamp: Hashable = object()
        self._compact_at = {self._ledger: _MIN_TO_COMPACT, self._notes: _MIN_TO_COMPACT}
        self._inode: int | None = None
        self._unsynced: set[Parts] = set()  # the files that have arrived since the last `sync`
        self.refresh([()])

    def has_news(self) -> bool:
        return self._feed.has_changed() or self._inode_now() != self._inode

    def _inode_now(self) -> int | None:
        """Return what tells the folder from another that has been moved into its place."""
        with suppress(OSError):
            return os.stat(self.top).st_ino
        return self._inode

    def is_as_read(self) -> bool:
        """Return False if its records have changed other than through gdfs, as by git."""
        is_replaced = self._stamps() != self._manifest_stamp
        return not (
            is_replaced or (self._version != 1 and self._ledger.has_changed() and not self.has_news())
        )

    def _stamps(self) -> tuple[Hashable, Hashable]:
        return stamp_of(self.disk.path(manifest.MANIFEST)), stamp_of(self.disk.path(manifest.NOTES_1))

    def refresh(self, paths: Collection[Parts] = ()) -> None:
        started = time.time_ns()
        if not (paths or self.has_news()):
            self.as_of = started
            return
        # A mod that no gdfs of today has written to is read with no lock, which would touch it.
        is_shared = os.path.exists(self._feed.where) or self.journal.is_unfinished()
        with self.journal.locked() if is_shared else nullcontext():
            started = time.time_ns()
            with self._or_else_read_again():
                if (inode := self._inode_now()) != self._inode:
                    paths, self._manifest_stamp = [()], object()
                state = rescanned(self.disk, self.layer, self.state, [*paths, *self._paths_in_feed()])
                self.state, self._inode = self._with_records(state), inode
        self.as_of = started
        if not is_shared and self.has_news():
            self.refresh()

    def _paths_in_feed(self) -> list[Parts]:
        if not self._feed.has_changed():
            return []
        lines, follows = self._feed.news()
        with suppress(ValueError, TypeError):
            paths = [tuple(path) for line in lines.splitlines() for path in json.loads(line)]
            if follows and all(names.is_plain(name) for path in paths for name in path):
                return paths
        return [()]

    def _with_records(self, state: State) -> State:
        disk, where = self.disk, self.disk.path(manifest.MANIFEST)
        if (seen := self._stamps()) != self._manifest_stamp:
            stored = disk.read_json(manifest.MANIFEST)
            self._version = manifest.version_of(stored, where) if seen[0] else None
            hashes = version1.hashes(stored, where) if self._version == 1 else []
            old_notes = disk.read_json(manifest.NOTES_1) if self._version in (None, 1) else None
            notes = version1.notes(old_notes or {}, disk.path(manifest.NOTES_1))
            state = state._replace(
                hashes=Trie[Record]().changed((), hashes), shapes=(), notes=Trie[Record]().changed((), notes)
            )
            self._ledger.forget()
            self._notes.forget()
            self._manifest_stamp = seen
        if self._version != 1 and self._ledger.has_changed():
            records, follows = _news_of(self._ledger)
            state = (state if follows else state._replace(hashes=Trie(), shapes=())).with_ledger(
                records, self._ledger.where
            )
        if self._notes.has_changed() and not (seen[1] and self._version in (None, 1)):
            records, follows = _news_of(self._notes)
            state = state._replace(notes=manifest.updated(state.notes if follows else Trie(), records))
        return state

    def commit(self, new: State, replaced: Collection[Edit] = (), kept: Sequence[Move] = ()) -> list[Move]:
        """Store a new state, with the journal's lock held, and return the files that were set aside."""
        try:
            return self._commit(new, replaced, kept)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
        self.disk.free_reserve()
        try:
            return self._commit(new, replaced, kept)
        finally:
            self.disk.reserve_room()

    def _commit(self, new: State, replaced: Collection[Edit], kept: Sequence[Move]) -> list[Move]:
        self._migrate()
        moves = Planner(self.disk, self.state, new, replaced, kept)
        plan, is_simple = moves.plan()
        touched = [path for move in (*plan.leave, *plan.arrive) for path in move if _is_watched(path)]
        if moves.going or not is_simple:  # a power cut may cost a save, but never what that replaces
            for file in moves.arriving:
                self.disk.sync(file.location)
        self._unsynced.update(moves.arriving.values())
        with self._or_else_read_again():
            self._feed.append(json.dumps(touched).encode() + b"\n")
            self.journal.carry_out(plan, is_simple)
            for file, target in moves.arriving.items():
                file.moved_to(target)
                file.note_ctime()
            self.state, self.as_of = new, time.time_ns()
        with suppress(OSError):  # the commit stands
            self._compact()
        return moves.set_aside

    def sync(self) -> None:
        """Make every save so far outlast a power cut."""
        files = *self._unsynced, manifest.LEDGER, manifest.NOTES
        for path in {file[:depth] for file in files for depth in range(len(file) + 1)}:
            self.disk.sync(path)
        self._unsynced.clear()

    @contextmanager
    def _or_else_read_again(self) -> Iterator[None]:
        """Have the next refresh read everything again if the block is cut short."""
        try:
            yield
        except BaseException:
            self._feed.forget()
            self._manifest_stamp = object()
            raise

    def _migrate(self) -> None:
        """Bring the mod to today's format. Until the manifest, which goes last, the old records hold."""
        if self._version == manifest.VERSION and os.path.exists(self.disk.path(manifest.MANIFEST)):
            return
        state, disk = self.state, self.disk
        disk.prepare_for_writing()
        self._feed.append(b"[]\n")
        if self._version != 2:  # whose lines are today's already
            self._ledger.replace(lines_for((), [*state.hashes, *state.shapes]))
            self._notes.replace(lines_for((), state.notes))
        disk.write(manifest.ATTRIBUTES, manifest.ATTRIBUTES_TEXT)
        disk.write(manifest.MANIFEST, manifest.MANIFEST_TEXT)
        disk.remove(manifest.NOTES_1)
        self._version, self._manifest_stamp = manifest.VERSION, self._stamps()

    def _compact(self) -> None:
        if len(self._feed.seen) > _MAX_FEED:
            self._feed.replace(json.dumps([[*WORK, stamp()]]).encode() + b"\n")  # unlike any start before it
        state = self.state
        for log, records in (self._ledger, (state.hashes, state.shapes)), (self._notes, (state.notes,)):
            if len(log.seen) > self._compact_at[log] and not log.has_changed():
                live = [record for some in records for record in some]
                if 2 * len(live) < log.seen.count(b"\n"):
                    log.replace(lines_for((), live))
                self._compact_at[log] = max(_MIN_TO_COMPACT, 2 * len(log.seen))

    def prune(self, held: Collection[int], since: int) -> None:
        """Delete the replaced files that were in no state at the times `held`, nor in any `since`."""
        with suppress(OSError, GdfsError):
            self.disk.check_parents((*OLD, ""))
            for name in os.listdir(self.disk.path(OLD)):
                replaced, written, *_ = (
                    int(part) if part.isdecimal() else 0 for part in f"{name}-".split("-")
                )
                written *= written < replaced  # a file from elsewhere may have any time
                if replaced < since and not any(written <= moment <= replaced for moment in held):
                    HostFile.let_all_close()  # a descriptor kept for reuse would keep its bytes
                    os.unlink(self.disk.path((*OLD, name)))


def _news_of(log: Log) -> tuple[list[Record], bool]:
    lines, follows = log.news()
    return list(parse(lines, log.where, 1 + log.seen.count(b"\n", 0, len(log.seen) - len(lines)))), follows


def _is_watched(path: Parts) -> bool:
    return path[0] != names.STATE or names.is_within(path, SCRATCH)
