"""From the paths that FUSE gives to nodes, quickly."""

import errno
from collections.abc import Mapping
from functools import lru_cache

from gdfs.core.errors import os_error
from gdfs.core.names import Parts
from gdfs.mount.adapter import Listing, to_listing, to_parts
from gdfs.tree.lookup import Tree
from gdfs.tree.node import Node


class Paths:
    """For one state of the source. When that changes, make another."""

    def __init__(self, tree: Tree, root: Node) -> None:
        self._tree, self._root = tree, root
        self.listing = lru_cache(32)(self._listing)
        self._folder = lru_cache(64)(self._find_folder)

    def find(self, path: bytes) -> Node:
        parent, _, encoded = path.rpartition(b"/")
        if not encoded:
            return self._root
        folder, parts, entries = self._folder(parent)
        name = encoded.decode("utf-8", "surrogateescape")
        if node := entries.get(name) or self._tree.child(self._root, folder, parts, name):
            return node
        raise os_error(errno.ENOENT, "")

    def _find_folder(self, path: bytes) -> tuple[Node, Parts, Mapping[str, Node]]:
        """With those of its entries that are shown as they are."""
        folder = self.find(path)
        return folder, to_parts(path), {} if self._tree.closed else folder.entries()

    def _listing(self, path: bytes) -> Listing:
        folder, parts, _ = self._folder(path.rstrip(b"/"))
        return to_listing(folder, self._tree.listing(self._root, folder, parts))
