"""RARC (.arc): folders and members, which the game fetches by index and by id."""

from struct import Struct

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Branch, Changes, Container, Context, Entry, Listing, Packed, check_depth
from gdfs.formats.gamecube.rarc_tables import (
    ARAM,
    COMPRESSED,
    FOLDER,
    MAIN_RAM,
    MEMBER,
    YAZ0,
    NewTables,
    Tables,
)
from gdfs.formats.layout import big_words, shift
from gdfs.formats.listings import Shape, reopened

# File size, offset and length of the data, and the lengths of its main-RAM and ARAM parts.
HEADER = Struct(">4xI4xIIII4x")
COMPRESSION_FLAGS = {b"Yaz0": COMPRESSED | YAZ0, b"Yay0": COMPRESSED}
OBJECT_FOLDER = "object"  # Wind Waker fetches the files of its archives by index


class Rarc(Container):
    label = "RARC"
    magic = (b"RARC",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._data_at = HEADER.size + data.unpack(HEADER)[1]
        self._tables = Tables(data)
        self._members = self._tables.members
        self._extents: dict[int, tuple[int, int]] = {}
        self._seen: set[int] = set()
        self._root = self._read_folder(0, depth=0)
        if not self._root:
            raise NotThisFormat("a RARC with no entries")
        if not self._member_at(len(self._members)) <= self._data_at <= data.size:
            raise Damaged(f"its data starts at byte {self._data_at}, inside its tables or past its end")
        self.claimed_bytes = sum(end - start for start, end in self._extents.values())

    def _member_at(self, slot: int) -> int:
        return self._tables.members_at + MEMBER.size * slot

    def _read_folder(self, node: int, depth: int) -> Listing:
        nodes = self._tables.nodes
        if node >= len(nodes) or nodes[node].first + nodes[node].length > len(self._members):
            raise Damaged(f"folder {node} lies outside its tables")
        slots = range(nodes[node].first, nodes[node].first + nodes[node].length)
        if not self._seen.isdisjoint(slots):
            raise Damaged("its folder table loops")
        self._seen.update(slots)
        check_depth(depth)
        items: list[Entry | Branch] = []
        for slot in slots:
            _, _, flags_and_name, offset, size = self._members[slot]
            name = names.decode(self._tables.name_of(slot))
            if self._tables.is_placeholder(slot):
                continue
            if not flags_and_name >> 24 & FOLDER:
                start = self._data_at + offset if size else min(self._data_at + offset, self.data.size)
                if start + size > self.data.size:
                    raise Damaged(
                        f"{name} ends at byte {start + size}, but it is cut off at {self.data.size}"
                    )
                self._extents[slot] = start, start + size
                items.append(Entry(slot, name, self.data.slice(start, start + size)))
            elif name not in (".", ".."):
                items.append(Branch(slot, name, self._read_folder(offset, depth + 1)))
        return items

    def entries(self, context: Context) -> Listing:
        return self._root

    def repack(self, changes: Changes, context: Context) -> Packed:
        changes = {slot: new for slot, new in changes.items() if new.size or self._members[slot].size}
        file_size, _, data_size, main_size, aram_size = self.data.unpack(HEADER)
        ends = [min(self._data_at + size, self.data.size) for size in (0, main_size, main_size + aram_size)]
        # The data is in three parts. Empty marks at their borders show how far each has shifted.
        stride = len(self._members) + 1
        keys = {slot: self._part(slot) * stride + slot for slot in self._extents}
        marks = [stride - 1, 2 * stride - 1]
        extents = {mark: (end, end) for mark, end in zip(marks, ends[1:], strict=True)}
        for slot, (start, end) in self._extents.items():
            if start == end and slot in changes:  # an empty member's offset may be anything
                start = end = [*ends[1:], self.data.size][self._part(slot)]
            extents[keys[slot]] = start, end
        data, starts = shift(self.data, extents, {keys[slot]: new for slot, new in changes.items()}, 32)

        growth = data.size - self.data.size
        main_growth, both_growth = (starts[mark] - extents[mark][0] for mark in marks)
        lengths = data_size + growth, main_size + main_growth, aram_size + both_growth - main_growth
        patches = {4: big_words([(file_size + growth) % 2**32]), 16: big_words(n % 2**32 for n in lengths)}
        for slot, key in keys.items():
            _, _, flags_and_name, offset, size = self._members[slot]
            if slot in changes:
                flags_and_name, size = self._with_compression_flags(slot, changes[slot]), changes[slot].size
            if slot in changes or starts[key] != extents[key][0]:
                offset = starts[key] - self._data_at
                patches[self._member_at(slot) + 4] = big_words([flags_and_name, offset, size])
        return Packed(data.overwrite(patches))

    def _part(self, slot: int) -> int:
        flags = self._members[slot].flags
        return 0 if flags & MAIN_RAM else 1 if flags & ARAM else 2

    def _with_compression_flags(self, slot: int, new: Blob) -> int:
        old = self.data.slice(*self._extents[slot])
        before, after = (COMPRESSION_FLAGS.get(data.read(0, 4), 0) for data in (old, new))
        word = self._members[slot].flags_and_name
        return word if before == after else word & ~((COMPRESSED | YAZ0) << 24) | after << 24

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        before, after = Shape.of(self._root), Shape.of(wanted)
        if after == before:
            return Packed(self.data)
        if len(self._seen) < len(self._members):
            raise PackError("it has members that are in no folder, which a new table would lose")
        deleted = dict.fromkeys(before.files.keys() - after.files.keys(), EMPTY)
        emptied = reopened(Rarc, self.repack(deleted, context).data)
        keeps_indexes = context.folder_name.lower() == OBJECT_FOLDER
        tables = NewTables(emptied._tables, before, wanted, keeps_indexes=keeps_indexes)
        head, body = tables.packed(), emptied.data.slice(emptied._data_at)
        size = HEADER.size + len(head) + body.size
        header = emptied.data.slice(0, HEADER.size).overwrite(
            {4: big_words([size]), 12: big_words([len(head)])}
        )
        return Packed(reopened(Rarc, Blob.join([header, Blob.of(head), body])).data)
