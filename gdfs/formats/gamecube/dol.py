"""DOL, the GameCube's executable: up to 7 sections of code and 11 of data, each with its address."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed
from gdfs.formats.layout import big_words, shift
from gdfs.formats.plain import clash_warning, combined, first_clash
from gdfs.formats.table_views import opened_versions

SLOTS, CODE_SLOTS, DATA_SLOTS = 18, range(7), range(7, 18)
OFFSETS_AT, ADDRESSES_AT, SIZES_AT = 0, 0x48, 0x90
STARTUP, STARTUP_AT = Struct(">8xI"), 0xD8  # the address and size of the BSS, then the entry point
HEADER_SIZE = 0x100
MEMORY = range(0x8000_0000, 0x8180_0000)
INSTRUCTION_SIZE = 4
ALIGNMENT = 32


class Section(NamedTuple):
    slot: int
    address: int
    data: Blob

    @property
    def end(self) -> int:
        return self.address + self.data.size

    def is_same(self, other: Section) -> bool:
        return self.address == other.address and self.data.has_same_bytes(other.data)


class Patch(NamedTuple):
    """A mod's executable, arranged like the original's, wherever its own file keeps each section."""

    image: Blob  # the startup words, then the bytes at the addresses of each of the original's sections
    tails: list[Section]  # what it appends to those sections, by the original's slots
    added: list[Section]


class Dol(Format):
    label = "DOL executable"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head.startswith(b"\0\0\1\0") and size > HEADER_SIZE  # its first section follows the header

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._offsets, addresses, sizes = (
            data.words(at, SLOTS, "big") for at in (OFFSETS_AT, ADDRESSES_AT, SIZES_AT)
        )
        self.sections: list[Section] = []
        for slot, (offset, address, size) in enumerate(zip(self._offsets, addresses, sizes, strict=True)):
            if not size:
                continue
            if address not in MEMORY or not HEADER_SIZE <= offset <= data.size - size:
                raise NotThisFormat
            self.sections.append(Section(slot, address, data.slice(offset, offset + size)))
        (self._entry,) = data.unpack(STARTUP, STARTUP_AT)
        if not any(section.address <= self._entry < section.end for section in self.sections):
            raise NotThisFormat

    def facts(self) -> Facts:
        return {"sections": len(self.sections), "entry_point": f"0x{self._entry:08X}"}

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        patches = [patch for dol in opened_versions(Dol, versions) or () if (patch := self._patch(dol))]
        if len(patches) < len(versions):
            return None
        original = self._image(self, (section.data for section in self.sections))
        merged, warnings = Patch(original, [], []), []
        for patch in reversed(patches):
            tails, added = _union(merged.tails, patch.tails), _union(merged.added, patch.added)
            if (at := first_clash(original, merged.image, patch.image, INSTRUCTION_SIZE)) is not None:
                warnings.append(clash_warning(f"two mods change {self._place(at)} differently"))
            elif (address := _first_overlap(merged, patch)) is not None:
                warnings.append(clash_warning(f"two mods add different bytes at address 0x{address:08X}"))
            elif len(self._in_free_slots(added)) < len(added):
                warnings.append(clash_warning("the mods add more sections than a DOL has room for"))
            else:
                merged = Patch(combined(original, merged.image, patch.image), tails, added)
        return Packed(self._patched(merged), warnings)

    @staticmethod
    def _image(dol: Dol, sections: Iterable[Blob]) -> Blob:
        startup = dol.data.slice(STARTUP_AT, STARTUP_AT + STARTUP.size)
        return Blob.join([startup, *(section.padded(INSTRUCTION_SIZE) for section in sections)])

    def _starts_in_image(self) -> list[tuple[Section, int]]:
        starts, at = [], STARTUP.size
        for section in self.sections:
            starts.append((section, at))
            at += section.data.padded(INSTRUCTION_SIZE).size
        return starts

    def _place(self, at: int) -> str:
        """Name the place in the file, and in memory, of an offset in a patch's image."""
        for section, start in reversed(self._starts_in_image()):
            if start <= at:
                offset, address = self._offsets[section.slot] + at - start, section.address + at - start
                return f"offset 0x{offset:X} (address 0x{address:08X})"
        return f"offset 0x{STARTUP_AT + at:X}"

    def _patch(self, version: Dol) -> Patch | None:
        """Return what a version does to this file, or None if it removes, moves or shortens a section."""
        theirs = {section.address: section for section in version.sections}
        if len(theirs) < len(version.sections):
            return None
        kept, tails = [], []
        for own in self.sections:
            if not (section := theirs.pop(own.address, None)) or section.end < own.end:
                return None
            kept.append(section.data.slice(0, own.data.size))
            if section.end > own.end:
                tails.append(Section(own.slot, own.end, section.data.slice(own.data.size)))
        return Patch(self._image(version, kept), tails, list(theirs.values()))

    def _in_free_slots(self, added: Sequence[Section]) -> list[Section]:
        """Return those of the sections for which there is a slot of their kind, moved to it."""
        taken = {section.slot for section in self.sections}
        placed = []
        for slots in CODE_SLOTS, DATA_SLOTS:
            free = (slot for slot in slots if slot not in taken)
            of_kind = (section for section in added if section.slot in slots)
            placed += [section._replace(slot=slot) for section, slot in zip(of_kind, free, strict=False)]
        return placed

    def _patched(self, patch: Patch) -> Blob:
        sections = {section.slot: section for section in self._in_free_slots(patch.added)}
        extents = dict.fromkeys(sections, (self.data.size, self.data.size))
        for (slot, address, old), start in self._starts_in_image():
            tail = (section.data for section in patch.tails if section.slot == slot)
            new = Blob.join([patch.image.slice(start, start + old.size), *tail])
            sections[slot] = Section(slot, address, new)
            extents[slot] = self._offsets[slot], self._offsets[slot] + old.size
        layout = shift(self.data, extents, {slot: one.data for slot, one in sections.items()}, ALIGNMENT)
        header = {STARTUP_AT: patch.image.read(0, STARTUP.size)}
        for slot, address, data in sections.values():
            for table_at, word in (
                (OFFSETS_AT, layout.starts[slot]),
                (ADDRESSES_AT, address),
                (SIZES_AT, data.size),
            ):
                header[table_at + 4 * slot] = big_words([word])
        return layout.data.overwrite(header)


def _union(some: Sequence[Section], others: Sequence[Section]) -> list[Section]:
    """Return the distinct sections by address, so that the order of the mods makes no difference."""
    distinct = [*some, *(section for section in others if not any(map(section.is_same, some)))]
    return sorted(distinct, key=lambda section: section.address)


def _first_overlap(one: Patch, other: Patch) -> int | None:
    """Return the first address at which two patches add different things."""
    pairs = product([*one.tails, *one.added], [*other.tails, *other.added])
    overlaps = ((a, b) for a, b in pairs if a.address < b.end and b.address < a.end and not a.is_same(b))
    return min((max(a.address, b.address) for a, b in overlaps), default=None)
