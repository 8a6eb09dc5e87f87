"""From the paths that FUSE gives to nodes, quickly."""

import errno
from functools import lru_cache

from gdfs.core.errors import os_error
from gdfs.core.names import Parts
from gdfs.mount.adapter import Listing, to_listing, to_parts
from gdfs.tree.node import Node
from gdfs.tree.resolve import Tree


class Paths:
    """For one state of the source. When that changes, make another."""

    def __init__(self, tree: Tree, root: Node) -> None:
        self._tree, self._root = tree, root
        self.find = lru_cache(256)(self._find)
        self.listing = lru_cache(32)(self._listing)
        self._folder = lru_cache(256)(self._find_folder)

    def _find(self, path: bytes) -> Node:
        parent, _, name = path.rpartition(b"/")
        if not name:
            return self._root
        folder, parts = self._folder(parent)
        if node := self._tree.child(folder, parts, name.decode("utf-8", "surrogateescape")):
            return node
        raise os_error(errno.ENOENT, "")

    def _find_folder(self, path: bytes) -> tuple[Node, Parts]:
        return self._find(path), to_parts(path)

    def _listing(self, path: bytes) -> Listing:
        folder, parts = self._folder(path.rstrip(b"/"))
        return to_listing(folder, self._tree.listing(folder, parts))
