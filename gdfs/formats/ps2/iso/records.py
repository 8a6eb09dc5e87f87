"""What ISO 9660, Joliet and UDF have in common: each is a tree of records that point at sectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise

from gdfs.core.errors import Damaged
from gdfs.core.limits import MIB
from gdfs.formats.layout import big_words, little_words

SECTOR = 2048
MAX_TABLE_BYTES = 32 * MIB

Span = tuple[int, int]  # (start, end), in bytes


class Role(Enum):
    ORDINARY = auto()
    SYMLINK = auto()
    # Rock Ridge keeps a folder that is too deep for ISO 9660 in a shelter near the root.
    RELOCATED = auto()  # its record where it belongs
    STUB = auto()  # its record in the shelter
    SHELTER = auto()


class Record:
    """A file or folder as one tree has it."""

    __slots__ = ("children", "dots", "extents", "mtime", "name", "places", "role", "stored")

    def __init__(self, name: str, stored: bytes, place: int, extents: list[Span]) -> None:
        self.name = name
        self.stored = stored  # the name as ISO 9660 stores it, or UDF's whole file identifier
        self.places = [place]  # of its directory record for each extent, or of its UDF entry
        self.extents = extents  # of a file's bytes, or a folder's table
        self.children: list[Record] | None = None
        self.dots: Sequence[int] = ()  # the places of a folder's "." and ".."
        self.mtime: int | None = None
        self.role = Role.ORDINARY

    @property
    def start(self) -> int:
        return self.extents[0][0] if self.extents else 0

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.extents)

    @property
    def is_scattered(self) -> bool:
        return any(end != start for (_, end), (start, _) in pairwise(self.extents))

    @property
    def is_shown(self) -> bool:
        return self.role in (Role.ORDINARY, Role.RELOCATED)

    def descendants(self) -> Iterator[Record]:
        for child in self.children or ():
            yield child
            if child.children:
                yield from child.descendants()


class Allowance:
    """A count of the bytes of tables that may still be read, which bounds the work on an image."""

    def __init__(self) -> None:
        self._left = MAX_TABLE_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Damaged(f"its directory tables pass the limit of {MAX_TABLE_BYTES // MIB} MiB")


def both_orders(*numbers: int) -> bytes:
    return b"".join(little_words([number]) + big_words([number]) for number in numbers)


def word(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4], "little")
