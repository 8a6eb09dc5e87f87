"""The volume descriptors at the start of an image, and the path tables that they point at."""

from collections.abc import Iterable, Iterator
from struct import Struct
from typing import Literal, NamedTuple

from gdfs.core.blob import Blob
from gdfs.formats.ps2.iso.records import MAX_TABLE_BYTES, SECTOR, Span, word

DESCRIPTORS_AT = 16 * SECTOR
BOOT, PRIMARY, SUPPLEMENTARY, UDF_MARKS = b"\0CD001", b"\1CD001", b"\2CD001", (b"\0NSR02", b"\0NSR03")
VOLUME_SIZE_AT, ESCAPES_AT, SECTOR_SIZE_AT, PATH_TABLE_SIZE_AT, ROOT_AT = 80, 88, 128, 132, 156
JOLIET_ESCAPES = b"%/@", b"%/C", b"%/E"

Order = Literal["little", "big"]
PATH_TABLES: dict[int, Order] = {140: "little", 144: "little", 148: "big", 152: "big"}  # two are optional
_PATH_ROWS = {"little": Struct("<BxIH"), "big": Struct(">BxIH")}
_DOUBLED = {  # where each is, and its size in one byte order
    "size": (VOLUME_SIZE_AT, 4),
    "count of discs": (120, 2),
    "disc's number": (124, 2),
    "sector size": (SECTOR_SIZE_AT, 2),
    "path table's size": (PATH_TABLE_SIZE_AT, 4),
    "root's sector": (ROOT_AT + 2, 4),
    "root's size": (ROOT_AT + 10, 4),
}


class PathRow(NamedTuple):
    stored: bytes
    sector: int
    parent: int  # its row, counted from 1


class Volume(NamedTuple):
    at: int
    head: bytes

    @property
    def size(self) -> int:
        return word(self.head, VOLUME_SIZE_AT) * SECTOR

    @property
    def sector_size(self) -> int:
        return word(self.head, SECTOR_SIZE_AT) & 0xFFFF

    @property
    def is_joliet(self) -> bool:
        return self.head.startswith(SUPPLEMENTARY) and self.head.startswith(JOLIET_ESCAPES, ESCAPES_AT)

    @property
    def root_table(self) -> Span:
        start = word(self.head, ROOT_AT + 2) * SECTOR
        return start, start + word(self.head, ROOT_AT + 10)

    def path_tables(self) -> Iterator[tuple[int, Order, Span]]:
        """Yield, for each copy of the path table, its pointer's place, its byte order and its span."""
        size = min(word(self.head, PATH_TABLE_SIZE_AT), MAX_TABLE_BYTES)
        for at, order in PATH_TABLES.items():
            if start := int.from_bytes(self.head[at : at + 4], order) * SECTOR:
                yield at, order, (start, start + size)

    def oddities(self, image: Blob) -> Iterator[str]:
        for what, (at, size) in _DOUBLED.items():
            if self.head[at : at + size] != self.head[at + size : at + 2 * size][::-1]:
                yield f"the volume descriptor has a wrong big-endian copy of its {what}"
        tables = {
            tuple(path_rows(image.read(start, end - start), order))
            for _, order, (start, end) in self.path_tables()
        }
        if len(tables) > 1:
            yield "the copies of the path table differ"


def descriptors(image: Blob) -> Iterator[Volume]:
    """Yield ISO 9660's volume descriptors, and the marks after them up to the one that names UDF."""
    for at in range(DESCRIPTORS_AT, min(2 * DESCRIPTORS_AT, image.size - SECTOR + 1), SECTOR):
        yield (volume := Volume(at, image.read(at, ROOT_AT + 34)))
        if not volume.head.startswith((b"CD001", b"BEA01", b"BOOT2"), 1):
            break


def path_rows(table: bytes, order: Order) -> Iterator[PathRow]:
    layout, at = _PATH_ROWS[order], 0
    while at + layout.size < len(table) and table[at]:
        size, sector, parent = layout.unpack_from(table, at)
        at += layout.size
        yield PathRow(table[at : at + size], sector, parent)
        at += size + size % 2


def path_table(rows: Iterable[PathRow], order: Order) -> bytes:
    return b"".join(
        _PATH_ROWS[order].pack(len(stored), sector, parent) + stored + bytes(len(stored) % 2)
        for stored, sector, parent in rows
    )
