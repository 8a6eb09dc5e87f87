"""TM3, a bank of textures. It stays a file, for the tools that read it, and opens beside itself."""

from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.formats.base import (
    Changes,
    Context,
    Entry,
    EntryFolder,
    Format,
    Packed,
    Views,
    check_count,
)
from gdfs.formats.godhand.slots import SlotTable
from gdfs.formats.layout import align
from gdfs.formats.ps2.tim import Tim

HEADER = Struct("<4xI8x")  # magic, number of pictures
NAME_SIZE = 8


class Bank(Format):
    label = "TM3 bank"
    magic = (b"TM3\0",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._pictures = BankPictures(data)

    def views(self, context: Context) -> Views:
        return [EntryFolder(f"{context.name}.d", self._pictures)]


class BankPictures(SlotTable):
    label = "TM3 bank"
    has_safe_names = False
    offsets_at = HEADER.size

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (count,) = data.unpack(HEADER)
        self._names_at = HEADER.size + 4 * align(count, 2)
        self.table_end = self._names_at + NAME_SIZE * count
        check_count(count, self.table_end, data)
        self.offsets = data.words(HEADER.size, count)
        self.check_offsets()

    def entry_name(self, slot: int) -> str:
        return f"{slot:03}_{names.decode(self.data.read(self._names_at + NAME_SIZE * slot, NAME_SIZE))}.tim3"

    def repack(self, changes: Changes, context: Context) -> Packed:
        if any(not new.size for new in changes.values()):
            raise PackError("a bank's picture cannot be empty: models would get the next one instead")
        return super().repack(changes, context)

    def entries(self, context: Context) -> list[Entry]:
        return [entry._replace(opener=BankPicture) for entry in super().entries(context)]


class BankPicture(Tim):
    """Its PNG takes the place of its suffix."""

    def __init__(self, data: Blob) -> None:
        if (magic := data.read(0, 4)) not in self.magic:
            raise NotThisFormat(
                f"it is no picture: it starts with {magic.hex(' ') or 'nothing'}, not TIM2 or TIM3"
            )
        super().__init__(data)

    def png_name(self, name: str) -> str:
        return name.removesuffix("tim3") + "png"
