"""The nodes of the tree. A node never changes: a file is identified, and a container listed, on first use."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.cache import Cache
from gdfs.core.errors import Damaged, unreadable
from gdfs.core.limits import MAX_EXPANSION, MAX_OVERLAP
from gdfs.formats import registry
from gdfs.formats.base import Branch, Container, Context, Listing, Opener, check_depth
from gdfs.formats.registry import Identity

MAX_LISTED = 100_000  # entries kept in memory: all of a retail disc


class Children(dict[str, "Node"]):
    """A folder's entries, which are not changed once they are shown."""

    __slots__ = ("_index",)

    def __init__(self, nodes: Mapping[str, Node] | None = None) -> None:
        super().__init__(nodes or {})
        self._index: list[tuple[str, str]] = []  # each name after its folded form, sorted when first wanted

    def replacing(self, nodes: Mapping[str, Node]) -> Children:
        """Return a copy with other nodes under some of the same names."""
        children = Children(self)
        children.update(nodes)
        children._index = self._index
        return children

    def spelling(self, name: str) -> str | None:
        """Return the key that is `name`, in another letter case if need be."""
        if name in self:
            return name
        key = names.fold(name)
        return next((found for other, found in islice(self._from(key), 1) if other == key), None)

    def named(self, name: str) -> Node | None:
        """Return the node of this name in any letter case."""
        return self.get(self.spelling(name) or "")

    def namesakes(self, name: str) -> list[str]:
        """Return the keys that `name` could be a view of: it starts with them or their stem, and a dot."""
        found: dict[str, None] = {}
        while name := names.fold(name).rpartition(".")[0]:
            for start in name, name + ".":
                for key, own in self._from(start):
                    if key != name and (start == name or not key.startswith(start)):
                        break
                    if "." not in key[len(start) :]:
                        found[own] = None
        return list(found)

    def _from(self, key: str) -> Iterator[tuple[str, str]]:
        index = self._index
        if not index:
            index[:] = sorted(zip(names.fold_each(self), self, strict=True))
        return map(index.__getitem__, range(bisect_left(index, (key,)), len(index)))


NO_CHILDREN = Children()


class Node:
    __slots__ = ("mtime", "name")

    name: str
    mtime: int  # in nanoseconds
    is_costly = False  # to size

    @property
    def is_folder(self) -> bool:
        return False

    @property
    def data(self) -> Blob:
        """The bytes that reading the node gives. For a container, they are its unpacked bytes."""
        return EMPTY

    def entries(self) -> Children:
        return NO_CHILDREN

    def entries_to_list(self) -> Children:
        """Return the entries, for a caller who is about to look at each of them."""
        return self.entries()

    @property
    def file_size(self) -> int | None:
        """The size of a file, or None for a folder."""
        return None if self.is_folder else self.data.size


class Leaf(Node):
    """Bytes that are shown as they are."""

    __slots__ = ("_data",)

    def __init__(self, name: str, mtime: int, data: Blob) -> None:
        self.name, self.mtime, self._data = name, mtime, data

    @property
    def data(self) -> Blob:
        return self._data


class Folder(Node):
    __slots__ = ("_entries",)

    def __init__(self, name: str, mtime: int, entries: Mapping[str, Node] = NO_CHILDREN) -> None:
        self.name, self.mtime = name, mtime
        self._entries = entries if isinstance(entries, Children) else Children(entries)

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        return self._entries


class SingleFileRoot(Folder):
    """The root of a source that is one plain file, so that its views have a place."""

    __slots__ = ()

    def __init__(self, file: Node) -> None:
        super().__init__(file.name, file.mtime, {file.name: file})


class FolderContext(Context):
    """The context of a file that knows only the folder that holds it."""

    def __init__(self, name: str, folder: Node) -> None:
        self.name, self.folder_name, self._folder = name, folder.name, folder

    def names(self, folder: str = "") -> Sequence[str]:
        return () if folder else list(self._folder.entries())

    def read(self, path: str) -> Blob | None:
        return node.data if isinstance(node := self._folder.entries().named(path), File) else None


class Site(NamedTuple):
    """The folder that a file lies in, and how much of each limit on nesting is used up there."""

    folder: Node = Folder("", 0)
    depth: int = 0
    overlap: float = 1.0
    expansion: float = 1.0


class File(Node):
    """Stored bytes, which turn out to be a folder if they are a container."""

    __slots__ = ("__weakref__", "_identity", "_is_leaf", "_listing", "_stored", "opener", "site", "slot")

    has_raw = True
    saved_views: Mapping[names.Parts, Node] = {}  # as they were saved, by their path from its own folder

    def __init__(
        self,
        name: str,
        mtime: int,
        stored: Blob,
        site: Site,
        slot: int = 0,
        opener: Opener | None = None,
        identity: Identity | None = None,
    ) -> None:
        self.name, self.mtime, self._stored, self.site = name, mtime, stored, site
        self.slot, self.opener, self._identity = slot, opener, identity
        self._listing: Children | None = None
        self._is_leaf = False  # known by its magic to be no container, and not compressed

    def holding(self, stored: Blob, mtime: int) -> File:
        """Return a file with other bytes in this file's place."""
        return File(self.name, mtime, stored, self.site, self.slot, self.opener)

    @property
    def stored(self) -> Blob:
        """The bytes that its container holds, which may be compressed."""
        return self._stored

    @property
    def raw_name(self) -> str:
        """The name that goes with its `stored` bytes."""
        return self.name

    @property
    def as_copied(self) -> File:
        """The file that a copy of its folder should hold."""
        return self

    @property
    def context(self) -> Context:
        """The files beside this one, without edits. A container may name its entries by them."""
        return FolderContext(self.name, self.site.folder)

    @property
    def identity(self) -> Identity:
        if self._identity is None:
            self._identity = self._identify()
        return self._identity

    def _identify(self) -> Identity:
        try:
            found = registry.identify(self.stored, self.opener)
            if found.unpacked or isinstance(found.format, Container):
                self._site_within(found)
        except Exception as error:  # one file must not fail its folder
            return Identity(problem=error.with_traceback(None), is_damaged=True)
        return found

    def _site_within(self, found: Identity) -> Site:
        """Return the site of its entries. Limits hold over all levels, since nesting multiplies them."""
        _, depth, overlap, expansion = self.site
        if found.unpacked:
            expansion *= max(1, found.unpacked.size / self.stored.size)
            if expansion > MAX_EXPANSION:
                raise Damaged(
                    f"compression inside compression expands it past the limit of {MAX_EXPANSION} times"
                )
        if not isinstance(found.format, Container):
            return self.site
        check_depth(depth + 1)
        data = found.format.data
        present = data.size if data.is_whole else sum(piece.size for piece in data.pieces() if piece.is_whole)
        overlap *= max(1, found.format.claimed_bytes / present)
        if overlap > MAX_OVERLAP:
            raise Damaged(
                f"its entries overlap, and claim its bytes past the limit of {MAX_OVERLAP} times over"
            )
        return Site(self, depth + 1, overlap, expansion)

    @property
    def container(self) -> Container | None:
        return found if self.is_folder and isinstance(found := self.identity.format, Container) else None

    @property
    def is_folder(self) -> bool:
        if self._is_leaf:
            return False
        found = (self._identity or self.identity).format
        return found is not None and isinstance(found, Container)

    @property
    def data(self) -> Blob:
        if self._is_leaf:
            return self._stored
        if not (stored := self.stored).is_whole:
            return Blob.missing(stored.size)  # a part of a file could pass for all of it
        return (self._identity or self.identity).unpacked or stored

    @property
    def file_size(self) -> int | None:
        return self._stored.size if self._is_leaf else super().file_size

    def entries(self) -> Children:
        listing = self._listing
        if listing is None:
            if not (container := self.container):
                return NO_CHILDREN
            try:
                items = container.entries(self.context)
            except Exception as error:
                raise unreadable(error) from error
            listing = Children()
            _fill(listing, items, self.mtime, self._site_within(self.identity), container.has_safe_names)
            self._listing = listing
        if not _listed.get(key := weakref.ref(self)):
            _listed.put(key, (key, len(listing)))
        return listing

    def entries_to_list(self) -> Children:
        """Return the entries, having read all their magics at once: most show a plain file."""
        entries, source = self.entries(), self.stored.source
        files = [
            file
            for file in entries.values()
            if type(file) is File
            and not (file._is_leaf or file._identity)
            and file._stored.source is source
            and file._stored.size >= 4
        ]
        magics = source.read_each([file._stored.offset for file in files], 4) if files else None
        file_magic = registry.file_magic()
        for file, magic in zip(files, magics or (), strict=False):
            file._is_leaf = magic in file_magic
        return entries


def _forget_listing(listed: tuple[weakref.ref[File], int]) -> None:
    if file := listed[0]():
        file._listing = None


# So that memory does not grow with a disc's size. No one listing evicts all the others.
_listed: Cache[tuple[weakref.ref[File], int]] = Cache(
    MAX_LISTED, lambda listed: min(listed[1] + 4, MAX_LISTED // 4), _forget_listing
)


def shown_names(listing: Listing, has_safe_names: bool) -> list[str]:
    if has_safe_names:
        return [item.name for item in listing]
    return names.safe_names((item.slot, item.name) for item in listing)


def _fill(children: Children, listing: Listing, mtime: int, site: Site, has_safe_names: bool) -> None:
    for name, item in zip(shown_names(listing, has_safe_names), listing, strict=True):
        own_mtime = mtime if item.mtime is None else item.mtime
        if isinstance(item, Branch):
            folder = children[name] = Folder(name, own_mtime, Children())
            below = site._replace(folder=folder, depth=site.depth + 1)
            _fill(folder.entries(), item.children, own_mtime, below, has_safe_names)
        else:
            children[name] = File(name, own_mtime, item.data, site, item.slot, item.opener)


def folder_of(like: Node, listing: Listing) -> Folder:
    """Return a folder of loose files, whose names are taken as they are."""
    folder = Folder(like.name, like.mtime, Children())
    _fill(folder.entries(), listing, like.mtime, Site(folder), has_safe_names=True)
    return folder
