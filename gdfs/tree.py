"""The tree as users see it: entries with their views, `.raw`, and containers that stay closed."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.errors import os_error
from gdfs.formats import registry as formats
from gdfs.host import Parts
from gdfs.nodes import Children, File, Leaf, Node

_MAX_NAME_BYTES = 255


class Tree(NamedTuple):
    """Rules for showing nodes. It has no root of its own, because a mount's root changes."""

    views: bool = True
    closed: Sequence[str] = ()  # globs, for a container's name or its path

    def find(self, root: Node, path: Parts) -> Node:
        node = root
        for depth, name in enumerate(path):
            if not (child := self.child(node, path[:depth], name)):
                raise os_error(errno.ENOENT if node.is_folder else errno.ENOTDIR, "/".join(path))
            node = child
        return node

    def child(self, folder: Node, path: Parts, name: str) -> Node | None:
        """Looks at no sibling but the one that `name` could be a view of."""
        entries = folder.entries()
        if node := entries.get(name):
            return self._as_shown(node, path) if self.closed else node
        if name == names.RAW:
            return folder.raw_folder()
        sources = [entries[source] for source in formats.view_sources(name) if source in entries]
        return self._views(folder, entries, sources).get(name)

    def listing(self, folder: Node, path: Parts) -> Children:
        entries = folder.entries_to_list()
        views = self._views(folder, entries, list(entries.values()))
        if self.closed:
            entries = {name: self._as_shown(node, path) for name, node in entries.items()}
        return {**entries, **views} if views else entries

    def walk(
        self, folder: Node, path: Parts = (), on_error: Callable[[Parts, OSError], None] | None = None
    ) -> Iterator[tuple[Parts, Node]]:
        """Everything under `folder`, each folder just before what it holds."""
        try:
            listing = self.listing(folder, path)
        except OSError as error:
            if on_error is None:
                raise
            on_error(path, error)
            return
        for name, node in listing.items():
            yield (*path, name), node
            if node.is_folder:
                yield from self.walk(node, (*path, name), on_error)

    def _views(self, folder: Node, entries: Children, sources: list[Node]) -> Children:
        if not self.views:
            return {}
        views = [*folder.views_inside(), *(view for source in sources for view in source.views_beside())]
        taken = set(map(names.fold, entries)) if views else set()
        return {
            view.name: view
            for view in views
            if names.fold(view.name) not in taken
            and len(view.name.encode(errors="replace")) <= _MAX_NAME_BYTES
        }

    def _as_shown(self, node: Node, path: Parts) -> Node:
        spellings = node.name.lower(), "/".join((*path, node.name)).lower()
        is_named = any(fnmatchcase(spelling, glob.lower()) for glob in self.closed for spelling in spellings)
        if is_named and isinstance(node, File) and node.is_folder:
            return Leaf(node.name, node.mtime, node.stored)
        return node
