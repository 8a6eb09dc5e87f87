"""GODHAND.FST: the paths of the entries of _DATA.AFS, and a second copy of their sizes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from struct import Struct
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.core.limits import MAX_ENTRIES
from gdfs.formats.base import NEW, Branch, Entry, Listing, check_depth
from gdfs.formats.layout import little_words
from gdfs.formats.listings import Shape, encoded_name, name_at

MAGIC = b"FST\0"
HEADER = Struct("<4s4xII")  # magic, offsets of the strings and of the records
RECORD = Struct("<B3sII")  # kind, size, name offset, and a folder's first record or a file's index
SIZE = Struct("<BH")  # high and low part, in units of 16 bytes
MAX_SIZE = 16 * 0xFFFFFF
FOLDER, FILE, END = 1, 2, 3


class _Record(NamedTuple):
    number: int
    name: bytes
    size: bytes
    value: "int | list[_Record]"  # a file's index in the AFS, or a folder's records


class Fst:
    """The table's tree of folders. `afs_count` is the number of entries in the archive that it names."""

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
            kind, size, offset, value = RECORD.unpack_from(self._bytes, at)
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
            if self._strings_at + offset >= len(self._bytes):
                raise Damaged(f"the name of the record at byte {at} lies past the end")
            name = name_at(self._bytes, self._strings_at + offset)
            records.append(_Record((at - self._records_at) // RECORD.size, name, size, value))
        raise Damaged("a folder's listing is cut off")

    def arrange(self, entries: Mapping[int, Entry]) -> Listing:
        """Return the archive's entries under their paths. Those with no path come last, in the top folder."""
        unnamed = dict(entries)

        def listing(records: list[_Record]) -> list[Entry | Branch]:
            items: list[Entry | Branch] = []
            for number, name, _, value in records:
                if isinstance(value, list):
                    items.append(Branch(number, names.decode(name), listing(value)))
                elif entry := unnamed.pop(value, None):
                    items.append(Entry(entry.slot, names.decode(name), entry.data, entry.mtime))
            return items

        return [*listing(self._root), *unnamed.values()]

    def with_sizes(self, sizes: Mapping[int, int]) -> Blob:
        """Return the table with these sizes, by index. One that is too large for the field is left out."""
        patched = bytearray(self._bytes)
        for index, size in sizes.items():
            for at in self._records_of.get(index, ()) if size <= MAX_SIZE else ():
                patched[at + 1 : at + 1 + SIZE.size] = _size_field(size)
        return self._data if patched == self._bytes else self._data.overwrite({0: bytes(patched)})

    def reshaped(
        self, before: Shape, wanted: Listing, indexes: Mapping[int, int], sizes: Sequence[int]
    ) -> Blob:
        """Return the table for the tree `wanted`. `indexes` are its files' by slot, and `sizes` by index."""
        deleted = before.files.keys() - indexes.keys()
        files: dict[int, _Record] = {}
        folders: dict[int, _Record] = {}
        unlisted = defaultdict(list)  # an entry's second path, or a null entry's, is in no listing but stays
        for folder, record in _walk(None, self._root):
            if isinstance(record.value, list):
                folders[record.number] = record
            elif record.value in before.files and record.value not in files:
                files[record.value] = record
            elif record.value not in deleted:
                unlisted[folder].append(record)

        def record_of(item: Entry | Branch) -> _Record:
            if isinstance(item, Branch):
                old = folders.get(item.slot)
                record = _Record(NEW, b"", bytes(SIZE.size), records_of(item.slot, item.children))
            else:
                old, index = files.get(item.slot), indexes[item.slot]
                record = _Record(NEW, b"", _size_field(min(sizes[index], MAX_SIZE)), index)
            if old:
                record = old._replace(value=record.value)
            if old and before.has_name_of(item):
                return record
            return record._replace(name=encoded_name(item.name or f"{item.slot:04}.bin"))

        def records_of(folder: int | None, items: Listing) -> list[_Record]:
            stayed, came = list(unlisted[folder]), []
            for item in items:
                if not before.has_in(folder, item):
                    came.append(record_of(item))
                elif isinstance(item, Branch) or item.slot in files or not before.has_name_of(item):
                    stayed.append(record_of(item))
            return sorted(stayed, key=lambda record: record.number) + came

        return Blob.of(self._bytes[:8] + _tables(records_of(None, wanted)))


def _walk(folder: int | None, records: list[_Record]) -> Iterator[tuple[int | None, _Record]]:
    for record in records:
        yield folder, record
        if isinstance(record.value, list):
            yield from _walk(record.number, record.value)


def _tables(root: list[_Record]) -> bytes:
    """Return the file from byte 8 on: the offsets of the strings and the records, then those two."""
    strings, rows = bytearray(), bytearray()

    def write(records: list[_Record]) -> int:
        start = len(rows)
        rows.extend(RECORD.pack(END, b"", 0, 0) * (len(records) + 1))
        for at, (_, name, size, value) in zip(count(start, RECORD.size), records):
            offset = len(strings)
            strings.extend(name + b"\0")
            if isinstance(value, list):
                RECORD.pack_into(rows, at, FOLDER, size, offset, write(value) if value else 0)
            else:
                RECORD.pack_into(rows, at, FILE, size, offset, value)
        return start

    write(root)
    strings += bytes(-len(strings) % 16)
    return little_words([HEADER.size, HEADER.size + len(strings)]) + strings + rows


@lru_cache(maxsize=4096)  # each save writes those of all the edited files again
def _size_field(size: int) -> bytes:
    return SIZE.pack(*divmod(-(-size // 16), 1 << 16))
