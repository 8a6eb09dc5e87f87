"""Places in the tree. A file is identified, and a container listed, on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import Damaged, FormatError
from gdfs.core.limits import MAX_DEPTH, MAX_EXPANSION, MAX_OVERLAP
from gdfs.formats import registry as formats
from gdfs.formats.base import (
    Branch,
    Container,
    Context,
    EntryFolder,
    Format,
    Listing,
    View,
    ViewFolder,
    Views,
    check_depth,
)
from gdfs.formats.registry import Identity
from gdfs.recent import RecentListings

Children = Mapping[str, "Node"]

_recent_listings = RecentListings(capacity=100_000)  # all of a retail disc


class Node:
    __slots__ = ("mtime", "name")

    name: str
    mtime: int  # in nanoseconds

    @property
    def is_folder(self) -> bool:
        return False

    @property
    def data(self) -> Blob:
        """What reading it gives. For a container, that is its unpacked bytes."""
        return EMPTY

    def entries(self) -> Children:
        return {}

    def entries_to_list(self) -> Children:
        """The same, for a caller who is about to look at each of them."""
        return self.entries()

    def views_inside(self) -> Sequence[Node]:
        return ()

    def views_beside(self) -> Sequence[Node]:
        return ()

    def raw_folder(self) -> Node | None:
        return None

    @property
    def file_size(self) -> int | None:
        """None for a folder."""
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

    def __init__(self, name: str, mtime: int, entries: Children) -> None:
        self.name, self.mtime, self._entries = name, mtime, entries

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        return self._entries


class RawFolder(Folder):
    __slots__ = ()


class ViewFile(Node):
    __slots__ = ("_data", "source", "view")

    def __init__(self, view: View, source: File, saved: Blob | None = None) -> None:
        self.name, self.mtime, self.view, self.source, self._data = (
            view.name,
            source.mtime,
            view,
            source,
            saved,
        )

    @property
    def data(self) -> Blob:
        if self._data is None:
            self._data = self.view.render()
        return self._data


class Site(NamedTuple):
    """What the files of one folder know of their surroundings."""

    container: Container | None = None
    companion: Blob | None = None
    depth: int = 0
    overlap: float = 1.0
    expansion: float = 1.0
    siblings: Children | None = None


class Beside(Context):
    def __init__(self, name: str, site: Site) -> None:
        super().__init__(name)
        self._site = site

    def names(self) -> Sequence[str]:
        return list(self._site.siblings or [self.name])

    def sibling(self, name: str) -> Blob | None:
        if self._site.companion:
            return self._site.companion
        siblings = self._site.siblings or {}
        return siblings[found].data if (found := names.find(name, siblings)) else None


class File(Node):
    """Stored bytes, which turn out to be a folder if they are a container."""

    __slots__ = ("__weakref__", "_identity", "_listing", "opener", "site", "slot", "stored")

    def __init__(
        self,
        name: str,
        mtime: int,
        stored: Blob,
        site: Site,
        slot: int = 0,
        identity: Identity | None = None,
        opener: Callable[[Blob], Format] | None = None,
    ) -> None:
        self.name, self.mtime, self.stored, self.site, self.slot = name, mtime, stored, site, slot
        self._identity, self.opener = identity, opener
        self._listing: Children | None = None

    def holding(self, stored: Blob, mtime: int) -> File:
        """Other bytes in this file's place."""
        return File(self.name, mtime, stored, self.site, self.slot, opener=self.opener)

    @property
    def context(self) -> Context:
        return Beside(self.name, self.site)

    @property
    def identity(self) -> Identity:
        if self._identity is None:
            self._identity = self._identify()
        return self._identity

    def _identify(self) -> Identity:
        try:
            found = formats.identify(self.stored, self.opener)
            if found is not formats.PLAIN:
                self._site_within(found)
        except (Damaged, OSError) as error:
            return Identity(problem=error.with_traceback(None), is_damaged=True)
        return found

    def _site_within(self, found: Identity) -> Site:
        """Limits are kept over all levels, because nesting multiplies what each level allows."""
        _, _, depth, overlap, expansion, _ = self.site
        if found.unpacked:
            expansion *= max(1, found.unpacked.size / self.stored.size)
            if expansion > MAX_EXPANSION:
                raise Damaged(
                    f"compression inside compression expands it past the limit of {MAX_EXPANSION} times"
                )
        if not isinstance(found.format, Container):
            return self.site
        check_depth(depth + 1)
        present = sum(piece.size for piece in found.format.data.pieces() if piece.is_whole)
        overlap *= max(1, found.format.claimed_bytes / present)
        if overlap > MAX_OVERLAP:
            raise Damaged(
                f"its entries overlap, and claim its bytes past the limit of {MAX_OVERLAP} times over"
            )
        return Site(found.format, None, depth + 1, overlap, expansion)

    @property
    def container(self) -> Container | None:
        found = self.identity.format
        return found if isinstance(found, Container) else None

    @property
    def is_folder(self) -> bool:
        found = (self._identity or self.identity).format
        return found is not None and isinstance(found, Container)

    @property
    def data(self) -> Blob:
        stored = self.stored
        if not stored.is_whole:
            return Blob.missing(stored.size)  # a part of a file could pass for all of it
        return (self._identity or self.identity).unpacked or stored

    @property
    def file_size(self) -> int | None:
        return self.stored.size if self._identity is formats.PLAIN else super().file_size

    def entries(self) -> Children:
        listing = self._listing
        if listing is None:
            if not (container := self.container):
                return {}
            site = self._site_within(self.identity)
            listing = self._listing = _children(
                container.entries(self.context), self.mtime, site, container.has_safe_names
            )
        _recent_listings.touch(self, len(listing))
        return listing

    def forget_listing(self) -> None:
        self._listing = None

    def entries_to_list(self) -> Children:
        """Most are told by their magic to be plain files, and that is quicker to ask of all at once."""
        entries, source = self.entries(), self.stored.source
        files = [
            file
            for file in entries.values()
            if type(file) is File
            and not file._identity
            and file.stored.source is source
            and file.stored.size >= 4
        ]
        for file, magic in zip(
            files, source.read_each([file.stored.offset for file in files], 4) or (), strict=False
        ):
            if magic in formats.LEAF_MAGIC:
                file._identity = formats.PLAIN
        return entries

    def views_inside(self) -> Sequence[Node]:
        container = self.container
        return self._view_nodes(container.views(self.context)) if container else ()

    def views_beside(self) -> Sequence[Node]:
        found = self.identity.format
        return self._view_nodes(found.views(self.context)) if found and not self.container else ()

    def _view_nodes(self, views: Views) -> list[Node]:
        return [self._view_node(view) for view in views]

    def _view_node(self, view: View | ViewFolder | EntryFolder) -> Node:
        if isinstance(view, ViewFolder):
            try:
                return Folder(view.name, self.mtime, {one.name: ViewFile(one, self) for one in view.views()})
            except FormatError:
                return Folder(view.name, self.mtime, {})
        return ViewFile(view, self) if isinstance(view, View) else OpenedFile(view, self)

    def raw_folder(self) -> Node | None:
        if not self.is_folder:
            return None
        return RawFolder(names.RAW, self.mtime, {self.name: Leaf(self.name, self.mtime, self.stored)})


class OpenedFile(File):
    """A folder view: the entries of a file that stays a file."""

    __slots__ = ()

    def __init__(self, view: EntryFolder, source: File) -> None:
        site = source.site._replace(container=None, depth=min(source.site.depth, MAX_DEPTH - 1))
        super().__init__(view.name, source.mtime, source.data, site, identity=Identity(view.container))

    def raw_folder(self) -> None:
        return None


def companions(entries: Children) -> list[tuple[File, File]]:
    """Each container among `entries` that reads a sibling, with that sibling."""
    pairs = []
    for name, container in entries.items():
        if wanted := formats.COMPANIONS.get(name.lower()):
            companion = entries.get(names.find(wanted, entries) or "")
            if isinstance(container, File) and isinstance(companion, File):
                pairs.append((container, companion))
    return pairs


def _children(listing: Listing, mtime: int, site: Site, has_safe_names: bool) -> Children:
    if has_safe_names:
        shown = [item.name for item in listing]
    else:
        shown = names.safe_names((item.slot, item.name) for item in listing)
    children: dict[str, Node] = {}
    site = site._replace(siblings=children)
    for name, item in zip(shown, listing, strict=True):
        own_mtime = mtime if item.mtime is None else item.mtime
        if isinstance(item, Branch):
            below = site._replace(depth=site.depth + 1)
            children[name] = Folder(
                name, own_mtime, _children(item.children, own_mtime, below, has_safe_names)
            )
        else:
            children[name] = File(name, own_mtime, item.data, site, item.slot, opener=item.opener)
    if not has_safe_names:
        for container, companion in companions(children):
            container.site = site._replace(companion=companion.stored)
    return children
