"""FUSE's calls as WinFsp makes them, with names in any letter case. The rules are the FileSystem's."""

from __future__ import annotations

import ctypes
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from gdfs.core.blob import EMPTY
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.fs.filesystem import FileSystem, Handle
from gdfs.game import Game
from gdfs.mod.watch import Changes
from gdfs.mount.adapter import Callbacks, Pointer, Stat, as_memory, fill_stat, to_bytes, to_parts, to_path
from gdfs.tree.node import Leaf, Node

_READ_ONLY, _CASE_INSENSITIVE, _READDIR_PLUS = 1 << 22, 1 << 29, 1 << 21
_BLOCK = 4096
_READING = "getattr readdir statfs open read release"
_WRITING = "create write truncate flush fsync rename unlink mkdir rmdir"


class Volume:
    def __init__(self, game: Game) -> None:
        self.game, self._filesystem = game, FileSystem(game)
        self.capabilities = _CASE_INSENSITIVE | _READDIR_PLUS | (0 if game.is_writable else _READ_ONLY)
        self._handles: dict[int, Handle] = {}
        self._numbers = count(1)

    def callbacks(self) -> Callbacks:
        callbacks: dict[str, Callable[..., int | None]] = {
            name: getattr(self, name) for name in _READING.split()
        }
        if self.game.is_writable:
            callbacks |= {name: getattr(self, name) for name in _WRITING.split()}
            callbacks |= {"ftruncate": self.truncate}
            callbacks |= dict.fromkeys(["chmod", "chown", "utimens"], self.ignore)
        return callbacks | {"fgetattr": self.getattr}

    def poll(self, paths: Changes) -> None:
        self._filesystem.follow()
        self.game.refresh(paths, look_at_source=True)

    def close(self) -> None:
        """Windows may tell of a close long after it was made, so what is still open is saved."""
        while self._handles:
            with suppress(GdfsError, OSError):  # which is in the log
                self._handles.popitem()[1].release()

    def _parts(self, path: bytes) -> Parts:
        return self._filesystem.spelled(to_parts(path))

    # Reading

    def getattr(self, path: bytes, status: Pointer, info: Pointer = None) -> None:
        if handle := info and self._handles.get(info.contents.fh):
            _fill(status.contents, handle.file.path, handle.file.as_node())
        else:
            _fill(status.contents, parts := self._parts(path), self._filesystem.stat(parts))

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, *_: Pointer) -> None:
        """A listing has sizes on Windows. What cannot be sized is listed as empty, and fails to open."""
        folder = self._filesystem.stat(parts := self._parts(path))
        for name, node in {".": folder, "..": folder, **self._filesystem.list(parts)}.items():
            status = Stat()
            try:
                _fill(status, (*parts, name), node)
            except OSError:
                _fill(status, (*parts, name), Leaf(name, node.mtime, EMPTY))
            if fill(buffer, to_bytes(name), ctypes.pointer(status), 0):
                return

    def statfs(self, _: bytes, result: Pointer) -> None:
        """Other gdfs processes ask this after they write, to have their change shown at once."""
        self.game.catch_up()
        home = self.game.mods[-1].top if self.game.mods else self.game.location.source.path
        total, _used, free = shutil.disk_usage(home if home.is_dir() else home.parent)
        fields = result.contents
        fields.f_bsize = fields.f_frsize = _BLOCK
        fields.f_bfree = fields.f_bavail = free // _BLOCK
        fields.f_blocks, fields.f_namemax = total // _BLOCK, 255

    def open(self, path: bytes, info: Pointer) -> None:
        write = bool(info.contents.flags & (os.O_WRONLY | os.O_RDWR))
        self._register(self._filesystem.open(self._parts(path), write), info)

    def _register(self, handle: Handle, info: Pointer) -> None:
        info.contents.fh = number = next(self._numbers)
        self._handles[number] = handle

    def read(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        return self._handles[info.contents.fh].read_into(as_memory(buffer, size), offset)

    def release(self, _: bytes, info: Pointer) -> None:
        self._handles.pop(info.contents.fh).release()

    # Writing

    def _writer(self, info: Pointer) -> Handle:
        """Windows has checked the caller's rights. An overwrite may come on what was opened to read."""
        if not (handle := self._handles[info.contents.fh]).can_write:
            reader, handle = handle, self._filesystem.open(handle.file.path, write=True)
            self._handles[info.contents.fh] = handle
            reader.release()
        return handle

    def create(self, path: bytes, _: int, info: Pointer) -> None:
        self._register(self._filesystem.create(self._parts(path)), info)

    def write(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        self._writer(info).write(offset, as_memory(buffer, size))
        return size

    def truncate(self, path: bytes, size: int, info: Pointer = None) -> None:
        if info:
            self._writer(info).truncate(size)
        else:
            self._filesystem.truncate(self._parts(path), size)

    def flush(self, _: bytes, info: Pointer) -> None:
        self._handles[info.contents.fh].flush()

    def fsync(self, _: bytes, only_data: int, info: Pointer) -> None:
        self._handles[info.contents.fh].sync()

    def rename(self, old: bytes, new: bytes) -> None:
        self._filesystem.rename(self._parts(old), self._parts(new))

    def unlink(self, path: bytes) -> None:
        self._filesystem.remove(self._parts(path))

    def mkdir(self, path: bytes, _: int) -> None:
        self._filesystem.mkdir(self._parts(path))

    def rmdir(self, path: bytes) -> None:
        self._filesystem.rmdir(self._parts(path))

    def ignore(self, *_: object) -> None:
        """A game stores no owners, modes or times, but a copy in Explorer sets them."""


def _fill(status: Pointer, path: Parts, node: Node) -> None:
    fill_stat(status, to_path(path), node, node.mtime)
    status.st_birthtimespec = status.st_mtimespec
