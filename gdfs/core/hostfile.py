"""One version of a file on the host's disk, as a source of bytes."""

from __future__ import annotations

import errno
import io
import os
import sys
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress

from gdfs.core.blob import Blob, Source
from gdfs.core.cache import Cache

if sys.platform == "win32":
    from gdfs.core import win32

MAX_OPEN_FILES = 32

_recently_opened: Cache[HostFile] = Cache(MAX_OPEN_FILES, on_drop=lambda file: file.let_close())
_lock = threading.RLock()

if hasattr(os, "preadv"):
    _pread, _preadv = os.pread, os.preadv
else:  # Windows has no positioned read

    def _pread(descriptor: int, size: int, offset: int, /) -> bytes:
        with _lock:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)

    def _preadv(descriptor: int, buffers: list[memoryview], offset: int, /) -> int:  # type: ignore[misc]
        data = _pread(descriptor, len(buffers[0]), offset)
        buffers[0][: len(data)] = data
        return len(data)


class Hold:
    """A weak reference to the file itself would still give it while it is being closed."""

    def __init__(self, file: io.FileIO) -> None:
        self.file = file


class HostFile(Source):
    """Reads fail once the file has changed, so that old offsets never meet new bytes."""

    __slots__ = ("_file", "_held", "_status", "has_failed", "path")

    # A tool can put a file's mtime back, but not its ctime. On Windows, ctime means something else.
    _watches_ctime = os.name == "posix"

    def __init__(self, path: str, status: os.stat_result) -> None:
        super().__init__()
        self.path = path
        self.has_failed = False  # what was made from it may lack parts, and is worth making again
        self._status = status
        self._file: io.FileIO | None = None
        self._held: weakref.ref[Hold] | None = None

    @property
    def data(self) -> Blob:
        return Blob(self, 0, self._status.st_size)

    @property
    def mtime(self) -> int:
        return self._status.st_mtime_ns

    def matches(self, now: os.stat_result) -> bool:
        then = self._status
        return (
            now.st_mtime_ns == then.st_mtime_ns
            and now.st_size == then.st_size
            and now.st_ino == then.st_ino
            # Losing its name changes a file's ctime, but not the bytes that we have open.
            and (now.st_ctime_ns == then.st_ctime_ns or not now.st_nlink or not self._watches_ctime)
        )

    def read(self, offset: int, size: int) -> bytes:
        file = self._file or self._open()
        try:
            data = _pread(file.fileno(), size, offset)
            while len(data) < size and (more := _pread(file.fileno(), size - len(data), offset + len(data))):
                data += more  # one call gives at most 2 GiB
        except OSError as error:
            raise self._failure(error) from None
        self._verify(file, len(data) == size)
        return data

    def read_into(self, buffer: memoryview, offset: int) -> None:
        file = self._file or self._open()
        try:
            count = _preadv(file.fileno(), [buffer], offset)
        except OSError as error:
            raise self._failure(error) from None
        if count < len(buffer):
            buffer[count:] = self.read(offset + count, len(buffer) - count)
        self._verify(file, True)

    def read_each(self, offsets: Iterable[int], size: int) -> list[bytes] | None:
        with suppress(OSError):  # the single reads will say where and why
            file = self._file or self._open()
            descriptor = file.fileno()
            parts = [_pread(descriptor, size, offset) for offset in offsets]
            self._verify(file, True)
            return parts
        return None

    def copy_to(self, descriptor: int, offset: int, size: int) -> int:
        """Append what the kernel can copy by itself to a file, and return how much that was."""
        file = self._file or self._open()
        count = 0
        with suppress(AttributeError, OSError):  # only Linux can, and only within one filesystem
            count = os.copy_file_range(file.fileno(), descriptor, size, offset)
        self._verify(file, True)
        return count

    def hold(self) -> Hold:
        """While the result is kept, this version stays readable, whatever becomes of its name."""
        with _lock:
            held = (self._held and self._held()) or Hold(self._open())
            self._held = weakref.ref(held)
            return held

    def let_close(self) -> None:
        self._file = None

    @staticmethod
    def let_all_close() -> None:
        _recently_opened.clear()

    def _open(self) -> io.FileIO:
        with _lock:  # or this could open a name just after `hold` has let it be given to another file
            if held := self._held and self._held():
                return held.file
            if known := self._file:
                return known
            try:
                file = self._file = self._open_by_name()
            except OSError as error:
                raise self._failure(error) from None
            _recently_opened.put(self.key, self)
            return file

    def _open_by_name(self) -> io.FileIO:
        return QuietFile(self.path)

    def _verify(self, file: io.FileIO, read_in_full: bool) -> None:
        # Checked after the read, so that a write at any time before it is seen.
        if not (read_in_full and self.matches(os.fstat(file.fileno()))):
            raise self._failure(OSError(errno.EIO, "it changed while it was in use"))

    def _failure(self, error: OSError) -> OSError:
        self.has_failed |= not isinstance(error, PermissionError)
        code = errno.EIO if isinstance(error, FileNotFoundError) else error.errno
        return OSError(code, error.strerror, self.path)


class QuietFile(io.FileIO):
    """Closes when its last reader lets go, so that no read can meet a reused descriptor."""

    if sys.platform == "win32":  # where a file that is opened in the usual way cannot be renamed

        def __init__(self, path: str, mode: str = "r") -> None:
            super().__init__(path, mode, opener=win32.open_shared)

    def __del__(self) -> None:
        self.close()


def inode_of(path: os.PathLike[str]) -> tuple[int, int] | None:
    """Return what tells a file or folder under any of its names, or None if it is not there."""
    with suppress(OSError):
        return (status := os.stat(path)).st_dev, status.st_ino
    return None
