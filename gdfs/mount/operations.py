"""FUSE's callbacks over a `FileSystem`, which has the rules. They serve Linux and WinFsp alike."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

from gdfs.core.errors import GdfsError, os_error
from gdfs.core.names import Parts
from gdfs.fs.filesystem import FileSystem
from gdfs.fs.handles import Handle
from gdfs.game import Game
from gdfs.mod import watch
from gdfs.mount import libfuse, loop
from gdfs.mount.kernel_cache import KernelCache
from gdfs.mount.libfuse import IS_LIBFUSE_3, IS_WINFSP, Callbacks, Options, Pointer, as_memory, to_parts
from gdfs.mount.loop import ALIAS_PREFIX, request

_RENAME_EXCHANGE = 2
_TURN = 50e-6  # in seconds. During a save, a read waits this long each of the times that it needs Python
_ALIAS_GRACE = 5  # in seconds, for a program that found a name just before it was renamed over
_BACKGROUND = 0xFFFF  # requests at once; past this the kernel would let others overtake a release
_READING = "getattr fgetattr readdir statfs open read release"
_WRITING = "create write truncate ftruncate flush fsync rename unlink mkdir rmdir"


class Operations:
    """The callbacks of a mount with mods, writable or not, and of every mount on Windows."""

    def __init__(self, game: Game) -> None:
        self._game, self._filesystem = game, FileSystem(game)
        self._handles: dict[int, Handle] = {}
        self._numbers = count(1)
        self._aliases: dict[str, tuple[Handle, float]] = {}  # of files that have lost their names
        self._kernel: KernelCache | None = None  # without it, the kernel may cache nothing
        timeout = str(libfuse.FOREVER if IS_LIBFUSE_3 else 0)
        self.options: Options = {"attr_timeout": timeout, "entry_timeout": timeout}
        if not IS_LIBFUSE_3:
            self.options |= {"big_writes": True, "atomic_o_trunc": True, "max_background": str(_BACKGROUND)}

    def callbacks(self) -> Callbacks:
        callbacks = {name: getattr(self, name) for name in _READING.split()}
        if self._game.is_writable:
            callbacks |= {name: getattr(self, name) for name in _WRITING.split()}
            # A game stores no owners, modes or times, but `cp -a` and Explorer must be able to set them.
            callbacks |= dict.fromkeys(["chmod", "chown", "utimens"], lambda *_: 0)
        return callbacks

    def start(self, connection: Pointer, config: Pointer) -> None:
        sys.setswitchinterval(_TURN)
        if config:
            connection.contents.max_background = _BACKGROUND
            self._config, self._entry_timeout = config.contents, config.contents.entry_timeout
            self._kernel = KernelCache(lambda path: self._filesystem.is_folder(to_parts(path)))
            self._game.on_change = self._kernel.outdate

    def polls(self) -> Iterator[Callable[[], None]]:
        """Yield a function that takes in outside changes, whenever it is time to call one."""
        return (partial(self._poll, paths) for paths in watch.changes(self._game.mods))

    def _poll(self, paths: watch.Changes) -> None:
        if self._kernel:
            self._kernel.repeat()
        self._filesystem.update_open_files()
        for alias, (handle, since) in list(self._aliases.items()):
            if handle.file.users == 1 and time.monotonic() - since > _ALIAS_GRACE:
                self._aliases.pop(alias)[0].release()
        self._game.refresh(paths, look_at_source=True)

    def close(self) -> None:
        while IS_WINFSP and self._handles:  # Windows may tell of a close long after it was made
            with suppress(GdfsError, OSError):  # which is in the log
                self._handles.popitem()[1].release()
        self._game.close()

    def _parts(self, path: bytes) -> Parts:
        return self._filesystem.spelled(to_parts(path)) if IS_WINFSP else to_parts(path)

    def _aliased(self, path: Parts) -> Handle | None:
        """Return the file that libfuse or `loop` has given this stand-in name, if it is one."""
        if not (path and path[-1].startswith(ALIAS_PREFIX)):
            return None
        if path[-1] not in self._aliases:
            raise os_error(errno.ESTALE if request.operation == loop.GETATTR else errno.ENOENT, "")
        return self._aliases[path[-1]][0]

    # Reading

    def getattr(self, path: bytes, status: Pointer, info: Pointer = None) -> None:
        parts, filesystem = self._parts(path), self._filesystem
        if self._kernel and request.operation == loop.LOOKUP:
            self._kernel.note_number(path.rpartition(b"/")[0], request.node)
        handle = (info and self._handles.get(info.contents.fh)) or self._aliased(parts)
        try:
            node = handle.file.as_node() if handle else filesystem.stat(parts)
        except FileNotFoundError:
            if request.operation in (0, loop.LOOKUP):
                raise
            raise os_error(errno.ESTALE, "") from None  # so the kernel looks the name up again
        libfuse.fill_stat(status.contents, libfuse.to_path(parts) if IS_WINFSP else path, node, node.mtime)
        if filesystem.is_in_packed_folder(parts):
            status.contents.st_mode &= ~0o222
        if self._kernel and parts:
            self._kernel.note(path, node.is_folder, filesystem.is_entry(parts))
            self._config.entry_timeout = 0 if filesystem.may_change_kind(parts) else self._entry_timeout

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, *_: Pointer) -> None:
        """List all of a folder. libfuse keeps the listing, so that removing a name makes it skip no other."""
        parts = self._parts(path)
        listing = libfuse.to_listing(self._filesystem.stat(parts), self._filesystem.list(parts))
        libfuse.fill_listing(buffer, fill, libfuse.to_path(parts), listing, None, with_sizes=IS_WINFSP)

    def statfs(self, _: bytes, result: Pointer) -> None:
        """Report the free room. Other gdfs processes ask after they write, to have their change shown."""
        with self._changing():
            self._game.catch_up()
        mods = self._game.mods
        libfuse.fill_statfs(result, mods[-1].top if mods else self._game.location.source.path)

    def open(self, path: bytes, info: Pointer) -> None:
        parts, fields = self._parts(path), info.contents
        write, truncate = bool(fields.flags & (os.O_WRONLY | os.O_RDWR)), bool(fields.flags & os.O_TRUNC)
        try:
            if (aliased := self._aliased(parts)) and (write or truncate):
                raise FileNotFoundError
            handle = aliased.reopened() if aliased else self._filesystem.open(parts, write, truncate)
        except FileNotFoundError:
            raise os_error(errno.ESTALE if request.operation else errno.ENOENT, "") from None
        self._register(handle, info)
        if self._kernel and not (handle.can_write or handle.is_snapshot):
            fields.keep_cache, fields.noflush = self._kernel.note_opening(path), True

    def _register(self, handle: Handle, info: Pointer) -> None:
        fields = info.contents
        fields.fh = number = next(self._numbers)
        fields.direct_io = handle.is_snapshot  # the page cache would mix its version with others
        self._handles[number] = handle

    def read(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        return self._handles[info.contents.fh].read_into(as_memory(buffer, size), offset)

    def on_release(self, number: int) -> None:
        if handle := self._handles.get(number):
            handle.announce_release()

    def release(self, _: bytes, info: Pointer) -> None:
        handle = self._handles.pop(info.contents.fh)
        if not handle.can_write:
            handle.release()
            return
        try:
            with loop.blocking():
                handle.release()
        finally:
            if handle.is_unsettled:
                self._outdate(handle.file.path)

    # Writing

    @contextmanager
    def _changing(self, holds_a_folder: bool = False) -> Iterator[None]:
        """Hold back the answer to a request until the kernel has forgotten what it changed."""
        try:
            with loop.blocking():
                yield
        finally:
            if self._kernel:
                self._kernel.wait(holds_a_folder)

    def _outdate(self, path: Parts) -> None:
        if self._kernel:
            self._kernel.outdate([path])

    def _writer(self, info: Pointer) -> Handle:
        """Return the request's handle, able to write. Windows may overwrite what it opened to read."""
        if not (handle := self._handles[info.contents.fh]).can_write:
            reader, handle = handle, self._filesystem.open(handle.file.path, write=True)
            self._handles[info.contents.fh] = handle
            reader.release()
        return handle

    def create(self, path: bytes, _: int, info: Pointer) -> None:
        with self._changing(holds_a_folder=True):
            self._register(self._filesystem.create(self._parts(path)), info)

    def write(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        # The kernel's offset for an append is the last size that it heard of, which may be out of date.
        is_append = info.contents.flags & os.O_APPEND
        self._writer(info).write(None if is_append else offset, as_memory(buffer, size))
        return size

    def truncate(self, path: bytes, size: int, info: Pointer = None) -> None:
        if info:
            self._writer(info).truncate(size)
            return
        parts = self._parts(path)
        with self._changing():
            try:
                self._filesystem.truncate(parts, size)
            finally:
                self._outdate(parts)

    def flush(self, _: bytes, info: Pointer) -> None:
        if not (handle := self._handles[info.contents.fh]).can_write:
            return
        with self._changing():
            try:
                handle.flush()
            finally:
                if handle.is_unsettled:  # so the caller's next step asks us, and comes after the release
                    self._outdate(handle.file.path)

    def fsync(self, _: bytes, only_data: int, info: Pointer) -> None:
        with self._changing():
            self._handles[info.contents.fh].sync()

    def rename(self, old: bytes, new: bytes, flags: int = 0) -> int:
        if flags & _RENAME_EXCHANGE:
            return -errno.EINVAL
        source, target, filesystem = self._parts(old), self._parts(new), self._filesystem
        with self._changing(holds_a_folder=True):
            if target[-1].startswith(ALIAS_PREFIX):
                self._aliases[target[-1]] = filesystem.open(source), time.monotonic()
                if not request.is_own:
                    filesystem.remove(source)
            elif request.is_own:  # the rename over it has failed
                self._aliases.pop(source[-1])[0].release()
            else:
                filesystem.rename(source, target)
                if self._kernel:
                    self._kernel.note(new, filesystem.stat(target).is_folder, filesystem.is_entry(target))
                self._outdate(source)  # which is still its name to libfuse
        request.has_failed = False
        return 0

    def unlink(self, path: bytes) -> None:
        if not (parts := self._parts(path))[-1].startswith(ALIAS_PREFIX):
            with self._changing(holds_a_folder=True):
                self._filesystem.remove(parts)

    def mkdir(self, path: bytes, _: int) -> None:
        with self._changing(holds_a_folder=True):
            self._filesystem.mkdir(self._parts(path))

    def rmdir(self, path: bytes) -> None:
        with self._changing(holds_a_folder=True):
            self._filesystem.rmdir(self._parts(path))

    fgetattr, ftruncate = getattr, truncate  # libfuse 2 has these for a file that is open
