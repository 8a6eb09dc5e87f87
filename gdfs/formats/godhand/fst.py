"""GODHAND.FST: the paths of the entries of _DATA.AFS, and their sizes once more."""

from collections.abc import Mapping
from struct import Struct
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.core.limits import MAX_ENTRIES
from gdfs.formats.base import Branch, Entry, Listing, check_depth

MAGIC = b"FST\0"
HEADER = Struct("<4s4xII")  # magic, offsets of the strings and of the records
RECORD = Struct("<B3xII")  # kind, name offset, and a folder's first record or a file's index
SIZE = Struct("<BH")  # at byte 1 of a record: high and low part, in units of 16 bytes
FOLDER, FILE, END = 1, 2, 3


class _Record(NamedTuple):
    number: int
    name: str
    value: "int | list[_Record]"  # a file's index in the AFS, or a folder's records


class Fst:
    def __init__(self, data: Blob, afs_count: int) -> None:
        magic, self._strings_at, self._records_at = data.unpack(HEADER)
        if magic != MAGIC:
            raise Damaged("it does not start with FST")
        self._data = data
        self._bytes = data.read(0, 64 * MAX_ENTRIES)
        self._afs_count = afs_count
        self._seen: set[int] = set()
        self._records_of: dict[int, list[int]] = {}  # index in the AFS: where its records are
        self._root = self._read_folder(self._records_at, depth=0)

    def _read_folder(self, start: int, depth: int) -> list[_Record]:
        check_depth(depth)
        records: list[_Record] = []
        for at in range(start, len(self._bytes) - RECORD.size + 1, RECORD.size):
            kind, name_at, value = RECORD.unpack_from(self._bytes, at)
            if kind == END:
                return records
            if at in self._seen:
                raise Damaged("its folder table loops")
            self._seen.add(at)
            if kind == FOLDER:
                value = self._read_folder(self._records_at + value, depth + 1) if value else []
            elif kind == FILE and value < self._afs_count:
                self._records_of.setdefault(value, []).append(at)
            else:
                raise Damaged(f"the record at byte {at} is neither a folder nor one of the AFS's entries")
            name_at += self._strings_at
            if name_at >= len(self._bytes):
                raise Damaged(f"the name of the record at byte {at} lies past the end")
            name = names.decode(self._bytes[name_at : name_at + 256])
            records.append(_Record((at - self._records_at) // RECORD.size, name, value))
        raise Damaged("a folder's listing is cut off")

    def arrange(self, entries: Mapping[int, Entry]) -> Listing:
        """The entries under their paths. Those with none come last, at the top."""
        unnamed = dict(entries)

        def listing(records: list[_Record]) -> list[Entry | Branch]:
            items: list[Entry | Branch] = []
            for number, name, value in records:
                if isinstance(value, list):
                    items.append(Branch(number, name, listing(value)))
                elif entry := unnamed.pop(value, None):
                    items.append(Entry(entry.slot, name, entry.data, entry.mtime))
            return items

        return [*listing(self._root), *unnamed.values()]

    def with_sizes(self, sizes: Mapping[int, int]) -> Blob:
        """The game takes a file's size from here. One too large for the field keeps its record."""
        patches = {}
        for index, size in sizes.items():
            if (units := -(-size // 16)) < 1 << 24:
                for at in self._records_of.get(index, ()):
                    patches[at + 1] = SIZE.pack(*divmod(units, 1 << 16))
        return self._data.overwrite(patches) if patches else self._data
