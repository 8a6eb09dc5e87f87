"""The deepest entries in which two trees differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from gdfs.core.blob import ZEROS, Blob
from gdfs.core.errors import Unreadable
from gdfs.core.names import Parts
from gdfs.overlay.file import alignment_within
from gdfs.overlay.nodes import EditedFolder
from gdfs.tree.host import HostFolder
from gdfs.tree.lookup import child
from gdfs.tree.node import Children, File, Folder, Node, Site
from gdfs.tree.views import EntriesView, views_of

_STEP = 128 * 1024  # two reads of this stay in the processor's cache


class Difference(NamedTuple):
    """A path at which two trees differ. A container has one only where none of its entries has."""

    path: Parts
    old: Node | None
    new: Node | None

    @property
    def change(self) -> Literal["changed", "added", "removed"]:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    def spelled_out(self) -> Iterator[Difference]:
        """Yield this or, for a folder that came or went, one for each file and empty folder in it."""
        node = self.old or self.new
        if (self.old and self.new) or not node or isinstance(node, File) or not node.entries():
            yield self
            return
        for name, inner in node.entries().items():
            yield from Difference((*self.path, name), self.old and inner, self.new and inner).spelled_out()


class Comparison:
    """Compares trees. It remembers equal ranges, so that going down into a container reads none again."""

    def __init__(self) -> None:
        self._equal: dict[Hashable, list[range]] = defaultdict(list)

    def differences(self, old: Node, new: Node, path: Parts = (), alignment: int = 1) -> Iterator[Difference]:
        """Yield the deepest differences. `alignment` is what the nodes' container pads them to."""
        if old is new or (self._is_same_file(old, new, alignment) and _has_same_name_tables(old, new)):
            return
        inner_path, inner = path, (old, new)
        if (
            not (old.is_folder or new.is_folder)
            and (one := entries_beside(old))
            and (other := entries_beside(new))
        ):
            inner_path, inner = (*path[:-1], one.name), (one, other)
        if not _are_alike(*inner):
            yield Difference(path, old, new)
            return
        try:
            found = list(self._within(*inner, inner_path, alignment))
        except Unreadable:
            found = [Difference(path, old, new)]
        yield from found
        if not found and isinstance(old, File) and isinstance(new, File):
            is_rearranged = old.is_folder and is_laid_out_otherwise(old, new) and has_same_order(old, new)
            if not (is_rearranged or self._is_padded(old.data, new.data, old.data.size + new.data.size)):
                yield Difference(path, old, new)

    def _within(self, old: Node, new: Node, path: Parts, alignment: int) -> Iterator[Difference]:
        files = (node for node in (old, new) if isinstance(node, File))
        alignment = max((alignment_within(file, alignment) for file in files), default=alignment)
        ours, theirs = old.entries(), new.entries()
        unpaired = dict(theirs)
        for name, node in ours.items():
            spelling = theirs.spelling(name)
            is_paired = spelling in unpaired and (spelling == name or spelling not in ours)
            if other := unpaired.pop(spelling or "") if is_paired else _view_for(name, old, new):
                yield from self.differences(node, other, (*path, name), alignment)
            else:
                yield Difference((*path, name), node, None)
        for name, node in unpaired.items():
            if other := _view_for(name, new, old):
                yield from self.differences(other, node, (*path, name))
            else:
                yield Difference((*path, name), None, node)

    def _is_same_file(self, old: Node, new: Node, alignment: int) -> bool:
        """Return whether both are files with the same content, however that is compressed or padded."""
        if any(node.is_folder for node in (old, new) if not isinstance(node, File)):
            return False
        with suppress(Unreadable):
            if self._is_padded(stored(old), stored(new), alignment):
                return True
            is_packed = old.data is not stored(old) or new.data is not stored(new)
            return is_packed and self._is_padded(old.data, new.data, alignment)
        return False

    def _is_padded(self, one: Blob, other: Blob, alignment: int) -> bool:
        """Return whether they are equal but for fewer than `alignment` zeros at the end of one."""
        short, long = (one, other) if one.size <= other.size else (other, one)
        if long.size == short.size:
            return self._has_same_bytes(one, other)
        return (
            short.size > 0
            and long.size - short.size < alignment
            and long.slice(short.size).has_same_bytes(Blob.zeros(long.size - short.size))
            and self._has_same_bytes(short, long.slice(0, short.size))
        )

    def _has_same_bytes(self, one: Blob, other: Blob) -> bool:
        if one.source.depth or other.source.depth or one.identity == other.identity:
            return one.has_same_bytes(other)
        runs = self._equal[one.source.key, other.source.key, other.offset - one.offset]
        known = max((run.stop - one.offset for run in runs if one.offset in run), default=0)
        for at in range(known, one.size, _STEP):
            if one.read(at, _STEP) != other.read(at, _STEP):
                if at > known:
                    runs.append(range(one.offset, one.offset + at))
                return False
        return True


def differences(old: Node, new: Node) -> Iterator[Difference]:
    """Yield the deepest differences. Paths start inside `old`, or with its name if it is a plain file."""
    return Comparison().differences(old, new, () if old.is_folder else (old.name,))


def stored(node: Node) -> Blob:
    """Return a node's bytes as its container holds them."""
    return node.stored if isinstance(node, File) else node.data


def as_built(root: Node, siblings: Mapping[str, Blob] = {}) -> Node:
    """Return an edited tree, read again from its bytes, and so with all that follows from its edits."""
    if isinstance(root, File):
        beside: dict[str, Node] = {**root.site.folder.entries(), root.name: root}
        for name, data in siblings.items():
            beside[root.site.folder.entries().spelling(name) or name] = File(name, 0, data, Site())
        return regrouped(root, beside).entries()[root.name]
    return regrouped(root, root.entries()) if isinstance(root, EditedFolder) else root


def regrouped(like: Node, nodes: Mapping[str, Node]) -> Folder:
    """Return a folder of `nodes`, in which each file is read afresh, with the others as its siblings."""
    folder = Folder(like.name, like.mtime, Children())
    for name, node in nodes.items():
        if isinstance(node, File):
            node = File(node.name, node.mtime, node.stored, Site(folder), node.slot, node.opener)
        folder.entries()[name] = as_built(node) if isinstance(node, EditedFolder) else node
    return folder


def own_files(folder: Node, path: Parts = ()) -> Iterator[tuple[Parts, File]]:
    """Yield the files in a folder and in the folders under it, but not those inside containers."""
    for name, node in folder.entries().items():
        if isinstance(node, File):
            yield (*path, name), node
        else:
            yield from own_files(node, (*path, name))


def is_laid_out_otherwise(old: File, new: File) -> bool:
    """Return whether two versions of a container keep any entry at different offsets."""
    ours, theirs = _offsets(old), _offsets(new)
    return any(theirs.get(path, offset) != offset for path, offset in ours.items())


def has_same_order(old: Node, new: Node) -> bool:
    """Return whether two versions of a container list their entries alike: games know many by index."""
    ours, theirs = (
        [path for path, _ in sorted(own_files(file), key=lambda found: found[1].slot)] for file in (old, new)
    )
    return ours == theirs


def _offsets(container: File) -> dict[Parts, int]:
    """Return each entry's offset. An edited container is in many pieces, and each entry starts in one."""
    pieces: dict[Hashable, list[tuple[Blob, int]]] = defaultdict(list)
    position = 0
    for piece in container.data.each_piece():
        pieces[piece.source.key].append((piece, position))
        position += piece.size
    return {
        path: start + first.offset - piece.offset
        for path, file in own_files(container)
        if (first := next(file.stored.each_piece(), None)) and first.source is not ZEROS
        for piece, start in pieces[first.source.key]
        if 0 <= first.offset - piece.offset < piece.size
    }


def name_tables(node: Node | None) -> list[str]:
    """Return the files beside a container that follow from it, and that may give its entries their names."""
    container = node.container if isinstance(node, File) else None
    return list(container.derived(node.context)) if container and isinstance(node, File) else []


def _has_same_name_tables(old: Node, new: Node) -> bool:
    if not (isinstance(old, File) and isinstance(new, File)):
        return True
    pairs = ((old.context.read(name), new.context.read(name)) for name in name_tables(old))
    return all(ours.has_same_bytes(theirs) for ours, theirs in pairs if ours and theirs)


def entries_beside(node: Node) -> EntriesView | None:
    """Return the folder of entries that is shown beside a file that stays a file, if it has one."""
    views = views_of(node, node.context).values() if isinstance(node, File) else ()
    return next((view for view in views if isinstance(view, EntriesView)), None)


def _are_alike(old: Node, new: Node) -> bool:
    """Return whether their entries can be compared. An extracted container is a plain folder."""
    kinds = {type(node.container) for node in (old, new) if isinstance(node, File)}
    return old.is_folder and new.is_folder and len(kinds) < 2


def _view_for(name: str, holder: Node, other: Node) -> Node | None:
    """Return the view in `other` that a file stands for, where `holder` is an extract with views."""
    is_extract = isinstance(holder, HostFolder) and not isinstance(other, HostFolder)
    return child(other, name) if is_extract else None
