"""Writing a tree's new shape to its directories and path tables."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from gdfs.core.errors import PackError
from gdfs.formats.layout import align
from gdfs.formats.ps2.iso import console, rock_ridge, spelling
from gdfs.formats.ps2.iso.directories import (
    DATE_AT,
    EXTENT_AT,
    FIRST_DISC,
    FLAGS_AT,
    IS_FOLDER,
    NAME_AT,
    PARENT,
    SELF,
    Tree,
)
from gdfs.formats.ps2.iso.records import SECTOR, Record, Role, both_orders
from gdfs.formats.ps2.iso.sectors import Sectors
from gdfs.formats.ps2.iso.shape import Item, check_distinct
from gdfs.formats.ps2.iso.volume import PATH_TABLE_SIZE_AT, ROOT_AT, PathRow, path_table

MAX_LEVELS = 8  # of folders, the root included
MAX_FOLDERS = 0xFFFF
MAX_RECORD = 254
XA_IS_FOLDER = 0x80


def write_tree(sectors: Sectors, tree: Tree, root: Item, *, is_shown: bool, is_read_by_a_ps2: bool) -> None:
    _Writer(sectors, tree, root, is_shown, is_read_by_a_ps2).write()


class _Writer:
    def __init__(
        self, sectors: Sectors, tree: Tree, root: Item, is_shown: bool, is_read_by_a_ps2: bool
    ) -> None:
        self._sectors, self._tree, self._root = sectors, tree, root
        self._is_read_by_a_ps2 = is_read_by_a_ps2
        self._has_own_names = is_shown or tree.is_joliet
        self._model = self._stored((tree.root.dots or tree.root.places)[0])  # for what is new
        self._model_fields = self._fields((tree.root.dots or tree.root.places)[0])
        self._folders = [root, *(item for item in root.descendants() if item.is_folder)]
        self._relocated = {
            item.old.start: item for item in self._folders if item.old and _is(item, Role.RELOCATED)
        }
        self._identifiers = {item: item.old.stored for item in (root, *root.descendants()) if item.old}
        self._places = {item: item.old.places[0] for item in self._identifiers if item.old}
        self._dots = {item: item.old.dots for item in self._folders if item.old}
        self._tables = {item: (item.old.start, item.old.size) for item in self._folders if item.old}

    def write(self) -> None:
        self._drop_empty_stubs(self._root)
        for folder in self._folders:
            if folder.is_changed:
                self._name_arrivals(folder)
                self._write_table(folder)
        self._write_path_tables(list(self._link_folders()))

    def _drop_empty_stubs(self, folder: Item) -> None:
        for child in list(folder.children):
            self._drop_empty_stubs(child)
            is_orphan = _is(child, Role.STUB) and child.old and child.old.start not in self._relocated
            if is_orphan or (_is(child, Role.SHELTER) and not child.children):
                folder.children.remove(child)
                folder.is_changed = True

    def _name_arrivals(self, folder: Item) -> None:
        if self._has_own_names:
            check_distinct(folder)
        taken = {self._decoded(self._identifiers[item]) for item in folder.children if not item.has_arrived}
        for item in folder.children:
            if item.has_arrived:
                free = (stored for stored in self._spellings(item) if self._decoded(stored) not in taken)
                if (stored := next(free, None)) is None:
                    raise PackError(f"{item.name} cannot be stored: its name in {self._tree.label} is taken")
                self._identifiers[item] = stored
                taken.add(self._decoded(stored))

    def _decoded(self, stored: bytes) -> str:
        return spelling.decode(stored, is_joliet=self._tree.is_joliet)

    def _spellings(self, item: Item) -> Iterator[bytes]:
        if item.old and item.name == item.old.name:
            yield item.old.stored
        if self._tree.is_joliet:
            yield spelling.joliet_identifier(item.name)
        else:
            for spell in spelling.plain, spelling.marked:
                is_folder = item.is_folder and not _is(item, Role.RELOCATED)
                yield spelling.plain_identifier(spell(item.name, is_folder), is_folder)

    def _write_table(self, folder: Item) -> None:
        children = sorted(
            folder.children,
            key=lambda item: spelling.sort_key(self._identifiers[item], is_joliet=self._tree.is_joliet),
        )
        dots = [self._stored(place) for place in self._dots.get(folder, ())]
        groups = [[dot] for dot in dots or (self._new(name, None, True) for name in (SELF, PARENT))]
        records = {item: self._records(item) for item in children}
        if self._is_read_by_a_ps2 and not self._a_ps2_finds_all(groups, records):
            children.sort(key=_by_need)
        groups += (records[item] for item in children)
        table, offsets = bytearray(), []
        for record in (record for group in groups for record in group):
            if len(table) % SECTOR + len(record) > SECTOR:
                table += bytes(-len(table) % SECTOR)
            offsets.append(len(table))
            table += record
        start = self._sectors.store(bytes(table), folder.old.extents[0] if folder.old else None)
        is_exact = self._tree.root.size % SECTOR  # as Sony's tools give a directory's size
        self._tables[folder] = start, len(table) if is_exact else align(len(table), SECTOR)
        places = [start + offsets[first] for first in accumulate(map(len, groups[:-1]), initial=0)]
        self._dots[folder] = places[:2]
        self._places.update(zip(children, places[2:], strict=True))

    def _a_ps2_finds_all(self, dots: list[list[bytes]], records: Mapping[Item, list[bytes]]) -> bool:
        size = sum(len(record) for group in (*dots, *records.values()) for record in group)
        return size <= SECTOR and console.are_told_apart(self._identifiers[item] for item in records)

    def _records(self, item: Item) -> list[bytes]:
        stored = self._identifiers[item]
        if item.old is None:
            return [self._new(stored, item.name, item.is_folder)]
        if stored == item.old.stored and item.name == item.old.name:
            return [self._stored(place) for place in item.old.places]
        return [self._renamed(place, stored, item.name) for place in item.old.places]

    def _stored(self, place: int) -> bytes:
        record = self._sectors.original.read(place, 255)
        return record[: max(record[0], NAME_AT + 1)]

    def _fields(self, place: int) -> list[bytes]:
        return [
            field for _, field in rock_ridge.fields(self._stored(place), place, self._sectors.original.read)
        ]

    def _new(self, stored: bytes, name: str | None, is_folder: bool) -> bytes:
        """Return a new record. It has the root's date and owner, so that every build is the same."""
        head = (
            bytes(DATE_AT) + self._model[DATE_AT:FLAGS_AT] + bytes([IS_FOLDER * is_folder, 0, 0]) + FIRST_DISC
        )
        if xa := bytearray(rock_ridge.xa_prefix(self._model)):
            xa[4] = xa[4] & ~XA_IS_FOLDER | XA_IS_FOLDER * is_folder
        fields = [rock_ridge.name_field(name)] if name and self._model_fields else []
        for field in self._model_fields:
            if field.startswith(rock_ridge.MODE):
                fields.append(rock_ridge.mode_field(field[:44], is_folder=is_folder))
            elif field.startswith(rock_ridge.TIMES):
                fields.append(field)
        return self._record(head, stored, bytes(xa), fields)

    def _renamed(self, place: int, stored: bytes, name: str) -> bytes:
        old, fields = self._stored(place), self._fields(place)
        if not fields and not self._model_fields:
            return self._record(old, stored, old[rock_ridge.tail_start(old) :], [])
        kept = [field for field in fields if not field.startswith(rock_ridge.NAME)]
        return self._record(old, stored, rock_ridge.xa_prefix(old), [rock_ridge.name_field(name), *kept])

    def _record(self, head: bytes, stored: bytes, tail: bytes, fields: list[bytes]) -> bytes:
        record = head[: NAME_AT - 1] + bytes([len(stored)]) + stored + bytes(1 - len(stored) % 2) + tail
        if fields:
            record += rock_ridge.packed(fields, MAX_RECORD - len(record), self._sectors.store)
        if len(record) > MAX_RECORD:
            raise PackError(
                f"the record of {self._decoded(stored)} would pass the limit of {MAX_RECORD} bytes"
            )
        record += bytes(len(record) % 2)
        return bytes([len(record)]) + record[1:]

    def _link_folders(self) -> Iterator[PathRow]:
        """Point every record of a folder at its table, a level at a time as a path table lists them."""
        max_levels = max(MAX_LEVELS, _levels(self._tree.root))
        for volume in self._tree.volumes:
            self._point(volume.at + ROOT_AT, self._root)
        queue = [(self._root, SELF, 1, 1)]
        for row, (folder, stored, parent_row, level) in enumerate(queue, 1):
            if level > max_levels or row > MAX_FOLDERS:
                raise PackError(
                    f"{folder.name} cannot be stored: ISO 9660 allows {MAX_FOLDERS} folders, "
                    f"in {MAX_LEVELS} levels with the root"
                )
            for place, target in zip(self._dots[folder], (folder, queue[parent_row - 1][0]), strict=False):
                self._point(place, target)
            for child in sorted(folder.children, key=self._identifiers.__getitem__):
                if _is(child, Role.RELOCATED):
                    self._link_relocated(child, folder)
                elif child.is_folder or _is(child, Role.STUB):
                    target = child if child.is_folder or not child.old else self._relocated[child.old.start]
                    self._point(self._places[child], target)
                    queue.append((target, self._identifiers[child], row, level + 1))
            yield PathRow(stored, self._tables[folder][0] // SECTOR, parent_row)

    def _point(self, place: int, folder: Item) -> None:
        start, size = self._tables[folder]
        self._sectors.write(place + EXTENT_AT, both_orders(start // SECTOR, size))
        if folder.is_changed:
            links = 2 + sum(child.is_folder or _is(child, Role.STUB) for child in folder.children)
            self._set_field(place, rock_ridge.MODE, 12, links)

    def _link_relocated(self, folder: Item, parent: Item) -> None:
        self._set_field(self._places[folder], rock_ridge.CHILD_LINK, 4, self._tables[folder][0] // SECTOR)
        for place in self._dots[folder][1:]:
            self._set_field(place, rock_ridge.PARENT_LINK, 4, self._tables[parent][0] // SECTOR)

    def _set_field(self, place: int, signature: bytes, at: int, value: int) -> None:
        record = self._sectors.read(place, 255)
        for start, field in list(
            rock_ridge.fields(record[: max(record[0], NAME_AT)], place, self._sectors.read)
        ):
            if field.startswith(signature) and len(field) >= at + 8:
                self._sectors.write(start + at, both_orders(value))

    def _write_path_tables(self, rows: list[PathRow]) -> None:
        starts = {}
        for volume in self._tree.volumes:
            for at, order, old in volume.path_tables():
                table = path_table(rows, order)
                if (old, order) not in starts:
                    root_row = path_table([PathRow(SELF, self._tree.root.start // SECTOR, 1)], order)
                    is_sound = self._sectors.original.read(old[0], len(root_row)) == root_row
                    starts[old, order] = self._sectors.store(table, old if is_sound else None)
                self._sectors.write(volume.at + at, (starts[old, order] // SECTOR).to_bytes(4, order))
                self._sectors.write(volume.at + PATH_TABLE_SIZE_AT, both_orders(len(table)))


def _by_need(item: Item) -> tuple[bool, bool, bool, int]:
    """Return a key that puts the game's own files first, where a PS2 finds them, although ISO 9660 sorts.

    Folders can go last, since the console finds those through the path table.
    """
    return item.is_folder, item.old is None, item.has_arrived, item.old.places[0] if item.old else 0


def _is(item: Item, role: Role) -> bool:
    return item.old is not None and item.old.role is role


def _levels(folder: Record) -> int:
    """Return how deep its folders nest. A mastering tool may have been told to pass the limit."""
    below = (child for child in folder.children or () if child.children is not None)
    return 1 + max((_levels(child) for child in below if child.role is not Role.RELOCATED), default=0)
