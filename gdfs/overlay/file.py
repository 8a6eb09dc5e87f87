"""The steps that each file goes through, each on top of the last.

It is replaced whole, its shape is changed, its entries are edited and it is repacked, its views are applied,
and it is compressed if it was. An edit is dropped where a later mod, or a later save, changed what it lay on
top of. One that fails, fails alone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Context, Packed
from gdfs.overlay.diagnostics import Caution, Diagnostics, Ignored, as_pack_error, blame
from gdfs.overlay.edits import Edit, Edits, Item, Shaping
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.memo import Applied, Memo
from gdfs.overlay.nodes import EditedFile, edited_files
from gdfs.overlay.packing import as_stored, culprits, packs_the_same, padded, step_within
from gdfs.overlay.reshape import reshaped, vacancies_asked_for
from gdfs.overlay.routing import Route, wholes_of
from gdfs.overlay.surroundings import Surroundings
from gdfs.overlay.views import ViewEdits
from gdfs.tree.node import File, Node


class Entries(NamedTuple):
    changed: dict[str, Node]
    changes: dict[int, Blob]  # the same by slot, through all of a container's folders
    left_over: Edits  # of no entry


class Walk(Protocol):
    encoder: Encoder

    def node(
        self, node: Node, path: Parts, route: Route, step: int, context: Context, memo: Memo
    ) -> Applied: ...

    def entries(
        self,
        folder: Node,
        path: Parts,
        edits: Mapping[str, Edits],
        step: int,
        memo: Memo,
        diagnostics: Diagnostics,
    ) -> Entries: ...


class _Culprits(Exception):
    def __init__(self, failures: dict[Item, str]) -> None:
        self.failures = failures


@dataclass(slots=True)
class FileEdit:
    walk: Walk
    original: File
    path: Parts
    own: Edits  # of the file and under it
    beside: Edits  # of the views next to it
    step: int
    context: Surroundings
    memo: Memo
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    @property
    def label(self) -> Parts:
        return self.path or (self.original.name,)

    def keeping(self, is_wanted: Callable[[Item], bool], memo: Memo) -> FileEdit:
        own, beside = self.own.keeping(is_wanted), self.beside.keeping(is_wanted)
        return replace(self, own=own, beside=beside, memo=memo, diagnostics=Diagnostics())

    def applied(self) -> Applied:
        if not (self.own or self.beside):
            return Applied(self.original)
        try:
            return Applied(self._edited(), self.diagnostics, self.context.written)
        except _Culprits as found:
            failures = found.failures
        except (PackError, OSError) as error:
            failures = dict.fromkeys([*self.own, *self.beside], blame(self.label, error))
        self.context.written.clear()
        rest = self.keeping(lambda item: item not in failures, self.memo).applied()
        diagnostics = Diagnostics(rest.diagnostics)
        for item, text in failures.items():
            diagnostics.fail([item], text)
        return rest._replace(diagnostics=diagnostics)

    def _edited(self) -> File:
        original, beside, diagnostics = self.original, self.beside, self.diagnostics
        wholes, own = wholes_of(original, self.own, is_root=not self.path)
        replaced, whole = original, diagnostics.winner(wholes)
        if whole and self._is_idle(whole):
            diagnostics.append(Ignored(whole))
            whole = None
        if whole:
            replaced = self._replaced(whole)
            own = diagnostics.on_top_of(whole, own)

        file, inside = self._reshaped(replaced, own)
        content, changed, of_no_entry = self._repacked(file, inside)
        of_views, strays = (of_no_entry, beside) if file.is_folder else (beside, of_no_entry)
        diagnostics.unmatched(
            diagnostics.on_top_of(whole, strays) if whole and not original.is_folder else strays
        )

        entries = changed if changed or file is not replaced else None
        saved_views: Mapping[Parts, Node] = {}
        if of_views:
            source = file.holding(content, file.mtime) if changed else file
            with_views, saved_views = self._with_views(source, of_views, whole, changed)
            if with_views is not source.data:
                content, entries = with_views, None

        if file is original and not (changed or saved_views):
            return original
        times = [node.mtime for node in (*changed.values(), *saved_views.values())] + [file.mtime] * bool(
            whole
        )
        stored = self.finished(content, replaced, file)
        shown = whole.data if whole and content is file.data and not file.is_folder else content
        return EditedFile(file, max(times, default=file.mtime), stored, shown, entries, saved_views)

    def _is_idle(self, whole: Edit) -> bool:
        """It has the game's own bytes, and no older edit to undo. An empty one may be what adds its entry."""
        is_same = whole.data.size and packs_the_same(whole.data, self.original, 1)
        return bool(is_same) and all(item.rank >= whole.rank for item in chain(self.own, self.beside))

    def _replaced(self, whole: Edit) -> File:
        known = self.memo.whole
        file = known[1] if known and known[0] is whole else self.original.holding(whole.data, whole.mtime)
        if isinstance(problem := file.identity.problem, OSError):
            raise _Culprits({whole: blame(whole.path, problem)})
        self.memo.whole = (whole, file) if file.is_folder else None  # so that it is not parsed again
        if len(whole.path) > len(self.path) and not file.is_folder:  # what is written to `.raw` must open
            raise _Culprits({whole: f"{whole.label}: {problem or 'it is no container that gdfs opens'}"})
        return file

    def _reshaped(self, file: File, own: Edits) -> tuple[File, Mapping[str, Edits]]:
        """With the edits inside it that stand."""
        file = self._shape(
            file, "declared", [item for item in own.items if isinstance(item, Shaping)], self.diagnostics
        )
        if not (own.children and (asked := vacancies_asked_for(file, own.children, self.diagnostics))):
            return file, own.children
        adds = sorted({name.lower() for name, lost_to in asked.items() if not lost_to})
        file = self._shape(
            file, "implied", [Shaping("add", self.path, (name,)) for name in adds], Diagnostics()
        )
        return file, {name: edits for name, edits in own.children.items() if not asked.get(name)}

    def _shape(self, file: File, step: str, shapings: list[Shaping], diagnostics: Diagnostics) -> File:
        if not shapings:
            return file
        key = file.stored.identity, tuple(shapings)
        node, packed = self.memo.step(step, key, partial(reshaped, file, shapings), diagnostics)
        assert isinstance(node, File)
        if packed:
            for name in packed.others:
                edited, stored = self.context.read(name), file.context.read(name)
                if edited and stored and not edited.has_same_bytes(stored):
                    diagnostics.append(
                        Caution((name,), f"its own edit is dropped, as it must follow {file.name}")
                    )
            diagnostics.noting(self.path, self.context.taking(packed))
        return node

    def _repacked(self, file: File, inside: Mapping[str, Edits]) -> tuple[Blob, dict[str, Node], Edits]:
        """Its bytes, the entries that changed, and the edits that are of no entry."""
        if not (inside and (container := file.container)):
            return file.data, {}, Edits((), inside)
        self.memo.rebase(file.stored.identity)
        step = step_within(file, self.step)
        changed, changes, left_over = self.walk.entries(
            file, self.path, inside, step, self.memo, self.diagnostics
        )
        if not changed:
            return file.data, changed, left_over
        for name, entry in changed.items() if step >= self.step > 1 else ():
            if isinstance(old := file.entries()[name], File) and isinstance(entry, File):
                changes[entry.slot] = padded(entry.stored, old.stored, self.step)
        try:
            with as_pack_error():
                packed = container.repack(changes, self.context)
        except PackError:
            bad = culprits(
                list(changes),
                lambda some: container.repack({slot: changes[slot] for slot in some}, self.context),
            )
            files = [(path, entry) for path, entry in edited_files(changed, self.path) if entry.slot in bad]
            if failures := {
                item: blame(path, bad[entry.slot]) for path, entry in files for item in entry.items()
            }:
                raise _Culprits(failures) from None
            raise
        return self.diagnostics.noting(self.path, self.context.taking(packed)), changed, left_over

    def _with_views(
        self, source: File, edits: Edits, whole: Edit | None, changed: Mapping[str, Node]
    ) -> tuple[Blob, Mapping[Parts, Node]]:
        folder = self.path if source.is_folder else self.path[:-1]
        views = ViewEdits(self.original, folder, self.context, self.walk.encoder, self.diagnostics)
        of_entries = (item for _, entry in edited_files(changed, ()) for item in entry.items())
        under = chain([whole] if whole else [], of_entries)
        return views.apply(source, edits, under, self._view_folder), views.saved

    def _view_folder(self, view: File, edits: Edits) -> Node:
        self.memo.rebase(view.stored.identity)
        path, memo = (*self.path[:-1], view.name), self.memo.below.get(view.name) or Memo()
        self.memo.below = {view.name: memo}
        applied = self.walk.node(view, path, ((edits,), {}), self.step, Context(view.name), memo)
        self.diagnostics += applied.diagnostics
        return applied.node if applied.changes else view

    def finished(self, content: Blob, replaced: File, shaped: File) -> Blob:
        """The bytes to store, once what follows from them is noted."""
        original, context = self.original, self.context
        warnings: dict[str, None] = {}
        with as_pack_error():
            stored = as_stored(content, replaced, original, self.walk.encoder)
            for file in [shaped] if replaced is original else [original, shaped]:
                if (file is original or file.is_folder) and (kind := file.identity.format):
                    warnings |= dict.fromkeys(context.taking(kind.consequences(stored, context)).warnings)
        return self.diagnostics.noting(self.label, Packed(stored, list(warnings)))
