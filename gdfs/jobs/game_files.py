"""The tree's nodes, as the rules see them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, Unreadable, cause_of
from gdfs.core.names import Parts
from gdfs.formats import registry
from gdfs.formats.base import Format
from gdfs.formats.findings import GameFile
from gdfs.formats.registry import Identity
from gdfs.overlay.nodes import EditedFile
from gdfs.tree.lookup import child
from gdfs.tree.node import NO_CHILDREN, File, Node
from gdfs.tree.views import views_of


class NodeFile(GameFile):
    """A node of the modded tree, with its parent and its counterpart in the source."""

    parent: NodeFile | None
    original: NodeFile | None

    def __init__(
        self, node: Node, path: Parts, parent: NodeFile | None = None, original: NodeFile | None = None
    ) -> None:
        self.node, self.path, self.parent, self.original = node, path, parent, original
        self.name = path[-1] if path else node.name
        self._lookups = 0  # of its entries

    @property
    def lookups_around(self) -> int:
        """A count that rises whenever a file beside it, or beside a folder above it, is looked at."""
        return self.parent._lookups + self.parent.lookups_around if self.parent else 0

    @staticmethod
    def at(root: Node, path: Parts = (), source: Node | None = None) -> NodeFile:
        """Return what lies at a path that exists. `source` is the root without mods, to compare with."""
        file = NodeFile(root, (), original=NodeFile(source, ()) if source else None)
        for name in path:
            node = child(file.node, name, any_case=True)
            assert node
            file = file._holding(name, node)
        return file

    def _holding(self, name: str, node: Node) -> NodeFile:
        return NodeFile(node, (*self.path, name), self, self.original.child(name) if self.original else None)

    def children(self) -> Iterator[NodeFile]:
        self._lookups += 1
        return (self._holding(name, node) for name, node in self.node.entries().items())

    def changed_children(self) -> Iterator[NodeFile]:
        old = self.original.node.entries() if self.original else NO_CHILDREN
        for name, node in self.node.entries().items():
            if node is not old.get(name) and (file := self._holding(name, node)).is_changed:
                yield file

    def child(self, name: str) -> NodeFile | None:
        self._lookups += 1
        entries = self.node.entries()
        spelling = entries.spelling(name)
        return self._holding(spelling, entries[spelling]) if spelling else None

    def entry_folder(self) -> NodeFile | None:
        """Return the folder that shows the entries of a file that stays a file, such as a bank's pictures."""
        node = self.node
        views = views_of(node, node.context).values() if isinstance(node, File) and not node.is_folder else ()
        view = next((view for view in views if isinstance(view, File)), None)
        original = self.original.entry_folder() if view and self.original else None
        return NodeFile(view, (*self.path[:-1], view.name), self.parent, original) if view else None

    @property
    def is_changed(self) -> bool:
        """Whether it may differ from its original. A plain folder is told only by what it holds."""
        node, old = self.node, self.original.node if self.original else None
        if isinstance(node, EditedFile):
            return True
        if node is not old and isinstance(node, File) and isinstance(old, File):
            return not node.stored.has_same_bytes(old.stored)
        return node is not old

    @property
    def data(self) -> Blob:
        return self.node.data

    @cached_property
    def _identity(self) -> Identity:
        if not isinstance(node := self.node, File):
            return registry.PLAIN
        known = node.identity
        if known.format and known.format.data.identity != node.data.identity:  # it is the source's
            return registry.identify(node.data, node.opener)
        return known

    @property
    def format(self) -> Format | None:
        return self._identity.format

    @property
    def damage(self) -> str | None:
        kind, _, unpacked, problem, _ = self._identity
        try:
            if unpacked and unpacked.size:
                unpacked.read(unpacked.size - 1)  # only unpacking it all shows that it is sound
            if kind and isinstance(self.node, File):
                return next(iter(kind.faults(self.node.context)), None)
        except (FormatError, Unreadable) as error:
            problem = error
        return cause_of(problem) if problem else None
