"""FUSE's calls for a writable mount. The kernel is let cache nothing, because a save changes many files."""

import errno
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from gdfs.mod.editor import Editor
from gdfs.mod.session import Handle, Session
from gdfs.mod.stack import Stack, check_apart
from gdfs.mod.workspace import Workspace
from gdfs.mount.adapter import (
    IS_LIBFUSE_3,
    Callbacks,
    Options,
    Pointer,
    as_memory,
    fill_listing,
    fill_stat,
    fill_statfs,
    to_listing,
    to_parts,
)
from gdfs.place import Place

_RENAME_EXCHANGE = 2
_OPERATIONS = (
    "getattr readdir statfs open create read write truncate flush fsync release rename unlink mkdir rmdir"
)


class Writable:
    def __init__(self, place: Place, session: Session) -> None:
        self._place, self._session, self._editor = place, session, session.workspace.editor
        self._handles: dict[int, Handle] = {}
        self._numbers = count(1)
        self.options: Options = {"attr_timeout": "0", "entry_timeout": "0"}
        if not IS_LIBFUSE_3:  # which has these on already
            self.options |= {"big_writes": True, "atomic_o_trunc": True}

    def callbacks(self) -> Callbacks:
        return (
            {name: getattr(self, name) for name in _OPERATIONS.split()}
            | {"fgetattr": self.getattr, "ftruncate": self.truncate}
            | dict.fromkeys(["chmod", "chown", "utimens"], self.ignore)
        )

    def start(self) -> None:
        pass

    def poll(self) -> None:
        self._editor.refresh(has_source_changed=bool(self._place.refresh()))

    def getattr(self, path: bytes, status: Pointer, info: Pointer = None) -> None:
        handle = info and self._handles.get(info.contents.fh)
        node = handle.file.as_node() if handle and handle.is_snapshot else self._session.find(to_parts(path))
        fill_stat(status.contents, path, node, node.mtime)

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, *_: Pointer) -> None:
        """libfuse keeps the listing, so that removing one name makes it skip no other."""
        parts = to_parts(path)
        fill_listing(
            buffer, fill, path, to_listing(self._session.find(parts), self._session.listing(parts)), None
        )

    def statfs(self, _: bytes, result: Pointer) -> None:
        fill_statfs(result, str(self._editor.disk.top))

    def open(self, path: bytes, info: Pointer) -> None:
        flags = info.contents.flags
        can_write = bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC))
        self._register(self._session.open(to_parts(path), can_write, bool(flags & os.O_TRUNC)), info)

    def create(self, path: bytes, _: int, info: Pointer) -> None:
        self._register(self._session.create(to_parts(path)), info)

    def _register(self, handle: Handle, info: Pointer) -> None:
        info.contents.fh = number = next(self._numbers)
        info.contents.direct_io = handle.is_snapshot  # the page cache would mix its version with others
        self._handles[number] = handle

    def read(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        return self._handles[info.contents.fh].file.read_into(as_memory(buffer, size), offset)

    def write(self, _: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        self._session.write(self._handles[info.contents.fh], offset, as_memory(buffer, size))
        return size

    def truncate(self, path: bytes, size: int, info: Pointer = None) -> None:
        if info:
            self._session.truncate(self._handles[info.contents.fh], size)
        else:
            self._session.truncate_by_name(to_parts(path), size)

    def flush(self, _: bytes, info: Pointer) -> None:
        self._session.flush(self._handles[info.contents.fh])

    def fsync(self, _: bytes, only_data: int, info: Pointer) -> None:
        self._session.sync(self._handles[info.contents.fh])

    def release(self, _: bytes, info: Pointer) -> None:
        self._session.release(self._handles.pop(info.contents.fh))

    def rename(self, old: bytes, new: bytes, flags: int = 0) -> int:
        if flags & _RENAME_EXCHANGE:
            return -errno.EINVAL
        self._session.rename(to_parts(old), to_parts(new))
        return 0

    def unlink(self, path: bytes) -> None:
        self._session.remove(to_parts(path))

    def mkdir(self, path: bytes, _: int) -> None:
        self._session.workspace.make_folder(to_parts(path))

    def rmdir(self, path: bytes) -> None:
        self._session.remove_folder(to_parts(path))

    def ignore(self, *_: object) -> None:
        """A game stores no owners, modes or times, but `cp -a` and `rsync -a` must be able to set them."""


def writable(place: Place, mods: Sequence[Path], force: bool) -> Writable:
    check_apart(place, mods[-1])
    mods[-1].mkdir(parents=True, exist_ok=True)
    return Writable(place, Session(Workspace(Editor(Stack(place, mods, force)), place.tree)))
