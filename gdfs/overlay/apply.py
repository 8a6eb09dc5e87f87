"""The walk that takes each edit to its entry, and applies it there.

A file is replaced whole, then its shape changes, then its entries' edits apply, then its views'. An edit that
fails, fails alone. The result at each path is remembered, so a save costs only the folders above it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import attrgetter

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.computed import Lazy
from gdfs.core.digests import content_hash
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Context, Deriver
from gdfs.overlay import merge, reshape
from gdfs.overlay.diagnostics import Caution, Diagnostics, Failed, Ignored
from gdfs.overlay.edits import NO_EDITS, THE_GAME, Edit, Edits, Shaping
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.file import (
    Applied,
    Finder,
    Memo,
    Task,
    alignment_within,
    as_stored,
    packs_the_same,
    repacked,
)
from gdfs.overlay.nodes import Content, DerivedFile, EditedFile, EditedFolder, map_deferring, pack
from gdfs.overlay.views import ViewEdits, edits_of_views
from gdfs.tree.context import RecordingContext, TreeContext, entry_at
from gdfs.tree.lookup import source_of
from gdfs.tree.node import File, Node

# An entry's own edits, in each spelling of its name; and those of the views beside it, by their names.
_Route = tuple[tuple[Edits, ...], Mapping[str, Edits]]

_NO_VIEWS: Mapping[str, Edits] = {}
_NO_OTHERS: Mapping[str, Blob] = {}
_OTHER_BYTES = (
    "it was saved on top of another mod's version, which is no longer there; check it, and save it again"
)


class Overlay:
    """Applies edits to one source, for one thread at a time. With `merge`, mods' edits of a file combine."""

    def __init__(self, source: Node, encoder: Encoder, merge: bool = True, has_layers: bool = True) -> None:
        self.source, self.encoder = source, encoder
        self._merge, self._has_layers, self._memo = merge, has_layers, Memo()
        self._new_bytes = 0  # counts the files that were given new bytes in the container being walked

    def apply(self, edits: Edits) -> Applied:
        """Return the source with `edits` applied, and every container packed."""
        return packed(self.source, self.apply_lazily(edits))

    def apply_lazily(self, edits: Edits) -> Applied:
        """Return the same, having packed only the containers that directly hold new bytes."""
        source = self.source
        if not edits:
            return Applied(source)
        context = source.context if isinstance(source, File) else Context()
        return self.node(source, (), ((edits,), {}), 1, context, lambda path: None, self._memo)

    def node(
        self, node: Node, path: Parts, route: _Route, align: int, context: Context, find: Finder, memo: Memo
    ) -> Applied:
        """Return a file or folder with its edits, from `memo` if nothing that it is made of has changed."""
        is_known = memo.applied and memo.key == (route, align) and not memo.reads_outside
        if memo.applied and is_known and RecordingContext(context).has_inputs(memo.inputs):
            return memo.applied
        own, beside = reduce(Edits.merged, route[0] or [NO_EDITS]), Edits((), route[1])
        recording = RecordingContext(context)
        if isinstance(node, File):
            applied = self._file(task := Task(node, path, own, beside, align, recording, find, memo))
            if isinstance(edited := applied.node, EditedFile):
                edited.edits = replace(task, context=Context(), find=_nothing, memo=Memo())
                self._new_bytes += edited.base is not node or edited.changed is None
                if (kind := node.identity.format) and (derived := kind.derived(node.context)):
                    applied = applied._replace(derived=derived)
        else:
            applied = self._folder(node, path, own, beside, align, find, memo)
        memo.key, memo.applied, memo.inputs = (route, align), applied, recording.inputs
        is_read_below = any(map(attrgetter("reads_outside"), memo.below.values()))
        memo.reads_outside = is_read_below or any(path.startswith("..") for path in memo.inputs)
        return applied

    def _folder(
        self, folder: Node, path: Parts, own: Edits, beside: Edits, alignment: int, find: Finder, memo: Memo
    ) -> Applied:
        """Edit a folder within a container, or a root of loose files. Only a root has a shape of its own."""
        diagnostics = Diagnostics()
        shapings = tuple(item for item in own.items if isinstance(item, Shaping) and not path)
        diagnostics.unmatched([*beside, *(item for item in own.items if item not in shapings)])
        if shapings:
            shaped = memo.step("declared", shapings, partial(reshape.reshaped, folder, shapings))
            folder, diagnostics = shaped.node, Diagnostics([*diagnostics, *shaped.diagnostics])
        memo.rebase(folder if shapings else None)
        changed, left_over = _Walk(self, folder, path, alignment, find).run(own.children, memo, diagnostics)
        diagnostics.unmatched(left_over)
        return Applied(EditedFolder(folder, changed) if changed else folder, diagnostics)

    def _file(self, task: Task) -> Applied:
        if self._has_layers and merge.is_needed(task, self._merge):
            return merge.Merge(task, self._file, self.encoder, self._merge).applied()
        try:
            return self._in_order(task)
        except _Failures as error:
            failures = error.diagnostics
        except (PackError, OSError) as error:
            (failures := Diagnostics()).fail(task, task.label, error)
        failed = {failure.edit for failure in failures if isinstance(failure, Failed)}
        rest = self._file(task.keeping(lambda item: item not in failed))
        return rest._replace(diagnostics=[*rest.diagnostics, *failures])

    def _in_order(self, task: Task) -> Applied:
        """Edit a file. A container's views of an order below 0 come before the views of its entries."""
        views = edits_of_views(task) if task.file.is_folder and not task.has_only_entries() else ()
        if not (early := {edit for edit, view in views if view and view.order < 0}):
            return self._edited(task)
        entries = task.file.entries()
        of_views = (edits for name, edits in task.own.children.items() if not entries.spelling(name))
        late = {item for edits in of_views for item in edits} - early - set(task.wholes())
        first = self._edited(task.keeping(lambda item: item not in late))
        if not (late and isinstance(before := first.node, EditedFile)):
            return self._edited(task) if late else first
        flat = before.holding(before.stored, before.mtime)
        then = self._file(replace(task.keeping(late.__contains__), file=flat, memo=Memo(), is_merged=True))
        if isinstance(node := then.node if then.node is not flat else before, EditedFile):
            node.saved_views = {**before.saved_views, **node.saved_views}
            node.has_raw = before.has_raw
        return Applied(node, [*first.diagnostics, *then.diagnostics], {**first.others, **then.others})

    def _edited(self, task: Task) -> Applied:
        original, diagnostics = task.file, Diagnostics()
        if not (task.own or task.beside):
            return Applied(original)
        wholes = task.wholes()
        if not task.is_merged:
            _check_made_on(task, wholes, diagnostics)
        replaced = _replaced(task, wholes, diagnostics)
        own = task.own.changed(removed=wholes, depth=len(task.path))
        file, inside, others = replaced, own.children, _NO_OTHERS
        if own.items or (inside and not inside.keys() <= replaced.entries().keys()):
            file, inside, others = reshape.with_shape(task, replaced, own, diagnostics)
        content, changed, of_no_entry = self._with_entries(task, file, inside, diagnostics)

        of_views, strays = (of_no_entry, task.beside) if file.is_folder else (task.beside, of_no_entry)
        diagnostics.unmatched(strays)
        entries = changed if changed or file is not replaced else None
        saved: Mapping[Parts, Node] = {}
        if of_views:
            views = ViewEdits(task, self.encoder, diagnostics, partial(self._entries_view, task))
            source = file.holding(content.get().data, file.mtime) if changed else file
            if (with_views := views.apply(source, of_views)) is not source.data:
                diagnostics += content.get().diagnostics
                content, entries = Lazy.of(Content(with_views)), None
            saved, others = views.saved, {**others, **views.others}
        if file is original and not (changed or saved):
            return Applied(original, diagnostics)

        stored = Lazy(lambda: as_stored(content.get().data, replaced, original, self.encoder))
        if entries is None:
            stored = Lazy.of(stored.get())  # a file is known by its stored bytes
            if replaced is not original and not replaced.is_folder and content.get().data is replaced.data:
                content = Lazy.of(Content(replaced.stored))  # as it was saved, even if that was compressed
        times = [node.mtime for node in (*changed.values(), *saved.values())]
        mtime = max(times + [file.mtime] * (replaced is not original), default=file.mtime)
        edited = EditedFile(original, file, mtime, content, stored, entries, saved)
        return Applied(edited, tuple(diagnostics), others)

    def _with_entries(
        self, task: Task, file: File, inside: Mapping[str, Edits], diagnostics: Diagnostics
    ) -> tuple[Lazy[Content], dict[str, Node], Edits]:
        """Return a container's bytes, its entries that changed, and the edits that are of no entry."""
        if not (inside and (container := file.container)):
            return Lazy.of(Content(file.data)), {}, Edits((), inside)
        task.memo.rebase(file.stored.identity)
        walk = _Walk(self, file, task.path, alignment_within(file, task.alignment), task.find)
        outer, self._new_bytes = self._new_bytes, 0
        try:
            changed, left_over = walk.run(inside, task.memo, diagnostics)
        finally:
            has_new_bytes, self._new_bytes = self._new_bytes, outer
        if not changed:
            return Lazy.of(Content(file.data)), changed, left_over
        content = Lazy(partial(repacked, file, task.path, changed, task.alignment))
        is_cut_off = container.opens_when_cut_off and task.memo.step("cut", file, partial(_is_cut_off, file))
        if has_new_bytes or is_cut_off:  # prove that it can hold them
            data, found = content.get()
            if failures := [failure for failure in found if isinstance(failure, Failed)]:
                raise _Failures(Diagnostics(failures))
            diagnostics += found
            content = Lazy.of(Content(data))
        return content, changed, left_over

    def _entries_view(self, task: Task, view: File, edits: Edits) -> Applied:
        """Edit the entries of a file that stays a file."""
        task.memo.rebase(view.stored.identity)
        path, memo = (*task.path[:-1], view.name), task.memo.below.get(view.name) or Memo()
        task.memo.below = {view.name: memo}
        applied = self.node(view, path, ((edits,), {}), task.alignment, Context(view.name), task.find, memo)
        return applied._replace(diagnostics=[*applied.diagnostics, *pack(applied.node)])


def packed(source: Node, applied: Applied) -> Applied:
    """Return a lazily applied root with every container packed, and with all that this brings to light."""
    diagnostics, others = Diagnostics([*applied.diagnostics, *pack(applied.node)]), dict(applied.others)
    for name, derive in applied.derived.items():
        assert isinstance(source, File) and isinstance(applied.node, File)
        if table := others.get(name) or source.context.read(name):
            new = diagnostics.noting((name,), derive(applied.node.stored, table))
            others |= {} if new is table else {name: new}
    return Applied(applied.node, diagnostics, others)


class _Failures(Exception):
    """Some of a file's edits have failed, so it must be worked out again without them."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self.diagnostics = diagnostics


def _nothing(path: Parts) -> None:
    return None


def _replaced(task: Task, wholes: Sequence[Edit], diagnostics: Diagnostics) -> File:
    """Return the file that takes the place of the task's, or that one itself."""
    if not wholes:
        return task.file
    whole, failures = wholes[0], Diagnostics()
    if wholes[1:]:
        failures.fail_as_rivals(whole, wholes[1])
        raise _Failures(failures)
    if whole.data.size and packs_the_same(whole.data, task.file, 1):  # an empty one may add its entry
        diagnostics.append(Ignored(whole))
        return task.file
    file = task.memo.step("replaced", (task.file, whole), partial(task.file.holding, whole.data, whole.mtime))
    problem, must_open = file.identity.problem, len(whole.path) > len(task.path)  # what is in `.raw` must
    if isinstance(problem, OSError) or (must_open and not file.is_folder):
        failures.fail([whole], whole.path, problem or PackError("it is no container that gdfs opens"))
        raise _Failures(failures)
    return file


def _check_made_on(task: Task, wholes: Sequence[Edit], diagnostics: Diagnostics) -> None:
    """Note a clash if the file is not what its edits were saved on."""
    edits = wholes if task.has_only_entries() else [*wholes, *(edit for edit, _ in edits_of_views(task))]
    made_on = {edit.made_on for edit in edits} - {"", THE_GAME}
    layers = {edit.layer for edit in edits}
    if made_on and len(layers) == 1 and made_on != {content_hash(task.file.data)}:
        diagnostics.append(Caution(task.label, _OTHER_BYTES, tuple(layers)))


def _is_cut_off(folder: Node) -> bool:
    entries = folder.entries().values()
    return any(not node.stored.is_whole if isinstance(node, File) else _is_cut_off(node) for node in entries)


@dataclass
class _Walk:
    """The edited entries of one folder. One that reads another has that one worked out first."""

    overlay: Overlay
    folder: Node
    path: Parts
    alignment: int
    find_outside: Finder
    routes: dict[str, _Route] = field(default_factory=dict)
    memos: Mapping[str, Memo] = field(default_factory=dict)
    done: dict[str, Applied] = field(default_factory=dict)
    under_way: set[str] = field(default_factory=set)  # of two that read each other, one goes without edits

    def run(
        self, edits: Mapping[str, Edits], memo: Memo, diagnostics: Diagnostics
    ) -> tuple[dict[str, Node], Edits]:
        """Return the entries that changed, and the edits that are of no entry."""
        entries, left_over = self.folder.entries(), self._route(edits)
        self.memos = memo.below = {name: memo.below.get(name) or Memo() for name in self.routes}
        self.done = {
            name: known.applied
            for name, known in self.memos.items()
            if known.applied
            and known.key == (self.routes[name], self.alignment)
            and not (known.inputs or known.reads_outside)
        }
        map_deferring(self._edited, [name for name in self.routes if name not in self.done])
        done = {name: self.done[name] for name in self.routes}
        changed = {name: applied.node for name, applied in done.items() if applied.node is not entries[name]}
        diagnostics += [diagnostic for applied in done.values() for diagnostic in applied.diagnostics]
        for applied in [applied for applied in done.values() if applied.others or applied.derived]:
            for name, data in applied.others.items():
                self._change(changed, name, applied.node, partial(_given, data))
            for name, derive in applied.derived.items():
                make = partial(_derive, derive, applied.node, (*self.path, name))
                self._change(changed, name, applied.node, make)
        return changed, Edits((), left_over)

    def _change(
        self, changed: dict[str, Node], name: str, cause: Node, make: Callable[[File], Content]
    ) -> None:
        """Give the file `name` the bytes that another's edits call for."""
        if isinstance(base := self.folder.entries().named(name), File):
            before = changed.get(base.name, base)
            assert isinstance(before, File)
            content = Lazy(partial(make, before))
            stored = Lazy(lambda: as_stored(content.get().data, base, base, self.overlay.encoder))
            changed[base.name] = derived = DerivedFile(base, base, cause.mtime, content, stored)
            derived.edits = cause.edits if isinstance(cause, EditedFile) else ()

    def _route(self, edits: Mapping[str, Edits]) -> dict[str, Edits]:
        """Find the entry that each name is for, in any letter case. Return the edits of the other names."""
        entries, left_over = self.folder.entries(), {}
        self.routes = {name: ((own,), _NO_VIEWS) for name, own in edits.items() if name in entries}
        others = [name for name in edits if name not in entries] if len(self.routes) < len(edits) else []
        spellings = {name: entries.spelling(name) for name in others}
        edited = {*self.routes, *spellings.values()} if others else set()
        for spelling, name in spellings.items():
            if name:
                own, beside = self.routes.get(name, ((), _NO_VIEWS))
                self.routes[name] = (*own, edits[spelling]), beside
            elif name := self._source_of(spelling, edited):
                own, beside = self.routes.get(name, ((), _NO_VIEWS))
                self.routes[name] = own, {**beside, spelling: edits[spelling]}
            else:
                left_over[spelling] = edits[spelling]
        return left_over

    def _source_of(self, view: str, edited: set[str | None]) -> str | None:
        candidates = self.folder.entries().namesakes(view)
        if len(candidates) == 1 and names.fold(view).startswith(f"{names.fold(candidates[0])}."):
            return candidates[0]  # as for nearly all, and with no need to parse it
        return source_of(self.folder, view, edited)

    def _edited(self, name: str) -> Node:
        entry = self.folder.entries()[name]
        if name in self.routes and name not in self.done and name not in self.under_way:
            path = *self.path, name
            self.under_way.add(name)
            try:
                context, route = TreeContext(path, self._find), self.routes[name]
                self.done[name] = self.overlay.node(
                    entry, path, route, self.alignment, context, self._find, self.memos[name]
                )
            finally:
                self.under_way.remove(name)
        return self.done[name].node if name in self.done else entry

    def _find(self, path: Parts) -> Node | None:
        if not names.is_within(path, self.path):
            return self.find_outside(path)
        if not (inside := path[len(self.path) :]):
            return self.folder
        name = self.folder.entries().spelling(inside[0])
        return entry_at(self._edited(name), inside[1:]) if name else None


def _given(data: Blob, before: File) -> Content:
    return Content(data)


def _derive(derive: Deriver, cause: Node, path: Parts, table: File) -> Content:
    assert isinstance(cause, File)
    diagnostics = Diagnostics()
    return Content(diagnostics.noting(path, derive(cause.stored, table.data)), diagnostics)
