"""From a path to its node, and the one rule for which file a view belongs to."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import pairwise
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.cache import Cache
from gdfs.core.errors import os_error
from gdfs.core.names import RAW, Parts
from gdfs.formats.base import Context
from gdfs.tree.context import TreeContext, entry_at
from gdfs.tree.node import Children, File, Folder, Node, SingleFileRoot
from gdfs.tree.views import PackedFile, PackedFolder, ViewFile, ViewGroup, views_of

_MAX_NAME_BYTES = 255
_FOLDS_CASE = os.name == "nt"

_recent_views: Cache[Children] = Cache(128)  # so that looking up each view of a file parses it once


def child(
    folder: Node,
    name: str,
    *,
    any_case: bool = False,
    views: bool = True,
    root: Node | None = None,
    path: Parts = (),
) -> Node | None:
    """Return an entry, a view or `.raw`. Given `folder`'s `root` and `path`, views can read outside it."""
    entries = folder.entries()
    if node := entries.get(name):
        return node
    if name == RAW:
        return raw_folder(folder)
    if not (any_case or views):
        return None
    if spelling := entries.spelling(name):
        return entries[spelling] if any_case else None
    found = view_named(folder, name, root, path) if views else None
    return found[1] if found and (any_case or found[1].name == name) else None


def view_named(
    folder: Node, name: str, root: Node | None = None, path: Parts = ()
) -> tuple[File, Node] | None:
    """Return the source and the view that has this name in any letter case. No other file is parsed."""
    entries = folder.entries()
    beside = (source for key in entries.namesakes(name) if not (source := entries[key]).is_folder)
    for source in folder, *beside:
        if isinstance(source, File):
            if (views := _recent_views.get(key := (root, folder, source))) is None:
                views = Children(views_of(source, context_of(source, folder, root, path)))
                if views:  # or each past version of a container would be kept, for nothing
                    _recent_views.put(key, views)
            if spelling := views.spelling(name):
                return source, views[spelling]
    return None


def source_of(folder: Node, name: str, replaced: Container[str | None] = ()) -> str | None:
    """Return the entry that `name`, which is no entry, is a view of.

    An entry that a mod has `replaced` may have views that it lacks here, and those go by their names.
    """
    if found := view_named(folder, name):
        return None if found[0] is folder else found[0].name
    return next((entry for entry in folder.entries().namesakes(name) if entry in replaced), None)


def context_of(source: File, folder: Node, root: Node | None, path: Parts) -> Context:
    """Return the context of a file whose views are shown in `folder`."""
    if source is folder and not (root and path):
        return source.context

    def find(wanted: Parts) -> Node | None:
        if names.is_within(wanted, path):
            return entry_at(folder, wanted[len(path) :])
        return entry_at(root, wanted)

    return TreeContext(path if source is folder else (*path, source.name), find)


def raw_folder(folder: Node) -> Folder | None:
    """Return a container's `.raw`, which holds the container as one file."""
    if not (isinstance(folder, File) and folder.is_folder and folder.has_raw):
        return None
    return Folder(RAW, folder.mtime, {folder.raw_name: PackedFile(folder.raw_name, folder)})


def trail(root: Node, path: Parts) -> list[Node]:
    """Return the nodes from `root` down, as far as `path` leads in any letter case."""
    nodes = [root]
    for depth, name in enumerate(path):
        if not (node := child(nodes[-1], name, any_case=True, root=root, path=path[:depth])):
            break
        nodes.append(node)
    return nodes


def lookup(root: Node, path: Parts) -> Node | None:
    """Return the node at `path` in any letter case, as a mod may spell it."""
    nodes = trail(root, path)
    return nodes[-1] if len(nodes) > len(path) else None


def is_slot(root: Node, path: Parts) -> bool:
    """Return whether `path` can be saved with no declaring: it is there, or is a container's vacant slot."""
    nodes = trail(root, path)
    if len(nodes) != len(path):
        return len(nodes) > len(path)
    container = nodes[-1].container if isinstance(nodes[-1], File) else None
    return bool(container and container.vacancies([path[-1].lower()]))


def spelled(root: Node, path: Parts) -> Parts:
    """Return `path` in the tree's own letter case, as far as it leads."""
    nodes, found = trail(root, path), list(path)
    for depth, (folder, node) in enumerate(pairwise(nodes)):
        found[depth] = folder.entries().spelling(path[depth]) or node.name
    return tuple(found)


def home_of(root: Node, path: Parts) -> Parts:
    """Return the path of the entry whose bytes `path` shows: a view's source, or the container of `.raw`."""
    found: list[str] = []
    for depth, (name, folder) in enumerate(zip(path, trail(root, path), strict=False)):
        if name == RAW or isinstance(folder, ViewGroup):
            break
        if spelling := folder.entries().spelling(name):
            found.append(spelling)
        elif not (view := view_named(folder, name, root, path[:depth])):
            return *found, *path[depth:]
        elif view[0] is not folder:
            found.append(view[0].name)
    return tuple(found)


def file_at(root: Node, path: Parts) -> File | None:
    """Return the entry whose bytes `path` shows."""
    path = without_raw(path)
    nodes = trail(root, path)
    if isinstance(node := nodes[-1], ViewFile | ViewGroup):
        return node.source
    return node if len(nodes) > len(path) and isinstance(node, File) else None


def without_raw(path: Parts) -> Parts:
    """Return `path`, or for one in a container's `.raw`, the container's."""
    return path[: path.index(RAW)] if RAW in path else path


class Tree(NamedTuple):
    """The options for showing nodes. It has no root of its own, because a mount's root changes."""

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
        """Return what `name` shows in `folder`, which `root` has at `path`."""
        node = child(folder, name, any_case=any_case, views=self.views, root=root, path=path)
        if not node and name == RAW and not path:
            return _raw_of_root(folder)
        return self._as_shown(node, path) if node and self.closed else node

    def listing(self, root: Node, folder: Node, path: Parts) -> Mapping[str, Node]:
        """Return all that `folder` shows, which `root` has at `path`."""
        entries = folder.entries_to_list()
        extras = self._views(root, folder, path, entries) if self.views else {}
        if self.lists_raw and not path and RAW not in entries and (raw := _raw_of_root(folder)):
            extras[RAW] = raw
        if self.closed:
            return {name: self._as_shown(node, path) for name, node in entries.items()} | extras
        return {**entries, **extras} if extras else entries

    def walk(
        self, root: Node, on_error: Callable[[Parts, OSError], None] | None = None
    ) -> Iterator[tuple[Parts, Node]]:
        """Yield everything under `root`, each folder just before what it holds."""

        def below(folder: Node, path: Parts) -> Iterator[tuple[Parts, Node]]:
            try:
                listing = self.listing(root, folder, path)
            except OSError as error:
                if on_error is None:
                    raise
                on_error(path, error)
                return
            for name, node in listing.items():
                yield (*path, name), node
                if node.is_folder:
                    yield from below(node, (*path, name))

        return below(root, ())

    def _views(self, root: Node, folder: Node, path: Parts, entries: Children) -> dict[str, Node]:
        views: dict[str, Node] = {}
        for source in folder, *(node for node in entries.values() if not node.is_folder):
            if isinstance(source, File) and source.identity.format:
                views |= views_of(source, context_of(source, folder, root, path))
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
            return PackedFile(node.name, node.as_copied)
        return node


def _raw_of_root(root: Node) -> Folder | None:
    """Return the root's `.raw`. That of a folder source holds the folder as the game needs it."""
    if isinstance(root, File | SingleFileRoot):
        return raw_folder(root)
    return Folder(RAW, root.mtime, {root.name: PackedFolder(root)})
