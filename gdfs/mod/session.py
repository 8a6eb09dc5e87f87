"""Open files in a writable mount, and when what was written to them counts as a save."""

import errno
import io
import resource
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import GdfsError, PackError, os_error
from gdfs.host import Parts
from gdfs.mod.disk import ModFile
from gdfs.mod.open_file import OpenFile
from gdfs.mod.workspace import Workspace
from gdfs.nodes import Leaf, Node

# libfuse renames a file to such a name when it is removed, or renamed over, while it is open.
_ORPHAN_PREFIX = ".fuse_hidden"


@dataclass
class Handle:
    file: OpenFile
    can_write: bool = False
    has_written: bool = False
    is_snapshot: bool = False  # it goes on seeing the version that it opened
    held: list[io.FileIO] = field(default_factory=list)


class Session:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._editor = workspace.editor
        self._open: dict[Parts, OpenFile] = {}
        self._origins: dict[Parts, Parts] = {}  # of orphans
        self._lock = threading.RLock()  # for `_open` alone, and never held for long

    def find(self, path: Parts) -> Node:
        self._editor.catch_up()
        self._await_releases(path)
        node = self.workspace.find(path)
        if file := self._open.get(path):  # and so it stays a file, even if it has become a container
            if node:
                file.follow(node)
            return file.as_node()
        if not node:
            raise os_error(errno.ENOENT, "/".join(path))
        return node

    def _await_releases(self, path: Parts) -> None:
        """Wait for the files whose release would change what `path` shows."""
        for file in list(self._open.values()):
            is_under = path[: len(file.path)] == file.path
            if (names.RAW in path and path != file.path) or (is_under and not file.draft):
                file.await_release()

    def listing(self, path: Parts) -> dict[str, Node]:
        files = [file for file in list(self._open.values()) if file.path[:-1] == path and not file.is_orphan]
        for file in files:
            self._await_releases(file.path)
        shown = self.workspace.listing(self.find(path), path)
        return shown | {file.path[-1]: file.as_node() for file in files if file.users}

    def open(self, path: Parts, can_write: bool, truncate: bool) -> Handle:
        self.find(path)
        node = self.workspace.find(path)
        if node and names.RAW in path and not can_write:
            return Handle(OpenFile(self._editor.disk, path, node), is_snapshot=True, held=_hold(node.data))
        return self._open_handle(path, node, can_write, truncate)

    def create(self, path: Parts) -> Handle:
        for file in list(self._open.values()):
            if file.path[:-1] == path[:-1]:  # an empty entry that was just added frees the slot after it
                file.await_release()
        self.workspace.admit(path)
        self.workspace.restore(path)
        return self._open_handle(path, Leaf(path[-1], time.time_ns(), EMPTY), can_write=True, truncate=True)

    def _open_handle(self, path: Parts, node: Node | None, can_write: bool, truncate: bool) -> Handle:
        handle = Handle(self._use(path, node), can_write)
        if can_write:
            with handle.file.lock:
                handle.file.writers += 1
        try:
            if truncate:
                self.truncate(handle, 0)
        except OSError:
            self.release(handle)
            raise
        return handle

    def write(self, handle: Handle, offset: int, data: memoryview) -> None:
        with handle.file.lock:
            handle.has_written = True
            handle.file.write(offset, data)

    def truncate(self, handle: Handle, size: int) -> None:
        with handle.file.lock:
            handle.file.truncate(size)

    def truncate_by_name(self, path: Parts, size: int) -> None:
        handle = self.open(path, can_write=True, truncate=False)
        try:
            self.truncate(handle, size)
        finally:
            self.release(handle)

    def flush(self, handle: Handle) -> None:
        """A shell closes a copy of the descriptor before it writes, so a bare truncation must wait."""
        file = handle.file
        if not handle.can_write:
            return
        with file.lock:
            try:
                if handle.has_written and not file.is_only_truncated:
                    self._save(file)
            finally:
                node = self.workspace.find(file.path)
                if file.draft or file.is_refused or (node and node.is_folder):
                    file.expect_release()

    def sync(self, handle: Handle) -> None:
        with handle.file.lock:
            if handle.can_write:
                self._save(handle.file)
                self._editor.disk.sync_folders(handle.file.path)

    def release(self, handle: Handle) -> None:
        file = handle.file
        if handle.is_snapshot:
            return
        if not handle.can_write:
            self._let_go(file)
            return
        with file.lock:
            file.writers -= 1
            try:
                if not file.writers and file.draft:
                    self._save(file)
            finally:
                if not file.writers and not file.is_orphan:
                    file.failure, node = None, self.workspace.find(file.path)
                    if node and file.is_refused:
                        file.settle(node.data, node.mtime, node)
                self._let_go(file)
                file.was_released()

    def _save(self, file: OpenFile) -> None:
        if file.is_orphan:
            return
        if not file.draft and file.is_refused:  # the first error may have gone to a child that ignored it
            raise file.failure or PackError("the save was refused")
        try:
            if file.failure:
                raise file.failure
            if file.draft:
                saved = self.workspace.store(file.path, file.draft)
                file.settle(saved.data, saved.mtime, self.workspace.find(file.path))
        except (GdfsError, OSError) as error:
            kept = self.workspace.refuse(file.path, error, file.draft)
            file.settle(kept.data if kept else file.content(), time.time_ns())
            file.is_refused = True
            raise

    def rename(self, old: Parts, new: Parts) -> None:
        if self.find(old).is_folder:
            raise os_error(errno.EPERM, "/".join(old))
        file = self._use(old, self.workspace.find(old))
        try:
            with file.lock:
                if new[-1].startswith(_ORPHAN_PREFIX):
                    self._use(old, None)  # until libfuse removes the new name
                    file.is_orphan, self._origins[new] = True, old
                    self.workspace.displace(old)
                else:
                    self._rename_content(file, new)
                with self._lock:
                    file.path = new
                    self._open[new] = self._open.pop(old)
        finally:
            self._let_go(file)

    def _rename_content(self, file: OpenFile, new: Parts) -> None:
        if file.failure:
            raise file.failure
        self.workspace.rename(file.path, new, file.content())
        if node := self.workspace.find(new):
            file.settle(node.data, node.mtime, node)

    def remove(self, path: Parts) -> None:
        if origin := self._origins.pop(path, None):
            self._let_go(self._open[path])
            self.workspace.finish_displacing(origin)
        else:
            self.workspace.remove(path)

    def remove_folder(self, path: Parts) -> None:
        if self.listing(path):
            raise os_error(errno.ENOTEMPTY, "/".join(path))
        self.workspace.remove(path)

    def _use(self, path: Parts, node: Node | None) -> OpenFile:
        fresh = node and OpenFile(self._editor.disk, path, node)
        with self._lock:
            if not (file := self._open.get(path) or fresh):
                raise os_error(errno.ENOENT, "/".join(path))
            self._open[path] = file
            file.users += 1
            return file

    def _let_go(self, file: OpenFile) -> None:
        with self._lock:
            file.users -= 1
            if file.users:
                return
            if self._open.get(file.path) is file:
                del self._open[file.path]
        file.settle(EMPTY, 0)


def _hold(data: Blob) -> list[io.FileIO]:
    """Keep the mod's files in `data` readable, even if a revert in another process moves them."""
    files = {piece.source for piece in data.pieces() if isinstance(piece.source, ModFile)}
    held = []
    for file in list(files)[: resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4]:
        with suppress(OSError):
            held.append(file.hold())
    return held
