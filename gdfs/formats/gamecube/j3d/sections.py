"""A J3D file's sections. Each is a tag, a size, a count, and offsets of tables, counted from the tag."""

import re
from collections.abc import Mapping, Sequence
from struct import Struct, pack
from typing import Any, NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.layout import big_words

HEADER = Struct(">4x4sII16x")  # kind, size of the file, number of sections
OPENING = Struct(">4sI")  # of a section: tag, size
SHORT, WORD = Struct(">H"), Struct(">I")
NAME = Struct(">2xH")  # a hash, and an offset from the table
FILE_SIZE_AT, SECTION_SIZE_AT, COUNT_AT = 8, 4, 8
ALIGNMENT = 32
NONE = 0xFFFF  # in place of an index
MAX_SECTIONS = 32
MAX_RECORDS = 8192  # textures, materials, shapes or joints in a model
MAX_NAME = 255

_TAG = re.compile(rb"[A-Z]{3}[0-9]")


class Section:
    """One section of a file. A `field` is the place in its header that holds a table's offset."""

    def __init__(self, tag: str, start: int, data: Blob) -> None:
        self.tag = tag
        self.start = start
        self.data = data

    def count(self, limit: int = MAX_RECORDS) -> int:
        count: int = self.unpack(SHORT, COUNT_AT)[0]
        if count > limit:
            raise Damaged(f"{self.tag} has {count} records, and the limit is {limit}")
        return count

    def offset(self, field: int) -> int:
        """Return where a table starts, or 0 if it is absent."""
        return int(self.unpack(WORD, field)[0])

    def read(self, at: int, size: int) -> bytes:
        if at + size > self.data.size:
            raise Damaged(f"{self.tag} needs bytes {at} to {at + size}, but has only {self.data.size}")
        return self.data.read(at, size)

    def unpack(self, layout: Struct, at: int) -> tuple[Any, ...]:
        return layout.unpack(self.read(at, layout.size))

    def table(self, field: int, size: int, skip: int = 0) -> bytes:
        if size and not self.offset(field):
            raise Damaged(f"{self.tag} lacks a table that it uses")
        return self.read(self.offset(field) + skip, size) if size else b""

    def records(self, field: int, layout: Struct, count: int, first: int = 0) -> list[tuple[Any, ...]]:
        return list(layout.iter_unpack(self.table(field, count * layout.size, first * layout.size)))

    def record(self, field: int, layout: Struct, index: int) -> tuple[Any, ...]:
        return self.records(field, layout, 1, index)[0]

    def shorts(self, field: int, count: int, first: int = 0) -> list[int]:
        return [value for (value,) in self.records(field, SHORT, count, first)]

    def remapped(self, field: int, layout: Struct) -> list[tuple[Any, ...]]:
        return [self.record(field, layout, index) for index in self.remapping(field)]

    def remapping(self, field: int) -> Sequence[int]:
        """Return which record each index has. Equal ones are stored once, and the next table says whose."""
        return self.shorts(field + 4, self.count()) if self.offset(field + 4) else range(self.count())

    def names(self, field: int) -> list[str]:
        """Return a name for each record, which is empty where none is stored."""
        stored = [names.decode(name) for _, name in self._stored_names(field)]
        return stored + [""] * (self.count() - len(stored))

    def names_extent(self, field: int) -> tuple[int, int]:
        start, stored = self.offset(field), self._stored_names(field)
        ends = [start + NAME.size * (1 + len(stored)), *(at + len(name) + 1 for at, name in stored)]
        return start, min(max(ends), self.data.size)

    def _stored_names(self, field: int) -> list[tuple[int, bytes]]:
        if not (start := self.offset(field)):
            return []
        count = min(self.unpack(SHORT, start)[0], self.count())
        places = [start + at for (at,) in self.records(field, NAME, count, first=1)]
        return [(at, self.data.read(at, MAX_NAME).partition(b"\0")[0]) for at in places]


class Sections:
    """A file's sections by tag, as their order varies. Those before any damage can still be used."""

    def __init__(self, data: Blob) -> None:
        self.data = data
        self.faults: list[str] = []
        self._found: dict[str, Section] = {}
        self._end = HEADER.size
        _, self._stated_size, count = data.unpack(HEADER)
        for _ in range(min(count, MAX_SECTIONS)):
            tag, size = OPENING.unpack(data.read(self._end, OPENING.size).ljust(OPENING.size, b"\0"))
            if not _TAG.fullmatch(tag):  # some of the game's BMTs claim more sections than they have
                break
            if not OPENING.size <= size <= data.size - self._end:
                left = data.size - self._end
                self.faults.append(f"{tag.decode()} claims {size} bytes, and the file has {left} left")
                break
            section = Section(tag.decode(), self._end, data.slice(self._end, self._end + size))
            self._found.setdefault(section.tag, section)
            self._end += size

    @property
    def tags(self) -> set[str]:
        return set(self._found)

    def get(self, tag: str) -> Section | None:
        return self._found.get(tag)

    def __getitem__(self, tag: str) -> Section:
        if tag not in self._found:
            raise Damaged(self.faults[0] if self.faults else f"it has no {tag} section")
        return self._found[tag]

    def replaced(self, changes: Mapping[str, Blob]) -> Blob:
        """Return the file with other bytes for these sections, and the sizes to match."""
        data = self.data
        for old in sorted((self[tag] for tag in changes), key=lambda section: -section.start):
            new = changes[old.tag].overwrite({SECTION_SIZE_AT: big_words([changes[old.tag].size])})
            data = Blob.join([data.slice(0, old.start), new, data.slice(old.start + old.data.size)])
        if data.size == self.data.size:
            return data
        uncounted = self.data.size - self._end if self._stated_size == self._end else 0
        return data.overwrite({FILE_SIZE_AT: big_words([data.size - uncounted])})


class Table(NamedTuple):
    """A table of a section that is being made."""

    data: bytes | None  # None if it is absent
    alignment: int = 4


def new_section(tag: str, count: int | None, tables: Sequence[Table]) -> Blob:
    opening = b"" if count is None else shorts([count, NONE])
    start = OPENING.size + len(opening) + WORD.size * len(tables)
    body, offsets = bytearray(), []
    for data, alignment in tables:
        if data is not None:
            body += bytes(-(start + len(body)) % alignment)
        offsets.append(0 if data is None else start + len(body))
        body += data or b""
    body += bytes(-(start + len(body)) % ALIGNMENT)
    return Blob.of(OPENING.pack(tag.encode(), start + len(body)) + opening + big_words(offsets) + body)


def shorts(values: Sequence[int]) -> bytes:
    return pack(f">{len(values)}H", *values)
