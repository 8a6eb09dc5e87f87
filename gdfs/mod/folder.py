"""A mod folder: following what others do to it, and taking it from one state to the next."""

from __future__ import annotations

import errno
import json
import os
import stat
import time
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.limits import MIB
from gdfs.core.names import Parts
from gdfs.core.trie import Trie
from gdfs.mod import manifest
from gdfs.mod.disk import (
    LOCAL,
    NOT_EDITS,
    OLD,
    SCRATCH,
    SET_ASIDE,
    WORK,
    Disk,
    ModFile,
    Move,
    is_folder,
    stamp,
)
from gdfs.mod.journal import Journal, Plan
from gdfs.mod.ledger import Log, Record, lines_for, parse, stamp_of
from gdfs.mod.manifest import State
from gdfs.mod.store import Mod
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
        self._pruned_to = 0
        self.refresh([()])

    def has_news(self) -> bool:
        return self._feed.has_changed()

    def is_as_read(self) -> bool:
        """False if its own records have changed some other way, as by git."""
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
            try:
                self.state = self._with_records(
                    self._with_files(self.state, [*paths, *self._paths_in_feed()])
                )
            except BaseException:
                self._feed.forget()
                self._manifest_stamp = object()
                raise
        self.as_of = started
        if not is_shared and self.has_news():
            self.refresh()

    def _paths_in_feed(self) -> list[Parts]:
        if not self.has_news():
            return []
        lines, follows = self._feed.news()
        with suppress(ValueError, TypeError):
            paths = [tuple(path) for line in lines.splitlines() for path in json.loads(line)]
            if follows and all(names.is_plain(name) for path in paths for name in path):
                return paths
        return [()]

    def _with_files(self, state: State, paths: Collection[Parts]) -> State:
        tops = {()} if () in paths else {self._highest_non_folder(path) for path in paths}
        tops = {top for top in tops if not any(top[:depth] in tops for depth in range(len(top)))}
        links = {link for link in state.links if not any(names.is_within(link, top) for top in tops)}
        of_edits = [top for top in tops if not top or top[0].lower() not in NOT_EDITS]
        of_scratch = [
            top[len(SCRATCH) :] for top in tops if names.is_within(top[: len(SCRATCH)], SCRATCH[: len(top)])
        ]
        edits = self._looked_at(state.edits, (), of_edits, links)
        return state._replace(
            edits=edits,
            scratch=self._looked_at(state.scratch, SCRATCH, of_scratch, set()),
            links=frozenset(links),
        )

    def _highest_non_folder(self, path: Parts) -> Parts:
        """So that no link on the way is followed."""
        for depth in range(1, len(path)):
            with suppress(OSError):
                if is_folder(os.lstat(self.disk.path(path[:depth]))):
                    continue
            return path[:depth]
        return path

    def _looked_at(
        self, known: Trie[Edit], folder: Parts, tops: Iterable[Parts], links: set[Parts]
    ) -> Trie[Edit]:
        gone: list[Edit] = []
        come = []
        for top in tops:
            before = {edit.path: edit for edit in known.at(top)}
            for location, status in self.disk.walk((*folder, *top)):
                old = before.get(path := location[len(folder) :])
                if not stat.S_ISREG(status.st_mode):
                    links.add(path)
                elif old and file_of(old).matches(status) and not file_of(old).has_failed:
                    del before[path]
                else:
                    come.append(
                        Edit(path, ModFile(self.disk, location, status).data, status.st_mtime_ns, self.layer)
                    )
            gone += before.values()
        return known.changed(gone, come)

    def _with_records(self, state: State) -> State:
        disk, where = self.disk, self.disk.path(manifest.MANIFEST)
        if (seen := self._stamps()) != self._manifest_stamp:
            stored = disk.read_json(manifest.MANIFEST)
            self._version = manifest.version_of(stored, where) if seen[0] else None
            hashes = manifest.hashes_of_version_1(stored, where) if self._version == 1 else []
            old_notes = disk.read_json(manifest.NOTES_1) if self._version != manifest.VERSION else None
            notes = manifest.notes_of_version_1(old_notes or {}, disk.path(manifest.NOTES_1))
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
        if self._notes.has_changed() and not (seen[1] and self._version != manifest.VERSION):
            records, follows = _news_of(self._notes)
            state = state._replace(notes=manifest.updated(state.notes if follows else Trie(), records))
        return state

    def commit(self, new: State, replaced: Collection[Edit] = (), kept: Sequence[Move] = ()) -> list[Move]:
        """Hold the journal's lock. Gives the edits set aside: all that go, but those a save `replaced`.

        `kept` are drafts and scratch files that become no edit, and where to keep them.
        """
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
        old, disk = self.state, self.disk
        self._migrate()
        arriving = {file_of(edit): edit.path for edit in old.edits.lacking(new.edits)}
        arriving |= {file_of(edit): (*SCRATCH, *edit.path) for edit in old.scratch.lacking(new.scratch)}
        leave, set_aside, aside = (
            [],
            [move for move in kept if not names.is_within(move[0], WORK)],
            (*SET_ASIDE, stamp()),
        )
        arrive, taken = [move for move in kept if move not in set_aside], {source for source, _ in kept}
        for file, target in arriving.items():
            source = file.location
            if not names.is_within(source, WORK):
                leave.append((source, source := disk.new_name()))
            arrive.append((source, target))
        for edit in *new.edits.lacking(old.edits), *new.scratch.lacking(old.scratch):
            if (
                (file := file_of(edit)) in arriving
                or file.location in taken
                or not os.path.lexists(file.path)
            ):
                continue
            if edit in replaced or names.is_within(file.location, SCRATCH):
                retired = *OLD, f"{time.time_ns()}-{file.signature}"
                if not (
                    len(arrive) == 1 and arrive[0][1] == file.location and self._link(file.location, retired)
                ):
                    leave.append((file.location, retired))
            else:
                set_aside.append((file.location, (*aside, *edit.path)))
        leave += set_aside

        shapes = [] if new.shapes is old.shapes else _lacking(old.shapes, new.shapes)
        unshaped = [] if new.shapes is old.shapes else _lacking(new.shapes, old.shapes)
        lines = {
            "edits": lines_for(
                [*new.hashes.lacking(old.hashes), *unshaped], [*old.hashes.lacking(new.hashes), *shapes]
            ),
            "notes": lines_for(new.notes.lacking(old.notes), old.notes.lacking(new.notes)),
        }
        touched = [path for move in (*leave, *arrive) for path in move if _is_watched(path)]
        self._feed.append(json.dumps(touched).encode() + b"\n")
        is_simple = not (leave or shapes or unshaped) and len(arrive) < 2
        self.journal.carry_out(
            Plan(leave, arrive, {name: text for name, text in lines.items() if text}), is_simple
        )
        for file, target in arriving.items():
            file.moved_to(target)
        self.state, self.as_of = new, time.time_ns()
        with suppress(OSError):  # the commit stands
            self._compact()
        return set_aside

    def _link(self, path: Parts, retired: Parts) -> bool:
        """A second name lets one rename replace a file that others still read, and that needs no journal."""
        if os.name != "posix":
            return False
        self.disk.check_parents(retired, make=True)
        with suppress(OSError):
            os.link(self.disk.path(path), self.disk.path(retired), follow_symlinks=False)
            return True
        return False

    def _migrate(self) -> None:
        """The manifest goes last: until it says 2, the files before it are not read."""
        if self._version == manifest.VERSION and os.path.exists(self.disk.path(manifest.MANIFEST)):
            return
        state, disk = self.state, self.disk
        disk.prepare_for_writing()
        self._feed.append(b"[]\n")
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
                live = lines_for((), [record for some in records for record in some])
                if 2 * len(live) < len(log.seen):
                    log.replace(live)
                self._compact_at[log] = max(_MIN_TO_COMPACT, 2 * len(log.seen))

    def prune(self, horizon: int) -> None:
        """Delete the versions that were replaced before any reader's state."""
        if horizon != self._pruned_to:
            self._pruned_to = horizon
            with suppress(OSError, GdfsError):
                self.disk.check_parents((*OLD, ""))
                for name in os.listdir(self.disk.path(OLD)):
                    if not (when := name.partition("-")[0]).isdecimal() or int(when) < horizon:
                        os.unlink(self.disk.path((*OLD, name)))


def file_of(edit: Edit) -> ModFile:
    assert isinstance(edit.data.source, ModFile)
    return edit.data.source


def _news_of(log: Log) -> tuple[list[Record], bool]:
    lines, follows = log.news()
    return list(parse(lines, log.where, 1 + log.seen.count(b"\n", 0, len(log.seen) - len(lines)))), follows


def _lacking(old: Sequence[Record], new: Sequence[Record]) -> list[Record]:
    known = set(old)
    return [record for record in new if record not in known]


def _is_watched(path: Parts) -> bool:
    return path[0] != names.STATE or names.is_within(path, SCRATCH)
