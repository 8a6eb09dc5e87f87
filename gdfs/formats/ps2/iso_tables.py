"""An ISO's directory trees, as pycdlib reads them."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from pycdlib.pycdlib import PyCdlib

from gdfs.core import names
from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import Damaged
from gdfs.core.limits import MIB
from gdfs.formats.base import check_depth, timestamp
from gdfs.formats.ps2.twins import SECTOR

MAX_TABLE_BYTES = 32 * MIB
_VERSION = re.compile(r"\.?(;[0-9]+)?$")


class Record(NamedTuple):
    name: str
    start: int
    size: int
    mtime: int | None
    at: int  # where the directory record itself is
    children: "list[Record] | None"


def read_trees(image: Blob) -> list[list[Record]]:
    """The root of each tree. The first has the names that Linux would show."""
    iso = PyCdlib()
    try:
        iso.open_fp(cast(BinaryIO, _Tables(image)))
        if iso.logical_block_size != SECTOR:
            raise Damaged(f"its sectors are {iso.logical_block_size} bytes, not {SECTOR}")
        trees = [_read_folder(image, iso.pvd.root_directory_record(), is_joliet=False)]
        if iso.joliet_vd is not None:
            joliet = _read_folder(image, iso.joliet_vd.root_directory_record(), is_joliet=True)
            trees.insert(1 if iso.has_rock_ridge() else 0, joliet)
    except (Damaged, OSError):
        raise
    except Exception as error:  # on bad input, pycdlib raises whatever it runs into
        raise Damaged(f"its directory tables are broken: {error}") from None
    return trees


def _read_folder(image: Blob, folder: Any, is_joliet: bool, depth: int = 0) -> list[Record]:
    check_depth(depth)
    places = dict(_record_places(image, folder.extent_location() * SECTOR, folder.get_data_length()))
    records = []
    for child in folder.children:
        if child.is_dot() or child.is_dotdot() or child.is_symlink():
            continue
        if child.data_continuation is not None:
            raise Damaged("it has a file in several extents, which gdfs does not read")
        d = child.date
        fields = d.years_since_1900 + 1900, d.month, d.day_of_month, d.hour, d.minute, d.second
        records.append(
            Record(
                _name(child, is_joliet),
                child.extent_location() * SECTOR,
                child.get_data_length(),
                timestamp(fields, 15 * d.gmtoffset),
                places[child.file_ident],
                _read_folder(image, child, is_joliet, depth + 1) if child.is_dir() else None,
            )
        )
    return records


def _name(record: Any, is_joliet: bool) -> str:
    if record.rock_ridge is not None and (name := record.rock_ridge.name()):
        return str(name.decode("utf-8", "replace"))
    stored = record.file_ident
    return _VERSION.sub("", stored.decode("utf-16-be", "replace") if is_joliet else names.decode(stored), 1)


def _record_places(image: Blob, start: int, size: int) -> Iterator[tuple[bytes, int]]:
    """Each identifier in a directory, and where its record is. pycdlib sorts records and forgets that."""
    listing = image.read(start, size)
    at = 0
    while at < len(listing):
        if listing[at]:
            yield listing[at + 33 : at + 33 + listing[at + 32]], start + at
        at += listing[at] or SECTOR - at % SECTOR


class _Tables(BlobReader):
    """The image as pycdlib needs to see it.

    It seems endless, or pycdlib would shrink the files of a cut-off image to fit. Its UDF is hidden,
    or pycdlib would refuse the whole image for a lost anchor.
    """

    def __init__(self, image: Blob) -> None:
        super().__init__(image.slice_or_missing(0, 1 << 44))
        self._image_size = image.size
        self._allowance = MAX_TABLE_BYTES

    def read(self, size: int = -1) -> bytes:
        self._allowance -= size
        if size < 0 or self._allowance < 0:
            raise Damaged(f"its directory tables pass the limit of {MAX_TABLE_BYTES // MIB} MiB")
        if self.tell() + size > self._image_size:
            raise Damaged(f"its directory tables are cut off at byte {self._image_size}")
        data = super().read(size) or b""
        return bytes(size) if data.startswith(b"\0BEA01") else data
