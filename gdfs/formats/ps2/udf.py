"""The UDF tables beside an ISO 9660 tree (ECMA-167): just enough to keep them true when files move."""

from binascii import crc_hqx
from collections.abc import Iterator
from struct import Struct, error, pack_into, unpack_from

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.core.limits import MIB
from gdfs.formats.base import check_depth
from gdfs.formats.layout import little_words
from gdfs.formats.ps2.twins import SECTOR, FileRecord

ANCHOR, PARTITION, LOGICAL_VOLUME, TERMINATOR, INTEGRITY = 2, 5, 6, 8, 9
FILE_SET, FILE_IDENTIFIER, FILE_ENTRY, EXTENDED_FILE_ENTRY = 256, 257, 261, 266
ANCHOR_SECTOR = 256
MAX_EXTENT = (1 << 30) - SECTOR

IDENTIFIER = Struct("<H16xBB4xI8xH")  # tag, flags, name length, its entry's block, length of extras
IS_FOLDER, IS_DELETED, IS_PARENT = 2, 4, 8
SHORT_EXTENTS, LONG_EXTENTS, EMBEDDED = 0, 1, 3


def is_anchor(sector: bytes) -> bool:
    return _tag(sector) == ANCHOR and sector[4] == _checksum(sector)


class Udf:
    def __init__(self, image: Blob) -> None:
        self._image = image
        try:
            self._anchor = self._descriptor(ANCHOR_SECTOR, ANCHOR)
            self._partitions = list(self._volume_descriptors(PARTITION))
            self._volume = self._sector(next(self._volume_descriptors(LOGICAL_VOLUME)))
            self._first_sector = _word(self._sector(self._partitions[0]), 188)
            file_set = self._descriptor(self._first_sector + _word(self._volume, 252), FILE_SET)
            self.files = list(self._walk(_word(file_set, 404), (), set()))
        except (Damaged, StopIteration, IndexError, error) as cause:
            raise PackError(f"its UDF tables are damaged, so they cannot be kept true ({cause})") from None

    def _sector(self, number: int) -> bytes:
        return self._image.slice(number * SECTOR, (number + 1) * SECTOR).read()

    def _descriptor(self, number: int, *tags: int) -> bytes:
        sector = self._sector(number)
        if _tag(sector) not in tags:
            raise Damaged(f"sector {number} is not the descriptor that it should be")
        return sector

    def _volume_descriptors(self, tag: int) -> Iterator[int]:
        """Their sectors, in the main sequence and in its reserve copy."""
        for first in _word(self._anchor, 20), _word(self._anchor, 28):
            for number in range(first, first + 16):
                found = _tag(self._sector(number))
                if found == TERMINATOR:
                    break
                if found == tag:
                    yield number

    def _walk(self, block: int, path: tuple[str, ...], seen: set[int]) -> Iterator[FileRecord]:
        check_depth(len(path))
        if block in seen:
            raise Damaged("its folder table loops")
        seen.add(block)
        listing = self._content(self._file_entry(block)).read(0, 16 * MIB)
        at = 0
        while at + IDENTIFIER.size <= len(listing) and _tag(listing[at : at + 2]) == FILE_IDENTIFIER:
            _, flags, name_size, child, extras_size = IDENTIFIER.unpack_from(listing, at)
            name_at = at + IDENTIFIER.size + extras_size
            name = listing[name_at : name_at + name_size]
            at = (name_at + name_size + 3) & ~3
            if flags & (IS_DELETED | IS_PARENT):
                continue
            child_path = (
                *path,
                name[1:].decode("utf-16-be" if name[:1] == b"\x10" else "latin-1", "replace"),
            )
            if flags & IS_FOLDER:
                yield from self._walk(child, child_path, seen)
            else:
                entry = self._file_entry(child)
                start = next(self._extents(entry), (0, 0))[0]
                yield FileRecord(child_path, start, _word(entry, 56), (self._first_sector + child) * SECTOR)

    def _file_entry(self, block: int) -> bytes:
        return self._descriptor(self._first_sector + block, FILE_ENTRY, EXTENDED_FILE_ENTRY)

    def _extents(self, entry: bytes) -> Iterator[tuple[int, int]]:
        _, start, end = _extent_list(entry)
        if (kind := entry[34] & 7) != EMBEDDED:
            for at in range(start, end, 16 if kind == LONG_EXTENTS else 8):
                yield (self._first_sector + _word(entry, at + 4)) * SECTOR, _word(entry, at) % (1 << 30)

    def _content(self, entry: bytes) -> Blob:
        if entry[34] & 7 == EMBEDDED:
            return Blob.of(entry).slice(*_extent_list(entry)[1:])
        return Blob.join(self._image.slice(start, start + size) for start, size in self._extents(entry))

    def moved(self, file: FileRecord, start: int, size: int) -> dict[int, bytes]:
        """The patch to a file's entry, for when the file is `size` bytes at `start`."""
        entry = bytearray(self._sector(file.at // SECTOR))
        size_at, list_start, list_end = _extent_list(bytes(entry))
        block = start // SECTOR - self._first_sector
        extents = b"".join(
            little_words([min(MAX_EXTENT, size - done), block + done // SECTOR])
            for done in range(0, size, MAX_EXTENT)
        )
        if max(list_end, list_start + len(extents)) > SECTOR:
            raise PackError("its UDF entry has no room for the new extents")
        entry[34] = entry[34] & ~7 | SHORT_EXTENTS
        entry[list_start:list_end] = bytes(list_end - list_start)
        entry[list_start : list_start + len(extents)] = extents
        sizes = (size, size) if _tag(bytes(entry)) == EXTENDED_FILE_ENTRY else (size,)
        pack_into(f"<{len(sizes) + 1}Q", entry, 56, *sizes, -(-size // SECTOR))
        pack_into("<I", entry, size_at, len(extents))
        pack_into("<H", entry, 10, list_start + len(extents) - 16)
        return {file.at: _sealed(entry)}

    @property
    def partition_end(self) -> int:
        return (self._first_sector + _word(self._sector(self._partitions[0]), 192)) * SECTOR

    def extended(self, end: int) -> dict[int, bytes]:
        """The patches that let the partition reach `end`, and close the image with an anchor there."""
        length = end // SECTOR - self._first_sector
        patches = {end: _with_word(self._anchor, 12, end // SECTOR)}
        for number in self._partitions:
            patches[number * SECTOR] = _with_word(self._sector(number), 192, length)
        integrity_at = _word(self._volume, 436) * SECTOR
        integrity = self._image.read(integrity_at, SECTOR)
        if _tag(integrity) == INTEGRITY and len(integrity) == SECTOR and _word(integrity, 72) == 1:
            patches[integrity_at] = _with_word(integrity, 84, length)
        return patches


def _extent_list(entry: bytes) -> tuple[int, int, int]:
    """Where a file entry keeps the size of its list of extents, and where that list starts and ends."""
    size_at = 212 if _tag(entry) == EXTENDED_FILE_ENTRY else 172
    start = size_at + 4 + _word(entry, size_at - 4)
    return size_at, start, start + _word(entry, size_at)


def _tag(descriptor: bytes) -> int:
    return int.from_bytes(descriptor[:2], "little")


def _word(descriptor: bytes, at: int) -> int:
    return int(unpack_from("<I", descriptor, at)[0])


def _with_word(descriptor: bytes, at: int, value: int) -> bytes:
    changed = bytearray(descriptor)
    pack_into("<I", changed, at, value)
    return _sealed(changed)


def _checksum(descriptor: bytes | bytearray) -> int:
    return (sum(descriptor[:16]) - descriptor[4]) % 256


def _sealed(descriptor: bytearray) -> bytes:
    (covered,) = unpack_from("<H", descriptor, 10)
    pack_into("<H", descriptor, 8, crc_hqx(descriptor[16 : 16 + covered], 0))
    descriptor[4] = _checksum(descriptor)
    return bytes(descriptor)
