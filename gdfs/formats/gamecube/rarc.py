"""RARC (.arc): folders and members, which the game fetches by index and by id."""

from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import (
    Branch,
    Changes,
    Container,
    Context,
    Entry,
    Listing,
    Packed,
    check_count,
    check_depth,
)
from gdfs.formats.layout import big_words, shift

# File size, offset and length of the data, and the lengths of its main-RAM and ARAM parts.
HEADER = Struct(">4xI4xIIII4x")
INFO = Struct(">6I")  # count or size, and offset, of the nodes, the members and the names
NODE = Struct(">10xHI")  # number of members, index of the first
MEMBER = Struct(">4xIII4x")  # flags and name offset; offset in the data, or a folder's node; size

FOLDER, COMPRESSED, MAIN_RAM, ARAM, YAZ0 = 0x02, 0x04, 0x10, 0x20, 0x80
COMPRESSION_FLAGS = {b"Yaz0": COMPRESSED | YAZ0, b"Yay0": COMPRESSED}


class Rarc(Container):
    label = "RARC"
    magic = (b"RARC",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        _, data_at, *_ = data.unpack(HEADER)
        node_count, nodes_at, count, members_at, names_size, names_at = data.unpack(INFO, HEADER.size)
        self._data_at, self._members_at = HEADER.size + data_at, HEADER.size + members_at
        self._nodes = self._read_table(NODE, HEADER.size + nodes_at, node_count)
        self._members = self._read_table(MEMBER, self._members_at, count)
        self._names = data.slice(HEADER.size + names_at).read(0, min(names_size, 1 << 24))
        self._extents: dict[int, tuple[int, int]] = {}
        self._seen: set[int] = set()
        self._root = self._read_folder(0, depth=0)
        if not self._root:
            raise NotThisFormat("a RARC with no entries")
        tables_end = self._members_at + MEMBER.size * count
        if not tables_end <= self._data_at <= data.size:
            raise Damaged(f"its data starts at byte {self._data_at}, inside its tables or past its end")
        self.claimed_bytes = sum(end - start for start, end in self._extents.values())

    def _read_table(self, layout: Struct, at: int, count: int) -> list[tuple[int, ...]]:
        check_count(count, at + layout.size * count, self.data)
        return list(layout.iter_unpack(self.data.read(at, layout.size * count)))

    def _read_folder(self, node: int, depth: int) -> Listing:
        if node >= len(self._nodes) or sum(self._nodes[node]) > len(self._members):
            raise Damaged(f"folder {node} lies outside its tables")
        count, first = self._nodes[node]
        slots = range(first, first + count)
        if not self._seen.isdisjoint(slots):
            raise Damaged("its folder table loops")
        self._seen.update(slots)
        check_depth(depth)
        items: list[Entry | Branch] = []
        for slot in slots:
            flags_and_name, offset, size = self._members[slot]
            flags, name_at = divmod(flags_and_name, 1 << 24)
            name = names.decode(self._names[name_at : name_at + 256])
            if not flags & FOLDER:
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
        changes = {slot: new for slot, new in changes.items() if new.size or self._members[slot][2]}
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
            flags_and_name, offset, size = self._members[slot]
            if slot in changes:
                flags_and_name, size = self._with_compression_flags(slot, changes[slot]), changes[slot].size
            if slot in changes or starts[key] != extents[key][0]:
                offset = starts[key] - self._data_at
                patches[self._members_at + MEMBER.size * slot + 4] = big_words([flags_and_name, offset, size])
        return Packed(data.overwrite(patches))

    def _part(self, slot: int) -> int:
        flags = self._members[slot][0] >> 24
        return 0 if flags & MAIN_RAM else 1 if flags & ARAM else 2

    def _with_compression_flags(self, slot: int, new: Blob) -> int:
        old = self.data.slice(*self._extents[slot])
        before, after = (COMPRESSION_FLAGS.get(data.read(0, 4), 0) for data in (old, new))
        word = self._members[slot][0]
        return word if before == after else word & ~((COMPRESSED | YAZ0) << 24) | after << 24
