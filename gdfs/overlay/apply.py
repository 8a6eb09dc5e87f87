"""The walk that takes each edit to its place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice

from gdfs.core.blob import Blob
from gdfs.core.names import Parts
from gdfs.formats.base import Context
from gdfs.overlay import findings
from gdfs.overlay.diagnostics import Diagnostics
from gdfs.overlay.edits import Edits, Shaping
from gdfs.overlay.encode_cache import Deferred, Encoder
from gdfs.overlay.file import Entries, FileEdit
from gdfs.overlay.memo import Applied, Memo
from gdfs.overlay.merge import as_table
from gdfs.overlay.nodes import EditedFile, EditedFolder
from gdfs.overlay.recall import Recalled, packing_of, recalled, summary
from gdfs.overlay.reshape import reshaped
from gdfs.overlay.routing import NO_EDITS, Route, routes
from gdfs.overlay.surroundings import Surroundings
from gdfs.tree.node import Beside, File, Node

_NONE: Mapping[str, Blob] = {}


class Overlay:
    """For one state of a source, and one thread at a time. With `merge`, mods' edits of one table combine."""

    def __init__(self, source: Node, encoder: Encoder | None = None, merge: bool = False) -> None:
        self.source = source
        self.encoder = encoder or Encoder()
        self._merge = merge
        self._memo = Memo()
        self._recalls = False  # only in a large mod's first state, as the memo serves all later ones

    def apply(self, edits: Edits) -> Applied:
        source = self.source
        if not edits:
            return Applied(source)
        context = source.context if isinstance(source, File) else Context()
        self._recalls = not self._memo.applied and any(islice(edits, findings.MIN_EDITS, None))
        return self.node(source, (), ((edits,), {}), 1, context, self._memo)

    def node(self, node: Node, path: Parts, route: Route, step: int, context: Context, memo: Memo) -> Applied:
        """If its size changes, that should be by a multiple of `step`: see `packing.step_within`."""
        if memo.applied and memo.key == (route, step) and Surroundings(context).still_has(memo.inputs):
            return memo.applied
        own, beside = (
            reduce(Edits.merged, route[0] or [NO_EDITS]),
            Edits((), route[1]) if route[1] else NO_EDITS,
        )
        around = Surroundings(context)
        if memo.applied and isinstance(last := memo.applied.node, Recalled):
            memo.take_over(last.memo())
        if isinstance(node, File):
            edit = FileEdit(self, node, path, own, beside, step, around, memo)
            applied = self._recalled_or_packed(edit) if self._recalls else self._packed(edit)
        else:
            applied = self._folder(node, path, own, beside, step, memo)
        memo.key, memo.applied = (route, step), applied
        if around.inputs or memo.inputs:
            memo.inputs = around.inputs
        return applied

    def _packed(self, edit: FileEdit) -> Applied:
        applied = as_table(edit, edit.applied(), self._merge)
        if not isinstance(edited := applied.node, EditedFile):
            return applied
        edited.causes = edit.own, edit.beside
        changes = {edit.original.slot: edited.stored}
        return Applied(edited, tuple(applied.diagnostics), applied.siblings or _NONE, changes)

    def _recalled_or_packed(self, edit: FileEdit) -> Applied:
        file, path, own, step = edit.original, edit.path, edit.own, edit.step
        is_inner_container = path and file.has_raw and own.children and not edit.beside
        if not (is_inner_container and (finding := packing_of(file, own, path, step, self._merge))):
            return self._packed(edit)
        later = partial(self._pack_apart, self.source, self._merge, file, path, own, step)
        if applied := recalled(file, own, finding, later):
            return applied
        applied = self._packed(edit)
        if edit.context.is_unread and (found := summary(applied)):
            finding.keep(found)
        return applied

    @staticmethod
    def _pack_apart(
        source: Node, merge: bool, file: File, path: Parts, own: Edits, step: int, memo: Memo
    ) -> Applied:
        """On a reader's thread, and so with an overlay of its own."""
        overlay = Overlay(source, merge=merge)
        overlay._recalls = True
        return overlay._packed(
            FileEdit(overlay, file, path, own, NO_EDITS, step, Surroundings(file.context), memo)
        )

    def _folder(self, folder: Node, path: Parts, own: Edits, beside: Edits, step: int, memo: Memo) -> Applied:
        """One within a container, or a root of loose files. Only that has a shape of its own."""
        diagnostics = Diagnostics()
        shapings = [item for item in own.items if isinstance(item, Shaping) and not path]
        diagnostics.unmatched(
            [*beside, *(item for item in own.items if path or not isinstance(item, Shaping))]
        )
        if shapings:
            folder, _ = memo.step(
                "declared", tuple(shapings), partial(reshaped, folder, shapings), diagnostics
            )
        memo.rebase(folder if shapings else None)
        changed, changes, left_over = self.entries(folder, path, own.children, step, memo, diagnostics)
        diagnostics.unmatched(left_over)
        return Applied(EditedFolder(folder, changed) if changed else folder, diagnostics, {}, changes)

    def entries(
        self,
        folder: Node,
        path: Parts,
        edits: Mapping[str, Edits],
        step: int,
        memo: Memo,
        diagnostics: Diagnostics,
    ) -> Entries:
        routed, left_over = routes(folder, edits)
        memo.below = {name: memo.below.get(name) or Memo() for name in routed}
        done = _Siblings(self, folder, path, routed, step, memo.below).all()
        changed = {name: applied.node for name, applied in done.items() if applied.changes}
        changes: dict[int, Blob] = {}
        for applied in done.values():
            changes.update(applied.changes)
            diagnostics += applied.diagnostics
        for applied in [applied for applied in done.values() if applied.siblings]:
            for name, data in applied.siblings.items():
                if isinstance(base := folder.entries().named(name), File):
                    changed[base.name] = EditedFile(base, applied.node.mtime, data, data)
                    changes[base.slot] = data
        return Entries(changed, changes, Edits((), left_over))


@dataclass
class _Siblings:
    """The edited entries of one folder. One that reads another has that one worked out first."""

    overlay: Overlay
    folder: Node
    path: Parts
    routed: Mapping[str, Route]
    step: int
    memos: Mapping[str, Memo]
    done: dict[str, Applied] = field(default_factory=dict)
    under_way: set[str] = field(default_factory=set)  # of two that read each other, one goes without edits

    def all(self) -> dict[str, Applied]:
        is_waiting = False
        for name, route in self.routed.items():
            known = self.memos[name]
            if known.applied and not known.inputs and known.key == (route, self.step):
                self.done[name] = known.applied
                continue
            try:
                self.edited(name)
            except Deferred:  # go on, to find all the slow steps in one pass
                is_waiting = True
        if is_waiting:
            raise Deferred
        return self.done

    def edited(self, name: str) -> Node:
        entry = self.folder.entries()[name]
        if name in self.routed and name not in self.done and name not in self.under_way:
            path, context = (*self.path, name), Beside(name, self.folder, self.edited)
            self.under_way.add(name)
            try:
                self.done[name] = self.overlay.node(
                    entry, path, self.routed[name], self.step, context, self.memos[name]
                )
            finally:
                self.under_way.remove(name)
        return self.done[name].node if name in self.done else entry
