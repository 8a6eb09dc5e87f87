"""Paths that run through discs and containers, in the manner of pathlib."""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePath, PurePosixPath
from typing import IO, Any, Literal, overload

from gdfs.api.files import Saving, Text
from gdfs.api.opened import Need, Opened, StrPath
from gdfs.core.blob import Blob
from gdfs.core.errors import os_error
from gdfs.core.names import Parts
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree
from gdfs.tree.node import File, Node


@dataclass(frozen=True)
class Stat:
    """A file's size and time, named as in `os.stat`."""

    st_size: int
    st_mtime_ns: int

    @property
    def st_mtime(self) -> float:
        return self.st_mtime_ns / 1e9


def open(
    path: StrPath,
    *,
    views: bool = True,
    closed: Sequence[str] = (),
    mods: Sequence[StrPath] = (),
    writable: bool = False,
    force: bool = False,
    merge: bool = True,
    allow_broken: bool = False,
) -> GamePath:
    """Open a folder, a disc, a container, or anything inside one: `gdfs.open("disc.iso/archive/entry")`.

    The other arguments are the mount's options. The `mods` are of the host's file or folder that the path
    runs through. With `writable`, the last of them takes the writes.
    """
    tree = Tree(views, [closed] if isinstance(closed, str) else closed)
    mods = [mods] if isinstance(mods, str | os.PathLike) else mods
    if not (mods or writable):
        location = locate(path, tree)
        return GamePath(Opened(location), location.parts)
    opened = Opened.with_mods(path, tree, mods, writable, force, merge, allow_broken)
    found = GamePath(opened, opened.location.parts) / os.path.relpath(
        os.path.abspath(path), opened.location.source.path
    )
    if not found.exists():
        found.close()
        raise os_error(errno.ENOENT, os.fspath(path))
    return found


class GamePath:
    """A path from `gdfs.open`. It raises pathlib's errors, and GdfsError for a refused save."""

    def __init__(self, opened: Opened, parts: Parts) -> None:
        self._opened = opened
        self._parts = parts

    def close(self) -> None:
        """Let go of the game's files. That ends this path and all that came from the same `gdfs.open`."""
        self._opened.close()

    def __enter__(self) -> GamePath:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __truediv__(self, relative: StrPath) -> GamePath:
        parts, path = self._parts, PurePath(relative)
        for part in path.parts:
            parts = () if part == path.anchor else parts[:-1] if part == ".." else (*parts, part)
        return GamePath(self._opened, parts)

    def __str__(self) -> str:
        return str(self._opened.location.top.joinpath(*self._parts))

    def __repr__(self) -> str:
        return f"GamePath({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GamePath) and str(self) == str(other)

    def __lt__(self, other: GamePath) -> bool:
        return str(self) < str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def name(self) -> str:
        return self._parts[-1] if self._parts else self._opened.location.top.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def parent(self) -> GamePath:
        """The host file or folder that was opened is its own parent."""
        return self / ".."

    def exists(self) -> bool:
        try:
            self._node()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def is_dir(self) -> bool:
        return self.exists() and self._node().is_folder

    def is_file(self) -> bool:
        return self.exists() and not self._node().is_folder

    def stat(self) -> Stat:
        node = self._node("bytes" if self.is_file() else "kind")
        return Stat(0 if node.is_folder else node.data.size, node.mtime)

    def relative_to(self, other: GamePath | StrPath) -> PurePosixPath:
        return PurePosixPath(*PurePath(str(self)).relative_to(os.path.abspath(str(other))).parts)

    def iterdir(self) -> Iterator[GamePath]:
        listing = self._opened.location.tree.listing(
            self._opened.find((), "kind"), self._folder(), self._parts
        )
        return (GamePath(self._opened, (*self._parts, name)) for name in listing)

    def glob(self, pattern: str) -> Iterator[GamePath]:
        """Return the matches as they are now, whatever is written while they are gone through."""
        found = (
            self._matches(self._node("bytes"), self._parts, PurePath(pattern).parts) if self.exists() else ()
        )
        return (GamePath(self._opened, parts) for parts in dict.fromkeys(found))

    def rglob(self, pattern: str) -> Iterator[GamePath]:
        return self.glob(f"**/{pattern}")

    @overload
    def open(self, mode: Literal["rb"] = "rb") -> io.BufferedReader: ...

    @overload
    def open(
        self, mode: str, *, encoding: str = ..., errors: str = ..., newline: str | None = ...
    ) -> IO[Any]: ...

    def open(
        self, mode: str = "rb", *, encoding: str = "utf-8", errors: str = "strict", newline: str | None = None
    ) -> IO[Any]:
        """Open the file. What is written is saved on closing, unless an exception ends its `with`."""
        kind = mode.replace("b", "", 1) if "b" in mode else mode.replace("t", "", 1)
        if kind not in ("r", "w", "a", "x", "r+", "w+", "a+", "x+"):
            raise ValueError(f"invalid mode: {mode!r}")
        file: io.BufferedReader | Saving
        if kind == "r":
            file = io.BufferedReader(self._opened.reader(self._data()))
        else:
            self._opened.check_writable(str(self))
            if kind[0] == "x" and self.exists():
                raise os_error(errno.EEXIST, str(self))
            self.parent._folder("kind")
            is_kept = kind[0] == "r" or (kind[0] == "a" and self.exists())
            file = Saving(self.write_bytes, self.read_bytes() if is_kept else b"")
            file.seek(0, io.SEEK_END if kind[0] == "a" else io.SEEK_SET)
        return file if "b" in mode else Text(file, encoding, errors, newline)

    def read_bytes(self) -> bytes:
        return self._data().read()

    def read_text(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return self.read_bytes().decode(encoding, errors)

    def write_bytes(self, data: bytes | bytearray | memoryview) -> int:
        """Save over an entry, a view or a whole container. A new name is added."""
        content = Blob.of(bytes(memoryview(data)))
        with self._opened.editing(str(self)) as change:
            change.save(self._parts, content, may_add=True)
        return content.size

    def write_text(self, data: str, encoding: str = "utf-8", errors: str = "strict") -> int:
        self.write_bytes(data.encode(encoding, errors))
        return len(data)

    def unlink(self, missing_ok: bool = False) -> None:
        """Delete a file, or a container with all that is in it."""
        with self._opened.editing(str(self)) as change:
            if missing_ok and not self.exists():
                return
            if (node := self._node()).is_folder and not isinstance(node, File):
                raise os_error(errno.EISDIR, str(self))
            change.delete(self._parts)

    def rmdir(self) -> None:
        with self._opened.editing(str(self)) as change:
            if self._folder().entries():
                raise os_error(errno.ENOTEMPTY, str(self))
            change.delete(self._parts)

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        with self._opened.editing(str(self)) as change:
            if not (exist_ok and self.is_dir()):
                change.make_folders(self._parts[:-1] if parents else ())
                change.mkdir(self._parts)

    def rename(self, target: GamePath | StrPath) -> GamePath:
        """Move an entry to a free name in its container. Text is a path from this one's folder."""
        new = target if isinstance(target, GamePath) else self.parent / target
        with self._opened.editing(str(self)) as change:
            if new._opened.location.top != self._opened.location.top:
                raise os_error(errno.EXDEV, str(new))
            change.move(self._parts, new._parts)
        return new

    def batch(self) -> AbstractContextManager[None]:
        """Return a block whose writes are all kept or none, and pack each container once."""
        return self._opened.batch(str(self))

    def build(self, out: StrPath) -> None:
        """Write the modded image or folder that was opened, as `gdfs build` does."""
        self._opened.build(out)

    def _matches(self, node: Node, parts: Parts, pattern: Parts) -> Iterator[Parts]:
        if not pattern:
            yield parts
        elif node.is_folder:
            if pattern[0] == "**":
                yield from self._matches(node, parts, pattern[1:])
            for name, child in self._opened.location.tree.listing(
                self._opened.find((), "kind"), node, parts
            ).items():
                if pattern[0] == "**":
                    yield from self._matches(child, (*parts, name), pattern)
                elif fnmatch(name, pattern[0]):
                    yield from self._matches(child, (*parts, name), pattern[1:])

    def _node(self, need: Need = "kind") -> Node:
        try:
            return self._opened.find(self._parts, need)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise os_error(error.errno or errno.ENOENT, str(self)) from None

    def _data(self) -> Blob:
        if (node := self._node("bytes")).is_folder:
            raise os_error(errno.EISDIR, str(self))
        self._opened.check_playable(self._parts)
        return node.data

    def _folder(self, need: Need = "names") -> Node:
        node = self._node(need)
        if not node.is_folder:
            raise os_error(errno.ENOTDIR, str(self))
        return node
