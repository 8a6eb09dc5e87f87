"""The one lookup of a name: a folder's entries, their views, and `.raw`."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import pairwise
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.cache import Cache
from gdfs.core.errors import os_error
from gdfs.core.names import RAW, Parts
from gdfs.tree.node import Beside, Children, File, Folder, Leaf, Node
from gdfs.tree.views import ViewGroup, views_of

_MAX_NAME_BYTES = 255
_FOLDS_CASE = os.name == "nt"

_recent_views: Cache[Children] = Cache(128)  # so that looking up each view of a file parses it once


def child(folder: Node, name: str, *, any_case: bool = False, views: bool = True) -> Node | None:
    """Looks at no sibling but those that `name` could be a view of."""
    entries = folder.entries()
    if node := entries.get(name):
        return node
    if name == RAW:
        return raw_folder(folder)
    if not (any_case or views):
        return None
    if spelling := entries.spelling(name):
        return entries[spelling] if any_case else None
    found = view_named(folder, name) if views else None
    return found[1] if found and (any_case or found[1].name == name) else None


def view_named(folder: Node, name: str) -> tuple[File, Node] | None:
    """The view of this name, in any letter case, with the file that it is of."""
    entries = folder.entries()
    beside = (source for key in entries.namesakes(name) if not (source := entries[key]).is_folder)
    for source in folder, *beside:
        if isinstance(source, File):
            if (views := _recent_views.get((folder, source))) is None:
                views = Children(_views(folder, source))
                if views:  # or each past version of a container would be kept, for nothing
                    _recent_views.put((folder, source), views)
            if spelling := views.spelling(name):
                return source, views[spelling]
    return None


def raw_folder(folder: Node) -> Folder | None:
    if not (isinstance(folder, File) and folder.is_folder and folder.has_raw):
        return None
    return Folder(RAW, folder.mtime, {folder.name: Leaf(folder.name, folder.mtime, folder.stored)})


def trail(root: Node, path: Parts) -> list[Node]:
    """The nodes from `root` down, as far as `path` leads in any letter case."""
    nodes = [root]
    for name in path:
        if not (node := child(nodes[-1], name, any_case=True)):
            break
        nodes.append(node)
    return nodes


def lookup(root: Node, path: Parts) -> Node | None:
    """As a mod names it: in any letter case."""
    nodes = trail(root, path)
    return nodes[-1] if len(nodes) > len(path) else None


def spelled(root: Node, path: Parts) -> Parts:
    """In the tree's own letter case, as far as it leads."""
    nodes, found = trail(root, path), list(path)
    for depth, (folder, node) in enumerate(pairwise(nodes)):
        found[depth] = folder.entries().spelling(path[depth]) or node.name
    return tuple(found)


def home_of(root: Node, path: Parts) -> Parts:
    """The path of the file whose bytes `path` is made from: a view's source stands in for the view."""
    home: list[str] = []
    nodes = trail(root, path)
    for name, folder in zip(path, nodes, strict=False):
        if name == RAW or isinstance(folder, ViewGroup):
            break
        if spelling := folder.entries().spelling(name):
            home.append(spelling)
        elif not (found := view_named(folder, name)):
            return *home, *path[len(home) :]
        elif found[0] is not folder:
            home.append(found[0].name)
    return tuple(home)


def _views(folder: Node, source: File) -> Mapping[str, Node]:
    return views_of(source, source.context if source is folder else Beside(source.name, folder))


class Tree(NamedTuple):
    """Rules for showing nodes. It has no root of its own, because a mount's root changes."""

    views: bool = True
    closed: Sequence[str] = ()  # globs, for a container's name or its path
    lists_raw: bool = False  # the root's

    def find(self, root: Node, path: Parts) -> Node:
        node = root
        for depth, name in enumerate(path):
            if not (found := self.child(root, node, path[:depth], name, _FOLDS_CASE)):
                raise os_error(errno.ENOENT if node.is_folder else errno.ENOTDIR, "/".join(path))
            node = found
        return node

    def child(self, root: Node, folder: Node, path: Parts, name: str, any_case: bool = False) -> Node | None:
        node = child(folder, name, any_case=any_case, views=self.views)
        return self._as_shown(node, path) if node and self.closed else node

    def listing(self, root: Node, folder: Node, path: Parts) -> Mapping[str, Node]:
        entries = folder.entries_to_list()
        extras = self._views(folder, entries) if self.views else {}
        if self.lists_raw and not path and (raw := raw_folder(folder)):
            extras[RAW] = raw
        if self.closed:
            return {name: self._as_shown(node, path) for name, node in entries.items()} | extras
        return {**entries, **extras} if extras else entries

    def walk(
        self, folder: Node, path: Parts = (), on_error: Callable[[Parts, OSError], None] | None = None
    ) -> Iterator[tuple[Parts, Node]]:
        """Everything under `folder`, each folder just before what it holds."""
        try:
            listing = self.listing(folder, folder, path)
        except OSError as error:
            if on_error is None:
                raise
            on_error(path, error)
            return
        for name, node in listing.items():
            yield (*path, name), node
            if node.is_folder:
                yield from self.walk(node, (*path, name), on_error)

    def _views(self, folder: Node, entries: Children) -> dict[str, Node]:
        views: dict[str, Node] = {}
        for source in folder, *(node for node in entries.values() if not node.is_folder):
            if isinstance(source, File):
                views |= _views(folder, source)
        taken = set(names.fold_each(entries)) if views else set()
        return {
            name: view
            for name, view in views.items()
            if names.fold(name) not in taken and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES
        }

    def _as_shown(self, node: Node, path: Parts) -> Node:
        spellings = node.name.lower(), "/".join((*path, node.name)).lower()
        is_named = any(fnmatch(spelling, glob.lower()) for glob in self.closed for spelling in spellings)
        if is_named and isinstance(node, File) and node.is_folder and node.has_raw:
            return Leaf(node.name, node.mtime, node.stored)
        return node
