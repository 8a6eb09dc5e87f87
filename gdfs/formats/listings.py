"""What the containers share when they change shape: comparing listings, and storing new names."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, PackError
from gdfs.formats.base import Branch, Entry, Listing

MAX_NAME = 255  # bytes, where names end in a NUL

_Kind = TypeVar("_Kind")


class Place(NamedTuple):
    folder: int | None  # its slot; None for the top
    name: str


class Shape(NamedTuple):
    """Where each slot of a listing is."""

    files: dict[int, Place]
    folders: dict[int, Place]

    @staticmethod
    def of(listing: Listing) -> "Shape":
        shape = Shape({}, {})
        pending: list[tuple[int | None, Listing]] = [(None, listing)]
        for folder, items in pending:
            for item in items:
                shape._places(item)[item.slot] = Place(folder, item.name)
                if isinstance(item, Branch):
                    pending.append((item.slot, item.children))
        return shape

    def _places(self, item: Entry | Branch) -> dict[int, Place]:
        return self.folders if isinstance(item, Branch) else self.files

    def has_in(self, folder: int | None, item: Entry | Branch) -> bool:
        place = self._places(item).get(item.slot)
        return place is not None and place.folder == folder

    def has_name_of(self, item: Entry | Branch) -> bool:
        place = self._places(item).get(item.slot)
        return place is not None and place.name == item.name

    def path(self, place: Place) -> str:
        return "/".join(reversed(list(self._names_up_from(place))))

    def _names_up_from(self, place: Place) -> Iterator[str]:
        yield place.name
        while place.folder is not None:
            place = self.folders[place.folder]
            yield place.name


def encoded_name(name: str, limit: int = MAX_NAME, encoding: str = "cp932") -> bytes:
    """Return a name as it is stored, without its NUL."""
    if name in ("", ".", "..") or not set(name).isdisjoint("/\\\0"):
        raise PackError(f"{name!r} cannot be the name of a file or folder")
    encoded = name.encode(encoding, "replace")
    if encoded.decode(encoding) != name:
        raise PackError(
            f"{name} cannot be stored: names are {'ASCII' if encoding == 'ascii' else 'Shift-JIS'}"
        )
    if len(encoded) > limit:
        raise PackError(f"{name} cannot be stored: it takes {len(encoded)} bytes, and the limit is {limit}")
    return encoded


def name_at(strings: bytes, offset: int) -> bytes:
    return strings[offset : offset + MAX_NAME + 1].partition(b"\0")[0]


def reopened(kind: Callable[[Blob], _Kind], data: Blob) -> _Kind:
    """Open a reshaped container, so that it is held to the limits that reading has."""
    try:
        return kind(data)
    except FormatError as error:
        raise PackError(
            f"it could not be opened again: {str(error) or 'nothing would tell what it is'}"
        ) from None
