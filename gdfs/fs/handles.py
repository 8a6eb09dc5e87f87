"""The table of open files, and the handles whose closes are saves."""

from __future__ import annotations

import threading
from contextlib import suppress

from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.fs.open_file import OpenFile


class OpenFiles:
    """The files that are open, by path. The table can be read with no lock."""

    def __init__(self) -> None:
        self.by_path: dict[Parts, OpenFile] = {}
        self.releasing: set[Handle] = set()  # see `Handle.announce_release`
        self._lock = threading.Lock()  # never held for long

    def use(self, path: Parts, new: OpenFile | None = None) -> OpenFile | None:
        """Return the file that is open at `path`, with one more user. If there is none, `new` becomes it."""
        with self._lock:
            if file := self.by_path.setdefault(path, new) if new else self.by_path.get(path):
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
        """Move `file` to another path in the table, or with None take it out."""
        with self._lock:
            if self.by_path.get(file.path) is file:
                del self.by_path[file.path]
                if path:
                    self.by_path[path], file.path = file, path

    def finish_releases(self) -> None:
        """Carry out the releases that are announced. Their own threads may not have had a turn yet."""
        for handle in self.releasing.copy() if self.releasing else ():
            with suppress(GdfsError, OSError):  # which is in the log
                handle.release()


class Handle:
    """One opening of a file. Each close of a descriptor is a `flush`, and `release` follows the last."""

    is_unsettled = False  # its release will change what the mount shows
    _has_written = _is_released = False

    def __init__(self, files: OpenFiles, file: OpenFile, write: bool = False, held: object = None) -> None:
        """With `held`, which keeps its bytes readable, the handle stays on the version that it opened."""
        self._files, self.file, self.can_write = files, file, write
        self._held, self.is_snapshot = held, held is not None

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.flush()
        finally:
            self.release()

    def reopened(self) -> Handle:
        """Return another handle for reading the same file, whatever its name is now."""
        self._files.share(self.file)
        return Handle(self._files, self.file, False, self._held)

    def read_into(self, buffer: memoryview, offset: int) -> int:
        return self.file.read_into(buffer, offset)

    def write(self, offset: int | None, data: memoryview) -> None:
        self._has_written = True
        self.file.write(offset, data)

    def truncate(self, size: int) -> None:
        self.file.truncate(size)

    def flush(self) -> None:
        """Save what was written. A bare truncation waits: a shell closes a descriptor before it writes."""
        file = self.file
        if not self.can_write:
            return
        with file.lock:
            try:
                if self._has_written and not file.is_only_truncated:
                    file.save()
            finally:
                self.is_unsettled = file.is_unsettled()

    def sync(self) -> None:
        """Save what was written, and wait for the disk. A reader may ask too, as `sync FILE` does."""
        if self.can_write:
            with self.file.lock:
                self.file.save()
        self.file.sync()

    def announce_release(self) -> None:
        """Note that the last descriptor is closed, so that no later request sees the file as still open.

        `close` returns without waiting for the release, and the caller's next request can overtake it.
        """
        if self.is_unsettled:
            self._files.releasing.add(self)

    def release(self) -> None:
        """End this opening. The file's last writer saves what is left, and may be released twice."""
        files, file = self._files, self.file
        if not self.can_write:
            files.let_go(file)
            return
        with file.lock:
            if self._is_released:
                return
            try:
                if file.writers == 1 and (file.draft or not file.refusal):
                    file.save()
            finally:
                self._is_released = True
                file.writers -= 1
                try:
                    if not file.writers:
                        file.show_the_tree()
                finally:
                    files.let_go(file)
                    files.releasing.discard(self)
