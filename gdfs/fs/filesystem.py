"""What a mount does, for any system. It raises OSError, or GdfsError for a refused save."""

from __future__ import annotations

import errno
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import islice

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import os_error
from gdfs.core.names import RAW, Parts, is_within
from gdfs.fs.open_file import Closing, OpenFile
from gdfs.fs.pending import Pending
from gdfs.game import Game
from gdfs.mod.disk import ModFile
from gdfs.tree.node import Leaf, Node

_MAX_HELD = 64  # descriptors for one reader of `.raw`
_MAX_PIECES_TO_HOLD = 512


class FileSystem:
    """For any thread."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._pending = Pending(game)
        self._open: dict[Parts, OpenFile] = {}
        self._closing: dict[OpenFile, Closing] = {}  # those whose last close would change what is shown
        self._lock = threading.RLock()  # for those two alone, and never held for long

    def stat(self, path: Parts) -> Node:
        if self._closing:
            self._await_closes(path)
        if file := self._open.get(path):  # and so it stays a file, even if it has become a container
            return file.as_node()
        return self._node(path)

    def list(self, path: Parts) -> dict[str, Node]:
        for file in [file for file in self._closing.copy() if file.path[:-1] == path]:
            self._await_closes(file.path)
        snapshot, folder = self.game.snapshot, self.stat(path)
        if not folder.is_folder:
            raise os_error(errno.ENOTDIR, "/".join(path))
        shown = self._pending.listing(snapshot, self._pending.find(snapshot, path) or folder, path)
        return shown | {
            own[-1]: file.as_node() for own, file in self._open.copy().items() if own[:-1] == path
        }

    def spelled(self, path: Parts) -> Parts:
        """For a system that folds case: `path` with the names that are there, as far as it leads."""
        snapshot, found = self.game.snapshot, path[:0]
        for name in path:
            if not ((*found, name) in self._open or self._pending.find(snapshot, (*found, name))):
                folder = self._pending.find(snapshot, found)
                there = (
                    [*self.list(found), *self.game.place.tree.listing(folder, found), RAW]
                    if folder and folder.is_folder
                    else []
                )
                name = next((other for other in there if names.fold(other) == names.fold(name)), name)
            found = *found, name
        return found

    def is_entry(self, path: Parts) -> bool:
        """Otherwise it is a view, `.raw`, or pending."""
        folder = self._pending.folder(self.game.snapshot, path[:-1])
        return bool(folder and path[-1] in folder.entries())

    def is_folder(self, path: Parts) -> bool:
        """Once it is closed. It waits for nothing."""
        node = self._pending.find(self.game.snapshot, path)
        return bool(node and node.is_folder)

    def is_closing(self, handle: Handle) -> bool:
        """Whether releasing it, now that it is flushed, may change what is shown."""
        return handle.file in self._closing

    def may_change_kind(self, path: Parts) -> bool:
        """Whether the caller's own next step could turn this file into a folder."""
        file, scratch = self._open.get(path), self.game.snapshot.state.scratch
        return bool((file and file.writers) or (scratch and scratch.at(path).items))

    def _node(self, path: Parts) -> Node:
        if not (node := self._pending.find(self.game.snapshot, path)):
            raise os_error(errno.ENOENT, "/".join(path))
        return node

    def _await_closes(self, path: Parts) -> None:
        for file, closing in self._closing.copy().items():
            if (path != file.path and not is_within(file.path, path)) or (
                path == file.path and not file.draft
            ):
                closing.wait()

    def follow(self) -> None:
        """Let the open files move on, so that they keep no old version on the disk."""
        for file in self._open.copy().values():
            with suppress(OSError):
                file.follow()

    # Opening

    def open(self, path: Parts, write: bool = False, truncate: bool = False) -> Handle:
        if self._closing:
            self._await_closes(path)
        if write or truncate:
            self._check_writable(path)
        elif RAW in path:
            return self._as_it_is_now(path)
        return self._handle(self._use(path, None), write or truncate, truncate)

    def _as_it_is_now(self, path: Parts) -> Handle:
        snapshot = self.game.snapshot
        file = OpenFile(self.game, self._pending, path, snapshot, node := self._file_at(path))
        file.is_orphan, file.users = True, 1
        return Handle(self, file, held=_hold(node.data), is_snapshot=True)

    def create(self, path: Parts) -> Handle:
        self._check_writable(path)
        for file, closing in self._closing.copy().items():
            if file.path[:-1] == path[:-1]:  # an empty entry that was just added frees the slot after it
                closing.wait()
        self._check_parent(path)
        self._pending.admit(path)
        self._pending.restore(path)
        return self._handle(self._use(path, Leaf(path[-1], time.time_ns(), EMPTY)), write=True, truncate=True)

    def truncate(self, path: Parts, size: int) -> None:
        with self.open(path, write=True) as handle:
            handle.truncate(size)

    def _handle(self, file: OpenFile, write: bool, truncate: bool) -> Handle:
        handle = Handle(self, file, write)
        if write:
            with file.lock:
                file.follow()
                file.writers += 1
        try:
            if truncate:
                handle.truncate(0)
        except OSError:
            with suppress(OSError):
                handle.release()
            raise
        return handle

    def _file_at(self, path: Parts) -> Node:
        if (node := self._node(path)).is_folder:
            raise os_error(errno.EISDIR, "/".join(path))
        return node

    def _use(self, path: Parts, if_missing: Node | None) -> OpenFile:
        while True:
            with self._lock:
                if file := self._open.get(path):
                    file.users += 1
                    return file
            snapshot = self.game.snapshot
            node = self._pending.find(snapshot, path) or if_missing or self._node(path)
            if node.is_folder:
                raise os_error(errno.EISDIR, "/".join(path))
            file = OpenFile(self.game, self._pending, path, snapshot, node)
            with self._lock:
                if self._open.setdefault(path, file) is file:
                    file.users += 1
                    return file

    def _share(self, file: OpenFile) -> None:
        with self._lock:
            file.users += 1

    def _let_go(self, file: OpenFile) -> None:
        with self._lock:
            file.users -= 1
            if file.users:
                return
            if self._open.get(file.path) is file:
                del self._open[file.path]
        file.drop_draft()

    # Names

    def rename(self, old: Parts, new: Parts) -> None:
        self._check_writable(old)
        self._check_parent(new)
        is_folder = self.stat(old).is_folder
        if old == new:
            return
        with suppress(FileNotFoundError):
            if self.stat(new).is_folder != is_folder:
                raise os_error(errno.ENOTDIR if is_folder else errno.EISDIR, "/".join(new))
            if is_folder and self.list(new):
                raise os_error(errno.ENOTEMPTY, "/".join(new))
        (self._rename_folder if is_folder else self._rename_file)(old, new)

    def _rename_folder(self, old: Parts, new: Parts) -> None:
        if is_within(new, old):
            raise os_error(errno.EINVAL, "/".join(new))
        inside = [file for path, file in sorted(self._open.copy().items()) if is_within(path, old)]
        with ExitStack() as locks:
            for file in inside:
                locks.enter_context(file.lock)
            self._pending.rename_folder(old, new)
            for file in inside:
                self._rekey(file, (*new, *file.path[len(old) :]))

    def _rekey(self, file: OpenFile, path: Parts) -> None:
        with self._lock:
            if self._open.get(file.path) is file:
                self._open[path] = self._open.pop(file.path)
                file.path = path

    def _rename_file(self, old: Parts, new: Parts) -> None:
        file, replaced = self._use(old, None), self._open.get(new)
        try:
            with file.lock:
                if file.failure:
                    raise file.failure
                content = file.content()
                self._orphaning(replaced, lambda: self._pending.rename(old, new, content))
                self._rekey(file, new)
                file.show_the_tree()
        finally:
            self._let_go(file)

    def remove(self, path: Parts) -> None:
        self._check_writable(path)
        if self.stat(path).is_folder:
            raise os_error(errno.EISDIR, "/".join(path))
        self._orphaning(self._open.get(path), lambda: self._pending.remove(path))

    def _orphaning(self, file: OpenFile | None, change: Callable[[], None]) -> None:
        """Whoever has the file open goes on with the version whose name `change` takes."""
        if not file:
            change()
            return
        file.follow()
        file.is_orphan = True
        try:
            change()
        except BaseException:
            file.is_orphan = False
            raise
        with self._lock:
            if self._open.get(file.path) is file:
                del self._open[file.path]

    def mkdir(self, path: Parts) -> None:
        self._check_writable(path)
        self._check_parent(path)
        if self._pending.find(self.game.snapshot, path):
            raise os_error(errno.EEXIST, "/".join(path))
        self._pending.make_folder(path)

    def rmdir(self, path: Parts) -> None:
        self._check_writable(path)
        if self.list(path):
            raise os_error(errno.ENOTEMPTY, "/".join(path))
        self._pending.remove(path)

    def _check_writable(self, path: Parts) -> None:
        if not self.game.is_writable:
            raise os_error(errno.EROFS, "/".join(path))

    def _check_parent(self, path: Parts) -> None:
        if not self._node(path[:-1]).is_folder:
            raise os_error(errno.ENOTDIR, "/".join(path))


class Handle:
    """One opening of a file. Each close of a descriptor is a `flush`, and `release` follows the last."""

    __slots__ = ("_filesystem", "_has_written", "_held", "can_write", "file", "is_snapshot")

    def __init__(
        self,
        filesystem: FileSystem,
        file: OpenFile,
        write: bool = False,
        held: object = None,
        is_snapshot: bool = False,
    ) -> None:
        """With `is_snapshot`, it goes on seeing the version that it opened."""
        self._filesystem, self.file, self.can_write = filesystem, file, write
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
        self._filesystem._share(self.file)
        return Handle(self._filesystem, self.file, False, self._held, self.is_snapshot)

    def read_into(self, buffer: memoryview, offset: int) -> int:
        return self.file.read_into(buffer, offset)

    def write(self, offset: int, data: memoryview) -> None:
        self._has_written = True
        self.file.write(offset, data)

    def truncate(self, size: int) -> None:
        self.file.truncate(size)

    def flush(self) -> None:
        """A shell closes a copy of the descriptor before it writes, so a bare truncation must wait."""
        filesystem, file = self._filesystem, self.file
        if not self.can_write:
            return
        with file.lock:
            try:
                if self._has_written and not file.is_only_truncated:
                    file.save()
            finally:
                if not file.is_orphan and file.is_unsettled():
                    filesystem._closing[file] = Closing(file)

    def sync(self) -> None:
        if self.can_write:
            with self.file.lock:
                self.file.save()
                self._filesystem.game.last_mod.disk.sync_folders(self.file.path)

    def release(self) -> None:
        filesystem, file = self._filesystem, self.file
        if not self.can_write:
            filesystem._let_go(file)
            return
        with file.lock:
            try:
                if file.writers == 1 and (file.draft or not file.refusal):
                    file.save()
            finally:
                file.writers -= 1
                if not file.writers:
                    file.show_the_tree()
                filesystem._let_go(file)
                if closing := filesystem._closing.pop(file, None):
                    closing.done.set()


def _hold(data: Blob) -> object:
    """gdfs keeps what it replaces for its readers. This keeps a small mod's files from a hand or git."""
    files = {
        piece.source
        for piece in islice(data.each_piece(), _MAX_PIECES_TO_HOLD)
        if isinstance(piece.source, ModFile)
    }
    held = []
    for file in files if len(files) <= _MAX_HELD else ():
        with suppress(OSError):
            held.append(file.hold())
    return held
