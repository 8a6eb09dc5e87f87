"""The contexts through which a format reads other entries of the game."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import attrgetter

from gdfs.core.blob import Blob
from gdfs.core.names import Parts
from gdfs.formats.base import Context
from gdfs.tree.node import File, Node


def entry_at(node: Node | None, path: Sequence[str]) -> Node | None:
    """Return the entry at `path` below `node`, in any letter case. Views are not entries."""
    for name in path:
        node = node and node.entries().named(name)
    return node


class TreeContext(Context):
    """The context of the file at `path`.

    `find` gives the entry at any path from the root of the tree.
    """

    def __init__(self, path: Parts, find: Callable[[Parts], Node | None]) -> None:
        self.name, self._folder, self._find = path[-1], path[:-1], find

    def names(self, folder: str = "") -> Sequence[str]:
        return list(node.entries()) if (node := self._node(folder)) else ()

    def read(self, path: str) -> Blob | None:
        return node.data if isinstance(node := self._node(path), File) else None

    def _node(self, relative: str) -> Node | None:
        path = resolved(self._folder, relative)
        return None if path is None else self._find(path)


def resolved(folder: Parts, relative: str) -> Parts | None:
    """Return the path that `relative` names from `folder`, or None if it leaves the tree."""
    for name in filter(None, relative.split("/")):
        if name == ".." and not folder:
            return None
        folder = folder[:-1] if name == ".." else (*folder, name)
    return folder


class RecordingContext(Context):
    """Records what a format reads, so that its result is reused only while that stays the same."""

    def __init__(
        self, context: Context, fingerprint: Callable[[Blob], Hashable] = attrgetter("identity")
    ) -> None:
        self.name, self._context, self._fingerprint = context.name, context, fingerprint
        self.inputs: dict[str, Hashable] = {}  # by path. A folder's ends with a slash

    def names(self, folder: str = "") -> Sequence[str]:
        found = self._context.names(folder)
        self.inputs[f"{folder}/"] = "/".join(found)
        return found

    def read(self, path: str) -> Blob | None:
        found = self._context.read(path)
        self.inputs[path] = found and self._fingerprint(found)
        return found

    def has_inputs(self, inputs: Mapping[str, Hashable]) -> bool:
        """Return whether an earlier recording would read the same now."""
        for path in inputs:
            self.names(path[:-1]) if path.endswith("/") else self.read(path)
        return all(self.inputs[path] == seen for path, seen in inputs.items())
