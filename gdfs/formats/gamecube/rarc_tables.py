"""A RARC's tables of nodes, members and names, and writing them anew for another shape."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import NEW, Branch, Entry, Listing, check_count
from gdfs.formats.layout import align
from gdfs.formats.listings import Shape, encoded_name, name_at

INFO_AT = 0x20  # all offsets count from here
# Count or size, and offset, of the nodes, the members and the names; the next id; whether ids are indexes.
INFO = Struct(">6IHB5x")
NODE = Struct(">4sIHHI")
MEMBER = Struct(">HHIII4x")

FILE, FOLDER, COMPRESSED, MAIN_RAM, ARAM, YAZ0 = 0x01, 0x02, 0x04, 0x10, 0x20, 0x80
NO_ID, NO_NODE = 0xFFFF, 0xFFFFFFFF
DOTS = b".", b".."
# An empty file that holds a deleted one's index. The game seeks names in lower case, so it passes over this.
_PLACEHOLDER = re.compile(rb"DELETED[0-9]+")


class Node(NamedTuple):
    """A folder's record."""

    kind: bytes  # picks the game's loader for its files
    name_at: int
    hashed: int
    length: int
    first: int


class Member(NamedTuple):
    number: int  # its id
    hashed: int
    flags_and_name: int
    offset: int  # in the data; for a folder, its node
    size: int

    @property
    def flags(self) -> int:
        return self.flags_and_name >> 24


class Tables:
    def __init__(self, data: Blob) -> None:
        nodes, nodes_at, members, members_at, names_size, names_at, self.next_id, self.ids_are_indexes = (
            data.unpack(INFO, INFO_AT)
        )
        self.members_at: int = INFO_AT + members_at
        self.nodes = list(map(Node._make, _rows(data, NODE, INFO_AT + nodes_at, nodes)))
        self.members = list(map(Member._make, _rows(data, MEMBER, self.members_at, members)))
        self.names = data.slice(INFO_AT + names_at).read(0, min(names_size, 1 << 24))

    def name_of(self, slot: int) -> bytes:
        return name_at(self.names, self.members[slot].flags_and_name & 0xFFFFFF)

    def is_dots(self, slot: int) -> bool:
        return bool(self.members[slot].flags & FOLDER) and self.name_of(slot) in DOTS

    def is_placeholder(self, slot: int) -> bool:
        member = self.members[slot]
        return not (member.size or member.flags & FOLDER) and bool(_PLACEHOLDER.fullmatch(self.name_of(slot)))


def _rows(data: Blob, layout: Struct, at: int, length: int) -> Iterator[tuple[int, ...]]:
    check_count(length, at + layout.size * length, data)
    return layout.iter_unpack(data.read(at, layout.size * length))


class _Row(NamedTuple):
    """A member, before it has its index. Its `flags_and_name` has the flags alone."""

    slot: int
    name: bytes
    member: Member
    leads_to: _Folder | None = None
    is_placeholder: bool = False

    @property
    def is_file(self) -> bool:
        return not (self.member.flags & FOLDER or self.is_placeholder)


@dataclass
class _Folder:
    old_index: int  # NEW for a new one
    name: bytes
    node: Node
    rows: list[_Row] = field(default_factory=list)
    index: int = 0


class NewTables:
    """The tables for the files and folders of `wanted`. What stays keeps its order, id and data offset.

    With `keeps_indexes`, a file that goes leaves a placeholder, and one that comes takes the place of its
    folder's `.` or `..`, which the game never reads. Past two, later files shift all the same.
    """

    def __init__(self, old: Tables, before: Shape, wanted: Listing, *, keeps_indexes: bool) -> None:
        self._old, self._before, self._keeps_indexes = old, before, keeps_indexes
        self._last_file = max(before.files, default=0)
        root = _Folder(0, name_at(old.names, old.nodes[0].name_at), old.nodes[0])
        self._folders = [root]
        self._fill(root, None, wanted, None)
        self._folders.sort(key=lambda folder: folder.old_index)
        self._rows: list[_Row] = []
        for folder in sorted(self._folders, key=lambda folder: folder.node.first):
            folder.node = folder.node._replace(length=len(folder.rows), first=len(self._rows))
            self._rows += folder.rows
        for index, folder in enumerate(self._folders):
            folder.index = index
        if len(self._rows) > NO_ID:
            raise PackError(
                f"it would have {len(self._rows)} files and folder links, and the limit is {NO_ID}"
            )
        self._indexes = {row.slot: n for n, row in enumerate(self._rows) if row.is_file}

    def _fill(self, folder: _Folder, slot: int | None, items: Listing, parent: _Folder | None) -> None:
        stayed: list[_Row] = []
        files: list[_Row] = []
        folders: list[_Row] = []
        for item in items:
            row = self._row(item)
            if isinstance(item, Branch):
                inner = self._folder(item, row)
                self._folders.append(inner)
                self._fill(inner, item.slot, item.children, folder)
                row = row._replace(leads_to=inner)
            (stayed if self._before.has_in(slot, item) else folders if row.leads_to else files).append(row)
        stayed += [*self._dots(folder, parent), *self._placeholders(folder, {row.slot for row in stayed})]
        rows = folder.rows = sorted(stayed, key=lambda row: row.slot)
        # The game takes a folder's files to come first, with no gap.
        at = max((n + 1 for n, row in enumerate(rows) if not row.member.flags & FOLDER), default=0)
        rows[at:at] = files
        at = max((n + 1 for n, row in enumerate(rows) if row.name not in DOTS), default=0)
        rows[at:at] = folders
        if self._keeps_indexes and folder.node.first + folder.node.length <= self._last_file:
            dots = [row for row in rows if row.name in DOTS]
            excess = len(rows) - folder.node.length
            for row in dots[:excess] if 0 < excess <= len(dots) else ():
                rows.remove(row)

    def _placeholders(self, folder: _Folder, stayed: Collection[int]) -> Iterator[_Row]:
        for slot in range(folder.node.first, folder.node.first + folder.node.length):
            member = self._old.members[slot]
            if slot in stayed or member.flags & FOLDER:
                continue
            if self._keeps_indexes or self._old.is_placeholder(slot):
                name = b"DELETED%d" % slot
                number = NO_ID if member.size else member.number  # one that has only moved keeps its id
                flags = member.flags & ~(COMPRESSED | YAZ0)
                yield _Row(
                    slot, name, Member(number, name_hash(name), flags << 24, 0, 0), is_placeholder=True
                )

    def _row(self, item: Entry | Branch) -> _Row:
        if self._before.has_name_of(item):
            return self._old_row(item.slot)
        name = encoded_name(item.name, encoding="ascii").lower()  # the game finds no other
        if item.slot < NEW:
            member = self._old_row(item.slot).member._replace(hashed=name_hash(name))
        elif isinstance(item, Branch):
            member = _link(name)
        else:
            flags = FILE | (ARAM if name.endswith(b".rel") else MAIN_RAM)
            member = Member(NO_ID, name_hash(name), flags << 24, 0, 0)
        return _Row(item.slot, name, member)

    def _old_row(self, slot: int) -> _Row:
        member = self._old.members[slot]
        return _Row(slot, self._old.name_of(slot), member._replace(flags_and_name=member.flags << 24))

    def _folder(self, branch: Branch, row: _Row) -> _Folder:
        named = Node(row.name.upper().ljust(4)[:4], 0, row.member.hashed, 0, NEW)
        if branch.slot >= NEW:
            return _Folder(NEW, row.name, named)
        node = self._old.nodes[row.member.offset]
        if row.name == self._old.name_of(branch.slot):
            return _Folder(row.member.offset, name_at(self._old.names, node.name_at), node)
        return _Folder(row.member.offset, row.name, named._replace(length=node.length, first=node.first))

    def _dots(self, folder: _Folder, parent: _Folder | None) -> list[_Row]:
        if folder.old_index == NEW:
            rows = [_Row(NEW, name, _link(name)) for name in DOTS]
        else:
            slots = range(folder.node.first, folder.node.first + folder.node.length)
            rows = [self._old_row(slot) for slot in slots if self._old.is_dots(slot)]
        return [row._replace(leads_to=folder if row.name == b"." else parent) for row in rows]

    def _new_ids(self) -> tuple[dict[int, int], int, bool]:
        """Return the added files' ids by slot, the next free id, and whether ids are still indexes."""
        old, added = self._old, sorted(slot for slot in self._indexes if slot >= NEW)
        kept = {index: old.members[slot].number for slot, index in self._indexes.items() if slot < NEW}
        if old.ids_are_indexes and all(index == number for index, number in kept.items()):
            return {slot: self._indexes[slot] for slot in added}, len(self._rows), True
        first = max([old.next_id, *(member.number + 1 for member in old.members if member.number != NO_ID)])
        if first + len(added) > NO_ID:
            raise PackError(f"it has no id left for a new file: they end at {NO_ID - 1}")
        return dict(zip(added, count(first))), first + len(added), False

    def packed(self) -> bytes:
        """Return the bytes from the info block up to the data."""
        ids, next_id, ids_are_indexes = self._new_ids()
        strings = bytearray()
        offsets = {}
        for name in [*DOTS, *(item.name for item in self._folders), *(row.name for row in self._rows)]:
            if name not in offsets:
                offsets[name] = len(strings)
                strings += name + b"\0"
        if len(strings) > 1 << 24:
            raise PackError("its names would take more than the 16 MiB that the format holds")
        nodes = b"".join(NODE.pack(*f.node._replace(name_at=offsets[f.name])) for f in self._folders)
        members = bytearray()
        for slot, name, (number, hashed, flags, offset, size), leads_to, _ in self._rows:
            if flags >> 24 & FOLDER:
                offset = leads_to.index if leads_to else NO_NODE
            else:
                number = ids.get(slot, number)
            members += MEMBER.pack(number, hashed, flags | offsets[name], offset, size)
        tables = [bytes(table).ljust(align(len(table), 32), b"\0") for table in (nodes, members, strings)]
        members_at = INFO.size + len(tables[0])
        places = INFO.size, len(self._rows), members_at, len(tables[2]), members_at + len(tables[1])
        return b"".join([INFO.pack(len(self._folders), *places, next_id, ids_are_indexes), *tables])


def _link(name: bytes) -> Member:
    return Member(NO_ID, name_hash(name), FOLDER << 24, 0, NODE.size)


def name_hash(name: bytes) -> int:
    hashed = 0
    for byte in name:
        hashed = (3 * hashed + byte) & 0xFFFF
    return hashed
