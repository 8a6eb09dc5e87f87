"""The nodes that are worked out from a file: its views, their folders, and what `.raw` holds."""

from __future__ import annotations

from collections.abc import Mapping

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, Unreadable, unreadable
from gdfs.core.limits import MAX_DEPTH
from gdfs.core.names import Parts
from gdfs.formats.base import Context, EntryFolder, View, ViewFolder
from gdfs.formats.registry import Identity
from gdfs.tree.node import NO_CHILDREN, Children, File, Folder, Node


class ViewFile(Node):
    """A view. Once it is `saved`, it shows the saved bytes."""

    __slots__ = ("_data", "context", "is_costly", "path", "saved", "source", "view")

    def __init__(
        self, view: View, source: File, context: Context, folder: Parts = (), saved: bool = True
    ) -> None:
        self.name, self.view, self.source, self.context = view.name, view, source, context
        self.path = *folder, view.name  # from the folder that shows its source's views
        self.saved = source.saved_views.get(self.path) if saved else None
        self.mtime = (self.saved or source).mtime
        self._data: Blob | None = self.saved.data if self.saved and not view.refresh else None
        self.is_costly = view.is_costly and not self._data

    @property
    def data(self) -> Blob:
        if self._data is None:
            try:
                refresh = self.view.refresh
                self._data = refresh(self.saved.data) if self.saved and refresh else self.view.render()
            except Exception as error:
                raise unreadable(error) from error
        return self._data


class ViewGroup(Node):
    """A folder of one file's views."""

    __slots__ = ("_context", "_entries", "_folder", "add", "source")

    def __init__(self, folder: ViewFolder, source: File, context: Context) -> None:
        self.name, self.mtime, self._folder, self.source = folder.name, source.mtime, folder, source
        self.add, self._context = folder.add, context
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
            self._entries = Children(
                {view.name: ViewFile(view, self.source, self._context, (self.name,)) for view in views}
            )
        return self._entries


class EntriesView(File):
    """A folder of the entries of a file that stays a file."""

    __slots__ = ("add", "source")

    has_raw = False

    def __init__(self, folder: EntryFolder, source: File) -> None:
        site = source.site._replace(depth=min(source.site.depth, MAX_DEPTH - 1))
        opener, identity = type(folder.container), Identity(folder.container)  # so that it stays a folder
        super().__init__(folder.name, source.mtime, source.data, site, opener=opener, identity=identity)
        self.source, self.add = source, folder.add


class PackedFile(Node):
    """A file's bytes as its container holds them, shown as a file even if it is a container."""

    __slots__ = ("file",)

    def __init__(self, name: str, file: File) -> None:
        self.name, self.mtime, self.file = name, file.mtime, file

    @property
    def data(self) -> Blob:
        return self.file.stored


class PackedFolder(Folder):
    """A folder of the host as the game needs it: every container is a file."""

    __slots__ = ("_folder",)

    def __init__(self, folder: Node) -> None:
        super().__init__(folder.name, folder.mtime)
        self._folder = folder

    def entries(self) -> Children:
        if self._entries is NO_CHILDREN:
            packed = (
                PackedFile(node.as_copied.raw_name, node.as_copied)
                if isinstance(node, File)
                else PackedFolder(node)
                for node in self._folder.entries().values()
            )
            self._entries = Children({node.name: node for node in packed})
        return self._entries


def views_of(file: File, context: Context) -> Mapping[str, Node]:
    """Return a file's views, which are shown inside a container and beside any other file."""
    if not (found := file.identity.format):
        return {}
    try:
        views = found.views(context)
    except Exception:  # `gdfs check` tells of it
        return {}
    nodes: dict[str, Node] = {}
    for view in views:
        if isinstance(view, View):
            nodes[view.name] = ViewFile(view, file, context)
        elif isinstance(view, ViewFolder):
            nodes[view.name] = ViewGroup(view, file, context)
        else:
            nodes[view.name] = file.saved_views.get((view.name,)) or EntriesView(view, file)
    return nodes


def view_at(file: File, path: Parts, context: Context) -> Node | None:
    """Return one of a file's views, or one in a folder of them, in any letter case."""
    node: Node | None = Folder("", 0, views_of(file, context))
    for name in path:
        node = node and node.entries().named(name)
    return node


def as_packed(node: Node) -> Node:
    """Return a view worked out again from its source, or an entry as its container holds it."""
    if isinstance(node, ViewFile):
        return ViewFile(node.view, node.source, node.context, saved=False)
    return node.holding(node.stored, node.mtime) if isinstance(node, File) else node
