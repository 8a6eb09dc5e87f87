"""A count, then (tag, number of records, offset) for each chunk: stages, rooms and ActorDat.bin."""

import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterable
from struct import Struct
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Changes, Container, Context, Entry, Packed
from gdfs.formats.layout import big_words, check_offset
from gdfs.formats.placement import relocate

COUNT = Struct(">I")
CHUNK = Struct(">4sII")
FILLER = b"\xff"
MAX_CHUNKS = 255  # a file with more is not recognised

_OPENING = re.compile(rb"\0\0\0[^\0][ -~]{4}")


class Chunk(NamedTuple):
    tag: bytes
    records: int
    start: int


def entry_name(tag: bytes) -> str:
    return f"{name}.bin" if (name := names.decode(tag)) else ""


class ChunkFile(Container):
    """A file of tagged chunks. A subclass says which tags it knows, and how long their records are."""

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return _OPENING.match(head) is not None

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (count,) = data.unpack(COUNT)
        self.table_end: int = COUNT.size + CHUNK.size * count
        table = data.read(COUNT.size, CHUNK.size * count)
        whole_rows = table[: len(table) - len(table) % CHUNK.size]
        self.chunks = [Chunk(*fields) for fields in CHUNK.iter_unpack(whole_rows)]
        if not self.is_known({chunk.tag for chunk in self.chunks}):
            raise NotThisFormat
        if self.table_end > data.size:
            raise Damaged(f"a table of {count} chunks does not fit in its {data.size} bytes")
        for chunk in self.chunks:
            if chunk.records and not self.table_end <= chunk.start < data.size:
                raise Damaged(
                    f"chunk {names.decode(chunk.tag)} starts outside its data, at byte {chunk.start}"
                )

    @abstractmethod
    def is_known(self, tags: set[bytes]) -> bool: ...

    @abstractmethod
    def measure(self, chunk: Chunk, room: int) -> int:
        """Return the size of a chunk that has records, and `room` bytes before whatever comes next."""

    @abstractmethod
    def record_size(self, chunk: Chunk) -> int | None: ...

    def locate_chunks(self, other_starts: Iterable[int] = ()) -> None:
        stops = sorted({self.data.size, *other_starts, *(c.start for c in self.chunks if c.records)})
        self.extents: dict[int, tuple[int, int]] = {}
        for slot, chunk in enumerate(self.chunks):
            start = min(chunk.start, self.data.size)
            size = self.measure(chunk, stops[bisect_right(stops, start)] - start) if chunk.records else 0
            if start + size > self.data.size:
                raise Damaged(f"chunk {names.decode(chunk.tag)} is cut off at byte {self.data.size}")
            self.extents[slot] = start, start + size
        self.claimed_bytes = sum(end - start for start, end in self.extents.values())

    def chunk_data(self, slot: int) -> Blob:
        return self.data.slice(*self.extents[slot])

    def entries(self, context: Context) -> list[Entry]:
        return [
            Entry(slot, entry_name(chunk.tag), self.chunk_data(slot))
            for slot, chunk in enumerate(self.chunks)
        ]

    def repack(self, changes: Changes, context: Context) -> Packed:
        """Replace chunks. Some hold absolute offsets, so nothing shifts: a grown chunk moves to the end."""
        counts = {slot: self._count_records(slot, new) for slot, new in changes.items()}
        data, starts = relocate(
            self.data, self.extents, changes, lambda slot: 4, lambda start, end: start == self.data.size
        )
        check_offset(data.size)
        patches = {}
        for slot, new in changes.items():
            patches[COUNT.size + CHUNK.size * slot + 4] = big_words([counts[slot], starts[slot]])
            start, end = self.extents[slot]
            unused = start + new.size if starts[slot] == start else start
            if unused < end and not self._is_shared(slot):
                patches[unused] = FILLER * (end - unused)  # so that no chunk seems to run on into it
        if data.size > self.data.size and self.data.size % 32 == 0:
            patches[data.size] = FILLER * (-data.size % 32)
        return Packed(data.overwrite(patches))

    def _count_records(self, slot: int, new: Blob) -> int:
        chunk, (start, end) = self.chunks[slot], self.extents[slot]
        if new.size == end - start:
            return chunk.records
        size = self.record_size(chunk)
        if not size or end - start != size * chunk.records:
            raise PackError(f"the size of its records is unknown, so it must stay {end - start} bytes long")
        if new.size % size:
            raise PackError(f"{new.size} bytes is not a whole number of {size}-byte records")
        return new.size // size

    def _is_shared(self, slot: int) -> bool:
        start, end = self.extents[slot]
        return any(other != slot and a < end and start < b for other, (a, b) in self.extents.items())
