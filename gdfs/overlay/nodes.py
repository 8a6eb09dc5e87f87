"""The nodes of a tree with edits applied, which are packed only when their size or bytes are wanted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.computed import Lazy
from gdfs.core.names import Parts
from gdfs.formats.base import Format
from gdfs.overlay.diagnostics import Diagnostic
from gdfs.overlay.edits import Item
from gdfs.tree.node import Children, File, Folder, Node

T = TypeVar("T")
U = TypeVar("U")


class Content(NamedTuple):
    """An edited file's unpacked bytes, and what packing them brought to light."""

    data: Blob
    diagnostics: Sequence[Diagnostic] = ()


class EditedFile(File):
    """A file with edits. It shows exactly what was saved, where its container pads or compresses that."""

    def __init__(
        self,
        original: File,
        base: File,
        mtime: int,
        content: Lazy[Content],
        stored: Lazy[Blob],
        changed: Mapping[str, Node] | None = None,
        saved_views: Mapping[Parts, Node] | None = None,
    ) -> None:
        """`base` is `original` once replaced and reshaped, and `changed` are its entries that have edits.

        With None, the entries are found in the new bytes.
        """
        kind = type(base.identity.format) if changed is not None else None
        is_parsed = kind and getattr(kind, "views", None) is Format.views  # only views need the new tables
        identity = base.identity if is_parsed else None
        super().__init__(base.name, mtime, EMPTY, base.site, base.slot, base.opener, identity)
        self.base, self.changed, self._content, self._lazy_stored = base, changed, content, stored
        self.has_raw, self._raw_name = original.has_raw, original.raw_name
        self.saved_views = saved_views or File.saved_views
        self.edits: Iterable[Item] = ()  # those that made it
        self._entries = None if changed is None else base.entries().replacing(changed)
        self._late: Sequence[Diagnostic] | None = None

    @property
    def stored(self) -> Blob:
        return self._lazy_stored.get()

    @property
    def data(self) -> Blob:
        return self._content.get().data

    @property
    def raw_name(self) -> str:
        return self._raw_name

    @property
    def is_folder(self) -> bool:
        return self._entries is not None or super().is_folder

    def entries(self) -> Children:
        return super().entries() if self._entries is None else self._entries

    def entries_to_list(self) -> Children:
        if self._entries is None:
            return super().entries_to_list()
        self.base.entries_to_list()
        return self._entries

    def pack(self) -> Sequence[Diagnostic]:
        if self._late is None:
            below = _pack_entries(self.changed or {})
            self._lazy_stored.get()
            self._late = (*below, *self._content.get().diagnostics)
        return self._late


class DerivedFile(EditedFile):
    """A table that follows from the bytes of a container beside it."""

    @property
    def is_folder(self) -> bool:
        return False  # to look at its bytes would pack that container


class EditedFolder(Folder):
    __slots__ = ("base", "changed")

    def __init__(self, base: Node, changed: Mapping[str, Node]) -> None:
        mtime = max([node.mtime for node in changed.values()], default=base.mtime)
        super().__init__(base.name, mtime, base.entries().replacing(changed))
        self.base, self.changed = base, changed


class Deferred(BaseException):
    """A slow step was put off, so what depends on it must wait. No format may catch this."""


def map_deferring(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Return each result. It goes on past a step that is put off, so that one pass finds all such steps."""
    results, is_deferred = [], False
    for item in items:
        try:
            results.append(function(item))
        except Deferred:
            is_deferred = True
    if is_deferred:
        raise Deferred
    return results


def pack(node: Node) -> Sequence[Diagnostic]:
    """Pack every container at or under `node`, and return the diagnostics that only packing shows."""
    if isinstance(node, EditedFolder):
        return _pack_entries(node.changed)
    return node.pack() if isinstance(node, EditedFile) else ()


def _pack_entries(changed: Mapping[str, Node]) -> list[Diagnostic]:
    return [diagnostic for found in map_deferring(pack, changed.values()) for diagnostic in found]


def edited_files(changed: Mapping[str, Node], path: Parts) -> Iterator[tuple[Parts, EditedFile]]:
    """Yield a container's own entries that have edits, in all its folders."""
    for name, node in changed.items():
        if isinstance(node, EditedFile):
            yield (*path, name), node
        elif isinstance(node, EditedFolder):
            yield from edited_files(node.changed, (*path, name))


def changed_paths(old: Node, new: Node, path: Parts = ()) -> Iterator[Parts]:
    """Yield the highest paths that may differ as a whole between two overlays of one source."""
    if old is new:
        return
    (old_basis, old_changed), (new_basis, new_changed) = _parts_of(old, path), _parts_of(new, path)
    if old_changed is None or new_changed is None or old_basis != new_basis:
        yield path
        return
    names = [name for name, node in new_changed.items() if old_changed.get(name) is not node]
    names += old_changed.keys() - new_changed.keys()
    for name in names:
        yield from changed_paths(old.entries()[name], new.entries()[name], (*path, name))


def _parts_of(node: Node, path: Parts) -> tuple[Hashable, Mapping[str, Node] | None]:
    base, changed = (node.base, node.changed) if isinstance(node, EditedFile | EditedFolder) else (node, {})
    if isinstance(base, File):
        return base.stored.identity, changed if changed is not None and node.is_folder else None
    return None if path else base, changed  # a folder within is as its container, or the root, has it
