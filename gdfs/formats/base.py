"""What a format is: bytes to entries, and changed entries back to bytes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import ClassVar, NamedTuple

from gdfs.blob import Blob
from gdfs.errors import Damaged, PackError
from gdfs.limits import MAX_DEPTH, MAX_ENTRIES

HEAD_SIZE = 64  # how much of a file `sniff` is shown

Changes = Mapping[int, Blob]  # slot: its new bytes


class Entry(NamedTuple):
    slot: int  # its identity; the name is derived
    name: str
    data: Blob
    mtime: int | None = None  # in nanoseconds; None for the parent's


class Branch(NamedTuple):
    """A folder in a container that has folders of its own."""

    slot: int
    name: str
    children: Listing
    mtime: int | None = None


Listing = Sequence[Entry | Branch]


class View(NamedTuple):
    """A file that is computed from a source."""

    name: str
    render: Callable[[], Blob]
    apply: Callable[[Blob], Blob]  # the saved view to the source's new bytes


class FolderView(NamedTuple):
    """A file's entries, shown beside the file and not in its place."""

    name: str
    container: Container


Views = Sequence[View | FolderView]


class Format(ABC):
    """A constructor checks the tables, and raises NotThisFormat or Damaged."""

    label: ClassVar[str]
    magic: ClassVar[tuple[bytes, ...]] = ()  # the first four bytes; without any, override `sniff`

    def __init__(self, data: Blob) -> None:
        self.data = data

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        """Whether the constructor is worth trying. Every entry of every listing comes through here."""
        return False


class Document(Format):
    """A file that stays a file, and has views beside it."""

    @abstractmethod
    def views(self, name: str) -> Views: ...


class Container(Format):
    """A file that is shown as a folder."""

    has_safe_names: ClassVar[bool] = False  # true where gdfs makes them up
    has_entry_views: ClassVar[bool] = False  # true where `views_of` decides its entries' views
    opens_when_cut_off: ClassVar[bool] = False
    claimed_bytes = 0  # the sum of the entries' sizes, where they could overlap

    @abstractmethod
    def entries(self) -> Listing: ...

    @abstractmethod
    def repack(self, changes: Changes) -> Blob:
        """The container with these entries replaced and all else as it was, or a PackError."""

    def padding_multiple(self) -> int | None:
        """If it stores no sizes, so that padding becomes part of an entry: what it pads entries to."""
        return None

    def with_entry(self, name: str) -> Blob | None:
        """The container with a new, empty entry, if it has a place for one of that name."""
        return None

    def views(self) -> Sequence[View]:
        """Views of the whole container, shown inside its folder."""
        return ()

    def views_of(self, entry: Entry) -> Views:
        """Views of an entry that cannot be recognised by its own bytes."""
        return ()

    def use_companion(self, companion: Blob) -> None:
        """Take note of the sibling file that `formats.COMPANIONS` names for this one."""

    def update_companion(self, companion: Blob, repacked: Blob) -> Blob:
        """The sibling file as it must be, now that this one is `repacked`."""
        return companion

    def faults(self) -> Sequence[str]:
        """Damage that does not keep it from opening."""
        return ()


def read_only_view(name: str, source: Blob, text: bytes) -> View:
    def apply(saved: Blob) -> Blob:
        if not saved.has_same_bytes(Blob.of(text)):
            raise PackError("this view is only for reading")
        return source

    return View(name, lambda: Blob.of(text), apply)


def check_count(count: int, table_end: int, data: Blob) -> None:
    if table_end > data.size:
        raise Damaged(f"a table of {count} entries does not fit in its {data.size} bytes")
    if count > MAX_ENTRIES:
        raise Damaged(f"it has {count} entries, and the limit is {MAX_ENTRIES}")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Damaged(f"it is nested deeper than the limit of {MAX_DEPTH} levels")


def timestamp(fields: Sequence[int], minutes_east: int = 0) -> int | None:
    """Nanoseconds for (year, month, day, hour, minute, second), or None if that is no date."""
    year, month, day, hour, minute, second = fields
    try:
        moment = datetime(
            year, month, day, hour, minute, second, 0, timezone(timedelta(minutes=minutes_east))
        )
    except ValueError:
        return None
    return int(moment.timestamp()) * 10**9 if 1970 <= year < 2200 else None
