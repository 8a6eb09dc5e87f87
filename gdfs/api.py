"""Paths that run through discs and containers, in the manner of pathlib."""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from gdfs.core.blob import BlobReader
from gdfs.core.errors import os_error
from gdfs.host import Parts
from gdfs.nodes import Node
from gdfs.place import Place, locate
from gdfs.tree import Tree


class Stat(NamedTuple):
    st_size: int
    st_mtime_ns: int

    @property
    def st_mtime(self) -> float:
        return self.st_mtime_ns / 1e9


def open(path: str | os.PathLike[str], *, views: bool = True, closed: Sequence[str] = ()) -> GamePath:
    """A folder, a disc, a container, or anything inside one: `gdfs.open("game/pl00.dat/001.md")`.

    `views` and `closed` are the mount's `--no-views` and `--closed`.
    """
    place = locate(path, Tree(views, [closed] if isinstance(closed, str) else closed))
    return GamePath(place, place.parts)


class GamePath:
    """A read-only path, from `gdfs.open`. It raises the OSErrors that pathlib would."""

    def __init__(self, opened: Place, parts: Parts) -> None:
        self._opened = opened
        self._parts = parts

    def __truediv__(self, relative: str | os.PathLike[str]) -> GamePath:
        parts = self._parts
        for part in PurePosixPath(relative).parts:
            parts = () if part == "/" else parts[:-1] if part == ".." else (*parts, part)
        return GamePath(self._opened, parts)

    def __str__(self) -> str:
        return str(self._opened.top.joinpath(*self._parts))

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
        return self._parts[-1] if self._parts else self._opened.top.name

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
        node = self._node()
        return Stat(0 if node.is_folder else node.data.size, node.mtime)

    def iterdir(self) -> Iterator[GamePath]:
        listing = self._opened.tree.listing(self._folder(), self._parts)
        return (GamePath(self._opened, (*self._parts, name)) for name in listing)

    def glob(self, pattern: str) -> Iterator[GamePath]:
        return iter(dict.fromkeys(self._matches(PurePosixPath(pattern).parts)))

    def rglob(self, pattern: str) -> Iterator[GamePath]:
        return self.glob(f"**/{pattern}")

    def open(self, mode: str = "rb") -> io.BufferedReader:
        if mode != "rb":
            raise ValueError(f"a GamePath opens only with mode 'rb', not {mode!r}")
        node = self._node()
        if node.is_folder:
            raise os_error(errno.EISDIR, str(self))
        return io.BufferedReader(BlobReader(node.data))

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read(self.stat().st_size)

    def read_text(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return self.read_bytes().decode(encoding, errors)

    def _matches(self, pattern: Parts) -> Iterator[GamePath]:
        if not pattern:
            yield self
        elif self.is_dir():
            if pattern[0] == "**":
                yield from self._matches(pattern[1:])
            for child in self.iterdir():
                if pattern[0] == "**":
                    yield from child._matches(pattern)
                elif fnmatchcase(child.name, pattern[0]):
                    yield from child._matches(pattern[1:])

    def _node(self) -> Node:
        try:
            return self._opened.tree.find(self._opened.source.root, self._parts)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise os_error(error.errno or errno.ENOENT, str(self)) from None

    def _folder(self) -> Node:
        node = self._node()
        if not node.is_folder:
            raise os_error(errno.ENOTDIR, str(self))
        return node
