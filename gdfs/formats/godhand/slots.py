"""A table of offsets with no sizes, where 0 is an empty slot. God Hand builds everything from these."""

from __future__ import annotations

import re
from abc import abstractmethod
from array import array

from gdfs.blob import Blob
from gdfs.errors import Damaged, NotThisFormat
from gdfs.formats.base import Changes, Container, Entry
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

    def entries(self) -> list[Entry]:
        name, part = self.entry_name, self.data.slice
        return [Entry(slot, name(slot), part(*extent)) for slot, extent in sorted(self.extents().items())]

    def repack(self, changes: Changes) -> Blob:
        extents = self.extents()
        data, starts = shift_unsized(self.data, extents, changes, self._largest_alignment())
        sizes = {slot: changes[slot].size if slot in changes else b - a for slot, (a, b) in extents.items()}
        owners = {starts[slot]: slot for slot in starts if sizes[slot]}
        offsets = list(self.offsets)
        for slot, start in starts.items():
            # An emptied slot would take the bytes of an earlier slot that now starts where it does.
            offsets[slot] = (data.size if owners.get(start, slot) < slot else start) - self.base
        return data.overwrite({self.offsets_at: little_words(offsets)})

    def padding_multiple(self) -> int:
        return unsized_alignment(self.extents(), self._largest_alignment())

    def vacancy(self, name: str) -> tuple[int, str] | None:
        """The slot and tag that `name` asks for, if that slot is empty or the next past the end."""
        if match := _NUMBERED.fullmatch(name):
            slot = int(match[1])
            if slot == len(self.offsets) or (slot < len(self.offsets) and not self.offsets[slot]):
                return slot, match[2]
        return None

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
