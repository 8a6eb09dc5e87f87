"""Adding, deleting and moving entries. It comes before all other edits, which then find the new shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from gdfs.core import names
from gdfs.core.blob import EMPTY
from gdfs.core.errors import PackError
from gdfs.core.names import RAW, Parts
from gdfs.formats.base import NEW, Branch, Entry, Listing, Packed
from gdfs.overlay.diagnostics import Diagnostics, Overridden, as_pack_error, blame, by_rank
from gdfs.overlay.edits import Edit, Edits, Shaping
from gdfs.overlay.packing import culprits
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Folder, Node, folder_of, shown_names


def reshaped(node: Node, shapings: Sequence[Shaping], diagnostics: Diagnostics) -> tuple[Node, Packed | None]:
    """A container, or a root of loose files, with those of `shapings` that it can take."""
    ordered = sorted(
        shapings, key=lambda shaping: (shaping.layer, shaping.kind != "delete", len(shaping.name))
    )
    try:
        with as_pack_error():
            return _reshaped(node, ordered)
    except PackError:
        failed = culprits(ordered, lambda some: _reshaped(node, some))
    for shaping, error in failed.items():
        diagnostics.fail([shaping], blame(shaping.target, error))
    return _reshaped(node, [shaping for shaping in ordered if shaping not in failed])


def vacancies_asked_for(
    file: File, inside: Mapping[str, Edits], diagnostics: Diagnostics
) -> dict[str, Edit | None]:
    """The names that add an entry just by being saved, each with None or the edit that takes its slot."""
    container, entries = file.container, file.entries()
    strangers = [name for name in inside if name not in entries and not entries.spelling(name)]
    if not (container and strangers):
        return {}
    wholes = {
        name: found
        for name in strangers
        if (
            found := [
                item for item in (*inside[name].items, *inside[name].at((RAW,))) if isinstance(item, Edit)
            ]
        )
    }
    slots = container.vacancies({name.lower() for name in wholes})
    rivals = defaultdict(list)
    for name in wholes:
        if name.lower() in slots:
            rivals[slots[name.lower()]].append(name)
    asked: dict[str, Edit | None] = {}
    for group in rivals.values():
        best = {name: max(wholes[name], key=by_rank) for name in group}
        *losers, winner = sorted(group, key=lambda name: best[name].rank)
        asked[winner] = None
        for name in losers:
            asked[name] = best[winner] if name.lower() != winner.lower() else None
            if asked[name] and best[name].rank == best[winner].rank:
                diagnostics.winner([best[name], best[winner]])
            elif asked[name]:
                diagnostics += [Overridden(item, best[winner]) for item in inside[name]]
    return asked


def _reshaped(node: Node, shapings: Sequence[Shaping]) -> tuple[Node, Packed | None]:
    if not shapings:
        return node, None
    if not isinstance(node, File):
        return folder_of(node, _Outline(_listing_of(node, count()), True).rearranged(shapings)), None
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
    return file, packed


def _listing_of(folder: Node, slots: Iterator[int]) -> Listing:
    return [
        Entry(next(slots), name, node.stored, node.mtime)
        if isinstance(node, File)
        else Branch(next(slots), name, _listing_of(node, slots), node.mtime)
        for name, node in folder.entries().items()
    ]


@dataclass(eq=False)
class _Place:
    item: Entry | Branch
    parent: _Place | None = None
    order: list[_Place] = field(default_factory=list)
    by_name: dict[str, _Place] = field(default_factory=dict)  # folded, as shown
    key: str = ""
    is_gone: bool = False


class _Outline:
    """A listing that can be rearranged by the names that are shown."""

    def __init__(self, listing: Listing, has_safe_names: bool) -> None:
        self._has_safe_names = has_safe_names
        self._root = self._place(Branch(0, "", listing), None)
        self._new_slots = count(NEW)

    def _place(self, item: Entry | Branch, parent: _Place | None) -> _Place:
        place = _Place(item, parent)
        if isinstance(item, Branch):
            for name, child in zip(
                shown_names(item.children, self._has_safe_names), item.children, strict=True
            ):
                place.order.append(below := self._place(child, place))
                below.key = name if names.fold(name) in place.by_name else names.fold(name)
                place.by_name[below.key] = below
        return place

    def rearranged(self, shapings: Sequence[Shaping]) -> Listing:
        """Each mod's changes happen at once, to what the mods before it left."""
        for _, group in groupby(shapings, key=by_rank):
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

    def _attach(self, shaping: Shaping, moved: _Place | None) -> None:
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
            place = _Place(Branch(slot, name, ()) if shaping.kind == "mkdir" else Entry(slot, name, EMPTY))
        if place.parent is not folder:
            if place.parent:
                place.parent.order.remove(place)
            folder.order.append(place)
        place.parent, place.key, place.is_gone = folder, names.fold(name), False
        folder.by_name[place.key] = place

    def _find(self, path: Parts) -> _Place | None:
        place: _Place | None = self._root
        for name in path:
            place = place and (place.by_name.get(name) or place.by_name.get(names.fold(name)))
        return place

    def _listing(self, folder: _Place) -> Listing:
        return [
            place.item._replace(children=self._listing(place))
            if isinstance(place.item, Branch)
            else place.item
            for place in folder.order
            if not place.is_gone
        ]
