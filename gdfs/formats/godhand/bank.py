"""TM3, a bank of pictures. It is shown as a file, for other tools, with its pictures in `NAME.d`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from struct import Struct
from typing import TYPE_CHECKING, cast

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, NotThisFormat, PackError
from gdfs.formats.base import Changes, Context, Entry, EntryFolder, Format, Packed, Views, check_count
from gdfs.formats.godhand.slots import SlotTable
from gdfs.formats.layout import align, little_words
from gdfs.formats.parts import winners
from gdfs.formats.ps2.tim import COLOUR_NAMES, Tim, check_sides, new_tim3
from gdfs.formats.settings import Keyword, RowName, naming, settings_view
from gdfs.formats.table_views import opened_versions
from gdfs.media.tables.table import Row

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Raster

HEADER = Struct("<4xI8x")  # magic, number of pictures
COUNT_AT = 4
NAME_SIZE = 8
ALIGNMENT = 64
MAX_PICTURES = 255  # a model names one with a byte, and 255 names none

_NEW_NAME = re.compile(r"(?:([0-9]{3})_)?(.*)\.(png|tim3)", re.IGNORECASE | re.DOTALL)
_DEPTHS = {4: "16 colours", 8: "256 colours"}
_DEPTH_ALIASES = {
    alias: bits
    for bits in _DEPTHS
    for alias in (f"{1 << bits}", f"{1 << bits} colors", f"{bits}-bit", f"{bits}-bit indexed", f"C{bits}")
}
_COLUMNS = RowName("picture"), Keyword("pixel_format", _DEPTHS | COLOUR_NAMES, _DEPTH_ALIASES)


def with_new_picture(bank: Blob, name: str, painted: Raster) -> tuple[int, Packed]:
    """Return the number of a new last picture, and the bank with it. `name` is cut to what a bank holds."""
    pictures, picture = BankPictures(bank), new_tim3(painted)
    stored_name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:NAME_SIZE].encode()
    return len(pictures.offsets), picture._replace(data=pictures.extended([(stored_name, picture.data)]))


class Bank(Format):
    label = "TM3 bank"
    magic = (b"TM3\0",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._pictures = BankPictures(data)

    def views(self, context: Context) -> Views:
        return [EntryFolder(f"{context.name}.d", self._pictures, self._add)]

    def _add(self, name: str, saved: Blob) -> Packed:
        number = f"{len(self._pictures.offsets):03}"
        if not (match := _NEW_NAME.fullmatch(name)):
            raise PackError(f"a bank takes only pictures, under a name such as {number}_hat.png")
        typed_number, stem, suffix = match.groups()
        if typed_number != number:
            raise PackError(f"a new picture takes the next number, so name it {number}_{stem}.{suffix}")
        if not (stem.isascii() and len(stem) <= NAME_SIZE and names.is_safe(name)):
            raise PackError(f"a picture's name, after its number, has at most {NAME_SIZE} ASCII characters")
        picture = _new_picture(saved, is_png=suffix.lower() == "png")
        return picture._replace(data=self._pictures.extended([(stem.encode(), picture.data)]))

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Take each picture whole from the last mod that changes or adds it."""
        own, banks = self._pictures, opened_versions(BankPictures, versions)
        if not banks or not all(map(own.is_kept_by, banks)):
            return None
        stored = [bank.stored() for bank in banks]
        chosen, clashes = winners(
            _comparable(own.stored()), list(map(_comparable, stored)), "picture {:03}".format
        )
        pictures = {slot: stored[index][slot] for slot, index in chosen.items()}
        added = [pictures.pop(slot) for slot in sorted(pictures) if slot >= len(own.offsets)]
        data = own.repack({slot: picture for slot, (_, picture) in pictures.items()}, context).data
        data = data.overwrite({own.name_at(slot): name for slot, (name, _) in pictures.items()})
        return Packed(BankPictures(data).extended(added) if added else data, clashes)


def _new_picture(saved: Blob, is_png: bool) -> Packed:
    from gdfs.media.pictures.painted import read_png

    try:
        return new_tim3(read_png(saved, check_sides)) if is_png else Packed(BankPicture(saved).data)
    except FormatError as error:
        raise PackError(str(error)) from None


def _comparable(pictures: Mapping[int, tuple[bytes, Blob]]) -> dict[int, tuple[bytes, bytes]]:
    """Return each name and picture without its padding, which differs from tool to tool."""
    return {
        slot: (name.partition(b"\0")[0], picture.read().rstrip(b"\0"))
        for slot, (name, picture) in pictures.items()
    }


class BankPictures(SlotTable):
    """A bank's table, as the container that `NAME.d` shows."""

    label = "TM3 bank"
    has_safe_names = False
    offsets_at = HEADER.size

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (count,) = data.unpack(HEADER)
        self._names_at = HEADER.size + 4 * align(count, 2)
        self.table_end = self.name_at(count)
        check_count(count, self.table_end, data)
        self.offsets = data.words(HEADER.size, count)
        self.check_offsets()

    def name_at(self, slot: int) -> int:
        return self._names_at + NAME_SIZE * slot

    def entry_name(self, slot: int) -> str:
        return f"{slot:03}_{names.decode(self.data.read(self.name_at(slot), NAME_SIZE))}.tim3"

    def entries(self, context: Context) -> list[Entry]:
        return [entry._replace(opener=BankPicture) for entry in super().entries(context)]

    def stored(self) -> dict[int, tuple[bytes, Blob]]:
        """Return the stored name and the bytes of each picture, by its number."""
        return {
            slot: (self.data.read(self.name_at(slot), NAME_SIZE), self.data.slice(*extent))
            for slot, extent in self.extents().items()
        }

    def is_kept_by(self, other: BankPictures) -> bool:
        """Return whether another bank has pictures in the same slots, and perhaps more after them."""
        added = range(len(self.offsets), len(other.offsets))
        return other.data.read(0, 4) in Bank.magic and _filled(other) == _filled(self) | set(added)

    def repack(self, changes: Changes, context: Context) -> Packed:
        if any(not new.size for new in changes.values()):
            raise PackError("a bank's picture cannot be empty: models would get the next one instead")
        return super().repack(changes, context)

    def extended(self, added: Sequence[tuple[bytes, Blob]]) -> Blob:
        """Return the bank with these names and pictures after its own, which all keep their numbers."""
        count, first = len(self.offsets) + len(added), self.first_start()
        if count > MAX_PICTURES:
            raise PackError(f"the bank is full: a model can name only {MAX_PICTURES} pictures")
        stored_names = self.data.slice(self._names_at, self.table_end).read()
        stored_names += b"".join(name.ljust(NAME_SIZE, b"\0") for name, _ in added)
        names_at = HEADER.size + 4 * align(count, 2)
        growth = align(max(0, names_at + len(stored_names) - first), ALIGNMENT)

        offsets = [offset and offset + growth for offset in self.offsets]
        data = Blob.join([self.data.slice(0, HEADER.size), Blob.zeros(first + growth - HEADER.size)])
        data = Blob.join([data, self.data.slice(first)])
        for _, picture in added:
            offsets.append(align(data.size, ALIGNMENT))
            data = Blob.join([data.padded(ALIGNMENT), picture.padded(ALIGNMENT)])
        return data.overwrite(
            {COUNT_AT: little_words([count]), HEADER.size: little_words(offsets), names_at: stored_names}
        )

    def views(self, context: Context) -> Views:
        return [settings_view("formats.csv", self.data, _COLUMNS, self._formats, self._with_formats)]

    def _readable(self) -> list[tuple[int, str, BankPicture]]:
        """Return the number, the name of the PNG and the picture of each entry that is not damaged."""
        entries = self.entries(Context())
        found = []
        for entry, name in zip(entries, names.safe_names(entry[:2] for entry in entries), strict=True):
            with suppress(FormatError):
                picture = BankPicture(entry.data)
                found.append((entry.slot, picture.png_name(name), picture))
        return found

    def _formats(self) -> list[Row]:
        return [(name, picture.bits) for _, name, picture in self._readable()]

    def _with_formats(self, rows: Mapping[int, Row]) -> Packed:
        pictures, changes, warnings = self._readable(), {}, []
        for index, (_, bits) in rows.items():
            slot, name, picture = pictures[index]
            with naming(name):
                changes[slot], losses, _ = picture.with_depth(cast(int, bits))
            warnings += [f"{name}: {loss}" for loss in losses]
        return Packed(self.repack(changes, Context()).data, warnings)


def _filled(bank: BankPictures) -> set[int]:
    return {slot for slot, (start, end) in bank.extents().items() if start < end}


class BankPicture(Tim):
    """A picture in a bank. Its PNG is named with `png` in place of its suffix."""

    def __init__(self, data: Blob) -> None:
        if (magic := data.read(0, 4)) not in self.magic:
            raise NotThisFormat(
                f"it is no picture: it starts with {magic.hex(' ') or 'nothing'}, not TIM2 or TIM3"
            )
        super().__init__(data)

    def png_name(self, name: str) -> str:
        return name.removesuffix("tim3") + "png"
