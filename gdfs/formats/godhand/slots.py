"""A table of offsets with no sizes, where 0 is an empty slot. God Hand builds everything from these."""

from __future__ import annotations

import re
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import accumulate, repeat

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import NEW, Branch, Changes, Container, Context, Entry, Listing, Packed
from gdfs.formats.layout import (
    Shifter,
    align,
    check_offset,
    common_alignment,
    little_words,
    split_at,
    unsized_alignment,
)
from gdfs.formats.listings import Shape, reopened

_NUMBERED = re.compile(r"([0-9]{3}|[1-9][0-9]{3,5})\.([a-z0-9_]+)")
TABLE_STEP = 64  # a table that outgrows its place moves the entries by a multiple of this


class SlotTable(Container):
    has_safe_names = True

    offsets: array[int]
    offsets_at: int
    table_end: int
    base = 0  # where the offsets count from

    @abstractmethod
    def entry_name(self, slot: int) -> str: ...

    def check_offsets(self) -> None:
        if not any(self.offsets):
            raise NotThisFormat(f"{self.label} with no entries")
        first, last = self.first_start(), self.base + max(self.offsets)
        if first < self.table_end:
            raise Damaged(f"an entry starts at byte {first}, inside the table")
        if last > self.data.size:
            raise Damaged(f"an entry starts at byte {last}, but it is cut off at {self.data.size}")

    def first_start(self) -> int:
        return self.base + min(filter(None, self.offsets))

    def extents(self) -> dict[int, tuple[int, int]]:
        base = self.base
        return split_at([(base + at, slot) for slot, at in enumerate(self.offsets) if at], self.data.size)

    def entries(self, context: Context) -> list[Entry]:
        name, part = self.entry_name, self.data.slice
        return [Entry(slot, name(slot), part(*extent)) for slot, extent in sorted(self.extents().items())]

    def repack(self, changes: Changes, context: Context) -> Packed:
        shifter, were_empty = _prepared(self)
        shifted = shifter.shift(changes)
        empty = (were_empty - changes.keys()) | {slot for slot, new in changes.items() if not new.size}
        offsets = self._offsets_of(shifted.starts, empty, shifted.size, len(self.offsets))
        return Packed(shifted.patched({self.offsets_at: little_words(offsets)}))

    def _offsets_of(self, starts: dict[int, int], empty: Set[int], end: int, count: int) -> list[int]:
        if empty:  # such an entry would take the bytes of an earlier slot that starts where it does
            owners = {start: slot for slot, start in starts.items() if slot not in empty}
            starts = starts | {slot: end for slot in empty if owners.get(starts[slot], slot) < slot}
        base = self.base
        return [start - base for start in map(starts.get, range(count), repeat(base))]

    def padding_multiple(self) -> int:
        return self._padding_multiple

    @cached_property
    def _padding_multiple(self) -> int:
        return unsized_alignment(self.extents(), self._largest_alignment())

    def _largest_alignment(self) -> int:
        """Return the most that entries are aligned to: 64 as in retail files, or the table's padding."""
        first = self.first_start()
        return max(64, common_alignment([first], 2048)) if first - self.table_end >= 64 else 64


@lru_cache(maxsize=256)  # a large mod may have more, but saves come to a few tables in a row
def _prepared(table: SlotTable) -> tuple[Shifter, set[int]]:
    """Return a shifter for the table's entries, and the slots of those that are empty."""
    extents = table.extents()
    empty = {slot for slot, (start, end) in extents.items() if start == end}
    return Shifter(table.data, extents, table.padding_multiple(), table.first_start()), empty


class OpenSlotTable(SlotTable):
    """A table whose entries can be added, deleted and renamed. Each entry's name gives its slot."""

    @abstractmethod
    def may_name(self, slot: int, name: str) -> bool:
        """Return whether a new entry in `slot` can have this name."""

    @abstractmethod
    def naming_rule(self) -> str:
        """Return the rule for names, as a message for a user who broke it."""

    @abstractmethod
    def table_patches(self, offsets: Sequence[int], arrivals: Mapping[int, Entry]) -> dict[int, bytes]:
        """Return the table and its count, by offset. `arrivals` are new to their slots, or renamed."""

    def vacancies(self, names: Iterable[str]) -> dict[str, int]:
        """Return the names that ask for an empty slot, or for the next past the end, with their slots."""
        asked = {name: int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))}
        asked = {name: slot for name, slot in asked.items() if self.may_name(slot, name)}
        slots, end = set(asked.values()), len(self.offsets)
        while end in slots:
            end += 1
        return {
            name: slot
            for name, slot in asked.items()
            if slot < end and not (slot < len(self.offsets) and self.offsets[slot])
        }

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        before = Shape.of(self.entries(context))
        if Shape.of(wanted) == before:
            return Packed(self.data)
        for slot in before.files.keys() - {item.slot for item in wanted if before.has_name_of(item)}:
            if slot < 0:
                raise PackError(f"{before.files[slot].name} cannot be deleted or renamed")
        entries = self._by_new_slot(wanted, before)
        arrivals = {slot: entry for slot, entry in entries.items() if not before.has_name_of(entry)}
        count = max(len(self.offsets), max(entries, default=0) + 1)
        table_end = max(at + len(patch) for at, patch in self.table_patches([0] * count, {}).items())
        first = self.first_start()
        growth = align(max(0, table_end - first), TABLE_STEP)

        contents = self._contents(entries)
        sizes = {slot: content.size for slot, content in contents.items()}
        starts = dict(zip(contents, accumulate(sizes.values(), initial=first + growth), strict=False))
        data = Blob.join([self.data.slice(0, first), Blob.zeros(growth), *contents.values()])
        check_offset(data.size)
        empty = {slot for slot, size in sizes.items() if not size}
        data = data.overwrite(self.table_patches(self._offsets_of(starts, empty, data.size, count), arrivals))
        if reopened(type(self), data).base != self.base:
            raise PackError("a table of that length would no longer tell where its offsets count from")
        return Packed(data)

    def _by_new_slot(self, wanted: Listing, before: Shape) -> dict[int, Entry]:
        entries: dict[int, Entry] = {}
        for item in wanted:
            if isinstance(item, Branch):
                raise PackError(f"{item.name}: this {self.label} has no folders")
            slot = item.slot if before.has_name_of(item) else self._slot_named(item)
            if slot in entries:
                raise PackError(f"{entries[slot].name} and {item.name} cannot both have slot {slot}")
            if slot >= 0:
                entries[slot] = item
        return entries

    def _slot_named(self, entry: Entry) -> int:
        match = _NUMBERED.fullmatch(entry.name.lower())
        if not match or not (self.may_name(int(match[1]), match[0]) or self.may_move(entry, match[2])):
            raise PackError(f"{entry.name} cannot be stored: {self.naming_rule()}")
        return int(match[1])

    def may_move(self, entry: Entry, suffix: str) -> bool:
        """Return whether an entry can go to any slot with this suffix, which a new entry could not have."""
        return False

    def _contents(self, entries: Mapping[int, Entry]) -> dict[int, Blob]:
        """Return each slot's bytes, in stored order. An arrival goes before the next slot's entry."""
        extents, alignment = self.extents(), self.padding_multiple()
        places, place = {}, self.data.size
        for slot in sorted(entries, reverse=True):
            place = places[slot] = extents[slot][0] if entries[slot].slot == slot else place
        contents = {
            slot: self.data.slice(*extents[entries[slot].slot]) if entries[slot].slot < NEW else EMPTY
            for slot in sorted(entries, key=lambda slot: (places[slot], slot))
        }
        for slot in [slot for slot, content in contents.items() if content.size][:-1]:
            if contents[slot].size % alignment:  # it was the last
                contents[slot] = contents[slot].padded(alignment)
        return contents
