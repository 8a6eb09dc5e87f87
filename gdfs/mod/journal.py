"""Changing several of a mod folder's files together, wherever the process dies."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.mod.files import LOCAL, WORK, Disk, Move
from gdfs.mod.ledger import Log

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LEAVING, _ARRIVING, _LOCK = ((*LOCAL, name) for name in ("journal.json", "journal-2.json", "commit.lock"))


class Plan(NamedTuple):
    leave: Sequence[Move]  # to names that are free
    arrive: Sequence[Move]  # from `work`, once all have left
    lines: Mapping[str, bytes]  # for each log. Appending them twice does no harm


class Journal:
    """A plan is written down first, and whoever takes the lock next finishes it."""

    def __init__(self, disk: Disk, logs: Mapping[str, Log]) -> None:
        self._disk, self._logs = disk, logs
        self._lock: BaseFileLock | None = None

    def is_unfinished(self) -> bool:
        return any(os.path.exists(self._disk.path(path)) for path in (_LEAVING, _ARRIVING))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other gdfs processes out for one change or one look. Threads need a lock of their own."""
        if not os.access(self._disk.path(LOCAL), os.W_OK):  # never written here, or on a read-only disk
            yield
            return
        self._lock = lock = self._lock or file_lock(self._disk.path(_LOCK))
        if not acquire(lock, 30):
            raise GdfsError(f"{self._disk.top}: another gdfs process keeps this mod folder locked")
        try:
            if lock.lock_counter == 1:
                self._finish()
            yield
        finally:
            lock.release()

    def carry_out(self, plan: Plan, may_be_partial: bool = False) -> None:
        """All of it or, with an error, none. `may_be_partial` where its lines alone do no harm."""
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


def file_lock(path: str) -> BaseFileLock:
    from filelock import FileLock  # slow to import

    return FileLock(path, thread_local=False)


def acquire(lock: BaseFileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds, poll_interval=0.002)
    except TimeoutError:
        return False
    return True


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
