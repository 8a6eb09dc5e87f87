"""An AFS's table of names, which has a record for each entry."""

from collections.abc import Iterable, Iterator, Mapping
from struct import Struct
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.formats.base import timestamp

RECORD = Struct("<32s6HI")  # name, date and time, and often the size again
NAME = Struct("32s")
SIZE, SIZE_AT = Struct("<I"), 44
MAX_NAME = NAME.size - 1


class NameTable(NamedTuple):
    pointer_at: int
    start: int
    data: Blob

    @property
    def end(self) -> int:
        return self.start + self.data.size

    def names_and_times(self, count: int) -> Iterator[tuple[str, int | None]]:
        for name, *date, _ in RECORD.iter_unpack(self.data.read(0, RECORD.size * count)):
            yield names.decode(name), timestamp(date)

    def with_sizes(self, resized: Iterable[tuple[int, int, int]]) -> Blob:
        """Return the table after each (index, old size, new size). A field that held no size is kept."""
        records = bytearray(self.data.read())
        for index, old, new in resized:
            if SIZE.unpack_from(records, RECORD.size * index + SIZE_AT)[0] == old:
                SIZE.pack_into(records, RECORD.size * index + SIZE_AT, new % 2**32)
        return Blob.of(records)

    def reshaped(self, count: int, added: int, named: Mapping[int, bytes], deleted: Iterable[int]) -> Blob:
        records = bytearray(self.data.read())
        records[RECORD.size * count : RECORD.size * count] = bytes(RECORD.size * added)
        for index, name in named.items():
            NAME.pack_into(records, RECORD.size * index, name)
        for index in deleted:
            records[RECORD.size * index : RECORD.size * (index + 1)] = bytes(RECORD.size)
        return Blob.of(records)
