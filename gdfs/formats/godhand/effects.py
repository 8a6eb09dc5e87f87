"""Effect containers. Their children have no tags: the container's kind says what each is."""

from collections.abc import Mapping, Sequence
from struct import Struct
from typing import ClassVar

from gdfs.core.blob import Blob
from gdfs.formats.base import Entry, check_count
from gdfs.formats.godhand.slots import OpenSlotTable
from gdfs.formats.layout import little_words

HEADER = Struct("<4xI8x")  # magic, number of slots


class _EffectList(OpenSlotTable):
    child_tag: ClassVar[str]
    offsets_at = HEADER.size

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (count,) = data.unpack(HEADER)
        self.table_end = HEADER.size + 4 * count
        check_count(count, self.table_end, data)
        self.offsets = data.words(HEADER.size, count)
        self.check_offsets()

    def entry_name(self, slot: int) -> str:
        return f"{slot:03}.{self.child_tag}"

    def may_name(self, slot: int, name: str) -> bool:
        return name == self.entry_name(slot)

    def naming_rule(self) -> str:
        return f"an {self.label}'s entry is named for its slot, such as {self.entry_name(7)}"

    def table_patches(self, offsets: Sequence[int], arrivals: Mapping[int, Entry]) -> dict[int, bytes]:
        return {4: little_words([len(offsets)]), self.offsets_at: little_words(offsets)}


class Emd(_EffectList):
    label = "EMD"
    magic = (b"EMD\0",)
    child_tag = "efm"


class Emm(_EffectList):
    label = "EMM"
    magic = (b"EMM\0",)
    child_tag = "mot"


class Efm(OpenSlotTable):
    """One effect: the offsets of its model, its textures and its motions."""

    label = "EFM"
    magic = (b"EFM\0",)
    offsets_at = 4
    table_end = 16

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.offsets = data.words(self.offsets_at, 3)
        self.check_offsets()

    def entry_name(self, slot: int) -> str:
        return ("000.md", "001.tm3", "002.emm")[slot]

    def may_name(self, slot: int, name: str) -> bool:
        return slot < len(self.offsets) and name == self.entry_name(slot)

    def naming_rule(self) -> str:
        return "an EFM holds only 000.md, 001.tm3 and 002.emm"

    def table_patches(self, offsets: Sequence[int], arrivals: Mapping[int, Entry]) -> dict[int, bytes]:
        return {self.offsets_at: little_words(offsets)}
