"""What a wanted listing adds, deletes, renames and moves, and each tree as it is after that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.errors import PackError
from gdfs.formats.base import NEW, Branch, Listing
from gdfs.formats.ps2.iso import spelling
from gdfs.formats.ps2.iso.records import Record

ROOT = -1  # stands for the root's slot


class Position(NamedTuple):
    folder: int
    name: str
    is_folder: bool


class Item:
    """A file or folder in a tree's new shape."""

    def __init__(self, name: str, old: Record | None, *, is_folder: bool) -> None:
        self.name = name
        self.old = old
        self.is_folder = is_folder
        self.children: list[Item] = []
        self.has_arrived = False  # it is new, renamed or moved
        self.is_changed = old is None  # it is new, or its children are not as they were

    def descendants(self) -> Iterator[Item]:
        for child in self.children:
            yield child
            yield from child.descendants()


class Shape:
    def __init__(
        self, records: Mapping[int, Record], before: Listing, wanted: Listing, *, has_long_names: bool
    ) -> None:
        """Compare two listings. `records` holds the shown tree's records, by slot."""
        old, new = dict(_positions(before)), dict(_positions(wanted))
        if not new:
            raise PackError("an ISO must keep at least one file or folder")
        self._records = records
        self.deleted = [records[slot] for slot in old if slot not in new]
        self._leaving = [slot for slot, position in old.items() if new.get(slot) != position]
        self._arriving = {slot: position for slot, position in new.items() if old.get(slot) != position}
        self._new_names = {
            slot: _as_stored(position, has_long_names)
            for slot, position in self._arriving.items()
            if slot >= NEW or position.name != records[slot].name
        }

    @property
    def is_same(self) -> bool:
        return not self._leaving and not self._arriving

    def applied_to(self, root: Record, twin: Callable[[Record], Record | None]) -> Item:
        """Return one tree in the new shape. `twin` finds a shown record's counterpart under `root`."""
        items = {
            old: Item(old.name, old, is_folder=old.children is not None)
            for old in (root, *root.descendants())
        }
        added = {
            slot: Item(name, None, is_folder=is_folder)
            for slot, (_, name, is_folder) in self._arriving.items()
            if slot >= NEW
        }

        def item_at(slot: int) -> Item | None:
            if slot >= NEW:
                return added[slot]
            return items[found] if (found := twin(self._records[slot])) else None

        leaving = set(map(item_at, self._leaving))
        for old, item in items.items():
            item.children = [items[child] for child in old.children or () if items[child] not in leaving]
            item.is_changed = len(item.children) < len(old.children or ())
        for slot, position in self._arriving.items():
            if (arrival := item_at(slot)) and (folder := item_at(position.folder)):
                arrival.name = self._new_names.get(slot, arrival.name)
                arrival.has_arrived = folder.is_changed = True
                folder.children.append(arrival)
        return items[root]


def check_distinct(folder: Item) -> None:
    """Raise if a new name is that of an entry that is not shown, such as a symbolic link."""
    taken = {names.fold(child.name) for child in folder.children if not child.has_arrived}
    for child in folder.children:
        if child.has_arrived and names.fold(child.name) in taken:
            raise PackError(f"{child.name} cannot be stored: the image has a hidden entry of that name")


def _as_stored(position: Position, has_long_names: bool) -> str:
    _, name, is_folder = position
    if names.safe_names([(0, name)]) != [name]:
        raise PackError(f"{names.printable(name)} cannot be stored: not every system allows that name")
    if has_long_names:
        return name
    spelling.check_plain(name, is_folder)
    return name.upper()


def _positions(listing: Listing, folder: int = ROOT) -> Iterator[tuple[int, Position]]:
    for item in listing:
        yield item.slot, Position(folder, item.name, isinstance(item, Branch))
        if isinstance(item, Branch):
            yield from _positions(item.children, item.slot)
