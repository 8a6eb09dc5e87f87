"""A mod folder on the host's disk: reading it without leaving it, and changing it in one step."""

from __future__ import annotations

import io
import json
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.core.limits import MAX_DEPTH, MIB
from gdfs.host import Parts

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCAL = names.STATE, "local"
WORK, SCRATCH, REFUSED, SET_ASIDE = ((*LOCAL, name) for name in ("work", "scratch", "refused", "set-aside"))
_JOURNAL, _COMMIT_LOCK, _WRITER_LOCK = (
    (*LOCAL, name) for name in ("journal.json", "commit.lock", "writer.lock")
)
NOT_EDITS = names.STATE, ".git"  # at the top of a mod folder

MAX_JSON = 64 * MIB
_MAX_PATH_DEPTH = 3 * MAX_DEPTH

Move = tuple[Parts, Parts]


class ModFile(HostFile):
    """Never changed in place by gdfs, but moved, which changes its ctime."""

    __slots__ = ("_kept",)
    _watches_ctime = False

    def keep_open(self) -> None:
        """Call before its name goes, so that whoever still reads this version can finish."""
        with suppress(OSError):
            self._kept = self.hold()


class Disk:
    """A mod may come from a stranger, so no link in it is ever followed."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._serials = count()
        self._locks: dict[Parts, BaseFileLock] = {}
        if not top.is_dir():
            raise GdfsError(f"{top}: there is no such mod folder")
        self._parents_of((names.STATE, ""), make=False)
        for path, status in self.walk((names.STATE,)):
            if not stat.S_ISREG(status.st_mode):
                raise self._refuse_link((names.STATE, *path))

    def path(self, parts: Parts) -> str:
        return os.path.join(self.top, *parts)

    def walk(self, folder: Parts = (), below: Parts = ()) -> Iterator[tuple[Parts, os.stat_result]]:
        """All under `folder` that is no folder, in the order of the tree."""
        if len(below) > _MAX_PATH_DEPTH:
            raise GdfsError(f"{self.path(below)}: it is nested deeper than any entry can be")
        with suppress(FileNotFoundError):
            for name in sorted(os.listdir(self.path((*folder, *below)))):
                if not folder and not below and name.lower() in NOT_EDITS:
                    continue
                with suppress(FileNotFoundError):
                    status = os.lstat(self.path((*folder, *below, name)))
                    if stat.S_ISDIR(status.st_mode):
                        yield from self.walk(folder, (*below, name))
                    else:
                        yield (*below, name), status

    def read_json(self, path: Parts) -> Any:
        """None if there is no such file."""
        try:
            with open(self.path(path), "rb") as file:
                return json.loads(file.read(MAX_JSON))
        except FileNotFoundError:
            return None
        except (ValueError, RecursionError) as error:
            raise GdfsError(f"{self.path(path)}: it is not JSON: {error}") from None

    def write_json(self, path: Parts, value: object) -> None:
        draft, file = self.new_file()
        try:
            with io.TextIOWrapper(io.BufferedWriter(file), "ascii", newline="\n") as text:
                text.write(json.dumps(value, indent=1, sort_keys=True) + "\n")
                text.flush()
                os.fsync(file.fileno())
            self._move(draft, path)
        finally:
            self.remove(draft)

    def new_file(self) -> tuple[Parts, io.FileIO]:
        path = (*WORK, f"{os.getpid()}-{time.time_ns()}-{next(self._serials)}")
        return path, io.FileIO(self.path(path), "x+")

    def remove(self, path: Parts) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(path))
            self._prune(path)

    def move_together(self, moves: Sequence[Move]) -> None:
        """All happen or none: the list is written down first, and whoever comes next finishes it."""
        if len(moves) == 1:
            self._move(*moves[0])
            return
        sources = {source for source, _ in moves}
        for _, target in moves:  # so that a link or a full disk stops it before it starts
            if not any(target[:depth] in sources for depth in range(len(target))):
                self._parents_of(target, make=True)
        self.write_json(_JOURNAL, moves)
        self._finish_moves()

    def sync_folders(self, path: Parts) -> None:
        """Make the name `path` outlast a power cut."""
        for depth in range(len(path)):
            with suppress(OSError):  # not every filesystem can
                folder = os.open(self.path(path[:depth]), os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)

    def prepare_for_writing(self) -> None:
        for folder in WORK, REFUSED:
            self._parents_of((*folder, ""), make=True)
        if not os.path.exists(ignore := self.path((*LOCAL, ".gitignore"))):
            Path(ignore).write_text("*\n")

    def become_the_writer(self) -> None:
        """Until the process ends. A daemon that has just been unmounted is given a moment to go."""
        self.prepare_for_writing()
        self._acquire(_WRITER_LOCK, 2, "another gdfs mount is writing to this mod folder; unmount it first")
        with self.locked():
            for path, _ in self.walk(WORK):
                self.remove((*WORK, *path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other gdfs processes out for one change or one look. Threads need a lock of their own."""
        if not os.access(self.path(WORK), os.W_OK):  # never written here, or on a read-only disk
            yield
            return
        lock = self._acquire(_COMMIT_LOCK, 30, "another gdfs process keeps this mod folder locked")
        try:
            self._finish_moves()
            yield
        finally:
            lock.release()

    def _acquire(self, path: Parts, seconds: float, refusal: str) -> BaseFileLock:
        from filelock import FileLock, Timeout  # slow to import

        if path not in self._locks:
            self._locks[path] = FileLock(self.path(path), thread_local=False)
        try:
            self._locks[path].acquire(timeout=seconds, poll_interval=0.01)
        except Timeout:
            raise GdfsError(f"{self.top}: {refusal}") from None
        return self._locks[path]

    def _finish_moves(self) -> None:
        if (moves := self.read_json(_JOURNAL)) is None:
            return
        if not isinstance(moves, list) or not all(map(_is_move, moves)):
            raise GdfsError(f"{self.path(_JOURNAL)}: gdfs did not write this; remove it")
        for source, target in ((tuple(source), tuple(target)) for source, target in moves):
            # A name that was emptied may since have been filled by a later move of the same list.
            is_done = source[: len(WORK)] != WORK and os.path.lexists(self.path(target))
            if os.path.isfile(self.path(source)) and not is_done:
                self._move(source, target)
        self.remove(_JOURNAL)

    def _move(self, source: Parts, target: Parts) -> None:
        self._parents_of(source, make=False)
        if os.path.islink(self.path(source)):
            raise self._refuse_link(source)
        self._parents_of(target, make=True)
        if os.path.isdir(self.path(target)) and not os.path.islink(self.path(target)):
            for folder, _, _ in os.walk(self.path(target), topdown=False):
                os.rmdir(folder)
        os.replace(self.path(source), self.path(target))
        self._prune(source)

    def _parents_of(self, path: Parts, make: bool) -> None:
        for folder in (path[:depth] for depth in range(1, len(path))):
            try:
                mode = os.lstat(self.path(folder)).st_mode
            except FileNotFoundError:
                if not make:
                    return
                os.mkdir(self.path(folder))
                continue
            if not stat.S_ISDIR(mode):
                raise self._refuse_link(folder)

    def _prune(self, path: Parts) -> None:
        """Remove the folders that are empty now that `path` has gone."""
        with suppress(OSError):
            for depth in range(len(path) - 1, len(WORK) if path[0] == names.STATE else 0, -1):
                os.rmdir(self.path(path[:depth]))

    def _refuse_link(self, path: Parts) -> GdfsError:
        return GdfsError(f"{self.path(path)}: it is a link, or not the plain file or folder that it must be")


def _is_move(move: object) -> bool:
    return isinstance(move, list) and len(move) == 2 and all(map(_is_path, move))


def _is_path(parts: object) -> bool:
    return (
        isinstance(parts, list)
        and all(isinstance(part, str) and part not in ("", ".", "..") and "\0" not in part for part in parts)
        and all(os.path.basename(part) == part for part in parts)
        and bool(parts)
        and parts[0].lower() != ".git"
    )
