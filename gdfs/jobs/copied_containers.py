"""Recognising the containers among a mount's new folders.

A container looks like a folder, so `cp -r` copies it as one, and nothing records where that came from. A new
folder is taken for a copy of the container that has its suffix and shares the most with it.
"""

from __future__ import annotations

import os.path
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeGuard

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, Unreadable
from gdfs.core.names import RAW, Parts
from gdfs.overlay.file import has_bytes
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewGroup

Pending = Mapping[Parts, Blob | None]  # the scratch files' bytes, and None for each scratch folder


class Copy(NamedTuple):
    """A new folder at `path`, and the container that it was copied from."""

    path: Parts
    original: File

    def counterpart(self, path: Parts) -> Node | None:
        """Return the original's entry or view for a path in the copy."""
        return lookup(self.original, path[len(self.path) :])

    def borrows(self, path: Parts) -> bool:
        """Return whether a path is among a file's views, and is none that the container has by itself.

        A model may have such views, of the animations in another archive.
        """
        folder = self.counterpart(path[:-1])
        return isinstance(folder, ViewGroup) and not folder.add and not self.counterpart(path)

    def removed(self, pending: Pending) -> Iterator[Parts]:
        """Yield the paths of the original's entries and folders that the copy lacks."""
        for path, _ in _below(self.original, self.path):
            if path not in pending and path[:-1] in pending:
                yield path


class _Likeness(NamedTuple):
    same: int  # how many of a container's files a folder has, with the same bytes
    shared: int  # and with any bytes
    total: int

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.same, self.shared, -self.total


class Originals:
    """Finds the originals of new folders in one tree."""

    def __init__(self, root: Node, pending: Pending) -> None:
        self._root, self._pending = root, pending
        self._everywhere: list[File] | None = None

    def copies(self, folders: Iterable[Parts]) -> list[Copy]:
        """Return the copies among these folders, each before any that was put inside it."""
        found: list[Copy] = []
        for path in sorted(folders):
            outer = holding(found, path)
            is_known = (outer and outer.counterpart(path)) or self._is_of_views(path)
            if _suffix(path[-1]) and not is_known and (original := self._original_of(path)):
                found.append(Copy(path, original))
        return found

    def _is_of_views(self, folder: Parts) -> bool:
        """Return whether a folder is named after a new file beside it, as the folder of its views is."""
        return self._pending.get((*folder[:-1], os.path.splitext(folder[-1])[0])) is not None

    def _original_of(self, path: Parts) -> File | None:
        parent = lookup(self._root, path[:-1])
        best = self._likest(parent.entries().values() if parent else (), path)
        if not best or 2 * best[0].same <= best[0].total:  # only then is every container opened
            if self._everywhere is None:
                self._everywhere = [node for _, node in _below(self._root, ()) if _is_container(node)]
            best = self._likest(self._everywhere, path)
        if best and not best[0].shared:
            raise GdfsError(
                f"{'/'.join(path)}: it is named like a container, but is a copy of none in this game; "
                f"remove the folder, and copy the container as one file, from its {RAW}"
            )
        return best[1] if best else None

    def _likest(self, nodes: Iterable[Node], path: Parts) -> tuple[_Likeness, File] | None:
        suffix, best = _suffix(path[-1]), None
        for node in sorted(nodes, key=lambda node: node.name != path[-1]):
            if _suffix(node.name) == suffix and _is_container(node):
                likeness = self._likeness(node, path)
                if not best or likeness.rank > best[0].rank:
                    best = likeness, node
                if likeness.same == likeness.total and node.name == path[-1]:
                    break
        return best

    def _likeness(self, container: File, path: Parts) -> _Likeness:
        files = {inner: node for inner, node in _below(container, path) if not node.is_folder}
        shared = {inner: data for inner in files if (data := self._pending.get(inner)) is not None}
        same = sum(has_bytes(files[inner], data) for inner, data in shared.items())
        return _Likeness(same, len(shared), len(files))


def holding(copies: Iterable[Copy], path: Parts) -> Copy | None:
    """Return the innermost copy that `path` is, or lies in."""
    around = (copy for copy in copies if path[: len(copy.path)] == copy.path)
    return max(around, key=lambda copy: len(copy.path), default=None)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _is_container(node: Node) -> TypeGuard[File]:
    return isinstance(node, File) and node.is_folder


def _below(folder: Node, path: Parts) -> Iterator[tuple[Parts, Node]]:
    """Yield every entry under a folder, but no view."""
    with suppress(Unreadable):
        for name, node in folder.entries().items():
            yield (*path, name), node
            yield from _below(node, (*path, name))
