"""The operations of a filesystem over a game, with nothing in them that is particular to FUSE."""

from __future__ import annotations

import errno
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import islice

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import GdfsError, Unreadable, os_error
from gdfs.core.names import RAW, Parts, is_within
from gdfs.edit.snapshot import Snapshot
from gdfs.fs.handles import Handle, OpenFiles
from gdfs.fs.namespace import Namespace
from gdfs.fs.open_file import OpenFile
from gdfs.game import Game
from gdfs.mod.files import ModFile
from gdfs.tree.node import File, Leaf, Node

_MAX_HELD = 64  # descriptors for one reader of `.raw`
_MAX_PIECES_TO_HOLD = 512


class FileSystem:
    """A game as files and folders, for any thread. It raises OSError as a disk would, or else GdfsError."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._names = Namespace(game)
        self._files = OpenFiles()
        self._open = self._files.by_path

    def stat(self, path: Parts) -> Node:
        self._files.finish_releases()
        if file := self._open.get(path):  # and so it stays a file, even if it has become a container
            return file.as_node()
        return self._node(path)

    def list(self, path: Parts) -> dict[str, Node]:
        folder, snapshot = self.stat(path), self.game.snapshot
        if not folder.is_folder:
            raise os_error(errno.ENOTDIR, "/".join(path))
        shown = self._names.listing(snapshot, self._names.find(snapshot, path) or folder, path)
        return shown | {
            own[-1]: file.as_node() for own, file in self._open.copy().items() if own[:-1] == path
        }

    def spelled(self, path: Parts) -> Parts:
        """Return `path` in the letter case of the names that are there, as far as it leads."""
        snapshot, found = self.game.snapshot, path[:0]
        for name in path:
            if not ((*found, name) in self._open or self._names.find(snapshot, (*found, name))):
                folder = self._names.find(snapshot, found)
                there = (
                    [*self.list(found), *self.game.location.tree.listing(snapshot.root, folder, found), RAW]
                    if folder and folder.is_folder
                    else []
                )
                name = next((other for other in there if names.fold(other) == names.fold(name)), name)
            found = *found, name
        return found

    def is_entry(self, path: Parts) -> bool:
        """Return whether `path` is an entry of its folder, and not a view, `.raw` or a scratch file."""
        folder = self._names.folder(self.game.snapshot, path[:-1])
        return bool(folder and path[-1] in folder.entries())

    def is_folder(self, path: Parts) -> bool:
        """Return whether `path` is a folder, or will be one once it is closed. This waits for no save."""
        node = self._names.find(self.game.snapshot, path)
        return bool(node and node.is_folder)

    def is_in_packed_folder(self, path: Parts) -> bool:
        """Return whether `path` is in the `.raw` of a folder source, which is read-only."""
        return path[:1] == (RAW,) and not isinstance(self.game.snapshot.root, File)

    def may_change_kind(self, path: Parts) -> bool:
        """Return whether the caller's own next step could turn this file into a folder."""
        file, scratch = self._open.get(path), self.game.snapshot.state.scratch
        return bool((file and file.writers) or (scratch and scratch.at(path).items))

    def _node(self, path: Parts) -> Node:
        if not (node := self._names.find(self.game.snapshot, path)):
            raise os_error(errno.ENOENT, "/".join(path))
        return node

    def update_open_files(self) -> None:
        """Move the open files on to the latest snapshot, so that they keep no old version on the disk."""
        for file in self._open.copy().values():
            with suppress(OSError):
                file.follow()

    # Opening

    def open(self, path: Parts, write: bool = False, truncate: bool = False) -> Handle:
        self._files.finish_releases()
        if write or truncate:
            self._check_writable(path)
            self.game.catch_up()
        elif RAW in path:
            return self._open_snapshot(path)
        return self._handle(self._use(path, None), write or truncate, truncate)

    def _open_snapshot(self, path: Parts) -> Handle:
        """Return a handle that goes on reading today's version of a packed file, whatever is saved later."""
        from gdfs.jobs.breakage import refuse_reading  # slow to import

        snapshot = self.game.snapshot
        file = self._new_file(snapshot, path, None)
        try:
            refuse_reading(snapshot, path, self.game.allow_broken)
        except GdfsError as error:
            raise Unreadable(str(error)) from None
        file.is_orphan, file.users = True, 1
        return Handle(self._files, file, held=_hold(file.content()))

    def create(self, path: Parts) -> Handle:
        self._check_writable(path)
        self._files.finish_releases()  # an empty entry that was just added frees the slot after it
        self._check_parent(path)
        self._names.admit(path)
        self._names.restore(path)
        return self._handle(self._use(path, Leaf(path[-1], time.time_ns(), EMPTY)), write=True, truncate=True)

    def truncate(self, path: Parts, size: int) -> None:
        with self.open(path, write=True) as handle:
            handle.truncate(size)

    def _handle(self, file: OpenFile, write: bool, truncate: bool) -> Handle:
        handle = Handle(self._files, file, write)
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

    def _new_file(self, snapshot: Snapshot, path: Parts, if_missing: Node | None) -> OpenFile:
        if not (node := self._names.find(snapshot, path) or if_missing) or node.is_folder:
            raise os_error(errno.EISDIR if node else errno.ENOENT, "/".join(path))
        return OpenFile(self.game, self._names, path, snapshot, node)

    def _use(self, path: Parts, if_missing: Node | None) -> OpenFile:
        """Return the open file at `path`, with one more user."""
        if file := self._files.use(path):
            return file
        new = self._new_file(self.game.snapshot, path, if_missing)
        return self._files.use(path, new) or new

    # Names

    def rename(self, old: Parts, new: Parts) -> None:
        self._check_writable(old)
        self._check_writable(new)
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
            self._names.rename_folder(old, new)
            for file in inside:
                self._files.rename(file, (*new, *file.path[len(old) :]))

    def _rename_file(self, old: Parts, new: Parts) -> None:
        file, replaced = self._use(old, None), self._open.get(new)
        try:
            with file.lock:
                if file.failure:
                    raise file.failure
                content = file.content()
                self._orphaning(replaced, lambda: self._names.rename(old, new, content))
                self._files.rename(file, new)
                file.show_the_tree()
        finally:
            self._files.let_go(file)

    def remove(self, path: Parts) -> None:
        self._check_writable(path)
        if self.stat(path).is_folder:
            raise os_error(errno.EISDIR, "/".join(path))
        self._orphaning(self._open.get(path), lambda: self._names.remove(path))

    def _orphaning(self, file: OpenFile | None, change: Callable[[], None]) -> None:
        """Make a change that takes a file's name away. Whoever has it open goes on with its last version."""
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
        self._files.rename(file, None)

    def mkdir(self, path: Parts) -> None:
        self._check_writable(path)
        self._check_parent(path)
        if self._names.find(self.game.snapshot, path):
            raise os_error(errno.EEXIST, "/".join(path))
        self._names.make_folder(path)

    def rmdir(self, path: Parts) -> None:
        self._check_writable(path)
        if self.list(path):
            raise os_error(errno.ENOTEMPTY, "/".join(path))
        self._names.remove(path)

    def _check_writable(self, path: Parts) -> None:
        if not self.game.is_writable or self.is_in_packed_folder(path):
            raise os_error(errno.EROFS, "/".join(path))

    def _check_parent(self, path: Parts) -> None:
        if not self._node(path[:-1]).is_folder:
            raise os_error(errno.ENOTDIR, "/".join(path))


def _hold(data: Blob) -> object:
    """Open the mod's files that `data` is made of, if they are few, in case git or a user replaces them."""
    files: set[ModFile] = set()
    with suppress(OSError):  # which is for the read of that part to give
        pieces = islice(data.each_piece(), _MAX_PIECES_TO_HOLD)
        files.update(piece.source for piece in pieces if isinstance(piece.source, ModFile))
    held = []
    for file in files if len(files) <= _MAX_HELD else ():
        with suppress(OSError):
            held.append(file.hold())
    return held
