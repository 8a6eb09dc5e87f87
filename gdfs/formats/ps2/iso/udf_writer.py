"""Writing a tree's new shape to the UDF tables."""

from collections import Counter
from struct import Struct, pack, pack_into, unpack_from

from gdfs.core.errors import PackError
from gdfs.formats.layout import align
from gdfs.formats.ps2.iso.records import SECTOR, Span
from gdfs.formats.ps2.iso.sectors import Sectors
from gdfs.formats.ps2.iso.shape import Item, check_distinct
from gdfs.formats.ps2.iso.udf import (
    ANCHOR_SECTOR,
    EXTENDED_FILE_ENTRY,
    FILE_IDENTIFIER,
    IS_FOLDER,
    IS_PARENT,
    Udf,
    extent_list,
    is_anchor,
    sealed,
    tag_of,
)

# After the tag: version, flags, name length; its entry's length, block and unique id; length of extras.
NEW_IDENTIFIER = Struct("<HBBII4xIH")
BLOCK_AT, FLAGS_AT = 12, 18  # in a tag; in a file identifier
KIND_AT, PERMISSIONS_AT, LINKS_AT = 27, 44, 48  # in an entry
FOLDER, FILE = 4, 5
MAY_EXECUTE = 0x421
NEXT_ID_AT, COUNTS_AT = 40, 120  # in the integrity descriptor
FIRST_FREE_ID = 16
MAX_NAME_BYTES = 255


def write_udf(sectors: Sectors, udf: Udf, root: Item) -> None:
    _Writer(sectors, udf, root).write()


class _Writer:
    def __init__(self, sectors: Sectors, udf: Udf, root: Item) -> None:
        self._sectors, self._udf, self._root = sectors, udf, root
        self._items = [root, *root.descendants()]
        self._places = {item: item.old.places[0] for item in self._items if item.old}
        self._model = self._entry(root)  # for what is new
        stated = unpack_from("<Q", sectors.read(at, SECTOR), NEXT_ID_AT) if (at := udf.integrity_at) else ()
        self._next_id = max(FIRST_FREE_ID, *stated, *(self._unique_id(item) + 1 for item in self._places))

    def write(self) -> None:
        if self._next_id + len(self._items) >= 1 << 64:
            raise PackError("its UDF tables have run out of unique numbers")
        end, old_end = self._sectors.end, align(self._sectors.original.size, SECTOR)
        for item in self._items:
            if item.old is None:
                self._add_entry(item)
        self._write_folders(self._root, self._root)
        if self._sectors.end == end > old_end:
            # 7-Zip looks for the closing anchor right after the last sector that UDF uses.
            self._write_table(self._root, self._root, None)
        if self._sectors.end > old_end:
            self._blank_spare_anchors(old_end)
        for place, links in Counter(self._places.values()).items():
            if links < self._udf.links[place]:
                self._patch(place, LINKS_AT, pack("<H", min(links, 0xFFFF)))
        if at := self._udf.integrity_at:
            folders = sum(item.is_folder for item in self._items)
            self._patch(at, NEXT_ID_AT, pack("<Q", self._next_id))
            self._patch(at, COUNTS_AT, pack("<II", len(self._items) - folders, folders))

    def _blank_spare_anchors(self, old_end: int) -> None:
        """Blank the anchors that some tools pad an image with, since a reader could take one for current."""
        for at in range(old_end - SECTOR, self._udf.partition_end, -SECTOR)[:ANCHOR_SECTOR]:
            if is_anchor(self._sectors.read(at, SECTOR)):
                self._sectors.write(at, bytes(SECTOR))

    def _entry(self, item: Item) -> bytes:
        return self._sectors.read(self._places[item], SECTOR)

    def _block(self, place: int) -> int:
        return place // SECTOR - self._udf.first_sector

    def _unique_id(self, item: Item) -> int:
        entry = self._entry(item)
        return int(unpack_from("<Q", entry, extent_list(entry)[0] - 12)[0])

    def _patch(self, place: int, at: int, value: bytes) -> None:
        descriptor = bytearray(self._sectors.read(place, SECTOR))
        descriptor[at : at + len(value)] = value
        self._sectors.write(place, sealed(descriptor))

    def _add_entry(self, item: Item) -> None:
        """Add a file entry with the root's dates and owner, and none of its attributes or streams."""
        place = self._places[item] = self._sectors.reserve(SECTOR)
        size_at = extent_list(self._model)[0]
        entry = bytearray(self._model[: size_at - 12] + pack("<Q", self._next_id)).ljust(SECTOR, b"\0")
        self._next_id += 1
        attributes_at, size = (136, 32) if tag_of(self._model) == EXTENDED_FILE_ENTRY else (112, 16)
        entry[attributes_at : attributes_at + size] = bytes(size)
        entry[KIND_AT] = FOLDER if item.is_folder else FILE
        (permissions,) = unpack_from("<I", entry, PERMISSIONS_AT)
        pack_into(
            "<IH", entry, PERMISSIONS_AT, permissions if item.is_folder else permissions & ~MAY_EXECUTE, 1
        )
        pack_into("<I", entry, BLOCK_AT, self._block(place))
        self._sectors.write(place, self._udf.pointed_at(bytes(entry), 0, 0))

    def _write_folders(self, folder: Item, parent: Item) -> None:
        for child in folder.children:
            if child.is_folder:
                self._write_folders(child, folder)
        if folder.is_changed or folder.has_arrived:
            check_distinct(folder)
            self._write_table(folder, parent, next(iter(folder.old.extents), None) if folder.old else None)

    def _write_table(self, folder: Item, parent: Item, old: Span | None) -> None:
        rows = [self._identifier(parent, b"", IS_FOLDER | IS_PARENT), *map(self._row, folder.children)]
        size = sum(map(len, rows))
        at = start = self._sectors.store(bytes(size), old)
        for row in map(bytearray, rows):
            pack_into("<I", row, BLOCK_AT, self._block(at))
            self._sectors.write(at, sealed(row))
            at += len(row)
        self._sectors.write(self._places[folder], self._udf.pointed_at(self._entry(folder), start, size))
        links = 1 + sum(child.is_folder for child in folder.children)
        self._patch(self._places[folder], LINKS_AT, pack("<H", min(links, 0xFFFF)))

    def _row(self, item: Item) -> bytes:
        if item.old and item.name == item.old.name:
            return item.old.stored
        flags = item.old.stored[FLAGS_AT] if item.old else IS_FOLDER * item.is_folder
        return self._identifier(item, _encoded(item.name), flags)

    def _identifier(self, item: Item, name: bytes, flags: int) -> bytes:
        block, unique_id = self._block(self._places[item]), self._unique_id(item) & 0xFFFFFFFF
        body = NEW_IDENTIFIER.pack(1, flags, len(name), SECTOR, block, unique_id, 0) + name
        body += bytes(-len(body) % 4)
        version, serial = unpack_from("<2xH2xH", self._model)
        return pack("<HH2xH2xH4x", FILE_IDENTIFIER, version, serial, len(body)) + body


def _encoded(name: str) -> bytes:
    is_narrow = all(ord(character) < 0x100 for character in name)
    stored = b"\x08" + name.encode("latin-1") if is_narrow else b"\x10" + name.encode("utf-16-be")
    if len(stored) > MAX_NAME_BYTES:
        raise PackError(f"{name} cannot be stored: UDF allows a name of {MAX_NAME_BYTES - 1} bytes")
    return stored
