"""A mod folder's files on the host's disk: reaching them without leaving the folder."""

from __future__ import annotations

import io
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.export import replace, write_all, write_blob
from gdfs.core.hostfile import HostFile, QuietFile
from gdfs.core.limits import MAX_PATH_DEPTH, MIB
from gdfs.core.names import Parts
from gdfs.overlay.edits import Edit

LOCAL = names.STATE, "local"
WORK, OLD, SCRATCH, REFUSED, SET_ASIDE = (
    (*LOCAL, name) for name in ("work", "old", "scratch", "refused", "set-aside")
)
NOT_EDITS = names.STATE, ".git"  # at the top of a mod folder

MAX_JSON = 64 * MIB

_RESERVE, _RESERVE_SIZE = (*LOCAL, "reserve"), 64 * 1024
_NAMES_ANOTHER = 0x20000000  # in a reparse tag
_serials = count()

Move = tuple[Parts, Parts]


def signature(status: os.stat_result) -> str:
    """Return what tells one version of a file from all others, wherever it is moved."""
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"


def stamp() -> str:
    """Return a name that sorts by time."""
    now = time.time_ns()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now // 10**9))}.{now % 10**9:09}"


class ModFile(HostFile):
    """A mod's file. gdfs moves one but never changes it, so a reader of an older state follows it."""

    __slots__ = ("_disk", "location")
    _watches_ctime = False

    def __init__(self, disk: Disk, location: Parts, status: os.stat_result) -> None:
        super().__init__("", status)
        self._disk = disk
        self.moved_to(location)

    def moved_to(self, location: Parts) -> None:
        self.location, self.path = location, self._disk.path(location)

    def is_untouched(self, now: os.stat_result) -> bool:
        """Return whether nothing at all has been done to it. A copy can put back every time but the ctime."""
        return self.matches(now) and now.st_ctime_ns == self._status.st_ctime_ns and not self.has_failed

    def note_ctime(self) -> None:
        """Take in the ctime that our own move has given it."""
        with suppress(OSError):
            if self.matches(now := os.lstat(self.path)):
                self._status = now

    @property
    def signature(self) -> str:
        return signature(self._status)

    def _open_by_name(self) -> io.FileIO:
        for path in self._disk.places_of(self):
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
                if self.matches(os.fstat((file := QuietFile(path)).fileno())):
                    return file
        return QuietFile(self.path)  # which fails, now or when it is read


class Disk:
    """A mod folder on the host. It may come from a stranger, so no link in it is ever followed."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._prefix = os.path.join(top, "")
        self._index: dict[str, Parts] = {}
        if not top.is_dir():
            raise GdfsError(f"{top}: there is no such mod folder")
        self.check_parents((names.STATE, ""))
        for path, status in self.walk((names.STATE,)):
            if not stat.S_ISREG(status.st_mode):
                raise self._refuse_link(path)

    def path(self, parts: Parts) -> str:
        return self._prefix + os.sep.join(parts)

    def walk(self, path: Parts = ()) -> Iterator[tuple[Parts, os.stat_result]]:
        """Yield all at `path` and under it that is no folder, in the order of the tree."""
        if len(path) > MAX_PATH_DEPTH:
            raise GdfsError(f"{self.path(path)}: it is nested deeper than any entry can be")
        try:
            status = os.lstat(self.path(path))
            if path and not is_folder(status):
                yield path, status
                return
            below = sorted(os.listdir(self.path(path)))
        except (FileNotFoundError, NotADirectoryError):
            return
        for name in below:
            if path or name.lower() not in NOT_EDITS:
                yield from self.walk((*path, name))

    def places_of(self, file: ModFile) -> Iterator[str]:
        """Yield where a version of a file may be by now, the likeliest first."""
        yield file.path
        wanted = file.signature
        if wanted in self._index:
            yield self.path(self._index[wanted])
        for folders in [OLD], [(), LOCAL]:
            self._index |= {signature(status): path for top in folders for path, status in self.walk(top)}
            if wanted in self._index:
                yield self.path(self._index[wanted])

    def read_json(self, path: Parts) -> Any:
        """Return a file's JSON, or None if there is no such file."""
        try:
            with open(self.path(path), "rb") as file:
                return json.loads(file.read(MAX_JSON))
        except FileNotFoundError:
            return None
        except (ValueError, RecursionError) as error:
            raise GdfsError(f"{self.path(path)}: it is not JSON: {error}") from None

    def write(self, path: Parts, data: bytes) -> None:
        """Replace a file in one step."""
        draft, file = self.new_file()
        try:
            with io.BufferedWriter(file) as writer:
                writer.write(data)
                writer.flush()
                os.fsync(file.fileno())
            self.move(draft, path)
        finally:
            self.remove(draft)

    def new_name(self) -> Parts:
        return *WORK, f"{os.getpid()}-{time.time_ns()}-{next(_serials)}"

    def new_file(self) -> tuple[Parts, io.FileIO]:
        path = self.new_name()
        try:
            return path, QuietFile(self.path(path), "x+")
        except FileNotFoundError:  # `git clean` takes all that is local
            self.prepare_for_writing()
            return path, QuietFile(self.path(path), "x+")

    def remove(self, path: Parts) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(path))
            self._prune(path)

    def sync(self, path: Parts) -> None:
        """Make a file's bytes, or the names in a folder, outlast a power cut."""
        try:
            descriptor = os.open(self.path(path), os.O_RDONLY if os.name == "posix" else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError:
            if os.path.isfile(self.path(path)):  # it may have gone, and not every system can sync a folder
                raise

    def prepare_for_writing(self) -> None:
        self.top.mkdir(parents=True, exist_ok=True)
        self.check_parents((*WORK, ""), make=True)
        if not os.path.exists(ignore := self.path((*LOCAL, ".gitignore"))):
            Path(ignore).write_bytes(b"*\n")
        self.reserve_room()

    def reserve_room(self) -> None:
        """Set room aside, so that on a full disk gdfs can still revert, and say why a save failed."""
        with suppress(OSError), open(self.path(_RESERVE), "ab") as reserve:
            reserve.write(os.urandom(max(0, _RESERVE_SIZE - reserve.tell())))

    def free_reserve(self) -> None:
        self.remove(_RESERVE)

    def move(self, source: Parts, target: Parts) -> None:
        self.check_parents(source)
        if os.path.islink(self.path(source)):
            raise self._refuse_link(source)
        self.check_parents(target, make=True)
        if os.path.isdir(self.path(target)) and not os.path.islink(self.path(target)):
            for folder, _, _ in os.walk(self.path(target), topdown=False):
                os.rmdir(folder)
        replace(self.path(source), self.path(target))
        self._prune(source)

    def check_parents(self, path: Parts, make: bool = False) -> None:
        for folder in (path[:depth] for depth in range(1, len(path))):
            try:
                status = os.lstat(self.path(folder))
            except FileNotFoundError:
                if not make:
                    return
                with suppress(FileExistsError):
                    os.mkdir(self.path(folder))
                continue
            if not is_folder(status):
                raise self._refuse_link(folder)

    def _prune(self, path: Parts) -> None:
        """Remove the folders that are empty now that `path` has gone."""
        with suppress(OSError):
            for depth in range(len(path) - 1, len(WORK) if path[0] == names.STATE else 0, -1):
                os.rmdir(self.path(path[:depth]))

    def _refuse_link(self, path: Parts) -> GdfsError:
        return GdfsError(f"{self.path(path)}: it is a link, or not the plain file or folder that it must be")


class Draft:
    """A file that one thread can write at any offset. It is no edit until it is moved into place."""

    def __init__(self, disk: Disk, content: Blob) -> None:
        self._disk = disk
        self.path, self._file = disk.new_file()
        try:
            write_blob(self._file, content)
        except BaseException:
            self.discard()
            raise

    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def read_into(self, buffer: memoryview, offset: int) -> int:
        self._file.seek(offset)
        return self._file.readinto(buffer) or 0

    def write(self, offset: int, data: memoryview) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def finished(self) -> ModFile:
        """Return the bytes so far, as a file that a commit can move into place."""
        if not os.path.exists(self._disk.path(self.path)):  # `git clean` took it while it was open
            lost, (self.path, self._file) = self._file, self._disk.new_file()
            lost.seek(0)
            write_all(self._file, iter(lambda: lost.read(MIB), b""))
        file = self.as_file()
        if file.data.size > MIB:  # or a commit might wait for the disk, with its lock held
            os.fsync(self._file.fileno())
        return file

    def as_file(self) -> ModFile:
        return ModFile(self._disk, self.path, self.status())

    def close(self) -> None:
        self._file.close()

    def discard(self) -> None:
        """Close and delete the draft, unless it has been moved into place."""
        self.close()
        with suppress(OSError):  # the save may stand already, and the next mount clears what is left
            self._disk.remove(self.path)


def is_folder(status: os.stat_result) -> bool:
    """Return whether it is a plain folder. Windows gives a junction, which is a link, that mode too."""
    return stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0) & _NAMES_ANOTHER


def file_of(edit: Edit) -> ModFile:
    assert isinstance(edit.data.source, ModFile)
    return edit.data.source
