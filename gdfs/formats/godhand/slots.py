"""A table of offsets with no sizes, where 0 is an empty slot. God Hand builds everything from these."""

from __future__ import annotations

import re
from abc import abstractmethod
from array import array
from collections.abc import Iterable

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import NEW, Changes, Container, Context, Entry, Listing, Packed
from gdfs.formats.layout import (
    align,
    common_alignment,
    little_words,
    shift_unsized,
    split_at,
    unsized_alignment,
)

_NUMBERED = re.compile(r"([0-9]{3}|[1-9][0-9]{3,5})\.([a-z0-9]+)")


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
        extents = self.extents()
        data, starts = shift_unsized(self.data, extents, changes, self._largest_alignment())
        sizes = {slot: changes[slot].size if slot in changes else b - a for slot, (a, b) in extents.items()}
        owners = {starts[slot]: slot for slot in starts if sizes[slot]}
        offsets = list(self.offsets)
        for slot, start in starts.items():
            # An emptied slot would take the bytes of an earlier slot that now starts where it does.
            offsets[slot] = (data.size if owners.get(start, slot) < slot else start) - self.base
        return Packed(data.overwrite({self.offsets_at: little_words(offsets)}))

    def padding_multiple(self) -> int:
        return unsized_alignment(self.extents(), self._largest_alignment())

    def vacancies(self, names: Iterable[str]) -> dict[str, int]:
        """A name asks for a slot that is empty, or for the next past the end."""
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

    def may_name(self, slot: int, name: str) -> bool:
        """Whether a new entry in `slot` can have this name."""
        return False

    def with_entry(self, slot: int, name: str) -> SlotTable:
        raise NotImplementedError

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        added = [item.name for item in wanted if item.slot >= NEW]
        table = self
        for name, slot in sorted(self.vacancies(added).items(), key=lambda pair: pair[1]):
            table = table.with_entry(slot, name)
        return Packed(table.data)

    def with_slot(self, slot: int, trailer: bytes = b"") -> Blob:
        """With `slot` as an empty entry, and `trailer` after the offsets. The caller sets the count."""
        offsets = [*self.offsets, 0][: max(slot + 1, len(self.offsets))]
        offsets[slot] = next(filter(None, offsets[slot:]), self.data.size - self.base)
        first = self.first_start()
        lacking = max(0, self.offsets_at + 4 * len(offsets) + len(trailer) - first)
        growth = align(lacking, self._largest_alignment())
        table = little_words(offset and offset + growth for offset in offsets) + trailer
        spaced = Blob.join([self.data.slice(0, first), Blob.zeros(growth), self.data.slice(first)])
        return spaced.overwrite({self.offsets_at: table})

    def _largest_alignment(self) -> int:
        """Retail files keep up to 64. More is taken for chance, unless the table is padded to it too."""
        first = self.first_start()
        return max(64, common_alignment([first], 2048)) if first - self.table_end >= 64 else 64
