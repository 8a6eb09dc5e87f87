"""FUSE's calls for a mount with mods, writable or not. The rules are the FileSystem's."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from gdfs.core.errors import os_error
from gdfs.core.names import RAW, Parts
from gdfs.fs.filesystem import FileSystem, Handle
from gdfs.game import Game
from gdfs.mod import watch
from gdfs.mount import loop
from gdfs.mount.adapter import (
    FOREVER,
    IS_LIBFUSE_3,
    Callbacks,
    Options,
    Pointer,
    as_memory,
    fill_names,
    fill_stat,
    fill_statfs,
    to_listing,
    to_parts,
)
from gdfs.mount.loop import ALIAS_PREFIX, request
from gdfs.mount.told import Told

_RENAME_EXCHANGE = 2
_TURN = 50e-6  # in seconds. During a save, a read waits this long each of the times that it needs Python
_ALIAS_GRACE = 5  # in seconds, for a program that found a name just before it was renamed over
_READING = "getattr readdir statfs open read release"
_WRITING = "create write truncate flush fsync rename unlink mkdir rmdir"


class Modded:
    sees_requests = True

    def __init__(self, game: Game) -> None:
        self._game, self._filesystem = game, FileSystem(game)
        self._handles: dict[int, Handle] = {}
        self._aliases: dict[str, tuple[Handle, float]] = {}  # of files that have lost their names
        self._numbers = count(1)
        self._told: Told | None = None
        timeout = FOREVER if IS_LIBFUSE_3 else 0
        self.options: Options = {"attr_timeout": str(timeout), "entry_timeout": str(timeout)}
        if not IS_LIBFUSE_3:  # which has these on already
            self.options |= {"big_writes": True, "atomic_o_trunc": True}

    def callbacks(self) -> Callbacks:
        callbacks: dict[str, Callable[..., int | None]] = {
            name: getattr(self, name) for name in _READING.split()
        }
        if self._game.is_writable:
            callbacks |= {name: getattr(self, name) for name in _WRITING.split()}
            callbacks |= {"ftruncate": self.truncate} | dict.fromkeys(
                ["chmod", "chown", "utimens"], self.ignore
            )
        return callbacks | {"fgetattr": self.getattr}

    def start(self, config: Pointer) -> None:
        sys.setswitchinterval(_TURN)
        if config:
            self._config, self._told = config.contents, Told(self._filesystem)
            self._entry_timeout = self._config.entry_timeout
            self._game.on_change = self._told.outdate

    def polls(self) -> Iterator[Callable[[], None]]:
        for paths in watch.changes(self._game.mods):

            def poll(paths: watch.Changes = paths) -> None:
                if self._told:
                    self._told.repeat()
                self._filesystem.follow()
                for alias, (handle, since) in list(self._aliases.items()):
                    if handle.file.users == 1 and time.monotonic() - since > _ALIAS_GRACE:
                        self._aliases.pop(alias)[0].release()
                self._game.refresh(paths, look_at_source=True)

            yield poll

    def close(self) -> None:
        self._game.close()

    @contextmanager
    def _changing(self, holds_a_folder: bool = False) -> Iterator[None]:
        """The caller gets its answer only once the kernel has forgotten what this changed."""
        try:
            with loop.blocking():
                yield
        finally:
            if self._told:
                self._told.settle(holds_a_folder)

    def _aliased(self, path: Parts) -> Handle | None:
        if not (path and path[-1].startswith(ALIAS_PREFIX)):
            return None
        if path[-1] not in self._aliases:
            raise os_error(errno.ENOENT if request.about()[0] != loop.GETATTR else errno.ESTALE, "")
        return self._aliases[path[-1]][0]

    # Reading

    def getattr(self, path: bytes, status: Pointer, info: Pointer = None) -> None:
        parts, told = to_parts(path), self._told
        operation, number = request.about()
        if told and operation == loop.LOOKUP:
            told.note_number(parts[:-1], number)
        handle = (info and self._handles.get(info.contents.fh)) or self._aliased(parts)
        try:
            node = handle.file.as_node() if handle else self._filesystem.stat(parts)
        except FileNotFoundError:
            if operation == loop.LOOKUP or not operation:
                raise
            raise os_error(errno.ESTALE, "") from None  # so the kernel looks the name up again
        fill_stat(status.contents, path, node, node.mtime)
        if told and parts:
            told.note(parts, node.is_folder)
            self._config.entry_timeout = 0 if self._filesystem.may_change_kind(parts) else self._entry_timeout

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, *_: Pointer) -> None:
        """libfuse keeps the listing, so that removing one name makes it skip no other."""
        parts = to_parts(path)
        fill_names(buffer, fill, path, to_listing(self._filesystem.stat(parts), self._filesystem.list(parts)))

    def statfs(self, _: bytes, result: Pointer) -> None:
        """Other gdfs processes ask this after they write, to have their change shown at once."""
        with self._changing():
            self._game.catch_up()
        top = self._game.mods[-1].top
        fill_statfs(result, str(top if top.is_dir() else top.parent))

    def open(self, path: bytes, info: Pointer) -> None:
        parts, flags = to_parts(path), info.contents.flags
        write = bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC))
        try:
            if (aliased := self._aliased(parts)) and write:
                raise FileNotFoundError
            handle = (
                aliased.reopened()
                if aliased
                else self._filesystem.open(parts, write, bool(flags & os.O_TRUNC))
            )
        except FileNotFoundError:
            raise os_error(errno.ESTALE if request.buffer else errno.ENOENT, "") from None
        self._register(handle, info)
        if self._told and not write and not handle.is_snapshot:
            info.contents.keep_cache, info.contents.noflush = self._told.was_opened(parts), True

    def _register(self, handle: Handle, info: Pointer) -> None:
        fields = info.contents
        fields.fh = number = next(self._numbers)
        fields.direct_io = handle.is_snapshot  # the page cache would mix its version with others
        self._handles[number] = handle

    def read(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        return self._handles[info.contents.fh].read_into(as_memory(buffer, size), offset)

    def release(self, _: bytes, info: Pointer) -> None:
        handle = self._handles.pop(info.contents.fh)
        if not handle.can_write:
            handle.release()
            return
        is_unsettled = self._filesystem.is_closing(handle)
        try:
            with loop.blocking():
                handle.release()
        finally:
            if is_unsettled:
                self._unsettle(handle.file.path)

    # Writing

    def create(self, path: bytes, _: int, info: Pointer) -> None:
        with self._changing(holds_a_folder=True):
            self._register(self._filesystem.create(to_parts(path)), info)

    def write(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        self._handles[info.contents.fh].write(offset, as_memory(buffer, size))
        return size

    def truncate(self, path: bytes, size: int, info: Pointer = None) -> None:
        if info:
            self._handles[info.contents.fh].truncate(size)
            return
        with self._changing():
            try:
                self._filesystem.truncate(to_parts(path), size)
            finally:
                self._unsettle(to_parts(path))

    def flush(self, _: bytes, info: Pointer) -> None:
        if not (handle := self._handles[info.contents.fh]).can_write:
            return
        with self._changing():
            try:
                handle.flush()
            finally:
                if self._filesystem.is_closing(handle):
                    self._unsettle(handle.file.path)

    def _unsettle(self, path: Parts) -> None:
        """Make the kernel ask again, so that the caller's next step can be made to wait for the release."""
        if self._told:
            self._told.outdate([path])
            if RAW not in path and self._filesystem.is_folder(path):
                self._told.forget_name(path)

    def fsync(self, _: bytes, only_data: int, info: Pointer) -> None:
        with self._changing():
            self._handles[info.contents.fh].sync()

    def rename(self, old: bytes, new: bytes, flags: int = 0) -> int:
        if flags & _RENAME_EXCHANGE:
            return -errno.EINVAL
        source, target = to_parts(old), to_parts(new)
        with self._changing(holds_a_folder=True):
            if target[-1].startswith(ALIAS_PREFIX):
                self._aliases[target[-1]] = self._filesystem.open(source), time.monotonic()
                if not request.is_own:
                    self._filesystem.remove(source)
            elif request.is_own:  # the rename over it has failed
                self._aliases.pop(source[-1])[0].release()
            else:
                self._filesystem.rename(source, target)
                if self._told:
                    self._told.note(target, self._filesystem.stat(target).is_folder)
                    self._told.outdate([source])  # which is still its name to libfuse
        request.has_failed = False
        return 0

    def unlink(self, path: bytes) -> None:
        if not (parts := to_parts(path))[-1].startswith(ALIAS_PREFIX):
            with self._changing(holds_a_folder=True):
                self._filesystem.remove(parts)

    def mkdir(self, path: bytes, _: int) -> None:
        with self._changing(holds_a_folder=True):
            self._filesystem.mkdir(to_parts(path))

    def rmdir(self, path: bytes) -> None:
        with self._changing(holds_a_folder=True):
            self._filesystem.rmdir(to_parts(path))

    def ignore(self, *_: object) -> None:
        """A game stores no owners, modes or times, but `cp -a` and `rsync -a` must be able to set them."""
