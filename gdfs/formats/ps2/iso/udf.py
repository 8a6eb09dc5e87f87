"""The UDF tables beside an ISO 9660 tree (ECMA-167): enough to keep them true when files move."""

from binascii import crc_hqx
from collections import Counter
from collections.abc import Iterator
from struct import Struct, error, pack_into, unpack_from

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import check_depth
from gdfs.formats.layout import align, little_words
from gdfs.formats.ps2.iso.records import SECTOR, Allowance, Record, Span

ANCHOR, PARTITION, LOGICAL_VOLUME, TERMINATOR, INTEGRITY = 2, 5, 6, 8, 9
FILE_SET, FILE_IDENTIFIER, FILE_ENTRY, EXTENDED_FILE_ENTRY = 256, 257, 261, 266
ANCHOR_SECTOR = 256
MAX_EXTENT = (1 << 30) - SECTOR

IDENTIFIER = Struct("<18xBB4xI8xH")  # flags, name length, its entry's block, length of extras
IS_FOLDER, IS_DELETED, IS_PARENT = 2, 4, 8
SHORT_EXTENTS, LONG_EXTENTS, EMBEDDED = 0, 1, 3


def is_anchor(sector: bytes) -> bool:
    return tag_of(sector) == ANCHOR and sector[4] == _checksum(sector)


class Udf:
    def __init__(self, image: Blob) -> None:
        self._image = image
        self._allowance = Allowance()
        self._folders: set[int] = set()
        try:
            self._anchor = self._descriptor(ANCHOR_SECTOR, ANCHOR)
            self._partitions = list(self._volume_descriptors(PARTITION))
            self._volume = self._sector(next(self._volume_descriptors(LOGICAL_VOLUME)))
            self.first_sector = _word(self._sector(self._partitions[0]), 188)
            file_set = self._descriptor(self.first_sector + _word(self._volume, 252), FILE_SET)
            self.root = self._record("", b"", _word(file_set, 404), 0, is_folder=True)
        except (Damaged, StopIteration, IndexError, error) as cause:
            raise PackError(f"its UDF tables are damaged, so they cannot be kept true ({cause})") from None
        self.links = Counter(record.places[0] for record in self.root.descendants())  # names for each entry

    def _sector(self, number: int) -> bytes:
        return self._image.slice(number * SECTOR, (number + 1) * SECTOR).read()

    def _descriptor(self, number: int, *tags: int) -> bytes:
        sector = self._sector(number)
        if tag_of(sector) not in tags:
            raise Damaged(f"sector {number} is not the descriptor that it should be")
        return sector

    def _volume_descriptors(self, tag: int) -> Iterator[int]:
        """Yield the sectors of the descriptors with this tag, in the main sequence and in its reserve."""
        for first in _word(self._anchor, 20), _word(self._anchor, 28):
            for number in range(first, first + 16):
                found = tag_of(self._sector(number))
                if found == TERMINATOR:
                    break
                if found == tag:
                    yield number

    def _record(self, name: str, stored: bytes, block: int, depth: int, *, is_folder: bool) -> Record:
        entry = self._descriptor(self.first_sector + block, FILE_ENTRY, EXTENDED_FILE_ENTRY)
        record = Record(name, stored, (self.first_sector + block) * SECTOR, list(self._extents(entry)))
        if not is_folder:
            record.extents = [(record.start, record.start + unpack_from("<Q", entry, 56)[0])]
            return record
        check_depth(depth)
        if block in self._folders:
            raise Damaged("its folder table loops")
        self._folders.add(block)
        if entry[34] & 7 == EMBEDDED:
            table = Blob.of(entry).slice(*extent_list(entry)[1:])
        else:
            table = Blob.join(self._image.slice(*extent) for extent in record.extents)
        self._allowance.spend(table.size)
        record.children = list(self._children(table.read(), depth + 1))
        return record

    def _children(self, table: bytes, depth: int) -> Iterator[Record]:
        at = 0
        while at + IDENTIFIER.size <= len(table) and tag_of(table[at : at + 2]) == FILE_IDENTIFIER:
            flags, name_size, block, extras_size = IDENTIFIER.unpack_from(table, at)
            name_at = at + IDENTIFIER.size + extras_size
            name, end = table[name_at : name_at + name_size], align(name_at + name_size, 4)
            if not flags & (IS_DELETED | IS_PARENT):
                text = name[1:].decode("utf-16-be" if name[:1] == b"\x10" else "latin-1", "replace")
                stored = table[at:end].ljust(end - at, b"\0")
                yield self._record(text, stored, block, depth, is_folder=bool(flags & IS_FOLDER))
            at = end

    def _extents(self, entry: bytes) -> Iterator[Span]:
        _, list_start, list_end = extent_list(entry)
        if (kind := entry[34] & 7) != EMBEDDED:
            for at in range(list_start, list_end, 16 if kind == LONG_EXTENTS else 8):
                start = (self.first_sector + _word(entry, at + 4)) * SECTOR
                yield start, start + _word(entry, at) % (1 << 30)

    def moved(self, file: Record, start: int, size: int) -> dict[int, bytes]:
        """Return the patch to a file's entry that makes it `size` bytes at `start`."""
        return {file.places[0]: self.pointed_at(self._sector(file.places[0] // SECTOR), start, size)}

    def pointed_at(self, old_entry: bytes, start: int, size: int) -> bytes:
        entry = bytearray(old_entry)
        size_at, list_start, list_end = extent_list(old_entry)
        block = start // SECTOR - self.first_sector
        if size and block < 0:
            raise PackError("its UDF partition starts after its files")
        extents = b"".join(
            little_words([min(MAX_EXTENT, size - done), block + done // SECTOR])
            for done in range(0, size, MAX_EXTENT)
        )
        if max(list_end, list_start + len(extents)) > SECTOR:
            raise PackError("its UDF entry has no room for the new extents")
        entry[34] = entry[34] & ~7 | SHORT_EXTENTS
        entry[list_start:list_end] = bytes(list_end - list_start)
        entry[list_start : list_start + len(extents)] = extents
        sizes = (size, size) if tag_of(old_entry) == EXTENDED_FILE_ENTRY else (size,)
        pack_into(f"<{len(sizes) + 1}Q", entry, 56, *sizes, -(-size // SECTOR))
        pack_into("<I", entry, size_at, len(extents))
        pack_into("<H", entry, 10, list_start + len(extents) - 16)
        return sealed(entry)

    @property
    def integrity_at(self) -> int | None:
        """Return the place of the descriptor that counts the partition's sectors, files and folders."""
        at = _word(self._volume, 436) * SECTOR
        found = self._image.read(at, SECTOR)
        return at if tag_of(found) == INTEGRITY and len(found) == SECTOR and _word(found, 72) == 1 else None

    @property
    def partition_end(self) -> int:
        return (self.first_sector + _word(self._sector(self._partitions[0]), 192)) * SECTOR

    def extended(self, image: Blob, end: int) -> Blob:
        """Return the image with a partition that reaches `end`, closed with an anchor there."""
        length = end // SECTOR - self.first_sector
        patches = {end: _with_word(self._anchor, 12, end // SECTOR)}
        for number in self._partitions:
            patches[number * SECTOR] = _with_word(self._sector(number), 192, length)
        if at := self.integrity_at:
            patches[at] = _with_word(image.read(at, SECTOR), 84, length)
        return image.overwrite(patches)


def extent_list(entry: bytes) -> tuple[int, int, int]:
    """Return where a file entry keeps the size of its list of extents, and that list's start and end."""
    size_at = 212 if tag_of(entry) == EXTENDED_FILE_ENTRY else 172
    start = size_at + 4 + _word(entry, size_at - 4)
    return size_at, start, start + _word(entry, size_at)


def tag_of(descriptor: bytes) -> int:
    return int.from_bytes(descriptor[:2], "little")


def _word(descriptor: bytes, at: int) -> int:
    return int(unpack_from("<I", descriptor, at)[0])


def _with_word(descriptor: bytes, at: int, value: int) -> bytes:
    changed = bytearray(descriptor)
    pack_into("<I", changed, at, value)
    return sealed(changed)


def _checksum(descriptor: bytes | bytearray) -> int:
    return (sum(descriptor[:16]) - descriptor[4]) % 256


def sealed(descriptor: bytearray) -> bytes:
    (covered,) = unpack_from("<H", descriptor, 10)
    pack_into("<H", descriptor, 8, crc_hqx(descriptor[16 : 16 + covered], 0))
    descriptor[4] = _checksum(descriptor)
    return bytes(descriptor)
