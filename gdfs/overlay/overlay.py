"""The walk that applies edits, and remembers its results, so that a save costs only the containers above it.

Each file goes through the same steps, each on top of the last: it is replaced whole, its shape is changed,
its entries are edited and it is repacked, its views are applied, and it is compressed if it was. An edit is
dropped where a later mod, or a later save, changed what it lay on top of. One that fails, fails alone.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Context, Format, Packed
from gdfs.overlay.edited import EditedFile, EditedFolder, edited_files
from gdfs.overlay.edits import (
    Caution,
    Edit,
    Edits,
    Ignored,
    Item,
    Overridden,
    Remark,
    Remarks,
    Shaping,
    as_pack_error,
    blame,
)
from gdfs.overlay.encoder import Deferred, Encoder
from gdfs.overlay.packing import as_stored, culprits, packs_the_same, padded, step_within
from gdfs.overlay.routing import NO_EDITS, Route, routes, wholes_of
from gdfs.overlay.shaping import reshaped, vacancies_asked_for
from gdfs.overlay.surroundings import Surroundings
from gdfs.overlay.view_edits import ViewEdits
from gdfs.tree.node import Beside, File, Node


class Applied(NamedTuple):
    node: Node
    remarks: Sequence[Remark] = ()
    siblings: Mapping[str, Blob] = {}  # the files beside it that must change too
    changes: Mapping[int, Blob] = {}  # what its container is to hold, by slot


@dataclass
class _Memo:
    """What was last worked out at one place."""

    key: Hashable = None
    applied: Applied | None = None
    inputs: Mapping[str, Hashable] = field(default_factory=dict)
    steps: dict[str, tuple[Hashable, Node, Packed | None, Remarks]] = field(default_factory=dict)
    basis: Hashable = None  # of `below`
    below: dict[str, _Memo] = field(default_factory=dict)


class Overlay:
    """For one state of a source, and one thread at a time. With `merge`, mods' edits of one table combine."""

    def __init__(self, source: Node, encoder: Encoder | None = None, merge: bool = False) -> None:
        self.source = source
        self.encoder = encoder or Encoder()
        self._merge = merge
        self._memo = _Memo()

    def apply(self, edits: Edits) -> Applied:
        source = self.source
        if not edits:
            return Applied(source)
        around = partial(Surroundings, source.context if isinstance(source, File) else Context())
        return self._node(source, (), ((edits,), {}), 1, around, self._memo)

    def _node(
        self,
        node: Node,
        path: Parts,
        route: Route,
        step: int,
        around: Callable[[], Surroundings],
        memo: _Memo,
    ) -> Applied:
        """If its size changes, that should be by a multiple of `step`: see `step_within`."""
        key = route, step
        if memo.applied and memo.key == key and (not memo.inputs or around().still_has(memo.inputs)):
            return memo.applied
        own, beside = reduce(Edits.merged, route[0] or [NO_EDITS]), Edits((), route[1])
        context = around()
        if isinstance(node, File):
            applied = self._file(node, path, own, beside, step, context, memo)
            if isinstance(edited := applied.node, EditedFile):
                edited.causes = own, beside
                applied = applied._replace(changes={node.slot: edited.stored})
        else:
            applied = self._folder(node, path, own, beside, step, memo)
        memo.key, memo.applied, memo.inputs = key, applied, context.inputs
        return applied

    def _folder(
        self, folder: Node, path: Parts, own: Edits, beside: Edits, step: int, memo: _Memo
    ) -> Applied:
        remarks, base = Remarks(), folder
        shapings = [item for item in own.items if isinstance(item, Shaping) and not path]
        remarks.unmatched([*beside, *(item for item in own.items if item not in shapings)])
        if shapings:
            base, _ = _step(memo, "declared", tuple(shapings), partial(reshaped, folder, shapings), remarks)
        _rebase(memo, base if shapings else None)
        changed, changes, left_over = self._entries(base, path, own.children, step, memo, remarks)
        remarks.unmatched(left_over)
        return Applied(EditedFolder(base, changed) if changed else base, remarks, {}, changes)

    def _entries(
        self, folder: Node, path: Parts, edits: Mapping[str, Edits], step: int, memo: _Memo, remarks: Remarks
    ) -> tuple[dict[str, Node], dict[int, Blob], Edits]:
        """The entries that change, their bytes by slot, and the edits that are of no entry."""
        entries = folder.entries()
        routed, left_over = routes(folder, edits)
        memos = memo.below = {name: memo.below.get(name) or _Memo() for name in routed}
        done: dict[str, Applied] = {}
        under_way = set()

        def edited(name: str) -> Node:
            if name in routed and name not in done and name not in under_way:
                under_way.add(name)
                around = partial(Surroundings, Beside(name, folder, edited))
                try:
                    done[name] = self._node(
                        entries[name], (*path, name), routed[name], step, around, memos[name]
                    )
                finally:
                    under_way.remove(name)
            return done[name].node if name in done else entries[name]

        is_waiting = False
        for name, route in routed.items():
            known = memos[name]
            if known.applied and not known.inputs and known.key == (route, step):
                done[name] = known.applied
                continue
            try:
                edited(name)
            except Deferred:
                is_waiting = True
        if is_waiting:
            raise Deferred

        changed = {name: applied.node for name, applied in done.items() if applied.changes}
        changes: dict[int, Blob] = {}
        for applied in done.values():
            changes.update(applied.changes)
            remarks += applied.remarks
        for applied in [applied for applied in done.values() if applied.siblings]:
            for name, data in applied.siblings.items():
                if isinstance(base := entries.get(entries.spelling(name) or ""), File):
                    changed[base.name], changes[base.slot] = (
                        EditedFile(base, applied.node.mtime, data, data),
                        data,
                    )
        return changed, changes, Edits((), left_over)

    def _file(
        self,
        original: File,
        path: Parts,
        own: Edits,
        beside: Edits,
        step: int,
        context: Surroundings,
        memo: _Memo,
    ) -> Applied:
        remarks = Remarks()
        try:
            node = self._edit(original, path, own, beside, step, context, memo, remarks)
            if _is_table(original):
                return self._as_table(original, path, own, beside, step, context, Applied(node, remarks))
            return Applied(node, remarks, context.written)
        except _Culprits as found:
            failures = found.failures
        except (PackError, OSError) as error:
            failures = dict.fromkeys([*own, *beside], blame(path or (original.name,), error))
        own, beside = (edits.keeping(lambda item: item not in failures) for edits in (own, beside))
        context.written.clear()
        rest = (
            self._file(original, path, own, beside, step, context, memo)
            if own or beside
            else Applied(original)
        )
        remarks = Remarks(rest.remarks)
        for item, text in failures.items():
            remarks.fail([item], text)
        return rest._replace(remarks=remarks)

    def _edit(
        self,
        original: File,
        path: Parts,
        own: Edits,
        beside: Edits,
        step: int,
        context: Surroundings,
        memo: _Memo,
        remarks: Remarks,
    ) -> File:
        wholes, own = wholes_of(original, own, is_root=not path)
        file, whole = original, remarks.winner(wholes)
        is_alone = len(wholes) == 1 and not (own or beside)
        if (
            whole and is_alone and whole.data.size and packs_the_same(whole.data, original, 1)
        ):  # empty, it may add
            remarks.append(Ignored(whole))
            return original
        if whole:
            file = _replaced(original, path, whole, memo)
            own, beside = remarks.on_top_of(whole, own), remarks.on_top_of(whole, beside)
        replaced = file
        file, inside = _in_its_new_shape(file, path, own, context, memo, remarks)

        changed: dict[str, Node] = {}
        content, of_views = file.data, Edits((), inside)
        if file.is_folder and inside:
            _rebase(memo, file.stored.identity)
            inner_step = step_within(file, step)
            changed, changes, of_views = self._entries(file, path, inside, inner_step, memo, remarks)
            if changed:
                pad_to = step if inner_step >= step else 1
                content = remarks.noting(
                    path, context.taking(_repack(file, path, changed, changes, pad_to, context))
                )
        of_views, strays = (of_views, beside) if file.is_folder else (beside, of_views)
        remarks.unmatched(strays)

        views = ViewEdits(original, path if file.is_folder else path[:-1], context, self.encoder, remarks)
        entries = changed if changed or file is not replaced else None
        if of_views:
            source = file.holding(content, file.mtime) if changed else file
            under: list[Item] = [whole] if whole else []
            under += (
                item for _, entry in edited_files(changed, ()) for edits in entry.causes for item in edits
            )
            saved = views.apply(
                source, of_views, under, partial(self._view_folder, path, step, memo, remarks)
            )
            if saved is not source.data:
                content, entries = saved, None

        if file is original and not (changed or views.saved):
            return original
        mtime = max(
            [node.mtime for node in (*changed.values(), *views.saved.values())]
            + [replaced.mtime] * bool(whole),
            default=file.mtime,
        )
        stored = self._finished(content, original, replaced, file, path, context, remarks)
        shown = whole.data if whole and content is file.data and not file.is_folder else content
        return EditedFile(file, mtime, stored, shown, entries, views.saved)

    def _view_folder(
        self, path: Parts, step: int, memo: _Memo, remarks: Remarks, view: File, edits: Edits
    ) -> Node:
        _rebase(memo, view.stored.identity)
        below = memo.below.setdefault(view.name, _Memo())
        alone = partial(Surroundings, Context(view.name))
        applied = self._node(view, (*path[:-1], view.name), ((edits,), {}), step, alone, below)
        remarks += applied.remarks
        return applied.node if applied.changes else view

    def _finished(
        self,
        content: Blob,
        original: File,
        replaced: File,
        shaped: File,
        path: Parts,
        context: Surroundings,
        remarks: Remarks,
    ) -> Blob:
        """The bytes to store, once what follows from them is noted."""
        with as_pack_error():
            stored = as_stored(content, replaced, original, self.encoder)
            warnings: dict[str, None] = {}
            for file in dict.fromkeys([original, shaped] if replaced is not original else [shaped]):
                if (file is original or file.is_folder) and (kind := file.identity.format):
                    warnings |= dict.fromkeys(context.taking(kind.consequences(stored, context)).warnings)
        return remarks.noting(path or (original.name,), Packed(stored, list(warnings)))

    def _as_table(
        self,
        original: File,
        path: Parts,
        own: Edits,
        beside: Edits,
        step: int,
        context: Surroundings,
        stacked: Applied,
    ) -> Applied:
        """Where several mods change one table, merge them if that is wanted, or else say that it could be."""
        layers = sorted({item.layer for item in (*own, *beside)})
        node, kind = stacked.node, original.identity.format
        clashes = [r for r in stacked.remarks if isinstance(r, Overridden) and r.edit.layer != r.by.layer]
        is_covered = isinstance(node, EditedFile) and (
            node.saved_views or wholes_of(original, own, not path)[0]
        )
        if len(layers) < 2 or not (clashes or is_covered):
            return stacked
        if not self._merge:
            hint = f"{'/'.join(path) or original.name}: one mod's edit covers another's; see --merge"
            remarks = [
                replace(r, could_merge=True) if isinstance(r, Overridden) else r for r in stacked.remarks
            ]
            return stacked._replace(remarks=remarks if clashes else [*remarks, Caution(hint)])
        alone = [
            self._file(original, path, own.keeping(is_its), beside.keeping(is_its), step, context, _Memo())
            for is_its in (partial(_is_of_layer, layer) for layer in layers)
        ]
        assert kind
        with as_pack_error():
            merged = kind.merge([_unpacked(applied.node) for applied in alone], context)
        if not merged:
            return stacked
        all_remarks = Remarks(remark for applied in alone for remark in applied.remarks)
        all_remarks += [
            Caution(f"{'/'.join(path) or original.name}: {text}", is_clash=True) for text in merged.warnings
        ]
        stored = self._finished(merged.data, original, original, original, path, context, all_remarks)
        mtime = max(applied.node.mtime for applied in alone)
        return Applied(EditedFile(original, mtime, stored, merged.data), all_remarks)


class _Culprits(Exception):
    def __init__(self, failures: dict[Item, str]) -> None:
        self.failures = failures


def _is_table(file: File) -> bool:
    return getattr(type(file.identity.format), "merge", Format.merge) is not Format.merge


def _is_of_layer(layer: int, item: Item) -> bool:
    return item.layer == layer


def _unpacked(node: Node) -> Blob:
    return (node.identity.unpacked or node.data) if isinstance(node, File) else node.data


def _rebase(memo: _Memo, basis: Hashable) -> None:
    """What was worked out for a folder's entries holds only while they are the same bytes."""
    if memo.basis != basis:
        memo.basis, memo.below = basis, {}


def _step(
    memo: _Memo,
    name: str,
    key: Hashable,
    make: Callable[[Remarks], tuple[Node, Packed | None]],
    remarks: Remarks,
) -> tuple[Node, Packed | None]:
    if name not in memo.steps or memo.steps[name][0] != key:
        own = Remarks()
        memo.steps[name] = key, *make(own), own
    _, node, packed, own = memo.steps[name]
    remarks += own
    return node, packed


def _replaced(original: File, path: Parts, whole: Edit, memo: _Memo) -> File:
    file, _ = _step(
        memo, "whole", whole, lambda _: (original.holding(whole.data, whole.mtime), None), Remarks()
    )
    assert isinstance(file, File)
    if isinstance(problem := file.identity.problem, OSError):
        del memo.steps["whole"]
        raise _Culprits({whole: blame(whole.path, problem)})
    if len(whole.path) > len(path) and not file.is_folder:  # what is written to `.raw` must open
        raise _Culprits({whole: f"{whole.label}: {problem or 'it is no container that gdfs opens'}"})
    return file


def _in_its_new_shape(
    file: File, path: Parts, own: Edits, context: Surroundings, memo: _Memo, remarks: Remarks
) -> tuple[File, Mapping[str, Edits]]:
    """With the edits inside it that stand."""

    def shape(name: str, shapings: list[Shaping], said: Remarks) -> File:
        if not shapings:
            return file
        key = file.stored.identity, tuple(shapings)
        node, packed = _step(memo, name, key, partial(reshaped, file, shapings), said)
        for sibling in packed.siblings if packed else ():
            edited, stored = context.sibling(sibling), file.context.sibling(sibling)
            if edited and stored and not edited.has_same_bytes(stored):
                said.append(
                    Caution(f"{sibling}: its own edit is dropped, as it must follow {file.name}'s shape")
                )
        if packed:
            said.noting(path, context.taking(packed))
        assert isinstance(node, File)
        return node

    file = shape("declared", [item for item in own.items if isinstance(item, Shaping)], remarks)
    asked = vacancies_asked_for(file, own.children, remarks)
    adds = sorted({name.lower() for name, lost_to in asked.items() if not lost_to})
    file = shape("implied", [Shaping("add", path, (name,)) for name in adds], Remarks())
    return file, {
        name: edits for name, edits in own.children.items() if not asked.get(name)
    } if asked else own.children


def _repack(
    file: File,
    path: Parts,
    changed: Mapping[str, Node],
    changes: dict[int, Blob],
    step: int,
    context: Context,
) -> Packed:
    container = file.container
    assert container
    if step > 1:
        entries = file.entries()
        for name, entry in changed.items():
            if isinstance(old := entries[name], File) and isinstance(entry, File):
                changes[entry.slot] = padded(entry.stored, old.stored, step)
    try:
        with as_pack_error():
            return container.repack(changes, context)
    except PackError:
        slots = culprits(
            list(changes), lambda some: container.repack({slot: changes[slot] for slot in some}, context)
        )
        failures = {
            item: blame(own_path, slots[entry.slot])
            for own_path, entry in edited_files(changed, path)
            if entry.slot in slots
            for edits in entry.causes
            for item in edits
        }
        if failures:
            raise _Culprits(failures) from None
        raise
