"""What a format is: bytes to entries or views, and changed ones back to bytes.

A format knows only its own bytes. Its name and the other entries of the game come as a `Context`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from types import MappingProxyType
from typing import ClassVar, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.core.limits import MAX_DEPTH, MAX_ENTRIES

HEAD_SIZE = 64  # how much of a file `sniff` is shown
NEW = 1 << 32  # in `reshape`, added entries and folders have slots from here up, in the order of adding

Changes = Mapping[int, Blob]  # slot: its new bytes
Opener = Callable[[Blob], "Format"]
Adder = Callable[[str, Blob], "Packed"]  # a new view's name and bytes, to its source's new bytes
Deriver = Callable[
    [Blob, Blob], "Packed"
]  # a file's new bytes and the derived file's, to the latter's new bytes
Facts = Mapping[str, str | int | None]


class Context:
    """A file's name, and the other entries of the game. This base class has none; the tree's has them.

    Paths start in the folder that holds the file, may be in any letter case, and may run through `..` and
    containers, as in `../../other.arc/walk.bck`.
    """

    unedited: Context | None = None  # in `side_edits`: the same folder, without this mod's edits in it

    folder_name = ""  # of the folder or container that holds the file, where that is known

    def __init__(self, name: str = "") -> None:
        self.name = name

    def names(self, folder: str = "") -> Sequence[str]:
        """Return the names in a folder or container, in their order. By default it is the file's own."""
        return () if folder else (self.name,)

    def read(self, path: str) -> Blob | None:
        """Return an entry's bytes, unpacked and with its edits, or None if there is no such file."""
        return None


class Packed(NamedTuple):
    """A file's new bytes, and what else comes of changing it."""

    data: Blob  # the file's own blob if it has not changed
    warnings: Sequence[str] = ()  # what was dropped or approximated; the file's path is put before each
    others: Mapping[str, Blob] = MappingProxyType({})  # the entries that change with it, by Context's paths


class Entry(NamedTuple):
    slot: int  # its identity; the name is derived
    name: str
    data: Blob
    mtime: int | None = None  # in nanoseconds; None for the parent's
    # Tried first, for bytes that cannot be known by themselves. It must pickle: a class, or a partial of one.
    opener: Opener | None = None


class Branch(NamedTuple):
    """A folder in a container that has folders of its own."""

    slot: int
    name: str
    children: Listing
    mtime: int | None = None


Listing = Sequence[Entry | Branch]


class View(NamedTuple):
    """A file that is worked out from a source. Beside it, its name starts with the source's name or stem."""

    name: str
    render: Callable[[], Blob]  # called to learn its size, so it should give a blob that is made when read
    # From the saved view to the source's new bytes. If `others` change, the mod stores them and the source,
    # not the view.
    apply: Callable[[Blob], Packed] | None = None
    part: Hashable = None  # edited views of different parts combine; None is all of the source
    is_costly: bool = False  # to size, so a listing leaves that until someone asks
    order: int = 0  # the edited views of one source are applied from the lowest up
    # From the saved view to what is shown: the same, with what it borrows from other files up to date.
    refresh: Callable[[Blob], Blob] | None = None


class ViewFolder(NamedTuple):
    """For views that are many, or costly even to name."""

    name: str
    views: Callable[[], Sequence[View]]  # a FormatError leaves the folder empty
    add: Adder | None = None


class EntryFolder(NamedTuple):
    """A file's entries, shown beside the file and not in its place."""

    name: str
    container: Container
    add: Adder | None = None


Views = Sequence[View | ViewFolder | EntryFolder]


class Format(ABC):
    """A kind of file. Its constructor reads only headers and tables, and raises NotThisFormat or Damaged."""

    label: ClassVar[str]  # what messages call it
    id: ClassVar[str]  # with `version`, part of every cache key; by default, the class's full name
    version: ClassVar[int] = 1  # raise it when a saved view would be encoded differently
    magic: ClassVar[tuple[bytes, ...]] = ()  # the first four bytes; without any, override `sniff`

    def __init_subclass__(cls) -> None:
        cls.id = vars(cls).get("id", f"{cls.__module__}.{cls.__qualname__}")

    def __init__(self, data: Blob) -> None:
        self.data = data

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        """Return the name and bytes of a new file that has this view, or None if it is no view of ours."""
        return None

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        """Return whether the constructor is worth trying. Every entry of every listing is asked."""
        return False

    def views(self, context: Context) -> Views:
        """Return the views, which every listing asks for, so leave the work to each of them."""
        return ()

    def facts(self) -> Facts:
        """Return what `gdfs info` says of the file, beyond what it says of any."""
        return {}

    def faults(self, context: Context) -> Sequence[str]:
        """Return the damage that does not keep the file from opening."""
        return ()

    def cautions(self, context: Context) -> Sequence[str]:
        """Return what `gdfs check` warns of, although it is no damage."""
        return ()

    def derived(self, context: Context) -> Mapping[str, Deriver]:
        """Return the files beside this one that must agree with it, however it is edited, by their names."""
        return {}

    def side_edits(self, new: Blob, context: Context) -> Mapping[str, Blob]:
        """Return the other entries that change when this one is saved as `new`. They are stored as edits."""
        return {}

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Combine mods' versions of this file, or return None. Each clash is a warning; the later wins."""
        return None


class Container(Format):
    """A file that is shown as a folder."""

    has_safe_names: ClassVar[bool] = False  # true where gdfs makes them up
    has_empty_tables: ClassVar[bool] = False  # an empty entry has views, so adding a view can add its entry
    usual_suffix: ClassVar[str | None] = None  # of a whole file of this format
    opens_when_cut_off: ClassVar[bool] = False
    claimed_bytes = 0  # the sum of the entries' sizes, where they could overlap

    @abstractmethod
    def entries(self, context: Context) -> Listing: ...

    @abstractmethod
    def repack(self, changes: Changes, context: Context) -> Packed:
        """Return the container with these entries replaced and all else kept, or raise PackError."""

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        """Return the container with the files and folders of `wanted`, or raise PackError.

        `wanted` is what `entries` gave, less what is deleted. What is renamed or moved keeps its slot. What
        is added has a slot from NEW up and no bytes: `repack` of the result fills it. Both come last in
        their folder, but for a rename within it. No two names of a folder differ only in letter case.
        """
        raise PackError(f"the entries of this {self.label} cannot be added, deleted or renamed")

    def vacancies(self, names: Iterable[str]) -> Mapping[str, int]:
        """Return which of these lower-case names are added just by saving them, with their slots."""
        return {}

    def padding_multiple(self) -> int | None:
        """Return what entries are padded to, if no sizes are stored and padding becomes theirs."""
        return None


def check_count(count: int, table_end: int, data: Blob) -> None:
    if table_end > data.size:
        raise Damaged(f"a table of {count} entries does not fit in its {data.size} bytes")
    if count > MAX_ENTRIES:
        raise Damaged(f"it has {count} entries, and the limit is {MAX_ENTRIES}")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Damaged(f"it is nested deeper than the limit of {MAX_DEPTH} levels")


def timestamp(fields: Sequence[int], minutes_east: int = 0) -> int | None:
    """Return the nanoseconds of (year, month, day, hour, minute, second), or None if it is no date."""
    year, month, day, hour, minute, second = fields
    try:
        moment = datetime(
            year, month, day, hour, minute, second, 0, timezone(timedelta(minutes=minutes_east))
        )
    except ValueError:
        return None
    return int(moment.timestamp()) * 10**9 if 1970 <= year < 2200 else None
