"""Changing several of a mod folder's files together, wherever the process dies."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.file_lock import FileLock
from gdfs.core.names import Parts, is_within
from gdfs.mod.files import LOCAL, OLD, SCRATCH, SET_ASIDE, WORK, Disk, ModFile, Move, file_of, stamp
from gdfs.mod.ledger import Log, Record, lines_for
from gdfs.mod.state import State, path_of_file

_LEAVING, _ARRIVING, _LOCK = ((*LOCAL, name) for name in ("journal.json", "journal-2.json", "commit.lock"))


class Plan(NamedTuple):
    leave: Sequence[Move]  # to names that are free
    arrive: Sequence[Move]  # from `work`, once all have left
    lines: Mapping[str, bytes]  # for each log. Appending them twice does no harm


class Planner:
    """Works out which files must move, and which lines be appended, for a mod to have a new state.

    Edits that go are set aside, but for those that a save `replaced`, which stay only while they are read.
    `kept` are drafts and scratch files that become no edit, and where to keep them.
    """

    def __init__(
        self, disk: Disk, old: State, new: State, replaced: Collection[object], kept: Sequence[Move]
    ) -> None:
        self._disk, self._old, self._new = disk, old, new
        self.arriving = {file_of(edit): path_of_file(edit) for edit in old.edits.lacking(new.edits)}
        self.arriving |= {file_of(edit): (*SCRATCH, *edit.path) for edit in old.scratch.lacking(new.scratch)}
        self.set_aside = [move for move in kept if not is_within(move[0], WORK)]
        self._arrive = [move for move in kept if is_within(move[0], WORK)]
        self._leave: list[Move] = []
        for file, target in self.arriving.items():
            self._bring(file.location, target)
        aside, taken = (*SET_ASIDE, stamp()), {source for source, _ in kept}
        self.going = [*new.edits.lacking(old.edits), *new.scratch.lacking(old.scratch)]
        for edit in self.going:
            file = file_of(edit)
            if file in self.arriving or file.location in taken or not os.path.lexists(file.path):
                continue
            taken.add(file.location)
            if is_within(file.location, SCRATCH) or (
                edit in replaced and file.is_untouched(os.lstat(file.path))
            ):
                self._retire(file)
            else:
                self.set_aside.append((file.location, (*aside, *path_of_file(edit))))
        taken.update(file.location for file in self.arriving)
        for target in self.arriving.values():  # a file that was put there by hand just now is not lost either
            if (
                target not in taken
                and os.path.isfile(disk.path(target))
                and not self._is_among(target, taken)
            ):
                self.set_aside.append((target, (*aside, *target)))

    def _is_among(self, path: Parts, others: Collection[Parts]) -> bool:
        """Return whether `path` is another spelling of one of these, on a disk that ignores letter case."""
        alike = (self._disk.path(other) for other in others if names.folded(other) == names.folded(path))
        return any(os.path.isfile(file) and os.path.samefile(file, self._disk.path(path)) for file in alike)

    def _bring(self, source: Parts, target: Parts) -> None:
        """Move a file by way of `work`, since its target may be another's source, or lie inside its own."""
        if not is_within(source, WORK):
            self._leave.append((source, source := self._disk.new_name()))
        self._arrive.append((source, target))

    def _retire(self, file: ModFile) -> None:
        """Keep a replaced file for its readers. With a second name, a rename needs no journal."""
        retired = *OLD, f"{time.time_ns()}-{max(0, file.mtime)}-{file.signature}"
        if os.name == "posix" and [target for _, target in self._arrive] == [file.location]:
            self._disk.check_parents(retired, make=True)
            with suppress(OSError):
                os.link(file.path, self._disk.path(retired), follow_symlinks=False)
                return
        self._leave.append((file.location, retired))

    def plan(self) -> tuple[Plan, bool]:
        """Return the plan, and whether it needs no journal: a hash whose edit never arrives does no harm."""
        old, new = self._old, self._new
        declared, undeclared = _lacking(old.shapes, new.shapes), _lacking(new.shapes, old.shapes)
        gone, come = new.hashes.lacking(old.hashes), old.hashes.lacking(new.hashes)
        lines = {
            "edits": lines_for([*gone, *undeclared], [*come, *declared]),
            "notes": lines_for(new.notes.lacking(old.notes), old.notes.lacking(new.notes)),
        }
        leave = [*self._leave, *self.set_aside]
        is_simple = len(self._arrive) < 2 and not (leave or declared or undeclared or lines["notes"])
        return Plan(leave, self._arrive, {name: text for name, text in lines.items() if text}), is_simple


def _lacking(old: Sequence[Record], new: Sequence[Record]) -> list[Record]:
    if old is new:
        return []
    known = set(old)
    return [record for record in new if record not in known]


class Journal:
    """Carries out plans. A plan is written down first, and whoever takes the lock next finishes it."""

    def __init__(self, disk: Disk, logs: Mapping[str, Log]) -> None:
        self._disk, self._logs, self._lock = disk, logs, FileLock(disk.path(_LOCK))

    def is_unfinished(self) -> bool:
        return any(os.path.exists(self._disk.path(path)) for path in (_LEAVING, _ARRIVING))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other gdfs processes out for one change or one look. Threads need a lock of their own."""
        # The second is a mod that was never written here, or is on a read-only disk.
        if self._lock.is_held or not os.access(self._disk.path(LOCAL), os.W_OK):
            yield
            return
        if not self._lock.acquire(30):
            raise GdfsError(f"{self._disk.top}: another gdfs process keeps this mod folder locked")
        try:
            self._finish()
            yield
        finally:
            self._lock.release()

    def carry_out(self, plan: Plan, may_be_partial: bool = False) -> None:
        """Do all of a plan or, with an error, none. It `may_be_partial` if its lines alone do no harm."""
        disk = self._disk
        sources = {source for source, _ in plan.leave}
        for _, target in *plan.leave, *plan.arrive:  # so that a link or a full disk stops it before it starts
            if not any(target[:depth] in sources for depth in range(len(target))):
                disk.check_parents(target, make=True)
        is_written = not may_be_partial and len(plan.leave) + len(plan.arrive) + len(plan.lines) > 1
        ends: dict[str, int] = {}
        begun: list[Move] = []
        try:
            if is_written:
                disk.write(_LEAVING, _stored(plan))
            for name, text in plan.lines.items():
                ends[name] = self._logs[name].append(text)
            for move in *plan.leave, *[(_LEAVING, _ARRIVING)] * is_written, *plan.arrive:
                begun.append(move)
                disk.move(*move)
        except BaseException:  # Ctrl-C too, after which the caller discards the files that were to arrive
            if begun and os.path.lexists(disk.path(begun[-1][0])):
                begun.pop()
            if not (plan.arrive and begun[-1:] == [plan.arrive[-1]]):  # which may have replaced a file
                self._undo(begun, ends)
            raise
        if is_written:
            with suppress(OSError):  # the commit stands, and finishing it again does no harm
                disk.remove(_ARRIVING)

    def _undo(self, moves: Sequence[Move], ends: Mapping[str, int]) -> None:
        for source, target in reversed(moves):
            if os.path.lexists(self._disk.path(target)):
                self._disk.move(target, source)
        for name, end in ends.items():
            os.truncate(self._logs[name].where, end)
        self._disk.remove(_LEAVING)

    def _finish(self) -> None:
        disk = self._disk
        if plan := self._read(_LEAVING):
            for name, text in plan.lines.items():
                self._logs[name].forget()
                self._logs[name].append(text)
            for source, target in plan.leave:
                if os.path.isfile(disk.path(source)) and not os.path.lexists(disk.path(target)):
                    disk.move(source, target)
            disk.move(_LEAVING, _ARRIVING)
        if plan := self._read(_ARRIVING):
            for source, target in plan.arrive:
                if os.path.isfile(disk.path(source)):
                    disk.move(source, target)
            disk.remove(_ARRIVING)

    def _read(self, path: Parts) -> Plan | None:
        if (stored := self._disk.read_json(path)) is None:
            return None
        try:
            if isinstance(stored, list):  # format version 1 has one list of moves
                moves = list(map(_move, stored))
                arrive = [move for move in moves if names.is_within(move[0], WORK)]
                return Plan([move for move in moves if move not in arrive], arrive, {})
            lines = {name: text.encode() for name, text in stored["lines"].items() if self._logs[name]}
            return Plan(list(map(_move, stored["leave"])), list(map(_move, stored["arrive"])), lines)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise GdfsError(f"{self._disk.path(path)}: gdfs did not write this; remove it") from None


def _stored(plan: Plan) -> bytes:
    lines = {name: text.decode() for name, text in plan.lines.items()}
    return json.dumps(plan._asdict() | {"lines": lines}).encode()


def _move(stored: Any) -> Move:
    source, target = (tuple(parts) for parts in stored if isinstance(parts, list))
    if not all(
        path and all(map(names.is_plain, path)) and path[0].lower() != ".git" for path in (source, target)
    ):
        raise ValueError
    return source, target
