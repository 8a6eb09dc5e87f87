"""One file with its edits: the task, its result, and the steps of replacing and packing it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.core.names import RAW, Parts
from gdfs.formats.base import Context, Deriver, Packed
from gdfs.overlay.diagnostics import Diagnostic, Diagnostics, as_pack_error
from gdfs.overlay.edits import Edit, Edits, Item
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.nodes import Content, edited_files, map_deferring
from gdfs.tree.lookup import trail
from gdfs.tree.node import File, Node
from gdfs.tree.views import PackedFile, ViewFile

T = TypeVar("T")
Finder = Callable[[Parts], Node | None]  # gives the entry at a path from the root, with its edits

_NONE: Mapping[str, Any] = {}


class Applied(NamedTuple):
    """A node with its edits applied."""

    node: Node
    diagnostics: Sequence[Diagnostic] = ()
    others: Mapping[str, Blob] = _NONE  # the files beside it that change too
    derived: Mapping[str, Deriver] = _NONE  # those that follow from its bytes, once it is packed


class Memo:
    """What the overlay last worked out at one path. A large mod has thousands, so most fields stay unset."""

    key: object = None
    applied: Applied | None = None
    inputs: Mapping[str, Hashable] = _NONE  # the other entries that it was made from
    reads_outside: bool = False  # whether anything at or under it read beyond its own folder
    below: Mapping[str, Memo] = _NONE
    _basis: Hashable = None
    _steps: Mapping[str, tuple[Hashable, Any]] = _NONE

    def rebase(self, basis: Hashable) -> None:
        """Forget what was worked out for a folder's entries, unless they are still the same bytes."""
        if self._basis != basis:
            self._basis, self.below = basis, {}

    def step(self, name: str, key: Hashable, make: Callable[[], T]) -> T:
        """Return the result of a step that comes before the entries' edits, and so outlasts their changes."""
        if name not in self._steps or self._steps[name][0] != key:
            self._steps = {**self._steps, name: (key, make())}
        result: T = self._steps[name][1]
        return result


@dataclass(slots=True)
class Task:
    """A file, and the edits to apply to it."""

    file: File
    path: Parts
    own: Edits  # of the file and under it
    beside: Edits  # of the views next to it
    alignment: int  # if its size changes, that should be by a multiple of this
    context: Context
    find: Finder
    memo: Memo
    is_merged: bool = False  # `file` is other mods' result, which the edits are known to fit

    def __iter__(self) -> Iterator[Item]:
        return chain(self.own, self.beside)

    @property
    def label(self) -> Parts:
        return self.path or (self.file.name,)

    def keeping(self, is_wanted: Callable[[Item], bool]) -> Task:
        return replace(self, own=self.own.keeping(is_wanted), beside=self.beside.keeping(is_wanted))

    def has_only_entries(self) -> bool:
        """Return whether every edit is of the file or of an entry that it has, so that none is of a view."""
        names = self.own.children.keys()
        return not self.beside and (not names or names <= self.file.entries().keys())

    def wholes(self) -> list[Edit]:
        """Return the edits that replace the file. A root's may have any name, as images are renamed."""
        found = list(self.own.items)
        if self.file.has_raw and RAW in self.own.children:
            own_names = names.fold(self.file.name), names.fold(self.file.raw_name)
            for name, raw in self.own.children[RAW].children.items():
                if not self.path or names.fold(name) in own_names:
                    found += raw.items
        return [item for item in found if isinstance(item, Edit)]


def alignment_within(file: File, alignment: int) -> int:
    """Return by what multiple `file`'s entries must grow, if it must grow by one of `alignment` itself.

    Where no sizes are stored, padding after a nested container would become part of its last entry.
    So the entry that was edited takes all the padding that any level above it needs.
    """
    own = file.container and file.container.padding_multiple()
    return max(own, 1 if file.identity.codec else alignment) if own else 1


def padded(new: Blob, old: Blob, alignment: int) -> Blob:
    """Return `new` with the zeros that make its size differ from `old`'s by a multiple of `alignment`."""
    lacking = (old.size - new.size) % alignment
    return Blob.join([new, Blob.zeros(lacking)]) if lacking and new.size else new


def packs_the_same(saved: Blob, file: File, alignment: int) -> bool:
    """Return whether saving these bytes, in a container that pads to `alignment`, leaves `file` as it is."""
    with suppress(Unreadable):
        if file.identity.codec:
            return saved.has_same_bytes(file.data) or saved.has_same_bytes(file.stored)
        return padded(saved, file.stored, alignment).has_same_bytes(file.stored)
    return False


def changes_nothing(root: Node, path: Parts, saved: Blob, encoder: Encoder) -> Packed | None:
    """If saving these bytes at `path` would leave the game as it is, return the warnings of that save."""
    *above, node = nodes = trail(root, path)
    if len(nodes) <= len(path):
        return None
    if isinstance(node, PackedFile):
        return Packed(saved) if packs_the_same(saved, node.file, 1) else None
    if isinstance(node, File):
        holder = next((file.container for file in reversed(above) if isinstance(file, File)), None)
        is_same = packs_the_same(saved, node, (holder and holder.padding_multiple()) or 1)
        return Packed(saved) if is_same else None
    if has_bytes(node, saved):
        return Packed(saved)
    with suppress(PackError):
        if isinstance(node, ViewFile) and node.view.apply:
            packed = encoder.apply(node.source, node.path, saved, node.context)
            return packed if packed.data.identity == node.source.data.identity and not packed.others else None
    return None


def has_bytes(node: Node, data: Blob) -> bool:
    """Return whether `node` is a file that reads as `data`."""
    with suppress(OSError):
        return not node.is_folder and data.has_same_bytes(node.data)
    return False


def repacked(file: File, path: Parts, changed: Mapping[str, Node], alignment: int) -> Content:
    """Return a container with its changed entries in it. Any that it cannot hold fail, and are left out."""
    container, context, diagnostics = file.container, file.context, Diagnostics()
    assert container
    files = list(edited_files(changed, path))
    changes = dict(map_deferring(lambda found: (found[1].slot, found[1].stored), files))
    for name, entry in changed.items() if alignment_within(file, alignment) >= alignment > 1 else ():
        if isinstance(old := file.entries()[name], File) and isinstance(entry, File):
            changes[entry.slot] = padded(entry.stored, old.stored, alignment)

    def repack(slots: Sequence[int]) -> Packed:
        with as_pack_error():
            return container.repack({slot: changes[slot] for slot in slots}, context)

    try:
        packed = repack(list(changes))
    except PackError:
        refused = culprits(list(changes), repack)
        for own_path, entry in files:
            if entry.slot in refused:
                diagnostics.fail(entry.edits, own_path, refused[entry.slot])
        kept = [slot for slot in changes if slot not in refused]
        packed = repack(kept) if kept else Packed(file.data)
    return Content(diagnostics.noting(path, packed), diagnostics)


def as_stored(content: Blob, saved: File, original: File, encoder: Encoder) -> Blob:
    """Return `content`, compressed if the file was. Compressed bytes that exist already are reused."""
    compressed = [(file, codec) for file in (saved, original) if (codec := file.identity.codec)]
    for file, _ in compressed:
        with suppress(Unreadable):
            if content.has_same_bytes(file.data):
                return file.stored
    return encoder.compress(compressed[0][1], content, compressed[0][0].stored) if compressed else content


def culprits(items: Sequence[T], attempt: Callable[[Sequence[T]], object]) -> Mapping[T, PackError]:
    """Return the items without which `attempt` succeeds, found by halves. Earlier items are favoured."""
    kept: list[T] = []
    found = {}

    def sift(some: Sequence[T]) -> None:
        try:
            with as_pack_error():
                attempt([*kept, *some])
            kept.extend(some)
        except PackError as error:
            if len(some) > 1:
                sift(some[: len(some) // 2])
                sift(some[len(some) // 2 :])
            elif some:
                found[some[0]] = error

    sift(items)
    return found
