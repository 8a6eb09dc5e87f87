"""Adding, deleting and moving entries. It comes before the entries' edits, which then find the new shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, groupby

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.core.names import RAW, Parts
from gdfs.formats.base import NEW, Branch, Entry, Listing
from gdfs.overlay.diagnostics import Caution, Diagnostics, Overridden, as_pack_error
from gdfs.overlay.edits import Edit, Edits, Shaping
from gdfs.overlay.file import Applied, Task, culprits
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Folder, Node, folder_of, shown_names


def with_shape(
    task: Task, file: File, own: Edits, diagnostics: Diagnostics
) -> tuple[File, Mapping[str, Edits], Mapping[str, Blob]]:
    """Return `file` in its new shape, the edits inside it that stand, and the files beside it that change."""
    others: dict[str, Blob] = {}

    def shaped(step: str, shapings: Sequence[Shaping]) -> File:
        if not shapings:
            return file
        key = file.stored.identity, tuple(shapings)
        applied = task.memo.step(step, key, partial(reshaped, file, shapings))
        diagnostics.extend(applied.diagnostics)
        for name in applied.others:
            edited, stored = task.context.read(name), task.file.context.read(name)
            if edited and stored and not edited.has_same_bytes(stored):
                diagnostics.append(
                    Caution((name,), f"its own edit is dropped, as it must follow {file.name}")
                )
        others.update(applied.others)
        assert isinstance(applied.node, File)
        return applied.node

    declared = [item for item in own.items if isinstance(item, Shaping)]
    file = shaped("declared", [_of_a_filled_slot(shaping, file, own, declared) for shaping in declared])
    if not (own.children and (asked := _vacancies_asked_for(file, own.children, declared, diagnostics))):
        return file, own.children, others
    adds = sorted({name.lower() for name, has_won in asked.items() if has_won})
    file = shaped("implied", [Shaping("add", task.path, (name,)) for name in adds])
    return file, {name: edits for name, edits in own.children.items() if asked.get(name, True)}, others


def reshaped(node: Node, shapings: Sequence[Shaping]) -> Applied:
    """Return a container, or a root of loose files, with those of `shapings` that it can take."""
    ordered = sorted(
        shapings, key=lambda shaping: (shaping.layer, shaping.kind != "delete", len(shaping.name))
    )
    try:
        with as_pack_error():
            return _reshaped(node, ordered)
    except PackError:
        failed = culprits(ordered, partial(_reshaped, node))
    rest = _reshaped(node, [shaping for shaping in ordered if shaping not in failed])
    diagnostics = Diagnostics(rest.diagnostics)
    for shaping, error in failed.items():
        diagnostics.fail([shaping], shaping.target, error)
    return rest._replace(diagnostics=diagnostics)


def _of_a_filled_slot(shaping: Shaping, file: File, own_edits: Edits, declared: Sequence[Shaping]) -> Shaping:
    """Turn the move of an entry that an earlier mod added just by saving it into an add of its new name."""
    if not (shaping.kind == "move" and shaping.layer and file.container and file.container.has_safe_names):
        return shaping
    name, layers = names.folded(shaping.origin), range(shaping.layer)
    is_there = bool(lookup(file, name))
    for own in ([other for other in declared if other.layer == layer] for layer in layers):
        has_left = any(name == names.folded(one.name if one.kind == "delete" else one.origin) for one in own)
        has_come = any(name == names.folded(one.name) for one in own if one.kind != "delete")
        is_there = has_come or (is_there and not has_left)
    if is_there or not any(isinstance(item, Edit) and item.layer < shaping.layer for item in own_edits):
        return shaping
    return shaping._replace(kind="add", origin=(), declared=shaping.declared or shaping)


def _vacancies_asked_for(
    file: File, inside: Mapping[str, Edits], declared: Sequence[Shaping], diagnostics: Diagnostics
) -> dict[str, bool]:
    """Return the names that add an entry just by being saved, each with whether it gets its slot."""
    container, entries = file.container, file.entries()
    unknown = [name for name in inside if name not in entries and not entries.spelling(name)]
    if not (container and unknown):
        return {}
    wholes = {
        name: edit
        for name in unknown
        for edit in sorted((*inside[name].items, *inside[name].at((RAW,))), key=lambda item: item.layer)
        if isinstance(edit, Edit)
    }
    # A slot that a later mod has emptied again still leads up to those after it.
    emptied = {(shaping.origin or shaping.name)[-1].lower() for shaping in declared}
    slots = container.vacancies({name.lower() for name in wholes} | emptied)
    rivals = defaultdict(list)
    for name in wholes:
        if name.lower() in slots:
            rivals[slots[name.lower()]].append(name)
    asked: dict[str, bool] = {}
    for group in rivals.values():
        winner = max(group, key=lambda name: wholes[name].layer)
        for name in group:
            asked[name] = name.lower() == winner.lower()
            if not asked[name] and wholes[name].layer == wholes[winner].layer:
                diagnostics.fail_as_rivals(wholes[name], wholes[winner])
            elif not asked[name]:
                diagnostics += [Overridden(item, wholes[winner]) for item in inside[name]]
    return asked


def _reshaped(node: Node, shapings: Sequence[Shaping]) -> Applied:
    if not shapings:
        return Applied(node)
    if not isinstance(node, File):
        return Applied(folder_of(node, _Outline(_listing_of(node, count()), True).rearranged(shapings)))
    if not (container := node.container):
        raise PackError("what it is in is no container")
    listing = container.entries(node.context)
    wanted = _Outline(listing, container.has_safe_names).rearranged(shapings)
    packed = container.reshape(wanted, node.context)
    file = node.holding(packed.data, node.mtime)
    around = file.site.folder.entries()
    for name, data in packed.others.items():
        around = around.replacing({around.spelling(name) or name: file.holding(data, file.mtime)})
        file.site = file.site._replace(folder=Folder("", 0, around))
    if not file.is_folder:
        raise PackError(f"a {container.label} cannot be left with no entries")
    last = shapings[-1].layer
    for shaping in shapings:
        if shaping.layer == last and shaping.kind != "delete" and not lookup(file, shaping.name):
            raise PackError(f"a {container.label} cannot store that name")
    return Applied(file, [Caution(shapings[0].path, warning) for warning in packed.warnings], packed.others)


def _listing_of(folder: Node, slots: Iterator[int]) -> Listing:
    return [
        Entry(next(slots), name, node.as_copied.stored, node.mtime)
        if isinstance(node, File)
        else Branch(next(slots), name, _listing_of(node, slots), node.mtime)
        for name, node in folder.entries().items()
    ]


@dataclass(eq=False)
class _Item:
    item: Entry | Branch
    parent: _Item | None = None
    order: list[_Item] = field(default_factory=list)
    by_name: dict[str, _Item] = field(default_factory=dict)  # folded, as shown
    key: str = ""
    is_gone: bool = False


class _Outline:
    """A listing that can be rearranged by the names that are shown."""

    def __init__(self, listing: Listing, has_safe_names: bool) -> None:
        self._has_safe_names = has_safe_names
        self._root = self._item(Branch(0, "", listing), None)
        self._new_slots = count(NEW)

    def _item(self, item: Entry | Branch, parent: _Item | None) -> _Item:
        place = _Item(item, parent)
        if isinstance(item, Branch):
            for name, child in zip(
                shown_names(item.children, self._has_safe_names), item.children, strict=True
            ):
                place.order.append(below := self._item(child, place))
                below.key = name if names.fold(name) in place.by_name else names.fold(name)
                place.by_name[below.key] = below
        return place

    def rearranged(self, shapings: Sequence[Shaping]) -> Listing:
        """Return the listing after these changes. Each mod's happen at once, to what those before it left."""
        for _, group in groupby(shapings, key=lambda shaping: shaping.layer):
            own = list(group)
            leaving = {s: self._find(s.origin or s.name) for s in own if s.kind in ("delete", "move")}
            for place in leaving.values():
                if place and place.parent and not place.is_gone:
                    place.is_gone = True
                    del place.parent.by_name[place.key]
            for shaping in own:
                if shaping.kind != "delete":
                    self._attach(shaping, leaving.get(shaping))
        return self._listing(self._root)

    def _attach(self, shaping: Shaping, moved: _Item | None) -> None:
        folder, name = self._find(shaping.name[:-1]), shaping.name[-1]
        if not (folder and isinstance(folder.item, Branch)):
            raise PackError("there is no folder for it to go in")
        if shaping.kind == "move" and not moved:
            raise PackError(f"there is no {'/'.join(shaping.origin)} to move")
        if there := folder.by_name.get(names.fold(name)):
            if moved or isinstance(there.item, Branch) != (shaping.kind == "mkdir"):
                raise PackError("that name is taken")
            return  # another mod adds it too
        if moved:
            place, moved.item = moved, moved.item._replace(name=name)
        else:
            slot = next(self._new_slots)
            place = _Item(Branch(slot, name, ()) if shaping.kind == "mkdir" else Entry(slot, name, EMPTY))
        if place.parent is not folder:
            if place.parent:
                place.parent.order.remove(place)
            folder.order.append(place)
        place.parent, place.key, place.is_gone = folder, names.fold(name), False
        folder.by_name[place.key] = place

    def _find(self, path: Parts) -> _Item | None:
        place: _Item | None = self._root
        for name in path:
            place = place and (place.by_name.get(name) or place.by_name.get(names.fold(name)))
        return place

    def _listing(self, folder: _Item) -> Listing:
        return [
            place.item._replace(children=self._listing(place))
            if isinstance(place.item, Branch)
            else place.item
            for place in folder.order
            if not place.is_gone
        ]
