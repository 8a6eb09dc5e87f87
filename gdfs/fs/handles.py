"""Who has which files open, and which of their closes is a save."""

from __future__ import annotations

import threading
import time

from gdfs.core.names import Parts, is_within
from gdfs.fs.open_file import OpenFile


class OpenFiles:
    """Its two tables can be read with no lock."""

    def __init__(self) -> None:
        self.by_path: dict[Parts, OpenFile] = {}
        self.closing: dict[OpenFile, Closing] = {}  # those whose last close would change what is shown
        self._lock = threading.Lock()  # never held for long

    def use(self, path: Parts) -> OpenFile | None:
        with self._lock:
            if file := self.by_path.get(path):
                file.users += 1
            return file

    def add(self, new: OpenFile) -> OpenFile:
        """Gives the one to use, as another thread may have come first."""
        with self._lock:
            file = self.by_path.setdefault(new.path, new)
            file.users += 1
            return file

    def share(self, file: OpenFile) -> None:
        with self._lock:
            file.users += 1

    def let_go(self, file: OpenFile) -> None:
        with self._lock:
            file.users -= 1
            if file.users:
                return
            if self.by_path.get(file.path) is file:
                del self.by_path[file.path]
        file.drop_draft()

    def rename(self, file: OpenFile, path: Parts | None) -> None:
        """With None, it has no name any more."""
        with self._lock:
            if self.by_path.get(file.path) is file:
                del self.by_path[file.path]
                if path:
                    self.by_path[path], file.path = file, path

    def await_closes(self, path: Parts) -> None:
        """A close can change any file, through `.raw` and views, but no folder on the way to its own."""
        for file, closing in self.closing.copy().items():
            if not (file.draft if path == file.path else is_within(file.path, path)):
                closing.wait()

    def closing_in(self, folder: Parts) -> list[tuple[Parts, Closing]]:
        return [
            (file.path, closing) for file, closing in self.closing.copy().items() if file.path[:-1] == folder
        ]


class Handle:
    """One opening of a file. Each close of a descriptor is a `flush`, and `release` follows the last."""

    __slots__ = ("_files", "_has_written", "_held", "can_write", "file", "is_snapshot")

    def __init__(
        self,
        files: OpenFiles,
        file: OpenFile,
        write: bool = False,
        held: object = None,
        is_snapshot: bool = False,
    ) -> None:
        """With `is_snapshot`, it goes on seeing the version that it opened."""
        self._files, self.file, self.can_write = files, file, write
        self._held, self.is_snapshot, self._has_written = held, is_snapshot, False

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.flush()
        finally:
            self.release()

    def reopened(self) -> Handle:
        """Another, for reading, of the same file whatever its name is now."""
        self._files.share(self.file)
        return Handle(self._files, self.file, False, self._held, self.is_snapshot)

    def read_into(self, buffer: memoryview, offset: int) -> int:
        return self.file.read_into(buffer, offset)

    def write(self, offset: int, data: memoryview) -> None:
        self._has_written = True
        self.file.write(offset, data)

    def truncate(self, size: int) -> None:
        self.file.truncate(size)

    def flush(self) -> None:
        """A shell closes a copy of the descriptor before it writes, so a bare truncation must wait."""
        files, file = self._files, self.file
        if not self.can_write:
            return
        with file.lock:
            try:
                if self._has_written and not file.is_only_truncated:
                    file.save()
            finally:
                if not file.is_orphan and file.is_unsettled():
                    files.closing[file] = Closing(file)

    def sync(self) -> None:
        if self.can_write:
            with self.file.lock:
                self.file.sync()

    def release(self) -> None:
        files, file = self._files, self.file
        if not self.can_write:
            files.let_go(file)
            return
        with file.lock:
            try:
                if file.writers == 1 and (file.draft or not file.refusal):
                    file.save()
            finally:
                file.writers -= 1
                if not file.writers:
                    file.show_the_tree()
                files.let_go(file)
                if closing := files.closing.pop(file, None):
                    closing.done.set()


class Closing:
    """close() returns before the kernel tells us of it, so the caller's next request can come first."""

    _GRACE = 0.05

    def __init__(self, file: OpenFile) -> None:
        self._file, self._due = file, time.monotonic() + self._GRACE
        self.done = threading.Event()

    def wait(self) -> None:
        self.done.wait(max(0, self._due - time.monotonic()))
        with self._file.lock:
            pass
