"""Nodes with edits applied, and where two such trees differ."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from gdfs.core.blob import Blob
from gdfs.core.names import Parts
from gdfs.formats.base import Format
from gdfs.overlay.edits import Edits, Item
from gdfs.tree.node import Children, File, Folder, Node


class EditedFile(File):
    """Shows exactly what was saved, where its container holds that padded or compressed."""

    __slots__ = ("_content", "_entries", "base", "causes", "changed", "has_raw", "saved_views")

    def __init__(
        self,
        base: File,
        mtime: int,
        stored: Blob,
        content: Blob,
        changed: Mapping[str, Node] | None = None,
        saved_views: Mapping[Parts, Node] | None = None,
    ) -> None:
        """`changed` are those of `base`'s entries that have edits; None to find all in `stored`."""
        kind = type(base.identity.format) if changed is not None else None
        is_parsed = stored is base.stored or (kind and getattr(kind, "views", None) is Format.views)
        identity = base.identity if is_parsed else None  # only views need the new tables
        super().__init__(base.name, mtime, stored, base.site, base.slot, base.opener, identity)
        self.base, self.changed, self._content = base, changed, content
        self.has_raw, self.saved_views = base.has_raw, saved_views or File.saved_views
        self.causes: Sequence[Edits] = ()
        self._entries = None if changed is None else base.entries().replacing(changed)

    @property
    def is_folder(self) -> bool:
        return self._entries is not None or super().is_folder

    @property
    def data(self) -> Blob:
        return self._content

    def items(self) -> Iterator[Item]:
        """The edits that made it."""
        return (item for edits in self.causes for item in edits)

    def entries(self) -> Children:
        return super().entries() if self._entries is None else self._entries

    @property
    def is_packed(self) -> bool:
        """Otherwise `base` and `changed` would cost work, which could fail."""
        return True


class EditedFolder(Folder):
    __slots__ = ("base", "changed")

    def __init__(self, base: Node, changed: Mapping[str, Node]) -> None:
        mtime = max([node.mtime for node in changed.values()], default=base.mtime)
        super().__init__(base.name, mtime, base.entries().replacing(changed))
        self.base, self.changed = base, changed


def edited_files(changed: Mapping[str, Node], path: Parts) -> Iterator[tuple[Parts, EditedFile]]:
    """A container's own entries that have edits, in all its folders."""
    for name, node in changed.items():
        if isinstance(node, EditedFile):
            yield (*path, name), node
        elif isinstance(node, EditedFolder):
            yield from edited_files(node.changed, (*path, name))


def differences(old: Node, new: Node, path: Parts = ()) -> Iterator[Parts]:
    """The highest paths that may differ as a whole, between two overlays of one source."""
    if old is new:
        return
    (old_basis, old_changed), (new_basis, new_changed) = _parts_of(old, path), _parts_of(new, path)
    if old_changed is None or new_changed is None or old_basis != new_basis:
        yield path
        return
    names = [name for name, node in new_changed.items() if old_changed.get(name) is not node]
    names += old_changed.keys() - new_changed.keys()
    for name in names:
        yield from differences(old.entries()[name], new.entries()[name], (*path, name))


def _parts_of(node: Node, path: Parts) -> tuple[Hashable, Mapping[str, Node] | None]:
    if isinstance(node, EditedFile) and not node.is_packed:
        return None, None
    base, changed = (node.base, node.changed) if isinstance(node, EditedFile | EditedFolder) else (node, {})
    if isinstance(base, File):
        return base.stored.identity, changed if node.is_folder else None
    return None if path else base, changed  # a folder within is as its container, or the root, has it
