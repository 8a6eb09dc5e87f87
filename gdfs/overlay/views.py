"""Saved views, applied to their source."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Context, Packed
from gdfs.overlay.diagnostics import Diagnostics, Ignored, Overridden, blame, by_rank
from gdfs.overlay.edits import Edit, Edits, Item
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.packing import packs_the_same
from gdfs.tree.lookup import trail, view_named
from gdfs.tree.node import Beside, Children, File, Leaf, Node
from gdfs.tree.views import ViewFile, ViewGroup, views_of


class _Saved(NamedTuple):
    edit: Edit
    path: Parts  # from the folder that shows the source's views
    part: Hashable

    def overlaps(self, other: _Saved) -> bool:
        return self.part is None or other.part is None or self.part == other.part


class ViewEdits:
    """Those of one file, `original`, whose views are shown in the folder at `path`."""

    def __init__(
        self, original: File, path: Parts, context: Context, encoder: Encoder, diagnostics: Diagnostics
    ) -> None:
        self._original, self._path = original, path
        self._context, self._encoder, self._remarks = context, encoder, diagnostics
        self.saved: dict[Parts, Node] = {}

    def apply(
        self, source: File, edits: Edits, under: Iterable[Item], edit_folder: Callable[[File, Edits], Node]
    ) -> Blob:
        """`source` is the original with the edits `under` these. Gives its bytes with its views saved."""
        views = Children(views_of(source, self._context))
        if not (edits := self._without_strays(edits, views)):
            return source.data
        if under := list(under):
            layers = {item.layer for item in under}
            edits = edits.keeping(lambda item: item.layer not in layers or not self._is_ignored(item))
            edits = self._remarks.on_top_of(max(under, key=by_rank), edits)
        rivals: list[_Saved] = []
        content = source.data
        for view, own in self._match(views, edits.children):
            if not isinstance(view, File):
                rivals += self._savable(view, own, ())
            elif (edited := edit_folder(view, own)) is not view:
                self.saved[view.name,], content = edited, edited.data
        for edit, path, _ in self._winners(rivals):
            current = source if content is source.data else source.holding(content, source.mtime)
            try:
                packed = self._encoder.apply(current, path, edit.data, self._context)
            except PackError as error:
                self._remarks.fail([edit], blame(edit.path, error))
                continue
            self._remarks.noting(edit.path, packed)
            if packed.data is self._original.data and not any(
                rival.edit.layer < edit.layer for rival in rivals
            ):
                self._remarks.append(Ignored(edit))
            else:
                self.saved[path], content = Leaf(path[-1], edit.mtime, edit.data), packed.data
        return content

    def _without_strays(self, edits: Edits, views: Children) -> Edits:
        """A file that is no view, such as a mod's README, is in no other edit's way."""
        strays = {name for name in edits.children if not views.spelling(name)}
        if strays:
            former = Children(views_of(self._original, self._context))
            strays = {name for name in strays if not former.spelling(name)}
        self._remarks.unmatched(item for name in sorted(strays) for item in edits.children[name])
        return Edits((), {name: own for name, own in edits.children.items() if name not in strays})

    def _match(self, views: Children, edits: Mapping[str, Edits]) -> Iterator[tuple[Node, Edits]]:
        matched: dict[str, Edits] = {}
        for spelling, own in edits.items():
            if name := views.spelling(spelling):
                matched[name] = matched[name].merged(own) if name in matched else own
            else:
                self._remarks.unmatched(own)
        for name, own in matched.items():
            if views[name].is_folder and own.items:
                self._remarks.unmatched(own.items)
                own = Edits((), own.children)
            yield views[name], own

    def _savable(self, view: Node, edits: Edits, folder: Parts) -> Iterator[_Saved]:
        path = (*folder, view.name)
        if isinstance(view, ViewGroup):
            for inner, own in self._match(view.entries(), edits.children):
                yield from self._savable(inner, own, path)
            return
        assert isinstance(view, ViewFile)
        for item in edits:
            if not isinstance(item, Edit) or item not in edits.items:
                self._remarks.unmatched([item])
            elif view.view.apply:
                yield _Saved(item, path, view.view.part)
            elif not self._is_ignored(item):
                self._remarks.append(Ignored(item))
                if not has_bytes(view, item.data):
                    self._remarks.noting(
                        item.path, Packed(item.data, ["it is only for reading, and is ignored"])
                    )

    def _winners(self, rivals: list[_Saved]) -> list[_Saved]:
        """One for each part. Within a mod, a view that is the game's own gives way to any other."""
        for one in list(rivals) if len({rival.part for rival in rivals} - {None}) < len(rivals) else ():
            others = (other for other in rivals if other is not one and other.edit.layer == one.edit.layer)
            if any(map(one.overlaps, others)) and self._is_ignored(one.edit):
                rivals = [other for other in rivals if other is not one]
        standing: list[_Saved] = []
        failed: set[Edit] = set()
        for one in sorted(rivals, key=lambda rival: rival.edit.rank, reverse=True):
            if not (other := next(filter(one.overlaps, standing), None)):
                standing.append(one)
            elif other.edit.rank > one.edit.rank:
                self._remarks.append(Overridden(one.edit, other.edit))
            else:
                self._remarks.winner([one.edit, other.edit])
                failed.add(other.edit)
        return sorted((one for one in standing if one.edit not in failed), key=lambda one: one.path)

    def _is_ignored(self, item: Item) -> bool:
        """Says so too, if it is the game's own."""
        original = self._original
        folder = original if original.is_folder else original.site.folder
        inside = item.path[len(self._path) :]
        if not isinstance(item, Edit) or not changes_nothing(folder, inside, item.data, self._encoder):
            return False
        self._remarks.append(Ignored(item))
        return True


def changes_nothing(top: Node, path: Parts, saved: Blob, encoder: Encoder) -> Packed | None:
    """If saving these bytes at `path` would leave the game as it is: with what it has to warn of."""
    *above, node = nodes = trail(top, path)
    if len(nodes) <= len(path):
        return None
    if isinstance(node, File):
        holder = next((file.container for file in reversed(above) if isinstance(file, File)), None)
        return (
            Packed(saved)
            if packs_the_same(saved, node, (holder and holder.padding_multiple()) or 1)
            else None
        )
    if has_bytes(node, saved):
        return Packed(saved)
    if not (isinstance(node, ViewFile) and node.view.apply):
        whole = above[-2] if len(above) > 1 and isinstance(node, Leaf) else None  # `.raw`, saved unpacked
        return Packed(saved) if isinstance(whole, File) and packs_the_same(saved, whole, 1) else None
    depth = len(path) - 1 - isinstance(above[-1], ViewGroup)
    found = view_named(nodes[depth], path[depth])
    assert found
    source = found[0]
    context = source.context if source.is_folder else Beside(source.name, nodes[depth])
    with suppress(PackError):
        packed = encoder.apply(source, tuple(step.name for step in nodes[depth + 1 :]), saved, context)
        return packed if packed.data.identity == source.data.identity else None
    return None


def has_bytes(node: Node, data: Blob) -> bool:
    with suppress(OSError):
        return not node.is_folder and data.has_same_bytes(node.data)
    return False
