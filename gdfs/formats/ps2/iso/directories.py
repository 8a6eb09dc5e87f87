"""Reading ISO 9660's and Joliet's directories (ECMA-119), as tolerantly as other readers do."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.base import check_depth, timestamp
from gdfs.formats.ps2.iso import rock_ridge, spelling
from gdfs.formats.ps2.iso.records import SECTOR, Allowance, Record, Role, word
from gdfs.formats.ps2.iso.volume import ROOT_AT, Volume

EXTENT_AT, SIZE_AT, DATE_AT, FLAGS_AT, DISC_AT, NAME_AT = 2, 10, 18, 25, 28, 33  # in a directory record
IS_FOLDER, HAS_MORE_EXTENTS = 0x02, 0x80
SELF, PARENT = b"\0", b"\1"
FIRST_DISC = b"\1\0\0\1"
_DATE = Struct("6Bb")


class Tree(NamedTuple):
    root: Record
    volumes: list[Volume]  # the descriptors that lead to it
    has_rock_ridge: bool
    oddities: list[str]

    @property
    def is_joliet(self) -> bool:
        return self.volumes[0].is_joliet

    @property
    def label(self) -> str:
        return "Joliet" if self.is_joliet else "ISO 9660"


def read_tree(image: Blob, volumes: list[Volume], allowance: Allowance) -> Tree:
    reader = _Reader(image, volumes[0].is_joliet, allowance)
    root = Record("", SELF, volumes[0].at + ROOT_AT, [volumes[0].root_table])
    reader.read_folder(root, ())
    return Tree(root, volumes, reader.has_rock_ridge, reader.oddities)


def identifier(record: bytes) -> bytes:
    return record[NAME_AT : NAME_AT + record[NAME_AT - 1]]


class _Reader:
    def __init__(self, image: Blob, is_joliet: bool, allowance: Allowance) -> None:
        self._image, self._is_joliet, self._allowance = image, is_joliet, allowance
        self._seen: set[int] = set()
        self.has_rock_ridge = False
        self.oddities: list[str] = []

    def _read(self, start: int, size: int) -> bytes:
        self._allowance.spend(size)
        if start + size > self._image.size:
            raise Damaged(f"its directory tables are cut off at byte {self._image.size}")
        return self._image.read(start, size)

    def read_folder(self, folder: Record, path: tuple[str, ...]) -> None:
        check_depth(len(path))
        if folder.start in self._seen:
            raise Damaged("its folder table loops")
        self._seen.add(folder.start)
        children: list[Record] = []
        dots = {}
        continues = False
        for place, stored in self._records_in(folder, path):
            if (name := identifier(stored)) in (SELF, PARENT):
                dots[name] = place
                if not path and name == SELF:
                    found = rock_ridge.fields(stored, place, self._read)
                    self.has_rock_ridge = any(rock_ridge.is_declaration(field) for _, field in found)
                continue
            record = self._record(stored, place)
            if continues and record.children is None and name == children[-1].stored:
                children[-1].places += record.places
                children[-1].extents += record.extents
            else:
                children.append(record)
            continues = record.children is None and bool(stored[FLAGS_AT] & HAS_MORE_EXTENTS)
            if not all(_orders_agree(stored)):
                self.oddities.append(
                    f"the record of {'/'.join((*path, record.name))} has a wrong big-endian copy"
                )
        folder.dots = [dots[SELF], dots[PARENT]] if len(dots) == 2 else []
        folder.children = sorted(children, key=lambda child: (child.stored, -child.places[0]))
        if path and children and all(child.role is Role.STUB for child in children):
            folder.role = Role.SHELTER
        for child in children:
            if child.children is not None:
                self.read_folder(child, (*path, child.name))

    def _records_in(self, folder: Record, path: tuple[str, ...]) -> Iterator[tuple[int, bytes]]:
        start, where = folder.start, f"the directory of /{'/'.join(path)}"
        table = self._read(start, folder.size)
        at = 0
        while at < len(table):
            record = table[at : at + table[at]]
            if _is_record(record) and len(record) == table[at]:
                if identifier(record) in (SELF, PARENT) and not all(_orders_agree(record)):
                    self.oddities.append(f"{where} has a wrong big-endian copy")
                yield start + at, record
                at += len(record)
                continue
            rest = table[at : at + SECTOR - at % SECTOR]
            if rest[0] and FIRST_DISC in rest:  # records follow, and their files would be lost in silence
                raise Damaged(f"{where} has a broken record at byte {start + at}")
            if rest.count(0) < len(rest):
                self.oddities.append(f"{where} has stray bytes after a sector's last record")
            at += len(rest)

    def _record(self, stored: bytes, place: int) -> Record:
        fields: dict[bytes, bytes] = {}
        long_name = b""
        for _, field in rock_ridge.fields(stored, place, self._read):
            fields[field[:2]] = field
            if field.startswith(rock_ridge.NAME):
                long_name += field[5:]
        name = identifier(stored)
        shown = long_name.decode("utf-8", "replace") or spelling.decode(name, is_joliet=self._is_joliet)
        start = word(stored, EXTENT_AT) * SECTOR
        record = Record(shown, name, place, [(start, start + word(stored, SIZE_AT))])
        year, *rest, quarters_east = _DATE.unpack_from(stored, DATE_AT)
        record.mtime = timestamp([1900 + year, *rest], 15 * quarters_east)
        if rock_ridge.SYMLINK in fields:
            record.role = Role.SYMLINK
        elif link := fields.get(rock_ridge.CHILD_LINK):
            start = word(link, 4) * SECTOR
            record.extents = [(start, start + word(self._read(start, NAME_AT), SIZE_AT))]
            record.role, record.children = Role.RELOCATED, []
        elif stored[FLAGS_AT] & IS_FOLDER:
            if rock_ridge.STUB in fields:
                record.role = Role.STUB
            else:
                record.children = []
        return record


def _is_record(record: bytes) -> bool:
    return (
        len(record) > NAME_AT and NAME_AT + record[NAME_AT - 1] <= len(record) and any(_orders_agree(record))
    )


def _orders_agree(record: bytes) -> tuple[bool, bool, bool]:
    """Return whether both byte orders agree on a record's sector, its size and its disc number."""
    return record[2:6] == record[9:5:-1], record[10:14] == record[17:13:-1], record[28:30] == record[31:29:-1]
