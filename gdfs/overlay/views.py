"""Saved views, applied to their source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Packed, View
from gdfs.overlay.diagnostics import Caution, Diagnostics, Ignored, Overridden
from gdfs.overlay.edits import Edit, Edits, Item
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.file import Applied, Task, changes_nothing, has_bytes
from gdfs.tree.node import Children, File, Leaf, Node
from gdfs.tree.views import ViewFile, ViewGroup, views_of


class _Saved(NamedTuple):
    edit: Edit
    view: ViewFile


def overlap(one: View, other: View) -> bool:
    """Return whether two views of one file show any of the same bytes."""
    return one.part is None or other.part is None or one.part == other.part


def edits_of_views(task: Task) -> Iterator[tuple[Edit, View | None]]:
    """Yield the edits of the file's own views, each with its view, or None if the file has no such view."""
    file = task.file
    if task.has_only_entries() or not ((views := Children(views_of(file, task.context))) or task.beside):
        return
    for name, edits in (task.own if file.is_folder else task.beside).children.items():
        view = views.named(name)
        if isinstance(view, File) or (file.is_folder and not view):
            continue
        for edit in edits:
            node = view.entries().named(edit.path[-1]) if isinstance(view, ViewGroup) else view
            if isinstance(edit, Edit):
                yield edit, node.view if isinstance(node, ViewFile) else None


class ViewEdits:
    """Applies the edits of one file's views. `edit_entries` does that for a folder of its entries."""

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        diagnostics: Diagnostics,
        edit_entries: Callable[[File, Edits], Applied],
    ) -> None:
        self._task, self._encoder, self._diagnostics = task, encoder, diagnostics
        self._edit_entries = edit_entries
        self.saved: dict[Parts, Node] = {}  # what each saved view shows, by its path from its source's folder
        self.others: dict[str, Blob] = {}  # the files beside the source that they change

    def apply(self, source: File, edits: Edits) -> Blob:
        """Return the bytes of `source`, which has the file's other edits, with these views saved."""
        if source is not self._task.file:
            edits = edits.keeping(lambda item: not self._is_stale(item))
        rivals: list[_Saved] = []
        content = source.data
        for view, own in self._match(Children(views_of(source, self._task.context)), edits.children):
            if not isinstance(view, File):
                rivals += self._savable(view, own)
                continue
            applied = self._edit_entries(view, own)
            self._diagnostics += applied.diagnostics
            if applied.node is not view:
                self.saved[view.name,], content = applied.node, applied.node.data
        for edit, view in self._winners(rivals):
            current = source if content is source.data else source.holding(content, source.mtime)
            try:
                packed = self._encoder.apply(current, view.path, edit.data, self._task.context)
                if packed.others and self._is_stale(edit):
                    continue
                packed = self._as_saved(current, view, edit, packed) if packed.others else packed
                self._take_others(packed.others)
            except PackError as error:
                self._diagnostics.fail([edit], edit.path, error)
                continue
            self._diagnostics.noting(edit.path, packed)
            is_later = any(rival.edit.layer < edit.layer for rival in rivals)
            if packed.data is self._task.file.data and not (packed.others or is_later):
                self._diagnostics.append(Ignored(edit))
            else:
                self.saved[view.path], content = Leaf(view.name, edit.mtime, edit.data), packed.data
        return content

    def _as_saved(self, source: File, view: ViewFile, edit: Edit, packed: Packed) -> Packed:
        """Return what a view gave when it was saved, if it changes other entries only since their edits."""
        with suppress(PackError):
            then = self._encoder.apply(source, view.path, edit.data, self._task.file.context)
            if not then.others:
                return then
        return packed

    def _take_others(self, others: Mapping[str, Blob]) -> None:
        """Accept a hand-placed view's changes to other entries, unless the mod edits those itself."""
        for name in others:
            edited, own = self._task.context.read(name), self._task.file.context.read(name)
            if name in self.others or not (edited and own and edited.has_same_bytes(own)):
                raise PackError(f"it changes {name} too; make a mod of this folder with gdfs import")
        self.others |= others

    def _match(self, views: Children, edits: Mapping[str, Edits]) -> Iterator[tuple[Node, Edits]]:
        matched: dict[str, Edits] = {}
        for spelling, own in edits.items():
            if name := views.spelling(spelling):
                matched[name] = matched[name].merged(own) if name in matched else own
            else:
                self._diagnostics.unmatched(own)
        for name, own in matched.items():
            if views[name].is_folder and own.items:
                self._diagnostics.unmatched(own.items)
                own = Edits((), own.children)
            yield views[name], own

    def _savable(self, view: Node, edits: Edits) -> Iterator[_Saved]:
        if isinstance(view, ViewGroup):
            for inner, own in self._match(view.entries(), edits.children):
                yield from self._savable(inner, own)
            return
        assert isinstance(view, ViewFile)
        for item in edits:
            if not isinstance(item, Edit) or item not in edits.items:
                self._diagnostics.unmatched([item])
            elif view.view.apply:
                yield _Saved(item, view)
            elif not self._is_stale(item):
                self._diagnostics.append(Ignored(item))
                if not has_bytes(view, item.data):
                    self._diagnostics.append(Caution(item.path, "it is only for reading, and is ignored"))

    def _winners(self, rivals: list[_Saved]) -> list[_Saved]:
        """Return one edit for each part of the file, in the order in which they apply."""
        parts = [rival.view.view.part for rival in rivals]
        if len(rivals) > 1 and len(set(parts) - {None}) < len(parts):
            rivals = self._without_overlaps(rivals)
        return sorted(rivals, key=lambda rival: (rival.view.view.order, rival.view.path))

    def _without_overlaps(self, rivals: list[_Saved]) -> list[_Saved]:
        for one in list(rivals):
            others = (other for other in rivals if other is not one and other.edit.layer == one.edit.layer)
            if any(overlap(one.view.view, other.view.view) for other in others) and self._is_stale(one.edit):
                rivals = [other for other in rivals if other is not one]
        standing: list[_Saved] = []
        failed: set[Edit] = set()
        for one in sorted(rivals, key=lambda rival: rival.edit.layer, reverse=True):
            if not (other := next((won for won in standing if overlap(one.view.view, won.view.view)), None)):
                standing.append(one)
            elif other.edit.layer > one.edit.layer:
                self._diagnostics.append(Overridden(one.edit, other.edit))
            else:
                self._diagnostics.fail_as_rivals(one.edit, other.edit)
                failed.add(other.edit)
        return [one for one in standing if one.edit not in failed]

    def _is_stale(self, item: Item) -> bool:
        """Return whether it is the game's own view, as an extract has, which overrides no other edit."""
        file, path = self._task.file, self._task.path
        folder, depth = (file, len(path)) if file.is_folder else (file.site.folder, len(path) - 1)
        if isinstance(item, Edit) and changes_nothing(folder, item.path[depth:], item.data, self._encoder):
            self._diagnostics.append(Ignored(item))
            return True
        return False
