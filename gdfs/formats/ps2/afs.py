"""AFS, CRI's archive: an offset and a size for each entry, and perhaps a table of names."""

from operator import add
from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat
from gdfs.formats.base import Changes, Container, Context, Entry, Listing, Packed, check_count, timestamp
from gdfs.formats.godhand.fst import Fst
from gdfs.formats.layout import check_whole, common_alignment, little_words, shift

HEADER = Struct("<4xI")  # magic, number of entries
POINTER = Struct("<II")  # offset, size
NAME_RECORD = Struct("<32s6HI")  # name, date and time, and often the size again
SECTOR = 2048
FST_NAME = "GODHAND.FST"


class Afs(Container):
    label = "AFS"
    magic = (b"AFS\0",)
    opens_when_cut_off = True

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (self._count,) = data.unpack(HEADER)
        self._table_end = HEADER.size + POINTER.size * self._count
        check_count(self._count, self._table_end, data)
        table = data.words(HEADER.size, 2 * self._count)
        self._offsets, self._sizes = table[0::2], table[1::2]
        if not any(table):
            raise NotThisFormat("an AFS with no entries")
        self._first = min((at for at, size in self._pairs() if size), default=data.size)
        if self._first < self._table_end:
            raise Damaged(f"an entry starts at byte {self._first}, inside the table")
        if max(map(add, self._offsets, self._sizes)) <= data.size:
            self.claimed_bytes = sum(self._sizes)
        else:
            self.claimed_bytes = sum(max(0, min(size, data.size - at)) for at, size in self._pairs())

    def _pairs(self) -> "zip[tuple[int, int]]":
        return zip(self._offsets, self._sizes, strict=True)

    def _fst(self, context: Context) -> Fst | FormatError | OSError | None:
        """The table of paths that God Hand keeps beside its main archive."""
        try:
            table = context.sibling(FST_NAME) if context.name.lower() == "_data.afs" else None
            return Fst(table, self._count) if table else None
        except (FormatError, OSError) as error:
            return error

    def faults(self, context: Context) -> list[str]:
        if isinstance(fst := self._fst(context), Exception):
            return [f"its entries have no names, because {FST_NAME} is damaged: {fst}"]
        return []

    def _name_table(self) -> tuple[int, int, int] | None:
        """Where its pointer is, and where it starts and ends. Either place for the pointer may hold junk."""
        for pointer_at in self._table_end, self._first - POINTER.size:
            if not self._table_end <= pointer_at <= min(self._first, self.data.size) - POINTER.size:
                continue
            start, size = self.data.unpack(POINTER, pointer_at)
            end = start + size
            if (
                pointer_at + POINTER.size <= start
                and NAME_RECORD.size * self._count <= size
                and end <= self.data.size
                and self.data.slice(start, end).is_whole
                and not any(length and at < end and start < at + length for at, length in self._pairs())
            ):
                return pointer_at, start, end
        return None

    def entries(self, context: Context) -> Listing:
        table = self._name_table()
        records = self.data.read(table[1], NAME_RECORD.size * self._count) if table else b""
        entries = {}
        for slot, (at, size) in enumerate(self._pairs()):
            if not (at or size):
                continue
            data = self.data.slice_or_missing(at, at + size)
            if records:
                name, *date, _ = NAME_RECORD.unpack_from(records, NAME_RECORD.size * slot)
                entries[slot] = Entry(slot, names.decode(name), data, timestamp(date))
            else:
                entries[slot] = Entry(slot, "", data)
        fst = self._fst(context)
        return fst.arrange(entries) if isinstance(fst, Fst) else list(entries.values())

    def repack(self, changes: Changes, context: Context) -> Packed:
        """The game finds an entry by adding up sizes, so the later ones shift and no gap opens."""
        changes = {slot: new for slot, new in changes.items() if new.size or self._sizes[slot]}
        extents = self._extents(changes)
        table, table_slot = self._name_table(), self._count
        if table:
            extents[table_slot] = table[1:]
        check_whole(self.data, extents)
        alignment = common_alignment((at for at, size in self._pairs() if size), SECTOR)
        data, starts = shift(self.data, extents, changes, alignment)
        pointers = []
        for slot, (at, size) in enumerate(self._pairs()):
            pointers += [starts.get(slot, at), changes[slot].size if slot in changes else size]
        patches = {HEADER.size: little_words(pointers)}
        if table:
            patches[table[0]] = little_words([starts[table_slot]])
            for slot, new in changes.items():
                size_at = starts[table_slot] + NAME_RECORD.size * (slot + 1) - 4
                if data.words(size_at, 1)[0] == self._sizes[slot]:
                    patches[size_at] = little_words([new.size])
        return Packed(data.overwrite(patches))

    def _extents(self, changes: Changes) -> dict[int, tuple[int, int]]:
        extents = {}
        following = None  # where the next entry with any bytes starts
        for slot in reversed(range(self._count)):
            at, size = self._offsets[slot], self._sizes[slot]
            if size:
                extents[slot], following = (at, at + size), at
            elif slot in changes:  # an empty entry's offset may be anything, so go by the order
                at = following or self._end_of_entries()
                extents[slot] = at, at
            elif self._first <= at <= self.data.size:
                extents[slot] = at, at
        return extents

    def _end_of_entries(self) -> int:
        table = self._name_table()
        end = max((at + size for at, size in self._pairs() if size), default=self._table_end + POINTER.size)
        return min(end + -end % SECTOR, table[1] if table and table[1] >= end else self.data.size)

    def consequences(self, new: Blob, context: Context) -> Packed:
        try:
            new_sizes = Afs(new)._sizes
        except FormatError:
            return Packed(new)
        pairs = enumerate(zip(self._sizes, new_sizes, strict=False))
        resized = {slot: size for slot, (old, size) in pairs if size != old}
        if resized and isinstance(fst := self._fst(context), Fst):
            return Packed(new, siblings={FST_NAME: fst.with_sizes(resized)})
        return Packed(new)
