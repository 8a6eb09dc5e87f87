"""A DZB's header: a count and an offset for each of six tables."""

from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob

HEADER = Struct(">12I4x")
TRIANGLE = Struct(">5H")  # three vertices, property, group
RECORD_SIZES = (12, TRIANGLE.size, 2, 0x14, 0x34, 16)  # in the order of `Tables`
MAX_RECORDS = 1 << 16  # of each kind, since they name each other in 16 bits
NONE = 0xFFFF  # in place of an index


class Table(NamedTuple):
    start: int
    end: int
    length: int

    def read(self, data: Blob) -> bytes:
        return data.read(self.start, self.end - self.start)


class Tables(NamedTuple):
    vertices: Table
    triangles: Table
    blocks: Table
    nodes: Table
    groups: Table
    properties: Table


def read_tables(data: Blob) -> Tables:
    words = data.unpack(HEADER)
    return Tables._make(
        Table(start, start + count * size, count)
        for count, start, size in zip(words[::2], words[1::2], RECORD_SIZES, strict=True)
    )
