"""Nodes that are worked out from a file: its views, and the folders that hold some."""

from __future__ import annotations

from collections.abc import Mapping

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, Unreadable, unreadable
from gdfs.core.limits import MAX_DEPTH
from gdfs.core.names import Parts
from gdfs.formats.base import Context, EntryFolder, View, ViewFolder
from gdfs.formats.registry import Identity
from gdfs.tree.node import Children, File, Folder, Node


class ViewFile(Node):
    __slots__ = ("_data", "is_costly", "is_saved", "source", "view")

    def __init__(self, view: View, source: File, saved: Node | None) -> None:
        self.name, self.view, self.source, self.is_saved = view.name, view, source, bool(saved)
        self.mtime = (saved or source).mtime
        self._data: Blob | None = saved.data if saved else None
        self.is_costly = view.is_costly and not saved

    @property
    def data(self) -> Blob:
        if self._data is None:
            try:
                self._data = self.view.render()
            except Exception as error:
                raise unreadable(error) from error
        return self._data


class ViewGroup(Node):
    __slots__ = ("_entries", "_folder", "source")

    def __init__(self, folder: ViewFolder, source: File) -> None:
        self.name, self.mtime, self._folder, self.source = folder.name, source.mtime, folder, source
        self._entries: Children | None = None

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        if self._entries is None:
            try:
                views = self._folder.views()
            except (FormatError, Unreadable):
                views = ()
            except Exception as error:
                raise unreadable(error) from error
            saved = self.source.saved_views
            self._entries = Children(
                {view.name: ViewFile(view, self.source, saved.get((self.name, view.name))) for view in views}
            )
        return self._entries


class EntriesView(File):
    """The entries of a file that stays a file."""

    __slots__ = ("source",)

    has_raw = False

    def __init__(self, folder: EntryFolder, source: File) -> None:
        site = source.site._replace(depth=min(source.site.depth, MAX_DEPTH - 1))
        super().__init__(folder.name, source.mtime, source.data, site, identity=Identity(folder.container))
        self.source = source


def views_of(file: File, context: Context) -> Mapping[str, Node]:
    """They are shown inside a container, and beside any other file."""
    if not (found := file.identity.format):
        return {}
    try:
        views = found.views(context)
    except Exception:  # `gdfs check` tells of it
        return {}
    nodes: dict[str, Node] = {}
    for view in views:
        saved = file.saved_views.get((view.name,))
        if isinstance(view, View):
            nodes[view.name] = ViewFile(view, file, saved)
        elif isinstance(view, ViewFolder):
            nodes[view.name] = ViewGroup(view, file)
        else:
            nodes[view.name] = saved or EntriesView(view, file)
    return nodes


def view_at(file: File, path: Parts, context: Context) -> Node | None:
    """One of its views, or one in a folder of them, in any letter case."""
    node: Node | None = Folder("", 0, views_of(file, context))
    for name in path:
        node = node and node.entries().named(name)
    return node


def as_packed(node: Node) -> Node:
    """A view worked out again from its source, even if it was saved; an entry as its container holds it."""
    if isinstance(node, ViewFile):
        return ViewFile(node.view, node.source, None)
    return node.holding(node.stored, node.mtime) if isinstance(node, File) else node
