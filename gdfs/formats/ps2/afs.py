"""AFS, CRI's archive: an offset and a size for each entry, and perhaps a table of names."""

from collections.abc import Hashable, Mapping, Set
from itertools import chain, compress, count, repeat
from operator import add, ne
from struct import Struct

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, PackError
from gdfs.formats.base import NEW, Changes, Container, Context, Deriver, Entry, Listing, Packed, check_count
from gdfs.formats.godhand.fst import MAX_SIZE, Fst
from gdfs.formats.layout import (
    Shifted,
    Shifter,
    align,
    check_offset,
    check_whole,
    common_alignment,
    little_words,
)
from gdfs.formats.listings import Shape, encoded_name, reopened
from gdfs.formats.ps2.afs_names import MAX_NAME, RECORD, NameTable

HEADER = Struct("<4xI")  # magic, number of entries
POINTER = Struct("<II")  # offset, size
SECTOR = 2048
FST_NAME = "GODHAND.FST"
FIRST_IS_NULL = (
    "its first entry is now null, and a game may look there for where its data starts; "
    "if it hangs, revert that"
)


class Afs(Container):
    label = "AFS"
    magic = (b"AFS\0",)
    opens_when_cut_off = True
    _shifter: tuple[set[int], Shifter] | None = None  # for when these empty entries are filled
    _last_fst: tuple[Hashable, Fst] | None = None

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (self._count,) = data.unpack(HEADER)
        self._table_end = HEADER.size + POINTER.size * self._count
        check_count(self._count, self._table_end, data)
        table = data.words(HEADER.size, 2 * self._count)
        self._offsets, self._sizes = table[0::2], table[1::2]
        if not any(table):
            raise NotThisFormat("an AFS with no entries")
        self._first = min(compress(self._offsets, self._sizes), default=data.size)
        if self._first < self._table_end:
            raise Damaged(f"an entry starts at byte {self._first}, inside the table")
        if max(map(add, self._offsets, self._sizes)) <= data.size:
            self.claimed_bytes = sum(self._sizes)
        else:
            self.claimed_bytes = sum(max(0, min(size, data.size - at)) for at, size in self._pairs())

    def _pairs(self) -> "zip[tuple[int, int]]":
        return zip(self._offsets, self._sizes, strict=True)

    def _fst(self, context: Context) -> Fst | FormatError | OSError | None:
        """Return the GODHAND.FST that names this archive, or why it cannot be read, or None for none."""
        try:
            table = context.read(FST_NAME) if context.name.lower() == "_data.afs" else None
            if table and not (self._last_fst and self._last_fst[0] == table.identity):
                self._last_fst = table.identity, Fst(table, self._count)
            return self._last_fst[1] if table and self._last_fst else None
        except (FormatError, OSError) as error:
            return error

    def faults(self, context: Context) -> list[str]:
        if isinstance(fst := self._fst(context), Exception):
            return [f"its entries have no names, because {FST_NAME} is damaged: {fst}"]
        return []

    def _name_table(self) -> NameTable | None:
        """Return the table of names, if any. Its pointer has two possible places, and each may hold junk."""
        for pointer_at in self._table_end, self._first - POINTER.size:
            if not self._table_end <= pointer_at <= min(self._first, self.data.size) - POINTER.size:
                continue
            start, size = self.data.unpack(POINTER, pointer_at)
            end = start + size
            if (
                pointer_at + POINTER.size <= start
                and RECORD.size * self._count <= size
                and end <= self.data.size
                and self.data.slice(start, end).is_whole
                and not any(length and at < end and start < at + length for at, length in self._pairs())
            ):
                return NameTable(pointer_at, start, self.data.slice(start, end))
        return None

    def entries(self, context: Context) -> Listing:
        table = self._name_table()
        labels = table.names_and_times(self._count) if table else repeat(("", None))
        entries = {
            slot: Entry(slot, name, self.data.slice_or_missing(at, at + size), mtime)
            for slot, (at, size), (name, mtime) in zip(count(), self._pairs(), labels)
            if at or size
        }
        fst = self._fst(context)
        return fst.arrange(entries) if isinstance(fst, Fst) else list(entries.values())

    def repack(self, changes: Changes, context: Context) -> Packed:
        changes = {slot: new for slot, new in changes.items() if new.size or self._sizes[slot]}
        if table := self._name_table():
            resized = [(slot, self._sizes[slot], new.size) for slot, new in changes.items()]
            changes[self._count] = table.with_sizes(resized)
        shifted, offsets, sizes = self._shifted(changes, table)
        patches = {HEADER.size: _pointers(offsets, sizes)}
        if table:
            patches[table.pointer_at] = little_words([shifted.starts[self._count]])
        return Packed(shifted.patched(patches))

    def _shifted(self, changes: Changes, table: NameTable | None) -> tuple[Shifted, list[int], list[int]]:
        """Return the archive with these changes, and its entries' new offsets and sizes.

        The game finds an entry by adding up sizes, so the later ones shift and no gap opens. The name table
        has the slot after the last.
        """
        filled = {slot for slot in changes if slot < self._count and not self._sizes[slot]}
        if not (kept := self._shifter) or kept[0] != filled:
            extents = self._extents(changes, table)
            if table:
                extents[self._count] = table.start, table.end
            check_whole(self.data, extents)
            kept = self._shifter = filled, Shifter(self.data, extents, self._alignment())
        shifted, sizes = kept[1].shift(changes), [*self._sizes, 0]
        for slot, new in changes.items():
            sizes[slot] = new.size
        return shifted, list(map(shifted.starts.get, range(self._count), self._offsets)), sizes[:-1]

    def _alignment(self) -> int:
        return common_alignment(compress(self._offsets, self._sizes), SECTOR)

    def _extents(self, changes: Changes, table: NameTable | None) -> dict[int, tuple[int, int]]:
        extents = {}
        following = self._end_of_entries(table)  # where the next entry with any bytes starts
        for slot in reversed(range(self._count)):
            at, size = self._offsets[slot], self._sizes[slot]
            if size:
                extents[slot], following = (at, at + size), at
            elif slot in changes:  # an empty entry's offset may be anything, so go by the order
                extents[slot] = following, following
            elif self._first <= at <= self.data.size:
                extents[slot] = at, at
        return extents

    def _end_of_entries(self, table: NameTable | None) -> int:
        ends = compress(map(add, self._offsets, self._sizes), self._sizes)
        end = max(ends, default=self._table_end + POINTER.size)
        return min(align(end, SECTOR), table.start if table and table.start >= end else self.data.size)

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        """Keep each index, which the game goes by: a new entry goes last, and a deleted one is null."""
        before, after = Shape.of(self.entries(context)), Shape.of(wanted)
        if after == before:
            return Packed(self.data)
        fst, table = self._fst(context), self._name_table()
        if isinstance(fst, Exception):
            raise PackError(f"its paths cannot change, because {FST_NAME} is damaged: {fst}")
        if after.folders and not fst:
            raise PackError(f"an AFS has no folders, but for those that {FST_NAME} gives _DATA.AFS")
        named = {
            slot: name
            for slot, (_, name) in after.files.items()
            if slot >= NEW or name != before.files[slot].name
        }
        added = sorted(slot for slot in named if slot >= NEW) if fst or table else self._by_number(named)
        indexes = {slot: slot for slot in after.files} | dict(zip(added, count(self._count)))
        deleted = before.files.keys() - after.files.keys()
        changes = {slot: EMPTY for slot in deleted if self._sizes[slot]}
        if table:  # beside an FST nothing shows it, so a long name can be cut
            stored = {
                indexes[slot]: encoded_name(name)[:MAX_NAME] if fst else encoded_name(name, MAX_NAME)
                for slot, name in named.items()
            }
            changes[self._count] = table.reshaped(self._count, len(added), stored, deleted)
        archive = reopened(Afs, self._with_slots(changes, table, len(added), deleted))
        warnings = [FIRST_IS_NULL] if 0 in deleted else []
        if not fst:
            return Packed(archive.data, warnings)
        paths = fst.reshaped(before, wanted, indexes, archive._sizes)
        reopened(lambda data: Fst(data, archive._count), paths)
        return Packed(archive.data, warnings, {FST_NAME: paths})

    def _by_number(self, named: Mapping[int, str]) -> list[int]:
        """Return the new entries' slots in order. With no stored names, each must be named for its index."""
        if any(slot < NEW for slot in named):
            raise PackError("this AFS stores no names, so its entries cannot be renamed")
        slots = {name.lower(): slot for slot, name in named.items()}
        numbered = [f"{self._count + n:04}.bin" for n in range(len(named))]
        if slots.keys() != set(numbered):
            raise PackError(f"this AFS stores no names, so new entries are numbered on from {numbered[0]}")
        return [slots[name] for name in numbered]

    def _with_slots(self, changes: Changes, table: NameTable | None, added: int, deleted: Set[int]) -> Blob:
        shifted, offsets, sizes = self._shifted(changes, table)
        body_at = min(self._first, table.start if table else self._first)
        end = align(max(compress(map(add, offsets, sizes), sizes), default=body_at), self._alignment())
        end = min(end, shifted.starts[self._count] if table and table.start > body_at else shifted.size)
        offsets = [0 if slot in deleted else at for slot, at in enumerate(offsets)] + [end] * added
        sizes += [0] * added

        table_end = self._table_end + POINTER.size * added
        growth = align(max(0, table_end + POINTER.size - body_at), self._alignment()) if added else 0
        check_offset(shifted.size + growth)
        offsets = [at + growth if body_at <= at <= shifted.size else at for at in offsets]
        patches = {4: little_words([len(offsets)]) + _pointers(offsets, sizes)}
        data = shifted.patched({table.pointer_at: bytes(POINTER.size)} if table else {})
        if table:
            was_before_first = table.pointer_at > self._table_end
            is_first_in_place = body_at + growth in compress(offsets, sizes)
            pointer_at = (
                body_at + growth - POINTER.size if was_before_first and is_first_in_place else table_end
            )
            patches[pointer_at] = POINTER.pack(
                shifted.starts[self._count] + growth, changes[self._count].size
            )
        return Blob.join([data.slice(0, body_at), Blob.zeros(growth), data.slice(body_at)]).overwrite(patches)

    def derived(self, context: Context) -> Mapping[str, Deriver]:
        return {FST_NAME: self._with_new_sizes} if isinstance(self._fst(context), Fst) else {}

    def _with_new_sizes(self, new: Blob, table: Blob) -> Packed:
        """Return the FST with the sizes of the entries that have changed in the archive `new`."""
        try:
            sizes = Afs(new)._sizes
            known = self._last_fst
            fst = known[1] if known and known[0] == table.identity else Fst(table, len(sizes))
        except FormatError:
            return Packed(table)
        resized = dict(compress(enumerate(sizes), map(ne, chain(self._sizes, repeat(0)), sizes)))
        warnings = [
            f"entry {slot} is over {MAX_SIZE:,} bytes, so it keeps its old size here"
            for slot, size in resized.items()
            if size > MAX_SIZE and max(self._sizes[slot : slot + 1], default=0) <= MAX_SIZE
        ]
        return Packed(fst.with_sizes(resized), warnings)


def _pointers(offsets: list[int], sizes: list[int]) -> bytes:
    words = [0] * (2 * len(offsets))
    words[0::2], words[1::2] = offsets, sizes
    return little_words(words)
