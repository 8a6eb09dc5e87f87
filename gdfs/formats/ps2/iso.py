"""ISO 9660, with or without Joliet and UDF beside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Branch, Changes, Container, Context, Entry, Listing, Packed
from gdfs.formats.layout import align, big_words, check_offset, check_whole, little_words
from gdfs.formats.placement import relocate
from gdfs.formats.ps2.twins import SECTOR, FileRecord, find_twin
from gdfs.formats.ps2.udf import ANCHOR_SECTOR, Udf, is_anchor

if TYPE_CHECKING:
    from gdfs.formats.ps2.iso_tables import Record

DESCRIPTORS_AT = 16 * SECTOR
PRIMARY, SUPPLEMENTARY, UDF_MARKS = b"\1CD001", b"\2CD001", (b"\0NSR02", b"\0NSR03")
VOLUME_SIZE_AT = 80  # in a volume descriptor
EXTENT_AT = 2  # in a directory record: its sector, then its size


class Iso(Container):
    label = "ISO 9660"
    opens_when_cut_off = True

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return size >= DESCRIPTORS_AT + SECTOR

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.read(DESCRIPTORS_AT, len(PRIMARY)) != PRIMARY:
            raise NotThisFormat
        from gdfs.formats.ps2.iso_tables import read_trees  # pycdlib is slow to import

        self._trees = read_trees(data)
        if not self._trees[0]:
            raise NotThisFormat("an ISO with no files")
        self._files = list(_files(self._trees[0]))
        self.claimed_bytes = sum(max(0, min(file.size, data.size - file.start)) for file in self._files)

    def entries(self, context: Context) -> Listing:
        slots = {file.at: slot for slot, file in enumerate(self._files)}

        def listing(records: list[Record]) -> Listing:
            return [
                Entry(slots[r.at], r.name, self.data.slice_or_missing(r.start, r.start + r.size), r.mtime)
                if r.children is None
                else Branch(index, r.name, listing(r.children), r.mtime)
                for index, r in enumerate(records)
            ]

        return listing(self._trees[0])

    def faults(self, context: Context) -> list[str]:
        declared = self.data.words(DESCRIPTORS_AT + VOLUME_SIZE_AT, 1)[0] * SECTOR
        return [f"it is cut off at byte {self.data.size} of {declared}"] if self.data.size < declared else []

    def repack(self, changes: Changes, context: Context) -> Packed:
        extents = {slot: (file.start, file.start + file.size) for slot, file in enumerate(self._files)}
        check_whole(self.data, extents)
        data, starts = relocate(self.data, extents, changes, lambda slot: SECTOR, self._is_free)
        moved = {
            self._files[slot]: (starts[slot], new.size)
            for slot, new in changes.items()
            if (starts[slot], starts[slot] + new.size) != extents[slot]
        }
        if not moved:
            return Packed(data)
        data_end = max((align(start + size, SECTOR) for start, size in moved.values() if size), default=0)
        data = data.overwrite(self._record_patches(moved))
        if self._udf and data_end > min(self._udf.partition_end, self.data.size - SECTOR):
            end = max(data_end, align(self.data.size, SECTOR) - SECTOR)
            data = data.overwrite(self._udf.extended(end))
        if data.size > self.data.size:
            data = data.padded(SECTOR)
        return Packed(data.overwrite(self._volume_patches(data_end, data.size)))

    def _record_patches(self, moved: dict[FileRecord, tuple[int, int]]) -> dict[int, bytes]:
        other_trees = [list(_files(tree)) for tree in self._trees[1:]]
        users = Counter((file.start if file.size else 0, file.size) for file in self._files)
        patches = {}
        for file, (start, size) in moved.items():
            check_offset(size)
            is_shared = users[file.start if file.size else 0, file.size] > 1
            for twin in file, *(find_twin(file, tree, is_shared=is_shared) for tree in other_trees):
                if twin:
                    patches[twin.at + EXTENT_AT] = _both_orders(start // SECTOR) + _both_orders(size)
            if self._udf and (twin := find_twin(file, self._udf.files, is_shared=is_shared)):
                patches |= self._udf.moved(twin, start, size)
        return patches

    def _volume_patches(self, data_end: int, size: int) -> dict[int, bytes]:
        return {
            at + VOLUME_SIZE_AT: _both_orders(size // SECTOR)
            for at, mark in self._descriptors.items()
            if mark in (PRIMARY, SUPPLEMENTARY)
            and (size > self.data.size or data_end > self.data.words(at + VOLUME_SIZE_AT, 1)[0] * SECTOR)
        }

    @cached_property
    def _descriptors(self) -> dict[int, bytes]:
        places = range(DESCRIPTORS_AT, min(2 * DESCRIPTORS_AT, self.data.size - SECTOR), SECTOR)
        marks = {}
        for at in places:
            marks[at] = self.data.read(at, len(PRIMARY))
            if marks[at][1:] not in (b"CD001", b"BEA01", b"BOOT2"):
                break
        return marks

    @cached_property
    def _udf(self) -> Udf | None:
        return Udf(self.data) if any(mark in UDF_MARKS for mark in self._descriptors.values()) else None

    def _is_free(self, start: int, end: int) -> bool:
        """Space that no file claims may still hold tables, or data that a game reads by its sector."""
        blank = bytes(SECTOR)
        for at in range(align(start, SECTOR), min(end, self.data.size), SECTOR):
            sector = self.data.read(at, SECTOR)
            if not (blank.startswith(sector) or (at > ANCHOR_SECTOR * SECTOR and is_anchor(sector))):
                return False
        return True


def _files(records: list[Record], path: tuple[str, ...] = ()) -> Iterator[FileRecord]:
    for record in records:
        if record.children is None:
            yield FileRecord((*path, record.name), record.start, record.size, record.at)
        else:
            yield from _files(record.children, (*path, record.name))


def _both_orders(number: int) -> bytes:
    return little_words([number]) + big_words([number])
